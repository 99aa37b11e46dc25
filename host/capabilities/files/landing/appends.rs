//! Appended bytes land as they are written. The task keeps them too, and the journal has where they
//! went, so that undo can take out those and leave what others appended in between.

use super::ledger::{Ledger, OpenAppend, State, folder_times_before, note_folder_times_after};
use crate::capabilities::files::workspace::{Content, Metadata, Shelf};
use crate::gate::fault::Fault;
use crate::gate::record::Record;
use crate::rules::edit::{Action, Edit, KeptBytes};
use crate::rules::error::{Error, Result};
use crate::rules::path::WorkPath;
use crate::rules::path_state::{PathKind, PathState};
use rustix::fs::OFlags;
use rustix::io::Errno;
use std::fs::File;
use std::io::{Seek, Write};

const PIECE: u64 = 1 << 20;

impl Ledger {
    /// Says whether it began a new edit. `position` is its place in a draft.
    pub(in super::super) fn append(
        &self,
        path: &WorkPath,
        bytes: &[u8],
        position: Option<usize>,
    ) -> Result<bool, Fault> {
        let state = &mut *self.state();
        let edits_before = state.edits.all.len();
        let mut open = match state.appending.remove(path) {
            Some(open) => open,
            None => self.open_append(state, path, position)?,
        };
        let appended = self.append_to(state, &mut open, path, bytes, position);
        state.appending.insert(path.clone(), open);
        appended?;
        Ok(state.edits.all.len() > edits_before)
    }

    fn open_append(
        &self,
        state: &mut State,
        path: &WorkPath,
        position: Option<usize>,
    ) -> Result<OpenAppend, Fault> {
        let found = match self.tree().metadata(path) {
            Err(Errno::NOENT) => PathState::absent(),
            metadata => metadata?.as_state(PathKind::File(None)),
        };
        let (kept, bytes) = self.place_to_keep(state).map_err(Fault::broken)?;
        let at = found.size;
        let edit = Edit::new(path, found, Action::Append(bytes.clone()));
        let mut folders = folder_times_before(self.tree(), &edit);
        let number = self.begin(state, edit, position).map_err(Fault::broken)?.number;
        match self.tree().open(path, OFlags::WRONLY | OFlags::APPEND | OFlags::CREATE) {
            Ok((real, _)) => {
                note_folder_times_after(self.tree(), &mut folders);
                Ok(OpenAppend { real, kept, number, at, bytes, folders })
            }
            Err(errno) => {
                self.record(state, &Record::NotEdited(number)).map_err(Fault::broken)?;
                Err(errno.into())
            }
        }
    }

    fn place_to_keep(&self, state: &mut State) -> Result<(File, KeptBytes)> {
        if let Some((file, KeptBytes { content, offset, length })) = state.last_kept.take() {
            // After a crash, all that follows an offset is taken to be that edit's own.
            let end = offset + length;
            if Metadata::of(&file).is_ok_and(|kept| kept.size == end) {
                return Ok((file, KeptBytes { content, offset: end, length: 0 }));
            }
        }
        let (content, file) = self.store.new_file(Shelf::After)?;
        Ok((file, KeptBytes { content, offset: 0, length: 0 }))
    }

    fn append_to(
        &self,
        state: &mut State,
        open: &mut OpenAppend,
        path: &WorkPath,
        mut bytes: &[u8],
        position: Option<usize>,
    ) -> Result<(), Fault> {
        let cannot_keep = |error| Error::io("write", &self.store.path(&open.bytes.content))(error);
        let kept_so_far = open.bytes.offset + open.bytes.length;
        let kept = std::os::unix::fs::FileExt::write_all_at(&open.kept, bytes, kept_so_far);
        kept.map_err(cannot_keep).map_err(Fault::broken)?;
        while !bytes.is_empty() {
            let length = open.real.write(bytes)?;
            // Only the kernel knows where the end was, since others may be appending too.
            let at = open.real.stream_position()?.saturating_sub(length as u64);
            if at != open.at + open.bytes.length {
                self.begin_again(state, open, path, at, position)?;
            }
            open.bytes.length += length as u64;
            bytes = &bytes[length..];
        }
        Ok(())
    }

    /// Ends the edit so far, and begins one for bytes that went to `at`.
    fn begin_again(
        &self,
        state: &mut State,
        open: &mut OpenAppend,
        path: &WorkPath,
        at: u64,
        position: Option<usize>,
    ) -> Result<(), Fault> {
        self.finish(state, open).map_err(Fault::broken)?;
        open.at = at;
        open.bytes.offset += std::mem::take(&mut open.bytes.length);
        let found =
            PathState { size: at, ..Metadata::of(&open.real)?.as_state(PathKind::File(None)) };
        let edit = Edit::new(path, found, Action::Append(open.bytes.clone()));
        open.number = self.begin(state, edit, position).map_err(Fault::broken)?.number;
        Ok(())
    }

    fn finish(&self, state: &mut State, open: &mut OpenAppend) -> Result<()> {
        let left = PathState {
            size: open.at + open.bytes.length,
            ..PathState::of_kind(PathKind::File(None))
        };
        let folders = std::mem::take(&mut open.folders);
        self.record(state, &Record::Edited { number: open.number, left, folders })
    }

    pub(in super::super) fn end_append(&self, path: &WorkPath) -> Result<()> {
        let state = &mut *self.state();
        let Some(mut open) = state.appending.remove(path) else { return Ok(()) };
        self.finish(state, &mut open)?;
        state.last_kept = Some((open.kept, open.bytes));
        self.journal.flush()
    }

    /// Appends bytes that a draft kept.
    pub(in super::super) fn append_kept(
        &self,
        path: &WorkPath,
        bytes: &KeptBytes,
        position: Option<usize>,
    ) -> Result<(), Fault> {
        let content = Content::whole(self.store.open(&bytes.content).map_err(Fault::broken)?);
        let append_all = || {
            self.append(path, &[], position)?;
            let mut done = 0;
            while done < bytes.length {
                let offset = bytes.offset.saturating_add(done);
                let piece = content.read_at(offset, PIECE.min(bytes.length - done))?;
                if piece.is_empty() {
                    return Err(Fault::failed("the kept copy of its new bytes is cut short"));
                }
                self.append(path, &piece, position)?;
                done += piece.len() as u64;
            }
            Ok(())
        };
        let appended = append_all();
        self.end_append(path).map_err(Fault::broken)?;
        appended
    }
}
