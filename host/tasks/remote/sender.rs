//! Sending work to a task queue, and waiting for it.

use super::messages::{Ended, LARGEST, Request, Wanted};
use super::worker::is_repeatable;
use super::workflow::Remote;
use super::{Handle, PATIENCE, PREFIX, connect, failed};
use crate::gate::Event;
use crate::rules::digest::Digest;
use crate::rules::entry::Entry;
use crate::rules::error::{Error, ErrorKind, Result};
use crate::rules::flow::Flow;
use crate::rules::json::Input;
use crate::rules::mode::Mode;
use crate::rules::outcome::{Halt, Outcome};
use crate::rules::program::Program;
use crate::store::tasks::{TaskState, TaskSummary};
use crate::system::disk;
use crate::system::disk::Durability;
use crate::tasks::host::Host;
use crate::tasks::job::{Executor, Job};
use crate::tasks::tasks::check_input;
use std::time::{Duration, Instant};
use temporalio_client::errors::{WorkflowGetResultError, WorkflowStartError};
use temporalio_client::{WorkflowIdReusePolicy, WorkflowStartOptions};

const POLL: Duration = Duration::from_millis(500);
/// How long the server may stay out of reach while work is waited for.
const LONGEST_OUTAGE: Duration = Duration::from_secs(300);

impl Host {
    pub(in crate::tasks) async fn send_run(
        &self,
        queue: &str,
        program: &Program,
        job: &Job,
        executor: &Executor,
    ) -> Result<Outcome> {
        check_input(program, &job.input).await?;
        let approved = [(program.clone(), self.consent_to_send(program, job, executor).await?)];
        self.send(queue, &approved, &job.input, None, job, executor).await
    }

    pub(in crate::tasks) async fn send_flow(
        &self,
        queue: &str,
        flow: &Flow,
        load: impl Fn(&str) -> Result<Program>,
        job: &Job,
        executor: &Executor,
    ) -> Result<Outcome> {
        let mut approved = Vec::new();
        for (number, step) in flow.steps.iter().enumerate() {
            let program = load(&step.subject).map_err(|fault| fault.in_step(number))?;
            let mode = self.consent_to_send(&program, job, executor).await;
            approved.push((program, mode.map_err(|fault| fault.in_step(number))?));
        }
        self.send(queue, &approved, &flow.text, Some(flow.only_last), job, executor).await
    }

    async fn consent_to_send(
        &self,
        program: &Program,
        job: &Job,
        executor: &Executor,
    ) -> Result<Mode> {
        self.check(program)?;
        let workspace = Self::workspace_for(program, job)?;
        Ok(self.seek_consent(program, job, workspace.as_deref(), executor).await?.0)
    }

    /// Puts a program where workers fetch it from. A mark in the cache saves asking each time.
    async fn publish(&self, program: &Program) -> Result<()> {
        let Some(repository) = &self.settings().registry else { return Ok(()) };
        let reference = format!("{repository}:sha256-{}", program.digest().hex());
        let mark = self.settings().home.cache.join("pushed").join(Digest::of(&reference).hex());
        if disk::age(&mark).is_none_or(|age| age > Duration::from_secs(3600)) {
            self.push(program, &reference, false).await?;
            let _ = disk::replace(&mark, b"", Durability::Unsynced);
        }
        Ok(())
    }

    async fn send(
        &self,
        queue: &str,
        approved: &[(Program, Mode)],
        input: &Input,
        flow: Option<bool>,
        job: &Job,
        executor: &Executor,
    ) -> Result<Outcome> {
        let wanted = |(program, mode): &(Program, Mode)| Wanted {
            name: program.name().into(),
            digest: program.digest(),
            mode: *mode,
        };
        let asks = |(program, mode): &(Program, Mode)| {
            *mode == Mode::Prompt
                || (executor.prompts.can_ask() && program.ceiling().whitelist.covers(&Entry::Ask))
        };
        let request = Request {
            format: disk::FORMAT,
            programs: approved.iter().map(wanted).collect(),
            input: input.text().to_owned(),
            flow,
            arguments: job.arguments.clone(),
            limits: job.limits,
            long_way: !job.no_long_way,
            can_ask: approved.iter().any(asks),
            is_repeatable: approved.iter().all(|(program, mode)| is_repeatable(program, *mode)),
        };
        if serde_json::json!(request).to_string().len() > LARGEST {
            return Err(Error::invalid(format!(
                "the input is over the limit of {LARGEST} bytes for a remote run"
            ))
            .with_help("put bulk data where the workers can read or fetch it, and pass its name"));
        }
        let reached = async {
            for (program, _) in approved {
                self.publish(program).await?;
            }
            connect().await
        };
        let Some(client) = executor.cancel.run_until_cancelled(reached).await.transpose()? else {
            return Ok(Halt::Cancelled.into());
        };

        let (task, started) = (
            format!("{PREFIX}{}", hex::encode(crate::system::random::random_bytes::<10>())),
            Instant::now(),
        );
        loop {
            // A start whose answer was lost must not become a second run.
            let options = WorkflowStartOptions::new(queue, &task)
                .id_reuse_policy(WorkflowIdReusePolicy::RejectDuplicate);
            match client.start_workflow(Remote::run, request.clone(), options.build()).await {
                Ok(_) | Err(WorkflowStartError::AlreadyStarted { .. }) => break,
                Err(why) if started.elapsed() > PATIENCE => return Err(failed(why)),
                Err(_) => tokio::time::sleep(POLL).await,
            }
        }
        wait(&client.get_workflow_handle(&task), &task, request.can_ask, executor).await
    }
}

pub async fn attach(task: &str, executor: &Executor) -> Result<Outcome> {
    wait(&connect().await?.get_workflow_handle(task), task, true, executor).await
}

pub async fn cancel(task: &str) -> Result<TaskSummary> {
    let executor = Executor::new();
    executor.cancel.cancel();
    let outcome = attach(task, &executor).await?;
    Ok(TaskSummary {
        task: task.into(),
        program: String::new(),
        created: String::new(),
        state: if outcome.is_done() { TaskState::Done } else { TaskState::Incomplete },
        why: outcome.why().map(str::to_owned),
        spend: Some(outcome.spend),
    })
}

async fn wait(
    workflow: &Handle,
    task: &str,
    may_ask: bool,
    executor: &Executor,
) -> Result<Outcome> {
    executor.tell(Event::Sent(task));
    let cancelled = async {
        executor.cancel.cancelled().await;
        workflow.cancel(Default::default()).await.map_err(failed)?;
        // With no worker on the queue, nothing acts on the cancel until one comes.
        tokio::time::sleep(PATIENCE).await;
        Result::<Ended>::Ok(Outcome::from(Halt::Cancelled).into())
    };
    let Ended { outcome, log } = tokio::select! {
        biased;
        ended = ending(workflow, task) => ended?,
        ended = cancelled => ended?,
        never = relay_questions(workflow, executor), if may_ask => never,
    };
    executor.tell(Event::Log(&log));
    Ok(Outcome { task: Some(task.into()), ..outcome })
}

/// A call to a server that is down fails sooner than this.
const LONGEST_FAILURE: Duration = Duration::from_secs(90);

async fn ending(workflow: &Handle, task: &str) -> Result<Ended> {
    let mut reached = Instant::now();
    loop {
        let asked = Instant::now();
        match workflow.get_result(Default::default()).await {
            Ok(reply) => return Ok(reply?),
            Err(
                WorkflowGetResultError::Cancelled { .. }
                | WorkflowGetResultError::Terminated { .. },
            ) => {
                return Ok(Outcome::from(Halt::Cancelled).into());
            }
            Err(WorkflowGetResultError::NotFound(_)) => {
                return Err(Error::new(
                    ErrorKind::NotFound,
                    format!("Temporal has no task {task}"),
                )
                .with_help("check the id and TEMPORAL_NAMESPACE"));
            }
            // The time that a call spent waiting on a server that answered is no outage.
            Err(WorkflowGetResultError::Rpc(_))
                if asked.duration_since(reached) < LONGEST_OUTAGE =>
            {
                reached = if asked.elapsed() > LONGEST_FAILURE { Instant::now() } else { reached };
                tokio::time::sleep(POLL).await;
            }
            Err(why) => {
                return Err(failed(why)
                    .with_help(format!("it may still be running: subharness attach {task}")));
            }
        }
    }
}

async fn relay_questions(workflow: &Handle, executor: &Executor) -> ! {
    let mut told = String::new();
    loop {
        tokio::time::sleep(POLL).await;
        if let Ok(Some(open)) = workflow.query(Remote::question, (), Default::default()).await
            && open.id != told
        {
            executor.tell(Event::Asked(&open.id, &open.text));
            told = open.id;
        }
    }
}
