//! A workspace's files, as they are read to plan tests, to hold them, and to show them to a model.

use crate::capabilities::files::drafts::Overlay;
use crate::capabilities::files::tools::text;
use crate::capabilities::files::workspace::{Workspace, name_as_text};
use crate::capabilities::test_runs::fingerprint::Fingerprint;
use crate::capabilities::test_runs::held::files::{Holding, holding};
use crate::capabilities::test_runs::plan::{self, ProjectSettings, Runner, Suite};
use crate::input::{files, pick, texts};
use crate::rules::path::WorkPath;
use crate::{git, open_workspace, write_file};
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::LazyLock;

static WORKSPACE: LazyLock<Workspace> = LazyLock::new(open_workspace);

const MANIFESTS: [&str; 5] =
    ["package.json", "pyproject.toml", "Cargo.toml", "setup.cfg", "go.mod"];
const SOURCES: [&str; 3] = ["src/a.rs", "src/a.py", "src/a.ts"];

pub fn workspace(data: &[u8]) {
    let (choice, data) = pick(data, 6);
    match choice {
        0 => git::index(data),
        1 => git::pointers(data),
        2 => test_plan(data),
        3 => held_manifest(data),
        4 => held_source(data),
        _ => bytes_as_text(data),
    }
}

/// The input is the workspace's files. Each suite that is found lies in a folder that has some.
fn test_plan(data: &[u8]) {
    let [text] = texts(data);
    empty_the_workspace();
    let mut paths: BTreeSet<PathBuf> = BTreeSet::new();
    for (path, content) in files(&text) {
        if let Ok(path) = path.parse::<WorkPath>()
            && write_file(&WORKSPACE.root.join(path.as_str()), content).is_ok()
        {
            paths.insert(path.as_str().into());
        }
    }

    let files = Overlay::new(WORKSPACE.real.clone());
    let mut suites: Vec<Suite> = plan::find(&files, &paths);
    for suite in &suites {
        assert!(paths.iter().any(|path| path.starts_with(&suite.folder)), "{suite}");
    }
    if let Ok(ProjectSettings { command: Some(command), .. }) = ProjectSettings::of(&files) {
        suites.push(Suite { folder: PathBuf::new(), runner: Runner::Command(command) });
    }
    for script in plan::scripts_of(&files, &suites) {
        assert!(!script.starts_with('/'), "{script}");
    }
}

/// The folder itself stays, since the workspace holds it open.
fn empty_the_workspace() {
    for entry in std::fs::read_dir(&WORKSPACE.root).expect("a workspace") {
        let path: PathBuf = entry.expect("an entry").path();
        if path.is_dir() {
            std::fs::remove_dir_all(path).expect("a folder that can be removed");
        } else {
            std::fs::remove_file(path).expect("a file that can be removed");
        }
    }
}

/// The input is a manifest as it was and as it is. Once held, it has nothing more to hold.
fn held_manifest(data: &[u8]) {
    let (choice, data) = pick(data, MANIFESTS.len());
    let path: &str = MANIFESTS[choice];
    let [before, now] = texts(data);
    let Holding::Text(held) = holding(path, Some(&before), Some(&now)) else { return };
    // TOML's `nan` never equals itself, and each reading takes off a return or a byte order mark.
    if held.contains("nan") || held.contains(['\r', '\u{feff}']) {
        return;
    }
    assert!(matches!(holding(path, Some(&before), Some(&held)), Holding::Unaffected), "{held}");
}

/// The input is a source file as it was and as it is.
fn held_source(data: &[u8]) {
    let (choice, data) = pick(data, SOURCES.len());
    let path: &str = SOURCES[choice];
    let [before, now] = texts(data);
    holding(path, Some(&before), Some(&now));
    Fingerprint::default().add(path, now.as_bytes());
}

fn bytes_as_text(data: &[u8]) {
    if let Some(decoded) = text::decode(text::encoding_of(data), data) {
        assert!(!decoded.contains('\0') && decoded.len() <= 3 * data.len());
    }
    // A name's text must keep the slashes that the gate judges it by.
    let slashes: usize = data.iter().filter(|byte| **byte == b'/').count();
    assert_eq!(name_as_text(data).matches('/').count(), slashes);
}
