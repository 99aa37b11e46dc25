//! Workers, against a real Temporal server and a real registry.

use crate::fixture::*;
use crate::python::index::{Wheel, with_index};
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

/// A sender's home, and the servers that it shares with its workers.
struct Fleet {
    home: Fixture,
    address: String,
    repository: String,
    _registry: Service,
}

impl Fleet {
    fn new() -> (Self, Service) {
        let (home, address) = (Fixture::new(), free_address());
        let ((_registry, registry), temporal) =
            (Service::registry(&home, ""), Service::temporal(&home, &address));
        let repository = format!("{registry}/team/programs");
        let home = home.env("TEMPORAL_ADDRESS", &address).env("SUBHARNESS_REGISTRY", &repository);
        (Self { home, address, repository, _registry }, temporal)
    }

    fn machine(&self) -> Fixture {
        Fixture::new()
            .env("TEMPORAL_ADDRESS", &self.address)
            .env("SUBHARNESS_REGISTRY", &self.repository)
    }

    fn send(&self, whitelist: &[&str], steps: Value) -> Invocation<'_> {
        self.home.probe_with(whitelist, "", steps).with(&["--remote", "jobs", "--yes"])
    }
}

fn worker(machine: &Fixture, flags: &[&str]) -> Service {
    Service::start(machine.process(BINARY).args(["worker", "jobs"]).args(flags))
}

fn less_its_place(mut outcome: Value) -> Value {
    outcome["spend"]["time_ms"].take();
    outcome.as_object_mut().unwrap().retain(|key, _| key != "task" && key != "worker");
    outcome
}

/// A worker that may read `docs` and write `out`, and its machine.
fn narrow_worker(fleet: &Fleet) -> (Fixture, Service) {
    let machine = fleet.machine().file("docs/a", "theirs").file("other", CANARY);
    let worker =
        worker(&machine, &["--allow", "read:docs", "--allow", "write:out", "--limit", "calls=50"]);
    (machine, worker)
}

#[test]
#[ignore = "needs temporal and docker-registry"]
fn a_remote_ending_is_the_local_one() {
    let (fleet, _temporal) = Fleet::new();
    let (machine, _worker) = narrow_worker(&fleet);
    fleet.home.write("docs/a", "theirs");

    for (whitelist, steps) in [
        ("read:docs", json!([["read", "docs/a"], ["read", "other"]])),
        ("write:out", json!([["write", "out/a", "made"]])),
        ("write:out", json!([["write", "out/b", "made"], ["trap"]])),
        ("read:docs", json!([["incomplete", "no"]])),
        ("read:docs", json!([["look", "docs"]])),
    ] {
        let here = fleet
            .home
            .probe_with(&[whitelist], "", steps.clone())
            .always()
            .with(&["--limit", "calls=50"])
            .run();
        let there = fleet.send(&[whitelist], steps).with(&["--approve", "always"]).run();
        assert_eq!(
            (there.code, less_its_place(there.json)),
            (here.code, less_its_place(here.json))
        );
    }
    assert!(machine.read("out/a") == "made" && !machine.has("out/b"));
}

#[test]
#[ignore = "needs temporal and docker-registry"]
fn a_remote_run_needs_the_workers_ceiling_and_the_senders_consent() {
    let (fleet, _temporal) = Fleet::new();
    let (machine, _worker) = narrow_worker(&fleet);

    let wide = machine.program("probe", &["read"], "");
    machine.json(&["approve", &wide, "--yes", "--anywhere"]).exits(0);
    let refused = fleet
        .send(&["read"], json!([["read", "other"]]))
        .run()
        .exits(1)
        .says("does not allow probe to use read");
    assert!(!refused.stdout.contains(CANARY));
    fleet
        .home
        .probe_with(&["read:docs"], "", json!([]))
        .with(&["--remote", "jobs"])
        .run()
        .exits(1)
        .says("any worker on the queue jobs");
}

#[test]
#[ignore = "needs temporal and docker-registry"]
fn a_remote_run_sends_its_log_back_but_no_bulk_data() {
    let (fleet, _temporal) = Fleet::new();
    let (_machine, _worker) = narrow_worker(&fleet);

    fleet.send(&[], json!([["log", "a line\n"]])).run().exits(0).says("| a line");
    fleet.send(&[], json!([["big", 3_000_000]])).run().exits(1).says("over the limit of 1900000");
    let large = json!({ "data": "x".repeat(3_000_000) }).to_string();
    fleet
        .home
        .command(&["run", &guest("echo"), "--remote", "jobs", "--input", "-"])
        .stdin(large)
        .run()
        .exits(1)
        .says("put bulk data");
}

#[test]
#[ignore = "needs temporal and docker-registry"]
fn a_remote_flow_sends_each_steps_log_back_and_has_one_budget() {
    let (fleet, _temporal) = Fleet::new();
    let (_machine, _worker) = narrow_worker(&fleet);

    let probe = fleet.home.program("probe", &[], "");
    let step = |steps: Value, keep: bool| json!({ "subject": probe, "input": { "do": steps }, "keep": keep });
    let logs = ["one\n", "two\n"].map(|line| step(json!([["log", line]]), true));
    let sent = fleet.home.command(&["flow", "-", "--remote", "jobs"]);
    sent.clone().stdin(json!(logs).to_string()).run().exits(0).says("| one").says("| two");
    let writer = fleet.home.program("probe", &["write:out"], "");
    let writes = ["out/c", "out/d"].map(
        |file| json!({ "subject": writer, "input": { "do": [["write", file, "x".repeat(600)]] } }),
    );
    let capped = sent.always().with(&["--limit", "written=1KiB"]).stdin(json!(writes).to_string());
    capped.run().exits(3).says("step 1 stopped the flow");
}

#[test]
#[ignore = "needs temporal and docker-registry"]
fn a_remote_flows_ending_is_the_local_one() {
    let (fleet, _temporal) = Fleet::new();
    let (_machine, _worker) = narrow_worker(&fleet);

    let probe = fleet.home.program("probe", &[], "");
    let step = |steps: Value, keep: bool| json!({ "subject": probe, "input": { "do": steps }, "keep": keep });
    let flows = [
        json!([
            step(json!([["big", 3_000_000]]), false),
            step(json!([["length", { "$prev": "/did/0" }]]), true)
        ]),
        json!([step(json!([]), true), step(json!([["trap"]]), true), step(json!([]), true)]),
    ];
    for flow in flows {
        let here = fleet.home.command(&["flow", "-", "--json"]).stdin(flow.to_string());
        let (there, here) = (here.clone().with(&["--remote", "jobs"]).run(), here.run());
        assert_eq!(
            (there.code, less_its_place(there.json)),
            (here.code, less_its_place(here.json))
        );
    }
}

#[test]
#[ignore = "needs temporal and docker-registry"]
fn a_prompt_is_answered_from_a_second_terminal_and_a_cancel_reaches_the_worker() {
    let (fleet, _temporal) = Fleet::new();
    let (machine, sleeper) = (fleet.machine(), Sleeper::new());
    let _worker = worker(&machine, &["--allow", "bash"]);

    let mut sender =
        fleet.send(&["write"], json!([["write", "one", "x"], ["write", "two", "x"]])).start();
    let lines = BufReader::new(sender.stderr.take().unwrap()).lines().map(Result::unwrap);
    let mut questions =
        lines.filter_map(|line| Some(line.split_once("subharness answer ")?.1.to_owned()));
    let first = questions.next().unwrap();
    fleet
        .home
        .json(&["answer", first.split('.').next().unwrap(), "yes"])
        .exits(4)
        .says("write one");
    assert!(!machine.has("one"));
    fleet
        .home
        .command(&["answer", &first])
        .at_terminal()
        .choose("y")
        .finish()
        .exits(0)
        .says("write one");
    let second = questions.next().unwrap();
    fleet.home.json(&["answer", &first, "yes"]).exits(1).says("is not waiting");
    fleet.home.json(&["answer", &second, "no"]).exits(0);
    let ran = Ran::of(sender).exits(2).says("you said no");
    assert!(machine.has("one") && !machine.has("two"));
    assert_eq!(fleet.home.json(&["attach", ran.task()]).exits(2).json, ran.json);

    let sender = fleet
        .send(&["bash"], json!([["sh", sleeper.command()]]))
        .with(&["--approve", "always"])
        .start();
    eventually("the command runs", || sleeper.is_alive());
    signal(&sender, rustix::process::Signal::INT);
    Ran::of(sender).exits(130);
    assert!(!sleeper.is_alive());
}

#[test]
#[ignore = "needs temporal and docker-registry"]
fn no_effect_happens_twice_though_a_worker_dies_and_the_server_restarts() {
    let ((fleet, temporal), counter) = (Fleet::new(), Server::saying("counted"));
    let (machines, entry) = ([(); 3].map(|()| fleet.machine()), counter.entry());
    let mut workers: Vec<Service> =
        machines.iter().map(|machine| worker(machine, &["--allow", &entry])).collect();
    let (posting, pure) =
        (fleet.home.program("probe", &[&entry], ""), fleet.home.program("probe", &[], ""));
    let (next, ended, caught) = (AtomicUsize::new(0), AtomicUsize::new(0), AtomicUsize::new(0));

    let post = |path: String| json!(["http", "POST", counter.url(&path)]);
    let one = |number: usize| {
        let word = json!(["length", "x".repeat(number)]);
        let run = |program: &str, steps: Value| {
            fleet.home.command(&["run", program, "--input", &json!({ "do": steps }).to_string()])
        };
        let (command, pointer) = match number {
            _ if number.is_multiple_of(26) => {
                let first = json!({ "subject": posting, "input": { "do": [post(format!("/{number}")), ["sleep", 100], word] } });
                let second = json!({ "subject": posting, "input": { "do": [post(format!("/{number}/b")), ["output", { "$prev": "/did/2" }]] } });
                (
                    fleet
                        .home
                        .command(&["flow", "-", "--last"])
                        .stdin(json!([first, second]).to_string()),
                    "/reply",
                )
            }
            _ if number.is_multiple_of(2) => (
                run(&posting, json!([post(format!("/{number}")), ["sleep", 100], word])),
                "/output/did/2",
            ),
            _ => (run(&pure, json!([["sleep", 100], word])), "/output/did/1"),
        };
        let ran = command.always().with(&["--remote", "jobs", "--json"]).start();
        (Ran::of(ran), pointer)
    };
    std::thread::scope(|scope| {
        for _ in 0..20 {
            scope.spawn(|| {
                while let number @ ..520 = next.fetch_add(1, SeqCst) {
                    let (ran, pointer) = one(number);
                    ended.fetch_add(1, SeqCst);
                    // A request that was on the wire at the kill is of unknown effect, and says so.
                    if ran.json["stop"] == "needs_look" {
                        ran.says("of unknown effect");
                        caught.fetch_add(1, SeqCst);
                    } else {
                        assert_eq!(ran.exits(0).json.pointer(pointer), Some(&json!(number)));
                    }
                }
            });
        }
        eventually("a quarter have ended", || ended.load(SeqCst) > 130);
        drop(workers.remove(0));
        workers.push(worker(&machines[0], &["--allow", &entry]));
        eventually("half have ended", || ended.load(SeqCst) > 260);
        drop(temporal);
        let _temporal = Service::temporal(&fleet.home, &fleet.address);
        for goal in [350, 440, 520] {
            eventually("more have ended", || ended.load(SeqCst) >= goal);
        }
    });

    let paths: Vec<String> = counter.seen().into_iter().map(|seen| seen.path).collect();
    let caught = caught.into_inner();
    println!("{} requests, and {caught} runs caught in flight", paths.len());
    assert_eq!(paths.iter().collect::<BTreeSet<_>>().len(), paths.len());
    assert!(paths.len() + 2 * caught >= 280 && caught <= 10);
    assert!(machines.iter().all(|machine| machine.task_count() > 0));
}

#[test]
#[ignore = "needs temporal and docker-registry"]
fn a_run_that_can_change_nothing_moves_to_another_worker() {
    let (fleet, _temporal) = Fleet::new();
    let (first, second) = (fleet.machine().file("a", "first"), fleet.machine().file("a", "second"));
    // The query ends only if it starts from 1, so the first machine cannot finish the run.
    let query = "WITH RECURSIVE n(i) AS (SELECT i FROM start UNION ALL \
        SELECT i FROM n WHERE i != 1) SELECT count(*) FROM n";
    for (machine, start) in [(&first, 0), (&second, 1)] {
        let database = rusqlite::Connection::open(machine.path("a.db")).unwrap();
        database.execute_batch(&format!("CREATE TABLE start AS SELECT {start} AS i")).unwrap();
    }
    let allowed = ["--allow", "read", "--allow", "sql:a.db"];
    let dying = worker(&first, &allowed);
    let steps = json!([["sql", "a.db", query], ["read", "a"]]);
    let sender = fleet.send(&["read", "sql:a.db"], steps).start();
    eventually("it has started", || first.task_count() == 1);
    drop(dying);
    let _heir = worker(&second, &allowed);
    assert_eq!(Ran::of(sender).did()[1], "second");
}

#[test]
#[ignore = "needs Python, temporal and docker-registry"]
fn a_worker_gets_a_scripts_siblings_stdin_and_locked_packages() {
    let (mut fleet, _temporal) = Fleet::new();
    fleet.home = with_index(fleet.home).file("helper.py", "WORD = 'sibling'");
    fleet.home.write("job.py", "import helper, tool\nprint(helper.WORD, tool.WORD, input())");
    Wheel::of("tool", &[("tool.py", "WORD = 'package'")]).publish(&fleet.home);
    let machine = fleet.machine().scripting().env("PIP_NO_INDEX", "1");
    let machine = machine.env("PIP_FIND_LINKS", &fleet.home.absolute("../index"));
    let _worker = worker(&machine, &[]);

    let run = fleet.home.command(&["run", "job.py", "--remote", "jobs", "--with", "tool"]);

    assert_eq!(
        run.with(&["--stdin", "-"]).stdin("piped").run().exits(0).stdout,
        "sibling package piped\n"
    );
}
