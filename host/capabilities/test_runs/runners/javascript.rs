//! The reports of jest, vitest, mocha and `node --test`.

use super::context::Context;
use super::report::{Report, Status, TestName};
use super::report_files::{items_at, json_lines, text_at};
use crate::rules::json;
use serde_json::Value;
use std::collections::BTreeSet;

/// Reads the JSON report that jest and vitest share, by its tests and never by `success`.
pub fn read_json(context: &Context<'_>, text: &str, is_vitest: bool, report: &mut Report) {
    let parsed: Value = json::parse("the report", text).unwrap_or_default();
    let Some(test_files) = parsed["testResults"].as_array() else {
        report.doubt_missing_report();
        return;
    };
    for file in test_files {
        read_test_file(context, file, is_vitest, report);
    }
}

fn read_test_file(context: &Context<'_>, file: &Value, is_vitest: bool, report: &mut Report) {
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

/// Reads what the host's hooks wrote of mocha's events.
pub fn read_mocha(context: &Context<'_>, events: &str, report: &mut Report) {
    let mut is_finished = false;
    for event in json_lines(events) {
        if event["ending"] == "finished" {
            is_finished = true;
        } else {
            add_test(context, &event, report);
        }
    }
    if !is_finished {
        report.doubt("it stopped before its tests ended");
    }
}

/// Reads what the host's own reporter and hooks wrote for `node --test`.
pub fn read_node(context: &Context<'_>, events: &str, witness: &str, report: &mut Report) {
    for event in json_lines(events) {
        add_test(context, &event, report);
    }
    doubt_early_exits(context, witness, report);
    if witness.is_empty() && !events.is_empty() {
        report.doubt("nothing shows that its test files ran to their end");
    }
}

fn add_test(context: &Context<'_>, event: &Value, report: &mut Report) {
    let path = context.relative(text_at(event, "file")).display();
    let name = match event["name"].as_str() {
        Some(name) => TestName::test(format!("{path} {name}")),
        None => TestName::whole_file(path),
    };
    let status = match text_at(event, "ending") {
        "passed" => Status::Passed,
        "skipped" => Status::Skipped,
        _ => Status::Failed,
    };
    report.add(name, status, text_at(event, "output"));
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
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::capabilities::test_runs::plan::Runner;
    use crate::capabilities::test_runs::runners::fixture::{Fixture, json_lines, statuses};
    use serde_json::json;

    fn read_with(read: impl FnOnce(&Context<'_>, &mut Report)) -> Report {
        let mut report = Report::default();
        read(&Fixture::new(Runner::Jest {}).context(), &mut report);
        report
    }

    /// Reads the report of one file, whose tests are named after their statuses.
    fn read_file(is_vitest: bool, of_file: &str, of_tests: &[&str]) -> Report {
        let test = |status| json!({"fullName": status, "status": status, "failureMessages": ["x"]});
        read_with(|context, report| {
            let file = json!({
                "name": context.workspace.root.join("a.test.js"),
                "status": of_file,
                "message": "cannot load",
                "assertionResults": of_tests.iter().map(test).collect::<Value>(),
            });
            let text = json!({"success": true, "testResults": [file]}).to_string();
            read_json(context, &text, is_vitest, report);
        })
    }

    fn read_events(events: &[Value], witness: &str) -> Report {
        read_with(|context, report| read_node(context, &json_lines(events), witness, report))
    }

    #[test]
    fn a_json_report_is_read_by_its_tests_and_not_by_its_claim_of_success() {
        let report = read_file(false, "failed", &["passed", "failed", "todo"]);

        let expected =
            ["Passed a.test.js passed", "Failed a.test.js failed", "Skipped a.test.js todo"];
        assert_eq!(statuses(&report), expected);
        assert_eq!(report.tests[1].output, "x");
        assert_eq!(report.unproven, None);
    }

    #[test]
    fn a_file_that_fails_with_no_failing_test_fails_as_a_whole() {
        let report = read_file(false, "failed", &[]);

        assert_eq!(statuses(&report), ["Failed a.test.js (as a whole)"]);
        assert!(report.tests[0].name.is_whole_file());
        assert_eq!(report.tests[0].output, "cannot load");
    }

    #[test]
    fn a_pending_test_is_skipped_for_jest_and_unfinished_for_vitest() {
        let of_jest = read_file(false, "passed", &["pending"]);
        let of_vitest = read_file(true, "passed", &["pending"]);

        assert_eq!(statuses(&of_jest), ["Skipped a.test.js pending"]);
        assert_eq!(of_jest.unproven, None);
        assert_eq!(of_vitest.unproven.unwrap(), "these never reached an ending: a.test.js pending");
    }

    #[test]
    fn mocha_must_reach_its_end() {
        let passed = json!({"file": "a.js", "name": "adds", "ending": "passed"});
        let read = |events: &[Value]| {
            read_with(|context, report| read_mocha(context, &json_lines(events), report))
        };

        let whole = read(&[passed.clone(), json!({"ending": "finished"})]);

        assert_eq!(statuses(&whole), ["Passed a.js adds"]);
        assert_eq!(whole.unproven, None);
        assert_eq!(read(&[passed]).unproven.unwrap(), "it stopped before its tests ended");
    }

    #[test]
    fn a_json_report_that_is_cut_short_counts_as_none() {
        let text = r#"{"testResults": ["#;

        let report = read_with(|context, report| read_json(context, text, false, report));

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
