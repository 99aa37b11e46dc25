//! What is at a path, as a journal stores it.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PathKind {
    #[default]
    Absent,
    Folder,
    Link(String),
    /// With its digest, where one can be had cheaply.
    File(Option<String>),
    /// Nobody can say what it is, so it matches nothing.
    Unknown,
}

/// Times are nanoseconds since 1970.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PathState {
    pub kind: PathKind,
    pub size: u64,
    pub mode: u32,
    pub modified: i64,
    pub inode: u64,
    /// How many names it has.
    pub links: u64,
    /// Its user and group.
    pub owner: Option<(u32, u32)>,
}

impl PathState {
    pub fn of_kind(kind: PathKind) -> Self {
        Self { kind, ..Self::default() }
    }

    pub fn absent() -> Self {
        Self::of_kind(PathKind::Absent)
    }

    pub fn unknown() -> Self {
        Self::of_kind(PathKind::Unknown)
    }

    /// Whether the content is the same. Modes, times and inodes do not count.
    pub fn matches(&self, other: &Self) -> bool {
        match (&self.kind, &other.kind) {
            (PathKind::Unknown, _) => false,
            // A small file can be made to have a large one's digest, which covers only its start.
            (PathKind::File(Some(digest)), PathKind::File(Some(others))) => {
                digest == others && self.size == other.size
            }
            (PathKind::File(_), PathKind::File(_)) => self.size == other.size,
            (kind, other) => kind == other,
        }
    }

    pub fn is_absent(&self) -> bool {
        self.kind == PathKind::Absent
    }

    pub fn is_folder(&self) -> bool {
        self.kind == PathKind::Folder
    }

    pub fn is_file(&self) -> bool {
        matches!(self.kind, PathKind::File(_))
    }

    pub fn is_unknown(&self) -> bool {
        self.kind == PathKind::Unknown
    }
}

/// What a `changing` or `changed` record holds. Those are read from stored tasks, and not written.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum InPlaceState {
    Absent,
    Folder { mode: u32 },
    Link { target: String },
    File { digest: String, size: u64, mode: u32, modified: i64, inode: u64 },
}

impl From<InPlaceState> for PathState {
    fn from(state: InPlaceState) -> Self {
        match state {
            InPlaceState::Absent => Self::absent(),
            InPlaceState::Folder { mode } => Self { mode, ..Self::of_kind(PathKind::Folder) },
            InPlaceState::Link { target } => Self::of_kind(PathKind::Link(target)),
            InPlaceState::File { digest, size, mode, modified, inode } => {
                let kind = PathKind::File(Some(digest));
                Self { kind, size, mode, modified, inode, links: 1, owner: None }
            }
        }
    }
}
