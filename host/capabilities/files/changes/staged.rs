//! A file's new content, from its first change until it becomes an edit.
//!
//! Most files are small, and making one in the task's store costs as much as making the real one. So
//! small content waits in memory.

use crate::capabilities::files::workspace::{
    Content, Metadata, Shelf, Store, digest_as_of, digest_of, digest_whole, now_in_nanos,
};
use crate::gate::fault::Fault;
use crate::rules::edit::Action;
use crate::rules::error::Error;
use crate::rules::path_state::PathState;
use rustix::io::Errno;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

const LARGEST_IN_MEMORY: u64 = 64 << 10;

pub(super) struct Staged {
    place: Place,
    /// What it is to replace.
    pub found: PathState,
    /// The guest has only asked that the file exist, and may yet turn out to append to it.
    pub is_only_made: bool,
}

enum Place {
    Memory { bytes: Vec<u8>, modified: i64 },
    Store { name: String, file: Arc<File> },
}

/// The store's own disk is full, which ends the run, so that half a file is never closed.
fn cannot_write(store: &Store, name: &str, error: io::Error) -> Fault {
    Fault::broken(Error::io("write", &store.path(name))(error))
}

impl Staged {
    pub fn empty(found: PathState) -> Self {
        let place = Place::Memory { bytes: Vec::new(), modified: now_in_nanos() };
        Self { place, found, is_only_made: false }
    }

    /// Gives its name in the store, and its file there.
    pub fn move_to(&mut self, store: &Store) -> Result<(String, Arc<File>), Fault> {
        let bytes = match &self.place {
            Place::Store { name, file } => return Ok((name.clone(), file.clone())),
            Place::Memory { bytes, .. } => bytes,
        };
        let (name, file) = store.new_file(Shelf::After).map_err(Fault::broken)?;
        file.write_all_at(bytes, 0).map_err(|error| cannot_write(store, &name, error))?;
        let file = Arc::new(file);
        self.place = Place::Store { name: name.clone(), file: file.clone() };
        Ok((name, file))
    }

    /// Its size and times, with the rest from `identity`.
    pub fn metadata(&self, identity: Metadata) -> Result<Metadata, Errno> {
        match &self.place {
            Place::Memory { bytes, modified } => {
                let modified = i128::from(*modified);
                Ok(Metadata { size: bytes.len() as u64, modified, changed: modified, ..identity })
            }
            Place::Store { file, .. } => {
                let Metadata { size, modified, changed, .. } = Metadata::of(file)?;
                Ok(Metadata { size, modified, changed, ..identity })
            }
        }
    }

    pub fn digest(&self) -> io::Result<String> {
        match &self.place {
            Place::Memory { bytes, .. } => Ok(digest_of(bytes)),
            Place::Store { file, .. } => digest_as_of(&Content::Whole(file.clone()), 0),
        }
    }

    pub fn read_at(&self, offset: u64, most: u64) -> io::Result<Vec<u8>> {
        match &self.place {
            Place::Memory { bytes, .. } => {
                let start = offset.min(bytes.len() as u64);
                let end = offset.saturating_add(most).min(bytes.len() as u64);
                Ok(bytes[start as usize..end as usize].to_vec())
            }
            Place::Store { file, .. } => Content::Whole(file.clone()).read_at(offset, most),
        }
    }

    pub fn write_at(&mut self, store: &Store, new: &[u8], at: u64) -> Result<(), Fault> {
        if new.is_empty() {
            return Ok(());
        }
        let end = at.saturating_add(new.len() as u64);
        // A hole is not charged for, so it must stay one.
        if let Place::Memory { bytes, modified } = &mut self.place
            && end <= LARGEST_IN_MEMORY
            && at <= bytes.len() as u64
        {
            bytes.resize(bytes.len().max(end as usize), 0);
            bytes[at as usize..end as usize].copy_from_slice(new);
            *modified = now_in_nanos();
            return Ok(());
        }
        let (name, file) = self.move_to(store)?;
        file.write_all_at(new, at).map_err(|error| cannot_write(store, &name, error))
    }

    pub fn set_size(&mut self, store: &Store, size: u64) -> Result<(), Fault> {
        if let Place::Memory { bytes, modified } = &mut self.place
            && size <= LARGEST_IN_MEMORY
        {
            bytes.resize(size as usize, 0);
            *modified = now_in_nanos();
            return Ok(());
        }
        let (name, file) = self.move_to(store)?;
        file.set_len(size).map_err(|error| cannot_write(store, &name, error))
    }

    /// Keeps it in the store, and gives the action that writes it. With `may_share`, small content
    /// goes into a file with others.
    pub fn into_action(
        mut self,
        store: &Store,
        mode: Option<u32>,
        may_share: bool,
    ) -> Result<Action, Fault> {
        if may_share && let Place::Memory { bytes, .. } = &self.place {
            let (content, offset) = store.add_small(bytes).map_err(Fault::broken)?;
            let size = bytes.len() as u64;
            let digest = digest_of(bytes);
            return Ok(Action::Write { content, offset: Some(offset), size, digest, mode });
        }
        let (content, file) = self.move_to(store)?;
        let size = Metadata::of(&file)?.size;
        Ok(Action::Write { content, offset: None, size, digest: digest_whole(&file)?, mode })
    }

    pub fn discard(self, store: &Store) {
        if let Place::Store { name, .. } = &self.place {
            store.remove(name);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn content_reads_the_same_in_memory_and_once_it_has_outgrown_that() {
        let store = Store::new(None);
        for gap in [3, LARGEST_IN_MEMORY - 4, LARGEST_IN_MEMORY - 3] {
            let mut staged = Staged::empty(PathState::absent());
            staged.write_at(&store, b"abcd", 0).unwrap();
            staged.set_size(&store, 2).unwrap();
            staged.set_size(&store, 2 + gap).unwrap();
            staged.write_at(&store, b"yz", 2 + gap).unwrap();
            staged.write_at(&store, b"", 2 + gap + 9).unwrap();

            let expected = [b"ab", &*vec![0; gap as usize], b"yz"].concat();
            assert_eq!(staged.read_at(0, u64::MAX).unwrap(), expected);
            assert_eq!(staged.read_at(u64::MAX, 1).unwrap(), b"");
            assert_eq!(staged.digest().unwrap(), digest_of(&expected));
            let is_in_memory = matches!(staged.place, Place::Memory { .. });
            assert_eq!(is_in_memory, expected.len() as u64 <= LARGEST_IN_MEMORY);
        }
    }

    #[test]
    fn a_hole_is_not_filled_in_memory() {
        let mut staged = Staged::empty(PathState::absent());

        staged.write_at(&Store::new(None), b"a", 9).unwrap();

        assert!(matches!(staged.place, Place::Store { .. }));
        assert_eq!(staged.read_at(8, 9).unwrap(), b"\0a");
    }
}
