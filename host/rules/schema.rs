//! A manifest's JSON Schemas. Their author is not trusted, so their cost is bounded before use.

use super::error::{Error, Result};
use super::numbers::has_one_past_floats;
use super::pattern_size::{self, Dialect, QUICK_TO_CHECK, QUICK_TO_COMPILE};
use super::text::shorten;
use jsonschema::{PatternOptions, ValidationError, Validator};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::fmt::Display;
use std::sync::{Arc, OnceLock};

/// The most objects in a schema once every `$ref` is written out.
const MOST_OBJECTS: usize = 2000;
/// The most values of any kind in it, such as the items of an `enum`.
const MOST_VALUES: usize = 50_000;
const DEEPEST: usize = 64;
/// The cost of these does not follow from their size.
const COSTLY_KEYWORDS: [&str; 2] = ["unevaluatedItems", "unevaluatedProperties"];
/// The value of each of these is an object whose keys are names that the author chose.
const NAMING_KEYWORDS: [&str; 6] =
    ["properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions"];
/// These hold data, which may look like a schema.
const DATA_KEYWORDS: [&str; 4] = ["const", "enum", "default", "examples"];

const PAST_FLOATS: &str = "it has an integer of more than 308 digits, which no schema can check";

/// A compiled JSON Schema.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "Value")]
pub struct Schema(Arc<Compiled>);

#[derive(Debug)]
struct Compiled {
    json: Value,
    /// Where the patterns are large, it is made only for a check, which is then never a quick one.
    validator: OnceLock<Result<Validator, String>>,
    cost: Cost,
}

impl Schema {
    /// The schema as it was written.
    pub fn as_json(&self) -> &Value {
        &self.0.json
    }

    /// Whether checking JSON of this length is sure to take no more than milliseconds.
    pub(crate) fn is_quick_on(&self, bytes: usize) -> bool {
        let cost = &self.0.cost;
        let steps = cost.values.saturating_add(cost.patterns).saturating_mul(bytes);
        !cost.has_costly_keyword && cost.patterns <= QUICK_TO_COMPILE && steps < QUICK_TO_CHECK
    }

    /// Says where and how a value does not fit.
    pub fn check(&self, value: &Value) -> Result<(), String> {
        if has_one_past_floats(value) {
            return Err(PAST_FLOATS.into());
        }
        self.validator()?.validate(value).map_err(|misfit| describe(&misfit))
    }

    fn validator(&self) -> Result<&Validator, String> {
        let build = || {
            // This engine takes linear time. A backtracking pattern could hold the host for years.
            let options = jsonschema::options().with_pattern_options(PatternOptions::regex());
            options.build(&self.0.json).map_err(unusable)
        };
        self.0.validator.get_or_init(build).as_ref().map_err(String::clone)
    }

    /// As [`Schema::check`], with an [`Error`] of the kind [`Invalid`](crate::ErrorKind::Invalid).
    pub fn validate(&self, value: &Value) -> Result<()> {
        self.check(value).map_err(Error::invalid)
    }
}

/// Gives each array in a JSON Schema an `items` that allows anything, where it has none. That means
/// the same, and model providers refuse a tool without it.
pub fn add_missing_items(schema: &mut Value) {
    if let Value::Array(schemas) = schema {
        schemas.iter_mut().for_each(add_missing_items);
        return;
    }
    let Value::Object(keywords) = schema else { return };
    for (keyword, value) in keywords.iter_mut() {
        if NAMING_KEYWORDS.contains(&keyword.as_str())
            && let Value::Object(named) = value
        {
            named.values_mut().for_each(add_missing_items);
        } else if !DATA_KEYWORDS.contains(&keyword.as_str()) {
            add_missing_items(value);
        }
    }
    let is_array = match keywords.get("type") {
        Some(Value::Array(types)) => types.iter().any(|one| one == "array"),
        Some(one) => one == "array",
        None => false,
    };
    if is_array && keywords.get("items").is_none_or(|items| items == true) {
        keywords.insert("items".into(), Map::new().into());
    }
}

impl TryFrom<Value> for Schema {
    type Error = String;

    fn try_from(json: Value) -> Result<Self, String> {
        let cost = Cost::of(&json).map_err(unusable)?;
        if has_one_past_floats(&json) {
            return Err(unusable(PAST_FLOATS));
        }
        let schema = Self(Arc::new(Compiled { json, validator: OnceLock::new(), cost }));
        if schema.0.cost.patterns <= QUICK_TO_COMPILE {
            schema.validator()?;
        }
        Ok(schema)
    }
}

impl Serialize for Schema {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        self.as_json().serialize(to)
    }
}

fn unusable(why: impl Display) -> String {
    format!("this is not a usable JSON Schema: {}", shorten(&why.to_string(), 300))
}

fn describe(misfit: &ValidationError<'_>) -> String {
    // The value itself may be megabytes long.
    let short_value = match misfit.instance().as_ref() {
        Value::Object(_) => "the object".to_owned(),
        Value::Array(_) => "the array".to_owned(),
        Value::String(text) => Value::from(shorten(text, 60)).to_string(),
        other => other.to_string(),
    };
    let how = misfit.masked_with(short_value).to_string();
    let message = match misfit.instance_path().as_str() {
        "" => how,
        path => format!("at {path}, {how}"),
    };
    shorten(&message, 500).into_owned()
}

/// The size of a schema with each of its references written out.
#[derive(Debug, Default)]
struct Cost {
    objects: usize,
    values: usize,
    /// The size of all its patterns, compiled.
    patterns: usize,
    has_costly_keyword: bool,
}

impl Cost {
    fn of(schema: &Value) -> Result<Self, String> {
        let mut walk = Walk { root: schema, cost: Self::default() };
        walk.value(schema, KeysAre::Keywords, 0)?;
        Ok(walk.cost)
    }
}

/// What an object's keys mean. A property may be named `$ref` without being a reference.
#[derive(Clone, Copy)]
enum KeysAre {
    Keywords,
    Names,
}

/// Adds up a schema's cost, and stops as soon as it is over a limit.
struct Walk<'a> {
    root: &'a Value,
    cost: Cost,
}

impl<'a> Walk<'a> {
    fn value(&mut self, value: &Value, keys: KeysAre, depth: usize) -> Result<(), String> {
        if depth > DEEPEST {
            return Err(format!(
                "it refers to itself, or is nested deeper than the limit of {DEEPEST}"
            ));
        }
        self.cost.values += 1;
        if self.cost.values > MOST_VALUES {
            return Err(format!(
                "with each $ref written out it has more than the limit of {MOST_VALUES} values"
            ));
        }
        match value {
            Value::Array(items) => {
                for item in items {
                    self.value(item, KeysAre::Keywords, depth + 1)?;
                }
            }
            Value::Object(object) => {
                self.count_object(object)?;
                let is_root = std::ptr::eq(self.root, value);
                for (key, inner) in object {
                    match keys {
                        KeysAre::Names => self.value(inner, KeysAre::Keywords, depth + 1)?,
                        KeysAre::Keywords => self.keyword(key, inner, is_root, depth + 1)?,
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn count_object(&mut self, object: &Map<String, Value>) -> Result<(), String> {
        self.cost.objects += 1;
        let parses_patterns = object.get("format").is_some_and(|format| format == "regex");
        if parses_patterns || COSTLY_KEYWORDS.iter().any(|keyword| object.contains_key(*keyword)) {
            self.cost.has_costly_keyword = true;
        }
        let mut patterns = Vec::from_iter(object.get("pattern").and_then(Value::as_str));
        if let Some(Value::Object(by_pattern)) = object.get("patternProperties") {
            patterns.extend(by_pattern.keys().map(String::as_str));
        }
        for pattern in patterns {
            // Past this no check is quick, and each reference would measure the pattern again.
            if self.cost.patterns <= QUICK_TO_COMPILE {
                let size = pattern_size::size_of(pattern, Dialect::JavaScript);
                self.cost.patterns = self.cost.patterns.saturating_add(size);
            }
        }
        if self.cost.objects > MOST_OBJECTS {
            return Err(format!(
                "with each $ref written out it has more than the limit of {MOST_OBJECTS} parts"
            ));
        }
        Ok(())
    }

    /// Refuses whatever could make the validator follow a reference that this walk did not.
    fn keyword(
        &mut self,
        keyword: &str,
        value: &Value,
        is_at_root: bool,
        depth: usize,
    ) -> Result<(), String> {
        match keyword {
            "$ref" if let Value::String(reference) = value => {
                self.value(self.resolve(reference)?, KeysAre::Keywords, depth)
            }
            "$dynamicRef" | "$recursiveRef" => Err(format!("{keyword} is not supported; use $ref")),
            "$id" | "id" if value.is_string() && !is_at_root => {
                Err(format!("{keyword} is supported only at the top"))
            }
            _ if NAMING_KEYWORDS.contains(&keyword) => self.value(value, KeysAre::Names, depth),
            _ => self.value(value, KeysAre::Keywords, depth),
        }
    }

    fn resolve(&self, reference: &str) -> Result<&'a Value, String> {
        // The validator would decode a `%` escape, and so could reach another target.
        if let Some(pointer) = reference.strip_prefix('#')
            && !pointer.contains('%')
            && let Some(target) = self.root.pointer(pointer)
        {
            return Ok(target);
        }
        Err(format!("`{reference}` points at nothing in this schema, and others are not fetched"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn schema(json: Value) -> Schema {
        Schema::try_from(json).unwrap()
    }

    fn refusal(json: Value) -> String {
        Cost::of(&json).unwrap_err()
    }

    #[test]
    fn every_array_gets_items_and_data_stays_as_it_is() {
        let with = |array: Value| {
            json!({
                "properties": { "default": array, "typed": { "type": "array", "items": false } },
                "anyOf": [{ "additionalProperties": array }],
                "default": { "type": "array" },
            })
        };
        let mut schema = with(json!({ "type": ["array", "null"] }));

        add_missing_items(&mut schema);

        assert_eq!(schema, with(json!({ "type": ["array", "null"], "items": {} })));
    }

    #[test]
    fn a_misfit_is_named_by_its_path_and_not_quoted_whole() {
        let schema = schema(json!({ "properties": { "n": { "type": "integer" } } }));

        let error = schema.validate(&json!({ "n": ["long"] })).unwrap_err();

        assert_eq!(error.kind(), crate::ErrorKind::Invalid);
        assert_eq!(error.message(), r#"at /n, the array is not of type "integer""#);
        assert!(schema.validate(&json!({ "n": 1 })).is_ok());
    }

    #[test]
    fn a_reference_must_point_into_the_same_schema() {
        let referring_to =
            |target: &str| json!({ "$ref": target, "$defs": { "a": {}, "%61": {} } });

        assert!(Cost::of(&referring_to("#/$defs/a")).is_ok());
        for target in ["#/$defs/b", "#/$defs/%61", "other.json"] {
            assert_eq!(
                refusal(referring_to(target)),
                format!("`{target}` points at nothing in this schema, and others are not fetched")
            );
        }
    }

    #[test]
    fn a_schema_may_not_refer_to_itself() {
        assert_eq!(
            refusal(json!({ "items": { "$ref": "#" } })),
            "it refers to itself, or is nested deeper than the limit of 64"
        );
    }

    #[test]
    fn a_target_counts_once_for_each_reference_to_it() {
        let with_references = |count: usize| {
            json!({
                "$defs": { "big": { "allOf": vec![json!({}); 100] } },
                "allOf": vec![json!({ "$ref": "#/$defs/big" }); count],
            })
        };

        assert_eq!(Cost::of(&with_references(10)).unwrap().objects, 103 + 10 * 102);
        assert!(refusal(with_references(20)).ends_with("more than the limit of 2000 parts"));
        assert!(refusal(json!({ "enum": vec![0; MOST_VALUES] })).ends_with("50000 values"));
    }

    #[test]
    fn keywords_that_move_references_are_refused_but_may_name_a_property() {
        assert_eq!(
            refusal(json!({ "$dynamicRef": "#a" })),
            "$dynamicRef is not supported; use $ref"
        );
        assert_eq!(refusal(json!({ "items": { "$id": "a" } })), "$id is supported only at the top");
        assert!(Cost::of(&json!({ "$id": "a", "properties": { "$dynamicRef": {} } })).is_ok());
    }

    #[test]
    fn a_check_is_quick_only_on_small_json_with_no_costly_keyword() {
        let plain = schema(json!({ "type": "string" }));

        assert!(plain.is_quick_on(1000));
        assert!(!plain.is_quick_on(QUICK_TO_CHECK));
        assert!(schema(json!({ "pattern": "a{100}" })).is_quick_on(1000));
        assert!(!schema(json!({ "pattern": "a{1000}" })).is_quick_on(1000));
        assert!(!schema(json!({ "unevaluatedItems": false })).is_quick_on(1));
    }

    #[test]
    fn large_patterns_are_not_compiled_until_a_check() {
        let large = schema(json!({ "patternProperties": { "^(a{200}){200}$": false } }));

        assert!(large.0.validator.get().is_none());
        assert!(!large.is_quick_on(1));
        assert!(large.check(&json!({ "a": 1 })).is_ok());
        assert!(large.check(&json!({ "a".repeat(40_000): 1 })).is_err());
    }
}
