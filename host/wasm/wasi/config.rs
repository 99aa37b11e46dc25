//! `wasi:config`, over the whitelist's variables.

use crate::gate::fault::Fault;
use crate::wasm::guest::Guest;
use wasmtime::Result;
use wasmtime::component::{ComponentType, LinkerInstance, Lower};

#[derive(ComponentType, Lower)]
#[component(variant)]
enum Error {
    #[component(name = "upstream")]
    Upstream(String),
    #[component(name = "io")]
    #[allow(dead_code, reason = "the interface has it")]
    Io(String),
}

fn answer<T>(guest: &Guest, answer: Result<T, Fault>) -> Result<(Result<T, Error>,)> {
    match answer {
        Err(Fault::Halt(halt)) => Err(guest.trap(halt)),
        answer => Ok((answer.map_err(|fault| Error::Upstream(fault.to_string())),)),
    }
}

/// Every published version has these two functions, with the same shapes.
pub fn link(store: &mut LinkerInstance<'_, Guest>) -> Result<()> {
    store.func_wrap_async("get", |mut store, (key,): (String,)| {
        Box::new(async move {
            let guest = store.data_mut();
            let value = guest.capabilities.env.setting(&guest.gate, &key).await;
            answer(guest, value)
        })
    })?;
    store.func_wrap_async("get-all", |mut store, (): ()| {
        Box::new(async move {
            let guest = store.data_mut();
            let all = guest.capabilities.env.with_placeholders(&guest.gate).await;
            answer(guest, all)
        })
    })
}
