use crate::fixture::*;
use serde_json::json;

fn component(home: &Fixture, text: &str) -> &'static str {
    home.write("made.wasm", wat::parse_str(text).unwrap());
    "made.wasm"
}

#[test]
fn an_import_outside_the_whitelist_is_refused_before_any_code_runs() {
    let home = Fixture::new();
    let steps = json!([["log", "it ran"], ["sh", "true"]]);

    let refused = home
        .probe(&["read"], steps.clone())
        .exits(1)
        .says("subharness:host/shell")
        .says("needs \"bash\"");
    assert!(!refused.stderr.contains("it ran"));
    assert_eq!((&refused.json["state"], home.task_count()), (&json!("error"), 0));
    home.probe(&["bash"], steps).exits(0).says("it ran");
}

#[test]
fn every_offending_import_is_named_at_once_even_an_empty_one() {
    let home = Fixture::new();
    let imports = [
        "subharness:host/model@1.0.0",
        "subharness:host/sql@1.0.0",
        "subharness:host/belt@1.0.0",
        "a:b/c",
        "wasi:cli/run@0.3.0",
    ];
    let imports: String =
        imports.iter().map(|name| format!("(import {name:?} (instance))")).collect();

    let ran = home.json(&["run", component(&home, &format!("(component {imports})"))]).exits(1);
    ran.says("needs \"model\"")
        .says("needs \"sql:PATH\"")
        .says("only for a generalist")
        .says("a:b/c")
        .says("supports WASI 0.2");
}

#[test]
fn a_stock_command_runs_unasked_and_sees_nothing() {
    let (home, listener) = (Fixture::new().file("a.txt", "a").env("SEEN", "1"), Server::saying(""));
    let look = |flags: &[&str]| {
        home.command(&["run", &guest("hello")])
            .with(flags)
            .with(&["--", "look", &listener.address()])
            .run()
    };

    assert_eq!(home.command(&["run", &guest("hello")]).run().exits(0).stdout, "Hello, world!\n");
    assert_eq!(look(&[]).stdout, "files 0, variables 0, socket false\n");
    assert_eq!(
        look(&["--allow", "read", "--allow", "env:SEEN"]).stdout,
        "files 1, variables 1, socket false\n"
    );
}

#[test]
fn a_commands_output_is_json_only_under_an_output_schema() {
    let home = Fixture::new();
    let echo = |manifest| {
        home.command(&[
            "run",
            &home.program("hello", &[], manifest),
            "--json",
            "--input",
            "[1]",
            "--",
            "echo",
        ])
        .run()
    };

    assert_eq!(echo("").json["output"], "[1]");
    assert_eq!(echo("output.type = 'array'").json["output"], json!([1]));
}

#[test]
fn guests_of_the_first_and_the_latest_wasi_load_and_a_start_function_cannot_spin_forever() {
    let home = Fixture::new();
    let command = |version: &str, start: &str| {
        format!(
            r#"(component
              (import "wasi:random/random@{version}" (instance (export "get-random-u64" (func (result u64)))))
              (core module $m (func (export "run") (result i32) i32.const 0) (func $start {start}) (start $start))
              (core instance $i (instantiate $m))
              (func $run (result (result)) (canon lift (core func $i "run")))
              (instance $cli (export "run" (func $run)))
              (export "wasi:cli/run@{version}" (instance $cli)))"#
        )
    };
    for version in ["0.2.0", "0.2.12"] {
        home.json(&["run", component(&home, &command(version, ""))]).exits(0);
    }
    home.json(&["run", component(&home, &command("0.2.0", "(loop br 0)")), "--timeout", "100ms"])
        .exits(3);
}

#[test]
fn consent_for_one_run_never_enlarges_a_manifest() {
    let home = Fixture::new().file("docs/a", "a").file("b", "b");
    let read = |path| home.probe_with(&["read:docs"], "", json!([["read", path]]));

    read("docs/a").run().exits(1).says("is not approved").says("can use · read docs");
    read("docs/a").with(&["--allow", "read:other"]).run().exits(1).says("do not cover read:docs");
    assert_eq!(read("docs/a").with(&["--allow", "read"]).run().did(), json!(["a"]));
    read("b").with(&["--allow", "read", "--yes"]).run().assert_denied();
    read("docs/a").run().exits(1);
}

#[test]
fn a_refusal_prints_a_command_that_works() {
    let home = Fixture::new();
    for flags in [&[][..], &["--yes"], &["--approve", "prompt"]] {
        let refused = home
            .probe_with(&["write"], "", json!([["write", "it's", "made"]]))
            .with(flags)
            .run()
            .exits(1);
        home.sh(refused.stderr.lines().last().unwrap());
        assert_eq!(home.sh("cat it*; rm it*"), "made");
    }
}

#[test]
fn inspect_shows_the_card_of_a_packed_program() {
    let home = Fixture::new()
        .file("m.toml", "name = 'greeter'\npurpose = 'Greets.'\nwhitelist = ['web:example.com']");
    home.command(&["inspect", &guest("hello")])
        .run()
        .exits(0)
        .says("can use · nothing")
        .says("nothing else is tried");

    home.json(&["pack", &guest("hello"), "--manifest", "m.toml", "-o", "p.wasm"]).exits(0);
    let card = home.json(&["inspect", "p.wasm"]).exits(0).json;
    assert_eq!(
        (&card["purpose"], &card["whitelist"]),
        (&json!("Greets."), &json!(["web:example.com"]))
    );
    assert_eq!(
        card["digest"],
        subharness::Digest::of(std::fs::read(home.path("p.wasm")).unwrap()).to_string()
    );
    assert_eq!(home.task_count(), 0);
}

#[test]
fn the_home_folder_is_a_workspace_only_when_named() {
    let home = Fixture::new();
    let work = home.absolute("");
    let home = home.env("HOME", &work);

    home.json(&["run", "todo", "--yes"]).exits(1).says("--dir");
    home.json(&["run", "todo", "--yes", "--dir", "."]).exits(0);
}

#[test]
fn the_built_in_guests_were_built_from_these_sources() {
    for fingerprint in [crate::fingerprint::SMALL_GUESTS, crate::fingerprint::JAVASCRIPT] {
        assert!(fingerprint.is_current(root()).unwrap(), "run `cargo xtask embed`");
    }
}
