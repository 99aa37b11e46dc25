//! Saved programs together with their approvals.

use super::approvals::Approvals;
use super::home::Home;
use super::programs::{Programs, Standing, Version};
use crate::rules::admission::{self, Role};
use crate::rules::approval::Approval;
use crate::rules::difference::Difference;
use crate::rules::error::{Error, ErrorKind, Result};
use crate::rules::program::Program;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

const LONGEST_REASON: usize = 2000;

pub struct Catalogue {
    programs: Programs,
    approvals: Approvals,
}

impl Catalogue {
    pub fn of(home: &Home) -> Self {
        Self { programs: Programs::of(home), approvals: Approvals::of(home) }
    }

    /// The stored approval that lets a program run in this workspace, or with `None` in some one:
    /// its own, or else that of an earlier version which extends to it.
    pub fn approval(
        &self,
        program: &Program,
        workspace: Option<&Path>,
    ) -> Result<Option<Approval>> {
        for approval in self.approvals.for_digest(program.digest())? {
            if approval.holds_in(workspace) {
                return Ok(Some(approval));
            }
        }
        let Some(saved) = self.programs.owner_of(program)? else { return Ok(None) };
        if self.approvals.is_revoked(program.digest())? {
            return Ok(None);
        }
        for earlier in versions_before(&saved.versions, program).iter().rev() {
            for approval in self.approvals.for_digest(earlier.digest)? {
                if approval.holds_in(workspace) && approval.extends_to(program, &saved.lineage) {
                    return Ok(Some(approval));
                }
            }
        }
        Ok(None)
    }

    /// Gives the version, and whether it is new.
    pub fn save(&self, program: &Program, why: &str) -> Result<(Version, bool)> {
        self.add(program, why, Standing::Saved)
    }

    fn add(&self, program: &Program, why: &str, standing: Standing) -> Result<(Version, bool)> {
        admission::check(program, Role::Program)?;
        if why.trim().is_empty() || why.len() > LONGEST_REASON {
            let message = format!("a version needs a reason, of at most {LONGEST_REASON} bytes");
            let help = "say what it is for or what changed, with --why";
            return Err(Error::invalid(message).with_help(help));
        }
        self.programs.save(program, why, standing)
    }

    /// Saves a version that no earlier approval covers.
    pub fn propose(&self, program: &Program, why: &str) -> Result<(Version, bool)> {
        admission::check(program, Role::Program)?;
        let is_new = self.programs.owner_of(program)?.is_none()
            && self.approvals.for_digest(program.digest())?.is_empty();
        if is_new {
            self.approvals.withhold(program.digest())?;
        }
        self.add(program, why, Standing::Proposed)
    }

    pub fn revision(&self) -> u64 {
        let mut files = Vec::new();
        for name in self.programs.names().unwrap_or_default() {
            files.push(self.programs.index(&name));
        }
        files.extend(self.approvals.files());
        let mut stamps = DefaultHasher::new();
        for path in files {
            let stat = path.metadata().ok();
            stat.map(|stat| (stat.ino(), stat.len(), stat.ctime(), stat.ctime_nsec()))
                .hash(&mut stamps);
        }
        stamps.finish()
    }

    /// Says how many approvals of its own there were.
    pub fn revoke(&self, program: &Program) -> Result<usize> {
        // A damaged record must not keep anything from being revoked.
        self.approvals.revoke(program.digest(), self.approval(program, None).unwrap_or_default())
    }

    /// Says how many approvals there were, or `None` if there is no such name.
    pub fn revoke_all_versions(&self, name: &str) -> Result<Option<usize>> {
        let Some(saved) = self.programs.find(name)? else { return Ok(None) };
        let mut count = 0;
        for version in &saved.versions {
            count += self.approvals.revoke(version.digest, None)?;
        }
        Ok(Some(count))
    }

    pub fn remove(&self, name: &str) -> Result<()> {
        // A program whose list of versions is damaged must still be removable.
        if self.programs.find(name).is_ok() {
            self.revoke_all_versions(name)?;
        }
        self.programs.remove(name)
    }

    pub fn diff(&self, program: &Program) -> Result<Difference> {
        let name = program.name();
        if let Some(saved) = self.programs.find(name)? {
            let earlier = versions_before(&saved.versions, program);
            let is_approved = |version: &&Version| {
                self.approvals.for_digest(version.digest).is_ok_and(|found| !found.is_empty())
            };
            if let Some(version) = earlier.iter().rfind(is_approved).or(earlier.last()) {
                return Ok(Difference::between(&self.programs.read(&saved, version)?, program));
            }
        }
        let approvals = self.approvals.all();
        let namesakes = approvals.iter().filter(|approval| approval.name == name);
        if let Some(latest) = namesakes.max_by_key(|approval| &approval.approved) {
            return Ok(Difference::since_approval(latest, program));
        }
        let message = format!("{name} has no earlier version that was saved or approved");
        Err(Error::new(ErrorKind::NotFound, message).with_help("name two programs to compare"))
    }
}

/// Those before the last that is this program, or all of them if none is.
fn versions_before<'a>(versions: &'a [Version], program: &Program) -> &'a [Version] {
    let position = versions.iter().rposition(|version| version.digest == program.digest());
    &versions[..position.unwrap_or(versions.len())]
}
