//! Whether a run is live, or is going over what its journal already holds.
//!
//! No snapshot of a guest is taken. To recover or replay a task, its guest starts again from the
//! beginning, with the same input, random seed and clock readings, and so makes the same calls.
//! Each call is matched with the journal's next one. An effect or a model call gets its recorded
//! answer and is not made again. A read is made again, and must give the recorded digest. A file
//! change is made again on a stand-in, which starts with the files as the task first found them.
//!
//! A [`Recovery`] that reaches the journal's end brings the real files up to the stand-in, and the
//! run is live from there. If the last call had no result, the host died while it was under way,
//! and [`InFlight`] says what to do. A [`Replay`] never goes live. Either one stops where the guest
//! does something that the journal does not have. A [`Rehearsal`] is for judging a repair.

use super::fault::Fault;
use super::journal::{History, PastCall};
use super::past::Past;
use super::record::Recorded;
use super::rehearsal::{Cue, Rehearsal};
use crate::rules::call::Call;
use crate::rules::outcome::Halt;
use crate::rules::path::WorkPath;
use std::sync::Arc;

/// What to do about a consequential call that was under way when a task's executor died.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum InFlight {
    /// Put it to the person. With nobody there, the task needs a look.
    #[default]
    Ask,
    /// Make it again.
    Repeat,
    /// Tell the program that it failed, with unknown effect.
    Skip,
}

/// Takes the file changes of a run that is going over its journal.
pub trait StandIn: Send + Sync {
    /// Whether this path is in the stand-in, and not in the real workspace.
    fn holds(&self, path: &WorkPath) -> bool;

    /// Brings the real files up to it. Gives a line for each file that the crash caught half-way.
    fn hand_back(&self) -> Result<Vec<String>, Fault>;
}

pub enum Timeline {
    Live,
    Recovering(Recovery),
    Replaying(Replay),
    Rehearsing(Rehearsal),
}

pub struct Recovery {
    past: Past,
    in_flight: InFlight,
    stand_in: Option<Arc<dyn StandIn>>,
}

pub struct Replay {
    past: Past,
    stand_in: Option<Arc<dyn StandIn>>,
}

/// What the journal has for a call.
#[derive(Debug)]
pub(super) struct Earlier {
    pub number: u64,
    pub result: Recorded,
}

/// What becomes of the guest's next call.
#[derive(Debug)]
pub(super) enum Decision {
    Make,
    /// The journal is used up, so the run goes live and then makes it.
    GoLive,
    Recall(Earlier),
    /// It was under way at the crash. `is_last` says that the journal holds nothing more.
    WasInFlight {
        number: u64,
        choice: InFlight,
        is_last: bool,
    },
    Stop(Halt),
}

impl Timeline {
    pub(super) fn decide(&mut self, call: &Call) -> Decision {
        match self {
            Self::Live => Decision::Make,
            Self::Recovering(recovery) => recovery.decide(call),
            Self::Replaying(replay) => replay.decide(call),
            Self::Rehearsing(rehearsal) => match rehearsal.cue(call) {
                Cue::Make => Decision::Make,
                Cue::Give(result) => Decision::Recall(Earlier { number: 0, result }),
                Cue::Unknown(what) => Decision::Stop(Halt::NeedsLook(what)),
            },
        }
    }

    pub fn is_live(&self) -> bool {
        matches!(self, Self::Live)
    }

    pub(super) fn stand_in(&self) -> Option<Arc<dyn StandIn>> {
        match self {
            Self::Live | Self::Rehearsing(_) => None,
            Self::Recovering(Recovery { stand_in, .. })
            | Self::Replaying(Replay { stand_in, .. }) => stand_in.clone(),
        }
    }

    /// How a guest that ends now falls short of the journal, if it does.
    pub(super) fn divergence_by_ending(&self) -> Option<String> {
        match self {
            Self::Live => None,
            Self::Recovering(Recovery { past, .. }) | Self::Replaying(Replay { past, .. }) => {
                past.divergence_by_ending()
            }
            Self::Rehearsing(rehearsal) => rehearsal.left_out(),
        }
    }
}

impl Recovery {
    pub fn new(history: &History, in_flight: InFlight, stand_in: Option<Arc<dyn StandIn>>) -> Self {
        Self { past: Past::new(history), in_flight, stand_in }
    }

    fn decide(&mut self, call: &Call) -> Decision {
        if let Some(PastCall { number, result, .. }) = self.past.take(call) {
            return match result {
                Some(result) => Decision::Recall(Earlier { number, result }),
                None => {
                    let is_last = self.past.is_empty();
                    Decision::WasInFlight { number, choice: self.in_flight, is_last }
                }
            };
        }
        let Some(divergence) = self.past.divergence_by(call) else { return Decision::GoLive };
        // A fetch that overlapped other calls at the crash has no record.
        if matches!(call, Call::Web { .. }) && call.consequence_kind().is_none() {
            return Decision::Make;
        }
        Decision::Stop(Halt::Diverged(divergence))
    }
}

impl Replay {
    pub fn new(history: &History, stand_in: Option<Arc<dyn StandIn>>) -> Self {
        Self { past: Past::new(history), stand_in }
    }

    fn decide(&mut self, call: &Call) -> Decision {
        let divergence = match self.past.take(call) {
            Some(PastCall { number, result: Some(result), .. }) => {
                return Decision::Recall(Earlier { number, result });
            }
            Some(PastCall { result: None, .. }) => None,
            None => self.past.divergence_by(call),
        };
        Decision::Stop(match divergence {
            Some(divergence) => Halt::Diverged(divergence),
            None => Halt::NeedsLook(format!("the journal ends before it would {}", call.brief())),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::journal::tests::history;
    use crate::gate::record::{Actor, Record};

    fn shell(command: &str) -> Call {
        Call::Shell { command: command.into(), stdin: None }
    }

    fn web(method: &str, page: &str) -> Call {
        Call::Web {
            method: method.into(),
            url: format!("https://example.com/{page}").parse().unwrap(),
            secrets: Vec::new(),
            body: String::new(),
            digest: String::new(),
        }
    }

    /// These calls were answered, and the last one, if given, was in flight.
    fn journal(answered: &[Call], in_flight: Option<Call>) -> History {
        let ok = Recorded::Ok(serde_json::Value::Null);
        let mut calls: Vec<_> =
            answered.iter().map(|call| (call.clone(), Some(ok.clone()))).collect();
        calls.extend(in_flight.map(|call| (call, None)));
        let record = |(n, (call, result))| Record::Call { n, by: Actor::Program, call, result };
        history((1..).zip(calls).map(record).collect())
    }

    fn recovering(journal: History) -> Recovery {
        Recovery::new(&journal, InFlight::Ask, None)
    }

    #[test]
    fn a_recovery_goes_live_at_the_end_of_the_journal_and_a_replay_stops() {
        let mut recovery = recovering(journal(&[shell("a")], None));
        let mut replay = Replay::new(&journal(&[shell("a")], None), None);

        assert!(matches!(recovery.decide(&shell("a")), Decision::Recall(_)));
        assert!(matches!(replay.decide(&shell("a")), Decision::Recall(_)));

        assert!(matches!(recovery.decide(&shell("b")), Decision::GoLive));
        assert!(matches!(replay.decide(&shell("b")), Decision::Stop(Halt::NeedsLook(_))));
    }

    #[test]
    fn a_call_out_of_order_is_a_divergence() {
        let mut recovery = recovering(journal(&[shell("a"), shell("b")], None));

        let Decision::Stop(Halt::Diverged(why)) = recovery.decide(&shell("b")) else { panic!() };

        assert_eq!(why, "at call 1 the journal has `run: a`, and now it would run: b");
    }

    #[test]
    fn web_requests_may_pass_other_calls_and_be_passed() {
        let calls = [web("GET", "a"), shell("a"), shell("b"), web("POST", "b")];
        let mut recovery = recovering(journal(&calls, None));

        for position in [3, 1, 2, 0] {
            let Decision::Recall(earlier) = recovery.decide(&calls[position]) else { panic!() };
            assert_eq!(earlier.number, position as u64 + 1);
        }
    }

    #[test]
    fn only_a_recovery_makes_a_fetch_that_has_no_record_and_never_a_post() {
        let mut recovery = recovering(journal(&[shell("a")], None));
        let mut replay = Replay::new(&journal(&[shell("a")], None), None);

        assert!(matches!(recovery.decide(&web("GET", "a")), Decision::Make));
        assert!(matches!(recovery.decide(&web("POST", "a")), Decision::Stop(_)));
        assert!(matches!(replay.decide(&web("GET", "a")), Decision::Stop(_)));
    }

    #[test]
    fn a_call_in_flight_is_a_question_only_if_it_cannot_be_undone() {
        let write = Call::Write { path: "a".parse().unwrap() };

        let after_shell = recovering(journal(&[], Some(shell("a")))).decide(&shell("a"));
        let after_write = recovering(journal(&[], Some(write.clone()))).decide(&write);

        assert!(matches!(after_shell, Decision::WasInFlight { is_last: true, .. }));
        assert!(matches!(after_write, Decision::GoLive));
    }
}
