//! From a program's start to the run's ending, for every surface: its guards, the program, and if
//! it needs a closer look, the long way.

use super::guards;
use super::open_run::OpenRun;
use crate::gate::out_of_reach;
use crate::gate::record::Actor;
use crate::rules::admission::Role;
use crate::rules::error::Result;
use crate::rules::long_way::{CloserLook, tidy};
use crate::rules::outcome::{Halt, Outcome, Stop};
use crate::store::load;
use crate::wasm::admission::Admitted;
use crate::wasm::{Brief, GuestEnd, Handover};

/// A live run, or a replayed one.
pub trait Run: Sync {
    fn open_run(&self) -> &OpenRun<'_>;

    fn has_generalist(&self) -> bool;

    /// Leaves the workspace as the job found it. Gives a line for whatever stays changed.
    fn put_back(&self) -> Result<Vec<String>, Halt>;
}

pub async fn run_to_the_end(run: &impl Run) -> Outcome {
    let ended = match run_program(run.open_run()).await {
        Ok(GuestEnd::Done(output)) => Ok(Outcome::done(output)),
        Ok(GuestEnd::Incomplete(why)) => {
            Ok(Outcome::stopped(Stop::Incomplete, said_or(&why, "the program could not finish")))
        }
        Ok(GuestEnd::CloserLook { reason, detail }) => {
            take_a_closer_look(run, &tidy(&reason), detail).await
        }
        Err(halt) => Err(halt),
    };
    ended.unwrap_or_else(Outcome::from)
}

async fn run_program(run: &OpenRun<'_>) -> Result<GuestEnd, Halt> {
    let assignment = run.assignment;
    if let Some(audience) = &assignment.meta.relations.pass_for {
        out_of_reach::check_credential(&run.keeper.gate(Actor::Program), audience);
    }
    if let Some(miss) = run.keeper.budget().within(guards::first_miss(run)).await?? {
        return Ok(miss);
    }
    let brief = Brief {
        manifest: assignment.program().manifest(),
        input: assignment.input,
        arguments: &assignment.meta.arguments,
        handover: None,
    };
    run.execute(assignment.admitted, Actor::Program, &brief).await
}

async fn take_a_closer_look(
    run: &impl Run,
    reason: &str,
    detail: Option<String>,
) -> Result<Outcome, Halt> {
    let OpenRun { assignment, keeper, capabilities, .. } = run.open_run();
    keeper.budget().check()?;
    keeper.record_closer_look(reason, detail)?;
    // Whoever looks next, the generalist or a person, gets the job as it stood.
    capabilities.test_runs.take_submitted();
    for still_changed in run.put_back()? {
        keeper.add_effect(still_changed);
    }

    let switched_on = assignment.meta.long_way && assignment.program().manifest().long_way;
    let decision = CloserLook::decide(keeper.whitelist(), switched_on, run.has_generalist());
    let stop = match decision {
        CloserLook::LongWay => return take_the_long_way(run.open_run(), reason).await,
        CloserLook::Held => Stop::Held,
        CloserLook::SwitchedOff => Stop::LongWayOff,
        CloserLook::NoWorker => Stop::Error,
    };
    Ok(Outcome::stopped(stop, decision.sentence(reason)))
}

/// The generalist gets the original input, the program's own gate, and what is left of its budget.
async fn take_the_long_way(run: &OpenRun<'_>, reason: &str) -> Result<Outcome, Halt> {
    let generalist = match admit_generalist(run).await? {
        Ok(generalist) => generalist,
        Err(why) => {
            let sentence = CloserLook::NoWorker.sentence(reason);
            return Ok(Outcome::stopped(Stop::Error, format!("{sentence}\n{why}")));
        }
    };
    run.keeper.record_long_way(reason)?;
    let brief = Brief {
        manifest: run.assignment.program().manifest(),
        input: run.assignment.input,
        arguments: &[],
        handover: Some(Handover { reason: reason.to_owned(), effects: run.keeper.effects() }),
    };
    let mut outcome = match run.execute(&generalist, Actor::Generalist, &brief).await {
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
    let reason = tidy(reason);
    if reason.is_empty() { otherwise.to_owned() } else { reason }
}
