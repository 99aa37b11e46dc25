//! Runs an admitted component once, in a fresh store, and says how it ended.

use super::admission::Admitted;
use super::bindings::types::Ending;
use super::code::Linked;
use super::ending::{GuestEnd, Leavings, Remains};
use super::engine::Engine;
use super::entry_point::Brief;
use super::guest::{Guest, GuestSetup, RunningScript};
use super::output::OutputCheck;
use super::script_place::ScriptPlace;
use super::store_limits;
use crate::capabilities::Capabilities;
use crate::capabilities::printed::Printed;
use crate::gate::Gate;
use crate::gate::budget::Budget;
use crate::rules::admission::Export;
use crate::rules::error::Error;
use crate::rules::landing::Landing;
use crate::rules::limits::Limit;
use crate::rules::outcome::Halt;
use std::sync::Arc;
use wasmtime::{Store, UpdateDeadline};
use wasmtime_wasi::I32Exit;

/// `leavings` is filled in however the guest ends.
pub async fn execute(
    engine: &Engine,
    admitted: &Admitted,
    gate: Gate,
    capabilities: Arc<Capabilities>,
    brief: &Brief<'_>,
    leavings: &mut Leavings,
) -> Result<GuestEnd, Halt> {
    let budget = gate.budget().clone();
    let program = admitted.program();
    let Some(code) = &admitted.code else {
        return Err(Halt::Broken(Error::invalid("a native script has no WebAssembly")));
    };
    let (Linked { pre, entry_point }, _pool_slot) = code.for_run(engine, program);
    let is_main = program.is_main();
    let is_command = is_main || entry_point.is(Export::Command);
    budget.check()?;
    let subprocess = capabilities.subprocess.clone();
    let guest = new_guest(admitted, gate, capabilities, brief, is_command);
    let mut store = new_store(pre.engine(), guest, &budget);

    let ticking = engine.keep_ticking();
    // Epochs only interrupt guest code, so the deadline also wraps the host calls.
    let called = budget.within(entry_point.call(&mut store, pre, program, brief)).await;
    drop(ticking);
    let _ = budget.within(store.data_mut().requests.abandon()).await;
    // An interpreter that dies exits with 1 too, so a script's status is only what its runtime says.
    let is_script = program.script().is_some();
    let status = if is_script { store.data().exit_status } else { exit_status(&called) };
    let has_exited_done = status.is_some_and(|status| brief.manifest.is_done_at(status));
    // A guest that ended of its own accord meant what it left open. Landing that can itself end the
    // run, so it comes before the check.
    if has_exited_done || matches!(called, Ok(Ok(Some(Ending::Done(_) | Ending::Incomplete(_))))) {
        let (files, gate) = store.data().files();
        files.finish(gate);
    }
    let mut remains = Remains::of(store.into_data());
    let stdout = std::mem::take(&mut remains.stdout);
    leavings.exit_status = status;
    leavings.log = remains.log.clone();
    if is_main {
        leavings.printed = stdout.clone();
    }
    if let Some(halt) = budget.halted() {
        return Err(halt);
    }

    let schema = brief.manifest.output.as_ref();
    let output = OutputCheck { schema, budget: &budget, subprocess: &subprocess };
    if has_exited_done && is_command {
        leavings.is_binary = is_main && str::from_utf8(&stdout).is_err();
        return output.end_with_stdout(stdout, is_main).await;
    }
    if has_exited_done && is_script {
        return output.end_with_json("null").await;
    }
    match called? {
        Ok(Some(Ending::Done(text))) => output.end_with_json(&text).await,
        Ok(Some(Ending::CloserLook(reason))) => {
            // As under its own interpreter. It is set last, so that `done_exits` hides no crash.
            if is_main {
                leavings.exit_status.get_or_insert(1);
            }
            Ok(GuestEnd::closer_look(reason))
        }
        Ok(Some(Ending::Incomplete(reason))) => Ok(GuestEnd::Incomplete(reason)),
        Ok(None) => Ok(GuestEnd::closer_look("it exited without giving a result")),
        Err(error) => match store_limits::reached(engine.on_demand(), &error) {
            // A command's output is a stream, so what it copied too much of was something else.
            Some(Limit::Output) if is_command => {
                Ok(remains.explain(&error, status, budget.limits()))
            }
            Some(limit) => Err(budget.halt_at(limit)),
            None => Ok(remains.explain(&error, status, budget.limits())),
        },
    }
}

/// The status that WASI's own ways of ending give.
fn exit_status(called: &Result<wasmtime::Result<Option<Ending>>, Halt>) -> Option<u8> {
    match called {
        Ok(Ok(None)) => Some(0),
        Ok(Err(error)) => error.downcast_ref::<I32Exit>()?.0.try_into().ok(),
        _ => None,
    }
}

fn new_guest(
    admitted: &Admitted,
    gate: Gate,
    capabilities: Arc<Capabilities>,
    brief: &Brief<'_>,
    is_command: bool,
) -> Guest {
    let program = admitted.program();
    let mut arguments = vec![brief.manifest.name.clone()];
    arguments.extend_from_slice(brief.arguments);
    let mut stdin = None;
    if is_command {
        stdin = Some(brief.input.stdin_or_text());
    }
    let script = program.script().map(|_| RunningScript {
        program: program.clone(),
        place: ScriptPlace::of(program, brief.meta),
        packages: admitted.packages.clone(),
        is_preview: brief.meta.landing == Landing::Preview,
    });
    Guest::new(GuestSetup {
        printed: Arc::new(Printed::new(gate.clone(), brief.told)),
        gate,
        capabilities,
        arguments,
        stdin,
        output_schema: brief.manifest.output.clone(),
        time_zone: brief.meta.time_zone.clone().unwrap_or_else(|| "UTC".into()),
        listings_have_inodes: brief.meta.listings_have_inodes,
        script,
        handover: brief.handover.clone(),
    })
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
