use super::*;
use crate::verdicts::project;
use serde_json::json;

#[test]
fn a_hook_gets_a_short_reason_and_2_wherever_there_is_no_pass() {
    let failures = "for n in $(seq 100); do echo \"<testcase name='t$n'><failure>$(seq $n 900)
        $n</failure></testcase>\"; done > $JUNIT";
    let home = project("42");
    let hook = home.command(&["verify", "--hook"]);

    let green = hook.run().exits(0);
    let red = home.command(&["verify", "--hook", "--test-command", failures]).run().exits(2);

    assert_eq!(green.stdout + &green.stderr, "");
    assert!(red.stderr.starts_with("no pass: fail") && red.stderr.len() < 2000, "{}", red.stderr);
    assert_eq!(red.stdout, "");
    home.command(&["verify", "--hook", "--dir", "missing"]).run().exits(2).says("missing");
    home.command(&["verify", "--hook", "--wrong"]).run().exits(2);
}

#[test]
fn the_json_has_a_kind_whatever_happens() {
    for flags in [["--dir", "missing"], ["--base", "missing"], ["--wrong", "flag"]] {
        let ran = project("42").json(&["verify", flags[0], flags[1]]).exits(1);

        assert_eq!(ran.json["kind"], "indeterminate", "{flags:?}");
        assert!(ran.json["error"].is_string(), "{flags:?}");
    }
}

#[test]
#[ignore = "needs git"]
fn a_projects_own_command_and_variables_are_read_from_the_base_alone() {
    let settings = "\u{feff}command = 'sh check'\r\n\r\n[variables]\r\nWANTED = '42'\r\n";
    let check = "[ $(cat answer) = $WANTED ] && echo '<testcase name=\"a\"/>' > $JUNIT";
    let home = Fixture::new().file("subharness-tests.toml", settings).file("check", check);
    let home = committed(home.file("answer", "42"));

    assert_eq!(after(&home, "true", "pass").json["plan"], json!(["sh check"]));
    after(&home, "sed -i s/42/41/ answer subharness-tests.toml", "evidence_red");
    after(&home, "echo 41 > answer; sed -i 's/.*&&//' check", "tests_changed");
    home.write("subharness-tests.toml", "comand = 'true'");
    home.json(&["verify"]).exits(1).says("unknown field `comand`");
}

#[test]
#[ignore = "needs Python and git"]
fn a_known_runner_inside_a_command_needs_no_junit() {
    let home = crate::runners::with_pytest()
        .file("subharness-tests.toml", "command = 'pytest -q checks.py'")
        .file("checks.py", "def test_a(): pass");

    assert_eq!(home.json(&["verify"]).exits(0).json["counts"]["passed"], 1);
}

#[test]
#[ignore = "needs Python"]
fn a_guests_own_grounds_are_never_printed_as_the_hosts() {
    let script = "from subharness import verdicts
def run(code):
    verdict = verdicts.from_run(None)
    verdict._lent.value.code = code
    verdict.submit()";
    let home = project("42").scripting().file("../a.py", script);
    let given = |code: &str| {
        home.json(&[
            "run",
            "../a.py",
            "--allow=tests",
            "--approve=always",
            "--input",
            &json!(code).to_string(),
        ])
        .exits(0)
    };

    assert_eq!(given("no_execution_handle").verdict(), "no_execution_handle");
    assert_eq!(given("tests_changed").says("gave `tests_changed`").verdict(), "program_declared");
}
