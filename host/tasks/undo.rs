//! Taking back the file changes of a task, and of the tasks that it started.

use super::apply::{finish_interrupted, take_turn};
use super::stored_changes::{FileReport, open_ledger, owner_of_draft};
use crate::capabilities::files::drafts::OnConflict;
use crate::capabilities::files::landing::{Ledger, Undo, Undone, Why};
use crate::capabilities::files::workspace::Store;
use crate::capabilities::programs::CalleeChanges;
use crate::gate::journal::History;
use crate::gate::record::Record;
use crate::rules::error::{Error, ErrorKind, Result};
use crate::rules::net_change::changed_files;
use crate::rules::path::WorkPath;
use crate::rules::text::some_of;
use crate::store::home::Home;
use crate::store::tasks::{Task, Tasks};
use crate::system::disk::{self, Durability, Lock};
use std::collections::BTreeSet;
use std::sync::Arc;

/// More than a journal takes to say that one edit is undone.
const ROOM_FOR_AN_EDIT: usize = 32;

fn conflict(message: String, help: &str) -> Error {
    Error::new(ErrorKind::Conflict, message).with_help(help)
}

/// Stored tasks that may have changed files, oldest first, each locked against being attached.
#[derive(Default)]
struct LockedTasks {
    ledgers: Vec<Arc<Ledger>>,
    _locks: Vec<Lock>,
}

impl LockedTasks {
    /// Adds a task and all that it started.
    fn add(&mut self, home: &Home, task: &Task) -> Result<()> {
        let Some(lock) = task.try_lock()? else {
            let message = format!("task {} is still running", task.id);
            return Err(conflict(message, "wait for it, or cancel it"));
        };
        self._locks.push(lock);
        if let Some(root) = task.meta()?.workspace
            && task.journal().exists()
        {
            let ledger = open_ledger(home, &root, Arc::new(Store::new(Some(task.folder()))))?;
            ledger.settle_unfinished()?;
            self.ledgers.push(ledger);
        }
        for child in task.children()? {
            self.add(home, &child)?;
        }
        Ok(())
    }

    fn ledgers(&self) -> Vec<&Ledger> {
        self.ledgers.iter().map(|ledger| &**ledger).collect()
    }
}

/// Every path that the journals of a task and those that it started have an edit for.
fn add_recorded_paths(task: &Task, paths: &mut BTreeSet<WorkPath>) -> Result<()> {
    for record in History::read_outline(&task.journal())?.records {
        match record {
            Record::Changing { path, .. } => {
                paths.insert(path);
            }
            Record::Editing { edit, .. } => {
                paths.extend(changed_files([&*edit]));
                paths.extend(edit.source().map(|(from, _)| from.clone()));
                paths.insert(edit.path);
            }
            _ => {}
        }
    }
    for child in task.children()? {
        add_recorded_paths(&child, paths)?;
    }
    Ok(())
}

/// The files that a task's ending says it left changed.
fn files_of(task: &Task) -> Result<Vec<WorkPath>> {
    let outcome = task.result()?.filter(|outcome| outcome.applied != Some(false));
    Ok(outcome.map(|outcome| outcome.files).unwrap_or_default())
}

/// Those of them that no journal knows of, since one has been cut short or removed.
fn files_without_a_record(task: &Task) -> Result<Vec<WorkPath>> {
    let mut recorded = BTreeSet::new();
    add_recorded_paths(task, &mut recorded)?;
    let mut files = files_of(task)?;
    files.retain(|path| !recorded.contains(path));
    Ok(files)
}

/// Says of an error that came before any change what the task's changes, all still there, are.
fn nothing_undone(error: Error, task: &Task) -> Error {
    let files = files_of(task).unwrap_or_default();
    if error.kind() == ErrorKind::Conflict || files.is_empty() {
        return error;
    }
    let message = format!("nothing was undone, so {} stay changed: {error}", some_of(files));
    let help = error.help().unwrap_or_default();
    let kept = task.file("before");
    let help = format!("{help}; their earlier contents are in {}", kept.display());
    Error::new(error.kind(), message).with_help(help)
}

fn reasons(undone: &Undone) -> String {
    const MOST_SHOWN: usize = 20;
    let mut text = String::new();
    for (path, why) in undone.left.iter().take(MOST_SHOWN) {
        text += &format!("\n  {path}: {why}");
    }
    if undone.left.len() > MOST_SHOWN {
        text += &format!("\n  and {} more", undone.left.len() - MOST_SHOWN);
    }
    text
}

pub fn undo(home: &Home, task: &str, force: bool) -> Result<FileReport> {
    finish_interrupted(home)?;
    let task = Tasks::of(home).find(task)?;
    let owner = owner_of_draft(home, &task)?.id;
    if owner != task.id {
        let message = format!("the changes of task {} are a part of another's", task.id);
        return Err(Error::invalid(message).with_help(format!("subharness undo {owner}")));
    }
    let mut tasks = LockedTasks::default();
    let mut prepare = || {
        let turn = take_turn(home)?;
        let unrecorded = files_without_a_record(&task)?;
        if !unrecorded.is_empty() && !force {
            let message = format!("its journal is cut short, and lacks {}", some_of(unrecorded));
            let help = "restore the task from a backup, or undo what the journal has with --force";
            return Err(Error::invalid(message).with_help(help));
        }
        tasks.add(home, &task)?;
        Ok((turn, unrecorded))
    };
    let (_turn, unrecorded) = prepare().map_err(|error| nothing_undone(error, &task))?;

    let on_conflict = if force { OnConflict::Force } else { OnConflict::Stop };
    let undo = Undo::of(&tasks.ledgers(), |_| true).on_conflict(on_conflict);
    let files = changed_files(undo.edits());
    check_there_is_room(&task, undo.edits().count())
        .map_err(|error| nothing_undone(error, &task))?;
    if !force {
        refuse_if_not_whole(&undo.try_out())?;
    }
    let mut undone = undo.run(Why::Undo);
    for path in unrecorded {
        undone.left.insert(path, "the journal is cut short, and lacks it".into());
    }
    if !undone.left.is_empty() {
        let mut message =
            format!("not all was undone, and these stay changed:{}", reasons(&undone));
        for (path, copy) in &undone.replaced {
            message += &format!("\nwhat {path} held is kept in {}", copy.display());
        }
        let help = format!(
            "put them back by hand; the task's copies are in {}",
            task.file("before").display()
        );
        return Err(conflict(message, &help));
    }
    Ok(FileReport::new(&task, files, undone.replaced))
}

/// An undo that could not be recorded is not begun.
fn check_there_is_room(task: &Task, edits: usize) -> Result<()> {
    let probe = task.file("room");
    disk::replace(&probe, &vec![b' '; edits * ROOM_FOR_AN_EDIT], Durability::Unsynced)?;
    std::fs::remove_file(&probe).map_err(Error::io("remove", &probe))
}

fn refuse_if_not_whole(trial: &Undone) -> Result<()> {
    if trial.left.is_empty() {
        return Ok(());
    }
    if trial.has_only_conflicts() {
        let paths = some_of(trial.left.keys());
        let message = format!("nothing was undone, since {paths} changed after the task left it");
        let help = "move that work aside, or use --force, which keeps what it replaces";
        return Err(conflict(message, help));
    }
    let message = format!("nothing was undone, since these cannot be put back:{}", reasons(trial));
    Err(conflict(message, "undo the rest with --force"))
}

/// Takes back what a run that is under way, and its callees, have changed. Gives a line for
/// whatever stays changed.
pub(super) fn put_back(
    home: &Home,
    own: Option<&Ledger>,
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
    let mut oldest_first = Vec::from_iter(own);
    oldest_first.extend(tasks.ledgers());
    for (path, why) in Undo::of(&oldest_first, |_| true).run(Why::PutBack).left {
        left.push(format!("changed {path}, which could not be put back: {why}"));
    }
    Ok(left)
}
