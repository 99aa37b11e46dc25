//! Waiting for work that was sent, passing on its questions, and cancelling it.

use super::connection::{POLL, SHORT_OUTAGE, connect, failed};
use super::messages::Ended;
use super::workflow::{Handle, Remote};
use crate::rules::error::{Error, ErrorKind, Result};
use crate::rules::event::Event;
use crate::rules::outcome::{Halt, Outcome};
use crate::store::tasks::{TaskState, TaskSummary};
use crate::tasks::executor::Executor;
use std::time::{Duration, Instant};
use temporalio_client::errors::WorkflowGetResultError as ResultError;

/// How long the server may stay out of reach while work is waited for.
const LONGEST_OUTAGE: Duration = Duration::from_secs(300);
/// A call to a server that is down fails sooner than this.
const LONGEST_FAILURE: Duration = Duration::from_secs(90);

pub async fn attach(task: &str, executor: &Executor) -> Result<Outcome> {
    let may_ask = true;
    wait(&connect().await?.get_workflow_handle(task), task, may_ask, executor).await
}

pub async fn cancel(task: &str) -> Result<TaskSummary> {
    let cancelled = Executor::new();
    cancelled.cancel.cancel();
    let outcome = attach(task, &cancelled).await?;
    Ok(TaskSummary {
        task: task.into(),
        program: String::new(),
        created: String::new(),
        state: if outcome.is_done() { TaskState::Done } else { TaskState::Incomplete },
        why: outcome.why().map(str::to_owned),
        fell_back: outcome.fell_back,
        spend: Some(outcome.spend),
    })
}

pub(super) async fn wait(
    workflow: &Handle,
    task: &str,
    may_ask: bool,
    executor: &Executor,
) -> Result<Outcome> {
    executor.tell(Event::Sent(task));
    let Ended { outcome, log } = tokio::select! {
        biased;
        ended = ending(workflow, task) => ended?,
        ended = pass_on_cancel(workflow, executor) => ended?,
        never = pass_on_questions(workflow, executor), if may_ask => never,
    };
    executor.tell(Event::Log(&log));
    Ok(Outcome { task: Some(task.into()), ..outcome })
}

async fn ending(workflow: &Handle, task: &str) -> Result<Ended> {
    let mut last_reached = Instant::now();
    loop {
        let asked = Instant::now();
        match workflow.get_result(Default::default()).await {
            Ok(reply) => return Ok(reply?),
            Err(ResultError::Cancelled { .. } | ResultError::Terminated { .. }) => {
                return Ok(Outcome::from(Halt::Cancelled).into());
            }
            Err(why @ ResultError::NotFound(_)) => {
                let error = Error::new(ErrorKind::NotFound, format!("Temporal has no task {task}"));
                return Err(error
                    .with_help("check the id and TEMPORAL_NAMESPACE")
                    .with_source(why));
            }
            Err(ResultError::Rpc(_)) if asked.duration_since(last_reached) < LONGEST_OUTAGE => {
                // The time that a call spent waiting on a server that answered is no outage.
                if asked.elapsed() > LONGEST_FAILURE {
                    last_reached = Instant::now();
                }
                tokio::time::sleep(POLL).await;
            }
            Err(why) => {
                let help = format!("it may still be running: subharness attach {task}");
                return Err(failed(why).with_help(help));
            }
        }
    }
}

async fn pass_on_cancel(workflow: &Handle, executor: &Executor) -> Result<Ended> {
    executor.cancel.cancelled().await;
    workflow.cancel(Default::default()).await.map_err(failed)?;
    // With no worker on the queue, nothing acts on the cancel until one comes.
    tokio::time::sleep(SHORT_OUTAGE).await;
    Ok(Outcome::from(Halt::Cancelled).into())
}

async fn pass_on_questions(workflow: &Handle, executor: &Executor) -> ! {
    let mut last_told = String::new();
    loop {
        tokio::time::sleep(POLL).await;
        if let Ok(Some(open)) = workflow.query(Remote::question, (), Default::default()).await
            && open.id != last_told
        {
            executor.tell(Event::Asked(&open.id, &open.text));
            last_told = open.id;
        }
    }
}
