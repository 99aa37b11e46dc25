//! From a program's start to the run's ending, for every surface: its guards, the program, and if
//! it needs a closer look, the long way.

use super::assignment::Assignment;
use super::open_run::OpenRun;
use super::{guards, handover};
use crate::capabilities::printed::Told;
use crate::gate::out_of_reach;
use crate::gate::record::Actor;
use crate::rules::admission::Role;
use crate::rules::content::Content;
use crate::rules::error::Result;
use crate::rules::json::Input;
use crate::rules::long_way::CloserLook;
use crate::rules::outcome::{Halt, Outcome, Stop};
use crate::rules::text::shorten_reason;
use crate::store::load;
use crate::wasm::admission::Admitted;
use crate::wasm::{Brief, GuestEnd, Leavings};
use serde_json::{Map, Value, json};
use std::sync::Arc;

/// A live run, or a replayed one.
pub trait Run: Sync {
    fn open_run(&self) -> &OpenRun<'_>;

    fn has_generalist(&self) -> bool;

    /// Leaves the workspace as the job found it. Gives a line for whatever stays changed.
    fn put_back(&self) -> Result<Vec<String>, Halt>;

    /// Is given the end of the program's log.
    fn keep_log(&self, _log: &str) {}
}

pub async fn run_to_the_end(run: &impl Run) -> Outcome {
    let mut leavings = Leavings::default();
    let mut cause = None;
    let program_ended = run_program(run, &mut leavings).await;
    run.keep_log(&leavings.log);
    let ended = match program_ended {
        Ok(GuestEnd::Done(output)) => Ok(Outcome::done(output)),
        Ok(GuestEnd::Incomplete(why)) => {
            Ok(Outcome::stopped(Stop::Incomplete, said_or(&why, "the program could not finish")))
        }
        Ok(GuestEnd::CloserLook { reason, detail }) => {
            let reason = shorten_reason(&reason);
            cause = Some(reason.clone());
            Box::pin(take_a_closer_look(run, &reason, detail, &leavings)).await
        }
        Err(halt) => Err(halt),
    };
    let mut outcome = ended.unwrap_or_else(Outcome::from);
    outcome.exit_status = leavings.exit_status;
    if run.open_run().assignment.program().script().is_some() {
        outcome.cause = cause;
    }
    if outcome.fell_back.is_none() {
        outcome.binary = outcome.is_done() && leavings.is_binary;
        if !outcome.is_done() && !leavings.printed.is_empty() {
            outcome.printed = Some(json!(Content::of(leavings.printed)));
        }
    }
    outcome
}

/// What would follow if the program needed a closer look.
fn decide(run: &impl Run) -> CloserLook {
    let OpenRun { assignment, keeper, .. } = run.open_run();
    let switched_on = assignment.meta.long_way && assignment.program().manifest().long_way;
    CloserLook::decide(keeper.whitelist(), switched_on, run.has_generalist())
}

/// Bytes that have been passed on cannot be taken back, so nothing else may be able to replace them.
fn can_stream(run: &impl Run) -> bool {
    let assignment = run.open_run().assignment;
    assignment.executor.streams_output
        && assignment.parent.is_none()
        && assignment.program().is_main()
        && assignment.program().manifest().output.is_none()
        && decide(run) != CloserLook::LongWay
}

async fn run_program(run: &impl Run, leavings: &mut Leavings) -> Result<GuestEnd, Halt> {
    let told = if can_stream(run) { Told::LogAndOutput } else { Told::Log };
    let run = run.open_run();
    let assignment = run.assignment;
    if let Some(audience) = &assignment.meta.relations.pass_for {
        out_of_reach::check_credential(&run.keeper.gate(Actor::Program), audience);
    }
    if let Some(miss) = run.keeper.budget().within(guards::first_miss(run)).await?? {
        return Ok(miss);
    }
    if assignment.program().has_no_code() {
        return Ok(GuestEnd::closer_look("it has no code yet"));
    }
    let brief = Brief {
        manifest: assignment.program().manifest(),
        input: assignment.input,
        arguments: &assignment.meta.arguments,
        meta: assignment.meta,
        told,
        handover: None,
    };
    run.execute(assignment.admitted, Actor::Program, &brief, leavings).await
}

async fn take_a_closer_look(
    run: &impl Run,
    reason: &str,
    detail: Option<String>,
    leavings: &Leavings,
) -> Result<Outcome, Halt> {
    let OpenRun { keeper, capabilities, .. } = run.open_run();
    keeper.budget().check()?;
    keeper.record_closer_look(reason, detail)?;
    // Whoever looks next, the generalist or a person, gets the job as it stood.
    capabilities.test_runs.take_submitted();
    for still_changed in run.put_back()? {
        keeper.add_effect(still_changed);
    }

    let decision = decide(run);
    let stop = match decision {
        CloserLook::LongWay => return take_the_long_way(run.open_run(), reason, leavings).await,
        CloserLook::Held => Stop::Held,
        CloserLook::SwitchedOff => Stop::LongWayOff,
        CloserLook::NoWorker => Stop::Error,
    };
    Ok(Outcome::stopped(stop, decision.sentence(reason)))
}

/// The generalist gets the original input, the program's own gate, and what is left of its budget.
async fn take_the_long_way(
    run: &OpenRun<'_>,
    reason: &str,
    leavings: &Leavings,
) -> Result<Outcome, Halt> {
    let generalist = match admit_generalist(run).await? {
        Ok(generalist) => generalist,
        Err(why) => {
            let sentence = CloserLook::NoWorker.sentence(reason);
            return Ok(Outcome::stopped(Stop::Error, format!("{sentence}\n{why}")));
        }
    };
    let handover = handover::prepare(run, reason, leavings.end_of_log())?;
    run.keeper.record_long_way(reason)?;
    let brief = Brief {
        manifest: run.assignment.program().manifest(),
        input: &all_that_it_was_given(run.assignment),
        arguments: &[],
        meta: run.assignment.meta,
        told: Told::Log,
        handover: Some(Arc::new(handover)),
    };
    let ended = run.execute(&generalist, Actor::Generalist, &brief, &mut Leavings::default()).await;
    let mut outcome = match ended {
        Ok(GuestEnd::Done(output)) => Outcome::done(output),
        Ok(GuestEnd::Incomplete(why) | GuestEnd::CloserLook { reason: why, .. }) => {
            let why = said_or(&why, "it gave no reason");
            Outcome::stopped(Stop::GaveUp, format!("the long way did not finish it either: {why}"))
        }
        Err(halt) => halt.into(),
    };
    outcome.fell_back = Some(CloserLook::LongWay.sentence(reason));
    Ok(outcome)
}

/// A main script's job is also in its arguments and its stdin, which a generalist has no other way
/// to get.
fn all_that_it_was_given(assignment: &Assignment<'_>) -> Input {
    let Assignment { input, meta, .. } = *assignment;
    let mut given = Map::new();
    if assignment.program().is_main() && !meta.arguments.is_empty() {
        given.insert("arguments".into(), json!(meta.arguments));
    }
    if let Some(stdin) = input.stdin() {
        given.insert("stdin".into(), json!(Content::of(stdin.to_vec())));
    }
    if given.is_empty() {
        return input.clone();
    }
    given.insert("input".into(), input.value().clone());
    Value::Object(given).into()
}

/// Compiling is not the run's time, though a cancel still ends it.
async fn admit_generalist(run: &OpenRun<'_>) -> Result<Result<Admitted>, Halt> {
    let services = run.assignment.services;
    let budget = run.keeper.budget();
    let _paused = budget.pause();
    let admitting = async {
        let generalist = load::generalist(&services.settings)?;
        services.admit(&generalist, Role::Generalist, run.assignment.executor).await
    };
    budget.within(admitting).await
}

fn said_or(reason: &str, otherwise: &str) -> String {
    let reason = shorten_reason(reason);
    if reason.is_empty() { otherwise.to_owned() } else { reason }
}
