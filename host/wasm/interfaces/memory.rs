use crate::wasm::bindings::memory;
use crate::wasm::bindings::types::CallError;
use crate::wasm::guest::Guest;
use wasmtime::Result;

impl memory::Host for Guest {
    async fn get(&mut self, key: String) -> Result<Result<Option<String>, CallError>> {
        self.gate.answer(self.gate.recall_note(key).await)
    }

    async fn set(&mut self, key: String, note: Option<String>) -> Result<Result<(), CallError>> {
        self.gate.answer(self.gate.keep_note(key, note).await)
    }

    async fn keys(&mut self) -> Result<Result<Vec<String>, CallError>> {
        self.gate.answer(self.gate.note_keys().await)
    }
}
