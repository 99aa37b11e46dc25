//! A command to run, and what came of it.

use crate::capabilities::printed::Printed;
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_with::base64::Base64;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

/// A command line, and where and with what it runs.
#[derive(Clone, Default)]
pub struct Command {
    pub line: String,
    /// What the line has as `$0`, `$1` and so on.
    pub arguments: Vec<String>,
    pub folder: PathBuf,
    pub variables: Vec<(String, String)>,
    pub stdin: Option<Bytes>,
    /// A guest's own time limit for it.
    pub timeout: Option<Duration>,
    /// For a native script, whose streams are the run's own output and log.
    pub printed: Option<Arc<Printed>>,
}

/// A command that has ended. Journals store this.
#[serde_with::serde_as]
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Finished {
    /// The exit status, or 128 plus the number of the signal that ended it.
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
    /// Whether the middle of either stream was left out.
    pub cut: bool,
    /// Standard output as it was, where that is not UTF-8.
    #[serde_as(as = "Option<Base64>")]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub binary_stdout: Option<Vec<u8>>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub timed_out: bool,
}

impl Finished {
    pub fn stdout_bytes(&self) -> &[u8] {
        self.binary_stdout.as_deref().unwrap_or(self.stdout.as_bytes())
    }
}
