//! The floor: a wasmtime host with stock WASI and no limits, which runs one precompiled command.

#![allow(unsafe_code)]

use std::path::Path;
use wasmtime::component::{Component, Linker, ResourceTable};
use wasmtime::{Engine, Result, Store};
use wasmtime_wasi::p2::bindings::sync::Command;
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

struct State(WasiCtx, ResourceTable);

impl WasiView for State {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.0, table: &mut self.1 }
    }
}

pub fn precompile(component: &str, to: &Path) -> Result<()> {
    Ok(std::fs::write(to, Engine::default().precompile_component(&std::fs::read(component)?)?)?)
}

pub fn run(precompiled: &str) -> Result<()> {
    let engine = Engine::default();
    // SAFETY: `precompile` has just written this file, in the benchmark's private folder.
    let component = unsafe { Component::deserialize_file(&engine, precompiled)? };
    let mut linker = Linker::new(&engine);
    wasmtime_wasi::p2::add_to_linker_sync(&mut linker)?;
    let state = State(WasiCtx::builder().inherit_stdout().build(), ResourceTable::new());
    let mut store = Store::new(&engine, state);
    let ended = Command::instantiate(&mut store, &component, &linker)?
        .wasi_cli_run()
        .call_run(&mut store)?;
    ended.map_err(|()| wasmtime::format_err!("the command failed"))
}
