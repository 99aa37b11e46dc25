//! The files that a test command runs or obeys, whatever they are called.

use super::package_script::TestScript;
use super::suite::{Runner, Suite};
use crate::capabilities::files::drafts::Overlay;
use crate::rules::path::joined;
use std::collections::BTreeSet;

const TAKES_A_FILE: [&str; 13] = [
    "node",
    "tsx",
    "ts-node",
    "sh",
    "bash",
    "python",
    "python3",
    "-c",
    "--config",
    "-r",
    "--require",
    "--import",
    "--opts",
];

/// Paths from the workspace, which need not exist.
pub fn scripts_of(files: &Overlay, plan: &[Suite]) -> BTreeSet<String> {
    let mut paths = BTreeSet::new();
    for suite in plan {
        let steps = match &suite.runner {
            Runner::Command(command) => vec![command.clone()],
            runner if runner.is_for_a_package() => {
                TestScript::of(files, &suite.folder).map(TestScript::into_steps).unwrap_or_default()
            }
            _ => continue,
        };
        for step in steps {
            for file in files_in(&step) {
                paths.insert(joined(&suite.folder.to_string_lossy(), file));
            }
        }
    }
    paths
}

fn files_in(step: &str) -> Vec<&str> {
    let mut files = Vec::new();
    let mut expects_a_file = step.starts_with("./");
    for word in step.split([' ', '\t', '\n', '=', ';', '"', '\'']).filter(|word| !word.is_empty()) {
        if TAKES_A_FILE.contains(&word) || matches!(word, "&&" | "||") {
            expects_a_file = true;
        } else if word == "make" {
            files.push("Makefile");
        } else if expects_a_file && !word.starts_with('-') {
            files.push(word);
            expects_a_file = false;
        }
    }
    files
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_counts_where_it_is_run_and_not_where_it_is_only_read() {
        assert_eq!(files_in("node --no-warnings e2e.js data.json"), ["e2e.js"]);
        assert_eq!(files_in("./check.sh; mocha --config=ci.json"), ["./check.sh", "ci.json"]);
        assert_eq!(files_in("make test"), ["Makefile"]);
        assert!(files_in("eslint index.js").is_empty());
    }
}
