use crate::sandbox::bindings::ask;
use crate::sandbox::bindings::types::CallError;
use crate::sandbox::guest::Guest;
use wasmtime::Result;

impl ask::Host for Guest {
    async fn ask(
        &mut self,
        question: String,
        default: Option<String>,
    ) -> Result<Result<String, CallError>> {
        self.gate.answer(self.gate.ask(question, default).await)
    }
}
