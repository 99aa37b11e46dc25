//! Everything that can leave a guest, as the gate sees it.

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

impl Call {
    /// The narrowest entries that allow this call, or `None` if none would.
    pub(crate) fn needs(&self) -> Option<Vec<Entry>> {
        use Call::*;
        let (read, write) = (
            |path: &WorkPath| Entry::Read(path.clone()),
            |path: &WorkPath| Entry::Write(path.clone()),
        );
        Some(match self {
            Look { path } | List { path } | Read { path } => vec![read(path)],
            Write { path } | Touch { path } | MakeFolder { path } | Remove { path } => {
                vec![write(path)]
            }
            // A second name lets its holder change the first.
            Rename { from, to } | Link { from, to } => vec![write(from), write(to)],
            Symlink { path, target } => vec![write(path), read(target)],
            Web { url, secrets, .. } => {
                let site = Site::of(url)?;
                let secrets = secrets.iter().map(|name| Entry::Secret(name.clone(), site.clone()));
                std::iter::once(Entry::Web(Some(site.clone()))).chain(secrets).collect()
            }
            Env { name } => vec![Entry::Env(name.clone())],
            Model { .. } => vec![Entry::Model],
            Shell { .. } => vec![Entry::Shell],
            Tests { command: Some(_), .. } => vec![Entry::Tests, Entry::Shell],
            Tests { .. } | Verdict { .. } => vec![Entry::Tests],
            Sql { path, .. } => vec![Entry::Sql(path.clone())],
            Ask { .. } => vec![Entry::Ask],
            Recall { .. } | Note { .. } => vec![Entry::Memory],
            Program { name, .. } => vec![Entry::Call(name.clone())],
            Describe { server, tool } | Tool { server, tool, .. } => {
                vec![Entry::Mcp(server.clone(), tool.clone())]
            }
            Outside { .. } => return None,
        })
    }

    /// The kind of consequence that this call has outside the process, if it has one. A person's
    /// "yes to this kind" covers one of these.
    pub fn consequence(&self) -> Option<&'static str> {
        match self {
            _ if self.changes_files() => Some("file changes"),
            Call::Web { method, .. } if method != "GET" && method != "HEAD" => Some("web requests"),
            Call::Shell { .. } | Call::Tests { command: Some(_), .. } => Some("shell commands"),
            Call::Tests { .. } => Some("test runs"),
            Call::Note { .. } => Some("notes"),
            Call::Tool { .. } => Some("outside tools"),
            _ => None,
        }
    }

    /// The capability that it belongs to.
    pub(crate) fn kind(&self) -> &'static str {
        use Call::*;
        match self {
            Look { .. } | List { .. } | Read { .. } => "read",
            Write { .. }
            | Touch { .. }
            | MakeFolder { .. }
            | Remove { .. }
            | Rename { .. }
            | Link { .. }
            | Symlink { .. } => "write",
            Web { .. } => "web",
            Env { .. } => "env",
            Model { .. } => "model",
            Shell { .. } => "bash",
            Tests { .. } | Verdict { .. } => "tests",
            Sql { .. } => "sql",
            Ask { .. } => "ask",
            Recall { .. } | Note { .. } => "memory",
            Program { .. } => "call",
            Describe { .. } | Tool { .. } => "mcp",
            Outside { .. } => "outside",
        }
    }

    pub(crate) fn changes_files(&self) -> bool {
        self.kind() == "write"
    }

    /// The workspace paths that this call touches.
    pub(crate) fn paths(&self) -> Vec<&WorkPath> {
        use Call::*;
        match self {
            Look { path }
            | List { path }
            | Read { path }
            | Write { path }
            | Touch { path }
            | MakeFolder { path }
            | Remove { path }
            | Sql { path, .. } => vec![path],
            Rename { from, to } | Link { from, to } | Symlink { path: from, target: to } => {
                vec![from, to]
            }
            _ => Vec::new(),
        }
    }

    /// The call on one short line, for lists.
    pub(crate) fn brief(&self) -> String {
        match self {
            Call::Web { method, url, .. } => shorten(&format!("{method} {url}"), 300).into(),
            _ => shorten(&self.to_string(), 300).into(),
        }
    }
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
            MakeFolder { path } => write!(f, "make the folder {path}"),
            Remove { path } => write!(f, "remove {path}"),
            Rename { from, to } => write!(f, "move {from} to {to}"),
            Link { from, to } => write!(f, "link {from} as {to}"),
            Symlink { path, target } => write!(f, "make {path} a link to {target}"),
            Web { method, url, secrets, body, .. } => {
                write!(f, "{method} {url}")?;
                secrets.iter().try_for_each(|name| write!(f, " with the secret {name}"))?;
                if body.is_empty() { Ok(()) } else { write!(f, ", sending: {body}") }
            }
            Env { name } => write!(f, "read the variable {name}"),
            Model { .. } => f.write_str("ask the model"),
            Shell { command, stdin: None } | Tests { command: Some(command), .. } => {
                write!(f, "run: {command}")
            }
            Shell { command, stdin: Some(stdin) } => {
                write!(f, "run: {command}, with this input: {stdin}")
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
