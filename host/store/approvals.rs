//! Approved cards, one file for each digest.

use super::home::Home;
use crate::rules::approval::Approval;
use crate::rules::digest::Digest;
use crate::rules::error::{Error, Result};
use crate::system::disk;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

#[derive(Default, Serialize, Deserialize)]
struct ApprovalFile {
    approvals: Vec<Approval>,
    /// Keeps an earlier version's approval from covering this one again.
    revoked: bool,
    /// Where it could run when it was revoked, with `None` for anywhere. The first release did not
    /// say, which counts as anywhere.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    stopped_in: Option<Vec<Option<PathBuf>>>,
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

    /// Whether a person stopped these bytes from running in this workspace, or with `None` in some one.
    pub fn is_stopped_in(&self, digest: Digest, workspace: Option<&Path>) -> Result<bool> {
        let file = self.load(digest)?;
        let is_here = |one: &Option<PathBuf>| {
            one.is_none() || workspace.is_none() || one.as_deref() == workspace
        };
        Ok(file.revoked && file.stopped_in.is_none_or(|all| all.iter().any(is_here)))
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

    /// Withdraws every approval of these bytes, and says how many there were. `inherited` is an earlier
    /// version's that extends to them.
    pub fn revoke(&self, digest: Digest, inherited: Option<Approval>) -> Result<usize> {
        let _lock = disk::lock_folder(&self.folder)?;
        let file = self.load(digest).unwrap_or_default();
        let count = file.approvals.len();
        let mut stopped_in =
            file.stopped_in.unwrap_or(Vec::from_iter(file.revoked.then_some(None)));
        stopped_in.extend(file.approvals.into_iter().chain(inherited).map(|one| one.workspace));
        self.store_revoked(digest, stopped_in)?;
        Ok(count)
    }

    /// For bytes that are proposed or set aside: they have no approval, and stop no other version.
    pub fn withhold(&self, digest: Digest) -> Result<()> {
        let _lock = disk::lock_folder(&self.folder)?;
        self.store_revoked(digest, Vec::new())
    }

    fn store_revoked(&self, digest: Digest, stopped_in: Vec<Option<PathBuf>>) -> Result<()> {
        let path = self.path(digest);
        // Removing the file needs no disk space, so it comes first.
        if path.exists() {
            std::fs::remove_file(&path).map_err(Error::io("remove", &path))?;
        }
        let stopped_in = Some(stopped_in);
        disk::store(&path, &ApprovalFile { approvals: Vec::new(), revoked: true, stopped_in })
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

        assert_eq!(approvals.revoke(Digest::of("a"), None).unwrap(), 1);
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
