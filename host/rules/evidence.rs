//! The host's frozen record of one test run, and what in it stands against a pass.

use super::card::Confinement;
use super::digest::Digest;
use super::text::some_of;
use super::verdict::{Grounds, Verdict};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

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
    /// Tests, their configuration and ignored files that differ from the task's start.
    pub changed_tests: Vec<String>,
    pub changes_permitted: bool,
    /// Whether the operator opened the network to the tests.
    pub network: bool,
    /// The digest of the workspace as the tests began.
    pub workspace: String,
    pub changed_meanwhile: bool,
    pub confinement: Confinement,
}

impl Execution {
    /// The first row of the verdict table that fits, short of a pass.
    pub fn objection(&self) -> Option<Verdict> {
        let unavailable = |why: &str| Some(Verdict::unsure("evidence_unavailable", why));
        let red = |why: &str| Some(Verdict::Fail(Grounds::new("evidence_red", why)));
        if let Some(why) = &self.unavailable {
            unavailable(why)
        } else if self.counts.failed > 0 {
            red(&format!(
                "{}: {}",
                self.counts,
                some_of(self.failures.iter().map(|failure| &failure.name))
            ))
        } else if let Some(why) = &self.red {
            red(why)
        } else if let Some(why) = &self.unproven {
            unavailable(why)
        } else if self.counts.passed == 0 {
            unavailable(&format!("no test passed ({})", self.counts))
        } else if !self.changed_tests.is_empty() && !self.changes_permitted {
            Some(Verdict::Indeterminate(tests_changed(&self.changed_tests)))
        } else if self.changed_meanwhile {
            Some(Verdict::unsure("evidence_stale", "the workspace changed while the tests ran"))
        } else {
            None
        }
    }

    pub fn reference(&self) -> String {
        Digest::of(serde_json::json!(self).to_string()).to_string()
    }
}

pub fn tests_changed(paths: &[String]) -> Grounds {
    Grounds::new(
        "tests_changed",
        &format!("the tests or what runs them changed: {}", some_of(paths)),
    )
}
