//! `model`: the operator's model, over OpenAI's two protocols or Anthropic's.

mod anthropic;
mod calls;
mod chat;
mod complaint;
mod completions;
mod context;
mod earlier_turns;
mod live;
pub mod ollama;
mod responses;
pub mod review;
mod scripted;
mod server;
mod terms;
pub mod yes_or_no;

pub use calls::Model;
pub use chat::{
    Chat, ChatKind, ChatModel, Message, Reply, Tool, ToolCall, check_tool_count, parse_schema,
};
pub use live::LiveModel;
pub use scripted::{ModelReply, ScriptedModel};
pub use server::ModelServer;
