//! Calls to other programs, and to outside tools.

use super::Gate;
use super::calls::{at_most, start_of};
use super::fault::Fault;
use crate::rules::call::Call;
use crate::rules::flow::compact_size;
use crate::rules::json;
use crate::rules::json::Input;
use crate::rules::limits::Limit;
use crate::rules::outcome::Outcome;
use crate::store::tool_servers::{ToolDescription, ToolServer};
use crate::system::threads::lock;
use serde_json::Value;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Runs a callee as a task of its own. Tasks are the work layer's, which the gate cannot name.
#[async_trait::async_trait]
pub trait Callees: Send + Sync {
    /// `key` is the same when a recovered caller makes the same call again.
    async fn run(
        &self,
        caller: &Gate,
        key: &str,
        program: &str,
        input: Input,
    ) -> Result<Outcome, Fault>;
}

impl Gate {
    pub async fn call_program(&self, name: &str, input: &str) -> Result<Value, Fault> {
        at_most("the program's name", name, 64)?;
        let (run, name, digest) =
            (&self.run, name.trim().to_lowercase(), self.digest(&[input.as_bytes()]));
        let number = {
            let mut tally = lock(&run.tally);
            tally.programs_called += 1;
            tally.programs_called
        };
        let is_live = AtomicBool::new(false);
        let effect = async {
            is_live.store(true, Relaxed);
            if let Some(rehearsal) = &run.services.rehearsal {
                return rehearsal.result(&format!("call:{name}")).map(Outcome::done);
            }
            let input =
                Input::parse("the input", input).map_err(|why| Fault::Failed(why.to_string()))?;
            let callees =
                run.callees.as_ref().ok_or(Fault::Failed("this run calls no program".into()))?;
            let outcome =
                callees.run(self, &format!("{number}-{name}-{digest}"), &name, input).await?;
            // A pass is the callee's own.
            Ok(Outcome { verdict: None, statement: None, ..outcome })
        };
        let outcome =
            self.pass(Call::Program { name: name.clone(), digest: digest.clone() }, effect).await?;
        if !is_live.into_inner() {
            run.budget.absorb(outcome.spend)?;
        }
        for denial in &outcome.denied {
            run.list_denial(denial);
        }
        run.add_effects(outcome.effects.clone());
        lock(&run.tally).callees.push((outcome.task.clone(), outcome.files.clone()));
        match outcome.why() {
            Some(why) => Err(Fault::Failed(format!("{name} did not finish: {why}"))),
            None => Ok(outcome.output),
        }
    }

    async fn server(&self, name: &str) -> Result<Arc<dyn ToolServer>, Fault> {
        self.run.servers.reach(name, &self.run.services.settings, &self.run.budget).await
    }

    pub async fn describe_tool(&self, server: &str, tool: &str) -> Result<ToolDescription, Fault> {
        let effect = async {
            if self.run.services.rehearsal.is_some() {
                return Ok(ToolDescription {
                    description: String::new(),
                    parameters: serde_json::json!({ "type": "object" }),
                });
            }
            self.server(server).await?.describe(tool).await.map_err(Fault::Failed)
        };
        self.pass(Call::Describe { server: server.into(), tool: tool.into() }, effect).await
    }

    pub async fn call_tool(
        &self,
        server: &str,
        tool: &str,
        arguments: &str,
    ) -> Result<Value, Fault> {
        at_most("the tool's name", &format!("{server}/{tool}"), 256)?;
        self.run.budget.fit(Limit::Response, arguments.len())?;
        let arguments: serde_json::Map<_, _> = json::parse("the arguments", arguments)
            .map_err(|why| Fault::Failed(why.to_string()))?;
        // The person is shown what will be sent, which has no repeated key or padding.
        let sent = Value::Object(arguments.clone()).to_string();
        let call = Call::Tool {
            server: server.into(),
            tool: tool.into(),
            arguments: start_of(sent.as_bytes(), 20_000),
            digest: self.digest(&[sent.as_bytes()]),
        };
        let effect = async {
            if let Some(rehearsal) = &self.run.services.rehearsal {
                return rehearsal.result(&format!("mcp:{server}/{tool}"));
            }
            let result =
                self.server(server).await?.call(tool, arguments).await.map_err(Fault::Failed)?;
            self.run.budget.fit(Limit::Response, compact_size(&result))?;
            Ok(result)
        };
        self.pass(call, effect).await
    }
}
