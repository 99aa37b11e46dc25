//! Changing a real file while other processes may be changing it too.
//!
//! No system call compares and replaces at once. So a file is first swapped out and then looked at,
//! and is swapped back if it is not what was expected.

use crate::capabilities::files::workspace::{Tree, state_of};
use crate::gate::fault::Fault;
use crate::rules::outcome::Halt;
use crate::rules::path::WorkPath;
use crate::rules::path_state::PathState;
use crate::system::lease;
use rustix::fs::OFlags;
use rustix::io::Errno;
use std::fs::File;
use std::time::Duration;

/// Long enough for `echo >> file` to finish. A writer that stays longer is there for good.
const MOST_WAITS: usize = 10;
const WAIT: Duration = Duration::from_millis(2);

pub(super) fn conflict(path: &WorkPath) -> Fault {
    Halt::Conflict(format!("something else changed {path} while the run was at work on it")).into()
}

/// Waits a moment for other writers of a file to close it. False if one does not.
pub(super) fn writers_leave(tree: &Tree, path: &WorkPath) -> bool {
    let Ok((file, _)) = tree.open_to_read(path) else { return true };
    for _ in 0..MOST_WAITS {
        if !lease::is_open_for_writing(&file) {
            return true;
        }
        std::thread::sleep(WAIT);
    }
    false
}

/// Opens a file to change it in place, keeping other processes out of it where that can be done.
pub(super) fn hold(tree: &Tree, path: &WorkPath) -> Result<File, Errno> {
    for _ in 0..2 {
        let (file, _) = tree.open(path, OFlags::RDWR)?;
        if lease::hold(&file) {
            return Ok(file);
        }
        drop(file);
        if !writers_leave(tree, path) {
            break;
        }
    }
    Ok(tree.open(path, OFlags::RDWR)?.0)
}

fn still_holds(tree: &Tree, path: &WorkPath, expected: &PathState) -> bool {
    writers_leave(tree, path);
    state_of(tree, path).is_ok_and(|now| now.matches(expected))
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
    match tree.exchange(new, path) {
        Ok(()) => {}
        Err(Errno::NOTSUP) => return Ok(tree.rename(new, path)?),
        Err(Errno::NOENT) => return Err(conflict(path)),
        Err(errno) => return Err(errno.into()),
    }
    if !still_holds(tree, new, found) {
        tree.exchange(new, path)?;
        return Err(conflict(path));
    }
    Ok(tree.remove_file(new)?)
}

/// Removes a file or link, if it is still what was `found`. `aside` is a free name beside it.
pub(super) fn take_out(
    tree: &Tree,
    path: &WorkPath,
    aside: &WorkPath,
    found: &PathState,
) -> Result<(), Fault> {
    match tree.rename(path, aside) {
        // A full disk may have no room for a name, and removing is how room is made.
        Err(Errno::NOSPC | Errno::DQUOT) => return Ok(tree.remove_file(path)?),
        renamed => renamed?,
    }
    if !still_holds(tree, aside, found) {
        tree.rename_to_new(aside, path)?;
        return Err(conflict(path));
    }
    Ok(tree.remove_file(aside)?)
}
