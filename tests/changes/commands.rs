//! Shell commands and tests inside a draft.

use super::scene::*;
use crate::fixture::*;
use crate::shell::at_each_level;
use serde_json::json;

const SET_UP: &str = "mkdir -p d/e kept; echo 1 > d/e/f; echo 2 > a; echo 3 > b; echo 4 > kept/g";
const COMMAND: &str = "cat new; sed -i s/2/two/ a; rm b; mv d moved; mkdir -p d/x; chmod 700 kept/g
    ln -s a link; echo more >> new";

#[test]
fn a_commands_changes_are_previewed_applied_and_undone() {
    let real = Fixture::new();
    real.sh(&format!("{SET_UP}; printf guest > new; {COMMAND}"));
    at_each_level(|home, level| {
        home.sh(SET_UP);
        let before = snapshot(&home);
        let steps =
            json!([["write", "new", "guest"], ["sh", COMMAND], ["read", "a"], ["sh", "ls"]]);

        let run = home.probe_with(&["bash", "write"], "", steps);
        let ran =
            run.with(&["--yes", "--preview"]).run().exits(0).says("renamed d/e/f -> moved/e/f");

        let files = json!(["a", "b", "d/e/f", "kept/g", "link", "moved/e/f", "new"]);
        assert_eq!(ran.json["files"], files, "{level}");
        assert_eq!(ran.json["effects"], json!([]));
        let did = ran.did();
        assert_eq!(did[1]["stdout"], "guest", "{level}");
        assert_eq!(did[2], "two\n");
        assert_eq!(did[3]["stdout"], real.sh("ls"));
        assert_eq!(snapshot(&home), before, "{level}");
        home.json(&["replay", "last"]).exits(0);
        home.json(&["apply", "last"]).exits(0);
        assert_eq!(snapshot_without_times(&home), snapshot_without_times(&real), "{level}");
        home.json(&["undo", "last"]).exits(0);
        assert_eq!(snapshot(&home), before, "{level}");
    });
}

#[test]
fn a_shell_with_no_paths_of_its_own_has_its_changes_kept() {
    at_each_level(|home, level| {
        let steps = json!([["sh", "echo x > a"]]);

        let ran = home.probe_with(&["bash"], "atomic = true", steps).always().run().exits(0);

        assert_eq!(ran.json["files"], json!(["a"]), "{level}");
        assert_eq!(home.read("a"), "x\n");
    });
}

#[test]
fn the_gate_judges_what_a_command_changed() {
    at_each_level(|home, level| {
        let line = "mkdir -p .git/hooks; echo x > .git/hooks/a; echo y > a; chmod 4755 a";

        let run = home.probe_with(&["bash", "write"], "atomic = true", json!([["sh", line]]));
        let ran = run.always().run().exits(0).says("the change to .git was not kept");

        assert_eq!(ran.json["denied"].as_array().unwrap().len(), 1, "{level}");
        assert_eq!(home.sh("ls -A"), "a\n");
        assert_eq!(mode(&home, "a"), 0o755);
    });
}

#[test]
fn the_long_way_starts_from_a_clean_tree() {
    at_each_level(|home, level| {
        let look = calls("sh", json!({ "command": "echo found $(ls) end; touch own" }));
        let model = Model::replying([look, calls("finish", json!({ "output": 1 }))]);
        let home = home.file("a", "").model(&model);
        let steps = json!([["sh", "touch mess; rm a"], ["trap"]]);

        home.probe_with(&["bash"], "atomic = true", steps).always().run().exits(0).says(HANDLED);

        assert!(model.told(1).contains("found a end"), "{level}: {}", model.told(1));
        assert_eq!(home.sh("ls"), "a\nown\n");
    });
}

#[test]
fn tests_see_the_draft_and_a_pass_describes_what_lands() {
    let home = crate::verdicts::project("41");
    let steps = json!([["write", "answer", "42"], ["tests"], ["verdict"]]);

    let run = home.probe_with(&["write", "tests"], "atomic = true", steps).always();
    let ran = run.with(&["--statement", "../pass.json"]).run().exits(0);

    assert_eq!(ran.verdict(), "pass");
    home.json(&["receipt", "check", "../pass.json"]).exits(0);
}

#[test]
fn tests_that_name_the_workspace_by_its_path_find_the_draft_there_within_the_same_ceiling() {
    let home = crate::verdicts::project("41").file(".env", "hidden");
    let root = home.absolute("");
    let checks = format!("cd {root}; test \"$(cat .env)\" != hidden || exit; touch new || exit");
    home.write("tests/run.sh", format!("{checks}\n{}", home.read("tests/run.sh")));
    let steps = json!([["write", "answer", "42"], ["tests"], ["verdict"]]);

    let run = home.probe_with(&["write:answer", "tests"], "atomic = true", steps);

    assert_eq!(run.always().run().exits(0).verdict(), "pass");
    assert!(!home.has("new"));
}

#[test]
fn a_missing_write_path_with_a_dot_in_its_name_is_a_folder() {
    at_each_level(|home, level| {
        let steps = json!([["sh", "version=v1.2; echo x > dist/$version/a"]]);
        for flags in [&[][..], &["--atomic"]] {
            let run = home.probe_with(&["bash", "write:dist/v1.2"], "", steps.clone());

            run.always().with(flags).run().exits(0);

            assert_eq!(home.read("dist/v1.2/a"), "x\n", "{level}");
            home.sh("rm -r dist");
        }
    });
}

#[test]
fn a_stored_prompt_holds_in_a_preview_where_a_command_could_touch_a_real_file() {
    at_each_level(|home, level| {
        let home = home.saved("job", "probe", &["bash"], "prompt");

        let ran = home.json(&["run", "job", "--preview", "--input", r#"{"do": [["sh", "ls"]]}"#]);

        ran.exits(if level == "full" { 0 } else { 1 });
    });
}

#[test]
fn two_names_that_a_command_gives_a_file_keep_its_mode() {
    at_each_level(|home, level| {
        let steps = json!([["sh", "echo x > a; chmod 755 a; ln a b"]]);

        home.probe_with(&["bash"], "atomic = true", steps).always().run().exits(0);

        assert_eq!([mode(&home, "a"), mode(&home, "b")], [0o755; 2], "{level}");
    });
}

#[test]
fn a_callees_stored_never_holds_in_a_preview_where_a_command_could_touch_a_real_file() {
    at_each_level(|home, level| {
        let home = home.saved("inner", "probe_shell", &["bash"], "never");
        let steps = json!([["call", "inner", { "do": [["sh", "ls"]] }]]);

        let run = home.probe_with(&["bash", "call:inner"], "", steps);
        let ran = run.with(&["--yes", "--preview"]).run().exits(0);

        assert_eq!(ran.json["denied"] == json!([]), level == "full", "{ran}");
    });
}
