//! Tasks that another task starts: a program's callees, and a flow's steps.

use super::assignment::{Assignment, Parent};
use super::executor::Executor;
use super::prepare::{check_arguments, check_input};
use super::resume::attach_child;
use super::services::Services;
use super::{consent, live, packages};
use crate::rules::admission::Role;
use crate::rules::error::{Error, ErrorKind, Result};
use crate::rules::json::Input;
use crate::rules::outcome::{Outcome, Stop};
use crate::rules::program::Program;
use crate::store::tasks::Task;
use crate::store::tasks::meta::Meta;
use crate::system::disk::{self, Durability, Lock};
use std::slice;
use std::sync::Arc;

pub struct Child<'a> {
    /// What its parent knows it by. It is the same when a recovered parent gets this far again.
    pub key: &'a str,
    pub meta: &'a Meta,
    pub program: &'a Program,
    pub input: &'a Input,
}

/// The child that was started under this key before a crash.
pub fn earlier_child(parent: &Parent, key: &str) -> Result<Option<Task>> {
    let Some(task) = &parent.task else { return Ok(None) };
    let Some(child) = task.child(key)? else { return Ok(None) };
    if !child.is_kept() {
        let message = format!("task {} was a part of this one, and has been removed", child.id);
        let help = "cancel this task, and start the work again";
        return Err(Error::new(ErrorKind::NotFound, message).with_help(help));
    }
    Ok(Some(child))
}

/// Stores a child, locked, if its parent is recorded. The parent learns of it before it runs, so it
/// is never started twice.
pub fn spawn_child(
    services: &Services,
    parent: &Parent,
    child: &Child<'_>,
) -> Result<Option<(Task, Lock)>> {
    let Some(parent) = &parent.task else { return Ok(None) };
    let mut meta = child.meta.clone();
    meta.relations.parent = Some(parent.id.clone());
    meta.created = disk::now();
    let (task, lock) =
        services.tasks().create(&meta, slice::from_ref(child.program), child.input)?;
    // If it is ever attached by itself, it still holds the tests to how its parent found them.
    if parent.baseline().exists() {
        let copy = task.baseline();
        std::fs::copy(parent.baseline(), &copy).map_err(Error::io("write", &copy))?;
    }
    if meta.relations.reach(child.program).is_consequential() {
        task.sync()?;
        parent.adopt(child.key, &task, Durability::Synced)?;
        parent.sync()?;
    } else {
        parent.adopt(child.key, &task, Durability::Unsynced)?;
    }
    Ok(Some((task, lock)))
}

/// Runs a child to its end, or finishes the one that a crash interrupted.
pub async fn run_child(
    services: &Arc<Services>,
    parent: &Parent,
    child: &Child<'_>,
    executor: &Executor,
) -> Result<Outcome> {
    if let Some(task) = earlier_child(parent, child.key)? {
        return attach_child(services, &task, Some(parent), executor).await;
    }
    check_input(services, child.program, child.input, executor).await?;
    consent::check_not_revoked(services.home(), child.program, child.meta)?;
    let paused = parent.budget.pause();
    packages::fetch_again(services.home(), child.program, executor).await?;
    let admitted = services.admit(child.program, Role::Program, executor).await?;
    packages::compile_once(services, &admitted, child.meta.unconfined, executor).await?;
    drop(paused);
    check_arguments(&admitted, child.input)?;

    let locked_task = spawn_child(services, parent, child)?;
    let task = locked_task.as_ref().map(|(task, _lock)| task);
    let assignment = Assignment {
        services,
        executor,
        task,
        meta: child.meta,
        admitted: &admitted,
        input: child.input,
        parent: Some(parent),
    };
    let mut if_abandoned = EndOnDrop(task);
    let outcome = live::start(&assignment).await;
    if_abandoned.0 = None;
    outcome
}

/// Ends a child whose parent stops waiting for it, so that it does not look like a crash.
struct EndOnDrop<'a>(Option<&'a Task>);

impl Drop for EndOnDrop<'_> {
    fn drop(&mut self) {
        let Some(task) = self.0 else { return };
        let mut outcome = Outcome::stopped(Stop::Cancelled, "the task that started it has ended");
        outcome.task = Some(task.id.clone());
        let _ = task.record(&outcome, Durability::Unsynced);
    }
}
