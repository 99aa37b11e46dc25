//! Test runs and verdicts, for the WIT, the generalist and `verify` alike.

use super::plan_run::LONGEST_OUTPUT;
use super::subject::Subject;
use super::tester::{TestOrder, Tester};
use crate::capabilities::belt_tool::{Argument, Arguments, BeltTool, ToolSpec};
use crate::capabilities::bounds::at_most;
use crate::capabilities::files::Files;
use crate::capabilities::shell::Shell;
use crate::gate::budget::Budget;
use crate::gate::fault::Fault;
use crate::gate::{Gate, Permit};
use crate::rules::call::Call;
use crate::rules::entry::Entry;
use crate::rules::evidence::Execution;
use crate::rules::grounds::{Cause, Grounds};
use crate::rules::outcome::Halt;
use crate::rules::text::shorten_middle;
use crate::rules::verdict::{RunId, Verdict};
use crate::system::threads::lock;
use async_trait::async_trait;
use std::collections::HashSet;
use std::sync::{Arc, Mutex};

const LONGEST_SELECTION: usize = 20_000;
const MOST_RULINGS_KNOWN: usize = 100_000;
const FAILURES_FOR_THE_MODEL: usize = 10;
const OUTPUT_FOR_THE_MODEL: usize = 6000;

const TOOL: ToolSpec = ToolSpec {
    name: "tests",
    does: "Run all the workspace's tests, or those whose name contains `only`. \
        The last run of all of them gives the verdict, so change nothing after it.",
    opened_by: |entry| *entry == Entry::Tests,
    arguments: &[Argument::text("only").optional()],
};

/// Which tests run. Only a run of all of them can be a pass.
pub enum Selection {
    All,
    Named(Vec<String>),
    /// A command line of the guest's own.
    Command(String),
}

pub struct TestRuns {
    run: RunId,
    /// `None` if the whitelist has no `tests`, and in a replay.
    tester: Option<Arc<Tester>>,
    shell: Shell,
    files: Files,
    /// The host's own record of each test run. A guest holds only its position here.
    executions: Mutex<Vec<Arc<Execution>>>,
    submitted: Mutex<Option<Verdict>>,
    /// Digests of the rulings that the host gave a guest, which alone it prints as its own.
    issued: Mutex<HashSet<blake3::Hash>>,
}

fn check_names(names: &[String]) -> Result<(), Fault> {
    if names.is_empty() {
        return Err(Fault::failed("no test was named"));
    }
    at_most("the selection", &(names.join(" ") + " "), LONGEST_SELECTION)?;
    // A runner would take these for an option, or for a file of options.
    let is_unsafe = |name: &String| name.is_empty() || name.starts_with(['-', '@']);
    if names.iter().any(|name| is_unsafe(name) || name.contains('\0')) {
        return Err(Fault::failed(
            "a test's name is not empty, and does not begin with `-` or `@`",
        ));
    }
    Ok(())
}

impl TestRuns {
    pub fn new(tester: Option<Arc<Tester>>, shell: Shell, files: Files) -> Self {
        Self {
            run: RunId::fresh(),
            tester,
            shell,
            files,
            executions: Mutex::default(),
            submitted: Mutex::default(),
            issued: Mutex::default(),
        }
    }

    fn tester(&self) -> Result<&Arc<Tester>, Fault> {
        self.tester.as_ref().ok_or_else(|| Fault::failed("this task has no test plan"))
    }

    /// Runs tests, and gives the frozen record with its number in this task.
    pub async fn run(
        &self,
        gate: &Gate,
        selection: &Selection,
    ) -> Result<(usize, Arc<Execution>), Fault> {
        let call = match selection {
            Selection::All => Call::Tests { named: Vec::new(), command: None },
            Selection::Named(names) => {
                check_names(names)?;
                Call::Tests { named: names.clone(), command: None }
            }
            Selection::Command(line) => {
                at_most("the selection", &format!("{line} "), LONGEST_SELECTION)?;
                Call::Tests { named: Vec::new(), command: Some(line.clone()) }
            }
        };
        let variables = self.shell.variables(gate).await?;
        let effect = |permit| self.execute(permit, gate, selection, variables);
        let execution = Arc::new(self.files.lend(gate, gate.pass(call, effect)).await?);
        let mut executions = lock(&self.executions);
        executions.push(execution.clone());
        Ok((executions.len() - 1, execution))
    }

    async fn execute(
        &self,
        permit: Permit,
        gate: &Gate,
        selection: &Selection,
        variables: Vec<(String, String)>,
    ) -> Result<Execution, Fault> {
        let tester = self.tester()?;
        let names = match selection {
            Selection::All => &[],
            Selection::Named(names) => names.as_slice(),
            Selection::Command(line) => {
                let finished = self.shell.run_as_tests(permit, gate, line, variables).await?;
                let mut execution = tester.blank();
                let printed = finished.stdout + &finished.stderr;
                execution.output = shorten_middle(&printed, LONGEST_OUTPUT).into();
                execution.unproven = Some("the guest chose the command".into());
                if finished.status != 0 {
                    execution.red = Some(format!("the command exited with {}", finished.status));
                }
                return Ok(execution);
            }
        };
        let budget = gate.budget();
        let subject = match Subject::of(tester.real_files(), &self.files, budget).await {
            Ok(subject) => subject,
            Err(why) => {
                let unavailable = Some(format!("the tests could not be run: {why}"));
                return Ok(Execution { unavailable, ..tester.blank() });
            }
        };
        let order = TestOrder {
            subject: &subject,
            named: names,
            whitelist: gate.whitelist(),
            variables: &variables,
            budget,
        };
        Ok(Box::pin(tester.run(&permit, &order)).await)
    }

    /// How the files, as the run now sees them, differ from what an execution tested.
    async fn drift(
        &self,
        tester: &Arc<Tester>,
        execution: &Execution,
        budget: &Arc<Budget>,
    ) -> Option<Grounds> {
        match Subject::of(tester.real_files(), &self.files, budget).await {
            Ok(subject) => tester.drift(&subject, execution, budget).await,
            Err(why) => Some(Grounds::new(Cause::EvidenceUnavailable, &why.to_string())),
        }
    }

    /// Issues a verdict from the host's own record. The guest supplies only which one.
    pub async fn verdict(&self, gate: &Gate, number: Option<usize>) -> Result<Verdict, Halt> {
        let Some(number) = number else {
            return Ok(Verdict::indeterminate(Cause::NoExecutionHandle, "no test run was given"));
        };
        let Some(execution) = lock(&self.executions).get(number).cloned() else {
            let why = "this task has no such test run";
            return Ok(Verdict::indeterminate(Cause::EvidenceUnavailable, why));
        };
        if let Err(Fault::Halt(halt)) = self.files.settle(gate) {
            return Err(halt);
        }
        let effect = |_| self.drift_if_it_matters(gate, &execution);
        match gate.pass(Call::Verdict { execution: number }, effect).await {
            Ok(drift) => Ok(Verdict::issue(self.run, &execution, drift)),
            Err(Fault::Halt(halt)) => Err(halt),
            Err(fault) => {
                Ok(Verdict::indeterminate(Cause::EvidenceUnavailable, &fault.to_string()))
            }
        }
    }

    async fn drift_if_it_matters(
        &self,
        gate: &Gate,
        execution: &Execution,
    ) -> Result<Option<Grounds>, Fault> {
        if execution.objection().is_some() {
            return Ok(None);
        }
        Ok(self.drift(self.tester()?, execution, gate.budget()).await)
    }

    /// Call this for each verdict that a guest is given.
    pub fn note_issued(&self, verdict: &Verdict) {
        let mut issued = lock(&self.issued);
        if issued.len() < MOST_RULINGS_KNOWN {
            issued.insert(blake3::hash(verdict.ruling().to_string().as_bytes()));
        }
    }

    /// Grounds that the host did not issue are marked as the guest's.
    pub fn attribute(&self, verdict: Verdict) -> Verdict {
        let digest = blake3::hash(verdict.ruling().to_string().as_bytes());
        match verdict {
            _ if lock(&self.issued).contains(&digest) => verdict,
            Verdict::Pass(_) => verdict,
            Verdict::Fail(grounds) => Verdict::Fail(grounds.declared()),
            Verdict::Indeterminate(grounds) => Verdict::Indeterminate(grounds.declared()),
        }
    }

    /// Makes this the run's verdict, in place of any earlier one.
    pub fn submit(&self, verdict: Verdict) {
        *lock(&self.submitted) = Some(verdict);
    }

    pub fn take_submitted(&self) -> Option<Verdict> {
        lock(&self.submitted).take()
    }

    /// The run's verdict, with a pass checked against the workspace as it is now.
    pub async fn final_verdict(&self, budget: &Arc<Budget>) -> Option<Verdict> {
        let tester = self.tester.as_ref()?;
        let verdict = self.take_submitted()?;
        let Verdict::Pass(receipt) = &verdict else { return Some(verdict) };
        let drift = self.drift(tester, receipt.execution(), budget).await;
        Some(Verdict::issue(self.run, receipt.execution(), drift))
    }
}

#[async_trait]
impl BeltTool for TestRuns {
    fn spec(&self) -> &'static ToolSpec {
        &TOOL
    }

    async fn use_tool(&self, gate: &Gate, arguments: &Arguments) -> Result<String, Fault> {
        let selection = match arguments.text("only") {
            "" => Selection::All,
            name => Selection::Named(vec![name.to_owned()]),
        };
        let (number, execution) = self.run(gate, &selection).await?;
        let mut answer = format!("{}\n", execution.counts);
        if matches!(selection, Selection::All) {
            let verdict = self.verdict(gate, Some(number)).await?;
            answer += &format!("verdict: {}\n", verdict.ruling());
            self.submit(verdict);
        }
        for failure in execution.failures.iter().take(FAILURES_FOR_THE_MODEL) {
            answer += &format!("\nFAILED {}\n{}\n", failure.name, failure.output);
        }
        if execution.failures.is_empty() && execution.objection().is_some() {
            answer += &shorten_middle(&execution.output, OUTPUT_FOR_THE_MODEL);
        }
        Ok(answer)
    }
}
