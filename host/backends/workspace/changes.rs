//! File changes made through the gate, kept so that they can be undone.

use super::Workspace;
use super::tree::{Facts, Tree};
use crate::backends::budget::Budget;
use crate::backends::journal::{Journal, Record};
use crate::backends::{Fault, disk, lock};
use crate::rules::error::{Error, Result};
use crate::rules::limits::Limit;
use crate::rules::outcome::Halt;
use crate::rules::path::WorkPath;
use rustix::fs::{FileType, OFlags};
use rustix::io::Errno;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, Weak};

/// A file past this size is known by its start, size and time, so that opening it stays cheap.
const WHOLLY_DIGESTED: u64 = 1 << 20;

/// What is at a path.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PathState {
    Absent,
    Folder { mode: u32 },
    Link { target: String },
    File { digest: String, size: u64, mode: u32, modified: i64, inode: u64 },
}

pub fn digest_file(file: &File, facts: &Facts) -> io::Result<String> {
    let mut start =
        vec![0; if facts.size > WHOLLY_DIGESTED { 64 << 10 } else { facts.size as usize }];
    let read = file.read_at(&mut start, 0)?;
    let mut hasher = blake3::Hasher::new();
    hasher.update(&start[..read]);
    if facts.size > WHOLLY_DIGESTED {
        hasher.update(&facts.size.to_le_bytes()).update(&facts.modified.to_le_bytes());
    }
    Ok(hasher.finalize().to_hex()[..32].to_owned())
}

impl PathState {
    pub fn of(tree: &Tree, path: &WorkPath) -> io::Result<Self> {
        let facts = match tree.facts(path) {
            Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => return Ok(Self::Absent),
            facts => facts?,
        };
        Ok(match facts.kind {
            FileType::Directory => Self::Folder { mode: facts.mode },
            FileType::Symlink => Self::Link { target: tree.read_link(path)? },
            FileType::RegularFile => {
                let (file, facts) = tree.open(path, OFlags::RDONLY)?;
                let Facts { size, mode, inode, .. } = facts;
                Self::File {
                    digest: digest_file(&file, &facts)?,
                    size,
                    mode,
                    inode,
                    modified: facts.modified.try_into().unwrap_or(0),
                }
            }
            _ => return Err(Errno::NOTSUP.into()),
        })
    }

    /// Whether the content is the same.
    pub fn matches(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::File { digest, .. }, Self::File { digest: other, .. }) => digest == other,
            (Self::Folder { .. }, Self::Folder { .. }) => true,
            _ => self == other,
        }
    }

    /// Whether what is there now can be turned into this without removing it. Writing through
    /// another file's second name would change that file too.
    fn fits_over(&self, now: &Facts) -> bool {
        match self {
            Self::Folder { .. } => now.is_folder(),
            Self::File { inode, .. } => now.kind == FileType::RegularFile && *inode == now.inode,
            _ => false,
        }
    }

    fn put(
        &self,
        tree: &Tree,
        path: &WorkPath,
        content: impl FnOnce() -> io::Result<File>,
    ) -> io::Result<()> {
        if *self != Self::Absent {
            tree.make_parents(path)?;
        }
        match self {
            Self::Absent => {}
            Self::Folder { .. } if tree.facts(path).is_ok_and(|now| now.is_folder()) => {}
            Self::Folder { mode } => {
                tree.make_folder(path)?;
                File::from(tree.open_folder(path)?)
                    .set_permissions(PermissionsExt::from_mode(*mode))?;
            }
            Self::Link { target } => tree.symlink(path, target)?,
            Self::File { size, mode, modified, .. } => {
                let mut content = content()?;
                let (mut file, now) =
                    tree.open(path, OFlags::WRONLY | OFlags::CREATE | OFlags::TRUNC)?;
                if now.mode != *mode {
                    file.set_permissions(PermissionsExt::from_mode(*mode))?;
                }
                io::copy(&mut content, &mut file)?;
                // A small file gets a new time, so that build tools notice that it changed back.
                if *size > WHOLLY_DIGESTED {
                    file.set_modified(
                        std::time::UNIX_EPOCH
                            + std::time::Duration::from_nanos(modified.unsigned_abs()),
                    )?;
                }
            }
        }
        Ok(())
    }
}

/// Makes each path hold its wanted state, and gives those that could not be made to.
pub(super) fn restore(
    wanted: &BTreeMap<WorkPath, PathState>,
    tree: impl Fn(&WorkPath) -> Tree,
    content: impl Fn(&WorkPath) -> io::Result<File>,
) -> BTreeMap<WorkPath, io::Error> {
    let mut failed = BTreeMap::new();
    for (path, state) in wanted.iter().rev() {
        // Nothing is removed until what replaces it is known to be at hand.
        let at_hand =
            if matches!(state, PathState::File { .. }) { content(path).map(drop) } else { Ok(()) };
        let cleared = at_hand.and_then(|()| match tree(path).facts(path) {
            Ok(now) if !state.fits_over(&now) => Ok(tree(path).remove(path, now.is_folder())?),
            _ => Ok(()),
        });
        failed.extend(cleared.err().map(|error| (path.clone(), error)));
    }
    for (path, state) in wanted {
        if !failed.contains_key(path) {
            failed.extend(
                state
                    .put(&tree(path), path, || content(path))
                    .err()
                    .map(|error| (path.clone(), error)),
            );
        }
    }
    failed
}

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
            writers.filter_map(|file| Some(Facts::of(&*lock(&file)).ok()?.inode)).collect();
        for path in ledger.changing.clone() {
            let tree = self.workspace.tree(&path);
            let still_open = tree.facts(&path).is_ok_and(|facts| busy.contains(&facts.inode));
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
