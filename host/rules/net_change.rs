//! What a list of edits comes to, path by path. Folders are left out.

use super::edit::{Action, Edit};
use super::path::WorkPath;
use super::path_state::{PathKind, PathState};
use std::collections::{BTreeMap, BTreeSet};

/// One content of a file or link. Equal ids mean equal content, so a move keeps its id.
#[derive(Debug, Clone, PartialEq)]
pub struct Version {
    pub id: String,
    pub mode: Option<u32>,
}

#[derive(Debug, Clone)]
pub struct NetChange {
    pub before: Option<Version>,
    pub after: Option<Version>,
}

impl NetChange {
    fn is_a_change(&self) -> bool {
        match (&self.before, &self.after) {
            (None, None) => false,
            (Some(before), Some(after)) => {
                // A file that moved with its folder has no known mode until one is set.
                before.id != after.id || (after.mode.is_some() && before.mode != after.mode)
            }
            _ => true,
        }
    }
}

fn version_of(state: &PathState, path: &WorkPath) -> Option<Version> {
    let mode = Some(state.mode & 0o777);
    match &state.kind {
        PathKind::Absent | PathKind::Folder => None,
        PathKind::Link(target) => Some(Version { id: format!("link to {target}"), mode: None }),
        PathKind::File(Some(digest)) => Some(Version { id: id_of(digest, state.size), mode }),
        PathKind::File(None) => Some(Version { mode, ..as_found_at(path) }),
        PathKind::Unknown => Some(Version { id: format!("unknown at {path}"), mode: None }),
    }
}

fn id_of(digest: &str, size: u64) -> String {
    format!("{size} bytes of {digest}")
}

fn as_found_at(path: &WorkPath) -> Version {
    Version { id: format!("found at {path}"), mode: None }
}

#[derive(Default)]
struct Paths {
    changes: BTreeMap<WorkPath, NetChange>,
    /// Paths with the same number here are names of one file.
    linked: BTreeMap<WorkPath, usize>,
}

impl Paths {
    /// What a path holds by now. `found` counts only if no edit has touched the path yet.
    fn at(&mut self, path: &WorkPath, found: Option<Version>) -> &mut Option<Version> {
        let untouched = || NetChange { before: found.clone(), after: found };
        &mut self.changes.entry(path.clone()).or_insert_with(untouched).after
    }

    fn add(&mut self, number: usize, edit: &Edit) {
        let path = &edit.path;
        let held = self.at(path, version_of(&edit.found, path)).clone();
        let held_mode = held.as_ref().and_then(|version| version.mode);
        let left = match &edit.action {
            Action::MakeFolder | Action::Remove => None,
            Action::Symlink { .. } | Action::Restore { .. } => version_of(&edit.leaves(), path),
            Action::Write { digest, size, mode, .. } => {
                Some(Version { id: id_of(digest, *size), mode: mode.or(held_mode) })
            }
            Action::Append(_) | Action::Cut { .. } => {
                Some(Version { id: format!("left by edit {number}"), mode: held_mode })
            }
            Action::Move { from, moved, inside } => {
                for name in inside {
                    let old = from.child(name);
                    let version = self.at(&old, Some(as_found_at(&old))).take();
                    *self.at(&path.child(name), None) = version;
                    self.move_name(&old, &path.child(name));
                }
                self.move_name(from, path);
                self.at(from, version_of(moved, from)).take()
            }
            Action::Link { from, linked } => {
                let file = *self.linked.entry(from.clone()).or_insert(number);
                self.linked.insert(path.clone(), file);
                self.at(from, version_of(linked, from)).clone()
            }
            Action::SetMode(mode) => held.map(|version| Version { mode: Some(*mode), ..version }),
            Action::SetTimes { .. } => held,
        };
        if left.is_none() {
            self.linked.remove(path);
        } else if edit.source().is_none() {
            for name in self.names_of(path) {
                *self.at(&name, None) = left.clone();
            }
        }
        *self.at(path, None) = left;
    }

    fn move_name(&mut self, from: &WorkPath, to: &WorkPath) {
        self.linked.remove(to);
        if let Some(file) = self.linked.remove(from) {
            self.linked.insert(to.clone(), file);
        }
    }

    /// All that the edits have linked with a path.
    fn names_of(&self, path: &WorkPath) -> Vec<WorkPath> {
        let Some(file) = self.linked.get(path) else { return Vec::new() };
        let names = self.linked.iter().filter(|(_, other)| *other == file);
        names.map(|(name, _)| name.clone()).collect()
    }
}

/// Each file or link that the edits do not leave as they found it.
pub fn net_changes<'a>(edits: impl IntoIterator<Item = &'a Edit>) -> BTreeMap<WorkPath, NetChange> {
    let mut paths = Paths::default();
    for (number, edit) in edits.into_iter().enumerate() {
        paths.add(number, edit);
    }
    paths.changes.retain(|_, change| change.is_a_change());
    paths.changes
}

/// The folders that the edits make, and do not remove or move again.
pub fn new_folders(edits: &[Edit]) -> BTreeSet<WorkPath> {
    let mut folders = BTreeSet::new();
    for edit in edits {
        match &edit.action {
            Action::MakeFolder => folders.insert(edit.path.clone()),
            Action::Remove => folders.remove(&edit.path),
            Action::Move { from, .. } => folders.remove(from) && folders.insert(edit.path.clone()),
            _ => false,
        };
    }
    folders
}

pub fn changed_files<'a>(edits: impl IntoIterator<Item = &'a Edit>) -> Vec<WorkPath> {
    net_changes(edits).into_keys().collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_path_counts_unless_it_is_a_folder_or_is_back_as_it_was() {
        let file = json!({ "kind": { "file": "old" }, "size": 1, "mode": 0o644 });
        let folder = json!({ "kind": "folder" });
        let write =
            |digest: &str| json!({ "write": { "content": "", "size": 1, "digest": digest } });
        let move_from =
            |from: &str| json!({ "move": { "from": from, "moved": folder, "inside": ["x"] } });
        let edits: Vec<Edit> = serde_json::from_value(json!([
            { "path": "folder", "found": {}, "action": "make_folder" },
            { "path": "rewritten", "found": file, "action": write("new") },
            { "path": "same-again", "found": file, "action": write("old") },
            { "path": "temporary", "found": {}, "action": write("new") },
            { "path": "temporary", "found": file, "action": "remove" },
            { "path": "private", "found": file, "action": { "set_mode": 0o600 } },
            { "path": "b", "found": {}, "action": move_from("a") },
            { "path": "away", "found": {}, "action": move_from("back") },
            { "path": "back", "found": {}, "action": move_from("away") },
        ]))
        .unwrap();

        assert_eq!(json!(changed_files(&edits)), json!(["a/x", "b/x", "private", "rewritten"]));
    }
}
