//! Finding a workspace's tests, running them confined, and freezing what happened.

mod commit;
pub mod guarded;
pub mod inline;
pub mod plan;
pub mod runners;
pub mod snapshot;

use super::files::workspace::Workspace;
use super::process;
use super::process::{Purpose, Reach, Scratch, Toolchains};
use crate::gate::budget::Budget;
use crate::rules::card::Confinement;
use crate::rules::ceiling::Whitelist;
use crate::rules::error::{Error, Result};
use crate::rules::evidence::IgnoreRules;
use crate::rules::evidence::{Counts, Execution, Failure, tests_changed};
use crate::rules::test_options::TestOptions;
use crate::rules::text::{shorten, shorten_middle, some_of};
use crate::rules::verdict::Grounds;
use crate::store::settings::Settings;
use crate::system::threads::{lock, off_thread};
use guarded::Guarded;
use plan::{Runner, Suite};
use runners::{Ending, Report, Setting};
use serde::{Deserialize, Serialize};
use snapshot::{Snapshot, Walk};
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

const MOST_FAILURES: usize = 50;

/// The plan and the tests, fixed once for a whole task.
#[derive(Serialize, Deserialize)]
pub struct Baseline {
    pub rules: IgnoreRules,
    /// The commit that the tests are held to, if not to the workspace as it stood.
    pub commit: Option<String>,
    plan: Vec<Suite>,
    guarded: Guarded,
}

impl Baseline {
    pub fn take(
        workspace: &Workspace,
        settings: &Settings,
        options: &TestOptions,
        base: Option<&str>,
    ) -> Result<Self> {
        let unreadable = || Error::io("list the workspace", &workspace.root);
        let snapshot = Walk { workspace, frozen: None, with_ignored: true, wanted: &|| true }
            .take()
            .map_err(unreadable())?;
        let (commit, guarded) = match base {
            Some(reference) => commit::guarded_at(&workspace.root, reference)
                .map(|(id, guarded)| (Some(id), guarded))?,
            None => (None, Guarded::of(workspace, &snapshot, &|| true).map_err(unreadable())?),
        };
        let configured = settings
            .test_commands
            .iter()
            .find(|(folder, _)| folder.canonicalize().is_ok_and(|folder| folder == workspace.root));
        let plan = match options.command.as_ref().or(configured.map(|(_, command)| command)) {
            Some(command) => {
                vec![Suite { folder: PathBuf::new(), runner: Runner::Junit(command.clone()) }]
            }
            None => plan::find(workspace, &snapshot),
        };
        let mut rules = snapshot.rules;
        if let Some(Ok(inside)) =
            options.statement_file.as_ref().map(|file| file.strip_prefix(&workspace.root))
        {
            let literal: String = inside
                .to_string_lossy()
                .chars()
                .flat_map(|c| "*?[]\\ ".contains(c).then_some('\\').into_iter().chain([c]))
                .collect();
            *rules.entry(snapshot::EXCLUDE.into()).or_default() += &format!("\n/{literal}\n");
        }
        Ok(Self { rules, commit, plan, guarded })
    }
}

/// Runs one task's tests.
pub struct Tester {
    pub baseline: Baseline,
    workspace: Arc<Workspace>,
    settings: Arc<Settings>,
    options: TestOptions,
    level: Confinement,
    /// Runs that only look around share their builds. Nothing that can pass uses them.
    practice: Mutex<Option<Arc<Scratch>>>,
    /// Tests that have failed in this task, and so must not simply stop running.
    seen_failing: Mutex<BTreeSet<String>>,
}

/// The workspace at one moment.
struct Look {
    snapshot: Snapshot,
    digest: String,
    guarded: Guarded,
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
            practice: Mutex::default(),
            seen_failing: Mutex::default(),
        })
    }

    async fn look(self: &Arc<Self>, budget: &Arc<Budget>) -> io::Result<Look> {
        let (tester, budget) = (self.clone(), budget.clone());
        off_thread(move || {
            let (workspace, wanted) = (&*tester.workspace, &|| budget.check().is_ok());
            let snapshot = Walk {
                workspace,
                frozen: Some(&tester.baseline.rules),
                with_ignored: true,
                wanted,
            }
            .take()?;
            let digest =
                snapshot.digest(workspace, &tester.settings.home.cache, wanted)?.to_string();
            Ok(Look { guarded: Guarded::of(workspace, &snapshot, wanted)?, snapshot, digest })
        })
        .await
    }

    /// How the workspace differs now from what an execution tested.
    pub async fn drift(
        self: &Arc<Self>,
        execution: &Execution,
        budget: &Arc<Budget>,
    ) -> Option<Grounds> {
        let now = match self.look(budget).await {
            Ok(now) => now,
            Err(why) => {
                return Some(Grounds::new(
                    "evidence_unavailable",
                    &format!("the workspace cannot be read: {why}"),
                ));
            }
        };
        let mut changed = self.baseline.guarded.changes(&now.guarded);
        if !changed.is_empty() && !self.options.allow_changes {
            return Some(tests_changed(&changed));
        }
        changed.retain(|path| !execution.changed_tests.contains(path));
        (now.digest != execution.workspace || !changed.is_empty())
            .then(|| Grounds::new("evidence_stale", "the workspace changed after the tests ran"))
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
            network: self.options.network && self.level == Confinement::Basic,
            workspace: String::new(),
            changed_meanwhile: false,
            confinement: self.level,
        }
    }

    /// Runs the whole plan, or the tests that a guest named.
    pub async fn run(
        self: &Arc<Self>,
        named: &[String],
        whitelist: &Whitelist,
        variables: &[(String, String)],
        budget: &Arc<Budget>,
    ) -> Execution {
        let mut execution = self.blank();
        if let Err(why) = self.fill(&mut execution, named, whitelist, variables, budget).await {
            execution.unavailable = Some(format!("the tests could not be run: {why}"));
        }
        execution.output = shorten_middle(&execution.output, 32 << 10).into();
        execution
    }

    async fn fill(
        self: &Arc<Self>,
        execution: &mut Execution,
        named: &[String],
        whitelist: &Whitelist,
        variables: &[(String, String)],
        budget: &Arc<Budget>,
    ) -> io::Result<()> {
        let before = self.look(budget).await?;
        let home = self.home(!named.is_empty())?;
        let toolchains = Toolchains::find(&self.settings, &self.workspace.root);
        toolchains.furnish(home.path())?;
        let mut reach = Reach::new(
            self.level,
            Purpose::Tests,
            &self.workspace,
            whitelist,
            &toolchains,
            home.path(),
        )?;
        reach.network = execution.network;
        let builds = match &self.options.build_dir {
            Some(folder) => std::fs::create_dir_all(folder).and_then(|()| folder.canonicalize())?,
            None => home.path().to_owned(),
        };
        reach.grant(&builds, true);

        let mut tests = BTreeMap::new();
        for suite in &self.baseline.plan {
            let setting = Setting::new(&self.workspace, suite, named, &builds)?;
            let report = match setting.command(variables) {
                Ok(command) => {
                    let finished =
                        process::run(&setting.widen(&reach), command, &budget.limits).await?;
                    let report = setting.read(&finished, &before.guarded);
                    note_exit(execution, suite, &report, &finished);
                    report
                }
                Err(why) => Report { unavailable: Some(why), ..Report::default() },
            };
            execution.unavailable = execution
                .unavailable
                .take()
                .or(report.unavailable.map(|why| format!("{suite}: {why}")));
            execution.unproven =
                execution.unproven.take().or(report.unproven.map(|why| format!("{suite}: {why}")));
            // Nested packages can find one test twice. Within a suite, names may repeat.
            let mut repeats = BTreeMap::new();
            for test in report.tests {
                let repeat = repeats
                    .entry(test.name.clone())
                    .and_modify(|count| *count += 1)
                    .or_insert(0u32);
                let slot =
                    tests.entry((test.name, *repeat)).or_insert((test.ending, String::new()));
                *slot = (
                    slot.0.max(test.ending),
                    if test.output.is_empty() { std::mem::take(&mut slot.1) } else { test.output },
                );
            }
        }

        for ((name, _), (ending, output)) in &tests {
            *match ending {
                Ending::Passed => &mut execution.counts.passed,
                Ending::Skipped => &mut execution.counts.skipped,
                Ending::Failed => &mut execution.counts.failed,
            } += 1;
            if *ending == Ending::Failed && execution.failures.len() < MOST_FAILURES {
                execution.failures.push(Failure {
                    name: shorten(name, 300).into(),
                    output: shorten_middle(output, 4000).into(),
                });
            }
        }
        if self.baseline.plan.is_empty() {
            execution.unavailable = Some("no tests were found for cargo, pytest, go test, jest, vitest or node --test; --test-command names another runner".into());
        } else if tests.is_empty() && execution.red.is_none() && execution.unproven.is_none() {
            execution
                .unavailable
                .get_or_insert_with(|| format!("{} found no tests", some_of(&self.baseline.plan)));
        }

        let after = self.look(budget).await?;
        let mut changed: BTreeSet<String> = [&before, &after]
            .into_iter()
            .flat_map(|look| self.baseline.guarded.changes(&look.guarded))
            .collect();
        let mut failing = lock(&self.seen_failing);
        if named.is_empty() {
            let ran: BTreeSet<&str> = tests
                .iter()
                .filter(|(_, (ending, _))| *ending != Ending::Skipped)
                .map(|((name, _), _)| name.as_str())
                .collect();
            changed.extend(
                self.baseline
                    .guarded
                    .dropped(&before.guarded, tests.keys().map(|(name, _)| name.as_str())),
            );
            changed.extend(
                failing
                    .iter()
                    .filter(|name| !ran.contains(name.as_str()))
                    .map(|name| format!("the failing test {name} no longer runs")),
            );
        } else {
            execution.unproven = Some("the guest chose which tests ran".into());
        }
        // A file that fails to load is reported under a name that goes away once it loads.
        failing.extend(
            tests
                .iter()
                .filter(|((name, _), (ending, _))| {
                    *ending == Ending::Failed && !name.ends_with(runners::WHOLE_FILE)
                })
                .map(|((name, _), _)| name.clone()),
        );
        execution.changed_tests = changed.into_iter().collect();
        execution.changed_meanwhile = before.snapshot.stamp() != after.snapshot.stamp();
        execution.workspace = before.digest;
        Ok(())
    }

    fn home(&self, practice: bool) -> io::Result<Arc<Scratch>> {
        let mut kept = lock(&self.practice);
        match &*kept {
            Some(home) if practice => Ok(home.clone()),
            _ if practice => Ok(kept.insert(Arc::new(Scratch::new()?)).clone()),
            _ => Scratch::new().map(Arc::new),
        }
    }
}

fn note_exit(
    execution: &mut Execution,
    suite: &Suite,
    report: &Report,
    finished: &process::Finished,
) {
    let said = format!("{}{}", finished.stdout, finished.stderr);
    let last = || shorten_middle(said.trim(), 1200).into_owned();
    match finished.status {
        0 => {}
        _ if report.is_empty_exit => {}
        126 | 127 if report.tests.is_empty() => drop(
            execution
                .unavailable
                .get_or_insert_with(|| format!("{suite} did not start: {}", last())),
        ),
        status => drop(
            execution
                .red
                .get_or_insert_with(|| format!("{suite} exited with {status}: {}", last())),
        ),
    }
    execution.output += &format!("$ {suite}\n{}\n", shorten_middle(said.trim(), 32 << 10));
}
