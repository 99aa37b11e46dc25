//! Small models, and servers with no tool support, write a call as text.

use crate::subharness::host::model::Tool;
use serde_json::{Value, json};

const NAME_KEYS: [&str; 3] = ["name", "tool", "function"];
const ARGUMENT_KEYS: [&str; 3] = ["arguments", "parameters", "args"];

/// The name and arguments of the call that a reply spells out, if it does.
pub fn find(text: &str, tools: &[Tool], has_schema: bool) -> Option<(String, String)> {
    let objects = text.match_indices('{').take(20).filter_map(|(at, _)| {
        serde_json::Deserializer::from_str(&text[at..]).into_iter::<Value>().next()?.ok()
    });
    let call = |object: Value| {
        let name = NAME_KEYS.iter().find_map(|key| object[key].as_str())?.to_owned();
        Some(match ARGUMENT_KEYS.iter().find_map(|key| object.get(key))? {
            Value::String(arguments) => (name, arguments.clone()),
            arguments => (name, arguments.to_string()),
        })
    };
    objects.filter_map(call).next().or_else(|| bare_output(text, tools).filter(|_| has_schema))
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
