//! Verdicts with no guest, and the statements that carry a pass out of its run.

use super::host::Host;
use super::job::{Executor, Job};
use crate::capabilities::files::workspace;
use crate::capabilities::files::workspace::Workspace;
use crate::capabilities::test_runs::snapshot::Walk;
use crate::capabilities::test_runs::{Baseline, Tester};
use crate::gate::Run;
use crate::gate::budget::Budget;
use crate::rules::card::Confinement;
use crate::rules::ceiling::Whitelist;
use crate::rules::digest::Digest;
use crate::rules::error::{Error, ErrorKind, Result};
use crate::rules::evidence::IgnoreRules;
use crate::rules::evidence::{Counts, Failure};
use crate::rules::limits::Limit;
use crate::rules::outcome::{Halt, Outcome};
use crate::rules::text::some_of;
use crate::rules::verdict::{Receipt, Verdict};
use crate::store::meta::Meta;
use crate::store::statement;
use crate::store::statement::{Attribution, Key, PublicKey, Statement};
use crate::store::tasks::Task;
use crate::system::disk;
use crate::system::threads::off_thread;
use serde_json::Value;
use std::path::Path;
use std::sync::Arc;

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
    /// How they were confined.
    pub confinement: Confinement,
    /// For a pass, the signed statement: a DSSE envelope.
    pub statement: Option<Value>,
}

/// What a statement may admit to and still be accepted.
#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub struct Leniency {
    /// Tests that changed during the task.
    pub changed_tests: bool,
    /// Tests that ran unconfined, or with the network open.
    pub unconfined: bool,
}

impl Host {
    /// Runs the tests of the job's workspace, within the job's limits and test options. With a `base`,
    /// the tests must be those of that git commit. With no time limit they get an hour.
    pub async fn verify(
        &self,
        job: &Job,
        base: Option<&str>,
        executor: &Executor,
    ) -> Result<Verification> {
        let level = self.level_for("testing", job.unconfined).await?;
        let workspace = Arc::new(Workspace::open(&job.workspace()?, &self.settings().home)?);
        let (settings, options, base) =
            (self.services().settings.clone(), job.tests.clone(), base.map(str::to_owned));
        let tester = off_thread(move || {
            Baseline::take(&workspace, &settings, &options, base.as_deref())
                .map(|baseline| Tester::new(baseline, workspace, settings, options, level))
        })
        .await?;

        let budget = Budget::new(
            job.limits.with(Limit::Time, job.limits.stated(Limit::Time).unwrap_or(3_600_000)),
        );
        let nothing_more = Whitelist::default();
        let ran = executor
            .cancel
            .run_until_cancelled(budget.within(tester.run(&[], &nothing_more, &[], &budget)))
            .await;
        let execution = Arc::new(
            ran.unwrap_or_else(|| Err(budget.halt(Halt::Cancelled))).unwrap_or_else(|halt| {
                let mut execution = tester.blank();
                execution.unavailable = Outcome::from(halt).incomplete;
                execution
            }),
        );
        let verdict = Verdict::issue(Run::fresh_id(), Some(&execution), None);
        let statement = if let Verdict::Pass(receipt) = &verdict {
            Some(self.sign(receipt, &tester.baseline, None)?)
        } else {
            None
        };
        Ok(Verification {
            verdict,
            plan: execution.plan.clone(),
            counts: execution.counts,
            failures: execution.failures.clone(),
            confinement: level,
            statement,
        })
    }

    /// The plan and the tests are fixed at a task's first attach, and read back at any later one.
    pub(super) async fn tester(
        &self,
        task: Option<&Task>,
        meta: &Meta,
        workspace: &Arc<Workspace>,
        level: Confinement,
    ) -> Result<Arc<Tester>> {
        let (workspace, settings, options) =
            (workspace.clone(), self.services().settings.clone(), meta.tests.clone());
        let file = task.map(Task::baseline);
        off_thread(move || {
            let baseline = match file.as_deref().map(disk::load).transpose()?.flatten() {
                Some(baseline) => baseline,
                None => {
                    let baseline = Baseline::take(&workspace, &settings, &options, None)?;
                    file.iter().try_for_each(|file| {
                        disk::replace(file, &disk::encode(&baseline), disk::Durability::Unsynced)
                    })?;
                    baseline
                }
            };
            Ok(Tester::new(baseline, workspace, settings, options, level))
        })
        .await
    }

    /// Only a receipt can be signed, and a statement is never accepted back as one.
    pub(super) fn sign(
        &self,
        receipt: &Receipt,
        baseline: &Baseline,
        program: Option<Attribution>,
    ) -> Result<Value> {
        let execution = receipt.execution();
        Ok(Key::of(&self.settings().home)?.sign(&Statement {
            workspace: execution.workspace.parse().map_err(Error::invalid)?,
            ignore_rules: baseline.rules.clone(),
            program,
            plan: execution.plan.clone(),
            counts: execution.counts,
            base: baseline.commit.clone(),
            changed_tests: execution.changed_tests.clone(),
            confinement: execution.confinement,
            network: execution.network,
            evidence_ref: receipt.evidence_ref(),
            issued: disk::now(),
        }))
    }

    /// The public half of this home's signing key.
    pub fn public_key(&self) -> Result<PublicKey> {
        Ok(Key::of(&self.settings().home)?.public())
    }

    /// The digest of a workspace as a statement would give it now.
    pub fn digest(&self, dir: &Path) -> Result<Digest> {
        self.digest_under(dir, None)
    }

    fn digest_under(&self, dir: &Path, frozen: Option<&IgnoreRules>) -> Result<Digest> {
        let (home, wanted) = (&self.settings().home, &|| true);
        let workspace = &Workspace::open(&workspace::locate(dir)?, home)?;
        let snapshot = Walk { workspace, frozen, with_ignored: false, wanted }.take();
        snapshot
            .and_then(|snapshot| snapshot.digest(workspace, &home.cache, wanted))
            .map_err(Error::io("digest", dir))
    }

    /// Checks, offline, that `key` signed the statement in a file, and that it still describes `dir`.
    /// A statement that is readable and not accepted gives [`ErrorKind::Conflict`].
    pub fn check_statement(
        &self,
        file: &Path,
        key: &PublicKey,
        dir: &Path,
        leniency: Leniency,
    ) -> Result<Statement> {
        let statement =
            statement::open(&file.display().to_string(), &disk::read_up_to(file, 32 << 20)?, key)?;
        let rejected =
            |why: String, help: &str| Err(Error::new(ErrorKind::Conflict, why).with_help(help));
        if !statement.changed_tests.is_empty() && !leniency.changed_tests {
            rejected(
                format!(
                    "the tests passed only after these changed: {}",
                    some_of(&statement.changed_tests)
                ),
                "read those changes, then pass --allow-test-changes",
            )
        } else if (statement.confinement == Confinement::None || statement.network)
            && !leniency.unconfined
        {
            rejected(
                "the tests ran unconfined, or with the network open".into(),
                "if you trust the code that ran, pass --allow-unconfined",
            )
        } else if self.digest_under(dir, Some(&statement.ignore_rules))? != statement.workspace {
            rejected(
                format!("{} is not the workspace that was tested", dir.display()),
                "name the right folder with --dir, or run the tests again; a file saved in the workspace afterwards changes it",
            )
        } else {
            Ok(statement)
        }
    }
}
