//! A manifest's JSON Schemas. Their author is not trusted, so their cost is bounded before use.

use super::text::shorten;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::sync::Arc;

/// The most objects in a schema once every `$ref` is written out.
const HEAVIEST: usize = 2000;
/// The most values of any kind in it, such as the items of an `enum`.
const MOST_VALUES: usize = 50_000;
const DEEPEST: usize = 64;
/// The cost of these does not follow from their size.
const COSTLY: [&str; 4] =
    ["pattern", "patternProperties", "unevaluatedItems", "unevaluatedProperties"];

#[derive(Debug, Default)]
struct Weight {
    parts: usize,
    values: usize,
    is_costly: bool,
}

/// A compiled JSON Schema.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "Value")]
pub struct Schema(Arc<(Value, jsonschema::Validator, Weight)>);

impl Schema {
    /// The schema as it was written.
    pub fn as_json(&self) -> &Value {
        &self.0.0
    }

    /// Whether checking JSON of this length is sure to take no more than milliseconds.
    pub(crate) fn is_quick_on(&self, bytes: usize) -> bool {
        let weight = &self.0.2;
        !weight.is_costly && weight.values.saturating_mul(bytes) < 1 << 20
    }

    /// Says where and how a value does not fit.
    pub fn check(&self, value: &Value) -> Result<(), String> {
        self.0.1.validate(value).map_err(|misfit| {
            // The value itself may be megabytes long.
            let what = match misfit.instance().as_ref() {
                Value::Object(_) => "the object".to_owned(),
                Value::Array(_) => "the array".to_owned(),
                Value::String(text) => Value::from(shorten(text, 60)).to_string(),
                plain => plain.to_string(),
            };
            let how = misfit.masked_with(what).to_string();
            let said = match misfit.instance_path().as_str() {
                "" => how,
                path => format!("at {path}, {how}"),
            };
            shorten(&said, 500).into()
        })
    }
}

/// Walks a schema with its references written out. `named` marks a map of names to schemas.
fn weigh(
    root: &Value,
    part: &Value,
    named: bool,
    depth: usize,
    weight: &mut Weight,
) -> Result<(), String> {
    if depth > DEEPEST {
        return Err(format!(
            "it refers to itself, or is nested deeper than the limit of {DEEPEST}"
        ));
    }
    weight.values += 1;
    if weight.values > MOST_VALUES {
        return Err(format!(
            "with each $ref written out it has more than the limit of {MOST_VALUES} values"
        ));
    }
    let map = match part {
        Value::Array(items) => {
            return items.iter().try_for_each(|item| weigh(root, item, false, depth + 1, weight));
        }
        Value::Object(map) => map,
        _ => return Ok(()),
    };
    weight.parts += 1;
    weight.is_costly |= COSTLY.iter().any(|key| map.contains_key(*key));
    if weight.parts > HEAVIEST {
        return Err(format!(
            "with each $ref written out it has more than the limit of {HEAVIEST} parts"
        ));
    }
    for (key, value) in map {
        match (key.as_str(), value) {
            _ if named => weigh(root, value, false, depth + 1, weight)?,
            ("$ref", Value::String(to)) => {
                let target = to
                    .strip_prefix('#')
                    .filter(|to| !to.contains('%'))
                    .and_then(|to| root.pointer(to));
                let target = target.ok_or_else(|| {
                    format!("`{to}` points at nothing in this schema, and others are not fetched")
                })?;
                weigh(root, target, false, depth + 1, weight)?;
            }
            ("$dynamicRef" | "$recursiveRef", _) => {
                return Err(format!("{key} is not supported; use $ref"));
            }
            ("$id" | "id", Value::String(_)) if !std::ptr::eq(root, part) => {
                return Err(format!("{key} is supported only at the top"));
            }
            _ => {
                let names = [
                    "properties",
                    "patternProperties",
                    "dependentSchemas",
                    "dependencies",
                    "$defs",
                    "definitions",
                ];
                weigh(root, value, names.contains(&key.as_str()), depth + 1, weight)?;
            }
        }
    }
    Ok(())
}

impl TryFrom<Value> for Schema {
    type Error = String;

    fn try_from(schema: Value) -> Result<Self, String> {
        let unusable =
            |why: String| format!("this is not a usable JSON Schema: {}", shorten(&why, 300));
        let mut weight = Weight::default();
        weigh(&schema, &schema, false, 0, &mut weight).map_err(unusable)?;
        // The linear-time engine: a backtracking pattern could hold the host for years.
        let options =
            jsonschema::options().with_pattern_options(jsonschema::PatternOptions::regex());
        let validator = options.build(&schema).map_err(|why| unusable(why.to_string()))?;
        Ok(Self(Arc::new((schema, validator, weight))))
    }
}

impl Serialize for Schema {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        self.as_json().serialize(to)
    }
}
