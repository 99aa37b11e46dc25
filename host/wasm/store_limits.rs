//! The two limits that wasmtime holds for us: live handles, and bytes copied out of a guest at
//! once.
//!
//! Its errors for these have no public type: one for making a handle, one for lending one, and one
//! for copying. Rather than depend on their wording, the host provokes each once, with a component
//! of its own, and knows a guest's error by its being the same.

use crate::rules::limits::{Limit, Limits};
use std::sync::OnceLock;
use wasm_encoder::{
    ComponentBuilder, ComponentExportKind, ComponentValType, PrimitiveValType, ValType,
};
use wasmtime::component::{Component, Instance, Linker, ResourceTableError, Val};
use wasmtime::{Engine, Error, Result, Store, bail};

/// The host's own table is held to the limit itself. This is room for a guest's own resources.
const SPARE_HANDLES: usize = 64;
const SMALLEST_COPY: usize = 32 << 20;
/// So that a value just over its limit still comes out, and is refused by name.
const SPARE_BYTES: usize = 1 << 20;

pub fn set<T>(store: &mut Store<T>, limits: &Limits) {
    store.set_max_component_handles(limits.size(Limit::Handles) + SPARE_HANDLES);
    let largest_value = limits.size(Limit::Output).max(limits.size(Limit::Response));
    store.set_hostcall_fuel(largest_value.max(SMALLEST_COPY) + SPARE_BYTES);
}

/// The limit that stopped a guest with this error, if one did.
pub fn reached(engine: &Engine, error: &Error) -> Option<Limit> {
    static SAMPLES: OnceLock<Vec<Sample>> = OnceLock::new();
    if matches!(error.downcast_ref(), Some(ResourceTableError::Full)) {
        return Some(Limit::Handles);
    }
    // Guests end this way every day, and need not pay for the samples.
    if error.is::<wasmtime::Trap>() || error.is::<wasmtime_wasi::I32Exit>() {
        return None;
    }
    let samples = SAMPLES.get_or_init(|| provoke_samples(engine).unwrap_or_default());
    let cause = error.root_cause().to_string();
    samples.iter().find(|sample| sample.cause == cause).map(|sample| sample.limit)
}

struct Sample {
    limit: Limit,
    cause: String,
}

impl Sample {
    fn of<T>(limit: Limit, attempt: Result<T>) -> Result<Self> {
        let Err(error) = attempt else { bail!("the {limit} limit was not reached") };
        Ok(Self { limit, cause: error.root_cause().to_string() })
    }
}

fn provoke_samples(engine: &Engine) -> Result<Vec<Sample>> {
    let component = Component::from_binary(engine, &sample_component())?;

    let mut no_handle = Provoker::new(&component)?;
    no_handle.store.set_max_component_handles(0);
    let making = no_handle.call("make", Val::U32(0));

    let mut one_handle = Provoker::new(&component)?;
    one_handle.store.set_max_component_handles(1);
    let handle = one_handle.call("make", Val::U32(0))?;
    let lending = one_handle.call("lend", handle);

    let mut no_bytes = Provoker::new(&component)?;
    no_bytes.store.set_hostcall_fuel(0);
    let copying = no_bytes.call("copy", Val::U32(0));

    Ok(vec![
        Sample::of(Limit::Handles, making)?,
        Sample::of(Limit::Handles, lending)?,
        Sample::of(Limit::Output, copying)?,
    ])
}

/// An instance of the sample component, in a store of its own.
struct Provoker {
    store: Store<()>,
    instance: Instance,
}

impl Provoker {
    fn new(component: &Component) -> Result<Self> {
        let mut store = Store::new(component.engine(), ());
        let instance = Linker::new(component.engine()).instantiate(&mut store, component)?;
        Ok(Self { store, instance })
    }

    fn call(&mut self, name: &str, argument: Val) -> Result<Val> {
        let Some(function) = self.instance.get_func(&mut self.store, name) else {
            bail!("there is no function {name}");
        };
        let mut results = [Val::Bool(false)];
        function.call(&mut self.store, &[argument], &mut results)?;
        let [result] = results;
        Ok(result)
    }
}

/// It has no code: each of its functions is the built-in that makes a handle, under another type.
fn sample_component() -> Vec<u8> {
    let mut component = ComponentBuilder::default();
    let resource = component.type_resource(None, ValType::I32, None);
    let make_handle = component.resource_new(resource);
    let resource = component.export("thing", ComponentExportKind::Type, resource, None);

    let number = ComponentValType::Primitive(PrimitiveValType::U32);
    let (owned, encoder) = component.type_defined(None);
    encoder.own(resource);
    let (borrowed, encoder) = component.type_defined(None);
    encoder.borrow(resource);
    // A tuple is the smallest value that is counted as a copy.
    let (tuple, encoder) = component.type_defined(None);
    encoder.tuple([number]);

    let functions = [
        ("make", number, ComponentValType::Type(owned)),
        ("lend", ComponentValType::Type(borrowed), number),
        ("copy", number, ComponentValType::Type(tuple)),
    ];
    for (name, takes, gives) in functions {
        let (signature, mut encoder) = component.type_function(None);
        encoder.params([("value", takes)]);
        encoder.result(Some(gives));
        let function = component.lift_func(None, make_handle, signature, []);
        component.export(name, ComponentExportKind::Func, function, None);
    }
    component.finish()
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeSet;

    #[test]
    fn the_samples_are_three_different_errors() {
        let samples = provoke_samples(&Engine::default()).unwrap();

        let causes: BTreeSet<&str> = samples.iter().map(|sample| sample.cause.as_str()).collect();

        assert_eq!(causes.len(), 3, "{causes:#?}");
    }
}
