//! `go test -json`, held against the test functions that the packages' files declare.

use super::context::{Context, quote};
use super::report::{Report, Status, TestName};
use super::report_files::{ReportFiles, json_lines, text_at};
use crate::capabilities::test_runs::read::read_text;
use crate::rules::text::shorten;
use regex::Regex;
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

/// Captures the name of a test function. Comments and literals match too, and capture nothing, so
/// that a function inside one is passed over.
static TEST_FUNCTION: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = concat!(
        r"(?m)/\*(?s:.*?)\*/|//.*",
        r"|`[^`]*`|\x22(?:\\.|[^\x22\n])*\x22|'(?:\\.|[^'\n])*'",
        r"|^func (Test(?:[^a-z(]\w*)?)\(\s*\w*\s*\*\w*\.?T\s*\)",
    );
    Regex::new(pattern).expect("a valid pattern")
});

/// Has `go list` print a line for each test file: its package, a space, and its path.
const LIST_TEMPLATE: &str = concat!(
    r#"{{$p := .}}"#,
    r#"{{range .TestGoFiles}}{{println $p.ImportPath (print $p.Dir "/" .)}}{{end}}"#,
    r#"{{range .XTestGoFiles}}{{println $p.ImportPath (print $p.Dir "/" .)}}{{end}}"#,
);

/// The same for the source files of the workspace that the tests are built from.
const LOADED_TEMPLATE: &str = concat!(
    r#"{{$p := .}}{{if not .Standard}}"#,
    r#"{{range .GoFiles}}{{println (print $p.Dir "/" .)}}{{end}}"#,
    r#"{{range .CgoFiles}}{{println (print $p.Dir "/" .)}}{{end}}{{end}}"#,
);

/// What `go list` says where a module or a newer Go would have to be downloaded.
const CANNOT_START: [&str; 5] = [
    "GOPROXY=off",
    "missing go.sum entry",
    "updates to go.mod",
    "requires go >=",
    "inconsistent vendoring",
];

pub fn command_line(context: &Context<'_>) -> String {
    let filter = quote(format!("-run={}", context.pattern()));
    format!(
        r#"export GOENV=off GOPROXY=off GOTOOLCHAIN=local GOTELEMETRY=off GOFLAGS="-buildvcs=false $GOFLAGS"
[ -z "$SUBHARNESS_BUILT" ] || [ -e "$GOCACHE" ] || cp -a "$SUBHARNESS_BUILT/go" "$GOCACHE"
cd "$SUBHARNESS_REPORTS" && exec 3> files 4> loaded 5> listing-errors 6> events && cd "$OLDPWD" || exit 126
go list -e -f '{LIST_TEMPLATE}' ./... >&3 2>&5 || exit
tested=$(cut -d ' ' -f 1 "$SUBHARNESS_REPORTS/files" | uniq)
[ -n "$tested" ] || [ -n "$(go list -e ./...)" ] || exit 0
go list -deps -test -f '{LOADED_TEMPLATE}' $tested >&4 2>&5
exec go test -json -count=1 -exec "$SUBHARNESS_TOOLS/go-runner.sh" {filter} ./... >&6 3>&- 4>&- 5>&- 6>&-"#
    )
}

pub fn read(context: &Context<'_>, files: &ReportFiles) -> Report {
    let waiting = expected_tests(context, files.text("files"));
    let mut reader = EventReader { waiting, ..EventReader::default() };
    for event in json_lines(files.text("events")) {
        reader.read(&event);
    }
    reader.report.doubt_unfinished(reader.waiting);
    let errors = files.text("listing-errors");
    if CANNOT_START.iter().any(|words| errors.contains(words)) {
        let why = format!("it did not start; run `go mod tidy` first: {}", shorten(errors, 1000));
        reader.report.unavailable = Some(why);
    }
    reader.report
}

/// Everything that must get a status, by the output of `go list`.
fn expected_tests(context: &Context<'_>, listing: &str) -> BTreeSet<TestName> {
    let mut expected = BTreeSet::new();
    for line in listing.lines() {
        let Some((package, file)) = line.split_once(' ') else { continue };
        // Go gives the status of a package that exits early to the test that was running.
        expected.insert(TestName::whole_file(package));
        if !context.runs_every_test() {
            continue;
        }
        let source = read_text(context.files, context.relative(file)).unwrap_or_default();
        for function in TEST_FUNCTION.captures_iter(&source).filter_map(|found| found.get(1)) {
            expected.insert(test_name(package, function.as_str()));
        }
    }
    expected
}

fn test_name(package: &str, test: &str) -> TestName {
    TestName::test(format!("{package} {test}"))
}

#[derive(Default)]
struct EventReader {
    report: Report,
    waiting: BTreeSet<TestName>,
    /// The output so far of each test or package that has not ended.
    printed: BTreeMap<TestName, String>,
    packages_with_failures: BTreeSet<String>,
}

impl EventReader {
    fn read(&mut self, event: &Value) {
        let package = package_of(event);
        let name = match event["Test"].as_str() {
            Some(test) => test_name(package, test),
            None => TestName::whole_file(package),
        };
        let is_test = !name.is_whole_file();
        match text_at(event, "Action") {
            "output" | "build-output" => {
                *self.printed.entry(name).or_default() += text_at(event, "Output");
            }
            "run" if is_test => {
                self.waiting.insert(name);
            }
            "pass" if is_test => self.finish(name, Status::Passed),
            "skip" if is_test => self.finish(name, Status::Skipped),
            // A package's own failure is listed only if none of its tests explains it.
            "fail" if is_test || !self.packages_with_failures.contains(package) => {
                self.packages_with_failures.insert(package.to_owned());
                self.finish(name, Status::Failed);
            }
            "pass" | "fail" => {
                self.waiting.remove(&name);
            }
            _ => {}
        }
    }

    fn finish(&mut self, name: TestName, status: Status) {
        self.waiting.remove(&name);
        let output = self.printed.remove(&name).unwrap_or_default();
        self.report.add(name, status, &output);
    }
}

fn package_of(event: &Value) -> &str {
    if let Some(package) = event["Package"].as_str() {
        return package;
    }
    // A build's events have this field instead, as in `a/b [a/b.test]`.
    text_at(event, "ImportPath").split(' ').next().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::capabilities::test_runs::plan::Runner;
    use crate::capabilities::test_runs::runners::fixture::{
        Fixture, json_lines, report_files, statuses,
    };
    use serde_json::json;

    const TWO_TESTS: &str = "func TestA(t *testing.T) {}\nfunc TestB(t *testing.T) {}\n";

    fn read_run(fixture: &Fixture, source: &str, events: &[Value]) -> Report {
        fixture.project.write("sum_test.go", source);
        let listing = format!("sum {}\n", fixture.absolute("sum_test.go"));
        let files = report_files(&[("files", &listing), ("events", &json_lines(events))]);
        read(&fixture.context(), &files)
    }

    fn of_test(action: &str, test: &str) -> Value {
        json!({"Action": action, "Package": "sum", "Test": test})
    }

    fn of_package(action: &str) -> Value {
        json!({"Action": action, "Package": "sum"})
    }

    #[test]
    fn a_failing_test_has_its_output_and_its_package_is_not_listed_again() {
        let output = json!({"Action": "output", "Package": "sum", "Test": "TestB", "Output": "no"});
        let events =
            [of_test("skip", "TestA"), output, of_test("fail", "TestB"), of_package("fail")];

        let report = read_run(&Fixture::new(Runner::Go), TWO_TESTS, &events);

        assert_eq!(statuses(&report), ["Skipped sum TestA", "Failed sum TestB"]);
        assert_eq!(report.tests[1].output, "no");
        assert_eq!(report.unproven, None);
    }

    #[test]
    fn a_package_that_does_not_build_fails_as_a_whole() {
        let error =
            json!({"Action": "build-output", "ImportPath": "sum [sum.test]", "Output": "x"});

        let report = read_run(&Fixture::new(Runner::Go), "", &[error, of_package("fail")]);

        assert_eq!(statuses(&report), ["Failed sum (as a whole)"]);
        assert!(report.tests[0].name.is_whole_file());
        assert_eq!(report.tests[0].output, "x");
    }

    #[test]
    fn a_declared_test_must_end_unless_others_were_asked_for() {
        let events = [of_test("pass", "TestA"), of_package("pass")];
        let mut fixture = Fixture::new(Runner::Go);

        let of_all = read_run(&fixture, TWO_TESTS, &events);
        fixture.named = vec!["TestA".into()];
        let of_one = read_run(&fixture, TWO_TESTS, &events);

        assert_eq!(of_all.unproven.unwrap(), "these never reached an ending: sum TestB");
        assert_eq!(of_one.unproven, None);
    }

    #[test]
    fn a_package_and_a_subtest_that_started_must_end_too() {
        let report = read_run(&Fixture::new(Runner::Go), "", &[of_test("run", "TestA/x")]);

        let expected = "these never reached an ending: sum (as a whole), sum TestA/x";
        assert_eq!(report.unproven.unwrap(), expected);
    }

    #[test]
    fn only_a_real_test_function_is_waited_for() {
        let source = "/*\nfunc TestInComment(t *testing.T) {}\n*/\n\
                      var s = `\nfunc TestInString(t *testing.T) {}`\n\
                      func TestMain(m *testing.M) {}\nfunc Testify(t *testing.T) {}\n\
                      func TestReal(t *testing.T) {}\n";

        let report = read_run(&Fixture::new(Runner::Go), source, &[of_package("pass")]);

        assert_eq!(report.unproven.unwrap(), "these never reached an ending: sum TestReal");
    }
}
