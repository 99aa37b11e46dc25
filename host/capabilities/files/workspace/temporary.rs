//! The host's own folders under the system's temporary one.

use super::tree::Tree;
use crate::rules::path::WorkPath;
use rustix::fs::OFlags;
use rustix::io::Errno;
use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// A folder for this user alone, which is removed whatever the modes of the folders in it.
pub struct TemporaryFolder {
    path: PathBuf,
    /// The folder itself, whatever a command that reaches its path puts there.
    tree: Tree,
    is_kept: AtomicBool,
}

impl AsFd for TemporaryFolder {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.tree.root()
    }
}

impl TemporaryFolder {
    pub fn new() -> io::Result<Self> {
        // The name is short, since a Unix socket's path has room for about a hundred bytes.
        let folder = tempfile::Builder::new()
            .prefix("subharness-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(std::env::temp_dir().canonicalize()?)?;
        let tree = Tree::open_root(folder.path())?;
        Ok(Self { path: folder.keep(), tree, is_kept: AtomicBool::new(false) })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// From now on it is not removed.
    pub(super) fn keep(&self) {
        self.is_kept.store(true, Relaxed);
    }

    /// Makes a folder in it, and those above that. Like those below, it follows no link.
    pub fn make_folders(&self, path: &WorkPath) -> io::Result<()> {
        let mut folder = WorkPath::ROOT;
        for name in path.names() {
            folder = folder.child(name);
            match self.tree.make_folder(&folder) {
                Ok(()) | Err(Errno::EXIST) => {}
                Err(errno) => return Err(errno.into()),
            }
        }
        Ok(())
    }

    pub fn create(&self, path: &WorkPath) -> io::Result<File> {
        self.make_folders(&path.parent().unwrap_or_default())?;
        Ok(self.tree.open(path, OFlags::RDWR | OFlags::CREATE | OFlags::TRUNC)?.0)
    }

    /// Gives the file's whole path.
    pub fn write(&self, path: &WorkPath, text: &str) -> io::Result<PathBuf> {
        self.create(path)?.write_all(text.as_bytes())?;
        Ok(self.path.join(path.as_str()))
    }

    pub fn link(&self, path: &WorkPath, target: &str) -> io::Result<()> {
        Ok(self.tree.symlink(path, target)?)
    }
}

impl Drop for TemporaryFolder {
    fn drop(&mut self) {
        if self.is_kept.load(Relaxed) || fs::remove_dir_all(&self.path).is_ok() {
            return;
        }
        let mut folders = vec![self.path.clone()];
        while let Some(folder) = folders.pop() {
            let _ = fs::set_permissions(&folder, Permissions::from_mode(0o700));
            for entry in fs::read_dir(&folder).into_iter().flatten().flatten() {
                if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    folders.push(entry.path());
                }
            }
        }
        let _ = fs::remove_dir_all(&self.path);
    }
}
