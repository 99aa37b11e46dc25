//! What test runs keep in the host's cache. Tests can write none of it, and all of it may be lost.

use super::read::LARGEST_READ;
use crate::rules::error::Result;
use crate::store::home::Home;
use crate::system::disk::{self, Durability};
use std::fs::{self, File};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
const KEPT_FOR: Duration = DAY.saturating_mul(7);
/// Contents by their hashes, the tests that ran on a base, and builds of dependencies.
const SHELVES: [&str; 3] = ["files", "ran", "builds"];

pub struct Cache(PathBuf);

impl Cache {
    pub fn of(home: &Home) -> Self {
        Self(home.cache.join("tests-1"))
    }

    pub fn ran(&self, key: &str) -> PathBuf {
        self.0.join("ran").join(key)
    }

    pub fn builds(&self) -> PathBuf {
        self.0.join("builds")
    }

    fn file(&self, hash: &str) -> PathBuf {
        self.0.join("files").join(hash)
    }

    /// Whether it has this content, which then counts as just used.
    pub fn renew(&self, hash: &str) -> bool {
        File::open(self.file(hash)).and_then(|file| file.set_modified(SystemTime::now())).is_ok()
    }

    /// Gives the hash that they are kept under.
    pub fn keep(&self, bytes: &[u8]) -> Result<String> {
        let hash = blake3::hash(bytes).to_hex().to_string();
        disk::replace(&self.file(&hash), bytes, Durability::Unsynced)?;
        Ok(hash)
    }

    /// The bytes with this hash, and their file. A damaged one is removed.
    pub fn content(&self, hash: &str) -> Option<(Vec<u8>, PathBuf)> {
        let file = self.file(hash);
        let bytes = disk::read_up_to(&file, LARGEST_READ as usize).ok()?;
        if blake3::hash(&bytes).to_hex().as_str() != hash {
            let _ = fs::remove_file(file);
            return None;
        }
        Some((bytes, file))
    }

    /// Removes what is a week old, at most once a day.
    pub fn tidy(&self) {
        let mark = self.0.join("tidied");
        if disk::age(&mark).is_some_and(|age| age < DAY) {
            return;
        }
        let _ = disk::replace(&mark, b"", Durability::Unsynced);
        for shelf in SHELVES {
            for name in disk::names_in(&self.0.join(shelf)).unwrap_or_default() {
                let path = self.0.join(shelf).join(name);
                if disk::age(&path).is_some_and(|age| age > KEPT_FOR) {
                    let _ = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
                }
            }
        }
    }
}
