//! From a program to code that can run: its imports are checked, and it is compiled and linked.

use super::cache::CacheEntry;
use super::code::Code;
use super::compile::{Compile, Compiler, NotCompiled};
use super::engine::Engine;
use super::entry_point::EntryPoint;
use super::invoke::Function;
use super::preview1;
use crate::builders::runtime::Runtime;
use crate::capabilities::files::Packages;
use crate::rules::admission::{self, Role, not_admitted};
use crate::rules::early_limits::CompileLimits;
use crate::rules::error::{Error, ErrorKind, Result};
use crate::rules::limits::{Limit, Limits};
use crate::rules::program::Program;
use crate::rules::text::shorten;
use crate::store::settings::Settings;
use crate::system::subprocess::Failure;
use std::fmt;
use std::path::Path;
use std::sync::Arc;
use wasmtime::format_err;

/// A program whose imports were checked, compiled and linked. Only admission makes one.
#[derive(Clone)]
pub struct Admitted {
    program: Program,
    /// `None` for a native script, or one with no code.
    pub(super) code: Option<Arc<Code>>,
    pub(crate) packages: Option<Packages>,
}

impl Admitted {
    /// The program that was admitted.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// The function that the manifest's `invoke` names.
    pub(crate) fn function(&self) -> Option<&Function> {
        match &self.code.as_ref()?.on_demand.entry_point {
            EntryPoint::Function(function) => Some(function),
            EntryPoint::Export(..) => None,
        }
    }

    /// A script for the machine's own interpreter, or one with no code, has nothing to compile.
    pub(crate) fn uncompiled(program: &Program) -> Self {
        Self { program: program.clone(), code: None, packages: None }
    }

    /// The same code, for another script in its language, or the same bytes under another name.
    pub(crate) fn for_program(&self, program: &Program) -> Self {
        Self { program: program.clone(), code: self.code.clone(), packages: None }
    }

    pub(crate) fn with_packages(self, folder: &Path) -> Result<Self> {
        Ok(Self { packages: Some(Packages::open(folder)?), ..self })
    }
}

impl fmt::Debug for Admitted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Admitted").field("program", &self.program).finish_non_exhaustive()
    }
}

/// Checks, compiles and links. `caps` lower the limits of compiling, and `compiling` is told if the
/// cache does not have the component.
pub async fn admit(
    engine: &Engine,
    settings: &Settings,
    program: &Program,
    mut role: Role,
    caps: &Limits,
    compiling: impl FnOnce(),
) -> Result<Admitted> {
    let mut runtime = None;
    if role == Role::Program
        && let Some(script) = program.script()
    {
        // Only this function gives out the runtime's role, and only to bytes that the host pinned.
        runtime = Some(Runtime::find(settings, script.language)?);
        role = Role::Runtime;
    } else {
        admission::check(program, role)?;
    }
    let is_module = runtime.is_none() && program.outline().is_module;
    let key = match &runtime {
        Some(runtime) => runtime.digest,
        None if is_module => preview1::cache_key(program.code_key()),
        None => program.code_key(),
    };
    let entry = CacheEntry::new(&settings.home.cache, engine.on_demand(), key);
    let component = match entry.load(engine.on_demand()) {
        Some(component) => component,
        None => {
            compiling();
            let bytes = match runtime {
                Some(runtime) => runtime.read()?,
                None => program.bytes().to_vec(),
            };
            let mut limits = CompileLimits::HIGHEST;
            if role == Role::Program {
                limits = CompileLimits::for_size(bytes.len(), caps);
            }
            let subprocess = &settings.subprocess;
            let compiler =
                Compiler { engine: engine.on_demand(), subprocess, entry: &entry, limits };
            let compiled = compiler.compile(Compile { is_module }, bytes).await;
            compiled.map_err(|why| not_compiled(program, why, limits))?
        }
    };
    let code =
        Code::new(&component, entry, program, role).map_err(|why| cannot_run(program, why))?;
    Ok(Admitted { program: program.clone(), code: Some(Arc::new(code)), packages: None })
}

fn not_compiled(program: &Program, why: NotCompiled, limits: CompileLimits) -> Error {
    let limit = match why {
        NotCompiled::OutOfTime => {
            format!("time limit of {}", Limit::Time.show(limits.time.as_millis() as u64))
        }
        NotCompiled::Failed(Failure::OutOfMemory) => {
            format!("memory limit of {}", Limit::Memory.show(limits.memory))
        }
        NotCompiled::Failed(Failure::Said(why)) => return cannot_run(program, format_err!(why)),
        NotCompiled::Failed(Failure::Broken(why)) => {
            let message = format!("{} could not be compiled: {why}", program.name());
            return Error::new(ErrorKind::Io, message).with_help("try again");
        }
    };
    not_admitted(program, &format!("was stopped while it compiled, at the {limit}")).with_help(
        "raise any --timeout or --max-memory, or build it optimised, with smaller functions",
    )
}

fn cannot_run(program: &Program, why: wasmtime::Error) -> Error {
    let help = match program.manifest().invoke {
        Some(_) => "name a function whose types are plain data",
        None => "build it again, against this host's WIT",
    };
    let message = format!("cannot be run: {}", shorten(&format!("{why:#}"), 600));
    not_admitted(program, &message).with_help(help).with_source(why)
}
