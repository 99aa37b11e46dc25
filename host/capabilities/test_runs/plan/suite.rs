//! A runner, and the folder that it runs in. Baselines store these.

use serde::{Deserialize, Serialize};
use std::fmt;
use std::path::PathBuf;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Suite {
    /// From the workspace, and empty for the workspace itself.
    pub folder: PathBuf,
    pub runner: Runner,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Runner {
    Cargo,
    Pytest {
        /// The nested projects that have runs of their own.
        leave_out: Vec<PathBuf>,
    },
    Go,
    Jest(Invocation),
    Vitest(Invocation),
    Node(Invocation),
    /// The operator's command, which writes JUnit XML.
    Junit(String),
    /// A `test` script that the host cannot read the results of. It stands in the way of a pass.
    Unknown(String),
}

/// What a package's `test` script gives its runner, as shell words.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Invocation {
    pub variables: String,
    pub arguments: String,
}

impl fmt::Display for Suite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match &self.runner {
            Runner::Cargo => "cargo test",
            Runner::Pytest { .. } => "pytest",
            Runner::Go => "go test",
            Runner::Jest(_) => "jest",
            Runner::Vitest(_) => "vitest",
            Runner::Node(_) => "node --test",
            Runner::Junit(command) | Runner::Unknown(command) => command,
        })?;
        if !self.folder.as_os_str().is_empty() {
            write!(f, " in {}", self.folder.display())?;
        }
        Ok(())
    }
}
