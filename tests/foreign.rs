//! Modules and components that were never written for this host.

use crate::fixture::*;
use serde_json::{Value, json};

#[test]
#[ignore = "needs Go"]
fn a_go_program_runs_unmodified_under_a_whitelist() {
    let source = r#"package main
import ("fmt"; "io"; "os")
func main() {
	input, _ := io.ReadAll(os.Stdin)
	inside, _ := os.ReadFile("docs/a")
	_, refused := os.ReadFile("other")
	big := make([]byte, 50<<20)
	fmt.Println(string(input), string(inside), refused != nil, os.Args[1], len(big), os.WriteFile("out/b", inside, 0o644))
}"#;
    let home =
        Fixture::new().file("main.go", source).file("docs/a", "inside").file("other", CANARY);
    home.sh("GOOS=wasip1 GOARCH=wasm go build -o ../go.wasm main.go");
    let run = home
        .command(&["run", "../go.wasm", "--allow", "read:docs", "--allow", "write:out"])
        .always();
    run.run().exits(2).says("index out of range");
    let ran = run.with(&["--", "word"]).run().exits(0);
    assert_eq!(
        (&*ran.stdout, &*home.read("out/b")),
        ("{} inside true word 52428800 <nil>\n", "inside")
    );

    let whole = std::fs::read(home.path("../go.wasm")).unwrap();
    let mut stripped = wasm_encoder::Module::new();
    for payload in wasmparser::Parser::new(0).parse_all(&whole) {
        if let Some((id @ 1.., range)) = payload.unwrap().as_section() {
            stripped.section(&wasm_encoder::RawSection { id, data: &whole[range] });
        }
    }
    home.write("../go.wasm", stripped.finish());
    home.command(&["run", "../go.wasm", "--", "word"]).run().exits(0).says("52428800");
}

#[test]
fn a_core_module_imports_preview_1_and_nothing_else() {
    let module = |import: &str, name: &str| {
        wat::parse_str(format!(r#"(module (import "{import}" "proc_exit" (func $exit (param i32))) (memory (export "memory") 1) (func (export "{name}") i32.const 0 call $exit))"#)).unwrap()
    };
    let home = Fixture::new()
        .file("a.wasm", module("wasi_snapshot_preview1", "_start"))
        .file("b.wasm", module("subharness:host/shell@1.0.0", "_start"))
        .file("c.wasm", module("wasi_snapshot_preview1", "other"));
    home.json(&["run", "a.wasm"]).exits(0);
    home.json(&["run", "b.wasm", "--allow", "bash", "--approve", "never"])
        .exits(1)
        .says("is not WASI preview 1");
    home.json(&["run", "c.wasm"]).exits(1).says("does not export _start");
}

#[test]
fn an_ordinary_wit_function_is_called_with_json_and_has_schemas_from_its_types() {
    let (home, tool) = (Fixture::new().file("docs/a", "inside"), guest("tool"));
    let invoke = |name: &str, input: &Value| {
        home.json(&[
            "run",
            &tool,
            "--invoke",
            name,
            "--allow",
            "read:docs",
            "--input",
            &input.to_string(),
        ])
    };
    let all = json!({
        "small": -128, "large": u64::MAX, "ratio": 0.1, "letter": "é", "pair": [true, ["a"]], "maybe": null, "colour": "green",
        "marks": ["bold"], "shapes": ["dot", { "square": 2 }], "tried": [{ "ok": 1 }, "err"],
    });
    assert_eq!(invoke("mirror", &json!({ "given": all })).exits(0).json["output"], all);
    for (key, wrong) in [
        ("small", json!(128)),
        ("letter", json!("ab")),
        ("colour", json!("blue")),
        ("shapes", json!(["square"])),
        ("pair", json!([true])),
    ] {
        let mut given = all.clone();
        given[key] = wrong;
        invoke("mirror", &json!({ "given": given })).exits(1).says(&format!("at /given/{key}"));
    }
    assert_eq!(invoke("read_file", &json!({ "path": "docs/a" })).exits(0).json["output"], "inside");
    assert_eq!(invoke("read-file", &json!({ "path": "b" })).exits(2).json["stop"], "incomplete");
    invoke("gone", &json!({})).exits(1).says("read-file").says("example:tool/values#mirror");
    home.json(&["run", &tool]).exits(1).says("--invoke NAME");

    let schema = home.json(&["inspect", &tool, "--invoke", "read-file"]).exits(0).json["manifest"]
        ["input"]
        .take();
    assert_eq!(
        json!([schema["properties"], schema["required"]]),
        json!([{ "path": { "type": "string" } }, ["path"]])
    );
    let loose = home.program("tool", &[], "invoke = 'mirror'\ninput = {}\noutput = {}");
    home.json(&["run", &loose]).exits(1).says("at `given`");
    home.json(&["run", &loose, "--invoke", "read-file"]).exits(1).says("invokes `mirror`");
}

#[test]
fn names_that_a_type_repeats_count_toward_the_limit_on_parts() {
    let names: String = (0..500).map(|number| format!("\"name{number}\" ")).collect();
    let text = format!(
        r#"(component
            (core module $m (memory (export "memory") 1) (func (export "f") (result i32) i32.const 0))
            (core instance $i (instantiate $m))
            (type $inner (enum {names}))
            (export $e "e" (type $inner))
            (func (export "f") (result (tuple {}))
                (canon lift (core func $i "f") (memory (core memory $i "memory")))))"#,
        "$e ".repeat(200)
    );
    let home = Fixture::new().file("enum.wasm", wat::parse_str(text).unwrap());
    home.json(&["inspect", "enum.wasm", "--invoke", "f"]).exits(1).says("limit of 2000 parts");
}

#[test]
fn config_is_the_whitelists_variables_and_logging_is_the_log() {
    let home = Fixture::new().env("LOG_LEVEL", "debug").env("TOKEN", CANARY).env("OTHER", CANARY);
    let steps = json!([
        ["config", "LOG_LEVEL"],
        ["config", "log-level"],
        ["config", "TOKEN"],
        ["config", "OTHER"],
        ["all-config"],
        ["logging", "db", "is slow"],
    ]);

    let ran =
        home.probe(&["memory", "env:LOG_LEVEL", "web:localhost", "secret:TOKEN@localhost"], steps);

    assert_eq!(ran.json["denied"][0]["entry"], "env:OTHER");
    let all = json!({ "LOG_LEVEL": "debug", "TOKEN": "{{secret:TOKEN}}" });
    assert_eq!(
        ran.says("| warn db: is slow\n").did(),
        json!(["debug", "debug", "{{secret:TOKEN}}", null, all, null])
    );
}

fn keeper() -> Fixture {
    Fixture::new().saved("keeper", "probe_proposals", &["memory"], "always")
}

fn in_buckets<'a>(home: &'a Fixture, steps: &[Value]) -> Invocation<'a> {
    home.command(&["run", "keeper", "--json", "--input", &json!({ "do": steps }).to_string()])
}

#[test]
fn buckets_keep_any_bytes_apart_between_runs() {
    let home = keeper();
    let setting = [
        json!(["bucket", "", "set", "a", [255, 0]]),
        json!(["bucket", "other", "set-many", [["a", [1]], ["b", [2]], ["c", [3]]]]),
        json!(["bucket", "other", "delete", "b"]),
        json!(["bucket", "other", "delete-many", ["c"]]),
    ];
    in_buckets(&home, &setting).run().exits(0);

    let getting = [
        json!(["bucket", "default", "get", "a"]),
        json!(["bucket", "", "keys"]),
        json!(["bucket", "other", "get-many", ["a", "b"]]),
        json!(["bucket", "other", "exists", "c"]),
        json!(["bucket", "", "get", "other\u{1f}a"]),
        json!(["bucket", "", "increment", "a", 1]),
    ];
    let did = in_buckets(&home, &getting).run().did();

    assert_eq!(
        json!(did.as_array().unwrap()[..4]),
        json!([[255, 0], ["a"], [["a", [1]], null], false])
    );
    assert!(did[4]["error"].as_str().unwrap().contains("U+001F"), "{did}");
    assert!(did[5]["error"].as_str().unwrap().contains("not a whole number"), "{did}");
}

#[test]
fn no_increment_is_lost_between_runs_at_once_and_each_replays() {
    let home = keeper();
    let increments = vec![json!(["bucket", "", "increment", "count", 2]); 25];

    let children: Vec<_> = (0..4).map(|_| in_buckets(&home, &increments).start()).collect();

    for child in children {
        home.json(&["replay", Ran::of(child).exits(0).task()]).exits(0);
    }
    let count = in_buckets(&home, &[json!(["bucket", "", "get", "count"])]).run().did();
    assert_eq!(count, json!([b"200"]));
}

#[test]
fn the_second_draft_of_keyvalue_links_with_its_own_types() {
    let text = r#"(component
        (import "wasi:keyvalue/store@0.2.0-draft2" (instance $store
            (export "bucket" (type $bucket (sub resource)))
            (type $e (variant (case "no-such-store") (case "access-denied") (case "other" string)))
            (export "error" (type $error (eq $e)))
            (type $k (record (field "keys" (list string)) (field "cursor" (option string))))
            (export "key-response" (type $keys (eq $k)))
            (export "[method]bucket.list-keys" (func (param "self" (borrow $bucket))
                (param "cursor" (option string)) (result (result $keys (error $error)))))))
        (alias export $store "bucket" (type $b))
        (alias export $store "error" (type $e))
        (import "wasi:keyvalue/atomics@0.2.0-draft2" (instance
            (export "bucket" (type $bucket (eq $b))) (export "error" (type $error (eq $e)))
            (export "increment" (func (param "bucket" (borrow $bucket)) (param "key" string)
                (param "delta" s64) (result (result s64 (error $error)))))))
        (import "wasi:keyvalue/batch@0.2.0-draft2" (instance
            (export "bucket" (type $bucket (eq $b))) (export "error" (type $error (eq $e)))
            (export "get-many" (func (param "bucket" (borrow $bucket)) (param "keys" (list string))
                (result (result (list (tuple string (option (list u8)))) (error $error)))))))
        (core module $m (func (export "run") (result i32) i32.const 0))
        (core instance $i (instantiate $m))
        (func $run (result (result)) (canon lift (core func $i "run")))
        (instance $cli (export "run" (func $run))) (export "wasi:cli/run@0.2.0" (instance $cli)))"#;
    let run = |text: &str| {
        let home = Fixture::new().file("a.wasm", wat::parse_str(text).unwrap());
        home.json(&["run", "a.wasm", "--allow", "memory", "--approve", "always"])
    };

    run(text).exits(0);
    run(&text.replace("draft2", "draft")).exits(1).says("cannot be run");
}

#[test]
fn only_an_import_that_an_entry_would_allow_is_blamed_on_the_whitelist() {
    let importing = |name: &str| {
        let bytes = wat::parse_str(format!("(component (import {name:?} (instance)))")).unwrap();
        Fixture::new().file("a.wasm", bytes).command(&["run", "a.wasm"]).run().exits(1)
    };

    importing("wasi:keyvalue/store@0.2.0-draft").says("its whitelist").says(r#"needs "memory""#);
    for (name, why) in [
        ("wasi:blobstore/types@0.2.0-draft", "a part of WASI that this host does not provide"),
        ("wasi:config/store@0.3.0", "this host has 0.2.0-draft and 0.2.0-rc.1"),
        ("wasmcloud:messaging/types@0.2.0", "is not an interface of this host"),
    ] {
        let ran = importing(name).says(why);
        assert!(!ran.stderr.contains("whitelist"), "{ran}");
    }
}
