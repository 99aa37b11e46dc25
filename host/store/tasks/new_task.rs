//! A task that is still being written, in a hidden folder, so that nobody sees half of one.

use super::task::{
    EMPTY_RESULT_FILE, INPUT_FILE, JOURNAL_FILE, LOCK_FILE, META_FILE, STDIN_FILE, Task,
    program_file_name,
};
use crate::rules::error::{Error, Result};
use crate::rules::json::Input;
use crate::rules::program::Program;
use crate::store::tasks::meta::Meta;
use crate::system::disk::{self, Durability, Lock};
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

/// Its folder is removed, unless it becomes a task's.
pub struct NewTask {
    folder: PathBuf,
    /// Those that were made ahead, by name.
    empty_files: Vec<(&'static str, File)>,
    has_moved: bool,
}

impl Drop for NewTask {
    fn drop(&mut self) {
        if !self.has_moved {
            let _ = fs::remove_dir_all(&self.folder);
        }
    }
}

impl NewTask {
    pub(super) fn in_folder(folder: PathBuf) -> Result<Self> {
        disk::make_folder(&folder)?;
        Ok(Self { folder, empty_files: Vec::new(), has_moved: false })
    }

    /// With all the files of a task that runs at once. Making them is most of what recording a short
    /// run costs. A home that has been removed is not made again.
    pub(super) fn made_ahead(parent: &Path, name: &str) -> std::io::Result<Self> {
        let make = |folder: &Path| fs::DirBuilder::new().mode(0o700).create(folder);
        let folder = parent.join(name);
        // It is nearly always there.
        let _ = make(parent);
        make(&folder)?;
        let mut new = Self { folder, empty_files: Vec::new(), has_moved: false };
        for name in [META_FILE, INPUT_FILE, LOCK_FILE] {
            new.empty_files.push((name, new.create(name)?));
        }
        new.create(JOURNAL_FILE)?;
        new.create(EMPTY_RESULT_FILE)?;
        Ok(new)
    }

    fn create(&self, name: &str) -> std::io::Result<File> {
        disk::private().write(true).create_new(true).open(self.folder.join(name))
    }

    /// Gives the task's lock, which is taken before any other process can see the task.
    pub(super) fn become_task(
        mut self,
        task: &Task,
        meta: &Meta,
        programs: &[Program],
        input: &Input,
        shared_programs: &Path,
    ) -> Result<Lock> {
        self.write_file(task, META_FILE, &disk::encode(meta))?;
        self.write_file(task, INPUT_FILE, input.text().as_bytes())?;
        if let Some(stdin) = input.stdin() {
            self.write_file(task, STDIN_FILE, stdin)?;
        }
        let lock = self.write_file(task, LOCK_FILE, b"")?;
        lock.lock().map_err(Error::io("lock", &self.folder))?;
        for (number, program) in programs.iter().enumerate() {
            self.link_program(task, &program_file_name(number), program, shared_programs)?;
        }
        fs::rename(&self.folder, task.folder()).map_err(Error::io("make", task.folder()))?;
        self.has_moved = true;
        Ok(Lock(lock))
    }

    fn write_file(&mut self, task: &Task, name: &str, bytes: &[u8]) -> Result<File> {
        let path_in_errors = task.file(name);
        let mut file = match self.empty_files.iter().position(|(empty, _)| *empty == name) {
            Some(place) => self.empty_files.swap_remove(place).1,
            None => self.create(name).map_err(Error::io("write", &path_in_errors))?,
        };
        file.write_all(bytes).map_err(Error::io("write", &path_in_errors))?;
        Ok(file)
    }

    fn link_program(
        &mut self,
        task: &Task,
        name: &str,
        program: &Program,
        shared_programs: &Path,
    ) -> Result<()> {
        let shared = shared_programs.join(program.digest().hex());
        let link = self.folder.join(name);
        // The shared file is not synced, so a power cut can leave it short.
        let size = program.bytes().len() as u64;
        let is_whole = fs::metadata(&shared).is_ok_and(|file| file.len() == size);
        if is_whole && fs::hard_link(&shared, &link).is_ok() {
            return Ok(());
        }
        // Another run may be pruning it as unused, and not every file system has hard links.
        let is_shared = disk::replace(&shared, program.bytes(), Durability::Unsynced).is_ok();
        if !is_shared || fs::hard_link(&shared, &link).is_err() {
            self.write_file(task, name, program.bytes())?;
        }
        Ok(())
    }
}
