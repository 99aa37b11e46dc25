//! File operations beneath one folder that never follow a link.
//!
//! The gate judges a resolved path. Refusing every link here means that what it judged is what is
//! touched, even if another process swaps a folder for a link in between.

use crate::rules::path::WorkPath;
use rustix::fd::{AsFd, BorrowedFd, OwnedFd};
use rustix::fs::{self, AtFlags, FileType, Mode, OFlags, Timestamps};
use rustix::io::{Errno, Result};
use std::fs::File;
use std::path::Path;
use std::sync::Arc;

const FOLDER: OFlags = OFlags::RDONLY.union(OFlags::DIRECTORY).union(OFlags::CLOEXEC);

/// What `stat` says, in the same types on every system. Times are nanoseconds since 1970.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Metadata {
    pub kind: FileType,
    pub size: u64,
    pub links: u64,
    pub mode: u32,
    pub device: u64,
    pub inode: u64,
    pub accessed: i128,
    pub modified: i128,
    pub changed: i128,
}

impl Metadata {
    pub fn of(file: impl AsFd) -> Result<Self> {
        fs::fstat(file).map(Self::from)
    }

    pub fn is_folder(&self) -> bool {
        self.kind == FileType::Directory
    }

    pub fn is_link(&self) -> bool {
        self.kind == FileType::Symlink
    }
}

impl From<fs::Stat> for Metadata {
    #[allow(clippy::unnecessary_cast, reason = "the field types differ between systems")]
    fn from(stat: fs::Stat) -> Self {
        let time = |seconds: i128, nanos: i128| seconds * 1_000_000_000 + nanos;
        Self {
            kind: FileType::from_raw_mode(stat.st_mode),
            size: stat.st_size as u64,
            links: stat.st_nlink as u64,
            mode: stat.st_mode as u32 & 0o777,
            device: stat.st_dev as u64,
            inode: stat.st_ino as u64,
            accessed: time(stat.st_atime.into(), stat.st_atime_nsec.into()),
            modified: time(stat.st_mtime.into(), stat.st_mtime_nsec.into()),
            changed: time(stat.st_ctime.into(), stat.st_ctime_nsec.into()),
        }
    }
}

#[derive(Clone)]
pub struct Tree(Arc<OwnedFd>);

impl Tree {
    pub fn open_root(path: &Path) -> Result<Self> {
        Ok(Self(Arc::new(fs::open(path, FOLDER, Mode::empty())?)))
    }

    fn open_raw(&self, path: &WorkPath, flags: OFlags) -> Result<OwnedFd> {
        let is_creating = flags.contains(OFlags::CREATE);
        let mode = if is_creating { Mode::from_raw_mode(0o666) } else { Mode::empty() };
        let flags = flags | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        #[cfg(target_os = "linux")]
        match fs::openat2(&*self.0, path.as_str(), flags, mode, fs::ResolveFlags::NO_SYMLINKS) {
            // An old kernel, or a container that filters the call.
            Err(Errno::NOSYS | Errno::PERM) => {}
            opened => return opened,
        }
        let mut folder: Option<OwnedFd> = None;
        for name in path.parent().unwrap_or_default().names() {
            let from = folder.as_ref().unwrap_or(&self.0);
            folder = Some(fs::openat(from, name, FOLDER | OFlags::NOFOLLOW, Mode::empty())?);
        }
        fs::openat(folder.as_ref().unwrap_or(&self.0), path.name(), flags, mode)
    }

    fn in_parent<T>(
        &self,
        path: &WorkPath,
        act: impl FnOnce(BorrowedFd<'_>, &str) -> Result<T>,
    ) -> Result<T> {
        match path.parent() {
            Some(parent) if !parent.is_root() => {
                act(self.open_folder(&parent)?.as_fd(), path.name())
            }
            _ => act(self.0.as_fd(), path.name()),
        }
    }

    pub fn open_folder(&self, path: &WorkPath) -> Result<OwnedFd> {
        self.open_raw(path, FOLDER)
    }

    pub fn open_to_read(&self, path: &WorkPath) -> Result<(File, Metadata)> {
        self.open(path, OFlags::RDONLY)
    }

    /// Opens a regular file. A pipe or device could block the host, so it is refused.
    pub(super) fn open(&self, path: &WorkPath, flags: OFlags) -> Result<(File, Metadata)> {
        let file = File::from(self.open_raw(path, flags | OFlags::NONBLOCK | OFlags::NOCTTY)?);
        let metadata = Metadata::of(&file)?;
        match metadata.kind {
            FileType::RegularFile => Ok((file, metadata)),
            FileType::Directory => Err(Errno::ISDIR),
            _ => Err(Errno::NOTSUP),
        }
    }

    pub fn metadata(&self, path: &WorkPath) -> Result<Metadata> {
        self.in_parent(path, |folder, name| fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW))
            .map(Metadata::from)
    }

    /// Visits each entry of a folder whose name is text.
    pub fn list(
        &self,
        path: &WorkPath,
        mut visit: impl FnMut(&str, FileType) -> Result<()>,
    ) -> Result<()> {
        for entry in fs::Dir::new(self.open_folder(path)?)? {
            let entry = entry?;
            let Ok(name) = entry.file_name().to_str() else { continue };
            if name == "." || name == ".." {
                continue;
            }
            match entry.file_type() {
                // Some file systems do not say in a listing.
                FileType::Unknown => visit(name, self.metadata(&path.child(name))?.kind)?,
                kind => visit(name, kind)?,
            }
        }
        Ok(())
    }

    pub fn read_link(&self, path: &WorkPath) -> Result<String> {
        let target =
            self.in_parent(path, |folder, name| fs::readlinkat(folder, name, Vec::new()))?;
        target.into_string().map_err(|_| Errno::ILSEQ)
    }

    pub(super) fn make_folder(&self, path: &WorkPath) -> Result<()> {
        self.in_parent(path, |folder, name| fs::mkdirat(folder, name, Mode::from_raw_mode(0o777)))
    }

    /// The folders above a path that do not exist, outermost first.
    pub(super) fn missing_parents(&self, path: &WorkPath) -> Vec<WorkPath> {
        let mut missing: Vec<WorkPath> = path
            .ancestors()
            .take_while(|folder| self.metadata(folder) == Err(Errno::NOENT))
            .collect();
        missing.reverse();
        missing
    }

    pub(super) fn make_parents(&self, path: &WorkPath) -> Result<()> {
        for folder in self.missing_parents(path) {
            self.make_folder(&folder)?;
        }
        Ok(())
    }

    pub(super) fn remove_file(&self, path: &WorkPath) -> Result<()> {
        self.in_parent(path, |folder, name| fs::unlinkat(folder, name, AtFlags::empty()))
    }

    pub(super) fn remove_folder(&self, path: &WorkPath) -> Result<()> {
        self.in_parent(path, |folder, name| fs::unlinkat(folder, name, AtFlags::REMOVEDIR))
    }

    pub(super) fn rename(&self, from: &WorkPath, to: &WorkPath) -> Result<()> {
        self.in_parent(from, |old, old_name| {
            self.in_parent(to, |new, new_name| fs::renameat(old, old_name, new, new_name))
        })
    }

    pub(super) fn link(&self, from: &WorkPath, to: &WorkPath) -> Result<()> {
        self.in_parent(from, |old, old_name| {
            self.in_parent(to, |new, new_name| {
                fs::linkat(old, old_name, new, new_name, AtFlags::empty())
            })
        })
    }

    pub(super) fn symlink(&self, path: &WorkPath, target: &str) -> Result<()> {
        self.in_parent(path, |folder, name| fs::symlinkat(target, folder, name))
    }

    pub(super) fn set_times(&self, path: &WorkPath, times: &Timestamps) -> Result<()> {
        self.in_parent(path, |folder, name| {
            fs::utimensat(folder, name, times, AtFlags::SYMLINK_NOFOLLOW)
        })
    }

    /// Whether it is certain, from one system call, that no link lies on this path.
    pub fn is_plainly_linkless(&self, path: &WorkPath) -> bool {
        #[cfg(target_os = "linux")]
        return fs::openat2(
            &*self.0,
            path.as_str(),
            OFlags::PATH | OFlags::CLOEXEC,
            Mode::empty(),
            fs::ResolveFlags::NO_SYMLINKS,
        )
        .is_ok();
        #[cfg(not(target_os = "linux"))]
        return path.is_root();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_is_followed_neither_at_the_end_of_a_path_nor_on_the_way() {
        let folder = tempfile::tempdir().unwrap();
        let tree = Tree::open_root(folder.path()).unwrap();
        let path = |text: &str| text.parse::<WorkPath>().unwrap();
        tree.make_folder(&path("real")).unwrap();
        tree.open(&path("real/file"), OFlags::WRONLY | OFlags::CREATE).unwrap();
        tree.symlink(&path("to-folder"), "real").unwrap();
        tree.symlink(&path("to-file"), "real/file").unwrap();

        assert!(tree.open_to_read(&path("real/file")).is_ok());
        assert!(tree.open_to_read(&path("to-file")).is_err());
        assert!(tree.open_to_read(&path("to-folder/file")).is_err());
        assert!(tree.remove_file(&path("to-folder/file")).is_err());
        assert!(tree.remove_file(&path("real/file")).is_ok());
    }
}
