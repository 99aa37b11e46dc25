//! Code that skips the gate does not compile.

use crate::fixture::root;
use serde_json::Value;
use std::collections::BTreeSet;
use std::process::{Command, Output};

const ATTEMPTS: &str = "tests/compile_fail/skips_the_gate.rs";

/// Checks the library with the attempts in it, on the dependencies that these tests were built
/// with.
fn compile() -> Output {
    let profile = if cfg!(debug_assertions) { "test" } else { "bench" };
    let mut cargo = Command::new("cargo");
    cargo.args(["rustc", "--lib", "--locked", "--message-format=json", "--profile", profile]);
    cargo.args(["--config", "xtask/quick.toml"]);
    if cfg!(feature = "worker") {
        cargo.arg("--all-features");
    }
    cargo.args(["--", "--cfg", "skips_the_gate"]);
    // Cargo sets these for a test. `ring` watches them, and would be rebuilt with all that uses it.
    for (name, _) in std::env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(&name);
        }
    }
    cargo.current_dir(root()).output().unwrap()
}

fn marked_errors() -> BTreeSet<String> {
    let source = std::fs::read_to_string(root().join(ATTEMPTS)).unwrap();
    let mut errors = BTreeSet::new();
    for (index, line) in source.lines().enumerate() {
        if let Some((_, code)) = line.split_once("//~ ") {
            errors.insert(format!("line {}: {code}", index + 1));
        }
    }
    errors
}

#[test]
fn a_file_web_or_process_effect_from_outside_the_gate_does_not_compile() {
    let compiled = compile();

    let mut errors = BTreeSet::new();
    let mut printed = String::from_utf8_lossy(&compiled.stderr).into_owned();
    for line in String::from_utf8(compiled.stdout).unwrap().lines() {
        let message = &serde_json::from_str::<Value>(line).unwrap()["message"];
        if message["level"] != "error" {
            continue;
        }
        printed += message["rendered"].as_str().unwrap();
        let code = message["code"]["code"].as_str().unwrap_or("with no code");
        let spans = message["spans"].as_array().unwrap();
        if let Some(span) = spans.iter().find(|span| span["is_primary"] == true) {
            assert!(span["file_name"].as_str().unwrap().ends_with(ATTEMPTS), "{printed}");
            errors.insert(format!("line {}: {code}", span["line_start"]));
        }
    }

    assert!(!compiled.status.success(), "{printed}");
    assert_eq!(errors, marked_errors(), "{printed}");
}
