//! Running a script that the generalist wrote. It gets the run's own capabilities, so its files,
//! draft and budget are the program's.

use super::executor::Executor;
use super::open_run::OpenRun;
use super::services::Services;
use crate::capabilities::Capabilities;
use crate::capabilities::printed::Told;
use crate::capabilities::script::{ScriptEnd, ScriptRunner};
use crate::gate::Gate;
use crate::rules::admission::Role;
use crate::rules::error::Result;
use crate::rules::json::Input;
use crate::rules::language::Language;
use crate::rules::mode::Nobody;
use crate::rules::outcome::Halt;
use crate::rules::program::Program;
use crate::rules::script::Script;
use crate::rules::text::shorten_reason;
use crate::store::tasks::meta::Meta;
use crate::wasm::admission::Admitted;
use crate::wasm::execute::execute;
use crate::wasm::{Brief, GuestEnd, Leavings};
use async_trait::async_trait;
use std::sync::Arc;

pub struct GeneralistScripts {
    services: Arc<Services>,
    executor: Executor,
    capabilities: Arc<Capabilities>,
    program: Program,
    input: Input,
    meta: Meta,
}

impl GeneralistScripts {
    pub fn new(run: &OpenRun<'_>) -> Self {
        let assignment = run.assignment;
        let mut meta = assignment.meta.clone();
        // The paths in the program's source and input must mean what they meant to it.
        if meta.script.workspace.is_none() {
            meta.script.workspace = Some("/".into());
        }
        Self {
            services: assignment.services.clone(),
            // A model's script never leads to a runtime being set up.
            executor: assignment.executor.clone().prompts(Nobody).may_set_up(false),
            capabilities: run.capabilities.clone(),
            program: assignment.program().clone(),
            input: assignment.input.clone(),
            meta,
        }
    }

    async fn admit(&self, script: &Script<'_>) -> Result<Admitted> {
        let program = self.program.other_script(script)?;
        self.services.admit(&program, Role::Program, &self.executor).await
    }
}

#[async_trait]
impl ScriptRunner for GeneralistScripts {
    async fn run(&self, gate: Gate, script: Script<'_>) -> Result<ScriptEnd, Halt> {
        let admitted = {
            // Compiling the runtime is not the run's time.
            let _paused = gate.budget().pause();
            gate.budget().within(self.admit(&script)).await?.map_err(Halt::Broken)?
        };
        let brief = Brief {
            manifest: admitted.program().manifest(),
            input: &self.input,
            arguments: &self.meta.arguments,
            meta: &self.meta,
            told: Told::Nothing,
            handover: None,
        };
        let engine = self.services.admissions.engine().map_err(Halt::Broken)?;
        let capabilities = self.capabilities.clone();
        let mut leavings = Leavings::default();
        let fault =
            match execute(engine, &admitted, gate, capabilities, &brief, &mut leavings).await? {
                GuestEnd::Done(_) => None,
                GuestEnd::CloserLook { reason, .. } | GuestEnd::Incomplete(reason) => {
                    Some(shorten_reason(&reason))
                }
            };
        let end_of_log = leavings.end_of_log().to_owned();
        Ok(ScriptEnd { printed: leavings.printed, end_of_log, fault })
    }

    fn packages(&self, language: Language) -> Vec<String> {
        if !self.program.shares_imports_with(language) {
            return Vec::new();
        }
        self.program.locked_packages().unwrap_or_default()
    }
}
