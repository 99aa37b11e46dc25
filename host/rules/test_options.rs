//! What the operator may choose about test runs.

use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// The operator's choices about tests. A guest makes none of them.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct TestOptions {
    /// Lets a pass stand although tests changed. The statement lists them.
    pub allow_changes: bool,
    /// At the basic level of confinement, opens the network so that a suite can use loopback.
    pub network: bool,
    /// A command to run in place of the plan. It starts runners for Python or JavaScript that the
    /// host knows, or writes JUnit XML to the file `$JUNIT`.
    pub command: Option<String>,
    /// A folder to build in and keep. By default each run that can pass builds the workspace anew.
    pub build_dir: Option<PathBuf>,
    /// Where the statement will be saved. The workspace's digest leaves it out.
    pub statement_file: Option<PathBuf>,
}

impl TestOptions {
    /// The strictest choices: no weakened tests, no network, the plan's commands, a fresh build.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether a pass may stand although tests changed.
    pub fn allow_changes(self, allow_changes: bool) -> Self {
        Self { allow_changes, ..self }
    }

    /// Whether the network is open to tests at the basic level of confinement.
    pub fn network(self, network: bool) -> Self {
        Self { network, ..self }
    }

    /// Runs this command in place of the plan. It writes JUnit XML to the file `$JUNIT`.
    pub fn command(self, command: impl Into<String>) -> Self {
        Self { command: Some(command.into()), ..self }
    }

    /// Builds in this folder, and keeps it.
    pub fn build_dir(self, folder: impl Into<PathBuf>) -> Self {
        Self { build_dir: Some(folder.into()), ..self }
    }

    /// Says where the statement will be saved, so that the workspace's digest leaves it out.
    pub fn statement_file(self, file: impl Into<PathBuf>) -> Self {
        Self { statement_file: Some(file.into()), ..self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn each_method_sets_the_field_of_its_name() {
        let options = TestOptions::new()
            .allow_changes(true)
            .command("make check")
            .build_dir("build")
            .statement_file("pass.json");

        let expected = json!({
            "allow_changes": true,
            "network": false,
            "command": "make check",
            "build_dir": "build",
            "statement_file": "pass.json",
        });
        assert_eq!(json!(options), expected);
        assert!(options.network(true).network);
    }
}
