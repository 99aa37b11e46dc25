//! File operations beneath one folder that never follow a link.
//!
//! The gate judges a resolved path. Refusing every link here means that what it judged is what is
//! touched, even if another process swaps a folder for a link in between.

use super::letter_case;
use super::metadata::Metadata;
use super::names::{to_bytes, to_text};
use crate::gate::paths::FileId;
use crate::rules::path::WorkPath;
use crate::rules::spelling::caseless;
use rustix::fd::{AsFd, BorrowedFd, OwnedFd};
use rustix::fs::{
    self, Access, AtFlags, FileType, Gid, Mode, OFlags, RenameFlags, Timestamps, Uid,
};
use rustix::io::{Errno, Result};
use std::borrow::Cow;
use std::fs::File;
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

const FOLDER: OFlags = OFlags::RDONLY.union(OFlags::DIRECTORY).union(OFlags::CLOEXEC);
/// Another run holds a file for as long as it rewrites it in place.
const MOST_WAITS_FOR_A_LEASE: usize = 2000;

#[derive(Clone)]
pub struct Tree(Arc<Root>);

struct Root {
    folder: OwnedFd,
    ignores_case: OnceLock<bool>,
}

fn mode_of(bits: u32) -> Mode {
    Mode::from_raw_mode(bits as _)
}

/// Looking.
impl Tree {
    pub fn open_root(path: &Path) -> Result<Self> {
        let folder = fs::open(path, FOLDER, Mode::empty())?;
        Ok(Self(Arc::new(Root { folder, ignores_case: OnceLock::new() })))
    }

    pub(super) fn root(&self) -> BorrowedFd<'_> {
        self.0.folder.as_fd()
    }

    /// What is the same for two paths exactly if they are one. In a folder that ignores case, that
    /// is not their spelling.
    pub fn key<'a>(&self, path: &'a WorkPath) -> Cow<'a, WorkPath> {
        let ignores_case =
            || *self.0.ignores_case.get_or_init(|| letter_case::is_ignored_in(self.root()));
        match caseless(path.as_str()) {
            Cow::Owned(key) if ignores_case() => Cow::Owned(WorkPath::ROOT.child(&key)),
            _ => Cow::Borrowed(path),
        }
    }

    /// `mode` must be 0 unless it may make a file.
    fn open_raw(&self, path: &WorkPath, flags: OFlags, mode: u32) -> Result<OwnedFd> {
        let mode = mode_of(mode);
        let flags = flags | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        #[cfg(target_os = "linux")]
        {
            let bytes = to_bytes(path.as_str())?;
            match fs::openat2(self.root(), &*bytes, flags, mode, fs::ResolveFlags::NO_SYMLINKS) {
                // An old kernel, or a container that filters the call.
                Err(Errno::NOSYS | Errno::PERM) => {}
                opened => return opened,
            }
        }
        self.open_name_by_name(path, flags, mode)
    }

    /// For a system that cannot be told to follow no link on a whole path.
    fn open_name_by_name(&self, path: &WorkPath, flags: OFlags, mode: Mode) -> Result<OwnedFd> {
        let mut folder: Option<OwnedFd> = None;
        for name in path.parent().unwrap_or_default().names() {
            let from = folder.as_ref().unwrap_or(&self.0.folder);
            let flags = FOLDER | OFlags::NOFOLLOW;
            folder = Some(fs::openat(from, &*to_bytes(name)?, flags, Mode::empty())?);
        }
        fs::openat(folder.as_ref().unwrap_or(&self.0.folder), &*to_bytes(path.name())?, flags, mode)
    }

    fn in_parent<T>(
        &self,
        path: &WorkPath,
        act: impl FnOnce(BorrowedFd<'_>, &[u8]) -> Result<T>,
    ) -> Result<T> {
        let name = to_bytes(path.name())?;
        match path.parent() {
            Some(parent) if !parent.is_root() => act(self.open_folder(&parent)?.as_fd(), &name),
            _ => act(self.root(), &name),
        }
    }

    /// `act` is given the folder and the name of each path.
    fn in_parents(
        &self,
        from: &WorkPath,
        to: &WorkPath,
        act: impl FnOnce(BorrowedFd<'_>, &[u8], BorrowedFd<'_>, &[u8]) -> Result<()>,
    ) -> Result<()> {
        self.in_parent(from, |old, old_name| {
            if from.parent() == to.parent() {
                return act(old, old_name, old, &to_bytes(to.name())?);
            }
            self.in_parent(to, |new, new_name| act(old, old_name, new, new_name))
        })
    }

    pub fn open_folder(&self, path: &WorkPath) -> Result<OwnedFd> {
        self.open_raw(path, FOLDER, 0)
    }

    pub fn open_to_read(&self, path: &WorkPath) -> Result<(File, Metadata)> {
        self.open(path, OFlags::RDONLY)
    }

    pub fn metadata(&self, path: &WorkPath) -> Result<Metadata> {
        // One walk of the path, and for a missing file one system call.
        #[cfg(target_os = "linux")]
        if path.as_str().contains('/') {
            return Metadata::of(self.open_raw(path, OFlags::PATH, 0)?);
        }
        self.in_parent(path, |folder, name| fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW))
            .map(Metadata::from)
    }

    /// Visits each entry of a folder.
    pub fn list(
        &self,
        path: &WorkPath,
        mut visit: impl FnMut(&str, FileType, FileId) -> Result<()>,
    ) -> Result<()> {
        let folder = self.open_folder(path)?;
        let device = Metadata::of(&folder)?.device;
        for entry in fs::Dir::new(folder)? {
            let entry = entry?;
            let name = &*to_text(entry.file_name().to_bytes());
            if name == "." || name == ".." {
                continue;
            }
            let id = (device, entry.ino());
            match entry.file_type() {
                // Some file systems do not say in a listing.
                FileType::Unknown => visit(name, self.metadata(&path.child(name))?.kind, id)?,
                kind => visit(name, kind, id)?,
            }
        }
        Ok(())
    }

    pub fn read_link(&self, path: &WorkPath) -> Result<String> {
        let target =
            self.in_parent(path, |folder, name| fs::readlinkat(folder, name, Vec::new()))?;
        Ok(to_text(target.as_bytes()).into_owned())
    }

    pub fn check_writable(&self, path: &WorkPath) -> Result<()> {
        self.in_parent(path, |folder, name| {
            fs::accessat(folder, name, Access::WRITE_OK, AtFlags::empty())
        })
    }

    /// Whether it is certain, from one system call, that no link lies on this path.
    pub fn is_plainly_linkless(&self, path: &WorkPath) -> bool {
        #[cfg(target_os = "linux")]
        return to_bytes(path.as_str()).is_ok_and(|bytes| {
            let flags = OFlags::PATH | OFlags::CLOEXEC;
            let no_links = fs::ResolveFlags::NO_SYMLINKS;
            // The walk stops at a link before it gets to a name that is missing.
            let opened = fs::openat2(self.root(), &*bytes, flags, Mode::empty(), no_links);
            matches!(opened, Ok(_) | Err(Errno::NOENT))
        });
        #[cfg(not(target_os = "linux"))]
        return path.is_root();
    }
}

/// Changing.
impl Tree {
    pub(in super::super) fn open(&self, path: &WorkPath, how: OFlags) -> Result<(File, Metadata)> {
        self.open_with_mode(path, how, 0o666)
    }

    /// Opens a regular file. A pipe or device could block the host, so it is refused.
    pub(in super::super) fn open_with_mode(
        &self,
        path: &WorkPath,
        how: OFlags,
        mode: u32,
    ) -> Result<(File, Metadata)> {
        let flags = how | OFlags::NONBLOCK | OFlags::NOCTTY;
        let mode = if how.contains(OFlags::CREATE) { mode } else { 0 };
        let mut opened = self.open_raw(path, flags, mode);
        for _ in 0..MOST_WAITS_FOR_A_LEASE {
            if !matches!(opened, Err(Errno::WOULDBLOCK)) {
                break;
            }
            std::thread::sleep(Duration::from_millis(1));
            opened = self.open_raw(path, flags, mode);
        }
        let file = File::from(opened?);
        let metadata = Metadata::of(&file)?;
        match metadata.kind {
            FileType::RegularFile => Ok((file, metadata)),
            FileType::Directory => Err(Errno::ISDIR),
            _ => Err(Errno::NOTSUP),
        }
    }

    /// A file in a folder that has no name, until [`Tree::give_name`]. Not every file system has those.
    #[cfg(target_os = "linux")]
    pub(in super::super) fn make_nameless(&self, folder: &WorkPath) -> Result<File> {
        Ok(File::from(self.open_raw(folder, OFlags::RDWR | OFlags::TMPFILE, 0o666)?))
    }

    /// Gives `EXIST` rather than replace anything.
    #[cfg(target_os = "linux")]
    pub(in super::super) fn give_name(&self, nameless: &File, path: &WorkPath) -> Result<()> {
        let file = format!("/proc/self/fd/{}", rustix::fd::AsRawFd::as_raw_fd(nameless));
        self.in_parent(path, |folder, name| {
            fs::linkat(fs::CWD, file, folder, name, AtFlags::SYMLINK_FOLLOW)
        })
    }

    pub(in super::super) fn make_folder(&self, path: &WorkPath) -> Result<()> {
        self.in_parent(path, |folder, name| fs::mkdirat(folder, name, mode_of(0o777)))
    }

    pub(in super::super) fn make_parents(&self, path: &WorkPath) -> Result<()> {
        let is_missing = |folder: &WorkPath| self.metadata(folder) == Err(Errno::NOENT);
        let missing: Vec<WorkPath> = path.ancestors().take_while(is_missing).collect();
        for folder in missing.iter().rev() {
            self.make_folder(folder)?;
        }
        Ok(())
    }

    pub(in super::super) fn remove_file(&self, path: &WorkPath) -> Result<()> {
        self.in_parent(path, |folder, name| fs::unlinkat(folder, name, AtFlags::empty()))
    }

    pub(in super::super) fn remove_folder(&self, path: &WorkPath) -> Result<()> {
        self.in_parent(path, |folder, name| fs::unlinkat(folder, name, AtFlags::REMOVEDIR))
    }

    pub(in super::super) fn rename(&self, from: &WorkPath, to: &WorkPath) -> Result<()> {
        self.in_parents(from, to, |old, old_name, new, new_name| {
            fs::renameat(old, old_name, new, new_name)
        })
    }

    /// Gives `NOTSUP` where the file system has no such rename, as NFS has not.
    fn rename_with(&self, from: &WorkPath, to: &WorkPath, flags: RenameFlags) -> Result<()> {
        let renamed = self.in_parents(from, to, |old, old_name, new, new_name| {
            fs::renameat_with(old, old_name, new, new_name, flags)
        });
        if matches!(renamed, Err(Errno::INVAL | Errno::NOSYS)) {
            Err(Errno::NOTSUP)
        } else {
            renamed
        }
    }

    /// A rename that gives `EXIST` rather than replace anything.
    pub(in super::super) fn rename_to_new(&self, from: &WorkPath, to: &WorkPath) -> Result<()> {
        match self.rename_with(from, to, RenameFlags::NOREPLACE) {
            Err(Errno::NOTSUP) if self.metadata(to).is_ok() => Err(Errno::EXIST),
            Err(Errno::NOTSUP) => self.rename(from, to),
            renamed => renamed,
        }
    }

    /// Gives each of two paths what the other held, in one step.
    pub(in super::super) fn exchange(&self, one: &WorkPath, other: &WorkPath) -> Result<()> {
        self.rename_with(one, other, RenameFlags::EXCHANGE)
    }

    pub(in super::super) fn link(&self, from: &WorkPath, to: &WorkPath) -> Result<()> {
        self.in_parents(from, to, |old, old_name, new, new_name| {
            fs::linkat(old, old_name, new, new_name, AtFlags::empty())
        })
    }

    /// Gives a file a second name in one of the host's own folders.
    pub(in super::super) fn link_out(&self, path: &WorkPath, outside: &Path) -> Result<()> {
        self.in_parent(path, |folder, name| {
            fs::linkat(folder, name, fs::CWD, outside, AtFlags::empty())
        })
    }

    pub(in super::super) fn link_in(&self, outside: &Path, path: &WorkPath) -> Result<()> {
        self.in_parent(path, |folder, name| {
            fs::linkat(fs::CWD, outside, folder, name, AtFlags::empty())
        })
    }

    pub(in super::super) fn symlink(&self, path: &WorkPath, target: &str) -> Result<()> {
        let target = to_bytes(target)?;
        self.in_parent(path, |folder, name| fs::symlinkat(&*target, folder, name))
    }

    pub(in super::super) fn set_times(&self, path: &WorkPath, times: &Timestamps) -> Result<()> {
        self.in_parent(path, |folder, name| {
            fs::utimensat(folder, name, times, AtFlags::SYMLINK_NOFOLLOW)
        })
    }

    pub(in super::super) fn set_mode(&self, path: &WorkPath, mode: u32) -> Result<()> {
        match self.open_raw(path, OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY, 0) {
            // One's own file need not be readable, and `fchmod` takes no path descriptor.
            #[cfg(target_os = "linux")]
            Err(Errno::ACCESS) => {
                use rustix::fd::AsRawFd;
                let opened = self.open_raw(path, OFlags::PATH, 0)?;
                if Metadata::of(&opened)?.is_link() {
                    return Err(Errno::LOOP);
                }
                fs::chmod(format!("/proc/self/fd/{}", opened.as_raw_fd()), mode_of(mode))
            }
            opened => fs::fchmod(opened?, mode_of(mode)),
        }
    }

    pub(in super::super) fn set_owner(&self, path: &WorkPath, owner: (u32, u32)) -> Result<()> {
        let user = Some(Uid::from_raw(owner.0));
        let group = Some(Gid::from_raw(owner.1));
        self.in_parent(path, |folder, name| {
            fs::chownat(folder, name, user, group, AtFlags::SYMLINK_NOFOLLOW)
        })
    }
}

/// How a layer of overlayfs says that it hides what is beneath it.
impl Tree {
    const OPAQUE: &str = "user.overlay.opaque";

    pub(in super::super) fn make_whiteout(&self, path: &WorkPath) -> Result<()> {
        self.in_parent(path, |_folder, _name| {
            #[cfg(target_os = "linux")]
            return fs::mknodat(_folder, _name, FileType::CharacterDevice, Mode::empty(), 0);
            #[cfg(not(target_os = "linux"))]
            return Err(Errno::NOTSUP);
        })
    }

    pub(in super::super) fn make_opaque(&self, folder: &WorkPath) -> Result<()> {
        fs::fsetxattr(self.open_folder(folder)?, Self::OPAQUE, b"y", fs::XattrFlags::empty())
    }

    pub(in super::super) fn is_opaque(&self, folder: &WorkPath) -> bool {
        let Ok(folder) = self.open_folder(folder) else { return false };
        let mut value = [0u8; 1];
        fs::fgetxattr(folder, Self::OPAQUE, &mut value[..]).is_ok() && value == *b"y"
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
        let by_names = |text| tree.open_name_by_name(&path(text), OFlags::NOFOLLOW, Mode::empty());
        assert!(by_names("real/file").is_ok());
        assert!(by_names("to-file").is_err());
        assert!(by_names("to-folder/file").is_err());
        assert!(tree.set_mode(&path("to-file"), 0o600).is_err());
        assert!(tree.remove_file(&path("to-folder/file")).is_err());
        assert!(tree.remove_file(&path("real/file")).is_ok());
    }
}
