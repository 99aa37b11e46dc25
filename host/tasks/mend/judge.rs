//! Running a candidate on all of a program's evidence.

use super::compare::{Expected, Likeness, compare, read_output};
use super::trial::{Stage, Tried};
use crate::capabilities::printed::end_of_log;
use crate::rules::admission::{self, Role};
use crate::rules::candidate::{Misfit, in_place_of};
use crate::rules::digest::Digest;
use crate::rules::error::{Error, ErrorKind, Result};
use crate::rules::likeness::{kind_of_closer_look, without_numbers};
use crate::rules::outcome::Stop;
use crate::rules::program::Program;
use crate::rules::repair::{CaseReport, Finding, Objection, objection};
use crate::store::evidence::{EvidenceFolder, KeptCase, Label, Left};
use crate::store::home::Home;
use crate::system::threads::off_thread;
use crate::tasks::executor::Executor;
use crate::tasks::packages;
use crate::tasks::services::Services;
use crate::wasm::admission::Admitted;
use serde_json::json;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

/// How many cases of one drift the model is shown, and how many in all.
const SHOWN_OF_A_KIND: usize = 2;
const MOST_SHOWN: usize = 4;

/// What a case asks of a candidate. It follows from what the version in use does with the case.
#[derive(PartialEq)]
pub enum Demand {
    /// That version gives the expected result, and a candidate must too.
    Keep,
    /// That version does not. It is here with its kind, why it stops, and the end of its log.
    Mend {
        kind: String,
        why: String,
        log: String,
    },
    /// No result is expected.
    Nothing,
    /// The very version that gave the result does not give it again, for this reason.
    Unsteady(String),
    Outdated,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Sight {
    Shown,
    /// It is not shown, and expects a result unlike any that is.
    HeldBack,
    Unseen,
}

pub struct Exhibit {
    pub kept: KeptCase,
    pub stage: Stage,
    pub expected: Expected,
    pub demand: Demand,
    pub sight: Sight,
}

impl Exhibit {
    fn set(home: &Home, folder: &EvidenceFolder, kept: KeptCase) -> Result<Self> {
        let case = folder.case(&kept)?;
        let mut contents = HashMap::new();
        for left in case.changes.values() {
            if let Left::File { content, .. } = left {
                contents.insert(*content, folder.content(*content)?);
            }
        }
        let output = case.output.as_deref().map(read_output).transpose()?;
        let is_exact = kept.labelled_by == Some(Label::Program);
        let has_changes = case.has_all_changes || kept.labelled_by == Some(Label::Model);
        let expected = Expected { output, is_exact, has_changes, contents };
        let stage = Stage::set(home, folder, case)?;
        Ok(Self { kept, stage, expected, demand: Demand::Keep, sight: Sight::Unseen })
    }

    pub fn kind(&self) -> Option<&str> {
        match &self.demand {
            Demand::Mend { kind, .. } => Some(kind),
            _ => None,
        }
    }

    /// Stands for its whole expected result.
    fn result(&self) -> Digest {
        let case = &self.stage.case;
        let owed = case.exchanges.iter().filter(|exchange| exchange.is_owed);
        let owed: Vec<String> = owed.map(|exchange| exchange.call.to_string()).collect();
        let changes = Vec::from_iter(case.changes.iter().filter(|_| self.expected.has_changes));
        Digest::of(json!([case.output, changes, owed]).to_string())
    }
}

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
        judge.choose_what_is_shown();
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

    /// Of each drift, the newest cases are shown, so long as one with another result is left.
    fn choose_what_is_shown(&mut self) {
        let mut kinds: Vec<String> = Vec::new();
        for kind in self.exhibits.iter().rev().filter_map(Exhibit::kind) {
            if !kinds.iter().any(|known| known == kind) {
                kinds.push(kind.to_owned());
            }
        }
        let mut shown = BTreeSet::new();
        for kind in &kinds {
            let of_kind = self.exhibits.iter().filter(|exhibit| exhibit.kind() == Some(kind));
            let results = BTreeSet::from_iter(of_kind.map(Exhibit::result)).len();
            let mut room = (results - 1).clamp(1, SHOWN_OF_A_KIND);
            for exhibit in self.exhibits.iter_mut().rev() {
                let has_room = room > 0 && shown.len() < MOST_SHOWN;
                if exhibit.kind() == Some(kind) && has_room && shown.insert(exhibit.result()) {
                    exhibit.sight = Sight::Shown;
                    room -= 1;
                }
            }
        }
        for exhibit in &mut self.exhibits {
            if exhibit.kind().is_some() && !shown.contains(&exhibit.result()) {
                exhibit.sight = Sight::HeldBack;
            }
        }
        if let Some(done) = self.exhibits.iter_mut().rfind(|one| one.demand == Demand::Keep) {
            done.sight = Sight::Shown;
        }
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

fn set_all(home: &Home, name: &str) -> Result<Vec<Exhibit>> {
    let folder = EvidenceFolder::of(home, name);
    let _lock = folder.lock()?;
    let mut exhibits = Vec::new();
    for kept in folder.read()?.cases {
        let help = format!("drop that case: subharness evidence {name} --drop {}", kept.case);
        exhibits.push(Exhibit::set(home, &folder, kept).map_err(|why| why.with_help(help))?);
    }
    Ok(exhibits)
}

fn demand_of(kept: &KeptCase, version: Digest, likeness: Likeness, tried: &Tried) -> Demand {
    let is_its_own = kept.digest == version;
    let to_mend = |kind: String, mut why: String| {
        let mut log = end_of_log(&tried.log).to_owned();
        tried.secrets.scrub_text(&mut why);
        tried.secrets.scrub_text(&mut log);
        Demand::Mend { kind, why, log }
    };
    match (kept.labelled_by, likeness) {
        (None, _) if tried.outcome.is_done() && !is_its_own => Demand::Outdated,
        (None, _) => Demand::Nothing,
        (Some(_), Likeness::AsExpected) => Demand::Keep,
        (Some(Label::Program), _) if !is_its_own => Demand::Outdated,
        (Some(Label::Program), Likeness::CloserLook(why) | Likeness::Unknown(why)) => {
            Demand::Unsteady(why)
        }
        (Some(Label::Program), Likeness::Differs(_, why)) => Demand::Unsteady(why),
        // A person has approved a version that disagrees with the model.
        (Some(Label::Model), Likeness::Differs(..)) if !is_its_own => Demand::Outdated,
        (Some(_), Likeness::CloserLook(cause)) => to_mend(kind_of_closer_look(&cause), cause),
        (Some(_), Likeness::Differs(reason, why)) => to_mend(reason.into(), why),
        (Some(_), Likeness::Unknown(why)) => to_mend("unknown".into(), why),
    }
}

fn report_on(exhibit: &Exhibit, likeness: Likeness) -> CaseReport {
    const STOPS: &str = "it needs a closer look";
    const UNKNOWN: &str = "it makes a call that has no recorded reply";
    const UNSTEADY: &str = "the version in use does not give the kept result either";
    let (finding, reason, detail) = match (&exhibit.demand, likeness) {
        (Demand::Outdated, _) => (Finding::Outdated, None, None),
        (Demand::Mend { .. }, Likeness::AsExpected) => (Finding::Mended, None, None),
        (Demand::Nothing, Likeness::AsExpected) => (Finding::Unchecked, None, None),
        (_, Likeness::AsExpected) => (Finding::Same, None, None),
        (Demand::Unsteady(why), _) => (Finding::Indeterminate, Some(UNSTEADY), Some(why.clone())),
        (Demand::Nothing, Likeness::CloserLook(why)) => {
            (Finding::Unchecked, Some(STOPS), Some(why))
        }
        (Demand::Nothing, Likeness::Unknown(why)) => (Finding::Unchecked, Some(UNKNOWN), Some(why)),
        (Demand::Mend { .. }, Likeness::CloserLook(why)) => {
            (Finding::StillOpen, Some(STOPS), Some(why))
        }
        (Demand::Keep, Likeness::CloserLook(why)) => (Finding::Wrong, Some(STOPS), Some(why)),
        (_, Likeness::Differs(reason, detail)) => (Finding::Wrong, Some(reason), Some(detail)),
        (_, Likeness::Unknown(why)) => (Finding::Indeterminate, Some(UNKNOWN), Some(why)),
    };
    CaseReport {
        case: exhibit.kept.case.clone(),
        finding,
        is_open: matches!(exhibit.demand, Demand::Mend { .. } | Demand::Nothing),
        held_back: exhibit.sight == Sight::HeldBack,
        reason,
        detail,
        kind: exhibit.kind().unwrap_or_default().to_owned(),
        has_unchecked_files: false,
        is_model_labelled: exhibit.kept.labelled_by == Some(Label::Model),
    }
}
