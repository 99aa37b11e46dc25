//! The file changes of a stored task: those that have landed, and those that it kept as a draft.

use crate::capabilities::files::drafts::{Draft, Drafted, KEPT_DRAFT, OnConflict, Overlay, diff};
use crate::capabilities::files::landing::{Edits, Ledger, rewind, try_on};
use crate::capabilities::files::workspace::{Store, Workspace, with_link_targets};
use crate::gate::journal::{History, Journal};
use crate::rules::edit::Edit;
use crate::rules::error::Result;
use crate::rules::path::WorkPath;
use crate::rules::secrets::Secrets;
use crate::store::home::Home;
use crate::store::settings::Settings;
use crate::store::tasks::{JOURNAL_FILE, Task, Tasks};
use serde::Serialize;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// What an undo or an apply did.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct FileReport {
    /// The task's id.
    pub task: String,
    /// The files and links that it changed.
    pub files: Vec<WorkPath>,
    /// Those of them that other tools run or obey.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sensitive: Vec<WorkPath>,
    /// Other people's work that it replaced by force.
    pub kept: Vec<KeptFile>,
}

/// A file that was replaced by force. It is kept for as long as the task is.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct KeptFile {
    /// Where it was.
    pub path: WorkPath,
    /// Where it is now.
    pub copy: PathBuf,
}

impl FileReport {
    pub(super) fn new(
        task: &Task,
        files: Vec<WorkPath>,
        replaced: Vec<(WorkPath, PathBuf)>,
    ) -> Self {
        let kept = replaced.into_iter().map(|(path, copy)| KeptFile { path, copy }).collect();
        Self { task: task.id.clone(), files, sensitive: Vec::new(), kept }
    }
}

/// Opens the journal in a store's folder to add edits to it. The caller holds the task's lock.
pub(super) fn open_ledger(home: &Home, root: &Path, store: Arc<Store>) -> Result<Arc<Ledger>> {
    let path = store.folder()?.join(JOURNAL_FILE);
    let history = History::read_outline(&path)?;
    let workspace = Arc::new(Workspace::open(root, home)?);
    // An edit has only paths, which are never scrubbed.
    let journal = Arc::new(Journal::open(&path, &history, Secrets::default())?);
    Ok(Ledger::new(workspace, store, journal, &history.records))
}

/// The task whose draft this one's changes went into, which is itself unless it shared one.
pub(super) fn owner_of_draft(home: &Home, task: &Task) -> Result<Task> {
    let relations = task.meta()?.relations;
    match relations.parent {
        Some(parent) if relations.shares_draft => {
            owner_of_draft(home, &Tasks::of(home).find(&parent)?)
        }
        _ => Ok(task.clone()),
    }
}

/// What a task changed, read without its lock.
pub struct StoredChanges {
    /// The workspace without them.
    pub as_found: Overlay,
    /// Those that its run left.
    pub edits: Vec<Edit>,
    /// Those of them that stand or are still to land.
    current: Vec<Edit>,
    /// It reads the task's store, and writes elsewhere.
    pub store: Arc<Store>,
}

impl StoredChanges {
    /// `None` if the task reached no workspace.
    pub fn of(home: &Home, task: &Task) -> Result<Option<Self>> {
        let meta = task.meta()?;
        let Some(root) = &meta.workspace else { return Ok(None) };
        let owner = owner_of_draft(home, task)?;
        let store = Arc::new(Store::for_replay_of(owner.folder()));
        let landed = Edits::from_records(&History::read_outline(&owner.journal())?.records);
        let as_found = rewind(Overlay::new(Workspace::open(root, home)?.real), &store, &landed);

        let mut drafted = Drafted::load(&store, KEPT_DRAFT)?.unwrap_or_default().edits;
        if meta.relations.shares_draft {
            drafted = Draft::new(None, store.clone()).part(&task.id)?.unwrap_or_default().edits;
        }
        if !meta.landing.is_direct() {
            return Ok(Some(Self { as_found, edits: drafted.clone(), current: drafted, store }));
        }
        // A direct run keeps only the edit that met a conflict.
        let mut current: Vec<Edit> = landed.standing().map(|landed| landed.edit.clone()).collect();
        if !landed.was_applied {
            current.extend(drafted);
        }
        Ok(Some(Self { as_found, edits: landed.left_by_the_run(), current, store }))
    }
}

/// What a task changed, or would, and then what each task that it started changed by itself.
pub fn diff_of(settings: &Settings, task: &Task) -> Result<String> {
    let mut text = String::new();
    if let Some(changes) = StoredChanges::of(&settings.home, task)? {
        let mut after = changes.as_found.clone();
        try_on(&mut after, &changes.store, &changes.current, OnConflict::Force);
        let sensitive = with_link_targets(settings.sensitive(), task.meta()?.workspace.as_deref());
        text += &diff(&changes.as_found, &after, &changes.current, &sensitive);
    }
    for child in task.children()? {
        if !child.meta()?.relations.shares_draft {
            text += &diff_of(settings, &child)?;
        }
    }
    Ok(text)
}
