//! The host as an embedder uses it.

use crate::fixture::*;
use serde_json::{Value, json};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use subharness::*;

fn job(home: &Fixture, steps: Value) -> Job {
    Job::new().dir(home.path("")).consent(Consent::Given).input(json!({ "do": steps }))
}

#[test]
fn a_trap_is_an_ordinary_ending_on_either_runtime_and_the_next_run_works() {
    let home = Fixture::new();
    let host = home.host();
    let probe = Program::read(guest("probe")).unwrap();
    for mut runtime in
        [tokio::runtime::Builder::new_current_thread(), tokio::runtime::Builder::new_multi_thread()]
    {
        let runtime = runtime.enable_all().build().unwrap();
        let run = |steps| {
            runtime.block_on(host.run(&probe, &job(&home, steps), &Executor::new())).unwrap()
        };
        assert_eq!(run(json!([["log", "bye"], ["trap"]])).stop, Stop::Held);
        assert_eq!(run(json!([["output", 1]])).output, 1);
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn spinning_guests_starve_nobody_and_are_cancelled_one_by_one() {
    let home = Fixture::new();
    let (host, probe) =
        (home.host(), Program::read(home.program("probe", &[], "limits.time = '1h'")).unwrap());
    let (started, mut spinning) = tokio::sync::mpsc::unbounded_channel();
    let mut spinners = Vec::new();
    for _ in 0..6 {
        let (host, probe, cancel, started) =
            (host.clone(), probe.clone(), CancellationToken::new(), started.clone());
        let observe = move |event: Event<'_>| {
            matches!(event, Event::Log(_)).then(|| started.send(())).map_or((), drop)
        };
        let (executor, job) = (
            Executor::new().cancel_on(cancel.clone()).observe(observe),
            job(&home, json!([["log", "."], ["spin"]])),
        );
        spinners.push((
            cancel,
            tokio::spawn(async move { host.run(&probe, &job, &executor).await.unwrap() }),
        ));
        spinning.recv().await;
    }
    assert!(host.run(&probe, &job(&home, json!([])), &Executor::new()).await.unwrap().is_done());
    let brief = job(&home, json!([["spin"]])).limits(Limits::default().with(Limit::Time, 100));
    assert_eq!(host.run(&probe, &brief, &Executor::new()).await.unwrap().limit, Some(Limit::Time));
    for (cancel, spinner) in spinners {
        assert!(!spinner.is_finished());
        cancel.cancel();
        assert_eq!(spinner.await.unwrap().stop, Stop::Cancelled);
    }
}

#[derive(Clone)]
struct SlowPerson {
    thinks_for: Duration,
    asked: Arc<Mutex<Vec<String>>>,
}

impl PromptHost for SlowPerson {
    fn can_ask(&self) -> bool {
        true
    }

    fn approver(&self) -> Box<dyn Approver> {
        Box::new(self.clone())
    }
}

#[async_trait]
impl Approver for SlowPerson {
    async fn approve(&self, question: Question<'_>) -> Option<Answer> {
        let Question::Call(call) = question else { return None };
        self.asked.lock().unwrap().push(call.to_string());
        tokio::time::sleep(self.thinks_for).await;
        Some(Answer::Always)
    }
}

#[tokio::test]
async fn an_embedders_approver_is_asked_and_its_time_is_not_charged() {
    // The person always takes longer than the whole limit, so no run that is charged for it ends.
    for time in GROWING_TIME_LIMITS {
        let thinks_for = Duration::from_millis(time + 100);
        let person = SlowPerson { thinks_for, asked: Arc::default() };
        let home = Fixture::new();
        let host = home.host();
        let probe = home.program("probe", &["write:out"], &format!("limits.time = '{time}ms'"));
        let probe = Program::read(probe).unwrap();
        let job =
            job(&home, json!([["write", "out/a", ""], ["write", "out/b", ""], ["write", "c", ""]]));

        assert_eq!(Mode::Prompt.check(&Nobody).unwrap_err().kind(), ErrorKind::NobodyToAsk);
        assert_eq!(
            host.run(&probe, &job, &Executor::new()).await.unwrap_err().kind(),
            ErrorKind::NobodyToAsk
        );
        let executor = Executor::new().prompts(person.clone());
        let outcome = host.run(&probe, &job, &executor).await.unwrap();
        if outcome.limit == Some(Limit::Time) {
            continue;
        }
        assert_eq!((outcome.stop, outcome.files.len(), outcome.denied.len()), (Stop::Done, 2, 1));
        assert_eq!(*person.asked.lock().unwrap(), ["write out/a"]);
        return;
    }
    panic!("every run met its time limit, so the person's time is charged");
}

#[tokio::test]
async fn receipts_of_different_runs_do_not_combine() {
    let home = Fixture::new();
    let mut tests = TestOptions::default();
    tests.command = Some("echo '<testcase name=\"a\"/>' > $JUNIT".into());
    let host = home.host();
    let job = job(&home, json!([])).tests(tests);
    let first = host.verify(&job, None, &Executor::new()).await.unwrap().verdict;
    let second = host.verify(&job, None, &Executor::new()).await.unwrap().verdict;
    let veto = Verdict::from_checkpoint(&Judgement::No("no".into()), first.clone());
    let away = Verdict::from_checkpoint(&Judgement::Unavailable("away".into()), first.clone());
    let all = |verdicts: &[&Verdict]| {
        Verdict::all(verdicts.iter().copied().cloned()).ruling().to_string()
    };

    assert!(all(&[&first, &first]).starts_with("pass"));
    assert!(all(&[&first, &second]).contains("cross_run"));
    assert!(all(&[&first, &second, &away]).contains("judge_unavailable"));
    assert!(all(&[&away, &veto, &first]).contains("judge_vetoed"));
    assert!(all(&[]).contains("empty_aggregate"));
}

mod ceilings {
    use crate::fixture::seeded;
    use proptest::prelude::*;
    use std::cell::{Cell, RefCell};
    use std::collections::BTreeMap;
    use subharness::{Entry, Whitelist};

    const ENTRIES: [&str; 20] = [
        "read",
        "read:a",
        "read:a/b",
        "read:.env",
        "read:a/.env",
        "write",
        "write:a",
        "write:a/b",
        "write:.git",
        "bash",
        "web",
        "web:*.example.com",
        "web:a.example.com",
        "web:a.example.com:443",
        "web:*.example.com:443",
        "web:127.0.0.1",
        "secret:T@a.example.com",
        "model",
        "tests",
        "env:A",
    ];

    fn whitelist() -> impl Strategy<Value = Whitelist> {
        prop::sample::subsequence(&ENTRIES[..], 0..6)
            .prop_map(|entries| entries.iter().map(|entry| entry.parse().unwrap()).collect())
    }

    #[test]
    fn an_intersection_reaches_past_neither_side() {
        let shared = Cell::new(0);
        let check = |(a, b): (Whitelist, Whitelist)| {
            let both = a.intersect(&b);
            prop_assert_eq!(both.beyond(&a), vec![]);
            prop_assert_eq!(both.beyond(&b), vec![]);
            for entry in ENTRIES.map(|entry| entry.parse::<Entry>().unwrap()) {
                if entry != Entry::Shell && a.covers(&entry) && b.covers(&entry) {
                    prop_assert!(both.covers(&entry), "{}", entry);
                    shared.set(shared.get() + 1);
                }
            }
            Ok(())
        };
        seeded(1000).run(&(whitelist(), whitelist()), check).unwrap();
        assert!(shared.get() > 1000, "only {} entries were on both sides", shared.get());
    }

    #[test]
    fn an_entry_prints_as_it_parses() {
        // Few texts of the first pattern are a secret or a tool, so the others make sure of those.
        let texts = prop_oneof![
            8 => "(read|write|web|env|secret|sql|call|mcp):[a-zA-Z0-9*./@:_-]{0,12}",
            1 => "secret:[A-Z_]{1,4}@[a-zA-Z0-9*.:-]{1,8}",
            1 => "mcp:[a-zA-Z0-9_-]{1,4}/[a-zA-Z0-9*._-]{1,6}",
        ];
        let parsed = RefCell::new(BTreeMap::<String, usize>::new());
        let check = |text: String| {
            let Ok(entry) = text.parse::<Entry>() else { return Ok(()) };
            prop_assert_eq!(entry.to_string().parse::<Entry>(), Ok(entry));
            let (kind, _) = text.split_once(':').unwrap();
            *parsed.borrow_mut().entry(kind.to_owned()).or_default() += 1;
            Ok(())
        };
        seeded(5000).run(&texts, check).unwrap();

        let parsed = parsed.into_inner();
        assert_eq!(parsed.len(), 8, "{parsed:?}");
        assert!(parsed.values().all(|count| *count >= 50), "{parsed:?}");
    }
}

/// Answers nobody until all have asked, so that their runs are all under way at once.
#[derive(Clone)]
struct Gathering(Arc<tokio::sync::Barrier>);

impl PromptHost for Gathering {
    fn can_ask(&self) -> bool {
        true
    }

    fn approver(&self) -> Box<dyn Approver> {
        Box::new(self.clone())
    }
}

#[async_trait]
impl Approver for Gathering {
    async fn approve(&self, _: Question<'_>) -> Option<Answer> {
        None
    }

    async fn answer(&self, _: &str, _: &str, _: Option<&str>) -> Option<String> {
        // A run that ends without asking must fail the test, and not hang it.
        tokio::time::timeout(TIMEOUT, self.0.wait()).await.ok()?;
        Some("all are here".into())
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_run_sees_nothing_of_an_earlier_one_in_the_pool_or_past_it() {
    // It counts its runs in its data, in a page that it grows, and in a global.
    let counting = r#"(global $runs (mut i32) (i32.const 0))
        (func $count
          (if (i32.ne (memory.grow (i32.const 1)) (i32.const 1)) (then unreachable))
          (if (i32.or (global.get $runs) (i32.or (i32.load (i32.const 100)) (i32.load (i32.const 70000)))) (then unreachable))
          (global.set $runs (i32.const 1)) (i32.store (i32.const 100) (i32.const 1)) (i32.store (i32.const 70000) (i32.const 1)))
        (start $count)"#;
    let template = include_str!("../host/conformance/job.wat");
    let home = Fixture::new();
    let host = home.host();
    let unrecorded = |steps| job(&home, steps).record(false);
    // The second has more memories than the pool takes.
    for fields in [counting, "(memory 1) (memory 1)"] {
        let program = Program::from_bytes(
            "counter",
            wat::parse_str(template.replace("(;fields;)", fields)).unwrap(),
        )
        .unwrap();
        for _ in 0..100 {
            assert_eq!(
                host.run(&program, &unrecorded(json!([])), &Executor::new()).await.unwrap().output,
                "it ran"
            );
        }
    }

    let probe = Program::read(home.program("probe_ask", &["ask"], "")).unwrap();
    host.admit(&probe).await.unwrap();
    let gathering = Gathering(Arc::new(tokio::sync::Barrier::new(100)));
    let mut runs = tokio::task::JoinSet::new();
    for _ in 0..100 {
        let host = host.clone();
        let probe = probe.clone();
        let job = unrecorded(json!([["ask", "Are all here?"]]));
        let executor = Executor::new().prompts(gathering.clone());
        runs.spawn(async move { host.run(&probe, &job, &executor).await.unwrap().is_done() });
    }
    assert_eq!(runs.join_all().await, [true; 100]);
}
