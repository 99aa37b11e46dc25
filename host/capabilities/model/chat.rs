//! A chat and its reply, in no protocol's terms. Their JSON is in the digests and records of
//! journals.

use crate::gate::fault::Fault;
use crate::gate::{Gate, Permit};
use crate::rules::json;
use async_trait::async_trait;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::Value;

const MOST_TOOLS: usize = 128;
const LARGEST_SCHEMA: usize = 64 << 10;
/// It is in the digests that journals hold, so it stays as it is.
const LONGEST_ANSWER: u32 = 1024;

#[async_trait]
pub trait ChatModel: Send + Sync {
    /// Gives one reply, no longer than the tokens that are left. The caller charges for it.
    async fn reply(&self, permit: Permit, gate: &Gate, chat: Chat) -> Result<Reply, Fault>;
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
    /// Why it is no answer, such as a refusal. Its tokens are spent all the same.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unusable: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub whole: Option<WholeTurn>,
}

/// A reply as its server wrote it, with the reasoning and signatures that the server wants back.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WholeTurn {
    /// A message of chat completions.
    Message(Value),
    /// The output of the Responses API.
    Items(Vec<Value>),
    /// The content of one of Anthropic's messages.
    Blocks(Vec<Value>),
}

/// Why a server stopped writing.
#[derive(Debug, PartialEq)]
pub enum StopReason {
    Finished,
    /// The reply met its cap, or the end of the model's context.
    Length,
    /// The model or a filter would not answer. It has any words that came with that.
    Refusal(String),
    Other(String),
}

/// What a request asks for beside its chat.
pub struct RequestOptions {
    pub reply_tokens: u64,
    /// Whether to ask for the conversation to be cached, where that takes asking.
    pub is_cached: bool,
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
    #[serde(skip)]
    pub kind: ChatKind,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum ChatKind {
    /// A program's. It is sent as it is.
    #[default]
    Program,
    /// The host's own. A model may need more than `max_tokens` to reason its way to a short answer.
    Question,
    /// The generalist's, whose older results give way where the context is full.
    LongWay,
}

impl Chat {
    /// A fresh context with one question in it.
    pub fn question(system: &str, text: String) -> Self {
        Self {
            system: Some(system.into()),
            messages: vec![Message::User(text)],
            max_tokens: Some(LONGEST_ANSWER),
            kind: ChatKind::Question,
            ..Self::default()
        }
    }

    /// The cap that a guest has put on the reply.
    pub(super) fn guests_cap(&self) -> Option<u64> {
        if self.kind == ChatKind::Question {
            return None;
        }
        self.max_tokens.map(u64::from)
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

/// Nothing, for a value that is no array.
pub(super) fn items_of(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Servers parse the history again, and reject the whole request over one bad call.
pub(super) fn valid_arguments(arguments: &str) -> &str {
    let is_json = serde_json::from_str::<IgnoredAny>(arguments).is_ok();
    if is_json { arguments } else { "{}" }
}

pub(super) fn text_of(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}
