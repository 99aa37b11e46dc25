//! What a runner's command and its reader are told about the suite.

use crate::capabilities::files::workspace::Workspace;
use crate::capabilities::test_runs::plan::Suite;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

pub struct Context<'a> {
    pub workspace: &'a Workspace,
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

    /// A flag with a pattern for the named tests, or nothing if all are to run.
    pub fn name_filter(&self, flag: &str) -> String {
        if self.runs_every_test() {
            return String::new();
        }
        let patterns: Vec<String> = self.named.iter().map(|name| regex::escape(name)).collect();
        quote(format!("{flag}={}", patterns.join("|")))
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
