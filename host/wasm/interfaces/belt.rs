use crate::wasm::belt as tools;
use crate::wasm::bindings::belt;
use crate::wasm::bindings::model::Tool;
use crate::wasm::bindings::types::CallError;
use crate::wasm::execute::read_output;
use crate::wasm::guest::Guest;
use wasmtime::Result;

impl belt::Host for Guest {
    async fn list(&mut self) -> Result<Vec<Tool>> {
        let tools =
            tools::tools(&self.gate).await.map_err(|halt| self.gate.trap(halt))?.into_iter();
        Ok(tools
            .map(|tool| Tool {
                name: tool.name,
                description: tool.description,
                parameters: tool.parameters.to_string(),
            })
            .collect())
    }

    async fn call(&mut self, name: String, arguments: String) -> Result<Result<String, CallError>> {
        self.gate.answer(tools::call(&self.gate, &name, &arguments).await)
    }

    async fn check_output(&mut self, output: String) -> Result<Result<(), String>> {
        let read = read_output(output, self.output_schema.clone(), &self.gate.run.budget).await;
        Ok(read
            .map_err(|halt| self.gate.trap(halt))?
            .map(drop)
            .map_err(|why| format!("the output {why}")))
    }
}
