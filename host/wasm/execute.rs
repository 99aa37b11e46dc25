//! Runs an admitted component once, in a fresh store, and says how it ended.

use super::admission::Admitted;
use super::bindings::types::Ending;
use super::door::Door;
use super::engine::{Engine, STACK};
use super::guest::Guest;
use super::interfaces::stdio::Stdio;
use super::linked::Linked;
use crate::gate::Gate;
use crate::gate::budget::Budget;
use crate::rules::json;
use crate::rules::json::Input;
use crate::rules::limits::Limit;
use crate::rules::manifest::Manifest;
use crate::rules::outcome::Halt;
use crate::rules::schema::Schema;
use crate::rules::text::shorten;
use crate::system::threads::off_thread;
use serde_json::Value;
use wasmtime::component::ResourceTableError;
use wasmtime::{Store, Trap, UpdateDeadline};
use wasmtime_wasi::I32Exit;

/// How a guest ended, short of the run being halted.
pub enum End {
    Done(Value),
    /// `detail` is for the journal, and never for the sentence.
    CloserLook {
        reason: String,
        detail: Option<String>,
    },
    Incomplete(String),
}

impl End {
    pub fn closer_look(reason: impl Into<String>) -> Self {
        Self::CloserLook { reason: reason.into(), detail: None }
    }
}

/// What a guest is given.
pub struct Brief<'a> {
    /// The program's manifest, also when the guest is its generalist.
    pub manifest: &'a Manifest,
    pub input: &'a Input,
    pub arguments: &'a [String],
    /// For a generalist: why the program did not finish, and what it could not undo.
    pub reason: &'a str,
    pub effects: &'a [String],
}

pub async fn execute(
    engine: &Engine,
    admitted: &Admitted,
    gate: Gate,
    brief: &Brief<'_>,
) -> Result<End, Halt> {
    let (budget, program) = (gate.run.budget.clone(), admitted.program());
    let (Linked { pre, door }, _seat) = admitted.code.for_run(engine, program);
    let is_command = matches!(door, Door::Command(_));
    budget.check()?;
    let stdio = Stdio::new(&gate, is_command.then(|| brief.input.clone()));
    let arguments = std::iter::once(&brief.manifest.name).chain(brief.arguments).cloned().collect();
    let mut store =
        Store::new(pre.engine(), Guest::new(gate, stdio, arguments, brief.manifest.output.clone()));
    store.data_mut().is_script = matches!(door, Door::Script(_));
    store.limiter(|guest| &mut guest.memory);
    store.set_max_component_handles(budget.limits.size(Limit::Handles) + 64);
    store.set_hostcall_fuel(
        budget.limits.size(Limit::Output).max(budget.limits.size(Limit::Response)).max(32 << 20)
            + (1 << 20),
    );
    store.set_epoch_deadline(1);
    store.epoch_deadline_callback(|store| match store.data().gate.run.budget.check() {
        Ok(()) => Ok(UpdateDeadline::YieldCustom(1, Box::pin(tokio::task::yield_now()))),
        Err(_) => Ok(UpdateDeadline::Interrupt),
    });

    let ticking = engine.tick();
    // Epochs only interrupt guest code, so the deadline also wraps the host calls.
    let called = budget.within(door.enter(&mut store, pre, program, brief)).await;
    drop(ticking);
    let guest = store.into_data();
    let (printed, last_words) = guest.stdio.finish();
    let was_refused = guest.memory.was_refused;
    drop(guest);
    budget.halted().map_or(Ok(()), Err)?;

    let exit_status = called
        .as_ref()
        .ok()
        .and_then(|called| called.as_ref().err()?.downcast_ref::<I32Exit>())
        .map(|exit| exit.0);
    let text = match called? {
        Ok(Some(Ending::Done(text))) => text,
        Ok(Some(Ending::CloserLook(reason))) => return Ok(End::closer_look(reason)),
        Ok(Some(Ending::Incomplete(reason))) => return Ok(End::Incomplete(reason)),
        Err(error) if exit_status != Some(0) || !is_command => {
            let detail = format!("{error:?}");
            if matches!(error.downcast_ref(), Some(ResourceTableError::Full))
                || error.root_cause().to_string().contains("store handle limit")
            {
                return Err(budget.spent(Limit::Handles));
            } else if !is_command && detail.contains("fuel allocated for hostcalls") {
                return Err(budget.spent(Limit::Output));
            }
            let reason = match (exit_status, error.downcast_ref()) {
                _ if was_refused => format!(
                    "it reached its memory limit of {}",
                    Limit::Memory.show(budget.limits.get(Limit::Memory))
                ),
                (Some(0), _) => "it exited without giving a result".to_owned(),
                (Some(status), _) => format!("it exited with status {status}"),
                (_, Some(Trap::StackOverflow)) => {
                    format!("it reached its stack limit of {}", Limit::Memory.show(STACK as u64))
                }
                _ => "it stopped before it had an answer".to_owned(),
            };
            return Ok(End::CloserLook {
                reason,
                detail: Some(format!("{last_words}{}", shorten(&detail, 4000))),
            });
        }
        _ => match String::from_utf8(printed) {
            Err(_) => return Ok(End::closer_look("its output is not UTF-8 text")),
            Ok(text) if brief.manifest.output.is_none() => return Ok(End::Done(text.into())),
            Ok(text) => text,
        },
    };
    budget.fit(Limit::Output, text.len())?;
    let output = read_output(text, brief.manifest.output.clone(), &budget).await?;
    Ok(output.map_or_else(|why| End::closer_look(format!("its output {why}")), End::Done))
}

/// Parses an output and holds it to the schema. The error completes "its output …".
pub(super) async fn read_output(
    text: String,
    schema: Option<Schema>,
    budget: &Budget,
) -> Result<Result<Value, String>, Halt> {
    match text.len() < 16_384 && schema.iter().all(|schema| schema.is_quick_on(text.len())) {
        true => Ok(fitting(&text, schema.as_ref())),
        false => budget.within(off_thread(move || fitting(&text, schema.as_ref()))).await,
    }
}

fn fitting(text: &str, schema: Option<&Schema>) -> Result<Value, String> {
    let value = json::parse("output", text).map_err(|why| {
        format!("is not usable JSON ({})", why.message().trim_start_matches("this is not JSON: "))
    })?;
    schema
        .map_or(Ok(()), |schema| schema.check(&value))
        .map_err(|why| format!("does not fit its schema: {why}"))?;
    Ok(value)
}
