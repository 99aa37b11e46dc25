//! What must be true of a job before a program is worth starting.

use super::keys;
use super::path::WorkPath;
use super::pattern_size::{self, Dialect, QUICK_TO_CHECK, QUICK_TO_COMPILE};
use super::text::suggest;
use regex::{Regex, RegexBuilder};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

const KINDS: [&str; 4] = ["file", "field", "tool", "judgement"];
/// The most memory that a compiled pattern may take, in bytes.
const LARGEST_PATTERN: usize = 1 << 20;

/// One `[[guards]]` table.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Guard {
    /// What is checked.
    #[serde(flatten)]
    pub check: Check,
    /// The reason given when it does not pass.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub because: Option<String>,
}

/// The four kinds of [`Guard`].
#[derive(Debug, Clone, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's line covers its fields")]
pub enum Check {
    /// This path exists in the workspace.
    File { file: WorkPath },
    /// This field of the input is there, and matches the pattern if one is given.
    Field {
        field: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        pattern: Option<String>,
    },
    /// This tool is on the belt, or is a command that the shell can run.
    Tool { tool: String },
    /// The model answers yes to this question about the input.
    Judgement { question: String },
}

/// The text of a field that is named by dots or by a JSON Pointer, if it is there.
pub(crate) fn field_text(input: &Value, field: &str) -> Option<String> {
    match find_field(input, field)? {
        Value::Null => None,
        Value::String(text) => Some(text.clone()),
        other => Some(other.to_string()),
    }
}

pub(crate) fn is_match(pattern: &str, text: &str) -> Result<bool, String> {
    Ok(compile(pattern)?.is_match(text))
}

/// Whether matching text of this length is sure to take no more than milliseconds.
pub(crate) fn is_quick_to_match(pattern: &str, bytes: usize) -> bool {
    let size = pattern_size::size_of(pattern, Dialect::Rust);
    size <= QUICK_TO_COMPILE && size.saturating_mul(bytes) < QUICK_TO_CHECK
}

fn find_field<'a>(input: &'a Value, field: &str) -> Option<&'a Value> {
    if field.starts_with('/') {
        return input.pointer(field);
    }
    // A key that has dots in it comes before a path of the same spelling.
    if let Some(value) = input.get(field) {
        return Some(value);
    }
    input.pointer(&format!("/{}", field.replace('.', "/")))
}

fn compile(pattern: &str) -> Result<Regex, String> {
    RegexBuilder::new(pattern).size_limit(LARGEST_PATTERN).build().map_err(|why| {
        // The lines before the last only draw the pattern.
        let why = why.to_string();
        let cause = why.lines().last().unwrap_or_default();
        format!("`pattern` is not a regular expression: {cause}")
    })
}

impl<'de> Deserialize<'de> for Guard {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        keys::table(from, "a guard, as a table with a `kind`", GuardFields::into_guard)
    }
}

/// A guard as it was written. Its kind takes the fields that it uses, and none may be left over.
#[derive(Default, Deserialize)]
#[serde(default)]
struct GuardFields {
    kind: OptionalText,
    because: OptionalText,
    file: OptionalText,
    field: OptionalText,
    pattern: OptionalText,
    tool: OptionalText,
    question: OptionalText,
}

impl GuardFields {
    fn into_guard(mut self) -> Result<Guard, String> {
        let Some(kind) = self.kind.take() else {
            return Err("a guard needs a `kind`: file, field, tool or judgement".into());
        };
        let kind = kind.trim().to_lowercase();
        let check = self.take_check(&kind)?;
        if let Some(key) = self.left_over() {
            return Err(format!("a {kind} guard has no use for `{key}`"));
        }
        Ok(Guard { check, because: self.because.take() })
    }

    fn take_check(&mut self, kind: &str) -> Result<Check, String> {
        let required = |key: &str, given: &mut OptionalText| match given.take() {
            Some(text) if !text.trim().is_empty() => Ok(text),
            _ => Err(format!("a {kind} guard needs `{key}`")),
        };
        match kind {
            "file" => {
                let file = required("file", &mut self.file)?;
                Ok(Check::File { file: file.trim().parse()? })
            }
            "field" => {
                let pattern = self.pattern.take();
                // A large one is first compiled by the run, under its limits.
                if let Some(pattern) = &pattern
                    && is_quick_to_match(pattern, 0)
                {
                    compile(pattern)?;
                }
                let field = required("field", &mut self.field)?;
                Ok(Check::Field { field: field.trim().to_owned(), pattern })
            }
            "tool" => {
                let tool = required("tool", &mut self.tool)?;
                Ok(Check::Tool { tool: tool.trim().to_owned() })
            }
            "judgement" | "judgment" => {
                let question = required("question", &mut self.question)?;
                Ok(Check::Judgement { question })
            }
            _ => Err(format!("unknown guard kind `{kind}`; {}", suggest(kind, &KINDS))),
        }
    }

    /// The first key that the guard's kind did not take.
    fn left_over(&self) -> Option<&'static str> {
        let keys = [
            ("field", &self.field),
            ("file", &self.file),
            ("pattern", &self.pattern),
            ("question", &self.question),
            ("tool", &self.tool),
        ];
        let (key, _) = keys.into_iter().find(|(_, given)| given.0.is_some())?;
        Some(key)
    }
}

/// A string that may be left out. Unlike an `Option<String>`, it may not be null.
#[derive(Default)]
struct OptionalText(Option<String>);

impl OptionalText {
    fn take(&mut self) -> Option<String> {
        self.0.take()
    }
}

impl<'de> Deserialize<'de> for OptionalText {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Ok(Self(Some(String::deserialize(from)?)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn read(guard: Value) -> Result<Value, String> {
        match serde_json::from_value::<Guard>(guard) {
            Ok(guard) => Ok(json!(guard)),
            Err(why) => Err(why.to_string()),
        }
    }

    #[test]
    fn each_kind_reads_back_as_it_is_written() {
        let guards = [
            json!({ "kind": "file", "file": "docs/a.md", "because": "it is read" }),
            json!({ "kind": "field", "field": "a.b", "pattern": "^x" }),
            json!({ "kind": "tool", "tool": "git" }),
            json!({ "kind": "judgement", "question": "Is it?" }),
        ];
        for guard in guards {
            assert_eq!(read(guard.clone()), Ok(guard));
        }
    }

    #[test]
    fn a_guard_needs_its_kind_and_the_key_of_that_kind() {
        assert_eq!(
            read(json!({ "tool": "git" })).unwrap_err(),
            "a guard needs a `kind`: file, field, tool or judgement"
        );
        assert_eq!(
            read(json!({ "kind": "tol" })).unwrap_err(),
            "unknown guard kind `tol`; did you mean `tool`?"
        );
        assert_eq!(
            read(json!({ "kind": " Tool ", "tool": " " })).unwrap_err(),
            "a tool guard needs `tool`"
        );
    }

    #[test]
    fn a_key_of_another_kind_or_a_null_is_refused() {
        assert_eq!(
            read(json!({ "kind": "tool", "tool": "git", "pattern": "x" })).unwrap_err(),
            "a tool guard has no use for `pattern`"
        );
        assert_eq!(
            read(json!({ "kind": "tool", "tool": "git", "because": null })).unwrap_err(),
            "invalid type: null, expected a string"
        );
    }

    #[test]
    fn a_broken_pattern_is_refused_in_one_line() {
        assert_eq!(
            read(json!({ "kind": "field", "field": "a", "pattern": "(" })).unwrap_err(),
            "`pattern` is not a regular expression: error: unclosed group"
        );
    }

    #[test]
    fn a_field_is_named_by_its_key_by_dots_or_by_a_pointer() {
        let input = json!({ "a": { "b": "nested", "list": [7] }, "a.b": "dotted", "none": null });

        assert_eq!(field_text(&input, "a.b").unwrap(), "dotted");
        assert_eq!(field_text(&input, "/a/b").unwrap(), "nested");
        assert_eq!(field_text(&input, "a.list.0").unwrap(), "7");
        assert_eq!(field_text(&input, "a.list").unwrap(), "[7]");
        assert_eq!(field_text(&input, "none"), None);
        assert_eq!(field_text(&input, "missing"), None);
    }
}
