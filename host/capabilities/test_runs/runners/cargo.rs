//! `cargo test`. It has no stable report, so the host's own runner has each test binary list its
//! tests in `BINARY.list`, log their statuses in `BINARY.log`, and print to `BINARY.out`.

use super::context::{Context, quote};
use super::report::{Report, Status, TestName};
use super::report_files::ReportFiles;
use crate::capabilities::process::Finished;
use crate::rules::text::shorten;
use std::collections::BTreeSet;

pub fn command_line(context: &Context<'_>) -> String {
    // A draft would let cargo bring a stale lockfile up to date, and so test other bytes.
    let has_lock = context.paths.contains(&context.suite.folder.join("Cargo.lock"));
    let mode = if has_lock && context.is_own { "--locked" } else { "--offline" };
    let names: Vec<String> = context.named.iter().map(quote).collect();
    format!("exec sh \"$SUBHARNESS_TOOLS/cargo-test.sh\" {mode} {}", names.join(" "))
}

pub fn read(context: &Context<'_>, files: &ReportFiles, finished: &Finished) -> Report {
    let mut report = Report::default();
    if let Some(why) = files.get("unstarted") {
        let next_step = "run `cargo fetch`, and keep the Cargo.lock that it leaves";
        report.unavailable = Some(format!("it did not start; {next_step}: {}", shorten(why, 1000)));
    }
    for binary in files.stems(".list") {
        read_binary(context, files, binary, &mut report);
    }
    // Only rustdoc writes here: the runner keeps each binary's output apart, and rustdoc captures
    // that of its tests.
    read_doc_tests(context, &finished.stdout, &mut report);
    if finished.cut {
        report.doubt("its output was past the response limit");
    }
    report
}

fn read_binary(context: &Context<'_>, files: &ReportFiles, binary: &str, report: &mut Report) {
    let list = files.text(&format!("{binary}.list"));
    let log = files.text(&format!("{binary}.log"));
    let output = files.text(&format!("{binary}.out"));
    // A binary's name is that of its target, and then a hash.
    let target = binary.rsplit_once('-').map_or(binary, |(target, _)| target);
    let full_name =
        |name| TestName::test(format!("{target} {name}")).in_folder(&context.suite.folder);

    let mut waiting: BTreeSet<&str> =
        list.lines().filter_map(|line| line.strip_suffix(": test")).collect();
    for line in log.lines() {
        let status = match line.split([' ', ':']).next() {
            Some("ok") => Status::Passed,
            Some("failed") => Status::Failed,
            Some("ignored") => Status::Skipped,
            _ => continue,
        };
        if let Some(name) = take_name_that_ends(line, &mut waiting) {
            report.add(full_name(name), status, failure_output(output, name, status));
        }
    }

    let mut unfinished = Vec::new();
    for name in waiting {
        // A failure's reason can span lines, and so part its name from its status in the log.
        if output.contains(&format!("\n---- {name} stdout ----\n")) {
            let status = Status::Failed;
            report.add(full_name(name), status, failure_output(output, name, status));
        } else {
            unfinished.push(name);
        }
    }
    report.doubt_unfinished(unfinished);
}

/// A reason may stand between the status and the name, and a name may hold spaces. So the name is
/// the longest end of the line that is a waiting test.
fn take_name_that_ends<'a>(line: &str, waiting: &mut BTreeSet<&'a str>) -> Option<&'a str> {
    line.match_indices(' ').find_map(|(space, _)| waiting.take(&line[space + 1..]))
}

fn read_doc_tests(context: &Context<'_>, output: &str, report: &mut Report) {
    for line in output.lines() {
        let Some(rest) = line.strip_prefix("test ") else { continue };
        let Some((name, result)) = rest.split_once(" ... ") else { continue };
        let status = match before(result, ",") {
            "ok" => Status::Passed,
            "ignored" => Status::Skipped,
            _ => Status::Failed,
        };
        // Its line number moves with any edit above it.
        let steady_name = TestName::test(before(name, " (line ")).in_folder(&context.suite.folder);
        report.add(steady_name, status, failure_output(output, before(name, ") - "), status));
    }
}

/// What libtest shows under a test's name, if the test failed.
fn failure_output<'a>(output: &'a str, name: &str, status: Status) -> &'a str {
    if status != Status::Failed {
        return "";
    }
    let Some((_, rest)) = output.split_once(&format!("---- {name} stdout ----")) else { return "" };
    let up_to_next_test = before(rest, "\n---- ");
    before(up_to_next_test, "\nfailures:\n").trim()
}

/// A text up to the first separator, or all of it.
fn before<'a>(text: &'a str, separator: &str) -> &'a str {
    text.split_once(separator).map_or(text, |(start, _)| start)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::capabilities::test_runs::plan::Runner;
    use crate::capabilities::test_runs::runners::fixture::{
        Fixture, exited, report_files, statuses,
    };

    fn read_run(list: &str, log: &str, output: &str) -> Report {
        let files = [("my-sum-0f.list", list), ("my-sum-0f.log", log), ("my-sum-0f.out", output)];
        read(&Fixture::new(Runner::Cargo).context(), &report_files(&files), &exited(0))
    }

    #[test]
    fn each_listed_test_gets_the_status_in_the_log() {
        let report = read_run(
            "a: test\nb: test\nm::c: test\nspeed: benchmark\n",
            "ok a\nfailed b\nignored: too slow for a m::c\n",
            "\n---- b stdout ----\n1 != 2\n\nfailures:\n    b\n",
        );

        let expected = ["Passed my-sum a", "Failed my-sum b", "Skipped my-sum m::c"];
        assert_eq!(statuses(&report), expected);
        assert_eq!(report.tests[1].output, "1 != 2");
        assert_eq!(report.unproven, None);
    }

    #[test]
    fn a_test_that_is_not_in_the_log_is_doubted_whatever_was_printed() {
        let report = read_run("a: test\nb: test\n", "ok a\nok unlisted\n", "test b ... ok\n");

        assert_eq!(statuses(&report), ["Passed my-sum a"]);
        assert_eq!(report.unproven.unwrap(), "these never reached an ending: b");
    }

    #[test]
    fn a_failure_whose_reason_spans_lines_is_still_a_failure() {
        let report = read_run("a: test\n", "failed: one\ntwo a\n", "\n---- a stdout ----\nwhy\n");

        assert_eq!(statuses(&report), ["Failed my-sum a"]);
        assert_eq!(report.unproven, None);
    }

    #[test]
    fn a_doc_test_is_named_without_its_line_and_needs_the_whole_output() {
        let mut fixture = Fixture::new(Runner::Cargo);
        fixture.suite.folder = "core".into();
        let stdout = "test a.rs - f (line 3) ... ok\ntest a.rs - g (line 9) ... FAILED\n\
                      ---- a.rs - g (line 9) stdout ----\nwhy\n";
        let whole = Finished { stdout: stdout.into(), ..exited(101) };
        let cut = Finished { cut: true, ..whole.clone() };

        let report = read(&fixture.context(), &report_files(&[]), &whole);
        let cut_report = read(&fixture.context(), &report_files(&[]), &cut);

        assert_eq!(statuses(&report), ["Passed core/a.rs - f", "Failed core/a.rs - g"]);
        assert_eq!(report.tests[1].output, "why");
        assert_eq!(report.unproven, None);
        assert_eq!(cut_report.unproven.unwrap(), "its output was past the response limit");
    }
}
