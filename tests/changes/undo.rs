use super::scene::*;
use crate::fixture::*;
use serde_json::json;

fn three_files_changed() -> (Fixture, String) {
    let home = Fixture::new().file("a", "old").file("b", "old").file("c", "old");
    let steps = json!([["write", "a", "new"], ["write", "b", "new"], ["write", "c", "new"]]);
    let task = home.probe(&["write"], steps).exits(0).task().to_owned();
    (home, format!("../home/tasks/{task}"))
}

#[test]
fn a_file_whose_name_holds_a_secret_is_restored() {
    let home = Fixture::new().env("OPENAI_API_KEY", "placeholder");
    let home = home.file("out/placeholder.txt", "old");
    home.probe(&["write:out"], json!([["write", "out/placeholder.txt", "new"]])).exits(0);

    home.json(&["undo", "last"]).exits(0);

    assert_eq!(home.read("out/placeholder.txt"), "old");
}

#[test]
fn a_journal_that_is_cut_anywhere_gives_all_or_a_refusal() {
    let (home, task) = three_files_changed();
    let path = format!("{task}/journal.jsonl");
    let journal = home.read(&path);
    let last_edit = journal.rfind("\"editing\"").unwrap();

    for length in (0..last_edit).step_by(37) {
        home.write(&path, &journal[..length]);
        home.json(&["undo", "last"]).exits(1).says("a, b, c stay changed");
        assert_eq!(home.sh("cat a b c"), "newnewnew");
    }

    home.write(&path, &journal[..last_edit]);
    home.json(&["undo", "last", "--force"]).exits(1).says("c: the journal is cut short");
    assert_eq!(home.sh("cat a b c"), "oldoldnew");
}

#[test]
fn a_damaged_copy_is_not_restored_and_the_rest_waits_for_force() {
    for damage in ["rm $copy", "echo new > $copy", ": > $copy"] {
        let (home, task) = three_files_changed();
        home.sh(&format!("copy=$(ls -d {task}/before/* | head -1); {damage}"));

        home.json(&["undo", "last"]).exits(1).says("nothing was undone");
        assert_eq!(home.sh("cat a b c"), "newnewnew");

        home.json(&["undo", "last", "--force"]).exits(1).says("not all was undone");
        assert_eq!(home.sh("cat a b c").matches("old").count(), 2, "{damage}");
    }
}

#[test]
fn with_a_full_home_it_refuses_and_says_what_is_changed() {
    let (home, _) = three_files_changed();
    let script = "
        mkdir ../small; mount -t tmpfs -o size=4m tmpfs ../small; cp -a ../home/. ../small
        export SUBHARNESS_HOME=../small
        cat /dev/zero > ../small/filler 2> /dev/null || true
        $s undo last || cat a b c
        rm ../small/filler; $s undo last > /dev/null; cat a b c";

    let ran = with_own_mounts(&home, script).exits(0);

    assert_eq!(ran.says("a, b, c stay changed").stdout, "newnewnewoldoldold");
}

#[test]
fn what_was_deleted_renamed_or_replaced_comes_back_as_it_was() {
    let home = Fixture::new();
    home.sh(r#"mkdir d; echo 1 > d/gone; echo 2 > moved; echo 3 > replaced; ln -s moved link
        echo 4 > "d/$(printf 'caf\351')"; chmod 640 d/gone; chmod 750 d
        [ "$(id -u)" != 0 ] || chown -h 1234:5678 d d/* moved replaced link
        touch -h -d '2001-02-03 04:05:06.7' d/* d moved replaced link ."#);
    let facts = "stat -c '%a %u %g %y' d link; stat -c '%i %h %a %u %g %y' d/* moved replaced";
    let facts_before = home.sh(facts);
    let before = snapshot(&home);
    let steps = json!([
        ["remove-all", "d"],
        ["remove", "link"],
        ["rename", "moved", "there"],
        ["write", "replaced", "new"]
    ]);

    assert_eq!(home.probe(&["write"], steps).did(), json!([null, null, null, null]));
    assert_eq!(home.sh("ls"), "replaced\nthere\n");
    home.json(&["undo", "last"]).exits(0);

    assert_eq!(snapshot(&home), before);
    assert_eq!(home.sh(facts), facts_before);
    home.command(&["undo", "last"]).run().exits(0).says("nothing to undo");
}

#[test]
fn a_home_on_another_file_system_restores_bytes_modes_and_times() {
    let home = Fixture::new().file("a", "1").file("b", "2");
    home.sh("chmod 604 a; touch -d 2001-02-03 a b .");
    let before = snapshot(&home);
    let program = home.program("probe", &["write"], "");
    let input = json!({ "do": [["remove", "a"], ["write", "b", "new"]] });
    let script = format!(
        "mkdir ../other; mount -t tmpfs tmpfs ../other; cp -a ../home/. ../other
        export SUBHARNESS_HOME=../other
        $s run {program} --yes --approve always --input '{input}' > /dev/null
        cat *; $s undo last > /dev/null"
    );

    assert_eq!(with_own_mounts(&home, &script).exits(0).stdout, "new");

    assert_eq!(snapshot(&home), before);
}

#[test]
fn force_keeps_what_it_replaces() {
    let (home, _) = three_files_changed();
    home.write("b", "theirs");
    home.json(&["undo", "last"]).exits(1).says("b changed after the task");

    let forced = home.json(&["undo", "last", "--force"]).exits(0).json;

    assert_eq!(home.sh("cat a b c"), "oldoldold");
    assert_eq!(forced["kept"][0]["path"], "b");
    assert_eq!(home.read(forced["kept"][0]["copy"].as_str().unwrap()), "theirs");
}

#[test]
fn a_run_that_wrote_a_large_file_replays() {
    for flags in [&[][..], &["--atomic"]] {
        let home = Fixture::new().file("old", vec![b'o'; 2 << 20]);
        let steps =
            json!([["fill", "new", 512], ["open", "old"], ["fill", "old", 600], ["open", "new"]]);
        home.probe_with(&["write"], "", steps).always().with(flags).run().exits(0);

        home.json(&["replay", "last"]).exits(0);
    }
}

#[test]
fn moving_a_huge_file_or_appending_to_one_costs_only_what_changed() {
    for flags in [&[][..], &["--atomic"]] {
        let home = Fixture::new();
        home.sh("truncate -s 1200M video; truncate -s 500M log");
        let facts = "stat -c '%n %i %s %y' *";
        let before = home.sh(facts);
        let steps = json!([["rename", "video", "film"], ["append", "log", "a line\n"]]);
        let run = home.probe_with(&["write"], "limits.written = '1KiB'", steps).always();

        let ran = run.with(flags).run().exits(0);

        assert_eq!(ran.json["spend"]["written"], 7);
        assert_eq!(
            home.sh("ls; tail -c 7 log; find ../home/tasks -size +2M"),
            "film\nlog\na line\n"
        );
        home.json(&["undo", "last"]).exits(0);
        assert_eq!(home.sh(facts), before);
    }
}

#[test]
fn a_time_that_the_run_set_does_not_hide_a_later_edit_to_a_large_file() {
    let home = Fixture::new().file("large", "old");
    home.probe(&["write"], json!([["fill", "large", 512], ["touch", "large"]])).exits(0);
    home.sh("printf theirs | dd of=large bs=1 seek=1500000 conv=notrunc status=none");

    home.json(&["undo", "last"]).exits(1).says("large changed after the task");

    assert!(home.read("large").contains("theirs"));
}

#[test]
fn taking_lines_out_of_a_shared_log_leaves_no_copies_of_it() {
    let home = Fixture::new().file("log", "old\n");
    let person = someone_who(&home, "echo theirs >> log");
    let turn = [json!(["append", "log", "ours\n"]), visit(&person)];
    home.probe(&WRITE_AND_WEB, json!([turn.clone(), turn.clone(), turn].concat())).exits(0);

    home.json(&["undo", "last"]).exits(0);

    assert_eq!(home.read("log"), "old\ntheirs\ntheirs\ntheirs\n");
    assert!(!is_kept_with_a_task(&home, "theirs"));
}

#[test]
fn a_run_that_cannot_put_a_file_back_keeps_the_only_copy_also_with_no_record() {
    let home = Fixture::new().file("a", "old");
    let person = someone_who(&home, "echo theirs > a");
    let steps = json!([["write", "a", "ours"], visit(&person), ["trap"]]);

    let run = home.probe_with(&WRITE_AND_WEB, "", steps).always();
    let ran = run.with(&["--no-record"]).run().exits(2);

    assert_eq!(home.read("a"), "theirs\n");
    let said = ran.json.to_string();
    let (_, rest) =
        said.split_once("what it held before is in ").unwrap_or_else(|| panic!("{ran}"));
    let copy = rest.split(['"', '\\', ' ', ';']).next().unwrap();
    assert_eq!(home.read(copy), "old");
}
