//! Every file effect that a guest can have. Each takes a token from the gate.

use super::changes::Changes;
use super::ledger::SharedFile;
use super::tree::{Metadata, Tree};
use crate::gate::fault::Fault;
use crate::gate::paths::{Lookup, Peek, Visit};
use crate::gate::{Gate, Permit};
use crate::rules::error::Result;
use crate::rules::path::WorkPath;
use crate::system::threads::lock;
use rustix::fs::{FileType, OFlags, Timestamps};
use rustix::io::Errno;
use std::fs::File;
use std::sync::{Arc, Mutex};

/// The workspace as one task's guests see it.
#[derive(Clone)]
pub struct View(Arc<Changes>);

/// A change that is over once it is made.
pub enum Edit<'a> {
    MakeFolder(&'a WorkPath),
    RemoveFile(&'a WorkPath),
    RemoveFolder(&'a WorkPath),
    SetTimes(&'a WorkPath, &'a Timestamps),
    Symlink {
        path: &'a WorkPath,
        target: &'a str,
    },
    Link {
        from: &'a WorkPath,
        to: &'a WorkPath,
    },
    /// `changed` has both ends, and then all that is in a folder that moves.
    Rename {
        from: &'a WorkPath,
        to: &'a WorkPath,
        changed: &'a [WorkPath],
    },
}

impl Edit<'_> {
    fn changed_paths(&self) -> Vec<WorkPath> {
        match *self {
            Self::MakeFolder(path) | Self::RemoveFile(path) | Self::RemoveFolder(path) => {
                vec![path.clone()]
            }
            Self::SetTimes(path, _) | Self::Symlink { path, .. } => vec![path.clone()],
            Self::Link { from, to } => vec![from.clone(), to.clone()],
            Self::Rename { changed, .. } => changed.to_vec(),
        }
    }

    fn new_path(&self) -> Option<&WorkPath> {
        match *self {
            Self::MakeFolder(path) | Self::Symlink { path, .. } => Some(path),
            Self::Link { to, .. } | Self::Rename { to, .. } => Some(to),
            Self::RemoveFile(_) | Self::RemoveFolder(_) | Self::SetTimes(..) => None,
        }
    }

    fn make(&self, tree: &Tree) -> Result<(), Errno> {
        match *self {
            Self::MakeFolder(path) => tree.make_folder(path),
            Self::RemoveFile(path) => tree.remove_file(path),
            Self::RemoveFolder(path) => tree.remove_folder(path),
            Self::SetTimes(path, times) => tree.set_times(path, times),
            Self::Symlink { path, target } => tree.symlink(path, target),
            Self::Link { from, to } => tree.link(from, to),
            Self::Rename { from, to, .. } => tree.rename(from, to),
        }
    }
}

impl View {
    pub fn new(changes: Arc<Changes>) -> Self {
        Self(changes)
    }

    pub fn metadata(&self, _: &Permit, path: &WorkPath) -> Result<Metadata, Errno> {
        self.0.target().tree(path).metadata(path)
    }

    pub fn list(&self, _: &Permit, path: &WorkPath, visit: &mut Visit<'_>) -> Result<(), Errno> {
        self.0.target().list(path, visit)
    }

    pub fn read_link(&self, _: &Permit, path: &WorkPath) -> Result<String, Errno> {
        self.0.target().tree(path).read_link(path)
    }

    pub fn open_to_read(&self, _: &Permit, path: &WorkPath) -> Result<(File, Metadata), Errno> {
        self.0.target().tree(path).open_to_read(path)
    }

    /// Wraps a file from [`View::open_to_read`] that a guest is about to hold. One that was opened
    /// in a shadow is noted, to be moved over to the real file later.
    pub fn share_reader(&self, file: File) -> SharedFile {
        if self.0.target().is_shadow() {
            return lock(&self.0.ledger).track(file, false);
        }
        Arc::new(Mutex::new(file))
    }

    /// The change lasts until the file is closed, and [`View::record_finished_changes`] is called.
    pub fn open_to_write(
        &self,
        _: &Permit,
        gate: &Gate,
        path: &WorkPath,
        how: OFlags,
    ) -> Result<(SharedFile, Metadata), Fault> {
        let new_path = how.contains(OFlags::CREATE).then_some(path);
        let open = |tree: &Tree| tree.open(path, how | OFlags::RDWR);
        let (file, metadata) = self.change(gate, vec![path.clone()], new_path, open)?;
        Ok((lock(&self.0.ledger).track(file, true), metadata))
    }

    pub fn edit(&self, _: &Permit, gate: &Gate, edit: &Edit<'_>) -> Result<(), Fault> {
        self.change(gate, edit.changed_paths(), edit.new_path(), |tree| edit.make(tree))?;
        self.record_finished_changes().map_err(Fault::broken)
    }

    pub fn record_finished_changes(&self) -> Result<()> {
        self.0.record_finished()
    }

    /// Changes these paths. A missing `write:` folder above `new_path` is made first.
    fn change<T>(
        &self,
        gate: &Gate,
        mut paths: Vec<WorkPath>,
        new_path: Option<&WorkPath>,
        act: impl FnOnce(&Tree) -> Result<T, Errno>,
    ) -> Result<T, Fault> {
        let missing = match new_path {
            Some(path) => self.missing_scope_folders(gate, path),
            None => Vec::new(),
        };
        paths.extend_from_slice(&missing);
        let changed = self.0.apply(&paths, gate.budget(), |tree| {
            for folder in missing.iter().rev() {
                tree.make_folder(folder)?;
            }
            act(tree)
        });
        if changed.is_err() {
            self.record_finished_changes().map_err(Fault::broken)?;
        }
        changed
    }

    /// Nearest first.
    fn missing_scope_folders(&self, gate: &Gate, path: &WorkPath) -> Vec<WorkPath> {
        let target = self.0.target();
        let mut missing = Vec::new();
        for folder in path.ancestors() {
            if gate.whitelist().leads_to_write_scope(&folder)
                && target.tree(&folder).metadata(&folder) == Err(Errno::NOENT)
            {
                missing.push(folder);
            }
        }
        missing
    }
}

impl Lookup for View {
    fn kind(&self, _: &Peek, path: &WorkPath) -> Result<FileType, Errno> {
        Ok(self.0.target().tree(path).metadata(path)?.kind)
    }

    fn link_target(&self, _: &Peek, path: &WorkPath) -> Result<String, Errno> {
        self.0.target().tree(path).read_link(path)
    }

    fn names_in(&self, _: &Peek, path: &WorkPath, visit: &mut Visit<'_>) -> Result<(), Errno> {
        self.0.target().list(path, visit)
    }

    fn is_plainly_linkless(&self, _: &Peek, path: &WorkPath) -> bool {
        self.0.target().is_plainly_linkless(path)
    }
}
