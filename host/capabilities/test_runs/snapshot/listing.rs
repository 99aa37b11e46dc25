//! The files of a workspace at one moment.

use super::hash_cache::content_hashes;
use super::item::{ContentHash, Item};
use crate::capabilities::files::workspace::Workspace;
use crate::capabilities::test_runs::read::{Wanted, work_path};
use crate::rules::digest::Digest;
use crate::rules::evidence::IgnoreRules;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

const OWNER_MAY_EXECUTE: u32 = 0o100;

/// Each file that is not ignored, by its path. Baselines store this.
pub type Listing = BTreeMap<String, FileState>;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct FileState {
    pub kind: FileKind,
    /// Of its content, or of a link's target.
    pub hash: String,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileKind {
    Plain,
    Executable,
    Link,
}

#[derive(Default)]
pub struct Snapshot {
    /// Sorted by path.
    pub files: Vec<Item>,
    /// Sorted by path, and empty unless asked for.
    pub ignored: Vec<Item>,
    /// Each `__pycache__`, which is in neither list.
    pub bytecode_folders: Vec<PathBuf>,
    /// The ignore files that were obeyed.
    pub rules: IgnoreRules,
}

impl Snapshot {
    /// Changes whenever any file is touched, even if it is then put back.
    pub fn stamp(&self) -> blake3::Hash {
        let mut hasher = blake3::Hasher::new();
        for item in &self.files {
            hasher.update(item.path.as_os_str().as_bytes());
            hasher.update(&item.stamp());
        }
        hasher.finalize()
    }

    /// The hash of each file, in order. The folder `cache` remembers contents by stamp.
    pub fn hashes(
        &self,
        workspace: &Workspace,
        cache: &Path,
        wanted: Wanted<'_>,
    ) -> io::Result<Vec<ContentHash>> {
        content_hashes(&self.files, workspace, cache, wanted)
    }

    /// The digest of every file's path, kind and content, which statements carry.
    pub fn digest(&self, hashes: &[ContentHash]) -> Digest {
        let mut listing = Vec::new();
        for (item, hash) in self.files.iter().zip(hashes) {
            listing.push(match kind_of(item) {
                FileKind::Plain => b'f',
                FileKind::Executable => b'x',
                FileKind::Link => b'l',
            });
            listing.extend_from_slice(hash);
            listing.extend_from_slice(item.path.as_os_str().as_bytes());
            listing.push(0);
        }
        Digest::of(listing)
    }

    pub fn listing(&self, hashes: &[ContentHash]) -> Listing {
        let mut listing = Listing::new();
        for (item, hash) in self.files.iter().zip(hashes) {
            let state = FileState { kind: kind_of(item), hash: hex::encode(hash) };
            listing.insert(work_path(&item.path).as_str().to_owned(), state);
        }
        listing
    }
}

fn kind_of(item: &Item) -> FileKind {
    if item.metadata.is_link() {
        FileKind::Link
    } else if item.metadata.mode & OWNER_MAY_EXECUTE != 0 {
        FileKind::Executable
    } else {
        FileKind::Plain
    }
}
