//! A guest's private folder, and its null device. Like its memory they are its own, so they need no
//! entry, are no change, and go when it does. What it puts there counts against its limits.

use super::changes::{Request, View};
use super::open_file::{MovedTo, ScratchFile};
use super::workspace::{Metadata, TemporaryFolder, Tree, timestamps};
use crate::gate::Gate;
use crate::gate::budget::Budget;
use crate::gate::fault::Fault;
use crate::rules::limits::Limit;
use crate::rules::machine_path::{NULL, SCRATCH, TMP};
use crate::rules::path::WorkPath;
use crate::system::threads::lock;
use rustix::fs::OFlags;
use rustix::io::Errno;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, Weak};

/// What a guest with no workspace is given. Some languages start in the first, so that is the one
/// where nothing can be made.
pub const OWN_FOLDERS: [&str; 3] = ["dev", TMP, SCRATCH];

pub enum Place {
    Workspace,
    /// With the path inside it.
    Scratch(WorkPath),
    /// A script's packages, which are only read. With the path inside them.
    Packages(WorkPath),
    Null,
}

/// A guest sees the workspace as `/`, so `/tmp` and `/dev/null` are its own only where the
/// workspace has no use for those names. A main script has a `/tmp` of its own, apart from the workspace.
pub fn place_of(gate: &Gate, view: Option<&View>, path: &WorkPath, is_main: bool) -> Place {
    let (first, rest) = path.as_str().split_once('/').unwrap_or((path.as_str(), ""));
    let exists =
        |path: &WorkPath| view.is_some_and(|view| view.changes().files().metadata(path).is_ok());
    if first == SCRATCH {
        return Place::Scratch(WorkPath::ROOT.child(rest));
    }
    if path.as_str() == NULL && !exists(path) {
        return Place::Null;
    }
    if first != TMP || is_main {
        return Place::Workspace;
    }
    let tmp = WorkPath::ROOT.child(TMP);
    let reaches_it = |(scope, writable): (&WorkPath, bool)| {
        scope.is_within(&tmp) || (writable && scope.is_root())
    };
    if gate.whitelist().scopes().any(reaches_it) || exists(&tmp) {
        return Place::Workspace;
    }
    Place::Scratch(WorkPath::ROOT.child(rest))
}

#[derive(Default)]
pub struct Scratch {
    /// It is made when it is first used.
    folder: OnceLock<(Tree, TemporaryFolder)>,
    /// What the writers of each file share, by its inode.
    writers: Mutex<HashMap<u64, Weak<MovedTo>>>,
}

impl Scratch {
    pub fn tree(&self) -> Result<&Tree, Fault> {
        if let Some((tree, _)) = self.folder.get() {
            return Ok(tree);
        }
        let folder = TemporaryFolder::new()?;
        let tree = Tree::open_root(folder.path())?;
        Ok(&self.folder.get_or_init(|| (tree, folder)).0)
    }

    pub(super) fn open(
        &self,
        path: &WorkPath,
        how: OFlags,
        new_mode: Option<u32>,
        budget: &Budget,
    ) -> Result<ScratchFile, Fault> {
        let tree = self.tree()?;
        let is_new = how.contains(OFlags::CREATE) && tree.metadata(path).is_err();
        if is_new {
            budget.charge(Limit::Files, 1)?;
        }
        let (file, _) = tree.open(path, how)?;
        if is_new && let Some(mode) = new_mode {
            tree.set_mode(path, mode)?;
        }
        let mut moved_to = Arc::default();
        if how.contains(OFlags::RDWR) {
            let inode = Metadata::of(&file)?.inode;
            moved_to = self.writers_of(inode).unwrap_or(moved_to);
            let mut writers = lock(&self.writers);
            writers.retain(|_, shared| shared.strong_count() > 0);
            writers.insert(inode, Arc::downgrade(&moved_to));
        }
        Ok(ScratchFile { file: Arc::new(file), moved_to })
    }

    /// `None` if nothing has the file open for writing.
    pub(super) fn writers_of(&self, inode: u64) -> Option<Arc<MovedTo>> {
        lock(&self.writers).get(&inode)?.upgrade()
    }

    /// It takes no links, so none can lead out. Any other path in `request` is inside it too.
    pub fn edit(
        &self,
        path: &WorkPath,
        request: &Request<'_>,
        budget: &Budget,
    ) -> Result<(), Fault> {
        let tree = self.tree()?;
        match *request {
            Request::MakeFolder(mode) => {
                tree.make_folder(path)?;
                if let Some(mode) = mode {
                    tree.set_mode(path, mode)?;
                }
                budget.charge(Limit::Files, 1)?;
            }
            Request::RemoveFile => tree.remove_file(path)?,
            Request::RemoveFolder => tree.remove_folder(path)?,
            Request::SetTimes(accessed, modified) => {
                tree.set_times(path, &timestamps(accessed, modified))?
            }
            // Its own mode is what keeps other users out.
            Request::SetMode(_) if path.is_root() => return Err(Errno::PERM.into()),
            Request::SetMode(mode) => tree.set_mode(path, mode)?,
            Request::MoveFrom(from, _) => tree.rename(from, path)?,
            Request::Symlink(_) | Request::LinkFrom(_) | Request::Made(_) => {
                return Err(Errno::PERM.into());
            }
        }
        Ok(())
    }
}
