//! `subharness:host/programs`.

use crate::wasm::bindings::programs;
use crate::wasm::bindings::types::CallError;
use crate::wasm::guest::Guest;
use wasmtime::Result;

impl programs::Host for Guest {
    async fn call(&mut self, program: String, input: String) -> Result<Result<String, CallError>> {
        let output = self.capabilities.programs.call(&self.gate, &program, &input).await;
        self.answer(output.map(|output| output.to_string()))
    }
}
