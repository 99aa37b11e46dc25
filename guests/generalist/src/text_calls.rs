//! Small models, and servers with no tool support, write a call as text.

use crate::subharness::host::model::Tool;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use std::collections::BTreeMap;

const NAME_KEYS: [&str; 3] = ["name", "tool", "function"];
const ARGUMENT_KEYS: [&str; 3] = ["arguments", "parameters", "args"];
/// These change nothing, so it does no harm that they were written before any result was known.
const LOOKS: [&str; 2] = ["read", "search"];
const MOST_OBJECTS_TRIED: usize = 20;
/// What may follow a backslash in JSON5 with the meaning that it has in Python.
const KNOWN_ESCAPES: &str = "\\'\"/bfnrtux";
/// An integer with more digits may not fit in 64 bits.
const MOST_EXACT_DIGITS: usize = 18;

/// Its values stay as the model wrote them, since parsing would round a large integer.
type Object = BTreeMap<String, Box<RawValue>>;

#[derive(PartialEq)]
pub struct TextCall {
    pub name: String,
    pub arguments: String,
}

pub struct TextCalls {
    /// The first call, and the looks that come straight after it.
    pub to_make: Vec<TextCall>,
    /// Whether the reply spells out only one call, well formed or not.
    pub is_alone: bool,
}

/// `None` if the reply spells out no call. A stored task of the first belt is read as it was then.
pub fn find(
    mut text: &str,
    tools: &[Tool],
    has_schema: bool,
    is_first_belt: bool,
) -> Option<TextCalls> {
    // A call that it only thought of is not one that it made.
    if !is_first_belt && let Some((_, after)) = text.split_once("</think>") {
        text = after;
    }
    let mut to_make = Vec::new();
    for (start, _) in text.match_indices('{').take(MOST_OBJECTS_TRIED) {
        let rest = &text[start..];
        let mut object = Object::deserialize(&mut serde_json::Deserializer::from_str(rest)).ok();
        if object.is_none() && !is_first_belt {
            object = python_literal(rest);
        }
        let Some(call) = object.and_then(call_in) else { continue };
        if to_make.is_empty() {
            if is_first_belt || calls_in(text) <= calls_in(&call.arguments) + 1 {
                return Some(TextCalls { to_make: vec![call], is_alone: true });
            }
        } else if !LOOKS.contains(&call.name.as_str()) || to_make.contains(&call) {
            break;
        }
        to_make.push(call);
    }
    if !to_make.is_empty() {
        return Some(TextCalls { to_make, is_alone: false });
    }
    let output = bare_output(text, tools).filter(|_| has_schema)?;
    let arguments = format!("{{\"output\": {output}}}");
    let finish = TextCall { name: "finish".into(), arguments };
    Some(TextCalls { to_make: vec![finish], is_alone: true })
}

fn calls_in(text: &str) -> usize {
    text.matches("\"arguments\"").count() + text.matches("'arguments'").count()
}

/// Some chat templates show the tools with Python's quotes, and their models answer in kind. A
/// text that might not come through unchanged is not read.
fn python_literal(text: &str) -> Option<Object> {
    let longest_number = text.split(|c: char| !c.is_ascii_digit()).map(str::len).max()?;
    if longest_number > MOST_EXACT_DIGITS || text.contains("NaN") || text.contains("Infinity") {
        return None;
    }
    // Python keeps the backslash of `\d`, which JSON5 would drop.
    let mut escaped = String::new();
    let mut follows_backslash = false;
    for character in text.chars() {
        if follows_backslash && !KNOWN_ESCAPES.contains(character) {
            escaped.push('\\');
        }
        follows_backslash = character == '\\' && !follows_backslash;
        escaped.push(character);
    }
    let value = Value::deserialize(&mut json5::Deserializer::from_str(&escaped)).ok()?;
    serde_json::from_str(&value.to_string()).ok()
}

fn call_in(object: Object) -> Option<TextCall> {
    let as_string = |value: &RawValue| serde_json::from_str::<String>(value.get()).ok();
    let name = NAME_KEYS.iter().find_map(|key| as_string(object.get(*key)?))?;
    let arguments = ARGUMENT_KEYS.iter().find_map(|key| object.get(*key))?;
    let arguments = as_string(arguments).unwrap_or_else(|| arguments.get().to_owned());
    Some(TextCall { name, arguments })
}

/// A reply that is nothing but JSON counts as `finish`, unless it could be a piece of a call.
fn bare_output<'a>(text: &'a str, tools: &[Tool]) -> Option<&'a str> {
    let json = text.trim().trim_start_matches("```json").trim_matches('`');
    let output: Value = serde_json::from_str(json).ok()?;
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
    (!is_call_like && !object.contains_key("error")).then_some(json)
}
