//! A draft: the edits and notes of a run that have not landed, and the workspace as they leave it.

use super::overlay::Overlay;
use crate::capabilities::files::workspace::{Shelf, Store, now_in_nanos};
use crate::gate::fault::Fault;
use crate::rules::edit::{Action, Edit, KeptBytes};
use crate::rules::error::{Error, Result};
use crate::rules::outcome::Halt;
use crate::rules::path::WorkPath;
use crate::rules::path_state::PathKind;
use crate::system::disk::{self, Durability};
use crate::system::threads::lock;
use rustix::io::Errno;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

/// The name in a store of the changes that `apply` lands.
pub const KEPT_DRAFT: &str = "draft.json";

/// Keeps a saved program's note, or with `None` forgets it.
#[derive(Clone, Serialize, Deserialize)]
pub struct NoteEdit {
    pub folder: PathBuf,
    pub key: String,
    pub note: Option<String>,
}

/// A draft's changes, or some of them, in order.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Drafted {
    pub edits: Vec<Edit>,
    pub notes: Vec<NoteEdit>,
}

impl Drafted {
    pub fn is_empty(&self) -> bool {
        self.edits.is_empty() && self.notes.is_empty()
    }

    /// A line for each note that it keeps or forgets, as a diff's summary has.
    pub fn describe_notes(&self) -> String {
        let mut last = BTreeMap::new();
        for edit in &self.notes {
            last.insert(&edit.key, if edit.note.is_some() { "kept" } else { "forgotten" });
        }
        last.iter().map(|(key, what)| format!("note {key:?} {what}\n")).collect()
    }

    pub fn save(&self, store: &Store, name: &str, durability: Durability) -> Result<()> {
        disk::replace(&store.folder()?.join(name), &disk::encode(self), durability)
    }

    pub fn load(store: &Store, name: &str) -> Result<Option<Self>> {
        disk::load(&store.path(name))
    }
}

/// How far a draft had got at some moment.
#[derive(Clone, Copy, Default)]
pub struct Mark {
    edits: usize,
    notes: usize,
}

/// A flow or a caller shares its draft with the tasks that it starts.
pub struct Draft {
    pub store: Arc<Store>,
    /// When it was begun, in nanoseconds since 1970.
    pub began: i64,
    /// The files before any edit. `None` if the run reaches no workspace.
    start: Option<Arc<Overlay>>,
    state: Mutex<State>,
}

struct State {
    files: Option<Arc<Overlay>>,
    drafted: Drafted,
    /// For each file that is open for appending, the edit that is growing and its content.
    appending: HashMap<WorkPath, (usize, File)>,
    /// Where each path's appended bytes are kept. A log that is opened for each line stays one piece.
    appended_to: HashMap<WorkPath, String>,
}

impl State {
    fn play(&mut self, edit: &Edit, store: &Store) -> Result<(), Errno> {
        Arc::make_mut(self.files.as_mut().ok_or(Errno::NOENT)?).play(edit, store)
    }
}

/// The name in a store of what one task added to the draft of the task that started it.
fn part_of(task: &str) -> String {
    format!("after/{task}.json")
}

impl Draft {
    pub fn new(start: Option<Overlay>, store: Arc<Store>) -> Arc<Self> {
        let start = start.map(Arc::new);
        let state = State {
            files: start.clone(),
            drafted: Drafted::default(),
            appending: HashMap::new(),
            appended_to: HashMap::new(),
        };
        Arc::new(Self { store, began: now_in_nanos(), start, state: Mutex::new(state) })
    }

    pub fn start(&self) -> Option<Arc<Overlay>> {
        self.start.clone()
    }

    /// The files as they are now. Later edits do not show in it.
    pub fn files(&self) -> Option<Arc<Overlay>> {
        lock(&self.state).files.clone()
    }

    pub(in super::super) fn add(&self, edit: Edit) -> Result<(), Errno> {
        let mut state = lock(&self.state);
        state.play(&edit, &self.store)?;
        state.drafted.edits.push(edit);
        Ok(())
    }

    /// Says whether it began a new edit.
    pub(in super::super) fn append(&self, path: &WorkPath, bytes: &[u8]) -> Result<bool, Fault> {
        let state = &mut *lock(&self.state);
        let is_new = !state.appending.contains_key(path);
        if is_new {
            let found = match state.files.as_ref().ok_or(Errno::NOENT)?.metadata(path) {
                Ok(metadata) => metadata.as_state(PathKind::File(None)),
                Err(_) => Default::default(),
            };
            let (nothing_yet, file) = self.open_appended(state, path).map_err(Fault::broken)?;
            let edit = Edit::new(path, found, Action::Append(nothing_yet));
            state.play(&edit, &self.store)?;
            state.appending.insert(path.clone(), (state.drafted.edits.len(), file));
            state.drafted.edits.push(edit);
        }
        let (position, file) = state.appending.get_mut(path).ok_or(Errno::BADF)?;
        let Action::Append(so_far) = &mut state.drafted.edits[*position].action else {
            return Err(Errno::BADF.into());
        };
        let cannot_write = |error| Error::io("write", &self.store.path(&so_far.content))(error);
        file.write_all(bytes).map_err(cannot_write).map_err(Fault::broken)?;
        let length = bytes.len() as u64;
        let added = KeptBytes {
            content: so_far.content.clone(),
            offset: so_far.offset + so_far.length,
            length,
        };
        so_far.length += length;
        state.play(&Edit::new(path, Default::default(), Action::Append(added)), &self.store)?;
        Ok(is_new)
    }

    fn open_appended(&self, state: &mut State, path: &WorkPath) -> Result<(KeptBytes, File)> {
        let content = match state.appended_to.get(path) {
            Some(content) => content.clone(),
            None => self.store.new_file(Shelf::After)?.0,
        };
        state.appended_to.insert(path.clone(), content.clone());
        let kept = self.store.path(&content);
        let file = File::options().append(true).open(&kept).map_err(Error::io("open", &kept))?;
        let offset = file.metadata().map_err(Error::io("look at", &kept))?.len();
        Ok((KeptBytes { content, offset, length: 0 }, file))
    }

    pub(in super::super) fn end_append(&self, path: &WorkPath) {
        lock(&self.state).appending.remove(path);
    }

    pub fn add_note(&self, note: NoteEdit) {
        lock(&self.state).drafted.notes.push(note);
    }

    pub fn for_each_note(&self, visit: impl FnMut(&NoteEdit)) {
        lock(&self.state).drafted.notes.iter().for_each(visit);
    }

    pub fn mark(&self) -> Mark {
        let drafted = &lock(&self.state).drafted;
        Mark { edits: drafted.edits.len(), notes: drafted.notes.len() }
    }

    pub fn since(&self, mark: Mark) -> Drafted {
        let drafted = &lock(&self.state).drafted;
        Drafted {
            edits: drafted.edits.get(mark.edits..).unwrap_or_default().to_vec(),
            notes: drafted.notes.get(mark.notes..).unwrap_or_default().to_vec(),
        }
    }

    /// Drops all that was added since a mark.
    pub fn go_back_to(&self, mark: Mark) -> Result<(), Halt> {
        let mut state = lock(&self.state);
        state.appending.clear();
        state.drafted.notes.truncate(mark.notes);
        if state.drafted.edits.len() == mark.edits {
            return Ok(());
        }
        let mut earlier = std::mem::take(&mut state.drafted.edits);
        earlier.truncate(mark.edits);
        state.files = self.start.clone();
        drop(state);
        self.add_all(earlier)
    }

    fn add_all(&self, edits: Vec<Edit>) -> Result<(), Halt> {
        for edit in edits {
            let path = edit.path.clone();
            if self.add(edit).is_err() {
                return Err(Halt::Conflict(format!(
                    "something else changed {path}, or a folder above it, so nothing has landed"
                )));
            }
        }
        Ok(())
    }

    /// Keeps what a task added since a mark. A recovered parent does not run that task again.
    pub fn save_part(&self, task: &str, mark: Mark) -> Result<()> {
        self.since(mark).save(&self.store, &part_of(task), Durability::Unsynced)
    }

    pub fn part(&self, task: &str) -> Result<Option<Drafted>> {
        Drafted::load(&self.store, &part_of(task))
    }

    /// Adds again what a task that has ended added.
    pub fn add_part(&self, task: &str) -> Result<(), Halt> {
        let Some(part) = self.part(task).map_err(Halt::Broken)? else { return Ok(()) };
        lock(&self.state).drafted.notes.extend(part.notes);
        self.add_all(part.edits)
    }
}
