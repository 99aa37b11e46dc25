//! Seeded random work: one run beside the system's own calls, and two runs beside a person.

use super::scene::*;
use crate::fixture::*;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};
use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, PermissionsExt, symlink};
use std::time::{Duration, UNIX_EPOCH};
use subharness::{Executor, Host, Job, Outcome, Program, Stop};
use tokio::runtime::Runtime;

const PATHS: [&str; 9] = ["a", "b", "c", "d", "d/a", "d/b", "d/e", "d/e/a", "c/a"];

fn step() -> impl Strategy<Value = Value> {
    let path = || select(&PATHS[..]);
    let with_text = select(&["write", "append", "write-at", "write-new"][..]);
    let alone = select(&["mkdir", "remove", "remove-all", "touch", "read", "list"][..]);
    let between = select(&["rename", "rename", "link"][..]);
    prop_oneof![
        4 => (with_text, path(), "[a-z]{0,5}", 0..8)
            .prop_map(|(verb, path, text, offset)| json!([verb, path, text, offset])),
        5 => (alone, path()).prop_map(|(verb, path)| json!([verb, path])),
        3 => (between, path(), path()).prop_map(|(verb, from, to)| json!([verb, from, to])),
        1 => (path(), select(&["a", "b", "e"][..])).prop_map(|(path, to)| json!(["symlink", path, to])),
        1 => (path(), 0..6).prop_map(|(path, size)| json!(["resize", path, size])),
        1 => (path(), select(&["700", "754"][..])).prop_map(|(path, to)| json!(["chmod", path, to])),
    ]
}

fn starting_tree() -> Fixture {
    let home = Fixture::new().file("a", "first").file("d/a", "second").file("d/e/a", "third");
    home.sh("chmod 640 a; chmod 750 d/e; ln -s a d/b; touch -h -d 2001-02-03 a d/* d/e/a d .");
    home
}

/// What the probe does for a step, by the system's own calls.
fn do_natively(home: &Fixture, step: &Value) -> io::Result<Value> {
    let path = home.path(step[1].as_str().unwrap());
    let text = step[2].as_str().unwrap_or_default();
    match step[0].as_str().unwrap() {
        "read" => return Ok(fs::read_to_string(path)?.into()),
        "list" => {
            let names = fs::read_dir(path)?.map(|entry| entry.unwrap().file_name());
            return Ok(names.map(|name| name.into_string().unwrap()).collect());
        }
        "write" => fs::write(path, text)?,
        "append" => {
            File::options().append(true).create(true).open(path)?.write_all(text.as_ref())?
        }
        "write-at" => {
            let file = File::options().write(true).open(path)?;
            file.write_all_at(text.as_ref(), step[3].as_u64().unwrap())?
        }
        "write-new" => File::create_new(path)?.write_all(text.as_ref())?,
        "resize" => File::create(path)?.set_len(step[2].as_u64().unwrap())?,
        "touch" => File::open(path)?.set_modified(UNIX_EPOCH)?,
        "mkdir" => fs::create_dir_all(path)?,
        "remove" => fs::remove_file(path)?,
        "remove-all" => fs::remove_dir_all(path)?,
        "rename" => fs::rename(path, home.path(text))?,
        "link" => fs::hard_link(path, home.path(text))?,
        "symlink" => symlink(text, path)?,
        "chmod" => fs::set_permissions(
            path,
            Permissions::from_mode(u32::from_str_radix(text, 8).unwrap()),
        )?,
        verb => panic!("{verb} is no step"),
    }
    Ok(Value::Null)
}

/// Takes out what may rightly differ: the wording of an error, and the order of a listing.
fn comparable(mut answer: Value) -> Value {
    if let Some(names) = answer.as_array_mut() {
        names.sort_by_key(Value::to_string);
    }
    if answer.get("error").is_some() { json!("failed") } else { answer }
}

#[test]
fn random_operations_agree_natively_directly_and_through_a_draft_and_are_undone() {
    let runtime = Runtime::new().unwrap();
    let store = Fixture::new();
    let host = store.host();
    let program = Program::read(store.program("probe_modes", &["write"], "")).unwrap();

    let result = seeded(500).run(&prop::collection::vec(step(), 1..25), |steps| {
        let native = starting_tree();
        let mut expected = Vec::new();
        for step in &steps {
            expected.push(do_natively(&native, step).map_or(json!("failed"), comparable));
        }
        for is_atomic in [false, true] {
            let home = starting_tree();
            let before = snapshot(&home);
            let job = job(&home, &steps).atomic(is_atomic);

            let outcome = runtime.block_on(host.run(&program, &job, &Executor::new())).unwrap();

            prop_assert!(outcome.is_done(), "atomic {is_atomic}: {outcome:?}");
            let did = outcome.output["did"].as_array().unwrap().iter().cloned().map(comparable);
            prop_assert_eq!(&did.collect::<Vec<_>>(), &expected, "atomic {}", is_atomic);
            let tree = snapshot_without_times(&home);
            prop_assert_eq!(tree, snapshot_without_times(&native), "atomic {}", is_atomic);
            host.take_back(&outcome.task.unwrap(), false).unwrap();
            prop_assert_eq!(snapshot(&home), before, "undone, atomic {}", is_atomic);
        }
        Ok(())
    });

    if let Err(proptest::test_runner::TestError::Fail(why, steps)) = &result {
        panic!("{}\n{why}", json!(steps));
    }
    result.unwrap();
}

/// One of the three who change the files. Every line that they add is theirs alone.
#[derive(Debug)]
struct Writer {
    /// How each line is added, and to which file.
    lines: Vec<(&'static str, &'static str)>,
    delay: Duration,
    is_atomic: bool,
    ending: &'static str,
}

fn writer() -> impl Strategy<Value = Writer> {
    let line = (select(&["append", "extend", "extend-by-a-move"][..]), select(&["a", "b"][..]));
    let ending = select(&["done", "done", "closer-look", "undone"][..]);
    (prop::collection::vec(line, 1..5), 0..2000u64, any::<bool>(), ending).prop_map(
        |(lines, delay, is_atomic, ending)| Writer {
            lines,
            delay: Duration::from_micros(delay),
            is_atomic,
            ending,
        },
    )
}

impl Writer {
    fn job(&self, home: &Fixture, name: &str) -> Job {
        let mut steps = Vec::new();
        for (number, (how, file)) in self.lines.iter().enumerate() {
            steps.push(json!([how, file, format!("{name}{number}\n"), format!("{name}.new")]));
        }
        if self.ending == "closer-look" {
            steps.push(json!(["closer-look"]));
        }
        job(home, &steps).atomic(self.is_atomic)
    }

    fn run(&self, runtime: &Runtime, host: &Host, program: &Program, job: &Job) -> Outcome {
        std::thread::sleep(self.delay);
        let outcome = runtime.block_on(host.run(program, job, &Executor::new())).unwrap();
        if self.ending == "undone" {
            // It may rightly refuse.
            let _ = host.take_back(outcome.task.as_ref().unwrap(), false);
        }
        outcome
    }

    /// A person's `echo >> file`.
    fn append_by_hand(&self, home: &Fixture) {
        for (number, (_, file)) in self.lines.iter().enumerate() {
            std::thread::sleep(self.delay * 2);
            let mut file = File::options().append(true).open(home.path(file)).unwrap();
            file.write_all(format!("person{number}\n").as_bytes()).unwrap();
        }
    }

    fn missing_lines(&self, home: &Fixture, name: &str) -> Vec<String> {
        let mut missing = Vec::new();
        for (number, (_, file)) in self.lines.iter().enumerate() {
            let line = format!("{name}{number}\n");
            if !home.read(file).contains(&line) {
                missing.push(line);
            }
        }
        missing
    }
}

#[test]
fn two_runs_and_a_person_lose_no_byte_in_a_thousand_rounds() {
    let runtime = Runtime::new().unwrap();
    let home = Fixture::new();
    let host = home.host();
    let program = Program::read(home.program("probe", &["write"], "")).unwrap();
    let mut runner = seeded(1);
    let mut conflicts = 0;

    for round in 0..1000 {
        let writers = [writer(), writer(), writer()].new_tree(&mut runner).unwrap();
        let [first, second, person] = &proptest::strategy::ValueTree::current(&writers);
        home.sh("rm -rf ./* ../home/tasks; echo old > a; echo old > b");

        let runs = [("first", first), ("second", second)];
        let outcomes = std::thread::scope(|scope| {
            let running = runs.map(|(name, run)| {
                let job = run.job(&home, name);
                let (runtime, host, program) = (&runtime, &host, &program);
                scope.spawn(move || run.run(runtime, host, program, &job))
            });
            person.append_by_hand(&home);
            running.map(|thread| thread.join().unwrap())
        });

        let scene = format!("round {round}: {runs:?} {outcomes:?}\n{}", home.sh("tail *"));
        assert!(
            home.read("a").starts_with("old\n") && home.read("b").starts_with("old\n"),
            "{scene}"
        );
        assert_eq!(person.missing_lines(&home, "person"), [""; 0], "{scene}");
        for ((name, run), outcome) in runs.iter().zip(&outcomes) {
            assert!(matches!(outcome.stop, Stop::Done | Stop::Held | Stop::Conflict), "{scene}");
            if outcome.is_done() && run.ending == "done" {
                assert_eq!(run.missing_lines(&home, name), [""; 0], "{scene}");
            }
            if outcome.stop == Stop::Conflict {
                conflicts += 1;
                assert!(is_kept_with_a_task(&home, name), "{scene}");
            }
        }
    }

    assert!(conflicts > 0, "the three never met");
}
