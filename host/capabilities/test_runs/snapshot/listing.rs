//! The files of a workspace at one moment.

use super::hash_cache::content_hashes;
use super::item::Item;
use crate::capabilities::files::workspace::Workspace;
use crate::capabilities::test_runs::read::Wanted;
use crate::rules::digest::Digest;
use crate::rules::evidence::IgnoreRules;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

const OWNER_MAY_EXECUTE: u32 = 0o100;

#[derive(Default)]
pub struct Snapshot {
    /// Sorted by path.
    pub files: Vec<Item>,
    /// Sorted by path, and empty unless asked for.
    pub ignored: Vec<Item>,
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

    /// The digest of every file's path, kind and content, which statements carry. The folder
    /// `cache` remembers contents by stamp.
    pub fn digest(
        &self,
        workspace: &Workspace,
        cache: &Path,
        wanted: Wanted<'_>,
    ) -> io::Result<Digest> {
        let hashes = content_hashes(&self.files, workspace, cache, wanted)?;
        let mut listing = Vec::new();
        for (item, hash) in self.files.iter().zip(&hashes) {
            listing.push(kind_letter(item));
            listing.extend_from_slice(hash);
            listing.extend_from_slice(item.path.as_os_str().as_bytes());
            listing.push(0);
        }
        Ok(Digest::of(listing))
    }
}

fn kind_letter(item: &Item) -> u8 {
    if item.metadata.is_link() {
        b'l'
    } else if item.metadata.mode & OWNER_MAY_EXECUTE != 0 {
        b'x'
    } else {
        b'f'
    }
}
