//! What a worker does for a workflow.

use super::messages::{Attached, Claim, Ended, Reply, Request, add_to_log};
use super::questions::Signals;
use super::worker::Station;
use super::workflow::Remote;
use crate::gate::Event;
use crate::rules::error::{Error, ErrorKind, Result};
use crate::rules::outcome::Outcome;
use crate::system::threads::lock;
use crate::tasks::job::Executor;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use temporalio_macros::activities;
use temporalio_sdk::activities::{ActivityContext, ActivityError};

const HEARTBEAT: Duration = Duration::from_secs(1);

pub struct Activities(pub Arc<Station>);

#[activities]
impl Activities {
    /// A whole run that can change nothing.
    #[activity(name = "subharness.run")]
    pub async fn run(
        self: Arc<Self>,
        ctx: ActivityContext,
        request: Request,
    ) -> Result<Reply, ActivityError> {
        let (station, attempt) = (self.0.clone(), Attempt::new(&ctx, request.can_ask));
        let executor = attempt.executor.clone();
        // Another worker takes over from an attempt that is given up, so this one need not go on.
        let _abandoned = executor.cancel.clone().drop_guard();
        let ran = attempt.beat(async move { station.run(&request, &executor).await }).await?;
        Ok(ran.map(|outcome| attempt.ended(&self.0, outcome)).map_err(Into::into))
    }

    /// Checks the work and stores it as a task. None of it runs, so this can be repeated anywhere.
    #[activity(name = "subharness.claim")]
    pub async fn claim(
        self: Arc<Self>,
        ctx: ActivityContext,
        request: Request,
    ) -> Result<Reply<Claim>, ActivityError> {
        let (station, attempt) = (self.0.clone(), Attempt::new(&ctx, request.can_ask));
        let (executor, owner) = (attempt.executor.clone(), attempt.owner());
        Ok(attempt
            .beat(async move { station.claim(&request, owner, &executor).await })
            .await?
            .map_err(Into::into))
    }

    /// Executes a claimed task, or a flow up to this step.
    #[activity(name = "subharness.attach")]
    pub async fn attach(
        self: Arc<Self>,
        ctx: ActivityContext,
        work: (Claim, usize),
    ) -> Result<Reply<Attached>, ActivityError> {
        let ((claim, step), host) = (work, self.0.host.clone());
        let attempt = Attempt::new(&ctx, claim.can_ask);
        let (executor, owner) =
            (Executor { last_step: Some(step), ..attempt.executor.clone() }, attempt.owner());
        let attached = async move {
            let task = host.task_store().find(&claim.task)?;
            // Whoever can send to the queue must not reach the worker's other tasks.
            if task.meta()?.relations.parent != Some(owner) {
                return Err(Error::new(ErrorKind::NotFound, "this workflow claimed no such task"));
            }
            let outcome = host.attach_under(None, &task, &executor).await?;
            if executor.cancel.is_cancelled() && task.result()?.is_none() {
                // An earlier attempt, which timed out, may still be executing it.
                task.ask_to_cancel()?;
            }
            Ok((!outcome.is_done() || task.result()?.is_some()).then_some(outcome))
        };
        let outcome = attempt.beat(attached).await?;
        let reply = |ended| match ended {
            Some(outcome) => Attached::Ended(attempt.ended(&self.0, outcome).into()),
            None => Attached::StepsLeft { log: std::mem::take(&mut lock(&attempt.log)) },
        };
        Ok(outcome.map(reply).map_err(Into::into))
    }
}

/// One try at one activity.
struct Attempt<'a> {
    ctx: &'a ActivityContext,
    executor: Executor,
    log: Arc<Mutex<String>>,
}

impl<'a> Attempt<'a> {
    fn new(ctx: &'a ActivityContext, can_ask: bool) -> Self {
        let log = Arc::<Mutex<String>>::default();
        let kept = log.clone();
        let mut executor = Executor::new().observe(move |event| {
            if let Event::Log(text) = event {
                add_to_log(&mut lock(&kept), text);
            }
        });
        if let Some(task) = ctx.info().workflow_id.clone().filter(|_| can_ask) {
            executor = executor.prompts(Signals { client: ctx.client(), task });
        }
        Self { ctx, executor, log }
    }

    fn owner(&self) -> String {
        self.ctx.info().workflow_id.clone().unwrap_or_default()
    }

    /// Heartbeats until the work ends. An attempt is also called off when it has timed out, as over
    /// a restart of the server. The work then goes on, and the next attempt finds its ending.
    async fn beat<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> Result<T, ActivityError> {
        let mut work = tokio::spawn(work);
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
        let Some(workflow) = self.ctx.workflow_handle::<Remote>() else { return true };
        workflow.describe(Default::default()).await.is_ok_and(|found| {
            let raw = found.raw();
            raw.workflow_extended_info.as_ref().is_some_and(|info| info.cancel_requested)
                || raw
                    .workflow_execution_info
                    .as_ref()
                    .is_some_and(|info| info.close_time.is_some())
        })
    }

    fn ended(&self, station: &Station, outcome: Outcome) -> Ended {
        let worker = outcome.task.clone().map(|task| (station.machine.clone(), task));
        Ended { outcome: Outcome { worker, ..outcome }, log: std::mem::take(&mut lock(&self.log)) }
            .bounded()
    }
}
