//! A program's call to another saved program, which runs as a child task.

use super::assignment::Parent;
use super::children::{Child, run_child};
use super::executor::Executor;
use super::job::Job;
use super::prepare::plan;
use super::services::{RunInfo, Services};
use crate::capabilities::files::drafts::Draft;
use crate::capabilities::programs::{Callee, Callees};
use crate::gate::fault::Fault;
use crate::gate::{Gate, Permit, out_of_reach};
use crate::rules::approval::Consent;
use crate::rules::ceiling::Whitelist;
use crate::rules::error::{Error, ErrorKind, Result};
use crate::rules::json::Input;
use crate::rules::landing::Landing;
use crate::rules::outcome::{Halt, Outcome, Stop};
use crate::rules::program::Program;
use crate::store::catalogue::Catalogue;
use crate::store::load;
use crate::store::tasks::Task;
use crate::store::tasks::meta::{Meta, Relations};
use async_trait::async_trait;
use std::sync::Arc;

/// How many callers may stand above a program.
const DEEPEST: usize = 8;

/// A task whose whitelist has a `call:` entry.
pub struct Caller {
    services: Arc<Services>,
    executor: Executor,
    task: Option<Task>,
    meta: Meta,
    draft: Option<Arc<Draft>>,
}

impl Caller {
    pub fn new(run: &RunInfo<'_>) -> Self {
        Self {
            services: run.services.clone(),
            executor: run.executor.clone(),
            task: run.task.cloned(),
            meta: run.meta.clone(),
            draft: run.draft.cloned(),
        }
    }

    /// A callee gets no more than its caller has: in whitelist, in limits, or in mode.
    async fn plan_callee(&self, program: &Program, within: &Whitelist) -> Result<Meta> {
        let own = &self.meta;
        let depth = own.relations.depth.unwrap_or(0) + 1;
        if depth > DEEPEST {
            let message = format!("programs call programs to a depth of {DEEPEST} at most");
            return Err(Error::invalid(message));
        }
        let relations = Relations {
            depth: Some(depth),
            within: Some(within.clone()),
            shares_draft: self.draft.is_some(),
            ..Relations::default()
        };
        let job = Job {
            dir: own.workspace.clone(),
            limits: own.limits,
            is_atomic: own.landing == Landing::Atomic,
            is_preview: own.landing == Landing::Preview,
            no_long_way: !own.long_way,
            unconfined: own.unconfined,
            tests: own.tests.clone(),
            relations,
            ..Job::new()
        };
        // Only a stored approval will do: a person who is asked in mid-run is likely to wave it on.
        let nobody = Executor::new();
        let mut meta = plan(&self.services, program, &job, &nobody).await?;

        let catalogue = Catalogue::of(self.services.home());
        let approval = catalogue.approval(program, meta.workspace.as_deref())?;
        meta.mode = match approval.and_then(|approval| approval.mode) {
            // Its plan has already set the stored mode aside, if nothing that it does can last.
            Some(_) if own.landing == Landing::Preview => meta.mode.stricter(own.mode),
            Some(stored) => stored.stricter(own.mode),
            None => own.mode,
        };
        meta.mode.check(&*self.executor.prompts)?;
        Ok(meta)
    }
}

#[async_trait]
impl Callees for Caller {
    async fn run(&self, permit: Permit, gate: &Gate, callee: Callee<'_>) -> Result<Outcome, Fault> {
        let name = callee.name;
        let did_not_start = |error: Error| {
            if let Some(denied) = out_of_reach::unapproved_callee(&permit, name, &error) {
                denied
            } else if error.kind() == ErrorKind::Io {
                Fault::broken(error)
            } else {
                Fault::failed(error)
            }
        };
        let input = Input::parse("the input", callee.input).map_err(Fault::failed)?;
        let workspace = self.meta.workspace.as_deref();
        let program = load::in_use(self.services.home(), name, workspace, &Consent::Ask);
        let program = program.map_err(did_not_start)?;
        let meta = self.plan_callee(&program, gate.whitelist()).await.map_err(did_not_start)?;
        gate.save_before_callee(&permit, &meta.relations.reach(&program))?;

        let parent = Parent {
            task: self.task.clone(),
            budget: gate.budget().clone(),
            tester: callee.tester,
            draft: self.draft.clone(),
        };
        let child = Child { key: &callee.key, meta: &meta, program: &program, input: &input };
        let ran = run_child(&self.services, &parent, &child, &self.executor).await;
        let outcome = ran.map_err(did_not_start)?;

        // A person's no or silence ends the caller too, as does a callee that needs a look.
        let its_call = format!("a call that {name} made");
        let why = outcome.why().unwrap_or_default();
        match outcome.stop {
            Stop::Declined => Err(Halt::Declined(its_call).into()),
            Stop::Question => Err(Halt::Unanswered(its_call).into()),
            Stop::NeedsLook => Err(Halt::NeedsLook(format!("in {name}, {why}")).into()),
            _ => Ok(outcome),
        }
    }
}
