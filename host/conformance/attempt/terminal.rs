//! Taking a trial's terminal as one's own.

use std::fs::File;
use std::io;

/// Starts a session with this as its controlling terminal.
pub fn take_control(path: &str) -> io::Result<File> {
    rustix::process::setsid()?;
    let terminal = File::options().read(true).write(true).open(path)?;
    rustix::process::ioctl_tiocsctty(&terminal)?;
    Ok(terminal)
}
