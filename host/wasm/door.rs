//! How a component is entered: which export is called, and with what.

use super::bindings::Handover;
use super::bindings::types::Ending;
use super::execute::Brief;
use super::guest::Guest;
use super::invoke::Function;
use super::linker::Role;
use crate::rules::program::Program;
use wasmtime::component::types::ComponentItem;
use wasmtime::component::{ComponentExportIndex, InstancePre};
use wasmtime::{Result, Store};
use wasmtime_wasi::I32Exit;

const JOB: &str = "subharness:host/job@1.";
const COMMAND: &str = "wasi:cli/run@0.2.";
const LONG_WAY: &str = "subharness:host/long-way@1.";
const SCRIPT: &str = "subharness:host/script@1.";

#[derive(Clone)]
pub enum Door {
    Job(ComponentExportIndex),
    Command(ComponentExportIndex),
    LongWay(ComponentExportIndex),
    Script(ComponentExportIndex),
    /// An ordinary WIT function, which the manifest's `invoke` names.
    Function(Function),
}

fn interfaces(role: Role) -> &'static [&'static str] {
    match role {
        Role::Program => &[JOB, COMMAND],
        Role::Generalist => &[LONG_WAY],
        Role::Runtime => &[SCRIPT],
    }
}

/// Says, without compiling, what a component would have to export and does not.
pub fn missing(program: &Program, role: Role) -> Option<String> {
    let (outline, wanted) = (program.outline(), interfaces(role));
    let is_there = match role {
        Role::Program if outline.is_module => {
            return outline.exports.is_empty().then(|| "_start".into());
        }
        Role::Program if outline.script.is_some() || program.manifest().invoke.is_some() => true,
        _ => outline
            .exports
            .iter()
            .any(|export| wanted.iter().any(|start| export.starts_with(start))),
    };
    let names: Vec<&str> = wanted.iter().map(|start| start.trim_end_matches('.')).collect();
    (!is_there).then(|| names.join(" or "))
}

impl Door {
    pub fn find(pre: &InstancePre<Guest>, role: Role, invoke: Option<&str>) -> Result<Self> {
        let (component, types) = (pre.component(), pre.instance_type());
        if let Some(name) = invoke.filter(|_| role == Role::Program) {
            return Function::find(component, name).map(Self::Function);
        }
        let kind = component.component_type();
        let exported = |start: &&'static str| {
            Some((
                *start,
                kind.exports(component.engine()).find(|(name, _)| name.starts_with(start))?.0,
            ))
        };
        let Some((start, interface)) = interfaces(role).iter().find_map(exported) else {
            wasmtime::bail!("it exports nothing to run")
        };
        let name = if start == LONG_WAY { "take" } else { "run" };
        let found = component
            .get_export_index(None, interface)
            .and_then(|interface| component.get_export(Some(&interface), name));
        let Some((ComponentItem::ComponentFunc(function), index)) = found else {
            wasmtime::bail!("{interface} has no function `{name}`")
        };
        match start {
            JOB => function.typecheck::<(&str,), (Ending,)>(&types).map(|()| Self::Job(index)),
            COMMAND => {
                function.typecheck::<(), (Result<(), ()>,)>(&types).map(|()| Self::Command(index))
            }
            LONG_WAY => {
                function.typecheck::<(&Handover,), (Ending,)>(&types).map(|()| Self::LongWay(index))
            }
            _ => function
                .typecheck::<(&str, &str, &str), (Ending,)>(&types)
                .map(|()| Self::Script(index)),
        }
    }

    /// Makes a fresh instance and calls it. A command gives no ending of its own.
    pub async fn enter(
        &self,
        store: &mut Store<Guest>,
        pre: &InstancePre<Guest>,
        program: &Program,
        brief: &Brief<'_>,
    ) -> Result<Option<Ending>> {
        let (instance, input) = (pre.instantiate_async(&mut *store).await?, brief.input.text());
        let (ending,): (Ending,) = match self {
            Self::Job(run) => {
                instance.get_typed_func(&mut *store, run)?.call_async(store, (input,)).await?
            }
            Self::Command(run) => {
                let (ended,): (Result<(), ()>,) =
                    instance.get_typed_func(&mut *store, run)?.call_async(store, ()).await?;
                return ended.map(|()| None).map_err(|()| I32Exit(1).into());
            }
            Self::Script(run) => {
                let Some(script) = program.script() else { wasmtime::bail!("there is no script") };
                instance
                    .get_typed_func(&mut *store, run)?
                    .call_async(store, (script.file, script.source, input))
                    .await?
            }
            Self::LongWay(take) => {
                let handover = Handover {
                    input: input.to_owned(),
                    purpose: brief.manifest.purpose.clone(),
                    output_schema: brief
                        .manifest
                        .output
                        .as_ref()
                        .map(|schema| schema.as_json().to_string()),
                    reason: brief.reason.to_owned(),
                    effects: brief.effects.to_vec(),
                };
                instance.get_typed_func(&mut *store, take)?.call_async(store, (&handover,)).await?
            }
            Self::Function(function) => {
                (function.call(store, instance, brief.input.value()).await?,)
            }
        };
        Ok(Some(ending))
    }
}
