//! The servers behind `mcp:` entries: the operator's, from the config file, and an embedder's own.

use crate::rules::keys::{self, Keys, Table};
use async_trait::async_trait;
use serde::de::{Error as _, MapAccess};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};
use std::collections::BTreeMap;
use std::path::PathBuf;

/// What a tool does and takes, as a model is told.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ToolDescription {
    /// What it does.
    pub description: String,
    /// A JSON Schema for its arguments.
    pub parameters: Value,
}

/// A set of tools that programs reach with `mcp:SERVER/TOOL`. The gate has allowed each call.
#[async_trait]
pub trait ToolServer: Send + Sync {
    /// Describes one tool, for the generalist.
    async fn describe(&self, tool: &str) -> Result<ToolDescription, String>;

    /// Calls one tool. The arguments are a guest's, and the guest is given any error.
    async fn call(&self, tool: &str, arguments: Map<String, Value>) -> Result<Value, String>;
}

/// How to start an MCP server that speaks over stdio. It runs unconfined, as the operator's own.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct McpServer {
    /// The program.
    pub command: String,
    /// Its arguments.
    pub args: Vec<String>,
    /// Variables to set for it.
    pub env: BTreeMap<String, String>,
    /// Variables of the host's to pass on to it.
    pub pass_env: Vec<String>,
    /// The folder to start it in. The default is `/`, so that no workspace file can steer it.
    pub dir: Option<PathBuf>,
}

impl<'de> Deserialize<'de> for McpServer {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        keys::table(from)
    }
}

impl Table for McpServer {
    const WHAT: &'static str = "an MCP server, as a table with a `command`";

    fn read<'de, M: MapAccess<'de>>(mut map: M) -> Result<Self, M::Error> {
        let (mut server, mut keys) =
            (Self::default(), Keys::new(&["command", "args", "env", "pass_env", "dir"]));
        while let Some(key) = keys.next(&mut map)? {
            match key {
                "command" => server.command = map.next_value()?,
                "args" => server.args = map.next_value()?,
                "env" => server.env = map.next_value()?,
                "pass_env" => server.pass_env = map.next_value()?,
                _ => server.dir = map.next_value()?,
            }
        }
        if server.command.is_empty() {
            Err(M::Error::custom("an MCP server needs a `command`"))
        } else {
            Ok(server)
        }
    }
}
