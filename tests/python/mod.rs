//! Python scripts as people have them. Right values come from CPython, which runs beside the host.

mod adopt;
mod compatibility;
pub mod index;
mod main_programs;
mod numbers;
mod packages;
mod siblings;
mod web;

use crate::fixture::*;

fn with_script(source: &str) -> Fixture {
    Fixture::new().scripting().file("job.py", source)
}

/// `run job.py`, with these entries as its whitelist.
fn run<'a>(home: &'a Fixture, allow: &[&str]) -> Invocation<'a> {
    let mut command = home.command(&["run", "job.py", "--approve", "always"]);
    for entry in allow {
        command = command.with(&["--allow", entry]);
    }
    command
}
