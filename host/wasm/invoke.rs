//! Ordinary WIT functions: JSON to and from their types, and the schemas that follow from those.

use super::bindings::types::Ending;
use super::guest::Guest;
use crate::rules::text::shorten;
use serde_json::{Map, Value, json};
use wasmtime::component::types::{ComponentFunc, ComponentItem};
use wasmtime::component::{Component, ComponentExportIndex, Instance, Type, Val};
use wasmtime::{Result, Store, bail, format_err};

/// A type is a graph, so written out it can be far larger than the component.
const MOST_PARTS: usize = 2000;

#[derive(Clone)]
pub struct Function {
    index: ComponentExportIndex,
    kind: ComponentFunc,
}

impl Function {
    /// `wanted` is a function's name, with `INTERFACE#` in front where two share it.
    pub(super) fn find(component: &Component, wanted: &str) -> Result<Self> {
        let (engine, kind) = (component.engine(), component.component_type());
        let mut all = Vec::new();
        for (outer, export) in kind.exports(engine) {
            match export.ty {
                ComponentItem::ComponentFunc(_) => all.push((None, outer.to_owned())),
                ComponentItem::ComponentInstance(inside) => {
                    let functions = inside
                        .exports(engine)
                        .filter(|(_, export)| matches!(export.ty, ComponentItem::ComponentFunc(_)));
                    all.extend(functions.map(|(name, _)| (Some(outer), name.to_owned())));
                }
                _ => {}
            }
        }
        let plain = |text: &str| text.trim().to_lowercase().replace('_', "-");
        let (within, name) = wanted
            .rsplit_once('#')
            .map_or((None, wanted), |(within, name)| (Some(plain(within)), name));
        let is_wanted = |(interface, function): &&(Option<&str>, String)| {
            let full = interface.unwrap_or_default();
            let unversioned = super::admission::split(full).0;
            let spellings = [full, unversioned, unversioned.rsplit('/').next().unwrap_or_default()];
            plain(function) == plain(name)
                && within.as_ref().is_none_or(|within| spellings.contains(&within.as_str()))
        };
        let names = |found: &[&(Option<&str>, String)]| {
            let name = |(interface, name): &&(Option<&str>, String)| {
                interface.map_or(name.clone(), |within| format!("{within}#{name}"))
            };
            shorten(&found.iter().map(name).collect::<Vec<_>>().join(", "), 500).into_owned()
        };
        let (interface, name) = match all.iter().filter(is_wanted).collect::<Vec<_>>()[..] {
            [one] => one,
            [] => bail!(
                "it exports no function `{wanted}`, but: {}",
                names(&all.iter().collect::<Vec<_>>())
            ),
            ref several => bail!("`{wanted}` could be any of: {}", names(several)),
        };
        let interface = interface.and_then(|interface| component.get_export_index(None, interface));
        let Some((ComponentItem::ComponentFunc(kind), index)) =
            component.get_export(interface.as_ref(), name.as_str())
        else {
            bail!("`{wanted}` is not a function")
        };
        let function = Self { index, kind };
        function.schemas().map(|_| function)
    }

    /// The input is an object of the parameters. The output is the result, or its `ok` side.
    pub fn schemas(&self) -> Result<(Value, Value)> {
        let parts = &mut 0;
        let output = match self.kind.results().next() {
            Some(Type::Result(result)) => {
                result.err().map(|kind| schema(&kind, parts)).transpose().map(|_| result.ok())?
            }
            other => other,
        };
        Ok((object_schema(self.kind.params(), parts)?, payload_schema(output, parts)?))
    }

    pub fn arguments(&self, input: &Value) -> Result<Vec<Val>> {
        Ok(fields(self.kind.params(), input)?.into_iter().map(|(_, value)| value).collect())
    }

    pub(super) async fn call(
        &self,
        store: &mut Store<Guest>,
        instance: Instance,
        input: &Value,
    ) -> Result<Ending> {
        let function = instance
            .get_func(&mut *store, self.index)
            .ok_or_else(|| format_err!("the function is gone"))?;
        let mut results = vec![Val::Bool(false); self.kind.results().len()];
        function.call_async(store, &self.arguments(input)?, &mut results).await?;
        Ok(match results.pop() {
            Some(Val::Result(Ok(output))) => Ending::Done(payload(output).to_string()),
            Some(Val::Result(Err(why))) => Ending::Incomplete(match payload(why) {
                Value::String(why) => why,
                Value::Null => "the function gave an error".into(),
                why => why.to_string(),
            }),
            output => Ending::Done(payload(output.map(Box::new)).to_string()),
        })
    }
}

/// The least and the greatest value of an integer type.
fn range(kind: &Type) -> Option<(i64, u64)> {
    Some(match kind {
        Type::U8 => (0, u8::MAX.into()),
        Type::U16 => (0, u16::MAX.into()),
        Type::U32 => (0, u32::MAX.into()),
        Type::U64 => (0, u64::MAX),
        Type::S8 => (i8::MIN.into(), i8::MAX as u64),
        Type::S16 => (i16::MIN.into(), i16::MAX as u64),
        Type::S32 => (i32::MIN.into(), i32::MAX as u64),
        Type::S64 => (i64::MIN, i64::MAX as u64),
        _ => return None,
    })
}

fn payload_schema(kind: Option<Type>, parts: &mut usize) -> Result<Value> {
    kind.map_or(Ok(json!({ "type": "null" })), |kind| schema(&kind, parts))
}

fn object_schema<'a>(
    fields: impl Iterator<Item = (&'a str, Type)>,
    parts: &mut usize,
) -> Result<Value> {
    let (mut properties, mut required) = (Map::new(), Vec::new());
    for (name, kind) in fields {
        required.extend((!matches!(kind, Type::Option(_))).then_some(name));
        properties.insert(name.into(), schema(&kind, parts)?);
    }
    Ok(
        json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false }),
    )
}

/// A case is an object with one key, or its name alone if it carries nothing.
fn cases_schema<'a>(
    cases: impl Iterator<Item = (&'a str, Option<Type>)>,
    parts: &mut usize,
) -> Result<Value> {
    let case = |(name, kind): (&str, Option<Type>)| match kind {
        None => Ok(json!({ "type": "string", "const": name })),
        Some(kind) => Ok(
            json!({ "type": "object", "properties": { name: schema(&kind, parts)? }, "required": [name], "additionalProperties": false }),
        ),
    };
    Ok(json!({ "anyOf": cases.map(case).collect::<Result<Vec<_>>>()? }))
}

fn schema(kind: &Type, parts: &mut usize) -> Result<Value> {
    // Names are copied at each use of a type, so they count too.
    let size = |name: &str| name.len() + 8;
    let names: usize = match kind {
        Type::Enum(cases) => cases.names().map(size).sum(),
        Type::Flags(flags) => flags.names().map(size).sum(),
        Type::Record(record) => record.fields().map(|field| size(field.name)).sum(),
        Type::Variant(variant) => variant.cases().map(|case| size(case.name)).sum(),
        _ => 0,
    };
    *parts += 1 + names / 128;
    wasmtime::ensure!(
        *parts <= MOST_PARTS,
        "its types have more than the limit of {MOST_PARTS} parts"
    );
    let one_of = |names: Vec<&str>| json!({ "type": "string", "enum": names });
    Ok(match kind {
        Type::Bool => json!({ "type": "boolean" }),
        // JSON has no NaN or infinity, so they come out as null.
        Type::Float32 | Type::Float64 => json!({ "type": "number" }),
        Type::Char => json!({ "type": "string", "minLength": 1, "maxLength": 1 }),
        Type::String => json!({ "type": "string" }),
        Type::List(list) => json!({ "type": "array", "items": schema(&list.ty(), parts)? }),
        Type::Record(record) => {
            object_schema(record.fields().map(|field| (field.name, field.ty)), parts)?
        }
        Type::Tuple(tuple) => {
            let items =
                tuple.types().map(|item| schema(&item, parts)).collect::<Result<Vec<_>>>()?;
            json!({ "type": "array", "minItems": items.len(), "maxItems": items.len(), "prefixItems": items })
        }
        Type::Enum(cases) => one_of(cases.names().collect()),
        Type::Flags(flags) => json!({ "type": "array", "items": one_of(flags.names().collect()) }),
        Type::Option(option) => {
            json!({ "anyOf": [schema(&option.ty(), parts)?, { "type": "null" }] })
        }
        Type::Variant(variant) => {
            cases_schema(variant.cases().map(|case| (case.name, case.ty)), parts)?
        }
        Type::Result(result) => {
            cases_schema([("ok", result.ok()), ("err", result.err())].into_iter(), parts)?
        }
        other => match range(other) {
            Some((least, most)) => json!({ "type": "integer", "minimum": least, "maximum": most }),
            None => bail!("it takes or gives a resource or a stream, which JSON cannot hold"),
        },
    })
}

fn fields<'a>(
    kinds: impl Iterator<Item = (&'a str, Type)>,
    object: &Value,
) -> Result<Vec<(String, Val)>> {
    let field = |(name, kind): (&str, Type)| {
        Ok((
            name.to_owned(),
            lower(&kind, &object[name]).map_err(|why| why.context(format!("at `{name}`")))?,
        ))
    };
    kinds.map(field).collect()
}

fn lower(kind: &Type, value: &Value) -> Result<Val> {
    let misfit =
        || format_err!("{} is not of the function's type", shorten(&value.to_string(), 60));
    let (text, items) =
        (|| value.as_str().ok_or_else(misfit), || value.as_array().ok_or_else(misfit));
    let number = || value.as_f64().ok_or_else(misfit);
    let case = |kinds: Vec<(&str, Option<Type>)>| {
        let is_chosen = |(name, kind): &(&str, Option<Type>)| {
            if kind.is_some() { value.get(name).is_some() } else { value == name }
        };
        let (name, kind) = kinds.into_iter().find(is_chosen).ok_or_else(misfit)?;
        Result::<_>::Ok((
            name.to_owned(),
            kind.map(|kind| lower(&kind, &value[name]).map(Box::new)).transpose()?,
        ))
    };
    Ok(match kind {
        Type::Bool => Val::Bool(value.as_bool().ok_or_else(misfit)?),
        Type::Float32 => Val::Float32(number()? as f32),
        Type::Float64 => Val::Float64(number()?),
        Type::Char => Val::Char(text()?.parse().map_err(|_| misfit())?),
        Type::String => Val::String(text()?.into()),
        Type::List(list) => {
            Val::List(items()?.iter().map(|item| lower(&list.ty(), item)).collect::<Result<_>>()?)
        }
        Type::Record(record) => {
            Val::Record(fields(record.fields().map(|field| (field.name, field.ty)), value)?)
        }
        Type::Tuple(tuple) if tuple.types().len() == items()?.len() => Val::Tuple(
            tuple
                .types()
                .zip(items()?)
                .map(|(kind, item)| lower(&kind, item))
                .collect::<Result<_>>()?,
        ),
        Type::Enum(cases) => Val::Enum(case(cases.names().map(|name| (name, None)).collect())?.0),
        Type::Flags(flags) => {
            let known = |item: &Value| {
                flags.names().find(|name| item == name).map(str::to_owned).ok_or_else(misfit)
            };
            Val::Flags(items()?.iter().map(known).collect::<Result<_>>()?)
        }
        Type::Option(_) if value.is_null() => Val::Option(None),
        Type::Option(option) => Val::Option(Some(Box::new(lower(&option.ty(), value)?))),
        Type::Variant(variant) => {
            let (name, inside) = case(variant.cases().map(|case| (case.name, case.ty)).collect())?;
            Val::Variant(name, inside)
        }
        Type::Result(result) => match case(vec![("ok", result.ok()), ("err", result.err())])? {
            (side, inside) if side == "ok" => Val::Result(Ok(inside)),
            (_, inside) => Val::Result(Err(inside)),
        },
        other => integer(other, value).ok_or_else(misfit)?,
    })
}

fn integer(kind: &Type, value: &Value) -> Option<Val> {
    // JSON Schema counts 2.0 as an integer.
    let exact = value.as_f64().filter(|number| number.fract() == 0.0 && number.abs() < 9e15);
    let number = value.as_number()?.as_i128().or(exact.map(|number| number as i128))?;
    Some(match kind {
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

fn payload(value: Option<Box<Val>>) -> Value {
    value.map_or(Value::Null, |value| lift(*value))
}

fn lift(value: Val) -> Value {
    let case = |name: &str, inside: Option<Box<Val>>| {
        inside.map_or(json!(name), |inside| json!({ name: lift(*inside) }))
    };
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
        Val::Float32(number) => number.to_string().parse::<f64>().map_or(Value::Null, Value::from),
        Val::Float64(number) => number.into(),
        Val::Char(letter) => letter.to_string().into(),
        Val::String(text) | Val::Enum(text) => text.into(),
        Val::List(items) | Val::Tuple(items) => items.into_iter().map(lift).collect(),
        Val::Record(fields) => {
            fields.into_iter().map(|(name, field)| (name, lift(field))).collect()
        }
        Val::Flags(names) => names.into(),
        Val::Option(inside) => payload(inside),
        Val::Variant(name, inside) => case(&name, inside),
        Val::Result(Ok(inside)) => case("ok", inside),
        Val::Result(Err(inside)) => case("err", inside),
        // Admission has refused a function with any other type.
        _ => Value::Null,
    }
}
