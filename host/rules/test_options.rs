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
    /// A command to run in place of the plan. It writes JUnit XML to the file `$JUNIT`.
    pub command: Option<String>,
    /// A folder to build in and keep. By default each run that can pass builds from nothing.
    pub build_dir: Option<PathBuf>,
    /// Where the statement will be saved. The workspace's digest leaves it out.
    pub statement_file: Option<PathBuf>,
}
