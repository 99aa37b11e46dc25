//! What a task has done to each path that it changed, as its journal has it.

use crate::gate::journal::Journal;
use crate::gate::record::Record;
use crate::rules::error::Result;
use crate::rules::path::WorkPath;
use crate::rules::path_state::PathState;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::sync::{Arc, Mutex, Weak};

/// A guest's open file. A recovery swaps what is inside, when it moves on to the real files.
pub type SharedFile = Arc<Mutex<File>>;

#[derive(Default)]
pub struct Ledger {
    /// What the task first found at each path.
    pub(super) before: BTreeMap<WorkPath, PathState>,
    /// What its last finished change left there.
    pub(super) after: BTreeMap<WorkPath, PathState>,
    /// Paths that are being changed, and so have no `after` yet.
    pub(super) changing: BTreeSet<WorkPath>,
    open: Vec<Tracked>,
}

struct Tracked {
    file: Weak<Mutex<File>>,
    is_writing: bool,
}

impl Ledger {
    pub fn from_records(records: &[Record]) -> Self {
        let mut ledger = Self::default();
        for record in records {
            match record {
                Record::Changing { path, before } => {
                    if let Some(before) = before {
                        ledger.before.insert(path.clone(), before.clone());
                    }
                    ledger.after.remove(path);
                    ledger.changing.insert(path.clone());
                }
                Record::Changed { path, after } => {
                    ledger.changing.remove(path);
                    ledger.after.insert(path.clone(), after.clone());
                }
                _ => {}
            }
        }
        ledger
    }

    /// Marks a path as changing. The first time, `found` is what is there.
    pub(super) fn begin_change(
        &mut self,
        journal: &Journal,
        path: &WorkPath,
        found: Option<PathState>,
    ) -> Result<()> {
        if let Some(found) = &found {
            self.before.insert(path.clone(), found.clone());
        }
        self.after.remove(path);
        if self.changing.insert(path.clone()) {
            journal.add(&Record::Changing { path: path.clone(), before: found })?;
        }
        Ok(())
    }

    pub(super) fn finish_change(
        &mut self,
        journal: &Journal,
        path: WorkPath,
        after: PathState,
    ) -> Result<()> {
        journal.add(&Record::Changed { path: path.clone(), after: after.clone() })?;
        self.changing.remove(&path);
        self.after.insert(path, after);
        Ok(())
    }

    /// Each path that the task has not left as it found it, with what it found.
    pub(super) fn differing(&self) -> impl Iterator<Item = (&WorkPath, &PathState)> {
        self.before.iter().filter(|(path, before)| {
            let was_left_changed = self.after.get(path).is_some_and(|after| !after.matches(before));
            was_left_changed || self.changing.contains(path)
        })
    }

    /// The files and links that differ from how the task found them, in order. Folders are left
    /// out.
    pub fn changed_files(&self) -> Vec<WorkPath> {
        let mut changed = Vec::new();
        for (path, before) in self.differing() {
            // A change that is not finished may yet leave a file.
            let is_file_now = self.after.get(path).is_none_or(PathState::is_file_or_link);
            if before.is_file_or_link() || is_file_now {
                changed.push(path.clone());
            }
        }
        changed
    }

    pub(super) fn track(&mut self, file: File, is_writing: bool) -> SharedFile {
        let file = Arc::new(Mutex::new(file));
        self.open.retain(|tracked| tracked.file.strong_count() > 0);
        self.open.push(Tracked { file: Arc::downgrade(&file), is_writing });
        file
    }

    /// The files that a guest still has open, and whether for writing.
    pub(super) fn open_files(&self) -> impl Iterator<Item = (SharedFile, bool)> {
        self.open.iter().filter_map(|tracked| Some((tracked.file.upgrade()?, tracked.is_writing)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_path_counts_as_changed_unless_it_is_a_folder_or_is_back_as_it_was() {
        let link = json!({ "link": { "target": "a" } });
        let records: Vec<Record> = serde_json::from_value(json!([
            { "changing": { "path": "made", "before": "absent" } },
            { "changed": { "path": "made", "after": link } },
            { "changing": { "path": "folder", "before": "absent" } },
            { "changed": { "path": "folder", "after": { "folder": { "mode": 0 } } } },
            { "changing": { "path": "put-back", "before": link } },
            { "changed": { "path": "put-back", "after": "absent" } },
            { "changing": { "path": "put-back", "before": null } },
            { "changed": { "path": "put-back", "after": link } },
            { "changing": { "path": "unfinished", "before": "absent" } },
        ]))
        .unwrap();

        let changed = Ledger::from_records(&records).changed_files();

        assert_eq!(json!(changed), json!(["made", "unfinished"]));
    }
}
