//! `subharness:host/tests`.

use crate::capabilities::test_runs::Selection;
use crate::rules::evidence::Failure;
use crate::wasm::bindings::ExecutionHandle;
use crate::wasm::bindings::tests;
use crate::wasm::bindings::types::CallError;
use crate::wasm::guest::Guest;
use wasmtime::Result;
use wasmtime::component::Resource;

impl tests::Host for Guest {
    async fn run(&mut self, which: tests::Selection) -> Result<Result<tests::Report, CallError>> {
        let selection = match which {
            tests::Selection::All => Selection::All,
            tests::Selection::Named(names) => Selection::Named(names),
            tests::Selection::Command(line) => Selection::Command(line),
        };
        let ran = self.capabilities.test_runs.run(&self.gate, &selection).await;
        let (number, execution) = match self.answer(ran)? {
            Ok(ran) => ran,
            Err(error) => return Ok(Err(error)),
        };
        let mut failures = Vec::new();
        for Failure { name, output } in execution.failures.clone() {
            failures.push(tests::Failure { name, output });
        }
        Ok(Ok(tests::Report {
            passed: execution.counts.passed,
            failed: execution.counts.failed,
            skipped: execution.counts.skipped,
            failures,
            output: execution.output.clone() + execution.unavailable.as_deref().unwrap_or_default(),
            execution: self.table.push(ExecutionHandle(number))?,
        }))
    }
}

impl tests::HostExecution for Guest {
    // ComponentizeJS cannot hold a resource that has no method.
    async fn number(&mut self, execution: Resource<ExecutionHandle>) -> Result<u32> {
        let ExecutionHandle(from_zero) = self.table.get(&execution)?;
        Ok(u32::try_from(from_zero + 1)?)
    }

    async fn drop(&mut self, execution: Resource<ExecutionHandle>) -> Result<()> {
        self.table.delete(execution)?;
        Ok(())
    }
}
