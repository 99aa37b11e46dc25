//! What a runner's command and its reader are told about the suite.

use crate::capabilities::files::drafts::Overlay;
use crate::capabilities::files::workspace::Workspace;
use crate::capabilities::test_runs::fingerprint::Fingerprint;
use crate::capabilities::test_runs::plan::Suite;
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// The draft, where the tests see it.
    pub workspace: &'a Workspace,
    /// What it held as they began.
    pub files: &'a Overlay,
    /// Its files, less those that are ignored.
    pub paths: &'a BTreeSet<PathBuf>,
    pub fingerprint: &'a Fingerprint,
    /// Whether it holds the very bytes that a pass would name, and none of the base's.
    pub is_own: bool,
    pub suite: &'a Suite,
    /// The tests that a guest asked for. If there are none, all are to run.
    pub named: &'a [String],
}

impl Context<'_> {
    pub fn runs_every_test(&self) -> bool {
        self.named.is_empty()
    }

    /// The nearest path of this name, in the suite's folder or one above it in the workspace.
    pub fn nearest(&self, name: &str) -> Option<PathBuf> {
        self.suite
            .folder
            .ancestors()
            .map(|folder| self.workspace.root.join(folder).join(name))
            .find(|path| path.symlink_metadata().is_ok())
    }

    /// A pattern for the named tests, which is empty if all are to run.
    pub fn pattern(&self) -> String {
        let patterns: Vec<String> = self.named.iter().map(|name| regex::escape(name)).collect();
        patterns.join("|")
    }

    /// A runner's absolute path, as one from the workspace.
    pub fn relative<'p>(&self, path: &'p str) -> &'p Path {
        Path::new(path).strip_prefix(&self.workspace.root).unwrap_or(Path::new(path))
    }
}

/// One word for the shell. A word that holds a NUL cannot be quoted, and is left out.
pub fn quote(word: impl AsRef<OsStr>) -> String {
    let word = word.as_ref().to_string_lossy();
    shlex::try_quote(&word).map(String::from).unwrap_or_default()
}
