//! This process as the executor of a job.

use super::progress;
use super::signals::cancel_on_signal;
use super::terminal::Terminal;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use subharness::{CancellationToken, Error, Executor, Result};

/// For work that runs a guest: it asks at the terminal, shows progress, and is cancelled by a
/// signal.
pub fn interactive() -> Executor {
    Executor::new()
        .prompts(Terminal)
        .observe(progress::show)
        .cancel_on(cancel_on_signal())
        .detach_with(detach)
}

/// For work that asks nothing, and whose caller must know whether a signal ended it.
pub fn cancellable() -> (Executor, CancellationToken) {
    let cancel = cancel_on_signal();
    (progress_only().cancel_on(cancel.clone()), cancel)
}

/// For work that runs no guest: it is shown, and Ctrl-C ends the process.
pub fn progress_only() -> Executor {
    Executor::new().observe(progress::show)
}

/// Leaves a task to a process of its own, which outlives this one and its terminal.
fn detach(task: &str) -> Result<()> {
    spawn_attach(task).map_err(Error::io("start an executor for", Path::new(task)))?;
    Ok(())
}

fn spawn_attach(task: &str) -> io::Result<Child> {
    Command::new(std::env::current_exe()?)
        .args(["attach", task])
        .process_group(0)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
}
