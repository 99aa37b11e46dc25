//! The first enforcement: a component's imports are held against its whitelist before it is compiled.

use super::bindings::{Handover, types::Ending};
use super::cache::Slot;
use super::engine::Engine;
use super::guest::Guest;
use super::linker::{self, CAPABILITIES, Capability, PACKAGE, Role};
use crate::backends::off_thread;
use crate::rules::error::{Error, ErrorKind, Result};
use crate::rules::program::Program;
use crate::rules::text::shorten;
use std::path::Path;
use std::sync::Arc;
use wasmtime::component::types::ComponentItem;
use wasmtime::component::{Component, ComponentExportIndex, InstancePre};

/// WASI that any component may import. Outside the whitelist it is inert.
const WASI: [&str; 29] = [
    "io/error",
    "io/poll",
    "io/streams",
    "clocks/wall-clock",
    "clocks/monotonic-clock",
    "random/random",
    "random/insecure",
    "random/insecure-seed",
    "cli/environment",
    "cli/exit",
    "cli/stdin",
    "cli/stdout",
    "cli/stderr",
    "cli/terminal-input",
    "cli/terminal-output",
    "cli/terminal-stdin",
    "cli/terminal-stdout",
    "cli/terminal-stderr",
    "filesystem/types",
    "filesystem/preopens",
    "http/types",
    "http/outgoing-handler",
    "sockets/network",
    "sockets/instance-network",
    "sockets/ip-name-lookup",
    "sockets/tcp",
    "sockets/udp",
    "sockets/tcp-create-socket",
    "sockets/udp-create-socket",
];

/// Compiling takes every core and much memory, and no store limit covers it.
static COMPILING: tokio::sync::Semaphore = tokio::sync::Semaphore::const_new(2);

/// How a component is entered.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Door {
    Job,
    Command,
    LongWay,
}

/// A program whose imports were checked, compiled and linked. Only admission makes one.
#[derive(Clone)]
pub struct Admitted(pub(super) Arc<Linked>);

pub(super) struct Linked {
    pub program: Program,
    pub pre: InstancePre<Guest>,
    pub door: Door,
    pub entry: ComponentExportIndex,
}

impl Admitted {
    /// The program that was admitted.
    pub fn program(&self) -> &Program {
        &self.0.program
    }
}

fn refused(program: &Program, why: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::NotAdmitted, format!("{} {why}", program.name()))
}

/// Splits `package/interface@version`.
pub(super) fn split(name: &str) -> (&str, &str) {
    name.split_once('@').unwrap_or((name, ""))
}

/// What stands against one import, and whether an entry would clear it.
fn objection(import: &str, program: &Program, role: Role) -> Option<(String, bool)> {
    let (name, version) = split(import);
    let unknown = |why: &str| Some((why.to_owned(), false));
    if let Some(interface) = name.strip_prefix("wasi:") {
        return match (WASI.contains(&interface), version.starts_with("0.2.")) {
            (_, false) => unknown(&format!(
                "is WASI {}, and this host supports WASI 0.2",
                shorten(version, 20)
            )),
            (false, _) => unknown("is a part of WASI that this host does not provide"),
            (true, true) => None,
        };
    }
    match name.strip_prefix(PACKAGE).and_then(|interface| {
        CAPABILITIES.iter().find(|capability| capability.interface == interface)
    }) {
        None => unknown("is not an interface of this host"),
        Some(_) if !version.starts_with("1.") => {
            unknown("is not version 1 of this host's interfaces")
        }
        Some(capability) if capability.is_open(&program.ceiling().whitelist, role) => None,
        Some(Capability { entry: Some(entry), .. }) if role == Role::Program => {
            Some((format!("needs \"{entry}\""), true))
        }
        Some(_) if role == Role::Program => unknown("is only for a generalist"),
        Some(_) => unknown("is not for a generalist, which has the belt"),
    }
}

/// Reports every import outside the whitelist at once. Nothing is compiled or run.
pub fn check_imports(program: &Program, role: Role) -> Result<()> {
    let objections = program.imports().iter().filter_map(|import| {
        Some((shorten(split(import).0, 100), objection(import, program, role)?))
    });
    let objections: Vec<_> = objections.collect();
    let Some(width) = objections.iter().map(|(import, _)| import.len()).max() else {
        return door(program, role).map(drop);
    };
    let lines: String = objections
        .iter()
        .map(|(import, (why, _))| format!("\n  {import:width$}   {why}"))
        .collect();
    let help = match (
        objections.iter().all(|(_, (_, has_entry))| *has_entry),
        program.has_manifest(),
    ) {
        (true, true) => "add the entry to subharness.toml, or remove the call",
        (true, false) => "give it the entry with --allow or a manifest, or remove the call",
        (false, _) => {
            "build it for WASI 0.2 without the imports that this host lacks, and add any entry named above"
        }
    };
    Err(refused(program, format_args!("imports more than its whitelist allows{lines}"))
        .with_help(help))
}

fn door(program: &Program, role: Role) -> Result<(Door, &str)> {
    let doors: &[(Door, &str)] = match role {
        Role::Program => {
            &[(Door::Job, "subharness:host/job@1."), (Door::Command, "wasi:cli/run@0.2.")]
        }
        Role::Generalist => &[(Door::LongWay, "subharness:host/long-way@1.")],
    };
    let exported =
        |start: &str| program.outline().exports.iter().find(|export| export.starts_with(start));
    doors.iter().find_map(|(door, start)| Some((*door, exported(start)?.as_str()))).ok_or_else(
        || {
            let wanted: Vec<&str> =
                doors.iter().map(|(_, start)| start.trim_end_matches('.')).collect();
            refused(program, format_args!("does not export {}", wanted.join(" or ")))
                .with_help("build it against this host's WIT, or as a WASI 0.2 command")
        },
    )
}

/// Checks, compiles and links. `compiling` is told if the cache does not have the component.
pub async fn admit(
    engine: &Engine,
    cache: &Path,
    program: &Program,
    role: Role,
    compiling: impl FnOnce(),
) -> Result<Admitted> {
    check_imports(program, role)?;
    let broken = |why: wasmtime::Error| {
        refused(program, format_args!("cannot be run: {}", shorten(&format!("{why:#}"), 600)))
            .with_help("build it again, against this host's WIT")
    };
    let slot = Slot::new(cache, &engine.wasm, program.code_key());
    let component = match slot.load(&engine.wasm) {
        Some(component) => component,
        None => {
            compiling();
            let (turn, wasm, program) =
                (COMPILING.acquire().await, engine.wasm.clone(), program.clone());
            let compile = move || {
                let _turn = turn;
                slot.load(&wasm).map_or_else(
                    || {
                        Component::from_binary(&wasm, program.bytes())
                            .inspect(|component| slot.store(component))
                    },
                    Ok,
                )
            };
            off_thread(compile).await.map_err(broken)?
        }
    };
    let pre = linker::build(&engine.wasm, program, role)
        .and_then(|linker| linker.instantiate_pre(&component))
        .map_err(broken)?;
    let (door, interface) = door(program, role)?;
    let entry = entry(&pre, door, interface).map_err(broken)?;
    Ok(Admitted(Arc::new(Linked { program: program.clone(), pre, door, entry })))
}

fn entry(
    pre: &InstancePre<Guest>,
    door: Door,
    interface: &str,
) -> wasmtime::Result<ComponentExportIndex> {
    let (component, name) = (pre.component(), if door == Door::LongWay { "take" } else { "run" });
    let found = component
        .get_export_index(None, interface)
        .and_then(|interface| component.get_export(Some(&interface), name));
    let Some((ComponentItem::ComponentFunc(function), index)) = found else {
        wasmtime::bail!("{interface} has no function `{name}`")
    };
    match door {
        Door::Job => function.typecheck::<(&str,), (Ending,)>(&pre.instance_type())?,
        Door::Command => function.typecheck::<(), (Result<(), ()>,)>(&pre.instance_type())?,
        Door::LongWay => function.typecheck::<(&Handover,), (Ending,)>(&pre.instance_type())?,
    }
    Ok(index)
}
