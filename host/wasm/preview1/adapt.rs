//! From a module to a component.

use super::shift::shift;
use crate::rules::admission::PREVIEW_1;
use wasi_preview1_component_adapter_provider::WASI_SNAPSHOT_PREVIEW1_COMMAND_ADAPTER as ADAPTER;
use wasmtime::{Result, bail, format_err};

/// Change this with what a module is turned into, so that older compiled code is not used.
const EDITION: &[u8] = b"shifted by three pages";

pub fn cache_key(of_module: blake3::Hash) -> blake3::Hash {
    blake3::keyed_hash(of_module.as_bytes(), EDITION)
}

pub fn adapt(module: &[u8]) -> Result<Vec<u8>> {
    // The encoder is a build tool, and asserts where a host must refuse.
    match std::panic::catch_unwind(|| encode(module)) {
        Ok(adapted) => adapted,
        Err(_) => bail!("the preview 1 adapter does not fit it"),
    }
}

fn encode(module: &[u8]) -> Result<Vec<u8>> {
    let shifted = shift(module).map_err(|why| format_err!(why))?;
    let encoder = wit_component::ComponentEncoder::default().validate(true);
    let adapted =
        encoder.module(&shifted).and_then(|with| with.adapter(PREVIEW_1, ADAPTER)?.encode());
    adapted.map_err(|why| format_err!("{why:#}"))
}
