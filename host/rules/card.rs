//! The card: a ceiling in plain words, for a person to approve.

use super::ceiling::Ceiling;
use super::digest::Digest;
use super::entry::Entry;
use super::limits::{Limit, Limits};
use super::long_way::CloserLook;
use super::path::WorkPath;
use super::text::harmless_line;
use serde::{Deserialize, Serialize};
use std::fmt;
use std::path::PathBuf;

/// How far the operating system confines shell commands and tests.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Confinement {
    /// Not at all.
    None,
    /// Landlock and seccomp.
    Basic,
    /// Namespaces, Landlock and seccomp.
    Full,
}

impl fmt::Display for Confinement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::None => "none",
            Self::Basic => "basic",
            Self::Full => "full",
        })
    }
}

impl Confinement {
    /// What this level enforces, in a sentence.
    pub fn meaning(self) -> &'static str {
        match self {
            Self::Full => "commands see only their files and the system's tools, with no network",
            Self::Basic => {
                "commands open only their files and the system's tools, with no network; but .env files, keys and .git inside those paths are reachable"
            }
            Self::None => {
                "commands are not confined here: they can do all that you can, and run only with --unconfined"
            }
        }
    }
}

/// Where a pulled program came from. None of it grants anything.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Provenance {
    /// The reference, pinned by its manifest's digest.
    pub reference: String,
    /// The id of the key that signed it, if one did.
    pub signer: Option<String>,
    /// The user's own name for that key, if it is among their publishers.
    pub trusted_as: Option<String>,
}

impl Provenance {
    /// Who signed it, in plain words.
    pub fn signature(&self) -> String {
        match (&self.signer, &self.trusted_as) {
            (_, Some(name)) => format!("by {name}, whom you trust"),
            (Some(key), None) => format!("by a key that you do not trust, {key}"),
            (None, None) => "by nobody".into(),
        }
    }
}

/// What a person approves. Its `Display` is safe for a terminal.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Card {
    /// The program's name.
    pub name: String,
    /// What it says it is for.
    pub purpose: String,
    /// What the approval is bound to.
    pub digest: Digest,
    /// What it may reach and use.
    #[serde(flatten)]
    pub ceiling: Ceiling,
    /// The workspace, where the ceiling reaches files.
    pub workspace: Option<PathBuf>,
    /// What a closer look will lead to.
    pub closer_look: CloserLook,
    /// What this machine enforces, where the ceiling runs native code.
    pub confinement: Option<Confinement>,
    /// Where an earlier version was approved: each way in which this one is wider.
    pub widened: Option<Vec<String>>,
    /// Where it came from, if it was pulled.
    pub provenance: Option<Provenance>,
}

fn place(path: &WorkPath) -> String {
    if path.is_root() { "the whole workspace".into() } else { path.to_string() }
}

impl Card {
    /// Each whitelist entry in plain words, or `nothing`.
    pub fn can_use(&self) -> Vec<String> {
        match self.ceiling.whitelist.entries() {
            [] => vec!["nothing".into()],
            entries => entries.iter().map(|entry| self.plain_words(entry)).collect(),
        }
    }

    fn plain_words(&self, entry: &Entry) -> String {
        let whitelist = &self.ceiling.whitelist;
        match entry {
            Entry::Read(path) if path.is_root() => "read the whole workspace, but not .env files or keys".into(),
            Entry::Write(path) if path.is_root() => "read and change the whole workspace, but not .env files or keys; .git is only read".into(),
            Entry::Read(path) => format!("read {}", place(path)),
            Entry::Write(path) => format!("read and change {}", place(path)),
            Entry::Web(None) => "send and fetch anything, at any public web host".into(),
            Entry::Web(Some(site)) if site.is_private() => format!("send and fetch at {site}, on this machine or a private network"),
            Entry::Web(Some(site)) => format!("send and fetch at {site}"),
            Entry::Env(name) => format!("read the variable {name}"),
            Entry::Secret(name, site) => format!("use your secret {name} at {site}, without seeing it"),
            Entry::Model => "ask your model, which sees whatever the program sends it".into(),
            Entry::Shell if whitelist.shell_has_whole_workspace() => "run shell commands that read and change the whole workspace".into(),
            Entry::Shell => "run shell commands on the paths named here".into(),
            Entry::Tests if whitelist.has(|entry| matches!(entry, Entry::Write(_))) => {
                "run the tests, which read the whole workspace; since it can also change files, it runs native code of its own".into()
            }
            Entry::Tests => "run the tests, which read the whole workspace and write its build folders".into(),
            Entry::Ask => "ask you questions".into(),
            Entry::Memory => "keep notes between runs".into(),
            Entry::Sql(path) => format!("query {path}, read-only"),
            Entry::Call(program) => format!("call the saved program {program}, within this ceiling"),
            Entry::Mcp(server, tool) => format!("call the tool {tool} of your server {server}"),
        }
    }

    /// The main limits, and any other that is not the default.
    fn limits(&self) -> String {
        let limits = &self.ceiling.limits;
        let uses_model =
            self.ceiling.whitelist.covers(&Entry::Model) || self.closer_look == CloserLook::LongWay;
        let shown = Limit::ALL.iter().filter(|&&limit| {
            matches!(limit, Limit::Time | Limit::Memory)
                || (limit == Limit::Tokens && uses_model)
                || limits.get(limit) != Limits::default().get(limit)
        });
        shown
            .map(|&limit| format!("{limit} {}", limit.show(limits.get(limit))))
            .collect::<Vec<_>>()
            .join(", ")
    }
}

impl fmt::Display for Card {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Every line has the host's label in front, and long runs of spaces are closed up, so that
        // no wrapped text of the author's can pose as a line.
        let mut line = |label: &str, text: &str| {
            let words: Vec<&str> =
                text.split([' ', '\n', '\t']).filter(|word| !word.is_empty()).collect();
            writeln!(f, "  {label} · {}", harmless_line(&words.join(" ")))
        };
        line("program", &self.name)?;
        if !self.purpose.is_empty() {
            line("purpose", &self.purpose)?;
        }
        self.can_use().iter().try_for_each(|words| line("can use", words))?;
        if let Some(workspace) = &self.workspace {
            line("workspace", &workspace.display().to_string())?;
        }
        if let Some(level) = self.confinement {
            line("confinement", &format!("{level}: {}", level.meaning()))?;
        }
        line("limits", &self.limits())?;
        line(
            "closer look",
            match self.closer_look {
                CloserLook::LongWay => {
                    "the long way: the input, and what this program can use, may go to your model, which then picks the calls"
                }
                CloserLook::Held => "it stops, and nothing else is tried",
                CloserLook::SwitchedOff => "it stops: the long way is switched off",
                CloserLook::NoWorker => {
                    "it stops for want of a model; once you set one up, the input and what this program can use may go to that model, which then picks the calls"
                }
            },
        )?;
        match self.widened.as_deref() {
            None => {}
            Some([]) => line("changed", "since you approved it, and reaches no further")?,
            Some(wider) => line("widened", &wider.join(", "))?,
        }
        if let Some(provenance) = &self.provenance {
            line("from", &provenance.reference)?;
            line("signed", &provenance.signature())?;
        }
        line("digest", &self.digest.to_string())
    }
}
