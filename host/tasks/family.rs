//! Tasks that another task starts: a program's callees, and a flow's steps.

use super::attach::Attach;
use super::host::Host;
use super::job::{Executor, Job};
use super::tasks::{check_arguments, check_input};
use crate::capabilities::test_runs::Tester;
use crate::gate::budget::Budget;
use crate::gate::fault::Fault;
use crate::gate::{Callees, Gate};
use crate::rules::error::{Error, ErrorKind, Result};
use crate::rules::json::Input;
use crate::rules::outcome::{Denial, Halt, Outcome, Stop};
use crate::rules::program::Program;
use crate::store::meta::{Meta, Relations};
use crate::store::tasks::Task;
use crate::system::disk;
use crate::system::disk::Durability;
use crate::wasm::linker::Role;
use std::fs::File;
use std::slice;
use std::sync::Arc;

/// How many callers may stand above a program.
const DEEPEST: usize = 8;

/// What a child shares with the task that started it.
pub(super) struct Parent {
    pub task: Option<Task>,
    pub budget: Arc<Budget>,
    pub tester: Option<Arc<Tester>>,
}

impl Parent {
    /// The child that was started under this key before a crash.
    pub fn earlier_child(&self, key: &str) -> Result<Option<Task>> {
        match self.task.as_ref().map(|task| task.child(key)).transpose()?.flatten() {
            Some(child) if !child.is_kept() => {
                let message =
                    format!("task {} was a part of this one, and has been removed", child.id);
                Err(Error::new(ErrorKind::NotFound, message)
                    .with_help("cancel this task, and start the work again"))
            }
            child => Ok(child),
        }
    }
}

/// Ends a child whose parent stops waiting for it, so that it does not look like a crash.
struct Abandoned<'a>(Option<&'a Task>);

impl Drop for Abandoned<'_> {
    fn drop(&mut self) {
        if let Some(task) = self.0 {
            let outcome = Outcome::stopped(Stop::Cancelled, "the task that started it has ended");
            let _ = task
                .record(&Outcome { task: Some(task.id.clone()), ..outcome }, Durability::Unsynced);
        }
    }
}

impl Host {
    /// Stores a child, locked. The parent learns of it before it runs, so it is never started twice.
    pub(super) fn beget(
        &self,
        parent: &Parent,
        key: &str,
        meta: &Meta,
        program: &Program,
        input: &Input,
    ) -> Result<Option<(Task, File)>> {
        let Some(parent) = &parent.task else { return Ok(None) };
        let relations = Relations { parent: Some(parent.id.clone()), ..meta.relations.clone() };
        let meta = Meta { relations, created: disk::now(), ..meta.clone() };
        let (child, lock) = self.task_store().create(&meta, slice::from_ref(program), input)?;
        if parent.baseline().exists() {
            std::fs::copy(parent.baseline(), child.baseline())
                .map_err(Error::io("write", &child.baseline()))?;
        }
        if meta.relations.reach(program).is_consequential() {
            child.sync()?;
            parent.adopt(key, &child, Durability::Synced).and_then(|()| parent.sync())?;
        } else {
            parent.adopt(key, &child, Durability::Unsynced)?;
        }
        Ok(Some((child, lock)))
    }

    /// Runs a child to its end, or finishes the one that a crash interrupted.
    pub(super) async fn run_child(
        &self,
        parent: &Parent,
        key: &str,
        meta: &Meta,
        program: &Program,
        input: &Input,
        executor: &Executor,
    ) -> Result<Outcome> {
        if let Some(child) = parent.earlier_child(key)? {
            return self.attach_under(Some(parent), &child, executor).await;
        }
        check_input(program, input).await?;
        self.check_still_approved(program, meta)?;
        let paused = parent.budget.pause();
        let admitted = self.admit_as(program, Role::Program, executor).await?;
        drop(paused);
        check_arguments(&admitted, input)?;
        let child = self.beget(parent, key, meta, program, input)?;
        let task = child.as_ref().map(|(task, _lock)| task);
        let mut abandoned = Abandoned(task);
        let attach = Attach::new(self, executor, task, meta, &admitted, input);
        let outcome = Attach { parent: Some(parent), ..attach }.finish().await;
        abandoned.0 = None;
        outcome
    }
}

/// A task whose whitelist has a `call:` entry.
pub(super) struct Caller {
    pub host: Host,
    pub executor: Executor,
    pub task: Option<Task>,
    pub meta: Meta,
}

impl Caller {
    async fn settle(&self, gate: &Gate, program: &Program) -> Result<Meta> {
        let (own, depth) = (&self.meta, self.meta.relations.depth.unwrap_or(0) + 1);
        if depth > DEEPEST {
            return Err(Error::invalid(format!(
                "programs call programs to a depth of {DEEPEST} at most"
            )));
        }
        let job = Job {
            dir: own.workspace.clone(),
            limits: own.limits,
            no_long_way: !own.long_way,
            unconfined: own.unconfined,
            tests: own.tests.clone(),
            relations: Relations {
                depth: Some(depth),
                within: Some((*gate.whitelist).clone()),
                ..Relations::default()
            },
            ..Job::new()
        };
        // Only a stored approval will do: a person who is asked in mid-run is likely to wave it on.
        let meta = self.host.settle(program, &job, &Executor::new()).await?;
        let stored = self
            .host
            .approval(program, meta.workspace.as_deref())?
            .and_then(|approval| approval.mode);
        let mode = stored.map_or(own.mode, |stored| stored.stricter(own.mode));
        mode.check(&*self.executor.prompts).map(|()| Meta { mode, ..meta })
    }
}

#[async_trait::async_trait]
impl Callees for Caller {
    async fn run(
        &self,
        gate: &Gate,
        key: &str,
        name: &str,
        input: Input,
    ) -> Result<Outcome, Fault> {
        let run = &gate.run;
        let parent = Parent {
            task: self.task.clone(),
            budget: run.budget.clone(),
            tester: run.tester.clone(),
        };
        let called = async {
            let program = self.host.load_saved(name)?;
            let meta = self.settle(gate, &program).await?;
            // A caller that is recovered must get as far as this call again.
            if meta.relations.reach(&program).is_consequential() {
                run.journal.sync()?
            } else {
                run.journal.flush()?
            }
            self.host.run_child(&parent, key, &meta, &program, &input, &self.executor).await
        };
        let outcome = called.await.map_err(|refusal: Error| match refusal.kind() {
            ErrorKind::NotApproved | ErrorKind::NobodyToAsk => Fault::Denied(Denial {
                call: format!("call the program {name}"),
                entry: None,
                reason: refusal.to_string(),
            }),
            ErrorKind::Io => refusal.into(),
            _ => Fault::Failed(refusal.to_string()),
        })?;
        let what = || format!("a call that {name} made");
        match outcome.stop {
            Stop::Declined => Err(Halt::Declined(what()).into()),
            Stop::Question => Err(Halt::Unanswered(what()).into()),
            Stop::NeedsLook => {
                Err(Halt::NeedsLook(format!("in {name}, {}", outcome.why().unwrap_or_default()))
                    .into())
            }
            _ => Ok(outcome),
        }
    }
}
