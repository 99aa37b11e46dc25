//! A manifest's schemas in the shape that clients accept: an object at the root, and a type for
//! each property.

use serde_json::{Map, Value, json};
use std::sync::Arc;
use subharness::{Schema, add_missing_items};

/// The keywords by which a schema takes its type from other schemas.
const INDIRECT_KEYWORDS: [&str; 4] = ["anyOf", "oneOf", "allOf", "$ref"];

/// The schema of a tool's arguments.
pub struct InputSchema {
    pub schema: Value,
    /// Whether the program's input had to become the one argument `input`.
    pub is_wrapped: bool,
}

/// A schema in the form that a tool holds it.
pub fn into_map(mut schema: Value) -> Arc<Map<String, Value>> {
    add_missing_items(&mut schema);
    match schema {
        Value::Object(map) => Arc::new(map),
        _ => Arc::default(),
    }
}

pub fn for_input(input: Option<&Schema>) -> InputSchema {
    let original = input.map_or(&Value::Bool(true), Schema::as_json);
    if *original == json!(true) || *original == json!({}) {
        let schema = json!({ "type": "object", "properties": {}, "additionalProperties": true });
        return InputSchema { schema, is_wrapped: false };
    }
    if !is_plain_object(original) {
        let properties = json!({ "input": as_property("input", input) });
        let schema = json!({ "type": "object", "properties": properties, "required": ["input"] });
        return InputSchema { schema, is_wrapped: true };
    }
    let mut schema = rebased(original, "#");
    schema["type"] = "object".into();
    let mut properties = schema["properties"].as_object().cloned().unwrap_or_default();
    for property in properties.values_mut() {
        *property = with_type(property.take());
    }
    schema["properties"] = properties.into();
    InputSchema { schema, is_wrapped: false }
}

/// A whole schema, fit to stand as one property of another.
pub fn as_property(name: &str, schema: Option<&Schema>) -> Value {
    match schema {
        Some(schema) => with_type(rebased(schema.as_json(), &format!("#/properties/{name}"))),
        None => with_type(json!({})),
    }
}

fn is_plain_object(schema: &Value) -> bool {
    let is_object = schema["type"] == "object"
        || (schema["type"].is_null() && schema["properties"].is_object());
    is_object && !is_indirect(schema)
}

fn is_indirect(schema: &Value) -> bool {
    INDIRECT_KEYWORDS.iter().any(|keyword| schema.get(keyword).is_some())
}

/// A client sends a parameter of no type as a string, so the types that fit are spelled out.
fn with_type(schema: Value) -> Value {
    let mut schema = match schema {
        Value::Bool(true) => json!({}),
        Value::Bool(false) => json!({ "not": {} }),
        schema => schema,
    };
    if !schema.is_object() || schema.get("type").is_some() || is_indirect(&schema) {
        return schema;
    }
    schema["type"] = match schema["enum"].as_array() {
        Some(choices) if choices.iter().all(Value::is_string) => json!("string"),
        _ => json!(["object", "array", "string", "number", "boolean", "null"]),
    };
    schema
}

/// The schema with its references starting at `root`, and without the keywords that a client would
/// hold values to although the host does not.
fn rebased(schema: &Value, root: &str) -> Value {
    match schema {
        Value::Object(keywords) => {
            let mut kept = Map::new();
            for (keyword, value) in keywords {
                if let Some(value) = rebased_keyword(keyword, value, root) {
                    kept.insert(keyword.clone(), value);
                }
            }
            kept.into()
        }
        Value::Array(items) => items.iter().map(|item| rebased(item, root)).collect(),
        scalar => scalar.clone(),
    }
}

/// A keyword's new value, or `None` if it is left out.
fn rebased_keyword(keyword: &str, value: &Value, root: &str) -> Option<Value> {
    let value = match (keyword, value) {
        ("$schema" | "$id" | "format", Value::String(_)) => return None,
        ("$ref", Value::String(target)) => target.replacen('#', root, 1).into(),
        // These hold data, which may look like a schema.
        ("const" | "enum" | "default" | "examples", _) => value.clone(),
        // These hold schemas under the author's names, which may look like keywords.
        ("properties" | "patternProperties" | "$defs" | "definitions", Value::Object(named)) => {
            named.iter().map(|(name, schema)| (name.clone(), rebased(schema, root))).collect()
        }
        _ => rebased(value, root),
    };
    Some(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn input_schema(schema: Value) -> InputSchema {
        for_input(Some(&serde_json::from_value(schema).unwrap()))
    }

    #[test]
    fn only_an_input_that_is_no_plain_object_is_wrapped() {
        assert!(!for_input(None).is_wrapped);
        assert!(!input_schema(json!({})).is_wrapped);
        assert!(!input_schema(json!({ "properties": {} })).is_wrapped);
        assert!(input_schema(json!({ "type": "object", "anyOf": [{}] })).is_wrapped);

        let text = input_schema(json!({ "type": "string" }));
        assert!(text.is_wrapped);
        assert_eq!(text.schema["properties"], json!({ "input": { "type": "string" } }));
    }

    #[test]
    fn a_property_gets_a_type_only_if_it_has_none() {
        assert_eq!(with_type(json!({ "enum": ["a"] }))["type"], "string");
        assert_eq!(with_type(json!({ "enum": ["a", 1] }))["type"].as_array().unwrap().len(), 6);
        assert_eq!(with_type(json!({ "type": "integer" }))["type"], "integer");
        assert_eq!(with_type(json!({ "$ref": "#" })), json!({ "$ref": "#" }));
    }

    #[test]
    fn references_follow_a_schema_that_moves_and_data_stays_as_it_is() {
        let schema = json!({
            "format": "email",
            "properties": { "format": { "$ref": "#/$defs/a" } },
            "default": { "$ref": "#", "format": "kept" },
        });

        let expected = json!({
            "properties": { "format": { "$ref": "#/properties/input/$defs/a" } },
            "default": { "$ref": "#", "format": "kept" },
        });
        assert_eq!(rebased(&schema, "#/properties/input"), expected);
    }
}
