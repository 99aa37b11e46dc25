//! `wasi:logging`, which adds lines to the guest's log.

use crate::wasm::guest::Guest;
use wasmtime::Result;
use wasmtime::component::{ComponentType, Lift, LinkerInstance};

#[derive(Clone, Copy, ComponentType, Lift, strum::Display)]
#[component(enum)]
#[repr(u8)]
#[strum(serialize_all = "lowercase")]
#[allow(dead_code, reason = "only a guest makes one")]
enum Level {
    #[component(name = "trace")]
    Trace,
    #[component(name = "debug")]
    Debug,
    #[component(name = "info")]
    Info,
    #[component(name = "warn")]
    Warn,
    #[component(name = "error")]
    Error,
    #[component(name = "critical")]
    Critical,
}

pub fn link(logging: &mut LinkerInstance<'_, Guest>) -> Result<()> {
    logging.func_wrap("log", |store, (level, context, message): (Level, String, String)| {
        let line = match context.as_str() {
            "" => format!("{level}: {message}\n"),
            context => format!("{level} {context}: {message}\n"),
        };
        store.data().printed.add_log(line.as_bytes());
        Ok(())
    })
}
