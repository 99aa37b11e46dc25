//! One edit, made in the real workspace. If it fails, the path is as it was, or it says so.
//!
//! A file's new bytes are written beside it and renamed over it, so that nobody sees half of them.
//! Where a new inode would lose something (a second name, the owner, an attribute, or the later
//! writes of a process that has the file open), they are written in place instead.

use super::contention::{conflict, hold, swap_in, take_out, writers_leave};
use super::landed::Landed;
use crate::capabilities::files::workspace::{Content, Metadata, Store, Tree, state_of, timestamps};
use crate::gate::budget::Budget;
use crate::gate::fault::Fault;
use crate::rules::edit::{Action, Edit, KeptBytes};
use crate::rules::error::{Error, ErrorKind};
use crate::rules::limits::Limit;
use crate::rules::path::WorkPath;
use crate::rules::path_state::{PathKind, PathState};
use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use std::cell::Cell;
use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

pub(super) struct Landing<'a> {
    pub tree: &'a Tree,
    pub store: &'a Store,
    pub edit: &'a Edit,
    /// A free name beside the edit's path.
    pub beside: WorkPath,
    /// The name in the store for the file that it displaces.
    pub kept: Option<&'a str>,
    /// False if that file is the task's own, and is worth keeping only where that is free.
    pub must_keep: bool,
    /// What pays for a copy.
    pub budget: Option<&'a Budget>,
    /// Set when it fails in place and cannot put the old bytes back, so that `kept` is their only copy.
    pub is_half_made: Cell<bool>,
}

/// The name beside a path that one edit uses. It holds the task's id, since two tasks can begin an
/// edit in the same tick of the clock.
pub(super) fn beside(path: &WorkPath, store: &Store, landed: &Landed) -> WorkPath {
    let name = format!(".subharness-{}-{:x}-{}.part", store.id(), landed.time, landed.number);
    path.parent().unwrap_or_default().child(&name)
}

impl Landing<'_> {
    /// Gives what it left at the path.
    pub fn perform(&self) -> Result<PathState, Fault> {
        let Self { tree, edit, .. } = self;
        let path = &edit.path;
        match &edit.action {
            Action::MakeFolder => tree.make_folder(path)?,
            Action::Remove if edit.found.is_folder() => tree.remove_folder(path)?,
            Action::Remove => {
                self.keep()?;
                take_out(tree, path, &self.beside, &edit.found)?;
            }
            Action::Symlink { target } => tree.symlink(path, target)?,
            Action::Write { content, offset, size, mode, .. } => {
                let bytes = self.store.written(content, *offset, *size).map_err(Fault::broken)?;
                return self.write(&bytes, *mode);
            }
            Action::Move { from, .. } => {
                self.keep()?;
                swap_in(tree, from, path, &edit.found)?;
            }
            Action::Link { from, .. } => tree.link(from, path)?,
            Action::SetMode(mode) => tree.set_mode(path, *mode)?,
            Action::SetTimes { accessed, modified } => {
                tree.set_times(path, &timestamps(*accessed, *modified))?;
                return Ok(state_of(tree, path)?);
            }
            Action::Restore { state, content } => self.restore(state, content.as_deref())?,
            Action::Cut { at, bytes, modified } => self.cut(*at, bytes, *modified)?,
            // The ledger makes these, since they stay open.
            Action::Append(_) => return Err(Errno::INVAL.into()),
        }
        Ok(edit.leaves())
    }

    fn open(&self, content: &str) -> Result<Content, Fault> {
        Ok(Content::whole(self.store.open(content).map_err(Fault::broken)?))
    }

    /// Keeps the displaced file: the file itself if the store is on its file system, else a copy.
    fn keep(&self) -> Result<(), Fault> {
        let Some(kept) = self.kept else { return Ok(()) };
        let is_linked = self.tree.link_out(&self.edit.path, &self.store.path(kept)).is_ok();
        if is_linked || !self.must_keep {
            return Ok(());
        }
        self.keep_copy(kept, &self.edit_target()?, 0)
    }

    fn edit_target(&self) -> Result<Content, Fault> {
        Ok(Content::whole(self.tree.open_to_read(&self.edit.path)?.0))
    }

    fn keep_copy(&self, kept: &str, original: &Content, from: u64) -> Result<(), Fault> {
        let metadata = original.metadata()?;
        let go_on = || self.budget.is_none_or(|budget| budget.check().is_ok());
        if let Some(budget) = self.budget {
            budget.charge(Limit::Written, metadata.size)?;
        }
        let copy = self.store.create(kept).map_err(Fault::broken)?;
        if let Err(error) = original.copy_to(from, &copy, go_on) {
            if let Some(budget) = self.budget {
                budget.check()?;
            }
            return Err(Fault::broken(Error::io("write", &self.store.path(kept))(error)));
        }
        Ok(rustix::fs::futimens(&copy, &timestamps(None, Some(self.edit.found.modified)))?)
    }

    fn write(&self, bytes: &Content, mode: Option<u32>) -> Result<PathState, Fault> {
        let found = &self.edit.found;
        #[cfg(target_os = "linux")]
        if found.is_absent()
            && mode.is_none()
            && let Some(left) = self.link_in_new(bytes)
        {
            return Ok(left);
        }
        if !found.is_file() {
            return self.replace(bytes, &Attributes { mode, owner: None, modified: None });
        }
        // Writing to a file takes away its set-id bits.
        let mode = mode.unwrap_or(found.mode & 0o777);
        let attributes = Attributes { mode: Some(mode), owner: found.owner, modified: None };
        if found.links == 1 && self.may_be_replaced() {
            match self.replace(bytes, &attributes) {
                // Its folder is read-only, its owner is someone else, or it is a mount point.
                Err(Fault::Os(Errno::ACCESS | Errno::PERM | Errno::ROFS | Errno::BUSY)) => {}
                Err(Fault::Os(Errno::INVAL | Errno::XDEV)) => {}
                replaced => return replaced,
            }
        }
        self.rewrite(bytes, &attributes)
    }

    /// Makes a small file with no name, and then names it. That searches its folder twice, where
    /// a rename does so seven times. `None` if it did not work, and then nothing has changed.
    #[cfg(target_os = "linux")]
    fn link_in_new(&self, bytes: &Content) -> Option<PathState> {
        let Content::Part { .. } = bytes else { return None };
        let path = &self.edit.path;
        let file = self.tree.make_nameless(&path.parent()?).ok()?;
        bytes.copy_to(0, &file, || true).ok()?;
        let left = self.state_of_new(&file, bytes).ok()?;
        self.tree.give_name(&file, path).ok()?;
        // Programs that watch a folder wait for a file to be closed under its name.
        let _ = self.tree.open(path, OFlags::WRONLY);
        Some(PathState { links: 1, ..left })
    }

    fn state_of_new(&self, file: &File, bytes: &Content) -> io::Result<PathState> {
        match self.edit.leaves().kind {
            // The host has only just been given these bytes, so it need not read them.
            known @ PathKind::File(Some(_)) if matches!(bytes, Content::Part { .. }) => {
                Ok(Metadata::of(file)?.as_state(known))
            }
            _ => Content::whole(file.try_clone()?).state(),
        }
    }

    fn may_be_replaced(&self) -> bool {
        let Ok((file, _)) = self.tree.open_to_read(&self.edit.path) else { return true };
        !has_attributes(&file) && writers_leave(&file)
    }

    fn has_a_writer(&self) -> bool {
        self.tree.open_to_read(&self.edit.path).is_ok_and(|(file, _)| !writers_leave(&file))
    }

    fn replace(&self, bytes: &Content, attributes: &Attributes) -> Result<PathState, Fault> {
        let making = OFlags::RDWR | OFlags::CREATE | OFlags::EXCL;
        let first_mode = if attributes.mode.is_some() { 0o600 } else { 0o666 };
        let (file, _) = self.tree.open_with_mode(&self.beside, making, first_mode)?;
        self.or_discard(|| {
            bytes.copy_to(0, &file, || true)?;
            attributes.give_to(self.tree, &self.beside, &file)?;
            let left = self.state_of_new(&file, bytes)?;
            // A file that is open for writing cannot be leased.
            drop(file);
            self.keep()?;
            swap_in(self.tree, &self.beside, &self.edit.path, &self.edit.found)?;
            Ok(left)
        })
    }

    /// Does work that may leave a file beside the path, and removes that if the work fails.
    fn or_discard<T>(&self, work: impl FnOnce() -> Result<T, Fault>) -> Result<T, Fault> {
        let done = work();
        if done.is_err() {
            if let Some(kept) = self.kept {
                self.store.remove(kept);
            }
            // It was in place for an instant, in which someone may have written to it.
            if let (Err(Fault::Halt(_)), Some(kept)) = (&done, self.kept) {
                let _ = self.tree.link_out(&self.beside, &self.store.path(&format!("{kept}.lost")));
            }
            let _ = self.tree.remove_file(&self.beside);
        }
        done
    }

    fn rewrite(&self, bytes: &Content, attributes: &Attributes) -> Result<PathState, Fault> {
        let path = &self.edit.path;
        let file = Arc::new(hold(self.tree, path)?);
        let content = Content::Whole(file.clone());
        let kept = if self.must_keep { self.kept } else { None };
        if let Some(kept) = kept {
            self.keep_copy(kept, &content, 0)?;
        }
        if !content.state()?.matches(&self.edit.found) {
            return Err(conflict(path));
        }
        if let Err(error) = overwrite(&file, bytes) {
            let Some(kept) = kept else { return Err(error.into()) };
            if !self.open(kept).is_ok_and(|old| overwrite(&file, &old).is_ok()) {
                return Err(self.half_made(kept, error));
            }
            let _ = rustix::fs::futimens(&*file, &timestamps(None, Some(self.edit.found.modified)));
            return Err(error.into());
        }
        // Only its owner may set these, and the bytes are what matters.
        let _ = attributes.give_to(self.tree, path, &file);
        Ok(content.state()?)
    }

    fn half_made(&self, kept: &str, cause: io::Error) -> Fault {
        self.is_half_made.set(true);
        self.store.outlive_the_run();
        let message = format!(
            "{} could be neither changed nor put back ({cause}); the bytes that it lacks are in {}",
            self.edit.path,
            self.store.path(kept).display()
        );
        Fault::broken(Error::new(ErrorKind::Io, message).with_help("copy them back by hand"))
    }

    fn restore(&self, state: &PathState, content: Option<&str>) -> Result<(), Fault> {
        let Self { tree, edit, .. } = self;
        let path = &edit.path;
        match &state.kind {
            PathKind::File(_) => return self.restore_file(state, content.unwrap_or_default()),
            PathKind::Folder => tree.make_folder(path)?,
            PathKind::Link(target) => tree.symlink(path, target)?,
            PathKind::Absent | PathKind::Unknown => return Err(Errno::INVAL.into()),
        }
        if let Some(owner) = state.owner {
            if tree.metadata(path)?.owner != owner {
                tree.set_owner(path, owner)?;
            }
            tree.set_times(path, &timestamps(None, Some(state.modified)))?;
        }
        if state.is_folder() {
            tree.set_mode(path, state.mode)?;
        }
        Ok(())
    }

    fn restore_file(&self, state: &PathState, content: &str) -> Result<(), Fault> {
        let Self { tree, edit, .. } = self;
        let original = self.open(content)?;
        let attributes = Attributes {
            mode: Some(state.mode),
            owner: state.owner,
            modified: Some(state.modified),
        };
        // A name that the file has gained since is to keep what it holds.
        let has_gained_a_name = edit.found.links > 1 && state.links == 1;
        if edit.found.is_file()
            && !has_gained_a_name
            && (edit.found.inode == state.inode || self.has_a_writer())
        {
            self.rewrite(&original, &attributes)?;
            return Ok(());
        }
        let is_the_file_itself = original.metadata()?.inode == state.inode;
        if !is_the_file_itself || tree.link_in(&self.store.path(content), &self.beside).is_err() {
            self.replace(&original, &attributes)?;
            return Ok(());
        }
        self.or_discard(|| {
            if tree.metadata(&self.beside)?.mode != state.mode {
                tree.set_mode(&self.beside, state.mode)?;
            }
            self.keep()?;
            swap_in(tree, &self.beside, &edit.path, &edit.found)
        })
    }

    fn cut(&self, at: u64, bytes: &KeptBytes, modified: i64) -> Result<(), Fault> {
        let path = &self.edit.path;
        let file = Arc::new(hold(self.tree, path)?);
        let content = Content::Whole(file.clone());
        let end = at.saturating_add(bytes.length);
        let is_last = self.edit.found.size == end;
        // What follows is someone else's, and has a copy for as long as it is being moved up.
        let kept = if self.must_keep || !is_last { self.kept } else { None };
        if let Some(kept) = kept {
            self.keep_copy(kept, &content, at)?;
        }
        if content.metadata()?.size != self.edit.found.size {
            return Err(conflict(path));
        }
        if let Err(error) = move_up(&file, end, at) {
            return Err(match kept {
                Some(kept) => self.half_made(kept, error),
                None => error.into(),
            });
        }
        if content.metadata()?.size == at {
            let _ = rustix::fs::futimens(&*file, &timestamps(None, Some(modified)));
        }
        Ok(())
    }
}

/// Whether a file has extended attributes, such as an ACL, that a new one would lack.
fn has_attributes(file: &File) -> bool {
    let mut names = [0u8; 1024];
    match rustix::fs::flistxattr(file, &mut names[..]) {
        Ok(length) => has_its_own(&names[..length]),
        Err(errno) => errno == Errno::RANGE,
    }
}

/// `names` each end in a zero byte. The system gives these two to any new file by itself.
fn has_its_own(names: &[u8]) -> bool {
    let is_given =
        |name: &[u8]| matches!(name, b"" | b"security.selinux" | b"com.apple.provenance");
    !names.split(|byte| *byte == 0).all(is_given)
}

/// Moves a file's end to an earlier offset. A process that keeps the file open may still be adding to
/// it, so the file is cut straight after a read that found no more.
fn move_up(mut file: &File, mut from: u64, to: u64) -> io::Result<()> {
    let mut piece = vec![0; 64 << 10];
    let mut end = file.seek(SeekFrom::Start(to))?;
    loop {
        let length = file.read_at(&mut piece, from)?;
        if length == 0 {
            return file.set_len(end);
        }
        file.write_all(&piece[..length])?;
        from += length as u64;
        end += length as u64;
    }
}

fn overwrite(mut file: &File, bytes: &Content) -> io::Result<()> {
    file.rewind()?;
    bytes.copy_to(0, file, || true)?;
    let end = file.stream_position()?;
    file.set_len(end)
}

/// `None` leaves one as it is.
struct Attributes {
    mode: Option<u32>,
    owner: Option<(u32, u32)>,
    modified: Option<i64>,
}

impl Attributes {
    fn give_to(&self, tree: &Tree, path: &WorkPath, file: &File) -> Result<(), Errno> {
        let now = Metadata::of(file)?;
        // A new owner clears the set-id bits, so it comes before the mode.
        if let Some(owner) = self.owner.filter(|owner| *owner != now.owner) {
            tree.set_owner(path, owner)?;
        }
        if let Some(mode) = self.mode.filter(|mode| *mode != now.mode) {
            rustix::fs::fchmod(file, Mode::from_raw_mode(mode as _))?;
        }
        if self.modified.is_some() {
            rustix::fs::futimens(file, &timestamps(None, self.modified))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::path::Path;

    #[test]
    fn edits_of_two_tasks_that_begin_together_use_different_names() {
        let path = WorkPath::ROOT.child("a");
        let edit = Edit::new(&path, PathState::absent(), Action::Remove);
        let landed = Landed::begun(0, 1, edit, None);
        let name_in = |task: Option<&str>| beside(&path, &Store::new(task.map(Path::new)), &landed);

        assert_ne!(name_in(Some("tasks/1")), name_in(Some("tasks/2")));
        assert_ne!(name_in(None), name_in(None));
        // After a crash, another process has to find it.
        assert_eq!(name_in(Some("tasks/1")), name_in(Some("tasks/1")));
    }
}
