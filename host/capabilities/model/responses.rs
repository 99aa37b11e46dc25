//! OpenAI's Responses API.

use super::chat::{
    Chat, Message, Reply, RequestOptions, StopReason, ToolCall, WholeTurn, items_of, sum_of,
    text_of, valid_arguments,
};
use crate::store::endpoint::Endpoint;
use serde_json::{Value, json};

/// A lower cap is refused.
const SMALLEST_CAP: u64 = 16;

pub fn request(endpoint: &Endpoint, chat: &Chat, options: &RequestOptions) -> Value {
    let input: Vec<Value> = chat.messages.iter().flat_map(items).collect();
    let mut request = json!({
        "model": endpoint.name,
        "input": input,
        "max_output_tokens": options.reply_tokens.max(SMALLEST_CAP),
        // The server would otherwise keep the conversation for a month.
        "store": false,
    });
    // So a model's reasoning must travel with the conversation. These older ones have none.
    if !endpoint.name.starts_with("gpt-4") && !endpoint.name.starts_with("gpt-3") {
        request["include"] = json!(["reasoning.encrypted_content"]);
    }
    if let Some(text) = &chat.system {
        request["instructions"] = json!(text);
    }
    if let Some(effort) = &endpoint.effort {
        request["reasoning"] = json!({ "effort": effort });
    }

    // A strict schema must require every property, which those of programs do not.
    let mut tools = Vec::new();
    for tool in &chat.tools {
        tools.push(json!({
            "type": "function",
            "name": tool.name,
            "description": tool.description,
            "parameters": tool.parameters,
            "strict": false,
        }));
    }
    if !tools.is_empty() {
        request["tools"] = tools.into();
    }
    if let Some(schema) = &chat.reply_schema {
        let format =
            json!({ "type": "json_schema", "name": "reply", "schema": schema, "strict": false });
        request["text"] = json!({ "format": format });
    }
    request
}

fn items(message: &Message) -> Vec<Value> {
    match message {
        Message::User(text) => vec![json!({ "role": "user", "content": text })],
        Message::Tool { id, text } => {
            vec![json!({ "type": "function_call_output", "call_id": id, "output": text })]
        }
        Message::Assistant(Reply { whole: Some(WholeTurn::Items(items)), .. }) => items.clone(),
        Message::Assistant(reply) => {
            let mut items = Vec::new();
            if !reply.text.is_empty() {
                items.push(json!({ "role": "assistant", "content": reply.text }));
            }
            for call in &reply.calls {
                items.push(json!({
                    "type": "function_call",
                    "call_id": call.id,
                    "name": call.name,
                    "arguments": valid_arguments(&call.arguments),
                }));
            }
            items
        }
    }
}

pub fn reply(answer: &Value) -> Option<(Reply, StopReason)> {
    let output = answer["output"].as_array()?;
    let tokens = sum_of(&answer["usage"], &["input_tokens", "output_tokens"]);
    let mut reply = Reply { tokens, ..Reply::default() };
    let mut refusal = None;
    for item in output {
        if item["type"] == "function_call" {
            reply.calls.push(ToolCall {
                id: text_of(&item["call_id"]),
                name: text_of(&item["name"]),
                arguments: text_of(&item["arguments"]),
            });
        }
        for part in items_of(&item["content"]) {
            match part["type"].as_str() {
                Some("output_text") => reply.text += &text_of(&part["text"]),
                Some("refusal") => refusal = Some(text_of(&part["refusal"])),
                _ => {}
            }
        }
    }
    // Reasoning that led to nothing is refused where it comes back.
    if output.last().is_some_and(|item| item["type"] != "reasoning") {
        reply.whole = Some(WholeTurn::Items(output.clone()));
    }
    Some((reply, refusal.map_or_else(|| stop_reason(answer), StopReason::Refusal)))
}

fn stop_reason(answer: &Value) -> StopReason {
    let reason = text_of(&answer["incomplete_details"]["reason"]);
    match answer["status"].as_str() {
        None | Some("completed") => StopReason::Finished,
        Some(_) if reason == "max_output_tokens" => StopReason::Length,
        Some(_) if reason == "content_filter" => StopReason::Refusal(reason),
        Some(status) => {
            let error = text_of(&answer["error"]["message"]);
            StopReason::Other(format!("{status}: {reason}{error}"))
        }
    }
}
