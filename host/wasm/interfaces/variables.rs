use crate::wasm::bindings::variables;
use crate::wasm::guest::Guest;
use wasmtime::Result;

impl variables::Host for Guest {
    async fn all(&mut self) -> Result<Vec<(String, String)>> {
        Ok(self.gate.answer(self.gate.variables().await)?.unwrap_or_default())
    }
}
