//! Verdicts and their algebra. A pass holds a receipt, and only this crate can make one.

use super::evidence::Execution;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// Proof that the host ran a workspace's tests and they passed.
///
/// It has no constructor and cannot be read back from JSON:
///
/// ```compile_fail
/// let forged: subharness::Receipt = serde_json::from_str("{}").unwrap();
/// ```
/// ```compile_fail
/// let forged = subharness::Receipt { run: 1, execution: todo!() };
/// ```
#[derive(Debug, Clone)]
pub struct Receipt {
    run: u64,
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

/// Why a verdict is not a pass.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Grounds {
    /// A stable word, such as `evidence_red` or `tests_changed`.
    pub code: String,
    /// A sentence for a person.
    pub detail: String,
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

impl Grounds {
    pub(crate) fn new(code: &str, detail: &str) -> Self {
        Self { code: super::text::shorten(code, 64).into(), detail: super::long_way::tidy(detail) }
    }
}

impl Verdict {
    /// The verdict table. `drift` says how the workspace differs now from what was tested.
    pub(crate) fn issue(
        run: u64,
        execution: Option<&Arc<Execution>>,
        drift: Option<&Grounds>,
    ) -> Self {
        let Some(execution) = execution else {
            return Self::unsure("no_execution_handle", "no test run was given");
        };
        match (execution.objection(), drift) {
            (Some(objection), _) => objection,
            (None, Some(drift)) => Self::Indeterminate(drift.clone()),
            (None, None) => Self::Pass(Receipt { run, execution: execution.clone() }),
        }
    }

    pub(crate) fn unsure(cause: &str, detail: &str) -> Self {
        Self::Indeterminate(Grounds::new(cause, detail))
    }

    /// Puts a judge in front of the verdict that the evidence gave.
    pub fn from_checkpoint(judge: &Judgement, evidence: Self) -> Self {
        match judge {
            Judgement::Unavailable(why) => Self::unsure("judge_unavailable", why),
            Judgement::No(why) => Self::Fail(Grounds::new("judge_vetoed", why)),
            Judgement::Yes => evidence,
        }
    }

    /// The first fail; else the first indeterminate; else, if all come from one run, the first pass.
    pub fn all(verdicts: impl IntoIterator<Item = Self>) -> Self {
        let (mut unsure, mut first, mut mixed) = (None, None::<Receipt>, false);
        for verdict in verdicts {
            match verdict {
                Self::Fail(_) => return verdict,
                Self::Indeterminate(_) => unsure = unsure.or(Some(verdict)),
                Self::Pass(receipt) => {
                    mixed |= !first.get_or_insert_with(|| receipt.clone()).same_run(&receipt)
                }
            }
        }
        unsure.unwrap_or_else(|| match first {
            None => Self::unsure("empty_aggregate", "there were no verdicts to combine"),
            Some(_) if mixed => Self::unsure("cross_run", "the receipts come from different runs"),
            Some(receipt) => Self::Pass(receipt),
        })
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
            _ => None,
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
