//! How a component is entered: which export is called, and with what.

use super::bindings::{long_way, types::Ending};
use super::guest::Guest;
use super::handover::Handover;
use super::invoke::Function;
use crate::capabilities::printed::Told;
use crate::rules::admission::{Export, Role};
use crate::rules::json::Input;
use crate::rules::manifest::Manifest;
use crate::rules::program::Program;
use crate::store::tasks::meta::Meta;
use std::sync::Arc;
use wasmtime::component::types::ComponentItem;
use wasmtime::component::{Component, ComponentExportIndex, InstancePre};
use wasmtime::{Result, Store, bail};
use wasmtime_wasi::I32Exit;

/// What a guest is given.
pub struct Brief<'a> {
    /// The program's manifest, also when the guest is its generalist.
    pub manifest: &'a Manifest,
    pub input: &'a Input,
    pub arguments: &'a [String],
    pub meta: &'a Meta,
    pub told: Told,
    /// For a generalist.
    pub handover: Option<Arc<Handover>>,
}

pub enum EntryPoint {
    Export(Export, ComponentExportIndex),
    /// An ordinary WIT function, which the manifest's `invoke` names.
    Function(Function),
}

/// A command's `run` gives no more than whether it worked.
type CommandResult = Result<(), ()>;

/// The first of a role's exports that a component has, and its whole name.
fn find_export(component: &Component, role: Role) -> Option<(Export, String)> {
    let component_type = component.component_type();
    for &export in role.exports() {
        for (name, _) in component_type.exports(component.engine()) {
            if name.starts_with(export.prefix()) {
                return Some((export, name.to_owned()));
            }
        }
    }
    None
}

impl EntryPoint {
    pub fn find(pre: &InstancePre<Guest>, role: Role, invoke: Option<&str>) -> Result<Self> {
        let component = pre.component();
        if role == Role::Program
            && let Some(name) = invoke
        {
            return Function::find(component, name).map(Self::Function);
        }
        let Some((export, interface)) = find_export(component, role) else {
            bail!("it exports nothing to run")
        };
        let name = if export == Export::LongWay { "take" } else { "run" };
        let found = component
            .get_export_index(None, interface.as_str())
            .and_then(|interface| component.get_export(Some(&interface), name));
        let Some((ComponentItem::ComponentFunc(function), index)) = found else {
            bail!("{interface} has no function `{name}`")
        };
        let types = pre.instance_type();
        match export {
            Export::Job => function.typecheck::<(&str,), (Ending,)>(&types)?,
            Export::Command => function.typecheck::<(), (CommandResult,)>(&types)?,
            Export::LongWay => function.typecheck::<(&long_way::Handover,), (Ending,)>(&types)?,
            Export::Script => function.typecheck::<(&str, &str, &str), (Ending,)>(&types)?,
        }
        Ok(Self::Export(export, index))
    }

    pub fn is(&self, wanted: Export) -> bool {
        matches!(self, Self::Export(export, _) if *export == wanted)
    }

    /// Makes a fresh instance and calls it. A command gives no ending of its own.
    pub async fn call(
        &self,
        store: &mut Store<Guest>,
        pre: &InstancePre<Guest>,
        program: &Program,
        brief: &Brief<'_>,
    ) -> Result<Option<Ending>> {
        let instance = pre.instantiate_async(&mut *store).await?;
        let (export, index) = match self {
            Self::Export(export, index) => (export, index),
            Self::Function(function) => {
                return function.call(store, instance, brief.input.value()).await.map(Some);
            }
        };
        let input = brief.input.text();
        let (ending,): (Ending,) = match export {
            Export::Job => {
                let run = instance.get_typed_func(&mut *store, index)?;
                run.call_async(store, (input,)).await?
            }
            Export::Command => {
                let run = instance.get_typed_func(&mut *store, index)?;
                let (result,): (CommandResult,) = run.call_async(store, ()).await?;
                return if result.is_ok() { Ok(None) } else { Err(I32Exit(1).into()) };
            }
            Export::Script => {
                let Some(script) = program.script() else { bail!("there is no script") };
                let run = instance.get_typed_func(&mut *store, index)?;
                run.call_async(store, (script.file, script.source, input)).await?
            }
            Export::LongWay => {
                let take = instance.get_typed_func(&mut *store, index)?;
                take.call_async(store, (&brief.for_generalist()?,)).await?
            }
        };
        Ok(Some(ending))
    }
}

impl Brief<'_> {
    fn for_generalist(&self) -> Result<long_way::Handover> {
        let Some(handover) = &self.handover else { bail!("there is nothing to take over") };
        Ok(long_way::Handover {
            input: self.input.text().to_owned(),
            purpose: self.manifest.purpose.clone(),
            output_schema: self.manifest.output.as_ref().map(|schema| schema.as_json().to_string()),
            reason: handover.reason.clone(),
            effects: handover.effects.clone(),
        })
    }
}
