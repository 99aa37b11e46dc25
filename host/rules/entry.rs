//! One line of a whitelist.

use super::path::WorkPath;
use super::site::Site;
use super::text::{shorten, suggest};
use serde_with::{DeserializeFromStr, SerializeDisplay};
use std::fmt;
use std::str::FromStr;

/// The variables that hold the model's key. No entry hands one to a guest.
pub(crate) const MODEL_KEYS: [&str; 2] = ["OPENAI_API_KEY", "ANTHROPIC_API_KEY"];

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
            _ => self == other,
        }
    }

    /// The widest entry that both cover.
    pub(crate) fn meet(&self, other: &Self) -> Option<Self> {
        use Entry::*;
        let weakened = |entry: &Self, beside: &Self| match (entry, beside) {
            (Write(path), _) => Some(Read(path.clone())),
            (Web(Some(site)), Web(Some(with))) => Some(Web(Some(site.on(with.port())))),
            _ => None,
        };
        [Some(self.clone()), Some(other.clone()), weakened(self, other), weakened(other, self)]
            .into_iter()
            .flatten()
            .find(|entry| self.covers(entry) && other.covers(entry))
    }

    /// Whether a call under this entry can change something outside the process.
    pub(crate) fn is_consequential(&self) -> bool {
        use Entry::*;
        matches!(self, Write(_) | Web(_) | Shell | Tests | Memory | Call(_) | Mcp(..))
    }

    pub(crate) fn reaches_files(&self) -> bool {
        use Entry::*;
        matches!(self, Read(_) | Write(_) | Shell | Tests | Sql(_))
    }
}

/// Whether this can name a saved program or a server: it is safe as a file name and a tool name.
pub(crate) fn is_plain_name(name: &str) -> bool {
    name.len() <= 64
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
}

fn scope(text: &str) -> Result<WorkPath, String> {
    if text.contains(['*', '?']) {
        return Err("a path here is one file or folder, with no wildcards".into());
    }
    let path: WorkPath = text.parse()?;
    if path.names().next() == Some("~") {
        return Err("paths are relative to the workspace, which --dir chooses".into());
    }
    // An entry is stored as it prints, and is trimmed when it is read.
    if path.as_str().trim() != path.as_str() {
        return Err(
            "a path here cannot start or end with a space; name the folder that holds it".into()
        );
    }
    Ok(path)
}

fn variable(name: &str) -> Result<String, String> {
    if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        return Err("name one variable, in letters, digits and `_`".into());
    }
    Ok(name.to_owned())
}

fn parse(name: &str, argument: Option<&str>) -> Result<Entry, String> {
    use Entry::*;
    Ok(match (name, argument) {
        (_, Some("")) => return Err("nothing follows the colon".into()),
        ("read", path) => Read(scope(path.unwrap_or("."))?),
        ("write" | "edit", path) => Write(scope(path.unwrap_or("."))?),
        ("web", site) => Web(site.map(str::parse).transpose()?),
        ("env", Some(name)) if MODEL_KEYS.contains(&name) => {
            return Err("the model's key stays in the host; use the entry `model`".into());
        }
        ("env", Some(name)) => Env(variable(name)?),
        ("secret", secret) => {
            let (name, site) =
                secret.and_then(|s| s.split_once('@')).ok_or("write it as `secret:NAME@HOST`")?;
            let site: Site = site.trim().parse()?;
            if !site.is_one_host() {
                return Err("a secret goes to one host, with no wildcard".into());
            }
            Secret(variable(name.trim())?, site)
        }
        ("sql", Some(path)) => {
            Sql(Some(scope(path)?).filter(|path| !path.is_root()).ok_or("name one SQLite file")?)
        }
        ("call", Some(program)) if is_plain_name(program) => Call(program.to_lowercase()),
        ("mcp", tool) => match tool.and_then(|tool| tool.split_once('/')) {
            Some((server, tool))
                if is_plain_name(server) && !tool.is_empty() && !tool.contains('*') =>
            {
                Mcp(server.into(), tool.into())
            }
            _ => return Err("write it as `mcp:SERVER/TOOL`".into()),
        },
        ("model", None) => Model,
        ("bash" | "sh", None) => Shell,
        ("tests", None) => Tests,
        ("ask", None) => Ask,
        ("memory", None) => Memory,
        ("env", None) => return Err("write it as `env:NAME`".into()),
        ("sql", None) => return Err("write it as `sql:PATH`".into()),
        ("call", _) => return Err("write it as `call:PROGRAM`, with a saved program's name".into()),
        _ if NAMES.contains(&name) => return Err(format!("`{name}` takes nothing after it")),
        ("shell", _) => return Err("did you mean `bash`?".into()),
        ("net" | "network" | "http" | "https" | "fetch", _) => {
            return Err("did you mean `web:HOST`?".into());
        }
        _ => return Err(suggest(name, &NAMES)),
    })
}

impl FromStr for Entry {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, argument) =
            text.split_once(':').map_or((text, None), |(name, rest)| (name, Some(rest.trim())));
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
            Tests => f.write_str("tests"),
            Ask => f.write_str("ask"),
            Memory => f.write_str("memory"),
            Sql(path) => write!(f, "sql:{path}"),
            Call(program) => write!(f, "call:{program}"),
            Mcp(server, tool) => write!(f, "mcp:{server}/{tool}"),
        }
    }
}
