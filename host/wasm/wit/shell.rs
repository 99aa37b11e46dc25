//! `subharness:host/shell`.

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
        let finished = self.capabilities.shell.run(&self.gate, &command, stdin).await;
        self.answer(finished.map(to_wit))
    }
}

fn to_wit(Finished { status, stdout, stderr, cut }: Finished) -> shell::Finished {
    shell::Finished { status, stdout, stderr, cut }
}
