//! Compiled components on disk. Any doubt about a file leads to a recompile.

#![allow(unsafe_code)]

use crate::system::disk::{self, Durability};
use std::cmp::Reverse;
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
const WRITABLE_BY_OTHERS: u32 = 0o022;

/// One component's file: wasmtime's artifact, then a digest of it that is keyed by the component.
#[derive(Clone)]
pub struct CacheEntry {
    path: PathBuf,
    key: blake3::Hash,
}

impl CacheEntry {
    pub fn new(cache: &Path, engine: &Engine, key: blake3::Hash) -> Self {
        let mut settings = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut settings);
        let name = format!("{key}-{:016x}.cwasm", settings.finish());
        Self { path: cache.join("compiled").join(name), key }
    }

    pub fn path(&self) -> &Path {
        &self.path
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
        let stat = file.metadata()?;
        let is_ours = stat.uid() == rustix::process::geteuid().as_raw();
        if !is_ours || stat.mode() & WRITABLE_BY_OTHERS != 0 {
            return Ok(false);
        }
        if stat.len() <= ALWAYS_CHECKED {
            return self.has_its_digest(&file, stat.len());
        }

        let stamp = format!("{} {} {} {}", stat.ino(), stat.len(), stat.ctime(), stat.ctime_nsec());
        let stamp_file = self.path.with_extension("checked");
        if fs::read(&stamp_file).is_ok_and(|checked| checked == stamp.as_bytes()) {
            return Ok(true);
        }
        if !self.has_its_digest(&file, stat.len())? {
            return Ok(false);
        }
        let _ = disk::replace(&stamp_file, stamp.as_bytes(), Durability::Unsynced);
        Ok(true)
    }

    fn has_its_digest(&self, file: &File, size: u64) -> io::Result<bool> {
        let mut stored = [0; blake3::OUT_LEN];
        let artifact_size = size.saturating_sub(stored.len() as u64);
        file.read_exact_at(&mut stored, artifact_size)?;
        let mut hasher = blake3::Hasher::new_keyed(self.key.as_bytes());
        hasher.update_reader(file.take(artifact_size))?;
        Ok(hasher.finalize() == stored)
    }

    /// Keeps what the compiler made, and loads it. A cache that cannot be written only costs time.
    pub fn store(&self, engine: &Engine, mut bytes: Vec<u8>) -> wasmtime::Result<Component> {
        // SAFETY: these bytes come straight from wasmtime's compiler, in this process or in one
        // that the operator's own program runs.
        let component = unsafe { Component::deserialize(engine, &bytes) }?;
        bytes.extend_from_slice(blake3::keyed_hash(self.key.as_bytes(), &bytes).as_bytes());
        // A stamp must not outlive the content that it vouches for, in a power cut.
        let gets_a_stamp = bytes.len() as u64 > ALWAYS_CHECKED;
        let durability = if gets_a_stamp { Durability::Synced } else { Durability::Unsynced };
        let _ = disk::replace(&self.path, &bytes, durability);
        self.remove_least_used();
        Ok(component)
    }

    fn remove_least_used(&self) {
        let Some(Ok(entries)) = self.path.parent().map(fs::read_dir) else { return };
        let mut files = Vec::new();
        for entry in entries.flatten() {
            if let Ok(stat) = entry.metadata() {
                files.push((entry.path(), stat));
            }
        }
        files.sort_by_key(|(_, stat)| Reverse(stat.atime().max(stat.mtime())));
        let mut total = 0;
        for (path, stat) in files {
            total += stat.len();
            if total > LARGEST && path != self.path {
                let _ = fs::remove_file(path);
            }
        }
    }
}
