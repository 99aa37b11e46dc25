//! The smallest whitelist that would have served a run.

use super::call::Call;
use super::ceiling::Whitelist;
use super::entry::Entry;
use super::path::WorkPath;
use std::collections::BTreeSet;

/// Past this many paths a person would not read the card, so they give way to their folders.
const MOST_PATHS: usize = 24;

/// `calls` are those that the gate allowed under `whitelist`, and `kept` are entries that must stay
/// although no call shows it.
pub fn narrowest(whitelist: &Whitelist, calls: &[&Call], kept: Vec<Entry>) -> Whitelist {
    let mut used: BTreeSet<Entry> = kept.into_iter().collect();
    let mut in_passing = Vec::new();
    for call in calls {
        let mut needs = call.needs().unwrap_or_default();
        needs.retain(|entry| whitelist.covers(entry));
        if matches!(call, Call::Look { .. } | Call::MakeFolder { .. }) {
            in_passing.extend(needs);
        } else {
            used.extend(needs);
        }
    }
    add_scopes_of_native_code(whitelist, &mut used);

    // A folder on the way to a scope can be looked at and made without an entry of its own.
    let on_the_way = folders_on_the_way(used.iter().chain(&in_passing));
    in_passing.retain(|entry| !on_the_way.contains(entry));
    used.extend(in_passing);

    widen_shell(whitelist, &mut used);
    used = without_covered(&used);
    while used.iter().filter_map(path_of).count() > MOST_PATHS {
        let Some(widened) = widen_deepest(whitelist, &used) else { break };
        used = without_covered(&widened);
    }
    used.into_iter().collect()
}

/// The gate does not see which files native code opens, so every scope that it was given stays.
fn add_scopes_of_native_code(whitelist: &Whitelist, used: &mut BTreeSet<Entry>) {
    let ran_shell = used.contains(&Entry::Shell);
    let ran_tests = used.contains(&Entry::Tests);
    for entry in whitelist.entries() {
        let was_given = match entry {
            Entry::Write(_) => ran_shell || ran_tests,
            Entry::Read(_) => ran_shell,
            _ => false,
        };
        if was_given {
            used.insert(entry.clone());
        }
    }
}

/// A command's call needs only `bash`, whatever it went on to use.
fn widen_shell(whitelist: &Whitelist, used: &mut BTreeSet<Entry>) {
    if !used.contains(&Entry::Shell) {
        return;
    }
    let used_the_web = used.iter().any(|entry| matches!(entry, Entry::Web(_)));
    if used_the_web && whitelist.covers(&Entry::ShellWeb) {
        used.insert(Entry::ShellWeb);
    }
    if whitelist.covers(&Entry::ShellGit) {
        used.insert(Entry::ShellGit);
    }
    if used.contains(&Entry::ShellWeb) || used.contains(&Entry::ShellGit) {
        used.remove(&Entry::Shell);
    }
}

/// The entries for looking at each folder above these entries, and for making each folder above
/// those that write.
fn folders_on_the_way<'a>(entries: impl Iterator<Item = &'a Entry>) -> BTreeSet<Entry> {
    let mut on_the_way = BTreeSet::new();
    for entry in entries {
        let Some(path) = path_of(entry) else { continue };
        for folder in path.ancestors() {
            if matches!(entry, Entry::Write(_)) {
                on_the_way.insert(Entry::Write(folder.clone()));
            }
            on_the_way.insert(Entry::Read(folder));
        }
    }
    on_the_way
}

fn without_covered(entries: &BTreeSet<Entry>) -> BTreeSet<Entry> {
    entries.iter().filter(|entry| !is_covered_by_another(entry, entries)).cloned().collect()
}

/// Only an entry for the same path or a folder above it can cover a path. Looking those up keeps
/// this quick for a run that touched many thousands of files.
fn is_covered_by_another(entry: &Entry, entries: &BTreeSet<Entry>) -> bool {
    let Some(path) = path_of(entry) else { return false };
    for scope in path.ancestors().chain([path.clone()]) {
        for other in [Entry::Write(scope.clone()), Entry::Read(scope)] {
            if other != *entry && other.covers(entry) && entries.contains(&other) {
                return true;
            }
        }
    }
    false
}

/// Puts their folders in place of the deepest paths that can be widened. `None` if none can.
fn widen_deepest(whitelist: &Whitelist, entries: &BTreeSet<Entry>) -> Option<BTreeSet<Entry>> {
    let can_widen = |entry: &&Entry| widen(whitelist, entry).is_some();
    let deepest = entries.iter().filter(can_widen).map(depth).max()?;
    let mut widened = BTreeSet::new();
    for entry in entries {
        match widen(whitelist, entry) {
            Some(folder) if depth(entry) == deepest => widened.insert(folder),
            _ => widened.insert(entry.clone()),
        };
    }
    Some(widened)
}

/// The same access to the folder that holds an entry's path, if the whitelist allows it and it
/// still reaches that path.
fn widen(whitelist: &Whitelist, entry: &Entry) -> Option<Entry> {
    entry.folder().filter(|folder| whitelist.covers(folder))
}

fn depth(entry: &Entry) -> usize {
    path_of(entry).map_or(0, |path| path.names().count())
}

fn path_of(entry: &Entry) -> Option<&WorkPath> {
    match entry {
        Entry::Read(path) | Entry::Write(path) => Some(path),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn path(text: &str) -> WorkPath {
        text.parse().unwrap()
    }

    fn read(text: &str) -> Call {
        Call::Read { path: path(text) }
    }

    fn reads_in(folder: &str, count: usize) -> Vec<Call> {
        (0..count).map(|number| read(&format!("{folder}/{number}"))).collect()
    }

    fn narrowed(whitelist: &[&str], calls: &[Call]) -> Vec<String> {
        let whitelist: Whitelist = whitelist.iter().map(|entry| entry.parse().unwrap()).collect();
        let calls: Vec<&Call> = calls.iter().collect();
        narrowest(&whitelist, &calls, Vec::new()).entries().iter().map(Entry::to_string).collect()
    }

    #[test]
    fn only_what_was_used_or_must_be_kept_stays() {
        let whitelist = Whitelist::from(vec![Entry::Model, Entry::Ask]);

        assert_eq!(narrowed(&["read", "model"], &[read("a/b")]), ["read:a/b"]);
        assert_eq!(narrowest(&whitelist, &[], vec![Entry::Ask]).entries(), [Entry::Ask]);
    }

    #[test]
    fn an_entry_that_another_covers_is_left_out() {
        let calls = [
            Call::List { path: path("a") },
            read("a/b"),
            read("c"),
            Call::Write { path: path("c") },
        ];

        assert_eq!(narrowed(&["write"], &calls), ["read:a", "write:c"]);
    }

    #[test]
    fn a_folder_needs_an_entry_only_if_it_is_not_on_the_way_to_another() {
        let calls = [
            Call::Look { path: path("out") },
            Call::MakeFolder { path: path("out") },
            Call::Write { path: path("out/a") },
            Call::MakeFolder { path: path("empty") },
        ];

        assert_eq!(narrowed(&["write"], &calls), ["write:empty", "write:out/a"]);
    }

    #[test]
    fn native_code_keeps_the_scopes_that_it_was_given() {
        let whitelist = ["read:a", "write:b", "bash", "tests"];
        let shell = Call::Shell { command: "true".into(), stdin: None };
        let tests = Call::Tests { named: Vec::new(), command: None };

        assert_eq!(narrowed(&whitelist, &[shell]), ["read:a", "write:b", "bash"]);
        assert_eq!(narrowed(&whitelist, &[tests]), ["write:b", "tests"]);
    }

    #[test]
    fn too_many_paths_give_way_to_their_folders_deepest_first() {
        let mut calls = reads_in("a/b", MOST_PATHS);
        assert_eq!(narrowed(&["read"], &calls).len(), MOST_PATHS);

        calls.push(read("c/d"));
        assert_eq!(narrowed(&["read"], &calls), ["read:a/b", "read:c/d"]);
    }

    #[test]
    fn widening_stays_inside_the_whitelist_and_keeps_a_secret_that_was_named() {
        let mut calls = reads_in("a", MOST_PATHS + 1);
        calls.extend([read("a/.env"), read("b/c")]);

        let narrowed = narrowed(&["read:a", "read:a/.env", "read:b/c"], &calls);

        assert_eq!(narrowed, ["read:a", "read:a/.env", "read:b/c"]);
    }
}
