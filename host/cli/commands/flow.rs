//! `flow`.

use super::context::Context;
use super::remote;
use crate::cli::exit::Exit;
use crate::cli::{arguments, ending, executor, input, load, refusal};
use std::cell::Cell;
use subharness::{Flow, Result};

pub async fn flow(context: &Context, flags: &arguments::Flow) -> Result<Exit> {
    let host = &context.host;
    let permissions = &flags.permissions;
    let steps = input::from_file(&flags.file)?;
    let flow = Flow::new(steps, host.settings().flow_steps)?.only_last(flags.last);
    let job = permissions.job(&flags.workspace, flags.verdict.statement.as_deref())?;
    let job = remote::with_destination(job, &flags.destination)?;

    // A refusal is explained with the card of the program that was loaded last.
    let last_loaded = Cell::new(None);
    let load = |subject: &str| {
        let program = permissions.apply_ceiling(load::to_run(host, subject, &job)?)?;
        last_loaded.set(Some(program.clone()));
        Ok(program)
    };
    let executor = executor::interactive().may_set_up(permissions.yes);
    let error = match host.flow(&flow, load, &job, &executor).await {
        Ok(outcome) => return Ok(ending::report(context.console, &outcome, &flags.verdict)),
        Err(error) => error,
    };
    match last_loaded.take() {
        Some(program) => {
            Err(refusal::explain(host, error, &program, &job, permissions.settled_mode()).await)
        }
        None => Err(error),
    }
}
