//! The folder that holds a home's tasks: making them, finding them and pruning them.

use super::new_task::NewTask;
use super::task::Task;
use crate::rules::error::{Error, ErrorKind, Result};
use crate::rules::json::Input;
use crate::rules::program::Program;
use crate::store::home::Home;
use crate::store::tasks::meta::Meta;
use crate::system::disk::{self, Durability, Lock};
use crate::system::random::random_bytes;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

const DAY: Duration = Duration::from_secs(86_400);
/// Pruning rides on ordinary runs, so one of them does only this much of it.
const PRUNED_AT_ONCE: usize = 100;
/// An id is this many hex digits of its time, and then random ones.
const TIME_DIGITS: usize = 11;
const RANDOM_DIGITS: usize = 5;

pub struct Tasks {
    folder: PathBuf,
}

impl Tasks {
    pub fn of(home: &Home) -> Self {
        Self { folder: home.data.join("tasks") }
    }

    fn task(&self, id: String) -> Task {
        Task::new(&self.folder, id)
    }

    /// Where a task is while it is being made or removed, so that nobody sees half of one.
    fn hidden_folder(&self, task: &Task) -> PathBuf {
        self.folder.join(format!(".{}", task.id))
    }

    /// Tasks of one program share its bytes by hard links to a file in this folder, whose link
    /// count says when the last of them has gone.
    fn shared_programs(&self) -> PathBuf {
        self.folder.join(".programs")
    }

    fn made_ahead(&self) -> PathBuf {
        self.folder.join(".next")
    }

    /// Makes a task's folder whole under another name, then renames it. It comes back locked.
    pub fn create(&self, meta: &Meta, programs: &[Program], input: &Input) -> Result<(Task, Lock)> {
        let folder = self.hidden_folder(&self.task(new_id()));
        self.create_from(NewTask::in_folder(folder)?, meta, programs, input)
    }

    /// For a task that is yet to come, and will run at once.
    pub fn make_ahead(&self) -> Option<NewTask> {
        NewTask::made_ahead(&self.made_ahead(), &new_id()).ok()
    }

    pub fn create_from(
        &self,
        new: NewTask,
        meta: &Meta,
        programs: &[Program],
        input: &Input,
    ) -> Result<(Task, Lock)> {
        let task = self.task(new_id());
        let lock = new.become_task(&task, meta, programs, input, &self.shared_programs())?;
        Ok((task, lock))
    }

    /// Every task, oldest first.
    pub fn all(&self) -> Result<Vec<Task>> {
        Ok(disk::names_in(&self.folder)?.into_iter().map(|id| self.task(id)).collect())
    }

    /// Those that were spawned within this long, oldest first.
    pub fn since(&self, age: Duration) -> Result<Vec<Task>> {
        let first_id = id_prefix(since_epoch().saturating_sub(age));
        let mut tasks = self.all()?;
        tasks.retain(|task| task.id >= first_id);
        Ok(tasks)
    }

    /// The task with this id, with an id that only it begins or ends with, or the `last` one.
    pub fn find(&self, wanted: &str) -> Result<Task> {
        let wanted = wanted.trim().to_lowercase();
        let is_hex = !wanted.is_empty() && wanted.chars().all(|c| c.is_ascii_hexdigit());
        if is_hex && self.folder.join(&wanted).is_dir() {
            return Ok(self.task(wanted));
        }
        let not_found = |problem: &str| {
            Error::new(ErrorKind::NotFound, format!("{problem} `{wanted}`"))
                .with_help("`subharness tasks` lists them")
        };
        let mut tasks = self.all()?;
        if wanted == "last" {
            // A flow's steps and a program's callees are newer than what the person started.
            let last = tasks.into_iter().rfind(|task| !self.has_kept_parent(task));
            return last.ok_or_else(|| not_found("no task matches"));
        }
        tasks.retain(|task| is_hex && (task.id.starts_with(&wanted) || task.id.ends_with(&wanted)));
        match tasks.as_slice() {
            [task] => Ok(task.clone()),
            [] => Err(not_found("no task matches")),
            _ => Err(not_found("more than one task matches")),
        }
    }

    fn has_kept_parent(&self, task: &Task) -> bool {
        let Ok(meta) = task.meta() else { return false };
        meta.relations.parent.is_some_and(|id| self.folder.join(id).is_dir())
    }

    /// Removes tasks that ended more than `days` ago. It looks at most once a day, unless it had
    /// to leave some.
    pub fn prune(&self, days: u32) -> Result<()> {
        let last_pruned = self.folder.join(".pruned");
        if disk::age(&last_pruned).is_some_and(|age| age < DAY) {
            return Ok(());
        }
        let expired = self.expired(DAY * days)?;
        for task in &expired {
            self.remove(task);
        }
        if expired.len() == PRUNED_AT_ONCE {
            return Ok(());
        }
        self.remove_abandoned_folders();
        self.remove_unused_programs();
        disk::replace(&last_pruned, b"", Durability::Unsynced)
    }

    /// What cannot be removed now is pruned later.
    pub fn remove(&self, task: &Task) {
        let hidden_folder = self.hidden_folder(task);
        if fs::rename(task.folder(), &hidden_folder).is_ok() {
            let _ = fs::remove_dir_all(&hidden_folder);
        }
    }

    /// The oldest few of the tasks that ended at least this long ago.
    fn expired(&self, kept_for: Duration) -> Result<Vec<Task>> {
        // A task that began later than this cannot have ended long enough ago.
        let first_recent_id = id_prefix(since_epoch().saturating_sub(kept_for));
        let mut expired = Vec::new();
        for task in self.all()? {
            if task.id >= first_recent_id || expired.len() == PRUNED_AT_ONCE {
                break;
            }
            if disk::age(&task.result_file()).is_some_and(|age| age >= kept_for) {
                expired.push(task);
            }
        }
        Ok(expired)
    }

    /// Removes what a crash left of tasks that were being made or removed.
    fn remove_abandoned_folders(&self) {
        let mut unfinished = paths_in(&self.made_ahead());
        for path in paths_in(&self.folder) {
            let name = path.file_name().unwrap_or_default().as_encoded_bytes();
            let is_hidden_task =
                name.strip_prefix(b".").is_some_and(|id| id.len() == TIME_DIGITS + RANDOM_DIGITS);
            if is_hidden_task {
                unfinished.push(path);
            }
        }
        for path in unfinished {
            if disk::age(&path).is_some_and(|age| age > DAY) {
                let _ = fs::remove_dir_all(path);
            }
        }
    }

    fn remove_unused_programs(&self) {
        for path in paths_in(&self.shared_programs()) {
            if path.metadata().is_ok_and(|file| file.nlink() == 1) {
                let _ = fs::remove_file(path);
            }
        }
    }
}

/// Ids sort by time, so listing and pruning need no index.
fn new_id() -> String {
    let random = hex::encode(random_bytes::<3>());
    id_prefix(since_epoch()) + &random[..RANDOM_DIGITS]
}

/// How the ids of tasks that were made at this time begin.
fn id_prefix(since_epoch: Duration) -> String {
    format!("{:0TIME_DIGITS$x}", since_epoch.as_millis())
}

fn since_epoch() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

/// As much of a folder as can be listed, hidden names included.
fn paths_in(folder: &Path) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(folder) else { return Vec::new() };
    entries.flatten().map(|entry| entry.path()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;
    use std::fs::File;

    fn program() -> Program {
        Program::from_bytes("job.py", &b"pass"[..]).unwrap()
    }

    fn meta(parent: Option<&str>) -> Meta {
        let meta = json!({
            "program": "job",
            "digest": program().digest(),
            "created": disk::now(),
            "mode": "never",
            "limits": {},
            "long_way": false,
            "unconfined": false,
            "arguments": [],
            "stored_approval": false,
            "seed": "",
            "tests": {},
            "parent": parent,
        });
        serde_json::from_value(meta).unwrap()
    }

    fn add(tasks: &Tasks, id: &str, parent: Option<&str>) -> Task {
        let task = tasks.task(id.into());
        disk::replace(&task.meta_file(), &disk::encode(&meta(parent)), Durability::Unsynced)
            .unwrap();
        task
    }

    fn backdate(path: &Path, days: u32) {
        File::open(path).unwrap().set_modified(SystemTime::now() - DAY * days).unwrap();
    }

    fn end(task: &Task, days_ago: u32) {
        fs::write(task.result_file(), "").unwrap();
        backdate(&task.result_file(), days_ago);
    }

    #[test]
    fn a_new_task_is_whole_and_locked() {
        let home = tempfile::tempdir().unwrap();
        let tasks = Tasks::of(&Home::at(&home));
        let input = Input::parse("input", "[ 1 ]").unwrap();

        let (task, lock) = tasks.create(&meta(None), &[program()], &input).unwrap();

        assert_eq!(task.id.len(), 16);
        assert_eq!(task.input().unwrap().text(), "[ 1 ]");
        assert_eq!(task.program(0, &task.meta().unwrap()).unwrap().digest(), program().digest());
        assert!(task.try_lock().unwrap().is_none());
        drop(lock);
        assert!(task.try_lock().unwrap().is_some());
    }

    #[test]
    fn a_folder_that_was_made_ahead_is_hidden_until_it_is_a_task_and_goes_if_it_never_is() {
        let home = tempfile::tempdir().unwrap();
        let tasks = Tasks::of(&Home::at(&home));
        assert!(tasks.make_ahead().is_none());
        disk::make_folder(&tasks.folder).unwrap();
        drop(tasks.make_ahead().unwrap());
        assert!(paths_in(&tasks.made_ahead()).is_empty());

        let new = tasks.make_ahead().unwrap();
        assert!(tasks.all().unwrap().is_empty());
        let input = Input::parse("input", "[1]").unwrap();
        let (task, _lock) = tasks.create_from(new, &meta(None), &[program()], &input).unwrap();

        assert_eq!(task.input().unwrap().text(), "[1]");
        assert!(task.try_lock().unwrap().is_none());
        assert!(task.result().unwrap().is_none());
        task.record(&Default::default(), Durability::Unsynced).unwrap();
        assert!(task.result().unwrap().is_some());
        assert_eq!(paths_in(task.folder()).len(), disk::names_in(task.folder()).unwrap().len());
    }

    #[test]
    fn a_shared_program_that_was_cut_short_is_written_again() {
        let home = tempfile::tempdir().unwrap();
        let tasks = Tasks::of(&Home::at(&home));
        let shared = tasks.shared_programs().join(program().digest().hex());
        disk::replace(&shared, b"", Durability::Unsynced).unwrap();

        let (task, _lock) = tasks.create(&meta(None), &[program()], &Input::default()).unwrap();

        assert!(task.program(0, &meta(None)).is_ok());
        assert_eq!(shared.metadata().unwrap().nlink(), 2);
    }

    #[test]
    fn a_task_is_found_by_either_end_of_its_id_if_no_other_shares_it() {
        let home = tempfile::tempdir().unwrap();
        let tasks = Tasks::of(&Home::at(&home));
        add(&tasks, "aa1b", None);
        add(&tasks, "aa2c", None);
        let refusal = |wanted: &str| tasks.find(wanted).err().unwrap().to_string();

        assert_eq!(tasks.find(" AA1 ").unwrap().id, "aa1b");
        assert_eq!(tasks.find("2c").unwrap().id, "aa2c");
        assert_eq!(refusal("aa"), "more than one task matches `aa`");
        assert_eq!(refusal(""), "no task matches ``");
        assert_eq!(refusal(".."), "no task matches `..`");
    }

    #[test]
    fn the_last_task_is_not_a_part_of_another_that_is_kept() {
        let home = tempfile::tempdir().unwrap();
        let tasks = Tasks::of(&Home::at(&home));
        add(&tasks, "01", None);
        add(&tasks, "02", Some("01"));
        assert_eq!(tasks.find("last").unwrap().id, "01");

        add(&tasks, "03", Some("00"));
        assert_eq!(tasks.find("last").unwrap().id, "03");
    }

    #[test]
    fn only_a_task_that_ended_long_ago_is_pruned_and_only_once_a_day() {
        let home = tempfile::tempdir().unwrap();
        let tasks = Tasks::of(&Home::at(&home));
        let ended_long_ago = add(&tasks, "0000000000000001", None);
        let ended_lately = add(&tasks, "0000000000000002", None);
        let not_ended = add(&tasks, "0000000000000003", None);
        end(&ended_long_ago, 31);
        end(&ended_lately, 29);

        tasks.prune(30).unwrap();
        tasks.prune(1).unwrap();

        assert!(!ended_long_ago.is_kept());
        assert!(ended_lately.is_kept());
        assert!(not_ended.is_kept());
    }

    #[test]
    fn pruning_removes_what_a_crash_left_and_programs_that_no_task_uses() {
        let home = tempfile::tempdir().unwrap();
        let tasks = Tasks::of(&Home::at(&home));
        tasks.create(&meta(None), &[program()], &Input::default()).unwrap();
        let abandoned = tasks.folder.join(".0000000000000001");
        let being_made = tasks.folder.join(".0000000000000002");
        fs::create_dir(&abandoned).unwrap();
        fs::create_dir(&being_made).unwrap();
        backdate(&abandoned, 2);
        std::mem::forget(tasks.make_ahead().unwrap());
        backdate(&paths_in(&tasks.made_ahead())[0], 2);
        let _of_a_live_server = tasks.make_ahead().unwrap();
        fs::write(tasks.shared_programs().join("unused"), "").unwrap();

        tasks.prune(30).unwrap();

        assert!(!abandoned.exists());
        assert!(being_made.exists());
        assert_eq!(paths_in(&tasks.made_ahead()).len(), 1);
        assert_eq!(disk::names_in(&tasks.shared_programs()).unwrap(), [program().digest().hex()]);
    }
}
