//! JavaScript and TypeScript as people write them. Right values come from Node, which runs beside the host.

mod compatibility;
mod main_programs;
mod packages;
mod released;
mod servers;
mod siblings;
mod web;

use crate::fixture::*;

fn with_script(file: &str, source: &str) -> Fixture {
    Fixture::new().scripting().file(file, source)
}

/// `run FILE`, with these entries as its whitelist.
fn run<'a>(home: &'a Fixture, file: &str, allow: &[&str]) -> Invocation<'a> {
    let mut command = home.command(&["run", file, "--approve", "always"]);
    for entry in allow {
        command = command.with(&["--allow", entry]);
    }
    command
}
