//! The readers of each test runner's report.

use crate::capabilities::files::workspace::Workspace;
use crate::capabilities::process::Finished;
use crate::capabilities::test_runs::fingerprint::Fingerprint;
use crate::capabilities::test_runs::inline;
use crate::capabilities::test_runs::plan::{Invocation, Runner, Suite};
use crate::capabilities::test_runs::runners::SuiteRun;
use crate::capabilities::test_runs::snapshot::Walk;
use crate::{FOLDER, workspace};
use std::path::PathBuf;
use std::sync::LazyLock;

static WORKSPACE: LazyLock<Workspace> = LazyLock::new(workspace);

static READERS: LazyLock<Vec<Reader>> = LazyLock::new(|| {
    let jest = WORKSPACE.root.join("node_modules/jest/bin/jest.js");
    std::fs::create_dir_all(jest).expect("something where jest is looked for");
    vec![
        Reader::new(Runner::Cargo, &["a-1.list", "a-1.log", "a-1.out"]),
        Reader::new(Runner::Pytest { leave_out: Vec::new() }, &["1.jsonl"]),
        Reader::new(Runner::Go, &["events", "files"]),
        Reader::new(Runner::Jest(Invocation::default()), &["report.json"]),
        Reader::new(Runner::Node(Invocation::default()), &["events", "witness"]),
        Reader::new(Runner::Junit(String::new()), &["junit.xml"]),
    ]
});

static FINGERPRINT: LazyLock<Fingerprint> = LazyLock::new(|| {
    let walk = Walk { workspace: &WORKSPACE, frozen: None, with_ignored: true, wanted: &|| true };
    let snapshot = walk.take().expect("an empty workspace");
    Fingerprint::of(&WORKSPACE, &snapshot, &|| true).expect("an empty workspace")
});

struct Reader {
    run: SuiteRun<'static>,
    reports: PathBuf,
    files: &'static [&'static str],
}

impl Reader {
    fn new(runner: Runner, files: &'static [&'static str]) -> Self {
        let suite = Box::leak(Box::new(Suite { folder: PathBuf::new(), runner }));
        let run = SuiteRun::new(&WORKSPACE, suite, &[], &FOLDER).expect("a suite's run");
        let variables = run.command(&[]).expect("a command").variables;
        let found = variables.into_iter().find(|(name, _)| name == "SUBHARNESS_REPORTS");
        let (_, reports) = found.expect("a folder for reports");
        Self { run, reports: reports.into(), files }
    }
}

/// The first byte picks a runner. The rest is its report files and its output, parted by NUL bytes.
pub fn test_report(data: &[u8]) {
    let Some((runner, data)) = data.split_first() else { return };
    let reader = &READERS[usize::from(*runner) % READERS.len()];
    let mut parts = data.split(|byte| *byte == 0);
    for name in reader.files {
        let path = reader.reports.join(name);
        // A file that is cut to nothing and written again is flushed to disk.
        let _ = std::fs::remove_file(&path);
        std::fs::write(&path, parts.next().unwrap_or_default()).expect("room for a report");
    }
    let stdout = String::from_utf8_lossy(parts.next().unwrap_or_default()).into_owned();
    inline::rust(&stdout);
    inline::python_doctests(&stdout);
    let finished = Finished { stdout, ..Finished::default() };
    reader.run.read(&finished, &FINGERPRINT);
}
