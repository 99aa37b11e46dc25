//! `call:PROGRAM`: running another saved program, within the caller's ceiling and budget.

use super::belt_tool::{Argument, Arguments, BeltTool, ToolSpec};
use super::bounds::at_most;
use super::files::Files;
use super::files::drafts::Draft;
use super::scripted::ScriptedResults;
use super::test_runs::Tester;
use crate::gate::fault::Fault;
use crate::gate::{Gate, Permit};
use crate::rules::call::Call;
use crate::rules::entry::Entry;
use crate::rules::manifest::LONGEST_NAME;
use crate::rules::outcome::Outcome;
use crate::rules::path::WorkPath;
use crate::system::threads::lock;
use async_trait::async_trait;
use serde_json::{Value, json};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

const TOOL: ToolSpec = ToolSpec {
    name: "call",
    does: "Run another saved program with an input, and get its output.",
    opened_by: |entry| matches!(entry, Entry::Call(_)),
    arguments: &[Argument::text("program"), Argument::object("input").optional()],
};

/// Runs a callee. A live one is a task of its own, so that is implemented in `tasks/`.
#[async_trait]
pub trait Callees: Send + Sync {
    async fn run(&self, permit: Permit, gate: &Gate, callee: Callee<'_>) -> Result<Outcome, Fault>;
}

pub struct Callee<'a> {
    pub name: &'a str,
    /// JSON text, not yet checked.
    pub input: &'a str,
    /// It is the same when a recovered caller makes the same call again.
    pub key: String,
    /// The caller's, so that the tests are held to how the caller found them.
    pub tester: Option<Arc<Tester>>,
}

/// The files that one callee left changed.
pub struct CalleeChanges {
    /// `None` if it was not recorded, and so cannot be undone.
    pub task: Option<String>,
    pub files: Vec<WorkPath>,
}

pub struct Programs {
    /// `None` if the whitelist has no `call:` entry.
    callees: Option<Box<dyn Callees>>,
    tester: Option<Arc<Tester>>,
    files: Files,
    /// The run's, which its callees share.
    draft: Option<Arc<Draft>>,
    calls_made: AtomicUsize,
    changes: Mutex<Vec<CalleeChanges>>,
}

impl Programs {
    pub fn new(
        callees: Option<Box<dyn Callees>>,
        tester: Option<Arc<Tester>>,
        files: Files,
        draft: Option<Arc<Draft>>,
    ) -> Self {
        Self {
            callees,
            tester,
            files,
            draft,
            calls_made: AtomicUsize::new(0),
            changes: Mutex::default(),
        }
    }

    pub async fn call(&self, gate: &Gate, name: &str, input: &str) -> Result<Value, Fault> {
        at_most("the program's name", name, LONGEST_NAME)?;
        let name = name.trim().to_lowercase();
        let digest = gate.digest(&[input.as_bytes()]);
        let number = self.calls_made.fetch_add(1, Relaxed) + 1;
        let key = format!("{number}-{name}-{digest}");
        let callee = Callee { name: &name, input, key, tester: self.tester.clone() };

        let mut was_run = false;
        let effect = |permit| {
            was_run = true;
            self.run(permit, gate, callee)
        };
        let call = Call::Program { name: name.clone(), digest };
        let outcome = self.files.lend(gate, gate.pass(call, effect)).await?;
        // A callee that runs spends from the caller's budget as it goes. One from the journal has
        // not.
        if !was_run {
            gate.budget().charge_earlier(outcome.spend)?;
            if let Some((draft, task)) = self.draft.as_ref().zip(outcome.task.as_ref()) {
                draft.add_part(task)?;
            }
        }
        gate.report_callee(&outcome);
        // One that only made folders has something to put back too.
        let has_changes = !outcome.files.is_empty() || outcome.spend.files > 0;
        if has_changes && outcome.applied != Some(false) {
            let changes =
                CalleeChanges { task: outcome.task.clone(), files: outcome.files.clone() };
            lock(&self.changes).push(changes);
        }
        match outcome.why() {
            Some(why) => Err(Fault::Failed(format!("{name} did not finish: {why}"))),
            None => Ok(outcome.output),
        }
    }

    async fn run(&self, permit: Permit, gate: &Gate, callee: Callee<'_>) -> Result<Outcome, Fault> {
        let Some(callees) = &self.callees else {
            return Err(Fault::failed("this run calls no program"));
        };
        let outcome = callees.run(permit, gate, callee).await?;
        // A pass is the callee's own.
        Ok(Outcome { verdict: None, statement: None, diff: None, ..outcome })
    }

    /// What the callees have changed since this was last called, oldest first.
    pub fn take_changes(&self) -> Vec<CalleeChanges> {
        std::mem::take(&mut lock(&self.changes))
    }
}

#[async_trait]
impl BeltTool for Programs {
    fn spec(&self) -> &'static ToolSpec {
        &TOOL
    }

    async fn use_tool(&self, gate: &Gate, arguments: &Arguments) -> Result<String, Fault> {
        let input = arguments.object("input").cloned().unwrap_or_default();
        let output = self.call(gate, arguments.text("program"), &json!(input).to_string()).await?;
        Ok(output.to_string())
    }
}

pub struct ScriptedCallees(pub ScriptedResults);

#[async_trait]
impl Callees for ScriptedCallees {
    async fn run(&self, _: Permit, _: &Gate, callee: Callee<'_>) -> Result<Outcome, Fault> {
        self.0.next(&format!("call:{}", callee.name)).map(Outcome::done)
    }
}
