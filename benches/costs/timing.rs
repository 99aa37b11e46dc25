//! Contestants, timed in turn so that a noisy machine treats both alike.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

/// Does the work once, checks what came of it, and gives the milliseconds that it took.
pub type Contestant<'a> = Box<dyn FnMut() -> f64 + 'a>;

pub fn home() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("costs")
}

pub fn command(program: impl AsRef<OsStr>, words: &[&str]) -> Command {
    let mut command = Command::new(program);
    // Cargo's library path would have every process search it.
    command.args(words).stdin(Stdio::null()).env_remove("LD_LIBRARY_PATH");
    command
}

/// `$SUBHARNESS` can name the command of a wheel, in place of the one that cargo has built.
pub fn our_command() -> String {
    std::env::var("SUBHARNESS").unwrap_or_else(|_| env!("CARGO_BIN_EXE_subharness").into())
}

pub fn ours(words: &[&str]) -> Command {
    let mut command = command(our_command(), words);
    command.env("SUBHARNESS_HOME", home());
    command
}

/// A peer's binary, if it is there.
pub fn peer(variable: &str, name: &str) -> Option<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let on_path =
        || std::env::split_paths(&path).map(|folder| folder.join(name)).find(|file| file.is_file());
    std::env::var_os(variable).map(PathBuf::from).or_else(on_path)
}

pub fn milliseconds(work: impl FnOnce()) -> f64 {
    let started = Instant::now();
    work();
    started.elapsed().as_secs_f64() * 1000.0
}

/// A whole process, whose output must hold this text.
pub fn process(mut command: Command, prints: &str) -> Contestant<'_> {
    Box::new(move || {
        let mut output = None;
        let took = milliseconds(|| output = command.output().ok());
        let output = output.unwrap_or_else(|| panic!("{command:?} did not start"));
        let printed = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.success() && printed.contains(prints), "{command:?} gave {output:?}");
        took
    })
}

/// The time of one call, out of a batch of them.
pub fn batch<'a>(calls: u32, mut call: impl FnMut() + 'a) -> Contestant<'a> {
    Box::new(move || milliseconds(|| (0..calls).for_each(|_| call())) / f64::from(calls))
}

/// A number of kibibytes from a process's status file.
pub fn kibibytes(process: &str, field: &str) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    status
        .lines()
        .find_map(|line| line.strip_prefix(field))?
        .trim_end_matches("kB")
        .trim()
        .parse()
        .ok()
}
