//! Running a flow. It is a task, and each of its steps is a child task.

use super::family::Parent;
use super::host::Host;
use super::job::{Executor, Job};
use super::tasks::{cancelled_elsewhere, check_input};
use crate::capabilities::files::workspace::Workspace;
use crate::gate::Event;
use crate::gate::budget::Budget;
use crate::rules::digest::Digest;
use crate::rules::entry::Entry;
use crate::rules::error::{Error, ErrorKind, Result};
use crate::rules::flow::{Flow, FlowStep, compact_size};
use crate::rules::json::Input;
use crate::rules::limits::{Limit, Limits};
use crate::rules::mode::Mode;
use crate::rules::outcome::{Halt, Outcome, Stop};
use crate::rules::program::Program;
use crate::store::meta::{FlowPlan, Meta, Relations};
use crate::store::tasks::Task;
use crate::system::disk::Durability;
use crate::wasm::linker::Role;
use serde_json::{Value, json};
use std::sync::Arc;

/// The limits that bound a sum, and so are shared out to a step that is sent.
const SUMMED: [Limit; 5] =
    [Limit::Tokens, Limit::Calls, Limit::Written, Limit::Files, Limit::Journal];

impl Host {
    /// Checks every step's subject and approval, and then runs the steps in order. `load` finds a
    /// subject. The job's limits bound the whole flow, and its input is not used.
    ///
    /// An `Err` means that no step ran. [`Outcome::flow_answer`] gives the answer.
    pub async fn flow(
        &self,
        flow: &Flow,
        load: impl Fn(&str) -> Result<Program>,
        job: &Job,
        executor: &Executor,
    ) -> Result<Outcome> {
        #[cfg(feature = "worker")]
        if let Some(queue) = &job.queue {
            return Box::pin(self.send_flow(queue, flow, load, job, executor)).await;
        }
        let step = |_, subject: &str| Ok((load(subject)?, job.clone()));
        let Some(planned) =
            executor.cancel.run_until_cancelled(self.plan_flow(flow, step, job, executor)).await
        else {
            return Ok(Halt::Cancelled.into());
        };
        let (meta, programs) = planned?;
        let task = (!job.unrecorded)
            .then(|| self.task_store().create(&meta, &programs, &flow.text))
            .transpose()?;
        self.execute_flow(task.as_ref().map(|(task, _lock)| task), &meta, flow, &programs, executor)
            .await
    }

    /// Settles every step, each with the program and the job that `load` gives for it.
    pub(super) async fn plan_flow(
        &self,
        flow: &Flow,
        load: impl Fn(usize, &str) -> Result<(Program, Job)>,
        job: &Job,
        executor: &Executor,
    ) -> Result<(Meta, Vec<Program>)> {
        let (mut programs, mut steps) = (Vec::new(), Vec::new());
        for (number, step) in flow.steps.iter().enumerate() {
            let (program, job) =
                load(number, &step.subject).map_err(|fault| fault.in_step(number))?;
            let meta = self.settle_step(step, &program, &job, executor).await;
            steps.push(meta.map_err(|fault| fault.in_step(number))?);
            programs.push(program);
        }
        let sum = |limit: Limit| steps.iter().map(|step| step.limits.get(limit)).sum();
        let limits = Limit::ALL
            .iter()
            .fold(Limits::default(), |limits, &limit| limits.with(limit, sum(limit)));
        let has = |mode: &Mode| steps.iter().any(|step| step.mode == *mode);
        let meta = Meta {
            program: "flow".into(),
            digest: Digest::of(flow.text.text()),
            workspace: steps.iter().find_map(|step| step.workspace.clone()),
            mode: [Mode::Prompt, Mode::Always].into_iter().find(has).unwrap_or(Mode::Never),
            limits: limits.lowered_by(&job.limits),
            stored_approval: false,
            relations: Relations {
                flow: Some(FlowPlan {
                    steps: steps.clone(),
                    only_last: flow.only_last,
                    caps: job.limits,
                }),
                ..job.relations.clone()
            },
            ..steps.swap_remove(0)
        };
        Ok((meta, programs))
    }

    async fn settle_step(
        &self,
        step: &FlowStep,
        program: &Program,
        job: &Job,
        executor: &Executor,
    ) -> Result<Meta> {
        self.check(program)?;
        if !step.takes_previous() {
            check_input(program, &step.input.clone().into()).await?;
        }
        let job = Job {
            relations: Relations { pass_for: step.pass_for.clone(), ..Relations::default() },
            ..job.clone()
        };
        let meta = self.settle(program, &job, executor).await?;
        if !step.reply && meta.mode == Mode::Prompt {
            return Err(Error::new(
                ErrorKind::NobodyToAsk,
                "a step that is sent has nobody to ask, so it cannot use the mode `prompt`",
            )
            .with_help("choose the mode `always` or `never`, or wait for its reply"));
        } else if !step.reply && job.unrecorded {
            return Err(Error::invalid("a step that is sent is a task, so it must be recorded")
                .with_help("let the flow be recorded, or wait for its reply"));
        }
        meta.mode.check(&*executor.prompts)?;
        self.admit_as(program, Role::Program, executor).await.map(|_| meta)
    }

    /// Steps that ended before a crash give their stored endings again.
    pub(super) async fn resume_flow(
        &self,
        task: &Task,
        meta: &Meta,
        executor: &Executor,
    ) -> Result<Outcome> {
        let steps = meta.relations.flow.iter().flat_map(|plan| &plan.steps);
        let programs = steps
            .enumerate()
            .map(|(number, step)| task.program(number, step))
            .collect::<Result<Vec<_>>>()?;
        self.execute_flow(
            Some(task),
            meta,
            &Flow::new(task.input()?, programs.len())?,
            &programs,
            executor,
        )
        .await
    }

    async fn execute_flow(
        &self,
        task: Option<&Task>,
        meta: &Meta,
        flow: &Flow,
        programs: &[Program],
        executor: &Executor,
    ) -> Result<Outcome> {
        let plan = meta
            .relations
            .flow
            .as_ref()
            .ok_or_else(|| Error::invalid("this task is not a flow"))?;
        let has_tests =
            programs.iter().any(|program| program.ceiling().whitelist.covers(&Entry::Tests));
        let tester = match meta.workspace.as_ref().filter(|_| has_tests) {
            Some(root) => {
                let workspace = Arc::new(Workspace::open(root, &self.settings().home)?);
                Some(
                    self.tester(
                        task,
                        meta,
                        &workspace,
                        self.level_for("the flow", meta.unconfined).await?,
                    )
                    .await?,
                )
            }
            None => None,
        };
        let parent = Parent { task: task.cloned(), budget: Budget::new(meta.limits), tester };
        let executor = &executor.clone().cancel_on(executor.cancel.child_token());
        let watch = async {
            cancelled_elsewhere(task).await;
            executor.cancel.cancel();
            std::future::pending().await
        };
        let going = Going { host: self, parent: &parent, plan, executor };
        let (mut outcome, has_ended) = tokio::select! {
            biased;
            never = watch => never,
            ended = going.through(flow, programs) => ended,
        };
        outcome.spend.time_ms = parent.budget.spend().time_ms;
        outcome.task = task.map(|task| task.id.clone());
        if let Some(task) = task.filter(|_| has_ended) {
            let is_quiet = outcome.files.is_empty() && outcome.effects.is_empty();
            task.record(
                &outcome,
                if is_quiet { Durability::Unsynced } else { Durability::Synced },
            )?;
        }
        Ok(outcome)
    }
}

struct Going<'a> {
    host: &'a Host,
    parent: &'a Parent,
    plan: &'a FlowPlan,
    executor: &'a Executor,
}

impl Going<'_> {
    /// Also says whether the flow has ended: one that a full disk stopped can be attached again.
    async fn through(&self, flow: &Flow, programs: &[Program]) -> (Outcome, bool) {
        let mut whole = Outcome::done(Value::Null);
        // A step that is sent makes the previous reply null, and leaves the last one as it was.
        let (mut entries, mut last, mut was_sent, mut has_ended) =
            (Vec::new(), Value::Null, false, true);
        for (number, (step, program)) in flow.steps.iter().zip(programs).enumerate() {
            if self.executor.last_step.is_some_and(|last| number > last) {
                has_ended = false;
                break;
            }
            self.executor.tell(Event::Step(number, programs.len(), program.name()));
            let taken =
                self.take(number, step, program, if was_sent { &Value::Null } else { &last }).await;
            has_ended = !taken.as_ref().is_err_and(|fault| fault.kind() == ErrorKind::Io);
            was_sent = matches!(taken, Ok(None));
            let Some(ended) = taken.unwrap_or_else(|fault| Some(Halt::Broken(fault).into())) else {
                entries.push(json!({ "subject": step.subject, "sent": true }));
                continue;
            };
            gather(&mut whole, &ended);
            if let Some(why) = ended.why() {
                let error = Some(format!("step {number} stopped the flow: {why}"));
                let Outcome { state, stop, incomplete, fell_back, limit, .. } = ended;
                whole = Outcome {
                    state,
                    stop,
                    incomplete,
                    fell_back,
                    limit,
                    error,
                    failed_step: Some(number),
                    ..whole
                };
                break;
            }
            entries.push(entry(step, &ended, step.keep && !self.plan.only_last));
            last = ended.output;
        }
        whole.reply = (self.plan.only_last && whole.stop == Stop::Done).then_some(last);
        (Outcome { steps: Some(entries), ..whole }, has_ended)
    }

    /// `None` for a step that was sent.
    async fn take(
        &self,
        number: usize,
        step: &FlowStep,
        program: &Program,
        previous: &Value,
    ) -> Result<Option<Outcome>> {
        let (key, meta) = (number.to_string(), &self.plan.steps[number]);
        let is_new = self.parent.earlier_child(&key)?.is_none();
        let halt = self.parent.budget.check().err().or(self
            .executor
            .cancel
            .is_cancelled()
            .then_some(Halt::Cancelled));
        if let Some(halt) = halt.filter(|_| is_new) {
            return Ok(Some(halt.into()));
        }
        let input = step.input_after(previous)?;
        match step.reply {
            true => self
                .host
                .run_child(self.parent, &key, meta, program, &input, self.executor)
                .await
                .map(Some),
            false => self.send(number, program, &input).await.map(|()| None),
        }
    }

    /// Nothing can be taken back from a detached task, so its share of the budget is set aside now.
    async fn send(&self, number: usize, program: &Program, input: &Input) -> Result<()> {
        let (key, meta, budget) =
            (number.to_string(), &self.plan.steps[number], &self.parent.budget);
        let steps_left = (self.plan.steps.len() - number) as u64;
        let mut share = Limits::default().with(Limit::Time, budget.time_left().as_millis() as u64);
        let capped = || SUMMED.into_iter().filter(|limit| self.plan.caps.stated(*limit).is_some());
        for limit in capped() {
            share = share.with(limit, budget.left(limit) / steps_left);
        }
        let meta = Meta { limits: meta.limits.lowered_by(&share), ..meta.clone() };
        let _ = capped().try_for_each(|limit| budget.charge(limit, meta.limits.get(limit)));
        let task = match self.parent.earlier_child(&key)? {
            Some(task) => Some(task),
            None => {
                check_input(program, input).await?;
                self.host.beget(self.parent, &key, &meta, program, input)?.map(|(task, _lock)| task)
            }
        };
        task.map_or(Ok(()), |task| match &self.executor.detach {
            Some(detach) => detach(&task.id),
            None => {
                tokio::spawn(attach_unattended(self.host.clone(), task.id));
                Ok(())
            }
        })
    }
}

/// Boxed, since attaching can itself run a flow.
fn attach_unattended(
    host: Host,
    task: String,
) -> std::pin::Pin<Box<dyn Future<Output = ()> + Send>> {
    // How it ends is in the task's own record.
    Box::pin(async move { drop(host.attach(&task, &Executor::new()).await) })
}

/// Adds what a step used and left to the flow's. A pass stands only if no later step changes anything.
fn gather(whole: &mut Outcome, step: &Outcome) {
    whole.spend += step.spend;
    whole.log_cut |= step.log_cut;
    whole
        .denied
        .extend(step.denied.iter().take(100usize.saturating_sub(whole.denied.len())).cloned());
    whole.effects.extend(step.effects.iter().cloned());
    whole.files.extend(step.files.iter().cloned());
    whole.files.sort();
    whole.files.dedup();
    if step.verdict.is_some() || !step.files.is_empty() || !step.effects.is_empty() {
        (whole.verdict, whole.statement) = (step.verdict.clone(), step.statement.clone());
    }
}

fn entry(step: &FlowStep, ended: &Outcome, keep: bool) -> Value {
    let mut entry = match keep {
        true => json!({ "subject": step.subject, "reply": ended.output }),
        false => {
            json!({ "subject": step.subject, "kept": false, "bytes": compact_size(&ended.output) })
        }
    };
    ended.fell_back.iter().for_each(|line| entry["fell_back"] = json!(line));
    ended.verdict.iter().for_each(|verdict| entry["verdict"] = json!(verdict));
    entry
}
