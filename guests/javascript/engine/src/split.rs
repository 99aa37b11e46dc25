//! A quicker `String.prototype.split` for a plain separator, which is how scripts read most tables.

use crate::raw;
use rquickjs::function::{Opt, This};
use rquickjs::object::Property;
use rquickjs::{Ctx, Error, Function, Object, Persistent, Result, String, Value};
use std::cell::OnceCell;

thread_local! {
    static GENERAL: OnceCell<Persistent<Function<'static>>> = const { OnceCell::new() };
}

pub fn install(ctx: &Ctx<'_>) -> Result<()> {
    let prototype: Object = ctx.globals().get::<_, Object>("String")?.get("prototype")?;
    let general = Persistent::save(ctx, prototype.get::<_, Function>("split")?);
    GENERAL.with(|cell| {
        cell.get_or_init(|| general);
    });
    let quick = Function::new(ctx.clone(), split)?.with_name("split")?.with_length(2)?;
    prototype.prop("split", Property::from(quick).writable().configurable())
}

fn split<'js>(
    ctx: Ctx<'js>,
    This(text): This<Value<'js>>,
    Opt(separator): Opt<Value<'js>>,
    Opt(limit): Opt<Value<'js>>,
) -> Result<Value<'js>> {
    if limit.is_none()
        && let Some(text) = text.as_string()
        && let Some(separator) = separator.as_ref().and_then(Value::as_string)
        && let Some(parts) = split_at_character(&ctx, text, separator)?
    {
        return raw::array_of(&ctx, &parts);
    }
    let general = GENERAL.with(|cell| cell.get().cloned()).ok_or(Error::Unknown)?;
    general.restore(&ctx)?.call((This(text), separator, limit))
}

/// `None` unless the separator is one ASCII character, and the text has no lone surrogate.
fn split_at_character<'js>(
    ctx: &Ctx<'js>,
    text: &String<'js>,
    separator: &String<'js>,
) -> Result<Option<Vec<Value<'js>>>> {
    let &[separator] = separator.clone().to_cstring()?.as_bytes() else { return Ok(None) };
    let encoded = text.clone().to_cstring()?;
    let Ok(text) = str::from_utf8(encoded.as_bytes()) else { return Ok(None) };
    let mut parts = Vec::with_capacity(16);
    let mut start = 0;
    for end in 0..=text.len() {
        if end == text.len() || text.as_bytes()[end] == separator {
            parts.try_reserve(1).map_err(|_| Error::Allocation)?;
            parts.push(String::from_str(ctx.clone(), &text[start..end])?.into_value());
            start = end + 1;
        }
    }
    Ok(Some(parts))
}
