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
