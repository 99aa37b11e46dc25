use crate::fixture::*;
use serde_json::json;
use std::sync::{Arc, Mutex};

fn state(home: &Fixture) -> String {
    home.json(&["tasks"]).json["tasks"][0]["state"].as_str().unwrap_or_default().to_owned()
}

#[test]
fn of_processes_that_attach_at_once_exactly_one_executes() {
    // A spinner, which says that a process waits, is shown only on a terminal that can draw one.
    let home = Fixture::new().env("TERM", "xterm");
    let hold = Arc::new(Mutex::new(()));
    let held = hold.clone();
    let counter = Server::new(move |_, _| {
        let _released = held.lock();
        Reply::ok("")
    });
    let steps = json!([["http", "POST", counter.url("/")]]);
    for round in 1..=5 {
        let task =
            home.probe_with(&[&counter.entry()], "", steps.clone()).by("spawn").always().run();
        let attach = home.command(&["attach", task.task(), "--json"]);
        // The request is not answered until both processes are at the task.
        let holding = hold.lock().unwrap();
        let hosts = [attach.at_terminal(), attach.at_terminal()];
        eventually("one waits for the other", || {
            hosts.iter().any(|host| host.screen().contains("waiting for the process"))
        });
        drop(holding);
        let [first, second] = hosts.map(|host| host.finish().exits(0).json);

        assert_eq!((first, counter.seen().len()), (second, round));
        assert_eq!(
            home.read(&format!("../home/tasks/{}/journal.jsonl", task.task()))
                .matches("attached")
                .count(),
            1
        );
    }
}

#[test]
fn a_task_is_cancelled_from_another_process() {
    let home = Fixture::new();
    let host = home.probe_with(&[], "limits.time = '1h'", json!([["spin"]])).start();
    eventually("it is running", || state(&home) == "running");
    assert_eq!(home.json(&["cancel", "last"]).exits(0).json["state"], "incomplete");
    Ran::of(host).exits(130);
}

#[test]
fn a_revoked_approval_stops_a_task_that_rested_on_it() {
    let home = Fixture::new();
    home.save_approved("probe", "job", &["read"], "");
    home.json(&["spawn", "job"]).exits(0);
    home.json(&["revoke", "job"]).exits(0);
    home.json(&["attach", "last"]).exits(1).says("was revoked");
}

#[test]
fn one_flag_records_nothing_and_old_tasks_are_pruned() {
    let home = Fixture::new();
    let run = home.probe_with(&[], "", json!([]));
    assert_eq!(run.clone().with(&["--no-record"]).run().exits(0).json["task"], json!(null));
    assert!(!home.has("../home/tasks"));

    let (ended, waiting) = (run.run(), run.clone().by("spawn").run());
    home.sh(&format!(
        "cd ../home/tasks; mv {} 0000000000000001; mv {} 0000000000000002; touch -d '31 days ago' .pruned */*",
        ended.task(),
        waiting.task()
    ));
    run.run().exits(0);
    assert!(
        !home.has("../home/tasks/0000000000000001") && home.has("../home/tasks/0000000000000002")
    );
}

#[test]
fn undo_puts_back_every_kind_of_change_and_overwrites_nobodys_work() {
    let home = Fixture::new().file("a", "1").file("b", "2").file("old/c", "3").file("gone/d", "4");
    let before = home.tree("");
    let steps = json!([
        ["write", "a", "x"],
        ["remove", "b"],
        ["rename", "old", "new"],
        ["remove-all", "gone"],
        ["mkdir", "e/f"],
        ["symlink", "e/f/g", "../../a"],
        ["sh", "true"]
    ]);

    home.probe(&["write", "bash"], steps.clone()).exits(0);
    assert_eq!(home.json(&["undo", "last"]).exits(0).json["effects"], json!(["run: true"]));
    assert_eq!(home.tree(""), before);

    home.probe(&["write", "bash"], steps).exits(0);
    home.write("a", "someone's work");
    home.json(&["undo", "last"]).exits(1).says("nothing was undone");
    assert!(home.read("a") == "someone's work" && home.has("new/c"));
    home.json(&["undo", "last", "--force"]).exits(0);
    assert_eq!(home.tree(""), before);
}

#[test]
fn a_held_run_leaves_the_workspace_as_it_was_and_lists_what_it_cannot_undo() {
    let (home, counter) = (Fixture::new().file("a", "1"), Server::saying(""));
    let before = home.tree("");
    let steps = json!([
        ["write", "a", "x"],
        ["write", "out/b", ""],
        ["http", "POST", counter.url("/")],
        ["trap"]
    ]);

    let ran = home.probe(&["write:a", "write:out", &counter.entry()], steps).exits(2).json;
    assert_eq!(
        (home.tree(""), &ran["files"], &ran["effects"]),
        (before, &json!([]), &json!([format!("POST {}", counter.url("/"))]))
    );
}

#[test]
fn show_gives_the_narrowest_whitelist_and_that_serves_the_run() {
    let home = Fixture::new().file("docs/a", "").file("docs/b", "");
    let steps = json!([["read", "docs/a"], ["write", "out/c", ""], ["read", ".env"]]);
    let did = home.probe(&["read", "write:out", "web", "env:A"], steps.clone()).did();

    let shown = home.json(&["show", "last"]).json;
    assert_eq!(
        json!([shown["narrowest"], shown["unused"], shown["denied"]]),
        json!([["read:docs/a", "write:out/c"], ["web", "env:A"], ["read:.env"]])
    );
    home.command(&["show", "last"]).run().says("# \"read:.env\",   denied");
    home.sh("rm -r out");
    assert_eq!(home.probe(&["read:docs/a", "write:out/c"], steps).did(), did);
}

#[test]
fn a_replay_has_no_effect_asks_no_model_and_says_where_another_version_parts() {
    let (model, counter) = (
        Model::replying([
            calls("write", json!({ "path": "c", "content": "g" })),
            calls("finish", json!({ "output": 1 })),
        ]),
        Server::saying("counted"),
    );
    let home = Fixture::new().file("a", "1").file("seen", "1").model(&model);
    let (entries, post) =
        (["write", "model", "web:127.0.0.1"], json!(["http", "POST", counter.url("/")]));
    let steps =
        json!([["read", "seen"], ["clock"], ["random"], ["append", "a", "x"], ["read", "a"], post]);
    let (plain, long) = (
        home.probe(&entries, steps),
        home.probe(&entries, json!([["append", "a", "y"], ["trap"]])),
    );
    let before = home.tree("");

    for task in [&plain, &long] {
        let replay = home.json(&["replay", task.task()]).exits(0).json;
        assert_eq!(
            (&replay["same"], &replay["outcome"]["output"]),
            (&json!(true), &task.json["output"])
        );
    }
    assert_eq!((home.tree(""), counter.seen().len(), model.seen().len()), (before, 1, 2));
    home.json(&["replay", plain.task(), "--program", &home.program("echo", &entries, "")])
        .exits(2)
        .says("at call 1 the journal has `read seen`");
    home.write("seen", "2");
    home.json(&["replay", plain.task()]).exits(2).says("no longer gives what the journal has");
}

#[test]
fn a_replay_issues_no_receipt() {
    let home = crate::verdicts::project("42");
    assert_eq!(home.probe(&["tests"], json!([["tests"], ["verdict"]])).verdict(), "pass");
    let outcome = home.json(&["replay", "last"]).exits(0).json["outcome"].take();
    assert_eq!(
        (&outcome["verdict"]["cause"], &outcome["statement"]),
        (&json!("replayed"), &json!(null))
    );
}
