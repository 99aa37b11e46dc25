//! Where a task keeps contents: those that it displaced, and its own.

use super::temporary::TemporaryFolder;
use crate::rules::error::{Error, Result};
use crate::system::disk;
use crate::system::random::random_bytes;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

#[derive(Clone, Copy)]
pub enum Shelf {
    /// What an edit displaced.
    Before,
    /// What the task wrote.
    After,
}

/// A name in a store is a path from its folder.
pub struct Store {
    /// Its task's, or a random one if nothing is recorded.
    id: String,
    /// `None` if nothing is recorded.
    task_folder: Option<PathBuf>,
    temporary: OnceLock<TemporaryFolder>,
    /// For a replay, the task's own store, which is only read.
    earlier: Option<PathBuf>,
}

impl Store {
    /// In a task's folder, or with `None` in a temporary one.
    pub fn new(task_folder: Option<&Path>) -> Self {
        let id = match task_folder.and_then(Path::file_name) {
            Some(task) => task.to_string_lossy().into_owned(),
            None => hex::encode(random_bytes::<8>()),
        };
        let task_folder = task_folder.map(Path::to_owned);
        Self { id, task_folder, temporary: OnceLock::new(), earlier: None }
    }

    pub fn for_replay_of(task_folder: &Path) -> Self {
        Self { earlier: Some(task_folder.to_owned()), ..Self::new(None) }
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn is_recorded(&self) -> bool {
        self.task_folder.is_some()
    }

    pub fn folder(&self) -> Result<&Path> {
        if let Some(folder) = &self.task_folder {
            return Ok(folder);
        }
        if let Some(folder) = self.temporary.get() {
            return Ok(folder.path());
        }
        let made = TemporaryFolder::new().map_err(Error::io("write in", &std::env::temp_dir()))?;
        Ok(self.temporary.get_or_init(|| made).path())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        if let Some(earlier) = &self.earlier
            && earlier.join(name).exists()
        {
            return earlier.join(name);
        }
        let temporary = self.temporary.get().map(TemporaryFolder::path);
        let folder = self.task_folder.as_deref().or(temporary).or(self.earlier.as_deref());
        folder.unwrap_or(Path::new("/dev/null")).join(name)
    }

    /// A name that is free, in a folder that exists.
    pub fn new_name(&self, shelf: Shelf) -> Result<String> {
        let shelf = match shelf {
            Shelf::Before => "before",
            Shelf::After => "after",
        };
        disk::make_folder(&self.folder()?.join(shelf))?;
        Ok(format!("{shelf}/{}", hex::encode(random_bytes::<8>())))
    }

    pub fn create(&self, name: &str) -> Result<File> {
        let path = self.path(name);
        let made = disk::private().read(true).write(true).create_new(true).open(&path);
        made.map_err(Error::io("write", &path))
    }

    pub fn new_file(&self, shelf: Shelf) -> Result<(String, File)> {
        let name = self.new_name(shelf)?;
        let file = self.create(&name)?;
        Ok((name, file))
    }

    pub fn open(&self, name: &str) -> Result<File> {
        let path = self.path(name);
        File::open(&path).map_err(Error::io("read", &path))
    }

    /// What cannot be removed now goes with its task.
    pub fn remove(&self, name: &str) {
        let _ = fs::remove_file(self.path(name));
    }

    /// Leaves a temporary store in place, since it holds the only copy of something.
    pub fn outlive_the_run(&self) {
        if let Some(folder) = self.temporary.get() {
            folder.keep();
        }
    }
}
