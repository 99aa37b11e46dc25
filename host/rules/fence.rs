//! The host's own folders and executable, where they lie inside a workspace. No whitelist reaches
//! the folders, or changes the executable.

use super::call::{Call, PathUse};
use super::path::WorkPath;
use super::spelling::folded;

/// Its paths have their letter case folded.
#[derive(Debug, Clone, Default)]
pub struct Fence {
    folders: Vec<WorkPath>,
    /// Each path that leads to the executable.
    executables: Vec<WorkPath>,
}

impl Fence {
    pub fn around(folders: &[WorkPath]) -> Self {
        Self { folders: folders.iter().map(fold).collect(), executables: Vec::new() }
    }

    /// pip puts the command in a project's `.venv`.
    pub fn with_executable(mut self, executable: &WorkPath) -> Self {
        self.executables.push(fold(executable));
        self
    }

    /// Whether a path is one of the host's own.
    pub fn contains(&self, path: &WorkPath) -> bool {
        self.folders.iter().any(|folder| fold(path).is_within(folder))
    }

    /// Whether one of the host's own folders lies beneath a path.
    fn lies_beneath(&self, path: &WorkPath) -> bool {
        self.folders.iter().any(|folder| folder.is_within(&fold(path)))
    }

    /// Whether a call touches the host's folders, or could swap them by replacing a folder above.
    pub fn blocks(&self, call: &Call) -> bool {
        for (path, how) in call.paths() {
            if self.contains(path) {
                return true;
            }
            if how == PathUse::Replaces && self.lies_beneath(path) {
                return true;
            }
        }
        false
    }

    /// Whether a call could leave other code where the host's executable is.
    pub fn guards_executable_from(&self, call: &Call) -> bool {
        if self.executables.is_empty() || !call.changes_files() {
            return false;
        }
        for (path, how) in call.paths() {
            let path = fold(path);
            let is_above = self.executables.iter().any(|executable| executable.is_within(&path));
            if self.executables.contains(&path) || (how == PathUse::Replaces && is_above) {
                return true;
            }
        }
        false
    }
}

fn fold(path: &WorkPath) -> WorkPath {
    let names: Vec<_> = path.names().map(folded).collect();
    WorkPath::ROOT.child(&names.join("/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn path(text: &str) -> WorkPath {
        text.parse().unwrap()
    }

    #[test]
    fn the_hosts_folder_is_blocked_in_any_letter_case_and_its_neighbour_is_not() {
        let fence = Fence::around(&[path("data/Home")]);

        assert!(fence.blocks(&Call::Read { path: path("DATA/home/keys") }));
        assert!(!fence.blocks(&Call::Read { path: path("data/homework") }));
    }

    #[test]
    fn the_folder_above_it_can_be_listed_and_not_replaced() {
        let fence = Fence::around(&[path("data/home")]);

        assert!(!fence.blocks(&Call::List { path: path("data") }));
        assert!(!fence.blocks(&Call::Symlink { path: path("link"), target: path("data") }));
        assert!(fence.blocks(&Call::Symlink { path: path("data"), target: path("other") }));
        assert!(fence.blocks(&Call::Rename { from: path("data"), to: path("other") }));
    }
}
