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
    let (passing, direct): (Vec<&Call>, Vec<&Call>) =
        calls.iter().partition(|call| matches!(call, Call::Look { .. } | Call::MakeFolder { .. }));
    used.extend(
        direct
            .iter()
            .filter_map(|call| call.needs())
            .flatten()
            .filter(|entry| whitelist.covers(entry)),
    );
    // The gate does not see which files native code opens.
    let (shell, tests) = (used.contains(&Entry::Shell), used.contains(&Entry::Tests));
    let unseen = |entry: &&Entry| {
        matches!(entry, Entry::Write(_) if shell || tests)
            || matches!(entry, Entry::Read(_) if shell)
    };
    used.extend(whitelist.entries().iter().filter(unseen).cloned());
    // A folder on the way to a scope can be looked at and made without an entry of its own.
    let mut passing: Vec<Entry> = passing
        .iter()
        .filter_map(|call| call.needs())
        .flatten()
        .filter(|entry| whitelist.covers(entry))
        .collect();
    let on_the_way: BTreeSet<Entry> = used
        .iter()
        .chain(&passing)
        .flat_map(|entry| wider(entry).flat_map(|above| [weaker(&above), above]))
        .collect();
    passing.retain(|entry| !on_the_way.contains(entry));
    used.extend(passing);

    loop {
        let is_covered = |entry: &Entry| {
            let stronger = |entry: Entry| {
                path_of(&entry).map(|path| Entry::Write(path.clone())).into_iter().chain([entry])
            };
            wider(entry)
                .chain([entry.clone()])
                .flat_map(stronger)
                .any(|other| other != *entry && other.covers(entry) && used.contains(&other))
        };
        used = used.iter().filter(|entry| !is_covered(entry)).cloned().collect();
        let parent = |entry: &Entry| {
            wider(entry).next().filter(|parent| whitelist.covers(parent) && parent.covers(entry))
        };
        let depth = |entry: &Entry| path_of(entry).map_or(0, |path| path.names().count());
        let deepest = used.iter().filter(|entry| parent(entry).is_some()).map(depth).max();
        if used.iter().filter_map(path_of).count() <= MOST_PATHS || deepest.is_none() {
            return used.into_iter().collect();
        }
        used = used
            .iter()
            .map(|entry| {
                parent(entry).filter(|_| Some(depth(entry)) == deepest).unwrap_or(entry.clone())
            })
            .collect();
    }
}

fn path_of(entry: &Entry) -> Option<&WorkPath> {
    match entry {
        Entry::Read(path) | Entry::Write(path) => Some(path),
        _ => None,
    }
}

fn weaker(entry: &Entry) -> Entry {
    path_of(entry).map_or(entry.clone(), |path| Entry::Read(path.clone()))
}

/// The same access to each folder above an entry's path, nearest first.
fn wider(entry: &Entry) -> impl Iterator<Item = Entry> {
    let writes = matches!(entry, Entry::Write(_));
    path_of(entry)
        .into_iter()
        .flat_map(WorkPath::ancestors)
        .map(move |folder| if writes { Entry::Write(folder) } else { Entry::Read(folder) })
}
