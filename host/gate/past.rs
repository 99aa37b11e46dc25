//! Running a task again from its journal, to recover it or to replay it.
//!
//! The guest starts from the beginning. Effects and model calls get their recorded answers; reads
//! are made again and must match their digests; file changes go to a shadow.

use super::fault::Fault;
use super::journal::{Record, Recorded};
use super::{Gate, Run, recorded};
use crate::rules::call::Call;
use crate::rules::mode::Question;
use crate::rules::outcome::Halt;
use crate::system::threads::lock;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::collections::{BTreeMap, VecDeque};

/// Readings past this many are not recorded, so a guest that polls a clock cannot fill the journal.
const MOST_READINGS: usize = 10_000;

/// An answer that can go in the journal.
pub trait Journaled: Sized {
    /// Whether its effect is made again while catching up, and only compared with the record.
    const IS_REPEATED: bool;

    fn record(&self) -> Value;

    fn restore(_: Value) -> Option<Self> {
        None
    }
}

impl<T: Serialize + DeserializeOwned> Journaled for T {
    const IS_REPEATED: bool = false;

    fn record(&self) -> Value {
        serde_json::json!(self)
    }

    fn restore(recorded: Value) -> Option<Self> {
        serde_json::from_value(recorded).ok()
    }
}

/// An answer of which the journal keeps only a digest.
pub struct Seen<T>(pub T, pub Option<String>);

impl<T> Journaled for Seen<T> {
    const IS_REPEATED: bool = true;

    fn record(&self) -> Value {
        self.1.clone().into()
    }
}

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

pub struct PastCall {
    pub n: u64,
    pub call: Call,
    pub result: Option<Recorded>,
}

pub struct Past {
    calls: VecDeque<PastCall>,
    /// `None` for a replay, which never goes past the journal's end.
    recovery: Option<InFlight>,
}

/// The journal's calls, each with its result if it had one.
pub fn calls_in(records: &[Record]) -> Vec<PastCall> {
    let mut calls = BTreeMap::new();
    for record in records {
        match record {
            Record::Call { n, call, result, .. } => drop(
                calls.insert(*n, PastCall { n: *n, call: call.clone(), result: result.clone() }),
            ),
            Record::Result { n, result } => drop(
                calls
                    .entry(*n)
                    .and_modify(|call: &mut PastCall| call.result = Some(result.clone())),
            ),
            Record::Void(n) => drop(calls.remove(n)),
            _ => {}
        }
    }
    calls.into_values().collect()
}

impl Past {
    pub fn new(records: &[Record], recovery: Option<InFlight>) -> Self {
        // A read or a file change that was cut short is simply made again: the first has no effect,
        // and leaving the shadow takes the second back.
        let matters = |past: &PastCall| {
            past.result.is_some()
                || (past.call.consequence().is_some() && !past.call.changes_files())
        };
        Self { calls: calls_in(records).into_iter().filter(matters).collect(), recovery }
    }

    /// Takes the next call if it is this one. Web requests overlap, so they may pass one another.
    fn take(&mut self, call: &Call) -> Option<PastCall> {
        let is_web = |call: &Call| matches!(call, Call::Web { .. });
        let reach = if is_web(call) {
            self.calls.len()
        } else {
            self.calls.iter().take_while(|past| is_web(&past.call)).count() + 1
        };
        let at = self.calls.iter().take(reach).position(|past| past.call == *call)?;
        self.calls.remove(at)
    }

    /// Says where a run that now does `now` leaves the journal.
    pub fn parting(&self, now: &str) -> Option<String> {
        self.calls.front().map(|next| match next.call.brief() {
            same if now.ends_with(&same) => {
                format!("at call {} it would {same} again, but with other content", next.n)
            }
            other => format!("at call {} the journal has `{other}`, and now it {now}", next.n),
        })
    }
}

impl Gate {
    /// The recorded answer to a call, or `None` if it is to be made for real.
    pub(super) async fn recall(&self, call: &Call) -> Result<Option<PastCall>, Fault> {
        let (found, recovery, parting) = match &mut *lock(&self.run.past) {
            None => return Ok(None),
            Some(past) => {
                (past.take(call), past.recovery, past.parting(&format!("would {}", call.brief())))
            }
        };
        let is_fetch = matches!(call, Call::Web { .. }) && call.consequence().is_none();
        match (found, recovery, &parting) {
            (Some(past), _, _) if past.result.is_some() => return Ok(Some(past)),
            (Some(past), Some(InFlight::Skip), _) => {
                let result = Recorded::Failed(
                    "the host stopped while this call was under way, and its effect is unknown"
                        .into(),
                );
                self.run.record(&Record::Result { n: past.n, result: result.clone() })?;
                return Ok(Some(PastCall { result: Some(result), ..past }));
            }
            (Some(past), Some(choice), _) => {
                if choice == InFlight::Ask {
                    self.ask_to_repeat(call).await?;
                }
                self.run.add_effects([format!(
                    "{} (under way at a crash, of unknown effect, and made again)",
                    call.brief()
                )]);
                self.run.record(&Record::Void(past.n))?;
            }
            (Some(_), None, _) | (None, None, None) => {
                return Err(Halt::NeedsLook(format!(
                    "the journal ends before it would {}",
                    call.brief()
                ))
                .into());
            }
            (None, Some(_), None) => {}
            // A fetch that overlapped others at the crash has no record.
            (None, Some(_), Some(_)) if is_fetch => {}
            (None, _, Some(parting)) => return Err(Halt::NeedsLook(parting.clone()).into()),
        }
        if parting.is_none() {
            self.run.go_live()?;
        }
        Ok(None)
    }

    async fn ask_to_repeat(&self, call: &Call) -> Result<(), Fault> {
        let _turn = self.run.granted.lock().await;
        self.ask_person(call, Question::Repeat(call)).await.map(drop).map_err(|_| {
            let why = format!("`{}` was under way when the executor died, and is of unknown effect", call.brief());
            self.run.add_effects([why.clone()]);
            Halt::NeedsLook(why + "; find out whether it happened, then attach with --in-flight repeat or --in-flight skip").into()
        })
    }

    pub(super) async fn relive<T: Journaled>(
        &self,
        call: &Call,
        past: PastCall,
        effect: impl Future<Output = Result<T, Fault>>,
    ) -> Result<T, Fault> {
        let unlike = || {
            Halt::NeedsLook(format!(
                "at call {}, `{}` no longer gives what the journal has",
                past.n,
                call.brief()
            ))
            .into()
        };
        self.run.note_effect(call);
        match past.result.clone().ok_or_else(unlike)? {
            earlier
                if T::IS_REPEATED
                    && (!call.changes_files() || matches!(earlier, Recorded::Ok(_))) =>
            {
                let answer = effect.await;
                // The shadow holds what the task itself found or put there.
                let is_own = self.run.changes.as_ref().is_some_and(|changes| {
                    call.paths().iter().any(|path| changes.workspace.is_shadowed(path))
                });
                match (recorded(&answer)?, earlier) {
                    (Recorded::Ok(_), Recorded::Ok(_))
                        if is_own && !matches!(call, Call::Sql { .. }) =>
                    {
                        answer
                    }
                    (now, earlier) if now == earlier => answer,
                    _ => Err(unlike()),
                }
            }
            Recorded::Ok(value) => T::restore(value).ok_or_else(unlike),
            Recorded::Failed(why) => Err(Fault::Failed(why)),
            Recorded::Errno(errno) => {
                Err(Fault::Os(rustix::io::Errno::from_raw_os_error(errno.clamp(1, 4095))))
            }
            Recorded::Denied(denial) => {
                self.run.note_denial(&denial);
                Err(Fault::Denied(denial))
            }
        }
    }
}

impl Run {
    /// Leaves the journal behind: from here on, calls are real.
    pub fn go_live(&self) -> Result<(), Halt> {
        if lock(&self.past).take().is_some() {
            lock(&self.tape).forget_the_rest();
            match self.changes.as_ref().map(|changes| changes.leave_shadow()) {
                None => {}
                Some(Ok(caught)) => self.add_effects(caught),
                Some(Err(Fault::Halt(halt))) => return Err(halt),
                Some(Err(fault)) => {
                    return Err(Halt::NeedsLook(format!(
                        "its files cannot be brought back: {fault}"
                    )));
                }
            }
        }
        Ok(())
    }
}

/// The readings of the wall clock and the steady one, so that a guest sees the same times again.
#[derive(Default)]
pub struct Tape {
    ahead: [VecDeque<u64>; 2],
    unrecorded: [Vec<u64>; 2],
    taken: usize,
    /// Added to the steady clock, so that it goes on from its last recorded reading.
    steady_offset: u64,
}

impl Tape {
    pub fn new(records: &[Record]) -> Self {
        let mut tape = Self::default();
        for record in records {
            if let Record::Clock { wall, steady } = record {
                tape.ahead[0].extend(wall);
                tape.ahead[1].extend(steady);
            }
        }
        tape
    }

    pub fn read(&mut self, steady: bool, live: u64) -> u64 {
        let (clock, now) =
            (usize::from(steady), live + if steady { self.steady_offset } else { 0 });
        self.taken += 1;
        match self.ahead[clock].pop_front() {
            Some(recorded) => {
                if steady {
                    self.steady_offset = self.steady_offset.max(recorded.saturating_sub(live));
                }
                return recorded;
            }
            None if self.taken <= MOST_READINGS => self.unrecorded[clock].push(now),
            None => {}
        }
        now
    }

    pub(super) fn take_unrecorded(&mut self) -> Option<Record> {
        let [wall, steady] = std::mem::take(&mut self.unrecorded);
        (!wall.is_empty() || !steady.is_empty()).then_some(Record::Clock { wall, steady })
    }

    fn forget_the_rest(&mut self) {
        self.ahead = Default::default();
    }
}
