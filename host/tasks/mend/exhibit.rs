//! One case before the judge: what it asks of a candidate, and whether the model gets to see it.

use super::compare::{Expected, Likeness, read_output};
use super::trial::{Stage, Tried};
use crate::capabilities::printed::end_of_log;
use crate::rules::digest::Digest;
use crate::rules::error::Result;
use crate::rules::likeness::kind_of_closer_look;
use crate::rules::path::WorkPath;
use crate::rules::repair::{CaseReport, Finding};
use crate::store::evidence::{EvidenceFolder, KeptCase, Label, Left};
use crate::store::home::Home;
use serde_json::json;
use std::collections::{BTreeSet, HashMap};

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

    /// The file changes that a candidate is held to, which may be none of those that were kept.
    pub fn expected_changes(&self) -> Vec<(&WorkPath, &Left)> {
        if !self.expected.has_changes {
            return Vec::new();
        }
        self.stage.case.changes.iter().collect()
    }

    /// Stands for its whole expected result.
    fn result(&self) -> Digest {
        let case = &self.stage.case;
        let owed = case.exchanges.iter().filter(|exchange| exchange.is_owed);
        let owed: Vec<String> = owed.map(|exchange| exchange.call.to_string()).collect();
        Digest::of(json!([case.output, self.expected_changes(), owed]).to_string())
    }
}

pub fn set_all(home: &Home, name: &str) -> Result<Vec<Exhibit>> {
    let folder = EvidenceFolder::of(home, name);
    let _lock = folder.lock()?;
    let mut exhibits = Vec::new();
    for kept in folder.read()?.cases {
        let help = format!("drop that case: subharness evidence {name} --drop {}", kept.case);
        exhibits.push(Exhibit::set(home, &folder, kept).map_err(|why| why.with_help(help))?);
    }
    Ok(exhibits)
}

pub fn demand_of(kept: &KeptCase, version: Digest, likeness: Likeness, tried: &Tried) -> Demand {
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

pub fn report_on(exhibit: &Exhibit, likeness: Likeness) -> CaseReport {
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

/// Of each drift, the newest cases are shown, so long as one with another result is left.
pub fn choose_what_is_shown(exhibits: &mut [Exhibit]) {
    let mut kinds: Vec<String> = Vec::new();
    for kind in exhibits.iter().rev().filter_map(Exhibit::kind) {
        if !kinds.iter().any(|known| known == kind) {
            kinds.push(kind.to_owned());
        }
    }
    let mut shown = BTreeSet::new();
    for kind in &kinds {
        let of_kind = exhibits.iter().filter(|exhibit| exhibit.kind() == Some(kind));
        let results = BTreeSet::from_iter(of_kind.map(Exhibit::result)).len();
        let mut room = (results - 1).clamp(1, SHOWN_OF_A_KIND);
        for exhibit in exhibits.iter_mut().rev() {
            let has_room = room > 0 && shown.len() < MOST_SHOWN;
            if exhibit.kind() == Some(kind) && has_room && shown.insert(exhibit.result()) {
                exhibit.sight = Sight::Shown;
                room -= 1;
            }
        }
    }
    for exhibit in exhibits.iter_mut() {
        if exhibit.kind().is_some() && !shown.contains(&exhibit.result()) {
            exhibit.sight = Sight::HeldBack;
        }
    }
    if let Some(done) = exhibits.iter_mut().rfind(|one| one.demand == Demand::Keep) {
        done.sight = Sight::Shown;
    }
}
