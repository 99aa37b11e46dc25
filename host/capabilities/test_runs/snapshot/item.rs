//! One file or link of a workspace.

use crate::capabilities::files::workspace::Metadata;
use crate::capabilities::files::workspace::Workspace;
use crate::capabilities::test_runs::read::{Wanted, stop_unless};
use rustix::fs::{self, Mode, OFlags};
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

/// How much of a file is hashed before asking whether the answer is still wanted.
const CHUNK_SIZE: u64 = 64 << 20;

/// All that `stat` knows of a file's identity. Nobody but the kernel can set the change time, so an
/// edit that restores the size and modification time still alters this.
pub type Stamp = [u8; 40];

/// The BLAKE3 hash of a file's content.
pub type ContentHash = [u8; 32];

pub struct Item {
    /// From the workspace. A name need not be text.
    pub path: PathBuf,
    pub metadata: Metadata,
}

impl Item {
    pub fn stamp(&self) -> Stamp {
        let Metadata { device, inode, size, modified, changed, .. } = self.metadata;
        let numbers = [device, inode, size, modified as u64, changed as u64];
        let mut stamp = [0; 40];
        stamp.copy_from_slice(numbers.map(u64::to_le_bytes).as_flattened());
        stamp
    }

    /// A link's content is its target's name: it is not followed.
    pub fn content_hash(
        &self,
        workspace: &Workspace,
        wanted: Wanted<'_>,
    ) -> io::Result<ContentHash> {
        let path = workspace.root.join(&self.path);
        if self.metadata.is_link() {
            let target = std::fs::read_link(path)?;
            return Ok(blake3::hash(target.as_os_str().as_bytes()).into());
        }
        let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let file = File::from(fs::open(&path, flags, Mode::empty())?);
        if Metadata::of(&file)?.inode != self.metadata.inode {
            return Err(io::Error::other("it was replaced while being read"));
        }
        let mut hasher = blake3::Hasher::new();
        while io::copy(&mut (&file).take(CHUNK_SIZE), &mut hasher)? == CHUNK_SIZE {
            stop_unless(wanted)?;
        }
        Ok(hasher.finalize().into())
    }
}
