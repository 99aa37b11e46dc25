//! Taking a flow's steps in order, and adding up what comes of them.

use crate::rules::error::{ErrorKind, Result};
use crate::rules::event::Event;
use crate::rules::flow::{Flow, FlowStep};
use crate::rules::json::compact_size;
use crate::rules::limits::{Limit, Limits};
use crate::rules::outcome::{Halt, MOST_LISTED, Outcome};
use crate::rules::program::Program;
use crate::store::tasks::Task;
use crate::store::tasks::meta::{FlowPlan, Meta};
use crate::system::threads::on_own_thread;
use crate::tasks::assignment::Parent;
use crate::tasks::children::{Child, earlier_child, run_child, spawn_child};
use crate::tasks::executor::Executor;
use crate::tasks::prepare::check_input;
use crate::tasks::resume::attach_child;
use crate::tasks::services::Services;
use serde_json::{Value, json};
use std::sync::Arc;

/// The limits that bound a sum, and so are shared out to a step that is sent.
const SUMMED: [Limit; 5] =
    [Limit::Tokens, Limit::Calls, Limit::Written, Limit::Files, Limit::Journal];

pub struct FlowRun<'a> {
    pub services: &'a Arc<Services>,
    pub parent: &'a Parent,
    pub plan: &'a FlowPlan,
    pub executor: &'a Executor,
}

#[derive(PartialEq)]
pub enum Progress {
    Ended,
    /// It stopped short, to be attached again.
    PutDown,
}

enum StepEnd {
    Ran(Box<Outcome>),
    /// It is a task of its own now, and the flow does not wait for it.
    Sent,
}

impl FlowRun<'_> {
    pub async fn take_steps(&self, flow: &Flow, programs: &[Program]) -> (Outcome, Progress) {
        let mut whole = Outcome::done(Value::Null);
        let mut progress = Progress::Ended;
        let mut entries = Vec::new();
        let mut last_reply = Value::Null;
        // A step that is sent gives the next one null, and leaves the last reply as it was.
        let mut was_sent = false;
        for (number, (step, program)) in flow.steps.iter().zip(programs).enumerate() {
            if self.executor.last_step.is_some_and(|last| number > last) {
                progress = Progress::PutDown;
                break;
            }
            self.executor.tell(Event::Step(number, programs.len(), program.name()));
            let previous = if was_sent { &Value::Null } else { &last_reply };
            let ended = match self.take_step(number, step, program, previous).await {
                Ok(StepEnd::Ran(outcome)) => *outcome,
                Ok(StepEnd::Sent) => {
                    was_sent = true;
                    entries.push(json!({ "subject": step.subject, "sent": true }));
                    continue;
                }
                Err(error) => {
                    // A failure of the machine, such as a full disk, may pass.
                    if error.kind() == ErrorKind::Io {
                        progress = Progress::PutDown;
                    }
                    Halt::Broken(error).into()
                }
            };
            was_sent = false;
            add_to_whole(&mut whole, &ended);
            if ended.why().is_some() {
                stop_at(&mut whole, number, ended);
                break;
            }
            entries.push(entry(step, &ended, step.keep && !self.plan.only_last));
            last_reply = ended.output;
        }
        if self.plan.only_last && whole.is_done() {
            whole.reply = Some(last_reply);
        }
        whole.steps = Some(entries);
        (whole, progress)
    }

    async fn take_step(
        &self,
        number: usize,
        step: &FlowStep,
        program: &Program,
        previous: &Value,
    ) -> Result<StepEnd> {
        let key = &number.to_string();
        // A step that has started is taken up whatever has happened since, so that it gets an
        // ending.
        let has_started = earlier_child(self.parent, key)?.is_some();
        if let Err(halt) = self.check_may_go_on()
            && !has_started
        {
            return Ok(StepEnd::Ran(Box::new(halt.into())));
        }
        let input = &step.input_after(previous)?;
        if step.reply {
            let child = Child { key, meta: &self.plan.steps[number], program, input };
            let outcome = run_child(self.services, self.parent, &child, self.executor).await?;
            return Ok(StepEnd::Ran(Box::new(outcome)));
        }
        self.send(&Child { key, meta: &self.set_share_aside(number), program, input }).await?;
        Ok(StepEnd::Sent)
    }

    fn check_may_go_on(&self) -> Result<(), Halt> {
        self.parent.budget.check()?;
        if self.executor.cancel.is_cancelled() {
            return Err(Halt::Cancelled);
        }
        Ok(())
    }

    /// Nothing can be taken back from a task that is sent, so its share of each limit that the
    /// operator gave the flow is charged now. Gives the step with that share for its limits.
    fn set_share_aside(&self, number: usize) -> Meta {
        let budget = &self.parent.budget;
        let steps_left = (self.plan.steps.len() - number) as u64;
        let mut capped = SUMMED.to_vec();
        capped.retain(|limit| self.plan.caps.stated(*limit).is_some());
        let mut share = Limits::default().with(Limit::Time, budget.time_left().as_millis() as u64);
        for &limit in &capped {
            share = share.with(limit, budget.left(limit) / steps_left);
        }
        let mut meta = self.plan.steps[number].clone();
        meta.limits = meta.limits.lowered_by(&share);
        for limit in capped {
            // If that spends the flow's budget, the next step's check says so.
            let _ = budget.charge(limit, meta.limits.get(limit));
        }
        meta
    }

    async fn send(&self, child: &Child<'_>) -> Result<()> {
        if let Some(task) = earlier_child(self.parent, child.key)? {
            return self.detach(task);
        }
        check_input(self.services, child.program, child.input, self.executor).await?;
        let Some((task, lock)) = spawn_child(self.services, self.parent, child)? else {
            return Ok(());
        };
        // Whoever attaches it needs the lock.
        drop(lock);
        self.detach(task)
    }

    fn detach(&self, task: Task) -> Result<()> {
        if let Some(detach) = &self.executor.detach {
            return detach(&task.id);
        }
        let services = self.services.clone();
        tokio::spawn(on_own_thread(async move {
            // How it ends is in the task's own record.
            let _ = attach_child(&services, &task, None, &Executor::new()).await;
        }));
        Ok(())
    }
}

/// Adds what a step used and left to the flow's.
fn add_to_whole(whole: &mut Outcome, step: &Outcome) {
    whole.spend += step.spend;
    whole.log_cut |= step.log_cut;
    whole.denied.extend_from_slice(&step.denied);
    whole.denied.truncate(MOST_LISTED);
    whole.effects.extend_from_slice(&step.effects);
    whole.sensitive.extend_from_slice(&step.sensitive);
    // An atomic step that did not land has changed nothing.
    if step.applied != Some(false) {
        whole.files.extend_from_slice(&step.files);
    }
    whole.files.sort();
    whole.files.dedup();
    // A pass stands only if no later step changes anything.
    if step.verdict.is_some() || !step.files.is_empty() || !step.effects.is_empty() {
        whole.verdict = step.verdict.clone();
        whole.statement = step.statement.clone();
    }
}

/// The flow ends as this step did.
fn stop_at(whole: &mut Outcome, number: usize, step: Outcome) {
    let why = step.why().unwrap_or_default();
    whole.error = Some(format!("step {number} stopped the flow: {why}"));
    whole.failed_step = Some(number);
    whole.state = step.state;
    whole.stop = step.stop;
    whole.incomplete = step.incomplete;
    whole.fell_back = step.fell_back;
    whole.limit = step.limit;
}

fn entry(step: &FlowStep, ended: &Outcome, keeps_reply: bool) -> Value {
    let mut entry = if keeps_reply {
        json!({ "subject": step.subject, "reply": ended.output })
    } else {
        json!({ "subject": step.subject, "kept": false, "bytes": compact_size(&ended.output) })
    };
    if let Some(sentence) = &ended.fell_back {
        entry["fell_back"] = json!(sentence);
    }
    if let Some(verdict) = &ended.verdict {
        entry["verdict"] = json!(verdict);
    }
    entry
}
