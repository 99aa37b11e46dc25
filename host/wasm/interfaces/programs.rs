use crate::wasm::bindings::programs;
use crate::wasm::bindings::types::CallError;
use crate::wasm::guest::Guest;
use wasmtime::Result;

impl programs::Host for Guest {
    async fn call(&mut self, program: String, input: String) -> Result<Result<String, CallError>> {
        self.gate
            .answer(self.gate.call_program(&program, &input).await.map(|output| output.to_string()))
    }
}
