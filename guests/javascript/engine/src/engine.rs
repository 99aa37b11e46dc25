//! The one QuickJS context, and the hooks through which it calls the library.

use crate::host::types::Ending;
use crate::values::{Bytes, Text};
use crate::{calls, compression, files, hashes, locales, modules, raw, signatures};
use crate::{split, system, text, time_zones, urls, verdicts, web};
use rquickjs::function::{IntoArgs, Rest};
use rquickjs::prelude::Func;
use rquickjs::{CaughtError, Context, Ctx, FromJs, Function, Object, Persistent, Result};
use rquickjs::{Runtime, Value};
use std::cell::OnceCell;

/// Past this, QuickJS throws a RangeError. The linker's `stack-size` must be larger, and so must the
/// part of the host's own stack that as many calls take.
const STACK: usize = 3 << 20;
/// A collection of cycles touches, and so copies, every page of the snapshot. Short runs need none.
const FIRST_COLLECTION_AFTER: usize = 16 << 20;

thread_local! {
    static CONTEXT: OnceCell<Context> = const { OnceCell::new() };
    static HOOKS: OnceCell<Persistent<Object<'static>>> = const { OnceCell::new() };
}

/// `library` is an expression for a function that takes the engine's functions. Compiling it leaves
/// much garbage, so that is done in an instance of its own.
pub fn compile_library(library: &str) -> std::result::Result<Vec<u8>, String> {
    let runtime = Runtime::new().map_err(|why| why.to_string())?;
    runtime.set_max_stack_size(STACK);
    Context::full(&runtime).map_err(|why| why.to_string())?.with(|ctx| {
        let compiled = raw::compile(&ctx, "node:internal", library, raw::Kind::Script);
        let bytecode = compiled.and_then(|done| raw::write_bytecode(&done, raw::Source::Dropped));
        CaughtError::catch(&ctx, bytecode).map_err(|why| why.to_string())
    })
}

/// `data` is for the library to read parts of, as it needs them.
pub fn initialize(bytecode: Box<[u8]>, data: &'static [u8]) -> std::result::Result<(), String> {
    let runtime = Runtime::new().map_err(|why| why.to_string())?;
    runtime.set_max_stack_size(STACK);
    runtime.set_loader(modules::Library, modules::Library);
    runtime.set_host_promise_rejection_tracker(Some(Box::new(track_rejection)));
    let context = Context::full(&runtime).map_err(|why| why.to_string())?;
    context.with(|ctx| {
        CaughtError::catch(&ctx, start_library(&ctx, bytecode, data)).map_err(|why| why.to_string())
    })?;
    runtime.run_gc();
    let in_use = runtime.memory_usage().malloc_size as usize;
    runtime.set_gc_threshold(in_use + FIRST_COLLECTION_AFTER);
    CONTEXT.with(|cell| cell.set(context)).map_err(|_| "it has a library already".into())
}

fn start_library(ctx: &Ctx<'_>, bytecode: Box<[u8]>, data: &'static [u8]) -> Result<()> {
    let engine = Object::new(ctx.clone())?;
    engine.set("setHooks", Func::from(set_hooks))?;
    engine.set("runJobs", Func::from(run_jobs))?;
    let part = |start: usize, end: usize| Bytes(data.get(start..end).unwrap_or_default().to_vec());
    engine.set("partOfData", Func::from(part))?;
    calls::define(&engine)?;
    compression::define(&engine)?;
    files::define(&engine)?;
    hashes::define(&engine)?;
    locales::define(&engine)?;
    modules::define(&engine)?;
    signatures::define(&engine)?;
    system::define(&engine)?;
    text::define(&engine)?;
    time_zones::define(&engine)?;
    urls::define(&engine)?;
    crate::values::define(&engine)?;
    verdicts::define(&engine)?;
    web::define(&engine)?;
    split::install(ctx)?;

    let start: Function = raw::evaluate(raw::read_bytecode(ctx, &bytecode)?)?.get()?;
    drop(bytecode);
    start.call((engine,))
}

fn set_hooks<'js>(ctx: Ctx<'js>, hooks: Object<'js>) {
    HOOKS.with(|cell| {
        cell.get_or_init(|| Persistent::save(&ctx, hooks));
    });
}

pub fn call_hook<'js, R: FromJs<'js>>(
    ctx: &Ctx<'js>,
    name: &str,
    arguments: impl IntoArgs<'js>,
) -> Result<R> {
    let hooks = HOOKS.with(|cell| cell.get().cloned()).ok_or(rquickjs::Error::Unknown)?;
    hooks.restore(ctx)?.get::<_, Function>(name)?.call(arguments)
}

fn track_rejection<'js>(ctx: Ctx<'js>, promise: Value<'js>, reason: Value<'js>, is_handled: bool) {
    if call_hook::<()>(&ctx, "trackRejection", (promise, reason, is_handled)).is_err() {
        // The hook only notes the promise, so it fails only when the stack or the memory is spent.
        ctx.catch();
    }
}

/// Runs the jobs of promises until there are none, or one throws.
fn run_jobs(ctx: Ctx<'_>) -> Result<()> {
    raw::run_jobs(&ctx)
}

pub fn run(hook: &str, arguments: Vec<String>) -> Ending {
    let Some(context) = CONTEXT.with(|cell| cell.get().cloned()) else {
        return Ending::Incomplete("the JavaScript engine has no library".into());
    };
    context.with(|ctx| {
        // The library catches all else, so the memory is spent. After an exit, the host says so.
        ending_of(&ctx, hook, arguments).unwrap_or_else(|_| {
            wasip2::cli::exit::exit(Err(()));
            Ending::CloserLook("it stopped before it had an answer".into())
        })
    })
}

fn ending_of(ctx: &Ctx<'_>, hook: &str, arguments: Vec<String>) -> Result<Ending> {
    let ending: Object = call_hook(ctx, hook, (Rest(arguments),))?;
    let Text(text) = ending.get("text")?;
    Ok(match ending.get::<_, String>("kind")?.as_str() {
        "done" => Ending::Done(text),
        "incomplete" => Ending::Incomplete(text),
        _ => Ending::CloserLook(text),
    })
}
