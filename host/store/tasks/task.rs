//! One task, and the files in its folder.

use crate::rules::error::{Error, Result};
use crate::rules::json::Input;
use crate::rules::outcome::{Outcome, Stop};
use crate::rules::program::Program;
use crate::store::programs::read_stored;
use crate::store::tasks::meta::Meta;
use crate::system::disk::{self, Durability, Lock};
use serde::{Deserialize, Serialize};
use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

pub(super) const META_FILE: &str = "meta.json";
pub(super) const INPUT_FILE: &str = "input.json";
pub(super) const STDIN_FILE: &str = "stdin";
pub(super) const LOCK_FILE: &str = "lock";
pub const JOURNAL_FILE: &str = "journal.jsonl";
/// In a task that was made ahead, this is filled in and then renamed.
pub(super) const EMPTY_RESULT_FILE: &str = ".result";
const LOG_FILE: &str = "log";
const CANCEL_FILE: &str = "cancel";
const CHILDREN_FOLDER: &str = "children";
/// How a journal ends once its last record says that the guests are done.
const FINISHING_LINE: &[u8] = b"\n\"finishing\"\n";

/// A flow has one for each step.
pub(super) fn program_file_name(number: usize) -> String {
    if number == 0 { "program".into() } else { format!("program-{number}") }
}

#[derive(Clone)]
pub struct Task {
    pub id: String,
    folder: PathBuf,
}

/// A file among a task's children, which names the task that was started.
#[derive(Serialize, Deserialize)]
struct Pointer {
    task: String,
}

impl Task {
    pub(super) fn new(tasks_folder: &Path, id: String) -> Self {
        Self { folder: tasks_folder.join(&id), id }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Whether it is still there, and has not been pruned.
    pub fn is_kept(&self) -> bool {
        self.folder.exists()
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    /// The test plan, and the tests as the task found them.
    pub fn baseline(&self) -> PathBuf {
        self.file("baseline.json")
    }

    pub fn journal(&self) -> PathBuf {
        self.file(JOURNAL_FILE)
    }

    pub(super) fn meta_file(&self) -> PathBuf {
        self.file(META_FILE)
    }

    pub(super) fn result_file(&self) -> PathBuf {
        self.file("result.json")
    }

    /// An ending that needs a look is kept apart from a result, since the task can still go on.
    pub(super) fn look_file(&self) -> PathBuf {
        self.file("look.json")
    }

    /// Makes the task's files, and its place among the tasks, survive a power cut.
    pub fn sync(&self) -> Result<()> {
        disk::sync_folder(&self.folder)
    }

    /// When it was spawned, by the clock that file times follow.
    pub fn stored_at(&self) -> Result<std::time::SystemTime> {
        let file = self.folder().join(META_FILE);
        file.metadata().and_then(|stored| stored.modified()).map_err(Error::io("read", &file))
    }

    pub fn meta(&self) -> Result<Meta> {
        let meta = disk::load(&self.meta_file())?;
        meta.ok_or_else(|| disk::damaged(&self.folder, "it has no meta.json"))
    }

    pub fn program(&self, number: usize, meta: &Meta) -> Result<Program> {
        read_stored(&self.file(&program_file_name(number)), &meta.program, meta.digest)
    }

    pub fn input(&self) -> Result<Input> {
        let path = self.file(INPUT_FILE);
        let input =
            Input::parse(&path.display().to_string(), disk::read_up_to(&path, Input::LARGEST)?)?;
        let stdin = self.file(STDIN_FILE);
        if stdin.exists() {
            input.with_stdin(disk::read_up_to(&stdin, Input::LARGEST)?)
        } else {
            Ok(input)
        }
    }

    /// The task that this one started under a key, which begins with a number.
    pub fn child(&self, key: &str) -> Result<Option<Task>> {
        let Some(Pointer { task: id }) = disk::load(&self.file(CHILDREN_FOLDER).join(key))? else {
            return Ok(None);
        };
        Ok(Some(Task { folder: self.folder.with_file_name(&id), id }))
    }

    /// Records that this task started `child`, under a key for [`Task::child`].
    pub fn adopt(&self, key: &str, child: &Task, durability: Durability) -> Result<()> {
        let pointer = disk::encode(&Pointer { task: child.id.clone() });
        disk::replace(&self.file(CHILDREN_FOLDER).join(key), &pointer, durability)
    }

    /// The tasks that this one started and that are still kept, oldest first.
    pub fn children(&self) -> Result<Vec<Task>> {
        let mut keys = disk::names_in(&self.file(CHILDREN_FOLDER))?;
        keys.sort_by_key(|key| leading_number(key));
        let mut children = Vec::new();
        for key in &keys {
            if let Some(child) = self.child(key)?
                && child.is_kept()
            {
                children.push(child);
            }
        }
        Ok(children)
    }

    /// Takes the attach lock, unless another executor has it.
    pub fn try_lock(&self) -> Result<Option<Lock>> {
        let path = self.file(LOCK_FILE);
        let file = File::open(&path).map_err(Error::io("open", &path))?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Lock(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(Error::io("lock", &path)(error)),
        }
    }

    pub(super) fn is_attached(&self) -> bool {
        let Ok(lock) = File::open(self.file(LOCK_FILE)).map(Lock) else { return false };
        matches!(lock.0.try_lock_shared(), Err(TryLockError::WouldBlock))
    }

    /// Whether an executor has left a trace of its work.
    pub(super) fn has_started(&self) -> bool {
        self.journal().exists() || self.file(CHILDREN_FOLDER).exists()
    }

    /// Whether its guests are done. Only the end of the journal is read, since it can be huge.
    pub(super) fn is_finishing(&self) -> bool {
        let Ok(journal) = File::open(self.journal()) else { return false };
        let Ok(metadata) = journal.metadata() else { return false };
        let mut end = [0; FINISHING_LINE.len()];
        let offset = metadata.len().saturating_sub(end.len() as u64);
        journal.read_exact_at(&mut end, offset).is_ok() && end == FINISHING_LINE
    }

    pub fn result(&self) -> Result<Option<Outcome>> {
        disk::load(&self.result_file())
    }

    /// Records an ending.
    pub fn record(&self, outcome: &Outcome, durability: Durability) -> Result<()> {
        let path =
            if outcome.stop == Stop::NeedsLook { self.look_file() } else { self.result_file() };
        let bytes = disk::encode(outcome);
        let empty = self.file(EMPTY_RESULT_FILE);
        if durability == Durability::Unsynced
            && let Ok(mut file) = File::options().write(true).open(&empty)
            && file.metadata().is_ok_and(|file| file.len() == 0)
        {
            let written = file.write_all(&bytes).and_then(|()| fs::rename(&empty, &path));
            return written.map_err(Error::io("write", &path));
        }
        disk::replace(&path, &bytes, durability)
    }

    pub fn keep_log(&self, log: &str) -> Result<()> {
        disk::replace(&self.file(LOG_FILE), log.as_bytes(), Durability::Unsynced)
    }

    /// The end of its program's log, which is empty if none was kept.
    pub fn log(&self) -> String {
        fs::read_to_string(self.file(LOG_FILE)).unwrap_or_default()
    }

    pub fn ask_to_cancel(&self) -> Result<()> {
        let path = self.file(CANCEL_FILE);
        File::create(&path).map_err(Error::io("write", &path))?;
        Ok(())
    }

    pub fn is_cancelled(&self) -> bool {
        self.file(CANCEL_FILE).exists()
    }
}

fn leading_number(key: &str) -> Option<u64> {
    key.split('-').next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn new_task(tasks: &Path, id: &str) -> Task {
        let task = Task::new(tasks, id.into());
        disk::make_folder(task.folder()).unwrap();
        task
    }

    #[test]
    fn children_come_in_the_order_of_their_numbers_without_those_that_were_pruned() {
        let tasks = tempfile::tempdir().unwrap();
        let parent = new_task(tasks.path(), "parent");
        for (key, id) in [("10-call", "tenth"), ("2-call", "second"), ("3", "pruned")] {
            parent.adopt(key, &new_task(tasks.path(), id), Durability::Unsynced).unwrap();
        }
        std::fs::remove_dir(tasks.path().join("pruned")).unwrap();

        let children = parent.children().unwrap();

        let ids: Vec<&str> = children.iter().map(|child| child.id.as_str()).collect();
        assert_eq!(ids, ["second", "tenth"]);
    }

    #[test]
    fn an_ending_that_needs_a_look_is_not_a_result() {
        let tasks = tempfile::tempdir().unwrap();
        let task = new_task(tasks.path(), "a");
        let ending = |stop: Stop| Outcome { stop, ..Outcome::default() };

        task.record(&ending(Stop::NeedsLook), Durability::Unsynced).unwrap();
        assert!(task.result().unwrap().is_none());
        task.record(&ending(Stop::Done), Durability::Unsynced).unwrap();
        assert_eq!(task.result().unwrap().unwrap().stop, Stop::Done);
    }
}
