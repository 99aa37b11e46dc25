//! The edits that a task has made for real, as its journal has them.

use crate::capabilities::files::workspace::digest_of;
use crate::gate::record::Record;
use crate::rules::edit::{Action, Edit, FolderTime};
use crate::rules::net_change::changed_files;
use crate::rules::path::WorkPath;
use crate::rules::path_state::PathState;
use std::collections::BTreeMap;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Standing {
    /// It is being made, or was at a crash.
    Unfinished,
    InPlace,
    /// Its run took it back, and would again.
    PutBack,
    /// It was taken back from outside its run, which makes it again if it goes on.
    Undone,
    /// It was never made.
    Dropped,
}

#[derive(Debug, Clone)]
pub struct Landed {
    /// Its place in the task's list.
    pub number: usize,
    /// When it was begun, in nanoseconds since 1970, which orders the edits of related tasks. It is
    /// 0 for one that is made from `changing` records.
    pub time: i64,
    pub edit: Edit,
    /// The name in the store of the file that it displaced.
    pub kept: Option<String>,
    /// Its place in the draft that it was applied from.
    pub position: Option<usize>,
    pub left: PathState,
    pub folders: Vec<FolderTime>,
    pub standing: Standing,
}

impl Landed {
    pub(super) fn begun(number: usize, time: i64, edit: Edit, kept: Option<String>) -> Self {
        Self {
            number,
            time,
            left: edit.leaves(),
            edit,
            kept,
            position: None,
            folders: Vec::new(),
            standing: Standing::Unfinished,
        }
    }

    pub fn stands(&self) -> bool {
        matches!(self.standing, Standing::Unfinished | Standing::InPlace)
    }

    pub fn is_from_changing_records(&self) -> bool {
        self.time == 0
    }
}

/// All of a task's edits, oldest first.
#[derive(Default, Clone)]
pub struct Edits {
    pub all: Vec<Landed>,
    /// Where the edits of the latest apply begin, if there was one.
    pub applying_from: Option<usize>,
    /// Whether that apply ran to its end.
    pub was_applied: bool,
    /// Where the edits of a file call that was under way at a crash begin.
    pub in_flight_from: Option<usize>,
}

impl Edits {
    pub fn from_records(records: &[Record]) -> Self {
        let mut edits = Self { all: from_changing_records(records), ..Self::default() };
        for record in records {
            edits.take(record);
        }
        edits
    }

    pub(super) fn take(&mut self, record: &Record) {
        match record {
            Record::Editing { time, edit, kept, position } => {
                let mut landed =
                    Landed::begun(self.all.len(), *time, (**edit).clone(), kept.clone());
                landed.position = *position;
                self.all.push(landed);
            }
            Record::Edited { number, left, folders } => {
                let Some(landed) = self.all.get_mut(*number) else { return };
                if let Action::Append(bytes) = &mut landed.edit.action {
                    bytes.length = left.size.saturating_sub(landed.edit.found.size);
                }
                landed.left = left.clone();
                landed.folders = folders.clone();
                landed.standing = Standing::InPlace;
            }
            Record::NotEdited(number) => self.set(*number, Standing::Dropped),
            Record::PutBack(number) => self.set(*number, Standing::PutBack),
            Record::Undone(number) => self.set(*number, Standing::Undone),
            Record::Applying => {
                self.applying_from = Some(self.all.len());
                self.was_applied = false;
            }
            Record::Applied => self.was_applied = true,
            Record::Call { call, result: None, .. } if call.changes_files() => {
                self.in_flight_from = Some(self.all.len());
            }
            Record::Result { .. } => self.in_flight_from = None,
            _ => {}
        }
    }

    fn set(&mut self, number: usize, standing: Standing) {
        if let Some(landed) = self.all.get_mut(number) {
            landed.standing = standing;
        }
    }

    pub fn standing(&self) -> impl DoubleEndedIterator<Item = &Landed> {
        self.all.iter().filter(|landed| landed.stands())
    }

    /// Those that its run left in place, even if they have been undone since.
    pub fn left_by_the_run(&self) -> Vec<Edit> {
        let was_left = |landed: &&Landed| landed.stands() || landed.standing == Standing::Undone;
        self.all.iter().filter(was_left).map(|landed| landed.edit.clone()).collect()
    }

    /// The files and links that differ from how the task found them, in order.
    pub fn changed_files(&self) -> Vec<WorkPath> {
        changed_files(self.standing().map(|landed| &landed.edit))
    }
}

/// A stored task may record only what each path held first and last. This gives edits that lead from
/// the one to the other: removals from the deepest path up, and then the rest from the top down.
fn from_changing_records(records: &[Record]) -> Vec<Landed> {
    let mut paths: BTreeMap<&WorkPath, (PathState, PathState)> = BTreeMap::new();
    for record in records {
        match record {
            Record::Changing { path, before } => {
                let first = before.clone().map(PathState::from).unwrap_or_default();
                paths.entry(path).or_insert((first, PathState::absent())).1 = PathState::unknown();
            }
            Record::Changed { path, after } => {
                if let Some((_, last)) = paths.get_mut(path) {
                    *last = after.clone().into();
                }
            }
            _ => {}
        }
    }
    paths.retain(|_, (first, last)| !last.matches(first));

    let is_replaced = |first: &PathState, last: &PathState| {
        first.is_absent() || last.is_unknown() || (first.is_file() && last.is_file())
    };
    let mut edits = Vec::new();
    for (path, (first, last)) in paths.iter().rev() {
        if !is_replaced(first, last) {
            edits.push(Edit::new(path, first.clone(), Action::Remove));
        }
    }
    for (path, (first, last)) in &paths {
        let found = if is_replaced(first, last) { first.clone() } else { PathState::absent() };
        if !last.is_absent() {
            edits.push(Edit::new(
                path,
                found,
                Action::Restore { state: last.clone(), content: None },
            ));
        }
    }

    let mut all = Vec::new();
    for edit in edits {
        let name = digest_of(edit.path.as_str().as_bytes());
        let kept = edit.found.is_file().then(|| format!("before/{name}"));
        all.push(Landed { standing: Standing::InPlace, ..Landed::begun(all.len(), 0, edit, kept) });
    }
    all
}
