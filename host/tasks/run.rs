//! An ordinary run: check the job, store it as a task, and execute that.

use super::assignment::Assignment;
use super::executor::Executor;
use super::job::Job;
use super::prepare::{Prepared, prepare};
use super::services::Services;
use super::{live, notify};
use crate::rules::admission;
use crate::rules::error::{Error, Result};
use crate::rules::outcome::{Halt, Outcome};
use crate::rules::program::Program;
use crate::store::track_record::count_refusal;
use std::slice;
use std::sync::Arc;

/// Whether a run has no file to wait for. It then needs no thread, since its code yields every few
/// milliseconds, and moving it would take longer than most such runs do.
pub fn cannot_block(services: &Services, program: &Program, job: &Job) -> bool {
    const SMALL_INPUT: usize = 64 << 10;
    job.unrecorded
        && job.input.text().len() <= SMALL_INPUT
        && program.ceiling().whitelist.is_empty()
        && !admission::imports_files(program)
        && services.admissions.has_component(program)
}

/// An `Err` means that none of the program ran.
pub async fn run(
    services: &Arc<Services>,
    program: &Program,
    job: &Job,
    executor: &Executor,
) -> Result<Outcome> {
    let executor = &executor.clone().compile_within(&job.limits);
    let preparing = Box::pin(prepare(services, program, job, executor));
    let Some(prepared) = executor.cancel.run_until_cancelled(preparing).await else {
        return Ok(Halt::Cancelled.into());
    };
    if let Err(refusal) = &prepared {
        report_refusal(services, program, refusal, executor).await;
    }
    let Prepared { meta, admitted } = prepared?;
    let program = admitted.program();

    // The lock that comes with a task is held until this function returns.
    let mut locked_task = None;
    if !job.unrecorded {
        locked_task =
            Some(services.next_task.create(&services.settings, &meta, program, &job.input)?);
    }
    let assignment = Assignment {
        services,
        executor,
        task: locked_task.as_ref().map(|(task, _lock)| task),
        meta: &meta,
        admitted: &admitted,
        input: &job.input,
        parent: None,
    };
    let outcome = live::start(&assignment).await;
    if locked_task.is_some() {
        services.prune_tasks();
    }
    outcome
}

pub async fn report_refusal(
    services: &Services,
    program: &Program,
    refusal: &Error,
    executor: &Executor,
) {
    count_refusal(services.home(), program, refusal);
    let programs = slice::from_ref(program);
    notify::of_ending(&services.settings, program.name(), programs, &refusal.into(), executor)
        .await;
}

/// The first half of a run. Gives the id of a task for someone to attach.
pub async fn spawn(
    services: &Arc<Services>,
    program: &Program,
    job: &Job,
    executor: &Executor,
) -> Result<String> {
    if job.queue.is_some() {
        let message = "a remote job starts at once, and cannot be spawned";
        return Err(Error::invalid(message).with_help("run it"));
    }
    if job.unrecorded {
        let message = "a task that is not recorded could never be attached";
        return Err(Error::invalid(message).with_help("run it, or let it be recorded"));
    }
    let executor = &executor.clone().compile_within(&job.limits);
    let Prepared { meta, admitted } = prepare(services, program, job, executor).await?;
    let program = admitted.program();
    let (task, _lock) = services.tasks().create(&meta, slice::from_ref(program), &job.input)?;
    task.sync()?;
    Ok(task.id)
}
