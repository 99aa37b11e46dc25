//! Preview 1 modules, whatever their allocator takes for its own.

use crate::fixture::*;
use serde_json::json;

const IMPORTS: &str = r#"
    (import "wasi_snapshot_preview1" "args_sizes_get" (func $args_sizes (param i32 i32) (result i32)))
    (import "wasi_snapshot_preview1" "args_get" (func $args (param i32 i32) (result i32)))
    (import "wasi_snapshot_preview1" "environ_get" (func $environ (param i32 i32) (result i32)))
    (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
    (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
    (func $print (param $at i32) (param $length i32)
        (i32.store (i32.const 0) (local.get $at))
        (i32.store (i32.const 4) (local.get $length))
        (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 4))))"#;

fn run(fields: &str, start: &str, words: &[&str]) -> Ran {
    let text = format!(r#"(module {IMPORTS} {fields} (func (export "_start") {start}))"#);
    let home = Fixture::new().env("NAME", "value").file("a.wasm", wat::parse_str(text).unwrap());
    home.command(&["run", "a.wasm", "--json"]).with(words).run()
}

#[test]
fn a_module_may_write_over_all_the_memory_that_it_sees() {
    let take_all =
        "(memory.fill (i32.const 0) (i32.const 255) (i32.mul (memory.size) (i32.const 65536)))";
    let start = format!(
        "(drop (call $args_sizes (i32.const 0) (i32.const 4))) {take_all}
        (drop (memory.grow (i32.const 2))) {take_all}
        (drop (call $args (i32.const 16) (i32.const 100)))
        (call $print (i32.load (i32.const 20)) (i32.const 4))
        (drop (call $environ (i32.const 16) (i32.const 100)))
        (call $print (i32.load (i32.const 16)) (i32.const 10))
        (call $print (i32.const 24) (i32.eq (i32.load (i32.const 24)) (i32.const 0)))"
    );

    let ran =
        run(r#"(memory (export "memory") 1)"#, &start, &["--allow", "env:NAME", "--", "word"]);

    assert_eq!(ran.exits(0).json["output"], "wordNAME=value");
}

#[test]
fn a_module_sees_only_its_own_memory_with_its_own_sizes() {
    let fields = r#"(memory (export "memory") 2 3) (memory $other 1)
        (data (i32.const 100) "ab") (data (offset (i32.add (i32.const 100) (i32.const 2))) "c")
        (data $passive "d") (data (memory $other) (i32.const 0) "e")
        (table funcref (elem $exit))"#;
    for (expression, value) in [
        ("(memory.size)", 2),
        ("(memory.size $other)", 1),
        ("(memory.grow (i32.const 1))", 2),
        ("(i32.add (memory.grow (i32.const 2)) (i32.const 8))", 7),
        ("(i32.load8_u offset=2 (i32.const 100))", b'c'),
        (
            "(memory.init $passive (i32.const 9) (i32.const 0) (i32.const 1)) (i32.load8_u (i32.const 9))",
            b'd',
        ),
        (
            "(memory.copy (i32.const 9) (i32.const 101) (i32.const 1)) (i32.load8_u (i32.const 9))",
            b'b',
        ),
        (
            "(memory.copy 0 $other (i32.const 9) (i32.const 0) (i32.const 1)) (i32.load8_u (i32.const 9))",
            b'e',
        ),
        ("(i8x16.extract_lane_u 0 (v128.load (i32.const 100)))", b'a'),
        ("(i32.const 256)", 255),
    ] {
        let ran =
            run(fields, &format!("{expression} (call_indirect (param i32) (i32.const 0))"), &[]);

        assert_eq!(ran.json["exit_status"], value, "{expression}\n{ran}");
    }
    for past_the_end in [
        "(drop (i32.load (i32.const 131072)))",
        "(drop (i32.load (i32.const -4)))",
        "(memory.fill (i32.const -4) (i32.const 0) (i32.const 4))",
    ] {
        run(fields, past_the_end, &[]).exits(2).says("it stopped before it had an answer");
    }
}

#[test]
fn a_modules_own_allocator_is_never_called() {
    let fields = r#"(memory (export "memory") 1) (data (i32.const 100) "ok")
        (func (export "cabi_realloc") (param i32 i32 i32 i32) (result i32) unreachable)"#;

    let ran = run(fields, "(call $print (i32.const 100) (i32.const 2))", &[]);

    assert_eq!(ran.exits(0).json["output"], json!("ok"));
}

#[test]
fn a_module_needs_a_memory_and_no_import() {
    let run = |fields: &str| {
        let module = wat::parse_str(format!(r#"(module {fields} (func (export "_start")))"#));
        Fixture::new().file("a.wasm", module.unwrap()).json(&["run", "a.wasm"])
    };

    run(r#"(memory (export "memory") 0)"#).exits(0);
    run("").exits(1).says("does not export a memory");
}
