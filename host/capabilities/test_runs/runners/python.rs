//! pytest, unittest and Django's runner, through code of the host's that notes what was collected
//! and how each test ended.

use super::context::{Context, quote};
use super::report::{Report, Status, TestName};
use super::report_files::{ReportFiles, json_lines, text_at};
use crate::capabilities::process::Finished;
use crate::capabilities::test_runs::plan::{
    Discovery, PYTHON_PROJECT_FILES, Runner, may_mark_project,
};
use crate::rules::text::shorten;
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

const NO_TESTS_STATUS: i32 = 5;
/// What a runner prints when it, or a plugin that the project asks for, is not installed.
const NOT_INSTALLED: [&str; 6] = [
    "No module named pytest",
    "No module named 'django'",
    "unrecognized arguments",
    "Missing required plugins",
    "Unknown config option",
    "'minversion' requires",
];
/// Where a project keeps its packages, if not beside its manifest.
const SOURCE_FOLDERS: [&str; 3] = ["src", "lib", "python"];

/// Shell lines that make `$python` the project's own, and have every Python load the host's hooks.
pub fn environment(context: &Context<'_>) -> String {
    let mut lines = String::from(
        "python=python3\nexport PYTHONPATH=\"$SUBHARNESS_TOOLS${PYTHONPATH:+:$PYTHONPATH}\"\n",
    );
    let python = context.nearest(".venv/bin/python").or_else(|| context.nearest("venv/bin/python"));
    if let Some(folder) = python.as_deref().and_then(Path::parent).and_then(Path::parent) {
        lines += &format!("export VIRTUAL_ENV={}\n", quote(folder));
        lines += "python=$VIRTUAL_ENV/bin/python PATH=$VIRTUAL_ENV/bin:$PATH\n";
    }
    lines
}

/// The folders that hold the workspace's packages, one to a line, and the suite's own first.
pub fn source_folders(context: &Context<'_>) -> String {
    let mut projects = vec![context.suite.folder.as_path()];
    for path in context.paths {
        let is_manifest = PYTHON_PROJECT_FILES.iter().any(|name| path.ends_with(name));
        if is_manifest
            && let Some(project) = path.parent()
            && !projects.contains(&project)
            && may_mark_project(path)
        {
            projects.push(project);
        }
    }
    let mut lines = String::new();
    for project in projects {
        for name in SOURCE_FOLDERS {
            let folder = project.join(name);
            let is_a_package = context.paths.contains(&folder.join("__init__.py"));
            if !is_a_package && context.workspace.root.join(&folder).is_dir() {
                lines += &format!("{}\n", context.workspace.root.join(folder).display());
            }
        }
        lines += &format!("{}\n", context.workspace.root.join(project).display());
    }
    lines
}

pub fn pytest_command_line(context: &Context<'_>, leave_out: &[PathBuf]) -> String {
    let selection = selection(context, leave_out).join(" ");
    format!(
        "exec \"$python\" -m pytest -p subharness_report -o cache_dir=\"$TMPDIR/pytest\" {selection}"
    )
}

pub fn unittest_command_line(context: &Context<'_>, discoveries: &[Discovery]) -> String {
    let mut line = String::from("export SUBHARNESS_UNITTEST=1\nstatus=0\n");
    for Discovery { start, pattern } in discoveries {
        line += &format!(
            "\"$python\" -m unittest discover -s {} -p {} {} || [ $? = {NO_TESTS_STATUS} ] || status=1\n",
            quote(Path::new(".").join(start)),
            quote(pattern),
            keyword_flags(context),
        );
    }
    line + "exit $status"
}

pub fn django_command_line(context: &Context<'_>) -> String {
    let keywords = keyword_flags(context);
    format!("SUBHARNESS_UNITTEST=1 exec \"$python\" manage.py test --noinput {keywords}")
}

/// unittest knows a test by the last part of the name that the host gives it.
fn keyword_flags(context: &Context<'_>) -> String {
    let mut flags = String::new();
    for name in context.named {
        flags += &format!(" {}", quote(format!("-k{}", name.rsplit("::").next().unwrap_or(name))));
    }
    flags
}

/// The arguments that say which tests to run. A guest names a test by its file or by a keyword.
fn selection(context: &Context<'_>, leave_out: &[PathBuf]) -> Vec<String> {
    let mut arguments = Vec::new();
    for folder in leave_out {
        arguments.push(quote(format!("--ignore={}", folder.display())));
    }
    let mut keywords = Vec::new();
    for name in context.named {
        if name.contains(".py") {
            arguments.push(quote(context.workspace.root.join(name)));
        } else {
            keywords.push(name.as_str());
        }
    }
    if !keywords.is_empty() {
        arguments.push(format!("-k {}", quote(keywords.join(" or "))));
    }
    arguments
}

pub fn read(context: &Context<'_>, files: &ReportFiles, finished: &Finished) -> Report {
    let is_pytest = matches!(context.suite.runner, Runner::Pytest { .. });
    let exit_means_no_tests = is_pytest && finished.status == NO_TESTS_STATUS;
    let mut report = Report { exit_means_no_tests, ..Report::default() };
    read_sessions(context, files, &mut report);
    if files.stems(".jsonl").next().is_none() {
        report.doubt_missing_report();
    }
    if report.tests.is_empty() && finished.status != 0 {
        let is_cause = |line: &&str| NOT_INSTALLED.iter().any(|words| line.contains(words));
        if let Some(line) = finished.stderr.lines().find(is_cause) {
            let line = shorten(line.trim(), 300);
            report.unavailable =
                Some(format!("it did not start ({line}); {}", how_to_install(context)));
        }
    }
    report
}

/// Adds the tests of each Python runner that a command started.
pub fn read_sessions(context: &Context<'_>, files: &ReportFiles, report: &mut Report) {
    let mut session = Session::default();
    // Each process writes a file of its own.
    for process in files.stems(".jsonl") {
        session.is_finished = false;
        for event in json_lines(files.text(&format!("{process}.jsonl"))) {
            session.read(&event);
        }
        if !session.is_finished {
            report.doubt("it stopped before its session ended");
        }
    }
    if context.runs_every_test() {
        let collected = session.collected.iter();
        report.doubt_unfinished(collected.filter(|name| !session.ended.contains_key(name)));
    }
    for (name, phases) in session.ended {
        report.add(name.in_folder(&context.suite.folder), phases.status, &phases.output);
    }
}

fn how_to_install(context: &Context<'_>) -> &'static str {
    if context.nearest("uv.lock").is_some() {
        "run `uv sync` first"
    } else {
        "install the project's test dependencies in its .venv"
    }
}

#[derive(Default)]
struct Session {
    collected: BTreeSet<TestName>,
    ended: BTreeMap<TestName, Phases>,
    is_finished: bool,
}

/// A test's setup, call and teardown, taken together. Each can give a status.
struct Phases {
    status: Status,
    output: String,
}

impl Session {
    fn read(&mut self, event: &Value) {
        let id = text_at(event, "test");
        let output = text_at(event, "output");
        match text_at(event, "event") {
            "collected" => {
                self.collected.insert(TestName::test(id));
            }
            "left out" => {
                self.collected.remove(&TestName::test(id));
            }
            "finished" => self.is_finished = true,
            "passed" => self.add_phase(TestName::test(id), Status::Passed, output),
            "skipped" => self.add_phase(TestName::test(id), Status::Skipped, output),
            "broken" => self.add_phase(TestName::whole_file(id), Status::Failed, output),
            _ => self.add_phase(TestName::test(id), Status::Failed, output),
        }
    }

    fn add_phase(&mut self, name: TestName, status: Status, output: &str) {
        let phases = self.ended.entry(name).or_insert(Phases { status, output: String::new() });
        phases.status = phases.status.max(status);
        phases.output += output;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::capabilities::test_runs::runners::fixture::{
        Fixture, exited, json_lines, report_files, statuses,
    };
    use serde_json::json;

    fn fixture() -> Fixture {
        Fixture::new(Runner::Pytest { leave_out: Vec::new() })
    }

    /// Each event is its kind and its test.
    fn read_run(fixture: &Fixture, events: &[(&str, &str)]) -> Report {
        let as_json = |(event, test): &(&str, &str)| json!({"event": event, "test": test});
        let events: Vec<Value> = events.iter().map(as_json).collect();
        read(&fixture.context(), &report_files(&[("1.jsonl", &json_lines(&events))]), &exited(0))
    }

    #[test]
    fn a_failure_in_any_phase_fails_a_test_and_so_does_an_unknown_event() {
        let events = [
            ("passed", "a"),
            ("passed", "b"),
            ("failed", "b"),
            ("passed", "b"),
            ("skipped", "c"),
            ("unheard of", "d"),
            ("finished", ""),
        ];

        let report = read_run(&fixture(), &events);

        assert_eq!(statuses(&report), ["Passed a", "Failed b", "Skipped c", "Failed d"]);
        assert_eq!(report.unproven, None);
    }

    #[test]
    fn a_file_that_cannot_be_collected_fails_as_a_whole() {
        let mut fixture = fixture();
        fixture.suite.folder = "api".into();

        let report = read_run(&fixture, &[("broken", "test_a.py"), ("finished", "")]);

        assert_eq!(statuses(&report), ["Failed api/test_a.py (as a whole)"]);
        assert!(report.tests[0].name.is_whole_file());
    }

    #[test]
    fn a_collected_test_must_end_unless_others_were_asked_for() {
        let events = [("collected", "a"), ("collected", "b"), ("passed", "a"), ("finished", "")];
        let mut fixture = fixture();

        let of_all = read_run(&fixture, &events);
        fixture.named = vec!["a".into()];
        let of_one = read_run(&fixture, &events);

        assert_eq!(of_all.unproven.unwrap(), "these never reached an ending: b");
        assert_eq!(of_one.unproven, None);
    }

    #[test]
    fn a_session_that_never_finishes_is_doubted() {
        let report = read_run(&fixture(), &[("collected", "a"), ("passed", "a")]);

        assert_eq!(report.unproven.unwrap(), "it stopped before its session ended");
    }

    #[test]
    fn pytest_counts_as_missing_only_if_it_reported_nothing() {
        let fixture = fixture();
        fixture.project.write("uv.lock", "");
        let finished = Finished { stderr: "No module named pytest".into(), ..exited(1) };

        let missing = read(&fixture.context(), &report_files(&[]), &finished);
        let events = json_lines(&[json!({"event": "failed", "test": "a"})]);
        let started = read(&fixture.context(), &report_files(&[("1.jsonl", &events)]), &finished);

        let expected = "it did not start (No module named pytest); run `uv sync` first";
        assert_eq!(missing.unavailable.unwrap(), expected);
        assert_eq!(started.unavailable, None);
    }
}
