//! One run of one suite: the command that starts its runner, and the reading of its report.

use super::context::Context;
use super::report::Report;
use super::report_files::ReportFiles;
use super::{cargo, go, javascript, junit, pytest};
use crate::capabilities::files::workspace::TemporaryFolder;
use crate::capabilities::files::workspace::Workspace;
use crate::capabilities::process::{self, Command, Finished, Reach};
use crate::capabilities::test_runs::fingerprint::Fingerprint;
use crate::capabilities::test_runs::plan::{Runner, Suite};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

/// The host's own scripts, which the runners load.
const TOOLS: [(&str, &str); 6] = [
    ("node-memory.cjs", process::NODE_MEMORY),
    ("cargo-runner.sh", include_str!("tools/cargo-runner.sh")),
    ("go-runner.sh", include_str!("tools/go-runner.sh")),
    ("subharness_report.py", include_str!("tools/subharness_report.py")),
    ("node-reporter.mjs", include_str!("tools/node-reporter.mjs")),
    ("node-witness.cjs", include_str!("tools/node-witness.cjs")),
];

/// The whitelist's variables may be data for tests, but never options for their runner.
const RUNNER_VARIABLE_PREFIXES: [&str; 12] = [
    "PYTEST_", "PYTHON", "NODE_", "GO", "CARGO", "RUST", "VITEST", "JEST", "LD_", "BASH_", "PATH",
    "HOME",
];

const UNKNOWN_RUNNER: &str = "the host cannot read this runner's results; give one that writes \
                              JUnit with --test-command";

pub struct SuiteRun<'a> {
    context: Context<'a>,
    build_folder: &'a Path,
    /// Read-only to the tests.
    tools: TemporaryFolder,
    reports: TemporaryFolder,
}

impl<'a> SuiteRun<'a> {
    pub fn new(
        workspace: &'a Workspace,
        suite: &'a Suite,
        named: &'a [String],
        build_folder: &'a Path,
    ) -> io::Result<Self> {
        let tools = TemporaryFolder::new()?;
        for (name, source) in TOOLS {
            let path = tools.path().join(name);
            std::fs::write(&path, source)?;
            std::fs::set_permissions(&path, PermissionsExt::from_mode(0o500))?;
        }
        let context = Context { workspace, suite, named };
        Ok(Self { context, build_folder, tools, reports: TemporaryFolder::new()? })
    }

    /// Adds this run's tools and reports to a reach.
    pub fn widen(&self, reach: &Reach) -> Reach {
        let mut reach = reach.clone();
        reach.grant(self.tools.path(), false);
        reach.grant(self.reports.path(), true);
        reach
    }

    /// The command that starts the runner, or why there is none.
    pub fn command(&self, variables: &[(String, String)]) -> Result<Command, String> {
        let context = &self.context;
        let line = match &context.suite.runner {
            Runner::Cargo => cargo::command_line(context),
            Runner::Pytest { leave_out } => pytest::command_line(context, leave_out),
            Runner::Go => go::command_line(context),
            Runner::Jest(invocation) => javascript::jest_command_line(context, invocation)?,
            Runner::Vitest(invocation) => javascript::vitest_command_line(context, invocation)?,
            Runner::Node(invocation) => javascript::node_command_line(context, invocation),
            Runner::Junit(command) => command.clone(),
            Runner::Unknown(_) => return Err(UNKNOWN_RUNNER.into()),
        };
        let folder = context.workspace.root.join(&context.suite.folder);
        Ok(Command { line, folder, variables: self.variables(variables), ..Command::default() })
    }

    fn variables(&self, whitelisted: &[(String, String)]) -> Vec<(String, String)> {
        let mut variables = whitelisted.to_vec();
        variables.retain(|(name, _)| !steers_a_runner(name));
        let paths = [
            ("SUBHARNESS_TOOLS", self.tools.path().to_owned()),
            ("SUBHARNESS_REPORTS", self.reports.path().to_owned()),
            ("JUNIT", self.reports.path().join(junit::FILE)),
            ("CARGO_TARGET_DIR", self.build_folder.join("cargo")),
            ("GOCACHE", self.build_folder.join("go")),
            // Bytecode in the workspace would be loaded in place of the source that is digested.
            ("PYTHONPYCACHEPREFIX", self.build_folder.join("python")),
        ];
        for (name, path) in paths {
            variables.push((name.into(), path.display().to_string()));
        }
        variables.push(("CI".into(), "true".into()));
        variables
    }

    /// `fingerprint` is that of the workspace as the run began.
    pub fn read(&self, finished: &Finished, fingerprint: &Fingerprint) -> Report {
        let files = match ReportFiles::read(self.reports.path()) {
            Ok(files) => files,
            Err(why) => {
                let unproven = Some(format!("its report cannot be read: {why}"));
                return Report { unproven, ..Report::default() };
            }
        };
        let context = &self.context;
        let runner = &context.suite.runner;
        let mut report = match runner {
            Runner::Cargo => cargo::read(context, &files, finished),
            Runner::Pytest { .. } => pytest::read(context, &files, finished),
            Runner::Go => go::read(context, &files),
            Runner::Jest(_) | Runner::Vitest(_) => {
                javascript::read_json(context, &files, fingerprint)
            }
            Runner::Node(_) => javascript::read_node(context, &files, fingerprint),
            Runner::Junit(_) | Runner::Unknown(_) => junit::read(&files),
        };
        // Cargo's files come from its test binaries, and a project may have none.
        if files.is_empty() && report.tests.is_empty() && *runner != Runner::Cargo {
            report.doubt_missing_report();
        }
        report
    }
}

fn steers_a_runner(variable: &str) -> bool {
    RUNNER_VARIABLE_PREFIXES.iter().any(|prefix| variable.starts_with(prefix))
}
