//! The calls of a run that reached beyond its workspace, and which of them a repair must make too.

use crate::gate::journal::PastCall;
use crate::gate::record::{Actor, Recorded};
use crate::gate::rehearsal::{Exchange, Staging, has_consequence, means_the_same};
use crate::rules::call::Call;
use crate::rules::outcome::Outcome;
use crate::store::evidence::Case;
use serde_json::Value;

/// The journal has taken the secrets out of these already. `usual` is a case that was done.
pub fn exchanges_in(calls: &[PastCall], outcome: &Outcome, usual: Option<&Case>) -> Vec<Exchange> {
    let mut exchanges = Vec::new();
    let mut made_before_it_stopped = Vec::new();
    for PastCall { by, call, result, .. } in calls {
        let Some(mut result) = result.clone() else { continue };
        let is_the_generalists_own = *by == Actor::Generalist && matches!(call, Call::Model { .. });
        let is_recalled = Staging::of(call) == Staging::IsRecalled;
        if !is_recalled || is_the_generalists_own || *by == Actor::Command {
            continue;
        }
        if let (Call::Web { .. }, Recorded::Ok(response)) = (call, &mut result) {
            blank_cookies(response);
        }
        let mut is_owed = outcome.is_done() && has_consequence(call);
        if is_owed && outcome.cause.is_some() {
            is_owed = matches!(result, Recorded::Ok(_)) && is_a_part_of_the_job(call, usual);
            let is_this = |earlier: &&Call| repeats(call, earlier);
            if *by == Actor::Program {
                made_before_it_stopped.push(call);
            } else if let Some(position) = made_before_it_stopped.iter().position(is_this) {
                // The long way began again, which a repair need not.
                made_before_it_stopped.remove(position);
                is_owed = false;
            }
        }
        let is_exact = matches!(by, Actor::Program | Actor::Guard);
        exchanges.push(Exchange { call: call.clone(), result, is_owed, is_exact });
    }
    exchanges
}

/// A callee's input is known only by the digest of its text, which a model spaces in its own way.
fn repeats(call: &Call, earlier: &Call) -> bool {
    let is_same_callee = matches!(call, Call::Program { .. }) && call.needs() == earlier.needs();
    call == earlier || is_same_callee || means_the_same(earlier, call)
}

/// A long way also runs commands, tools and callees just to look around. Those that the program does
/// not use when all goes well are taken for that.
fn is_a_part_of_the_job(call: &Call, usual: Option<&Case>) -> bool {
    match call {
        Call::Web { .. } => true,
        Call::Shell { .. } | Call::Tests { .. } => false,
        _ => usual
            .is_none_or(|case| case.exchanges.iter().any(|one| one.call.needs() == call.needs())),
    }
}

/// A cookie is a credential.
fn blank_cookies(response: &mut Value) {
    let Some(Value::Array(headers)) = response.get_mut("headers") else { return };
    for header in headers {
        if header[0] == "set-cookie" {
            header[1] = "".into();
        }
    }
}
