//! What an earlier release stored, or was built against, must still work. See `released/README.md`.

use crate::fixture::*;
use serde_json::json;

fn restored(format: &str) -> Fixture {
    let (home, kept) = (Fixture::new(), root().join("tests/released").join(format));
    home.sh(&format!("cp -RL '{}'/. ..", kept.display()));
    let records = home
        .tree("../home")
        .into_iter()
        .filter(|(path, _)| path.extension().is_some_and(|ending| ending == "json"));
    for (path, bytes) in records {
        std::fs::write(
            path,
            String::from_utf8(bytes).unwrap().replace("/WORKSPACE", &home.absolute("")),
        )
        .unwrap();
    }
    home
}

#[test]
fn a_component_built_against_the_first_wit_runs() {
    let model = Model::replying([says("thought")]);
    let home = restored("1").model(&model);
    let steps = json!({ "do": [["read", "out/a"], ["model", "?"], ["ask", "Well?", "yes"], ["sql", "data.db", "SELECT 1"]] });
    let ran = home
        .command(&["run", "../program.wasm", "--json", "--input", &steps.to_string()])
        .always()
        .run();
    assert_eq!(ran.did(), json!(["after", "thought", "yes", [[1]]]));
}

#[test]
fn a_home_in_the_first_formats_opens_whole() {
    let home = restored("1");
    let tasks = home.json(&["tasks"]).exits(0).json["tasks"].take();
    let states: Vec<_> = tasks.as_array().unwrap().iter().map(|task| &task["state"]).collect();
    assert_eq!(json!(states), json!(["needs_your_look", "done", "done", "done"]));
    let [crashed, _step, flow, writer] = [0, 1, 2, 3].map(|at| tasks[at]["task"].as_str().unwrap());

    home.json(&["receipt", "check", "../pass.json", "--dir", "../tested"]).exits(0);
    assert_eq!(home.json(&["list"]).exits(0).json["programs"][0]["runs"], 2);
    assert_eq!(
        home.json(&["run", "kept", "--input", r#"{"do": [["recall", "key"]]}"#]).did(),
        json!(["a note"])
    );
    home.json(&["inspect", "kept"]).exits(0).says("\"trusted_as\":\"first\"");
    home.json(&["inspect", "script"]).exits(0).says("def run(input)");

    home.json(&["replay", flow]).exits(0);
    home.json(&["replay", writer]).exits(0);
    home.json(&["attach", crashed]).exits(0);
    assert_eq!(home.read("out/log"), "one two");
    home.json(&["undo", writer]).exits(0);
    assert_eq!(home.read("out/a"), "before");
}

#[test]
fn a_killed_task_in_the_first_formats_is_undone_as_it_is_or_once_it_has_been_attached() {
    for is_attached in [false, true] {
        let home = restored("1");
        let killed = home.json(&["tasks"]).json["tasks"][0]["task"].take();
        let killed = killed.as_str().unwrap();
        assert!(home.has("out/log"));
        if is_attached {
            home.json(&["attach", killed]).exits(0);
        }

        home.json(&["undo", killed]).exits(0);

        assert_eq!(home.sh("ls out"), "a\n");
    }
}

#[test]
fn a_long_way_of_the_first_release_replays_and_a_killed_one_goes_on() {
    let model = Model::finishing(json!(1));
    let home = restored("1-long-way").model(&model);
    let tasks = home.json(&["tasks"]).exits(0).json["tasks"].take();
    let [killed, done] = [0, 1].map(|at| tasks[at]["task"].as_str().unwrap());

    let replayed = home.json(&["replay", done]).exits(0).json;

    assert_eq!(replayed["same"], true);
    assert_eq!(home.json(&["show", done]).json["account"]["turns"].as_array().unwrap().len(), 8);
    assert!(model.seen().is_empty());
    assert_eq!(home.json(&["attach", killed]).exits(0).json["output"], 1);
    assert_eq!(model.requests()[0]["messages"][3]["content"], "a\ncount\nmore/\n");
    home.write("out/a", "eight\n");
    home.json(&["replay", done]).says("no longer gives what the journal has");
}

#[test]
fn a_kept_preview_is_applied_and_a_run_with_shared_contents_is_shown_replayed_and_undone() {
    let home = restored("1-drafts");
    let tasks = home.json(&["tasks", "--program", "kept"]).exits(0).json["tasks"].take();
    let [preview, direct] = [0, 1].map(|at| tasks[at]["task"].as_str().unwrap());

    home.command(&["show", direct, "--diff"]).run().exits(0).says("+first").says("+second");
    assert_eq!(home.json(&["replay", direct]).exits(0).json["same"], true);
    home.json(&["apply", preview]).exits(0);
    assert_eq!(home.read("out/previewed"), "third");
    home.json(&["undo", direct]).exits(0);

    assert_eq!(home.sh("grep -r '' out | sort"), "out/a:before\nout/previewed:third\n");
}

#[test]
#[ignore = "needs Python and Node.js, and downloads packages"]
fn a_saved_script_keeps_its_sibling_lock_approval_evidence_and_proposed_repair() {
    let home = restored("1-drafts").scripting().online();

    home.json(&["receipt", "check", "../repair.json"]).exits(0);
    home.json(&["inspect", "total"]).exits(0).says("six 1.16.0").says("columns.py");
    home.json(&["run", "total"]).exits(2).says("KeyError");
    home.json(&["reject", "total"]).exits(0);
    home.write("../fix.py", home.read("../fix.txt"));
    let mended = home.json(&["mend", "total", "--candidate", "../fix.py"]);

    assert_eq!(mended.exits(0).json["repair"]["counts"]["same"], 1);
}
