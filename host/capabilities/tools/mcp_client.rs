//! One of the operator's MCP servers, started as a child and spoken to over stdio.

use crate::gate::Permit;
use crate::rules::error::with_causes;
use crate::rules::secrets::Secrets;
use crate::rules::text::shorten;
use crate::store::settings::Settings;
use crate::store::tool_servers::{McpServer, ToolDescription, ToolServer};
use async_trait::async_trait;
use rmcp::model::{CallToolRequestParams, PaginatedRequestParams};
use rmcp::service::{RoleClient, RunningService, ServiceExt};
use rmcp::transport::async_rw::AsyncRwTransport;
use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::{Map, Value, json};
use std::path::Path;
use std::process::Stdio;
use tokio::process::{Child, Command};

/// What any program needs in order to start. A server gets no other variable unless it is named.
const INHERITED: [&str; 6] = ["PATH", "HOME", "USER", "LOGNAME", "LANG", "TMPDIR"];
const MOST_PAGES: usize = 100;
/// For a tool's description, and for an error that it gives.
const LONGEST_TEXT: usize = 4000;

pub struct McpClient {
    session: RunningService<RoleClient, ()>,
    /// The values that it was given, which must not come back.
    secrets: Secrets,
    _process: ProcessGroup,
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
        _: &Permit,
        server: &McpServer,
        settings: &Settings,
        longest_line: usize,
    ) -> Result<Self, String> {
        let spawned = command_for(server, settings).spawn();
        let mut process =
            ProcessGroup(spawned.map_err(|why| format!("{}: {why}", server.command))?);
        let output = process.0.stdout.take().ok_or("it has no pipes")?;
        let input = process.0.stdin.take().ok_or("it has no pipes")?;
        let transport =
            AsyncRwTransport::new(output, input).with_max_line_length(longest_line.max(1 << 20));
        // `()` is a client that offers the server nothing.
        let session = ().serve(transport).await.map_err(|why| {
            format!("{}; run `{}` by hand to see what it prints", with_causes(&why), server.command)
        })?;
        let passed = server.pass_env.iter().filter_map(|name| settings.variables.get(name));
        Ok(Self { session, secrets: Secrets::new(passed.map(String::as_str)), _process: process })
    }

    fn scrubbed(&self, mut text: String) -> String {
        self.secrets.scrub_text(&mut text);
        text
    }
}

#[async_trait]
impl ToolServer for McpClient {
    async fn describe(&self, tool: &str) -> Result<ToolDescription, String> {
        let mut cursor = None;
        for _ in 0..MOST_PAGES {
            let request = PaginatedRequestParams::default().with_cursor(cursor);
            let page =
                self.session.list_tools(Some(request)).await.map_err(|why| why.to_string())?;
            if let Some(found) = page.tools.iter().find(|found| found.name == tool) {
                let description = found.description.as_deref().unwrap_or_default();
                return Ok(ToolDescription {
                    description: shorten(description, LONGEST_TEXT).into(),
                    parameters: json!(found.input_schema),
                });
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
        let result =
            self.session.call_tool(request).await.map_err(|why| self.scrubbed(why.to_string()))?;
        let texts = result.content.iter().filter_map(|part| Some(part.as_text()?.text.as_str()));
        let text = self.scrubbed(texts.collect::<Vec<_>>().join("\n"));
        if result.is_error == Some(true) {
            return Err(shorten(&text, LONGEST_TEXT).into());
        }
        let Some(mut structured) = result.structured_content else { return Ok(text.into()) };
        if !self.secrets.is_empty() {
            self.secrets.scrub_json(&mut structured);
        }
        Ok(structured)
    }
}
