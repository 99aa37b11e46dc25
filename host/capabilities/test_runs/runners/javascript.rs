//! jest, vitest and `node --test`.

use super::context::{Context, quote};
use super::report::{Report, Status, TestName};
use super::report_files::{ReportFiles, items_at, text_at};
use crate::capabilities::test_runs::fingerprint::Fingerprint;
use crate::capabilities::test_runs::plan::{Invocation, Runner};
use crate::capabilities::test_runs::read::read_text;
use crate::rules::json;
use regex::Regex;
use serde_json::Value;
use std::collections::BTreeSet;
use std::sync::LazyLock;

/// A test or group that is marked as the only one to run.
static FOCUS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^\s*(?:(?:test|it|describe|suite)(?:\.\w+)*\.only\b|f(?:it|describe)\()")
        .expect("a valid pattern")
});

pub fn jest_command_line(context: &Context<'_>, invocation: &Invocation) -> Result<String, String> {
    let Invocation { variables, arguments } = invocation;
    let jest = installed(context, "jest/bin/jest.js")?;
    let filter = context.name_filter("--testNamePattern");
    Ok(format!(
        "{variables} exec node {jest} {arguments} {filter} --ci --coverage=false --watchman=false \
         --passWithNoTests --json --outputFile=\"$SUBHARNESS_REPORTS/report.json\""
    ))
}

pub fn vitest_command_line(
    context: &Context<'_>,
    invocation: &Invocation,
) -> Result<String, String> {
    let Invocation { variables, arguments } = invocation;
    let vitest = installed(context, "vitest/vitest.mjs")?;
    let filter = context.name_filter("--testNamePattern");
    // The usual loader writes a bundle of the configuration into the workspace.
    Ok(format!(
        "loader=$(node {vitest} --help | grep -q configLoader && echo --configLoader=runner)\n\
         {variables} NODE_OPTIONS=\"$NODE_OPTIONS --require $SUBHARNESS_TOOLS/node-memory.cjs\" \
         exec node {vitest} run {arguments} {filter} $loader --no-cache --coverage.enabled=false \
         --passWithNoTests --reporter=default --reporter=json \
         --outputFile.json=\"$SUBHARNESS_REPORTS/report.json\""
    ))
}

pub fn node_command_line(context: &Context<'_>, invocation: &Invocation) -> String {
    let Invocation { variables, arguments } = invocation;
    let filter = context.name_filter("--test-name-pattern");
    format!(
        "{variables} exec node --test --require \"$SUBHARNESS_TOOLS/node-witness.cjs\" \
         --test-reporter=\"$SUBHARNESS_TOOLS/node-reporter.mjs\" \
         --test-reporter-destination=\"$SUBHARNESS_REPORTS/events\" \
         --test-reporter=spec --test-reporter-destination=stdout {filter} {arguments}"
    )
}

/// The quoted path of a file of an installed package.
fn installed(context: &Context<'_>, file: &str) -> Result<String, String> {
    match context.nearest(&format!("node_modules/{file}")) {
        Some(path) => Ok(quote(path)),
        None => Err("it is not installed; run the project's `npm ci` or the like first".into()),
    }
}

/// Reads the JSON report that jest and vitest share, by its tests and never by `success`.
pub fn read_json(context: &Context<'_>, files: &ReportFiles, fingerprint: &Fingerprint) -> Report {
    let mut report = Report::default();
    let parsed: Value = json::parse("the report", files.text("report.json")).unwrap_or_default();
    let Some(test_files) = parsed["testResults"].as_array() else {
        report.doubt_missing_report();
        return report;
    };
    for file in test_files {
        read_test_file(context, file, &mut report);
    }
    doubt_focus(context, fingerprint, &mut report);
    report
}

fn read_test_file(context: &Context<'_>, file: &Value, report: &mut Report) {
    let is_vitest = matches!(context.suite.runner, Runner::Vitest(_));
    let path = context.relative(text_at(file, "name")).display();
    let mut has_failing_test = false;
    for test in items_at(file, "assertionResults") {
        let name = TestName::test(format!("{path} {}", text_at(test, "fullName").trim()));
        match text_at(test, "status") {
            "passed" => report.add(name, Status::Passed, ""),
            "failed" => {
                has_failing_test = true;
                report.add(name, Status::Failed, &failure_messages(test));
            }
            // For jest this word means skipped; for vitest, still running.
            "pending" if is_vitest => report.doubt_unfinished([name]),
            _ => report.add(name, Status::Skipped, ""),
        }
    }
    if file["status"] == "failed" && !has_failing_test {
        report.add(TestName::whole_file(path), Status::Failed, text_at(file, "message"));
    }
}

fn failure_messages(test: &Value) -> String {
    let messages = items_at(test, "failureMessages").iter();
    let texts: Vec<&str> = messages.map(|message| message.as_str().unwrap_or_default()).collect();
    texts.join("\n")
}

/// Reads what the host's own reporter and witness wrote for `node --test`.
pub fn read_node(context: &Context<'_>, files: &ReportFiles, fingerprint: &Fingerprint) -> Report {
    let mut report = Report::default();
    for event in files.json_lines("events") {
        let path = context.relative(text_at(&event, "file")).display();
        let name = match event["name"].as_str() {
            Some(name) => TestName::test(format!("{path} {name}")),
            None => TestName::whole_file(path),
        };
        let status = match text_at(&event, "ending") {
            "passed" => Status::Passed,
            "skipped" => Status::Skipped,
            _ => Status::Failed,
        };
        report.add(name, status, text_at(&event, "output"));
    }
    doubt_early_exits(context, files.text("witness"), &mut report);
    doubt_focus(context, fingerprint, &mut report);
    report
}

/// Node reports a file that calls `process.exit` as passed, with its later tests unrun. The witness
/// notes when each file starts, and when it has run out of work.
fn doubt_early_exits(context: &Context<'_>, witness: &str, report: &mut Report) {
    let started: BTreeSet<&str> =
        witness.lines().filter_map(|line| line.strip_prefix("started ")).collect();
    let drained: BTreeSet<&str> =
        witness.lines().filter_map(|line| line.strip_prefix("drained ")).collect();
    let exited_early = started.difference(&drained);
    report.doubt_unfinished(exited_early.map(|file| context.relative(file).display()));
    if started.is_empty() && !report.tests.is_empty() {
        report.doubt("nothing shows that its test files ran to their end");
    }
}

/// A report cannot tell a test that `.only` left out from one that was skipped on purpose.
fn doubt_focus(context: &Context<'_>, fingerprint: &Fingerprint, report: &mut Report) {
    if !report.has(Status::Skipped) {
        return;
    }
    for path in fingerprint.javascript_in(&context.suite.folder) {
        let source = read_text(context.workspace, path).unwrap_or_default();
        if FOCUS.is_match(&source) {
            report.doubt(format!("`.only` in {} keeps other tests from running", path.display()));
            return;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::capabilities::test_runs::runners::fixture::{
        Fixture, json_lines, report_files, statuses,
    };
    use serde_json::json;

    fn jest() -> Fixture {
        Fixture::new(Runner::Jest(Invocation::default()))
    }

    /// Reads the report of one file with this source, whose tests are named after their statuses.
    fn read_file(fixture: &Fixture, source: &str, of_file: &str, of_tests: &[&str]) -> Report {
        fixture.project.write("a.test.js", source);
        let mut fingerprint = Fingerprint::default();
        fingerprint.add("a.test.js", source.as_bytes());
        let test = |status| json!({"fullName": status, "status": status, "failureMessages": ["x"]});
        let file = json!({
            "name": fixture.absolute("a.test.js"),
            "status": of_file,
            "message": "cannot load",
            "assertionResults": of_tests.iter().map(test).collect::<Value>(),
        });
        let report = json!({"success": true, "testResults": [file]}).to_string();
        read_json(&fixture.context(), &report_files(&[("report.json", &report)]), &fingerprint)
    }

    fn read_events(events: &[Value], witness: &str) -> Report {
        let fixture = Fixture::new(Runner::Node(Invocation::default()));
        let files = report_files(&[("events", &json_lines(events)), ("witness", witness)]);
        read_node(&fixture.context(), &files, &Fingerprint::default())
    }

    #[test]
    fn a_json_report_is_read_by_its_tests_and_not_by_its_claim_of_success() {
        let report = read_file(&jest(), "", "failed", &["passed", "failed", "todo"]);

        let expected =
            ["Passed a.test.js passed", "Failed a.test.js failed", "Skipped a.test.js todo"];
        assert_eq!(statuses(&report), expected);
        assert_eq!(report.tests[1].output, "x");
        assert_eq!(report.unproven, None);
    }

    #[test]
    fn a_file_that_fails_with_no_failing_test_fails_as_a_whole() {
        let report = read_file(&jest(), "", "failed", &[]);

        assert_eq!(statuses(&report), ["Failed a.test.js (as a whole)"]);
        assert!(report.tests[0].name.is_whole_file());
        assert_eq!(report.tests[0].output, "cannot load");
    }

    #[test]
    fn a_pending_test_is_skipped_for_jest_and_unfinished_for_vitest() {
        let vitest = Fixture::new(Runner::Vitest(Invocation::default()));

        let of_jest = read_file(&jest(), "", "passed", &["pending"]);
        let of_vitest = read_file(&vitest, "", "passed", &["pending"]);

        assert_eq!(statuses(&of_jest), ["Skipped a.test.js pending"]);
        assert_eq!(of_jest.unproven, None);
        assert_eq!(of_vitest.unproven.unwrap(), "these never reached an ending: a.test.js pending");
    }

    #[test]
    fn a_focused_test_is_doubted_if_any_test_was_skipped() {
        let with_skip = read_file(&jest(), "it.only('a')", "passed", &["passed", "pending"]);
        let without = read_file(&jest(), "it.only('a')", "passed", &["passed"]);

        let expected = "`.only` in a.test.js keeps other tests from running";
        assert_eq!(with_skip.unproven.unwrap(), expected);
        assert_eq!(without.unproven, None);
    }

    #[test]
    fn a_json_report_that_is_cut_short_counts_as_none() {
        let files = report_files(&[("report.json", r#"{"testResults": ["#)]);

        let report = read_json(&jest().context(), &files, &Fingerprint::default());

        assert_eq!(report.unproven.unwrap(), "it ended without writing its report");
    }

    #[test]
    fn nodes_events_name_a_test_or_a_whole_file() {
        let events = [
            json!({"file": "a.js", "name": "adds", "ending": "passed"}),
            json!({"file": "a.js", "name": "later", "ending": "skipped"}),
            json!({"file": "b.js", "name": null, "ending": "failed"}),
        ];

        let report = read_events(&events, "started a.js\ndrained a.js\n");

        let expected = ["Passed a.js adds", "Skipped a.js later", "Failed b.js (as a whole)"];
        assert_eq!(statuses(&report), expected);
        assert_eq!(report.unproven, None);
    }

    #[test]
    fn a_file_that_was_not_seen_to_run_to_its_end_is_doubted() {
        let events = [json!({"file": "a.js", "name": "adds", "ending": "passed"})];

        let exited = read_events(&events, "started a.js\n");
        let unseen = read_events(&events, "");

        assert_eq!(exited.unproven.unwrap(), "these never reached an ending: a.js");
        assert_eq!(unseen.unproven.unwrap(), "nothing shows that its test files ran to their end");
    }
}
