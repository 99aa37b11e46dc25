//! What a remote run costs over a local one: `cargo bench --features worker --bench remote`.
//!
//! It needs a Temporal server at `TEMPORAL_ADDRESS`, and starts one worker of its own.

#[allow(dead_code, reason = "the other benchmark uses the rest")]
#[path = "costs/report.rs"]
mod report;
#[allow(dead_code, reason = "the other benchmark uses the rest")]
#[path = "costs/timing.rs"]
mod timing;

use report::{Race, Report};
use std::process::Stdio;
use timing::{ours, process};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> Result {
    let folder = tempfile::tempdir()?;
    let mut report = Report::default();
    std::env::set_current_dir(&folder)?;
    std::fs::write("notes.txt", "TODO: one")?;
    std::fs::write("wider.toml", "name = 'wider'\nwhitelist = ['write']")?;
    process(ours(&["save", "todo", "--manifest", "wider.toml", "--why", "a benchmark"]), "wider@")(
    );
    let mut worker =
        ours(&["worker", "costs", "--allow", "write"]).stderr(Stdio::null()).spawn()?;

    println!("{}", report::HEAD);
    for (work, program) in [
        ("A remote run that can change nothing", "todo"),
        ("A remote run that can change files", "wider"),
    ] {
        let words = ["run", program, "--yes", "--approve", "always", "--remote", "costs"];
        let run = |words: &[&str]| process(ours(words), "\"total\": 1");
        report.race(Race(work, "a local one", None), 50, run(&words), Some(run(&words[..5])));
    }
    Ok(worker.kill().and_then(|()| worker.wait()).map(drop)?)
}
