//! Approved cards, one file for each digest.

use crate::backends::disk;
use crate::backends::home::Home;
use crate::rules::ceiling::Ceiling;
use crate::rules::digest::Digest;
use crate::rules::error::{Error, Result};
use crate::rules::mode::Mode;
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

#[derive(Default, Serialize, Deserialize)]
struct File {
    approvals: Vec<Approval>,
    /// Keeps an earlier version's approval from covering this one again.
    revoked: bool,
}

pub struct Approvals(PathBuf);

impl Approvals {
    pub fn of(home: &Home) -> Self {
        Self(home.data.join("approvals"))
    }

    fn path(&self, digest: Digest) -> PathBuf {
        self.0.join(digest.hex() + ".json")
    }

    fn load(&self, digest: Digest) -> Result<File> {
        Ok(disk::load(&self.path(digest))?.unwrap_or_default())
    }

    /// The approvals of these bytes, latest first.
    pub fn for_digest(&self, digest: Digest) -> Result<Vec<Approval>> {
        Ok(self
            .load(digest)?
            .approvals
            .into_iter()
            .rev()
            .filter(|approval| approval.digest == digest)
            .collect())
    }

    pub fn is_revoked(&self, digest: Digest) -> Result<bool> {
        Ok(self.load(digest)?.revoked)
    }

    pub fn files(&self) -> Vec<PathBuf> {
        disk::names_in(&self.0).unwrap_or_default().iter().map(|name| self.0.join(name)).collect()
    }

    /// Every approval that can be read.
    pub fn all(&self) -> Vec<Approval> {
        let files = self.files().into_iter().filter_map(|path| disk::load::<File>(&path).ok()?);
        files.flat_map(|file| file.approvals).collect()
    }

    pub fn add(&self, approval: &Approval) -> Result<()> {
        let _held = disk::lock_folder(&self.0)?;
        let mut approvals = self.load(approval.digest).unwrap_or_default().approvals;
        approvals.retain(|earlier| {
            earlier.workspace != approval.workspace && approval.workspace.is_some()
        });
        approvals.push(approval.clone());
        disk::store(&self.path(approval.digest), &File { approvals, revoked: false })
    }

    /// Withdraws every approval of these bytes, and says how many there were. Removing the file
    /// needs no disk space, so it comes first.
    pub fn revoke(&self, digest: Digest) -> Result<usize> {
        let _held = disk::lock_folder(&self.0)?;
        let (path, count) =
            (self.path(digest), self.load(digest).map_or(0, |file| file.approvals.len()));
        if path.exists() {
            std::fs::remove_file(&path).map_err(Error::io("remove", &path))?;
        }
        disk::store(&path, &File { approvals: Vec::new(), revoked: true }).map(|()| count)
    }
}
