//! A file that a guest has open. Reading and writing it are part of the call that opened it.

use super::changes::{FileHandle, Reading};
use super::workspace::{Content, Metadata};
use crate::gate::budget::Budget;
use crate::gate::fault::Fault;
use crate::rules::path::WorkPath;
use rustix::fs::FileType;
use rustix::io::Errno;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::{Arc, OnceLock};

pub(super) enum Backing {
    Reading(Reading),
    Writing(FileHandle),
    Scratch(ScratchFile),
    Null,
}

pub fn null_metadata() -> Metadata {
    Metadata {
        kind: FileType::CharacterDevice,
        size: 0,
        links: 1,
        mode: 0o666,
        owner: (0, 0),
        device: 0,
        inode: 0,
        accessed: 0,
        modified: 0,
        changed: 0,
    }
}

/// Where a file's writers write once it has been moved into the workspace.
pub(super) type MovedTo = OnceLock<OpenFile>;

pub(super) struct ScratchFile {
    pub file: Arc<File>,
    pub moved_to: Arc<MovedTo>,
}

pub struct OpenFile {
    backing: Backing,
    pub(super) path: WorkPath,
    budget: Arc<Budget>,
    size_at_open: u64,
}

impl OpenFile {
    pub(super) fn new(
        backing: Backing,
        path: &WorkPath,
        budget: &Arc<Budget>,
    ) -> Result<Self, Fault> {
        let mut file =
            Self { backing, path: path.clone(), budget: budget.clone(), size_at_open: 0 };
        if !matches!(file.backing, Backing::Reading(_)) {
            file.size_at_open = file.metadata()?.size;
        }
        Ok(file)
    }

    pub(super) fn backing(&self) -> &Backing {
        if let Backing::Scratch(scratch) = &self.backing
            && let Some(moved_to) = scratch.moved_to.get()
        {
            return &moved_to.backing;
        }
        &self.backing
    }

    pub fn path(&self) -> &WorkPath {
        &self.path
    }

    pub fn is_null_device(&self) -> bool {
        matches!(self.backing, Backing::Null)
    }

    pub fn metadata(&self) -> Result<Metadata, Errno> {
        match self.backing() {
            Backing::Reading(Reading::Content(content, _)) => content.metadata(),
            Backing::Reading(Reading::Shared(handle)) | Backing::Writing(handle) => {
                handle.metadata()
            }
            Backing::Scratch(ScratchFile { file, .. }) => Metadata::of(file),
            Backing::Null => Ok(null_metadata()),
        }
    }

    /// Only for a file that is not being written.
    pub fn metadata_at_open(&self) -> Option<Metadata> {
        match self.backing() {
            Backing::Reading(Reading::Content(_, metadata)) => Some(*metadata),
            _ => None,
        }
    }

    /// Reads until it has this many bytes or the file ends.
    pub fn read_at(&self, offset: u64, most: u64) -> Result<Vec<u8>, Fault> {
        match self.backing() {
            Backing::Reading(Reading::Content(content, _)) => Ok(content.read_at(offset, most)?),
            Backing::Reading(Reading::Shared(handle)) | Backing::Writing(handle) => {
                handle.read_at(offset, most)
            }
            Backing::Scratch(ScratchFile { file, .. }) => {
                Ok(Content::Whole(file.clone()).read_at(offset, most)?)
            }
            Backing::Null => Ok(Vec::new()),
        }
    }

    /// Reads some bytes, and none only at the end. `most` must be small enough to set aside.
    pub fn read_piece(&self, offset: u64, most: usize) -> Result<Vec<u8>, Fault> {
        match self.backing() {
            Backing::Reading(Reading::Content(content, _)) => Ok(content.read_piece(offset, most)?),
            _ => self.read_at(offset, most as u64),
        }
    }

    /// Writes at an offset, or with `None` at the end.
    pub fn write(&self, bytes: &[u8], offset: Option<u64>) -> Result<(), Fault> {
        let length = bytes.len() as u64;
        // Bytes that are appended make a file longer by no more than is charged for them.
        let end = offset.map_or(0, |offset| offset.saturating_add(length));
        let written = match self.backing() {
            Backing::Reading(_) => Err(Errno::BADF.into()),
            Backing::Null => Ok(()),
            Backing::Writing(handle) => {
                self.charge(length, end).and_then(|()| handle.write(bytes, offset))
            }
            Backing::Scratch(ScratchFile { file, .. }) => {
                self.charge(length, end)?;
                Ok(file.write_all_at(bytes, offset.unwrap_or(Metadata::of(file)?.size))?)
            }
        };
        self.end_run_on_halt(written)
    }

    pub fn set_size(&self, size: u64) -> Result<(), Fault> {
        self.charge(size.saturating_sub(self.metadata()?.size), size)?;
        let resized = match self.backing() {
            Backing::Reading(_) | Backing::Null => Err(Errno::INVAL.into()),
            Backing::Writing(handle) => handle.set_size(size),
            Backing::Scratch(ScratchFile { file, .. }) => Ok(file.set_len(size)?),
        };
        self.end_run_on_halt(resized)
    }

    fn charge(&self, bytes: u64, end: u64) -> Result<(), Fault> {
        Ok(self.budget.charge_write(bytes, end.saturating_sub(self.size_at_open))?)
    }

    /// These are no calls of their own, so the gate is not there to do it.
    fn end_run_on_halt(&self, result: Result<(), Fault>) -> Result<(), Fault> {
        match result {
            Err(Fault::Halt(halt)) => Err(self.budget.halt(halt).into()),
            result => result,
        }
    }
}
