//! pytest, through a plugin of the host's that notes what was collected and how each test ended.

use super::context::{Context, quote};
use super::report::{Report, Status, TestName};
use super::report_files::{ReportFiles, text_at};
use crate::capabilities::process::Finished;
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

const NO_TESTS_STATUS: i32 = 5;

pub fn command_line(context: &Context<'_>, leave_out: &[PathBuf]) -> String {
    let python = python(context);
    let selection = selection(context, leave_out).join(" ");
    format!(
        "COVERAGE_FILE=\"$TMPDIR/coverage\" HYPOTHESIS_STORAGE_DIRECTORY=\"$TMPDIR/hypothesis\" \
         PYTHONPATH=\"$SUBHARNESS_TOOLS\" exec {python} -m pytest -p subharness_report \
         -o cache_dir=\"$TMPDIR/pytest\" {selection}"
    )
}

/// The Python of the project's own environment, if it has one.
fn python(context: &Context<'_>) -> String {
    for candidate in [".venv/bin/python", "venv/bin/python"] {
        if let Some(path) = context.nearest(candidate) {
            return quote(path);
        }
    }
    "python3".into()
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
    let mut session = Session::default();
    // Each of pytest's processes writes a file of its own.
    for process in files.stems(".jsonl") {
        for event in files.json_lines(&format!("{process}.jsonl")) {
            session.read(&event);
        }
    }

    let exit_means_no_tests = finished.status == NO_TESTS_STATUS;
    let mut report = Report { exit_means_no_tests, ..Report::default() };
    if files.is_empty() && finished.stderr.contains("No module named pytest") {
        report.unavailable = Some(format!("pytest is not installed; {}", how_to_install(context)));
    }
    if context.runs_every_test() {
        let collected = session.collected.iter();
        report.doubt_unfinished(collected.filter(|name| !session.ended.contains_key(name)));
    }
    if !session.is_finished {
        report.doubt("it stopped before its session ended");
    }
    for (name, phases) in session.ended {
        report.add(name.in_folder(&context.suite.folder), phases.status, &phases.output);
    }
    report
}

fn how_to_install(context: &Context<'_>) -> &'static str {
    if context.nearest("uv.lock").is_some() {
        "run `uv sync` first"
    } else {
        "install it in the project's .venv"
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
    use crate::capabilities::test_runs::plan::Runner;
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
        let started = read(&fixture.context(), &report_files(&[("1.jsonl", "")]), &finished);

        assert_eq!(missing.unavailable.unwrap(), "pytest is not installed; run `uv sync` first");
        assert_eq!(started.unavailable, None);
    }
}
