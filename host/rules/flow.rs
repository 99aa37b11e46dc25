//! A flow: steps in order, each of which may take part of the reply before it.

use super::error::{Error, Result};
use super::json::{Input, compact_size};
use super::keys::fold;
use super::text::{shorten, some_of, suggest};
use serde_json::{Map, Value};

/// An object with this as its only key is a placeholder for a part of the previous reply. Its
/// value is a JSON Pointer to that part.
const PREV: &str = "$prev";
const KEYS: [&str; 5] = ["subject", "input", "reply", "pass_for", "keep"];

/// A flow whose form has been checked.
#[derive(Debug, Clone)]
pub struct Flow {
    pub(crate) text: Input,
    pub(crate) steps: Vec<FlowStep>,
    pub(crate) only_last: bool,
}

#[derive(Debug, Clone)]
pub(crate) struct FlowStep {
    pub subject: String,
    pub input: Value,
    pub reply: bool,
    pub pass_for: Option<String>,
    pub keep: bool,
}

impl Flow {
    /// Reads an array of steps, or an object with `steps`, of at most `most_steps`.
    pub fn new(text: impl Into<Input>, most_steps: usize) -> Result<Self> {
        let text = text.into();
        super::json::refuse_rounding(text.text()).map_err(Error::invalid)?;
        let listed = listed_steps(text.value());
        if listed.is_empty() {
            return Err(Error::invalid("the flow has no steps")
                .with_help(r#"write it like [{"subject": "todo", "input": {}}]"#));
        }
        if listed.len() > most_steps {
            let count = listed.len();
            let message = format!("the flow has {count} steps, over the limit of {most_steps}");
            return Err(Error::invalid(message)
                .with_help("split it, or raise `flow_steps` in the config file"));
        }
        let mut steps = Vec::new();
        for (number, step) in listed.iter().enumerate() {
            let step = FlowStep::read(number, step).map_err(|why| {
                Error::invalid(why).with_help("correct that step; none has run").in_step(number)
            })?;
            steps.push(step);
        }
        Ok(Self { text, steps, only_last: false })
    }

    /// Whether every reply is left out of the steps' entries, and the last one is the answer's
    /// `reply`.
    pub fn only_last(self, only_last: bool) -> Self {
        Self { only_last, ..self }
    }
}

/// The steps as they were written. A flow of any other form has none.
fn listed_steps(flow: &Value) -> &[Value] {
    match flow {
        Value::Array(steps) => steps,
        Value::Object(keys) => match keys.iter().find(|(key, _)| fold(key) == "steps") {
            Some((_, Value::Array(steps))) => steps,
            _ => &[],
        },
        _ => &[],
    }
}

impl FlowStep {
    fn read(number: usize, step: &Value) -> Result<Self, String> {
        let fields = StepFields::new(number, step);
        let step = Self {
            subject: fields.subject()?,
            input: fields.input()?,
            pass_for: fields.pass_for()?,
            keep: fields.flag("keep")?,
            reply: fields.flag("reply")?,
        };
        fields.refuse_unknown_keys()?;
        for pointer in placeholders(&step.input) {
            check_placeholder(number, pointer)?;
        }
        Ok(step)
    }

    pub fn takes_previous(&self) -> bool {
        !placeholders(&self.input).is_empty()
    }

    /// The input, with each `$prev` replaced by that part of the previous reply.
    pub fn input_after(&self, previous: &Value) -> Result<Input> {
        let mut copied_bytes = 0;
        let filled = fill_placeholders(&self.input, previous, &mut copied_bytes)?;
        Input::parse("the input", filled.to_string())
    }
}

/// One step as it was written, with its keys folded and its nulls left out. Its errors name the
/// step, where those of a derived struct would name a line.
struct StepFields<'a> {
    number: usize,
    fields: Vec<(String, &'a Value)>,
}

impl<'a> StepFields<'a> {
    fn new(number: usize, step: &'a Value) -> Self {
        let mut fields = Vec::new();
        if let Value::Object(step) = step {
            for (key, value) in step {
                if !value.is_null() {
                    fields.push((fold(key), value));
                }
            }
        }
        Self { number, fields }
    }

    fn get(&self, wanted: &str) -> Option<&'a Value> {
        let (_, value) = self.fields.iter().find(|(key, _)| key == wanted)?;
        Some(value)
    }

    fn subject(&self) -> Result<String, String> {
        match self.get("subject") {
            Some(Value::String(subject)) if !subject.trim().is_empty() => {
                Ok(subject.trim().to_owned())
            }
            _ => Err(format!("step {} is missing subject", self.number)),
        }
    }

    fn input(&self) -> Result<Value, String> {
        match self.get("input") {
            Some(input) if input.is_object() => Ok(input.clone()),
            _ => Err(format!("step {}'s input is missing or not an object", self.number)),
        }
    }

    fn pass_for(&self) -> Result<Option<String>, String> {
        match self.get("pass_for") {
            None => Ok(None),
            Some(Value::String(audience)) => Ok(Some(audience.trim().to_owned())),
            Some(_) => Err(format!("step {}'s pass_for is not a string", self.number)),
        }
    }

    /// A flag that is left out is on.
    fn flag(&self, key: &str) -> Result<bool, String> {
        match self.get(key) {
            None => Ok(true),
            Some(Value::Bool(flag)) => Ok(*flag),
            Some(_) => Err(format!("step {}'s {key} is not a boolean", self.number)),
        }
    }

    fn refuse_unknown_keys(&self) -> Result<(), String> {
        let number = self.number;
        for (key, _) in &self.fields {
            if !KEYS.contains(&key.as_str()) {
                let key = shorten(key, 80);
                let suggestion = suggest(&key, &KEYS);
                return Err(format!("step {number} has the unknown key `{key}`; {suggestion}"));
            }
        }
        Ok(())
    }
}

/// The pointer, if this value is a placeholder.
fn as_placeholder(value: &Value) -> Option<&Value> {
    match value {
        Value::Object(keys) if keys.len() == 1 => keys.get(PREV),
        _ => None,
    }
}

/// The pointer of each placeholder in a value, in the order that they were written.
fn placeholders(value: &Value) -> Vec<&Value> {
    if let Some(pointer) = as_placeholder(value) {
        return vec![pointer];
    }
    match value {
        Value::Object(keys) => keys.values().flat_map(placeholders).collect(),
        Value::Array(items) => items.iter().flat_map(placeholders).collect(),
        _ => Vec::new(),
    }
}

fn check_placeholder(step_number: usize, pointer: &Value) -> Result<(), String> {
    if step_number == 0 {
        let placeholder = show_placeholder(pointer);
        return Err(format!("{placeholder} is in the first step, and no reply comes before it"));
    }
    if !pointer.as_str().is_some_and(|pointer| pointer.is_empty() || pointer.starts_with('/')) {
        let placeholder = show_placeholder(pointer);
        return Err(format!("{placeholder} is not a JSON Pointer, such as \"/items/0\""));
    }
    Ok(())
}

/// A part of the reply is put in as it is, and never searched for placeholders of its own.
fn fill_placeholders(value: &Value, previous: &Value, copied_bytes: &mut usize) -> Result<Value> {
    if let Some(pointer) = as_placeholder(value) {
        let part = part_of_reply(previous, pointer)?;
        // It is counted before it is copied, since many placeholders can each ask for a large part.
        *copied_bytes += compact_size(part);
        if *copied_bytes > Input::LARGEST {
            let message = "with each $prev filled in, the input is over the limit of 32MiB";
            return Err(Error::invalid(message));
        }
        return Ok(part.clone());
    }
    match value {
        Value::Object(keys) => {
            let mut filled = Map::new();
            for (key, value) in keys {
                filled.insert(key.clone(), fill_placeholders(value, previous, copied_bytes)?);
            }
            Ok(Value::Object(filled))
        }
        Value::Array(items) => {
            items.iter().map(|item| fill_placeholders(item, previous, copied_bytes)).collect()
        }
        _ => Ok(value.clone()),
    }
}

fn part_of_reply<'a>(reply: &'a Value, pointer: &Value) -> Result<&'a Value> {
    if let Some(pointer) = pointer.as_str()
        && let Some(part) = reply.pointer(pointer)
    {
        return Ok(part);
    }
    let mut message = format!("{} finds nothing in the previous reply", show_placeholder(pointer));
    if let Value::Object(reply) = reply
        && !reply.is_empty()
    {
        message += &format!(", whose keys are {}", some_of(reply.keys()));
    }
    Err(Error::invalid(message))
}

fn show_placeholder(pointer: &Value) -> String {
    format!("{PREV} {}", shorten(&pointer.to_string(), 200))
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn step_with(input: Value) -> Value {
        json!({ "subject": "a", "input": input })
    }

    fn second_step(input: Value) -> Result<FlowStep, String> {
        FlowStep::read(1, &step_with(input))
    }

    #[test]
    fn a_flow_is_an_array_or_an_object_with_steps() {
        let steps = json!([step_with(json!({})), step_with(json!({}))]);

        assert_eq!(Flow::new(steps.clone(), 2).unwrap().steps.len(), 2);
        assert_eq!(Flow::new(json!({ "Steps": steps }), 2).unwrap().steps.len(), 2);
        assert_eq!(
            Flow::new(steps, 1).unwrap_err().message(),
            "the flow has 2 steps, over the limit of 1"
        );
        for empty in [json!([]), json!({ "steps": 1 }), json!("a")] {
            assert_eq!(Flow::new(empty, 2).unwrap_err().message(), "the flow has no steps");
        }
    }

    #[test]
    fn keys_are_folded_and_nulls_are_left_out() {
        let written = json!({
            "Subject": " a ",
            "input": {},
            "pass-for": "KEY",
            "keep": false,
            "reply": null,
            "unknown": null,
        });

        let step = FlowStep::read(0, &written).unwrap();

        assert_eq!(step.subject, "a");
        assert_eq!(step.pass_for.as_deref(), Some("KEY"));
        assert!(!step.keep);
        assert!(step.reply);
    }

    #[test]
    fn an_error_names_the_step_at_fault() {
        let misspelled = json!({ "subject": "a", "input": {}, "kepe": true });

        let error = Flow::new(json!([step_with(json!({})), misspelled]), 2).unwrap_err();

        assert_eq!(error.failed_step(), Some(1));
        assert!(error.message().ends_with("has the unknown key `kepe`; did you mean `keep`?"));
    }

    #[test]
    fn a_placeholder_needs_an_earlier_step_and_a_pointer() {
        let input = json!({ "a": [{ "$prev": "/b" }] });

        assert!(second_step(input.clone()).unwrap().takes_previous());
        assert_eq!(
            FlowStep::read(0, &step_with(input)).unwrap_err(),
            r#"$prev "/b" is in the first step, and no reply comes before it"#
        );
        assert_eq!(
            second_step(json!({ "$prev": "b" })).unwrap_err(),
            r#"$prev "b" is not a JSON Pointer, such as "/items/0""#
        );
    }

    #[test]
    fn an_object_with_other_keys_is_no_placeholder() {
        assert!(!second_step(json!({ "$prev": "/b", "c": 1 })).unwrap().takes_previous());
    }

    #[test]
    fn a_part_of_the_reply_is_put_in_as_it_is() {
        let step = second_step(json!({ "a": [{ "$prev": "/b" }, 1] })).unwrap();

        let input = step.input_after(&json!({ "b": { "$prev": "/c" }, "c": 2 })).unwrap();
        let missing = step.input_after(&json!({ "c": 2 })).unwrap_err();

        assert_eq!(input.value(), &json!({ "a": [{ "$prev": "/c" }, 1] }));
        assert_eq!(
            missing.message(),
            r#"$prev "/b" finds nothing in the previous reply, whose keys are c"#
        );
    }

    #[test]
    fn the_parts_together_must_fit_in_an_input() {
        let placeholders = json!([{ "$prev": "" }, { "$prev": "" }]);
        let fill_with_room = |room: usize| {
            fill_placeholders(&placeholders, &json!(123), &mut (Input::LARGEST - room))
        };

        assert_eq!(fill_with_room(6).unwrap(), json!([123, 123]));
        assert_eq!(
            fill_with_room(5).unwrap_err().message(),
            "with each $prev filled in, the input is over the limit of 32MiB"
        );
    }
}
