//! Everything that can leave a guest, as the gate sees it.
//!
//! No match here has a wildcard arm, so a new call does not compile until it has said what it
//! needs, what follows from it, and which paths it touches.

#![deny(clippy::wildcard_enum_match_arm)]

use super::entry::Entry;
use super::path::WorkPath;
use super::site::Site;
use super::text::shorten;
use serde::{Deserialize, Serialize};
use std::fmt;
use url::Url;

/// One call out of a guest. Every path is resolved: no link or `..` is left in it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's line covers its fields")]
pub enum Call {
    /// Learn whether a path exists, and its size and times.
    Look { path: WorkPath },
    /// List a folder.
    List { path: WorkPath },
    /// Read a file, or where a link points.
    Read { path: WorkPath },
    /// Make a file, or open one to change it.
    Write { path: WorkPath },
    /// Set a path's times.
    Touch { path: WorkPath },
    /// Set a path's permission bits.
    SetMode { path: WorkPath, mode: u32 },
    /// Make a folder.
    MakeFolder { path: WorkPath },
    /// Remove a file, link or empty folder.
    Remove { path: WorkPath },
    /// Move a file or folder.
    Rename { from: WorkPath, to: WorkPath },
    /// Give a file a second name.
    Link { from: WorkPath, to: WorkPath },
    /// Make a symbolic link at `path` that leads to `target`.
    Symlink { path: WorkPath, target: WorkPath },
    /// Send an HTTP request with the named secrets attached. `body` is its start, and `digest`
    /// stands for the whole of it and the headers.
    Web { method: String, url: Url, secrets: Vec<String>, body: String, digest: String },
    /// Read an environment variable.
    Env { name: String },
    /// Ask the model. `digest` stands for the whole request.
    Model { digest: String },
    /// Run a command line.
    Shell { command: String, stdin: Option<String> },
    /// Run a script as native code. `digest` stands for the program and its stdin. One that
    /// `only_reads` is kept from changing any file.
    Script { file: String, arguments: Vec<String>, digest: String, only_reads: bool },
    /// Run all the tests, those that are named, or a command of the guest's own.
    Tests { named: Vec<String>, command: Option<String> },
    /// Ask for a verdict on the numbered test run of this task.
    Verdict { execution: usize },
    /// Query a SQLite file.
    Sql { path: WorkPath, statement: String, parameters: String },
    /// Put a question to the person.
    Ask { question: String },
    /// Read a note, or with no key the list of keys.
    Recall { key: Option<String> },
    /// Keep or forget a note.
    Note { key: String, note: Option<String> },
    /// Run another saved program. `digest` stands for its input.
    Program { name: String, digest: String },
    /// Learn what a tool of an MCP server does and takes.
    Describe { server: String, tool: String },
    /// Call a tool of an MCP server. `arguments` is their start, and `digest` stands for them all.
    Tool { server: String, tool: String, arguments: String, digest: String },
    /// Reach for something that no entry allows: a socket, or a path outside the workspace.
    Outside { what: String },
}

/// What a call can change outside the process. A person's "yes to this kind" covers one of these,
/// and journals store that under the serde names, which therefore never change.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Consequence {
    #[serde(rename = "file changes")]
    FileChanges,
    #[serde(rename = "web requests")]
    WebRequests,
    #[serde(rename = "shell commands")]
    ShellCommands,
    #[serde(rename = "test runs")]
    TestRuns,
    #[serde(rename = "notes")]
    Notes,
    #[serde(rename = "outside tools")]
    OutsideTools,
}

impl Consequence {
    fn in_words(self) -> &'static str {
        match self {
            Self::FileChanges => "file changes",
            Self::WebRequests => "web requests",
            Self::ShellCommands => "shell commands",
            Self::TestRuns => "test runs",
            Self::Notes => "notes",
            Self::OutsideTools => "outside tools",
        }
    }
}

impl Call {
    /// The narrowest entries that allow this call, or `None` if none would.
    pub(crate) fn needs(&self) -> Option<Vec<Entry>> {
        use Call::*;
        let read = |path: &WorkPath| Entry::Read(path.clone());
        let write = |path: &WorkPath| Entry::Write(path.clone());
        let entries = match self {
            Look { path } | List { path } | Read { path } => vec![read(path)],
            Write { path } | Touch { path } | MakeFolder { path } | Remove { path } => {
                vec![write(path)]
            }
            SetMode { path, .. } => vec![write(path)],
            // A second name lets its holder change the first.
            Rename { from, to } | Link { from, to } => vec![write(from), write(to)],
            Symlink { path, target } => vec![write(path), read(target)],
            Web { url, secrets, .. } => {
                let site = Site::of(url)?;
                let mut entries = vec![Entry::Web(Some(site.clone()))];
                for name in secrets {
                    entries.push(Entry::Secret(name.clone(), site.clone()));
                }
                entries
            }
            Env { name } => vec![Entry::Env(name.clone())],
            Model { .. } => vec![Entry::Model],
            Shell { .. } | Script { .. } => vec![Entry::Shell],
            Tests { command: Some(_), .. } => vec![Entry::Tests, Entry::Shell],
            Tests { command: None, .. } | Verdict { .. } => vec![Entry::Tests],
            Sql { path, .. } => vec![Entry::Sql(path.clone())],
            Ask { .. } => vec![Entry::Ask],
            Recall { .. } | Note { .. } => vec![Entry::Memory],
            Program { name, .. } => vec![Entry::Call(name.clone())],
            Describe { server, tool } | Tool { server, tool, .. } => {
                vec![Entry::Mcp(server.clone(), tool.clone())]
            }
            Outside { .. } => return None,
        };
        Some(entries)
    }

    /// The kind of consequence that this call has outside the process, if it has one. A person's
    /// "yes to this kind" covers one of these.
    pub fn consequence(&self) -> Option<&'static str> {
        self.consequence_kind().map(Consequence::in_words)
    }

    pub(crate) fn consequence_kind(&self) -> Option<Consequence> {
        use Call::*;
        match self {
            Write { .. } | Touch { .. } | MakeFolder { .. } | Remove { .. } => {
                Some(Consequence::FileChanges)
            }
            SetMode { .. } | Rename { .. } | Link { .. } | Symlink { .. } => {
                Some(Consequence::FileChanges)
            }
            Web { method, .. } if method == "GET" || method == "HEAD" => None,
            Web { .. } => Some(Consequence::WebRequests),
            Shell { .. } | Tests { command: Some(_), .. } => Some(Consequence::ShellCommands),
            Script { only_reads: false, .. } => Some(Consequence::ShellCommands),
            // Each request that it sends is a call of its own.
            Script { only_reads: true, .. } => None,
            Tests { command: None, .. } => Some(Consequence::TestRuns),
            Note { .. } => Some(Consequence::Notes),
            Tool { .. } => Some(Consequence::OutsideTools),
            // Each call that the callee makes passes a gate of its own.
            Program { .. } => None,
            Look { .. } | List { .. } | Read { .. } | Sql { .. } | Env { .. } => None,
            Model { .. } | Verdict { .. } | Ask { .. } | Recall { .. } | Describe { .. } => None,
            // It is always denied.
            Outside { .. } => None,
        }
    }

    pub(crate) fn changes_files(&self) -> bool {
        self.consequence_kind() == Some(Consequence::FileChanges)
    }

    /// Whether it has a consequence that undo cannot take back.
    pub(crate) fn is_irreversible(&self) -> bool {
        self.consequence_kind().is_some() && !self.changes_files()
    }

    /// The workspace paths that this call touches.
    pub(crate) fn paths(&self) -> Vec<(&WorkPath, PathUse)> {
        use Call::*;
        use PathUse::{Replaces, Uses};
        match self {
            Look { path } | List { path } | Read { path } | Sql { path, .. } => vec![(path, Uses)],
            Touch { path } | SetMode { path, .. } | MakeFolder { path } => vec![(path, Uses)],
            Write { path } | Remove { path } => vec![(path, Replaces)],
            Rename { from, to } | Link { from, to } => vec![(from, Replaces), (to, Replaces)],
            Symlink { path, target } => vec![(path, Replaces), (target, Uses)],
            // The kernel keeps native code to its paths.
            Shell { .. } | Script { .. } | Tests { .. } | Verdict { .. } => Vec::new(),
            Web { .. } | Env { .. } | Model { .. } | Ask { .. } | Recall { .. } => Vec::new(),
            Note { .. } | Program { .. } | Describe { .. } | Tool { .. } => Vec::new(),
            Outside { .. } => Vec::new(),
        }
    }

    /// The capability that it belongs to, for traces.
    pub(crate) fn capability(&self) -> &'static str {
        use Call::*;
        match self {
            Look { .. } | List { .. } | Read { .. } => "read",
            Write { .. } | Touch { .. } | MakeFolder { .. } | Remove { .. } => "write",
            SetMode { .. } | Rename { .. } | Link { .. } | Symlink { .. } => "write",
            Web { .. } => "web",
            Env { .. } => "env",
            Model { .. } => "model",
            Shell { .. } | Script { .. } => "bash",
            Tests { .. } | Verdict { .. } => "tests",
            Sql { .. } => "sql",
            Ask { .. } => "ask",
            Recall { .. } | Note { .. } => "memory",
            Program { .. } => "call",
            Describe { .. } | Tool { .. } => "mcp",
            Outside { .. } => "outside",
        }
    }

    /// The call on one short line, for lists.
    pub(crate) fn brief(&self) -> String {
        if let Call::Web { method, url, .. } = self {
            return shorten(&format!("{method} {url}"), 300).into();
        }
        shorten(&self.to_string(), 300).into()
    }
}

/// What a call does with one of its paths.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PathUse {
    /// It leaves whatever lies beneath the path where it is.
    Uses,
    /// It can take away what is at the path, or put something else there.
    Replaces,
}

/// Says exactly what will happen. The text is the guest's: make it harmless before showing it.
impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use Call::*;
        match self {
            Look { path } => write!(f, "look at {path}"),
            List { path } => write!(f, "list {path}"),
            Read { path } => write!(f, "read {path}"),
            Write { path } => write!(f, "write {path}"),
            Touch { path } => write!(f, "set the times of {path}"),
            SetMode { path, mode } => write!(f, "set the mode of {path} to {mode:o}"),
            MakeFolder { path } => write!(f, "make the folder {path}"),
            Remove { path } => write!(f, "remove {path}"),
            Rename { from, to } => write!(f, "move {from} to {to}"),
            Link { from, to } => write!(f, "link {from} as {to}"),
            Symlink { path, target } => write!(f, "make {path} a link to {target}"),
            Web { method, url, secrets, body, .. } => {
                write!(f, "{method} {url}")?;
                for name in secrets {
                    write!(f, " with the secret {name}")?;
                }
                if !body.is_empty() {
                    write!(f, ", sending: {body}")?;
                }
                Ok(())
            }
            Env { name } => write!(f, "read the variable {name}"),
            Model { .. } => f.write_str("ask the model"),
            Shell { command, stdin: None } | Tests { command: Some(command), .. } => {
                write!(f, "run: {command}")
            }
            Shell { command, stdin: Some(stdin) } => {
                write!(f, "run: {command}, with this input: {stdin}")
            }
            Script { file, arguments, .. } => {
                write!(f, "run as native code: {file}")?;
                for argument in arguments {
                    write!(f, " {}", shlex::try_quote(argument).unwrap_or(argument.into()))?;
                }
                Ok(())
            }
            Tests { named, .. } if named.is_empty() => f.write_str("run the tests"),
            Tests { named, .. } => write!(f, "run the tests named {}", named.join(", ")),
            Verdict { execution } => write!(f, "ask for a verdict on test run {}", execution + 1),
            Sql { path, statement, .. } => write!(f, "query {path}: {statement}"),
            Ask { question } => write!(f, "ask: {question}"),
            Recall { key: None } => f.write_str("list the notes"),
            Recall { key: Some(key) } => write!(f, "read the note {key}"),
            Note { key, note: None } => write!(f, "forget the note {key}"),
            Note { key, note: Some(note) } => write!(f, "keep the note {key}: {note}"),
            Program { name, .. } => write!(f, "call the program {name}"),
            Describe { server, tool } => write!(f, "look up the tool {server}/{tool}"),
            Tool { server, tool, arguments, .. } => {
                write!(f, "call the tool {server}/{tool} with {arguments}")
            }
            Outside { what } => write!(f, "reach {what}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn call(fields: serde_json::Value) -> Call {
        serde_json::from_value(fields).unwrap()
    }

    fn web(method: &str) -> Call {
        call(json!({
            "kind": "web", "method": method, "url": "https://example.com/a",
            "secrets": ["TOKEN"], "body": "", "digest": "",
        }))
    }

    #[test]
    fn a_call_with_a_consequence_needs_an_entry_that_is_called_consequential() {
        let calls = [
            call(json!({ "kind": "write", "path": "a" })),
            call(json!({ "kind": "symlink", "path": "a", "target": "b" })),
            call(json!({ "kind": "shell", "command": "true" })),
            call(json!({ "kind": "tests", "named": [] })),
            call(json!({ "kind": "note", "key": "k" })),
            call(json!({
                "kind": "tool", "server": "s", "tool": "t", "arguments": "", "digest": "",
            })),
            web("POST"),
        ];
        for call in calls {
            assert!(call.consequence().is_some(), "{call}");
            assert!(call.needs().unwrap().iter().any(Entry::is_consequential), "{call}");
        }
    }

    #[test]
    fn only_get_and_head_have_no_consequence() {
        assert_eq!(web("GET").consequence(), None);
        assert_eq!(web("HEAD").consequence(), None);
        assert_eq!(web("OPTIONS").consequence(), Some("web requests"));
        assert_eq!(web("get").consequence(), Some("web requests"));
    }

    #[test]
    fn a_request_needs_its_host_and_each_secret_at_that_host() {
        let needs = web("GET").needs().unwrap();

        assert_eq!(json!(needs), json!(["web:example.com:443", "secret:TOKEN@example.com:443"]));
    }

    #[test]
    fn a_grant_is_stored_in_the_words_of_format_1() {
        let stored = json!([
            "file changes",
            "web requests",
            "shell commands",
            "test runs",
            "notes",
            "outside tools",
        ]);

        let kinds: Vec<Consequence> = serde_json::from_value(stored.clone()).unwrap();

        assert_eq!(json!(kinds), stored);
    }
}
