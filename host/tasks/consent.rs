//! The card, and a person's consent to it.

use super::host::Host;
use super::job::{Consent, Executor, Job};
use crate::rules::approval::Approval;
use crate::rules::card::Card;
use crate::rules::ceiling::Ceiling;
use crate::rules::error::{Error, ErrorKind, Result};
use crate::rules::long_way::CloserLook;
use crate::rules::mode::{Answer, Mode, Question};
use crate::rules::program::Program;
use crate::rules::text::some_of;
use crate::store::approvals::Approvals;
use crate::store::programs::Programs;
use crate::system::disk;
use std::path::{Path, PathBuf};

/// How far a stored approval goes.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Terms {
    /// The mode for runs that give none.
    pub mode: Option<Mode>,
    /// Whether it holds in any workspace.
    pub anywhere: bool,
    /// Whether it also holds for later versions of this saved program that stay inside its ceiling.
    pub later_versions: bool,
}

/// Each way in which a program is wider than a ceiling and its long-way switch.
pub(super) fn widening(program: &Program, ceiling: &Ceiling, long_way: bool) -> Vec<String> {
    let mut wider = program.ceiling().beyond(ceiling);
    let reaches = |ceiling: &Ceiling, on: bool| {
        CloserLook::decide(&ceiling.whitelist, on, true) == CloserLook::LongWay
    };
    if reaches(program.ceiling(), program.manifest().long_way) && !reaches(ceiling, long_way) {
        wider.push("the long way".into());
    }
    wider
}

impl Host {
    /// The job's workspace, if the program can reach one.
    pub(super) fn workspace_for(program: &Program, job: &Job) -> Result<Option<PathBuf>> {
        match job.reach(program).reaches_files() {
            true => job.workspace().map(Some),
            // A mistyped folder is a mistake even where it goes unused.
            false => job.dir.as_ref().map_or(Ok(None), |_| job.workspace().map(|_| None)),
        }
    }

    /// The card that a person would approve for this job.
    pub async fn card(&self, program: &Program, job: &Job) -> Result<Card> {
        let (manifest, Ceiling { whitelist, limits }) = (program.manifest(), program.ceiling());
        let approvals = Approvals::of(&self.settings().home).all();
        let is_new = approvals.iter().all(|approval| approval.digest != program.digest());
        let earlier = approvals
            .iter()
            .filter(|approval| is_new && approval.name == manifest.name)
            .max_by_key(|approval| &approval.approved);
        Ok(Card {
            name: manifest.name.clone(),
            purpose: manifest.purpose.clone(),
            digest: program.digest(),
            ceiling: Ceiling::new(whitelist.clone(), limits.lowered_by(&job.limits)),
            workspace: Self::workspace_for(program, job)?,
            closer_look: CloserLook::decide(
                whitelist,
                manifest.long_way && !job.no_long_way,
                self.has_worker() || job.queue.is_some(),
            ),
            provenance: self.provenance(program)?,
            confinement: if whitelist.runs_native_code() && job.queue.is_none() {
                Some(self.confinement().await)
            } else {
                None
            },
            widened: earlier.map(|earlier| widening(program, &earlier.ceiling, earlier.long_way)),
        })
    }

    /// The stored approval that lets a program run in this workspace, or with `None` in some one.
    pub fn approval(
        &self,
        program: &Program,
        workspace: Option<&Path>,
    ) -> Result<Option<Approval>> {
        let approvals = Approvals::of(&self.settings().home);
        if let Some(own) = approvals
            .for_digest(program.digest())?
            .into_iter()
            .find(|approval| approval.holds_in(workspace))
        {
            return Ok(Some(own));
        }
        let Some(saved) = Programs::of(&self.settings().home).owner_of(program)? else {
            return Ok(None);
        };
        if approvals.is_revoked(program.digest())? {
            return Ok(None);
        }
        for earlier in saved
            .versions
            .iter()
            .rev()
            .skip_while(|version| version.digest != program.digest())
            .skip(1)
        {
            let covers = |approval: &Approval| {
                approval.later_versions.as_ref() == Some(&saved.lineage)
                    && approval.holds_in(workspace)
                    && widening(program, &approval.ceiling, approval.long_way).is_empty()
            };
            if let Some(approval) = approvals.for_digest(earlier.digest)?.into_iter().find(covers) {
                return Ok(Some(approval));
            }
        }
        Ok(None)
    }

    /// Stores a person's yes to a program's card, for the job's workspace. The caller has shown it.
    pub fn approve(&self, program: &Program, job: &Job, terms: &Terms) -> Result<Approval> {
        self.check(program)?;
        let saved = Programs::of(&self.settings().home).owner_of(program)?;
        if terms.later_versions && saved.is_none() {
            return Err(Error::invalid(format!(
                "{} is not a saved program, so it has no later versions",
                program.name()
            ))
            .with_help("save it first, with `subharness save`"));
        }
        let approval = Approval {
            name: program.name().to_owned(),
            digest: program.digest(),
            ceiling: program.ceiling().clone(),
            long_way: program.manifest().long_way,
            workspace: if terms.anywhere { None } else { Self::workspace_for(program, job)? },
            mode: terms.mode,
            later_versions: saved.filter(|_| terms.later_versions).map(|saved| saved.lineage),
            approved: disk::now(),
        };
        Approvals::of(&self.settings().home).add(&approval).map(|()| approval)
    }

    /// Withdraws a program's approvals, and says how many there were.
    pub fn revoke(&self, program: &Program) -> Result<usize> {
        Approvals::of(&self.settings().home).revoke(program.digest())
    }

    /// Settles consent to the card. Gives the mode, and whether it all rests on a stored approval.
    pub(super) async fn seek_consent(
        &self,
        program: &Program,
        job: &Job,
        workspace: Option<&Path>,
        executor: &Executor,
    ) -> Result<(Mode, bool)> {
        let whitelist = &program.ceiling().whitelist;
        let uncovered = match &job.consent {
            Consent::Given => Vec::new(),
            Consent::Within(allowed) => whitelist.beyond(allowed),
            Consent::Ask => whitelist.entries().to_vec(),
        };
        let is_settled =
            uncovered.is_empty() && (job.mode.is_some() || !whitelist.is_consequential());
        let stored = if is_settled { None } else { self.approval(program, workspace)? };
        let mode = job
            .mode
            .or(stored.as_ref().and_then(|approval| approval.mode))
            .unwrap_or(Mode::default_for(whitelist));
        if uncovered.is_empty() || stored.is_some() {
            return Ok((mode, !uncovered.is_empty()));
        }

        let card = self.card(program, job).await?;
        let answer = match executor.approver() {
            Some(approver) => approver.approve(Question::Card(&card)).await,
            None => None,
        };
        let why = match (answer, &job.consent, self.approval(program, None)?) {
            (Some(Answer::Yes), ..) => return Ok((mode, false)),
            // What was shown must be what is stored, and one run's flags may have narrowed the card.
            (Some(Answer::Always), ..) if card.ceiling != *program.ceiling() || job.no_long_way => {
                return Ok((mode, false));
            }
            (Some(Answer::Always), ..) => {
                return self.approve(program, job, &Terms::default()).map(|_| (mode, true));
            }
            (Some(Answer::No), ..) => "was not approved: you said no".to_owned(),
            (None, Consent::Within(_), _) => format!(
                "is not approved, and the allowed entries do not cover {}",
                some_of(&uncovered)
            ),
            (None, _, Some(Approval { workspace: Some(other), .. })) => {
                format!("is approved for {}, and not for this workspace", other.display())
            }
            _ if card.widened.is_some() => "has changed since it was approved".to_owned(),
            _ => "is not approved".to_owned(),
        };
        Err(Error::new(ErrorKind::NotApproved, format!("{} {why}", program.name()))
            .with_help("read its card, and approve it with `subharness approve`"))
    }
}
