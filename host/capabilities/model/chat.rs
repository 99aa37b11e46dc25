//! A chat and its reply, in no protocol's terms. Their JSON is in the digests and records of
//! journals.

use crate::gate::Permit;
use crate::gate::budget::Budget;
use crate::gate::fault::Fault;
use crate::rules::json;
use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::sync::Arc;

const MOST_TOOLS: usize = 128;
const LARGEST_SCHEMA: usize = 64 << 10;

#[async_trait]
pub trait ChatModel: Send + Sync {
    /// Gives one reply, no longer than the tokens that are left. The caller charges for it.
    async fn reply(
        &self,
        permit: Permit,
        chat: &Chat,
        budget: &Arc<Budget>,
    ) -> Result<Reply, Fault>;
}

#[derive(Debug, Clone, Serialize)]
pub struct Tool {
    pub name: String,
    pub description: String,
    pub parameters: Value,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    pub arguments: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Reply {
    pub text: String,
    pub calls: Vec<ToolCall>,
    pub tokens: u64,
}

#[derive(Debug, Clone, Serialize)]
pub enum Message {
    User(String),
    Assistant(Reply),
    Tool { id: String, text: String },
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct Chat {
    pub system: Option<String>,
    pub messages: Vec<Message>,
    pub tools: Vec<Tool>,
    pub reply_schema: Option<Value>,
    pub max_tokens: Option<u32>,
}

impl Chat {
    /// A fresh context with one question in it.
    pub fn question(system: &str, text: String, max_tokens: u32) -> Self {
        Self {
            system: Some(system.into()),
            messages: vec![Message::User(text)],
            max_tokens: Some(max_tokens),
            ..Self::default()
        }
    }
}

pub fn check_tool_count(count: usize) -> Result<(), Fault> {
    if count > MOST_TOOLS {
        let why = format!("a request has more than the limit of {MOST_TOOLS} tools");
        return Err(Fault::Failed(why));
    }
    Ok(())
}

/// Reads a guest's schema for a tool's arguments, or for the reply.
pub fn parse_schema(text: &str) -> Result<Value, Fault> {
    if text.len() > LARGEST_SCHEMA {
        return Err(Fault::failed("a schema for the model is larger than the limit of 64KiB"));
    }
    json::parse("a schema for the model", text).map_err(Fault::failed)
}

/// The sum of some counts in a server's report of its usage.
pub(super) fn sum_of(usage: &Value, keys: &[&str]) -> u64 {
    keys.iter().filter_map(|key| usage[key].as_u64()).fold(0, u64::saturating_add)
}

pub(super) fn text_of(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}
