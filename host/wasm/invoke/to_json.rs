//! From a WIT value to JSON.

use serde_json::{Value, json};
use wasmtime::component::Val;

pub fn payload_to_json(payload: Option<Box<Val>>) -> Value {
    match payload {
        Some(value) => to_json(*value),
        None => Value::Null,
    }
}

fn case_to_json(name: &str, payload: Option<Box<Val>>) -> Value {
    match payload {
        Some(value) => json!({ name: to_json(*value) }),
        None => json!(name),
    }
}

pub fn to_json(value: Val) -> Value {
    match value {
        Val::Bool(flag) => flag.into(),
        Val::U8(number) => number.into(),
        Val::U16(number) => number.into(),
        Val::U32(number) => number.into(),
        Val::U64(number) => number.into(),
        Val::S8(number) => number.into(),
        Val::S16(number) => number.into(),
        Val::S32(number) => number.into(),
        Val::S64(number) => number.into(),
        // By way of text, so that 0.1 stays 0.1 and gains no digits.
        Val::Float32(number) => number.to_string().parse::<f64>().map_or(Value::Null, Value::from),
        Val::Float64(number) => number.into(),
        Val::Char(letter) => letter.to_string().into(),
        Val::String(text) | Val::Enum(text) => text.into(),
        Val::List(items) | Val::Tuple(items) => items.into_iter().map(to_json).collect(),
        Val::Record(fields) => {
            fields.into_iter().map(|(name, field)| (name, to_json(field))).collect()
        }
        Val::Flags(names) => names.into(),
        Val::Option(payload) => payload_to_json(payload),
        Val::Variant(name, payload) => case_to_json(&name, payload),
        Val::Result(Ok(payload)) => case_to_json("ok", payload),
        Val::Result(Err(payload)) => case_to_json("err", payload),
        // Admission has refused a function with any other type.
        _ => Value::Null,
    }
}
