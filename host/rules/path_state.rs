//! What is at a path, as a journal stores it.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PathState {
    Absent,
    Folder { mode: u32 },
    Link { target: String },
    File { digest: String, size: u64, mode: u32, modified: i64, inode: u64 },
}

impl PathState {
    /// Whether the content is the same. Modes, times and inodes do not count.
    pub fn matches(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::File { digest, .. }, Self::File { digest: other, .. }) => digest == other,
            (Self::Folder { .. }, Self::Folder { .. }) => true,
            _ => self == other,
        }
    }

    pub fn is_file(&self) -> bool {
        matches!(self, Self::File { .. })
    }

    pub fn is_file_or_link(&self) -> bool {
        matches!(self, Self::File { .. } | Self::Link { .. })
    }
}
