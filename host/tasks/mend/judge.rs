//! Running a candidate on all of a program's evidence.

use super::compare::{Likeness, compare};
use super::exhibit::{Exhibit, choose_what_is_shown, demand_of, report_on, set_all};
use super::trial::Tried;
use crate::capabilities::printed::end_of_log;
use crate::rules::admission::{self, Role};
use crate::rules::candidate::{Misfit, in_place_of};
use crate::rules::digest::Digest;
use crate::rules::error::{Error, ErrorKind, Result};
use crate::rules::likeness::without_numbers;
use crate::rules::outcome::Stop;
use crate::rules::program::Program;
use crate::rules::repair::{CaseReport, Objection, objection};
use crate::system::threads::off_thread;
use crate::tasks::executor::Executor;
use crate::tasks::packages;
use crate::tasks::services::Services;
use crate::wasm::admission::Admitted;
use std::collections::BTreeSet;
use std::sync::Arc;

/// What came of one candidate.
pub struct Judgement {
    /// The candidate as the next version, if it can be that.
    pub program: Option<Program>,
    /// In the order of the exhibits. There are none if it was not run.
    pub reports: Vec<CaseReport>,
    /// The end of its log on each.
    pub logs: Vec<String>,
    /// `None` if it is accepted.
    pub refusal: Option<Objection>,
}

impl Judgement {
    pub fn refusing(reason: &str, detail: String) -> Self {
        let refusal = Some(Objection {
            reason: reason.into(),
            detail: Some(detail).filter(|detail| !detail.is_empty()),
            case: None,
        });
        Self { program: None, reports: Vec::new(), logs: Vec::new(), refusal }
    }
}

pub struct Judge {
    pub services: Arc<Services>,
    pub executor: Executor,
    /// The version in use.
    pub saved: Program,
    /// Oldest first.
    pub exhibits: Vec<Exhibit>,
    usual_paths: Option<BTreeSet<String>>,
}

impl Judge {
    /// Lays the cases out, and runs the version in use on each.
    pub async fn open(
        services: &Arc<Services>,
        saved: Program,
        executor: &Executor,
    ) -> Result<Self> {
        let home = services.home().clone();
        let name = saved.name().to_lowercase();
        let exhibits = off_thread(move || set_all(&home, &name)).await?;
        let mut usual_paths = BTreeSet::new();
        for exhibit in &exhibits {
            let case = &exhibit.stage.case;
            let paths = case.changes.keys().chain(&case.new_folders);
            usual_paths.extend(paths.map(|path| without_numbers(path.as_str())));
        }
        let is_any_known = exhibits.iter().any(|exhibit| exhibit.stage.case.has_all_changes);
        let usual_paths = is_any_known.then_some(usual_paths);
        let mut judge = Self {
            services: services.clone(),
            executor: executor.clone(),
            saved,
            exhibits,
            usual_paths,
        };

        let admitted = judge.admit(&judge.saved).await?;
        for position in 0..judge.exhibits.len() {
            let exhibit = &judge.exhibits[position];
            let (likeness, tried) = judge.try_on(exhibit, &admitted).await?;
            let demand = demand_of(&exhibit.kept, judge.saved.digest(), likeness, &tried);
            judge.exhibits[position].demand = demand;
        }
        choose_what_is_shown(&mut judge.exhibits);
        Ok(judge)
    }

    async fn admit(&self, program: &Program) -> Result<Admitted> {
        let Self { services, executor, .. } = self;
        packages::fetch_again(services.home(), program, executor).await?;
        let admitted = services.admit(program, Role::Program, executor).await?;
        packages::compile_once(services, &admitted, false, executor).await?;
        Ok(admitted)
    }

    async fn try_on(&self, exhibit: &Exhibit, script: &Admitted) -> Result<(Likeness, Tried)> {
        let running = exhibit.stage.run(&self.services, script, &self.executor);
        let tried = Box::pin(running).await?;
        match tried.outcome.stop {
            Stop::Cancelled => return Err(Error::invalid("it was cancelled")),
            Stop::Error => {
                return Err(Error::new(ErrorKind::Io, tried.outcome.why().unwrap_or_default()));
            }
            _ => {}
        }
        let likeness =
            compare(&exhibit.stage.case, &exhibit.expected, self.usual_paths.as_ref(), &tried);
        Ok((likeness, tried))
    }

    pub async fn judge(&self, candidate: &Program) -> Result<Judgement> {
        let program = match in_place_of(&self.saved, candidate) {
            Ok(program) => program,
            Err(Misfit { reason, detail }) => return Ok(Judgement::refusing(reason, detail)),
        };
        if let Err(why) = admission::check(&program, Role::Program) {
            return Ok(Judgement::refusing("it cannot be run", why.to_string()));
        }
        let admitted = self.admit(&program).await?;
        let mut reports = Vec::new();
        let mut logs = Vec::new();
        for exhibit in &self.exhibits {
            let (likeness, tried) = self.try_on(exhibit, &admitted).await?;
            let mut report = report_on(exhibit, likeness);
            let can_write = self.saved.ceiling().whitelist.scopes().any(|(_, writes)| writes);
            let case = &exhibit.stage.case;
            let changes_more =
                tried.outcome.files.iter().any(|path| !case.changes.contains_key(path));
            report.has_unchecked_files = changes_more || (can_write && !case.has_all_changes);
            let mut log = end_of_log(&tried.log).to_owned();
            for text in report.detail.iter_mut().chain([&mut log]) {
                tried.secrets.scrub_text(text);
            }
            reports.push(report);
            logs.push(log);
        }
        let refusal = objection(&reports);
        Ok(Judgement { program: Some(program), reports, logs, refusal })
    }

    /// Stands for all the cases.
    pub fn digest_of_the_evidence(&self) -> Digest {
        Digest::of(String::from_iter(self.exhibits.iter().map(|one| one.kept.record.hex())))
    }
}
