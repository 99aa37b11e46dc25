//! Why a verdict is not a pass.

use super::text::shorten;
use super::text::shorten_reason;
use serde::{Deserialize, Serialize};

/// Why a verdict is not a pass.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Grounds {
    /// A stable word, such as `evidence_red` or `tests_changed`.
    pub code: String,
    /// A sentence for a person.
    pub detail: String,
}

/// The codes that the host itself gives. Users match on their names in snake case.
#[derive(Debug, Clone, Copy, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Cause {
    EvidenceRed,
    EvidenceUnavailable,
    EvidenceStale,
    TestsChanged,
    NoExecutionHandle,
    JudgeVetoed,
    JudgeUnavailable,
    EmptyAggregate,
    CrossRun,
    Replayed,
    ProgramDeclared,
}

impl Grounds {
    pub(crate) fn new(cause: Cause, detail: &str) -> Self {
        Self::from_guest(cause.into(), detail)
    }

    /// A guest may give any grounds that it likes, since none of them is a pass.
    pub(crate) fn from_guest(code: &str, detail: &str) -> Self {
        Self { code: shorten(code, 64).into(), detail: shorten_reason(detail) }
    }

    /// Grounds of a guest's own making, whose code must not pass for one of the host's.
    pub(crate) fn declared(self) -> Self {
        let detail = format!("the program gave `{}`: {}", self.code, self.detail);
        Self::new(Cause::ProgramDeclared, &detail)
    }
}
