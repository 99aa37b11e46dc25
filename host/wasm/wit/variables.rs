//! `subharness:host/variables`.

use crate::wasm::bindings::variables;
use crate::wasm::guest::Guest;
use wasmtime::Result;

impl variables::Host for Guest {
    async fn all(&mut self) -> Result<Vec<(String, String)>> {
        let variables = self.capabilities.env.with_placeholders(&self.gate).await;
        // The interface has no way to give an error.
        Ok(self.answer(variables)?.unwrap_or_default())
    }

    async fn get(&mut self, name: String) -> Result<Option<String>> {
        let value = self.capabilities.env.get(&self.gate, &name).await;
        Ok(self.answer(value)?.unwrap_or_default())
    }

    async fn time_zone(&mut self) -> Result<String> {
        Ok(self.time_zone.clone())
    }
}
