//! The servers behind `mcp:` entries: the operator's, from the config file, and an embedder's own.

use crate::rules::keys;
use async_trait::async_trait;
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
        keys::table(from, "an MCP server, as a table with a `command`", ServerFields::into_server)
    }
}

/// An [`McpServer`] as it was written.
#[derive(Default, Deserialize)]
#[serde(default)]
struct ServerFields {
    command: String,
    args: Vec<String>,
    env: BTreeMap<String, String>,
    pass_env: Vec<String>,
    dir: Option<PathBuf>,
}

impl ServerFields {
    fn into_server(self) -> Result<McpServer, String> {
        let Self { command, args, env, pass_env, dir } = self;
        if command.is_empty() {
            return Err("an MCP server needs a `command`".into());
        }
        Ok(McpServer { command, args, env, pass_env, dir })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_servers_keys_are_folded_and_the_names_of_its_variables_are_not() {
        let text = "Command = 'serve'\npass-env = ['HOME']\nenv = { My-Name = 'x' }";

        let server: McpServer = keys::from_toml("f", text).unwrap();

        assert_eq!(server.command, "serve");
        assert_eq!(server.pass_env, ["HOME"]);
        assert_eq!(server.env["My-Name"], "x");
    }

    #[test]
    fn a_server_needs_a_command() {
        let error = keys::from_toml::<McpServer>("f", "args = ['a']").unwrap_err();

        assert_eq!(error.message(), "an MCP server needs a `command`");
    }
}
