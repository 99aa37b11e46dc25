//! Which version a name stands for in a run, and setting a version aside.

use super::approvals::Approvals;
use super::catalogue::Catalogue;
use super::home::Home;
use super::programs::{Programs, Saved, Standing, Version, not_saved};
use crate::rules::approval::Consent;
use crate::rules::error::{Error, ErrorKind, Result};
use crate::rules::program::Program;
use serde::Serialize;
use std::path::Path;

/// What a reject or a rollback did.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct SetAside {
    /// The program's name.
    pub name: String,
    /// The numbers of the versions that were set aside.
    pub set_aside: Vec<usize>,
    /// The number of the version that the name runs now, if one may run.
    pub version: Option<usize>,
}

/// The versions of one saved program.
pub struct Versions {
    programs: Programs,
    approvals: Approvals,
    catalogue: Catalogue,
    pub saved: Saved,
}

impl Versions {
    pub fn find(home: &Home, name: &str) -> Result<Option<Self>> {
        let programs = Programs::of(home);
        let Some(saved) = programs.find(name)? else { return Ok(None) };
        let approvals = Approvals::of(home);
        Ok(Some(Self { programs, approvals, catalogue: Catalogue::of(home), saved }))
    }

    pub fn named(home: &Home, name: &str) -> Result<Self> {
        Self::find(home, name)?.ok_or_else(|| not_saved(name))
    }

    /// The version that the name runs in this workspace, or with `None` in some one. If none may
    /// run, it is the one to be refused or asked about.
    pub fn in_use(
        &self,
        workspace: Option<&Path>,
        consent: &Consent,
    ) -> Result<(&Version, Program)> {
        let all = &self.saved.versions;
        if let Some(found) = self.newest_that_may_run(all, workspace, consent)? {
            return Ok(found);
        }
        if let Some(found) = self.newest_that_may_run(all, None, consent)? {
            return Ok(found);
        }
        let own = all.iter().rfind(|version| version.standing == Standing::Saved);
        let version = own.map_or_else(|| self.saved.latest(), Ok)?;
        Ok((version, self.programs.read(&self.saved, version)?))
    }

    fn newest_that_may_run<'a>(
        &self,
        among: &'a [Version],
        workspace: Option<&Path>,
        consent: &Consent,
    ) -> Result<Option<(&'a Version, Program)>> {
        for version in among.iter().rev() {
            // Neither consent for one run nor an older approval of its bytes starts a proposal.
            if version.standing != Standing::Saved {
                continue;
            }
            let program = self.programs.read(&self.saved, version)?;
            let has_consent = consent.leaves_open(&program.ceiling().whitelist).is_empty();
            if has_consent || self.catalogue.approval(&program, workspace)?.is_some() {
                return Ok(Some((version, program)));
            }
            // Whoever revokes a version means to stop it, and not to start an older one.
            if self.approvals.is_stopped_in(version.digest, workspace)? {
                return Ok(None);
            }
        }
        Ok(None)
    }

    /// The version that runs unasked in some workspace.
    pub fn approved(&self) -> Result<Option<(&Version, Program)>> {
        self.newest_that_may_run(&self.saved.versions, None, &Consent::Ask)
    }

    /// The numbers of the later versions, which wait for a person.
    pub fn waiting(&self) -> Result<Vec<usize>> {
        let approved = self.approved()?.map_or(0, |(version, _)| version.version);
        let mut numbers = Vec::new();
        for version in &self.saved.versions {
            if version.version > approved && !version.standing.is_set_aside() {
                numbers.push(version.version);
            }
        }
        Ok(numbers)
    }

    /// The numbers of a program and of the latest version, if that is another.
    pub fn later_than(&self, program: &Program) -> Option<(usize, usize)> {
        let latest = self.saved.latest().ok().filter(|one| one.digest != program.digest())?;
        let own = self.saved.versions.iter().rfind(|one| one.digest == program.digest())?;
        Some((own.version, latest.version))
    }

    fn set_aside(self, numbers: Vec<usize>, standing: Standing) -> Result<SetAside> {
        let name = self.saved.name.clone();
        let saved = self
            .programs
            .change_standing(&name, standing, |version| numbers.contains(&version.version))?;
        let versions = Self { saved, ..self };
        let in_use = versions.approved()?.map(|(version, _)| version);
        for &number in &numbers {
            let digest = versions.saved.numbered(number)?.digest;
            if in_use.is_none_or(|in_use| in_use.digest != digest) {
                versions.approvals.withhold(digest)?;
            }
        }
        Ok(SetAside { name, set_aside: numbers, version: in_use.map(|version| version.version) })
    }

    /// Sets aside a version that waits. With no number, that is the newest.
    pub fn reject(self, number: Option<usize>) -> Result<SetAside> {
        let name = &self.saved.name;
        if let Some(number) = number {
            let version = self.saved.numbered(number)?;
            let is_approved = !self.approvals.for_digest(version.digest)?.is_empty();
            let may_run = is_approved || self.approved()?.is_some_and(|(v, _)| v.version == number);
            if may_run && version.standing == Standing::Saved {
                let message = format!("{name}@{number} is approved, so it is no proposal");
                let help = format!(
                    "`subharness rollback {name}` goes back to the version approved before, and \
                     `subharness revoke {name}@{number}` withdraws its approval"
                );
                return Err(Error::new(ErrorKind::Conflict, message).with_help(help));
            }
        }
        let Some(number) = number.or(self.waiting()?.pop()) else {
            let message = format!("no version of {name} waits for your approval");
            return Err(Error::new(ErrorKind::NotFound, message)
                .with_help("`subharness list` shows those that do"));
        };
        self.set_aside(vec![number], Standing::Rejected)
    }

    /// Sets the approved version aside, for the one that was approved before it.
    pub fn roll_back(self) -> Result<SetAside> {
        let name = &self.saved.name;
        let nothing_before = || {
            let message = format!("{name} has no version that was approved before the one in use");
            Error::new(ErrorKind::NotFound, message)
                .with_help(format!("`subharness revoke {name}` stops it altogether"))
        };
        let (current, _) = self.approved()?.ok_or_else(nothing_before)?;
        let mut earlier = self.saved.versions[..current.version - 1].to_vec();
        earlier.retain(|version| version.digest != current.digest);
        let before = self.newest_that_may_run(&earlier, None, &Consent::Ask)?;
        let (before, _) = before.ok_or_else(nothing_before)?;

        // The same bytes may have been saved more than once since.
        let mut numbers = Vec::new();
        for version in &self.saved.versions[before.version..current.version] {
            if version.digest == current.digest {
                numbers.push(version.version);
            }
        }
        self.set_aside(numbers, Standing::RolledBack)
    }
}
