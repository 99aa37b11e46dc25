//! JSON from outside, within stated bounds.

use super::error::{Error, Result};
use super::numbers;
use super::text::{decode, is_deceptive, refuse_fence};
use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::fmt::{self, Write};
use std::sync::Arc;

/// A parsed value takes some forty times the memory of `0,`, so size alone is no bound.
const MOST_VALUES: usize = 1_000_000;
const DEEPEST: usize = 100;
/// serde_json would read an object with this key as a number.
const NUMBER_KEY: &str = r#""$serde_json::private::Number""#;

/// Parses a text, with the place of any fault.
pub fn parse<T: DeserializeOwned>(name: &str, text: &str) -> Result<T> {
    parse_within_bounds(text).map_err(|problem| problem.into_error(name, text))
}

/// Parses what a guest gave as its output, within the same bounds. The error is the bare cause.
pub fn parse_guest_output(text: &str) -> Result<Value, String> {
    let value = parse_within_bounds(text).map_err(|problem| problem.cause())?;
    refuse_rounding(text)?;
    Ok(value)
}

/// For text that is passed on as a value, and not as it was written.
pub(crate) fn refuse_rounding(text: &str) -> Result<(), String> {
    if !cfg!(feature = "exact-numbers")
        && numbers_in(text).any(|(_, n)| numbers::would_be_rounded(n))
    {
        return Err("an integer past 64 bits needs the host's feature `exact-numbers`".into());
    }
    Ok(())
}

fn parse_within_bounds<T: DeserializeOwned>(text: &str) -> Result<T, Problem> {
    check_bounds(text)?;
    serde_json::from_str(text).map_err(|error| {
        if error.is_data() { Problem::WrongShape(error) } else { Problem::NotJson(error) }
    })
}

/// The bytes that are not in a string, each with its offset.
fn outside_strings(text: &str) -> impl Iterator<Item = (usize, u8)> {
    let mut is_in_string = false;
    let mut is_escaped = false;
    text.bytes().enumerate().filter(move |(_, byte)| {
        match byte {
            _ if is_escaped => is_escaped = false,
            b'\\' if is_in_string => is_escaped = true,
            b'"' => is_in_string = !is_in_string,
            _ => return !is_in_string,
        }
        false
    })
}

/// Each number, with its offset.
fn numbers_in(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut end = 0;
    outside_strings(text).filter_map(move |(at, byte)| {
        if at < end || !(byte.is_ascii_digit() || byte == b'-') {
            return None;
        }
        let is_part = |byte: &u8| byte.is_ascii_digit() || b"+-.eE".contains(byte);
        end = at + text[at..].bytes().take_while(is_part).count();
        Some((at, &text[at..end]))
    })
}

/// Counts brackets and commas, so that nothing is allocated for a text that is over a bound.
fn check_bounds(text: &str) -> Result<(), Problem> {
    let mut values = 0;
    let mut depth: usize = 0;
    let mut has_digits = false;
    for (at, byte) in outside_strings(text) {
        match byte {
            b'[' | b'{' => {
                values += 1;
                depth += 1;
            }
            b']' | b'}' => depth = depth.saturating_sub(1),
            b',' => values += 1,
            _ => has_digits |= byte.is_ascii_digit(),
        }
        if depth > DEEPEST {
            return Err(Problem::TooDeep { at });
        }
        if values > MOST_VALUES {
            return Err(Problem::TooManyValues { at });
        }
    }
    if let Some(at) = text.find(NUMBER_KEY) {
        return Err(Problem::BadNumber { at, why: format!("the key {NUMBER_KEY} is reserved") });
    }
    if has_digits {
        for (at, number) in numbers_in(text) {
            if let Some(why) = numbers::objection(number) {
                return Err(Problem::BadNumber { at, why });
            }
        }
    }
    Ok(())
}

/// Why a text was refused. `at` is an offset in bytes.
enum Problem {
    TooDeep {
        at: usize,
    },
    TooManyValues {
        at: usize,
    },
    BadNumber {
        at: usize,
        why: String,
    },
    NotJson(serde_json::Error),
    /// It is JSON, and does not fit the type that was asked for.
    WrongShape(serde_json::Error),
}

impl Problem {
    fn cause(&self) -> String {
        match self {
            Self::TooDeep { .. } => {
                format!("this JSON is nested deeper than the limit of {DEEPEST}")
            }
            Self::TooManyValues { .. } => {
                format!("this JSON has more than the limit of {MOST_VALUES} values")
            }
            Self::BadNumber { why, .. } => why.clone(),
            Self::NotJson(error) | Self::WrongShape(error) => without_position(error),
        }
    }

    fn offset_in(&self, text: &str) -> usize {
        match self {
            Self::TooDeep { at } | Self::TooManyValues { at } | Self::BadNumber { at, .. } => *at,
            Self::NotJson(error) | Self::WrongShape(error) => {
                let earlier_lines = text.split_inclusive('\n').take(error.line().saturating_sub(1));
                let line_start: usize = earlier_lines.map(str::len).sum();
                line_start + error.column().saturating_sub(1)
            }
        }
    }

    fn into_error(self, name: &str, text: &str) -> Error {
        let cause = self.cause();
        let at = self.offset_in(text);
        let error = match self {
            Self::TooDeep { .. } | Self::TooManyValues { .. } => {
                Error::invalid(cause).with_help("pass bulk data in a file")
            }
            Self::BadNumber { .. } => Error::invalid(cause).with_help("pass it as a string"),
            Self::NotJson(why) => Error::invalid(format!("this is not JSON: {cause}"))
                .with_help(
                    "JSON is one value, with keys and strings in double quotes, no comments and \
                     no trailing commas",
                )
                .with_source(why),
            Self::WrongShape(why) => {
                Error::invalid(cause).with_help("correct that line and try again").with_source(why)
            }
        };
        error.at(name, text, at..at + 1)
    }
}

/// serde_json gives its message only with the position after it, and an [`Error`] shows the
/// position in front.
fn without_position(error: &serde_json::Error) -> String {
    let message = error.to_string();
    let position = format!(" at line {} column {}", error.line(), error.column());
    message.strip_suffix(&position).unwrap_or(&message).to_owned()
}

/// The size of a value as compact JSON, found without holding that text.
pub(crate) fn compact_size(value: &Value) -> usize {
    struct ByteCounter(usize);

    impl Write for ByteCounter {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            self.0 += text.len();
            Ok(())
        }
    }

    let mut counter = ByteCounter(0);
    let _ = write!(counter, "{value}");
    counter.0
}

/// Rewrites JSON text so that it means the same and shows nothing deceptive on a terminal.
pub fn harmless_json(json: &str) -> String {
    let mut shown = String::with_capacity(json.len());
    for c in json.chars() {
        // Valid JSON has the lower control characters only as white space between values.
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

/// A program's input: one JSON value, kept exactly as it was written, and any bytes for its stdin.
#[derive(Debug, Clone)]
pub struct Input {
    json: Arc<Parsed>,
    stdin: Option<Bytes>,
}

#[derive(Debug)]
struct Parsed {
    text: String,
    value: Value,
}

impl Input {
    /// The largest input, in bytes.
    pub const LARGEST: usize = 32 << 20;

    /// Reads JSON text. `name` is what an error calls it.
    pub fn parse(name: &str, bytes: impl AsRef<[u8]>) -> Result<Self> {
        let bytes = bytes.as_ref();
        if bytes.len() > Self::LARGEST {
            return Err(Error::invalid(format!("{name} is larger than the limit of 32MiB"))
                .with_help("put bulk data in a workspace file, and pass its path"));
        }
        let text = decode(name, bytes)?;
        refuse_fence(name, &text)?;
        if text.trim().is_empty() {
            return Err(Error::invalid(format!("{name} is empty"))
                .with_help("give one JSON value, such as {}"));
        }
        let value = parse(name, &text)?;
        Ok(Self { json: Arc::new(Parsed { text, value }), stdin: None })
    }

    /// The same, with these bytes in place of the JSON on the stdin of a command or a script.
    pub fn with_stdin(self, bytes: Vec<u8>) -> Result<Self> {
        if bytes.len() > Self::LARGEST {
            return Err(Error::invalid("stdin is larger than the limit of 32MiB")
                .with_help("put bulk data in a workspace file, and pass its path"));
        }
        Ok(Self { stdin: Some(bytes.into()), ..self })
    }

    /// The bytes that [`Input::with_stdin`] gave it.
    pub fn stdin(&self) -> Option<&Bytes> {
        self.stdin.as_ref()
    }

    /// What a script or a WASI command reads: those bytes, or else the input's text.
    pub(crate) fn stdin_or_text(&self) -> Bytes {
        match &self.stdin {
            Some(bytes) => bytes.clone(),
            None => Bytes::copy_from_slice(self.text().as_bytes()),
        }
    }

    /// The input as it was written.
    pub fn text(&self) -> &str {
        &self.json.text
    }

    /// The input as a value.
    pub fn value(&self) -> &Value {
        &self.json.value
    }
}

impl From<Value> for Input {
    fn from(value: Value) -> Self {
        Self { json: Arc::new(Parsed { text: value.to_string(), value }), stdin: None }
    }
}

impl Default for Input {
    fn default() -> Self {
        Value::Object(serde_json::Map::new()).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;
    use std::error::Error as _;

    fn nested(depth: usize) -> String {
        "[".repeat(depth) + &"]".repeat(depth)
    }

    #[test]
    fn a_syntax_error_has_its_place_in_front_and_keeps_its_source() {
        let error = parse::<Value>("f", "{\n  \"é\": 1,,\n}").unwrap_err();

        assert_eq!(error.to_string(), "f:2:10: this is not JSON: key must be a string");
        assert!(error.source().unwrap().is::<serde_json::Error>());
    }

    #[test]
    fn json_of_the_wrong_shape_is_not_called_a_syntax_error() {
        let error = parse::<bool>("f", r#""a at line b""#).unwrap_err();

        assert_eq!(error.message(), r#"invalid type: string "a at line b", expected a boolean"#);
        assert!(parse::<bool>("f", "true").unwrap());
    }

    #[test]
    fn nesting_is_refused_one_past_the_limit() {
        let error = parse::<Value>("f", &nested(DEEPEST + 1)).unwrap_err();

        assert_eq!(error.to_string(), "f:1:101: this JSON is nested deeper than the limit of 100");
        assert!(parse::<Value>("f", &nested(DEEPEST)).is_ok());
    }

    #[test]
    fn values_are_refused_one_past_the_limit() {
        let zeros = |count: usize| format!("[{}0]", "0,".repeat(count - 1));

        let refused = check_bounds(&zeros(MOST_VALUES + 1));

        assert!(matches!(refused, Err(Problem::TooManyValues { .. })));
        assert!(check_bounds(&zeros(MOST_VALUES)).is_ok());
    }

    #[test]
    fn brackets_count_only_outside_strings() {
        let brackets = nested(DEEPEST + 1);

        assert!(check_bounds(&format!(r#""\"{brackets}""#)).is_ok());
        assert!(check_bounds(&format!(r#""\\"{brackets}"#)).is_err());
    }

    #[test]
    fn a_guests_output_is_refused_with_the_bare_cause() {
        assert_eq!(parse_guest_output("[1]").unwrap(), json!([1]));
        assert_eq!(parse_guest_output("[1,]").unwrap_err(), "trailing comma");
        assert_eq!(
            parse_guest_output(&nested(DEEPEST + 1)).unwrap_err(),
            "this JSON is nested deeper than the limit of 100"
        );
    }

    #[test]
    fn the_compact_size_counts_bytes_with_escapes() {
        assert_eq!(compact_size(&json!({ "é": [1, "\n"] })), r#"{"é":[1,"\n"]}"#.len());
    }

    #[test]
    fn harmless_json_means_the_same() {
        let value = json!(["é\u{202e}\u{e0041}"]);

        let shown = harmless_json(&value.to_string());

        assert_eq!(shown, r#"["é\u202e\udb40\udc41"]"#);
        assert_eq!(parse::<Value>("f", &shown).unwrap(), value);
    }

    #[test]
    fn an_input_is_kept_as_it_was_written() {
        let input = Input::parse("f", "{ \"n\": 1.50 }\r\n").unwrap();

        assert_eq!(input.text(), "{ \"n\": 1.50 }\r\n");
        assert!(numbers::is_same(input.value(), &json!({ "n": 1.5 })));
        assert_eq!(Input::parse("f", " \n").unwrap_err().message(), "f is empty");
    }
}
