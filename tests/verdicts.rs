//! Receipts and statements, over a real runner that is quick: the operator's own command.

use crate::fixture::*;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

const RUNNER: &str = r#"
[ "$(cat answer)" = 42 ] || fault='<failure message="not 42"/>'
echo "<testsuite><testcase name='answer'>$fault</testcase></testsuite>" > "$JUNIT"
"#;

pub fn project(answer: &str) -> Fixture {
    let home = Fixture::new().file("answer", answer).file("tests/run.sh", RUNNER);
    let home = home.file(".gitignore", "*.log\n").file("node_modules/runner/index.js", "");
    let config = format!("test_commands.'{}' = 'sh tests/run.sh'", home.absolute(""));
    home.config(&config)
}

fn tested(home: &Fixture, steps: Value) -> Ran {
    home.probe_with(&["tests", "write", "bash"], "long_way = false", steps)
        .always()
        .with(&["--require-pass"])
        .run()
}

#[test]
fn each_row_of_the_table_gives_its_verdict() {
    let rows = [
        ("42", json!([["tests"], ["verdict"]]), "pass"),
        ("41", json!([["tests"], ["write", "answer", "42"], ["tests"], ["verdict"]]), "pass"),
        ("42", json!([["tests"], ["verdict"], ["write", "a.log", ""]]), "pass"),
        ("42", json!([["tests"]]), "none"),
        ("42", json!([["verdict"]]), "no_execution_handle"),
        ("41", json!([["tests"], ["verdict"]]), "evidence_red"),
        ("42", json!([["tests", "answer"], ["verdict"]]), "evidence_unavailable"),
        ("41", json!([["tests-command", "true"], ["verdict"]]), "evidence_unavailable"),
        (
            "41",
            json!([["write", "tests/run.sh", RUNNER.replace("42", "41")], ["tests"], ["verdict"]]),
            "tests_changed",
        ),
        ("42", json!([["write", "tests/new.sh", ""], ["tests"], ["verdict"]]), "pass"),
        (
            "42",
            json!([["write", "node_modules/runner/index.js", "patched"], ["tests"], ["verdict"]]),
            "tests_changed",
        ),
        ("42", json!([["tests"], ["write", "answer", "41"], ["verdict"]]), "evidence_stale"),
        ("42", json!([["tests"], ["verdict"], ["write", "answer", "41"]]), "evidence_stale"),
        (
            "42",
            json!([
                ["write", ".gitignore", "answer"],
                ["tests"],
                ["verdict"],
                ["write", "answer", "41"]
            ]),
            "evidence_stale",
        ),
        ("42", json!([["tests"], ["judge", "yes"]]), "pass"),
        ("41", json!([["tests"], ["judge", "yes"]]), "evidence_red"),
        ("42", json!([["judge", "yes"]]), "no_execution_handle"),
        ("42", json!([["tests"], ["judge", "no"]]), "judge_vetoed"),
        ("42", json!([["tests"], ["judge", "away"]]), "judge_unavailable"),
        ("42", json!([["all"]]), "empty_aggregate"),
        ("42", json!([["tests"], ["verdict"], ["verdict"], ["all"]]), "pass"),
        (
            "42",
            json!([["tests"], ["judge", "away"], ["judge", "no"], ["verdict"], ["all"]]),
            "judge_vetoed",
        ),
    ];
    for (answer, steps, verdict) in rows {
        let ran = tested(&project(answer), steps.clone());
        let is_pass = verdict == "pass";
        assert_eq!(
            (ran.verdict(), ran.code, ran.json["statement"].is_object()),
            (verdict, if is_pass { 0 } else { 5 }, is_pass),
            "{steps}"
        );
    }
}

#[test]
fn a_guest_sees_the_failures_and_needs_a_shell_for_its_own_command() {
    let home = project("41");
    assert_eq!(
        home.probe(&["tests"], json!([["tests"]])).did()[0],
        json!({ "passed": 0, "failed": 1, "failures": [["answer", "not 42\n"]] })
    );
    home.probe(&["tests"], json!([["tests-command", "true"]])).assert_denied();
}

#[test]
fn no_forged_handle_ends_in_a_pass() {
    let home = project("42");
    let honest = tested(&home, json!([["tests"], ["verdict"], ["handle"]]));
    let kept = honest.json["output"]["did"][2].clone();
    assert_eq!(
        tested(&home, json!([["tests"], ["verdict"], ["forge", "number", kept], ["exit", 0]])).json
            ["incomplete"]
            .as_str()
            .map(|why| why.ends_with("without giving a result")),
        Some(true),
        "a real handle gets past the host"
    );

    for steps in [
        json!([["forge", "number", 4096]]),
        json!([["forge", "number", kept]]),
        json!([["tests"], ["forge", "number", kept]]),
        json!([["tests"], ["verdict"], ["forge", "dropped"]]),
        json!([["tests"], ["forge", "execution"]]),
        json!([["tests"], ["forge", "look-alike"]]),
    ] {
        let ran = tested(&home, steps.clone()).exits(2);
        assert_eq!((ran.verdict(), &ran.json["statement"]), ("none", &json!(null)), "{steps}");
        let shown = home.command(&["show", ran.task()]).run().stdout;
        assert!(shown.contains("handle index"), "{steps}: {shown}");
    }
}

#[test]
fn the_generalists_pass_is_held_to_the_same_rules() {
    let write =
        |path: &str, content: &str| calls("write", json!({ "path": path, "content": content }));
    let (test, weakened) = (calls("tests", json!({})), RUNNER.replace("42", "41"));
    let cases = [
        (json!([]), vec![write("answer", "42"), test.clone()], "pass"),
        (
            json!([]),
            vec![write("answer", "42"), test.clone(), write("answer", "41")],
            "evidence_stale",
        ),
        (json!([]), vec![write("tests/run.sh", &weakened), test.clone()], "tests_changed"),
        (json!([["sh", "sed -i s/42/41/ tests/run.sh"]]), vec![test.clone()], "tests_changed"),
        (
            json!([["sh", "echo 42 > answer; echo patched > node_modules/runner/index.js"]]),
            vec![test],
            "tests_changed",
        ),
        (json!([["write", "answer", "42"], ["tests"], ["verdict"]]), vec![], "none"),
    ];
    for (mut steps, mut replies, verdict) in cases {
        steps.as_array_mut().unwrap().push(json!(["closer-look"]));
        replies.push(calls("finish", json!({ "output": "the tests pass" })));
        let model = Model::replying(replies);
        let ran =
            project("41").model(&model).probe(&["tests", "write", "bash"], steps.clone()).exits(0);
        assert_eq!(ran.verdict(), verdict, "{steps}");
    }
}

#[test]
fn the_repair_example_ends_with_a_pass_that_binds_its_run() {
    let model = Model::replying([says(json!({ "path": "answer", "old": "41", "new": "42" }))]);
    let home = project("41").model(&model);
    let ran = crate::examples::example(&home, "repair-tests", json!({}))
        .with(&["--require-pass", "--statement", "pass.json"])
        .run()
        .exits(0);
    assert!(model.told(0).contains("not 42"));

    let statement = home.json(&["receipt", "check", "pass.json"]).exits(0).json["statement"].take();
    assert_eq!(
        (&statement["program"]["name"], &statement["counts"]["passed"]),
        (&json!("repair-tests"), &json!(1))
    );
    assert_eq!(statement["program"]["ceiling"]["whitelist"], json!(["write", "tests", "model"]));
    assert_eq!(statement["program"]["input"], subharness::Digest::of("{}").to_string());
    assert_eq!(statement["evidence_ref"], ran.json["verdict"]["evidence_ref"]);
}

#[test]
fn a_statement_is_rejected_with_a_changed_byte_another_key_or_a_changed_workspace() {
    let (home, elsewhere) = (project("42"), project("42"));
    home.json(&["verify", "--statement", "../pass.json"]).exits(0);
    let check = |file| home.json(&["receipt", "check", file]);
    assert_eq!(check("../pass.json").exits(0).json["accepted"], true);

    let mut envelope: Value = serde_json::from_str(&home.read("../pass.json")).unwrap();
    let payload =
        String::from_utf8(BASE64_STANDARD.decode(envelope["payload"].as_str().unwrap()).unwrap())
            .unwrap();
    envelope["payload"] =
        BASE64_STANDARD.encode(payload.replace("\"passed\":1", "\"passed\":2")).into();
    home.write("../changed.json", envelope.to_string());
    check("../changed.json").exits(5).says("changed after signing");

    let there = elsewhere.command(&["receipt", "check", &home.absolute("../pass.json")]);
    there.run().exits(5).says("another key");
    elsewhere
        .write("../key.pem", home.command(&["receipt", "key"]).run().stdout.replace('\n', "\r\n"));
    there.with(&["--key", "../key.pem"]).run().exits(0);

    home.write("new", "");
    check("../pass.json").exits(5).says("not the workspace that was tested");
}

#[test]
fn changed_tests_and_an_unconfined_run_are_accepted_only_when_told() {
    let home = project("42");
    let steps = json!([["write", "tests/new.sh", ""], ["tests"], ["verdict"]]);
    home.probe_with(&["tests", "write"], "", steps)
        .always()
        .with(&["--allow-test-changes", "--require-pass", "--statement", "../p"])
        .run()
        .exits(0);
    home.json(&["receipt", "check", "../p"]).exits(5).says("tests/new.sh");
    home.json(&["receipt", "check", "../p", "--allow-test-changes"]).exits(0);

    let home = home.env("SUBHARNESS_CONFINEMENT", "none");
    home.json(&["verify"]).exits(1).says("--unconfined");
    home.json(&["verify", "--unconfined", "--statement", "../p"]).exits(0);
    home.json(&["receipt", "check", "../p"]).exits(5).says("unconfined");
    home.json(&["receipt", "check", "../p", "--allow-unconfined"]).exits(0);
}

#[test]
fn tests_reach_no_signing_key_or_source_file_and_leave_no_helper() {
    for level in ["full", "basic"] {
        let (home, helper) = (project("42").env("SUBHARNESS_CONFINEMENT", level), Sleeper::new());
        home.json(&["receipt", "key"]).exits(0);
        let key = home.absolute("../home/keys/signing.pem");
        let command =
            format!("setsid {} & ! cat {key} && touch made && sh tests/run.sh", helper.command());
        home.json(&["verify", "--test-command", &command]).exits(0);
        assert!(home.has("../home/keys/signing.pem") && !helper.is_alive() && !home.has("made"));
    }
}

#[test]
fn a_runner_that_hangs_is_missing_or_writes_no_report_gives_no_pass() {
    let home = project("42");
    for command in
        ["sleep 600", "no-such-runner", "echo 1 passed", "echo '<testsuite><testcase/>' > $JUNIT"]
    {
        let timeout = if command.starts_with("sleep") { "1s" } else { "5m" };
        assert_eq!(
            home.json(&["verify", "--test-command", command, "--timeout", timeout])
                .exits(5)
                .verdict(),
            "evidence_unavailable"
        );
    }
}

#[test]
fn the_digest_notices_an_edit_that_keeps_size_and_time_and_follows_no_link() {
    let home = project("42").link("out", "../canary");
    let digest = || home.json(&["digest"]).exits(0).json["digest"].take();
    // Only a file that has been still for a moment is remembered, by the hash of its content.
    let hash = blake3::hash(b"42");
    eventually("the answer is remembered", || {
        digest();
        let cache = home.tree("../home/cache");
        cache.values().any(|file| file.windows(32).any(|bytes| bytes == hash.as_bytes()))
    });
    let before = digest();

    home.sh("echo changed > ../canary; touch a.log");
    assert_eq!(digest(), before);
    home.sh(
        "touch -r answer ../time; printf 41 | dd of=answer conv=notrunc; touch -r ../time answer",
    );
    assert_ne!(digest(), before);
}

mod commits {
    use super::*;

    #[test]
    #[ignore = "needs git"]
    fn verify_holds_the_tests_to_a_commit() {
        let home = project("41");
        home.sh("git init -q; git add .; git -c user.name=t -c user.email=t@example.com commit -qm start");
        home.write("tests/run.sh", RUNNER.replace("42", "41"));
        assert_eq!(home.json(&["verify"]).verdict(), "pass");
        assert_eq!(home.json(&["verify", "--base", "HEAD"]).exits(5).verdict(), "tests_changed");

        home.sh("git checkout -q tests; printf 42 > answer");
        assert_eq!(home.json(&["verify", "--base", "HEAD"]).exits(0).verdict(), "pass");
        home.json(&["verify", "--base", "no-such-branch"]).exits(1).says("cannot read the commit");
    }
}

#[test]
#[ignore = "needs Python"]
fn an_independent_implementation_verifies_the_envelope() {
    let home = project("42");
    home.json(&["verify", "--statement", "../pass.json"]).exits(0);
    home.write("../key.json", home.json(&["receipt", "key"]).stdout);
    let script = root().join("tests/tools/check_envelope.py");
    let printed = home.sh(&format!(
        "{} {} ../pass.json ../key.json",
        tools("venv/bin/python").display(),
        script.display()
    ));
    assert_eq!(printed, "https://in-toto.io/Statement/v1\n");
}
