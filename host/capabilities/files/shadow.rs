//! A stand-in for the paths that a task changed, so that it can run again without touching them.
//!
//! The shadow starts with what the task first found at those paths, and takes its writes. A replay
//! stays in it. A recovery leaves it where the journal ends.

use super::changes::Changes;
use super::state::{PathState, restore};
use super::tree::{Metadata, Tree};
use crate::gate::fault::Fault;
use crate::rules::error::{Error, Result};
use crate::rules::outcome::Halt;
use crate::rules::path::WorkPath;
use crate::rules::text::some_of;
use crate::system::threads::lock;
use rustix::fs::OFlags;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::File;
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;

pub struct Shadow {
    pub(super) tree: Tree,
    pub(super) paths: BTreeSet<WorkPath>,
    /// What the journal last recorded at each path. One that is missing was changing at the crash.
    recorded: BTreeMap<WorkPath, PathState>,
    _folder: tempfile::TempDir,
}

impl Shadow {
    /// Makes the real folders that lie above a path.
    pub(super) fn make_room(&self, path: &WorkPath) -> rustix::io::Result<()> {
        let real = self
            .tree
            .missing_parents(path)
            .into_iter()
            .take_while(|folder| !self.paths.contains(folder));
        real.into_iter().try_for_each(|folder| self.tree.make_folder(&folder))
    }
}

impl Changes {
    /// Turns the task's files back to its start, in a shadow.
    pub fn enter_shadow(&self) -> Result<()> {
        let temp = std::env::temp_dir();
        let folder = tempfile::Builder::new()
            .prefix("subharness-")
            .permissions(PermissionsExt::from_mode(0o700))
            .tempdir();
        let folder = folder.map_err(Error::io("make a folder in", &temp))?;
        let tree = Tree::open_root(folder.path()).map_err(Error::io("open", folder.path()))?;
        let mut ledger = lock(&self.ledger);
        let failed =
            restore(&ledger.before, |_| tree.clone(), |path| File::open(self.copy_of(path)?));
        if let Some((path, error)) = failed.into_iter().next() {
            return Err(Error::io("bring back the earlier", path.as_str().as_ref())(error));
        }
        ledger.changing.clear();
        let (paths, recorded) =
            (ledger.before.keys().cloned().collect(), std::mem::take(&mut ledger.after));
        *lock(&self.workspace.shadow) =
            Some(Arc::new(Shadow { tree, paths, recorded, _folder: folder }));
        Ok(())
    }

    /// The paths where the shadow does not hold what the task left.
    pub fn unlike_the_task(&self) -> Vec<WorkPath> {
        let Some(shadow) = self.workspace.shadow() else { return Vec::new() };
        let differs = |path: &WorkPath, recorded: &PathState| {
            !PathState::of(&shadow.tree, path).is_ok_and(|now| now.matches(recorded))
        };
        shadow
            .recorded
            .iter()
            .filter(|(path, recorded)| differs(path, recorded))
            .map(|(path, _)| path.clone())
            .collect()
    }

    /// Brings the real files to where the shadow stands, and goes on with them. A finished change
    /// is left untouched. Gives a line for each file that the crash caught half-way.
    pub fn leave_shadow(&self) -> Result<Vec<String>, Fault> {
        let Some(shadow) = self.workspace.shadow() else { return Ok(Vec::new()) };
        let real = &self.workspace.real;
        let (mut wanted, mut foreign, mut caught, mut by_inode) =
            (BTreeMap::new(), Vec::new(), Vec::new(), HashMap::new());
        for path in &shadow.paths {
            let (now, due) = (PathState::of(real, path)?, PathState::of(&shadow.tree, path)?);
            if let PathState::File { inode, .. } = due {
                by_inode.insert(inode, path);
            }
            match shadow.recorded.get(path) {
                // The task's own last change is finished and the shadow agrees with it.
                Some(recorded)
                    if recorded.matches(&due) && !lock(&self.ledger).changing.contains(path) =>
                {
                    continue;
                }
                _ if now.matches(&due) => continue,
                Some(recorded) if !recorded.matches(&now) => foreign.push(path),
                Some(_) => {}
                None => caught.push((path, matches!(now, PathState::File { .. }))),
            }
            wanted.insert(path.clone(), due);
        }
        if !foreign.is_empty() {
            return Err(Halt::NeedsLook(format!(
                "something else has changed {} since the task did",
                some_of(foreign)
            ))
            .into());
        }
        let mut lines = Vec::new();
        for (path, is_file) in caught {
            let mut line = format!(
                "was changing {path} when its executor died, and took it up again from the journal"
            );
            if is_file {
                let copy = self
                    .copy_of(path)?
                    .with_extension(hex::encode(crate::system::random::random_bytes::<4>()));
                self.keep(path, &copy, || Ok(()))?;
                line += &format!("; what was there is kept in {}", copy.display());
            }
            lines.push(line);
        }

        *lock(&self.workspace.shadow) = None;
        let mut ledger = lock(&self.ledger);
        let unrecorded = shadow.paths.iter().filter(|path| !shadow.recorded.contains_key(*path));
        let unsettled: Vec<WorkPath> =
            std::mem::take(&mut ledger.changing).into_iter().chain(unrecorded.cloned()).collect();
        ledger.after = shadow.recorded.clone();
        wanted
            .keys()
            .chain(&unsettled)
            .try_for_each(|path| self.announce(&mut ledger, path, false))?;
        self.journal.sync()?;
        let failed = restore(
            &wanted,
            |_| real.clone(),
            |path| Ok(shadow.tree.open(path, OFlags::RDONLY)?.0),
        );
        if let Some((path, error)) = failed.into_iter().next() {
            return Err(Error::io("bring back", &self.workspace.absolute(&path))(error).into());
        }
        for (file, writing) in
            ledger.open.iter().filter_map(|(file, writing)| Some((file.upgrade()?, *writing)))
        {
            let mut file = lock(&file);
            let facts = Metadata::of(&*file)?;
            if let Some(path) = by_inode
                .get(&facts.inode)
                .filter(|path| shadow.tree.metadata(path).is_ok_and(|at| at.device == facts.device))
            {
                *file = real.open(path, if writing { OFlags::RDWR } else { OFlags::RDONLY })?.0;
            }
        }
        drop(ledger);
        self.settle()?;
        Ok(lines)
    }
}
