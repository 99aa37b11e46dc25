//! Small models, and servers with no tool support, write a call as text.

use crate::subharness::host::model::Tool;
use serde::Deserialize;
use serde_json::{Value, json};

const NAME_KEYS: [&str; 3] = ["name", "tool", "function"];
const ARGUMENT_KEYS: [&str; 3] = ["arguments", "parameters", "args"];
const MOST_OBJECTS_TRIED: usize = 20;

/// The name and arguments of the call that a reply spells out, if it does.
pub fn find(text: &str, tools: &[Tool], has_schema: bool) -> Option<(String, String)> {
    // The first belt has neither tool, and its stored tasks took only JSON for a call.
    let is_lenient = tools.iter().any(|tool| tool.name == "search" || tool.name == "script");
    for (start, _) in text.match_indices('{').take(MOST_OBJECTS_TRIED) {
        if let Some(call) = object_at(&text[start..], is_lenient).and_then(call_in) {
            return Some(call);
        }
    }
    if has_schema { bare_output(text, tools) } else { None }
}

/// Some chat templates show the tools with Python's quotes, and their models answer in kind.
fn object_at(text: &str, is_lenient: bool) -> Option<Value> {
    match Value::deserialize(&mut serde_json::Deserializer::from_str(text)) {
        Ok(object) => Some(object),
        Err(_) if is_lenient => Value::deserialize(&mut json5::Deserializer::from_str(text)).ok(),
        Err(_) => None,
    }
}

fn call_in(object: Value) -> Option<(String, String)> {
    let name = NAME_KEYS.iter().find_map(|key| object[key].as_str())?.to_owned();
    match ARGUMENT_KEYS.iter().find_map(|key| object.get(key))? {
        Value::String(arguments) => Some((name, arguments.clone())),
        arguments => Some((name, arguments.to_string())),
    }
}

/// A reply that is nothing but JSON counts as `finish`, unless it could be a piece of a call.
fn bare_output(text: &str, tools: &[Tool]) -> Option<(String, String)> {
    let output: Value =
        serde_json::from_str(text.trim().trim_start_matches("```json").trim_matches('`')).ok()?;
    let object = output.as_object()?;
    let is_argument_of = |tool: &Tool, key: &String| {
        let parameters: Value = serde_json::from_str(&tool.parameters).unwrap_or_default();
        parameters["properties"].get(key).is_some()
    };
    let names_a_tool = |tool: &Tool| {
        object.contains_key(&tool.name) || NAME_KEYS.iter().any(|key| output[key] == *tool.name)
    };
    let is_call_like = tools
        .iter()
        .any(|tool| names_a_tool(tool) || object.keys().all(|key| is_argument_of(tool, key)));
    (!is_call_like && !object.contains_key("error"))
        .then(|| ("finish".into(), json!({ "output": output }).to_string()))
}
