use crate::fixture::*;
use serde_json::json;

#[test]
fn each_limit_stops_a_run_by_name_and_never_starts_the_long_way() {
    let (silent, talkative) = (Server::silent(), Server::new(|_, _| Reply::ok("x".repeat(5000))));
    let cases = [
        ("time", "200ms", json!([["spin"]])),
        ("time", "200ms", json!([["sleep", 600_000]])),
        ("time", "200ms", json!([["http", "GET", silent.url("/")]])),
        ("time", "200ms", json!([["sh", "sleep 600"]])),
        ("time", "200ms", json!([["flood"]])),
        ("output", "1KiB", json!([["big", 2000]])),
        ("output", "16MiB", json!([["big", 60_000_000]])),
        ("written", "1MiB", json!([["fill", "big"]])),
        ("files", "5", json!([["make-files", "f"]])),
        ("response", "4KiB", json!([["http", "GET", talkative.url("/")]])),
        ("calls", "50", json!([["look", "a"]])),
        ("calls", "50", json!([["look", "../canary"]])),
        ("handles", "20", json!([["hold-files", "a"]])),
        ("journal", "8KiB", json!([["look", "a"]])),
        ("tokens", "50", json!([["model", "hello"]])),
    ];
    for (limit, amount, steps) in cases {
        let model = Model::replying([says("hello")]);
        let home = Fixture::new().file("a", "").model(&model);
        let entries = ["write", "model", "bash", "web:127.0.0.1"];
        let ran = home
            .probe_with(&entries, &format!("limits.{limit} = '{amount}'"), steps.clone())
            .always()
            .run();

        let ran = ran.exits(3).says(&format!("{limit} limit of {amount}"));
        assert_eq!(
            (&ran.json["stop"], &ran.json["limit"]),
            (&json!("limit"), &json!(limit)),
            "{steps}"
        );
        assert_eq!(
            (model.seen().len(), &ran.json["fell_back"]),
            (usize::from(limit == "tokens"), &json!(null))
        );
    }
}

#[test]
fn running_out_of_memory_or_stack_is_a_closer_look_that_names_the_limit() {
    let home = Fixture::new();
    let run = |step| {
        home.probe_with(&[], "", json!([[step]])).with(&["--max-memory", "32MiB"]).run().exits(2)
    };
    assert_eq!(
        run("allocate").json["incomplete"],
        format!("{HELD}: it reached its memory limit of 32MiB")
    );
    assert_eq!(
        run("recurse").json["incomplete"],
        format!("{HELD}: it reached its stack limit of 16MiB")
    );
}

#[test]
fn memory_is_summed_over_the_store() {
    let component = r#"(component
        (core module $m (memory 100) (func (export "run") (result i32) i32.const 0))
        (core instance $a (instantiate $m)) (core instance (instantiate $m)) (core instance (instantiate $m))
        (func $run (result (result)) (canon lift (core func $a "run")))
        (instance $cli (export "run" (func $run))) (export "wasi:cli/run@0.2.0" (instance $cli)))"#;
    let home = Fixture::new().file("three.wasm", wat::parse_str(component).unwrap());

    home.json(&["run", "three.wasm", "--max-memory", "20MiB"]).exits(0);
    home.json(&["run", "three.wasm", "--max-memory", "16MiB"])
        .exits(2)
        .says("memory limit of 16MiB");
}

/// A command made of `body`, which defines the module `$m` and the instance `$calls` that it
/// imports.
fn command_with(body: &str, times: u32) -> Fixture {
    let component = format!(
        r#"(component
        (core module $heap
            (memory (export "memory") 1)
            (func (export "realloc") (param i32 i32 i32 i32) (result i32) i32.const 32768))
        (core instance $heap (instantiate $heap))
        {body}
        (core instance $i (instantiate $m (with "" (instance $calls)) (with "heap" (instance $heap))))
        (func $run (result (result)) (canon lift (core func $i "run")))
        (instance $cli (export "run" (func $run))) (export "wasi:cli/run@0.2.0" (instance $cli)))"#
    );
    let component = component.replace("TIMES", &times.to_string());
    Fixture::new().file("guest.wasm", wat::parse_str(component).unwrap())
}

const MAKES_ITS_OWN_HANDLES: &str = r#"
    (type $thing (resource (rep i32)))
    (core func $new (canon resource.new $thing))
    (core instance $calls (export "new" (func $new)))
    (core module $m
        (import "" "new" (func $new (param i32) (result i32)))
        (func (export "run") (result i32)
            (loop (br_if 0 (i32.lt_u (call $new (i32.const 0)) (i32.const TIMES))))
            i32.const 0))"#;

const LENDS_ONE_HANDLE: &str = r#"
    (import "wasi:io/poll@0.2.0" (instance $poll
        (export "pollable" (type $p (sub resource)))
        (export "poll" (func (param "in" (list (borrow $p))) (result (list u32))))))
    (alias export $poll "pollable" (type $pollable))
    (import "wasi:clocks/monotonic-clock@0.2.0" (instance $clock
        (export "pollable" (type $p (eq $pollable)))
        (export "subscribe-duration" (func (param "when" u64) (result (own $p))))))
    (core func $timer (canon lower (func $clock "subscribe-duration")))
    (core func $wait (canon lower (func $poll "poll")
        (memory (core memory $heap "memory")) (realloc (core func $heap "realloc"))))
    (core instance $calls (export "timer" (func $timer)) (export "wait" (func $wait)))
    (core module $m
        (import "heap" "memory" (memory 1))
        (import "" "timer" (func $timer (param i64) (result i32)))
        (import "" "wait" (func $wait (param i32 i32 i32)))
        (func (export "run") (result i32) (local $handle i32) (local $n i32)
            (local.set $handle (call $timer (i64.const 0)))
            (loop
                (i32.store (i32.mul (local.get $n) (i32.const 4)) (local.get $handle))
                (local.set $n (i32.add (local.get $n) (i32.const 1)))
                (br_if 0 (i32.lt_u (local.get $n) (i32.const TIMES))))
            (call $wait (i32.const 0) (i32.const TIMES) (i32.const 16384))
            i32.const 0))"#;

#[test]
fn handles_that_a_guest_makes_or_lends_count_toward_the_limit() {
    for body in [MAKES_ITS_OWN_HANDLES, LENDS_ONE_HANDLE] {
        command_with(body, 500).json(&["run", "guest.wasm"]).exits(0);

        let ran = command_with(body, 600).json(&["run", "guest.wasm"]).exits(3);

        assert_eq!(ran.json["limit"], "handles");
    }
}

#[test]
fn endless_printing_ends_at_the_output_limit_and_a_long_log_is_cut() {
    let home = Fixture::new();
    home.command(&["run", &guest("hello"), "--", "flood"])
        .run()
        .exits(3)
        .says("output limit of 16MiB");

    let ran = home
        .probe_with(&[], "limits.log = 10", json!([["log", "0123456789 and more"]]))
        .run()
        .exits(0);
    assert_eq!(
        (&ran.json["log_cut"], &*ran.stderr),
        (&json!(true), "  | 0123456789\nnote: the log was cut at its limit\n")
    );
}

#[test]
fn a_native_process_is_held_to_its_memory() {
    let home = Fixture::new();
    let grow = |manifest| {
        home.probe_with(
            &["bash"],
            manifest,
            json!([["sh", "dd if=/dev/zero of=/dev/null bs=100M count=1"]]),
        )
        .always()
        .run()
        .did()
    };
    assert_eq!(grow("")[0]["status"], 0);
    assert_ne!(grow("limits.process_memory = '50MiB'")[0]["status"], 0);
}

#[test]
fn flags_only_lower_a_limit() {
    let home = Fixture::new();
    let spin = |own: &str, flag| {
        home.probe_with(&[], &format!("limits.time = '{own}'"), json!([["spin"]]))
            .with(&["--timeout", flag])
            .run()
    };
    spin("1h", "100ms").exits(3).says("time limit of 100ms");
    spin("100ms", "1h").exits(3).says("time limit of 100ms").says("flags only lower it");
}

#[test]
fn the_generalist_has_only_what_is_left_of_the_budget() {
    let cases = [
        ("tokens", "3000", calls("read", json!({ "path": "a" }))),
        ("calls", "7", calls("read", json!({ "path": "a" }))),
        (
            "written",
            "10B",
            calls("write", json!({ "path": "b", "content": "more than ten bytes" })),
        ),
        ("files", "2", calls("write", json!({ "path": "x/y/z", "content": "" }))),
        ("output", "10B", calls("finish", json!({ "output": "more than ten bytes" }))),
    ];
    // Gives what the run says of the long way.
    let run = |limit: &str, amount: &str, call| {
        let model = Model::replying([call]);
        let home = Fixture::new().file("a", "").model(&model);
        let manifest = format!("limits.{limit} = '{amount}'");
        let probe = home.probe_with(&["write", "bash"], &manifest, json!([["closer-look"]]));
        let mut ran = probe.always().run().exits(3);
        assert_eq!(ran.json["limit"], limit);
        ran.json["fell_back"].take()
    };
    for (limit, amount, call) in cases {
        assert_eq!(run(limit, amount, call), HANDLED, "{limit}");
    }
    let endless = calls("sh", json!({ "command": "sleep 600" }));
    let stops_the_generalist = |time| run("time", &format!("{time}ms"), endless.clone()) == HANDLED;
    assert!(GROWING_TIME_LIMITS.into_iter().any(stops_the_generalist));
}

#[test]
fn it_runs_under_a_tight_address_space_limit() {
    assert_eq!(
        Fixture::new().sh(&format!("ulimit -v 1500000; {BINARY} run {}", guest("hello"))),
        "Hello, world!\n"
    );
}

/// Matches two letters 3001 apart, which [`nearly_periodic_text`] has only at its very end. Both
/// are all over that text, so an engine can skip no part of it.
const SLOW_PATTERN: &str = "a[ab]{3000}b";

/// Four million letters, each the same as the one 3001 before it, but for the last.
fn nearly_periodic_text() -> String {
    let mut period = [0; 3000];
    blake3::Hasher::new().finalize_xof().fill(&mut period);
    let period: String = period.iter().map(|byte| if byte % 2 == 0 { 'a' } else { 'b' }).collect();
    format!("a{period}").repeat(1333) + "b"
}

#[test]
fn a_slow_schema_or_pattern_meets_the_time_limit() {
    // The engine takes linear time, so no pattern is endless. But to end in time, it would have to
    // step through more than two letters each nanosecond. A manifest has at most 32 guards.
    let input = json!({ "text": nearly_periodic_text() }).to_string();
    let patterns = format!("{{ pattern = '{SLOW_PATTERN}' }},").repeat(600);
    let schema = format!("{{ properties.text.allOf = [{patterns}] }}");
    let guard = format!("{{ kind = 'field', field = 'text', pattern = '{SLOW_PATTERN}' }},");
    for (slow, time, status) in [
        (format!("input = {schema}"), "1s", 1),
        (format!("output = {schema}"), "1s", 3),
        (format!("guards = [{}]", guard.repeat(32)), "50ms", 3),
    ] {
        let home = Fixture::new();
        let echo = home.program("echo", &[], &format!("limits.time = '{time}'\n{slow}"));
        let run = home.command(&["run", &echo, "--input", "-"]).stdin(input.clone());
        run.run_or_kill().exits(status).says(&format!("time limit of {time}"));
    }
    let copies = json!({ "$defs": { "e": { "enum": vec![1; 1000] } }, "allOf": vec![json!({ "$ref": "#/$defs/e" }); 100] });
    let refusal = subharness::Schema::try_from(copies).unwrap_err();
    assert!(refusal.contains("limit of 50000 values"), "{refusal}");
}
