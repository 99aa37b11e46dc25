//! A stand-in for the paths that a task changed, so that it can run again without touching them.
//!
//! The shadow starts with what the task first found at those paths, and takes its writes. Every
//! other path is read from the real workspace. A replay stays in it. A recovery leaves it where the
//! journal ends.

use super::changes::Changes;
use super::state::{restore, state_of};
use super::target::{Target, private_temporary_folder};
use super::tree::{Metadata, Tree};
use crate::gate::budget::Budget;
use crate::gate::fault::Fault;
use crate::gate::journal::Journal;
use crate::gate::paths::Visit;
use crate::gate::timeline::StandIn;
use crate::rules::error::{Error, Result};
use crate::rules::outcome::Halt;
use crate::rules::path::WorkPath;
use crate::rules::path_state::PathState;
use crate::rules::text::some_of;
use crate::system::random::random_bytes;
use crate::system::threads::lock;
use rustix::fs::OFlags;
use rustix::io::Errno;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;

struct Shadow {
    tree: Tree,
    real: Tree,
    paths: BTreeSet<WorkPath>,
    /// The real journal has these changes already.
    no_journal: Journal,
    _folder: tempfile::TempDir,
}

impl Target for Shadow {
    fn is_shadow(&self) -> bool {
        true
    }

    fn tree(&self, path: &WorkPath) -> &Tree {
        if self.paths.contains(path) { &self.tree } else { &self.real }
    }

    fn list(&self, path: &WorkPath, visit: &mut Visit<'_>) -> Result<(), Errno> {
        let is_shadowed = |name: &str| self.paths.contains(&path.child(name));
        let in_real = self
            .real
            .list(path, |name, kind| if is_shadowed(name) { Ok(()) } else { visit(name, kind) });
        let in_shadow = self
            .tree
            .list(path, |name, kind| if is_shadowed(name) { visit(name, kind) } else { Ok(()) });
        // The folder need exist only in the tree that holds it.
        if self.paths.contains(path) { in_shadow } else { in_real }
    }

    fn is_plainly_linkless(&self, _: &WorkPath) -> bool {
        false
    }

    fn journal(&self) -> &Journal {
        &self.no_journal
    }

    fn keep_original(&self, path: &WorkPath, _: &Budget) -> Result<PathState, Fault> {
        Err(Halt::NeedsLook(format!("it now changes {path}, which it did not before")).into())
    }

    /// Gives the shadow the real folders above a change. The first two paths are the ends of a
    /// move, and any others lie beneath or above those.
    fn prepare(&self, paths: &[WorkPath]) -> Result<&Tree, Fault> {
        for path in paths.iter().take(2) {
            for folder in self.tree.missing_parents(path) {
                if self.paths.contains(&folder) {
                    break;
                }
                self.tree.make_folder(&folder)?;
            }
        }
        Ok(&self.tree)
    }
}

/// A task's changes while they go to a shadow.
pub struct Shadowed {
    changes: Arc<Changes>,
    shadow: Arc<Shadow>,
    /// What the journal last recorded at each path. One that is missing was changing at the crash.
    recorded: BTreeMap<WorkPath, PathState>,
}

/// How the real files differ from the shadow.
#[derive(Default)]
struct Comparison {
    /// What each path that differs should hold.
    wanted: BTreeMap<WorkPath, PathState>,
    /// Those that something else has changed since the task did.
    foreign: Vec<WorkPath>,
    /// Those that the crash caught half-way, with what is there now.
    half_way: Vec<(WorkPath, PathState)>,
    /// The shadow's files.
    by_inode: HashMap<u64, WorkPath>,
}

impl Shadowed {
    /// Turns the task's files back to its start, in a shadow.
    pub fn enter(changes: Arc<Changes>) -> Result<Self> {
        let folder = private_temporary_folder()
            .map_err(Error::io("make a folder in", &std::env::temp_dir()))?;
        let tree = Tree::open_root(folder.path()).map_err(Error::io("open", folder.path()))?;
        let mut ledger = lock(&changes.ledger);
        let mut failed =
            restore(&ledger.before, |_| &tree, |path| changes.real.open_original(path));
        if let Some((path, error)) = failed.pop_first() {
            return Err(Error::io("bring back the earlier", Path::new(path.as_str()))(error));
        }
        let shadow = Arc::new(Shadow {
            tree,
            real: changes.workspace().real.clone(),
            paths: ledger.before.keys().cloned().collect(),
            no_journal: Journal::none(),
            _folder: folder,
        });
        ledger.changing.clear();
        let recorded = std::mem::take(&mut ledger.after);
        drop(ledger);
        changes.set_target(shadow.clone());
        Ok(Self { changes, shadow, recorded })
    }

    /// The paths where the shadow does not hold what the task left.
    pub fn unlike_the_task(&self) -> Vec<WorkPath> {
        let mut unlike = Vec::new();
        for (path, recorded) in &self.recorded {
            if !state_of(&self.shadow.tree, path).is_ok_and(|now| now.matches(recorded)) {
                unlike.push(path.clone());
            }
        }
        unlike
    }

    fn compare(&self) -> Result<Comparison, Fault> {
        let mut comparison = Comparison::default();
        for path in &self.shadow.paths {
            let real = state_of(&self.shadow.real, path)?;
            let due = state_of(&self.shadow.tree, path)?;
            if let PathState::File { inode, .. } = due {
                comparison.by_inode.insert(inode, path.clone());
            }
            let recorded = self.recorded.get(path);
            // A finished change stays as it is, even if someone has built on it since.
            let is_finished = recorded.is_some_and(|recorded| recorded.matches(&due))
                && !lock(&self.changes.ledger).changing.contains(path);
            if is_finished || real.matches(&due) {
                continue;
            }
            match recorded {
                Some(recorded) if recorded.matches(&real) => {}
                Some(_) => comparison.foreign.push(path.clone()),
                None => comparison.half_way.push((path.clone(), real)),
            }
            comparison.wanted.insert(path.clone(), due);
        }
        Ok(comparison)
    }

    /// Nothing shows whose bytes a half-written file holds, so they are kept. Gives a line about
    /// it.
    fn set_aside(&self, path: &WorkPath, now: &PathState) -> Result<String, Fault> {
        let mut line = format!(
            "was changing {path} when its executor died, and took it up again from the journal"
        );
        if now.is_file() {
            let real = &self.changes.real;
            let copy = real.copy_of(path)?.with_extension(hex::encode(random_bytes::<4>()));
            real.copy_aside(path, &copy, || Ok(()))?;
            line += &format!("; what was there is kept in {}", copy.display());
        }
        Ok(line)
    }

    /// Makes the wanted changes for real, journal first, as any change is made.
    fn write_back(&self, wanted: &BTreeMap<WorkPath, PathState>) -> Result<()> {
        let real = &self.changes.real;
        self.changes.set_target(real.clone());
        let mut ledger = lock(&self.changes.ledger);
        let mut unfinished: Vec<WorkPath> = wanted.keys().cloned().collect();
        unfinished.extend(std::mem::take(&mut ledger.changing));
        let unrecorded = self.shadow.paths.iter().filter(|path| !self.recorded.contains_key(*path));
        unfinished.extend(unrecorded.cloned());
        ledger.after = self.recorded.clone();
        for path in &unfinished {
            ledger.begin_change(real.journal(), path, None)?;
        }
        real.journal().sync()?;

        let content = |path: &WorkPath| Ok(self.shadow.tree.open_to_read(path)?.0);
        match restore(wanted, |_| &self.shadow.real, content).pop_first() {
            Some((path, why)) => Err(Error::io("bring back", &real.workspace.absolute(&path))(why)),
            None => Ok(()),
        }
    }

    /// Moves each file that the guest has open in the shadow over to the real one.
    fn reopen_files(&self, by_inode: &HashMap<u64, WorkPath>) -> Result<(), Errno> {
        for (file, is_writing) in lock(&self.changes.ledger).open_files() {
            let mut file = lock(&file);
            let open = Metadata::of(&*file)?;
            // A real file can have the same inode number on another device.
            if let Some(path) = by_inode.get(&open.inode)
                && self.shadow.tree.metadata(path).is_ok_and(|there| there.device == open.device)
            {
                let flags = if is_writing { OFlags::RDWR } else { OFlags::RDONLY };
                let (reopened, _) = self.shadow.real.open(path, flags)?;
                *file = reopened;
            }
        }
        Ok(())
    }
}

impl StandIn for Shadowed {
    fn holds(&self, path: &WorkPath) -> bool {
        self.shadow.paths.contains(path)
    }

    fn hand_back(&self) -> Result<Vec<String>, Fault> {
        let comparison = self.compare()?;
        if !comparison.foreign.is_empty() {
            let paths = some_of(comparison.foreign);
            let why = format!("something else has changed {paths} since the task did");
            return Err(Halt::NeedsLook(why).into());
        }
        let mut lines = Vec::new();
        for (path, now) in &comparison.half_way {
            lines.push(self.set_aside(path, now)?);
        }
        self.write_back(&comparison.wanted).map_err(Fault::broken)?;
        self.reopen_files(&comparison.by_inode)?;
        self.changes.record_finished().map_err(Fault::broken)?;
        Ok(lines)
    }
}
