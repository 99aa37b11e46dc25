//! The one decision about a program that lost its bet, and the sentences that report it.

use super::ceiling::Whitelist;
use super::entry::Entry;
use super::text::shorten;
use serde::Serialize;

const HANDLED: &str = "needed a closer look — handled it the long way";
const HELD: &str = "needed a closer look, and the long way would reach further than this program was allowed to — so nothing else was tried";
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
    pub(crate) fn decide(whitelist: &Whitelist, switched_on: bool, has_worker: bool) -> Self {
        if !switched_on {
            Self::SwitchedOff
        } else if !whitelist.covers(&Entry::Shell) && !whitelist.covers(&Entry::Model) {
            Self::Held
        } else if !has_worker {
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
                "{NO_WORKER} (set up a model: `subharness doctor` says how), and it needed a closer look"
            ),
        };
        match tidy(reason).as_str() {
            "" => line,
            reason => format!("{line}: {reason}"),
        }
    }
}

/// A guest's reason, trimmed and of bounded length.
pub(crate) fn tidy(reason: &str) -> String {
    shorten(reason.trim(), 2000).into()
}
