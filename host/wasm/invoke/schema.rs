//! The JSON Schema that follows from a WIT type.

use serde_json::{Map, Value, json};
use wasmtime::component::Type;
use wasmtime::{Result, bail};

/// A type is a graph, so written out it can be far larger than the component.
const MOST_PARTS: usize = 2000;
/// Names are copied at each use of a type, so this many bytes of them count as one more part.
const NAME_BYTES_PER_PART: usize = 128;

/// Writes the schemas of one function, within one bound for them all.
#[derive(Default)]
pub struct SchemaWriter {
    parts: usize,
}

fn integer(least: i64, most: u64) -> Value {
    json!({ "type": "integer", "minimum": least, "maximum": most })
}

fn one_of<'a>(names: impl Iterator<Item = &'a str>) -> Value {
    json!({ "type": "string", "enum": names.collect::<Vec<_>>() })
}

fn exactly(properties: Map<String, Value>, required: Vec<&str>) -> Value {
    json!({
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": false,
    })
}

fn size_of_names(ty: &Type) -> usize {
    let size = |name: &str| name.len() + 8;
    match ty {
        Type::Enum(cases) => cases.names().map(size).sum(),
        Type::Flags(flags) => flags.names().map(size).sum(),
        Type::Record(record) => record.fields().map(|field| size(field.name)).sum(),
        Type::Variant(variant) => variant.cases().map(|case| size(case.name)).sum(),
        _ => 0,
    }
}

impl SchemaWriter {
    pub fn payload(&mut self, ty: Option<Type>) -> Result<Value> {
        match ty {
            Some(ty) => self.schema(&ty),
            None => Ok(json!({ "type": "null" })),
        }
    }

    pub fn object<'a>(&mut self, fields: impl Iterator<Item = (&'a str, Type)>) -> Result<Value> {
        let mut properties = Map::new();
        let mut required = Vec::new();
        for (name, ty) in fields {
            if !matches!(ty, Type::Option(_)) {
                required.push(name);
            }
            properties.insert(name.into(), self.schema(&ty)?);
        }
        Ok(exactly(properties, required))
    }

    /// A case is an object with one key, or its name alone if it carries nothing.
    fn cases<'a>(
        &mut self,
        cases: impl IntoIterator<Item = (&'a str, Option<Type>)>,
    ) -> Result<Value> {
        let mut choices = Vec::new();
        for (name, ty) in cases {
            choices.push(match ty {
                None => json!({ "type": "string", "const": name }),
                Some(ty) => exactly(Map::from_iter([(name.into(), self.schema(&ty)?)]), vec![name]),
            });
        }
        Ok(json!({ "anyOf": choices }))
    }

    fn tuple(&mut self, types: impl Iterator<Item = Type>) -> Result<Value> {
        let mut items = Vec::new();
        for ty in types {
            items.push(self.schema(&ty)?);
        }
        let length = items.len();
        Ok(json!({ "type": "array", "minItems": length, "maxItems": length, "prefixItems": items }))
    }

    fn schema(&mut self, ty: &Type) -> Result<Value> {
        self.parts += 1 + size_of_names(ty) / NAME_BYTES_PER_PART;
        if self.parts > MOST_PARTS {
            bail!("its types have more than the limit of {MOST_PARTS} parts");
        }
        Ok(match ty {
            Type::Bool => json!({ "type": "boolean" }),
            Type::U8 => integer(0, u8::MAX.into()),
            Type::U16 => integer(0, u16::MAX.into()),
            Type::U32 => integer(0, u32::MAX.into()),
            Type::U64 => integer(0, u64::MAX),
            Type::S8 => integer(i8::MIN.into(), i8::MAX as u64),
            Type::S16 => integer(i16::MIN.into(), i16::MAX as u64),
            Type::S32 => integer(i32::MIN.into(), i32::MAX as u64),
            Type::S64 => integer(i64::MIN, i64::MAX as u64),
            // JSON has no NaN or infinity, so they come out as null.
            Type::Float32 | Type::Float64 => json!({ "type": "number" }),
            Type::Char => json!({ "type": "string", "minLength": 1, "maxLength": 1 }),
            Type::String => json!({ "type": "string" }),
            Type::List(list) => json!({ "type": "array", "items": self.schema(&list.ty())? }),
            Type::Record(record) => self.object(record.fields().map(|one| (one.name, one.ty)))?,
            Type::Tuple(tuple) => self.tuple(tuple.types())?,
            Type::Enum(cases) => one_of(cases.names()),
            Type::Flags(flags) => json!({ "type": "array", "items": one_of(flags.names()) }),
            Type::Option(some) => {
                json!({ "anyOf": [self.schema(&some.ty())?, { "type": "null" }] })
            }
            Type::Variant(variant) => self.cases(variant.cases().map(|one| (one.name, one.ty)))?,
            Type::Result(result) => self.cases([("ok", result.ok()), ("err", result.err())])?,
            _ => bail!("it takes or gives a resource or a stream, which JSON cannot hold"),
        })
    }
}
