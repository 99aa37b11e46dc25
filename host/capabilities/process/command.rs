//! A command to run, and what came of it.

use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// A command line, and where and with what it runs.
#[derive(Clone)]
pub struct Command {
    pub line: String,
    pub folder: PathBuf,
    pub variables: Vec<(String, String)>,
    pub stdin: Option<String>,
}

/// A command that has ended. Journals store this.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Finished {
    /// The exit status, or 128 plus the number of the signal that ended it.
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
    /// Whether the middle of either stream was left out.
    pub cut: bool,
}
