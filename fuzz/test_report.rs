//! The readers of each test runner's report.

use crate::capabilities::files::drafts::Overlay;
use crate::capabilities::files::workspace::Workspace;
use crate::capabilities::process::Finished;
use crate::capabilities::test_runs::fingerprint::Fingerprint;
use crate::capabilities::test_runs::inline;
use crate::capabilities::test_runs::plan::{Runner, Suite};
use crate::capabilities::test_runs::runners::{Context, SuiteRun};
use crate::workspace;
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::LazyLock;

static WORKSPACE: LazyLock<Workspace> = LazyLock::new(workspace);

static READERS: LazyLock<Vec<Reader>> = LazyLock::new(|| {
    vec![
        Reader::new(Runner::Cargo, &["a-1.list", "a-1.log", "a-1.out"]),
        Reader::new(Runner::Pytest { leave_out: Vec::new() }, &["1.jsonl"]),
        Reader::new(Runner::Go, &["events", "files"]),
        Reader::for_a_package("jest"),
        Reader::for_a_package("node"),
        Reader::new(Runner::Command(String::new()), &["junit.xml"]),
        Reader::for_a_package("mocha"),
        Reader::for_a_package("ava"),
    ]
});

static FILES: LazyLock<Overlay> = LazyLock::new(|| Overlay::new(WORKSPACE.real.clone()));
static FINGERPRINT: LazyLock<Fingerprint> = LazyLock::new(Fingerprint::default);
static PATHS: BTreeSet<PathBuf> = BTreeSet::new();

struct Reader {
    run: SuiteRun<'static>,
    reports: PathBuf,
    files: &'static [&'static str],
}

impl Reader {
    fn new(runner: Runner, files: &'static [&'static str]) -> Self {
        let suite = Box::leak(Box::new(Suite { folder: PathBuf::new(), runner }));
        let context = Context {
            workspace: &WORKSPACE,
            files: &FILES,
            paths: &PATHS,
            fingerprint: &FINGERPRINT,
            is_own: true,
            suite,
            named: &[],
        };
        let run = SuiteRun::new(context).expect("a suite's run");
        Self { reports: run.reports().into(), run, files }
    }

    fn for_a_package(runner: &str) -> Self {
        let reader = Self::new(Runner::Node {}, &["1.report", "1.witness"]);
        std::fs::write(reader.reports.join("1.started"), format!("{runner}\n/")).expect("room");
        reader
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
    inline::python_examples(&stdout);
    let finished = Finished { stdout, ..Finished::default() };
    reader.run.read(&finished);
}
