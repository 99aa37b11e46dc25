//! `subharness:host/belt`.

use crate::capabilities::belt::Edition;
use crate::wasm::bindings::belt;
use crate::wasm::bindings::model::Tool;
use crate::wasm::bindings::types::CallError;
use crate::wasm::guest::Guest;
use crate::wasm::handover::Handover;
use crate::wasm::output::OutputCheck;
use wasmtime::{Result, bail};

impl Guest {
    fn handover(&self) -> Result<&Handover> {
        let Some(handover) = &self.handover else { bail!("only a generalist has a belt") };
        Ok(handover)
    }
}

impl belt::Host for Guest {
    async fn describe_program(&mut self) -> Result<belt::ProgramDetails> {
        let handover = self.handover()?;
        let mut source = Vec::new();
        for (file, text) in handover.source.clone() {
            source.push(belt::SourceFile { file, text });
        }
        let log = handover.end_of_log.clone();
        let is_first_edition = matches!(handover.belt, Edition::First);
        Ok(belt::ProgramDetails { source, log, is_main: handover.is_main, is_first_edition })
    }

    async fn list(&mut self) -> Result<Vec<Tool>> {
        let listed = self.capabilities.belt(&self.handover()?.belt).list(&self.gate).await;
        let mut tools = Vec::new();
        for tool in listed.map_err(|halt| self.trap(halt))? {
            let parameters = tool.parameters.to_string();
            tools.push(Tool { name: tool.name, description: tool.description, parameters });
        }
        Ok(tools)
    }

    async fn call(&mut self, name: String, arguments: String) -> Result<Result<String, CallError>> {
        let belt = self.capabilities.belt(&self.handover()?.belt);
        let answer = belt.call(&self.gate, &name, &arguments).await;
        self.answer(answer)
    }

    async fn last_printed(&mut self) -> Result<Option<String>> {
        Ok(self.handover()?.belt.script().and_then(|script| script.last_printed()))
    }

    async fn check_output(&mut self, output: String) -> Result<Result<(), String>> {
        let check = OutputCheck {
            schema: self.output_schema.as_ref(),
            budget: self.gate.budget(),
            subprocess: &self.capabilities.subprocess,
        };
        match check.read(&output).await {
            Ok(Ok(_)) => Ok(Ok(())),
            Ok(Err(why)) => Ok(Err(format!("the output {why}"))),
            Err(halt) => Err(self.trap(halt)),
        }
    }
}
