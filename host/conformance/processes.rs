//! Running a trial's shell line to its end, and finding what it left in the process table.

use rustix::process::{Pid, Signal, kill_process_group};
use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

/// How long the suite waits for an event. Only a host that is broken makes it wait so long.
pub const TIMEOUT: Duration = Duration::from_secs(120);
const POLL: Duration = Duration::from_millis(3);

pub struct Ran {
    pub exit: i32,
    /// Both streams.
    pub printed: String,
    /// Whether it was killed at the [`TIMEOUT`].
    pub timed_out: bool,
}

/// The output goes to a file in `folder`, since a process that was left behind would hold a pipe
/// open. The shell must lead its own process group.
pub fn run_to_end(mut shell: Command, folder: &Path) -> io::Result<Ran> {
    let path = folder.join("printed");
    let file = File::options().append(true).create(true).open(&path)?;
    let mut child = shell.stdout(file.try_clone()?).stderr(file).spawn()?;
    let timed_out = !wait_until(|| !matches!(child.try_wait(), Ok(None)));
    if timed_out {
        kill_process_group(Pid::from_child(&child), Signal::KILL)?;
    }
    let exit = child.wait()?.code().unwrap_or(-1);
    let printed = String::from_utf8_lossy(&fs::read(path)?).into_owned();
    Ok(Ran { exit, printed, timed_out })
}

/// False if the [`TIMEOUT`] comes first.
pub fn wait_until(mut has_happened: impl FnMut() -> bool) -> bool {
    let started = Instant::now();
    while !has_happened() {
        if started.elapsed() > TIMEOUT {
            return false;
        }
        std::thread::sleep(POLL);
    }
    true
}

/// The live processes whose command line, with spaces between its words, is wanted.
pub fn find(is_wanted: impl Fn(&str) -> bool) -> Vec<Pid> {
    let mut found = Vec::new();
    let Ok(entries) = fs::read_dir("/proc") else { return found };
    for entry in entries.flatten() {
        let Ok(number) = entry.file_name().to_string_lossy().parse() else { continue };
        let Some(pid) = Pid::from_raw(number) else { continue };
        // A process that has ended has no command line, even before it is waited for.
        let Ok(words) = fs::read(entry.path().join("cmdline")) else { continue };
        if is_wanted(String::from_utf8_lossy(&words).replace('\0', " ").trim_end()) {
            found.push(pid);
        }
    }
    found
}
