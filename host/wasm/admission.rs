//! The first enforcement: a component's imports are held against its whitelist before it is compiled.

use super::cache::Slot;
use super::door;
use super::door::Door;
use super::engine::Engine;
use super::invoke::Function;
use super::linked::Code;
use super::linker::{CAPABILITIES, Capability, PACKAGE, Role};
use super::preview1;
use crate::builders::runtime::Runtime;
use crate::rules::error::{Error, ErrorKind, Result};
use crate::rules::program::Program;
use crate::rules::text::shorten;
use crate::store::home::Home;
use crate::system::threads::off_thread;
use std::borrow::Cow;
use std::sync::Arc;

use wasmtime::component::Component;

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

/// A program whose imports were checked, compiled and linked. Only admission makes one.
#[derive(Clone)]
pub struct Admitted {
    program: Program,
    pub(super) code: Arc<Code>,
}

impl Admitted {
    /// The program that was admitted.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// The function that the manifest's `invoke` names.
    pub(crate) fn function(&self) -> Option<&Function> {
        if let Door::Function(function) = &self.code.on_demand.door { Some(function) } else { None }
    }

    /// The same runtime, for another script in its language.
    pub(crate) fn for_script(&self, program: &Program) -> Self {
        Self { program: program.clone(), code: self.code.clone() }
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
    if program.outline().is_module {
        let is_adapted = import == preview1::MODULE;
        return if is_adapted {
            None
        } else {
            unknown("is not WASI preview 1, which is all that a core module may import")
        };
    }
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
        return door::missing(program, role).map_or(Ok(()), |wanted| {
    Err(refused(program, format_args!("does not export {wanted}"))
        .with_help("build it against this host's WIT or as a WASI command, or call one of a component's functions with --invoke NAME"))
});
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

/// Checks, compiles and links. `compiling` is told if the cache does not have the component.
pub async fn admit(
    engine: &Engine,
    home: &Home,
    program: &Program,
    role: Role,
    compiling: impl FnOnce(),
) -> Result<Admitted> {
    check_imports(program, role)?;
    // Only this function gives out the runtime's role, and only to bytes that the host itself pinned.
    let runtime =
        program.script().map(|script| Runtime::find(home, script.language)).transpose()?;
    let role = if runtime.is_some() { Role::Runtime } else { role };
    let key = runtime.as_ref().map_or_else(|| program.code_key(), |runtime| runtime.digest);
    let slot = Slot::new(&home.cache, &engine.wasm, key);
    let component = match slot.load(&engine.wasm) {
        Some(component) => component,
        None => {
            compiling();
            let turn = COMPILING.acquire().await;
            let (wasm, program, slot) = (engine.wasm.clone(), program.clone(), slot.clone());
            let compile = move || {
                let _turn = turn;
                slot.load(&wasm).map_or_else(
                    || {
                        let bytes = runtime.map_or_else(
                            || as_component(&program),
                            |runtime| runtime.read().map(Cow::from),
                        )?;
                        Component::from_binary(&wasm, &bytes)
                            .inspect(|component| slot.store(component))
                            .map_err(|why| broken(&program, why))
                    },
                    Ok,
                )
            };
            off_thread(compile).await?
        }
    };
    let code = Code::new(&component, slot, program, role).map_err(|why| broken(program, why))?;
    Ok(Admitted { program: program.clone(), code: Arc::new(code) })
}

fn broken(program: &Program, why: impl std::fmt::Display) -> Error {
    let help = match program.manifest().invoke {
        Some(_) => "name a function whose types are plain data",
        None => "build it again, against this host's WIT",
    };
    refused(program, format_args!("cannot be run: {}", shorten(&format!("{why:#}"), 600)))
        .with_help(help)
}

fn as_component(program: &Program) -> Result<Cow<'_, [u8]>> {
    match program.outline().is_module {
        true => preview1::adapt(program.bytes()).map(Cow::from).map_err(|why| broken(program, why)),
        false => Ok(program.bytes().into()),
    }
}
