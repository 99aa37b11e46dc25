//! Finding the function that a manifest's `invoke` names, and calling it.

use super::from_json;
use super::schema::SchemaWriter;
use super::to_json::{payload_to_json, to_json};
use crate::rules::admission::split_version;
use crate::rules::text::shorten;
use crate::wasm::bindings::types::Ending;
use crate::wasm::guest::Guest;
use serde_json::Value;
use wasmtime::component::types::{ComponentFunc, ComponentItem};
use wasmtime::component::{Component, ComponentExportIndex, Instance, Type, Val};
use wasmtime::{Result, Store, bail};

pub struct Function {
    index: ComponentExportIndex,
    signature: ComponentFunc,
}

pub struct Schemas {
    pub input: Value,
    pub output: Value,
}

struct Exported {
    /// `None` for a function at the top of a component.
    interface: Option<String>,
    name: String,
}

fn exported_functions(component: &Component) -> Vec<Exported> {
    let engine = component.engine();
    let mut functions = Vec::new();
    for (outer, export) in component.component_type().exports(engine) {
        match export.ty {
            ComponentItem::ComponentFunc(_) => {
                functions.push(Exported { interface: None, name: outer.to_owned() });
            }
            ComponentItem::ComponentInstance(interface) => {
                for (name, export) in interface.exports(engine) {
                    if matches!(export.ty, ComponentItem::ComponentFunc(_)) {
                        let interface = Some(outer.to_owned());
                        functions.push(Exported { interface, name: name.to_owned() });
                    }
                }
            }
            _ => {}
        }
    }
    functions
}

/// People write a WIT name as their own language would.
fn as_wit_name(text: &str) -> String {
    text.trim().to_lowercase().replace('_', "-")
}

impl Exported {
    fn is_called(&self, wanted: &str) -> bool {
        let Some((interface, name)) = wanted.rsplit_once('#') else {
            return as_wit_name(wanted) == as_wit_name(&self.name);
        };
        let full = self.interface.as_deref().unwrap_or_default();
        let (unversioned, _) = split_version(full);
        let short = unversioned.rsplit('/').next().unwrap_or_default();
        as_wit_name(name) == as_wit_name(&self.name)
            && [full, unversioned, short].contains(&as_wit_name(interface).as_str())
    }
}

fn list<'a>(functions: impl IntoIterator<Item = &'a Exported>) -> String {
    let mut names = Vec::new();
    for Exported { interface, name } in functions {
        match interface {
            Some(interface) => names.push(format!("{interface}#{name}")),
            None => names.push(name.clone()),
        }
    }
    shorten(&names.join(", "), 500).into_owned()
}

impl Function {
    /// `wanted` is a function's name, with `INTERFACE#` in front where two share it.
    pub(in crate::wasm) fn find(component: &Component, wanted: &str) -> Result<Self> {
        let all = exported_functions(component);
        let matching: Vec<&Exported> = all.iter().filter(|one| one.is_called(wanted)).collect();
        let found = match matching[..] {
            [one] => one,
            [] => bail!("it exports no function `{wanted}`, but: {}", list(&all)),
            _ => bail!("`{wanted}` could be any of: {}", list(matching)),
        };
        let interface =
            found.interface.as_deref().and_then(|name| component.get_export_index(None, name));
        let Some((ComponentItem::ComponentFunc(signature), index)) =
            component.get_export(interface.as_ref(), found.name.as_str())
        else {
            bail!("`{wanted}` is not a function")
        };
        let function = Self { index, signature };
        // This refuses types that JSON cannot hold.
        function.schemas()?;
        Ok(function)
    }

    /// The input is an object of the parameters. The output is the result, or its `ok` side.
    pub fn schemas(&self) -> Result<Schemas> {
        let mut writer = SchemaWriter::default();
        let mut output = self.signature.results().next();
        if let Some(Type::Result(result)) = &output {
            // The other side has no schema, but must be JSON too.
            writer.payload(result.err())?;
            output = result.ok();
        }
        Ok(Schemas {
            input: writer.object(self.signature.params())?,
            output: writer.payload(output)?,
        })
    }

    pub fn arguments(&self, input: &Value) -> Result<Vec<Val>> {
        let fields = from_json::fields(self.signature.params(), input)?;
        Ok(fields.into_iter().map(|(_, value)| value).collect())
    }

    pub(in crate::wasm) async fn call(
        &self,
        store: &mut Store<Guest>,
        instance: Instance,
        input: &Value,
    ) -> Result<Ending> {
        let Some(function) = instance.get_func(&mut *store, self.index) else {
            bail!("the function is gone")
        };
        // Any value will do, since the call overwrites it.
        let mut results = vec![Val::Bool(false); self.signature.results().len()];
        function.call_async(store, &self.arguments(input)?, &mut results).await?;
        let output = match results.pop() {
            None => Value::Null,
            Some(Val::Result(Ok(output))) => payload_to_json(output),
            Some(Val::Result(Err(why))) => return Ok(incomplete(payload_to_json(why))),
            Some(output) => to_json(output),
        };
        Ok(Ending::Done(output.to_string()))
    }
}

fn incomplete(why: Value) -> Ending {
    Ending::Incomplete(match why {
        Value::String(why) => why,
        Value::Null => "the function gave an error".into(),
        other => other.to_string(),
    })
}
