//! Describing and calling an outside tool.

use super::servers::Servers;
use crate::capabilities::bounds::at_most;
use crate::capabilities::files::Files;
use crate::gate::Gate;
use crate::gate::fault::Fault;
use crate::rules::call::Call;
use crate::rules::ceiling::Whitelist;
use crate::rules::entry::Entry;
use crate::rules::json;
use crate::rules::limits::Limit;
use crate::rules::text::start_of;
use crate::store::tool_servers::ToolDescription;
use serde_json::{Map, Value, json};

const LONGEST_NAME: usize = 256;
/// How much of a call's arguments a person is shown, and the journal keeps.
const SHOWN_ARGUMENTS: usize = 20_000;
/// Model servers take no longer name for a tool.
const LONGEST_BELT_NAME: usize = 64;

pub struct Tools {
    servers: Box<dyn Servers>,
    files: Files,
}

impl Tools {
    pub fn new(servers: Box<dyn Servers>, files: Files) -> Self {
        Self { servers, files }
    }

    pub async fn describe(
        &self,
        gate: &Gate,
        server: &str,
        tool: &str,
    ) -> Result<ToolDescription, Fault> {
        let call = Call::Describe { server: server.into(), tool: tool.into() };
        gate.pass(call, |permit| self.servers.describe(permit, gate.budget(), server, tool)).await
    }

    /// `arguments` is a JSON object.
    pub async fn call(
        &self,
        gate: &Gate,
        server: &str,
        tool: &str,
        arguments: &str,
    ) -> Result<Value, Fault> {
        let budget = gate.budget();
        at_most("the tool's name", &format!("{server}/{tool}"), LONGEST_NAME)?;
        budget.fit(Limit::Response, arguments.len())?;
        let arguments: Map<String, Value> =
            json::parse("the arguments", arguments).map_err(Fault::failed)?;
        // The person is shown what will be sent, which has no repeated key or padding.
        let sent = json!(arguments).to_string();
        let call = Call::Tool {
            server: server.into(),
            tool: tool.into(),
            arguments: start_of(sent.as_bytes(), SHOWN_ARGUMENTS),
            digest: gate.digest(&[sent.as_bytes()]),
        };
        let effect = |permit| self.servers.call(permit, budget, server, tool, arguments);
        self.files.lend(gate, gate.pass(call, effect)).await
    }
}

/// An `mcp:` entry as one of the generalist's tools.
pub struct BeltName<'a> {
    /// One that model servers accept, and that no other tool has.
    pub name: String,
    pub server: &'a str,
    pub tool: &'a str,
}

pub fn belt_names(whitelist: &Whitelist) -> Vec<BeltName<'_>> {
    let mut names = Vec::new();
    for entry in whitelist.entries() {
        let Entry::Mcp(server, tool) = entry else { continue };
        let numbered = format!("mcp{}_{server}_{tool}", names.len() + 1);
        let mut name = numbered.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        name.truncate(LONGEST_BELT_NAME);
        names.push(BeltName { name, server, tool });
    }
    names
}
