//! How each runner is started, and how its report is read.
//!
//! An exit status proves little. Each reader wants an ending for every test that the runner knew
//! of, from a report at a path that the host chose, and never from what a test printed.

mod cargo;
mod go;
mod javascript;
mod junit;
mod pytest;

use super::guarded::Guarded;
use super::plan::{Runner, Suite};
use crate::capabilities::files::tree::Tree;
use crate::capabilities::files::workspace::Workspace;
use crate::capabilities::process::{Command, Finished, Reach, Scratch};
use crate::rules::path::WorkPath;
use crate::rules::text::some_of;
use serde_json::Value;
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

/// Ends the name of a failure that belongs to no one test.
pub const WHOLE_FILE: &str = " (as a whole)";
const LARGEST_REPORTS: u64 = 128 << 20;

const TOOLS: [(&str, &str); 6] = [
    ("node-memory.cjs", include_str!("tools/node-memory.cjs")),
    ("cargo-runner.sh", include_str!("tools/cargo-runner.sh")),
    ("go-runner.sh", include_str!("tools/go-runner.sh")),
    ("subharness_report.py", include_str!("tools/subharness_report.py")),
    ("node-reporter.mjs", include_str!("tools/node-reporter.mjs")),
    ("node-witness.cjs", include_str!("tools/node-witness.cjs")),
];

/// In order of precedence, where one test has several.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ending {
    Skipped,
    Passed,
    Failed,
}

pub struct Test {
    pub name: String,
    pub ending: Ending,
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
    pub is_empty_exit: bool,
}

impl Report {
    fn add(&mut self, name: String, ending: Ending, output: &str) {
        let output = if ending == Ending::Failed {
            crate::rules::text::shorten_middle(output, 4000).into()
        } else {
            String::new()
        };
        self.tests.push(Test { name, ending, output });
    }

    fn doubt(&mut self, why: impl Into<String>) {
        self.unproven.get_or_insert(why.into());
    }

    fn unfinished<T: std::fmt::Display>(&mut self, tests: impl IntoIterator<Item = T>) {
        match some_of(tests).as_str() {
            "" => {}
            names => self.doubt(format!("these never reached an ending: {names}")),
        }
    }
}

/// One suite's run.
pub struct Setting<'a> {
    workspace: &'a Workspace,
    suite: &'a Suite,
    named: &'a [String],
    builds: &'a Path,
    /// Read-only to the tests.
    tools: Scratch,
    reports: Scratch,
}

fn quote(word: impl AsRef<std::ffi::OsStr>) -> String {
    shlex::try_quote(&word.as_ref().to_string_lossy()).map(String::from).unwrap_or_default()
}

fn json_lines(text: &str) -> impl Iterator<Item = Value> {
    text.lines().filter_map(|line| crate::rules::json::parse("the report", line).ok())
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

impl<'a> Setting<'a> {
    pub fn new(
        workspace: &'a Workspace,
        suite: &'a Suite,
        named: &'a [String],
        builds: &'a Path,
    ) -> io::Result<Self> {
        let tools = Scratch::new()?;
        for (name, source) in TOOLS {
            std::fs::write(tools.path().join(name), source)?;
            std::fs::set_permissions(tools.path().join(name), PermissionsExt::from_mode(0o500))?;
        }
        Ok(Self { workspace, suite, named, builds, tools, reports: Scratch::new()? })
    }

    pub fn widen(&self, reach: &Reach) -> Reach {
        let mut reach = reach.clone();
        reach.grant(self.tools.path(), false);
        reach.grant(self.reports.path(), true);
        reach
    }

    pub fn command(&self, variables: &[(String, String)]) -> Result<Command, String> {
        let line = match &self.suite.runner {
            Runner::Cargo => cargo::line(self),
            Runner::Pytest { leave_out } => pytest::line(self, leave_out),
            Runner::Go => go::line(self),
            Runner::Jest(script) => javascript::jest(self, script)?,
            Runner::Vitest(script) => javascript::vitest(self, script)?,
            Runner::Node(script) => javascript::node(self, script),
            Runner::Junit(command) => command.clone(),
            Runner::Unknown(_) => return Err("the host cannot read this runner's results; give one that writes JUnit with --test-command".into()),
        };
        let (reports, builds) = (self.reports.path(), self.builds);
        let paths = [
            ("SUBHARNESS_TOOLS", self.tools.path().to_owned()),
            ("SUBHARNESS_REPORTS", reports.to_owned()),
            ("JUNIT", reports.join("junit.xml")),
            ("CARGO_TARGET_DIR", builds.join("cargo")),
            ("GOCACHE", builds.join("go")),
            // Bytecode in the workspace would be loaded in place of the source that is digested.
            ("PYTHONPYCACHEPREFIX", builds.join("python")),
        ];
        let own = paths
            .map(|(name, path)| (name.to_owned(), path.display().to_string()))
            .into_iter()
            .chain([("CI".into(), "true".into())]);
        // The whitelist's variables may be data for tests, but never options for their runner.
        let steers = |name: &str| {
            [
                "PYTEST_", "PYTHON", "NODE_", "GO", "CARGO", "RUST", "VITEST", "JEST", "LD_",
                "BASH_", "PATH", "HOME",
            ]
            .iter()
            .any(|start| name.starts_with(start))
        };
        let variables =
            variables.iter().filter(|(name, _)| !steers(name)).cloned().chain(own).collect();
        Ok(Command {
            line,
            folder: self.workspace.root.join(&self.suite.folder),
            variables,
            stdin: None,
        })
    }

    pub fn read(&self, finished: &Finished, guarded: &Guarded) -> Report {
        let files = match self.files() {
            Ok(files) => files,
            Err(why) => {
                return Report {
                    unproven: Some(format!("its report cannot be read: {why}")),
                    ..Report::default()
                };
            }
        };
        let mut report = match &self.suite.runner {
            Runner::Cargo => cargo::read(self, &files, finished),
            Runner::Pytest { .. } => pytest::read(self, &files, finished),
            Runner::Go => go::read(self, &files),
            Runner::Jest(_) | Runner::Vitest(_) => javascript::read_json(self, &files, guarded),
            Runner::Node(_) => javascript::read_node(self, &files, guarded),
            Runner::Junit(_) | Runner::Unknown(_) => junit::read(&files),
        };
        if files.0.is_empty()
            && report.tests.is_empty()
            && !matches!(self.suite.runner, Runner::Cargo)
        {
            report.doubt("it ended without writing its report");
        }
        report
    }

    /// The tests could write here too, so no link is followed and the total is bounded.
    fn files(&self) -> io::Result<Files> {
        let (tree, mut names, mut files, mut left) =
            (Tree::open_root(self.reports.path())?, Vec::new(), Vec::new(), LARGEST_REPORTS);
        tree.list(&WorkPath::ROOT, |name, _| {
            names.push(name.to_owned());
            if names.len() > 100_000 { Err(rustix::io::Errno::MFILE) } else { Ok(()) }
        })?;
        names.sort();
        for name in names {
            let (file, facts) =
                tree.open(&WorkPath::ROOT.child(&name), rustix::fs::OFlags::RDONLY)?;
            left = left
                .checked_sub(facts.size)
                .ok_or_else(|| io::Error::other("it is larger than the limit of 128MiB"))?;
            let mut bytes = Vec::new();
            file.take(facts.size).read_to_end(&mut bytes)?;
            files.push((name, String::from_utf8_lossy(&bytes).into_owned()));
        }
        Ok(Files(files))
    }

    /// The nearest path of this name, in the suite's folder or one above it in the workspace.
    fn nearest(&self, name: &str) -> Option<PathBuf> {
        self.suite
            .folder
            .ancestors()
            .map(|folder| self.workspace.root.join(folder).join(name))
            .find(|path| path.symlink_metadata().is_ok())
    }

    /// A flag with a pattern for the named tests, or nothing if all are to run.
    fn name_pattern(&self, flag: &str) -> String {
        let escaped = self.named.iter().map(|name| regex::escape(name)).collect::<Vec<_>>();
        if escaped.is_empty() {
            String::new()
        } else {
            quote(format!("{flag}={}", escaped.join("|")))
        }
    }

    /// A test's name, with the suite's folder in front.
    fn in_suite(&self, name: &str) -> String {
        self.suite.folder.join(name).display().to_string()
    }

    /// A runner's absolute path, as one from the workspace.
    fn relative<'p>(&self, path: &'p str) -> &'p Path {
        Path::new(path).strip_prefix(&self.workspace.root).unwrap_or(Path::new(path))
    }
}

/// The names and contents of a run's reports.
struct Files(Vec<(String, String)>);

impl Files {
    fn get(&self, name: &str) -> Option<&str> {
        self.0
            .binary_search_by(|(found, _)| found.as_str().cmp(name))
            .ok()
            .map(|at| self.0[at].1.as_str())
    }

    fn ending_in<'a>(&'a self, ending: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.0
            .iter()
            .filter_map(move |(name, content)| Some((name.strip_suffix(ending)?, content.as_str())))
    }
}
