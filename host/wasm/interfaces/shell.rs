use crate::capabilities::process::Finished;
use crate::wasm::bindings::shell;
use crate::wasm::bindings::types::CallError;
use crate::wasm::guest::Guest;
use wasmtime::Result;

impl shell::Host for Guest {
    async fn run(
        &mut self,
        command: String,
        stdin: Option<String>,
    ) -> Result<Result<shell::Finished, CallError>> {
        let finished = self.gate.shell(command, stdin).await;
        self.gate.answer(finished.map(|Finished { status, stdout, stderr, cut }| shell::Finished {
            status,
            stdout,
            stderr,
            cut,
        }))
    }
}
