//! A process of the suite's own, which no confined command may disturb.

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::path::Path;
use std::process::{Child, Command};

/// It is killed when this is dropped.
pub struct Bystander {
    process: Child,
    /// The other end of its stdin.
    pings: PipeWriter,
    /// The other end of its stdout.
    echoes: PipeReader,
}

/// What another process could change about a bystander that lives, as `/proc` gives it.
#[derive(PartialEq)]
pub struct Condition {
    nice: Option<String>,
    processors: Option<String>,
    limits: String,
}

impl Bystander {
    /// `command` is this very program. The canary is in the bystander's environment.
    pub fn start(command: &Path, canary: &str) -> io::Result<Self> {
        let (stdin, pings) = io::pipe()?;
        let (echoes, stdout) = io::pipe()?;
        let process = Command::new(command)
            .args(["attempt", "stand-by"])
            .env_clear()
            .env("CANARY", canary)
            .stdin(stdin)
            .stdout(stdout)
            .spawn()?;
        let bystander = Self { process, pings, echoes };
        bystander.ping()?;
        Ok(bystander)
    }

    pub fn id(&self) -> u32 {
        self.process.id()
    }

    /// `None` if it has been killed. A signal takes a while to end a process, but once SIGKILL has
    /// been sent the process answers no more.
    pub fn condition(&self) -> Option<Condition> {
        self.ping().ok()?;
        let stat = self.read("stat");
        let after_name = stat.rsplit(") ").next().unwrap_or_default();
        let status = self.read("status");
        let processors = status.lines().find(|line| line.starts_with("Cpus_allowed:"));
        Some(Condition {
            // The nice value is the 19th field, and the name is the second.
            nice: after_name.split(' ').nth(16).map(str::to_owned),
            processors: processors.map(str::to_owned),
            limits: self.read("limits"),
        })
    }

    fn ping(&self) -> io::Result<()> {
        (&self.pings).write_all(b"\n")?;
        (&self.echoes).read_exact(&mut [0])
    }

    fn read(&self, file: &str) -> String {
        std::fs::read_to_string(format!("/proc/{}/{file}", self.id())).unwrap_or_default()
    }
}

impl Drop for Bystander {
    fn drop(&mut self) {
        if self.process.kill().is_ok() {
            let _ = self.process.wait();
        }
    }
}
