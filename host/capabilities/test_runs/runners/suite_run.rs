//! One run of one suite: the command that starts its runner, and the reading of its report.

use super::context::Context;
use super::report::Report;
use super::report_files::ReportFiles;
use super::{cargo, go, junit, package, python};
use crate::capabilities::files::workspace::TemporaryFolder;
use crate::capabilities::process::{Command, Finished};
use crate::capabilities::test_runs::plan::Runner;
use std::io;
use std::path::Path;

/// Puts the host's `node` first, and keeps npm from the network and from skipping `pretest`.
const FOR_NODE: &str = "PATH=$SUBHARNESS_TOOLS/bin:$PATH\n\
    export npm_config_update_notifier=false npm_config_offline=true npm_config_ignore_scripts=false\n";
/// A command that the host did not write may start either of Python's runners.
const FOR_ANY_PYTHON: &str =
    "export SUBHARNESS_UNITTEST=1 PYTEST_ADDOPTS=\"-p subharness_report $PYTEST_ADDOPTS\"\n";

pub struct SuiteRun<'a> {
    context: Context<'a>,
    reports: TemporaryFolder,
}

impl<'a> SuiteRun<'a> {
    pub fn new(context: Context<'a>) -> io::Result<Self> {
        Ok(Self { context, reports: TemporaryFolder::new()? })
    }

    /// The one folder outside its draft and its home that the command must be able to write.
    pub fn reports(&self) -> &Path {
        self.reports.path()
    }

    /// The command that starts the runner, or why there is none.
    pub fn command(&self, variables: &[(String, String)]) -> Result<Command, String> {
        let context = &self.context;
        let for_python = || python::environment(context);
        let line = match &context.suite.runner {
            Runner::Cargo => cargo::command_line(context),
            Runner::Go => go::command_line(context),
            Runner::Pytest { leave_out } => {
                for_python() + &python::pytest_command_line(context, leave_out)
            }
            Runner::Unittest(discoveries) => {
                for_python() + &python::unittest_command_line(context, discoveries)
            }
            Runner::Django => for_python() + &python::django_command_line(context),
            Runner::Jest {}
            | Runner::Vitest {}
            | Runner::Mocha {}
            | Runner::Ava {}
            | Runner::Node {}
            | Runner::Unknown(_) => format!("{FOR_NODE}{}", package::command_line(context)?),
            Runner::Command(command) => {
                format!("{}{FOR_ANY_PYTHON}{FOR_NODE}{command}", for_python())
            }
        };

        let mut variables = variables.to_vec();
        let own = [
            ("SUBHARNESS_REPORTS", self.reports().display().to_string()),
            ("SUBHARNESS_WORKSPACE", context.workspace.root.display().to_string()),
            ("SUBHARNESS_PYTHON_SOURCES", python::source_folders(context)),
            ("SUBHARNESS_PATTERN", context.pattern()),
            ("SUBHARNESS_NAMED", context.named.join("\n")),
            ("JUNIT", self.reports().join(junit::FILE).display().to_string()),
            ("CI", "true".into()),
        ];
        for (name, value) in own {
            variables.push((name.into(), value));
        }
        let folder = context.workspace.root.join(&context.suite.folder);
        Ok(Command { line, folder, variables, ..Command::default() })
    }

    pub fn read(&self, finished: &Finished) -> Report {
        let files = match ReportFiles::read(self.reports()) {
            Ok(files) => files,
            Err(why) => {
                let unproven = Some(format!("its report cannot be read: {why}"));
                return Report { unproven, ..Report::default() };
            }
        };
        let context = &self.context;
        let mut report = match &context.suite.runner {
            Runner::Cargo => cargo::read(context, &files, finished),
            Runner::Go => go::read(context, &files),
            Runner::Pytest { .. } | Runner::Unittest(_) | Runner::Django => {
                python::read(context, &files, finished)
            }
            Runner::Jest {}
            | Runner::Vitest {}
            | Runner::Mocha {}
            | Runner::Ava {}
            | Runner::Node {}
            | Runner::Unknown(_) => package::read(context, &files, finished),
            Runner::Command(_) => read_any_runner(context, &files),
        };
        report.loaded = files.text("loaded").lines().map(String::from).collect();
        report
    }
}

/// A command's own JUnit stands for the runners that it started, so that none counts twice.
fn read_any_runner(context: &Context<'_>, files: &ReportFiles) -> Report {
    let has_hooked_runner = files.stems(".jsonl").chain(files.stems(".started")).next().is_some();
    if files.get(junit::FILE).is_some() || !has_hooked_runner {
        return junit::read(files);
    }
    let mut report = Report::default();
    python::read_sessions(context, files, &mut report);
    package::read_runners(context, files, &mut report);
    report
}
