//! `run`, `spawn` and `attach`.

use super::context::Context;
use super::remote;
use crate::cli::arguments::{Attach, Run};
use crate::cli::exit::Exit;
use crate::cli::{ending, executor, input, load, progress, refusal};
use serde_json::json;
use subharness::{Error, ErrorKind, Host, InFlight, Job, Program, Result};

pub async fn run(context: &Context, flags: &Run) -> Result<Exit> {
    let host = &context.host;
    let program = load_program(host, flags).await?;
    let job = make_job(flags)?;
    match host.run(&program, &job, &executor::interactive()).await {
        Ok(outcome) => Ok(ending::report(context.console, &outcome, &flags.verdict)),
        Err(error) => {
            Err(refusal::explain(host, error, &program, &job, flags.permissions.approve).await)
        }
    }
}

pub async fn spawn(context: &Context, flags: &Run) -> Result<Exit> {
    if flags.verdict.require_pass {
        return Err(Error::new(ErrorKind::Invalid, "a task has no verdict until it is attached")
            .with_help("give --require-pass to `subharness attach`"));
    }
    let host = &context.host;
    let program = load_program(host, flags).await?;
    let job = make_job(flags)?;
    let spawned = host.spawn(&program, &job, &executor::interactive()).await;
    progress::clear();
    match spawned {
        Ok(task) => Ok(context.console.report(&json!({ "task": task }), || task)),
        Err(error) => {
            Err(refusal::explain(host, error, &program, &job, flags.permissions.approve).await)
        }
    }
}

pub async fn attach(context: &Context, flags: &Attach) -> Result<Exit> {
    if flags.approve.is_some() {
        let message = "a task keeps the mode that it was spawned with";
        return Err(Error::new(ErrorKind::Invalid, message)
            .with_help("attach it without --approve, or spawn another task"));
    }
    let in_flight = flags.in_flight.map(InFlight::from).unwrap_or_default();
    let executor = executor::interactive().in_flight(in_flight);
    let outcome = context.host.attach(&flags.task.task, &executor).await?;
    Ok(ending::report(context.console, &outcome, &flags.verdict))
}

async fn load_program(host: &Host, flags: &Run) -> Result<Program> {
    let program = load::find(host, &flags.program)?;
    let program = flags.permissions.apply_ceiling(program)?;
    load::with_function(host, program, flags.program.invoke.as_deref()).await
}

fn make_job(flags: &Run) -> Result<Job> {
    let job =
        flags.permissions.job(&flags.program.workspace, flags.verdict.statement.as_deref())?;
    let job = remote::with_destination(job, &flags.destination)?;
    let input = input::from_flag(flags.input.as_deref())?;
    Ok(job.input(input).arguments(flags.arguments.clone()))
}
