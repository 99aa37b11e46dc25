//! Servers that hold requests to a provider's rules. Each model reads `a`, reads `b`, and finishes.

use crate::fixture::*;
use serde_json::{Value, json};

pub const TOKEN: &str = "the-gateways-own-token";
/// A model that reasons says nothing under a lower cap.
const TOKENS_TO_REASON: u64 = 6000;

type Answer = Result<Value, String>;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Provider {
    OpenAi,
    Claude,
    Gemini,
    DeepSeek,
    Mistral,
}

impl Provider {
    pub const ALL: [Self; 5] =
        [Self::OpenAi, Self::Claude, Self::Gemini, Self::DeepSeek, Self::Mistral];

    pub fn server(self) -> Model {
        Model(Server::new(move |seen, _| {
            let request = serde_json::from_str(&seen.body).unwrap();
            let bearer = seen.headers.get("authorization").map(String::as_str);
            if bearer != Some(&format!("Bearer {TOKEN}")) {
                return Reply(401, Vec::new(), String::new());
            }
            match self.answer(&seen.path, &request) {
                Ok(answer) => Reply::ok(answer),
                Err(why) => {
                    Reply(400, Vec::new(), json!({ "error": { "message": why } }).to_string())
                }
            }
        }))
    }

    pub fn set_up(self, home: Fixture, server: &Server) -> Fixture {
        let home = home.env("SUBHARNESS_MODEL", &format!("{self:?}").to_lowercase());
        let url = server.url("/v1");
        if self == Self::Claude {
            return home.env("ANTHROPIC_BASE_URL", &url).env("ANTHROPIC_AUTH_TOKEN", TOKEN);
        }
        let api = if self == Self::OpenAi { "responses" } else { "" };
        home.env("OPENAI_BASE_URL", &url)
            .env("OPENAI_API_KEY", TOKEN)
            .env("SUBHARNESS_OPENAI_API", api)
    }

    pub fn answer(self, path: &str, request: &Value) -> Answer {
        check_arrays(&request["tools"])?;
        match (self, path) {
            (Self::OpenAi, "/v1/responses") => responses(request),
            (Self::Claude, "/v1/messages") => messages(request),
            (Self::OpenAi | Self::Claude, _) => Err("tools are not supported here".into()),
            (_, "/v1/chat/completions") => completions(self, request),
            _ => Err("no such path".into()),
        }
    }
}

fn require(holds: bool, otherwise: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn check_arrays(schema: &Value) -> Result<(), String> {
    let is_array = schema["type"] == "array" || list(&schema["type"]).contains(&json!("array"));
    require(!is_array || schema["items"].is_object(), "array schema missing items")?;
    let fields = schema.as_object().into_iter().flat_map(|object| object.values());
    fields.chain(list(schema)).try_for_each(check_arrays)
}

/// The model calls whichever tool it is offered first, if that is not the generalist's.
fn call_at(turn: usize, request: &Value) -> (String, Value) {
    let first = &request["tools"][0];
    if [&first["name"], &first["function"]["name"]].contains(&&json!("count_rows")) {
        return ("count_rows".into(), json!({ "file": "orders.csv" }));
    }
    match turn {
        0 => ("read".into(), json!({ "path": "a" })),
        1 => ("read".into(), json!({ "path": "b" })),
        _ => ("finish".into(), json!({ "output": [7] })),
    }
}

fn responses(request: &Value) -> Answer {
    require(request["store"] == false, "this organisation keeps no data")?;
    for tool in list(&request["tools"]) {
        require(tool["name"].is_string(), "missing required parameter: tools[0].name")?;
        require(tool["strict"] == false, "a strict schema must require every property")?;
    }
    let output_at = |turn: usize| {
        let (name, arguments) = call_at(turn, request);
        let mut reasoning =
            json!({ "type": "reasoning", "id": format!("rs_{turn}"), "summary": [] });
        if request["include"] == json!(["reasoning.encrypted_content"]) {
            reasoning["encrypted_content"] = format!("sealed {turn}").into();
        }
        let text = json!({ "type": "output_text", "text": "Looking.", "annotations": [] });
        [
            reasoning,
            json!({
                "type": "message", "id": format!("msg_{turn}"), "role": "assistant",
                "status": "completed", "phase": "commentary", "content": [text],
            }),
            json!({
                "type": "function_call", "id": format!("fc_{turn}"), "call_id": format!("call_{turn}"),
                "name": name, "arguments": arguments.to_string(),
            }),
        ]
    };
    let earlier = list(&request["input"])[1..].chunks(4);
    let next = earlier.len();
    for (turn, items) in earlier.enumerate() {
        require(items.starts_with(&output_at(turn)), "an item came without its reasoning item")?;
        require(items[0]["encrypted_content"].is_string(), "items are not persisted")?;
        let result = items.get(3).unwrap_or_default();
        require(result["type"] == "function_call_output", "no tool output found")?;
        require(result["call_id"] == items[2]["call_id"], "no tool call found for the output")?;
    }
    let usage = json!({ "input_tokens": 90, "output_tokens": 10 });
    if request["max_output_tokens"].as_u64() < Some(TOKENS_TO_REASON) {
        let details = json!({ "reason": "max_output_tokens" });
        return Ok(json!({ "status": "incomplete", "incomplete_details": details, "output": [] }));
    }
    Ok(json!({ "status": "completed", "output": output_at(next), "usage": usage }))
}

/// Thinking is signed for all that came before it. It may be left out of earlier turns, and not of
/// a conversation that has not changed.
fn messages(request: &Value) -> Answer {
    let messages = list(&request["messages"]);
    let thinking_after = |before: &[Value]| {
        let signed = json!([request["system"], request["tools"], before]).to_string();
        let signature = blake3::hash(signed.as_bytes()).to_string();
        json!({ "type": "thinking", "thinking": "Hm.", "signature": signature })
    };
    let is_shortened = request.to_string().contains("left out to make room");
    for (position, message) in messages.iter().enumerate() {
        let role = if position % 2 == 0 { "user" } else { "assistant" };
        require(message["role"] == role, "roles must alternate")?;
        let blocks = list(&message["content"]);
        require(!blocks.iter().any(|block| block["text"] == ""), "text blocks must be non-empty")?;
        if role == "user" || (is_shortened && blocks[0]["type"] != "thinking") {
            continue;
        }
        require(blocks[0]["type"] == "thinking", "expected `thinking`, but found `tool_use`")?;
        require(blocks[1]["data"] == "sealed", "`redacted_thinking` blocks cannot be modified")?;
        let is_signed = blocks[0] == thinking_after(&messages[..position]);
        require(is_signed, "Invalid `signature` in `thinking` block")?;
    }
    let usage = json!({ "input_tokens": 10, "cache_read_input_tokens": 80, "output_tokens": 10 });
    if request["max_tokens"].as_u64() < Some(TOKENS_TO_REASON) {
        return Ok(json!({ "content": [], "stop_reason": "max_tokens", "usage": usage }));
    }
    let (name, input) = call_at(messages.len() / 2, request);
    let content = json!([
        thinking_after(messages),
        { "type": "redacted_thinking", "data": "sealed" },
        { "type": "text", "text": "" },
        { "type": "tool_use", "id": format!("toolu_{}", messages.len()), "name": name, "input": input },
    ]);
    Ok(json!({ "content": content, "stop_reason": "tool_use", "usage": usage }))
}

fn completions(provider: Provider, request: &Value) -> Answer {
    let message_at = |turn: usize| {
        let (name, arguments) = call_at(turn, request);
        let mut message = calls(&name, arguments);
        message["content"] = "".into();
        let thought = format!("thought {turn}");
        match provider {
            Provider::Gemini => {
                let extra = json!({ "google": { "thought_signature": thought } });
                message["tool_calls"][0]["extra_content"] = extra;
            }
            Provider::DeepSeek => message["reasoning_content"] = thought.into(),
            _ => {
                let text = |text: &str| json!({ "type": "text", "text": text });
                let thinking = json!({ "type": "thinking", "thinking": [text(&thought)] });
                message["content"] = json!([thinking, text("Looking.")]);
            }
        }
        message
    };
    let cap = request["max_tokens"].as_u64().unwrap();
    if provider == Provider::DeepSeek {
        require(cap <= 8192, "Invalid max_tokens value, the valid range is [1, 8192]")?;
    }
    let mut next = 0;
    for message in list(&request["messages"]).iter().filter(|one| one["role"] == "assistant") {
        require(*message == message_at(next), "an earlier turn must be passed back whole")?;
        next += 1;
    }
    let mut choice = json!({ "message": message_at(next), "finish_reason": "tool_calls" });
    if cap < TOKENS_TO_REASON {
        choice = json!({ "message": says(""), "finish_reason": "length" });
    }
    Ok(json!({ "choices": [choice], "usage": { "total_tokens": 100 } }))
}
