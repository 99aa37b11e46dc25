//! Setting a run up beside another writer, and looking at what it left.

use crate::fixture::*;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::process::Command;
use subharness::{Consent, Job, Mode};

pub const WRITE_AND_WEB: [&str; 2] = ["write", "web:127.0.0.1"];

/// A server that runs a shell line in the workspace before it answers, so that a guest's request
/// is the moment at which someone else acts.
pub fn someone_who(home: &Fixture, line: &str) -> Server {
    let workspace = home.path("");
    let line = line.to_owned();
    Server::new(move |_, _| {
        let status = Command::new("sh").args(["-ec", &line]).current_dir(&workspace).status();
        assert!(status.unwrap().success(), "{line}");
        Reply::ok("")
    })
}

pub fn visit(server: &Server) -> Value {
    json!(["http", "GET", server.url("/")])
}

/// Runs a Python or JavaScript file, which is kept beside the workspace.
pub fn script<'a>(home: &'a Fixture, file: &str, source: &str, allow: &[&str]) -> Invocation<'a> {
    let path = format!("../{file}");
    home.write(&path, source);
    let mut run = home.command(&["run", &home.absolute(&path), "--json", "--approve", "always"]);
    for entry in allow {
        run = run.with(&["--allow", entry]);
    }
    run
}

pub fn job(home: &Fixture, steps: &[Value]) -> Job {
    let job = Job::new().dir(home.path("")).consent(Consent::Given).mode(Mode::Always);
    job.input(json!({ "do": steps }))
}

pub fn mode(home: &Fixture, path: &str) -> u32 {
    home.path(path).metadata().unwrap().mode() & 0o7777
}

#[derive(Debug, PartialEq)]
pub struct Entry {
    /// With its type.
    mode: u32,
    /// A file's bytes, or a link's target.
    content: String,
    modified: Option<(i64, i64)>,
}

/// All that is in the workspace, with bytes, modes and times.
pub fn snapshot(home: &Fixture) -> BTreeMap<PathBuf, Entry> {
    let root = home.path("");
    let mut entries = BTreeMap::new();
    for found in ignore::WalkBuilder::new(&root).standard_filters(false).build() {
        let path = found.unwrap().into_path();
        let metadata = path.symlink_metadata().unwrap();
        let mut content = String::new();
        if metadata.is_symlink() {
            content = path.read_link().unwrap().display().to_string();
        } else if metadata.is_file() {
            content = std::fs::read(&path).unwrap().escape_ascii().to_string();
        }
        let modified = Some((metadata.mtime(), metadata.mtime_nsec()));
        let entry = Entry { mode: metadata.mode(), content, modified };
        entries.insert(path.strip_prefix(&root).unwrap().to_owned(), entry);
    }
    entries
}

pub fn snapshot_without_times(home: &Fixture) -> BTreeMap<PathBuf, Entry> {
    let mut entries = snapshot(home);
    for entry in entries.values_mut() {
        entry.modified = None;
    }
    entries
}

pub fn is_kept_with_a_task(home: &Fixture, text: &str) -> bool {
    for (path, bytes) in home.tree("../home/tasks") {
        let is_a_copy = path.iter().any(|name| name == "before" || name == "after");
        if is_a_copy && String::from_utf8_lossy(&bytes).contains(text) {
            return true;
        }
    }
    false
}

/// Runs a script in a mount namespace of its own, where it can make small file systems.
pub fn with_own_mounts(home: &Fixture, script: &str) -> Ran {
    let mut unshare = home.process("unshare");
    unshare.args(["--map-root-user", "--mount", "sh", "-ec", script]).env("s", BINARY);
    Ran::of(unshare.spawn().unwrap())
}
