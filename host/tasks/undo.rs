//! Taking back the file changes of a task, and of the tasks that it started.

use crate::capabilities::files::workspace::{Changes, Ledger, Undo, Workspace};
use crate::capabilities::programs::CalleeChanges;
use crate::gate::journal::{History, Journal};
use crate::rules::error::{Error, ErrorKind, Result};
use crate::rules::path::WorkPath;
use crate::rules::secrets::Secrets;
use crate::rules::text::some_of;
use crate::store::home::Home;
use crate::store::tasks::{Task, Tasks};
use std::fs::File;
use std::sync::Arc;

fn conflict(message: String, help: &str) -> Error {
    Error::new(ErrorKind::Conflict, message).with_help(help)
}

/// The changes of a stored task, whose lock the caller holds. `None` if it could have made none.
pub fn changes_of(home: &Home, task: &Task, history: &History) -> Result<Option<Changes>> {
    let Some(root) = task.meta()?.workspace else { return Ok(None) };
    if history.records.is_empty() {
        return Ok(None);
    }
    let workspace = Arc::new(Workspace::open(&root, home)?);
    // An undo records only paths, which are never scrubbed.
    let journal = Arc::new(Journal::open(&task.journal(), history, Secrets::default())?);
    let ledger = Ledger::from_records(&history.records);
    Ok(Some(Changes::new(workspace, journal, ledger, Some(task.originals()))))
}

/// Stored tasks that changed files, oldest first, each locked against being attached.
#[derive(Default)]
struct LockedTasks(Vec<(Changes, File)>);

impl LockedTasks {
    /// Adds a task and all that it started.
    fn add(&mut self, home: &Home, task: &Task) -> Result<()> {
        let Some(lock) = task.try_lock()? else {
            let message = format!("task {} is still running", task.id);
            return Err(conflict(message, "wait for it, or cancel it"));
        };
        if let Some(changes) = changes_of(home, task, &History::read(&task.journal())?)? {
            self.0.push((changes, lock));
        }
        for child in task.children()? {
            self.add(home, &child)?;
        }
        Ok(())
    }

    fn latest_first(&self) -> Vec<&Changes> {
        self.0.iter().rev().map(|(changes, _lock)| changes).collect()
    }
}

pub fn undo(home: &Home, task: &str, overwrite: bool) -> Result<Vec<WorkPath>> {
    let mut tasks = LockedTasks::default();
    tasks.add(home, &Tasks::of(home).find(task)?)?;
    let undo = Undo(tasks.latest_first());
    let changed = undo.changed_files();
    if overwrite {
        undo.overwrite()?;
    } else {
        let conflicts = undo.conflicts();
        if !conflicts.is_empty() {
            let paths = some_of(conflicts);
            let message =
                format!("nothing was undone, since {paths} changed after the task left it");
            return Err(conflict(message, "move that work aside, or overwrite it with --force"));
        }
    }
    let left = undo.run()?;
    if !left.is_empty() {
        let message = format!("not all was undone: it {}", some_of(left));
        return Err(conflict(message, "check what is in the way, and undo again with --force"));
    }
    Ok(changed.into_iter().collect())
}

/// Takes back what a run that is under way, and its callees, have changed. Gives a line for
/// whatever stays changed.
pub(super) fn put_back(
    home: &Home,
    own: Option<&Changes>,
    callees: Vec<CalleeChanges>,
) -> Result<Vec<String>> {
    let mut left = Vec::new();
    let mut tasks = LockedTasks::default();
    for callee in callees {
        if let Some(task) = &callee.task {
            tasks.add(home, &Tasks::of(home).find(task)?)?;
            continue;
        }
        for path in callee.files {
            left.push(format!("a callee changed {path}, and no task was recorded"));
        }
    }
    let mut latest_first = tasks.latest_first();
    latest_first.extend(own);
    left.extend(Undo(latest_first).run()?);
    Ok(left)
}
