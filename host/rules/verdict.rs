//! Verdicts and their algebra. A pass holds a receipt, and only this crate can make one.

use super::evidence::{Execution, Objection};
use super::grounds::{Cause, Grounds};
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Tells one run's receipts from any other's in this process.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct RunId(u64);

impl RunId {
    pub fn fresh() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Relaxed))
    }
}

/// Proof that the host ran a workspace's tests and they passed.
///
/// It has no constructor and cannot be read back from JSON:
///
/// ```compile_fail,E0277
/// let forged: subharness::Receipt = serde_json::from_str("{}").unwrap();
/// ```
/// ```compile_fail,E0451
/// let forged = subharness::Receipt { run: todo!(), execution: todo!() };
/// ```
#[derive(Debug, Clone)]
pub struct Receipt {
    run: RunId,
    execution: Arc<Execution>,
}

impl Receipt {
    /// Names the evidence, as the signed statement does.
    pub fn evidence_ref(&self) -> String {
        self.execution.reference()
    }

    /// Whether both were issued in one run.
    pub fn same_run(&self, other: &Self) -> bool {
        self.run == other.run
    }

    pub(crate) fn execution(&self) -> &Arc<Execution> {
        &self.execution
    }
}

/// What a checkpoint's judge said. It can stop a pass, and never make one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Judgement {
    /// Leave it to the evidence.
    Yes,
    /// A veto, with its reason.
    No(String),
    /// The judge could not answer, for this reason.
    Unavailable(String),
}

/// A verdict's case alone.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Disposition {
    /// A pass.
    Pass,
    /// A fail.
    Fail,
    /// Neither.
    Indeterminate,
}

/// The host's answer to "do the tests pass?".
#[derive(Debug, Clone)]
pub enum Verdict {
    /// They do.
    Pass(Receipt),
    /// They do not, or a judge said no.
    Fail(Grounds),
    /// The evidence shows neither.
    Indeterminate(Grounds),
}

impl Verdict {
    /// The verdict table, and the only place where a receipt is made. `drift` says how the
    /// workspace differs now from what was tested.
    pub(crate) fn issue(run: RunId, execution: &Arc<Execution>, drift: Option<Grounds>) -> Self {
        match execution.objection() {
            Some(Objection::Fail(grounds)) => return Self::Fail(grounds),
            Some(Objection::Indeterminate(grounds)) => return Self::Indeterminate(grounds),
            None => {}
        }
        if let Some(grounds) = drift {
            return Self::Indeterminate(grounds);
        }
        Self::Pass(Receipt { run, execution: execution.clone() })
    }

    pub(crate) fn indeterminate(cause: Cause, detail: &str) -> Self {
        Self::Indeterminate(Grounds::new(cause, detail))
    }

    /// Puts a judge in front of the verdict that the evidence gave.
    pub fn from_checkpoint(judge: &Judgement, evidence: Self) -> Self {
        match judge {
            Judgement::Unavailable(why) => Self::indeterminate(Cause::JudgeUnavailable, why),
            Judgement::No(why) => Self::Fail(Grounds::new(Cause::JudgeVetoed, why)),
            Judgement::Yes => evidence,
        }
    }

    /// The first fail; else the first indeterminate; else the first pass, if one run gave them all.
    pub fn all(verdicts: impl IntoIterator<Item = Self>) -> Self {
        let mut first_doubt = None;
        let mut receipts = Vec::new();
        for verdict in verdicts {
            match verdict {
                Self::Fail(_) => return verdict,
                Self::Indeterminate(_) => first_doubt = first_doubt.or(Some(verdict)),
                Self::Pass(receipt) => receipts.push(receipt),
            }
        }
        if let Some(doubt) = first_doubt {
            return doubt;
        }
        let Some(first) = receipts.first() else {
            return Self::indeterminate(Cause::EmptyAggregate, "there were no verdicts to combine");
        };
        if !receipts.iter().all(|receipt| receipt.same_run(first)) {
            return Self::indeterminate(Cause::CrossRun, "the receipts come from different runs");
        }
        Self::Pass(first.clone())
    }

    /// Which case this is.
    pub fn disposition(&self) -> Disposition {
        match self {
            Self::Pass(_) => Disposition::Pass,
            Self::Fail(_) => Disposition::Fail,
            Self::Indeterminate(_) => Disposition::Indeterminate,
        }
    }

    /// Whether this is a pass.
    pub fn is_pass(&self) -> bool {
        self.disposition() == Disposition::Pass
    }

    /// Whether this is indeterminate.
    pub fn is_indeterminate(&self) -> bool {
        self.disposition() == Disposition::Indeterminate
    }

    /// The evidence reference of a pass.
    pub fn evidence_ref(&self) -> Option<String> {
        match self {
            Self::Pass(receipt) => Some(receipt.evidence_ref()),
            Self::Fail(_) | Self::Indeterminate(_) => None,
        }
    }

    /// The verdict as it is reported and stored, without its receipt.
    pub fn ruling(&self) -> Ruling {
        match self.clone() {
            Self::Pass(receipt) => Ruling::Pass {
                evidence_ref: receipt.evidence_ref(),
                detail: receipt.execution.counts.to_string(),
            },
            Self::Fail(Grounds { code, detail }) => Ruling::Fail { reason: code, detail },
            Self::Indeterminate(Grounds { code, detail }) => {
                Ruling::Indeterminate { cause: code, detail }
            }
        }
    }
}

/// A report of a [`Verdict`]. It is plain data and proves nothing: a statement does that.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[allow(missing_docs, reason = "the fields are those of `Receipt` and `Grounds`")]
pub enum Ruling {
    /// The tests passed.
    Pass { evidence_ref: String, detail: String },
    /// They did not, or a judge said no.
    Fail { reason: String, detail: String },
    /// The evidence showed neither.
    Indeterminate { cause: String, detail: String },
}

impl Ruling {
    /// Whether it reports a pass.
    pub fn is_pass(&self) -> bool {
        matches!(self, Self::Pass { .. })
    }
}

impl std::fmt::Display for Ruling {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Pass { detail, .. } => write!(f, "pass: {detail}"),
            Self::Fail { reason, detail } => write!(f, "fail ({reason}): {detail}"),
            Self::Indeterminate { cause, detail } => write!(f, "indeterminate ({cause}): {detail}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::evidence::tests::passing;

    fn pass(run: RunId) -> Verdict {
        Verdict::issue(run, &Arc::new(passing()), None)
    }

    #[test]
    fn passing_tests_are_no_pass_once_the_workspace_has_drifted() {
        let drift = Grounds::new(Cause::EvidenceStale, "it changed");

        let verdict = Verdict::issue(RunId::fresh(), &Arc::new(passing()), Some(drift));

        assert_eq!(verdict.ruling().to_string(), "indeterminate (evidence_stale): it changed");
        assert!(pass(RunId::fresh()).is_pass());
    }

    #[test]
    fn passes_combine_only_within_one_run() {
        let run = RunId::fresh();

        assert!(Verdict::all([pass(run), pass(run)]).is_pass());
        assert!(Verdict::all([pass(run), pass(RunId::fresh())]).is_indeterminate());
        assert!(Verdict::all([]).is_indeterminate());
    }
}
