//! What each fuzz target does. The two lowest layers are compiled in, so that wasmtime is not.

#[allow(dead_code, unused_imports, reason = "the upper layers use the rest")]
#[path = "../host/backends/mod.rs"]
mod backends;
#[allow(dead_code, reason = "the upper layers use the rest")]
#[path = "../host/rules/mod.rs"]
mod rules;

use backends::home::Home;
use backends::process::Finished;
use backends::testing::guarded::Guarded;
use backends::testing::plan::{Runner, Script, Suite};
use backends::testing::runners::Setting;
use backends::testing::{inline, snapshot::Walk};
use backends::workspace::{Workspace, changes::Ledger};
use rules::{entry::Entry, flow::Flow, json::Input, manifest::Manifest, program::Program};
use std::path::PathBuf;
use std::sync::LazyLock;

static FOLDER: LazyLock<PathBuf> =
    LazyLock::new(|| tempfile::tempdir().expect("a temporary folder").keep());

/// A manifest that is read can be written, and reads back with the same ceiling.
pub fn manifest(data: &[u8]) {
    if let Ok(manifest) = Manifest::parse("fuzz", data) {
        manifest
            .input
            .iter()
            .for_each(|schema| drop(schema.check(&serde_json::json!({ "a": [1, "b"] }))));
        let written = serde_json::json!(manifest).to_string();
        if let Ok(again) = Manifest::parse("again", written) {
            assert_eq!(again.ceiling(), manifest.ceiling());
        }
    }
}

/// Two whitelists, parted by a blank line. Entries print as they parse, and meeting never widens.
pub fn entries(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    let read = |lines: &str| -> rules::ceiling::Whitelist {
        lines.lines().take(20).filter_map(|line| line.parse().ok()).collect()
    };
    let (a, b) = text.split_once("\n\n").unwrap_or((&text, ""));
    let (a, b) = (read(a), read(b));
    for entry in a.entries() {
        assert_eq!(entry.to_string().parse::<Entry>().as_ref(), Ok(entry));
    }
    let both = a.intersect(&b);
    assert!(both.beyond(&a).is_empty() && both.beyond(&b).is_empty());
}

/// A script, or a packed file, that is read gives the same program when its bytes are stored.
pub fn script_header(data: &[u8]) {
    for file in ["fuzz.py", "fuzz.js"] {
        if let Ok(program) = Program::from_bytes(file, data.to_vec()) {
            let again =
                Program::from_bytes("stored", program.bytes().to_vec()).expect("a stored program");
            assert_eq!((again.digest(), again.ceiling()), (program.digest(), program.ceiling()));
        }
    }
}

/// The flow's own text stands in for each previous reply.
pub fn flow(data: &[u8]) {
    let Ok(text) = Input::parse("fuzz", data) else { return };
    for step in Flow::new(text.clone(), 32).iter().flat_map(|flow| &flow.steps) {
        let filled = step.input_after(text.value());
        assert!(step.takes_previous() || filled.is_ok_and(|input| *input.value() == step.input));
    }
}

pub fn journal(data: &[u8]) {
    let path = FOLDER.join("journal.jsonl");
    std::fs::write(&path, data).expect("room for a journal");
    if let Ok((records, whole)) = backends::journal::read(&path) {
        assert!(whole <= data.len() as u64);
        let (none, ledger) =
            (backends::journal::Journal::NONE.into(), Ledger::from_records(&records));
        let changes =
            backends::workspace::changes::Changes::new(workspace().into(), none, ledger, None);
        drop((changes.changed(), changes.conflicts()));
    }
}

fn workspace() -> Workspace {
    std::fs::create_dir_all(FOLDER.join("work")).expect("a workspace");
    Workspace::open(&FOLDER.join("work"), &Home::at(FOLDER.join("home"))).expect("a workspace")
}

/// The first byte picks a runner. The rest is its output and report files, parted by NUL bytes.
pub fn test_report(data: &[u8]) {
    static WORKSPACE: LazyLock<Workspace> = LazyLock::new(workspace);
    static READERS: LazyLock<Vec<(Setting<'_>, PathBuf, &[&str])>> = LazyLock::new(|| {
        let script = || Script { variables: String::new(), arguments: String::new() };
        let jest = WORKSPACE.root.join("node_modules/jest/bin/jest.js");
        std::fs::create_dir_all(jest).expect("something where jest is looked for");
        let runners: [(Runner, &[&str]); 6] = [
            (Runner::Cargo, &["a-1.list", "a-1.log", "a-1.out"]),
            (Runner::Pytest { leave_out: Vec::new() }, &["1.jsonl"]),
            (Runner::Go, &["events", "files"]),
            (Runner::Jest(script()), &["report.json"]),
            (Runner::Node(script()), &["events", "witness"]),
            (Runner::Junit(String::new()), &["junit.xml"]),
        ];
        let reader = |(runner, files)| {
            let suite = Box::leak(Box::new(Suite { folder: PathBuf::new(), runner }));
            let setting = Setting::new(&WORKSPACE, suite, &[], &FOLDER).expect("a setting");
            let variables = setting.command(&[]).expect("a command").variables;
            let (_, reports) = variables
                .into_iter()
                .find(|(name, _)| name == "SUBHARNESS_REPORTS")
                .expect("a folder for reports");
            (setting, reports.into(), files)
        };
        runners.into_iter().map(reader).collect()
    });
    static GUARDED: LazyLock<Guarded> = LazyLock::new(|| {
        let snapshot =
            Walk { workspace: &WORKSPACE, frozen: None, with_ignored: true, wanted: &|| true }
                .take();
        snapshot
            .and_then(|snapshot| Guarded::of(&WORKSPACE, &snapshot, &|| true))
            .expect("an empty workspace")
    });
    let Some((runner, data)) = data.split_first() else { return };
    let ((setting, reports, files), mut parts) =
        (&READERS[usize::from(*runner) % READERS.len()], data.split(|byte| *byte == 0));
    for name in *files {
        // A file that is cut to nothing and written again is flushed to disk.
        let _ = std::fs::remove_file(reports.join(name));
        std::fs::write(reports.join(name), parts.next().unwrap_or_default())
            .expect("room for a report");
    }
    let stdout = String::from_utf8_lossy(parts.next().unwrap_or_default()).into_owned();
    drop((inline::rust(&stdout), inline::python_doctests(&stdout)));
    setting.read(&Finished { status: 0, stdout, stderr: String::new(), cut: false }, &GUARDED);
}
