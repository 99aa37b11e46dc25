//! A run that is stopped while it rewrites a file.

use super::scene::*;
use crate::fixture::*;
use rustix::process::Signal;
use serde_json::{Value, json};

fn workspace() -> Fixture {
    Fixture::new().file("whole", "old").file("half", "old")
}

/// It never gets its answer.
fn steps(server: &Server) -> Value {
    json!([
        ["write", "whole", "new"],
        ["begin-writing", "half", "ne"],
        ["begin-writing", "made", "ne"],
        ["write-new", "lock", ""],
        ["remove", "lock"],
        visit(server)
    ])
}

fn wait_for_the_guest(server: &Server) {
    eventually("the guest waits", || !server.seen().is_empty());
}

#[track_caller]
fn assert_each_file_is_whole(home: &Fixture) {
    assert_eq!(home.sh("ls -A; cat half whole"), "half\nwhole\noldnew");
}

#[test]
fn at_a_time_limit() {
    for limit in GROWING_TIME_LIMITS {
        let home = workspace();
        let server = Server::silent();
        let run = home.probe_with(&WRITE_AND_WEB, "", steps(&server)).always();

        let ran = run.with(&["--timeout", &format!("{limit}ms")]).run().exits(3);

        if !server.seen().is_empty() {
            assert_each_file_is_whole(&home);
            assert_eq!(ran.says("subharness undo").json["files"], json!(["whole"]));
            return;
        }
    }
    panic!("the guest never got as far as its request");
}

#[test]
fn at_a_cancel_or_a_signal() {
    for stop in [None, Some(Signal::TERM), Some(Signal::INT), Some(Signal::HUP)] {
        let home = workspace();
        let server = Server::silent();
        let host = home.probe_with(&WRITE_AND_WEB, "", steps(&server)).always().start();
        wait_for_the_guest(&server);

        match stop {
            Some(stop) => signal(&host, stop),
            None => drop(home.json(&["cancel", "last"]).exits(0)),
        }

        let ran = Ran::of(host).exits(130).says("subharness undo");
        assert_eq!(ran.json["files"], json!(["whole"]));
        assert_each_file_is_whole(&home);
        home.json(&["undo", "last"]).exits(0);
        assert_eq!(home.read("whole"), "old");
    }
}

#[test]
fn with_no_record() {
    let home = workspace();
    let server = Server::silent();
    let run = home.probe_with(&WRITE_AND_WEB, "", steps(&server)).always();
    let host = run.with(&["--no-record"]).start();
    wait_for_the_guest(&server);

    signal(&host, Signal::TERM);

    Ran::of(host).exits(130).says("changed 1 file: whole").says("no `undo`");
    assert_each_file_is_whole(&home);
}

#[test]
fn when_the_host_is_killed() {
    let home = workspace();
    let server = Server::silent();
    let host = home.probe_with(&WRITE_AND_WEB, "", steps(&server)).always().start();
    wait_for_the_guest(&server);

    signal(&host, Signal::KILL);
    Ran::of(host);

    assert_each_file_is_whole(&home);
    home.json(&["undo", "last"]).exits(0);
    assert_eq!(home.read("whole"), "old");
}

#[test]
fn when_an_mcp_client_leaves() {
    let home = workspace().saved("job", "probe", &WRITE_AND_WEB, "always");
    let server = Server::silent();
    let mut client = Mcp::start(&home, &[]);
    client.begin("job", json!({ "do": steps(&server) }));
    wait_for_the_guest(&server);

    client.close().exits(0).says("subharness undo");

    assert_each_file_is_whole(&home);
    home.json(&["undo", "last"]).exits(0);
    assert_eq!(home.read("whole"), "old");
}

#[test]
fn after_a_command_was_shown_the_open_files() {
    let home = workspace();
    let server = Server::silent();
    let mut steps = steps(&server);
    steps.as_array_mut().unwrap().insert(3, json!(["sh", "cat half made > seen"]));
    let host = home.probe_with(&["write", "bash", "web:127.0.0.1"], "", steps).always().start();
    wait_for_the_guest(&server);

    signal(&host, Signal::TERM);

    assert_eq!(Ran::of(host).exits(130).json["files"], json!(["whole"]));
    assert_eq!(home.sh("cat seen; rm seen"), "nene");
    assert_each_file_is_whole(&home);
}

#[test]
fn a_file_that_is_still_open_at_a_good_ending_lands() {
    let home = workspace();

    home.probe(&["write"], json!([["begin-writing", "half", "new"]])).exits(0);

    assert_eq!(home.read("half"), "new");
}
