//! Outside tools: those of the operator's MCP servers, and those that an embedder supplies.

use crate::gate::budget::Budget;
use crate::gate::fault::Fault;
use crate::rules::error::with_causes;
use crate::rules::limits::Limit;
use crate::rules::text::shorten;
use crate::store::settings::Settings;
use crate::store::tool_servers::{McpServer, ToolDescription, ToolServer};
use async_trait::async_trait;
use rmcp::model::CallToolRequestParams;
use rmcp::service::{RoleClient, RunningService, ServiceExt};
use rmcp::transport::async_rw::AsyncRwTransport;
use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::{Map, Value, json};
use std::collections::HashMap;
use std::process::Stdio;
use std::sync::Arc;

/// What any program needs in order to start. A server gets no other variable unless it is named.
const INHERITED: [&str; 6] = ["PATH", "HOME", "USER", "LOGNAME", "LANG", "TMPDIR"];
const MOST_PAGES: usize = 100;

/// One run's servers. Each starts at its first use, and ends with the run.
#[derive(Default)]
pub struct Servers(tokio::sync::Mutex<HashMap<String, Arc<dyn ToolServer>>>);

impl Servers {
    pub async fn reach(
        &self,
        name: &str,
        settings: &Settings,
        budget: &Budget,
    ) -> Result<Arc<dyn ToolServer>, Fault> {
        let mut started = self.0.lock().await;
        if let Some(server) = settings.tools.get(name).or(started.get(name)) {
            return Ok(server.clone());
        }
        let server = settings.mcp.get(name).ok_or_else(|| {
            Fault::Failed(format!(
                "there is no server `{name}`; add [mcp.{name}] to the config file"
            ))
        })?;
        let client = Client::start(server, settings, budget.limits.size(Limit::Response)).await;
        let client = client
            .map_err(|why| Fault::Failed(format!("the server {name} did not start: {why}")))?;
        Ok(started.entry(name.to_owned()).or_insert(Arc::new(client)).clone())
    }
}

struct Client {
    session: RunningService<RoleClient, ()>,
    /// The values that it was given, which must not come back.
    secrets: Vec<String>,
    _process: ProcessGroup,
}

struct ProcessGroup(tokio::process::Child);

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        if let Some(leader) = self.0.id().and_then(|id| Pid::from_raw(id as i32)) {
            let _ = kill_process_group(leader, Signal::KILL);
        }
    }
}

impl Client {
    async fn start(
        server: &McpServer,
        settings: &Settings,
        longest_line: usize,
    ) -> Result<Self, String> {
        let value_of = |name: &str| Some((name.to_owned(), settings.variables.get(name)?.clone()));
        let passed: Vec<_> = server.pass_env.iter().filter_map(|name| value_of(name)).collect();
        let mut command = tokio::process::Command::new(&server.command);
        command.args(&server.args).current_dir(server.dir.clone().unwrap_or("/".into()));
        command
            .env_clear()
            .envs(INHERITED.into_iter().filter_map(value_of))
            .envs(passed.clone())
            .envs(&server.env);
        command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut process =
            ProcessGroup(command.spawn().map_err(|why| format!("{}: {why}", server.command))?);
        let (output, input) =
            process.0.stdout.take().zip(process.0.stdin.take()).ok_or("it has no pipes")?;
        let transport =
            AsyncRwTransport::new(output, input).with_max_line_length(longest_line.max(1 << 20));
        let session = ().serve(transport).await.map_err(|why| {
            format!("{}; run `{}` by hand to see what it prints", with_causes(&why), server.command)
        })?;
        let secrets = passed.into_iter().map(|(_, value)| value).filter(|value| value.len() >= 8);
        Ok(Self { session, secrets: secrets.collect(), _process: process })
    }

    fn scrubbed(&self, text: String) -> String {
        self.secrets.iter().fold(text, |text, secret| text.replace(secret, "[secret]"))
    }
}

#[async_trait]
impl ToolServer for Client {
    async fn describe(&self, tool: &str) -> Result<ToolDescription, String> {
        let mut cursor = None;
        for _ in 0..MOST_PAGES {
            let request = rmcp::model::PaginatedRequestParams::default().with_cursor(cursor);
            let page =
                self.session.list_tools(Some(request)).await.map_err(|why| why.to_string())?;
            if let Some(found) = page.tools.iter().find(|found| found.name == tool) {
                return Ok(ToolDescription {
                    description: shorten(found.description.as_deref().unwrap_or_default(), 4000)
                        .into(),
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
        match result.structured_content {
            _ if result.is_error == Some(true) => Err(shorten(&text, 4000).into()),
            Some(value) if self.secrets.is_empty() => Ok(value),
            Some(value) => serde_json::from_str(&self.scrubbed(value.to_string()))
                .map_err(|why| why.to_string()),
            None => Ok(text.into()),
        }
    }
}
