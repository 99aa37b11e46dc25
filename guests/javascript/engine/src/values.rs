//! How values cross between JavaScript and Rust.

use crate::raw;
use rquickjs::prelude::Func;
use rquickjs::promise::PromiseState;
use rquickjs::{Ctx, Error, Exception, FromJs, IntoJs, Object, Promise, Result, TypedArray, Value};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::fmt::Display;

/// A string, with U+FFFD for each lone surrogate.
pub struct Text(pub String);

/// A `Uint8Array`.
pub struct Bytes(pub Vec<u8>);

/// Plain data.
pub struct Json<T>(pub T);

impl<'js> FromJs<'js> for Text {
    fn from_js(ctx: &Ctx<'js>, value: Value<'js>) -> Result<Self> {
        let encoded = rquickjs::String::from_js(ctx, value)?.to_cstring()?;
        let mut text = String::new();
        text.try_reserve_exact(encoded.len()).map_err(|_| Error::Allocation)?;
        for chunk in encoded.as_bytes().utf8_chunks() {
            text.push_str(chunk.valid());
            // QuickJS gives a surrogate as three bytes, of which this is the first.
            if chunk.invalid().first() == Some(&0xED) {
                text.push(char::REPLACEMENT_CHARACTER);
            }
        }
        Ok(Self(text))
    }
}

impl<'js> FromJs<'js> for Bytes {
    fn from_js(ctx: &Ctx<'js>, value: Value<'js>) -> Result<Self> {
        Ok(Self(raw::copy_of(&TypedArray::from_js(ctx, value)?)))
    }
}

impl<'js> IntoJs<'js> for Bytes {
    fn into_js(self, ctx: &Ctx<'js>) -> Result<Value<'js>> {
        TypedArray::<u8>::new_copy(ctx.clone(), self.0)?.into_js(ctx)
    }
}

impl<'js, T: DeserializeOwned> FromJs<'js> for Json<T> {
    fn from_js(ctx: &Ctx<'js>, value: Value<'js>) -> Result<Self> {
        let text = match ctx.json_stringify(value)? {
            Some(text) => text.to_string()?,
            None => "null".into(),
        };
        let read = serde_json::from_str(&text);
        read.map(Self).map_err(|why| Exception::throw_type(ctx, &why.to_string()))
    }
}

impl<'js, T: Serialize> IntoJs<'js> for Json<T> {
    fn into_js(self, ctx: &Ctx<'js>) -> Result<Value<'js>> {
        ctx.json_parse(serde_json::to_vec(&self.0).map_err(|_| Error::Unknown)?)
    }
}

/// Throws an `Error` with a `code`.
pub fn throw(ctx: &Ctx<'_>, code: &str, message: impl Display) -> Error {
    let made = Exception::from_message(ctx.clone(), &message.to_string());
    match made.and_then(|error| error.set("code", code).map(|()| error)) {
        Ok(error) => error.throw(),
        Err(error) => error,
    }
}

pub fn define(engine: &Object<'_>) -> Result<()> {
    engine.set("className", Func::from(raw::class_name))?;
    engine.set("isProxy", Func::from(|value: Value| value.is_proxy()))?;
    engine.set("promiseState", Func::from(promise_state))
}

fn promise_state<'js>(ctx: Ctx<'js>, promise: Promise<'js>) -> Result<Object<'js>> {
    let found = Object::new(ctx.clone())?;
    let state = match promise.state() {
        PromiseState::Pending => "pending",
        PromiseState::Resolved => "fulfilled",
        PromiseState::Rejected => "rejected",
    };
    found.set("state", state)?;
    if let Some(result) = promise.result::<Value>() {
        found.set("value", result.unwrap_or_else(|_| ctx.catch()))?;
    }
    Ok(found)
}
