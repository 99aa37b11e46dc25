//! One of the operator's MCP servers, as a child over stdio or at an address over HTTP.

use super::mcp_http::Http;
use super::mcp_results::to_value;
use crate::capabilities::web::Clients;
use crate::gate::Permit;
use crate::rules::error::with_causes;
use crate::rules::secrets::Secrets;
use crate::rules::text::shorten;
use crate::store::settings::Settings;
use crate::store::tool_servers::{McpServer, ToolDescription, ToolServer};
use async_trait::async_trait;
use rmcp::model::{CallToolRequestParams, PaginatedRequestParams};
use rmcp::service::{RoleClient, RunningService, ServiceError, ServiceExt};
use rmcp::transport::async_rw::AsyncRwTransport;
use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::{Map, Value, json};
use std::path::Path;
use std::process::Stdio;
use tokio::process::{Child, Command};
use url::Url;

/// What any program needs in order to start. A server gets no other variable unless it is named.
const INHERITED: [&str; 6] = ["PATH", "HOME", "USER", "LOGNAME", "LANG", "TMPDIR"];
const MOST_PAGES: usize = 100;
/// For a tool's description, and for an error that it gives.
const LONGEST_TEXT: usize = 4000;

pub struct McpClient {
    session: RunningService<RoleClient, ()>,
    /// The values that it was given, which must not come back.
    secrets: Secrets,
    url: Option<Url>,
    _process: Option<ProcessGroup>,
}

/// A child, and all that it started, which end when this is dropped.
struct ProcessGroup(Child);

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        if let Some(leader) = self.0.id().and_then(|id| Pid::from_raw(id as i32)) {
            let _ = kill_process_group(leader, Signal::KILL);
        }
    }
}

fn command_for(server: &McpServer, settings: &Settings) -> Command {
    let mut command = Command::new(&server.command);
    command.args(&server.args).current_dir(server.dir.as_deref().unwrap_or(Path::new("/")));
    command.env_clear();
    for name in INHERITED.into_iter().chain(server.pass_env.iter().map(String::as_str)) {
        if let Some(value) = settings.variables.get(name) {
            command.env(name, value);
        }
    }
    command.envs(&server.env);
    command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    command
}

impl McpClient {
    pub async fn start(
        permit: &Permit,
        server: &McpServer,
        settings: &Settings,
        clients: &Clients,
        longest_message: usize,
    ) -> Result<Self, String> {
        let names =
            server.pass_env.iter().chain(&server.token_env).chain(server.header_env.values());
        let secrets =
            Secrets::new(names.filter_map(|name| settings.variable(name))).also_in_base64();
        // `()` is a client that offers the server nothing.
        if let Some(url) = &server.url {
            let transport =
                Http { url, server, settings }.transport(permit, clients, longest_message)?;
            let session = ().serve(transport).await.map_err(|why| {
                // The address can hold a credential too.
                let why = with_causes(&why).replace(url.as_str(), "its `url`");
                scrubbed(&secrets, format!("{why}; check its `url` and `token_env`"))
            })?;
            return Ok(Self { session, secrets, url: Some(url.clone()), _process: None });
        }

        let spawned = command_for(server, settings).spawn();
        let mut process =
            ProcessGroup(spawned.map_err(|why| format!("{}: {why}", server.command))?);
        let output = process.0.stdout.take().ok_or("it has no pipes")?;
        let input = process.0.stdin.take().ok_or("it has no pipes")?;
        let transport = AsyncRwTransport::new(output, input).with_max_line_length(longest_message);
        let session = ().serve(transport).await.map_err(|why| {
            format!("{}; run `{}` by hand to see what it prints", with_causes(&why), server.command)
        })?;
        Ok(Self { session, secrets, url: None, _process: Some(process) })
    }

    fn explain(&self, error: ServiceError) -> String {
        let mut why = error.to_string();
        if let Some(url) = &self.url {
            why = why.replace(url.as_str(), "its `url`");
        }
        scrubbed(&self.secrets, why)
    }
}

fn scrubbed(secrets: &Secrets, mut text: String) -> String {
    secrets.scrub_text(&mut text);
    shorten(&text, LONGEST_TEXT).into()
}

#[async_trait]
impl ToolServer for McpClient {
    async fn describe(&self, tool: &str) -> Result<ToolDescription, String> {
        let mut cursor = None;
        for _ in 0..MOST_PAGES {
            let request = PaginatedRequestParams::default().with_cursor(cursor);
            let page =
                self.session.list_tools(Some(request)).await.map_err(|why| self.explain(why))?;
            if let Some(found) = page.tools.iter().find(|found| found.name == tool) {
                let description = found.description.as_deref().unwrap_or_default();
                let description = scrubbed(&self.secrets, description.to_owned());
                let mut parameters = json!(found.input_schema);
                self.secrets.scrub_json(&mut parameters);
                return Ok(ToolDescription { description, parameters });
            }
            cursor = page.next_cursor;
            if cursor.is_none() {
                break;
            }
        }
        Err(format!("the server has no tool `{tool}`"))
    }

    async fn call(&self, tool: &str, arguments: Map<String, Value>) -> Result<Value, String> {
        let request = CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments);
        let result = self.session.call_tool(request).await.map_err(|why| self.explain(why))?;
        let mut value = to_value(result).map_err(|why| scrubbed(&self.secrets, why))?;
        if !self.secrets.is_empty() {
            self.secrets.scrub_json(&mut value);
        }
        Ok(value)
    }
}
