//! What one run of a plan showed.

use super::plan::Suite;
use super::results::Results;
use super::runners::{Report, Status};
use crate::capabilities::process::Finished;
use crate::rules::text::shorten_middle;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

pub(super) const LONGEST_OUTPUT: usize = 32 << 10;
/// How much of a runner's output is quoted in a verdict's grounds.
const LONGEST_EXCERPT: usize = 1200;

/// Each reason is the first of its kind that came up.
#[derive(Default)]
pub struct PlanRun {
    pub results: Results,
    pub output: String,
    pub unavailable: Option<String>,
    pub red: Option<String>,
    pub unproven: Option<String>,
    pub unread_steps: Vec<String>,
    /// The files that the tests loaded, from the workspace.
    pub loaded: BTreeSet<PathBuf>,
    /// The packages whose tests have run.
    pub packages: BTreeSet<PathBuf>,
}

impl PlanRun {
    /// `roots` are the paths by which the tests may have known the workspace.
    pub fn add(
        &mut self,
        suite: &Suite,
        finished: &Finished,
        report: Report,
        roots: [&PathBuf; 3],
    ) {
        if let Some(why) = &report.unavailable {
            self.unavailable.get_or_insert(format!("{suite}: {why}"));
        }
        if let Some(why) = &report.unproven {
            self.unproven.get_or_insert(format!("{suite}: {why}"));
        }
        self.add_exit(suite, finished, &report);
        for file in &report.loaded {
            let inside = roots.iter().find_map(|root| Path::new(file).strip_prefix(root).ok());
            self.loaded.extend(inside.map(Path::to_owned));
        }
        self.unread_steps.extend(report.unread_steps);
        self.packages.extend(report.runner_folders);
        self.results.add_suite(report.tests);
    }

    /// Records what a runner printed, and what its exit status says.
    fn add_exit(&mut self, suite: &Suite, finished: &Finished, report: &Report) {
        let printed = format!("{}{}", finished.stdout, finished.stderr);
        let printed = printed.trim();
        if self.output.len() < 8 * LONGEST_OUTPUT {
            self.output += &format!("$ {suite}\n{}\n", shorten_middle(printed, LONGEST_OUTPUT));
        }

        let status = finished.status;
        if status == 0 || report.exit_means_no_tests {
            return;
        }
        let excerpt = shorten_middle(printed, LONGEST_EXCERPT);
        // A shell gives these two when it cannot run a command, or cannot find it.
        if matches!(status, 126 | 127) && !report.has(Status::Failed) {
            self.unavailable.get_or_insert(format!("{suite} did not start: {excerpt}"));
        } else {
            self.red.get_or_insert(format!("{suite} exited with {status}: {excerpt}"));
        }
    }
}
