//! Task folders. There is no daemon: whoever holds a task's lock is executing it.

use super::home::Home;
use super::meta::Meta;
use super::programs::read_stored;
use crate::gate::journal;
use crate::rules::error::{Error, ErrorKind, Result};
use crate::rules::json::Input;
use crate::rules::outcome::{Outcome, Spend, Stop};
use crate::rules::program::Program;
use crate::system::disk;
use crate::system::disk::Durability;
use serde::{Deserialize, Serialize};
use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

const DAY: Duration = Duration::from_secs(86_400);
/// Pruning rides on ordinary runs, so one of them does only this much of it.
const PRUNED_AT_ONCE: usize = 100;

/// Where a task stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskState {
    /// A process is executing it.
    Running,
    /// Its guests are done, and that process is wrapping up.
    Finishing,
    /// The job got done.
    Done,
    /// It ended without finishing.
    Incomplete,
    /// It has not ended and nobody is executing it.
    NeedsYourLook,
}

impl std::fmt::Display for TaskState {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Self::Running => "running",
            Self::Finishing => "finishing",
            Self::Done => "done",
            Self::Incomplete => "incomplete",
            Self::NeedsYourLook => "needs your look",
        })
    }
}

/// One line of `subharness tasks`.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct TaskSummary {
    /// The task's id.
    pub task: String,
    /// The program's name.
    pub program: String,
    /// When it was spawned, as RFC 3339.
    pub created: String,
    /// Where it stands.
    pub state: TaskState,
    /// Why it is incomplete or needs a look.
    pub why: Option<String>,
    /// What it used, once it has ended.
    pub spend: Option<Spend>,
}

pub struct Tasks(PathBuf);

#[derive(Clone)]
pub struct Task {
    pub id: String,
    folder: PathBuf,
}

impl Tasks {
    pub fn of(home: &Home) -> Self {
        Self(home.data.join("tasks"))
    }

    fn task(&self, id: String) -> Task {
        Task { folder: self.0.join(&id), id }
    }

    /// Makes a task's folder whole under another name, then renames it. It comes back locked.
    pub fn create(&self, meta: &Meta, programs: &[Program], input: &Input) -> Result<(Task, File)> {
        // Ids sort by time, so listing and pruning need no index.
        let millis = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis();
        let task = self.task(format!(
            "{millis:011x}{}",
            &hex::encode(crate::system::random::random_bytes::<3>())[..5]
        ));
        let draft = self.0.join(format!(".{}", task.id));
        let fill = || {
            disk::make_folder(&draft)?;
            let write = |name: &str, bytes: &[u8]| {
                let file = disk::private().write(true).create_new(true).open(draft.join(name));
                file.and_then(|mut file| file.write_all(bytes).map(|()| file))
                    .map_err(Error::io("write", &task.folder.join(name)))
            };
            write("meta.json", &disk::encode(meta))?;
            write("input.json", input.text().as_bytes())?;
            let lock = write("lock", b"")?;
            lock.lock().map_err(Error::io("lock", &draft))?;
            for (number, program) in programs.iter().enumerate() {
                // Tasks of one program share its bytes, and the link count says when the last has gone.
                let (shared, name) =
                    (self.0.join(".programs").join(program.digest().hex()), program_file(number));
                let link = || fs::hard_link(&shared, draft.join(&name));
                let whole = fs::metadata(&shared)
                    .is_ok_and(|file| file.len() == program.bytes().len() as u64);
                if !(whole && link().is_ok()) {
                    disk::replace(&shared, program.bytes(), Durability::Unsynced)?;
                    link().or_else(|_| write(&name, program.bytes()).map(drop))?;
                }
            }
            fs::rename(&draft, &task.folder).map_err(Error::io("make", &task.folder))?;
            Ok(lock)
        };
        let lock = fill().inspect_err(|_: &Error| drop(fs::remove_dir_all(&draft)))?;
        Ok((task, lock))
    }

    /// Every task, oldest first.
    pub fn all(&self) -> Result<Vec<Task>> {
        Ok(disk::names_in(&self.0)?.into_iter().map(|id| self.task(id)).collect())
    }

    /// The task with this id, with an id that only it begins or ends with, or the `last` one.
    pub fn find(&self, wanted: &str) -> Result<Task> {
        let wanted = wanted.trim().to_lowercase();
        let is_id = !wanted.is_empty() && wanted.chars().all(|c| c.is_ascii_hexdigit());
        if is_id && self.0.join(&wanted).is_dir() {
            return Ok(self.task(wanted));
        }
        let mut found = self.all()?;
        if wanted == "last" {
            // A flow's steps and a program's callees are newer than what the person started.
            let is_part = |task: &Task| {
                task.meta().is_ok_and(|meta| {
                    meta.relations.parent.is_some_and(|id| self.0.join(id).is_dir())
                })
            };
            found = found.into_iter().rev().find(|task| !is_part(task)).into_iter().collect();
        } else {
            found.retain(|task| {
                is_id && (task.id.starts_with(&wanted) || task.id.ends_with(&wanted))
            });
        }
        let problem = match found.pop() {
            Some(task) if found.is_empty() => return Ok(task),
            Some(_) => "more than one task matches",
            None => "no task matches",
        };
        Err(Error::new(ErrorKind::NotFound, format!("{problem} `{wanted}`"))
            .with_help("`subharness tasks` lists them"))
    }

    /// Removes tasks that ended more than `days` ago. It looks at most once a day, unless it had
    /// to leave some.
    pub fn prune(&self, days: u32) -> Result<()> {
        let mark = self.0.join(".pruned");
        if disk::age(&mark).is_some_and(|age| age < DAY) {
            return Ok(());
        }
        let (kept, now) = (DAY * days, SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default());
        let youngest = format!("{:011x}", now.saturating_sub(kept).as_millis());
        let older = self.all()?.into_iter().take_while(|task| task.id < youngest);
        let due = older
            .filter(|task| disk::age(&task.file("result.json")).is_some_and(|age| age >= kept));
        let due: Vec<Task> = due.take(PRUNED_AT_ONCE).collect();
        for task in &due {
            let aside = self.0.join(format!(".{}", task.id));
            let _ = fs::rename(&task.folder, &aside).and_then(|()| fs::remove_dir_all(&aside));
        }
        if due.len() == PRUNED_AT_ONCE {
            return Ok(());
        }
        let paths = |folder: PathBuf| {
            fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
        };
        let is_draft = |path: &PathBuf| {
            path.file_name()
                .is_some_and(|name| name.len() == 17 && name.as_encoded_bytes()[0] == b'.')
        };
        for draft in paths(self.0.clone())
            .filter(is_draft)
            .filter(|path| disk::age(path).is_some_and(|age| age > DAY))
        {
            let _ = fs::remove_dir_all(draft);
        }
        for unused in paths(self.0.join(".programs"))
            .filter(|path| path.metadata().is_ok_and(|file| file.nlink() == 1))
        {
            let _ = fs::remove_file(unused);
        }
        disk::replace(&mark, b"", Durability::Unsynced)
    }
}

/// A flow has one for each step.
fn program_file(number: usize) -> String {
    if number == 0 { "program".into() } else { format!("program-{number}") }
}

impl Task {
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
        self.file("journal.jsonl")
    }

    /// Makes the task's files, and its place among the tasks, survive a power cut.
    pub fn sync(&self) -> Result<()> {
        disk::sync_folder(&self.folder)
    }

    pub fn meta(&self) -> Result<Meta> {
        disk::load(&self.file("meta.json"))?
            .ok_or_else(|| disk::damaged(&self.folder, "it has no meta.json"))
    }

    pub fn program(&self, number: usize, meta: &Meta) -> Result<Program> {
        read_stored(&self.file(&program_file(number)), &meta.program, meta.digest)
    }

    /// The task that this one started under a key, which begins with a number.
    pub fn child(&self, key: &str) -> Result<Option<Task>> {
        #[derive(Deserialize)]
        struct Pointer {
            task: String,
        }
        let pointer = disk::load::<Pointer>(&self.file("children").join(key))?;
        Ok(pointer
            .map(|Pointer { task }| Task { folder: self.folder.with_file_name(&task), id: task }))
    }

    pub fn adopt(&self, key: &str, child: &Task, durability: Durability) -> Result<()> {
        let pointer = disk::encode(&serde_json::json!({ "task": child.id }));
        disk::replace(&self.file("children").join(key), &pointer, durability)
    }

    /// The tasks that this one started and that are still kept, oldest first.
    pub fn children(&self) -> Result<Vec<Task>> {
        let mut keys = disk::names_in(&self.file("children"))?;
        keys.sort_by_key(|key| key.split('-').next().and_then(|number| number.parse::<u64>().ok()));
        let children = keys
            .iter()
            .filter_map(|key| self.child(key).transpose())
            .collect::<Result<Vec<_>>>()?;
        Ok(children.into_iter().filter(Task::is_kept).collect())
    }

    pub fn input(&self) -> Result<Input> {
        let path = self.file("input.json");
        Input::parse(&path.display().to_string(), disk::read_up_to(&path, Input::LARGEST)?)
    }

    /// Takes the attach lock, unless another executor has it.
    pub fn try_lock(&self) -> Result<Option<File>> {
        let path = self.file("lock");
        let file = File::open(&path).map_err(Error::io("open", &path))?;
        match file.try_lock() {
            Ok(()) => Ok(Some(file)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(Error::io("lock", &path)(error)),
        }
    }

    fn is_attached(&self) -> bool {
        File::open(self.file("lock"))
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    pub fn result(&self) -> Result<Option<Outcome>> {
        disk::load(&self.file("result.json"))
    }

    /// Records an ending. One that needs a look is kept apart, since the task can still go on.
    pub fn record(&self, outcome: &Outcome, durability: Durability) -> Result<()> {
        let name = if outcome.stop == Stop::NeedsLook { "look.json" } else { "result.json" };
        disk::replace(&self.file(name), &disk::encode(outcome), durability)
    }

    pub fn ask_to_cancel(&self) -> Result<()> {
        let path = self.file("cancel");
        File::create(&path).map(drop).map_err(Error::io("write", &path))
    }

    pub fn is_cancelled(&self) -> bool {
        self.file("cancel").exists()
    }

    /// Never fails: a task that cannot be read needs a look, and must not hide the others.
    pub fn summary(&self) -> TaskSummary {
        #[derive(Deserialize)]
        struct Head {
            program: String,
            created: String,
        }
        #[derive(Deserialize)]
        struct Ending {
            stop: Stop,
            incomplete: Option<String>,
            error: Option<String>,
            spend: Spend,
        }
        let ending = |name: &str| disk::load::<Ending>(&self.file(name));
        let look = |why: String| (TaskState::NeedsYourLook, Some(why), None);
        let ended = |ending: Ending| {
            let state =
                if ending.stop == Stop::Done { TaskState::Done } else { TaskState::Incomplete };
            (state, ending.error.or(ending.incomplete), Some(ending.spend))
        };
        let head = disk::load::<Head>(&self.file("meta.json"));
        let (state, why, spend) = match (&head, ending("result.json")) {
            (Err(error), _) => look(error.to_string()),
            (_, Err(error)) => look(error.to_string()),
            (_, Ok(Some(ending))) => ended(ending),
            _ if self.is_attached() => (
                if journal::is_finishing(&self.journal()) {
                    TaskState::Finishing
                } else {
                    TaskState::Running
                },
                None,
                None,
            ),
            // It may have ended between the two looks.
            _ => match (ending("result.json"), ending("look.json")) {
                (Ok(Some(ending)), _) => ended(ending),
                (_, Ok(Some(Ending { incomplete: Some(why), .. }))) => look(why),
                _ if self.journal().exists() || self.file("children").exists() => {
                    look("its executor died; attach it to finish it".into())
                }
                _ => look("nobody has attached it yet".into()),
            },
        };
        let (program, created) =
            head.ok().flatten().map(|head| (head.program, head.created)).unwrap_or_default();
        TaskSummary { task: self.id.clone(), program, created, state, why, spend }
    }
}
