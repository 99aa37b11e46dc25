//! Files that other tools run.

use crate::fixture::*;
use crate::shell::at_each_level;
use serde_json::json;

#[test]
fn a_change_to_one_is_called_out_in_a_result_and_a_preview() {
    let home = Fixture::new().file(".claude/.keep", "");
    let steps = json!([["write", ".claude/settings.json", "{}"], ["write", "notes.md", ""]]);
    let run = home.probe_with(&["write"], "", steps).always();

    let preview = run.clone().with(&["--preview"]).run().says("! .claude/settings.json is run");
    let real = run.run().says("other tools run or obey: .claude/settings.json");

    for ran in [preview, real] {
        assert_eq!(ran.exits(0).json["sensitive"], json!([".claude/settings.json"]));
    }
}

#[test]
fn so_is_one_that_a_command_makes_on_the_real_files() {
    at_each_level(|home, level| {
        let home = home.file(".vscode/launch.json", "untouched");
        let line = "mkdir -p a/.git/hooks; echo x > a/.git/hooks/pre-commit; echo x > .mcp.json";

        let ran = home.probe(&["bash"], json!([["sh", line]])).exits(0);

        let expected = json!([".mcp.json", "a/.git/hooks/pre-commit"]);
        assert_eq!(ran.json["sensitive"], expected, "{level}");
    });
}

#[test]
fn a_link_or_a_move_does_not_hide_such_a_change() {
    let by_another_name =
        json!([["link", "mise.toml", "t"], ["write", "t", "new"], ["remove", "t"]]);
    for (steps, expected) in [
        (by_another_name, "mise.toml"),
        (json!([["write", ".mcp.json", "new"]]), "shared/mcp"),
        (json!([["write", "shared/settings.json", "new"]]), "shared/settings.json"),
        (json!([["sh", "mv staged .vscode"]]), ".vscode/tasks.json"),
    ] {
        for flags in [&[][..], &["--atomic"]] {
            let home = Fixture::new().file("mise.toml", "old").file("staged/tasks.json", "");
            home.sh("mkdir shared; ln -s shared/mcp .mcp.json; ln -s shared .claude; sleep 0.05");
            let run = home.probe_with(&["write", "bash"], "", steps.clone());

            let ran = run.always().with(flags).run().exits(0);

            assert_eq!(ran.json["sensitive"], json!([expected]), "{flags:?}");
        }
    }
}

#[test]
fn under_prompt_it_gets_its_own_question_also_from_a_command_in_a_draft() {
    let by_the_guest = json!([["write", "a", "x"], ["write", ".mcp.json", "x"], ["sh", "true"]]);
    let by_a_command = json!([["sh", "echo x > a"], ["sh", "echo x > .mcp.json"]]);
    for (steps, yeses) in [(by_the_guest, 1), (by_a_command, 2)] {
        let home = Fixture::new();
        let run = home.probe_with(&["write", "bash"], "atomic = true", steps).with(&["--yes"]);

        let mut terminal = run.at_terminal();
        for _ in 0..yeses {
            terminal = terminal.choose("a");
        }
        let ran = terminal.choose("n").finish().exits(2).says("Other tools run");

        assert_eq!(ran.json["stop"], "declined");
        assert_eq!(ran.json["denied"][0]["call"], "write .mcp.json");
    }
}

#[test]
fn protect_keeps_them_from_a_program_that_does_not_name_them() {
    let home = Fixture::new().config("protect = ['deploy.sh']").file(".vscode/tasks.json", "old");
    let write = |entry: &str, path: &str| home.probe(&[entry], json!([["write", path, "new"]]));

    write("write", ".vscode/tasks.json").says("protect").assert_denied();
    write("write", "deploy.sh").assert_denied();
    home.probe(&["write"], json!([["remove-all", ".vscode"]])).assert_denied();
    home.probe(&["bash"], json!([["sh", "echo new | tee .vscode/tasks.json a"]])).says("not kept");
    assert_eq!(home.sh("ls; cat .vscode/*"), "a\nold");

    assert_eq!(write("write:.vscode", ".vscode/tasks.json").did(), json!([null]));
}

#[test]
fn doctor_recommends_protect_until_it_is_set() {
    let advice = "we recommend `protect = true`";

    Fixture::new().command(&["doctor"]).run().says(advice);
    let set = Fixture::new().config("protect = true").command(&["doctor"]).run().exits(0);

    assert!(!set.stdout.contains(advice), "{set}");
}
