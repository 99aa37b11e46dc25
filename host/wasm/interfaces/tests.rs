use crate::wasm::bindings::tests;
use crate::wasm::bindings::tests::Selection;
use crate::wasm::bindings::types::CallError;
use crate::wasm::guest::Guest;
use wasmtime::Result;
use wasmtime::component::Resource;

/// Stands for the numbered test run of this task.
pub struct ExecutionHandle(pub(super) usize);

impl tests::Host for Guest {
    async fn run(&mut self, which: Selection) -> Result<Result<tests::Report, CallError>> {
        let (named, command) = match which {
            Selection::All => (Vec::new(), None),
            Selection::Named(named) if named.is_empty() => {
                return Ok(Err(CallError::Failed("no test was named".into())));
            }
            Selection::Named(named) => (named, None),
            Selection::Command(command) => (Vec::new(), Some(command)),
        };
        let (number, execution) =
            match self.gate.answer(self.gate.run_tests(named, command).await)? {
                Ok(ran) => ran,
                Err(error) => return Ok(Err(error)),
            };
        let failures = execution.failures.iter().map(|failure| tests::Failure {
            name: failure.name.clone(),
            output: failure.output.clone(),
        });
        Ok(Ok(tests::Report {
            passed: execution.counts.passed,
            failed: execution.counts.failed,
            skipped: execution.counts.skipped,
            failures: failures.collect(),
            output: execution.output.clone() + execution.unavailable.as_deref().unwrap_or_default(),
            execution: self.table.push(ExecutionHandle(number))?,
        }))
    }
}

impl tests::HostExecution for Guest {
    // ComponentizeJS cannot hold a resource that has no method.
    async fn number(&mut self, execution: Resource<ExecutionHandle>) -> Result<u32> {
        Ok(u32::try_from(self.table.get(&execution)?.0 + 1)?)
    }

    async fn drop(&mut self, execution: Resource<ExecutionHandle>) -> Result<()> {
        Ok(self.table.delete(execution).map(drop)?)
    }
}
