//! Which files may use which.

use super::imports::FILES;
use crate::fixture::root;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// From the lowest up. The folders that share a layer do not use each other.
const LAYERS: [&[&str]; 10] = [
    &["rules"],
    &["system"],
    &["gate"],
    &["store"],
    &["builders", "capabilities"],
    &["wasm"],
    &["tasks"],
    &["authoring"],
    &["host.rs", "subprocess.rs"],
    &["lib.rs"],
];
/// It is a crate of its own, which the compiler holds to the library's public API.
const COMMAND: [&str; 4] = ["main.rs", "cli", "mcp", "conformance"];

fn folder_of(file: &str) -> &str {
    file.split('/').next().unwrap()
}

fn layer_of(file: &str) -> usize {
    let layer = LAYERS.iter().position(|layer| layer.contains(&folder_of(file)));
    layer.unwrap_or_else(|| panic!("{file} is in no layer"))
}

/// The files that have a path which starts with one of these.
fn files_naming(prefixes: &[&str]) -> Vec<&'static str> {
    let is_named = |path: &String| prefixes.iter().any(|prefix| path.starts_with(prefix));
    let mut files = Vec::new();
    for (file, source) in &*FILES {
        if source.paths.iter().any(is_named) {
            files.push(file.as_str());
        }
    }
    files
}

#[test]
fn a_name_is_followed_to_the_file_that_defines_it() {
    let used = FILES["capabilities/shell/calls.rs"].uses();

    assert!(used.contains("gate/pass.rs"), "{used:?}");
    assert!(used.contains("capabilities/env.rs"), "{used:?}");
    assert!(!used.contains("gate/mod.rs"), "{used:?}");
}

#[test]
fn each_layer_of_the_library_uses_only_lower_ones() {
    for (file, source) in &*FILES {
        if COMMAND.contains(&folder_of(file)) {
            continue;
        }
        for used in source.uses() {
            let is_beside = folder_of(used) == folder_of(file);
            assert!(is_beside || layer_of(used) < layer_of(file), "{file} uses {used}");
        }
    }
}

#[test]
fn no_file_uses_itself_through_a_circle() {
    let mut left: BTreeMap<&str, BTreeSet<&str>> =
        FILES.iter().map(|(file, source)| (file.as_str(), source.uses())).collect();

    // A file that uses none of those left, or that none of them uses, is on no circle.
    loop {
        let before = left.clone();
        left.retain(|file, uses| {
            uses.iter().any(|used| before.contains_key(used))
                && before.values().any(|others| others.contains(file))
        });
        if left.len() == before.len() {
            break;
        }
    }

    assert!(left.is_empty(), "there is a circle among {:#?}", left.keys());
}

#[test]
fn only_the_wasm_layer_uses_wasmtime() {
    let folders: BTreeSet<&str> = files_naming(&["wasmtime"]).into_iter().map(folder_of).collect();

    assert_eq!(folders, BTreeSet::from(["wasm"]));
}

#[test]
fn rules_and_interfaces_do_not_call_the_system_themselves() {
    let files = files_naming(&[
        "std::fs",
        "std::env",
        "std::process",
        "std::net::Tcp",
        "std::net::Udp",
        "std::os",
        "tokio::fs",
        "tokio::net",
        "tokio::process",
        "reqwest",
        "libc",
    ]);

    assert!(files.contains(&"system/disk.rs"), "{files:?}");
    for file in files {
        for folder in ["rules/", "wasm/wasi/", "wasm/wit/"] {
            assert!(!file.starts_with(folder), "{file} does I/O of its own");
        }
    }
}

#[test]
fn an_interface_reaches_files_only_through_their_capability() {
    let beneath = ["workspace/root.rs", "changes/run.rs", "changes/view.rs", "landing/ledger.rs"];
    for (file, source) in FILES.iter().filter(|(file, _)| file.starts_with("wasm/")) {
        for name in beneath {
            let used = format!("capabilities/files/{name}");
            assert!(FILES.contains_key(&used), "there is no {used}");
            assert!(!source.uses().contains(used.as_str()), "{file} uses {used}");
        }
        assert!(!source.paths.iter().any(|path| path.ends_with("::Tree")), "{file} uses a Tree");
    }
}

#[test]
fn only_a_task_sets_a_gate_up() {
    let mut folders = BTreeSet::new();
    for (file, source) in &*FILES {
        if source.uses().contains("gate/keeper.rs") {
            folders.insert(folder_of(file));
        }
    }

    assert_eq!(folders, BTreeSet::from(["tasks"]));
}

fn assert_has_no_link(path: &Path) {
    assert!(!path.is_symlink(), "{} is a link", path.display());
    if path.is_dir() {
        for entry in path.read_dir().unwrap() {
            assert_has_no_link(&entry.unwrap().path());
        }
    }
}

#[test]
fn the_guests_use_the_sdk_that_projects_get_with_no_link_to_it() {
    let read = |path: &str| std::fs::read_to_string(root().join(path)).unwrap();

    let for_guests = read("guests/sdk/Cargo.toml");

    let path_line = "path = \"../../sdk/rust/src/lib.rs\"\n";
    assert_eq!(for_guests.replace(path_line, ""), read("sdk/rust/Cargo.toml.in"));
    assert_has_no_link(&root().join("sdk"));
    assert_has_no_link(&root().join("guests/sdk"));
}
