//! Changing a real file while other processes may be changing it too.
//!
//! No system call compares and replaces at once. So a file is compared while its writers are kept
//! waiting, and is then swapped out. If anyone came for it meanwhile, it is swapped back.

use crate::capabilities::files::workspace::{Metadata, Tree, state_of, state_of_file};
use crate::gate::fault::Fault;
use crate::rules::outcome::Halt;
use crate::rules::path::WorkPath;
use crate::rules::path_state::PathState;
use crate::system::disk::Lock;
use crate::system::lease;
use rustix::fs::OFlags;
use rustix::io::Errno;
use std::fs::{File, TryLockError};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Long enough for `echo >> file` to finish. A writer that stays longer is there for good.
const A_MOMENT: Duration = Duration::from_millis(20);
/// A writer loses all that it writes after its file is replaced, so that waits longer for it.
const BEFORE_REPLACING: Duration = Duration::from_millis(250);
const BETWEEN_LOOKS: Duration = Duration::from_millis(1);
/// How often a swap is tried, when others keep opening the file at that very moment.
const MOST_SWAPS: usize = 5;

pub(super) fn conflict(path: &WorkPath) -> Fault {
    Halt::Conflict(format!("something else changed {path} while the run was at work on it")).into()
}

/// False if the time ran out first.
fn wait_until(longest: Duration, is_ready: impl Fn() -> bool) -> bool {
    let start = Instant::now();
    while !is_ready() {
        if start.elapsed() > longest {
            return false;
        }
        std::thread::sleep(BETWEEN_LOOKS);
    }
    true
}

/// Waits a moment for other writers of a file to close it. False if one does not.
pub(super) fn writers_leave(file: &File) -> bool {
    let have_left = wait_until(A_MOMENT, || lease::keep_from_writers(file));
    lease::release(file);
    have_left
}

/// Opens a file to change it in place, keeping other processes out of it where that can be done.
pub(super) fn hold(tree: &Tree, path: &WorkPath) -> Result<File, Errno> {
    let start = Instant::now();
    loop {
        let (file, opened) = tree.open(path, OFlags::RDWR)?;
        let is_held = lease::hold(&file) && tree.metadata(path)?.inode == opened.inode;
        if is_held || start.elapsed() > A_MOMENT {
            return Ok(file);
        }
        // Two that both kept it open would wait for each other.
        drop(file);
        std::thread::sleep(BETWEEN_LOOKS);
    }
}

/// Keeps a file's writers waiting for as long as it lives.
struct Lease(Arc<File>);

impl Lease {
    /// `None` if it is no file, or if a writer stays for longer than this.
    fn within(longest: Duration, tree: &Tree, path: &WorkPath) -> Option<Self> {
        let (file, _) = tree.open_to_read(path).ok()?;
        wait_until(longest, || lease::keep_from_writers(&file)).then(|| Self(Arc::new(file)))
    }
}

impl Drop for Lease {
    /// Closing is not enough, since a child that is being started shares the descriptor.
    fn drop(&mut self) {
        lease::release(&self.0);
    }
}

/// A file or link that is about to lose its name, and was still what an edit found.
struct Leaving {
    lease: Option<Lease>,
    /// So that two runs never swap the same name at once.
    _folder: Lock,
    was: Metadata,
}

impl Leaving {
    fn check(tree: &Tree, path: &WorkPath, found: &PathState) -> Result<Self, Fault> {
        let lease = Lease::within(BEFORE_REPLACING, tree, path);
        let folder = File::from(tree.open_folder(&path.parent().unwrap_or_default())?);
        let was = match &lease {
            Some(Lease(file)) => Metadata::of(file)?,
            None => tree.metadata(path).map_err(|_| conflict(path))?,
        };
        // Someone may have locked the folder for reasons of their own, as `flock .` does.
        wait_until(A_MOMENT, || !matches!(folder.try_lock(), Err(TryLockError::WouldBlock)));
        let leaving = Self { lease, _folder: Lock(folder), was };
        // Its caller goes on to check that the leased file is still the one at the path.
        let is_as_found = match &leaving.lease {
            Some(Lease(file)) if state_of_file(file.clone())?.matches(found) => true,
            _ => state_of(tree, path)?.matches(found),
        };
        if !is_as_found {
            return Err(conflict(path));
        }
        Ok(leaving)
    }

    /// Whether this is what is at a path, with no change to it made or waiting to be.
    fn is_undisturbed_at(&self, tree: &Tree, path: &WorkPath) -> bool {
        let marks = |metadata: Metadata| (metadata.inode, metadata.size, metadata.modified);
        tree.metadata(path).map(marks) == Ok(marks(self.was))
            && self.lease.as_ref().is_none_or(|Lease(file)| lease::keep_from_writers(file))
    }
}

/// Moves `new` to `path`, if that still holds what was `found` there. If not, `new` stays.
pub(super) fn swap_in(
    tree: &Tree,
    new: &WorkPath,
    path: &WorkPath,
    found: &PathState,
) -> Result<(), Fault> {
    if found.is_absent() {
        return match tree.rename_to_new(new, path) {
            Err(Errno::EXIST) => Err(conflict(path)),
            renamed => Ok(renamed?),
        };
    }
    // The kernel itself refuses to replace a folder that is not empty.
    if found.is_folder() {
        return Ok(tree.rename(new, path)?);
    }
    // Other runs wait for this too, since it may not stay.
    let _new = Lease::within(Duration::ZERO, tree, new);
    for _ in 0..MOST_SWAPS {
        let old = Leaving::check(tree, path, found)?;
        if !old.is_undisturbed_at(tree, path) {
            continue;
        }
        match tree.exchange(new, path) {
            Ok(()) => {}
            Err(Errno::NOTSUP) => return Ok(tree.rename(new, path)?),
            Err(Errno::NOENT) => break,
            Err(errno) => return Err(errno.into()),
        }
        let stands = old.is_undisturbed_at(tree, new);
        let settled = if stands { tree.remove_file(new) } else { tree.exchange(new, path) };
        // Some FUSE file systems make a swap a plain rename, so nothing is left to settle.
        if settled == Err(Errno::NOENT) && matches!(tree.metadata(new), Err(Errno::NOENT)) {
            return Ok(());
        }
        settled?;
        if stands {
            return Ok(());
        }
    }
    Err(conflict(path))
}

/// Removes a file or link, if it is still what was `found`. `aside` is a free name beside it.
pub(super) fn take_out(
    tree: &Tree,
    path: &WorkPath,
    aside: &WorkPath,
    found: &PathState,
) -> Result<(), Fault> {
    for _ in 0..MOST_SWAPS {
        let old = Leaving::check(tree, path, found)?;
        if !old.is_undisturbed_at(tree, path) {
            continue;
        }
        match tree.rename(path, aside) {
            // A full disk may have no room for a name, and removing is how room is made.
            Err(Errno::NOSPC | Errno::DQUOT) => return Ok(tree.remove_file(path)?),
            renamed => renamed?,
        }
        if old.is_undisturbed_at(tree, aside) {
            return Ok(tree.remove_file(aside)?);
        }
        tree.rename_to_new(aside, path)?;
    }
    Err(conflict(path))
}
