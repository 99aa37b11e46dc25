//! A package's `test` script, which is run whole. The host's hooks have each runner in it leave
//! `ID.started`, with its name and folder, and then `ID.report`.

use super::context::{Context, quote};
use super::report::{Report, Status};
use super::report_files::ReportFiles;
use super::{ava, javascript};
use crate::capabilities::process::Finished;
use crate::capabilities::test_runs::plan::{Runner, TestScript};
use crate::capabilities::test_runs::read::read_text;
use crate::rules::text::shorten;
use regex::Regex;
use std::sync::LazyLock;

const NOT_INSTALLED: &str = "run the project's `npm ci` or the like first";

/// A test or group that is marked as the only one to run.
static FOCUS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^\s*(?:(?:test|it|describe|suite)(?:\.\w+)*\.only\s*[(.`]|f(?:it|describe)\()")
        .expect("a valid pattern")
});

/// What a runner prints when a package is missing, and not a file of the project's.
static MISSING_PACKAGE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"Cannot find (module|package) '[^./][^']*'|● Validation Error|ENOTCACHED";
    Regex::new(pattern).expect("a valid pattern")
});

pub fn command_line(context: &Context<'_>) -> Result<String, String> {
    if TestScript::of(context.files, &context.suite.folder).is_some() {
        return Ok("exec npm test".into());
    }
    let name = match &context.suite.runner {
        Runner::Node {} => return Ok("exec node --test".into()),
        Runner::Unknown(_) => return Err("its `test` script has gone".into()),
        runner => runner.name(),
    };
    match context.nearest(&format!("node_modules/.bin/{name}")) {
        Some(path) => Ok(format!("exec {}", quote(path))),
        None => Err(format!("it is not installed; {NOT_INSTALLED}")),
    }
}

pub fn read(context: &Context<'_>, files: &ReportFiles, finished: &Finished) -> Report {
    let mut report = Report::default();
    read_runners(context, files, &mut report);
    let has_started = !report.runner_folders.is_empty();
    if !has_started && !matches!(context.suite.runner, Runner::Unknown(_)) {
        report.doubt_missing_report();
    }
    if let Some(script) = TestScript::of(context.files, &context.suite.folder) {
        report.unread_steps = script.steps_with_no_runner();
    }

    let has_no_result = report.tests.is_empty() && finished.status != 0;
    if has_no_result && let Some(found) = MISSING_PACKAGE.find(&finished.stderr) {
        let found = shorten(found.as_str(), 200);
        report.unavailable = Some(format!("it did not start ({found}); {NOT_INSTALLED}"));
    } else if has_no_result && finished.status == 127 {
        let last_line = finished.stderr.trim().lines().last().unwrap_or_default();
        let last_line = shorten(last_line, 200);
        report.unavailable = Some(format!("it did not start ({last_line}); {NOT_INSTALLED}"));
    }
    report
}

/// Adds the tests of each JavaScript runner that a command started.
pub fn read_runners(context: &Context<'_>, files: &ReportFiles, report: &mut Report) {
    let mut may_hide_focus = false;
    for id in files.stems(".started") {
        let started = files.text(&format!("{id}.started"));
        let (runner, folder) = started.split_once('\n').unwrap_or_default();
        let folder = context.relative(folder);
        report.runner_folders.push(folder.to_owned());
        let Some(text) = files.get(&format!("{id}.report")) else {
            report.doubt_missing_report();
            continue;
        };
        match runner {
            "ava" => ava::read(folder, text, report),
            "mocha" => javascript::read_mocha(context, text, report),
            "node" => {
                let witness = files.text(&format!("{id}.witness"));
                javascript::read_node(context, text, witness, report);
            }
            _ => javascript::read_json(context, text, runner == "vitest", report),
        }
        // These two say nothing of the tests that `.only` left out.
        may_hide_focus |= matches!(runner, "ava" | "mocha") || report.has(Status::Skipped);
    }
    if may_hide_focus {
        doubt_focus(context, report);
    }
}

/// A report cannot tell a test that `.only` left out from one that was skipped on purpose.
fn doubt_focus(context: &Context<'_>, report: &mut Report) {
    for path in context.fingerprint.javascript_in(&context.suite.folder) {
        let source = read_text(context.files, path).unwrap_or_default();
        if FOCUS.is_match(&source) {
            report.doubt(format!("`.only` in {} keeps other tests from running", path.display()));
            return;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::capabilities::test_runs::runners::fixture::{Fixture, exited, report_files};

    #[test]
    fn a_focused_test_is_doubted_where_others_may_have_been_left_out() {
        let mut fixture = Fixture::new(Runner::Jest {});
        fixture.project.write("a.test.js", "it.only('a')");
        fixture.fingerprint.add("a.test.js", b"");
        let doubt_of = |status: &str| {
            let json =
                format!(r#"{{"testResults":[{{"assertionResults":[{{"status":"{status}"}}]}}]}}"#);
            let files = report_files(&[("1.started", "jest\n/"), ("1.report", &json)]);
            read(&fixture.context(), &files, &exited(0)).unproven
        };

        let expected = "`.only` in a.test.js keeps other tests from running";
        assert_eq!(doubt_of("pending").unwrap(), expected);
        assert_eq!(doubt_of("passed"), None);
    }

    #[test]
    fn each_runner_that_started_must_report_and_a_named_one_must_start() {
        let fixture = Fixture::new(Runner::Jest {});
        let one_silent = report_files(&[
            ("1.started", "jest\n/"),
            ("1.report", r#"{"testResults": []}"#),
            ("2.started", "mocha\n/"),
        ]);

        for files in [one_silent, report_files(&[])] {
            let report = read(&fixture.context(), &files, &exited(0));
            assert_eq!(report.unproven.unwrap(), "it ended without writing its report");
        }
    }
}
