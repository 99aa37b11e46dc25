//! `subharness:host/model`.

use crate::capabilities::model::{
    Chat, ChatKind, Message, Reply, Tool, ToolCall, check_tool_count, parse_schema,
};
use crate::gate::fault::Fault;
use crate::wasm::bindings::model;
use crate::wasm::bindings::types::CallError;
use crate::wasm::guest::Guest;
use wasmtime::Result;

impl model::Host for Guest {
    async fn chat(&mut self, request: model::Request) -> Result<Result<model::Reply, CallError>> {
        let kind = if self.handover.is_some() { ChatKind::LongWay } else { ChatKind::Program };
        let reply = match chat_from_wit(request, kind) {
            Ok(chat) => self.capabilities.model.chat(&self.gate, chat).await,
            Err(fault) => Err(fault),
        };
        self.answer(reply.map(reply_to_wit))
    }
}

fn chat_from_wit(request: model::Request, kind: ChatKind) -> Result<Chat, Fault> {
    check_tool_count(request.tools.len())?;
    let mut chat = Chat {
        system: request.system,
        messages: request.messages.into_iter().map(message_from_wit).collect(),
        tools: Vec::new(),
        reply_schema: None,
        max_tokens: request.max_tokens,
        kind,
    };
    for model::Tool { name, description, parameters } in request.tools {
        chat.tools.push(Tool { name, description, parameters: parse_schema(&parameters)? });
    }
    if let Some(schema) = &request.reply_schema {
        chat.reply_schema = Some(parse_schema(schema)?);
    }
    Ok(chat)
}

fn message_from_wit(message: model::Message) -> Message {
    match message {
        model::Message::User(text) => Message::User(text),
        model::Message::Tool(model::ToolResult { id, text }) => Message::Tool { id, text },
        model::Message::Assistant(reply) => {
            let mut calls = Vec::new();
            for model::ToolCall { id, name, arguments } in reply.calls {
                calls.push(ToolCall { id, name, arguments });
            }
            Message::Assistant(Reply { text: reply.text, calls, ..Reply::default() })
        }
    }
}

fn reply_to_wit(reply: Reply) -> model::Reply {
    let mut calls = Vec::new();
    for ToolCall { id, name, arguments } in reply.calls {
        calls.push(model::ToolCall { id, name, arguments });
    }
    model::Reply { text: reply.text, calls }
}
