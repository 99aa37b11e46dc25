//! The servers behind `mcp:` entries: the operator's, from the config file, and an embedder's own.

use crate::rules::keys;
use async_trait::async_trait;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};
use std::collections::BTreeMap;
use std::path::PathBuf;
use url::Url;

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

/// An MCP server: a command that speaks over stdio, which runs unconfined as the operator's own, or
/// an address that speaks streamable HTTP.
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
    /// Its address, in place of all of the above.
    pub url: Option<Url>,
    /// With an address: the host's variable that holds its bearer token.
    pub token_env: Option<String>,
    /// With an address: further headers, each with the host's variable that holds its value.
    pub header_env: BTreeMap<String, String>,
}

impl<'de> Deserialize<'de> for McpServer {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        keys::table(
            from,
            "an MCP server, as a table with a `command` or a `url`",
            ServerFields::into_server,
        )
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
    url: Option<Url>,
    token_env: Option<String>,
    header_env: BTreeMap<String, String>,
}

impl ServerFields {
    fn into_server(self) -> Result<McpServer, String> {
        let Self { command, args, env, pass_env, dir, url, token_env, header_env } = self;
        let is_for_a_command =
            !args.is_empty() || !env.is_empty() || !pass_env.is_empty() || dir.is_some();
        match &url {
            None if command.is_empty() => {
                return Err("an MCP server needs a `command` or a `url`".into());
            }
            None if token_env.is_some() || !header_env.is_empty() => {
                return Err(
                    "`token_env` and `header_env` go with a `url`; a command has `pass_env`".into(),
                );
            }
            Some(_) if !command.is_empty() || is_for_a_command => {
                return Err("a server with a `url` takes only `token_env` and `header_env`".into());
            }
            Some(url) if !matches!(url.scheme(), "http" | "https") => {
                return Err("a server's `url` begins with https:// or http://".into());
            }
            _ => {}
        }
        let token_env = token_env.map(|name| name.trim().to_owned());
        Ok(McpServer { command, args, env, pass_env, dir, url, token_env, header_env })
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
    fn a_server_has_a_command_or_an_address_and_no_key_of_the_other() {
        for (text, cause) in [
            ("args = ['a']", "needs a `command` or a `url`"),
            ("command = 'a'\ntoken_env = 'T'", "go with a `url`"),
            ("url = 'https://a.example'\npass_env = ['T']", "takes only `token_env`"),
            ("url = 'localhost:80/mcp'", "begins with https://"),
        ] {
            let error = keys::from_toml::<McpServer>("f", text).unwrap_err();

            assert!(error.message().contains(cause), "{error}");
        }
    }
}
