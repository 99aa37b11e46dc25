//! Holding a green run to the base: its tests must pass on the new source, and each test that ran
//! before must still run.

use super::baseline::Baseline;
use super::cache::Cache;
use super::held::Held;
use super::plan_run::PlanRun;
use super::plan_runner::{PlanOrder, PlanRunner};
use super::read::read_text;
use super::results::Ran;
use super::snapshot::Listing;
use super::version::Version;
use crate::rules::evidence::{Execution, bounded};
use crate::rules::text::{shorten, some_of};
use crate::system::disk::{self, Durability};
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::collections::BTreeSet;
use std::io;
use std::path::PathBuf;
use std::time::Duration;

/// The base may hang, since that may be what the change mends.
const SHORTEST_TIMEOUT: Duration = Duration::from_secs(30);
const TIMEOUT_AS_A_MULTIPLE: u32 = 5;
const NAME_DEPENDENCIES: [&str; 4] = ["Cargo.toml", "Cargo.lock", "go.mod", "go.sum"];

pub struct Comparison<'a> {
    pub runner: &'a PlanRunner,
    pub baseline: &'a Baseline,
    /// What the workspace's own run was given, and what it showed.
    pub order: PlanOrder<'a>,
    pub own: &'a PlanRun,
    pub own_ran: Ran,
    pub own_time: Duration,
}

/// The tests that ran on some version.
#[derive(Serialize, Deserialize)]
struct Before {
    ran: Ran,
    /// Whether every file loaded and every runner ended.
    is_whole: bool,
}

impl Before {
    fn of(run: &PlanRun) -> Self {
        let has_only_failing_tests = run.red.is_none() || run.results.counts().failed > 0;
        let is_whole =
            has_only_failing_tests && run.unproven.is_none() && !run.results.has_a_broken_file();
        Self { ran: run.results.ran(), is_whole }
    }
}

impl Comparison<'_> {
    /// A sentence for each way in which the tests fall short of the base's. What was added goes
    /// into `execution`. `seen_failing` are the tests that failed earlier in the task.
    pub async fn objections(
        &self,
        execution: &mut Execution,
        held: &Held,
        seen_failing: &BTreeSet<String>,
    ) -> io::Result<Vec<String>> {
        let mut base = self.baseline.files.as_ref();
        if base == Some(&self.order.state.listing) {
            self.remember(&self.order.state.listing, self.own);
            base = None;
        }
        // A run that is not green has its verdict.
        if execution.objection().is_some() {
            return Ok(Vec::new());
        }

        let is_lenient = self.runner.options.allow_changes;
        let mut objections = Vec::new();
        let mut ran_before = None;
        execution.findings.edited_tests = bounded(&held.edited);
        if is_lenient {
            objections.extend(held.edited.iter().cloned());
        } else if !held.version.is_own && !self.baseline.plan.is_empty() {
            let (found, ran) = Box::pin(self.hold_to_the_tests_of(&held.version)).await?;
            objections.extend(found);
            ran_before = Some(ran);
        }
        objections.extend(held.objections.iter().cloned());
        for path in &held.may_hold_source {
            if self.own.results.names().any(|name| name.contains(path.as_str())) {
                objections
                    .push(format!("{path} changed, and its tests cannot be told from its code"));
            }
        }
        if !objections.is_empty() && !is_lenient {
            return Ok(objections);
        }

        let mut is_compared = false;
        if let Some(listing) = base {
            match Box::pin(self.hold_to_the_run_of(listing, &held.version)).await {
                Ok((found, before)) => {
                    objections.extend(found);
                    is_compared = before.is_whole;
                    if is_compared {
                        ran_before = Some(before.ran);
                    }
                }
                Err(why) if execution.counts.skipped > 0 => objections.push(format!(
                    "tests are skipped, and the base's did not run to compare: {why}"
                )),
                Err(_) => {}
            }
        }
        if let Some(before) = ran_before {
            execution.findings.added_tests =
                bounded(self.own_ran.keys().filter(|name| !before.contains_key(*name)));
        }
        if objections.is_empty() || is_lenient {
            objections.extend(self.stopped_running(seen_failing, is_compared));
        }
        Ok(objections)
    }

    /// What can be told of lost tests with no run of the base.
    fn stopped_running(&self, seen_failing: &BTreeSet<String>, is_compared: bool) -> Vec<String> {
        let mut stopped = Vec::new();
        if !is_compared {
            let now = &self.order.state.fingerprint;
            for name in self.baseline.fingerprint.dropped_rust_tests(now, self.own.results.names())
            {
                stopped.push(format!("the test {name} no longer runs"));
            }
        }
        for name in seen_failing {
            if !self.own_ran.contains_key(name) {
                stopped.push(format!("the failing test {name} no longer runs"));
            }
        }
        stopped
    }

    /// What stands against a pass, now that the base's tests have met the new source.
    async fn hold_to_the_tests_of(&self, held: &Version) -> io::Result<(Vec<String>, Ran)> {
        let run = self.run(held, None).await?;
        let mut objections = Vec::new();
        for name in run.results.failed_names() {
            objections.push(format!("the base's test {name} fails"));
        }
        let other_cause = run.unavailable.as_ref().or(run.red.as_ref()).or(run.unproven.as_ref());
        if objections.is_empty()
            && let Some(why) = other_cause
        {
            objections.push(format!("with the base's tests, {}", shorten(why, 1000)));
        }
        let ran = run.results.ran();
        if objections.is_empty() && !self.lost(&ran).is_empty() {
            let again = self.run(held, None).await?;
            objections = self.lost_from_both(&ran, &again.results.ran());
        }
        Ok((objections, ran))
    }

    /// A sentence for each test that ran on the base and does not now.
    async fn hold_to_the_run_of(
        &self,
        base: &Listing,
        held: &Version,
    ) -> io::Result<(Vec<String>, Before)> {
        let remembered = disk::load(&self.memory_of(base)).ok().flatten();
        let before = match remembered {
            Some(before) => before,
            None => self.run_the_base(base, held).await?,
        };
        if self.lost(&before.ran).is_empty() {
            return Ok((Vec::new(), before));
        }
        // The machine may have changed since, and some tests have a new name each time.
        let again = self.run_the_base(base, held).await?;
        Ok((self.lost_from_both(&before.ran, &again.ran), again))
    }

    /// For a run of a version that is the base.
    fn remember(&self, base: &Listing, run: &PlanRun) {
        if run.unavailable.is_none() {
            let before = disk::encode(&Before::of(run));
            // It only saves time, so it does not matter if it cannot be written.
            let _ = disk::replace(&self.memory_of(base), &before, Durability::Unsynced);
        }
    }

    async fn run_the_base(&self, base: &Listing, held: &Version) -> io::Result<Before> {
        let cache = Cache::of(&self.runner.settings.home);
        let mut version = self.order.version.clone();
        let not_kept = version.restore_all(&self.order.state.listing, base, &cache);
        if !not_kept.is_empty() {
            return Err(io::Error::other(format!("no copy was kept of {}", some_of(not_kept))));
        }
        let timeout = SHORTEST_TIMEOUT.max(self.own_time * TIMEOUT_AS_A_MULTIPLE);
        let mut run = self.run(&version, Some(timeout)).await?;
        // A machine that has only built the change may lack the base's dependencies.
        if run.unavailable.is_some() {
            for path in &held.paths {
                if NAME_DEPENDENCIES.iter().any(|name| path.ends_with(name))
                    && let Some(text) = read_text(&held.files, path)
                {
                    version.write(&path.to_string_lossy(), &text, &cache)?;
                }
            }
            run = self.run(&version, Some(timeout)).await?;
        }
        if let Some(why) = &run.unavailable {
            return Err(io::Error::other(why.clone()));
        }
        self.remember(base, &run);
        Ok(Before::of(&run))
    }

    async fn run(&self, version: &Version, timeout: Option<Duration>) -> io::Result<PlanRun> {
        let order = PlanOrder { version, plan: &self.baseline.plan, timeout, ..self.order };
        Ok(self.runner.run(order).await?.0)
    }

    fn memory_of(&self, base: &Listing) -> PathBuf {
        let runner = self.runner;
        let decides_what_runs = json!([
            runner.workspace.root,
            base,
            self.baseline.plan,
            self.order.variables,
            self.order.whitelist,
            self.order.state.fingerprint.installed(),
            runner.level,
            runner.opens_network(),
        ]);
        let key = blake3::hash(decides_what_runs.to_string().as_bytes());
        Cache::of(&runner.settings.home).ran(&key.to_hex())
    }

    fn lost<'r>(&self, before: &'r Ran) -> Vec<&'r str> {
        let mut lost = Vec::new();
        for (name, times) in before {
            if self.own_ran.get(name).is_none_or(|now| now < times) {
                lost.push(name.as_str());
            }
        }
        lost
    }

    fn lost_from_both(&self, first: &Ran, second: &Ran) -> Vec<String> {
        let skipped = self.own.results.skipped_names();
        let mut objections = Vec::new();
        for name in self.lost(second) {
            if skipped.contains(name) {
                objections.push(format!("the test {name} is now skipped"));
            } else if first.contains_key(name) {
                objections.push(format!("the test {name} no longer runs"));
            }
        }
        let before: u32 = second.values().sum();
        let now = self.own.results.counts().passed;
        if objections.is_empty() && now < before {
            objections.push(format!("{now} tests ran, where {before} did before"));
        }
        objections
    }
}
