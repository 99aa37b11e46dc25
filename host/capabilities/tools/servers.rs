//! Where a call to an outside tool goes: to a real server, or to a saved case's results.

use super::mcp_client::McpClient;
use crate::capabilities::scripted::ScriptedResults;
use crate::capabilities::web::Clients;
use crate::gate::Permit;
use crate::gate::budget::Budget;
use crate::gate::fault::Fault;
use crate::rules::json::compact_size;
use crate::rules::limits::Limit;
use crate::store::settings::Settings;
use crate::store::tool_servers::{ToolDescription, ToolServer};
use async_trait::async_trait;
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;
use std::sync::Arc;
use tokio::sync::Mutex;

#[async_trait]
pub trait Servers: Send + Sync {
    async fn describe(
        &self,
        permit: Permit,
        budget: &Budget,
        server: &str,
        tool: &str,
    ) -> Result<ToolDescription, Fault>;

    async fn call(
        &self,
        permit: Permit,
        budget: &Budget,
        server: &str,
        tool: &str,
        arguments: Map<String, Value>,
    ) -> Result<Value, Fault>;
}

/// One run's servers. Each starts at its first use, and ends with the run.
pub struct LiveServers {
    settings: Arc<Settings>,
    clients: Arc<Clients>,
    started: Mutex<BTreeMap<String, Arc<dyn ToolServer>>>,
}

impl LiveServers {
    pub fn new(settings: Arc<Settings>, clients: Arc<Clients>) -> Self {
        Self { settings, clients, started: Mutex::default() }
    }

    async fn server(
        &self,
        permit: &Permit,
        budget: &Budget,
        name: &str,
    ) -> Result<Arc<dyn ToolServer>, Fault> {
        let mut started = self.started.lock().await;
        if let Some(server) = self.settings.tools.get(name).or(started.get(name)) {
            return Ok(server.clone());
        }
        let Some(configured) = self.settings.mcp.get(name) else {
            let why = format!("there is no server `{name}`; add [mcp.{name}] to the config file");
            return Err(Fault::Failed(why));
        };
        let longest = budget.limits().size(Limit::Response).max(1 << 20);
        let client = McpClient::start(permit, configured, &self.settings, &self.clients, longest)
            .await
            .map_err(|why| Fault::Failed(format!("the server {name} did not start: {why}")))?;
        let server: Arc<dyn ToolServer> = Arc::new(client);
        started.insert(name.to_owned(), server.clone());
        Ok(server)
    }
}

#[async_trait]
impl Servers for LiveServers {
    async fn describe(
        &self,
        permit: Permit,
        budget: &Budget,
        server: &str,
        tool: &str,
    ) -> Result<ToolDescription, Fault> {
        let server = self.server(&permit, budget, server).await?;
        server.describe(tool).await.map_err(Fault::Failed)
    }

    async fn call(
        &self,
        permit: Permit,
        budget: &Budget,
        server: &str,
        tool: &str,
        arguments: Map<String, Value>,
    ) -> Result<Value, Fault> {
        let server = self.server(&permit, budget, server).await?;
        let result = server.call(tool, arguments).await.map_err(Fault::Failed)?;
        budget.fit(Limit::Response, compact_size(&result))?;
        Ok(result)
    }
}

pub struct ScriptedServers(pub ScriptedResults);

#[async_trait]
impl Servers for ScriptedServers {
    async fn describe(
        &self,
        _: Permit,
        _: &Budget,
        _: &str,
        _: &str,
    ) -> Result<ToolDescription, Fault> {
        Ok(ToolDescription { description: String::new(), parameters: json!({ "type": "object" }) })
    }

    async fn call(
        &self,
        _: Permit,
        _: &Budget,
        server: &str,
        tool: &str,
        _: Map<String, Value>,
    ) -> Result<Value, Fault> {
        self.0.next(&format!("mcp:{server}/{tool}"))
    }
}
