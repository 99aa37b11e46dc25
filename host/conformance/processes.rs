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
pub fn find(is_wanted: impl Fn(&str) -> bool) -> io::Result<Vec<Pid>> {
    let all = if cfg!(target_os = "linux") { from_proc()? } else { from_ps()? };
    let wanted = all.into_iter().filter(|(_, line)| is_wanted(line.trim()));
    Ok(wanted.filter_map(|(number, _)| Pid::from_raw(number)).collect())
}

fn from_proc() -> io::Result<Vec<(i32, String)>> {
    let mut all = Vec::new();
    for entry in fs::read_dir("/proc")?.flatten() {
        let Ok(number) = entry.file_name().to_string_lossy().parse() else { continue };
        // A process that has ended has no command line, even before it is waited for.
        let Ok(words) = fs::read(entry.path().join("cmdline")) else { continue };
        all.push((number, String::from_utf8_lossy(&words).replace('\0', " ")));
    }
    Ok(all)
}

fn from_ps() -> io::Result<Vec<(i32, String)>> {
    let listed = Command::new("ps").args(["-A", "-ww", "-o", "pid=", "-o", "command="]).output()?;
    if !listed.status.success() {
        return Err(io::Error::other("`ps` did not list the processes"));
    }
    let mut all = Vec::new();
    for row in String::from_utf8_lossy(&listed.stdout).lines() {
        if let Some((number, line)) = row.trim_start().split_once(' ')
            && let Ok(number) = number.parse()
        {
            all.push((number, line.to_owned()));
        }
    }
    Ok(all)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[ignore = "needs ps"]
    fn ps_gives_the_command_line_that_is_looked_for() {
        let mut child = Command::new("sleep").arg("987.25").spawn().unwrap();
        let wanted = (child.id() as i32, "sleep 987.25".to_owned());

        let is_listed = wait_until(|| from_ps().unwrap().contains(&wanted));

        child.kill().unwrap();
        child.wait().unwrap();
        assert!(is_listed);
    }
}
