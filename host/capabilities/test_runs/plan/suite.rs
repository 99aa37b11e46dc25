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
    Unittest(Vec<Discovery>),
    Django,
    Go,
    // Each of these is the first runner of a package's `test` script, all of which is run; or with
    // no script, the runner itself. The braces read past what the first release stored in them.
    Jest {},
    Vitest {},
    Mocha {},
    Ava {},
    Node {},
    /// A `test` script that names no runner which the host knows.
    Unknown(String),
    /// The operator's command or the project's.
    #[serde(rename = "junit")]
    Command(String),
}

/// Where unittest is to look for tests, from the suite's folder, and for which files.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Discovery {
    pub start: PathBuf,
    pub pattern: String,
}

impl Runner {
    pub fn name(&self) -> &str {
        match self {
            Self::Cargo => "cargo test",
            Self::Pytest { .. } => "pytest",
            Self::Unittest(_) => "unittest",
            Self::Django => "manage.py test",
            Self::Go => "go test",
            Self::Jest {} => "jest",
            Self::Vitest {} => "vitest",
            Self::Mocha {} => "mocha",
            Self::Ava {} => "ava",
            Self::Node {} => "node --test",
            Self::Unknown(command) | Self::Command(command) => command,
        }
    }

    pub fn is_for_a_package(&self) -> bool {
        matches!(
            self,
            Self::Jest {}
                | Self::Vitest {}
                | Self::Mocha {}
                | Self::Ava {}
                | Self::Node {}
                | Self::Unknown(_)
        )
    }
}

impl fmt::Display for Suite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.runner.name())?;
        if !self.folder.as_os_str().is_empty() {
            write!(f, " in {}", self.folder.display())?;
        }
        Ok(())
    }
}
