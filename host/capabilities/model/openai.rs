//! OpenAI's chat completions.

use super::{Chat, Message, Reply, ToolCall, sum_of, text_of};
use crate::store::endpoint::Endpoint;
use serde_json::{Value, json};

pub fn request(endpoint: &Endpoint, chat: &Chat, longest: u64) -> Value {
    let system = chat.system.iter().map(|text| json!({ "role": "system", "content": text }));
    let messages: Vec<Value> = system.chain(chat.messages.iter().map(message)).collect();
    let mut request = json!({ "model": endpoint.name, "messages": messages });
    // OpenAI's newer models refuse the old name, and some other servers ignore the new one.
    let is_openai = endpoint
        .url
        .domain()
        .is_some_and(|name| name == "api.openai.com" || name.ends_with(".azure.com"));
    request[if is_openai { "max_completion_tokens" } else { "max_tokens" }] = longest.into();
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
        Message::Assistant(reply) if reply.calls.is_empty() => {
            json!({ "role": "assistant", "content": reply.text })
        }
        Message::Assistant(reply) => {
            let calls = reply.calls.iter().map(|call| {
                // Servers parse the history again, and reject the whole request over one bad call.
                let is_json = serde_json::from_str::<serde::de::IgnoredAny>(&call.arguments).is_ok();
                let arguments = if is_json { &call.arguments } else { "{}" };
                json!({ "id": call.id, "type": "function", "function": { "name": call.name, "arguments": arguments } })
            });
            json!({ "role": "assistant", "content": reply.text, "tool_calls": calls.collect::<Value>() })
        }
    }
}

pub fn reply(reply: &Value) -> Option<Reply> {
    let message = Some(&reply["choices"][0]["message"]).filter(|message| message.is_object())?;
    let calls =
        message["tool_calls"].as_array().into_iter().flatten().enumerate().map(|(index, call)| {
            ToolCall {
                id: call["id"].as_str().map_or_else(|| format!("call_{index}"), str::to_owned),
                name: text_of(&call["function"]["name"]),
                arguments: match &call["function"]["arguments"] {
                    Value::String(text) => text.clone(),
                    other => other.to_string(),
                },
            }
        });
    let tokens = sum_of(&reply["usage"], &["prompt_tokens", "completion_tokens"])
        .max(sum_of(&reply["usage"], &["total_tokens"]));
    Some(Reply { text: text_of(&message["content"]), calls: calls.collect(), tokens })
}
