//! Running a program of a language's own toolchain.

use crate::rules::error::{Error, ErrorKind, Result};
use crate::rules::text::shorten_middle;
use std::io;
use std::path::Path;
use std::process::Stdio;
use tokio::process::Command;

/// How many bytes of a failed command's report go into the error.
const LONGEST_REPORT: usize = 8000;

/// A tool that must be installed, and the command that installs it on each system.
pub struct Tool {
    pub name: &'static str,
    pub debian: &'static str,
    pub macos: &'static str,
}

impl Tool {
    pub fn missing(&self) -> Error {
        let command = if cfg!(target_os = "macos") { self.macos } else { self.debian };
        Error::new(ErrorKind::NotSetUp, format!("{} is not installed", self.name))
            .with_help(format!("install it, and try again:\n  {command}"))
    }

    /// Runs a command that needs this tool, and gives what it printed.
    pub async fn run(&self, doing: &str, command: &mut Command) -> Result<String> {
        let output = match command.stdin(Stdio::null()).kill_on_drop(true).output().await {
            Ok(output) => output,
            Err(why) if why.kind() == io::ErrorKind::NotFound => {
                return Err(self.missing().with_source(why));
            }
            Err(why) => return Err(Error::io("run", Path::new(self.name))(why)),
        };
        if output.status.success() {
            return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
        }
        let report = if output.stderr.is_empty() { &output.stdout } else { &output.stderr };
        let report = String::from_utf8_lossy(report);
        let report = shorten_middle(report.trim(), LONGEST_REPORT);
        Err(Error::invalid(format!("{doing} did not work:\n{report}"))
            .with_help("put right what it reports, and try again"))
    }
}
