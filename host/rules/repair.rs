//! What the host found when it ran a candidate on a program's evidence, and whether that is enough.

use super::digest::Digest;
use serde::{Deserialize, Serialize};

/// How a candidate did on one case.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Finding {
    /// It gives the same output and changes as the version in use.
    Same,
    /// It finishes with the expected result, where the version in use does not.
    Mended,
    /// It needs a closer look too.
    StillOpen,
    /// There is no expected result to hold it to.
    Unchecked,
    /// The case is of an earlier version, and the one in use does something else.
    Outdated,
    /// It ends otherwise, gives another result, or makes other changes.
    Wrong,
    /// The case cannot say what it would have done.
    Indeterminate,
}

/// One case, and how a candidate did on it.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct CaseReport {
    /// The id of the task that it was kept from.
    pub case: String,
    /// How the candidate did.
    pub finding: Finding,
    /// Whether the version in use fails it.
    pub is_open: bool,
    /// Whether it is kept from the model, and expects a result unlike any that the model is shown.
    pub held_back: bool,
    /// What was amiss, in the host's words alone.
    pub reason: Option<&'static str>,
    /// The particulars, which hold the case's data and the candidate's words.
    pub detail: Option<String>,
    /// What the open cases of one drift have in common.
    #[serde(skip)]
    pub(crate) kind: String,
    #[serde(skip)]
    pub(crate) is_model_labelled: bool,
    #[serde(skip)]
    pub(crate) has_unchecked_files: bool,
}

/// Why a candidate is not accepted.
pub struct Objection {
    /// In the host's words alone.
    pub reason: String,
    pub detail: Option<String>,
    /// The case that it is about.
    pub case: Option<CaseReport>,
}

fn about(report: &CaseReport, what: &str) -> Option<Objection> {
    let CaseReport { case, reason, detail, .. } = report;
    let reason = format!("{what}: on case {case}, {}", reason.unwrap_or_default());
    Some(Objection { reason, detail: detail.clone(), case: Some(report.clone()) })
}

/// `None` if the candidate is to be accepted.
pub fn objection(reports: &[CaseReport]) -> Option<Objection> {
    let is_beside_a_mended_one = |report: &CaseReport| {
        reports.iter().any(|other| other.finding == Finding::Mended && other.kind == report.kind)
    };
    for report in reports {
        if report.finding == Finding::Wrong && !report.is_open {
            return about(report, "it breaks a run that was done");
        }
    }
    for report in reports {
        let is_amiss = matches!(report.finding, Finding::Wrong | Finding::StillOpen);
        if is_amiss && is_beside_a_mended_one(report) {
            return about(
                report,
                "it fits only some cases of one drift, as a hard-coded answer does",
            );
        }
        if report.finding == Finding::Wrong {
            return about(report, "it gets a closer look wrong");
        }
    }
    if let Some(report) = reports.iter().find(|one| one.finding == Finding::Indeterminate) {
        return about(report, "it is indeterminate");
    }
    if reports.iter().any(|report| report.finding == Finding::Mended) {
        return None;
    }
    let what = "it finishes no closer look with the expected result";
    match reports.iter().find(|report| report.finding == Finding::StillOpen) {
        Some(report) => about(report, what),
        None => Some(Objection { reason: what.into(), detail: None, case: None }),
    }
}

/// What a signed statement of a repair says: that nothing known broke. It does not say that the
/// repair is right.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Repair {
    /// The program's name.
    pub program: String,
    /// The digest of the version that it was judged against.
    pub from: Digest,
    /// The digest of the repair.
    pub to: Digest,
    /// The model that wrote it, or `None` if it was given as a candidate.
    pub model: Option<String>,
    /// How it did on the cases.
    pub counts: RepairCounts,
    /// Whether some drift had too few cases for a hard-coded answer to show.
    pub too_few_cases: bool,
    /// The digest of the list of the cases' digests.
    pub evidence: Digest,
    /// When it was signed, as RFC 3339.
    pub issued: String,
}

impl Repair {
    /// All that it claims, in words.
    pub const MEANING: &str = "nothing known broke; that does not show that the repair is right";
}

/// How many cases had each [`Finding`].
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RepairCounts {
    /// Runs that were done, and come out the same.
    pub same: usize,
    /// Closer looks that now finish with the expected result.
    pub mended: usize,
    /// Those of them whose expected result is model-labelled.
    pub model_labelled: usize,
    /// Those of them that were held back from the model that wrote the repair.
    pub held_back: usize,
    /// Those of them whose file changes are not all known, and so were not all compared.
    pub files_unchecked: usize,
    /// Closer looks of another drift, which remain.
    pub still_open: usize,
    /// Closer looks with no expected result.
    pub unchecked: usize,
    /// Cases of an earlier version that no longer count.
    pub outdated: usize,
}

impl RepairCounts {
    /// For a candidate with no [`objection`]. Nothing is held back from whoever gives their own.
    pub(crate) fn of(reports: &[CaseReport], is_the_models: bool) -> Self {
        let mut counts = Self::default();
        for report in reports {
            match report.finding {
                Finding::Same => counts.same += 1,
                Finding::Mended => {
                    counts.mended += 1;
                    counts.model_labelled += usize::from(report.is_model_labelled);
                    counts.files_unchecked += usize::from(report.has_unchecked_files);
                    counts.held_back += usize::from(report.held_back && is_the_models);
                }
                Finding::StillOpen => counts.still_open += 1,
                Finding::Unchecked => counts.unchecked += 1,
                Finding::Outdated => counts.outdated += 1,
                Finding::Wrong | Finding::Indeterminate => {}
            }
        }
        counts
    }
}

/// Whether it mends a drift whose cases all expect one result.
pub fn has_too_few_cases(reports: &[CaseReport]) -> bool {
    let mended = || reports.iter().filter(|report| report.finding == Finding::Mended);
    mended().any(|report| !mended().any(|other| other.held_back && other.kind == report.kind))
}

#[cfg(test)]
mod tests {
    use super::*;
    use Finding::*;

    /// A case with no kind is a run that was done.
    fn verdict(findings: &[(Finding, &str)]) -> String {
        let mut reports = Vec::new();
        for &(finding, kind) in findings {
            reports.push(CaseReport {
                case: "a".into(),
                finding,
                is_open: !kind.is_empty(),
                held_back: false,
                reason: None,
                detail: None,
                kind: kind.into(),
                is_model_labelled: true,
                has_unchecked_files: false,
            });
        }
        objection(&reports).map_or("accepted".into(), |objection| objection.reason)
    }

    #[test]
    fn one_drift_must_be_mended_whole_and_another_may_stay() {
        assert_eq!(verdict(&[(Same, ""), (Mended, "a"), (StillOpen, "b")]), "accepted");
        assert_eq!(verdict(&[(Mended, "a"), (Unchecked, "a"), (Outdated, "")]), "accepted");

        assert!(verdict(&[(Mended, "a"), (StillOpen, "a")]).contains("hard-coded"));
        assert!(verdict(&[(Mended, "a"), (Wrong, "a")]).contains("hard-coded"));
        assert!(verdict(&[(Mended, "a"), (Wrong, "b")]).starts_with("it gets a closer look wrong"));
        assert!(verdict(&[(Mended, "a"), (Wrong, "")]).starts_with("it breaks a run"));
        assert!(verdict(&[(Mended, "a"), (Indeterminate, "")]).starts_with("it is indeterminate"));
        assert!(verdict(&[(Same, ""), (Unchecked, "a")]).starts_with("it finishes no closer look"));
    }
}
