//! Small files wait in memory, and are kept together. None of that may show.

use super::scene::*;
use crate::fixture::*;
use serde_json::{Value, json};

#[test]
fn many_small_files_are_kept_in_one_and_each_has_its_own_diff_and_undo() {
    let home = Fixture::new().file("0", "old\n");
    let before = snapshot(&home);
    let text_of = |number: usize| format!("line {number}\n").repeat(number % 3);
    let steps: Vec<Value> =
        (0..40).map(|number| json!(["write", number.to_string(), text_of(number)])).collect();

    home.probe(&["write"], json!(steps)).exits(0);

    let diff = home.command(&["show", "last", "--diff"]).run().exits(0).stdout;
    for number in 0..40 {
        assert_eq!(home.read(&number.to_string()), text_of(number));
        assert_eq!(diff.matches(&format!("+line {number}\n")).count(), number % 3, "{diff}");
    }
    assert_eq!(home.sh("ls ../home/tasks/*/after | wc -l").trim(), "1");
    home.json(&["replay", "last"]).exits(0);
    home.json(&["undo", "last"]).exits(0);
    assert_eq!(snapshot(&home), before);
}

#[test]
fn a_conflict_names_a_file_that_holds_only_the_runs_version() {
    let home = Fixture::new().file("a", "old\n");
    let person = someone_who(&home, "echo theirs > a");
    let steps =
        json!([["write", "b", "other\n"], ["read", "a"], visit(&person), ["write", "a", "ours\n"]]);

    let ran = home.probe(&WRITE_AND_WEB, steps).exits(2);

    let said = ran.json.to_string();
    let (_, rest) = said.split_once("own version is in ").unwrap();
    assert_eq!(home.read(rest.split(['"', ' ', ';', ',']).next().unwrap()), "ours\n");
}

#[test]
fn files_that_are_left_open_all_land_however_many_there_are() {
    let home = Fixture::new();
    let steps: Vec<Value> = (0..100)
        .map(|number| json!(["begin-writing", number.to_string(), number.to_string()]))
        .collect();

    home.probe(&["write"], json!(steps)).exits(0);

    for number in 0..100 {
        assert_eq!(home.read(&number.to_string()), number.to_string());
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_watcher_of_the_folder_hears_that_a_new_file_is_whole() {
    use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
    let home = Fixture::new().file("old", "");
    let watcher = inotify::init(CreateFlags::NONBLOCK).unwrap();
    inotify::add_watch(&watcher, home.path(""), WatchFlags::CLOSE_WRITE | WatchFlags::MOVED_TO)
        .unwrap();

    home.probe(&["write"], json!([["write", "new", "a"], ["write", "old", "b"]])).exits(0);

    let mut buffer = [std::mem::MaybeUninit::uninit(); 4096];
    let mut events = inotify::Reader::new(&watcher, &mut buffer);
    let mut names = Vec::new();
    while let Ok(event) = events.next() {
        names.extend(event.file_name().map(|name| name.to_string_lossy().into_owned()));
    }
    assert!(names.contains(&"new".into()) && names.contains(&"old".into()), "{names:?}");
}

#[test]
fn asking_for_a_folder_that_is_there_does_not_count_against_the_files_limit() {
    let run = |folder: &str| {
        let home = Fixture::new().file("out/old", "");
        let steps = json!([["mkdir", folder], ["write", "out/a", ""], ["write", "out/b", ""]]);
        home.probe_with(&["write"], "limits.files = 2", steps).always().run()
    };

    run("out").exits(0);
    run("new").exits(3);
}

#[test]
fn logs_that_are_opened_for_each_line_are_kept_in_one_file_and_undone_line_by_line() {
    let home = Fixture::new().file("a", "old\n");
    let person = someone_who(&home, "echo theirs >> a");
    let steps = json!([
        ["append", "a", "one\n"],
        ["append", "b", "two\n"],
        visit(&person),
        ["append", "a", "three\n"]
    ]);

    home.probe(&WRITE_AND_WEB, steps).exits(0);

    assert_eq!(
        home.sh("cat ../home/tasks/*/after/*; ls ../home/tasks/*/after | wc -l"),
        "one\ntwo\nthree\n1\n"
    );
    home.command(&["show", "last", "--diff"]).run().exits(0).says("+two").says("+three");
    home.json(&["undo", "last"]).exits(0);
    assert_eq!(home.read("a"), "old\ntheirs\n");
    assert!(!home.has("b"));
}

#[test]
fn a_file_that_was_missing_and_is_then_listed_can_be_replaced() {
    let run = |between: Value| {
        let home = Fixture::new().file("in/other", "");
        let person = someone_who(&home, "echo theirs > in/a");
        let steps = json!([["size", "in/a"], visit(&person), between, ["write", "in/a", "ours"]]);
        home.probe(&WRITE_AND_WEB, steps)
    };

    run(json!(["list", "in"])).exits(0);
    run(json!(["size", "in/other"])).exits(2).says("something else changed in/a");
}
