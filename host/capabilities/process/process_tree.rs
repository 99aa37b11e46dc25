//! A command with every process that it starts, which all end together.

use super::reach::Reach;
use crate::rules::limits::Limits;
use std::io;
use std::path::Path;
use std::process::ExitStatus;
use std::time::{Duration, Instant};
use tokio::process::{Child, Command};

const EXIT_TIMEOUT: Duration = Duration::from_secs(1);
const EXIT_POLL_INTERVAL: Duration = Duration::from_micros(500);

pub struct ProcessTree {
    pub child: Child,
    /// On the command's own loopback, if its reach has a proxy.
    pub listener: Option<std::net::TcpListener>,
    /// The supervisor ends the tree when this closes.
    #[cfg(target_os = "linux")]
    lifeline: Option<io::PipeWriter>,
    #[cfg(not(target_os = "linux"))]
    group: Option<rustix::process::Pid>,
}

#[cfg(target_os = "linux")]
impl ProcessTree {
    pub fn start(
        mut command: Command,
        reach: &Reach,
        folder: &Path,
        limits: &Limits,
    ) -> io::Result<Self> {
        let (lifeline, handover) = super::linux::confine(&mut command, reach, folder, limits)?;
        let mut tree = Self { child: command.spawn()?, listener: None, lifeline: Some(lifeline) };
        tree.listener = handover.take(reach, tree.child.id())?;
        Ok(tree)
    }

    fn end(&mut self) {
        self.lifeline = None;
    }
}

#[cfg(not(target_os = "linux"))]
impl ProcessTree {
    pub fn start(mut command: Command, reach: &Reach, _: &Path, _: &Limits) -> io::Result<Self> {
        if reach.level != crate::rules::confinement::Confinement::None {
            return Err(io::Error::other("confinement needs Linux"));
        }
        let child = command.process_group(0).spawn()?;
        let group = child.id().and_then(|id| rustix::process::Pid::from_raw(id as i32));
        Ok(Self { child, listener: None, group })
    }

    fn end(&mut self) {
        if let Some(group) = self.group.take() {
            let _ = rustix::process::kill_process_group(group, rustix::process::Signal::KILL);
        }
    }
}

impl ProcessTree {
    /// Waits for the command, and then ends whatever it left running. `None` if it timed out.
    pub async fn wait(&mut self, timeout: Option<Duration>) -> io::Result<Option<ExitStatus>> {
        let status =
            tokio::time::timeout(timeout.unwrap_or(Duration::MAX), self.child.wait()).await;
        self.end();
        status.ok().transpose()
    }
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        self.end();
        // What comes next, an undo or a digest, must not race a dying process.
        let deadline = Instant::now() + EXIT_TIMEOUT;
        while matches!(self.child.try_wait(), Ok(None)) && Instant::now() < deadline {
            std::thread::sleep(EXIT_POLL_INTERVAL);
        }
    }
}
