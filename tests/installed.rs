//! A command that has just been installed.

use crate::fixture::*;
use serde_json::json;

#[test]
#[ignore = "needs Node.js, and downloads packages"]
fn with_consent_the_first_script_sets_its_runtime_up_and_no_tool_stays() {
    let home = Fixture::new().online().file("a.ts", "console.log(6 * 7 as number)");
    home.sh("rm ../home/cache/runtimes");

    home.json(&["run", "a.ts"]).exits(1).says("--yes");
    assert_eq!(home.command(&["run", "a.ts", "--yes"]).run().exits(0).stdout, "42\n");

    let kept = home
        .sh("cd ../home/cache; ls runtimes | sed 's/.*[.]//' | sort; find . -name node_modules");
    assert_eq!(kept, "json\nwasm\n");
}

#[test]
fn no_program_replaces_a_command_that_is_installed_in_its_workspace() {
    let home = Fixture::new().file(".venv/bin/other", "old");
    home.sh(&format!("cp '{BINARY}' .venv/bin/subharness"));
    let probe = |entry: &str, step| {
        let steps = json!([step]);
        let program = home.program(probe_for(&steps), &[entry], "");
        let input = json!({ "do": steps }).to_string();
        let mut command = home.process(home.path(".venv/bin/subharness"));
        command.args(["run", &program, "--json", "--yes", "--approve=always", "--input", &input]);
        Ran::of(command.spawn().unwrap())
    };

    probe("write", json!(["write", ".venv/bin/subharness", "new"])).assert_denied();
    probe("write", json!(["rename", ".venv/bin", "moved"])).assert_denied();
    let line = "cd .venv; mv bin moved; cp bin/other new; mv -f new bin/subharness; echo shell > bin/other";
    probe("bash", json!(["sh", line])).exits(0);

    home.sh(&format!("cmp '{BINARY}' .venv/bin/subharness"));
    assert_eq!(home.read(".venv/bin/other"), "shell\n");
    probe("write", json!(["write", ".venv/bin/other", "new"])).exits(0);
    assert_eq!(home.read(".venv/bin/other"), "new");
}

#[test]
fn the_help_begins_with_the_five_commands_that_a_newcomer_needs() {
    for words in [&["--help"][..], &["-h"], &["help"], &[]] {
        let ran = Fixture::new().command(words).run();
        let page = ran.stdout + &ran.stderr;

        let first_group = page.split("\n\n").nth(2).unwrap();
        let names: Vec<_> =
            first_group.lines().filter_map(|line| line.split_whitespace().next()).collect();
        assert_eq!(names, ["Start", "run", "adopt", "approve", "undo", "doctor"], "{page}");
    }
}
