//! pytest, through a plugin of the host's that notes what was collected and how each test ended.

use super::{Ending, Files, Report, Setting, WHOLE_FILE, json_lines, quote, text};
use crate::capabilities::process::Finished;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

const NO_TESTS: i32 = 5;

pub fn line(setting: &Setting<'_>, leave_out: &[PathBuf]) -> String {
    let own = [".venv/bin/python", "venv/bin/python"]
        .into_iter()
        .find_map(|python| setting.nearest(python));
    let mut words: Vec<String> =
        leave_out.iter().map(|folder| quote(format!("--ignore={}", folder.display()))).collect();
    let (paths, names): (Vec<&String>, Vec<&String>) =
        setting.named.iter().partition(|name| name.contains(".py"));
    words.extend(paths.iter().map(|path| quote(setting.workspace.root.join(path))));
    if !names.is_empty() {
        words.push(format!(
            "-k {}",
            quote(names.iter().map(|name| name.as_str()).collect::<Vec<_>>().join(" or "))
        ));
    }
    let python = own.map_or("python3".into(), quote);
    format!(
        r#"COVERAGE_FILE="$TMPDIR/coverage" HYPOTHESIS_STORAGE_DIRECTORY="$TMPDIR/hypothesis" PYTHONPATH="$SUBHARNESS_TOOLS" exec {python} -m pytest -p subharness_report -o cache_dir="$TMPDIR/pytest" {}"#,
        words.join(" ")
    )
}

pub fn read(setting: &Setting<'_>, files: &Files, finished: &Finished) -> Report {
    let mut report = Report { is_empty_exit: finished.status == NO_TESTS, ..Report::default() };
    if files.0.is_empty() && finished.stderr.contains("No module named pytest") {
        let way = if setting.nearest("uv.lock").is_some() {
            "run `uv sync` first"
        } else {
            "install it in the project's .venv"
        };
        report.unavailable = Some(format!("pytest is not installed; {way}"));
    }
    let (mut collected, mut endings, mut session_ended) =
        (BTreeSet::new(), BTreeMap::<String, (Ending, String)>::new(), false);
    for event in files.ending_in(".jsonl").flat_map(|(_, events)| json_lines(events)) {
        let mut name = text(&event["test"]).to_owned();
        let ending = match text(&event["event"]) {
            "collected" => {
                collected.insert(name);
                continue;
            }
            "finished" => {
                session_ended = true;
                continue;
            }
            "passed" => Ending::Passed,
            "skipped" => Ending::Skipped,
            "broken" => {
                name += WHOLE_FILE;
                Ending::Failed
            }
            _ => Ending::Failed,
        };
        let (worst, output) = endings.entry(name).or_insert((ending, String::new()));
        *worst = ending.max(*worst);
        *output += text(&event["output"]);
    }
    if setting.named.is_empty() {
        report.unfinished(collected.iter().filter(|name| !endings.contains_key(*name)));
    }
    if !session_ended {
        report.doubt("it stopped before its session ended");
    }
    endings
        .into_iter()
        .for_each(|(name, (ending, output))| report.add(setting.in_suite(&name), ending, &output));
    report
}
