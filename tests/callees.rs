//! Programs that call programs, and the tools of MCP servers.

use crate::fixture::*;
use serde_json::{Value, json};

fn call(name: &str, steps: Value) -> Value {
    json!(["call", name, { "do": steps }])
}

#[test]
fn a_callee_needs_an_entry_and_an_approval_of_its_own() {
    let home = Fixture::new().file("a", "x").saved("reader", "probe", &["read"], "");
    let steps = json!([call("reader", json!([["read", "a"]]))]);
    home.probe(&["read", "call:other"], steps.clone())
        .says("needs \\\"call:reader\\\"")
        .assert_denied();
    home.probe(&["read", "call:reader"], steps.clone())
        .says("reader is not approved")
        .assert_denied();
    home.command(&["approve", "reader", "--yes"]).run().exits(0);
    assert_eq!(home.probe(&["read", "call:reader"], steps).did(), json!([{ "did": ["x"] }]));

    std::fs::create_dir(home.path(".subharness")).unwrap();
    std::fs::copy(guest("echo"), home.path(".subharness/planted.wasm")).unwrap();
    home.probe(&["read", "call:planted"], json!([["call", "planted", {}]]))
        .says("no program is called");
}

#[test]
fn a_callee_has_the_intersection_of_both_ceilings_and_the_stricter_mode() {
    let home = Fixture::new().file("a/x", "a").file("b/x", "b").file("c/x", "c").saved(
        "callee",
        "probe",
        &["write:a", "read:b"],
        "always",
    );
    let steps = json!([call(
        "callee",
        json!([["read", "a/x"], ["read", "b/x"], ["read", "c/x"], ["write", "a/y", ""]])
    )]);
    let did =
        home.probe(&["read:a", "read:c", "call:callee"], steps.clone()).did()[0]["did"].take();
    assert!(did[0] == "a" && (1..4).all(|at| did[at]["error"].is_string()), "{did}");
    home.probe_with(&["write", "call:callee"], "", steps.clone())
        .with(&["--yes", "--approve", "never"])
        .run()
        .exits(0);
    assert!(!home.has("a/y"));
    assert_eq!(
        home.probe(&["write", "call:callee"], steps.clone()).exits(0).json["files"],
        json!(["a/y"])
    );

    std::fs::remove_file(home.path("a/y")).unwrap();
    home.command(&["approve", "callee", "--yes", "--mode", "never"]).run().exits(0);
    home.probe(&["write", "call:callee"], steps).exits(0);
    assert!(!home.has("a/y"));
}

#[test]
fn a_callee_spends_its_callers_budget_to_a_stated_depth() {
    let home = Fixture::new().saved("again", "probe_programs", &["call:again"], "always");
    let nested =
        |depth: usize| (0..depth).fold(json!([]), |inner, _| json!([call("again", inner)]));
    assert!(!home.probe(&["call:again"], nested(8)).did().to_string().contains("error"));
    home.probe(&["call:again"], nested(9)).says("to a depth of 8 at most");
    assert_eq!(
        home.probe_with(&["call:again"], "limits.calls = 3", nested(5))
            .always()
            .run()
            .exits(3)
            .json["limit"],
        "calls"
    );
    let spinning = json!([call("again", json!([["log", "it spins\n"], ["spin"]]))]);
    let stops_the_callee = |time: u64| {
        let manifest = format!("limits.time = '{time}ms'");
        let ran = home.probe_with(&["call:again"], &manifest, spinning.clone()).always().run();
        let ran = ran.exits(3);
        assert_eq!(ran.json["limit"], "time");
        ran.stderr.contains("| it spins")
    };
    assert!(GROWING_TIME_LIMITS.into_iter().any(stops_the_callee));
    assert!(!home.json(&["tasks", "--all"]).stdout.contains("needs_your_look"));
}

#[test]
fn a_callees_pass_is_not_its_callers() {
    let home = Fixture::new().saved("judge", "probe_tests", &["tests"], "always");
    let caller = home
        .probe_with(
            &["tests", "call:judge"],
            "",
            json!([call("judge", json!([["tests"], ["verdict"]]))]),
        )
        .always();
    let ran = caller
        .with(&["--require-pass", "--test-command", "echo '<testcase name=\"a\"/>' > $JUNIT"])
        .run()
        .exits(5);
    assert_eq!(
        json!([ran.json["output"]["did"][0]["did"][1], ran.json["verdict"]]),
        json!(["pass", null])
    );
}

#[test]
fn a_held_caller_takes_back_what_its_callees_changed() {
    let home =
        Fixture::new().file("a", "0").file("b", "0").saved("writer", "probe", &["write"], "always");
    let steps = json!([
        ["append", "a", "1"],
        call("writer", json!([["append", "a", "2"], ["append", "b", "1"]])),
        ["append", "b", "2"],
        ["trap"]
    ]);
    let held = home.probe(&["write", "call:writer"], steps).exits(2);
    assert_eq!((home.read("a"), home.read("b")), ("0".into(), "0".into()));
    assert_eq!(json!([held.json["files"], held.json["effects"]]), json!([[], []]));
}

#[test]
fn a_recovered_caller_does_not_run_a_callee_twice() {
    let server = Server::new(|_, earlier| {
        if earlier == 1 {
            never_answer()
        }
        Reply::ok(earlier)
    });
    let home = Fixture::new().saved("poster", "probe", &[&server.entry()], "always");
    let steps = json!([call(
        "poster",
        json!([["http", "POST", server.url("/")], ["http", "GET", server.url("/")]])
    )]);
    let task = home
        .probe_with(&[&server.entry(), "call:poster"], "", steps)
        .always()
        .by("spawn")
        .run()
        .exits(0);
    let mut running = home.command(&["attach", task.task()]).start();
    eventually("the callee waits", || server.seen().len() == 2);
    running.kill().and_then(|()| running.wait()).unwrap();
    assert_eq!(home.json(&["attach", task.task()]).did()[0]["did"][0]["body"], "0");
    assert_eq!(
        server.seen().iter().map(|seen| &*seen.method).collect::<Vec<_>>(),
        ["POST", "GET", "GET"]
    );
}

#[test]
#[ignore = "needs Node.js"]
fn a_program_calls_one_tool_of_a_published_server_and_is_denied_the_others() {
    let (home, server) = (
        Fixture::new().file("../served/a.txt", "served"),
        tools("node_modules/@modelcontextprotocol/server-filesystem/dist/index.js"),
    );
    let (served, file, new) = (
        home.absolute("../served"),
        home.absolute("../served/a.txt"),
        home.absolute("../served/new.txt"),
    );
    let model = Model::replying([
        calls("mcp1_files_read_text_file", json!({ "path": file })),
        calls("finish", json!({ "output": 1 })),
    ]);
    let table = format!("[mcp.files]\ncommand = 'node'\nargs = {}", json!([server, served]));
    // Whether a runtime is set up depends on the tests that have run before this one.
    let home = home.config(&format!("script_tool = false\n{table}")).model(&model);
    let read = json!(["tool", "files", "read_text_file", { "path": file }]);
    let write = json!(["tool", "files", "write_file", { "path": new, "content": "x" }]);

    let ran = home.probe(&["mcp:files/read_text_file"], json!([read, write]));
    assert_eq!(
        json!([ran.json["output"]["did"][0], ran.json["denied"][0]["entry"]]),
        json!([{ "content": "served" }, "mcp:files/write_file"])
    );
    home.probe_with(&["mcp:files/write_file"], "", json!([write]))
        .with(&["--yes", "--approve", "never"])
        .run()
        .assert_denied();
    assert!(!home.has("../served/new.txt"));
    home.probe(&["mcp:files/write_file"], json!([write])).exits(0);
    assert!(home.has("../served/new.txt"));
    home.probe(&["mcp:gone/x"], json!([["tool", "gone", "x", {}]]))
        .says("add [mcp.gone] to the config file");

    home.probe(&["mcp:files/read_text_file", "model"], json!([["trap"]])).exits(0);
    assert_eq!(model.belt(), ["mcp1_files_read_text_file"]);
    assert!(model.told(1).contains("served"));
    eventually("the server has ended", || {
        !home.sh("cat /proc/[0-9]*/cmdline 2>/dev/null | tr '\\0' ' '; true").contains(&served)
    });
}
