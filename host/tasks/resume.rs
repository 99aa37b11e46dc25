//! Taking up a stored task: one that was spawned, or one whose executor died.

use super::apply::finish_interrupted;
use super::assignment::{Assignment, Parent};
use super::cancel::cancelled;
use super::executor::Executor;
use super::services::Services;
use super::{consent, live, packages};
use crate::gate::journal::History;
use crate::rules::admission::Role;
use crate::rules::error::Result;
use crate::rules::event::Event;
use crate::rules::outcome::Outcome;
use crate::store::tasks::Task;
use crate::store::tasks::meta::Meta;
use crate::system::disk::Lock;
use std::sync::Arc;
use std::time::Duration;

const LOCK_POLL: Duration = Duration::from_millis(20);
/// A shorter wait is not worth a word.
const POLLS_BEFORE_TELLING: usize = 5;

pub enum Taken {
    /// There is nothing to execute.
    Ended(Box<Outcome>),
    /// This process has the task for as long as it holds the lock.
    Unfinished { meta: Box<Meta>, _lock: Lock },
}

/// Waits until no other process is executing a task, and says whether there is work left in it.
pub async fn take(
    services: &Services,
    task: &Task,
    parent: Option<&Parent>,
    executor: &Executor,
) -> Result<Taken> {
    let Some(lock) = wait_for_lock(task, executor).await? else {
        return Ok(Taken::Ended(cancelled(task).into()));
    };
    // Its executor may have died while its draft was landing, which is then its ending.
    finish_interrupted(services.home())?;
    if let Some(outcome) = task.result()? {
        if let Some(parent) = parent {
            // If that spends the parent's budget, its next check says so.
            let _ = parent.budget.charge_earlier(outcome.spend);
            if let Some(draft) = &parent.draft
                && let Err(halt) = draft.add_part(&task.id)
            {
                return Ok(Taken::Ended(Box::new(halt.into())));
            }
        }
        return Ok(Taken::Ended(outcome.into()));
    }
    let meta = task.meta()?;
    let help = "attach it at a terminal: a task keeps the mode that it was spawned with";
    meta.mode.check(&*executor.prompts).map_err(|refusal| refusal.with_help(help))?;
    Ok(Taken::Unfinished { meta: meta.into(), _lock: lock })
}

/// `None` if the executor is cancelled first.
async fn wait_for_lock(task: &Task, executor: &Executor) -> Result<Option<Lock>> {
    let mut polls = 0;
    loop {
        if let Some(lock) = task.try_lock()? {
            return Ok(Some(lock));
        }
        if executor.cancel.is_cancelled() {
            return Ok(None);
        }
        tokio::time::sleep(LOCK_POLL).await;
        polls += 1;
        if polls == POLLS_BEFORE_TELLING {
            executor.tell(Event::Waiting);
        }
    }
}

/// Executes a program's task that has been taken.
pub async fn resume_program(
    services: &Arc<Services>,
    task: &Task,
    meta: &Meta,
    parent: Option<&Parent>,
    executor: &Executor,
) -> Result<Outcome> {
    let program = task.program(0, meta)?;
    let input = task.input()?;
    consent::check_not_revoked(services.home(), &program, meta)?;
    packages::fetch_again(services.home(), &program, executor).await?;
    let admitted = services.admit(&program, Role::Program, executor).await?;
    let history = History::read(&task.journal())?;
    let assignment = Assignment {
        services,
        executor,
        task: Some(task),
        meta,
        admitted: &admitted,
        input: &input,
        parent,
    };
    live::resume(&assignment, &history).await
}

/// Takes and executes a flow's step or a callee. Neither is ever a flow.
pub async fn attach_child(
    services: &Arc<Services>,
    child: &Task,
    parent: Option<&Parent>,
    executor: &Executor,
) -> Result<Outcome> {
    match take(services, child, parent, executor).await? {
        Taken::Ended(outcome) => Ok(*outcome),
        Taken::Unfinished { meta, _lock } => {
            resume_program(services, child, &meta, parent, executor).await
        }
    }
}
