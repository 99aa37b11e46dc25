//! Runs an admitted component once, in a fresh store, and says how it ended.

use super::admission::Admitted;
use super::bindings::types::Ending;
use super::code::Linked;
use super::ending::{GuestEnd, Remains};
use super::engine::Engine;
use super::entry_point::Brief;
use super::guest::{Guest, GuestSetup};
use super::output::read_output;
use super::store_limits;
use crate::capabilities::Capabilities;
use crate::gate::Gate;
use crate::gate::budget::Budget;
use crate::rules::admission::Export;
use crate::rules::limits::Limit;
use crate::rules::outcome::Halt;
use std::sync::Arc;
use wasmtime::{Store, UpdateDeadline};
use wasmtime_wasi::I32Exit;

pub async fn execute(
    engine: &Engine,
    admitted: &Admitted,
    gate: Gate,
    capabilities: Arc<Capabilities>,
    brief: &Brief<'_>,
) -> Result<GuestEnd, Halt> {
    let budget = gate.budget().clone();
    let program = admitted.program();
    let (Linked { pre, entry_point }, _pool_slot) = admitted.code.for_run(engine, program);
    let is_command = entry_point.is(Export::Command);
    budget.check()?;
    let mut arguments = vec![brief.manifest.name.clone()];
    arguments.extend_from_slice(brief.arguments);
    let guest = Guest::new(GuestSetup {
        gate,
        capabilities,
        arguments,
        stdin: is_command.then(|| brief.input.text().to_owned()),
        output_schema: brief.manifest.output.clone(),
        is_script: entry_point.is(Export::Script),
    });
    let mut store = new_store(pre.engine(), guest, &budget);

    let ticking = engine.keep_ticking();
    // Epochs only interrupt guest code, so the deadline also wraps the host calls.
    let called = budget.within(entry_point.call(&mut store, pre, program, brief)).await;
    drop(ticking);
    // A guest that ended of its own accord meant what it left open. Landing that can itself end the
    // run, so it comes before the check.
    let has_finished = match &called {
        Ok(Ok(ending)) => !matches!(ending, Some(Ending::CloserLook(_))),
        Ok(Err(error)) => matches!(error.downcast_ref(), Some(I32Exit(0))),
        Err(_) => false,
    };
    if has_finished {
        let (files, gate) = store.data().files();
        files.finish(gate);
    }
    let remains = Remains::of(store.into_data());
    if let Some(halt) = budget.halted() {
        return Err(halt);
    }

    match called? {
        Ok(Some(Ending::Done(text))) => end_with_json(text, brief, &budget).await,
        Ok(Some(Ending::CloserLook(reason))) => Ok(GuestEnd::closer_look(reason)),
        Ok(Some(Ending::Incomplete(reason))) => Ok(GuestEnd::Incomplete(reason)),
        Ok(None) => end_with_stdout(remains.stdout, brief, &budget).await,
        Err(error) if is_command && matches!(error.downcast_ref(), Some(I32Exit(0))) => {
            end_with_stdout(remains.stdout, brief, &budget).await
        }
        Err(error) => match store_limits::reached(engine.on_demand(), &error) {
            // A command's output is a stream, so what it copied too much of was something else.
            Some(Limit::Output) if is_command => Ok(remains.explain(&error, budget.limits())),
            Some(limit) => Err(budget.halt_at(limit)),
            None => Ok(remains.explain(&error, budget.limits())),
        },
    }
}

fn new_store(engine: &wasmtime::Engine, guest: Guest, budget: &Budget) -> Store<Guest> {
    let mut store = Store::new(engine, guest);
    store.limiter(|guest| &mut guest.memory);
    store_limits::set(&mut store, budget.limits());
    store.set_epoch_deadline(1);
    store.epoch_deadline_callback(|store| match store.data().gate.budget().check() {
        Ok(()) => Ok(UpdateDeadline::YieldCustom(1, Box::pin(tokio::task::yield_now()))),
        Err(_) => Ok(UpdateDeadline::Interrupt),
    });
    store
}

/// What a command printed is its output: JSON if the manifest has a schema for it, and else text.
async fn end_with_stdout(
    stdout: Vec<u8>,
    brief: &Brief<'_>,
    budget: &Budget,
) -> Result<GuestEnd, Halt> {
    let Ok(text) = String::from_utf8(stdout) else {
        return Ok(GuestEnd::closer_look("its output is not UTF-8 text"));
    };
    if brief.manifest.output.is_none() {
        return Ok(GuestEnd::Done(text.into()));
    }
    end_with_json(text, brief, budget).await
}

async fn end_with_json(text: String, brief: &Brief<'_>, budget: &Budget) -> Result<GuestEnd, Halt> {
    budget.fit(Limit::Output, text.len())?;
    match read_output(text, brief.manifest.output.clone(), budget).await? {
        Ok(output) => Ok(GuestEnd::Done(output)),
        Err(why) => Ok(GuestEnd::closer_look(format!("its output {why}"))),
    }
}
