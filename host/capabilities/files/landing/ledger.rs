//! The one way that a task changes the real workspace: journal, keep, make, journal.

use super::landed::{Edits, Landed};
use super::perform::{Landing, beside};
use crate::capabilities::files::workspace::{Shelf, Store, Tree, Workspace, nanos, now_in_nanos};
use crate::gate::budget::Budget;
use crate::gate::fault::Fault;
use crate::gate::journal::Journal;
use crate::gate::record::Record;
use crate::rules::edit::{Edit, FolderTime, KeptBytes};
use crate::rules::error::Result;
use crate::rules::path::WorkPath;
use crate::rules::path_state::PathState;
use crate::system::disk;
use crate::system::threads::lock;
use std::cell::Cell;
use std::collections::HashMap;
use std::fs::File;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

/// A killed process loses nothing. A power cut can lose the record of this much of a run.
const BETWEEN_SYNCS: Duration = Duration::from_secs(1);

/// Why edits are taken back.
#[derive(Clone, Copy, PartialEq)]
pub enum Why {
    /// Their own run needs a closer look.
    PutBack,
    /// A person asked, or an apply or a call was cut short.
    Undo,
}

pub struct Ledger {
    pub workspace: Arc<Workspace>,
    pub store: Arc<Store>,
    pub(super) journal: Arc<Journal>,
    state: Mutex<State>,
}

pub(super) struct State {
    pub edits: Edits,
    pub appending: HashMap<WorkPath, OpenAppend>,
    /// Where the last append that ended kept its bytes. The next goes on there, since a script may
    /// open its log for each line.
    pub last_kept: Option<(File, KeptBytes)>,
    /// Files that replaced others, and copies of those others, since the last sync.
    unsynced: Vec<PathBuf>,
    /// When the first edit since the last sync was made.
    unsynced_since: Option<Instant>,
}

/// A file that is being appended to, and the edit for the bytes that have gone there in a row.
pub(super) struct OpenAppend {
    pub real: File,
    pub kept: File,
    pub number: usize,
    /// Where those bytes begin in the real file.
    pub at: u64,
    pub bytes: KeptBytes,
    pub folders: Vec<FolderTime>,
}

pub(super) fn time_of(tree: &Tree, path: &WorkPath) -> Option<i64> {
    Some(nanos(tree.metadata(path).ok()?.modified))
}

/// The times of the folders that an edit is about to touch.
pub(super) fn folder_times_before(tree: &Tree, edit: &Edit) -> Vec<FolderTime> {
    let mut times = Vec::new();
    for path in edit.folders_touched() {
        if let Some(before) = time_of(tree, &path) {
            times.push(FolderTime { path, before, after: before });
        }
    }
    times
}

pub(super) fn note_folder_times_after(tree: &Tree, times: &mut [FolderTime]) {
    for folder in times {
        folder.after = time_of(tree, &folder.path).unwrap_or(folder.before);
    }
}

impl Ledger {
    pub fn new(
        workspace: Arc<Workspace>,
        store: Arc<Store>,
        journal: Arc<Journal>,
        records: &[Record],
    ) -> Arc<Self> {
        let state = State {
            edits: Edits::from_records(records),
            appending: HashMap::new(),
            last_kept: None,
            unsynced: Vec::new(),
            unsynced_since: None,
        };
        Arc::new(Self { workspace, store, journal, state: Mutex::new(state) })
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    pub(super) fn tree(&self) -> &Tree {
        &self.workspace.real
    }

    pub fn edits(&self) -> Edits {
        self.state().edits.clone()
    }

    /// The number that the next edit will have.
    pub fn count(&self) -> usize {
        self.state().edits.all.len()
    }

    pub fn changed_files(&self) -> Vec<WorkPath> {
        self.state().edits.changed_files()
    }

    /// The list in memory takes a record even if the journal cannot.
    pub(super) fn record(&self, state: &mut State, record: &Record) -> Result<()> {
        state.edits.take(record);
        self.journal.add(record)?;
        Ok(())
    }

    /// Tells the journal of an edit that is about to be made.
    pub(super) fn begin(
        &self,
        state: &mut State,
        edit: Edit,
        position: Option<usize>,
    ) -> Result<Landed> {
        if state.unsynced_since.is_some_and(|since| since.elapsed() > BETWEEN_SYNCS) {
            self.sync_group(state)?;
        }
        state.unsynced_since.get_or_insert_with(Instant::now);
        let mut kept = None;
        if edit.displaces_a_file() {
            kept = Some(self.store.new_name(Shelf::Before)?);
        }
        let number = state.edits.all.len();
        let record = Record::Editing { time: now_in_nanos(), edit: edit.into(), kept, position };
        if let Err(error) = self.record(state, &record).and_then(|()| self.journal.flush()) {
            state.edits.take(&Record::NotEdited(number));
            return Err(error);
        }
        Ok(state.edits.all[number].clone())
    }

    /// Makes an edit whose `found` is what is really there. `position` is its place in a draft.
    pub(in super::super) fn land(
        &self,
        edit: Edit,
        position: Option<usize>,
        budget: Option<&Budget>,
    ) -> Result<Landed, Fault> {
        let state = &mut *self.state();
        let landed = self.begin(state, edit, position).map_err(Fault::broken)?;
        let Landed { number, edit, kept, .. } = &landed;
        let mut folders = folder_times_before(self.tree(), edit);
        let landing = Landing {
            tree: self.tree(),
            store: &self.store,
            edit,
            beside: beside(&edit.path, &self.store, &landed),
            kept: kept.as_deref(),
            must_keep: true,
            budget,
            is_half_made: Cell::new(false),
        };
        let left = match landing.perform() {
            Ok(left) => left,
            Err(fault) if landing.is_half_made.get() => {
                let left = PathState::unknown();
                // The disk may be full. An edit with no ending is found to be unknown just the same.
                let _ = self.record(state, &Record::Edited { number: *number, left, folders });
                return Err(fault);
            }
            Err(fault) => {
                if let Some(kept) = kept {
                    self.store.remove(kept);
                }
                self.record(state, &Record::NotEdited(*number)).map_err(Fault::broken)?;
                return Err(fault);
            }
        };
        note_folder_times_after(self.tree(), &mut folders);
        if let Some(kept) = kept {
            state.unsynced.push(self.store.path(kept));
            state.unsynced.push(self.workspace.absolute(&edit.path));
        }
        let finished = Record::Edited { number: *number, left, folders };
        self.record(state, &finished).and_then(|()| self.journal.flush()).map_err(Fault::broken)?;
        Ok(state.edits.all[*number].clone())
    }

    /// Makes the edits so far, and what undoes them, survive a power cut.
    pub fn sync(&self) -> Result<()> {
        self.sync_group(&mut self.state())
    }

    fn sync_group(&self, state: &mut State) -> Result<()> {
        let files = std::mem::take(&mut state.unsynced);
        if state.unsynced_since.take().is_none() || !self.journal.is_kept() {
            return Ok(());
        }
        disk::sync_group(&files);
        self.journal.sync()
    }

    /// Records where an apply begins or ends, and syncs.
    pub(super) fn mark(&self, record: &Record) -> Result<()> {
        let state = &mut *self.state();
        self.sync_group(state)?;
        self.record(state, record)?;
        self.journal.sync()
    }
}
