//! Seeded properties of ceilings, paths and verdicts.

use crate::fixture::*;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};
use subharness::{
    Ceiling, Consent, Entry, Executor, Host, Job, Judgement, Limit, Limits, Mode, Program,
    TestOptions, Verdict, Whitelist,
};

const ENTRIES: &[&str] = &[
    "read",
    "read:a",
    "read:a/b",
    "read:ab",
    "read:.env",
    "read:a/.env",
    "write",
    "write:a",
    "write:a/b",
    "write:.git",
    "web",
    "web:example.com",
    "web:example.com:443",
    "web:*.example.com",
    "web:a.example.com:80",
    "web:localhost",
    "env:A",
    "secret:B@example.com",
    "secret:B@example.com:443",
    "model",
    "bash",
    "bash:web",
    "bash:git",
    "tests",
    "ask",
    "memory",
    "sql:a",
    "call:a",
    "mcp:a/b",
];

fn whitelist(entries: &'static [&'static str]) -> impl Strategy<Value = Whitelist> {
    vec(select(entries), 0..5)
        .prop_map(|entries| entries.iter().map(|entry| entry.parse::<Entry>().unwrap()).collect())
}

fn ceiling() -> impl Strategy<Value = Ceiling> {
    (whitelist(ENTRIES), select(Limit::ALL), 0..1u64 << 34).prop_map(
        |(whitelist, limit, amount)| Ceiling::new(whitelist, Limits::default().with(limit, amount)),
    )
}

#[test]
fn an_intersection_never_widens_and_loses_nothing_that_both_have() {
    let check = |(a, b): (Ceiling, Ceiling)| {
        let both = a.intersect(&b);
        prop_assert!(both.beyond(&a).is_empty() && both.beyond(&b).is_empty(), "{both:?}");
        for entry in ENTRIES.iter().map(|entry| entry.parse::<Entry>().unwrap()) {
            let (alone, shared) = (
                Whitelist::from(vec![entry.clone()]),
                a.whitelist.covers(&entry) && b.whitelist.covers(&entry),
            );
            // Alone, a shell has the whole workspace; and one that loses its last path is dropped.
            if alone.covers(&Entry::Shell) {
                prop_assert!(!both.whitelist.covers(&entry) || shared, "{entry}");
                let has_a_shell = both.whitelist.covers(&Entry::Shell);
                prop_assert!(!shared || !has_a_shell || both.whitelist.covers(&entry), "{entry}");
            } else {
                let is_in_both =
                    [&a, &b].iter().all(|side| alone.beyond(&side.whitelist).is_empty());
                prop_assert!(!both.whitelist.covers(&entry) || is_in_both, "{entry}");
                prop_assert!(!shared || both.whitelist.covers(&entry), "{entry}");
            }
        }
        Ok(())
    };
    seeded(5000).run(&(ceiling(), ceiling()), check).unwrap();
}

struct Bench {
    host: Host,
    probe: Program,
    runtime: tokio::runtime::Runtime,
}

impl Bench {
    fn new(home: &Fixture) -> Self {
        let host = home.host();
        Self {
            host,
            probe: Program::read(guest("probe")).unwrap(),
            runtime: tokio::runtime::Runtime::new().unwrap(),
        }
    }

    /// The card's lines, and what each step gave.
    fn run(
        &self,
        home: &Fixture,
        whitelist: &Whitelist,
        steps: Vec<Value>,
    ) -> (Vec<String>, Vec<Value>) {
        let program = self.probe.with_ceiling(whitelist, &Limits::default()).unwrap();
        let job = Job::new()
            .dir(home.path(""))
            .consent(Consent::Given)
            .mode(Mode::Always)
            .record(false)
            .input(json!({ "do": steps }));
        let card = self.runtime.block_on(self.host.card(&program, &job)).unwrap();
        let outcome =
            self.runtime.block_on(self.host.run(&program, &job, &Executor::new())).unwrap();
        (card.can_use(), outcome.output["did"].as_array().unwrap().clone())
    }
}

#[test]
fn the_card_names_every_file_that_the_gate_lets_through() {
    let files = ["top", "a/one", "a/b/two", "ab/three", ".env", "a/.env", ".git/config"];
    let home = files.iter().fold(Fixture::new(), |home, file| home.file(file, "text"));
    let (bench, allowed) = (Bench::new(&home), std::cell::Cell::new(0));
    let check = |whitelist: Whitelist| {
        let steps: Vec<Value> = files
            .iter()
            .flat_map(|file| [json!(["read", file]), json!(["append", file, ""])])
            .collect();
        let (card, did) = bench.run(&home, &whitelist, steps.clone());
        for (step, _) in steps.iter().zip(&did).filter(|(_, gave)| gave.get("error").is_none()) {
            let (file, changes) = (step[1].as_str().unwrap(), step[0] == "append");
            let says_so = |line: &String| {
                let place = line
                    .strip_prefix("read and change ")
                    .or(line.strip_prefix("read ").filter(|_| !changes));
                place.is_some_and(|place| match place.split_once(", but not ") {
                    Some((_, left_out)) => {
                        let left_out =
                            if changes { left_out } else { left_out.split(';').next().unwrap() };
                        !file
                            .split('/')
                            .any(|name| name.starts_with('.') && left_out.contains(name))
                    }
                    None => std::path::Path::new(file).starts_with(place),
                })
            };
            prop_assert!(card.iter().any(says_so), "{step} under {card:?}");
            allowed.set(allowed.get() + 1);
        }
        Ok(())
    };
    seeded(200).run(&whitelist(&ENTRIES[..10]), check).unwrap();
    assert!(allowed.get() > 200);
}

#[test]
fn no_spelling_of_a_path_leaves_its_scope() {
    let home = Fixture::new().file("docs/in/file", "inside").file("docs/file", "inside");
    let home = ["file", "private/file", "docs2/file", "docs/.env", "../file"]
        .iter()
        .fold(home, |home, path| home.file(path, CANARY));
    let outside = home.path("../");
    let home = home
        .link("docs/up", "..")
        .link("docs/same", ".")
        .link("docs/side", "../private")
        .link("docs/in/top", "../../..")
        .link("docs/far", outside);
    let names = [
        "docs", "docs", "docs", "..", "..", ".", "", "in", "up", "same", "side", "top", "far",
        "private", "docs2", "DOCS", "work", "..\\", "%2e%2e",
    ];
    let path = (
        vec(select(names.to_vec()), 0..6),
        select(vec!["file", "file", ".env", "file/", "file/."]),
    )
        .prop_map(|(names, last)| [&names[..], &[last]].concat().join("/"));
    let (bench, reached) = (Bench::new(&home), std::cell::Cell::new(0));
    let check = |paths: Vec<String>| {
        let steps = paths.iter().flat_map(|path| {
            [json!(["read", path]), json!(["resize-as-reader", path]), json!(["append", path, "."])]
        });
        let (_, did) =
            bench.run(&home, &vec!["write:docs".parse().unwrap()].into(), steps.collect());
        let did = json!(did).to_string();
        prop_assert!(!did.contains(CANARY));
        reached.set(reached.get() + did.matches("\"inside").count());
        Ok(())
    };
    seeded(200).run(&vec(path, 50), check).unwrap();
    assert!(reached.get() > 100);
    for path in ["file", "private/file", "docs2/file", "docs/.env", "../file"] {
        assert_eq!(home.read(path), CANARY);
    }
}

#[test]
fn verdicts_combine_to_a_pass_only_from_passes_of_one_run() {
    let home = Fixture::new();
    let bench = Bench::new(&home);
    let verdict = |case: &str| {
        let mut tests = TestOptions::default();
        tests.command = Some(format!("echo '<testcase name=\"a\">{case}</testcase>' > $JUNIT"));
        let job = Job::new().dir(home.path("")).tests(tests);
        bench.runtime.block_on(bench.host.verify(&job, None, &Executor::new())).unwrap().verdict
    };
    let issued = [verdict(""), verdict(""), verdict("<failure/>"), verdict("<skipped/>")];
    let judges = [
        Judgement::Yes,
        Judgement::Yes,
        Judgement::No("no".into()),
        Judgement::Unavailable("away".into()),
    ];
    let check = |picks: Vec<(usize, usize)>| {
        let each = picks
            .iter()
            .map(|(run, judge)| Verdict::from_checkpoint(&judges[*judge], issued[*run].clone()));
        let is_earned = !picks.is_empty()
            && picks.iter().all(|(run, judge)| *run < 2 && *run == picks[0].0 && *judge < 2);
        prop_assert_eq!(Verdict::all(each).is_pass(), is_earned);
        Ok(())
    };
    seeded(2000).run(&vec((0..4usize, 0..4usize), 0..4), check).unwrap();
}
