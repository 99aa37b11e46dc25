//! `subharness:host/variables`.

use crate::wasm::bindings::variables;
use crate::wasm::guest::Guest;
use wasmtime::Result;

impl variables::Host for Guest {
    async fn all(&mut self) -> Result<Vec<(String, String)>> {
        let variables = self.capabilities.env.all(&self.gate).await;
        // The interface has no way to give an error.
        Ok(self.answer(variables)?.unwrap_or_default())
    }
}
