//! Suites and reports for the readers' unit tests.

use super::context::Context;
use super::report::Report;
use super::report_files::ReportFiles;
use crate::capabilities::process::Finished;
use crate::capabilities::test_runs::fingerprint::Fingerprint;
use crate::capabilities::test_runs::fixture::Project;
use crate::capabilities::test_runs::plan::{Runner, Suite};
use std::collections::BTreeSet;
use std::path::PathBuf;

pub struct Fixture {
    pub project: Project,
    pub suite: Suite,
    pub named: Vec<String>,
    pub fingerprint: Fingerprint,
    paths: BTreeSet<PathBuf>,
}

impl Fixture {
    /// A suite at the root of an empty workspace.
    pub fn new(runner: Runner) -> Self {
        let suite = Suite { folder: "".into(), runner };
        Self {
            project: Project::with(&[]),
            suite,
            named: Vec::new(),
            fingerprint: Fingerprint::default(),
            paths: BTreeSet::new(),
        }
    }

    pub fn context(&self) -> Context<'_> {
        Context {
            workspace: &self.project.workspace,
            files: &self.project.files,
            paths: &self.paths,
            fingerprint: &self.fingerprint,
            is_own: true,
            suite: &self.suite,
            named: &self.named,
        }
    }

    /// The path that a runner would give for a file of the workspace.
    pub fn absolute(&self, path: &str) -> String {
        self.project.workspace.root.join(path).display().to_string()
    }
}

pub fn report_files(files: &[(&str, &str)]) -> ReportFiles {
    ReportFiles(files.iter().map(|(name, text)| (name.to_string(), text.to_string())).collect())
}

pub fn json_lines(events: &[serde_json::Value]) -> String {
    events.iter().map(|event| format!("{event}\n")).collect()
}

pub fn exited(status: i32) -> Finished {
    Finished { status, ..Finished::default() }
}

/// Each test's status and name.
pub fn statuses(report: &Report) -> Vec<String> {
    report.tests.iter().map(|test| format!("{:?} {}", test.status, test.name)).collect()
}
