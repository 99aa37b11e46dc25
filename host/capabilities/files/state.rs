//! What is at a path, and putting that back.

use super::tree::{Metadata, Tree};
use crate::rules::path::WorkPath;
use rustix::fs::{FileType, OFlags};
use rustix::io::Errno;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::os::unix::fs::{FileExt, PermissionsExt};

/// A file past this size is known by its start, size and time, so that opening it stays cheap.
const WHOLLY_DIGESTED: u64 = 1 << 20;

/// What is at a path.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PathState {
    Absent,
    Folder { mode: u32 },
    Link { target: String },
    File { digest: String, size: u64, mode: u32, modified: i64, inode: u64 },
}

pub fn digest_file(file: &File, facts: &Metadata) -> io::Result<String> {
    let mut start =
        vec![0; if facts.size > WHOLLY_DIGESTED { 64 << 10 } else { facts.size as usize }];
    let read = file.read_at(&mut start, 0)?;
    let mut hasher = blake3::Hasher::new();
    hasher.update(&start[..read]);
    if facts.size > WHOLLY_DIGESTED {
        hasher.update(&facts.size.to_le_bytes()).update(&facts.modified.to_le_bytes());
    }
    Ok(hasher.finalize().to_hex()[..32].to_owned())
}

impl PathState {
    pub fn of(tree: &Tree, path: &WorkPath) -> io::Result<Self> {
        let facts = match tree.metadata(path) {
            Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => return Ok(Self::Absent),
            facts => facts?,
        };
        Ok(match facts.kind {
            FileType::Directory => Self::Folder { mode: facts.mode },
            FileType::Symlink => Self::Link { target: tree.read_link(path)? },
            FileType::RegularFile => {
                let (file, facts) = tree.open(path, OFlags::RDONLY)?;
                let Metadata { size, mode, inode, .. } = facts;
                Self::File {
                    digest: digest_file(&file, &facts)?,
                    size,
                    mode,
                    inode,
                    modified: facts.modified.try_into().unwrap_or(0),
                }
            }
            _ => return Err(Errno::NOTSUP.into()),
        })
    }

    /// Whether the content is the same.
    pub fn matches(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::File { digest, .. }, Self::File { digest: other, .. }) => digest == other,
            (Self::Folder { .. }, Self::Folder { .. }) => true,
            _ => self == other,
        }
    }

    /// Whether what is there now can be turned into this without removing it. Writing through
    /// another file's second name would change that file too.
    fn fits_over(&self, now: &Metadata) -> bool {
        match self {
            Self::Folder { .. } => now.is_folder(),
            Self::File { inode, .. } => now.kind == FileType::RegularFile && *inode == now.inode,
            _ => false,
        }
    }

    fn put(
        &self,
        tree: &Tree,
        path: &WorkPath,
        content: impl FnOnce() -> io::Result<File>,
    ) -> io::Result<()> {
        if *self != Self::Absent {
            tree.make_parents(path)?;
        }
        match self {
            Self::Absent => {}
            Self::Folder { .. } if tree.metadata(path).is_ok_and(|now| now.is_folder()) => {}
            Self::Folder { mode } => {
                tree.make_folder(path)?;
                File::from(tree.open_folder(path)?)
                    .set_permissions(PermissionsExt::from_mode(*mode))?;
            }
            Self::Link { target } => tree.symlink(path, target)?,
            Self::File { size, mode, modified, .. } => {
                let mut content = content()?;
                let (mut file, now) =
                    tree.open(path, OFlags::WRONLY | OFlags::CREATE | OFlags::TRUNC)?;
                if now.mode != *mode {
                    file.set_permissions(PermissionsExt::from_mode(*mode))?;
                }
                io::copy(&mut content, &mut file)?;
                // A small file gets a new time, so that build tools notice that it changed back.
                if *size > WHOLLY_DIGESTED {
                    file.set_modified(
                        std::time::UNIX_EPOCH
                            + std::time::Duration::from_nanos(modified.unsigned_abs()),
                    )?;
                }
            }
        }
        Ok(())
    }
}

/// Makes each path hold its wanted state, and gives those that could not be made to.
pub(super) fn restore(
    wanted: &BTreeMap<WorkPath, PathState>,
    tree: impl Fn(&WorkPath) -> Tree,
    content: impl Fn(&WorkPath) -> io::Result<File>,
) -> BTreeMap<WorkPath, io::Error> {
    let mut failed = BTreeMap::new();
    for (path, state) in wanted.iter().rev() {
        // Nothing is removed until what replaces it is known to be at hand.
        let at_hand =
            if matches!(state, PathState::File { .. }) { content(path).map(drop) } else { Ok(()) };
        let cleared = at_hand.and_then(|()| match tree(path).metadata(path) {
            Ok(now) if !state.fits_over(&now) => Ok(tree(path).remove(path, now.is_folder())?),
            _ => Ok(()),
        });
        failed.extend(cleared.err().map(|error| (path.clone(), error)));
    }
    for (path, state) in wanted {
        if !failed.contains_key(path) {
            failed.extend(
                state
                    .put(&tree(path), path, || content(path))
                    .err()
                    .map(|error| (path.clone(), error)),
            );
        }
    }
    failed
}
