//! A draft as real folders, for native code: layers for overlayfs, or else a bounded copy.

use super::nodes::Node;
use super::overlay::Overlay;
use crate::capabilities::files::workspace::{
    Metadata, TemporaryFolder, Tree, Workspace, nanos, now_in_nanos, timestamps,
};
use crate::gate::budget::Budget;
use crate::rules::limits::Limit;
use crate::rules::path::WorkPath;
use rustix::fs::{FileType, OFlags};
use rustix::io::Errno;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

const MOST_COPIED: usize = 200_000;

/// What is on a stage, as it was once copied.
pub(super) struct Copied {
    metadata: Metadata,
    /// The real file's, unless the draft has changed that.
    real: Option<Metadata>,
}

impl Copied {
    pub fn is_untouched(&self, now: &Metadata) -> bool {
        Metadata { accessed: now.accessed, ..self.metadata } == *now
    }
}

pub struct Stage {
    folder: TemporaryFolder,
    /// When it was begun, in nanoseconds since 1970.
    pub made: i64,
    /// Where a command's changes turn up: the top layer, or the copy.
    pub(super) changed: PathBuf,
    /// `None` for layers.
    pub(super) copied: Option<HashMap<WorkPath, Copied>>,
}

impl Stage {
    /// Makes `draft`, which has the draft's changes and goes over the real files; `top`, which goes
    /// over that; and the `work` that overlayfs asks for.
    pub fn layers(files: &Overlay, workspace: &Workspace, budget: &Budget) -> io::Result<Self> {
        let made = now_in_nanos();
        let folder = TemporaryFolder::new()?;
        for name in ["draft", "top", "work"] {
            fs::create_dir(folder.path().join(name))?;
        }
        let changed = folder.path().join("top");
        let root_mode = files.metadata(&WorkPath::ROOT)?.mode;
        Tree::open_root(&changed)?.set_mode(&WorkPath::ROOT, root_mode)?;

        let mut copier = Copier::new(files, workspace, &folder.path().join("draft"), budget)?;
        for (path, node) in files.nodes.all() {
            // It is inside a folder that was copied whole.
            if path.ancestors().any(|folder| copier.whole_folders.contains(&folder)) {
                continue;
            }
            copier.make_parents(path)?;
            match node {
                Node::Absent => copier.to.make_whiteout(path)?,
                Node::Folder { real: Some(real), .. } if real == path => {
                    copier.make_folder(path)?
                }
                Node::Folder { .. } => {
                    copier.copy_all(path)?;
                    copier.to.make_opaque(path)?;
                    copier.whole_folders.insert(path.clone());
                }
                Node::Link { .. } | Node::File(_) => copier.copy_all(path)?,
            }
        }
        copier.finish()?;
        Ok(Self { folder, made, changed, copied: None })
    }

    /// Copies these paths, and all that is in them.
    pub fn copy<'a>(
        files: &Overlay,
        workspace: &Workspace,
        paths: impl Iterator<Item = &'a WorkPath>,
        budget: &Budget,
    ) -> io::Result<Self> {
        let made = now_in_nanos();
        let folder = TemporaryFolder::new()?;
        // Tools take a project's name from its folder.
        let name = workspace.root.file_name().unwrap_or("workspace".as_ref());
        let changed = folder.path().join("copy").join(name);
        fs::create_dir_all(&changed)?;
        let mut copier = Copier::new(files, workspace, &changed, budget)?;
        let mut paths: Vec<&WorkPath> = paths.collect();
        paths.sort();
        for path in paths {
            if files.metadata(path).is_ok()
                && !copier.whole_folders.iter().any(|done| path.is_within(done))
            {
                copier.make_parents(path)?;
                copier.copy_all(path)?;
                copier.whole_folders.insert(path.clone());
            }
        }
        let copied = Some(copier.finish()?);
        Ok(Self { folder, made, changed, copied })
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// The metadata of the real file at a path, if the copy there is still just that file.
    pub fn stands_for(&self, path: &WorkPath, now: &Metadata) -> Option<Metadata> {
        self.copied.as_ref()?.get(path).filter(|copied| copied.is_untouched(now))?.real
    }

    /// The regular file at a path, if a command made it or wrote to it.
    pub fn open_if_written(&self, path: &WorkPath) -> Option<fs::File> {
        let (file, metadata) = Tree::open_root(&self.changed).ok()?.open_to_read(path).ok()?;
        let copied = self.copied.as_ref().and_then(|copied| copied.get(path));
        if copied.is_some_and(|copied| copied.is_untouched(&metadata)) { None } else { Some(file) }
    }

    /// Overlayfs refuses a `work` folder that a volatile mount has used.
    pub fn prepare_to_mount_again(&self) -> io::Result<()> {
        if self.copied.is_some() {
            return Ok(());
        }
        let work = self.folder().join("work");
        fs::rename(&work, tempfile::tempdir_in(self.folder())?.keep())?;
        fs::create_dir(work)
    }

    /// A copy, as a workspace of its own.
    pub fn as_workspace(&self, original: &Workspace) -> io::Result<Workspace> {
        Ok(Workspace {
            root: self.changed.clone(),
            real: Tree::open_root(&self.changed)?,
            host_folders: original.host_folders.clone(),
            fence: original.fence.clone(),
        })
    }
}

struct Copier<'a> {
    files: &'a Overlay,
    workspace: &'a Workspace,
    to: Tree,
    budget: &'a Budget,
    made: Vec<(WorkPath, Metadata)>,
    whole_folders: HashSet<WorkPath>,
    bytes: u64,
}

impl<'a> Copier<'a> {
    fn new(
        files: &'a Overlay,
        workspace: &'a Workspace,
        to: &Path,
        budget: &'a Budget,
    ) -> io::Result<Self> {
        let to = Tree::open_root(to)?;
        let made = vec![(WorkPath::ROOT, files.metadata(&WorkPath::ROOT)?)];
        Ok(Self { files, workspace, to, budget, made, whole_folders: Default::default(), bytes: 0 })
    }

    fn make_parents(&mut self, path: &WorkPath) -> io::Result<()> {
        let folders: Vec<WorkPath> = path.ancestors().collect();
        for folder in folders.iter().rev() {
            self.make_folder(folder)?;
        }
        Ok(())
    }

    fn make_folder(&mut self, path: &WorkPath) -> io::Result<()> {
        match self.to.make_folder(path) {
            Err(Errno::EXIST) => return Ok(()),
            made => made?,
        }
        self.made.push((path.clone(), self.files.metadata(path)?));
        Ok(())
    }

    fn copy_all(&mut self, path: &WorkPath) -> io::Result<()> {
        let mut pending = vec![path.clone()];
        while let Some(path) = pending.pop() {
            if self.workspace.fence.contains(&path) {
                continue;
            }
            match self.copy_one(&path, &mut pending) {
                // It has gone meanwhile, or the command could not have read it either.
                Err(error)
                    if matches!(
                        Errno::from_io_error(&error),
                        Some(Errno::NOENT | Errno::ACCESS)
                    ) => {}
                copied => copied?,
            }
        }
        Ok(())
    }

    fn copy_one(&mut self, path: &WorkPath, pending: &mut Vec<WorkPath>) -> io::Result<()> {
        let metadata = self.files.metadata(path)?;
        self.check_limits(&metadata)?;
        match metadata.kind {
            FileType::Directory => {
                let entries = self.files.entries(path)?;
                pending.extend(entries.into_iter().map(|(inner, _)| inner));
                return self.make_folder(path);
            }
            FileType::Symlink => self.to.symlink(path, &self.files.read_link(path)?)?,
            FileType::RegularFile => {
                let content = self.files.open(path)?;
                let (copy, _) =
                    self.to.open(path, OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL)?;
                content.copy_to(0, &copy, || self.budget.check().is_ok())?;
            }
            _ => return Ok(()),
        }
        self.made.push((path.clone(), metadata));
        Ok(())
    }

    fn check_limits(&mut self, next: &Metadata) -> io::Result<()> {
        if self.budget.check().is_err() {
            return Err(Errno::CANCELED.into());
        }
        self.bytes += if next.is_folder() { 0 } else { next.size };
        let most = self.budget.limits().get(Limit::Written);
        if self.bytes > most || self.made.len() > MOST_COPIED {
            return Err(io::Error::other(format!(
                "in a draft it works on a copy of its files, and those are over the limit of \
                 {MOST_COPIED} files or the `written` limit of {}; name narrower paths, or run it \
                 without a draft",
                Limit::Written.show(most)
            )));
        }
        Ok(())
    }

    /// Modes and times come last, and from the inside out, since filling a folder changes its time.
    fn finish(self) -> io::Result<HashMap<WorkPath, Copied>> {
        let mut copied = HashMap::new();
        for (path, metadata) in self.made.into_iter().rev() {
            self.to.set_times(&path, &timestamps(None, Some(nanos(metadata.modified))))?;
            if !metadata.is_link() {
                self.to.set_mode(&path, metadata.mode & 0o777)?;
            }
            let mut as_copied = Copied { metadata: self.to.metadata(&path)?, real: None };
            if !self.files.holds(&path) {
                as_copied.real = Some(metadata);
            }
            copied.insert(path, as_copied);
        }
        Ok(copied)
    }
}
