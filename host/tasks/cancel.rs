//! Ending a task from any process. There is no daemon, so the request is a file in the task's
//! folder.

use super::apply::finish_interrupted;
use crate::capabilities::files::landing::Edits;
use crate::gate::journal::History;
use crate::rules::error::Result;
use crate::rules::outcome::{Halt, Outcome};
use crate::store::home::Home;
use crate::store::tasks::{Task, TaskSummary, Tasks};
use crate::system::disk::Durability;
use std::time::Duration;

const REQUEST_POLL: Duration = Duration::from_millis(50);
const LOCK_POLL: Duration = Duration::from_millis(20);
/// The task's executor gets about five seconds to stop.
const MOST_LOCK_POLLS: usize = 250;

pub async fn cancel(home: &Home, task: &str) -> Result<TaskSummary> {
    let task = Tasks::of(home).find(task)?;
    if task.result()?.is_none() {
        task.ask_to_cancel()?;
    }
    for _ in 0..MOST_LOCK_POLLS {
        if let Some(_lock) = task.try_lock()? {
            // Nobody was executing it, so its ending is ours to record.
            finish_interrupted(home)?;
            if task.result()?.is_none() {
                let history = History::read_outline(&task.journal()).unwrap_or_default();
                let files = Edits::from_records(&history.records).changed_files();
                task.record(&Outcome { files, ..cancelled(&task) }, Durability::Synced)?;
            }
            break;
        }
        tokio::time::sleep(LOCK_POLL).await;
    }
    Ok(task.summary())
}

pub(super) fn cancelled(task: &Task) -> Outcome {
    Outcome { task: Some(task.id.clone()), ..Halt::Cancelled.into() }
}

/// Ends when the task is cancelled from another process, and with no task never.
pub(super) async fn cancelled_elsewhere(task: Option<&Task>) {
    let Some(task) = task else { return std::future::pending().await };
    while !task.is_cancelled() {
        tokio::time::sleep(REQUEST_POLL).await;
    }
}
