//! Acts on what a [`Timeline`] decides for a recovered or replayed call.

use super::fault::Fault;
use super::journaled::{Journaled, from_recorded, to_recorded};
use super::record::{Actor, Record, Recorded};
use super::scope::denial;
use super::state::GateState;
use super::timeline::{Decision, Earlier, InFlight, Timeline};
use crate::rules::call::Call;
use crate::rules::outcome::Halt;
use crate::system::threads::lock;

/// What the journal has for a call, or `None` if the call is to be made for real.
pub(super) async fn find_earlier(
    state: &GateState,
    by: Actor,
    call: &Call,
) -> Result<Option<Earlier>, Halt> {
    // A command that is running at all is running for real.
    if by == Actor::Command {
        return Ok(None);
    }
    let decision = lock(&state.timeline).decide(call);
    let mut has_sent = false;
    if let Decision::WasInFlight { number, .. } = decision {
        has_sent = list_requests_of(state, number);
    }
    match decision {
        Decision::Make => {}
        Decision::GoLive => go_live(state)?,
        Decision::Recall(earlier) => return Ok(Some(earlier)),
        Decision::Stop(halt) => return Err(halt),
        // All that it did was in a draft, which went with the process.
        Decision::WasInFlight { number, is_last, .. }
            if !has_sent && !state.landing.is_lasting(call) =>
        {
            state.record(&Record::Void(number))?;
            if is_last {
                go_live(state)?;
            }
        }
        Decision::WasInFlight { number, choice, is_last } => {
            match choice {
                InFlight::Skip => return skip(state, number).map(Some),
                InFlight::Ask => ask_to_repeat(state, by, call).await?,
                InFlight::Repeat => {}
            }
            let what = call.brief();
            let line = format!("{what} (under way at a crash, of unknown effect, and made again)");
            state.report.add_effect(line);
            state.record(&Record::Void(number))?;
            if is_last {
                go_live(state)?;
            }
        }
    }
    Ok(None)
}

/// A command that the journal has is not started, so the gate does not meet its requests again. Says
/// whether it had sent any that may have changed something.
pub(super) fn list_requests_of(state: &GateState, number: u64) -> bool {
    let sent = lock(&state.sent_by_commands).remove(&number).unwrap_or_default();
    for request in &sent {
        state.report.add_effect(request.clone());
    }
    !sent.is_empty()
}

fn skip(state: &GateState, number: u64) -> Result<Earlier, Halt> {
    let why = "the host stopped while this call was under way, and its effect is unknown";
    let result = Recorded::Failed(why.into());
    state.record(&Record::Result { n: number, result: result.clone() })?;
    Ok(Earlier { number, result })
}

async fn ask_to_repeat(state: &GateState, by: Actor, call: &Call) -> Result<(), Halt> {
    let Err(no) = state.consent.seek_to_repeat(call, &state.budget).await else { return Ok(()) };
    state.deny(by, denial(call, no.reason));
    let what = call.brief();
    let why = format!("`{what}` was under way when the executor died, and is of unknown effect");
    state.report.add_effect(why.clone());
    Err(Halt::NeedsLook(format!(
        "{why}; find out whether it happened, \
         then attach with --in-flight repeat or --in-flight skip"
    )))
}

/// Leaves the journal behind: from here on, calls are real.
pub(super) fn go_live(state: &GateState) -> Result<(), Halt> {
    let before = std::mem::replace(&mut *lock(&state.timeline), Timeline::Live);
    lock(&state.clocks).forget_recorded();
    let Some(stand_in) = before.stand_in() else { return Ok(()) };
    let caught_half_way = stand_in.hand_back().map_err(|fault| match fault {
        Fault::Halt(halt) => halt,
        fault => Halt::NeedsLook(format!("its files cannot be brought back: {fault}")),
    })?;
    for line in caught_half_way {
        state.report.add_effect(line);
    }
    Ok(())
}

/// A read is made again whatever came of it. A file change is made again only if it worked, since
/// what failed it, such as a full disk, may be gone.
pub(super) fn is_made_again<T: Journaled>(call: &Call, earlier: &Earlier) -> bool {
    let worked = matches!(earlier.result, Recorded::Ok(_));
    T::IS_REPEATED && (worked || !call.changes_files())
}

/// Gives the answer to a call that was made again, if it is the answer that the journal has.
pub(super) fn check_same<T: Journaled>(
    state: &GateState,
    call: &Call,
    earlier: Earlier,
    answer: Result<T, Fault>,
) -> Result<T, Fault> {
    let now = to_recorded(&answer)?;
    if now == earlier.result {
        return answer;
    }
    // The stand-in holds what the task itself found or put there, whatever its digest now is.
    let both_worked = matches!(now, Recorded::Ok(_)) && matches!(earlier.result, Recorded::Ok(_));
    if both_worked && was_on_stand_in(state, call) {
        return answer;
    }
    Err(other_answer(call, earlier.number))
}

fn was_on_stand_in(state: &GateState, call: &Call) -> bool {
    // A query's digest is of its rows, which no time of a file changes.
    if matches!(call, Call::Sql { .. }) {
        return false;
    }
    let Some(stand_in) = lock(&state.timeline).stand_in() else { return false };
    call.paths().iter().any(|(path, _)| stand_in.holds(path))
}

/// Gives the recorded answer to a call that is not made again.
pub(super) fn recall<T: Journaled>(
    state: &GateState,
    call: &Call,
    earlier: Earlier,
) -> Result<T, Fault> {
    if let Recorded::Denied(denial) = &earlier.result {
        state.report.add_denial(denial);
    }
    match from_recorded(earlier.result) {
        Some(answer) => answer,
        None => Err(other_answer(call, earlier.number)),
    }
}

fn other_answer(call: &Call, number: u64) -> Fault {
    let what = call.brief();
    Halt::Diverged(format!("at call {number}, `{what}` no longer gives what the journal has"))
        .into()
}
