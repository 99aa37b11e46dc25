//! `subharness:host/memory`.

use crate::wasm::bindings::memory;
use crate::wasm::bindings::types::CallError;
use crate::wasm::guest::Guest;
use wasmtime::Result;

impl memory::Host for Guest {
    async fn get(&mut self, key: String) -> Result<Result<Option<String>, CallError>> {
        let note = self.capabilities.notes.get(&self.gate, &key).await;
        self.answer(note)
    }

    async fn set(&mut self, key: String, note: Option<String>) -> Result<Result<(), CallError>> {
        let kept = self.capabilities.notes.set(&self.gate, &key, note.as_deref()).await;
        self.answer(kept)
    }

    async fn keys(&mut self) -> Result<Result<Vec<String>, CallError>> {
        let keys = self.capabilities.notes.keys(&self.gate).await;
        self.answer(keys)
    }
}
