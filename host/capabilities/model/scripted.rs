//! The model as a saved case has it.

use super::chat::{Chat, ChatModel, Reply, ToolCall};
use crate::capabilities::scripted::no_reply_left;
use crate::gate::fault::Fault;
use crate::gate::{Gate, Permit};
use crate::system::threads::lock;
use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::VecDeque;
use std::sync::Mutex;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected text, or an object with `calls`")]
pub enum ModelReply {
    Text(String),
    Calls {
        #[serde(default)]
        text: String,
        calls: Vec<ModelCall>,
    },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ModelCall {
    name: String,
    /// A string goes as it is, so that a malformed call can be scripted.
    arguments: Value,
}

impl ModelReply {
    /// From the answer that a journal has for a model call.
    pub fn from_recorded(answer: Value) -> Option<Self> {
        let reply: Reply = serde_json::from_value(answer).ok()?;
        if reply.unusable.is_some() {
            return None;
        }
        if reply.calls.is_empty() {
            return Some(Self::Text(reply.text));
        }
        let mut calls = Vec::new();
        for call in reply.calls {
            calls.push(ModelCall { name: call.name, arguments: call.arguments.into() });
        }
        Some(Self::Calls { text: reply.text, calls })
    }

    fn into_reply(self) -> Reply {
        let (text, scripted) = match self {
            Self::Text(text) => (text, Vec::new()),
            Self::Calls { text, calls } => (text, calls),
        };
        let mut calls = Vec::new();
        for (id, call) in scripted.into_iter().enumerate() {
            let arguments = match call.arguments {
                Value::String(text) => text,
                other => other.to_string(),
            };
            calls.push(ToolCall { id: id.to_string(), name: call.name, arguments });
        }
        Reply { text, calls, ..Reply::default() }
    }
}

pub struct ScriptedModel(pub Mutex<VecDeque<ModelReply>>);

#[async_trait]
impl ChatModel for ScriptedModel {
    async fn reply(&self, _: Permit, _: &Gate, _: Chat) -> Result<Reply, Fault> {
        let next = lock(&self.0).pop_front();
        next.map(ModelReply::into_reply).ok_or_else(|| no_reply_left("the model"))
    }
}
