//! The conformance suite itself: that it passes, that it can fail, and that it matches its page.

use crate::fixture::*;
use serde_json::{Value, json};
use std::collections::BTreeSet;

fn with_result<'a>(report: &'a Value, result: &str) -> Vec<&'a str> {
    let cases = report["cases"].as_array().unwrap().iter();
    cases
        .filter(|case| case["result"] == result)
        .map(|case| case["case"].as_str().unwrap())
        .collect()
}

#[test]
fn every_requirement_has_cases_and_they_hold() {
    let home = Fixture::new();
    let ran = home.json(&["conformance", "--junit", "out.xml"]);
    let cases = ran.json["cases"].as_array().unwrap();
    let failed: Vec<_> = cases
        .iter()
        .filter(|case| case["result"] != "held" && case["result"] != "cannot_run")
        .collect();
    assert!(failed.is_empty() && ran.code == 0, "{failed:#?}");
    assert!(with_result(&ran.json, "held").len() >= 250);

    let page = std::fs::read_to_string(root().join("docs/conformance.md")).unwrap();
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
fn at_the_basic_level_a_case_that_cannot_run_is_no_pass() {
    let home = Fixture::new().env("SUBHARNESS_CONFINEMENT", "basic");
    let report = home.json(&["conformance", "--only", "P", "--only", "R1"]).exits(0).json;
    assert!(with_result(&report, "held").contains(&"P3.udp"));
    assert!(with_result(&report, "cannot_run").contains(&"P2.dot-env"));
    home.command(&["conformance", "--only", "P2"]).run().exits(5).says("7 cannot run");
    home.command(&["conformance", "--only", "Z9"]).run().exits(1).says("no case is called");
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
