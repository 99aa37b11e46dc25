//! `go test -json`, held against the test functions that the packages' files declare.

use super::{Ending, Files, Report, Setting, json_lines, text};
use crate::capabilities::test_runs::snapshot::read_text;
use regex::Regex;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

static TEST_FUNCTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)/\*(?s:.*?)\*/|//.*|`[^`]*`|\x22(?:\\.|[^\x22\n])*\x22|'(?:\\.|[^'\n])*'|^func (Test(?:[^a-z(]\w*)?)\(\s*\w*\s*\*\w*\.?T\s*\)").expect("a valid pattern")
});

const LIST: &str = r#"{{$p := .}}{{range .TestGoFiles}}{{println $p.ImportPath (print $p.Dir "/" .)}}{{end}}{{range .XTestGoFiles}}{{println $p.ImportPath (print $p.Dir "/" .)}}{{end}}"#;

pub fn line(setting: &Setting<'_>) -> String {
    format!(
        r#"export GOENV=off GOPROXY=off GOTOOLCHAIN=local GOTELEMETRY=off GOFLAGS=-buildvcs=false
go list -e -f '{LIST}' ./... > "$SUBHARNESS_REPORTS/files" || exit
[ -n "$(go list -e ./...)" ] || exit 0
exec go test -json -count=1 -exec "$SUBHARNESS_TOOLS/go-runner.sh" {} ./... > "$SUBHARNESS_REPORTS/events""#,
        setting.name_pattern("-run")
    )
}

pub fn read(setting: &Setting<'_>, files: &Files) -> Report {
    let (mut report, mut waiting, mut printed) =
        (Report::default(), BTreeSet::new(), BTreeMap::<String, String>::new());
    for (package, file) in
        files.get("files").unwrap_or_default().lines().filter_map(|line| line.split_once(' '))
    {
        // Go gives the ending of a package that exits early to the test that was running.
        waiting.insert(format!("{package}{}", super::WHOLE_FILE));
        let source = read_text(setting.workspace, setting.relative(file)).unwrap_or_default();
        let names = TEST_FUNCTION.captures_iter(&source).filter_map(|found| found.get(1));
        waiting.extend(
            names
                .map(|name| format!("{package} {}", name.as_str()))
                .filter(|_| setting.named.is_empty()),
        );
    }
    for event in json_lines(files.get("events").unwrap_or_default()) {
        let package = event["Package"]
            .as_str()
            .unwrap_or_else(|| text(&event["ImportPath"]).split(' ').next().unwrap_or_default());
        let name = event["Test"].as_str().map_or_else(
            || format!("{package}{}", super::WHOLE_FILE),
            |test| format!("{package} {test}"),
        );
        let ending = match (text(&event["Action"]), event["Test"].is_string()) {
            ("run", true) => {
                waiting.insert(name);
                continue;
            }
            ("output" | "build-output", _) => {
                *printed.entry(name).or_default() += text(&event["Output"]);
                continue;
            }
            ("pass", true) => Ending::Passed,
            ("skip", true) => Ending::Skipped,
            ("fail", true) => Ending::Failed,
            ("fail", false)
                if !report.tests.iter().any(|test| {
                    test.ending == Ending::Failed && test.name.split(' ').next() == Some(package)
                }) =>
            {
                Ending::Failed
            }
            ("pass" | "fail", false) => {
                waiting.remove(&name);
                continue;
            }
            _ => continue,
        };
        waiting.remove(&name);
        let output = printed.remove(&name).unwrap_or_default();
        report.add(name, ending, &output);
    }
    report.unfinished(waiting);
    report
}
