//! Reading what is at a path, and putting that back.

use super::tree::{Metadata, Tree};
use crate::gate::journaled::short_digest;
use crate::rules::path::WorkPath;
use crate::rules::path_state::PathState;
use rustix::fs::{FileType, OFlags};
use rustix::io::Errno;
use std::collections::BTreeMap;
use std::fs::{File, Permissions};
use std::io;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::time::{Duration, UNIX_EPOCH};

/// A file past this size is known by its start, size and time, so that opening it stays cheap.
const WHOLLY_DIGESTED: u64 = 1 << 20;
const DIGESTED_START: usize = 64 << 10;

pub fn digest_file(file: &File, metadata: &Metadata) -> io::Result<String> {
    let is_large = metadata.size > WHOLLY_DIGESTED;
    let mut bytes = vec![0; if is_large { DIGESTED_START } else { metadata.size as usize }];
    let length = file.read_at(&mut bytes, 0)?;
    let mut hasher = blake3::Hasher::new();
    hasher.update(&bytes[..length]);
    if is_large {
        hasher.update(&metadata.size.to_le_bytes()).update(&metadata.modified.to_le_bytes());
    }
    Ok(short_digest(&hasher))
}

pub(super) fn state_of(tree: &Tree, path: &WorkPath) -> io::Result<PathState> {
    let metadata = match tree.metadata(path) {
        Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => return Ok(PathState::Absent),
        found => found?,
    };
    match metadata.kind {
        FileType::Directory => Ok(PathState::Folder { mode: metadata.mode }),
        FileType::Symlink => Ok(PathState::Link { target: tree.read_link(path)? }),
        FileType::RegularFile => {
            let (file, metadata) = tree.open_to_read(path)?;
            Ok(PathState::File {
                digest: digest_file(&file, &metadata)?,
                size: metadata.size,
                mode: metadata.mode,
                modified: metadata.modified.try_into().unwrap_or(0),
                inode: metadata.inode,
            })
        }
        _ => Err(Errno::NOTSUP.into()),
    }
}

/// Makes each path hold its wanted state, and gives those that could not be made to. `content`
/// opens the bytes that a file is to have.
///
/// What is in the way is cleared first, from the deepest path up, so that a folder is empty when
/// its turn comes. Then each path is filled, from the top down.
pub(super) fn restore<'a>(
    wanted: &BTreeMap<WorkPath, PathState>,
    tree_of: impl Fn(&WorkPath) -> &'a Tree,
    content: impl Fn(&WorkPath) -> io::Result<File>,
) -> BTreeMap<WorkPath, io::Error> {
    let mut failed = BTreeMap::new();
    for (path, state) in wanted.iter().rev() {
        if let Err(error) = clear(tree_of(path), path, state, &content) {
            failed.insert(path.clone(), error);
        }
    }
    for (path, state) in wanted {
        if !failed.contains_key(path)
            && let Err(error) = fill(tree_of(path), path, state, &content)
        {
            failed.insert(path.clone(), error);
        }
    }
    failed
}

fn clear(
    tree: &Tree,
    path: &WorkPath,
    wanted: &PathState,
    content: impl Fn(&WorkPath) -> io::Result<File>,
) -> io::Result<()> {
    // Nothing is removed until what replaces it is known to be at hand.
    if wanted.is_file() {
        content(path)?;
    }
    let Ok(now) = tree.metadata(path) else { return Ok(()) };
    let can_stay = match wanted {
        PathState::Folder { .. } => now.is_folder(),
        // Writing through another file's second name would change that file too.
        PathState::File { inode, .. } => now.kind == FileType::RegularFile && now.inode == *inode,
        PathState::Absent | PathState::Link { .. } => false,
    };
    if can_stay {
        Ok(())
    } else if now.is_folder() {
        Ok(tree.remove_folder(path)?)
    } else {
        Ok(tree.remove_file(path)?)
    }
}

fn fill(
    tree: &Tree,
    path: &WorkPath,
    wanted: &PathState,
    content: impl Fn(&WorkPath) -> io::Result<File>,
) -> io::Result<()> {
    if *wanted != PathState::Absent {
        tree.make_parents(path)?;
    }
    match wanted {
        PathState::Absent => {}
        PathState::Folder { .. } if tree.metadata(path).is_ok_and(|now| now.is_folder()) => {}
        PathState::Folder { mode } => {
            tree.make_folder(path)?;
            File::from(tree.open_folder(path)?).set_permissions(Permissions::from_mode(*mode))?;
        }
        PathState::Link { target } => tree.symlink(path, target)?,
        PathState::File { size, mode, modified, .. } => {
            let mut content = content(path)?;
            let (mut file, now) =
                tree.open(path, OFlags::WRONLY | OFlags::CREATE | OFlags::TRUNC)?;
            if now.mode != *mode {
                file.set_permissions(Permissions::from_mode(*mode))?;
            }
            io::copy(&mut content, &mut file)?;
            // A large file's time is in its digest. A small one gets a new time, so that build
            // tools notice that it changed back.
            if *size > WHOLLY_DIGESTED {
                file.set_modified(UNIX_EPOCH + Duration::from_nanos(modified.unsigned_abs()))?;
            }
        }
    }
    Ok(())
}
