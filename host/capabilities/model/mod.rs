//! `model`: the operator's model, over the OpenAI or the Anthropic protocol.

mod anthropic;
mod calls;
mod chat;
mod live;
mod openai;
pub mod review;
mod scripted;
pub mod yes_or_no;

pub use calls::Model;
pub use chat::{Chat, ChatModel, Message, Reply, Tool, ToolCall, check_tool_count, parse_schema};
pub use live::LiveModel;
pub use scripted::{ModelReply, ScriptedModel};
