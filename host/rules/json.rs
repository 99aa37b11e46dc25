//! JSON from outside, within stated bounds.

use super::error::{Error, Result};
use super::text::{decode, is_deceptive};
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::fmt::Write;
use std::sync::Arc;

/// A parsed value takes some forty times the memory of `0,`, so size alone is no bound.
const MOST_VALUES: usize = 1_000_000;
const DEEPEST: usize = 100;

/// Parses a text, with the place of any fault.
pub fn parse<T: DeserializeOwned>(name: &str, text: &str) -> Result<T> {
    check_bounds(name, text)?;
    serde_json::from_str(text).map_err(|error| {
        let line: usize = text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
        let at = line + error.column().saturating_sub(1);
        let message = error.to_string();
        let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
        let (message, help) = match error.is_data() {
            true => (cause.to_owned(), "correct that line and try again"),
            false => (format!("this is not JSON: {cause}"), "JSON is one value, with keys and strings in double quotes, no comments and no trailing commas"),
        };
        Error::invalid(message).at(name, text, at..at + 1).with_help(help)
    })
}

fn check_bounds(name: &str, text: &str) -> Result<()> {
    let (mut values, mut depth, mut quoted, mut escaped) = (0, 0usize, false, false);
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            _ if escaped => escaped = false,
            b'\\' if quoted => escaped = true,
            b'"' => quoted = !quoted,
            _ if quoted => {}
            b'[' | b'{' => (values, depth) = (values + 1, depth + 1),
            b']' | b'}' => depth = depth.saturating_sub(1),
            b',' => values += 1,
            _ => {}
        }
        if values > MOST_VALUES || depth > DEEPEST {
            let message = match depth > DEEPEST {
                true => format!("this JSON is nested deeper than the limit of {DEEPEST}"),
                false => format!("this JSON has more than the limit of {MOST_VALUES} values"),
            };
            return Err(Error::invalid(message)
                .at(name, text, at..at + 1)
                .with_help("pass bulk data in a file"));
        }
    }
    Ok(())
}

/// Rewrites JSON text so that it means the same and shows nothing deceptive on a terminal.
pub fn harmless_json(json: &str) -> String {
    let mut shown = String::with_capacity(json.len());
    for c in json.chars() {
        if c >= '\u{7f}' && is_deceptive(c) {
            for unit in c.encode_utf16(&mut [0; 2]) {
                let _ = write!(shown, "\\u{unit:04x}");
            }
        } else {
            shown.push(c);
        }
    }
    shown
}

/// A program's input: one JSON value, kept exactly as it was written.
#[derive(Debug, Clone)]
pub struct Input(Arc<(String, Value)>);

impl Input {
    /// The largest input, in bytes.
    pub const LARGEST: usize = 32 << 20;

    /// Reads JSON text. `name` is what an error calls it.
    pub fn parse(name: &str, bytes: impl AsRef<[u8]>) -> Result<Self> {
        if bytes.as_ref().len() > Self::LARGEST {
            return Err(Error::invalid(format!("{name} is larger than the limit of 32MiB"))
                .with_help("put bulk data in a workspace file, and pass its path"));
        }
        let text = decode(name, bytes.as_ref())?;
        if text.trim().is_empty() {
            return Err(Error::invalid(format!("{name} is empty"))
                .with_help("give one JSON value, such as {}"));
        }
        let value = parse(name, &text)?;
        Ok(Self(Arc::new((text, value))))
    }

    /// The input as it was written.
    pub fn text(&self) -> &str {
        &self.0.0
    }

    /// The input as a value.
    pub fn value(&self) -> &Value {
        &self.0.1
    }
}

impl From<Value> for Input {
    fn from(value: Value) -> Self {
        Self(Arc::new((value.to_string(), value)))
    }
}

impl Default for Input {
    fn default() -> Self {
        Value::Object(serde_json::Map::new()).into()
    }
}
