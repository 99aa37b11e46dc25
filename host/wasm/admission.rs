//! From a program to code that can run: its imports are checked, and it is compiled and linked.

use super::cache::CacheEntry;
use super::code::Code;
use super::engine::Engine;
use super::entry_point::EntryPoint;
use super::invoke::Function;
use super::preview1;
use crate::builders::runtime::Runtime;
use crate::capabilities::files::Packages;
use crate::rules::admission::{self, Role, not_admitted};
use crate::rules::error::{Error, Result};
use crate::rules::program::Program;
use crate::rules::text::shorten;
use crate::store::home::Home;
use crate::system::threads::off_thread;
use std::borrow::Cow;
use std::fmt;
use std::path::Path;
use std::sync::Arc;
use tokio::sync::Semaphore;
use wasmtime::component::Component;

/// Compiling takes every core and much memory, and no store limit covers it.
static COMPILING: Semaphore = Semaphore::const_new(2);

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

    /// The same runtime, for another script in its language.
    pub(crate) fn for_script(&self, program: &Program) -> Self {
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

/// Checks, compiles and links. `compiling` is told if the cache does not have the component.
pub async fn admit(
    engine: &Engine,
    home: &Home,
    program: &Program,
    mut role: Role,
    compiling: impl FnOnce(),
) -> Result<Admitted> {
    let mut runtime = None;
    if role == Role::Program
        && let Some(script) = program.script()
    {
        // Only this function gives out the runtime's role, and only to bytes that the host pinned.
        runtime = Some(Runtime::find(home, script.language)?);
        role = Role::Runtime;
    } else {
        admission::check(program, role)?;
    }
    let key = match &runtime {
        Some(runtime) => runtime.digest,
        None => program.code_key(),
    };
    let entry = CacheEntry::new(&home.cache, engine.on_demand(), key);
    let component = match entry.load(engine.on_demand()) {
        Some(component) => component,
        None => {
            compiling();
            compile(engine.on_demand().clone(), program.clone(), runtime, entry.clone()).await?
        }
    };
    let code =
        Code::new(&component, entry, program, role).map_err(|why| cannot_run(program, why))?;
    Ok(Admitted { program: program.clone(), code: Some(Arc::new(code)), packages: None })
}

async fn compile(
    engine: wasmtime::Engine,
    program: Program,
    runtime: Option<Runtime>,
    entry: CacheEntry,
) -> Result<Component> {
    let turn = COMPILING.acquire().await;
    off_thread(move || {
        // The turn ends with the compile, even if nobody is waiting for it any more.
        let _turn = turn;
        // Another run may have compiled it while this one waited.
        if let Some(component) = entry.load(&engine) {
            return Ok(component);
        }
        let bytes = match runtime {
            Some(runtime) => Cow::Owned(runtime.read()?),
            None => as_component(&program)?,
        };
        let component =
            Component::from_binary(&engine, &bytes).map_err(|why| cannot_run(&program, why))?;
        entry.store(&component);
        Ok(component)
    })
    .await
}

fn as_component(program: &Program) -> Result<Cow<'_, [u8]>> {
    if !program.outline().is_module {
        return Ok(Cow::Borrowed(program.bytes()));
    }
    preview1::adapt(program.bytes()).map(Cow::Owned).map_err(|why| cannot_run(program, why))
}

fn cannot_run(program: &Program, why: wasmtime::Error) -> Error {
    let help = match program.manifest().invoke {
        Some(_) => "name a function whose types are plain data",
        None => "build it again, against this host's WIT",
    };
    let message = format!("cannot be run: {}", shorten(&format!("{why:#}"), 600));
    not_admitted(program, &message).with_help(help).with_source(why)
}
