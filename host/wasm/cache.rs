//! Compiled components on disk. Any doubt about a file leads to a recompile.

#![allow(unsafe_code)]

use crate::system::disk;
use crate::system::disk::Durability;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use wasmtime::Engine;
use wasmtime::component::Component;

/// Past this total, the files that were used longest ago are removed.
const LARGEST: u64 = 2 << 30;
/// A larger file is read in full once, and after that is known by its stamp.
const ALWAYS_CHECKED: u64 = 4 << 20;

/// One component's file: wasmtime's artifact, then a digest of it that is keyed by the component.
#[derive(Clone)]
pub struct Slot {
    path: PathBuf,
    key: blake3::Hash,
}

impl Slot {
    pub fn new(cache: &Path, engine: &Engine, key: blake3::Hash) -> Self {
        let mut settings = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut settings);
        Self {
            path: cache.join("compiled").join(format!("{key}-{:016x}.cwasm", settings.finish())),
            key,
        }
    }

    pub fn load(&self, engine: &Engine) -> Option<Component> {
        if !self.is_sound().ok()? {
            return None;
        }
        // SAFETY: the file is this user's own, in a folder that no guest or confined process can
        // write, and its digest shows that it is whole and was compiled from this component. It is
        // only ever replaced by a rename, so the mapping does not change.
        unsafe { Component::deserialize_file(engine, &self.path) }.ok()
    }

    fn is_sound(&self) -> io::Result<bool> {
        let file = File::open(&self.path)?;
        let facts = file.metadata()?;
        if facts.uid() != rustix::process::geteuid().as_raw() || facts.mode() & 0o022 != 0 {
            return Ok(false);
        }
        let stamp =
            format!("{} {} {} {}", facts.ino(), facts.len(), facts.ctime(), facts.ctime_nsec());
        let (checked, is_large) =
            (self.path.with_extension("checked"), facts.len() > ALWAYS_CHECKED);
        if is_large && fs::read(&checked).is_ok_and(|seen| seen == stamp.as_bytes()) {
            return Ok(true);
        }
        let (length, mut digest) = (facts.len().saturating_sub(32), [0; 32]);
        file.read_exact_at(&mut digest, length)?;
        let is_whole = blake3::Hasher::new_keyed(self.key.as_bytes())
            .update_reader(file.take(length))?
            .finalize()
            == digest;
        if is_whole && is_large {
            let _ = disk::replace(&checked, stamp.as_bytes(), Durability::Unsynced);
        }
        Ok(is_whole)
    }

    /// A cache that cannot be written only costs time, so nothing here fails.
    pub fn store(&self, component: &Component) {
        let Ok(mut bytes) = component.serialize() else { return };
        let durability = if bytes.len() as u64 + 32 > ALWAYS_CHECKED {
            Durability::Synced
        } else {
            Durability::Unsynced
        };
        bytes.extend_from_slice(blake3::keyed_hash(self.key.as_bytes(), &bytes).as_bytes());
        let _ = disk::replace(&self.path, &bytes, durability);

        let files = self
            .path
            .parent()
            .and_then(|folder| fs::read_dir(folder).ok())
            .into_iter()
            .flatten()
            .flatten();
        let mut files: Vec<_> =
            files.filter_map(|file| Some((file.metadata().ok()?, file.path()))).collect();
        files.sort_by_key(|(facts, _)| -facts.atime().max(facts.mtime()));
        let mut total = 0;
        for (facts, path) in files {
            total += facts.len();
            if total > LARGEST && path != self.path {
                let _ = fs::remove_file(path);
            }
        }
    }
}
