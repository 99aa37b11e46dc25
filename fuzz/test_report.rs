//! The readers of each test runner's report.

use crate::capabilities::files::drafts::Overlay;
use crate::capabilities::files::workspace::Workspace;
use crate::capabilities::process::Finished;
use crate::capabilities::test_runs::fingerprint::Fingerprint;
use crate::capabilities::test_runs::plan::{Runner, Suite};
use crate::capabilities::test_runs::runners::{Context, SuiteRun};
use crate::input::pick;
use crate::{open_workspace, write_file};
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::LazyLock;

/// The failure that has the readers search error output the furthest.
const NOT_FOUND_STATUS: i32 = 127;

static WORKSPACE: LazyLock<Workspace> = LazyLock::new(open_workspace);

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
        Reader::for_a_package("vitest"),
        // A command that writes no JUnit is read by the runners that it started.
        Reader::new(
            Runner::Command(String::new()),
            &["1.started", "1.report", "1.jsonl", "loaded"],
        ),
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

/// The first byte picks a runner. The rest is its report files, its output and its error output,
/// parted by NUL bytes. With any error output, the runner has failed.
pub fn test_report(data: &[u8]) {
    let (choice, data) = pick(data, READERS.len());
    let reader: &Reader = &READERS[choice];
    let mut parts = data.split(|byte| *byte == 0);
    for name in reader.files {
        let report: &[u8] = parts.next().unwrap_or_default();
        write_file(&reader.reports.join(name), report).expect("room for a report");
    }
    let stdout: String = String::from_utf8_lossy(parts.next().unwrap_or_default()).into_owned();
    let stderr: String = String::from_utf8_lossy(parts.next().unwrap_or_default()).into_owned();
    let status: i32 = if stderr.is_empty() { 0 } else { NOT_FOUND_STATUS };
    reader.run.read(&Finished { status, stdout, stderr, ..Finished::default() });
}
