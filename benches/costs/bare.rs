//! The floor: wasmtime with stock WASI, default allocation and no limits.

#![allow(unsafe_code)]

use std::path::Path;
use wasmtime::component::{Component, ComponentType, Lift, Linker, ResourceTable};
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

#[derive(ComponentType, Lift, Debug, PartialEq)]
#[component(variant)]
enum Ending {
    #[component(name = "done")]
    Done(String),
    #[component(name = "closer-look")]
    CloserLook(String),
    #[component(name = "incomplete")]
    Incomplete(String),
}

/// One call of a job whose output is its input, in a fresh store.
pub fn job(component: &str, input: String) -> Result<impl FnMut() + use<>> {
    let engine = Engine::default();
    let component = Component::from_binary(&engine, &std::fs::read(component)?)?;
    let mut linker = Linker::new(&engine);
    wasmtime_wasi::p2::add_to_linker_sync(&mut linker)?;
    let job = component.get_export_index(None, "subharness:host/job@1.0.0");
    let run = component.get_export_index(job.as_ref(), "run").expect("a job");
    let pre = linker.instantiate_pre(&component)?;
    let wanted = Ending::Done(input.clone());
    Ok(move || {
        let mut store =
            Store::new(&engine, State(WasiCtx::builder().build(), ResourceTable::new()));
        let run = pre
            .instantiate(&mut store)
            .and_then(|instance| instance.get_typed_func(&mut store, run));
        let (ending,): (Ending,) =
            run.and_then(|run| run.call(&mut store, (&*input,))).expect("a call");
        assert_eq!(ending, wanted);
    })
}
