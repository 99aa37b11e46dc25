//! `wasi:cli/environment`: only the whitelist's variables, each read through the gate.

use crate::rules::admission::WASI_VERSION;
use crate::wasm::bindings::variables;
use crate::wasm::guest::Guest;
use wasmtime::Result;
use wasmtime::component::Linker;

/// Linked by hand, since the stock bindings cannot wait on the gate.
pub fn link(linker: &mut Linker<Guest>) -> Result<()> {
    let mut environment = linker.instance(&format!("wasi:cli/environment@{WASI_VERSION}"))?;
    environment.func_wrap_async("get-environment", |mut store, (): ()| {
        Box::new(async move { Ok((variables::Host::all(store.data_mut()).await?,)) })
    })?;
    environment
        .func_wrap("get-arguments", |store, (): ()| Ok((store.data().arguments.clone(),)))?;
    environment.func_wrap("initial-cwd", |_, (): ()| Ok((Some("/"),)))
}
