//! One line of a whitelist: how it is spelled, what it reaches, and how a card puts it.
//!
//! No match on an entry has a wildcard arm here, so a new entry cannot be harmless by default.

#![deny(clippy::wildcard_enum_match_arm)]

use super::path::WorkPath;
use super::site::Site;
use super::text::{shorten, suggest};
use serde_with::{DeserializeFromStr, SerializeDisplay};
use std::fmt;
use std::str::FromStr;

/// The variables that hold the model's key. No entry hands one to a guest.
pub(crate) const MODEL_KEYS: [&str; 2] = ["OPENAI_API_KEY", "ANTHROPIC_API_KEY"];
/// Released manifests may name this one, so it is kept from a program only while the model uses it.
pub(crate) const MODEL_TOKEN: &str = "ANTHROPIC_AUTH_TOKEN";

const NAMES: [&str; 15] = [
    "read", "write", "edit", "web", "env", "secret", "model", "bash", "sh", "tests", "ask",
    "memory", "sql", "call", "mcp",
];

/// One thing that a program may reach. It parses from and prints as its manifest spelling.
#[derive(
    Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, SerializeDisplay, DeserializeFromStr,
)]
#[non_exhaustive]
pub enum Entry {
    /// `read` or `read:PATH`.
    Read(WorkPath),
    /// `write` or `write:PATH`, also spelled `edit`.
    Write(WorkPath),
    /// `web:HOST`, or with `None` any public host.
    Web(Option<Site>),
    /// `env:NAME`.
    Env(String),
    /// `secret:NAME@HOST`.
    Secret(String, Site),
    /// `model`.
    Model,
    /// `bash` or `sh`.
    Shell,
    /// `tests`.
    Tests,
    /// `ask`.
    Ask,
    /// `memory`.
    Memory,
    /// `sql:PATH`.
    Sql(WorkPath),
    /// `call:PROGRAM`.
    Call(String),
    /// `mcp:SERVER/TOOL`.
    Mcp(String, String),
    /// `bash:web`: a shell whose commands reach the whitelist's `web:` hosts through the gate.
    ShellWeb,
    /// `bash:git`: a shell whose commands read the workspace's repository, wherever that lies.
    ShellGit,
}

impl Entry {
    /// Whether this entry reaches everything that `other` does.
    pub(crate) fn covers(&self, other: &Self) -> bool {
        use Entry::*;
        match (self, other) {
            (Read(scope) | Write(scope), Read(path)) => scope.reads(path),
            (Write(scope), Write(path)) => scope.writes(path),
            (Web(None), Web(Some(site))) => !site.is_private(),
            (Web(Some(scope)), Web(Some(site))) => scope.covers(site),
            (Secret(name, scope), Secret(other, site)) => name == other && scope.covers(site),
            (ShellWeb | ShellGit, Shell) => true,
            (Read(_) | Write(_) | Web(_) | Secret(..) | ShellWeb | ShellGit, _) => self == other,
            // These have no narrower form.
            (Env(_) | Model | Shell | Tests | Ask | Memory | Sql(_) | Call(_) | Mcp(..), _) => {
                self == other
            }
        }
    }

    /// The widest entry that both cover.
    pub(crate) fn intersect(&self, other: &Self) -> Option<Self> {
        let mut candidates = vec![self.clone(), other.clone()];
        candidates.extend(self.narrowed_toward(other));
        candidates.extend(other.narrowed_toward(self));
        candidates.into_iter().find(|entry| self.covers(entry) && other.covers(entry))
    }

    /// Whether it is `bash`, or one of the wider shells.
    pub(crate) fn is_shell(&self) -> bool {
        self.covers(&Self::Shell)
    }

    /// Two entries can overlap although neither covers the other: `write:a/b` with `read:a`, one
    /// host on any port with a wildcard on one port, or two kinds of shell.
    fn narrowed_toward(&self, other: &Self) -> Option<Self> {
        if self.is_shell() {
            return Some(Self::Shell);
        }
        if let Self::Write(path) = self {
            return Some(Self::Read(path.clone()));
        }
        if let Self::Web(Some(site)) = self
            && let Self::Web(Some(other)) = other
        {
            return Some(Self::Web(Some(site.with_port(other.port()))));
        }
        None
    }

    /// Whether a call under this entry can change something outside the process.
    pub(crate) fn is_consequential(&self) -> bool {
        use Entry::*;
        match self {
            Write(_) | Web(_) | Shell | Tests | Memory | Call(_) | Mcp(..) => true,
            ShellWeb | ShellGit => true,
            Read(_) | Env(_) | Secret(..) | Model | Ask | Sql(_) => false,
        }
    }

    pub(crate) fn reaches_files(&self) -> bool {
        use Entry::*;
        match self {
            Read(_) | Write(_) | Shell | ShellWeb | ShellGit | Tests | Sql(_) => true,
            Web(_) | Env(_) | Secret(..) | Model | Ask | Memory | Call(_) | Mcp(..) => false,
        }
    }

    /// The same entry, with `write` turned into `read`.
    pub(crate) fn read_only(&self) -> Self {
        if let Self::Write(path) = self { Self::Read(path.clone()) } else { self.clone() }
    }

    pub(crate) fn runs_native_code(&self) -> bool {
        use Entry::*;
        match self {
            Shell | ShellWeb | ShellGit | Tests => true,
            Read(_) | Write(_) | Web(_) | Env(_) | Secret(..) | Sql(_) => false,
            Model | Ask | Memory | Call(_) | Mcp(..) => false,
        }
    }

    /// Its line on a card. What native code reaches depends on the entries `beside` it.
    pub(crate) fn in_plain_words(&self, beside: &[Self]) -> String {
        use Entry::*;
        let can_write = beside.iter().any(|entry| matches!(entry, Write(_)));
        let can_read = beside.iter().any(|entry| matches!(entry, Read(_)));
        match self {
            Read(path) if path.is_root() => {
                "read the whole workspace, but not .env files or keys".into()
            }
            Write(path) if path.is_root() => {
                "read and change the whole workspace, but not .env files or keys; .git is only read"
                    .into()
            }
            Read(path) => format!("read {path}"),
            Write(path) => format!("read and change {path}"),
            Web(None) => "send and fetch anything, at any public web host".into(),
            Web(Some(site)) if site.is_private() => {
                format!("send and fetch at {site}, on this machine or a private network")
            }
            Web(Some(site)) => format!("send and fetch at {site}"),
            Env(name) => format!("read the variable {name}"),
            Secret(name, site) => format!("use your secret {name} at {site}, without seeing it"),
            Model => "ask your model, which sees whatever the program sends it".into(),
            Shell if can_read || can_write => "run shell commands on the paths named here".into(),
            Shell => "run shell commands that read and change the whole workspace".into(),
            ShellWeb => {
                format!(
                    "{}, and let them use the web hosts named here",
                    Shell.in_plain_words(beside)
                )
            }
            ShellGit => format!(
                "{}, and let them read its git repository, with the history and settings, \
                 also where that lies outside the workspace",
                Shell.in_plain_words(beside)
            ),
            Tests if can_write => "run the tests, which read the whole workspace; \
                since it can also change files, it runs native code of its own"
                .into(),
            Tests => "run the tests, which read the whole workspace and write only a draft".into(),
            Ask => "ask you questions".into(),
            Memory => "keep notes between runs".into(),
            Sql(path) => format!("query {path}, read-only"),
            Call(program) => format!("call the saved program {program}, within this ceiling"),
            Mcp(server, tool) => format!("call the tool {tool} of your server {server}"),
        }
    }

    /// The same access to the folder that holds its path, if that still reaches the path.
    pub(crate) fn folder(&self) -> Option<Self> {
        let folder = if let Self::Read(path) = self {
            Self::Read(path.parent()?)
        } else if let Self::Write(path) = self {
            Self::Write(path.parent()?)
        } else {
            return None;
        };
        folder.covers(self).then_some(folder)
    }
}

/// Whether this can name a saved program or a server: it is safe as a file name and a tool name.
pub(crate) fn is_plain_name(name: &str) -> bool {
    name.len() <= 64
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
}

fn parse_path(text: &str) -> Result<WorkPath, String> {
    if text.contains(['*', '?']) {
        return Err("a path here is one file or folder, with no wildcards".into());
    }
    let path: WorkPath = text.parse()?;
    if path.names().next() == Some("~") {
        return Err("paths are relative to the workspace, which --dir chooses".into());
    }
    // An entry is stored as it prints, and is trimmed when it is read.
    if path.as_str().trim() != path.as_str() {
        let why = "a path here cannot start or end with a space; name the folder that holds it";
        return Err(why.into());
    }
    Ok(path)
}

fn parse_variable(name: &str) -> Result<String, String> {
    if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        return Err("name one variable, in letters, digits and `_`".into());
    }
    Ok(name.to_owned())
}

fn parse_secret(text: &str) -> Result<Entry, String> {
    let (name, site) = text.split_once('@').ok_or("write it as `secret:NAME@HOST`")?;
    let site: Site = site.trim().parse()?;
    if !site.is_one_host() {
        return Err("a secret goes to one host, with no wildcard".into());
    }
    Ok(Entry::Secret(parse_variable(name.trim())?, site))
}

fn parse_database(text: &str) -> Result<Entry, String> {
    let path = parse_path(text)?;
    if path.is_root() {
        return Err("name one SQLite file".into());
    }
    Ok(Entry::Sql(path))
}

fn parse_tool(text: &str) -> Result<Entry, String> {
    if let Some((server, tool)) = text.split_once('/')
        && is_plain_name(server)
        && !tool.is_empty()
        && !tool.contains('*')
    {
        return Ok(Entry::Mcp(server.into(), tool.into()));
    }
    Err("write it as `mcp:SERVER/TOOL`".into())
}

fn parse(name: &str, argument: Option<&str>) -> Result<Entry, String> {
    use Entry::*;
    match (name, argument) {
        (_, Some("")) => Err("nothing follows the colon".into()),
        ("read", path) => parse_path(path.unwrap_or(".")).map(Read),
        ("write" | "edit", path) => parse_path(path.unwrap_or(".")).map(Write),
        ("web", None) => Ok(Web(None)),
        ("web", Some(site)) => Ok(Web(Some(site.parse()?))),
        ("env", None) => Err("write it as `env:NAME`".into()),
        ("env", Some(name)) if MODEL_KEYS.contains(&name) => {
            Err("the model's key stays in the host; use the entry `model`".into())
        }
        ("env", Some(name)) => parse_variable(name).map(Env),
        ("secret", secret) => parse_secret(secret.unwrap_or_default()),
        ("sql", None) => Err("write it as `sql:PATH`".into()),
        ("sql", Some(path)) => parse_database(path),
        ("call", Some(program)) if is_plain_name(program) => Ok(Call(program.to_lowercase())),
        ("call", _) => Err("write it as `call:PROGRAM`, with a saved program's name".into()),
        ("mcp", tool) => parse_tool(tool.unwrap_or_default()),
        ("model", None) => Ok(Model),
        ("bash" | "sh", None) => Ok(Shell),
        ("bash" | "sh", Some(more)) if more.eq_ignore_ascii_case("web") => Ok(ShellWeb),
        ("bash" | "sh", Some(more)) if more.eq_ignore_ascii_case("git") => Ok(ShellGit),
        ("bash" | "sh", Some(_)) => Err("the shells are `bash`, `bash:web` and `bash:git`".into()),
        ("tests", None) => Ok(Tests),
        ("ask", None) => Ok(Ask),
        ("memory", None) => Ok(Memory),
        _ if NAMES.contains(&name) => Err(format!("`{name}` takes nothing after it")),
        ("shell", _) => Err("did you mean `bash`?".into()),
        ("net" | "network" | "http" | "https" | "fetch", _) => {
            Err("did you mean `web:HOST`?".into())
        }
        _ => Err(suggest(name, &NAMES)),
    }
}

impl FromStr for Entry {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, argument) = match text.split_once(':') {
            Some((name, argument)) => (name, Some(argument.trim())),
            None => (text, None),
        };
        parse(&name.trim().to_lowercase(), argument).map_err(|why| {
            format!("`{}` is not a whitelist entry: {why}", shorten(text.trim(), 200))
        })
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use Entry::*;
        match self {
            Read(path) if path.is_root() => f.write_str("read"),
            Read(path) => write!(f, "read:{path}"),
            Write(path) if path.is_root() => f.write_str("write"),
            Write(path) => write!(f, "write:{path}"),
            Web(None) => f.write_str("web"),
            Web(Some(site)) => write!(f, "web:{site}"),
            Env(name) => write!(f, "env:{name}"),
            Secret(name, site) => write!(f, "secret:{name}@{site}"),
            Model => f.write_str("model"),
            Shell => f.write_str("bash"),
            ShellWeb => f.write_str("bash:web"),
            ShellGit => f.write_str("bash:git"),
            Tests => f.write_str("tests"),
            Ask => f.write_str("ask"),
            Memory => f.write_str("memory"),
            Sql(path) => write!(f, "sql:{path}"),
            Call(program) => write!(f, "call:{program}"),
            Mcp(server, tool) => write!(f, "mcp:{server}/{tool}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(text: &str) -> Entry {
        text.parse().unwrap()
    }

    #[test]
    fn an_entry_prints_in_one_spelling_however_it_was_written() {
        let spellings = [
            (" Read : ./docs/ ", "read:docs"),
            ("edit:.", "write"),
            ("sh", "bash"),
            ("SH : Web", "bash:web"),
            ("web:Example.COM.", "web:example.com"),
            ("secret: TOKEN @ example.com", "secret:TOKEN@example.com"),
            ("call:Report", "call:report"),
        ];
        for (written, printed) in spellings {
            assert_eq!(entry(written).to_string(), printed);
            assert_eq!(entry(printed), entry(written));
        }
    }

    #[test]
    fn an_entry_covers_only_what_it_reaches() {
        let pairs = [
            ("write:a", "read:a/b", true),
            ("read:a", "write:a/b", false),
            ("read:a", "read:ab", false),
            ("web", "web:example.com", true),
            ("web", "web:127.0.0.1", false),
            ("web:example.com", "web", false),
            ("secret:A@example.com", "secret:A@example.com:443", true),
            ("secret:A@example.com", "secret:B@example.com", false),
            ("read", "sql:a.db", false),
            ("bash:web", "bash", true),
            ("bash", "bash:web", false),
            ("bash:web", "bash:git", false),
            ("bash:web", "web:example.com", false),
        ];
        for (wide, narrow, covers) in pairs {
            assert_eq!(entry(wide).covers(&entry(narrow)), covers, "{wide} over {narrow}");
        }
    }

    #[test]
    fn entries_that_only_overlap_intersect_in_a_third() {
        let both = |a: &str, b: &str| entry(a).intersect(&entry(b));

        assert_eq!(both("write:a/b", "read:a"), Some(entry("read:a/b")));
        assert_eq!(both("web:a.b.com", "web:*.b.com:443"), Some(entry("web:a.b.com:443")));
        assert_eq!(both("bash:web", "bash:git"), Some(entry("bash")));
        assert_eq!(both("read:a", "read:b"), None);
        assert_eq!(both("bash:web", "web"), None);
    }

    #[test]
    fn the_key_of_the_model_is_never_a_variable() {
        assert!("env:OPENAI_API_KEY".parse::<Entry>().unwrap_err().contains("stays in the host"));
        assert_eq!(entry("env:OTHER_KEY"), Entry::Env("OTHER_KEY".into()));
    }
}
