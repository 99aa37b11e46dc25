//! Approvals.

use super::ceiling::Ceiling;
use super::digest::Digest;
use super::mode::Mode;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

/// A person's stored yes to one card.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Approval {
    /// The program's name when it was approved. It confers nothing.
    pub name: String,
    /// The bytes that were approved.
    pub digest: Digest,
    /// The ceiling that the card showed.
    pub ceiling: Ceiling,
    /// Whether the card let a closer look lead to the long way.
    pub long_way: bool,
    /// The workspace that it holds for, or `None` for anywhere.
    pub workspace: Option<PathBuf>,
    /// The mode for runs that give none.
    pub mode: Option<Mode>,
    /// Set if later versions of this saved program are accepted inside the same ceiling. It
    /// identifies that saved program.
    pub later_versions: Option<String>,
    /// When it was given, as RFC 3339.
    pub approved: String,
}

impl Approval {
    pub(crate) fn holds_in(&self, workspace: Option<&Path>) -> bool {
        self.workspace.is_none() || workspace.is_none() || self.workspace.as_deref() == workspace
    }
}
