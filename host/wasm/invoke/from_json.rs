//! From JSON to a value of a WIT type.

use crate::rules::text::shorten;
use serde_json::Value;
use wasmtime::component::{Type, Val};
use wasmtime::{Error, Result, format_err};

/// Up to about here, a float holds every whole number exactly.
const LARGEST_EXACT: f64 = 9e15;

fn misfit(value: &Value) -> Error {
    format_err!("{} is not of the function's type", shorten(&value.to_string(), 60))
}

pub fn fields<'a>(
    types: impl Iterator<Item = (&'a str, Type)>,
    object: &Value,
) -> Result<Vec<(String, Val)>> {
    let mut fields = Vec::new();
    for (name, ty) in types {
        let value =
            from_json(&ty, &object[name]).map_err(|why| why.context(format!("at `{name}`")))?;
        fields.push((name.to_owned(), value));
    }
    Ok(fields)
}

fn from_json(ty: &Type, value: &Value) -> Result<Val> {
    let misfit = || misfit(value);
    let text = || value.as_str().ok_or_else(misfit);
    let items = || value.as_array().ok_or_else(misfit);
    Ok(match ty {
        Type::Bool => Val::Bool(value.as_bool().ok_or_else(misfit)?),
        Type::Float32 => Val::Float32(value.as_f64().ok_or_else(misfit)? as f32),
        Type::Float64 => Val::Float64(value.as_f64().ok_or_else(misfit)?),
        Type::Char => Val::Char(text()?.parse().map_err(|_| misfit())?),
        Type::String => Val::String(text()?.into()),
        Type::List(list) => Val::List(each(std::iter::repeat(list.ty()), items()?)?),
        Type::Tuple(tuple) if tuple.types().len() != items()?.len() => return Err(misfit()),
        Type::Tuple(tuple) => Val::Tuple(each(tuple.types(), items()?)?),
        Type::Record(record) => {
            Val::Record(fields(record.fields().map(|field| (field.name, field.ty)), value)?)
        }
        Type::Enum(cases) => {
            Val::Enum(cases.names().find(|name| value == name).ok_or_else(misfit)?.to_owned())
        }
        Type::Flags(flags) => {
            let mut set = Vec::new();
            for item in items()? {
                set.push(flags.names().find(|name| item == name).ok_or_else(misfit)?.to_owned());
            }
            Val::Flags(set)
        }
        Type::Option(_) if value.is_null() => Val::Option(None),
        Type::Option(some) => Val::Option(Some(Box::new(from_json(&some.ty(), value)?))),
        Type::Variant(variant) => {
            let (name, payload) = case(variant.cases().map(|case| (case.name, case.ty)), value)?;
            Val::Variant(name.to_owned(), payload)
        }
        Type::Result(result) => {
            let (side, payload) = case([("ok", result.ok()), ("err", result.err())], value)?;
            Val::Result(if side == "ok" { Ok(payload) } else { Err(payload) })
        }
        other => integer(other, value).ok_or_else(misfit)?,
    })
}

fn each(types: impl Iterator<Item = Type>, items: &[Value]) -> Result<Vec<Val>> {
    types.zip(items).map(|(ty, item)| from_json(&ty, item)).collect()
}

/// The case that a value names, and what it carries.
fn case<'a>(
    cases: impl IntoIterator<Item = (&'a str, Option<Type>)>,
    value: &Value,
) -> Result<(&'a str, Option<Box<Val>>)> {
    for (name, ty) in cases {
        match ty {
            None if value == name => return Ok((name, None)),
            Some(ty) if value.get(name).is_some() => {
                return Ok((name, Some(Box::new(from_json(&ty, &value[name])?))));
            }
            _ => {}
        }
    }
    Err(misfit(value))
}

fn whole_number(value: &Value) -> Option<i128> {
    if let Some(integer) = value.as_number()?.as_i128() {
        return Some(integer);
    }
    // JSON Schema counts 2.0 as an integer.
    let float = value.as_f64()?;
    (float.fract() == 0.0 && float.abs() < LARGEST_EXACT).then_some(float as i128)
}

fn integer(ty: &Type, value: &Value) -> Option<Val> {
    let number = whole_number(value)?;
    Some(match ty {
        Type::U8 => Val::U8(number.try_into().ok()?),
        Type::U16 => Val::U16(number.try_into().ok()?),
        Type::U32 => Val::U32(number.try_into().ok()?),
        Type::U64 => Val::U64(number.try_into().ok()?),
        Type::S8 => Val::S8(number.try_into().ok()?),
        Type::S16 => Val::S16(number.try_into().ok()?),
        Type::S32 => Val::S32(number.try_into().ok()?),
        Type::S64 => Val::S64(number.try_into().ok()?),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn an_integer_is_taken_only_if_it_is_whole_and_in_range() {
        assert_eq!(from_json(&Type::U8, &json!(255.0)).unwrap(), Val::U8(255));
        assert_eq!(from_json(&Type::U64, &json!(u64::MAX)).unwrap(), Val::U64(u64::MAX));
        for value in [json!(256), json!(-1), json!(1.5), json!("1")] {
            assert!(from_json(&Type::U8, &value).is_err(), "{value}");
        }
        assert!(from_json(&Type::U64, &json!(1e17)).is_err());
    }
}
