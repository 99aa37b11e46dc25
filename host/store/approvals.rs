//! Approved cards, one file for each digest.

use super::home::Home;
use crate::rules::approval::Approval;
use crate::rules::digest::Digest;
use crate::rules::error::{Error, Result};
use crate::system::disk;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

#[derive(Default, Serialize, Deserialize)]
struct ApprovalFile {
    approvals: Vec<Approval>,
    /// Keeps an earlier version's approval from covering this one again.
    revoked: bool,
    /// Whether a person revoked it, as against its being proposed or set aside.
    #[serde(default)]
    by_a_person: bool,
}

/// Why bytes have no approval, where that was decided.
#[derive(Clone, Copy, PartialEq)]
pub enum Withdrawal {
    /// A person took one back.
    Revoked,
    /// They were proposed or set aside.
    Withheld,
}

pub struct Approvals {
    folder: PathBuf,
}

impl Approvals {
    pub fn of(home: &Home) -> Self {
        Self { folder: home.data.join("approvals") }
    }

    fn path(&self, digest: Digest) -> PathBuf {
        self.folder.join(digest.hex() + ".json")
    }

    fn load(&self, digest: Digest) -> Result<ApprovalFile> {
        Ok(disk::load(&self.path(digest))?.unwrap_or_default())
    }

    /// The approvals of these bytes, latest first.
    pub fn for_digest(&self, digest: Digest) -> Result<Vec<Approval>> {
        let mut approvals = self.load(digest)?.approvals;
        // A file that was copied to another digest's name approves nothing there.
        approvals.retain(|approval| approval.digest == digest);
        approvals.reverse();
        Ok(approvals)
    }

    pub fn is_revoked(&self, digest: Digest) -> Result<bool> {
        Ok(self.load(digest)?.revoked)
    }

    pub fn withdrawal(&self, digest: Digest) -> Result<Option<Withdrawal>> {
        let file = self.load(digest)?;
        let why = if file.by_a_person { Withdrawal::Revoked } else { Withdrawal::Withheld };
        Ok(file.revoked.then_some(why))
    }

    pub fn files(&self) -> Vec<PathBuf> {
        let names = disk::names_in(&self.folder).unwrap_or_default();
        names.iter().map(|name| self.folder.join(name)).collect()
    }

    /// Every approval that can be read.
    pub fn all(&self) -> Vec<Approval> {
        let mut approvals = Vec::new();
        for path in self.files() {
            if let Ok(Some(file)) = disk::load::<ApprovalFile>(&path) {
                approvals.extend(file.approvals);
            }
        }
        approvals
    }

    /// Takes the place of an earlier approval for the same workspace. One that holds anywhere
    /// takes the place of them all.
    pub fn add(&self, approval: &Approval) -> Result<()> {
        let _lock = disk::lock_folder(&self.folder)?;
        let mut approvals = self.load(approval.digest).unwrap_or_default().approvals;
        if approval.workspace.is_some() {
            approvals.retain(|earlier| earlier.workspace != approval.workspace);
        } else {
            approvals.clear();
        }
        approvals.push(approval.clone());
        disk::store(&self.path(approval.digest), &ApprovalFile { approvals, ..Default::default() })
    }

    /// Withdraws every approval of these bytes, and says how many there were.
    pub fn revoke(&self, digest: Digest) -> Result<usize> {
        self.withdraw(digest, Withdrawal::Revoked)
    }

    pub fn withdraw(&self, digest: Digest, why: Withdrawal) -> Result<usize> {
        let _lock = disk::lock_folder(&self.folder)?;
        let path = self.path(digest);
        let count = self.load(digest).unwrap_or_default().approvals.len();
        // Removing the file needs no disk space, so it comes first.
        if path.exists() {
            std::fs::remove_file(&path).map_err(Error::io("remove", &path))?;
        }
        let by_a_person = why == Withdrawal::Revoked;
        disk::store(&path, &ApprovalFile { approvals: Vec::new(), revoked: true, by_a_person })?;
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::manifest::Manifest;

    fn approval(workspace: Option<&str>) -> Approval {
        Approval {
            name: "a".into(),
            digest: Digest::of("a"),
            ceiling: Manifest::bare("a").ceiling(),
            long_way: true,
            native: false,
            workspace: workspace.map(PathBuf::from),
            mode: None,
            later_versions: None,
            approved: disk::now(),
        }
    }

    fn workspaces(approvals: &Approvals) -> Vec<Option<PathBuf>> {
        let approvals = approvals.for_digest(Digest::of("a")).unwrap();
        approvals.into_iter().map(|approval| approval.workspace).collect()
    }

    #[test]
    fn an_approval_replaces_those_that_it_covers() {
        let home = tempfile::tempdir().unwrap();
        let approvals = Approvals::of(&Home::at(&home));

        for workspace in ["/one", "/two", "/one"] {
            approvals.add(&approval(Some(workspace))).unwrap();
        }
        assert_eq!(workspaces(&approvals), [Some("/one".into()), Some("/two".into())]);

        approvals.add(&approval(None)).unwrap();
        assert_eq!(workspaces(&approvals), [None]);
    }

    #[test]
    fn a_revocation_is_remembered_until_the_next_approval() {
        let home = tempfile::tempdir().unwrap();
        let approvals = Approvals::of(&Home::at(&home));
        approvals.add(&approval(None)).unwrap();

        assert_eq!(approvals.revoke(Digest::of("a")).unwrap(), 1);
        assert!(approvals.all().is_empty());
        assert!(approvals.is_revoked(Digest::of("a")).unwrap());

        approvals.add(&approval(None)).unwrap();
        assert!(!approvals.is_revoked(Digest::of("a")).unwrap());
    }

    #[test]
    fn a_copied_file_does_not_approve_other_bytes() {
        let home = tempfile::tempdir().unwrap();
        let approvals = Approvals::of(&Home::at(&home));
        approvals.add(&approval(None)).unwrap();

        std::fs::copy(approvals.path(Digest::of("a")), approvals.path(Digest::of("b"))).unwrap();

        assert_eq!(approvals.for_digest(Digest::of("a")).unwrap().len(), 1);
        assert!(approvals.for_digest(Digest::of("b")).unwrap().is_empty());
    }
}
