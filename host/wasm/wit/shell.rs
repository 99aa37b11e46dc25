//! `subharness:host/shell`.

use crate::capabilities::process::Finished;
use crate::wasm::bindings::shell;
use crate::wasm::bindings::types::CallError;
use crate::wasm::guest::Guest;
use std::time::Duration;
use wasmtime::Result;

impl shell::Host for Guest {
    async fn run(
        &mut self,
        command: String,
        stdin: Option<String>,
    ) -> Result<Result<shell::Finished, CallError>> {
        let stdin = stdin.map(String::into_bytes);
        let finished = self.capabilities.shell.run(&self.gate, &command, stdin, None).await;
        self.answer(finished.map(to_finished))
    }

    async fn execute(
        &mut self,
        command: String,
        stdin: Option<Vec<u8>>,
        timeout_ms: Option<u32>,
    ) -> Result<Result<shell::Executed, CallError>> {
        let timeout = timeout_ms.map(|millis| Duration::from_millis(millis.into()));
        let finished = self.capabilities.shell.run(&self.gate, &command, stdin, timeout).await;
        self.answer(finished.map(to_executed))
    }
}

fn to_finished(Finished { status, stdout, stderr, cut, .. }: Finished) -> shell::Finished {
    shell::Finished { status, stdout, stderr, cut }
}

fn to_executed(finished: Finished) -> shell::Executed {
    shell::Executed {
        status: if finished.timed_out { None } else { Some(finished.status) },
        stdout: finished.binary_stdout.unwrap_or(finished.stdout.into_bytes()),
        stderr: finished.stderr,
        cut: finished.cut,
    }
}
