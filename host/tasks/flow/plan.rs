//! Checking every step of a flow, and fixing how each will run, before any does.

use crate::rules::admission::{self, Role};
use crate::rules::digest::Digest;
use crate::rules::error::{Error, ErrorKind, Result};
use crate::rules::flow::{Flow, FlowStep};
use crate::rules::limits::{Limit, Limits};
use crate::rules::mode::Mode;
use crate::rules::program::Program;
use crate::store::tasks::meta::{FlowPlan, Meta, Relations};
use crate::tasks::executor::Executor;
use crate::tasks::job::Job;
use crate::tasks::packages;
use crate::tasks::prepare::{self, check_input};
use crate::tasks::services::Services;

pub struct Planned {
    pub meta: Meta,
    /// One for each step.
    pub programs: Vec<Program>,
}

/// `load` gives the program and the job for a step, from its number and its subject.
pub async fn plan(
    services: &Services,
    flow: &Flow,
    load: impl Fn(usize, &str) -> Result<(Program, Job)>,
    job: &Job,
    executor: &Executor,
) -> Result<Planned> {
    let mut programs = Vec::new();
    let mut steps = Vec::new();
    for (number, step) in flow.steps.iter().enumerate() {
        let in_this_step = |error: Error| error.in_step(number);
        let (program, steps_job) = load(number, &step.subject).map_err(in_this_step)?;
        let locked = packages::lock(services.home(), &program, &steps_job, executor).await;
        let program = locked.map_err(in_this_step)?;
        let planned = plan_step(services, step, &program, steps_job, executor).await;
        steps.push(planned.map_err(in_this_step)?);
        programs.push(program);
    }

    // A flow's record has the shape of a program's, and what has no meaning for it is the first
    // step's.
    let mut meta = steps[0].clone();
    meta.program = "flow".into();
    meta.digest = Digest::of(flow.text.text());
    meta.workspace = steps.iter().find_map(|step| step.workspace.clone());
    meta.mode = mode_of(&steps);
    meta.landing = job.landing();
    meta.limits = sum_of_limits(&steps).lowered_by(&job.limits);
    meta.stored_approval = false;
    meta.relations = job.relations.clone();
    meta.relations.flow = Some(FlowPlan { steps, only_last: flow.only_last, caps: job.limits });
    Ok(Planned { meta, programs })
}

/// A flow can be attached only where someone can be asked, if any of its steps will ask.
fn mode_of(steps: &[Meta]) -> Mode {
    let any_has = |mode: Mode| steps.iter().any(|step| step.mode == mode);
    if any_has(Mode::Prompt) {
        Mode::Prompt
    } else if any_has(Mode::Always) {
        Mode::Always
    } else {
        Mode::Never
    }
}

fn sum_of_limits(steps: &[Meta]) -> Limits {
    let mut sums = Limits::default();
    for &limit in Limit::ALL {
        sums = sums.with(limit, steps.iter().map(|step| step.limits.get(limit)).sum());
    }
    sums
}

async fn plan_step(
    services: &Services,
    step: &FlowStep,
    program: &Program,
    mut job: Job,
    executor: &Executor,
) -> Result<Meta> {
    let executor = &executor.clone().compile_within(&job.limits);
    admission::check(program, Role::Program)?;
    if !step.takes_previous() {
        check_input(services, program, &step.input.clone().into(), executor).await?;
    }
    let shares_draft = !job.landing().is_direct();
    if shares_draft && !step.reply {
        let message = "a step that is sent outlives its flow, so it cannot be a part of a draft";
        return Err(Error::invalid(message).with_help("wait for its reply"));
    }
    job.relations =
        Relations { pass_for: step.pass_for.clone(), shares_draft, ..Relations::default() };
    let meta = prepare::plan(services, program, &job, executor).await?;
    let is_sent = !step.reply;
    if is_sent && meta.mode == Mode::Prompt {
        let message = "a step that is sent has nobody to ask, so it cannot use the mode `prompt`";
        let help = "choose the mode `always` or `never`, or wait for its reply";
        return Err(Error::new(ErrorKind::NobodyToAsk, message).with_help(help));
    }
    if is_sent && job.unrecorded {
        let message = "a step that is sent is a task, so it must be recorded";
        let help = "let the flow be recorded, or wait for its reply";
        return Err(Error::invalid(message).with_help(help));
    }
    meta.mode.check(&*executor.prompts)?;
    services.admit(program, Role::Program, executor).await?;
    Ok(meta)
}
