//! `subharness:host/belt`.

use crate::wasm::bindings::belt;
use crate::wasm::bindings::model::Tool;
use crate::wasm::bindings::types::CallError;
use crate::wasm::guest::Guest;
use crate::wasm::output::read_output;
use wasmtime::Result;

impl belt::Host for Guest {
    async fn list(&mut self) -> Result<Vec<Tool>> {
        let listed = self.capabilities.belt().list(&self.gate).await;
        let mut tools = Vec::new();
        for tool in listed.map_err(|halt| self.trap(halt))? {
            let parameters = tool.parameters.to_string();
            tools.push(Tool { name: tool.name, description: tool.description, parameters });
        }
        Ok(tools)
    }

    async fn call(&mut self, name: String, arguments: String) -> Result<Result<String, CallError>> {
        let answer = self.capabilities.belt().call(&self.gate, &name, &arguments).await;
        self.answer(answer)
    }

    async fn check_output(&mut self, output: String) -> Result<Result<(), String>> {
        match read_output(output, self.output_schema.clone(), self.gate.budget()).await {
            Ok(Ok(_)) => Ok(Ok(())),
            Ok(Err(why)) => Ok(Err(format!("the output {why}"))),
            Err(halt) => Err(self.trap(halt)),
        }
    }
}
