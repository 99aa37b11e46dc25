//! A flow as a task: starting or resuming it, watching for a cancel, and recording its ending.

use super::plan::{Planned, plan};
use super::steps::{FlowRun, Progress};
use crate::capabilities::files::workspace::Workspace;
use crate::capabilities::test_runs::Tester;
use crate::gate::budget::Budget;
use crate::rules::entry::Entry;
use crate::rules::error::{Error, Result};
use crate::rules::flow::Flow;
use crate::rules::outcome::{Halt, Outcome};
use crate::rules::program::Program;
use crate::store::tasks::Task;
use crate::store::tasks::meta::{FlowPlan, Meta, TaskKind};
use crate::store::track_record::count_refusal;
use crate::system::disk::Durability;
use crate::system::threads::lock;
use crate::tasks::assignment::Parent;
use crate::tasks::cancel::cancelled_elsewhere;
use crate::tasks::drafting::Drafting;
use crate::tasks::executor::Executor;
use crate::tasks::job::Job;
use crate::tasks::services::Services;
use crate::tasks::{notify, test_baseline};
use std::sync::{Arc, Mutex};

/// An `Err` means that no step ran.
pub async fn run(
    services: &Arc<Services>,
    flow: &Flow,
    load: impl Fn(&str) -> Result<Program>,
    job: &Job,
    executor: &Executor,
) -> Result<Outcome> {
    let executor = &executor.clone().compile_within(&job.limits);
    let last_loaded = Mutex::new(None);
    let load_step = |_, subject: &str| {
        *lock(&last_loaded) = None;
        let program = load(subject)?;
        *lock(&last_loaded) = Some(program.clone());
        Ok((program, job.clone()))
    };
    let planning = plan(services, flow, load_step, job, executor);
    let Some(planned) = executor.cancel.run_until_cancelled(planning).await else {
        return Ok(Halt::Cancelled.into());
    };
    if let Err(refusal) = &planned {
        let at_fault = lock(&last_loaded).take();
        if refusal.failed_step().is_some()
            && let Some(program) = &at_fault
        {
            count_refusal(services.home(), program, refusal);
        }
        let programs = at_fault.as_slice();
        notify::of_ending(&services.settings, "flow", programs, &refusal.into(), executor).await;
    }
    let Planned { meta, programs } = planned?;
    let mut locked_task = None;
    if !job.unrecorded {
        locked_task = Some(services.tasks().create(&meta, &programs, &flow.text)?);
    }
    let task = locked_task.as_ref().map(|(task, _lock)| task);
    let outcome = execute(services, task, &meta, flow, &programs, executor).await;
    if task.is_some() {
        services.prune_tasks();
    }
    outcome
}

/// Steps that ended before a crash give their stored endings again.
pub async fn resume(
    services: &Arc<Services>,
    task: &Task,
    meta: &Meta,
    plan: &FlowPlan,
    executor: &Executor,
) -> Result<Outcome> {
    let mut programs = Vec::new();
    for (number, step) in plan.steps.iter().enumerate() {
        programs.push(task.program(number, step)?);
    }
    let flow = Flow::new(task.input()?, programs.len())?;
    execute(services, Some(task), meta, &flow, &programs, executor).await
}

async fn execute(
    services: &Arc<Services>,
    task: Option<&Task>,
    meta: &Meta,
    flow: &Flow,
    programs: &[Program],
    executor: &Executor,
) -> Result<Outcome> {
    let TaskKind::Flow(plan) = meta.kind() else {
        return Err(Error::invalid("this task is not a flow"));
    };
    let tester = shared_tester(services, task, meta, programs).await?;
    let mut workspace = None;
    if !meta.landing.is_direct()
        && let Some(root) = &meta.workspace
    {
        workspace = Some(Workspace::open(root, services.home())?);
    }
    let drafting = Drafting::open(task, meta, workspace.as_ref(), None)?;
    let draft = drafting.as_ref().map(|drafting| drafting.draft.clone());
    let parent = &Parent { task: task.cloned(), budget: Budget::new(meta.limits), tester, draft };
    // Cancelling this flow must not cancel whatever else the executor is running.
    let executor = &executor.clone().cancel_on(executor.cancel.child_token());
    let watch = async {
        cancelled_elsewhere(task).await;
        executor.cancel.cancel();
        std::future::pending().await
    };
    let flow_run = FlowRun { services, parent, plan, executor };
    let (mut outcome, progress) = tokio::select! {
        biased;
        never = watch => never,
        stopped = flow_run.take_steps(flow, programs) => stopped,
    };
    outcome.spend.time_ms = parent.budget.spend().time_ms;
    outcome.task = task.map(|task| task.id.clone());
    if let Some(drafting) = drafting
        && progress == Progress::Ended
    {
        drafting.end(&services.settings, false, &mut outcome).await;
        // A pass was for files that are not there.
        if !outcome.is_done() {
            outcome.verdict = None;
            outcome.statement = None;
        }
    }
    if let Some(task) = task
        && progress == Progress::Ended
    {
        let changed_nothing = outcome.files.is_empty() && outcome.effects.is_empty();
        let durability = if changed_nothing { Durability::Unsynced } else { Durability::Synced };
        if let Err(error) = task.record(&outcome, durability) {
            outcome.end_unrecorded(error);
        }
    }
    let has_parent = false;
    if progress == Progress::Ended && notify::needs_a_look(meta, &outcome, has_parent) {
        notify::of_ending(&services.settings, &meta.program, programs, &outcome, executor).await;
    }
    Ok(outcome)
}

/// The tests are fixed before the first step, so that no step can change them for a later one.
async fn shared_tester(
    services: &Services,
    task: Option<&Task>,
    meta: &Meta,
    programs: &[Program],
) -> Result<Option<Arc<Tester>>> {
    let Some(root) = &meta.workspace else { return Ok(None) };
    if !programs.iter().any(|program| program.ceiling().whitelist.covers(&Entry::Tests)) {
        return Ok(None);
    }
    let workspace = Arc::new(Workspace::open(root, services.home())?);
    let level = services.confinement_for("the flow", meta.unconfined).await?;
    test_baseline::tester(services, task, meta, workspace, level).await.map(Some)
}
