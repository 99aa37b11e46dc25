//! Remembering the hashes of a workspace's files by their stamps, so that few are read again.
//!
//! The cache of a workspace is one file: a checksum, and then records of a stamp and a hash.

use super::item::{ContentHash, Item, Stamp};
use crate::capabilities::files::workspace::{Workspace, now_in_nanos};
use crate::capabilities::test_runs::read::{Wanted, stop_unless};
use crate::rules::digest::Digest;
use crate::system::disk::{self, Durability};
use rayon::prelude::*;
use std::collections::HashMap;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

const RECORD_SIZE: usize = size_of::<Stamp>() + size_of::<ContentHash>();
const NANOSECONDS_PER_SECOND: i128 = 1_000_000_000;

/// The hash of each item, in the same order.
pub fn content_hashes(
    items: &[Item],
    workspace: &Workspace,
    cache_folder: &Path,
    wanted: Wanted<'_>,
) -> io::Result<Vec<ContentHash>> {
    let name = Digest::of(workspace.root.as_os_str().as_bytes()).hex();
    let file = cache_folder.join("digests-1").join(name);
    let stored = std::fs::read(&file).unwrap_or_default();
    let known = parse(&stored);
    let started = i128::from(now_in_nanos());

    let is_outdated = AtomicBool::new(false);
    let hash_of = |item: &Item| {
        if let Some(hash) = known.get(&item.stamp()) {
            return Ok(**hash);
        }
        is_outdated.store(true, Ordering::Relaxed);
        read_hash(item, workspace, wanted)
    };
    let hashes: Vec<ContentHash> = items.par_iter().map(hash_of).collect::<io::Result<_>>()?;

    if is_outdated.into_inner() {
        // The cache only saves time, so it does not matter if it cannot be written.
        let _ = disk::replace(&file, &encode(items, &hashes, started), Durability::Unsynced);
    }
    Ok(hashes)
}

fn read_hash(item: &Item, workspace: &Workspace, wanted: Wanted<'_>) -> io::Result<ContentHash> {
    stop_unless(wanted)?;
    item.content_hash(workspace, wanted)
        .map_err(|why| io::Error::other(format!("{}: {why}", item.path.display())))
}

/// A damaged cache counts as empty.
fn parse(stored: &[u8]) -> HashMap<&Stamp, &ContentHash> {
    let Some((checksum, records)) = stored.split_first_chunk() else { return HashMap::new() };
    if blake3::hash(records) != *checksum {
        return HashMap::new();
    }
    let (records, _) = records.as_chunks::<RECORD_SIZE>();
    let mut known = HashMap::with_capacity(records.len());
    for record in records {
        if let Some(stamp) = record.first_chunk()
            && let Some(hash) = record.last_chunk()
        {
            known.insert(stamp, hash);
        }
    }
    known
}

/// `started` is when the hashing began, in nanoseconds since 1970.
fn encode(items: &[Item], hashes: &[ContentHash], started: i128) -> Vec<u8> {
    let mut records = Vec::new();
    for (item, hash) in items.iter().zip(hashes) {
        if has_settled(item.metadata.changed, started) {
            records.extend_from_slice(&item.stamp());
            records.extend_from_slice(hash);
        }
    }
    [&blake3::hash(&records).as_bytes()[..], &records].concat()
}

/// A file changed within one tick of the clock could change again and keep its stamp.
fn has_settled(changed: i128, now: i128) -> bool {
    // A time with no fraction suggests a file system whose clock ticks in seconds.
    let is_coarse = changed % NANOSECONDS_PER_SECOND == 0;
    let tick = if is_coarse { 3 * NANOSECONDS_PER_SECOND } else { NANOSECONDS_PER_SECOND / 20 };
    changed + tick < now
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::capabilities::files::workspace::Metadata;

    fn item_changed_at(changed: i128) -> Item {
        let metadata = Metadata::of(tempfile::tempfile().unwrap()).unwrap();
        Item { path: "a".into(), metadata: Metadata { changed, ..metadata } }
    }

    #[test]
    fn a_damaged_cache_is_not_believed() {
        let items = [item_changed_at(1)];
        let mut stored = encode(&items, &[[7; 32]], NANOSECONDS_PER_SECOND);
        assert_eq!(parse(&stored)[&items[0].stamp()], &[7; 32]);

        *stored.last_mut().unwrap() = 8;

        assert!(parse(&stored).is_empty());
    }

    #[test]
    fn a_file_is_remembered_only_once_its_clock_has_ticked() {
        let is_remembered =
            |changed, now| !parse(&encode(&[item_changed_at(changed)], &[[7; 32]], now)).is_empty();

        assert!(!is_remembered(1, 50_000_001));
        assert!(is_remembered(1, 50_000_002));
        assert!(!is_remembered(1_000_000_000, 4_000_000_000));
        assert!(is_remembered(1_000_000_000, 4_000_000_001));
    }
}
