//! The host's frozen record of one test run, and what in it stands against a pass.

use super::confinement::Confinement;
use super::digest::Digest;
use super::grounds::{Cause, Grounds};
use super::text::{shorten, some_of};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

const MOST_ITEMS: usize = 1000;
const LONGEST_ITEM: usize = 1200;

/// The text of each ignore file, by its path.
pub type IgnoreRules = BTreeMap<String, String>;

/// How many tests had each ending.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Counts {
    /// Tests that passed.
    pub passed: u32,
    /// Tests that failed.
    pub failed: u32,
    /// Tests that were skipped or expected to fail.
    pub skipped: u32,
}

impl std::fmt::Display for Counts {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} passed, {} failed, {} skipped", self.passed, self.failed, self.skipped)
    }
}

/// One failing test.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Failure {
    /// The runner's name for it.
    pub name: String,
    /// What it printed, shortened.
    pub output: String,
}

/// What a reviewer should know of a run beside its counts. None of it stands against a pass, and
/// each list holds at most 1000 items.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Findings {
    /// The tests that ran, and did not on the base.
    pub added_tests: Vec<String>,
    /// The files whose tests or configuration differ from the base's.
    pub edited_tests: Vec<String>,
    /// The steps of a test script that had to succeed, and are no runner that the host reads.
    pub unread_steps: Vec<String>,
    /// The code that differs from the base's, and that no test loaded.
    pub not_loaded: Vec<String>,
    /// The code that the test command itself changed, in its draft.
    pub rewritten: Vec<String>,
}

impl Findings {
    fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// The first items of a list that tests or a guest may have made long.
pub fn bounded(items: impl IntoIterator<Item = impl ToString>) -> Vec<String> {
    let shortened = |item: String| shorten(&item, LONGEST_ITEM).into_owned();
    items.into_iter().take(MOST_ITEMS).map(|item| shortened(item.to_string())).collect()
}

/// Everything that a verdict is issued from. No guest supplies any of it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Execution {
    /// The suites of the plan, each as its runner and folder.
    pub plan: Vec<String>,
    pub counts: Counts,
    pub failures: Vec<Failure>,
    pub output: String,
    /// A runner did not start, timed out or found no tests.
    pub unavailable: Option<String>,
    /// A runner exited non-zero.
    pub red: Option<String>,
    /// The guest chose what ran, or the report does not account for every test.
    pub unproven: Option<String>,
    /// How the tests, their configuration or ignored code fall short of the base's.
    pub changed_tests: Vec<String>,
    pub changes_permitted: bool,
    /// Whether the operator opened the network to the tests.
    pub network: bool,
    /// The digest of the workspace as the tests began.
    pub workspace: String,
    pub changed_meanwhile: bool,
    pub confinement: Confinement,
    /// It is left out where it is empty, so that a stored execution keeps its reference.
    #[serde(default, skip_serializing_if = "Findings::is_empty")]
    pub findings: Findings,
}

/// What stands against a pass.
pub enum Objection {
    Fail(Grounds),
    Indeterminate(Grounds),
}

impl Execution {
    /// The first row of the verdict table that fits, short of a pass.
    pub fn objection(&self) -> Option<Objection> {
        let doubt = |grounds: Grounds| Some(Objection::Indeterminate(grounds));
        let unavailable = |why: &str| doubt(Grounds::new(Cause::EvidenceUnavailable, why));
        let red = |why: &str| Some(Objection::Fail(Grounds::new(Cause::EvidenceRed, why)));
        if let Some(why) = &self.unavailable {
            return unavailable(why);
        }
        if self.counts.failed > 0 {
            let names = some_of(self.failures.iter().map(|failure| &failure.name));
            return red(&format!("{}: {names}", self.counts));
        }
        if let Some(why) = &self.red {
            return red(why);
        }
        if let Some(why) = &self.unproven {
            return unavailable(why);
        }
        if self.counts.passed == 0 {
            return unavailable(&format!("no test passed ({})", self.counts));
        }
        if !self.changed_tests.is_empty() && !self.changes_permitted {
            return doubt(tests_changed(&self.changed_tests));
        }
        if self.changed_meanwhile {
            let why = "the workspace changed while the tests ran";
            return doubt(Grounds::new(Cause::EvidenceStale, why));
        }
        None
    }

    /// Names this evidence in a verdict and in a statement.
    pub fn reference(&self) -> String {
        Digest::of(serde_json::json!(self).to_string()).to_string()
    }
}

pub fn tests_changed(paths: &[String]) -> Grounds {
    let detail = format!("the tests or what runs them changed: {}", some_of(paths));
    Grounds::new(Cause::TestsChanged, &detail)
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    pub(crate) fn passing() -> Execution {
        Execution {
            plan: Vec::new(),
            counts: Counts { passed: 1, failed: 0, skipped: 0 },
            failures: Vec::new(),
            output: String::new(),
            unavailable: None,
            red: None,
            unproven: None,
            changed_tests: Vec::new(),
            changes_permitted: false,
            network: false,
            workspace: String::new(),
            changed_meanwhile: false,
            confinement: Confinement::Full,
            findings: Findings::default(),
        }
    }

    fn objection_after(change: impl FnOnce(&mut Execution)) -> String {
        let mut execution = passing();
        change(&mut execution);
        match execution.objection() {
            Some(Objection::Fail(grounds)) => format!("fail {}", grounds.code),
            Some(Objection::Indeterminate(grounds)) => grounds.code,
            None => "none".into(),
        }
    }

    #[test]
    fn each_flaw_alone_stands_against_a_pass() {
        let why = || Some("why".to_owned());

        assert_eq!(objection_after(|_| {}), "none");
        assert_eq!(objection_after(|run| run.unavailable = why()), "evidence_unavailable");
        assert_eq!(objection_after(|run| run.counts.failed = 1), "fail evidence_red");
        assert_eq!(objection_after(|run| run.red = why()), "fail evidence_red");
        assert_eq!(objection_after(|run| run.unproven = why()), "evidence_unavailable");
        assert_eq!(objection_after(|run| run.counts.passed = 0), "evidence_unavailable");
        assert_eq!(objection_after(|run| run.changed_tests.push("a".into())), "tests_changed");
        assert_eq!(objection_after(|run| run.changed_meanwhile = true), "evidence_stale");
    }

    #[test]
    fn a_runner_that_did_not_finish_is_no_fail_whatever_it_reported() {
        let objection = objection_after(|run| {
            run.unavailable = Some("it timed out".into());
            run.counts.failed = 1;
        });

        assert_eq!(objection, "evidence_unavailable");
    }
}
