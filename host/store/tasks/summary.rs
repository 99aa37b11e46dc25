//! Where a task stands, as told by its files and its lock.

use super::task::Task;
use crate::rules::error::Result;
use crate::rules::outcome::{Spend, Stop};
use crate::system::disk;
use serde::{Deserialize, Serialize};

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
    /// The long-way line, if the generalist took the job or one of its steps.
    pub fell_back: Option<String>,
    /// What it used, once it has ended.
    pub spend: Option<Spend>,
}

/// The part of `meta.json` that a summary shows.
#[derive(Default, Deserialize)]
struct Head {
    program: String,
    created: String,
}

/// The part of a stored outcome that a summary shows.
#[derive(Deserialize)]
struct Ending {
    stop: Stop,
    incomplete: Option<String>,
    error: Option<String>,
    fell_back: Option<String>,
    #[serde(default)]
    steps: Vec<StepEnding>,
    spend: Spend,
}

#[derive(Deserialize)]
struct StepEnding {
    fell_back: Option<String>,
}

struct Status {
    state: TaskState,
    why: Option<String>,
    fell_back: Option<String>,
    spend: Option<Spend>,
}

impl Task {
    /// Never fails: a task that cannot be read needs a look, and must not hide the others.
    pub fn summary(&self) -> TaskSummary {
        let head = disk::load::<Head>(&self.meta_file());
        let status = match &head {
            Ok(_) => Status::of(self).unwrap_or_else(Status::needs_look),
            Err(error) => Status::needs_look(error),
        };
        let Status { state, why, fell_back, spend } = status;
        let Head { program, created } = head.ok().flatten().unwrap_or_default();
        TaskSummary { task: self.id.clone(), program, created, state, why, fell_back, spend }
    }
}

impl Status {
    fn of(task: &Task) -> Result<Self> {
        if let Some(ending) = disk::load(&task.result_file())? {
            return Ok(Self::ended(ending));
        }
        if task.is_attached() {
            let state = if task.is_finishing() { TaskState::Finishing } else { TaskState::Running };
            return Ok(Self { state, why: None, fell_back: None, spend: None });
        }
        // It may have ended, and let go of its lock, since its result was looked for.
        if let Ok(Some(ending)) = disk::load(&task.result_file()) {
            return Ok(Self::ended(ending));
        }
        if let Ok(Some(Ending { incomplete: Some(why), .. })) = disk::load(&task.look_file()) {
            return Ok(Self::needs_look(why));
        }
        if task.has_started() {
            return Ok(Self::needs_look("its executor died; attach it to finish it"));
        }
        Ok(Self::needs_look("nobody has attached it yet"))
    }

    fn ended(ending: Ending) -> Self {
        let state = if ending.stop == Stop::Done { TaskState::Done } else { TaskState::Incomplete };
        let of_a_step = ending.steps.into_iter().find_map(|step| step.fell_back);
        Self {
            state,
            why: ending.error.or(ending.incomplete),
            fell_back: ending.fell_back.or(of_a_step),
            spend: Some(ending.spend),
        }
    }

    fn needs_look(why: impl ToString) -> Self {
        Self {
            state: TaskState::NeedsYourLook,
            why: Some(why.to_string()),
            fell_back: None,
            spend: None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::outcome::Outcome;
    use crate::system::disk::Durability;
    use std::fs;
    use std::path::Path;

    fn new_task(tasks: &Path) -> Task {
        let task = Task::new(tasks, "a".into());
        disk::store(&task.meta_file(), &serde_json::json!({ "program": "job", "created": "now" }))
            .unwrap();
        fs::write(task.file("lock"), "").unwrap();
        task
    }

    fn record(task: &Task, stop: Stop, why: Option<&str>) {
        let outcome = Outcome { stop, incomplete: why.map(str::to_owned), ..Outcome::default() };
        task.record(&outcome, Durability::Unsynced).unwrap();
    }

    fn why_it_needs_a_look(task: &Task) -> String {
        let summary = task.summary();
        assert_eq!(summary.state, TaskState::NeedsYourLook);
        summary.why.unwrap()
    }

    #[test]
    fn an_attached_task_runs_until_its_journal_says_that_it_is_finishing() {
        let tasks = tempfile::tempdir().unwrap();
        let task = new_task(tasks.path());
        let _lock = task.try_lock().unwrap().unwrap();

        fs::write(task.journal(), "{\"format\":1}\n\"long_way\"\n").unwrap();
        assert_eq!(task.summary().state, TaskState::Running);
        fs::write(task.journal(), "{\"format\":1}\n\"finishing\"\n").unwrap();
        assert_eq!(task.summary().state, TaskState::Finishing);
        record(&task, Stop::Done, None);
        assert_eq!(task.summary().state, TaskState::Done);
    }

    #[test]
    fn a_task_with_no_executor_says_why_it_needs_a_look_until_it_ends() {
        let tasks = tempfile::tempdir().unwrap();
        let task = new_task(tasks.path());

        assert_eq!(why_it_needs_a_look(&task), "nobody has attached it yet");
        fs::write(task.journal(), "").unwrap();
        assert_eq!(why_it_needs_a_look(&task), "its executor died; attach it to finish it");
        record(&task, Stop::NeedsLook, Some("a call was in flight"));
        assert_eq!(why_it_needs_a_look(&task), "a call was in flight");
        record(&task, Stop::Cancelled, Some("cancelled"));
        assert_eq!(task.summary().state, TaskState::Incomplete);
    }

    #[test]
    fn a_damaged_task_still_has_a_summary() {
        let tasks = tempfile::tempdir().unwrap();
        let task = new_task(tasks.path());

        fs::write(task.result_file(), "{").unwrap();
        assert!(why_it_needs_a_look(&task).contains("result.json is damaged"));
        assert_eq!(task.summary().program, "job");
        fs::write(task.meta_file(), "{").unwrap();
        assert!(why_it_needs_a_look(&task).contains("meta.json is damaged"));
    }
}
