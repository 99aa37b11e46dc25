//! Sending work to a task queue.

use super::connection::{connect, through_an_outage};
use super::messages::{ID_PREFIX, LARGEST, Request, Wanted, is_repeatable};
use super::waiting::wait;
use super::workflow::Remote;
use crate::rules::admission::{self, Role};
use crate::rules::digest::Digest;
use crate::rules::entry::Entry;
use crate::rules::error::{Error, Result};
use crate::rules::flow::Flow;
use crate::rules::json::{Input, compact_size};
use crate::rules::mode::Mode;
use crate::rules::outcome::{Halt, Outcome};
use crate::rules::program::Program;
use crate::store::settings::Settings;
use crate::store::sharing;
use crate::system::disk::{self, Durability};
use crate::system::random::random_bytes;
use crate::tasks::consent;
use crate::tasks::executor::Executor;
use crate::tasks::job::Job;
use crate::tasks::packages;
use crate::tasks::prepare::check_input;
use crate::tasks::services::Services;
use std::time::Duration;
use temporalio_client::errors::WorkflowStartError;
use temporalio_client::{Client, WorkflowIdReusePolicy, WorkflowStartOptions};

/// A program that was pushed this recently is taken to be in the registry still.
const PUSHED_FOR: Duration = Duration::from_secs(3600);

pub struct Sender<'a> {
    pub services: &'a Services,
    pub queue: &'a str,
    pub job: &'a Job,
    pub executor: &'a Executor,
}

/// A program that the sender's person has agreed to, in this mode.
struct Agreed {
    program: Program,
    mode: Mode,
}

impl Sender<'_> {
    pub async fn run(self, program: &Program) -> Result<Outcome> {
        let capped = self.executor.clone().compile_within(&self.job.limits);
        check_input(self.services, program, &self.job.input, &capped).await?;
        let agreed = [self.seek_consent(program.clone()).await?];
        self.send(&agreed, self.request(&agreed, &self.job.input)).await
    }

    pub async fn flow(
        self,
        flow: &Flow,
        load: impl Fn(&str) -> Result<Program>,
    ) -> Result<Outcome> {
        let mut agreed = Vec::new();
        for (number, step) in flow.steps.iter().enumerate() {
            let in_this_step = |error: Error| error.in_step(number);
            let program = load(&step.subject).map_err(in_this_step)?;
            agreed.push(self.seek_consent(program).await.map_err(in_this_step)?);
        }
        let mut request = self.request(&agreed, &flow.text);
        request.flow = Some(flow.only_last);
        self.send(&agreed, request).await
    }

    async fn seek_consent(&self, program: Program) -> Result<Agreed> {
        let Self { services, job, executor, .. } = *self;
        let program = packages::lock(services.home(), &program, job, executor).await?;
        admission::check(&program, Role::Program)?;
        if !job.landing().is_direct() {
            let message = "a worker's files are its own, so remote work has no draft here";
            return Err(Error::invalid(message).with_help("put `atomic = true` in the manifest"));
        }
        let workspace = job.workspace_for(&program)?;
        let agreed = consent::seek(services, &program, job, workspace.as_deref(), executor).await?;
        Ok(Agreed { program, mode: agreed.mode })
    }

    fn request(&self, agreed: &[Agreed], input: &Input) -> Request {
        let mut request = Request {
            format: disk::FORMAT,
            programs: Vec::new(),
            input: input.text().to_owned(),
            stdin: input.stdin().map(|bytes| bytes.to_vec()),
            flow: None,
            arguments: self.job.arguments.clone(),
            limits: self.job.limits,
            long_way: !self.job.no_long_way,
            can_ask: false,
            is_repeatable: true,
        };
        for Agreed { program, mode } in agreed {
            let name = program.name().into();
            request.programs.push(Wanted { name, digest: program.digest(), mode: *mode });
            let has_questions = program.ceiling().whitelist.covers(&Entry::Ask);
            request.can_ask |=
                *mode == Mode::Prompt || (has_questions && self.executor.prompts.can_ask());
            request.is_repeatable &= is_repeatable(program, *mode);
        }
        request
    }

    async fn send(&self, agreed: &[Agreed], request: Request) -> Result<Outcome> {
        if compact_size(&serde_json::json!(request)) > LARGEST {
            let message =
                format!("the input is over the limit of {LARGEST} bytes for a remote run");
            let help = "put bulk data where the workers can read or fetch it, and pass its name";
            return Err(Error::invalid(message).with_help(help));
        }
        let reaching = async {
            for Agreed { program, .. } in agreed {
                publish(&self.services.settings, program).await?;
            }
            connect().await
        };
        let Some(reached) = self.executor.cancel.run_until_cancelled(reaching).await else {
            return Ok(Halt::Cancelled.into());
        };
        let client = reached?;
        let task = format!("{ID_PREFIX}{}", hex::encode(random_bytes::<10>()));
        through_an_outage(|| self.start(&client, &task, &request)).await?;
        wait(&client.get_workflow_handle(&task), &task, request.can_ask, self.executor).await
    }

    async fn start(
        &self,
        client: &Client,
        task: &str,
        request: &Request,
    ) -> Result<(), WorkflowStartError> {
        // A start whose answer was lost must not become a second run.
        let options = WorkflowStartOptions::new(self.queue, task)
            .id_reuse_policy(WorkflowIdReusePolicy::RejectDuplicate);
        match client.start_workflow(Remote::run, request.clone(), options.build()).await {
            Ok(_) | Err(WorkflowStartError::AlreadyStarted { .. }) => Ok(()),
            Err(why) => Err(why),
        }
    }
}

/// Puts a program where workers fetch it from. A mark in the cache saves asking each time.
async fn publish(settings: &Settings, program: &Program) -> Result<()> {
    let Some(repository) = &settings.registry else { return Ok(()) };
    let reference = format!("{repository}:sha256-{}", program.digest().hex());
    let mark = settings.home.cache.join("pushed").join(Digest::of(&reference).hex());
    if disk::age(&mark).is_none_or(|age| age > PUSHED_FOR) {
        sharing::push(settings, program, &reference, false).await?;
        let _ = disk::replace(&mark, b"", Durability::Unsynced);
    }
    Ok(())
}
