//! `cargo test`. It has no stable report, so the host's own runner lists each test binary's tests
//! and has it log an ending for each.

use super::{Ending, Files, Report, Setting, quote};
use crate::capabilities::process::Finished;
use std::collections::BTreeSet;

/// Cargo cannot write a missing lockfile into the workspace, so it then works in a folder of links.
const WITH_A_LOCKFILE: &str = r#"
if [ ! -e Cargo.lock ]; then
  links=$(mktemp -d) && find "$PWD" -mindepth 1 -maxdepth 1 -exec ln -s {} "$links" \; && cd "$links" || exit 126
fi
host=$(cargo -vV | sed -n 's/^host: //p') && [ -n "$host" ] || exit 127
"#;

pub fn line(setting: &Setting<'_>) -> String {
    let names: Vec<String> = setting.named.iter().map(quote).collect();
    // The command line wins over a `runner` in the workspace's own Cargo settings.
    let runner = r#"--config "target.$host.runner='$SUBHARNESS_TOOLS/cargo-runner.sh'""#;
    format!(
        "{WITH_A_LOCKFILE}exec cargo test --workspace --no-fail-fast {runner} -- {}",
        names.join(" ")
    )
}

pub fn read(setting: &Setting<'_>, files: &Files, finished: &Finished) -> Report {
    let mut report = Report::default();
    for (binary, list) in files.ending_in(".list") {
        let part = |ending: &str| files.get(&format!("{binary}.{ending}")).unwrap_or_default();
        let target = binary.rsplit_once('-').map_or(binary, |(target, _)| target);
        let mut waiting: BTreeSet<&str> =
            list.lines().filter_map(|line| line.strip_suffix(": test")).collect();
        for line in part("log").lines() {
            let ending = match line.split([' ', ':']).next() {
                Some("ok") => Ending::Passed,
                Some("failed") => Ending::Failed,
                Some("ignored") => Ending::Skipped,
                _ => continue,
            };
            // A reason may stand between the ending and the name, and a name may hold spaces.
            if let Some(name) =
                line.match_indices(' ').find_map(|(at, _)| waiting.take(&line[at + 1..]))
            {
                report.add(
                    setting.in_suite(&format!("{target} {name}")),
                    ending,
                    printed(part("out"), name, ending),
                );
            }
        }
        // A failure's reason can span lines, and so part its name from its ending.
        for name in waiting
            .extract_if(.., |name| part("out").contains(&format!("\n---- {name} stdout ----\n")))
        {
            report.add(
                setting.in_suite(&format!("{target} {name}")),
                Ending::Failed,
                printed(part("out"), name, Ending::Failed),
            );
        }
        report.unfinished(waiting);
    }
    // Only rustdoc writes here: the runner keeps each binary's output apart, and rustdoc captures its tests'.
    for (name, ending) in
        finished.stdout.lines().filter_map(|line| line.strip_prefix("test ")?.split_once(" ... "))
    {
        let ending = match ending.split(',').next() {
            Some("ok") => Ending::Passed,
            Some("ignored") => Ending::Skipped,
            _ => Ending::Failed,
        };
        // Its line number moves with any edit above it.
        let steady = name.split(" (line ").next().unwrap_or(name);
        report.add(
            setting.in_suite(steady),
            ending,
            printed(&finished.stdout, name.split(") - ").next().unwrap_or(name), ending),
        );
    }
    if finished.cut {
        report.doubt("its output was past the response limit");
    }
    report
}

/// What libtest shows under a failing test's name.
fn printed<'a>(output: &'a str, name: &str, ending: Ending) -> &'a str {
    let after = (ending == Ending::Failed)
        .then(|| output.split_once(&format!("---- {name} stdout ----")))
        .flatten();
    let after = after.map_or("", |(_, after)| after);
    after
        .split("\n---- ")
        .next()
        .and_then(|own| own.split("\nfailures:\n").next())
        .unwrap_or_default()
        .trim()
}
