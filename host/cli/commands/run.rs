//! `run`, `spawn` and `attach`.

use super::context::Context;
use super::remote;
use crate::cli::arguments::{Attach, Run};
use crate::cli::console::eprint_labelled;
use crate::cli::exit::Exit;
use crate::cli::{ending, executor, input, load, progress, refusal};
use serde_json::json;
use subharness::{Error, ErrorKind, Host, InFlight, Job, Outcome, Program, Result};

pub async fn run(context: &Context, flags: &Run) -> Result<Exit> {
    let host = &context.host;
    let job = make_job(flags)?;
    let program = load::find_to_run(host, &flags.program, &job)?;
    let takes_its_whitelist_from_flags = program.script().is_some() && !program.has_manifest();
    let program = apply_flags(host, program, flags).await?;
    let job = with_input(host, job, &program, flags).await?;
    let executor = executor::interactive()
        .may_set_up(flags.permissions.yes)
        .stream_output(!context.console.json);
    match host.run(&program, &job, &executor).await {
        Ok(outcome) => {
            let exit = ending::report(context.console, &outcome, &flags.verdict);
            note_mend_needs_a_saved_script(host, &program, &outcome);
            input::note_unread_stdin(&flags.input, &program);
            if takes_its_whitelist_from_flags {
                refusal::offer_entries(
                    &outcome,
                    &program.ceiling().whitelist,
                    flags.permissions.settled_mode(),
                );
            }
            Ok(exit)
        }
        Err(error) => {
            Err(refusal::explain(host, error, &program, &job, flags.permissions.settled_mode())
                .await)
        }
    }
}

pub async fn spawn(context: &Context, flags: &Run) -> Result<Exit> {
    if flags.verdict.require_pass {
        return Err(Error::new(ErrorKind::Invalid, "a task has no verdict until it is attached")
            .with_help("give --require-pass to `subharness attach`"));
    }
    let host = &context.host;
    let job = make_job(flags)?;
    let program = apply_flags(host, load::find_to_run(host, &flags.program, &job)?, flags).await?;
    let job = job.input(input::from_flags(&flags.input)?);
    let executor = executor::interactive().may_set_up(flags.permissions.yes);
    let spawned = host.spawn(&program, &job, &executor).await;
    progress::clear();
    match spawned {
        Ok(task) => Ok(context.console.report(&json!({ "task": task }), || task)),
        Err(error) => {
            Err(refusal::explain(host, error, &program, &job, flags.permissions.settled_mode())
                .await)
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

async fn apply_flags(host: &Host, program: Program, flags: &Run) -> Result<Program> {
    load::note_main_guard(&program);
    input::note_unused_stdin(&flags.input, &program);
    let program = flags.permissions.apply_ceiling(program)?;
    load::note_no_network(&program);
    let caps = flags.permissions.limits.to_limits();
    load::with_function(host, program, flags.program.invoke.as_deref(), &caps).await
}

fn note_mend_needs_a_saved_script(host: &Host, program: &Program, outcome: &Outcome) {
    let could_be_mended = program.script().is_some() && !program.is_native();
    if outcome.fell_back.is_some() && could_be_mended && host.evidence(program.name()).is_err() {
        eprint_labelled("note", "once it is saved, `subharness mend` can repair it from such runs");
    }
}

/// An input that cannot be read stops a run as surely as any other refusal.
async fn with_input(host: &Host, job: Job, program: &Program, flags: &Run) -> Result<Job> {
    let read = input::from_flags(&flags.input);
    if let Err(refusal) = &read {
        host.report_refusal(program, refusal, &executor::progress_only()).await;
    }
    Ok(job.input(read?))
}

/// All but its input, which may have to be waited for.
fn make_job(flags: &Run) -> Result<Job> {
    let job =
        flags.permissions.job(&flags.program.workspace, flags.verdict.statement.as_deref())?;
    let job = remote::with_destination(job, &flags.destination)?;
    Ok(job.arguments(flags.input.arguments.clone()).downloads(&flags.program.script.with))
}
