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
        format!("{HELD}: it reached its stack limit of 2MiB")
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
        ("time", "1s", calls("sh", json!({ "command": "sleep 600" }))),
    ];
    for (limit, amount, call) in cases {
        let model = Model::replying([call]);
        let home = Fixture::new().file("a", "").model(&model);
        let ran = home
            .probe_with(
                &["write", "bash"],
                &format!("limits.{limit} = '{amount}'"),
                json!([["closer-look"]]),
            )
            .always()
            .run()
            .exits(3);
        assert_eq!((&ran.json["limit"], &ran.json["fell_back"]), (&json!(limit), &json!(HANDLED)));
    }
}

#[test]
fn it_runs_under_a_tight_address_space_limit() {
    assert_eq!(
        Fixture::new().sh(&format!("ulimit -v 1500000; {BINARY} run {}", guest("hello"))),
        "Hello, world!\n"
    );
}

#[test]
fn a_slow_schema_or_pattern_meets_the_time_limit() {
    let mut bits = 1u64;
    let letters = std::iter::repeat_with(|| {
        bits = bits.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        if bits >> 63 == 0 { 'a' } else { 'b' }
    });
    let input = json!({ "text": letters.take(4_000_000).collect::<String>() }).to_string();
    let schema = "{ properties.text.pattern = 'a[ab]{3000}c' }";
    for (slow, status) in [
        (format!("input = {schema}"), 1),
        (format!("output = {schema}"), 3),
        ("guards = [{ kind = 'field', field = 'text', pattern = 'a[ab]{3000}c' }]".into(), 3),
    ] {
        let home = Fixture::new();
        let echo = home.program("echo", &[], &format!("limits.time = '1s'\n{slow}"));
        let run = home.command(&["run", &echo, "--input", "-"]).stdin(input.clone());
        run.run().exits(status).says("time limit of 1s");
    }
    let copies = json!({ "$defs": { "e": { "enum": vec![1; 1000] } }, "allOf": vec![json!({ "$ref": "#/$defs/e" }); 100] });
    let refusal = subharness::Schema::try_from(copies).unwrap_err();
    assert!(refusal.contains("limit of 50000 values"), "{refusal}");
}
