//! Anthropic's messages.

use super::{Chat, Message, Reply, ToolCall, sum_of, text_of};
use crate::store::endpoint::Endpoint;
use serde_json::{Value, json};

pub const VERSION: &str = "2023-06-01";

pub fn request(endpoint: &Endpoint, chat: &Chat, longest: u64) -> Value {
    // The results of one turn's calls must arrive in one message.
    let mut turns: Vec<(&str, Vec<Value>)> = Vec::new();
    for (role, blocks) in chat.messages.iter().map(blocks).filter(|(_, blocks)| !blocks.is_empty())
    {
        match turns.last_mut() {
            Some((last, content)) if *last == role => content.extend(blocks),
            _ => turns.push((role, blocks)),
        }
    }
    let messages: Value =
        turns.iter().map(|(role, content)| json!({ "role": role, "content": content })).collect();
    let mut request =
        json!({ "model": endpoint.name, "max_tokens": longest, "messages": messages });
    let shape = chat
        .reply_schema
        .iter()
        .map(|schema| format!("Reply with only a JSON value that fits this schema: {schema}"));
    let system: Vec<String> = chat.system.iter().cloned().chain(shape).collect();
    if !system.is_empty() {
        request["system"] = system.join("\n\n").into();
    }
    if !chat.tools.is_empty() {
        let tools = chat.tools.iter().map(|tool| json!({ "name": tool.name, "description": tool.description, "input_schema": tool.parameters }));
        request["tools"] = tools.collect();
    }
    request
}

fn blocks(message: &Message) -> (&'static str, Vec<Value>) {
    // An empty text block is refused.
    let text =
        |text: &str| (!text.trim().is_empty()).then(|| json!({ "type": "text", "text": text }));
    match message {
        Message::User(said) => ("user", text(said).into_iter().collect()),
        Message::Tool { id, text } => {
            ("user", vec![json!({ "type": "tool_result", "tool_use_id": id, "content": text })])
        }
        Message::Assistant(reply) => {
            let calls = reply.calls.iter().map(|call| {
                let input = crate::rules::json::parse("arguments", &call.arguments).ok().filter(Value::is_object);
                json!({ "type": "tool_use", "id": call.id, "name": call.name, "input": input.unwrap_or(json!({})) })
            });
            ("assistant", text(&reply.text).into_iter().chain(calls).collect())
        }
    }
}

pub fn reply(reply: &Value) -> Option<Reply> {
    let blocks = reply["content"].as_array()?;
    let of_type = |kind: &'static str| blocks.iter().filter(move |block| block["type"] == kind);
    let calls = of_type("tool_use").map(|block| ToolCall {
        id: text_of(&block["id"]),
        name: text_of(&block["name"]),
        arguments: block["input"].to_string(),
    });
    let counted =
        ["input_tokens", "output_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];
    Some(Reply {
        text: of_type("text").map(|block| text_of(&block["text"])).collect(),
        calls: calls.collect(),
        tokens: sum_of(&reply["usage"], &counted),
    })
}
