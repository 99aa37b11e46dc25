//! One change to a workspace. Runs, drafts and undos are all lists of these.

use super::path::WorkPath;
use super::path_state::{PathKind, PathState};
use serde::{Deserialize, Serialize};

/// About what an edit takes in a journal or in memory, beside its names.
const OVERHEAD: usize = 256;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Edit {
    pub path: WorkPath,
    /// What its maker found at the path. Anything else there is someone else's work.
    pub found: PathState,
    pub action: Action,
}

/// A stretch of a file that is kept with the task.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct KeptBytes {
    pub content: String,
    pub offset: u64,
    pub length: u64,
}

/// Each `content` names a file that is kept with the task. Times are nanoseconds since 1970.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    MakeFolder,
    /// Of a file, a link or an empty folder.
    Remove,
    Symlink {
        target: String,
    },
    /// Gives a file these bytes, whose digest covers all of them.
    Write {
        content: String,
        /// Where they begin, if `content` holds other files' bytes too.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        offset: Option<u64>,
        size: u64,
        digest: String,
        mode: Option<u32>,
    },
    /// Adds to the end of a file, which is made if need be.
    Append(KeptBytes),
    /// `inside` has the files and links beneath a folder that moves, by their paths from it.
    Move {
        from: WorkPath,
        moved: PathState,
        inside: Vec<String>,
    },
    /// Gives the file at `from` a second name.
    Link {
        from: WorkPath,
        linked: PathState,
    },
    SetMode(u32),
    SetTimes {
        accessed: Option<i64>,
        modified: Option<i64>,
    },
    /// For undo: puts back the very thing that was there.
    Restore {
        state: PathState,
        content: Option<String>,
    },
    /// For undo: takes out bytes that were appended at `at`, and leaves those that follow.
    Cut {
        at: u64,
        bytes: KeptBytes,
        /// The file's time before they were appended.
        modified: i64,
    },
}

impl Edit {
    pub fn new(path: &WorkPath, found: PathState, action: Action) -> Self {
        Self { path: path.clone(), found, action }
    }

    /// The other path that it involves, and what its maker found there.
    pub fn source(&self) -> Option<(&WorkPath, &PathState)> {
        match &self.action {
            Action::Move { from, moved, .. } => Some((from, moved)),
            Action::Link { from, linked } => Some((from, linked)),
            _ => None,
        }
    }

    /// Whether it takes away the file that it found, which must then be kept.
    pub fn displaces_a_file(&self) -> bool {
        let displaces = matches!(
            self.action,
            Action::Remove | Action::Write { .. } | Action::Move { .. } | Action::Restore { .. }
        );
        displaces && self.found.is_file()
    }

    /// The folders whose own time it may change.
    pub fn folders_touched(&self) -> Vec<WorkPath> {
        let mut folders = Vec::new();
        match &self.action {
            Action::SetMode(_) | Action::SetTimes { .. } => {}
            Action::Append(_) if self.found.is_file() => {}
            Action::Move { from, .. } => {
                folders.extend(self.path.parent());
                folders.extend(from.parent());
            }
            _ => folders.extend(self.path.parent()),
        }
        folders.dedup();
        folders
    }

    /// What it leaves at its path, as far as that can be told beforehand.
    pub fn leaves(&self) -> PathState {
        let file_of = |size| PathState { kind: PathKind::File(None), size, ..self.found.clone() };
        match &self.action {
            Action::MakeFolder => PathState::of_kind(PathKind::Folder),
            Action::Remove => PathState::absent(),
            Action::Symlink { target } => PathState::of_kind(PathKind::Link(target.clone())),
            Action::Write { size, digest, .. } => {
                let digest = is_wholly_digested(*size).then(|| digest.clone());
                PathState { kind: PathKind::File(digest), ..file_of(*size) }
            }
            Action::Append(bytes) => file_of(self.found.size.saturating_add(bytes.length)),
            Action::Cut { bytes, .. } => file_of(self.found.size.saturating_sub(bytes.length)),
            Action::Move { moved: state, .. }
            | Action::Link { linked: state, .. }
            | Action::Restore { state, .. } => state.clone(),
            Action::SetMode(mode) => PathState { mode: *mode, ..self.found.clone() },
            Action::SetTimes { .. } => self.found.clone(),
        }
    }

    /// What it counts for against the `journal` limit, which also bounds the list in memory.
    pub fn weight(&self) -> u64 {
        let mut bytes = OVERHEAD + self.path.as_str().len();
        if let Action::Move { inside, .. } = &self.action {
            bytes += inside.iter().map(String::len).sum::<usize>();
        }
        bytes as u64
    }
}

/// A larger file is known by its start, size and time, so that opening it stays cheap.
pub fn is_wholly_digested(size: u64) -> bool {
    size <= 1 << 20
}

/// How an edit changed the time of the folder that it was made in.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FolderTime {
    pub path: WorkPath,
    pub before: i64,
    pub after: i64,
}
