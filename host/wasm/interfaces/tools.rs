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
        self.gate.answer(
            self.gate.call_tool(&server, &tool, &arguments).await.map(|result| result.to_string()),
        )
    }
}
