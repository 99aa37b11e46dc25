//! Running a task again from its journal. Nothing is recorded, nobody is asked, no process starts,
//! nothing outside is connected, and file changes go to a draft.

use super::assignment::Assignment;
use super::executor::Executor;
use super::job::Job;
use super::long_way::{self, Run};
use super::open_run::{OpenRun, RunParts};
use super::packages;
use super::services::Services;
use super::stored_changes::StoredChanges;
use crate::capabilities::files::changes::Changes;
use crate::capabilities::files::drafts::{Draft, Mark, OnConflict, Overlay};
use crate::capabilities::files::landing::{Ledger, try_on};
use crate::capabilities::outside::Outside;
use crate::gate::journal::{History, Journal};
use crate::gate::timeline::{self, StandIn, Timeline};
use crate::rules::admission::Role;
use crate::rules::edit::{Action, Edit};
use crate::rules::error::{Error, Result};
use crate::rules::grounds::Cause;
use crate::rules::net_change::changed_files;
use crate::rules::numbers::is_same;
use crate::rules::outcome::{Halt, Outcome, Stop};
use crate::rules::path::WorkPath;
use crate::rules::program::Program;
use crate::rules::text::some_of;
use crate::rules::verdict::Verdict;
use crate::store::tasks::Task;
use crate::store::tasks::meta::{Meta, TaskKind};
use serde::Serialize;
use std::collections::HashMap;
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
        TaskKind::Program => replay_program(services, &task, meta, other, None, executor).await,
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
    let mut shared = None;
    if !flow.meta()?.landing.is_direct() {
        let changes = StoredChanges::of(services.home(), flow)?;
        shared = changes.map(|changes| Draft::new(Some(changes.as_found), changes.store));
    }
    let mut last = None;
    for (number, step) in flow.children()?.iter().enumerate() {
        let meta = step.meta()?;
        let other = other.filter(|other| other.name() == meta.program);
        let mut replay =
            replay_program(services, step, meta, other, shared.clone(), executor).await?;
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
    shared: Option<Arc<Draft>>,
    executor: &Executor,
) -> Result<Replay> {
    let input = task.input()?;
    let original = task.result()?;
    let program = match other {
        Some(program) => packages::provide(services.home(), program, &Job::new(), executor).await?,
        None => task.program(0, &meta)?,
    };
    packages::fetch_again(services.home(), &program, executor).await?;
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
    let replayed = ReplayedRun::open(&assignment, task, shared)?;
    let outcome = replayed.execute().await;
    let parted = replayed.divergence(original.as_ref(), &outcome);
    Ok(Replay { same: parted.is_none(), parted, outcome })
}

struct ReplayedRun<'a> {
    run: OpenRun<'a>,
    files: Option<ReplayedFiles>,
    took_long_way: bool,
}

struct ReplayedFiles {
    draft: Arc<Draft>,
    start: Mark,
    /// The task's own edits, and the files as they leave them.
    recorded: Vec<Edit>,
    as_left: Overlay,
}

/// The digest of what was last written whole to each path. It covers all of even a large file.
fn digests_written(edits: &[Edit]) -> HashMap<&WorkPath, &str> {
    let mut digests = HashMap::new();
    for edit in edits {
        if let Action::Write { digest, .. } = &edit.action {
            digests.insert(&edit.path, digest.as_str());
        }
    }
    digests
}

impl ReplayedFiles {
    fn new(stored: StoredChanges, shared: Option<Arc<Draft>>) -> Self {
        let StoredChanges { as_found, edits, store, .. } = stored;
        let draft = shared.unwrap_or_else(|| Draft::new(Some(as_found.clone()), store.clone()));
        let mut as_left = draft.files().map_or(as_found, |files| (*files).clone());
        try_on(&mut as_left, &store, &edits, OnConflict::Force);
        Self { start: draft.mark(), draft, recorded: edits, as_left }
    }

    /// The paths where the replay does not leave what the task left.
    fn unlike_the_task(&self) -> Vec<WorkPath> {
        let Some(files) = self.draft.files() else { return Vec::new() };
        let edits = self.draft.since(self.start).edits;
        let then = digests_written(&self.recorded);
        let now = digests_written(&edits);
        let mut unlike = changed_files(&self.recorded);
        unlike.retain(|path| {
            let is_same = match (files.state(path), self.as_left.state(path)) {
                (Ok(now), Ok(then)) => now.matches(&then),
                _ => false,
            };
            !is_same || then.get(path).zip(now.get(path)).is_some_and(|(then, now)| then != now)
        });
        unlike
    }
}

impl Run for ReplayedRun<'_> {
    fn open_run(&self) -> &OpenRun<'_> {
        &self.run
    }

    /// A replay asks no model, so it has a generalist if the task had one.
    fn has_generalist(&self) -> bool {
        self.took_long_way || self.run.assignment.services.has_generalist()
    }

    /// Only the draft is put back. What the task's callees changed is real, and stays.
    fn put_back(&self) -> Result<Vec<String>, Halt> {
        self.run.capabilities.programs.take_changes();
        if let Some(files) = &self.files {
            files.draft.go_back_to(files.start)?;
        }
        Ok(Vec::new())
    }
}

impl<'a> ReplayedRun<'a> {
    fn open(
        assignment: &'a Assignment<'a>,
        task: &Task,
        shared: Option<Arc<Draft>>,
    ) -> Result<Self> {
        let history = &History::read(&task.journal())?;
        let journal = Arc::new(Journal::none());
        let stored = StoredChanges::of(assignment.services.home(), task)?;
        let files = stored.map(|stored| ReplayedFiles::new(stored, shared));
        let draft = files.as_ref().map(|files| files.draft.clone());
        let mut changes = None;
        if let Some((workspace, draft)) = assignment.open_workspace()?.zip(draft.clone()) {
            let unused = Ledger::new(workspace, draft.store.clone(), journal.clone(), &[]);
            changes = Some(Changes::drafted(unused, draft));
        }
        let stand_in = changes.clone().map(|changes| changes as Arc<dyn StandIn>);
        let parts = RunParts {
            whitelist: assignment.whitelist(),
            journal,
            history,
            timeline: Timeline::Replaying(timeline::Replay::new(history, stand_in)),
            changes,
            draft,
            outside: Outside::closed(),
            approver: None,
            confinement: None,
            tester: None,
            notes_folder: None,
        };
        let run = OpenRun::new(assignment, parts);
        Ok(Self { run, files, took_long_way: history.took_long_way() })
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
            if !is_same(&original.output, &outcome.output) {
                return Some("it makes the same calls, and gives another output".into());
            }
        }
        let unlike = self.files.as_ref()?.unlike_the_task();
        if unlike.is_empty() {
            return None;
        }
        Some(format!("it makes the same calls, and leaves other content in {}", some_of(unlike)))
    }
}

fn was_cut_short(outcome: &Outcome) -> bool {
    matches!(
        outcome.stop,
        Stop::Limit | Stop::Cancelled | Stop::Declined | Stop::Question | Stop::Conflict
    )
}
