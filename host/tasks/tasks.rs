//! Spawning, attaching and cancelling tasks.

use super::attach::Attach;
use super::family::Parent;
use super::host::Host;
use super::job::{Executor, Job};
use crate::capabilities::files::workspace::Workspace;
use crate::gate::Event;
use crate::rules::error::{Error, ErrorKind, Result};
use crate::rules::json::Input;
use crate::rules::limits::Limit;
use crate::rules::outcome::{Halt, Outcome};
use crate::rules::program::Program;
use crate::store::meta::Meta;
use crate::store::tasks::{Task, TaskSummary, Tasks};
use crate::system::disk;
use crate::system::disk::Durability;
use crate::system::threads::off_thread;
use crate::wasm::admission::Admitted;
use crate::wasm::linker::Role;
use rayon::prelude::*;
use std::fs::File;
use std::slice;
use std::time::Duration;

const LOCK_POLL: Duration = Duration::from_millis(20);

/// `None` if the executor is cancelled first.
async fn wait_for_lock(task: &Task, executor: &Executor) -> Result<Option<File>> {
    for waited in 1.. {
        match task.try_lock()? {
            None if !executor.cancel.is_cancelled() => tokio::time::sleep(LOCK_POLL).await,
            lock => return Ok(lock),
        }
        if waited == 5 {
            executor.tell(Event::Waiting);
        }
    }
    Ok(None)
}

/// Ends when the task is cancelled from another process.
pub(super) async fn cancelled_elsewhere(task: Option<&Task>) {
    let Some(task) = task else { return std::future::pending().await };
    while !task.is_cancelled() {
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}

fn misfit(program: &Program, why: String) -> Error {
    Error::invalid(format!("the input does not fit the schema of {}: {why}", program.name()))
        .with_help("`subharness inspect` shows the input that it takes")
}

pub(super) async fn check_input(program: &Program, input: &Input) -> Result<()> {
    let Some(schema) = program.manifest().input.clone() else { return Ok(()) };
    if schema.is_quick_on(input.text().len()) {
        return schema.check(input.value()).map_err(|why| misfit(program, why));
    }
    let (input, time) = (input.clone(), program.ceiling().limits.get(Limit::Time));
    let checked = off_thread(move || schema.check(input.value()));
    match tokio::time::timeout(Duration::from_millis(time), checked).await {
        Ok(fits) => fits.map_err(|why| misfit(program, why)),
        Err(_) => Err(Error::invalid(format!(
            "checking the input against the schema of {} took its whole time limit of {}",
            program.name(),
            Limit::Time.show(time)
        ))
        .with_help("give it a smaller input, or a simpler schema")),
    }
}

/// An ordinary WIT function has types of its own, whatever the manifest says.
pub(super) fn check_arguments(admitted: &Admitted, input: &Input) -> Result<()> {
    let arguments = admitted.function().map(|function| function.arguments(input.value()));
    arguments.transpose().map(drop).map_err(|why| misfit(admitted.program(), format!("{why:#}")))
}

impl Host {
    pub(super) fn task_store(&self) -> Tasks {
        Tasks::of(&self.settings().home)
    }

    /// Everything that can refuse a job, before anything is stored or any of the program runs.
    pub(super) async fn prepare(
        &self,
        program: &Program,
        job: &Job,
        executor: &Executor,
    ) -> Result<(Meta, Admitted)> {
        self.check(program)?;
        check_input(program, &job.input).await?;
        let meta = self.settle(program, job, executor).await?;
        meta.mode.check(&*executor.prompts)?;
        let admitted = self.admit_as(program, Role::Program, executor).await?;
        check_arguments(&admitted, &job.input).map(|()| (meta, admitted))
    }

    /// Fixes the workspace, the consent, the mode and the limits.
    pub(super) async fn settle(
        &self,
        program: &Program,
        job: &Job,
        executor: &Executor,
    ) -> Result<Meta> {
        let workspace = Self::workspace_for(program, job)?;
        workspace
            .iter()
            .try_for_each(|root| Workspace::open(root, &self.settings().home).map(drop))?;
        if job.reach(program).runs_native_code() {
            self.level_for(program.name(), job.unconfined).await?;
        }
        let (mode, stored_approval) =
            self.seek_consent(program, job, workspace.as_deref(), executor).await?;
        Ok(Meta {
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
            seed: hex::encode(crate::system::random::random_bytes::<32>()),
            tests: job.tests.clone(),
            relations: job.relations.clone(),
        })
    }

    /// Spawns a task and executes it. An `Err` means that none of the program ran.
    pub async fn run(&self, program: &Program, job: &Job, executor: &Executor) -> Result<Outcome> {
        #[cfg(feature = "worker")]
        if let Some(queue) = &job.queue {
            return Box::pin(self.send_run(queue, program, job, executor)).await;
        }
        let Some(prepared) =
            executor.cancel.run_until_cancelled(self.prepare(program, job, executor)).await
        else {
            return Ok(Halt::Cancelled.into());
        };
        let (meta, admitted) = prepared?;
        let task = (!job.unrecorded)
            .then(|| self.task_store().create(&meta, slice::from_ref(program), &job.input))
            .transpose()?;
        let task = task.as_ref().map(|(task, _lock)| task);
        let outcome =
            Attach::new(self, executor, task, &meta, &admitted, &job.input).finish().await;
        if task.is_some() {
            // What is not pruned now is pruned by a later run.
            let _ = self.task_store().prune(self.settings().keep_days);
        }
        outcome
    }

    /// Checks a job and stores it as a task, for [`Host::attach`] to execute. Gives its id.
    pub async fn spawn(&self, program: &Program, job: &Job, executor: &Executor) -> Result<String> {
        if job.queue.is_some() {
            return Err(Error::invalid("a remote job starts at once, and cannot be spawned")
                .with_help("run it"));
        } else if job.unrecorded {
            return Err(Error::invalid("a task that is not recorded could never be attached")
                .with_help("run it, or let it be recorded"));
        }
        let (meta, _) = self.prepare(program, job, executor).await?;
        let (task, _lock) =
            self.task_store().create(&meta, slice::from_ref(program), &job.input)?;
        task.sync().map(|()| task.id)
    }

    /// Executes a task that was spawned, or finishes one whose executor died. If another process is
    /// executing it, waits for that. A task that has ended gives its outcome again.
    pub async fn attach(&self, task: &str, executor: &Executor) -> Result<Outcome> {
        #[cfg(feature = "worker")]
        if super::remote::is_remote(task) {
            return Box::pin(super::remote::attach(task, executor)).await;
        }
        self.attach_under(None, &self.task_store().find(task)?, executor).await
    }

    pub(super) async fn attach_under(
        &self,
        parent: Option<&Parent>,
        task: &Task,
        executor: &Executor,
    ) -> Result<Outcome> {
        let Some(_lock) = wait_for_lock(task, executor).await? else {
            return Ok(Outcome { task: Some(task.id.clone()), ..Halt::Cancelled.into() });
        };
        if let Some(outcome) = task.result()? {
            // If that spends the parent's budget, its next check says so.
            let _ = parent.map(|parent| parent.budget.absorb(outcome.spend));
            return Ok(outcome);
        }
        let meta = task.meta()?;
        meta.mode.check(&*executor.prompts).map_err(|refusal| {
            refusal.with_help(
                "attach it at a terminal: a task keeps the mode that it was spawned with",
            )
        })?;
        if meta.relations.flow.is_some() {
            return Box::pin(self.resume_flow(task, &meta, executor)).await;
        }
        let (program, input) = (task.program(0, &meta)?, task.input()?);
        self.check_still_approved(&program, &meta)?;
        let admitted = self.admit_as(&program, Role::Program, executor).await?;
        let attach = Attach::new(self, executor, Some(task), &meta, &admitted, &input);
        Attach { journal: Attach::journal_of(task)?, parent, ..attach }.finish().await
    }

    pub(super) fn check_still_approved(&self, program: &Program, meta: &Meta) -> Result<()> {
        if meta.stored_approval && self.approval(program, meta.workspace.as_deref())?.is_none() {
            let message =
                format!("the approval of {} was revoked after this task was spawned", meta.program);
            return Err(Error::new(ErrorKind::NotApproved, message)
                .with_help("approve it again, or cancel the task"));
        }
        Ok(())
    }

    /// Ends a task, in whichever process is executing it, and gives its state a moment later.
    pub async fn cancel(&self, task: &str) -> Result<TaskSummary> {
        #[cfg(feature = "worker")]
        if super::remote::is_remote(task) {
            return Box::pin(super::remote::cancel(task)).await;
        }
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
