//! An atomic run lands all of its changes or none, whatever stops it.

use super::scene::*;
use crate::fixture::*;
use rustix::process::Signal;
use serde_json::{Value, json};
use std::process::Child;
use std::time::{Duration, Instant};

const APPLYING: &str = "../home/applying/current.json";
const RESET: &str = "rm -rf ./* ./.subharness*; for n in 0 1 2 3 4 5; do
    echo old > text$n; echo old > gone$n; echo old > log$n; echo old > over$n
    mkdir folder$n; echo old > folder$n/a; ln folder$n/a second$n; done";

/// Every kind of edit. Each file gets this many bytes.
fn steps(size: usize) -> Vec<Value> {
    let new = "n".repeat(size);
    let mut steps = Vec::new();
    for number in 0..6 {
        let path = |name: &str| format!("{name}{number}");
        steps.extend([
            json!(["write", path("text"), new]),
            json!(["remove", path("gone")]),
            json!(["append", path("log"), new]),
            json!(["write", path("second"), new]),
            json!(["rename", path("folder"), path("moved")]),
            json!(["mkdir", path("made")]),
            json!(["write", path("made") + "/a", new]),
            json!(["rename", path("made") + "/a", path("over")]),
            json!(["symlink", path("link"), path("text")]),
        ]);
    }
    steps
}

fn wait_until_it_applies(home: &Fixture, host: &mut Child) {
    while !home.has(APPLYING) && host.try_wait().unwrap().is_none() {
        std::thread::yield_now();
    }
}

/// False if it had ended already.
fn kill(mut host: Child) -> bool {
    if host.try_wait().unwrap().is_none() {
        signal(&host, Signal::KILL);
    }
    Ran::of(host).code == -1
}

/// Pauses only spread the kills. It goes on until enough have landed, in the run and in its apply.
#[test]
fn two_hundred_kills_leave_all_or_nothing() {
    let home = Fixture::new().saved("job", "probe_memory", &["write", "memory"], "always");
    let run = |round: usize| {
        let mut steps = steps(3);
        steps.push(json!(["note", "round", format!("<{round}>")]));
        let input = json!({ "do": steps }).to_string();
        home.command(&["run", "job", "--atomic", "--json", "--input", &input]).start()
    };
    home.sh(RESET);
    let nothing = snapshot_without_times(&home);
    Ran::of(run(0)).exits(0);
    let all = snapshot_without_times(&home);

    let mut seeded = blake3::Hasher::new().update(b"atomic").finalize_xof();
    let mut pause_within = |whole: Duration| {
        let mut point = [0];
        seeded.fill(&mut point);
        std::thread::sleep(whole * point[0].into() / 256);
    };
    let mut until_apply = Duration::ZERO;
    let mut of_apply = Duration::ZERO;
    let mut kills_in_a_run = 0;
    let mut kills_in_an_apply = 0;
    for round in 1..=2000 {
        home.sh(RESET);
        let started = Instant::now();
        let mut host = run(round);
        if round % 20 == 1 {
            wait_until_it_applies(&home, &mut host);
            until_apply = started.elapsed();
            Ran::of(host).exits(0);
            of_apply = started.elapsed() - until_apply;
            continue;
        }
        if kills_in_an_apply <= kills_in_a_run {
            wait_until_it_applies(&home, &mut host);
            pause_within(of_apply);
        } else {
            pause_within(until_apply);
        }
        let was_killed = kill(host);
        kills_in_an_apply += usize::from(home.has(APPLYING));
        kills_in_a_run += usize::from(was_killed && !home.has(APPLYING));
        // Every other time, the command that would finish the apply is killed too.
        if round % 2 == 0 && home.has(APPLYING) {
            let next = home.command(&["tasks"]).start();
            pause_within(of_apply);
            kill(next);
        }

        home.json(&["list"]).exits(0);

        let has_note = home.read("../home/programs/job/notes.json").contains(&format!("<{round}>"));
        let expected = if has_note { &all } else { &nothing };
        assert_eq!(&snapshot_without_times(&home), expected, "round {round}");
        if has_note {
            home.json(&["undo", "last"]).exits(0);
            assert_eq!(snapshot_without_times(&home), nothing, "undoing round {round}");
        }
        if kills_in_a_run >= 100 && kills_in_an_apply >= 100 {
            return;
        }
    }
    panic!("only {kills_in_a_run} kills landed in a run, and {kills_in_an_apply} in an apply");
}

/// Runs with more and more room on a small file system, until that is enough. `mount` puts the home
/// or the workspace there. It prints `nothing` or `all` for each run, and the disk stays full.
fn with_growing_room(mount: &str) -> Vec<String> {
    let home = Fixture::new().saved("job", "probe", &["write"], "always");
    home.write("../input.json", json!({ "do": steps(9000) }).to_string());
    let root = home.absolute("../");
    let script = format!(
        "run() {{ $s run job --yes --approve always --atomic --input @{root}/input.json > {root}/said 2>&1; }}
        {RESET}; cp -a . ../nothing; run; cp -a . ../all; rm -r ../home/tasks
        mkdir ../small; mount -t tmpfs -o size=8m tmpfs ../small; {mount}
        for pages in $(seq 0 3 2000); do
            rm -rf {root}/small/filler $SUBHARNESS_HOME/tasks; {RESET}
            cat /dev/zero > {root}/small/filler 2> /dev/null || true
            truncate -s -$((pages * 4096)) {root}/small/filler
            expected=all; run || expected=nothing
            $s list > /dev/null || true
            diff -rq . {root}/$expected >&2 && grep -q -e 'No space' -e did {root}/said ||
                {{ cat {root}/said >&2; exit 9; }}
            echo $expected; [ $expected = nothing ] || break
        done"
    );
    with_own_mounts(&home, &script).exits(0).stdout.lines().map(str::to_owned).collect()
}

#[test]
fn a_full_disk_under_the_workspace_leaves_all_or_nothing() {
    let endings = with_growing_room("mkdir ../small/work; cd ../small/work");

    assert!(endings.len() > 10 && endings.last().unwrap() == "all", "{endings:?}");
}

#[test]
fn a_full_disk_under_the_home_leaves_all_or_nothing() {
    let endings = with_growing_room("cp -a ../home ../small; export SUBHARNESS_HOME=../small/home");

    assert!(endings.len() > 10 && endings.last().unwrap() == "all", "{endings:?}");
}
