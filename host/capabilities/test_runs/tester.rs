//! Running a task's tests, and recording the evidence that its verdict is issued from.

use super::baseline::Baseline;
use super::fingerprint::Fingerprint;
use super::plan::Suite;
use super::results::Results;
use super::runners::{Report, SuiteRun};
use super::snapshot::{Snapshot, Walk};
use super::subject::Subject;
use crate::capabilities::files::drafts::Overlay;
use crate::capabilities::files::workspace::{TemporaryFolder, Workspace};
use crate::capabilities::process::{self, Finished, Purpose, Reach, Setting, Toolchains};
use crate::gate::Permit;
use crate::gate::budget::Budget;
use crate::rules::ceiling::Whitelist;
use crate::rules::confinement::Confinement;
use crate::rules::evidence::{Counts, Execution, tests_changed};
use crate::rules::grounds::{Cause, Grounds};
use crate::rules::test_options::TestOptions;
use crate::rules::text::{shorten_middle, some_of};
use crate::store::settings::Settings;
use crate::system::threads::{lock, off_thread};
use std::collections::BTreeSet;
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

pub(super) const LONGEST_OUTPUT: usize = 32 << 10;
/// How much of a runner's output is quoted in a verdict's grounds.
const LONGEST_EXCERPT: usize = 1200;
const NO_SUITES: &str = "no tests were found for cargo, pytest, go test, jest, vitest or \
                         node --test; --test-command names another runner";

/// Runs one task's tests.
pub struct Tester {
    pub baseline: Baseline,
    workspace: Arc<Workspace>,
    settings: Arc<Settings>,
    options: TestOptions,
    level: Confinement,
    /// Runs of named tests share this home, and so their builds. No run that can pass uses it.
    shared_home: Mutex<Option<Arc<TemporaryFolder>>>,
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

/// The workspace at one moment.
struct WorkspaceState {
    snapshot: Snapshot,
    digest: String,
    fingerprint: Fingerprint,
}

/// What the suites of one run share.
struct Environment {
    reach: Reach,
    build_folder: PathBuf,
    /// The folder is removed when its last holder goes.
    _home: Arc<TemporaryFolder>,
}

impl Tester {
    pub fn new(
        baseline: Baseline,
        workspace: Arc<Workspace>,
        settings: Arc<Settings>,
        options: TestOptions,
        level: Confinement,
    ) -> Arc<Self> {
        Arc::new(Self {
            baseline,
            workspace,
            settings,
            options,
            level,
            shared_home: Mutex::default(),
            seen_failing: Mutex::default(),
        })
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
            changes_permitted: self.options.allow_changes,
            network: self.opens_network(),
            workspace: String::new(),
            changed_meanwhile: false,
            confinement: self.level,
        }
    }

    /// The real files, as what is tested.
    pub fn real_files(&self) -> Arc<Subject> {
        Subject::real(self.workspace.clone())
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
        let changed = self.baseline.fingerprint.changes(&now.fingerprint);
        if !changed.is_empty() && !self.options.allow_changes {
            return Some(tests_changed(&changed));
        }
        let has_new_change = changed.iter().any(|path| !execution.changed_tests.contains(path));
        if has_new_change || now.digest != execution.workspace {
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
        let TestOrder { subject, named, whitelist, variables, budget } = *order;
        let is_whole_plan = named.is_empty();
        let before = self.read_state(subject, budget).await?;
        let home =
            if is_whole_plan { Arc::new(TemporaryFolder::new()?) } else { self.shared_home()? };
        let environment = self.prepare_environment(permit, subject, home, whitelist)?;

        let mut results = Results::default();
        for suite in &self.baseline.plan {
            let run = SuiteRun::new(&subject.workspace, suite, named, &environment.build_folder)?;
            let command = match run.command(variables) {
                Ok(command) => command,
                Err(why) => {
                    keep_first(&mut execution.unavailable, format!("{suite}: {why}"));
                    continue;
                }
            };
            let reach = run.widen(&environment.reach);
            let finished = process::run(permit, &reach, command, budget.limits()).await?;
            let report = run.read(&finished, &before.fingerprint);
            record_exit(execution, suite, &finished, &report);
            record_doubts(execution, suite, &report);
            results.add_suite(report.tests);
        }
        self.record_results(execution, &results);

        let after = self.read_state(subject, budget).await?;
        let mut changed = BTreeSet::new();
        changed.extend(self.baseline.fingerprint.changes(&before.fingerprint));
        changed.extend(self.baseline.fingerprint.changes(&after.fingerprint));
        if is_whole_plan {
            changed.extend(self.tests_that_stopped_running(&before, &results));
        } else {
            execution.unproven = Some("the guest chose which tests ran".into());
        }
        lock(&self.seen_failing).extend(results.names_to_run_again().map(str::to_owned));

        execution.changed_tests = changed.into_iter().collect();
        execution.changed_meanwhile = before.snapshot.stamp() != after.snapshot.stamp();
        execution.workspace = before.digest;
        Ok(())
    }

    async fn read_state(
        self: &Arc<Self>,
        subject: &Arc<Subject>,
        budget: &Arc<Budget>,
    ) -> io::Result<WorkspaceState> {
        let tester = self.clone();
        let subject = subject.clone();
        let budget = budget.clone();
        off_thread(move || {
            let workspace = &*subject.workspace;
            let wanted = &|| budget.check().is_ok();
            let frozen = Some(&tester.baseline.rules);
            let mut snapshot = Walk { workspace, frozen, with_ignored: true, wanted }.take()?;
            subject.give_real_stamps(&mut snapshot.ignored);
            let digest = snapshot.digest(
                workspace,
                subject.cache_or(&tester.settings.home.cache),
                wanted,
            )?;
            let fingerprint = Fingerprint::of(workspace, &snapshot, wanted)?;
            Ok(WorkspaceState { snapshot, digest: digest.to_string(), fingerprint })
        })
        .await
    }

    fn shared_home(&self) -> io::Result<Arc<TemporaryFolder>> {
        let mut shared = lock(&self.shared_home);
        if let Some(home) = &*shared {
            return Ok(home.clone());
        }
        let home = Arc::new(TemporaryFolder::new()?);
        *shared = Some(home.clone());
        Ok(home)
    }

    fn prepare_environment(
        &self,
        permit: &Permit,
        subject: &Subject,
        home: Arc<TemporaryFolder>,
        whitelist: &Whitelist,
    ) -> io::Result<Environment> {
        let workspace = &*subject.workspace;
        let toolchains = Toolchains::find(&self.settings, &workspace.root);
        toolchains.prepare_home(home.path())?;
        let mut reach = Reach::new(
            permit,
            self.level,
            Purpose::Tests,
            Setting { workspace, files: &Overlay::new(workspace.real.clone()), layers: None },
            whitelist,
            &toolchains,
            &home,
        )?;
        reach.network = self.opens_network();

        let build_folder = match &self.options.build_dir {
            Some(folder) => {
                std::fs::create_dir_all(folder)?;
                folder.canonicalize()?
            }
            None => home.path().to_owned(),
        };
        reach.grant(&build_folder, true);
        if subject.is_a_copy() {
            reach.show_copy_at(&workspace.root, &self.workspace.root)?;
        }
        Ok(Environment { reach, build_folder, _home: home })
    }

    /// The full level has a loopback of its own, so the option applies only to the basic one.
    fn opens_network(&self) -> bool {
        self.options.network && self.level == Confinement::Basic
    }

    fn record_results(&self, execution: &mut Execution, results: &Results) {
        execution.counts = results.counts();
        execution.failures = results.failures();
        let plan = &self.baseline.plan;
        if plan.is_empty() {
            execution.unavailable = Some(NO_SUITES.into());
        } else if results.is_empty() && execution.red.is_none() && execution.unproven.is_none() {
            keep_first(&mut execution.unavailable, format!("{} found no tests", some_of(plan)));
        }
    }

    /// A sentence for each test that a run of the whole plan should have included, and did not.
    fn tests_that_stopped_running(&self, state: &WorkspaceState, results: &Results) -> Vec<String> {
        let mut stopped = Vec::new();
        let at_start = &self.baseline.fingerprint;
        for name in at_start.dropped_rust_tests(&state.fingerprint, results.names()) {
            stopped.push(format!("the test {name} no longer runs"));
        }
        let ran = results.names_not_skipped();
        for name in lock(&self.seen_failing).iter() {
            if !ran.contains(name.as_str()) {
                stopped.push(format!("the failing test {name} no longer runs"));
            }
        }
        stopped
    }
}

/// Records what a runner printed, and what its exit status says.
fn record_exit(execution: &mut Execution, suite: &Suite, finished: &Finished, report: &Report) {
    let printed = format!("{}{}", finished.stdout, finished.stderr);
    let printed = printed.trim();
    execution.output += &format!("$ {suite}\n{}\n", shorten_middle(printed, LONGEST_OUTPUT));

    let status = finished.status;
    if status == 0 || report.exit_means_no_tests {
        return;
    }
    let excerpt = shorten_middle(printed, LONGEST_EXCERPT);
    // A shell gives these two when it cannot run a command, or cannot find it.
    if matches!(status, 126 | 127) && report.tests.is_empty() {
        keep_first(&mut execution.unavailable, format!("{suite} did not start: {excerpt}"));
    } else {
        keep_first(&mut execution.red, format!("{suite} exited with {status}: {excerpt}"));
    }
}

fn record_doubts(execution: &mut Execution, suite: &Suite, report: &Report) {
    if let Some(why) = &report.unavailable {
        keep_first(&mut execution.unavailable, format!("{suite}: {why}"));
    }
    if let Some(why) = &report.unproven {
        keep_first(&mut execution.unproven, format!("{suite}: {why}"));
    }
}

/// An execution holds one reason of each kind: the first that came up.
fn keep_first(reason: &mut Option<String>, why: String) {
    reason.get_or_insert(why);
}
