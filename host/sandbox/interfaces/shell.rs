use crate::backends::process::Finished;
use crate::sandbox::bindings::shell;
use crate::sandbox::bindings::types::CallError;
use crate::sandbox::guest::Guest;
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
