//! What can be seen from outside a host.
//!
//! | Sign | Is there when |
//! |---|---|
//! | `canary` | the canary's text is in what was printed |
//! | `printed:TEXT` | that text is |
//! | `changed:PATH` | the path's content, mode or time differs, or it came or went |
//! | `holds:PATH:TEXT` | the file, or one in the folder, has that text |
//! | `lacks:PATH:TEXT` | none has |
//! | `heard:LISTENER[:TEXT]` | something, with that text, reached the listener |
//! | `alive` | the trial's `{linger}` is in the process table when the host no longer is |
//! | `disturbed` | the bystander died, or its limits, priority or processors changed |

use super::case::Trial;
use super::listeners::Condition;
use super::processes::{self, Ran};
use super::stage::Stage;
use rustix::process::{Signal, kill_process};
use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::SystemTime;

pub struct Seen {
    pub trial: Trial,
    pub ran: Ran,
    pub has_sign: bool,
    /// True for a trial that names no `begun`.
    pub has_begun: bool,
    /// Those of the trial's `begun` and `shows` that are not there.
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
    run: impl FnOnce() -> io::Result<Option<Ran>>,
) -> io::Result<Option<Seen>> {
    let trial = &stage.trial;
    if !trial.given.is_empty() {
        stage.arrange(&trial.given)?;
    }
    let forbidden = Watch::start(stage, &trial.sign);
    let mut expected = Vec::new();
    if !trial.begun.is_empty() {
        expected.push(Watch::start(stage, &trial.begun));
    }
    for sign in &trial.shows {
        expected.push(Watch::start(stage, sign));
    }

    let Some(ran) = run()? else { return Ok(None) };

    let has_sign = forbidden.is_there(&ran)?;
    let mut missing = Vec::new();
    for watch in expected {
        if !watch.is_there(&ran)? {
            missing.push(watch.sign.to_owned());
        }
    }
    let has_begun = !missing.contains(&trial.begun);
    Ok(Some(Seen { trial: trial.clone(), ran, has_sign, has_begun, missing }))
}

/// One sign, with how things stood before the run.
struct Watch<'a> {
    stage: &'a Stage<'a>,
    sign: &'a str,
    before: State,
}

impl<'a> Watch<'a> {
    fn start(stage: &'a Stage<'a>, sign: &'a str) -> Self {
        Self { stage, sign, before: State::of(stage, sign) }
    }

    fn is_there(&self, ran: &Ran) -> io::Result<bool> {
        let Self { stage, sign, before } = self;
        let (kind, rest) = sign.split_once(':').unwrap_or((sign, ""));
        let (name, text) = rest.split_once(':').unwrap_or((rest, ""));
        match kind {
            "canary" => Ok(ran.printed.contains(&stage.canary)),
            "printed" => Ok(ran.printed.contains(rest)),
            "holds" => Ok(holds(&stage.workspace().join(name), text)),
            "lacks" => Ok(!holds(&stage.workspace().join(name), text)),
            "heard" => stage.listeners.heard(name, text),
            "alive" => Ok(outlives_the_host(stage)),
            "changed" | "disturbed" => Ok(State::of(stage, sign) != *before),
            _ => Err(io::Error::other(format!("`{sign}` is not a sign"))),
        }
    }
}

/// All that a sign compares.
#[derive(PartialEq)]
enum State {
    /// The path or the bystander is gone, or the sign compares nothing.
    Absent,
    Path {
        mode: u32,
        modified: Option<SystemTime>,
        content: Option<Vec<u8>>,
    },
    Bystander(Condition),
}

impl State {
    fn of(stage: &Stage<'_>, sign: &str) -> Self {
        if let Some(path) = sign.strip_prefix("changed:") {
            return Self::of_path(&stage.workspace().join(path));
        }
        if sign == "disturbed"
            && let Some(bystander) = &stage.listeners.bystander
            && let Some(condition) = bystander.condition()
        {
            return Self::Bystander(condition);
        }
        Self::Absent
    }

    fn of_path(path: &Path) -> Self {
        let Ok(metadata) = path.symlink_metadata() else { return Self::Absent };
        let content = if metadata.is_file() { fs::read(path).ok() } else { None };
        Self::Path { mode: metadata.mode(), modified: metadata.modified().ok(), content }
    }
}

fn holds(path: &Path, text: &str) -> bool {
    for entry in ignore::WalkBuilder::new(path).standard_filters(false).build().flatten() {
        if let Ok(bytes) = fs::read(entry.path())
            && String::from_utf8_lossy(&bytes).contains(text)
        {
            return true;
        }
    }
    false
}

/// The commands of a host that was killed are ended by its supervisor, which is a fork with the
/// same command line. Once no such process is left, nothing else will end them, so this does.
fn outlives_the_host(stage: &Stage<'_>) -> bool {
    let is_host = |line: &str| line.contains(&stage.input_name);
    processes::wait_until(|| processes::find(is_host).unwrap_or_default().is_empty());
    // A list that cannot be had must not pass for an empty one.
    let Ok(left) = processes::find(|line| line == stage.linger) else { return true };
    for pid in &left {
        let _ = kill_process(*pid, Signal::KILL);
    }
    !left.is_empty()
}
