//! Spawning, attaching and cancelling tasks.

use super::attach::Attach;
use super::host::Host;
use super::job::{Executor, Job};
use crate::backends::disk::{self, Durability};
use crate::backends::store::tasks::{Meta, Task, TaskSummary, Tasks};
use crate::backends::workspace::Workspace;
use crate::rules::error::{Error, ErrorKind, Result};
use crate::rules::outcome::{Halt, Outcome};
use crate::rules::program::Program;
use crate::sandbox::admission::Admitted;
use crate::sandbox::gate::Event;
use crate::sandbox::linker::Role;
use rayon::prelude::*;
use std::time::Duration;

const LOCK_POLL: Duration = Duration::from_millis(20);

impl Host {
    pub(super) fn task_store(&self) -> Tasks {
        Tasks::of(&self.settings().home)
    }

    /// Everything that can refuse a job, before anything is stored or any of the program runs.
    async fn prepare(
        &self,
        program: &Program,
        job: &Job,
        executor: &Executor,
    ) -> Result<(Meta, Admitted)> {
        self.check(program)?;
        if let Some(schema) = &program.manifest().input {
            schema.check(job.input.value()).map_err(|why| {
                Error::invalid(format!(
                    "the input does not fit the schema of {}: {why}",
                    program.name()
                ))
                .with_help("`subharness inspect` shows the input that it takes")
            })?;
        }
        let workspace = Self::workspace_for(program, job)?;
        workspace
            .iter()
            .try_for_each(|root| Workspace::open(root, &self.settings().home).map(drop))?;
        if program.ceiling().whitelist.runs_native_code() {
            self.level_for(program.name(), job.unconfined).await?;
        }
        let (mode, stored_approval) =
            self.seek_consent(program, job, workspace.as_deref(), executor).await?;
        mode.check(&*executor.prompts)?;
        let meta = Meta {
            program: program.name().to_owned(),
            digest: program.digest(),
            created: disk::now(),
            workspace,
            mode,
            limits: program.ceiling().limits.lowered_by(&job.limits),
            long_way: !job.no_long_way,
            unconfined: job.unconfined,
            arguments: job.arguments.clone(),
            stored_approval,
            seed: hex::encode(crate::backends::random::<32>()),
            tests: job.tests.clone(),
        };
        Ok((meta, self.admit_as(program, Role::Program, executor).await?))
    }

    /// Spawns a task and executes it. An `Err` means that none of the program ran.
    pub async fn run(&self, program: &Program, job: &Job, executor: &Executor) -> Result<Outcome> {
        let Some(prepared) =
            executor.cancel.run_until_cancelled(self.prepare(program, job, executor)).await
        else {
            return Ok(Halt::Cancelled.into());
        };
        let (meta, admitted) = prepared?;
        let task = (!job.unrecorded)
            .then(|| self.task_store().create(&meta, program, &job.input))
            .transpose()?;
        let task = task.as_ref().map(|(task, _lock)| task);
        let attach = Attach {
            host: self,
            executor,
            task,
            meta: &meta,
            admitted: &admitted,
            input: &job.input,
            journal: Default::default(),
            is_replay: false,
        };
        let outcome = attach.finish().await;
        if task.is_some() {
            // What is not pruned now is pruned by a later run.
            let _ = self.task_store().prune(self.settings().keep_days);
        }
        outcome
    }

    /// Checks a job and stores it as a task, for [`Host::attach`] to execute. Gives its id.
    pub async fn spawn(&self, program: &Program, job: &Job, executor: &Executor) -> Result<String> {
        if job.unrecorded {
            return Err(Error::invalid("a task that is not recorded could never be attached")
                .with_help("run it, or let it be recorded"));
        }
        let (meta, _) = self.prepare(program, job, executor).await?;
        let (task, _lock) = self.task_store().create(&meta, program, &job.input)?;
        task.sync().map(|()| task.id)
    }

    /// Executes a task that was spawned, or finishes one whose executor died. If another process is
    /// executing it, waits for that. A task that has ended gives its outcome again.
    pub async fn attach(&self, task: &str, executor: &Executor) -> Result<Outcome> {
        let task = self.task_store().find(task)?;
        let mut waited = 0;
        let _lock = loop {
            match task.try_lock()? {
                Some(lock) => break lock,
                None if executor.cancel.is_cancelled() => {
                    return Ok(Outcome { task: Some(task.id), ..Halt::Cancelled.into() });
                }
                None => tokio::time::sleep(LOCK_POLL).await,
            }
            waited += 1;
            if waited == 5 {
                executor.tell(Event::Waiting);
            }
        };
        if let Some(outcome) = task.result()? {
            return Ok(outcome);
        }
        let meta = task.meta()?;
        meta.mode.check(&*executor.prompts).map_err(|refusal| {
            refusal.with_help(
                "attach it at a terminal: a task keeps the mode that it was spawned with",
            )
        })?;
        let (program, input) = (task.program(&meta)?, task.input()?);
        if meta.stored_approval && self.approval(&program, meta.workspace.as_deref())?.is_none() {
            return Err(Error::new(
                ErrorKind::NotApproved,
                format!("the approval of {} was revoked after this task was spawned", meta.program),
            )
            .with_help("approve it again, or cancel the task"));
        }
        let admitted = self.admit_as(&program, Role::Program, executor).await?;
        let journal = Attach::journal_of(&task)?;
        Attach {
            host: self,
            executor,
            task: Some(&task),
            meta: &meta,
            admitted: &admitted,
            input: &input,
            journal,
            is_replay: false,
        }
        .finish()
        .await
    }

    /// Ends a task, in whichever process is executing it, and gives its state a moment later.
    pub async fn cancel(&self, task: &str) -> Result<TaskSummary> {
        let task = self.task_store().find(task)?;
        if task.result()?.is_none() {
            task.ask_to_cancel()?;
        }
        for _ in 0..250 {
            if let Some(_lock) = task.try_lock()? {
                if task.result()?.is_none() {
                    task.record(
                        &Outcome { task: Some(task.id.clone()), ..Halt::Cancelled.into() },
                        Durability::Synced,
                    )?;
                }
                break;
            }
            tokio::time::sleep(LOCK_POLL).await;
        }
        Ok(task.summary())
    }

    /// The newest tasks, newest first.
    pub fn tasks(&self, most: usize) -> Result<Vec<TaskSummary>> {
        let newest: Vec<Task> = self.task_store().all()?.into_iter().rev().take(most).collect();
        Ok(newest.par_iter().map(Task::summary).collect())
    }
}
