//! What a list of edits comes to, path by path. Folders are left out.

use super::edit::{Action, Edit};
use super::path::WorkPath;
use super::path_state::{PathKind, PathState};
use std::collections::BTreeMap;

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
                let modes = before.mode.zip(after.mode);
                before.id != after.id || modes.is_some_and(|(before, after)| before != after)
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
        PathKind::File(Some(digest)) => Some(Version { id: digest.clone(), mode }),
        PathKind::File(None) => Some(Version { mode, ..as_found_at(path) }),
        PathKind::Unknown => Some(Version { id: format!("unknown at {path}"), mode: None }),
    }
}

fn as_found_at(path: &WorkPath) -> Version {
    Version { id: format!("found at {path}"), mode: None }
}

#[derive(Default)]
struct Paths(BTreeMap<WorkPath, NetChange>);

impl Paths {
    /// What a path holds by now. `found` counts only if no edit has touched the path yet.
    fn at(&mut self, path: &WorkPath, found: Option<Version>) -> &mut Option<Version> {
        let untouched = || NetChange { before: found.clone(), after: found };
        &mut self.0.entry(path.clone()).or_insert_with(untouched).after
    }

    fn add(&mut self, number: usize, edit: &Edit) {
        let path = &edit.path;
        let held = self.at(path, version_of(&edit.found, path)).clone();
        let held_mode = held.as_ref().and_then(|version| version.mode);
        let left = match &edit.action {
            Action::MakeFolder | Action::Remove => None,
            Action::Symlink { .. } | Action::Restore { .. } => version_of(&edit.leaves(), path),
            Action::Write { digest, mode, .. } => {
                Some(Version { id: digest.clone(), mode: mode.or(held_mode) })
            }
            Action::Append(_) | Action::Cut { .. } => {
                Some(Version { id: format!("left by edit {number}"), mode: held_mode })
            }
            Action::Move { from, moved, inside } => {
                for name in inside {
                    let old = from.child(name);
                    let version = self.at(&old, Some(as_found_at(&old))).take();
                    *self.at(&path.child(name), None) = version;
                }
                self.at(from, version_of(moved, from)).take()
            }
            Action::Link { from, linked } => self.at(from, version_of(linked, from)).clone(),
            Action::SetMode(mode) => held.map(|version| Version { mode: Some(*mode), ..version }),
            Action::SetTimes { .. } => held,
        };
        *self.at(path, None) = left;
    }
}

/// Each file or link that the edits do not leave as they found it.
pub fn net_changes<'a>(edits: impl IntoIterator<Item = &'a Edit>) -> BTreeMap<WorkPath, NetChange> {
    let mut paths = Paths::default();
    for (number, edit) in edits.into_iter().enumerate() {
        paths.add(number, edit);
    }
    paths.0.retain(|_, change| change.is_a_change());
    paths.0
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
        let file = json!({ "kind": { "file": "old" }, "mode": 0o644 });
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
