//! OpenAI's chat completions, which most other servers speak.

use super::chat::{
    Chat, Message, Reply, RequestOptions, StopReason, ToolCall, WholeTurn, items_of, sum_of,
    text_of, valid_arguments,
};
use crate::store::endpoint::Endpoint;
use serde_json::{Map, Value, json};

pub fn request(endpoint: &Endpoint, chat: &Chat, options: &RequestOptions) -> Value {
    let mut messages = Vec::new();
    if let Some(text) = &chat.system {
        messages.push(json!({ "role": "system", "content": text }));
    }
    messages.extend(chat.messages.iter().map(message));
    let mut request = json!({ "model": endpoint.name, "messages": messages });

    if endpoint.wants_max_completion_tokens() {
        request["max_completion_tokens"] = options.reply_tokens.into();
    } else {
        request["max_tokens"] = options.reply_tokens.into();
    }
    if let Some(effort) = &endpoint.effort {
        request["reasoning_effort"] = json!(effort);
    }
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
        Message::Assistant(reply) => earlier_reply(reply),
    }
}

/// All that the server added stays where it was, such as DeepSeek's `reasoning_content` in the
/// message and Gemini's `extra_content` in a call.
fn earlier_reply(reply: &Reply) -> Value {
    let whole = match &reply.whole {
        Some(WholeTurn::Message(whole)) => whole,
        _ => &Value::Null,
    };
    let mut message = fields_of(whole);
    message["role"] = "assistant".into();
    if message["content"].is_null() {
        message["content"] = reply.text.as_str().into();
    }
    let mut calls = Vec::new();
    for (index, ToolCall { id, name, arguments }) in reply.calls.iter().enumerate() {
        let mut call = fields_of(&whole["tool_calls"][index]);
        call["id"] = json!(id);
        call["type"] = "function".into();
        call["function"] = fields_of(&call["function"]);
        call["function"]["name"] = json!(name);
        call["function"]["arguments"] = valid_arguments(arguments).into();
        calls.push(call);
    }
    if !calls.is_empty() {
        message["tool_calls"] = calls.into();
    }
    message
}

/// An object, less its empty fields. Servers write those, and do not all take them back.
fn fields_of(value: &Value) -> Value {
    let mut fields: Map<String, Value> = value.as_object().cloned().unwrap_or_default();
    fields.retain(|_, field| !field.is_null() && *field != json!([]));
    fields.into()
}

pub fn reply(answer: &Value) -> Option<(Reply, StopReason)> {
    let choice = &answer["choices"][0];
    let message = &choice["message"];
    let mut stop = stop_reason(choice["finish_reason"].as_str().unwrap_or_default());
    if !message.is_object() && stop == StopReason::Finished {
        return None;
    }

    let mut text = text_of(&message["content"]);
    let mut refusal = text_of(&message["refusal"]);
    for part in items_of(&message["content"]) {
        match part["type"].as_str() {
            Some("text") => text += &text_of(&part["text"]),
            Some("refusal") => refusal += &text_of(&part["refusal"]),
            _ => {}
        }
    }
    if !refusal.is_empty() {
        stop = StopReason::Refusal(refusal);
    }

    let mut calls = Vec::new();
    for (index, call) in items_of(&message["tool_calls"]).iter().enumerate() {
        let id = call["id"].as_str().filter(|id| !id.is_empty());
        calls.push(ToolCall {
            id: id.map_or_else(|| format!("call_{index}"), str::to_owned),
            name: text_of(&call["function"]["name"]),
            arguments: match &call["function"]["arguments"] {
                Value::String(text) => text.clone(),
                other => other.to_string(),
            },
        });
    }
    let in_parts = sum_of(&answer["usage"], &["prompt_tokens", "completion_tokens"]);
    let in_total = sum_of(&answer["usage"], &["total_tokens"]);
    let whole = Some(WholeTurn::Message(message.clone()));
    Some((Reply { text, calls, tokens: in_parts.max(in_total), unusable: None, whole }, stop))
}

/// Servers have words of their own for a good ending, so only the known bad ones are picked out.
fn stop_reason(finish_reason: &str) -> StopReason {
    match finish_reason {
        "length" | "model_length" => StopReason::Length,
        // Gemini puts the filter's name after it.
        reason if reason.starts_with("content_filter") => StopReason::Refusal(reason.into()),
        "error" | "abort" | "insufficient_system_resource" => {
            StopReason::Other(finish_reason.into())
        }
        _ => StopReason::Finished,
    }
}
