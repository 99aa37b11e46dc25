//! The bytes of a file, whether it is a real one or is pieced together by a draft.

use super::metadata::Metadata;
use super::tree::Tree;
use crate::gate::journaled::short_digest;
use crate::rules::edit::is_wholly_digested;
use crate::rules::path::WorkPath;
use crate::rules::path_state::{PathKind, PathState};
use crate::system::threads::lock;
use rustix::buffer::spare_capacity;
use rustix::fs::FileType;
use rustix::io::{Errno, pread, retry_on_intr};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

const DIGESTED_START: u64 = 64 << 10;
/// A copy checks between pieces of this size whether it is to go on.
const PIECE: u64 = 16 << 20;

#[derive(Clone, PartialEq)]
pub enum Source {
    Real(WorkPath),
    Kept(PathBuf),
}

/// A stretch of a file.
#[derive(Clone)]
pub struct Extent {
    pub source: Source,
    pub offset: u64,
    pub length: u64,
}

pub enum Content {
    Whole(Arc<File>),
    /// A small file's bytes, which are kept in one file with others'.
    Part {
        file: Arc<File>,
        offset: u64,
        size: u64,
    },
    Pieced(Box<Pieced>),
}

/// It keeps one source open at a time, since a file may have been appended to thousands of times.
pub struct Pieced {
    real: Tree,
    extents: Vec<Extent>,
    metadata: Metadata,
    open: Mutex<Option<(Source, Arc<File>)>>,
}

impl Pieced {
    fn open(&self, source: &Source) -> io::Result<Arc<File>> {
        let mut open = lock(&self.open);
        if let Some((opened, file)) = &*open
            && opened == source
        {
            return Ok(file.clone());
        }
        let file = Arc::new(match source {
            Source::Real(path) => self.real.open_to_read(path)?.0,
            Source::Kept(path) => File::open(path)?,
        });
        *open = Some((source.clone(), file.clone()));
        Ok(file)
    }
}

impl Content {
    pub fn whole(file: File) -> Self {
        Self::Whole(Arc::new(file))
    }

    pub fn pieced(real: Tree, extents: Vec<Extent>, metadata: Metadata) -> Self {
        Self::Pieced(Box::new(Pieced { real, extents, metadata, open: Mutex::default() }))
    }

    pub fn metadata(&self) -> Result<Metadata, Errno> {
        match self {
            Self::Whole(file) => Metadata::of(file),
            Self::Part { file, size, .. } => Ok(Metadata { size: *size, ..Metadata::of(file)? }),
            Self::Pieced(pieced) => Ok(pieced.metadata),
        }
    }

    /// The file that holds the byte at an offset, where it is in that, and how many follow it there.
    fn locate(&self, mut offset: u64) -> io::Result<Option<(Arc<File>, u64, u64)>> {
        let pieced = match self {
            Self::Whole(file) => return Ok(Some((file.clone(), offset, u64::MAX))),
            Self::Part { size, .. } if offset >= *size => return Ok(None),
            Self::Part { file, offset: start, size } => {
                return Ok(Some((file.clone(), start.saturating_add(offset), size - offset)));
            }
            Self::Pieced(pieced) => pieced,
        };
        for extent in &pieced.extents {
            if offset < extent.length {
                let file = pieced.open(&extent.source)?;
                let at = extent.offset.saturating_add(offset);
                return Ok(Some((file, at, extent.length - offset)));
            }
            offset -= extent.length;
        }
        Ok(None)
    }

    /// Reads from an offset, until it has this many bytes or the file ends.
    pub fn read_at(&self, offset: u64, most: u64) -> io::Result<Vec<u8>> {
        self.read_stretch(offset, most.min(self.metadata()?.size.saturating_sub(offset)))
    }

    /// Reads once, which gives nothing only at the end. `most` bytes are set aside, however few come.
    pub fn read_piece(&self, offset: u64, most: usize) -> io::Result<Vec<u8>> {
        let Self::Whole(file) = self else { return self.read_at(offset, most as u64) };
        let mut bytes = Vec::with_capacity(most);
        if most > 0 && i64::try_from(offset.saturating_add(most as u64)).is_ok() {
            retry_on_intr(|| pread(file, spare_capacity(&mut bytes), offset))?;
        }
        bytes.truncate(most);
        Ok(bytes)
    }

    fn read_stretch(&self, offset: u64, wanted: u64) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; wanted as usize];
        let mut filled = 0;
        while filled < bytes.len() {
            let Some((file, at, held)) = self.locate(offset + filled as u64)? else { break };
            let end = filled + held.min((bytes.len() - filled) as u64) as usize;
            match file.read_at(&mut bytes[filled..end], at)? {
                0 => break,
                length => filled += length,
            }
        }
        bytes.truncate(filled);
        Ok(bytes)
    }

    /// Copies from an offset to the end, inside the kernel where that can be done. `go_on` is asked
    /// between pieces.
    pub fn copy_to(
        &self,
        mut offset: u64,
        mut copy: &File,
        go_on: impl Fn() -> bool,
    ) -> io::Result<()> {
        // Asking the kernel takes six system calls, and others may be reading that file.
        if let Self::Part { size, .. } = self {
            return copy.write_all(&self.read_stretch(offset, size.saturating_sub(offset))?);
        }
        while let Some((file, at, held)) = self.locate(offset)? {
            (&*file).seek(SeekFrom::Start(at))?;
            let copied = io::copy(&mut (&*file).take(held.min(PIECE)), &mut copy)?;
            if copied == 0 {
                break;
            }
            if !go_on() {
                return Err(Errno::CANCELED.into());
            }
            offset += copied;
        }
        Ok(())
    }

    /// What a read is recorded by. A draft's file has no time that would come out the same again.
    pub fn digest(&self) -> io::Result<String> {
        self.digest_given(&self.metadata()?)
    }

    /// The same, where its metadata is at hand.
    pub fn digest_given(&self, metadata: &Metadata) -> io::Result<String> {
        let modified = if matches!(self, Self::Whole(_)) { metadata.modified } else { 0 };
        self.digest_with(metadata.size, modified)
    }

    fn digest_with(&self, size: u64, modified: i128) -> io::Result<String> {
        if is_wholly_digested(size) {
            return Ok(digest_of(&self.read_stretch(0, size)?));
        }
        let mut hasher = blake3::Hasher::new();
        hasher.update(&self.read_stretch(0, DIGESTED_START)?);
        hasher.update(&size.to_le_bytes()).update(&modified.to_le_bytes());
        Ok(short_digest(&hasher))
    }

    pub fn state(&self) -> io::Result<PathState> {
        let metadata = self.metadata()?;
        let mut digest = None;
        if is_wholly_digested(metadata.size) || matches!(self, Self::Whole(_)) {
            digest = Some(self.digest_given(&metadata)?);
        }
        Ok(metadata.as_state(PathKind::File(digest)))
    }

    /// Whether a stretch of this holds what a stretch of another does.
    pub fn holds(&self, at: u64, other: &Self, offset: u64, length: u64) -> io::Result<bool> {
        let mut compared = 0;
        while compared < length {
            let wanted = (length - compared).min(1 << 20);
            let own = self.read_at(at.saturating_add(compared), wanted)?;
            if own.len() as u64 != wanted
                || own != other.read_at(offset.saturating_add(compared), wanted)?
            {
                return Ok(false);
            }
            compared += wanted;
        }
        Ok(true)
    }
}

/// The digest that a file with this content has when it was last changed at this time.
pub fn digest_as_of(content: &Content, modified: i128) -> io::Result<String> {
    content.digest_with(content.metadata()?.size, modified)
}

pub fn digest_of(bytes: &[u8]) -> String {
    short_digest(blake3::Hasher::new().update(bytes))
}

/// The digest of every byte, which for a small file is its usual one.
pub fn digest_whole(mut file: &File) -> io::Result<String> {
    file.rewind()?;
    Ok(short_digest(blake3::Hasher::new().update_reader(file)?))
}

pub fn state_of_file(file: Arc<File>) -> io::Result<PathState> {
    // Taking its digest must not undo an access time that a guest has just set.
    #[cfg(target_os = "linux")]
    let _ = rustix::fs::fcntl_setfl(&*file, rustix::fs::OFlags::NOATIME);
    Content::Whole(file).state()
}

pub fn state_of(tree: &Tree, path: &WorkPath) -> io::Result<PathState> {
    let metadata = match tree.metadata(path) {
        Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => return Ok(PathState::absent()),
        found => found?,
    };
    match metadata.kind {
        FileType::Directory => Ok(metadata.as_state(PathKind::Folder)),
        FileType::Symlink => Ok(metadata.as_state(PathKind::Link(tree.read_link(path)?))),
        FileType::RegularFile => match tree.open_to_read(path) {
            Ok((file, _)) => state_of_file(Arc::new(file)),
            Err(Errno::ACCESS) => Ok(metadata.as_state(PathKind::File(None))),
            Err(Errno::NOENT) => Ok(PathState::absent()),
            Err(errno) => Err(errno.into()),
        },
        _ => Err(Errno::NOTSUP.into()),
    }
}
