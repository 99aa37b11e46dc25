//! Approved cards, one file for each digest.

use super::home::Home;
use crate::rules::approval::Approval;
use crate::rules::digest::Digest;
use crate::rules::error::{Error, Result};
use crate::system::disk;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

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
