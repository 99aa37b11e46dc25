//! What one suite's run showed, in the same terms for every runner.

use crate::rules::text::{shorten_middle, some_of};
use std::fmt;
use std::path::{Path, PathBuf};

const LONGEST_TEST_OUTPUT: usize = 4000;

/// Where one test has several, the greatest counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Skipped,
    Passed,
    Failed,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct TestName {
    text: String,
    is_whole_file: bool,
}

impl TestName {
    pub fn test(name: impl Into<String>) -> Self {
        Self { text: name.into(), is_whole_file: false }
    }

    /// Stands for a file or package, when a failure in it belongs to no one test.
    pub fn whole_file(file: impl fmt::Display) -> Self {
        Self { text: format!("{file} (as a whole)"), is_whole_file: true }
    }

    /// The same name, with a suite's folder in front.
    pub fn in_folder(self, folder: &Path) -> Self {
        if folder.as_os_str().is_empty() {
            return self;
        }
        Self { text: format!("{}/{}", folder.display(), self.text), ..self }
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn is_whole_file(&self) -> bool {
        self.is_whole_file
    }
}

impl fmt::Display for TestName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

pub struct Test {
    pub name: TestName,
    pub status: Status,
    /// Empty unless it failed.
    pub output: String,
}

#[derive(Default)]
pub struct Report {
    pub tests: Vec<Test>,
    /// The runner did not start.
    pub unavailable: Option<String>,
    /// The report does not account for every test.
    pub unproven: Option<String>,
    /// The exit status says only that there were no tests.
    pub exit_means_no_tests: bool,
    /// The steps of its script that are no runner.
    pub unread_steps: Vec<String>,
    /// Where each JavaScript runner started, from the workspace.
    pub runner_folders: Vec<PathBuf>,
    /// The absolute paths of the files that were loaded or compiled.
    pub loaded: Vec<String>,
}

impl Report {
    pub(super) fn add(&mut self, name: TestName, status: Status, output: &str) {
        let output = match status {
            Status::Failed => shorten_middle(output, LONGEST_TEST_OUTPUT).into(),
            Status::Passed | Status::Skipped => String::new(),
        };
        self.tests.push(Test { name, status, output });
    }

    /// Keeps this run from passing. The first reason is the one that is shown.
    pub(super) fn doubt(&mut self, why: impl Into<String>) {
        self.unproven.get_or_insert(why.into());
    }

    /// Doubts the run if there are any tests that the runner knew of and gave no status.
    pub(super) fn doubt_unfinished(&mut self, tests: impl IntoIterator<Item = impl fmt::Display>) {
        let mut tests = tests.into_iter().peekable();
        if tests.peek().is_some() {
            self.doubt(format!("these never reached an ending: {}", some_of(tests)));
        }
    }

    pub(super) fn doubt_missing_report(&mut self) {
        self.doubt("it ended without writing its report");
    }

    pub fn has(&self, status: Status) -> bool {
        self.tests.iter().any(|test| test.status == status)
    }
}
