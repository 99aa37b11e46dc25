//! Verdicts on test runs. Needs the entry `tests`.

use crate::tests::{Execution, Report};
use crate::wit::verdicts::{self as wit, VerdictRef};

pub use crate::wit::verdicts::{
    Grounds, Judgement, Kind, Receipt, Verdict, from_checkpoint, from_run, same_run,
};

/// The first fail; else the first indeterminate; else the first pass.
pub fn all<'a>(verdicts: impl IntoIterator<Item = &'a Verdict>) -> Verdict {
    wit::all(&verdicts.into_iter().map(Verdict::lend).collect::<Vec<_>>())
}

impl Verdict {
    fn lend(&self) -> VerdictRef<'_> {
        match self {
            Self::Pass(receipt) => VerdictRef::Pass(receipt),
            Self::Fail(grounds) => VerdictRef::Fail(grounds.clone()),
            Self::Indeterminate(grounds) => VerdictRef::Indeterminate(grounds.clone()),
        }
    }

    /// Makes this the run's verdict. The host checks a pass again when the program returns.
    pub fn submit(&self) {
        wit::submit(&self.lend());
    }

    /// Which case it is.
    pub fn disposition(&self) -> Kind {
        wit::disposition(&self.lend())
    }

    /// Whether it is a pass.
    pub fn is_pass(&self) -> bool {
        wit::is_pass(&self.lend())
    }

    /// Whether it is indeterminate.
    pub fn is_indeterminate(&self) -> bool {
        wit::is_indeterminate(&self.lend())
    }

    /// The evidence reference of a pass.
    pub fn evidence_ref(&self) -> Option<String> {
        wit::evidence_ref(&self.lend())
    }

    /// Why it is not a pass.
    pub fn grounds(&self) -> Option<&Grounds> {
        match self {
            Self::Pass(_) => None,
            Self::Fail(grounds) | Self::Indeterminate(grounds) => Some(grounds),
        }
    }
}

impl Report {
    /// The host's verdict on this test run.
    pub fn verdict(&self) -> Verdict {
        from_run(Some::<&Execution>(&self.execution))
    }
}
