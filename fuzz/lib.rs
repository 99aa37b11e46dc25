//! What each fuzz target does. The layers below `wasm` are compiled in, so that wasmtime is not.

#![allow(dead_code, unused_imports, reason = "the upper layers use the rest")]

#[path = "../host/builders/mod.rs"]
mod builders;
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

mod archives;
mod foreign;
mod git;
mod input;
mod messages;
mod model;
mod packages;
mod proxy;
mod script;
mod stored;
mod test_report;
mod workspace;

pub use foreign::foreign;
pub use messages::messages;
pub use packages::packages;
pub use script::{javascript, script};
pub use stored::stored;
pub use test_report::test_report;
pub use workspace::workspace;

use capabilities::files::workspace::Workspace;
use rules::ceiling::Whitelist;
use rules::entry::Entry;
use rules::flow::Flow;
use rules::json::Input;
use rules::manifest::Manifest;
use serde_json::json;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use store::home::Home;

static FOLDER: LazyLock<PathBuf> =
    LazyLock::new(|| tempfile::tempdir().expect("a temporary folder").keep());

fn open_workspace() -> Workspace {
    std::fs::create_dir_all(FOLDER.join("work")).expect("a workspace");
    Workspace::open(&FOLDER.join("work"), &Home::at(FOLDER.join("home"))).expect("a workspace")
}

/// Writes a file, and makes the folders above it.
fn write_file(path: &Path, bytes: impl AsRef<[u8]>) -> std::io::Result<()> {
    std::fs::create_dir_all(path.parent().unwrap_or(path))?;
    // A file that is cut to nothing and written again is flushed to disk.
    let _ = std::fs::remove_file(path);
    std::fs::write(path, bytes)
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

/// The flow's own text stands in for each previous reply.
pub fn flow(data: &[u8]) {
    let Ok(text) = Input::parse("fuzz", data) else { return };
    let Ok(flow) = Flow::new(text.clone(), 32) else { return };
    for step in &flow.steps {
        let filled = step.input_after(text.value());
        assert!(step.takes_previous() || filled.is_ok_and(|input| *input.value() == step.input));
    }
}
