//! File changes made through the gate, kept so that they can be undone.

use super::state::{PathState, restore};
use super::tree::{Metadata, Tree};
use super::workspace::Workspace;
use crate::gate::budget::Budget;
use crate::gate::fault::Fault;
use crate::gate::journal::{Journal, Record};
use crate::rules::error::{Error, Result};
use crate::rules::limits::Limit;
use crate::rules::outcome::Halt;
use crate::rules::path::WorkPath;
use crate::system::disk;
use crate::system::threads::lock;
use rustix::fs::OFlags;
use rustix::io::Errno;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, Weak};

/// What a task's journal says about its files.
#[derive(Default)]
pub struct Ledger {
    pub(super) before: BTreeMap<WorkPath, PathState>,
    pub(super) after: BTreeMap<WorkPath, PathState>,
    /// Paths that are being changed, and so have no `after` yet.
    pub(super) changing: BTreeSet<WorkPath>,
    /// Files that a guest has open, and whether for writing.
    pub(super) open: Vec<(Weak<Mutex<File>>, bool)>,
}

impl Ledger {
    pub fn from_records(records: &[Record]) -> Self {
        let mut ledger = Self::default();
        for record in records {
            match record {
                Record::Changing { path, before } => {
                    ledger.before.extend(before.clone().map(|before| (path.clone(), before)));
                    ledger.after.remove(path);
                    ledger.changing.insert(path.clone());
                }
                Record::Changed { path, after } => {
                    ledger.changing.remove(path);
                    ledger.after.insert(path.clone(), after.clone());
                }
                _ => {}
            }
        }
        ledger
    }

    fn differs(&self, path: &WorkPath) -> bool {
        self.changing.contains(path)
            || self.after.get(path).is_some_and(|after| !after.matches(&self.before[path]))
    }
}

/// A workspace, and the changes that one task has made to it.
pub struct Changes {
    pub workspace: Arc<Workspace>,
    pub(super) journal: Arc<Journal>,
    pub(super) ledger: Mutex<Ledger>,
    /// Where the earlier contents of files are kept: the task's folder, or else a temporary one.
    kept_in: Option<PathBuf>,
    temporary: OnceLock<tempfile::TempDir>,
}

impl Changes {
    pub fn new(
        workspace: Arc<Workspace>,
        journal: Arc<Journal>,
        ledger: Ledger,
        kept_in: Option<PathBuf>,
    ) -> Self {
        Self { workspace, journal, ledger: Mutex::new(ledger), kept_in, temporary: OnceLock::new() }
    }

    /// Where the earlier content of a path is kept.
    pub(super) fn copy_of(&self, path: &WorkPath) -> io::Result<PathBuf> {
        let folder = match (&self.kept_in, self.temporary.get()) {
            (Some(folder), _) => folder.as_path(),
            (None, Some(folder)) => folder.path(),
            (None, None) => {
                let made = tempfile::Builder::new()
                    .prefix("subharness-")
                    .permissions(PermissionsExt::from_mode(0o700))
                    .tempdir()?;
                self.temporary.get_or_init(|| made).path()
            }
        };
        Ok(folder.join(&blake3::hash(path.as_str().as_bytes()).to_hex()[..32]))
    }

    /// Copies a file aside, asking `go_on` between pieces.
    pub(super) fn keep(
        &self,
        path: &WorkPath,
        copy: &std::path::Path,
        go_on: impl Fn() -> Result<(), Halt>,
    ) -> Result<(), Fault> {
        let folder = copy.parent().unwrap_or(copy);
        disk::make_folder(folder)?;
        let (source, _) = self.workspace.real.open(path, OFlags::RDONLY)?;
        let mut kept = disk::private()
            .write(true)
            .create(true)
            .truncate(true)
            .open(copy)
            .map_err(Error::io("write", copy))?;
        while io::copy(&mut (&source).take(16 << 20), &mut kept)
            .map_err(Error::io("write", copy))?
            > 0
        {
            go_on()?;
        }
        if self.journal.is_kept() {
            [copy, folder, folder.parent().unwrap_or(folder)]
                .into_iter()
                .try_for_each(disk::sync)?;
        }
        Ok(())
    }

    /// Records what is at these paths, syncs the journal, and only then acts.
    pub fn change<T>(
        &self,
        paths: &[WorkPath],
        budget: &Budget,
        act: impl FnOnce(&Tree) -> Result<T, Errno>,
    ) -> Result<T, Fault> {
        let mut ledger = lock(&self.ledger);
        let shadow = self.workspace.shadow();
        for path in paths {
            budget.check()?;
            let first = !ledger.before.contains_key(path);
            if !ledger.after.contains_key(path) && !ledger.changing.contains(path) {
                budget.charge(Limit::Files, 1)?;
            }
            if first && shadow.is_some() {
                return Err(Halt::NeedsLook(format!(
                    "it now changes {path}, which it did not before"
                ))
                .into());
            } else if first {
                let before = PathState::of(&self.workspace.real, path)?;
                if let PathState::File { size, .. } = before {
                    budget.charge(Limit::Written, size)?;
                    self.keep(path, &self.copy_of(path)?, || budget.check())?;
                }
                ledger.before.insert(path.clone(), before);
            }
            self.announce(&mut ledger, path, first)?;
        }
        let acted = match &shadow {
            Some(shadow) => paths
                .iter()
                .take(2)
                .try_for_each(|path| shadow.make_room(path))
                .and_then(|()| act(&shadow.tree)),
            None => self.journal.sync().map(|()| act(&self.workspace.real))?,
        };
        Ok(acted?)
    }

    pub(super) fn announce(&self, ledger: &mut Ledger, path: &WorkPath, first: bool) -> Result<()> {
        ledger.after.remove(path);
        if ledger.changing.insert(path.clone()) && self.workspace.shadow().is_none() {
            let before = first.then(|| ledger.before[path].clone());
            self.journal.add(&Record::Changing { path: path.clone(), before })?;
        }
        Ok(())
    }

    /// Takes note of a file that a guest has opened. One that is open for writing is still changing.
    pub fn opened(&self, file: File, writing: bool) -> Arc<Mutex<File>> {
        let file = Arc::new(Mutex::new(file));
        if writing || self.workspace.shadow().is_some() {
            let mut ledger = lock(&self.ledger);
            ledger.open.retain(|(file, _)| file.strong_count() > 0);
            ledger.open.push((Arc::downgrade(&file), writing));
        }
        file
    }

    /// Records what each changed path holds now, unless a guest is still writing it.
    pub fn settle(&self) -> Result<()> {
        let mut ledger = lock(&self.ledger);
        let writers = ledger
            .open
            .iter()
            .filter(|(_, writing)| *writing)
            .filter_map(|(file, _)| file.upgrade());
        let busy: BTreeSet<u64> =
            writers.filter_map(|file| Some(Metadata::of(&*lock(&file)).ok()?.inode)).collect();
        for path in ledger.changing.clone() {
            let tree = self.workspace.tree(&path);
            let still_open = tree.metadata(&path).is_ok_and(|facts| busy.contains(&facts.inode));
            if !still_open && let Ok(after) = PathState::of(&tree, &path) {
                if self.workspace.shadow().is_none() {
                    self.journal
                        .add(&Record::Changed { path: path.clone(), after: after.clone() })?;
                }
                ledger.changing.remove(&path);
                ledger.after.insert(path, after);
            }
        }
        self.journal.flush()
    }

    /// Whether nothing was at a path until the task put it there.
    pub fn made(&self, path: &WorkPath) -> bool {
        lock(&self.ledger).before.get(path) == Some(&PathState::Absent)
    }

    /// The file that the task found at a path, if that was a file. One that the task did not change
    /// must still have the digest that it was read with.
    pub fn as_found(&self, path: &WorkPath, digest: Option<&str>) -> io::Result<Option<File>> {
        let before = lock(&self.ledger).before.get(path).cloned();
        match (before, PathState::of(&self.workspace.real, path)?) {
            (Some(PathState::File { .. }), _) => File::open(self.copy_of(path)?).map(Some),
            (None, PathState::File { digest: now, .. })
                if digest.is_none_or(|then| then == now) =>
            {
                Ok(Some(self.workspace.real.open(path, OFlags::RDONLY)?.0))
            }
            (None, PathState::File { .. } | PathState::Absent) => {
                Err(io::Error::other("it has been changed or removed"))
            }
            _ => Ok(None),
        }
    }

    /// The files and links that differ from how the task found them.
    pub fn changed(&self) -> Vec<WorkPath> {
        let ledger = lock(&self.ledger);
        let is_file = |state: Option<&PathState>| {
            !matches!(state, Some(PathState::Absent | PathState::Folder { .. }))
        };
        let paths = ledger
            .before
            .iter()
            .filter(|(path, before)| is_file(Some(before)) || is_file(ledger.after.get(*path)));
        paths.map(|(path, _)| path).filter(|path| ledger.differs(path)).cloned().collect()
    }

    /// The changed paths where undoing would overwrite someone's later work. One that was being
    /// written at a crash counts, since nothing shows whose its content is.
    pub fn conflicts(&self) -> Vec<WorkPath> {
        let ledger = lock(&self.ledger);
        let is_accounted_for = |path: &WorkPath, before: &PathState| {
            let now = PathState::of(&self.workspace.tree(path), path);
            now.is_ok_and(|now| {
                now.matches(before)
                    || ledger.after.get(path).is_some_and(|after| now.matches(after))
            })
        };
        ledger
            .before
            .iter()
            .filter(|(path, before)| ledger.differs(path) && !is_accounted_for(path, before))
            .map(|(path, _)| path.clone())
            .collect()
    }

    /// Puts back every path but these, which are sorted. Gives a line for each that stays changed.
    pub fn undo(&self, conflicts: &[WorkPath]) -> Result<Vec<String>> {
        let mut ledger = lock(&self.ledger);
        let wanted = ledger
            .before
            .iter()
            .filter(|(path, _)| ledger.differs(path) && conflicts.binary_search(path).is_err());
        let wanted: BTreeMap<WorkPath, PathState> =
            wanted.map(|(path, before)| (path.clone(), before.clone())).collect();
        let mut left: Vec<String> = conflicts
            .iter()
            .map(|path| format!("changed {path}, and something else has changed it since"))
            .collect();
        if wanted.is_empty() {
            return Ok(left);
        }
        wanted.keys().try_for_each(|path| self.announce(&mut ledger, path, false))?;
        self.journal.sync()?;
        let failed = restore(
            &wanted,
            |path| self.workspace.tree(path),
            |path| File::open(self.copy_of(path)?),
        );
        drop(ledger);
        self.settle()?;
        left.extend(
            failed.iter().map(|(path, error)| {
                format!("changed {path}, which could not be put back: {error}")
            }),
        );
        Ok(left)
    }
}
