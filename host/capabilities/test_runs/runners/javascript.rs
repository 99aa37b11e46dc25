//! jest, vitest and `node --test`.

use super::{Ending, Files, Report, Setting, WHOLE_FILE, json_lines, quote, text};
use crate::capabilities::test_runs::guarded::Guarded;
use crate::capabilities::test_runs::plan::Script;
use crate::capabilities::test_runs::snapshot::read_text;
use regex::Regex;
use serde_json::Value;
use std::collections::BTreeSet;
use std::sync::LazyLock;

static FOCUS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^\s*(?:(?:test|it|describe|suite)(?:\.\w+)*\.only\b|f(?:it|describe)\()")
        .expect("a valid pattern")
});

fn installed(setting: &Setting<'_>, file: &str) -> Result<std::path::PathBuf, String> {
    setting
        .nearest(&format!("node_modules/{file}"))
        .ok_or_else(|| "it is not installed; run the project's `npm ci` or the like first".into())
}

pub fn jest(
    setting: &Setting<'_>,
    Script { variables, arguments }: &Script,
) -> Result<String, String> {
    let (jest, named) =
        (quote(installed(setting, "jest/bin/jest.js")?), setting.name_pattern("--testNamePattern"));
    Ok(format!(
        r#"{variables} exec node {jest} {arguments} {named} --ci --coverage=false --watchman=false --passWithNoTests --json --outputFile="$SUBHARNESS_REPORTS/report.json""#
    ))
}

pub fn vitest(
    setting: &Setting<'_>,
    Script { variables, arguments }: &Script,
) -> Result<String, String> {
    let (vitest, named) = (
        quote(installed(setting, "vitest/vitest.mjs")?),
        setting.name_pattern("--testNamePattern"),
    );
    // The usual loader writes a bundle of the configuration into the workspace.
    Ok(format!(
        r#"loader=$(node {vitest} --help | grep -q configLoader && echo --configLoader=runner)
{variables} NODE_OPTIONS="$NODE_OPTIONS --require $SUBHARNESS_TOOLS/node-memory.cjs" exec node {vitest} run {arguments} {named} $loader --no-cache --coverage.enabled=false --passWithNoTests --reporter=default --reporter=json --outputFile.json="$SUBHARNESS_REPORTS/report.json""#
    ))
}

pub fn node(setting: &Setting<'_>, Script { variables, arguments }: &Script) -> String {
    let reporters = r#"--test-reporter="$SUBHARNESS_TOOLS/node-reporter.mjs" --test-reporter-destination="$SUBHARNESS_REPORTS/events" --test-reporter=spec --test-reporter-destination=stdout"#;
    let named = setting.name_pattern("--test-name-pattern");
    format!(
        r#"{variables} exec node --test --require "$SUBHARNESS_TOOLS/node-witness.cjs" {reporters} {named} {arguments}"#
    )
}

/// The JSON report that jest and vitest share, by its tests and never by `success`.
pub fn read_json(setting: &Setting<'_>, files: &Files, guarded: &Guarded) -> Report {
    let mut report = Report::default();
    let parsed = files
        .get("report.json")
        .and_then(|text| crate::rules::json::parse::<Value>("the report", text).ok());
    let Some(results) = parsed.as_ref().and_then(|parsed| parsed["testResults"].as_array()) else {
        report.doubt("it ended without writing its report");
        return report;
    };
    let is_vitest =
        matches!(setting.suite.runner, crate::capabilities::test_runs::plan::Runner::Vitest(_));
    for file in results {
        let (path, failures) =
            (setting.relative(text(&file["name"])).display(), report.tests.len());
        for test in file["assertionResults"].as_array().into_iter().flatten() {
            let name = format!("{path} {}", text(&test["fullName"]).trim());
            let output: Vec<&str> =
                test["failureMessages"].as_array().into_iter().flatten().map(text).collect();
            match text(&test["status"]) {
                "passed" => report.add(name, Ending::Passed, ""),
                "failed" => report.add(name, Ending::Failed, &output.join("\n")),
                // For jest this word means skipped; for vitest, still running.
                "pending" if is_vitest => report.unfinished([name]),
                _ => report.add(name, Ending::Skipped, ""),
            }
        }
        if file["status"] == "failed"
            && !report.tests[failures..].iter().any(|test| test.ending == Ending::Failed)
        {
            report.add(format!("{path}{WHOLE_FILE}"), Ending::Failed, text(&file["message"]));
        }
    }
    doubt_focus(setting, guarded, &mut report);
    report
}

pub fn read_node(setting: &Setting<'_>, files: &Files, guarded: &Guarded) -> Report {
    let mut report = Report::default();
    for event in json_lines(files.get("events").unwrap_or_default()) {
        let path = setting.relative(text(&event["file"])).display();
        let name = event["name"]
            .as_str()
            .map_or_else(|| format!("{path}{WHOLE_FILE}"), |name| format!("{path} {name}"));
        let ending = match text(&event["ending"]) {
            "passed" => Ending::Passed,
            "skipped" => Ending::Skipped,
            _ => Ending::Failed,
        };
        report.add(name, ending, text(&event["output"]));
    }
    let marks = |mark: &'static str| {
        files
            .get("witness")
            .unwrap_or_default()
            .lines()
            .filter_map(move |line| line.strip_prefix(mark))
            .collect::<BTreeSet<_>>()
    };
    let (started, drained) = (marks("started "), marks("drained "));
    report.unfinished(started.difference(&drained).map(|file| setting.relative(file).display()));
    if started.is_empty() && !report.tests.is_empty() {
        report.doubt("nothing shows that its test files ran to their end");
    }
    doubt_focus(setting, guarded, &mut report);
    report
}

/// A report cannot tell a test that `.only` left out from one that was skipped on purpose.
fn doubt_focus(setting: &Setting<'_>, guarded: &Guarded, report: &mut Report) {
    let has_focus = |path: &&std::path::Path| {
        read_text(setting.workspace, path).is_some_and(|source| FOCUS.is_match(&source))
    };
    if report.tests.iter().any(|test| test.ending == Ending::Skipped)
        && let Some(path) = guarded.javascript_in(&setting.suite.folder).find(has_focus)
    {
        report.doubt(format!("`.only` in {} keeps other tests from running", path.display()));
    }
}
