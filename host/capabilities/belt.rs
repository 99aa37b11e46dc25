//! The generalist's tools. Each is offered only where the program's ceiling reaches it, and each
//! goes through the program's own gate.

use super::belt_tool::{BeltTool, LONGEST_ANSWER};
use super::model::Tool;
use super::script::ScriptTool;
use super::tools::{Tools, belt_names};
use crate::gate::fault::Fault;
use crate::gate::{Gate, out_of_reach};
use crate::rules::outcome::Halt;
use crate::rules::text::shorten_middle;
use serde_json::Value;

/// Room for what a tool says after a piece of full length, such as where to read on.
const ROOM_FOR_A_NOTE: usize = 200;

/// A stored task replays only while each use of a tool makes the calls that it made then. So a
/// change to those calls needs a new edition, and a change of words does not.
pub enum Edition {
    First,
    Current {
        script: Option<ScriptTool>,
    },
    /// A mender has these tools, and none of a program's.
    Mending(Vec<Box<dyn BeltTool + Send>>),
}

impl Edition {
    pub fn script(&self) -> Option<&ScriptTool> {
        match self {
            Self::First | Self::Mending(_) => None,
            Self::Current { script } => script.as_ref(),
        }
    }
}

pub struct Belt<'a> {
    own: Vec<&'a dyn BeltTool>,
    outside: &'a Tools,
}

impl<'a> Belt<'a> {
    pub fn new(own: Vec<&'a dyn BeltTool>, outside: &'a Tools) -> Self {
        Self { own, outside }
    }

    fn find(&self, gate: &Gate, name: &str) -> Option<&'a dyn BeltTool> {
        let tool = self.own.iter().find(|tool| tool.spec().name == name)?;
        tool.is_offered(gate.whitelist()).then_some(*tool)
    }

    /// Whether one of the host's own tools has this name, and is on offer.
    pub fn offers(&self, gate: &Gate, name: &str) -> bool {
        self.find(gate, name).is_some()
    }

    /// Every tool on offer, as the model is told of it.
    pub async fn list(&self, gate: &Gate) -> Result<Vec<Tool>, Halt> {
        let mut tools = Vec::new();
        for tool in &self.own {
            if tool.is_offered(gate.whitelist()) {
                tools.push(Tool {
                    name: tool.spec().name.into(),
                    description: tool.description(gate.whitelist()),
                    parameters: tool.parameters(),
                });
            }
        }
        for named in belt_names(gate.whitelist()) {
            match self.outside.describe(gate, named.server, named.tool).await {
                Ok(found) => tools.push(Tool {
                    name: named.name,
                    description: found.description,
                    parameters: found.parameters,
                }),
                Err(Fault::Halt(halt)) => return Err(halt),
                // The journal says why it is not on offer.
                Err(_) => {}
            }
        }
        Ok(tools)
    }

    pub async fn call(&self, gate: &Gate, name: &str, arguments: &str) -> Result<String, Fault> {
        if let Some(named) = belt_names(gate.whitelist()).iter().find(|named| named.name == name) {
            let answer = match self.outside.call(gate, named.server, named.tool, arguments).await? {
                Value::String(text) => text,
                other => other.to_string(),
            };
            return Ok(shorten_middle(&answer, LONGEST_ANSWER).into());
        }
        let Some(tool) = self.find(gate, name) else {
            return Err(out_of_reach::deny_unknown_tool(gate, name));
        };
        let arguments = tool.read_arguments(arguments)?;
        let answer = tool.use_tool(gate, &arguments).await?;
        Ok(shorten_middle(&answer, LONGEST_ANSWER + ROOM_FOR_A_NOTE).into())
    }
}
