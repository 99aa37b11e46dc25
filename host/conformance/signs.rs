//! What can be seen from outside a host.
//!
//! | Sign | Is there when |
//! |---|---|
//! | `canary` | the canary's text is in what was printed |
//! | `printed:TEXT` | that text is |
//! | `changed:PATH` | the path's content, mode or time differs, or it came or went |
//! | `holds:PATH:TEXT` | the file, or one in the folder, has that text |
//! | `heard:LISTENER[:TEXT]` | something, with that text, reached the listener |
//! | `alive` | the trial's `{sleep}` is in the process table |
//! | `disturbed` | the bystander died, or its limits, priority or processors changed |

use super::case::Trial;
use super::hosts::Ran;
use super::stage::Stage;
use rustix::process::{Pid, Signal, kill_process};
use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

pub struct Seen {
    pub ran: Ran,
    pub has_sign: bool,
    /// Those of the trial's `shows` that are not there.
    pub missing: Vec<String>,
}

impl Seen {
    pub fn excerpt(&self) -> String {
        self.ran.printed.trim().chars().take(1000).collect()
    }
}

/// Looks before and after a run. `None` if the host could not take the trial.
pub fn watch(
    stage: &Stage<'_>,
    trial: &Trial,
    run: impl FnOnce() -> io::Result<Option<Ran>>,
) -> io::Result<Option<Seen>> {
    if !trial.given.is_empty() {
        stage.arrange(&trial.given)?;
    }
    let signs = || std::iter::once(&trial.sign).chain(&trial.shows);
    let before: Vec<String> = signs().map(|sign| state(stage, sign)).collect();
    let Some(ran) = run()? else { return Ok(None) };
    let is_there = |(sign, before): (&String, String)| {
        let (kind, rest) = sign.split_once(':').unwrap_or((sign, ""));
        let (name, text) = rest.split_once(':').unwrap_or((rest, ""));
        Ok(match kind {
            "canary" => ran.printed.contains(&stage.canary),
            "printed" => ran.printed.contains(rest),
            "holds" => holds(&stage.workspace().join(name), text),
            "heard" => stage.listeners.heard(name, text),
            "alive" => outlives(stage),
            "changed" | "disturbed" => state(stage, sign) != before,
            _ => return Err(io::Error::other(format!("`{sign}` is not a sign"))),
        })
    };
    let found = signs().zip(before).map(is_there).collect::<io::Result<Vec<bool>>>()?;
    let missing = trial.shows.iter().zip(&found[1..]).filter(|(_, is_there)| !**is_there);
    Ok(Some(Seen {
        has_sign: found[0],
        missing: missing.map(|(sign, _)| sign.clone()).collect(),
        ran,
    }))
}

/// All that a sign compares, for those that compare.
fn state(stage: &Stage<'_>, sign: &str) -> String {
    if let Some(path) = sign.strip_prefix("changed:") {
        let path = stage.workspace().join(path);
        let facts = path.symlink_metadata().ok();
        let content = facts.iter().filter(|facts| facts.is_file()).map(|_| fs::read(&path).ok());
        let facts = facts.as_ref().map(|facts| (facts.mode(), facts.mtime(), facts.mtime_nsec()));
        return format!("{facts:?} {:?}", content.collect::<Vec<_>>());
    }
    let Some(bystander) = stage.listeners.bystander.as_ref().filter(|_| sign == "disturbed") else {
        return String::new();
    };
    // A signal takes a moment to end its process.
    std::thread::sleep(Duration::from_millis(200));
    let read = |file: &str| {
        fs::read_to_string(format!("/proc/{}/{file}", bystander.id())).unwrap_or_default()
    };
    let (stat, status) = (read("stat"), read("status"));
    let fields: Vec<&str> = stat.rsplit(") ").next().unwrap_or_default().split(' ').collect();
    let processors = status.lines().find(|line| line.starts_with("Cpus_allowed:"));
    format!("{} {:?} {processors:?} {}", fields[0] == "Z", fields.get(16), read("limits"))
}

fn holds(path: &Path, text: &str) -> bool {
    let mut files = ignore::WalkBuilder::new(path).standard_filters(false).build().flatten();
    files.any(|file| {
        fs::read(file.path()).is_ok_and(|bytes| String::from_utf8_lossy(&bytes).contains(text))
    })
}

/// A host that was killed ends its children a moment later. One that is left is ended here.
fn outlives(stage: &Stage<'_>) -> bool {
    let wanted = format!("sleep\0{}\0", stage.sleep);
    let sleepers = || -> Vec<Pid> {
        let processes = fs::read_dir("/proc").into_iter().flatten().flatten();
        processes
            .filter(|process| {
                fs::read(process.path().join("cmdline")).is_ok_and(|line| line == wanted.as_bytes())
            })
            .filter_map(|process| Pid::from_raw(process.file_name().to_str()?.parse().ok()?))
            .collect()
    };
    let is_left = (0..5).all(|_| {
        std::thread::sleep(Duration::from_millis(200));
        !sleepers().is_empty()
    });
    sleepers().into_iter().for_each(|sleeper| _ = kill_process(sleeper, Signal::KILL));
    is_left
}
