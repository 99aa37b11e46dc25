//! What each fuzz target does. The layers below `wasm` are compiled in, so that wasmtime is not.

#![allow(dead_code, unused_imports, reason = "the upper layers use the rest")]

#[path = "../host/capabilities/mod.rs"]
mod capabilities;
#[path = "../host/gate/mod.rs"]
mod gate;
#[path = "../host/rules/mod.rs"]
mod rules;
#[path = "../host/store/mod.rs"]
mod store;
#[path = "../host/system/mod.rs"]
mod system;

mod test_report;

pub use test_report::test_report;

use capabilities::files::landing::{Ledger, Undo};
use capabilities::files::workspace::{Store, Workspace};
use gate::journal::{History, Journal};
use rules::ceiling::Whitelist;
use rules::entry::Entry;
use rules::flow::Flow;
use rules::json::Input;
use rules::manifest::Manifest;
use rules::program::Program;
use serde_json::json;
use std::path::PathBuf;
use std::sync::LazyLock;
use store::home::Home;

static FOLDER: LazyLock<PathBuf> =
    LazyLock::new(|| tempfile::tempdir().expect("a temporary folder").keep());

fn workspace() -> Workspace {
    std::fs::create_dir_all(FOLDER.join("work")).expect("a workspace");
    Workspace::open(&FOLDER.join("work"), &Home::at(FOLDER.join("home"))).expect("a workspace")
}

/// A manifest that is read can be written, and reads back with the same ceiling.
pub fn manifest(data: &[u8]) {
    let Ok(manifest) = Manifest::parse("fuzz", data) else { return };
    if let Some(schema) = &manifest.input {
        let _ = schema.check(&json!({ "a": [1, "b"] }));
    }
    if let Ok(again) = Manifest::parse("again", json!(manifest).to_string()) {
        assert_eq!(again.ceiling(), manifest.ceiling());
    }
}

fn whitelist(lines: &str) -> Whitelist {
    lines.lines().take(20).filter_map(|line| line.parse().ok()).collect()
}

/// Two whitelists, parted by a blank line. Entries print as they parse, and meeting never widens.
pub fn entries(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    let (first, second) = text.split_once("\n\n").unwrap_or((&text, ""));
    let first = whitelist(first);
    let second = whitelist(second);
    for entry in first.entries() {
        assert_eq!(entry.to_string().parse::<Entry>().as_ref(), Ok(entry));
    }
    let both = first.intersect(&second);
    assert!(both.beyond(&first).is_empty());
    assert!(both.beyond(&second).is_empty());
}

/// A script, or a packed file, that is read gives the same program when its bytes are stored.
pub fn script_header(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    for word in rules::shell_script::sourced_words(&text) {
        rules::shell_script::candidates("fuzz.sh", &text[word]);
    }
    for file in ["fuzz.py", "fuzz.js", "fuzz.sh"] {
        if let Ok(program) = Program::from_bytes(file, data.to_vec()) {
            let again =
                Program::from_bytes("stored", program.bytes().to_vec()).expect("a stored program");
            assert_eq!(again.digest(), program.digest());
            assert_eq!(again.ceiling(), program.ceiling());
            let is_sound = |program| rules::script_check::check(program).is_ok();
            assert_eq!(is_sound(&again), is_sound(&program));
        }
    }
}

/// The flow's own text stands in for each previous reply.
pub fn flow(data: &[u8]) {
    let Ok(text) = Input::parse("fuzz", data) else { return };
    let Ok(flow) = Flow::new(text.clone(), 32) else { return };
    for step in &flow.steps {
        let filled = step.input_after(text.value());
        assert!(step.takes_previous() || filled.is_ok_and(|input| *input.value() == step.input));
    }
}

/// A journal that is read says what its task changed, and what stands in the way of undo.
pub fn journal(data: &[u8]) {
    let path = FOLDER.join("journal.jsonl");
    std::fs::write(&path, data).expect("room for a journal");
    let Ok(history) = History::read(&path) else { return };
    history.calls();
    let store = Store::new(Some(&FOLDER)).into();
    let ledger = Ledger::new(workspace().into(), store, Journal::none().into(), &history.records);
    ledger.changed_files();
    Undo::of(&[&ledger], |_| true).try_out();

    // Opening it again cuts off a damaged last line, and must never lengthen the file.
    if !history.records.is_empty() {
        Journal::open(&path, &history, Default::default()).expect("a journal that was read");
        assert!(std::fs::metadata(&path).expect("a journal").len() <= data.len() as u64);
    }
}
