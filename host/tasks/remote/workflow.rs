//! The workflow. It must do the same on every replay of its history, so it does no I/O.

use super::activities::Activities;
use super::messages::{Attached, Claim, Ended, OpenQuestion, Reply, Request, add_to_log};
use crate::rules::outcome::{Halt, Outcome};
use std::collections::BTreeMap;
use std::time::Duration;
use temporalio_client::{Client, WorkflowHandle};
use temporalio_common::RetryPolicy;
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::{
    ActivityCancellationType, ActivityExecutionError, ActivityOptions, SyncWorkflowContext,
    WorkflowContext, WorkflowContextView, WorkflowResult,
};

/// A worker that has been silent for this long is taken for dead.
const SILENCE: Duration = Duration::from_secs(10);
/// How long a task that may have had an effect waits for its own worker to come back.
const RETURN: Duration = Duration::from_secs(120);
/// A run's own limits end it far sooner. This leaves room for a person to answer.
const LONGEST: Duration = Duration::from_secs(7 * 86_400);
const ATTEMPTS: u32 = 5;

pub type Handle = WorkflowHandle<Client, Remote>;

#[workflow]
#[derive(Default)]
pub struct Remote {
    open: Option<OpenQuestion>,
    answers: BTreeMap<String, String>,
}

#[workflow_methods]
impl Remote {
    #[run(name = "subharness")]
    pub async fn run(ctx: &mut WorkflowContext<Self>, request: Request) -> WorkflowResult<Reply> {
        let mut attempt = 1;
        loop {
            let Lost { fault, claim } = match see_through(ctx, &request).await {
                Ok(reply) => return Ok(reply),
                Err(lost) => lost,
            };
            let halt = match &claim {
                _ if matches!(fault, ActivityExecutionError::Cancelled(_)) => Halt::Cancelled,
                Some(_) if request.is_repeatable && attempt < ATTEMPTS => {
                    attempt += 1;
                    continue;
                }
                Some(Claim { machine, task, .. }) => Halt::NeedsLook(format!(
                    "its worker stopped answering, and it may have had effects, \
                     so it was not run again; on {machine}, `subharness attach {task}` finishes it"
                )),
                None => Halt::NeedsLook(format!("no worker could finish it: {fault}")),
            };
            let mut outcome = Outcome::from(halt);
            outcome.worker = claim.map(|claim| (claim.machine, claim.task));
            return Ok(Ok(outcome.into()));
        }
    }

    #[signal]
    pub fn ask(&mut self, _ctx: &mut SyncWorkflowContext<Self>, question: OpenQuestion) {
        let is_answered = self.answers.contains_key(&question.id);
        self.open = if is_answered { None } else { Some(question) };
    }

    /// Only the question that is open can be answered, and only once.
    #[signal]
    pub fn answer(&mut self, _ctx: &mut SyncWorkflowContext<Self>, answer: (String, String)) {
        let (id, text) = answer;
        if self.open.take_if(|open| open.id == id).is_some() {
            self.answers.insert(id, text);
        }
    }

    #[query]
    pub fn question(&self, _ctx: &WorkflowContextView) -> Option<OpenQuestion> {
        self.open.clone()
    }

    #[query]
    pub fn answer_to(&self, _ctx: &WorkflowContextView, id: String) -> Option<String> {
        self.answers.get(&id).cloned()
    }
}

fn on_any_worker() -> ActivityOptions {
    ActivityOptions::with_start_to_close_timeout(LONGEST)
        .heartbeat_timeout(SILENCE)
        .cancellation_type(ActivityCancellationType::WaitCancellationCompleted)
        .retry_policy(RetryPolicy::builder().maximum_attempts(ATTEMPTS).build())
        .build()
}

fn on_its_own_worker(claim: &Claim, request: &Request) -> ActivityOptions {
    let mut options = on_any_worker();
    options.task_queue = Some(claim.queue.clone());
    options.schedule_to_start_timeout = Some(if request.is_repeatable { SILENCE } else { RETURN });
    options
}

/// Why no worker answered, and which one had claimed the work.
struct Lost {
    fault: ActivityExecutionError,
    claim: Option<Claim>,
}

async fn see_through(ctx: &WorkflowContext<Remote>, request: &Request) -> Result<Reply, Lost> {
    let unclaimed = |fault| Lost { fault, claim: None };
    if request.is_repeatable && request.flow.is_none() {
        let ran = ctx.execute_activity(Activities::run, request.clone(), on_any_worker()).await;
        return ran.map_err(unclaimed);
    }
    let claimed = ctx.execute_activity(Activities::claim, request.clone(), on_any_worker()).await;
    let claim = match claimed.map_err(unclaimed)? {
        Ok(claim) => claim,
        Err(error) => return Ok(Err(error)),
    };
    let mut step = 0;
    let mut whole_log = String::new();
    loop {
        let options = on_its_own_worker(&claim, request);
        let attached =
            ctx.execute_activity(Activities::attach, (claim.clone(), step), options).await;
        match attached.map_err(|fault| Lost { fault, claim: Some(claim.clone()) })? {
            Err(error) => return Ok(Err(error)),
            Ok(Attached::StepsLeft { log }) => add_to_log(&mut whole_log, &log),
            Ok(Attached::Ended(ended)) => {
                add_to_log(&mut whole_log, &ended.log);
                return Ok(Ok(Ended { log: whole_log, ..*ended }));
            }
        }
        step += 1;
    }
}
