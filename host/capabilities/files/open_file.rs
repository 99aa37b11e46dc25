//! A file that the gate let a guest open. Reading and writing it are part of that one call.

use super::workspace::{Metadata, SharedFile, View};
use crate::gate::budget::Budget;
use crate::gate::fault::Fault;
use crate::rules::outcome::Halt;
use crate::rules::path::WorkPath;
use crate::system::threads::{lock, off_thread};
use rustix::fs::Timestamps;
use rustix::io::Errno;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

pub struct OpenFile {
    file: SharedFile,
    path: WorkPath,
    /// Declared last, so that it is dropped once the file is closed.
    writing: Option<Writing>,
}

/// The change that began when a file was opened for writing, and ends when this is dropped.
struct Writing {
    view: View,
    budget: Arc<Budget>,
    size_at_open: u64,
}

impl Drop for Writing {
    fn drop(&mut self) {
        if let Err(error) = self.view.record_finished_changes() {
            self.budget.halt(Halt::Broken(error));
        }
    }
}

impl OpenFile {
    pub(super) fn for_reading(file: SharedFile, path: WorkPath) -> Self {
        Self { file, path, writing: None }
    }

    pub(super) fn for_writing(
        file: SharedFile,
        path: WorkPath,
        size_at_open: u64,
        view: View,
        budget: Arc<Budget>,
    ) -> Self {
        Self { file, path, writing: Some(Writing { view, budget, size_at_open }) }
    }

    pub(super) fn path(&self) -> &WorkPath {
        &self.path
    }

    pub(super) fn is_writable(&self) -> bool {
        self.writing.is_some()
    }

    pub fn metadata(&self) -> Result<Metadata, Errno> {
        Metadata::of(&*lock(&self.file))
    }

    /// One read, of at most this many bytes.
    pub fn read_at(&self, offset: u64, most: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; most];
        let length = lock(&self.file).read_at(&mut bytes, offset)?;
        bytes.truncate(length);
        Ok(bytes)
    }

    /// Reads on from the last position, until it has this many bytes or the file ends.
    pub(super) fn read_up_to(&self, most: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        (&*lock(&self.file)).take(most).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    pub(super) fn seek(&self, offset: u64) -> io::Result<()> {
        lock(&self.file).seek(SeekFrom::Start(offset))?;
        Ok(())
    }

    /// Writes at an offset, or with `None` at the end.
    pub fn write(&self, bytes: &[u8], offset: Option<u64>) -> Result<(), Fault> {
        let file = lock(&self.file);
        let offset = match offset {
            Some(offset) => offset,
            None => Metadata::of(&*file)?.size,
        };
        let length = bytes.len() as u64;
        self.charge(length, offset.saturating_add(length))?;
        Ok(file.write_all_at(bytes, offset)?)
    }

    pub fn set_size(&self, size: u64) -> Result<(), Fault> {
        let file = lock(&self.file);
        let added = size.saturating_sub(Metadata::of(&*file)?.size);
        self.charge(added, size)?;
        Ok(file.set_len(size)?)
    }

    pub(super) fn set_times(&self, times: &Timestamps) -> Result<(), Errno> {
        rustix::fs::futimens(&*lock(&self.file), times)
    }

    pub async fn sync(&self) -> io::Result<()> {
        if !self.is_writable() {
            return Ok(());
        }
        let file = lock(&self.file).try_clone()?;
        off_thread(move || file.sync_all()).await
    }

    fn charge(&self, bytes: u64, end: u64) -> Result<(), Fault> {
        let writing = self.writing.as_ref().ok_or(Errno::BADF)?;
        let growth = end.saturating_sub(writing.size_at_open);
        Ok(writing.budget.charge_write(bytes, growth)?)
    }
}
