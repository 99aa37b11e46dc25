//! Previews, `apply` and atomic runs.

use super::scene::*;
use crate::fixture::*;
use serde_json::{Value, json};
use subharness::{Executor, Program, Stop};

fn workspace() -> Fixture {
    Fixture::new().file("text", "one\ntwo\n").file("gone", "x").file("moved", "y").file("blob", [0])
}

fn changes() -> Value {
    json!([
        ["write", "text", "one\n2\n"],
        ["remove", "gone"],
        ["rename", "moved", "there"],
        ["write", "blob", "\0\0"],
        ["read", "text"]
    ])
}

#[test]
fn a_preview_needs_no_mode_shows_a_diff_and_lands_only_on_apply() {
    let home = workspace();
    let before = snapshot(&home);

    let ran =
        home.probe_with(&["write"], "", changes()).with(&["--yes", "--dry-run"]).run().exits(0);

    let diff = "--- a/text\n+++ b/text\n@@ -1,2 +1,2 @@\n one\n-two\n+2\n\
        renamed moved -> there\nchanged blob (binary, 1 B -> 2 B)\ndeleted gone (1 B)\n";
    assert!(ran.stderr.contains(diff), "{ran}");
    assert_eq!(ran.json["files"], json!(["blob", "gone", "moved", "text", "there"]));
    assert_eq!(ran.json["applied"], false);
    assert_eq!(ran.did()[4], "one\n2\n");
    assert_eq!(snapshot(&home), before);
    assert_eq!(home.json(&["show", "last", "--diff"]).json["diff"], diff);
    home.command(&["undo", "last"]).run().exits(0).says("nothing to undo");

    home.json(&["apply", "last"]).exits(0);
    assert_eq!(home.sh("ls; cat text"), "blob\ntext\nthere\none\n2\n");
    assert_eq!(home.json(&["show", "last", "--diff"]).json["diff"], diff);
    home.json(&["apply", "last"]).exits(1).says("already been applied");

    home.json(&["undo", "last"]).exits(0);
    assert_eq!(snapshot(&home), before);
}

#[test]
fn moving_a_folder_away_and_back_hides_no_mode() {
    let home = Fixture::new().file("d/inner/a", "").file("d/b", "");
    home.sh("chmod 700 d/inner; chmod 600 d/b");
    let steps = json!([
        ["rename", "d", "away"],
        ["chmod", "away/inner", "777"],
        ["chmod", "away/b", "666"],
        ["rename", "away", "d"]
    ]);

    let ran = home.probe_with(&["write"], "", steps).with(&["--yes", "--preview"]).run().exits(0);

    ran.says("mode d/inner/ 700 -> 777").says("mode d/b 600 -> 666");
}

#[test]
fn a_small_file_cannot_pass_for_a_large_one_that_it_replaces() {
    let home = Fixture::new();
    home.sh("truncate -s 2M large; touch -d @0 large");
    // What a large file's digest is taken of: its start, its size and its time.
    let forged = format!("{}\0\0 {}", "\0".repeat(64 << 10), "\0".repeat(21));
    home.write("forged", forged);
    let steps = json!([["rename", "forged", "large"]]);

    let ran = home.probe_with(&["write"], "", steps).with(&["--yes", "--preview"]).run().exits(0);

    assert_eq!(ran.json["files"], json!(["forged", "large"]));
}

#[test]
fn at_a_terminal_the_diff_is_coloured_and_a_guests_escapes_stay_text() {
    let home = workspace().env("TERM", "xterm").env("NO_COLOR", "");
    let program = home.program("probe", &["write"], "");
    let input = json!({ "do": [["write", "text", "\u{1b}[2Jnew\n"]] }).to_string();

    let run = home.command(&["run", &program, "--yes", "--preview", "--input", &input]);
    let ran = run.at_terminal().finish().exits(0);

    let ran = ran.says("\u{1b}[32m+\\u{1b}[2Jnew").says("\u{1b}[31m-one");
    assert!(!ran.stderr.contains("\u{1b}[2J"), "{ran}");
}

#[test]
fn a_preview_reads_the_web_and_asks_the_model_and_lists_what_it_denied() {
    let model = Model::replying([says("thought")]);
    let home = Fixture::new().model(&model);
    let server = Server::saying("page");
    let steps = json!([visit(&server), ["model", "?"], ["http", "DELETE", server.url("/all")]]);

    let run = home.probe_with(&["model", &server.entry()], "", steps);
    let ran = run.with(&["--yes", "--preview"]).run().exits(0).says("a preview does nothing");

    assert_eq!(server.seen().len(), 1);
    assert!(ran.json["denied"][0]["call"].as_str().unwrap().contains("/all"));
    assert_eq!(ran.json["effects"], json!([]));
    let did = ran.did();
    assert_eq!(did[0]["body"], "page");
    assert_eq!(did[1], "thought");
}

#[test]
fn an_apply_that_meets_a_conflict_changes_nothing() {
    for theirs in ["echo 3 >> text", "echo x >> gone", "rm moved", "echo z > there", "rm text"] {
        let home = workspace();
        home.probe_with(&["write"], "", changes()).with(&["--yes", "--preview"]).run().exits(0);
        home.sh(theirs);
        let before = snapshot(&home);

        let refused = home.json(&["apply", "last"]).exits(2).says("--force");

        assert_eq!(refused.json["stop"], "conflict");
        assert_eq!(snapshot(&home), before, "{theirs}");
    }
}

#[test]
fn a_drafts_appended_lines_go_after_those_of_others() {
    let home = Fixture::new().file("log", "old\n");
    let person = someone_who(&home, "echo theirs >> log");
    let steps = json!([["append", "log", "ours\n"], visit(&person)]);

    home.probe_with(&WRITE_AND_WEB, "atomic = true", steps).always().run().exits(0);

    assert_eq!(home.read("log"), "old\ntheirs\nours\n");
}

#[test]
fn an_atomic_runs_notes_land_with_its_files() {
    let home = Fixture::new().saved("job", "probe_memory", &["write", "memory"], "always");
    let run = |flag: &str, last: Value| {
        let steps = json!({ "do": [["note", "key", "new"], ["write", "a", "x"], last] });
        home.json(&["run", "job", flag, "--input", &steps.to_string()])
    };
    let note =
        || home.json(&["run", "job", "--input", r#"{"do": [["recall", "key"]]}"#]).did()[0].take();

    let given_up = run("--atomic", json!(["incomplete", "no"])).exits(2).json;
    assert_eq!(given_up["applied"], false);
    assert_eq!(given_up["files"], json!([]));
    let preview = run("--preview", json!(["recall", "key"])).exits(0);
    assert_eq!(preview.json["output"]["did"][2], "new");
    assert!(note().is_null() && !home.has("a"));

    home.json(&["apply", preview.task()]).exits(0);
    assert!(note() == "new" && home.has("a"));
}

#[test]
fn the_steps_of_a_flow_share_one_draft() {
    let home = Fixture::new().saved("job", "probe", &["write"], "always");
    let flow = json!([
        { "subject": "job", "input": { "do": [["write", "a", "first"]] } },
        { "subject": "job", "input": { "do": [["read", "a"], ["rename", "a", "b"]] } }
    ]);
    home.write("../flow.json", flow.to_string());

    let preview = home.json(&["flow", "../flow.json", "--preview"]).exits(0).says("+first");

    assert_eq!(preview.json["steps"][1]["reply"]["did"][0], "first");
    assert_eq!(preview.json["files"], json!(["b"]));
    assert_eq!(home.sh("ls"), "");
    home.json(&["replay", preview.task()]).exits(0);
    home.json(&["apply", preview.task()]).exits(0);
    assert_eq!(home.sh("ls"), "b\n");
    home.json(&["undo", preview.task()]).exits(0);
    assert_eq!(home.sh("ls"), "");
    assert_eq!(home.json(&["flow", "../flow.json", "--atomic"]).exits(0).json["applied"], true);
    assert_eq!(home.read("b"), "first");
}

#[test]
fn an_atomic_step_or_callee_of_a_default_run_lands_by_itself() {
    let home = Fixture::new();
    let program = home.program("probe", &["write"], "name = 'inner'\natomic = true");
    home.command(&["save", &program, "--why", "a test"]).run().exits(0);
    home.command(&["approve", "inner", "--yes", "--mode", "always"]).run().exits(0);
    let steps = json!([
        ["call", "inner", { "do": [["write", "a", "x"], ["incomplete", "no"]] }],
        ["call", "inner", { "do": [["write", "b", "x"]] }],
        ["read", "b"]
    ]);

    let ran = home.probe(&["write", "call:inner"], steps).exits(0);

    assert_eq!(ran.json["output"]["did"][2], "x");
    assert_eq!(home.sh("ls"), "b\n");
    home.json(&["undo", ran.task()]).exits(0);
    assert_eq!(home.sh("ls"), "");
}

#[test]
fn an_mcp_client_can_preview_and_only_a_person_can_apply() {
    let home = workspace().saved("job", "probe", &["write"], "always");
    let before = snapshot(&home);
    let steps = json!([{ "subject": "job", "input": { "do": changes() } }]);
    let mut client = Mcp::start(&home, &[]);
    let mut previewing = Mcp::start(&home, &["--preview"]);

    let asked = client.call("subharness_flow", json!({ "steps": steps, "preview": true }));
    let declined = previewing.call("subharness_flow", json!({ "steps": steps, "preview": false }));
    let by_name = previewing.call("job", json!({ "do": changes() }));

    for result in [&asked, &declined, &by_name] {
        assert_eq!(result["structuredContent"]["applied"], false, "{result}");
        assert!(result["structuredContent"]["diff"].as_str().unwrap().contains("-two\n+2\n"));
    }
    assert_eq!(snapshot(&home), before);
    let listing = client.request("tools/list", json!({}));
    for tool in client.answer(listing)["tools"].as_array().unwrap() {
        assert!(!tool["name"].as_str().unwrap().contains("apply"));
    }
    home.json(&["apply", asked["structuredContent"]["task"].as_str().unwrap()]).exits(0);
    assert_eq!(home.read("text"), "one\n2\n");
}

#[tokio::test]
async fn the_library_previews_applies_and_takes_back() {
    let home = workspace();
    let host = home.host();
    let program = Program::read(home.program("probe", &["write"], "")).unwrap();
    let job = job(&home, changes().as_array().unwrap()).preview(true);

    let outcome = host.run(&program, &job, &Executor::new()).await.unwrap();

    assert_eq!((outcome.stop, outcome.applied), (Stop::Done, Some(false)));
    let task = outcome.task.unwrap();
    assert_eq!(Some(host.diff_of(&task).unwrap()), outcome.diff);
    assert!(home.has("gone"));
    assert_eq!(host.apply(&task, false).unwrap().files, outcome.files);
    assert!(!home.has("gone"));
    assert_eq!(host.take_back(&task, false).unwrap().files, outcome.files);
    assert!(home.has("gone"));
}

#[test]
fn a_query_reads_the_drafts_database_by_any_path_that_a_file_call_takes() {
    let home = Fixture::new().file("data/.keep", "");
    std::fs::copy(root().join("tests/released/1/work/data.db"), home.path("data/a.db")).unwrap();
    home.sh("ln -s data link");
    let query = |path: &str| json!(["sql", path, "SELECT 7"]);
    let paths = ["/data/a.db", "./data/a.db", "data/../data/a.db", "link/a.db", "data//a.db"];

    let did = home.probe(&["sql:data/a.db", "read"], paths.map(query).into()).did();
    let steps = json!([["rename", "data/a.db", "b.db"], query("b.db")]);
    let moved = home.probe_with(&["sql:b.db", "write"], "", steps).with(&["--yes", "--preview"]);

    assert_eq!(did, json!(vec![[[7]]; 5]));
    assert_eq!(moved.run().did()[1], json!([[7]]));
}

#[test]
fn a_new_project_is_atomic() {
    for language in ["python", "js", "rust"] {
        let home = Fixture::new();

        home.command(&["new", "job", "--lang", language]).run().exits(0);

        let manifest = home.read("job/subharness.toml");
        assert!(subharness::Manifest::parse("job", &manifest).unwrap().atomic);
    }
}

#[test]
fn a_log_that_is_opened_for_each_line_is_kept_in_one_piece() {
    let home = Fixture::new().file("log", "0");
    let mut steps = Vec::new();
    for digit in 1..=9 {
        steps.push(json!(["append", "log", digit.to_string()]));
    }
    steps.push(json!(["read", "log"]));

    let ran = home.probe_with(&["write"], "", json!(steps)).with(&["--yes", "--preview"]).run();

    assert_eq!(ran.did()[9], "0123456789");
    assert_eq!(home.sh("find ../home/tasks/*/after -type f -size +0 | wc -l"), "1\n");
    home.json(&["apply", "last"]).exits(0);
    assert_eq!(home.read("log"), "0123456789");
}
