//! The one decision about a program that needs a closer look, and the sentences that report it.

use super::ceiling::Whitelist;
use super::entry::Entry;
use super::text::shorten_reason;
use serde::Serialize;

const HANDLED: &str = "needed a closer look — handled it the long way";
const HELD: &str = "needed a closer look, and the long way would reach further than this program \
    was allowed to — so nothing else was tried";
const SWITCHED_OFF: &str = "needed a closer look, and the long way is switched off";
const NO_WORKER: &str = "there is no worker here to hand this to";

/// What follows when a program needs a closer look. The card announces it and the run acts on it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CloserLook {
    /// The generalist takes the original input.
    LongWay,
    /// The ceiling does not reach the long way, so the run is incomplete.
    Held,
    /// The manifest or the operator switched the long way off, so the run is incomplete.
    SwitchedOff,
    /// There is no model or no generalist, so the run is an error.
    NoWorker,
}

impl CloserLook {
    pub(crate) fn decide(whitelist: &Whitelist, switched_on: bool, has_generalist: bool) -> Self {
        if !switched_on {
            Self::SwitchedOff
        } else if !whitelist.covers(&Entry::Shell) && !whitelist.covers(&Entry::Model) {
            Self::Held
        } else if !has_generalist {
            Self::NoWorker
        } else {
            Self::LongWay
        }
    }

    /// The line that reports this ending.
    pub(crate) fn sentence(self, reason: &str) -> String {
        let line = match self {
            Self::LongWay => HANDLED.to_owned(),
            Self::Held => HELD.to_owned(),
            Self::SwitchedOff => SWITCHED_OFF.to_owned(),
            Self::NoWorker => format!(
                "{NO_WORKER} (set up a model: `subharness doctor` says how), \
                 and it needed a closer look"
            ),
        };
        match shorten_reason(reason).as_str() {
            "" => line,
            reason => format!("{line}: {reason}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::ceiling::tests::whitelist;

    #[test]
    fn only_a_shell_or_the_model_reaches_the_long_way() {
        let decide = |entries: &[&str]| CloserLook::decide(&whitelist(entries), true, true);

        assert_eq!(decide(&["bash"]), CloserLook::LongWay);
        assert_eq!(decide(&["model"]), CloserLook::LongWay);
        assert_eq!(decide(&["write", "web", "tests"]), CloserLook::Held);
    }

    #[test]
    fn the_switch_comes_first_and_the_want_of_a_model_last() {
        assert_eq!(CloserLook::decide(&whitelist(&[]), false, false), CloserLook::SwitchedOff);
        assert_eq!(CloserLook::decide(&whitelist(&[]), true, false), CloserLook::Held);
        assert_eq!(CloserLook::decide(&whitelist(&["model"]), true, false), CloserLook::NoWorker);
    }

    #[test]
    fn a_sentence_ends_with_the_reason_where_there_is_one() {
        let handled = "needed a closer look — handled it the long way";

        assert_eq!(CloserLook::LongWay.sentence(" \n"), handled);
        assert_eq!(CloserLook::LongWay.sentence(" no rows "), format!("{handled}: no rows"));
    }
}
