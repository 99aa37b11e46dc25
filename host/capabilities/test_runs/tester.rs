//! Running a task's tests, and recording the evidence that its verdict is issued from.

use super::baseline::Baseline;
use super::cache::Cache;
use super::comparison::Comparison;
use super::draft::TestDraft;
use super::file_kinds::is_test_path;
use super::held::Held;
use super::loaded::Loaded;
use super::plan::{self, Suite};
use super::plan_run::{LONGEST_OUTPUT, PlanRun};
use super::plan_runner::{PlanOrder, PlanRunner};
use super::snapshot::Walk;
use super::state::WorkspaceState;
use super::subject::Subject;
use super::version::Version;
use crate::capabilities::files::workspace::Workspace;
use crate::gate::Permit;
use crate::gate::budget::Budget;
use crate::rules::ceiling::Whitelist;
use crate::rules::confinement::Confinement;
use crate::rules::evidence::{Counts, Execution, Findings, bounded, tests_changed};
use crate::rules::grounds::{Cause, Grounds};
use crate::rules::test_options::TestOptions;
use crate::rules::text::{shorten_middle, some_of};
use crate::store::settings::Settings;
use crate::system::threads::{lock, off_thread};
use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Instant;

const NO_SUITES: &str = "no tests were found for cargo, pytest, unittest, Django, go test, jest, \
                         vitest, mocha, ava or node --test; --test-command names another runner";

/// The whitelist's variables may be data for tests, but never options for their runner.
const RUNNER_VARIABLE_PREFIXES: [&str; 17] = [
    "PYTEST_",
    "PYTHON",
    "DJANGO_SETTINGS",
    "NODE_",
    "NPM_",
    "npm_",
    "GO",
    "CARGO",
    "RUST",
    "VITEST",
    "JEST",
    "MOCHA_",
    "SUBHARNESS_",
    "LD_",
    "BASH_",
    "PATH",
    "HOME",
];

/// Runs one task's tests.
pub struct Tester {
    pub baseline: Baseline,
    runner: PlanRunner,
    /// Tests that have failed in this task, and so must not simply stop running.
    seen_failing: Mutex<BTreeSet<String>>,
}

/// What to test, and within what.
pub struct TestOrder<'a> {
    pub subject: &'a Arc<Subject>,
    /// Empty for the whole plan.
    pub named: &'a [String],
    pub whitelist: &'a Whitelist,
    pub variables: &'a [(String, String)],
    pub budget: &'a Arc<Budget>,
}

/// What is worked out before any test runs.
struct Preparation {
    own: Version,
    held: Held,
    plan: Vec<Suite>,
    doubts_bytecode: bool,
}

impl Tester {
    pub fn new(
        baseline: Baseline,
        workspace: Arc<Workspace>,
        settings: Arc<Settings>,
        options: TestOptions,
        level: Confinement,
    ) -> Arc<Self> {
        let runner = PlanRunner::new(workspace, settings, options, level);
        Arc::new(Self { baseline, runner, seen_failing: Mutex::default() })
    }

    /// A record of nothing yet.
    pub fn blank(&self) -> Execution {
        Execution {
            plan: self.baseline.plan.iter().map(Suite::to_string).collect(),
            counts: Counts::default(),
            failures: Vec::new(),
            output: String::new(),
            unavailable: None,
            red: None,
            unproven: None,
            changed_tests: Vec::new(),
            changes_permitted: self.runner.options.allow_changes,
            network: self.runner.opens_network(),
            workspace: String::new(),
            changed_meanwhile: false,
            confinement: self.runner.level,
            findings: Findings::default(),
        }
    }

    /// The real files, as what is tested.
    pub fn real_files(&self) -> Arc<Subject> {
        Subject::real(self.runner.workspace.clone())
    }

    /// Runs the whole plan, or the tests that a guest named.
    pub async fn run(self: &Arc<Self>, permit: &Permit, order: &TestOrder<'_>) -> Execution {
        let mut execution = self.blank();
        if let Err(why) = self.fill(&mut execution, permit, order).await {
            execution.unavailable = Some(format!("the tests could not be run: {why}"));
        }
        execution.output = shorten_middle(&execution.output, LONGEST_OUTPUT).into();
        execution
    }

    /// How the workspace differs now from what an execution tested.
    pub async fn drift(
        self: &Arc<Self>,
        subject: &Arc<Subject>,
        execution: &Execution,
        budget: &Arc<Budget>,
    ) -> Option<Grounds> {
        let now = match self.read_state(subject, budget).await {
            Ok(now) => now,
            Err(why) => {
                let why = format!("the workspace cannot be read: {why}");
                return Some(Grounds::new(Cause::EvidenceUnavailable, &why));
            }
        };
        let is_stale = now.digest != execution.workspace;
        // With the same digest, the only tests that can have changed since are ignored files.
        let mut changed = self.baseline.fingerprint.changes_to_ignored(&now.fingerprint);
        if is_stale {
            changed = self.baseline.fingerprint.changes(&now.fingerprint);
        }
        changed.retain(|path| {
            !execution.changed_tests.contains(path)
                && !execution.findings.edited_tests.contains(path)
        });
        if !changed.is_empty() && !self.runner.options.allow_changes {
            return Some(tests_changed(&changed));
        }
        if !changed.is_empty() || is_stale {
            let why = "the workspace changed after the tests ran";
            return Some(Grounds::new(Cause::EvidenceStale, why));
        }
        None
    }

    /// What has been recorded by the time of an error stays in `execution`.
    async fn fill(
        self: &Arc<Self>,
        execution: &mut Execution,
        permit: &Permit,
        order: &TestOrder<'_>,
    ) -> io::Result<()> {
        let TestOrder { subject, named, whitelist, budget, .. } = *order;
        let state = self.read_state(subject, budget).await?;
        let Preparation { own, held, plan, doubts_bytecode } = self.prepare(subject, &state).await;
        execution.plan = plan.iter().map(Suite::to_string).collect();
        execution.workspace = state.digest.clone();
        let order = PlanOrder {
            permit,
            subject,
            state: &state,
            version: &own,
            plan: &plan,
            named,
            whitelist,
            variables: &self.variables(order.variables),
            doubts_bytecode,
            timeout: None,
            budget,
        };

        let began = Instant::now();
        let (run, draft) = self.runner.run(order).await?;
        let own_time = began.elapsed();
        record_run(execution, &plan, &run);
        let mut changed = BTreeSet::new();
        if named.is_empty() {
            changed.extend(self.record_loaded(execution, order, &run, draft));
            let comparison = Comparison {
                runner: &self.runner,
                baseline: &self.baseline,
                order,
                own: &run,
                own_ran: run.results.ran(),
                own_time,
            };
            let seen_failing = lock(&self.seen_failing).clone();
            changed.extend(comparison.objections(execution, &held, &seen_failing).await?);
        } else {
            execution.unproven = Some("the guest chose which tests ran".into());
        }
        lock(&self.seen_failing).extend(run.results.names_to_run_again().map(str::to_owned));

        let after = self.read_state(subject, budget).await?;
        changed.extend(state.fingerprint.changes(&after.fingerprint));
        execution.changed_tests = bounded(changed);
        execution.changed_meanwhile = state.snapshot.stamp() != after.snapshot.stamp();
        Ok(())
    }

    async fn read_state(
        self: &Arc<Self>,
        subject: &Arc<Subject>,
        budget: &Arc<Budget>,
    ) -> io::Result<Arc<WorkspaceState>> {
        let tester = self.clone();
        let subject = subject.clone();
        let budget = budget.clone();
        off_thread(move || {
            let workspace = &*subject.workspace;
            let wanted = &|| budget.check().is_ok();
            let frozen = Some(&tester.baseline.rules);
            let mut snapshot = Walk { workspace, frozen, with_ignored: true, wanted }.take()?;
            subject.give_real_stamps(&mut snapshot.ignored);
            let cache = subject.cache_or(&tester.runner.settings.home.cache);
            Ok(Arc::new(WorkspaceState::of(workspace, snapshot, cache, wanted)?))
        })
        .await
    }

    async fn prepare(
        self: &Arc<Self>,
        subject: &Arc<Subject>,
        state: &Arc<WorkspaceState>,
    ) -> Preparation {
        let tester = self.clone();
        let subject = subject.clone();
        let state = state.clone();
        off_thread(move || {
            let baseline = &tester.baseline;
            let own = Version::own(&subject.workspace, &state.snapshot);
            let held = Held::of(baseline, &state, &own, &Cache::of(&tester.runner.settings.home));
            // New tests may be in a new suite. The base's plan still runs, on the held version.
            let mut plan = baseline.plan.clone();
            if !held.edited.is_empty() && !baseline.has_a_command() {
                plan = plan::find(&own.files, &own.paths);
            }
            let doubts_bytecode = baseline.doubts_bytecode(&subject.workspace, &state.snapshot);
            Preparation { own, held, plan, doubts_bytecode }
        })
        .await
    }

    fn variables(&self, whitelisted: &[(String, String)]) -> Vec<(String, String)> {
        let steers_a_runner =
            |name: &str| RUNNER_VARIABLE_PREFIXES.iter().any(|prefix| name.starts_with(prefix));
        let mut variables = whitelisted.to_vec();
        variables.retain(|(name, _)| !steers_a_runner(name));
        variables.extend(self.baseline.variables.clone());
        variables
    }

    /// Gives a sentence for each test that the tests' own command rewrote.
    fn record_loaded(
        &self,
        execution: &mut Execution,
        order: PlanOrder<'_>,
        run: &PlanRun,
        draft: TestDraft,
    ) -> Vec<String> {
        let state = order.state;
        let mut changed = BTreeSet::new();
        if let Some(base) = &self.baseline.files {
            for (path, file) in &state.listing {
                if base.get(path) != Some(file) {
                    changed.insert(PathBuf::from(path));
                }
            }
        }
        let loaded = Loaded {
            files: &run.loaded,
            changed: &changed,
            state,
            version: order.version,
            draft: &draft,
        };
        if execution.unproven.is_none() {
            execution.unproven = loaded.doubt();
        }
        // The host does not see what every command loads.
        if !self.baseline.has_a_command() {
            execution.findings.not_loaded =
                bounded(loaded.left_out().into_iter().map(Path::display));
        }
        let rewritten = loaded.rewritten();
        execution.findings.rewritten = bounded(&rewritten);
        let tests = rewritten.into_iter().filter(|path| is_test_path(path));
        tests.map(|path| format!("{path} was rewritten as the tests ran")).collect()
    }
}

fn record_run(execution: &mut Execution, plan: &[Suite], run: &PlanRun) {
    execution.counts = run.results.counts();
    execution.failures = run.results.failures();
    execution.output = run.output.clone();
    execution.unavailable = run.unavailable.clone();
    execution.red = run.red.clone();
    execution.unproven = run.unproven.clone();
    execution.findings.unread_steps = bounded(&run.unread_steps);
    if plan.is_empty() {
        execution.unavailable = Some(NO_SUITES.into());
    } else if run.results.is_empty() && run.red.is_none() && run.unproven.is_none() {
        let mut why = format!("{} found no tests", some_of(plan));
        if !run.unread_steps.is_empty() {
            why += " that the host can read; --test-command names a runner that writes JUnit";
        }
        execution.unavailable.get_or_insert(why);
    }
}
