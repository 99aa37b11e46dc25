//! What a worker does for a workflow.

use super::intake::Intake;
use super::messages::{Attached, Claim, Ended, RemoteError, Reply, Request, add_to_log};
use crate::rules::error::{Error, ErrorKind, Result};
use crate::rules::event::Event;
use crate::rules::outcome::Outcome;
use crate::system::threads::{lock, on_own_thread};
use crate::tasks::attach::attach;
use crate::tasks::executor::Executor;
use crate::tasks::services::Services;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use temporalio_client::{Client, UntypedWorkflow};
use temporalio_macros::activities;
use temporalio_sdk::activities::{ActivityContext, ActivityError};

const HEARTBEAT: Duration = Duration::from_secs(1);

pub struct Activities {
    pub intake: Arc<Intake>,
    /// Has an executor put its questions to the workflow with this id. It is handed in, since the
    /// workflow's own code depends on these activities.
    pub asking_through: fn(Executor, Client, String) -> Executor,
}

#[activities]
impl Activities {
    /// A whole run that can change nothing.
    #[activity(name = "subharness.run")]
    pub async fn run(
        self: Arc<Self>,
        ctx: ActivityContext,
        request: Request,
    ) -> Result<Reply, ActivityError> {
        let attempt = Attempt::new(&self, &ctx, request.can_ask);
        let intake = self.intake.clone();
        let executor = attempt.executor.clone();
        // Another worker takes over from an attempt that is given up, so this one need not go on.
        let _cancel_if_abandoned = executor.cancel.clone().drop_guard();
        let ran =
            attempt.with_heartbeat(async move { intake.run(request, &executor).await }).await?;
        Ok(ran.map(|outcome| attempt.ended(outcome)).map_err(RemoteError::from))
    }

    /// Checks the work and stores it as a task. None of it runs, so this can be repeated anywhere.
    #[activity(name = "subharness.claim")]
    pub async fn claim(
        self: Arc<Self>,
        ctx: ActivityContext,
        request: Request,
    ) -> Result<Reply<Claim>, ActivityError> {
        let attempt = Attempt::new(&self, &ctx, request.can_ask);
        let intake = self.intake.clone();
        let executor = attempt.executor.clone();
        let owner = attempt.workflow_id();
        let claiming = async move { intake.claim(&request, owner, &executor).await };
        Ok(attempt.with_heartbeat(claiming).await?.map_err(RemoteError::from))
    }

    /// Executes a claimed task, or a flow up to this step.
    #[activity(name = "subharness.attach")]
    pub async fn attach(
        self: Arc<Self>,
        ctx: ActivityContext,
        work: (Claim, usize),
    ) -> Result<Reply<Attached>, ActivityError> {
        let (claim, step) = work;
        let attempt = Attempt::new(&self, &ctx, claim.can_ask);
        let executor = Executor { last_step: Some(step), ..attempt.executor.clone() };
        let services = self.intake.services.clone();
        let attaching = attach_claimed(services, claim, attempt.workflow_id(), executor);
        Ok(match attempt.with_heartbeat(attaching).await? {
            Ok(Some(outcome)) => Ok(Attached::Ended(Box::new(attempt.ended(outcome)))),
            Ok(None) => Ok(Attached::StepsLeft { log: attempt.take_log() }),
            Err(error) => Err(error.into()),
        })
    }
}

/// `None` for a flow that has steps left.
async fn attach_claimed(
    services: Arc<Services>,
    claim: Claim,
    owner: String,
    executor: Executor,
) -> Result<Option<Outcome>> {
    let task = services.tasks().find(&claim.task)?;
    // Whoever can send to the queue must not reach the worker's other tasks.
    if task.meta()?.relations.parent != Some(owner) {
        return Err(Error::new(ErrorKind::NotFound, "this workflow claimed no such task"));
    }
    let outcome = attach(&services, &task, &executor).await?;
    let has_ended = task.result()?.is_some();
    if executor.cancel.is_cancelled() && !has_ended {
        // An earlier attempt, which timed out, may still be executing it.
        task.ask_to_cancel()?;
    }
    if outcome.is_done() && !has_ended {
        return Ok(None);
    }
    Ok(Some(outcome))
}

/// One try at one activity.
struct Attempt<'a> {
    ctx: &'a ActivityContext,
    machine: &'a str,
    executor: Executor,
    log: Arc<Mutex<String>>,
}

impl<'a> Attempt<'a> {
    fn new(activities: &'a Activities, ctx: &'a ActivityContext, can_ask: bool) -> Self {
        let log = Arc::<Mutex<String>>::default();
        let kept = log.clone();
        let mut executor = Executor::new().observe(move |event| {
            if let Event::Log(text) = event {
                add_to_log(&mut lock(&kept), text);
            }
        });
        if can_ask && let Some(workflow) = &ctx.info().workflow_id {
            executor = (activities.asking_through)(executor, ctx.client(), workflow.clone());
        }
        Self { ctx, machine: &activities.intake.machine, executor, log }
    }

    fn workflow_id(&self) -> String {
        self.ctx.info().workflow_id.clone().unwrap_or_default()
    }

    /// Heartbeats until the work ends. An attempt is also called off when it has timed out, as over
    /// a restart of the server. The work then goes on, and the next attempt finds its ending.
    async fn with_heartbeat<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> Result<T, ActivityError> {
        let mut work = tokio::spawn(on_own_thread(work));
        loop {
            tokio::select! {
                biased;
                ended = &mut work => return Ok(ended?),
                () = self.ctx.cancelled(), if !self.executor.cancel.is_cancelled() => {
                    if !self.is_unwanted().await {
                        return Err(ActivityError::cancelled());
                    }
                    self.executor.cancel.cancel();
                }
                () = tokio::time::sleep(HEARTBEAT) => self.ctx.record_heartbeat(()).await?,
            }
        }
    }

    /// Whether someone has cancelled or terminated the workflow itself.
    async fn is_unwanted(&self) -> bool {
        let Some(workflow) = self.ctx.workflow_handle::<UntypedWorkflow>() else { return true };
        let Ok(described) = workflow.describe(Default::default()).await else { return false };
        let raw = described.raw();
        let is_cancelled =
            raw.workflow_extended_info.as_ref().is_some_and(|info| info.cancel_requested);
        let is_closed =
            raw.workflow_execution_info.as_ref().is_some_and(|info| info.close_time.is_some());
        is_cancelled || is_closed
    }

    fn take_log(&self) -> String {
        std::mem::take(&mut lock(&self.log))
    }

    fn ended(&self, mut outcome: Outcome) -> Ended {
        outcome.worker = outcome.task.clone().map(|task| (self.machine.to_owned(), task));
        Ended { outcome, log: self.take_log() }.bounded()
    }
}
