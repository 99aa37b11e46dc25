//! Nobody else's write is lost.

use super::scene::*;
use crate::fixture::*;
use serde_json::json;

#[test]
#[ignore = "needs Python"]
fn rows_that_are_committed_while_a_script_only_selects_stay() {
    let home = Fixture::new().scripting();
    let sqlite = |statements: &str| {
        format!("python3 -c \"import sqlite3; c = sqlite3.connect('app.db'); {statements}\"")
    };
    home.sh(&sqlite("c.executescript('create table t(n); insert into t values (1)')"));
    let other = someone_who(&home, &sqlite("c.executescript('insert into t values (2), (3)')"));
    let source = format!(
        "import sqlite3, urllib.request
def run(input):
    database = sqlite3.connect('app.db')
    print(database.execute('select * from t').fetchall())
    urllib.request.urlopen('{}')
    raise ValueError('after the others')",
        other.url("/")
    );

    let ran = script(&home, "a.py", &source, &WRITE_AND_WEB).run();

    assert_eq!(ran.exits(2).says("after the others").json["files"], json!([]));
    assert_eq!(home.sh(&sqlite("print(len(c.execute('select * from t').fetchall()))")), "3\n");
}

#[test]
fn a_line_between_two_of_a_runs_own_stays_when_those_are_taken_out() {
    for ending in ["trap", "output"] {
        let home = Fixture::new().file("log", "old\n");
        let person = someone_who(&home, "echo theirs >> log");
        let steps = json!([
            ["append", "log", "one\n"],
            visit(&person),
            ["append", "log", "two\n"],
            [ending]
        ]);

        let ran = home.probe(&WRITE_AND_WEB, steps);
        if ending == "output" {
            assert_eq!(home.read("log"), "old\none\ntheirs\ntwo\n");
            home.json(&["undo", ran.task()]).exits(0);
        }

        assert_eq!(home.read("log"), "old\ntheirs\n", "{ending}");
    }
}

#[test]
fn a_log_that_a_run_made_stays_for_the_lines_of_others() {
    let home = Fixture::new();
    let person = someone_who(&home, "echo theirs >> log");

    home.probe(&WRITE_AND_WEB, json!([["append", "log", "ours\n"], visit(&person), ["trap"]]));

    assert_eq!(home.read("log"), "theirs\n");
}

#[test]
fn a_rewrite_that_meets_someone_elses_is_a_conflict_and_both_are_kept() {
    let home = Fixture::new().file("a", "old\n");
    let person = someone_who(&home, "echo theirs > a");
    let steps = json!([["read", "a"], visit(&person), ["write", "a", "ours\n"]]);

    let ran = home.probe(&WRITE_AND_WEB, steps).exits(2).says("apply");

    assert_eq!(ran.json["stop"], "conflict");
    assert_eq!(home.read("a"), "theirs\n");
    home.command(&["show", "last", "--diff"]).run().exits(0).says("+ours");
    assert_eq!(home.json(&["apply", "last"]).exits(2).json["stop"], "conflict");
    let forced = home.json(&["apply", "last", "--force"]).exits(0).json;
    assert_eq!(home.read("a"), "ours\n");
    assert_eq!(home.read(forced["kept"][0]["copy"].as_str().unwrap()), "theirs\n");
}

#[test]
fn nothing_that_a_run_does_in_between_hides_such_a_conflict() {
    let rewrite = json!(["write", "a", "ours"]);
    let nothing = json!(["read", "other"]);
    for (before, after, last) in [
        (json!(["sh", "true"]), nothing.clone(), &rewrite),
        (nothing.clone(), json!(["sh", "true"]), &rewrite),
        (json!(["chmod", "a", "600"]), nothing.clone(), &rewrite),
        (nothing.clone(), json!(["chmod", "a", "600"]), &rewrite),
        (nothing.clone(), nothing.clone(), &json!(["write-at", "a", "o", 0])),
    ] {
        for (flags, set_up) in [(&[][..], "true"), (&["--atomic"], "true"), (&[], "ln a b")] {
            let home = Fixture::new().file("a", "old").file("other", "");
            home.sh(set_up);
            // File times are too coarse to tell its work from a command's that is any nearer.
            let person = someone_who(&home, "sleep 0.05; printf new > a; sleep 0.05");
            let steps = json!([["read", "a"], before, visit(&person), after, last]);
            let run = home.probe_with(&["write", "bash", "web:127.0.0.1"], "", steps.clone());

            let ran = run.always().with(flags).run();

            assert_eq!(ran.json["stop"], "conflict", "{flags:?} {set_up} {steps}");
            assert_eq!(home.read("a"), "new");
        }
    }
}

#[test]
fn what_a_runs_own_command_or_other_name_changed_is_no_conflict() {
    for between in [
        json!(["sh", "echo more >> d/a"]),
        json!(["sh", "rm d/a"]),
        json!(["sh", "rm -r d; mv staged d"]),
        json!(["write", "b", "by its other name"]),
        json!(["append", "b", "by its other name"]),
    ] {
        for flags in [&[][..], &["--atomic"]] {
            let home = Fixture::new().file("d/a", "old").file("staged/a", "staged");
            home.sh("ln d/a b; sleep 0.05");
            let steps = json!([["read", "d/a"], between, ["write", "d/a", "ours"]]);

            home.probe_with(&["write", "bash"], "", steps).always().with(flags).run().exits(0);

            assert_eq!(home.read("d/a"), "ours", "{flags:?} {between}");
        }
    }
}

#[test]
fn with_no_record_a_file_that_cannot_be_put_back_still_has_its_copy() {
    let home = Fixture::new().file("a", "the only copy");
    let home = home.file("../tmp/.keep", "");
    let temporary = home.absolute("../tmp");
    let home = home.env("TMPDIR", &temporary);
    let person = someone_who(&home, "echo theirs > a");
    let steps = json!([["write", "a", "ours"], visit(&person), ["trap"]]);

    let ran = home.probe_with(&WRITE_AND_WEB, "", steps).always().with(&["--no-record"]).run();

    let (_, copy) = ran.stderr.split_once("what it held before is in ").expect(&ran.stderr);
    assert_eq!(home.read(copy.lines().next().unwrap()), "the only copy");
    assert_eq!(home.read("a"), "theirs\n");
}

#[test]
fn a_process_that_keeps_a_file_open_still_writes_to_it_after_a_rewrite() {
    let home = Fixture::new().file("log", "old\n");
    let mut daemon = std::fs::File::options().append(true).open(home.path("log")).unwrap();

    home.probe(&["write"], json!([["write", "log", "new\n"]])).exits(0);
    std::io::Write::write_all(&mut daemon, b"later\n").unwrap();

    assert_eq!(home.read("log"), "new\nlater\n");
}

#[test]
fn a_second_name_for_a_file_follows_its_rewrite_and_its_undo() {
    let home = Fixture::new().file("a", "old");
    home.sh("ln a b");

    home.probe(&["write"], json!([["write", "a", "new"]])).exits(0);
    assert_eq!(home.read("b"), "new");

    home.json(&["undo", "last"]).exits(0);
    assert_eq!(home.sh("cat a b; stat -c %h a"), "oldold2\n");
}
