//! Where a task's file calls go. For a live run that is the real files, and each is copied aside
//! before its first change.

use super::root::Workspace;
use super::state::state_of;
use super::tree::Tree;
use crate::gate::budget::Budget;
use crate::gate::fault::Fault;
use crate::gate::journal::Journal;
use crate::gate::journaled::short_digest;
use crate::gate::paths::Visit;
use crate::rules::error::Error;
use crate::rules::limits::Limit;
use crate::rules::outcome::Halt;
use crate::rules::path::WorkPath;
use crate::rules::path_state::PathState;
use crate::system::disk;
use rustix::io::Errno;
use std::fs::{File, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use tempfile::TempDir;

/// A copy checks between pieces of this size whether its run has ended.
const PIECE: u64 = 16 << 20;

pub(super) trait Target: Send + Sync {
    fn is_shadow(&self) -> bool;

    /// The tree that holds a path.
    fn tree(&self, path: &WorkPath) -> &Tree;

    fn list(&self, path: &WorkPath, visit: &mut Visit<'_>) -> Result<(), Errno>;

    fn is_plainly_linkless(&self, path: &WorkPath) -> bool;

    /// Where changes are recorded.
    fn journal(&self) -> &Journal;

    /// Says what is at a path that the task has not changed before, and keeps it for undo.
    fn keep_original(&self, path: &WorkPath, budget: &Budget) -> Result<PathState, Fault>;

    /// The tree to change, once it is safe to change these paths in it.
    fn prepare(&self, paths: &[WorkPath]) -> Result<&Tree, Fault>;
}

pub(super) struct RealFiles {
    pub workspace: Arc<Workspace>,
    journal: Arc<Journal>,
    /// Where earlier contents are kept: in the task's folder, or else in a temporary one.
    task_folder: Option<PathBuf>,
    temporary: OnceLock<TempDir>,
}

pub(super) fn private_temporary_folder() -> io::Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    builder.prefix("subharness-").permissions(Permissions::from_mode(0o700)).tempdir()
}

impl RealFiles {
    pub fn new(
        workspace: Arc<Workspace>,
        journal: Arc<Journal>,
        task_folder: Option<PathBuf>,
    ) -> Self {
        Self { workspace, journal, task_folder, temporary: OnceLock::new() }
    }

    fn folder_of_copies(&self) -> io::Result<&Path> {
        if let Some(folder) = &self.task_folder {
            return Ok(folder);
        }
        if let Some(folder) = self.temporary.get() {
            return Ok(folder.path());
        }
        let made = private_temporary_folder()?;
        Ok(self.temporary.get_or_init(|| made).path())
    }

    /// Where the earlier content of a path is kept.
    pub fn copy_of(&self, path: &WorkPath) -> io::Result<PathBuf> {
        let name = short_digest(blake3::Hasher::new().update(path.as_str().as_bytes()));
        Ok(self.folder_of_copies()?.join(name))
    }

    pub fn open_original(&self, path: &WorkPath) -> io::Result<File> {
        File::open(self.copy_of(path)?)
    }

    /// Copies a file aside, asking `go_on` between pieces.
    pub fn copy_aside(
        &self,
        path: &WorkPath,
        copy: &Path,
        go_on: impl Fn() -> Result<(), Halt>,
    ) -> Result<(), Fault> {
        let cannot_write = |error: io::Error| Fault::broken(Error::io("write", copy)(error));
        let folder = copy.parent().unwrap_or(copy);
        disk::make_folder(folder).map_err(Fault::broken)?;
        let (source, _) = self.workspace.real.open_to_read(path)?;
        let opened = disk::private().write(true).create(true).truncate(true).open(copy);
        let mut kept = opened.map_err(cannot_write)?;
        while io::copy(&mut (&source).take(PIECE), &mut kept).map_err(cannot_write)? > 0 {
            go_on()?;
        }
        if self.journal.is_kept() {
            // The copy, its name in its folder, and that folder's name in the task's.
            for path in copy.ancestors().take(3) {
                disk::sync(path).map_err(Fault::broken)?;
            }
        }
        Ok(())
    }
}

impl Target for RealFiles {
    fn is_shadow(&self) -> bool {
        false
    }

    fn tree(&self, _: &WorkPath) -> &Tree {
        &self.workspace.real
    }

    fn list(&self, path: &WorkPath, visit: &mut Visit<'_>) -> Result<(), Errno> {
        self.workspace.real.list(path, visit)
    }

    fn is_plainly_linkless(&self, path: &WorkPath) -> bool {
        self.workspace.real.is_plainly_linkless(path)
    }

    fn journal(&self) -> &Journal {
        &self.journal
    }

    fn keep_original(&self, path: &WorkPath, budget: &Budget) -> Result<PathState, Fault> {
        let found = state_of(&self.workspace.real, path)?;
        if let PathState::File { size, .. } = found {
            budget.charge(Limit::Written, size)?;
            self.copy_aside(path, &self.copy_of(path)?, || budget.check())?;
        }
        Ok(found)
    }

    fn prepare(&self, _: &[WorkPath]) -> Result<&Tree, Fault> {
        self.journal.sync().map_err(Fault::broken)?;
        Ok(&self.workspace.real)
    }
}
