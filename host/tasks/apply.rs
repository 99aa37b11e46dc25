//! Landing a draft, all of it or none, even across a crash.
//!
//! A home applies one draft at a time, under a lock, and for that long has a file that says which.
//! So whoever gets the lock and finds that file knows of a crash, and finishes the apply.

use super::stored_changes::{FileReport, open_ledger, owner_of_draft};
use crate::capabilities::files::drafts::{Drafted, KEPT_DRAFT, OnConflict};
use crate::capabilities::files::landing::{NotLanded, conflicts_of, land_all};
use crate::capabilities::files::workspace::{Store, with_link_targets};
use crate::capabilities::notes;
use crate::rules::edit::{Action, is_wholly_digested};
use crate::rules::error::{Error, ErrorKind, Result};
use crate::rules::net_change::changed_files;
use crate::rules::outcome::{Halt, Outcome, Stop};
use crate::rules::path::WorkPath;
use crate::rules::text::some_of;
use crate::store::home::Home;
use crate::store::settings::Settings;
use crate::store::tasks::{Task, Tasks};
use crate::system::disk::{self, Durability, Lock};
use serde::{Deserialize, Serialize};
use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

/// Where each file that was replaced by force is kept.
type Replaced = Vec<(WorkPath, PathBuf)>;

/// An apply that has begun. The draft is in its store's folder, as is its journal.
#[derive(Serialize, Deserialize)]
pub(super) struct Applying {
    pub workspace: Option<PathBuf>,
    pub folder: PathBuf,
    /// `None` if the folder is a temporary one.
    pub task: Option<String>,
    pub force: bool,
    /// How the task has ended, but for this.
    pub outcome: Outcome,
}

fn folder_of_applying(home: &Home) -> PathBuf {
    home.data.join("applying")
}

fn file_of_applying(home: &Home) -> PathBuf {
    folder_of_applying(home).join("current.json")
}

/// Waits for any other apply or undo of this home, and finishes one that a crash stopped.
pub(super) fn take_turn(home: &Home) -> Result<Lock> {
    let lock = disk::lock_folder(&folder_of_applying(home))?;
    let Some(applying) = disk::load::<Applying>(&file_of_applying(home))? else { return Ok(lock) };
    let store = Arc::new(Store::new(Some(&applying.folder)));
    let is_possible = applying.workspace.as_ref().is_none_or(|root| root.is_dir());
    match Drafted::load(&store, KEPT_DRAFT)? {
        // How it went is in the task's own record.
        Some(drafted) if is_possible => {
            let _ = applying.carry_out(home, &store, &drafted, true);
        }
        _ => {
            let _ = fs::remove_file(file_of_applying(home));
        }
    }
    if file_of_applying(home).exists() {
        let message = format!(
            "the changes in {} were landing at a crash, and cannot be finished yet",
            applying.folder.display()
        );
        return Err(
            Error::new(ErrorKind::Io, message).with_help("free some disk space and try again")
        );
    }
    Ok(lock)
}

/// Finishes an apply that a crash stopped, if there is one.
pub fn finish_interrupted(home: &Home) -> Result<()> {
    if file_of_applying(home).exists() {
        take_turn(home)?;
    }
    Ok(())
}

impl Applying {
    fn on_conflict(&self) -> OnConflict {
        if self.force { OnConflict::Force } else { OnConflict::Stop }
    }

    /// Lands a draft that has been saved in its store. It blocks.
    pub fn land(
        &self,
        home: &Home,
        store: &Arc<Store>,
        drafted: &Drafted,
    ) -> Result<Replaced, Halt> {
        let _turn = take_turn(home).map_err(Halt::Broken)?;
        if let Some(root) = &self.workspace {
            let ledger = open_ledger(home, root, store.clone()).map_err(Halt::Broken)?;
            let conflicts =
                conflicts_of(&ledger, &drafted.edits, self.on_conflict()).map_err(Halt::Broken)?;
            if !conflicts.is_empty() {
                let paths = some_of(conflicts);
                return Err(Halt::Conflict(format!(
                    "something else has changed {paths}, so nothing has landed"
                )));
            }
        }
        let mut contents = vec![store.path(KEPT_DRAFT)];
        for edit in &drafted.edits {
            if let Action::Write { content, .. } = &edit.action {
                contents.push(store.path(content));
            }
        }
        disk::sync_group(&contents);
        disk::store(&file_of_applying(home), self).map_err(Halt::Broken)?;
        self.carry_out(home, store, drafted, false)
    }

    fn carry_out(
        &self,
        home: &Home,
        store: &Arc<Store>,
        drafted: &Drafted,
        is_resumed: bool,
    ) -> Result<Replaced, Halt> {
        let land_notes = || notes::land(&drafted.notes);
        let landed = match &self.workspace {
            None => land_notes().map(|()| Vec::new()).map_err(Halt::Broken),
            Some(root) => {
                let ledger = open_ledger(home, root, store.clone()).map_err(Halt::Broken)?;
                let landed =
                    land_all(&ledger, &drafted.edits, self.on_conflict(), is_resumed, land_notes);
                landed.map_err(|not_landed| explain(*not_landed))
            }
        };

        let mut outcome = Outcome { applied: Some(landed.is_ok()), ..self.outcome.clone() };
        if let Err(halt) = &landed {
            outcome.end_with(halt.clone());
        }
        // A task with no ending would be run again, so the apply stays open until it has one.
        let must_record = landed.is_ok() || is_resumed;
        if must_record && let Some(task) = &self.task {
            let recorded = Tasks::of(home)
                .find(task)
                .and_then(|task| task.record(&outcome, Durability::Synced));
            if recorded.is_err() && landed.is_ok() {
                return landed;
            }
        }
        let file = file_of_applying(home);
        fs::remove_file(&file).map_err(Error::io("remove", &file)).map_err(Halt::Broken)?;
        if landed.is_ok() {
            self.tidy_up(store, drafted, is_resumed);
        }
        landed
    }

    fn tidy_up(&self, store: &Store, drafted: &Drafted, is_resumed: bool) {
        if self.task.is_none() && is_resumed {
            let _ = fs::remove_dir_all(&self.folder);
        }
        // A diff does not show a large file, so nothing needs a second copy of it.
        for edit in &drafted.edits {
            if let Action::Write { content, size, .. } = &edit.action
                && !is_wholly_digested(*size)
            {
                store.remove(content);
            }
        }
    }
}

fn explain(NotLanded { halt, undone }: NotLanded) -> Halt {
    let mut rest = "so nothing has landed".to_owned();
    if !undone.left.is_empty() {
        let left = undone.left.iter().map(|(path, why)| format!("{path} ({why})"));
        rest = format!("and of what had landed, these could not be put back: {}", some_of(left));
    }
    match halt {
        Halt::Conflict(why) => Halt::Conflict(format!("{why}, {rest}")),
        Halt::Broken(error) => {
            let help = error.help().unwrap_or_default().to_owned();
            Halt::Broken(Error::new(error.kind(), format!("{error}, {rest}")).with_help(help))
        }
        halt => halt,
    }
}

/// Lands the draft that a task kept.
pub fn apply(settings: &Settings, task: &str, force: bool) -> Result<FileReport> {
    let home = &settings.home;
    finish_interrupted(home)?;
    let task = Tasks::of(home).find(task)?;
    let Some(_lock) = task.try_lock()? else {
        let message = format!("task {} is still running", task.id);
        return Err(Error::new(ErrorKind::Conflict, message).with_help("wait for it, or cancel it"));
    };
    let store = Arc::new(Store::new(Some(task.folder())));
    let (mut outcome, drafted) = kept_draft(home, &task, &store, force)?;
    let files = changed_files(&drafted.edits);
    outcome.files.extend_from_slice(&files);
    outcome.files.sort();
    outcome.files.dedup();

    let workspace = task.meta()?.workspace;
    let sensitive = with_link_targets(settings.sensitive(), workspace.as_deref());
    let id = &task.id;
    let applying = Applying {
        workspace,
        folder: task.folder().into(),
        task: Some(id.clone()),
        force,
        outcome,
    };
    let replaced = applying.land(home, &store, &drafted).map_err(|halt| match halt {
        Halt::Broken(error) => error,
        Halt::Conflict(why) if !force => Error::new(ErrorKind::Conflict, why).with_help(format!(
            "run it again, or use `subharness apply {id} --force`, which keeps what it replaces"
        )),
        halt => Error::new(ErrorKind::Conflict, Outcome::from(halt).why().unwrap_or_default())
            .with_help("run the program again"),
    })?;
    let mut report = FileReport::new(&task, files, replaced);
    report.sensitive =
        report.files.iter().filter(|path| sensitive.contains(path)).cloned().collect();
    Ok(report)
}

fn kept_draft(home: &Home, task: &Task, store: &Store, force: bool) -> Result<(Outcome, Drafted)> {
    let id = &task.id;
    let refusal =
        |why: &str, help: &str| Error::invalid(format!("task {id} {why}")).with_help(help);
    let owner = owner_of_draft(home, task)?.id;
    if owner != *id {
        return Err(refusal("is a part of another's draft", &format!("subharness apply {owner}")));
    }
    let Some(outcome) = task.result()? else {
        return Err(refusal("has not ended", &format!("subharness attach {id}")));
    };
    if outcome.applied == Some(true) {
        return Err(refusal("has already been applied", "run the program again for a new draft"));
    }
    let Some(drafted) = Drafted::load(store, KEPT_DRAFT)? else {
        return Err(refusal("kept no draft", "a run with --preview keeps one"));
    };
    // An error with a draft is one that kept a finished run from landing.
    let is_whole = matches!(outcome.stop, Stop::Done | Stop::Conflict)
        || (outcome.stop == Stop::Error && outcome.diff.is_none());
    if !is_whole && !force {
        let help = "run it again, or apply what it got to with --force";
        return Err(refusal("did not finish, so its changes may be half of the job", help));
    }
    Ok((outcome, drafted))
}
