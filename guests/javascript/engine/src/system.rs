//! The standard streams, clocks, randomness and variables, and the end of a run.

use crate::host::{runtime, variables};
use crate::values::{Bytes, Json, Text, throw};
use rquickjs::prelude::Func;
use rquickjs::{Ctx, Object, Result};
use serde_json::{Value, json};
use std::cell::RefCell;
use wasip2::cli::{environment, exit, stderr, stdin, stdout};
use wasip2::clocks::monotonic_clock;
use wasip2::io::streams::{InputStream, OutputStream, StreamError};
use wasip2::random::{insecure, random};

/// The most bytes that cross to or from the host at once.
pub const PIECE: usize = 1 << 20;

// Each is made at its first use, which comes after the snapshot.
thread_local! {
    static STDIN: InputStream = stdin::get_stdin();
    static STDOUT: OutputStream = stdout::get_stdout();
    static STDERR: OutputStream = stderr::get_stderr();
    static GENERATOR: RefCell<fastrand::Rng> =
        RefCell::new(fastrand::Rng::with_seed(insecure::get_insecure_random_u64()));
}

pub fn define(engine: &Object<'_>) -> Result<()> {
    engine.set("print", Func::from(print))?;
    engine.set("readStdin", Func::from(read_stdin))?;
    engine.set("now", Func::from(|| monotonic_clock::now() as f64 / 1e6))?;
    engine.set("sleep", Func::from(sleep))?;
    engine.set("random", Func::from(|| GENERATOR.with_borrow_mut(fastrand::Rng::f64)))?;
    engine.set("randomBytes", Func::from(|size: usize| Bytes(random_bytes(size))))?;
    engine.set("memorySize", Func::from(|| core::arch::wasm32::memory_size(0) as f64 * 65536.0))?;
    engine.set("programArguments", Func::from(environment::get_arguments))?;
    engine.set("variables", Func::from(|| Json(variables::all())))?;
    engine.set("variable", Func::from(|name: Text| variables::get(&name.0)))?;
    engine.set("describe", Func::from(describe))?;
    engine.set("setStatus", Func::from(runtime::set_status))?;
    engine.set("exit", Func::from(|is_ok: bool| exit::exit(if is_ok { Ok(()) } else { Err(()) })))
}

pub fn write_all(stream: &OutputStream, mut bytes: &[u8]) -> std::result::Result<(), StreamError> {
    while !bytes.is_empty() {
        let room = stream.check_write()? as usize;
        let (piece, rest) = bytes.split_at(bytes.len().min(room));
        stream.write(piece)?;
        bytes = rest;
    }
    Ok(())
}

fn print(ctx: Ctx<'_>, descriptor: u32, bytes: Bytes) -> Result<()> {
    let stream = if descriptor == 1 { &STDOUT } else { &STDERR };
    let written = stream.with(|stream| write_all(stream, &bytes.0));
    written.map_err(|_| throw(&ctx, "EPIPE", "broken pipe"))
}

/// Gives no bytes at the end.
fn read_stdin(most: usize) -> Bytes {
    Bytes(STDIN.with(|stream| stream.blocking_read(most.min(PIECE) as u64)).unwrap_or_default())
}

fn sleep(milliseconds: f64) {
    monotonic_clock::subscribe_duration((milliseconds * 1e6) as u64).block();
}

pub fn random_bytes(size: usize) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(size);
    while bytes.len() < size {
        bytes.extend(random::get_random_bytes((size - bytes.len()).min(PIECE) as u64));
    }
    bytes
}

fn describe() -> Json<Value> {
    let setting = runtime::describe();
    let mut siblings = Vec::new();
    for sibling in setting.siblings {
        siblings.push([sibling.file, sibling.source]);
    }
    Json(json!({
        "isMain": setting.is_main,
        "workspace": setting.workspace,
        "folder": setting.folder,
        "siblings": siblings,
        "hasPackages": setting.has_packages,
        "hasShell": setting.has_shell,
        "tellsOfVariables": setting.tells_of_variables,
    }))
}
