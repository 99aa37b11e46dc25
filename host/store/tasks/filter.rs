//! Choosing which tasks to list.

use super::folder::Tasks;
use super::summary::{TaskState, TaskSummary};
use super::task::Task;
use crate::rules::error::Result;
use rayon::prelude::*;
use std::time::Duration;

/// The fewest tasks that are read at a time, while a filter looks for its matches.
const BATCH: usize = 256;

/// What a task must be to be listed. By default, anything.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct TaskFilter {
    /// Its program's name, in any letter case.
    pub program: Option<String>,
    /// Whether it must have taken the long way.
    pub fell_back: bool,
    /// Where it stands.
    pub state: Option<TaskState>,
    /// How long ago it was spawned, at most.
    pub since: Option<Duration>,
}

impl TaskFilter {
    fn admits(&self, task: &TaskSummary) -> bool {
        let is_its_name = |name: &String| name.to_lowercase() == task.program.to_lowercase();
        self.program.as_ref().is_none_or(is_its_name)
            && (!self.fell_back || task.fell_back.is_some())
            && self.state.is_none_or(|state| state == task.state)
    }

    /// The newest tasks that it admits, newest first.
    pub(crate) fn newest(&self, tasks: &Tasks, most: usize) -> Result<Vec<TaskSummary>> {
        let mut left = tasks.since(self.since.unwrap_or(Duration::MAX))?;
        left.reverse();
        if *self == Self::default() {
            left.truncate(most);
        }
        let mut found = Vec::new();
        for batch in left.chunks(most.max(BATCH)) {
            let summaries: Vec<TaskSummary> = batch.par_iter().map(Task::summary).collect();
            found.extend(summaries.into_iter().filter(|task| self.admits(task)));
            if found.len() >= most {
                break;
            }
        }
        found.truncate(most);
        Ok(found)
    }
}
