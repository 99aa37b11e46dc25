//! `subharness:host/tools`.

use crate::wasm::bindings::tools;
use crate::wasm::bindings::types::CallError;
use crate::wasm::guest::Guest;
use wasmtime::Result;

impl tools::Host for Guest {
    async fn call(
        &mut self,
        server: String,
        tool: String,
        arguments: String,
    ) -> Result<Result<String, CallError>> {
        let result = self.capabilities.tools.call(&self.gate, &server, &tool, &arguments).await;
        self.answer(result.map(|result| result.to_string()))
    }
}
