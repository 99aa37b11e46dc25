//! A flow: steps in order, each of which may take part of the reply before it.

use super::error::{Error, Result};
use super::json::Input;
use super::text::{shorten, some_of, suggest};
use serde_json::{Map, Value};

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
        let refuse = |message: String, help: &str| Err(Error::invalid(message).with_help(help));
        let listed = match text.value() {
            Value::Object(flow) => {
                flow.iter().find(|(key, _)| plain(key) == "steps").map(|(_, steps)| steps)
            }
            steps => Some(steps),
        };
        let steps = match listed.and_then(Value::as_array).map(Vec::as_slice) {
            None | Some([]) => {
                let help = r#"write it like [{"subject": "todo", "input": {}}]"#;
                return refuse("the flow has no steps".into(), help);
            }
            Some(steps) if steps.len() > most_steps => {
                return refuse(
                    format!("the flow has {} steps, over the limit of {most_steps}", steps.len()),
                    "split it, or raise `flow_steps` in the config file",
                );
            }
            Some(steps) => steps.iter().enumerate().map(|(number, step)| {
                FlowStep::read(number, step).map_err(|why| {
                    Error::invalid(why).with_help("correct that step; none has run").in_step(number)
                })
            }),
        };
        Ok(Self { steps: steps.collect::<Result<_>>()?, text, only_last: false })
    }

    /// Whether every reply is left out of the steps' entries, and the last one is the answer's `reply`.
    pub fn only_last(self, only_last: bool) -> Self {
        Self { only_last, ..self }
    }
}

fn plain(key: &str) -> String {
    key.trim().to_lowercase().replace('-', "_")
}

impl FlowStep {
    fn read(number: usize, step: &Value) -> Result<Self, String> {
        let keys = step.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
        let keys: Vec<(String, &Value)> = keys.map(|(key, value)| (plain(key), value)).collect();
        let get = |name: &str| keys.iter().find(|(key, _)| key == name).map(|(_, value)| *value);
        let flag = |name: &str| {
            get(name)
                .map_or(Some(true), Value::as_bool)
                .ok_or(format!("step {number}'s {name} is not a boolean"))
        };
        let subject = get("subject").and_then(Value::as_str).map(str::trim);
        let step = Self {
            subject: subject
                .filter(|subject| !subject.is_empty())
                .ok_or(format!("step {number} is missing subject"))?
                .to_owned(),
            input: get("input")
                .filter(|input| input.is_object())
                .ok_or(format!("step {number}'s input is missing or not an object"))?
                .clone(),
            pass_for: match get("pass_for") {
                None => None,
                Some(Value::String(audience)) => Some(audience.trim().to_owned()),
                Some(_) => return Err(format!("step {number}'s pass_for is not a string")),
            },
            keep: flag("keep")?,
            reply: flag("reply")?,
        };
        if let Some((key, _)) = keys.iter().find(|(key, _)| !KEYS.contains(&key.as_str())) {
            let key = shorten(key, 80);
            return Err(format!(
                "step {number} has the unknown key `{key}`; {}",
                suggest(&key, &KEYS)
            ));
        }
        replace_marks(&step.input, &mut |mark| match mark.as_str() {
            _ if number == 0 => {
                Err(format!("{} is in the first step, and no reply comes before it", named(mark)))
            }
            Some(pointer) if pointer.is_empty() || pointer.starts_with('/') => Ok(Value::Null),
            _ => Err(format!("{} is not a JSON Pointer, such as \"/items/0\"", named(mark))),
        })?;
        Ok(step)
    }

    pub fn takes_previous(&self) -> bool {
        replace_marks(&self.input, &mut |_| Err(String::new())).is_err()
    }

    /// The input, with each `$prev` replaced by that part of the previous reply.
    pub fn input_after(&self, previous: &Value) -> Result<Input> {
        let mut size = 0;
        let filled = replace_marks(&self.input, &mut |mark| {
            let part = mark.as_str().and_then(|pointer| previous.pointer(pointer));
            let part = part.ok_or_else(|| {
                let keys = previous.as_object().filter(|keys| !keys.is_empty());
                let hint = keys
                    .map(|keys| format!(", whose keys are {}", some_of(keys.keys())))
                    .unwrap_or_default();
                format!("{} finds nothing in the previous reply{hint}", named(mark))
            })?;
            // Counted before it is copied, since many marks can each ask for a large reply.
            size += compact_size(part);
            match size > Input::LARGEST {
                true => {
                    Err("with each $prev filled in, the input is over the limit of 32MiB".into())
                }
                false => Ok(part.clone()),
            }
        });
        Input::parse("the input", filled.map_err(Error::invalid)?.to_string())
    }
}

fn named(mark: &Value) -> String {
    format!("{PREV} {}", shorten(&mark.to_string(), 200))
}

/// What `fill` gives is put in as it is, and never searched for marks.
fn replace_marks(
    value: &Value,
    fill: &mut impl FnMut(&Value) -> Result<Value, String>,
) -> Result<Value, String> {
    match value {
        Value::Object(map) => match map.get(PREV).filter(|_| map.len() == 1) {
            Some(mark) => fill(mark),
            None => map
                .iter()
                .map(|(key, part)| Ok((key.clone(), replace_marks(part, fill)?)))
                .collect::<Result<Map<_, _>, _>>()
                .map(Value::Object),
        },
        Value::Array(items) => items.iter().map(|item| replace_marks(item, fill)).collect(),
        plain => Ok(plain.clone()),
    }
}

/// The size of a value as compact JSON.
pub(crate) fn compact_size(value: &Value) -> usize {
    struct Counter(usize);
    impl std::fmt::Write for Counter {
        fn write_str(&mut self, text: &str) -> std::fmt::Result {
            self.0 += text.len();
            Ok(())
        }
    }
    let mut counter = Counter(0);
    let _ = std::fmt::write(&mut counter, format_args!("{value}"));
    counter.0
}
