//! The tests of all of a plan's suites, each counted once.

use super::runners::{Status, Test, TestName};
use crate::rules::evidence::{Counts, Failure};
use crate::rules::text::shorten;
use std::collections::{BTreeMap, BTreeSet};

const MOST_FAILURES: usize = 50;
const LONGEST_NAME: usize = 300;

/// How many tests of each name passed or failed.
pub type Ran = BTreeMap<String, u32>;

#[derive(Default)]
pub struct Results(BTreeMap<TestId, Test>);

/// Nested packages can find one test twice, so one name in two suites is one test. Within a suite,
/// different tests may share a name.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct TestId {
    name: TestName,
    /// How many tests of this name came before it in its suite.
    repeat: u32,
}

impl Results {
    pub fn add_suite(&mut self, tests: Vec<Test>) {
        let mut repeats = BTreeMap::<TestName, u32>::new();
        for test in tests {
            let repeat = repeats.entry(test.name.clone()).or_default();
            let id = TestId { name: test.name.clone(), repeat: *repeat };
            *repeat += 1;

            let Some(known) = self.0.get_mut(&id) else {
                self.0.insert(id, test);
                continue;
            };
            known.status = known.status.max(test.status);
            if !test.output.is_empty() {
                known.output = test.output;
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn counts(&self) -> Counts {
        let mut counts = Counts::default();
        for test in self.0.values() {
            match test.status {
                Status::Passed => counts.passed += 1,
                Status::Skipped => counts.skipped += 1,
                Status::Failed => counts.failed += 1,
            }
        }
        counts
    }

    /// The first failures by name, shortened.
    pub fn failures(&self) -> Vec<Failure> {
        let shortened = |test: &Test| Failure {
            name: shorten(test.name.as_str(), LONGEST_NAME).into(),
            output: test.output.clone(),
        };
        self.failed().take(MOST_FAILURES).map(shortened).collect()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.values().map(|test| test.name.as_str())
    }

    pub fn ran(&self) -> Ran {
        let mut ran = Ran::new();
        for test in self.0.values() {
            if test.status != Status::Skipped && !test.name.is_whole_file() {
                *ran.entry(test.name.to_string()).or_default() += 1;
            }
        }
        ran
    }

    pub fn skipped_names(&self) -> BTreeSet<&str> {
        let skipped = self.0.values().filter(|test| test.status == Status::Skipped);
        skipped.map(|test| test.name.as_str()).collect()
    }

    pub fn failed_names(&self) -> impl Iterator<Item = &str> {
        self.failed().map(|test| test.name.as_str())
    }

    pub fn has_a_broken_file(&self) -> bool {
        self.failed().any(|test| test.name.is_whole_file())
    }

    /// The failing tests that a later run must run again. A file that fails to load is not among
    /// them, since it is reported under a name that goes away once it loads.
    pub fn names_to_run_again(&self) -> impl Iterator<Item = &str> {
        self.failed().filter(|test| !test.name.is_whole_file()).map(|test| test.name.as_str())
    }

    fn failed(&self) -> impl Iterator<Item = &Test> {
        self.0.values().filter(|test| test.status == Status::Failed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn test(name: &str, status: Status, output: &str) -> Test {
        Test { name: TestName::test(name), status, output: output.into() }
    }

    #[test]
    fn a_name_counts_once_across_suites_and_each_time_within_one() {
        let mut results = Results::default();

        results.add_suite(vec![test("a", Status::Passed, ""), test("a", Status::Passed, "")]);
        results.add_suite(vec![test("a", Status::Skipped, ""), test("b", Status::Skipped, "")]);

        assert_eq!(results.counts(), Counts { passed: 2, failed: 0, skipped: 1 });
        assert_eq!(results.ran(), Ran::from([("a".into(), 2)]));
    }

    #[test]
    fn a_pass_in_one_suite_does_not_undo_a_failure_in_another() {
        let mut results = Results::default();

        results.add_suite(vec![test("a", Status::Failed, "1 != 2")]);
        results.add_suite(vec![test("a", Status::Passed, "")]);

        assert_eq!(results.counts(), Counts { passed: 0, failed: 1, skipped: 0 });
        assert_eq!(results.failures(), [Failure { name: "a".into(), output: "1 != 2".into() }]);
    }

    #[test]
    fn every_failure_is_counted_and_only_the_first_are_listed() {
        let mut results = Results::default();

        results.add_suite((0..60).map(|n| test(&format!("{n:02}"), Status::Failed, "")).collect());

        assert_eq!(results.counts().failed, 60);
        assert_eq!(results.failures().last().unwrap().name, "49");
    }

    #[test]
    fn a_file_that_failed_to_load_need_not_run_again_but_a_test_named_like_one_must() {
        let file = TestName::whole_file("a.js");
        let mut results = Results::default();

        results.add_suite(vec![
            Test { name: file, status: Status::Failed, output: String::new() },
            test("b.js (as a whole)", Status::Failed, ""),
        ]);

        assert_eq!(results.names_to_run_again().collect::<Vec<_>>(), ["b.js (as a whole)"]);
    }
}
