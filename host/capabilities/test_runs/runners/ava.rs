//! ava's report, which is TAP.

use super::report::{Report, Status, TestName};
use regex::Regex;
use std::path::Path;
use std::sync::LazyLock;

static RESULT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^(ok|not ok) \d+ - (.*?)( # (?:SKIP|TODO))?$").expect("a valid pattern")
});

/// How ava begins a failure that belongs to no test.
static OF_NO_TEST: LazyLock<Regex> = LazyLock::new(|| {
    let pattern =
        r"^(\w*Error\b|Uncaught|Unhandled|No tests found|(before|after)\S* hook)| exited ";
    Regex::new(pattern).expect("a valid pattern")
});

pub fn read(folder: &Path, tap: &str, report: &mut Report) {
    let results: Vec<_> = RESULT.captures_iter(tap).collect();
    for (number, result) in results.iter().enumerate() {
        // The file stands in front only where there are several, so it is no part of the name.
        let title = result[2].rsplit(" › ").next().unwrap_or_default();
        let mut name = TestName::test(title);
        let mut status = Status::Passed;
        if result.get(3).is_some() {
            status = Status::Skipped;
        } else if &result[1] == "not ok" {
            status = Status::Failed;
            if OF_NO_TEST.is_match(title) {
                name = TestName::whole_file(title);
            }
        }
        let end = results.get(number + 1).map_or(tap.len(), |next| next.get_match().start());
        report.add(name.in_folder(folder), status, tap[result.get_match().end()..end].trim());
    }
    if !tap.lines().any(|line| line.starts_with("1..")) {
        report.doubt("it stopped before its tests ended");
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::capabilities::test_runs::runners::fixture::statuses;

    fn read_tap(tap: &str) -> Report {
        let mut report = Report::default();
        read(Path::new(""), tap, &mut report);
        report
    }

    #[test]
    fn each_line_gives_a_status_and_a_failure_has_what_follows_it() {
        let report = read_tap(
            "ok 1 - sum › a\nnot ok 2 - b\n  why\nok 3 - c # SKIP\nnot ok 4 - d # TODO\n1..4\n",
        );

        assert_eq!(statuses(&report), ["Passed a", "Failed b", "Skipped c", "Skipped d"]);
        assert_eq!(report.tests[1].output, "why");
        assert_eq!(report.unproven, None);
    }

    #[test]
    fn a_report_with_no_plan_at_its_end_is_doubted() {
        assert_eq!(read_tap("ok 1 - a\n").unproven.unwrap(), "it stopped before its tests ended");
    }
}
