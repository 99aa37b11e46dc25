//! OpenAI's chat completions.

use super::chat::{Chat, Message, Reply, ToolCall, sum_of, text_of};
use crate::store::endpoint::Endpoint;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

pub fn request(endpoint: &Endpoint, chat: &Chat, longest: u64) -> Value {
    let mut messages = Vec::new();
    if let Some(text) = &chat.system {
        messages.push(json!({ "role": "system", "content": text }));
    }
    messages.extend(chat.messages.iter().map(message));
    let mut request = json!({ "model": endpoint.name, "messages": messages });

    // OpenAI's newer models refuse the old name, and some other servers ignore the new one.
    let server = endpoint.url.domain().unwrap_or_default();
    let is_openai = server == "api.openai.com" || server.ends_with(".azure.com");
    let limit = if is_openai { "max_completion_tokens" } else { "max_tokens" };
    request[limit] = longest.into();

    if !chat.tools.is_empty() {
        request["tools"] =
            chat.tools.iter().map(|tool| json!({ "type": "function", "function": tool })).collect();
    }
    if let Some(schema) = &chat.reply_schema {
        request["response_format"] =
            json!({ "type": "json_schema", "json_schema": { "name": "reply", "schema": schema } });
    }
    request
}

fn message(message: &Message) -> Value {
    match message {
        Message::User(text) => json!({ "role": "user", "content": text }),
        Message::Tool { id, text } => {
            json!({ "role": "tool", "tool_call_id": id, "content": text })
        }
        Message::Assistant(reply) => {
            let mut message = json!({ "role": "assistant", "content": reply.text });
            if !reply.calls.is_empty() {
                message["tool_calls"] = reply.calls.iter().map(earlier_call).collect();
            }
            message
        }
    }
}

fn earlier_call(call: &ToolCall) -> Value {
    // Servers parse the history again, and reject the whole request over one bad call.
    let is_json = serde_json::from_str::<IgnoredAny>(&call.arguments).is_ok();
    let arguments = if is_json { &call.arguments } else { "{}" };
    json!({
        "id": call.id,
        "type": "function",
        "function": { "name": call.name, "arguments": arguments },
    })
}

pub fn reply(answer: &Value) -> Option<Reply> {
    let message = &answer["choices"][0]["message"];
    if !message.is_object() {
        return None;
    }
    let mut calls = Vec::new();
    for (index, call) in message["tool_calls"].as_array().into_iter().flatten().enumerate() {
        calls.push(ToolCall {
            id: call["id"].as_str().map_or_else(|| format!("call_{index}"), str::to_owned),
            name: text_of(&call["function"]["name"]),
            arguments: match &call["function"]["arguments"] {
                Value::String(text) => text.clone(),
                other => other.to_string(),
            },
        });
    }
    let in_parts = sum_of(&answer["usage"], &["prompt_tokens", "completion_tokens"]);
    let in_total = sum_of(&answer["usage"], &["total_tokens"]);
    Some(Reply { text: text_of(&message["content"]), calls, tokens: in_parts.max(in_total) })
}
