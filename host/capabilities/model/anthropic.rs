//! Anthropic's messages.

use super::chat::{
    Chat, Message, Reply, RequestOptions, StopReason, ToolCall, WholeTurn, sum_of, text_of,
};
use crate::rules::json;
use crate::store::endpoint::Endpoint;
use serde_json::{Map, Value, json};

pub const VERSION: &str = "2023-06-01";
const COUNTED: [&str; 4] =
    ["input_tokens", "output_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];

#[derive(serde::Serialize)]
struct Turn {
    role: &'static str,
    content: Vec<Value>,
}

pub fn request(endpoint: &Endpoint, chat: &Chat, options: &RequestOptions) -> Value {
    let mut turns: Vec<Turn> = Vec::new();
    for message in &chat.messages {
        let turn = turn_of(message);
        if turn.content.is_empty() {
            continue;
        }
        match turns.last_mut() {
            // The results of one turn's calls must arrive in one message.
            Some(last) if last.role == turn.role => last.content.extend(turn.content),
            _ => turns.push(turn),
        }
    }
    let mut request = json!({ "model": endpoint.name, "messages": turns });
    request["max_tokens"] = options.reply_tokens.into();
    if let Some(effort) = &endpoint.effort {
        request["output_config"] = json!({ "effort": effort });
    }
    if options.is_cached {
        request["cache_control"] = json!({ "type": "ephemeral" });
    }

    let mut system: Vec<String> = chat.system.iter().cloned().collect();
    if let Some(schema) = &chat.reply_schema {
        system.push(format!("Reply with only a JSON value that fits this schema: {schema}"));
    }
    if !system.is_empty() {
        request["system"] = system.join("\n\n").into();
    }

    let mut tools = Vec::new();
    for tool in &chat.tools {
        tools.push(json!({
            "name": tool.name,
            "description": tool.description,
            "input_schema": tool.parameters,
        }));
    }
    if !tools.is_empty() {
        request["tools"] = tools.into();
    }
    request
}

fn turn_of(message: &Message) -> Turn {
    match message {
        Message::User(text) => Turn { role: "user", content: text_blocks(text) },
        Message::Tool { id, text } => {
            let result = json!({ "type": "tool_result", "tool_use_id": id, "content": text });
            Turn { role: "user", content: vec![result] }
        }
        Message::Assistant(Reply { whole: Some(WholeTurn::Blocks(blocks)), .. }) => {
            let mut content = blocks.clone();
            content.retain(|block| block["type"] != "text" || !is_blank(&text_of(&block["text"])));
            // Thinking that led to nothing is refused too.
            while content.last().is_some_and(|last| text_of(&last["type"]).ends_with("thinking")) {
                content.pop();
            }
            Turn { role: "assistant", content }
        }
        Message::Assistant(reply) => {
            let mut content = text_blocks(&reply.text);
            for ToolCall { id, name, arguments } in &reply.calls {
                // A server rejects the whole request over one input that is not an object.
                let input: Map<String, Value> =
                    json::parse("arguments", arguments).unwrap_or_default();
                content.push(json!({ "type": "tool_use", "id": id, "name": name, "input": input }));
            }
            Turn { role: "assistant", content }
        }
    }
}

/// A text block like this is refused, though a reply can have one.
fn is_blank(text: &str) -> bool {
    text.trim().is_empty()
}

fn text_blocks(text: &str) -> Vec<Value> {
    if is_blank(text) {
        return Vec::new();
    }
    vec![json!({ "type": "text", "text": text })]
}

pub fn reply(answer: &Value) -> Option<(Reply, StopReason)> {
    let mut reply = Reply { tokens: sum_of(&answer["usage"], &COUNTED), ..Reply::default() };
    let blocks = answer["content"].as_array()?;
    for block in blocks {
        match block["type"].as_str() {
            Some("text") => reply.text += &text_of(&block["text"]),
            Some("tool_use") => reply.calls.push(ToolCall {
                id: text_of(&block["id"]),
                name: text_of(&block["name"]),
                arguments: block["input"].to_string(),
            }),
            _ => {}
        }
    }
    reply.whole = Some(WholeTurn::Blocks(blocks.clone()));
    let stop = match answer["stop_reason"].as_str().unwrap_or_default() {
        "max_tokens" | "model_context_window_exceeded" => StopReason::Length,
        "refusal" => StopReason::Refusal(text_of(&answer["stop_details"]["explanation"])),
        reason @ ("pause_turn" | "schema_enforcement_failed") => StopReason::Other(reason.into()),
        _ => StopReason::Finished,
    };
    Some((reply, stop))
}
