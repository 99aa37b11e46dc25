//! How a task's file changes are applied, so that they can be undone even after a crash.
//!
//! A change is made in place, in four steps. The first time that a task touches a path, what is
//! there is noted, and a file's bytes are copied to the task's folder and synced. Then the journal
//! is told that the path is changing, and is synced. Only then is the real file touched. Last, once
//! the call has returned or the guest has closed the file, the journal is told what the path now
//! holds.
//!
//! So at any crash a path is in one of three states: not in the journal, and untouched; changing,
//! with its original kept and its content unknown; or changed, with a digest that shows whether
//! anyone has touched it since. Undo and recovery both start from these.

use super::ledger::Ledger;
use super::root::Workspace;
use super::state::state_of;
use super::target::{RealFiles, Target};
use super::tree::{Metadata, Tree};
use crate::gate::budget::Budget;
use crate::gate::fault::Fault;
use crate::gate::journal::Journal;
use crate::rules::error::Result;
use crate::rules::limits::Limit;
use crate::rules::path::WorkPath;
use crate::rules::path_state::PathState;
use crate::system::threads::lock;
use rustix::io::Errno;
use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

/// The changes that one task has made to a workspace.
pub struct Changes {
    pub(super) real: Arc<RealFiles>,
    /// The real files, or a shadow while the task goes over its journal.
    target: Mutex<Arc<dyn Target>>,
    pub(super) ledger: Mutex<Ledger>,
}

impl Changes {
    /// Earlier contents are kept in `kept_in`, or with `None` in a temporary folder.
    pub fn new(
        workspace: Arc<Workspace>,
        journal: Arc<Journal>,
        ledger: Ledger,
        kept_in: Option<PathBuf>,
    ) -> Self {
        let real = Arc::new(RealFiles::new(workspace, journal, kept_in));
        Self { target: Mutex::new(real.clone()), real, ledger: Mutex::new(ledger) }
    }

    pub fn workspace(&self) -> &Arc<Workspace> {
        &self.real.workspace
    }

    pub(super) fn target(&self) -> Arc<dyn Target> {
        lock(&self.target).clone()
    }

    pub(super) fn set_target(&self, target: Arc<dyn Target>) {
        *lock(&self.target) = target;
    }

    /// The first three steps: keeps what is at these paths, records that they are changing, and
    /// acts.
    pub(super) fn apply<T>(
        &self,
        paths: &[WorkPath],
        budget: &Budget,
        act: impl FnOnce(&Tree) -> Result<T, Errno>,
    ) -> Result<T, Fault> {
        let mut ledger = lock(&self.ledger);
        let target = self.target();
        for path in paths {
            budget.check()?;
            let is_counted = ledger.after.contains_key(path) || ledger.changing.contains(path);
            if !is_counted {
                budget.charge(Limit::Files, 1)?;
            }
            let mut found = None;
            if !ledger.before.contains_key(path) {
                found = Some(target.keep_original(path, budget)?);
            }
            ledger.begin_change(target.journal(), path, found).map_err(Fault::broken)?;
        }
        Ok(act(target.prepare(paths)?)?)
    }

    /// The last step: records what each changing path holds now, unless a guest is still writing
    /// it.
    pub(super) fn record_finished(&self) -> Result<()> {
        let mut ledger = lock(&self.ledger);
        let target = self.target();
        let mut being_written = BTreeSet::new();
        for (file, is_writing) in ledger.open_files() {
            if is_writing && let Ok(metadata) = Metadata::of(&*lock(&file)) {
                being_written.insert(metadata.inode);
            }
        }
        for path in ledger.changing.clone() {
            let tree = target.tree(&path);
            if tree.metadata(&path).is_ok_and(|now| being_written.contains(&now.inode)) {
                continue;
            }
            // A path that cannot be read stays as changing, which undo takes for a conflict.
            if let Ok(after) = state_of(tree, &path) {
                ledger.finish_change(target.journal(), path, after)?;
            }
        }
        target.journal().flush()
    }

    /// The files and links that differ from how the task found them, in order.
    pub fn changed_files(&self) -> Vec<WorkPath> {
        lock(&self.ledger).changed_files()
    }

    /// Whether nothing was at a path until the task put it there.
    pub fn made(&self, path: &WorkPath) -> bool {
        lock(&self.ledger).before.get(path) == Some(&PathState::Absent)
    }

    /// The file that the task found at a path, if that was a file. One that the task did not change
    /// must still have the digest that it was read with.
    pub fn as_found(&self, path: &WorkPath, read_with: Option<&str>) -> io::Result<Option<File>> {
        let tree = &self.workspace().real;
        let now = state_of(tree, path)?;
        if let Some(before) = lock(&self.ledger).before.get(path) {
            if before.is_file() {
                return self.real.open_original(path).map(Some);
            }
            return Ok(None);
        }
        match now {
            PathState::File { digest, .. } if read_with.is_none_or(|then| then == digest) => {
                let (file, _) = tree.open_to_read(path)?;
                Ok(Some(file))
            }
            PathState::File { .. } | PathState::Absent => {
                Err(io::Error::other("it has been changed or removed"))
            }
            PathState::Folder { .. } | PathState::Link { .. } => Ok(None),
        }
    }
}
