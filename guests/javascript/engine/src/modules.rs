//! Compiling and loading. The library decides what a specifier means, and what a module holds.

use crate::engine::call_hook;
use crate::raw::{self, Kind, Source};
use crate::typescript;
use crate::values::{Bytes, Text};
use rquickjs::loader::{ImportAttributes, Loader, Resolver};
use rquickjs::prelude::{Func, List};
use rquickjs::{Ctx, Module, Object, Promise, Result, Value};
use std::cell::RefCell;

thread_local! {
    /// While a module is only being compiled, the specifiers that it imports.
    static IMPORTED: RefCell<Option<Vec<String>>> = const { RefCell::new(None) };
}

/// QuickJS loads a module's imports as it compiles it. This one stands in for them all.
const STAND_IN: &str = "stand-in";

pub struct Library;

impl Resolver for Library {
    fn resolve<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        importer: &str,
        specifier: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> Result<String> {
        if let Some(mut imported) = IMPORTED.take() {
            imported.push(specifier.into());
            IMPORTED.set(Some(imported));
            return Ok(STAND_IN.into());
        }
        call_hook(ctx, "resolveImport", (specifier, importer))
    }
}

impl Loader for Library {
    fn load<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        name: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> Result<Module<'js>> {
        if name == STAND_IN {
            return Module::declare(ctx.clone(), name, "");
        }
        let Bytes(bytecode) = call_hook(ctx, "loadImport", (name,))?;
        let module = raw::read_module(ctx, &bytecode)?;
        call_hook::<()>(ctx, "describeImport", (module.meta()?, name))?;
        Ok(module)
    }
}

pub fn define(engine: &Object<'_>) -> Result<()> {
    engine.set("compileScript", Func::from(compile_script))?;
    engine.set("compileModule", Func::from(compile_module))?;
    engine.set("runCompiled", Func::from(run_compiled))?;
    engine.set("importNow", Func::from(import_now))?;
    engine.set("transpile", Func::from(typescript::transpile))
}

fn compile_script(ctx: Ctx<'_>, name: String, source: Text) -> Result<Bytes> {
    let compiled = raw::compile(&ctx, &name, &source.0, Kind::Script)?;
    raw::write_bytecode(&compiled, Source::Kept).map(Bytes)
}

/// Gives the bytecode, and what the module imports.
fn compile_module(ctx: Ctx<'_>, name: String, source: Text) -> Result<List<(Bytes, Vec<String>)>> {
    IMPORTED.set(Some(Vec::new()));
    let bytecode = raw::in_spare_context(&ctx, |spare| {
        let compiled = raw::compile(spare, &name, &source.0, Kind::Module)?;
        raw::write_bytecode(&compiled, Source::Kept)
    });
    let imported = IMPORTED.take().unwrap_or_default();
    Ok(List((Bytes(bytecode??), imported)))
}

fn run_compiled(ctx: Ctx<'_>, bytecode: Bytes) -> Result<Value<'_>> {
    raw::evaluate(raw::read_bytecode(&ctx, &bytecode.0)?)
}

/// Imports a module without waiting for a job, as `require` must. Gives the promise of its
/// evaluation, and a namespace whose `imported` is the module's own.
fn import_now<'js>(
    ctx: Ctx<'js>,
    importer: String,
    quoted_specifier: String,
) -> Result<List<(Promise<'js>, Object<'js>)>> {
    let source = format!("export * as imported from {quoted_specifier}");
    let (module, evaluation) = Module::declare(ctx, importer, source)?.eval()?;
    Ok(List((evaluation, module.namespace()?)))
}
