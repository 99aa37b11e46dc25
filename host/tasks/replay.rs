//! Running a task again from its journal. Nothing is recorded, nobody is asked, no process starts,
//! nothing outside is connected, and file changes go to a shadow.

use super::assignment::Assignment;
use super::executor::Executor;
use super::long_way::{self, Run};
use super::open_run::{OpenRun, RunParts, open_changes};
use super::services::Services;
use crate::capabilities::files::workspace::{Shadowed, Undo};
use crate::capabilities::outside::Outside;
use crate::gate::journal::{History, Journal};
use crate::gate::timeline::{self, StandIn, Timeline};
use crate::rules::admission::Role;
use crate::rules::error::{Error, Result};
use crate::rules::grounds::Cause;
use crate::rules::outcome::{Halt, Outcome, Stop};
use crate::rules::program::Program;
use crate::rules::text::some_of;
use crate::rules::verdict::Verdict;
use crate::store::meta::{Meta, TaskKind};
use crate::store::tasks::Task;
use serde::Serialize;
use std::sync::Arc;

/// What came of running a task again from its journal.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Replay {
    /// Whether it did and gave the same as the task.
    pub same: bool,
    /// If not, where the two part ways.
    pub parted: Option<String>,
    /// How the replay ended. It holds no pass and no statement.
    pub outcome: Outcome,
}

/// `other` is another version to run in place of the task's own program.
pub async fn replay(
    services: &Arc<Services>,
    task: &str,
    other: Option<&Program>,
    executor: &Executor,
) -> Result<Replay> {
    let task = services.tasks().find(task)?;
    let meta = task.meta()?;
    match meta.kind() {
        TaskKind::Program => replay_program(services, &task, meta, other, executor).await,
        TaskKind::Flow(_) => replay_flow(services, &task, other, executor).await,
    }
}

/// Replays each step that ran, up to the first that parts from its journal. `other` stands in for
/// the steps that have its name.
async fn replay_flow(
    services: &Arc<Services>,
    flow: &Task,
    other: Option<&Program>,
    executor: &Executor,
) -> Result<Replay> {
    let mut last = None;
    for (number, step) in flow.children()?.iter().enumerate() {
        let meta = step.meta()?;
        let other = other.filter(|other| other.name() == meta.program);
        let mut replay = replay_program(services, step, meta, other, executor).await?;
        if let Some(place) = &replay.parted {
            replay.parted = Some(format!("in step {number}, {place}"));
            return Ok(replay);
        }
        last = Some(replay);
    }
    last.ok_or_else(|| {
        Error::invalid("no step of this flow has run").with_help("`subharness show` says why")
    })
}

async fn replay_program(
    services: &Arc<Services>,
    task: &Task,
    mut meta: Meta,
    other: Option<&Program>,
    executor: &Executor,
) -> Result<Replay> {
    let input = task.input()?;
    let original = task.result()?;
    let program = match other {
        Some(program) => program.clone(),
        None => task.program(0, &meta)?,
    };
    meta.limits = program.ceiling().limits.lowered_by(&meta.limits);
    let admitted = services.admit(&program, Role::Program, executor).await?;
    let assignment = Assignment {
        services,
        executor,
        task: Some(task),
        meta: &meta,
        admitted: &admitted,
        input: &input,
        parent: None,
    };
    let replayed = ReplayedRun::open(&assignment, &History::read(&task.journal())?)?;
    let outcome = replayed.execute().await;
    let parted = replayed.divergence(original.as_ref(), &outcome);
    Ok(Replay { same: parted.is_none(), parted, outcome })
}

struct ReplayedRun<'a> {
    run: OpenRun<'a>,
    shadow: Option<Arc<Shadowed>>,
    took_long_way: bool,
}

impl Run for ReplayedRun<'_> {
    fn open_run(&self) -> &OpenRun<'_> {
        &self.run
    }

    /// A replay asks no model, so it has a generalist if the task had one.
    fn has_generalist(&self) -> bool {
        self.took_long_way || self.run.assignment.services.has_generalist()
    }

    /// Only the shadow is put back. What the task's callees changed is real, and stays.
    fn put_back(&self) -> Result<Vec<String>> {
        self.run.capabilities.programs.take_changes();
        Undo(self.run.changes.as_deref().into_iter().collect()).run()
    }
}

impl<'a> ReplayedRun<'a> {
    fn open(assignment: &'a Assignment<'a>, history: &History) -> Result<Self> {
        let journal = Arc::new(Journal::none());
        let changes = open_changes(assignment, assignment.open_workspace()?, &journal, history);
        let mut shadow = None;
        if let Some(changes) = &changes {
            shadow = Some(Arc::new(Shadowed::enter(changes.clone())?));
        }
        let stand_in = shadow.clone().map(|shadow| shadow as Arc<dyn StandIn>);
        let parts = RunParts {
            whitelist: assignment.whitelist(),
            journal,
            history,
            timeline: Timeline::Replaying(timeline::Replay::new(history, stand_in)),
            changes,
            outside: Outside::closed(),
            approver: None,
            confinement: None,
            tester: None,
            notes_folder: None,
        };
        let run = OpenRun::new(assignment, parts);
        Ok(Self { run, shadow, took_long_way: history.took_long_way() })
    }

    async fn execute(&self) -> Outcome {
        // An old request to cancel the task is not one to cancel its replay.
        let mut outcome = self.run.until_cancelled(None, long_way::run_to_the_end(self)).await;
        self.run.fill(&mut outcome);
        if let Some(mut verdict) = self.run.capabilities.test_runs.take_submitted() {
            if verdict.is_pass() {
                let why = "the tests passed in the task, and a replay issues no receipt";
                verdict = Verdict::indeterminate(Cause::Replayed, why);
            }
            outcome.verdict = Some(verdict.ruling());
        }
        outcome
    }

    /// Where the replay parts from the task, if it does.
    fn divergence(&self, original: Option<&Outcome>, outcome: &Outcome) -> Option<String> {
        let keeper = &self.run.keeper;
        let calls_left = keeper.divergence_by_ending();
        let has_diverged = matches!(keeper.budget().halted(), Some(Halt::Diverged(_)));
        // Of a task that was cut short, all that can be asked is that the replay gets as far.
        let got_as_far = calls_left.is_none() && !has_diverged && outcome.incomplete.is_some();
        if original.is_none_or(was_cut_short) && got_as_far {
            return None;
        }
        if outcome.stop == Stop::NeedsLook {
            return outcome.incomplete.clone();
        }
        if calls_left.is_some() {
            return calls_left;
        }
        if let Some(original) = original {
            if original.stop != outcome.stop || original.fell_back != outcome.fell_back {
                return Some("it makes the same calls, and ends differently".into());
            }
            if original.output != outcome.output {
                return Some("it makes the same calls, and gives another output".into());
            }
        }
        let unlike = self.shadow.as_ref()?.unlike_the_task();
        if unlike.is_empty() {
            return None;
        }
        Some(format!("it makes the same calls, and leaves other content in {}", some_of(unlike)))
    }
}

fn was_cut_short(outcome: &Outcome) -> bool {
    matches!(outcome.stop, Stop::Limit | Stop::Cancelled | Stop::Declined | Stop::Question)
}
