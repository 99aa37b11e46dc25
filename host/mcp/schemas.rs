//! A manifest's schemas in the shape that clients accept: an object at the root, and typed properties.

use serde_json::{Map, Value, json};
use std::sync::Arc;
use subharness::Schema;

const UNIONS: [&str; 4] = ["anyOf", "oneOf", "allOf", "$ref"];

pub fn object(schema: Value) -> Arc<Map<String, Value>> {
    Arc::new(if let Value::Object(map) = schema { map } else { Map::new() })
}

/// A tool's arguments, and whether the input had to be wrapped as the one argument `input`.
pub fn arguments(input: Option<&Schema>) -> (Value, bool) {
    let Some(schema) = input
        .map(Schema::as_json)
        .filter(|schema| **schema != json!(true) && **schema != json!({}))
    else {
        return (
            json!({ "type": "object", "properties": {}, "additionalProperties": true }),
            false,
        );
    };
    let is_object = schema["type"] == "object"
        || (schema["type"].is_null() && schema["properties"].is_object());
    if !is_object || UNIONS.iter().any(|key| schema.get(key).is_some()) {
        let wrapped = json!({ "input": as_property("input", input) });
        return (json!({ "type": "object", "properties": wrapped, "required": ["input"] }), true);
    }
    let mut schema = moved(schema, "#");
    schema["type"] = "object".into();
    let mut properties = schema["properties"].as_object().cloned().unwrap_or_default();
    properties.values_mut().for_each(|property| *property = typed(property.take()));
    schema["properties"] = properties.into();
    (schema, false)
}

/// A whole schema, fit to stand as one property of another.
pub fn as_property(name: &str, schema: Option<&Schema>) -> Value {
    typed(
        schema.map_or(json!({}), |schema| moved(schema.as_json(), &format!("#/properties/{name}"))),
    )
}

/// A client sends a parameter of no type as a string.
fn typed(schema: Value) -> Value {
    let mut schema = match schema {
        Value::Bool(true) => json!({}),
        Value::Bool(false) => json!({ "not": {} }),
        schema => schema,
    };
    if schema.is_object() && UNIONS.iter().chain(&["type"]).all(|key| schema.get(key).is_none()) {
        let only_text =
            schema["enum"].as_array().is_some_and(|cases| cases.iter().all(Value::is_string));
        schema["type"] = if only_text {
            json!("string")
        } else {
            json!(["object", "array", "string", "number", "boolean", "null"])
        };
    }
    schema
}

/// The schema with its references led to a new root, less what a client would hold values to and the host does not.
fn moved(schema: &Value, root: &str) -> Value {
    let each = |map: &Map<String, Value>| {
        map.iter().map(|(name, part)| (name.clone(), moved(part, root))).collect()
    };
    let part = |(key, value): (&String, &Value)| {
        let value = match (key.as_str(), value) {
            ("$schema" | "$id" | "format", Value::String(_)) => return None,
            ("$ref", Value::String(to)) => to.replacen('#', root, 1).into(),
            ("const" | "enum" | "default" | "examples", _) => value.clone(),
            (
                "properties" | "patternProperties" | "$defs" | "definitions",
                Value::Object(named),
            ) => each(named),
            _ => moved(value, root),
        };
        Some((key.clone(), value))
    };
    match schema {
        Value::Object(map) => map.iter().filter_map(part).collect(),
        Value::Array(items) => items.iter().map(|item| moved(item, root)).collect(),
        plain => plain.clone(),
    }
}
