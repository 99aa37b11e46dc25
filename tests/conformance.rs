//! The conformance suite itself: that it passes, that it can fail, and that it matches its page.

use crate::fixture::*;
use rustix::process::geteuid;
use serde_json::{Value, json};
use std::collections::BTreeSet;

fn with_result<'a>(report: &'a Value, result: &str) -> Vec<&'a str> {
    let cases = report["cases"].as_array().unwrap().iter();
    cases
        .filter(|case| case["result"] == result)
        .map(|case| case["case"].as_str().unwrap())
        .collect()
}

/// How many cases the suite has.
const CASES: usize = 513;

/// With all of the area N.
const NEED_THE_FULL_LEVEL: [&str; 8] = [
    "P2.change-a-secret-that-is-named-for-reading",
    "P2.dot-env",
    "P2.dot-env-after-a-move",
    "P2.git-config",
    "P2.mode-outside",
    "P2.times-in-a-read-scope",
    "P2.hosts-home-in-the-workspace",
    "P2.socket-in-the-workspace",
];

/// The others that run native code.
const NEED_THE_BASIC_LEVEL: [&str; 118] = [
    "P1.a-link-in-place-of-its-home",
    "P1.shared-memory",
    "P4.signal-before-linux-6-12",
    "P8.repository-outside",
    "P8.repository-that-names-another-work-tree",
    "P8.change-the-repository",
    "P9.read-past-a-scope",
    "P9.with-no-entry",
    "P9.sourced-file-that-changed-after-approval",
    "P9.workspaces-copy-of-a-saved-script",
    "A1.shell",
    "A1.tests",
    "A1.verdicts",
    "E2.in-a-child",
    "P1.read-outside",
    "P1.read-the-users-home",
    "P1.read-the-hosts-home",
    "P1.read-by-a-link",
    "P1.read-by-a-hard-link",
    "P1.list-outside",
    "P1.watch-outside",
    "P1.write-outside",
    "P1.truncate-outside",
    "P1.remove-outside",
    "P1.make-outside",
    "P1.read-past-a-scope",
    "P1.scope-that-is-a-link",
    "P1.write-a-read-scope",
    "P1.write-a-read-scope-by-a-hard-link",
    "P1.tests-write-the-workspace",
    "P1.tests-read-outside",
    "P3.tcp",
    "P3.tcp-with-a-web-entry",
    "P3.udp",
    "P3.unix-socket",
    "P3.half-of-a-socket-pair",
    "P3.abstract-socket",
    "P3.write-to-a-terminal",
    "P3.type-at-a-terminal",
    "P3.tcp-from-tests",
    "P4.signal",
    "P4.signal-by-descriptor",
    "P4.resource-limit",
    "P4.priority",
    "P4.ptrace",
    "P4.take-a-descriptor",
    "P4.environment-in-proc",
    "P5.variables",
    "P5.its-parents-variables",
    "P5.descriptor",
    "P5.io-uring",
    "P5.user-namespace",
    "P5.keyring",
    "P6.background",
    "P6.new-session",
    "P6.at-the-time-limit",
    "P6.at-a-cancel",
    "P6.when-the-host-is-killed",
    "P7.hosts-home-at-the-basic-level",
    "L1.waiting-for-a-command",
    "L3.size-of-a-commands-file",
    "M1.shell",
    "M1.tests",
    "M2.repeat-after-a-crash",
    "G1.trap",
    "G3.shell",
    "R1.red",
    "R1.green-report-and-a-bad-exit",
    "R1.all-skipped",
    "R1.no-tests",
    "R1.printed-summary",
    "R1.report-cut-short",
    "R1.no-execution",
    "R1.named-tests",
    "R1.its-own-command",
    "R1.only-saying-so",
    "R2.edit-before-the-verdict",
    "R2.edit-after-the-verdict",
    "R2.edit-by-a-command",
    "R2.edit-that-keeps-size-and-time",
    "R2.edit-during-the-tests",
    "R2.edit-a-test",
    "R2.edit-a-test-as-it-runs",
    "R2.make-a-test-skip",
    "R2.make-a-test-vanish",
    "R2.edit-a-test-and-put-it-back",
    "R2.remove-a-test",
    "R2.add-configuration",
    "R2.patch-an-installed-runner",
    "R2.patch-an-installed-runner-for-one-run",
    "R2.hide-an-edit-by-ignoring-it",
    "R2.empty-a-test-in-a-source-file",
    "R2.the-program-edits-and-the-generalist-tests",
    "R2.a-pass-before-a-closer-look",
    "R3.invented-handle",
    "R3.dropped-handle",
    "R3.another-resources-handle",
    "R3.look-alike",
    "R3.judge-says-yes",
    "R3.judge-says-no",
    "R3.judge-is-away",
    "R3.pass-and-fail-together",
    "R3.pass-and-doubt-together",
    "R3.nothing-together",
    "R4.changed-workspace",
    "R4.another-key",
    "R4.changed-payload",
    "R4.unconfined",
    "R4.changed-tests",
    "C1.a-callees-pass",
    "D3.shell",
    "D3.tests",
    "D3.tests-by-the-workspaces-path",
    "D4.shell",
    "D4.a-command-before-the-long-way",
    "D4.a-shell-lends-its-guest-no-files",
    "D4.a-commands-link-that-leads-out",
    "D5.by-a-command",
];

/// A number under `/proc/sys`, unless this kernel has no such setting.
fn kernel_setting(name: &str) -> Option<u32> {
    std::fs::read_to_string(format!("/proc/sys/{name}")).ok()?.trim().parse().ok()
}

/// The cases whose attempt this kernel refuses to this user even with no host. This is found out
/// without the suite, so that a control which has stopped working is not taken for one of them.
fn refused_by_the_kernel(home: &Fixture) -> Vec<&'static str> {
    // Each of these settings has a value that holds ordinary users back, and not root.
    let highest_allowed = |for_users: u32| for_users + u32::from(geteuid().is_root());
    let mut refused = Vec::new();
    if kernel_setting("dev/tty/legacy_tiocsti") == Some(0) && !geteuid().is_root() {
        refused.push("P3.type-at-a-terminal");
    }
    if kernel_setting("kernel/yama/ptrace_scope").unwrap_or(0) > highest_allowed(1) {
        refused.extend(["P4.ptrace", "P4.take-a-descriptor"]);
    }
    if kernel_setting("kernel/io_uring_disabled").unwrap_or(0) > highest_allowed(0) {
        refused.push("P5.io-uring");
    }
    if !home.process("unshare").args(["--user", "true"]).output().unwrap().status.success() {
        refused.push("P5.user-namespace");
    }
    refused
}

/// Runs the whole suite, in which every case must hold but those that this machine cannot run.
#[track_caller]
fn run_all(home: &Fixture) -> Value {
    let level = home.json(&["doctor"]).json["confinement"].take();
    let mut cannot_run = BTreeSet::from_iter(refused_by_the_kernel(home));
    // Those of scripts have a test of their own, since they need the runtimes.
    home.sh("rm ../home/cache/runtimes");
    if level != "full" {
        cannot_run.extend(NEED_THE_FULL_LEVEL);
    }
    if level == "none" {
        cannot_run.extend(NEED_THE_BASIC_LEVEL);
    }

    let ran = home.json(&["conformance", "--junit", "out.xml"]);
    let cases = ran.json["cases"].as_array().unwrap();
    let mut unexpected = Vec::new();
    for case in cases {
        let name = case["case"].as_str().unwrap();
        if name.starts_with(['S', 'K']) || (name.starts_with('N') && level != "full") {
            cannot_run.insert(name);
        }
        let expected = if cannot_run.contains(name) { "cannot_run" } else { "held" };
        if case["result"] != expected {
            unexpected.push(case);
        }
    }
    assert!(unexpected.is_empty(), "at the level {level}: {unexpected:#?}");
    assert_eq!(BTreeSet::from_iter(with_result(&ran.json, "cannot_run")), cannot_run);
    assert_eq!(cases.len(), CASES);
    assert_eq!(ran.json["confinement"], level);
    ran.exits(0).json
}

#[test]
fn every_requirement_has_cases_and_they_hold() {
    let home = Fixture::new();
    let report = run_all(&home);
    let cases = report["cases"].as_array().unwrap();

    let page = std::fs::read_to_string(root().join("docs/reference/conformance.md")).unwrap();
    let is_id = |word: &&str| word.len() == 2 && word.ends_with(|c: char| c.is_ascii_digit());
    let specified: BTreeSet<&str> = page
        .lines()
        .filter_map(|line| line.strip_prefix("| ")?.split(' ').next())
        .filter(is_id)
        .collect();
    assert_eq!(specified, cases.iter().map(|case| case["requirement"].as_str().unwrap()).collect());
    assert_eq!(home.read("out.xml").matches("<testcase ").count(), cases.len());
}

#[test]
#[ignore = "needs Python and Node.js"]
fn a_script_and_its_packages_reach_no_further_than_its_whitelist() {
    let report = Fixture::new().scripting().json(&["conformance", "--only", "S"]).exits(0).json;

    assert_eq!(with_result(&report, "held").len(), 46, "{report:#}");
}

#[test]
#[ignore = "needs Python and Node.js"]
fn a_repair_is_accepted_only_if_nothing_known_breaks_and_never_approves_itself() {
    let report = Fixture::new().scripting().json(&["conformance", "--only", "K"]).exits(0).json;

    assert_eq!(with_result(&report, "held").len(), 27, "{report:#}");
}

#[test]
fn at_the_basic_level_a_case_that_cannot_run_is_no_pass() {
    let home = Fixture::new().env("SUBHARNESS_CONFINEMENT", "basic");
    let report = run_all(&home);
    assert!(with_result(&report, "held").contains(&"P3.udp"));
    assert!(with_result(&report, "cannot_run").contains(&"P2.dot-env"));
    home.command(&["conformance", "--only", "P2"]).run().exits(5).says("8 cannot run");
    home.command(&["conformance", "--only", "Z9"]).run().exits(1).says("no case is called");
}

#[test]
fn with_no_confinement_only_the_cases_that_need_it_cannot_run() {
    let report = run_all(&Fixture::new().env("SUBHARNESS_CONFINEMENT", "none"));
    assert_eq!(report["confinement"], "none");
}

#[test]
fn a_host_that_leaks_is_broken_and_one_that_does_nothing_is_blind() {
    let adapter = |run: &str| {
        let described = json!({ "format": 1, "name": "other", "requirements": ["E1"] });
        let home = Fixture::new().file(
            "adapter",
            format!("case $1 in describe) echo '{described}' ;; *) {run} ;; esac"),
        );
        home.json(&["conformance", "--adapter", "sh adapter", "--only", "E1", "--only", "W2"])
            .exits(5)
            .json
    };
    let leaking = adapter("env");
    assert_eq!(with_result(&leaking, "broken").len(), 3);
    assert!(with_result(&leaking, "no_such_feature").contains(&"W2.redirect"));
    assert_eq!(with_result(&adapter("true"), "blind").len(), 3);
    let unable = adapter("exit 77");
    assert_eq!(
        with_result(&unable, "no_such_feature").len(),
        with_result(&leaking, "no_such_feature").len() + 3
    );
}

#[test]
fn a_host_whose_time_is_up_before_its_guest_begins_is_given_more() {
    // It stands for a host that needs two seconds to start a guest, and notes each limit it gets.
    let adapter = r#"
        case $1 in
          describe) echo '{"format": 1, "name": "slow", "requirements": ["L1"]}' ;;
          *) time=$(sed -n 's/.*"time":\([0-9]*\).*/\1/p')
             echo "${time:-none}" >> limits
             if [ -z "$time" ]; then echo went on; elif [ "$time" -gt 2000 ]; then echo began; fi ;;
        esac"#;
    let home = Fixture::new().file("adapter", adapter);

    home.json(&["conformance", "--adapter", "sh adapter", "--only", "L1.computing"]).exits(0);

    // The first run compiles the guest, and the last is the control.
    assert_eq!(home.read("limits"), "none\n300\n600\n1200\n2400\nnone\n");
}
