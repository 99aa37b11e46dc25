//! A verdict with no guest: the operator has the host run a workspace's tests.

use super::executor::Executor;
use super::job::Job;
use super::services::Services;
use super::statements;
use crate::capabilities::files::Files;
use crate::capabilities::files::workspace::Workspace;
use crate::capabilities::shell::Shell;
use crate::capabilities::test_runs::{Base, Baseline, Selection, TestRuns, Tester};
use crate::gate::fault::Fault;
use crate::gate::{Gate, Gatekeeper};
use crate::rules::confinement::Confinement;
use crate::rules::entry::Entry;
use crate::rules::error::Result;
use crate::rules::evidence::{Counts, Execution, Failure, Findings};
use crate::rules::limits::Limit;
use crate::rules::outcome::Halt;
use crate::rules::verdict::{RunId, Verdict};
use crate::system::threads::off_thread;
use serde_json::Value;
use std::sync::Arc;

const USUAL_TIME_MS: u64 = 3_600_000;

/// What came of running a workspace's tests with no guest.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Verification {
    /// The verdict.
    pub verdict: Verdict,
    /// The suites that were found.
    pub plan: Vec<String>,
    /// How their tests ended.
    pub counts: Counts,
    /// The first that failed.
    pub failures: Vec<Failure>,
    /// What was added, and what the host did not see.
    pub findings: Findings,
    /// How the tests, if they changed, fall short of the base's.
    pub changed_tests: Vec<String>,
    /// How they were confined.
    pub confinement: Confinement,
    /// For a pass, the signed statement: a DSSE envelope.
    pub statement: Option<Value>,
}

pub async fn verify(
    services: &Services,
    job: &Job,
    base: Option<&str>,
    executor: &Executor,
) -> Result<Verification> {
    let level = services.confinement_for("testing", job.unconfined).await?;
    let workspace = Arc::new(Workspace::open(&job.workspace()?, services.home())?);
    let settings = services.settings.clone();
    let options = job.tests.clone();
    let base = base.map(str::to_owned);
    let tester = off_thread(move || -> Result<_> {
        let base = base.as_deref().map_or(Base::None, Base::Commit);
        let baseline = Baseline::take(&workspace, &settings, &options, base)?;
        Ok(Tester::new(baseline, workspace, settings, options, level))
    })
    .await?;

    let time = job.limits.stated(Limit::Time).unwrap_or(USUAL_TIME_MS);
    let limits = job.limits.with(Limit::Time, time);
    let gate = Gatekeeper::operators_gate(vec![Entry::Tests].into(), limits);
    let execution = match run_tests(services, &gate, &tester, executor).await {
        Ok(execution) => execution,
        Err(fault) => Arc::new(Execution { unavailable: Some(fault.explain()), ..tester.blank() }),
    };
    let verdict = Verdict::issue(RunId::fresh(), &execution, None);
    let mut statement = None;
    if let Verdict::Pass(receipt) = &verdict {
        statement = Some(statements::sign(services.home(), receipt, &tester.baseline, None)?);
    }
    Ok(Verification {
        verdict,
        plan: execution.plan.clone(),
        counts: execution.counts,
        failures: execution.failures.clone(),
        findings: execution.findings.clone(),
        changed_tests: execution.changed_tests.clone(),
        confinement: level,
        statement,
    })
}

async fn run_tests(
    services: &Services,
    gate: &Gate,
    tester: &Arc<Tester>,
    executor: &Executor,
) -> Result<Arc<Execution>, Fault> {
    let no_shell = Shell::new(services.settings.clone(), Files::new(None), None, None);
    let test_runs = TestRuns::new(Some(tester.clone()), no_shell, Files::new(None));
    let running = gate.budget().within(test_runs.run(gate, &Selection::All));
    let Some(ran) = executor.cancel.run_until_cancelled(running).await else {
        return Err(gate.budget().halt(Halt::Cancelled).into());
    };
    let (_, execution) = ran??;
    Ok(execution)
}
