//! What must be true of a job before a program is worth starting.

use super::keys::{self, Keys, Table};
use super::path::WorkPath;
use super::text::suggest;
use regex::{Regex, RegexBuilder};
use serde::de::{Error, MapAccess};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use std::collections::HashMap;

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

fn compile(pattern: &str) -> Result<Regex, regex::Error> {
    RegexBuilder::new(pattern).size_limit(1 << 20).build()
}

/// Whether a field, named by dots or by a JSON Pointer, is there and matches.
pub(crate) fn field_passes(input: &Value, field: &str, pattern: Option<&str>) -> bool {
    let found = match field.starts_with('/') {
        true => input.pointer(field),
        false => {
            input.get(field).or_else(|| input.pointer(&format!("/{}", field.replace('.', "/"))))
        }
    };
    let text = match found {
        None | Some(Value::Null) => return false,
        Some(Value::String(text)) => text.clone(),
        Some(other) => other.to_string(),
    };
    pattern.is_none_or(|pattern| compile(pattern).is_ok_and(|pattern| pattern.is_match(&text)))
}

impl<'de> Deserialize<'de> for Guard {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        keys::table(from)
    }
}

impl Table for Guard {
    const WHAT: &'static str = "a guard, as a table with a `kind`";

    fn read<'de, M: MapAccess<'de>>(mut map: M) -> Result<Self, M::Error> {
        let mut keys =
            Keys::new(&["kind", "because", "file", "field", "pattern", "tool", "question"]);
        let mut given = HashMap::new();
        while let Some(key) = keys.next(&mut map)? {
            given.insert(key, map.next_value::<String>()?);
        }
        Self::from_keys(given).map_err(Error::custom)
    }
}

impl Guard {
    fn from_keys(mut given: HashMap<&str, String>) -> Result<Self, String> {
        let (because, pattern) = (given.remove("because"), given.get("pattern").cloned());
        let kind =
            given.remove("kind").ok_or("a guard needs a `kind`: file, field, tool or judgement")?;
        let kind = kind.trim().to_lowercase();
        let mut take = |key: &str| {
            given
                .remove(key)
                .filter(|text| !text.trim().is_empty())
                .ok_or(format!("a {kind} guard needs `{key}`"))
        };
        let check = match kind.as_str() {
            "file" => Check::File { file: take("file")?.trim().parse()? },
            "field" => {
                if let Some(Err(why)) = pattern.as_deref().map(compile) {
                    let why = why.to_string();
                    return Err(format!(
                        "`pattern` is not a regular expression: {}",
                        why.lines().last().unwrap_or_default()
                    ));
                }
                let field = take("field")?.trim().to_owned();
                given.remove("pattern");
                Check::Field { field, pattern }
            }
            "tool" => Check::Tool { tool: take("tool")?.trim().to_owned() },
            "judgement" | "judgment" => Check::Judgement { question: take("question")? },
            _ => {
                return Err(format!(
                    "unknown guard kind `{kind}`; {}",
                    suggest(&kind, &["file", "field", "tool", "judgement"])
                ));
            }
        };
        match given.keys().min() {
            Some(stray) => Err(format!("a {kind} guard has no use for `{stray}`")),
            None => Ok(Self { check, because }),
        }
    }
}
