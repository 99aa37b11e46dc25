//! Shell scripts, native scripts and the proxy. Right values come from the same tools with no sandbox.

mod api;
mod chores;
mod interpreters;
mod ordinary;
mod proxy;
mod shell_scripts;

use crate::fixture::*;

/// Runs a script in the mode `always`, with these entries as its whitelist.
fn run<'a>(home: &'a Fixture, script: &str, allow: &[&str]) -> Invocation<'a> {
    allowing(home.command(&["run", script, "--no-long-way", "--approve", "always"]), allow)
}

fn allowing<'a>(mut command: Invocation<'a>, allow: &[&str]) -> Invocation<'a> {
    for entry in allow {
        command = command.with(&["--allow", entry]);
    }
    command
}

/// Runs these lines as a script that lies beside the workspace.
fn sh<'a>(home: &'a Fixture, allow: &[&str], lines: &str) -> Invocation<'a> {
    home.write("../job.sh", lines);
    run(home, "../job.sh", allow)
}

/// The entries that a run's denials name.
fn wanted(ran: &Ran) -> Vec<&str> {
    let denied = ran.json["denied"].as_array().unwrap_or_else(|| panic!("{ran}"));
    denied.iter().filter_map(|denial| denial["entry"].as_str()).collect()
}
