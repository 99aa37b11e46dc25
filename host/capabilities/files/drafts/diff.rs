//! What some edits change, for a person to read: a unified diff, and a line for all that is not text.

use super::overlay::Overlay;
use crate::rules::edit::{Action, Edit, is_wholly_digested};
use crate::rules::net_change::{NetChange, net_changes};
use crate::rules::path::WorkPath;
use crate::rules::sensitive::Sensitive;
use bytesize::ByteSize;
use similar::TextDiff;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

/// Past this, each further file gets only a line, so that padding cannot hide one.
const MOST_TEXT: usize = 1 << 20;
const MOST_TIME_FOR_A_FILE: Duration = Duration::from_millis(200);

/// A name on one line, so that it cannot pass for more of the diff.
fn shown(name: &str) -> String {
    if name.contains(char::is_control) { format!("{name:?}") } else { name.to_owned() }
}

/// `before` and `after` are the files without the edits and with them.
pub fn diff(before: &Overlay, after: &Overlay, edits: &[Edit], sensitive: &Sensitive) -> String {
    let mut changes = net_changes(edits);
    let mut warnings = String::new();
    for path in changes.keys().filter(|path| sensitive.contains(path)) {
        warnings += &format!("! {} is run or obeyed by other tools\n", shown(path.as_str()));
    }
    let mut diff = Diff { before, after, summary: String::new(), texts: String::new() };
    diff.add_folders(edits, &changes);
    diff.add_renames(&mut changes);
    for (path, change) in &changes {
        diff.add_file(path, change);
    }
    diff.texts + &diff.summary + &warnings
}

struct Diff<'a> {
    before: &'a Overlay,
    after: &'a Overlay,
    summary: String,
    texts: String,
}

fn size_at(files: &Overlay, path: &WorkPath) -> ByteSize {
    ByteSize(files.metadata(path).map_or(0, |metadata| metadata.size))
}

/// Nothing is an empty text. `None` is binary, large or unreadable.
fn text_at(files: &Overlay, path: &WorkPath) -> Option<String> {
    let Some(metadata) = files.metadata(path).ok().filter(|found| found.kind.is_file()) else {
        return Some(String::new());
    };
    if !is_wholly_digested(metadata.size) {
        return None;
    }
    let bytes = files.open(path).ok()?.read_at(0, metadata.size).ok()?;
    let is_whole = bytes.len() as u64 == metadata.size;
    String::from_utf8(bytes).ok().filter(|text| is_whole && !text.contains('\0'))
}

impl Diff<'_> {
    fn say(&mut self, verb: &str, path: &WorkPath, rest: &str) {
        self.summary += &format!("{verb} {}{rest}\n", shown(path.as_str()));
    }

    /// Only folders that no changed file speaks for.
    fn add_folders(&mut self, edits: &[Edit], changes: &BTreeMap<WorkPath, NetChange>) {
        let spoken_for: BTreeSet<WorkPath> = changes.keys().flat_map(WorkPath::ancestors).collect();
        let mut paths = BTreeSet::new();
        let mut given_a_mode = BTreeSet::new();
        for edit in edits {
            paths.insert(edit.path.clone());
            match &edit.action {
                Action::SetMode(_) if edit.found.is_folder() => {
                    given_a_mode.insert(edit.path.clone());
                }
                Action::Move { from, moved, .. } if moved.is_folder() => {
                    paths.insert(from.clone());
                    let follow = |path: WorkPath| match path.below(from) {
                        Some(rest) => edit.path.child(rest),
                        None => path,
                    };
                    given_a_mode = given_a_mode.into_iter().map(follow).collect();
                }
                _ => {}
            }
        }
        paths.extend(given_a_mode);
        for path in &paths {
            let mode_in = |files: &Overlay| {
                files.metadata(path).ok().filter(|found| found.is_folder()).map(|found| found.mode)
            };
            match (mode_in(self.before), mode_in(self.after)) {
                (Some(old), Some(new)) if old != new => {
                    self.say("mode", path, &format!("/ {old:o} -> {new:o}"))
                }
                _ if spoken_for.contains(path) => {}
                (None, Some(_)) => self.say("new folder", path, "/"),
                (Some(_), None) => self.say("deleted", path, "/"),
                _ => {}
            }
        }
    }

    /// Takes out of `changes` each new path that holds just what a path that is now gone held.
    fn add_renames(&mut self, changes: &mut BTreeMap<WorkPath, NetChange>) {
        let mut gone = HashMap::new();
        let mut new = Vec::new();
        for (path, change) in changes.iter() {
            match (&change.before, &change.after) {
                (Some(version), None) => {
                    gone.insert(version.id.clone(), path.clone());
                }
                (None, Some(version)) => new.push((path.clone(), version.id.clone())),
                _ => {}
            }
        }
        for (path, id) in new {
            let Some(from) = gone.remove(&id) else { continue };
            self.say("renamed", &from, &format!(" -> {}", shown(path.as_str())));
            self.add_mode(&from, &path);
            changes.remove(&from);
            changes.remove(&path);
        }
    }

    fn add_mode(&mut self, old_path: &WorkPath, path: &WorkPath) {
        let mode_in = |files: &Overlay, path| {
            files.metadata(path).ok().filter(|found| found.kind.is_file()).map(|found| found.mode)
        };
        match (mode_in(self.before, old_path), mode_in(self.after, path)) {
            (Some(old), Some(new)) if old != new => {
                self.say("mode", path, &format!(" {old:o} -> {new:o}"))
            }
            (None, Some(new)) if new & 0o111 != 0 => self.say("mode", path, &format!(" {new:o}")),
            _ => {}
        }
    }

    fn add_file(&mut self, path: &WorkPath, change: &NetChange) {
        let old_size = size_at(self.before, path);
        let Some(version) = &change.after else {
            return self.say("deleted", path, &format!(" ({old_size})"));
        };
        if let Ok(target) = self.after.read_link(path) {
            return self.say("link", path, &format!(" -> {}", shown(&target)));
        }
        self.add_mode(path, path);
        if change.before.as_ref().is_some_and(|before| before.id == version.id) {
            return;
        }
        let size = size_at(self.after, path);
        let (verb, sizes) = match change.before {
            Some(_) => ("changed", format!("{old_size} -> {size}")),
            None => ("new", size.to_string()),
        };
        let is_small = is_wholly_digested(size.0.max(old_size.0));
        if !is_small || self.texts.len() > MOST_TEXT {
            return self.say(verb, path, &format!(" ({sizes}, too much to show)"));
        }
        let Some((old, new)) = text_at(self.before, path).zip(text_at(self.after, path)) else {
            return self.say(verb, path, &format!(" (binary, {sizes})"));
        };
        if old == new {
            return self.say(verb, path, &format!(" ({sizes})"));
        }
        let name = shown(path.as_str());
        let old_name =
            if change.before.is_some() { format!("a/{name}") } else { "/dev/null".into() };
        let lines = TextDiff::configure().timeout(MOST_TIME_FOR_A_FILE).diff_lines(&old, &new);
        self.texts += &lines.unified_diff().header(&old_name, &format!("b/{name}")).to_string();
    }
}
