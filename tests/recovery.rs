use crate::fixture::*;
use rustix::process::Signal;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

/// Runs the steps until the server has a request for `/hang`, which it leaves unanswered once.
fn crashed(home: &Fixture, whitelist: &[&str], steps: impl Fn(&Server) -> Value) -> Server {
    let first = std::sync::atomic::AtomicBool::new(true);
    let server = Server::new(move |seen, _| {
        while seen.path == "/hang" && first.swap(false, std::sync::atomic::Ordering::SeqCst) {
            std::thread::park();
        }
        Reply::ok("counted")
    });
    let host = home.probe_with(whitelist, "", steps(&server)).always().start();
    eventually("it hangs", || server.seen().iter().any(|seen| seen.path == "/hang"));
    signal(&host, Signal::KILL);
    Ran::of(host);
    assert_eq!(home.json(&["tasks"]).json["tasks"][0]["state"], "needs_your_look");
    server
}

fn paths(server: &Server) -> Vec<String> {
    server.seen().into_iter().map(|seen| seen.path).collect()
}

#[test]
fn a_call_in_flight_is_never_silently_repeated() {
    let steps = |server: &Server| {
        json!([
            ["append", "a", "x"],
            ["http", "POST", server.url("/done")],
            ["http", "POST", server.url("/hang")],
            ["append", "a", "y"]
        ])
    };
    for (choice, expected) in [
        ("skip", &["/done", "/hang"][..]),
        ("repeat", &["/done", "/hang", "/hang"]),
        ("ask", &["/done", "/hang", "/hang"]),
    ] {
        let home = Fixture::new();
        let server = crashed(&home, &["write", "web:127.0.0.1"], steps);
        home.json(&["attach", "last"]).exits(2).says("of unknown effect");
        assert_eq!((paths(&server).len(), home.read("a").as_str()), (2, "x"));

        let did = match choice {
            "ask" => {
                home.command(&["attach", "last", "--json"]).at_terminal().choose("y").finish().did()
            }
            _ => home.json(&["attach", "last", "--in-flight", choice]).did(),
        };
        assert_eq!(
            (&did[1]["body"], did[2]["error"].is_string()),
            (&json!("counted"), choice == "skip")
        );
        assert_eq!(
            (paths(&server), home.read("a").as_str()),
            (expected.iter().map(|path| path.to_string()).collect(), "xy")
        );
    }
}

#[test]
fn a_task_whose_reads_no_longer_match_needs_a_look() {
    let home = Fixture::new().file("a", "1");
    let _server = crashed(&home, &["read", "web:127.0.0.1"], |server| {
        json!([
            ["read", "a"],
            ["http", "POST", server.url("/done")],
            ["http", "GET", server.url("/hang")]
        ])
    });
    home.write("a", "2");
    assert_eq!(home.json(&["attach", "last"]).exits(2).json["stop"], "needs_look");
    home.write("a", "1");
    assert_eq!(home.json(&["attach", "last"]).did()[0], "1");
}

#[test]
fn the_tests_stay_as_they_were_fixed_before_the_crash() {
    let home = crate::verdicts::project("42");
    crashed(&home, &["tests", "web:127.0.0.1"], |server| {
        json!([["http", "GET", server.url("/hang")], ["tests"], ["verdict"]])
    });
    home.sh("printf 41 > answer; sed -i s/42/41/ tests/run.sh");
    assert_eq!(home.json(&["attach", "last"]).verdict(), "tests_changed");
}

/// In four rounds of five the server holds back its last answer, so the run cannot end before its
/// kill. In the fifth it is free to end, so that kills land in its last moments too. Pauses only
/// spread the kills over the run: no count here depends on them.
#[test]
fn two_hundred_kills_repeat_no_effect_and_damage_no_record() {
    let home = Fixture::new();
    let hold = Arc::new(Mutex::new(()));
    let held = hold.clone();
    let counter = Server::new(move |seen, _| {
        if seen.path.ends_with("/3") {
            let _released = held.lock();
        }
        Reply::ok("counted")
    });
    let spawn = |round: usize| {
        let steps = (0..4).flat_map(|step| {
            let (log, part) = (format!("{round}/log"), format!("{round}/part"));
            let post = json!(["http", "POST", counter.url(&format!("/{round}/{step}"))]);
            [
                json!(["append", log, step.to_string()]),
                post,
                json!(["write", part, "whole"]),
                json!(["rename", part, format!("{round}/{step}")]),
            ]
        });
        home.probe_with(&[&format!("write:{round}"), &counter.entry()], "", steps.collect())
            .by("spawn")
            .always()
            .run()
            .exits(0)
    };
    home.json(&["attach", spawn(0).task()]).exits(0);

    let mut seeded = blake3::Hasher::new().update(b"kills").finalize_xof();
    let mut pause_within = |whole_run: Duration| {
        let mut point = [0];
        seeded.fill(&mut point);
        std::thread::sleep(whole_run * point[0].into() / 256);
    };
    let mut whole_run = Duration::ZERO;
    let mut kills = 0;
    let mut unknown = 0;
    for round in 1..=250 {
        let task = spawn(round);
        let attach = home.command(&["attach", task.task()]);
        let holding = if round % 5 == 0 { None } else { Some(hold.lock().unwrap()) };
        let started = Instant::now();
        let host = attach.start();
        if round % 10 == 1 {
            // This kill lands inside a request, and shows how long a run takes here and now.
            let last = format!("/{round}/3");
            eventually("the last request is held", || paths(&counter).contains(&last));
            whole_run = started.elapsed() * 5 / 4;
        } else {
            pause_within(whole_run);
        }
        kills += usize::from(is_killed(host));
        drop(holding);
        // The recovery is killed too, every other time.
        if round % 2 == 0 {
            let host = attach.start();
            pause_within(whole_run);
            kills += usize::from(is_killed(host));
        }

        home.json(&["show", task.task()]).exits(0);
        let mut ran = home.json(&["attach", task.task()]);
        if ran.code != 0 {
            ran.exits(2).says("of unknown effect");
            ran = home.json(&["attach", task.task(), "--in-flight", "skip"]);
            unknown += 1;
        }
        let (did, seen) = (ran.did(), paths(&counter));
        assert_eq!(
            home.sh(&format!("cd {round}; ls; cat *")),
            "0\n1\n2\n3\nlog\nwholewholewholewhole0123"
        );
        for step in (0..4).filter(|step| did[step * 4 + 1]["status"] == 200) {
            assert!(seen.contains(&format!("/{round}/{step}")));
        }
    }
    let mut counts = BTreeMap::new();
    paths(&counter).into_iter().for_each(|path| *counts.entry(path).or_insert(0) += 1);
    assert!(counts.values().all(|count| *count == 1), "{counts:?}");
    assert!(kills >= 200, "only {kills} kills landed");
    assert!(unknown > 0, "no kill landed inside a request");
}

/// False if it had ended already.
fn is_killed(host: std::process::Child) -> bool {
    signal(&host, Signal::KILL);
    Ran::of(host).code == -1
}

#[test]
fn a_full_disk_gives_a_clear_error_and_damages_nothing() {
    let home = Fixture::new().file("a", "1");
    home.save_approved("probe", "job", &["write"], "");
    let input = json!({ "do": [["append", "a", "x"]] });
    home.json(&["spawn", "job", "--input", &input.to_string()]).exits(0);
    let later = home.program("probe", &["write"], "name = 'job'\npurpose = 'later'");
    // A small file system of the test's own, in its own namespace.
    let script = format!(
        "mkdir ../small; mount -t tmpfs -o size=4m tmpfs ../small; cp -a ../home/. ../small; export SUBHARNESS_HOME=../small
        s={BINARY}; $s list --json > ../before; ! cat /dev/zero > ../small/filler 2> /dev/null || exit 9
        for words in 'save {later} --why w' 'approve {later} --yes' 'run job' 'attach last'; do
            $s $words > ../said 2>&1 && exit 9; grep -q 'free some disk space' ../said || {{ cat ../said >&2; exit 9; }}
        done
        cat a; $s list --json | cmp - ../before; rm ../small/filler; $s attach last > /dev/null 2>&1; cat a"
    );
    let ran = Ran::of(
        home.process("unshare")
            .args(["--map-root-user", "--mount", "sh", "-ec", &script])
            .spawn()
            .unwrap(),
    );
    assert_eq!(ran.exits(0).stdout, "11x");
}
