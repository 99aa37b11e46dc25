//! `subharness:host/ask`.

use crate::wasm::bindings::ask;
use crate::wasm::bindings::types::CallError;
use crate::wasm::guest::Guest;
use wasmtime::Result;

impl ask::Host for Guest {
    async fn ask(
        &mut self,
        question: String,
        default: Option<String>,
    ) -> Result<Result<String, CallError>> {
        let answer = self.capabilities.ask.ask(&self.gate, &question, default.as_deref()).await;
        self.answer(answer)
    }
}
