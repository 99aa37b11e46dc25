//! Asking the operator's servers what the tools of a whitelist take, for a script's author.

use super::services::Services;
use crate::capabilities::files::Files;
use crate::capabilities::tools::Tools;
use crate::gate::Gatekeeper;
use crate::gate::fault::Fault;
use crate::rules::ceiling::Whitelist;
use crate::rules::entry::Entry;
use crate::rules::limits::{Limit, Limits};
use crate::store::tool_servers::ToolDescription;

/// For all the servers together.
const TIME_MS: u64 = 30_000;

/// A tool that an `mcp:` entry names.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct OutsideTool {
    /// Its server's name in the settings.
    pub server: String,
    /// Its own name.
    pub tool: String,
    /// What its server says of it, or why that is not known.
    pub described: Result<ToolDescription, String>,
}

pub async fn describe_all(services: &Services, whitelist: &Whitelist) -> Vec<OutsideTool> {
    let limits = Limits::default().with(Limit::Time, TIME_MS);
    let gate = Gatekeeper::operators_gate(whitelist.clone(), limits);
    let tools = Tools::new(services.connections.tool_servers(), Files::new(None));
    let mut all = Vec::new();
    for entry in whitelist.entries() {
        let Entry::Mcp(server, tool) = entry else { continue };
        let answer = gate.budget().within(tools.describe(&gate, server, tool)).await;
        let described = answer.unwrap_or_else(|halt| Err(halt.into())).map_err(Fault::explain);
        all.push(OutsideTool { server: server.clone(), tool: tool.clone(), described });
    }
    all
}
