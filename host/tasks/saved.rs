//! Saved programs, and what changed between their versions.

use super::consent::widening;
use super::host::Host;
use super::job::Job;
use super::load::BUILT_IN;
use crate::rules::approval::Approval;
use crate::rules::digest::Digest;
use crate::rules::error::{Error, ErrorKind, Result};
use crate::rules::mode::Mode;
use crate::rules::program::Program;
use crate::store::approvals::Approvals;
use crate::store::programs::{Programs, TrackRecord, Version};
use serde::Serialize;
use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;

/// One line of `subharness list`.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct SavedProgram {
    /// Its name.
    pub name: String,
    /// Its versions, oldest first.
    pub versions: Vec<Version>,
    /// The approval that the latest version has in some workspace.
    pub approval: Option<Approval>,
    /// Whether the latest version can use nothing, and so needs none.
    pub needs_no_approval: bool,
    /// How its runs have gone.
    #[serde(flatten)]
    pub record: TrackRecord,
    /// Why the latest version cannot be read, if it cannot.
    pub problem: Option<String>,
}

/// A program that may run unasked.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Approved {
    /// Its latest version.
    pub program: Program,
    /// The mode that was stored with its approval.
    pub mode: Option<Mode>,
}

/// How one program differs from an earlier one.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Difference {
    /// The earlier one's digest.
    pub from: Digest,
    /// The later one's.
    pub to: Digest,
    /// Each way in which the later one reaches further.
    pub widened: Vec<String>,
    /// Each way in which it reaches less far.
    pub narrowed: Vec<String>,
    /// What else differs: `code`, or a key of the manifest.
    pub changed: Vec<String>,
    /// For two scripts that differ, their lines as a unified diff.
    pub lines: Option<String>,
}

impl Difference {
    /// Compares two programs.
    pub fn between(from: &Program, to: &Program) -> Self {
        let (before, after) =
            (serde_json::json!(from.manifest()), serde_json::json!(to.manifest()));
        let keys = ["name", "purpose", "input", "output", "guards", "invoke"]
            .into_iter()
            .filter(|key| before[key] != after[key]);
        let sources =
            from.script().zip(to.script()).filter(|(before, after)| before.source != after.source);
        let lines = sources.map(|(before, after)| {
            let mut compare = similar::TextDiff::configure();
            compare
                .timeout(std::time::Duration::from_secs(1))
                .diff_lines(before.source, after.source)
                .unified_diff()
                .to_string()
        });
        Self {
            lines,
            from: from.digest(),
            to: to.digest(),
            widened: widening(to, from.ceiling(), from.manifest().long_way),
            narrowed: widening(from, to.ceiling(), to.manifest().long_way),
            changed: (from.code_key() != to.code_key())
                .then_some("code")
                .into_iter()
                .chain(keys)
                .map(str::to_owned)
                .collect(),
        }
    }
}

impl Host {
    fn programs(&self) -> Programs {
        Programs::of(&self.settings().home)
    }

    /// Saves a new version under the manifest's name. If the latest version is these same bytes,
    /// nothing is added, and the flag is false. Saving approves nothing.
    pub fn save(&self, program: &Program, why: &str) -> Result<(Version, bool)> {
        self.check(program)?;
        if why.trim().is_empty() || why.len() > 2000 {
            return Err(Error::invalid("a version needs a reason, of at most 2000 bytes")
                .with_help("say what it is for or what changed, with --why"));
        }
        self.programs().save(program, why)
    }

    /// Saves a version on someone else's word. No earlier approval covers it, and it is not among the
    /// [`Host::approved`] until a person approves it, even if it can use nothing.
    pub fn propose(&self, program: &Program, why: &str) -> Result<(Version, bool)> {
        self.check(program)?;
        let approvals = Approvals::of(&self.settings().home);
        if self.programs().owner_of(program)?.is_none()
            && approvals.for_digest(program.digest())?.is_empty()
        {
            approvals.revoke(program.digest())?;
        }
        self.save(program, why)
    }

    /// The latest version of each saved or built-in program that may run unasked in the job's
    /// workspace. One that cannot be read is an error in its place.
    pub fn approved(&self, job: &Job) -> Result<Vec<Result<Approved>>> {
        let mut names: BTreeSet<String> = self.programs().names()?.into_iter().collect();
        names.extend(BUILT_IN.iter().map(|(name, ..)| (*name).to_owned()));
        let if_approved = |name: &String| {
            let program = self.load_saved(name)?;
            if self.approval(&program, None)?.is_none() {
                let is_free = program.ceiling().whitelist.is_empty()
                    && !Approvals::of(&self.settings().home).is_revoked(program.digest())?;
                return Ok(is_free.then_some(Approved { program, mode: None }));
            }
            let approval =
                self.approval(&program, Self::workspace_for(&program, job)?.as_deref())?;
            Ok(approval.map(|approval| Approved { program, mode: approval.mode }))
        };
        Ok(names.iter().filter_map(|name| if_approved(name).transpose()).collect())
    }

    /// A number that changes when a program is saved, removed, approved or revoked. It is cheap to ask.
    pub fn revision(&self) -> u64 {
        let mut stamps = DefaultHasher::new();
        let versions = self
            .programs()
            .names()
            .unwrap_or_default()
            .into_iter()
            .map(|name| self.programs().index(&name));
        for path in versions.chain(Approvals::of(&self.settings().home).files()) {
            path.metadata()
                .ok()
                .map(|file| (file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
                .hash(&mut stamps);
        }
        stamps.finish()
    }

    /// Every saved program, by name. One that cannot be read does not hide the others.
    pub fn list(&self) -> Result<Vec<SavedProgram>> {
        let describe = |name: String| {
            let record = self.programs().track_record(&name);
            let mut line = SavedProgram {
                name,
                versions: Vec::new(),
                approval: None,
                needs_no_approval: false,
                record,
                problem: None,
            };
            let fill = |line: &mut SavedProgram| -> Result<()> {
                let Some(saved) = self.programs().find(&line.name)? else { return Ok(()) };
                line.versions = saved.versions.clone();
                for latest in saved
                    .versions
                    .last()
                    .map(|latest| self.programs().read(&saved, latest))
                    .transpose()?
                    .iter()
                {
                    line.needs_no_approval = latest.ceiling().whitelist.is_empty();
                    line.approval = self.approval(latest, None)?;
                }
                Ok(())
            };
            line.problem = fill(&mut line).err().map(|error| error.to_string());
            (line.problem.is_some() || !line.versions.is_empty()).then_some(line)
        };
        Ok(self.programs().names()?.into_iter().filter_map(describe).collect())
    }

    /// Withdraws the approvals of every version of a saved program. `None` if there is no such name.
    pub fn revoke_saved(&self, name: &str) -> Result<Option<usize>> {
        let approvals = Approvals::of(&self.settings().home);
        self.programs()
            .find(name)?
            .map(|saved| {
                saved.versions.iter().map(|version| approvals.revoke(version.digest)).sum()
            })
            .transpose()
    }

    /// Removes a saved program with its versions, approvals, notes and track record. Its tasks stay.
    pub fn remove(&self, name: &str) -> Result<()> {
        // A program whose list of versions is damaged must still be removable.
        if self.programs().find(name).is_ok() {
            self.revoke_saved(name)?;
        }
        self.programs().remove(name)
    }

    /// How a program differs from the last approved version of its name, or else the last saved one.
    pub fn diff(&self, program: &Program) -> Result<Difference> {
        let approvals = Approvals::of(&self.settings().home);
        let saved = self.programs().find(program.name())?;
        let mut others: Vec<&Version> = saved.iter().flat_map(|saved| &saved.versions).collect();
        others.truncate(
            others
                .iter()
                .rposition(|version| version.digest == program.digest())
                .unwrap_or(others.len()),
        );
        let approved = others.iter().rfind(|version| {
            approvals.for_digest(version.digest).is_ok_and(|found| !found.is_empty())
        });
        if let Some((saved, version)) = saved.as_ref().zip(approved.or(others.last())) {
            return Ok(Difference::between(&self.programs().read(saved, version)?, program));
        }
        // Of a file that was approved and never saved, only the ceiling is known.
        let earlier = approvals
            .all()
            .into_iter()
            .filter(|approval| approval.name == program.name())
            .max_by_key(|approval| approval.approved.clone());
        let earlier = earlier.ok_or_else(|| {
            Error::new(
                ErrorKind::NotFound,
                format!("{} has no earlier version that was saved or approved", program.name()),
            )
            .with_help("name two programs to compare")
        })?;
        Ok(Difference {
            lines: None,
            from: earlier.digest,
            to: program.digest(),
            widened: widening(program, &earlier.ceiling, earlier.long_way),
            narrowed: earlier.ceiling.beyond(program.ceiling()),
            changed: (earlier.digest != program.digest())
                .then(|| "code or manifest".to_owned())
                .into_iter()
                .collect(),
        })
    }
}
