//! Where a task keeps contents: those that it displaced, and its own.

use super::content::Content;
use super::temporary::TemporaryFolder;
use crate::rules::error::{Error, Result};
use crate::system::disk;
use crate::system::random::random_bytes;
use crate::system::threads::lock;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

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
    /// Whether the folder of each shelf has been made.
    has_shelf: [OnceLock<()>; 2],
    small_contents: Mutex<Option<SmallContents>>,
}

/// One file that holds many small contents, one after another.
struct SmallContents {
    name: String,
    file: Arc<File>,
    size: u64,
}

impl Store {
    /// In a task's folder, or with `None` in a temporary one.
    pub fn new(task_folder: Option<&Path>) -> Self {
        let id = match task_folder.and_then(Path::file_name) {
            Some(task) => task.to_string_lossy().into_owned(),
            None => hex::encode(random_bytes::<8>()),
        };
        let task_folder = task_folder.map(Path::to_owned);
        Self {
            id,
            task_folder,
            temporary: OnceLock::new(),
            earlier: None,
            has_shelf: Default::default(),
            small_contents: Mutex::default(),
        }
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
        let has_shelf = &self.has_shelf[shelf as usize];
        let shelf = match shelf {
            Shelf::Before => "before",
            Shelf::After => "after",
        };
        if has_shelf.get().is_none() {
            disk::make_folder(&self.folder()?.join(shelf))?;
            has_shelf.get_or_init(|| ());
        }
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

    /// Keeps some bytes in a file with others, and gives its name and their offset in it.
    pub fn add_small(&self, bytes: &[u8]) -> Result<(String, u64)> {
        let mut small = lock(&self.small_contents);
        let small = match &mut *small {
            Some(small) => small,
            None => {
                let (name, file) = self.new_file(Shelf::After)?;
                small.insert(SmallContents { name, file: Arc::new(file), size: 0 })
            }
        };
        let offset = small.size;
        if let Err(error) = small.file.write_all_at(bytes, offset) {
            return Err(Error::io("write", &self.path(&small.name))(error));
        }
        small.size += bytes.len() as u64;
        Ok((small.name.clone(), offset))
    }

    /// What an edit writes. `offset` is from [`Store::add_small`].
    pub fn written(&self, name: &str, offset: Option<u64>, size: u64) -> Result<Content> {
        let Some(offset) = offset else { return Ok(Content::whole(self.open(name)?)) };
        let file = match &*lock(&self.small_contents) {
            Some(small) if small.name == name => small.file.clone(),
            _ => Arc::new(self.open(name)?),
        };
        Ok(Content::Part { file, offset, size })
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
