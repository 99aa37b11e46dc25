//! `doctor --model`: one real tool call, and its result sent back. Many servers fail only at that
//! second request.

use super::executor::Executor;
use super::services::Services;
use crate::capabilities::model::{Chat, Message, Model, Reply, Tool};
use crate::gate::fault::Fault;
use crate::gate::{Gate, Gatekeeper};
use crate::rules::entry::Entry;
use crate::rules::event::Event;
use crate::rules::limits::{Limit, Limits};
use crate::rules::outcome::Halt;
use crate::rules::text::shorten;
use crate::system::threads::lock;
use serde::Serialize;
use serde_json::json;
use std::sync::{Arc, Mutex};

/// A local model may have to be loaded first.
const TIME_MS: u64 = 180_000;
const TOKENS: u64 = 40_000;
const TOOL: &str = "count_rows";

/// What came of asking the model for a tool call.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct ModelCheck {
    /// Whether it called the tool, and its server took the result.
    pub works: bool,
    /// In words, some of which may be the server's.
    pub what_happened: String,
    /// What may go wrong all the same.
    pub warnings: Vec<String>,
    /// The tokens that it cost.
    pub tokens: u64,
    /// How long it took.
    pub time_ms: u64,
}

pub async fn check_model(services: &Services, executor: &Executor) -> ModelCheck {
    let logged = Arc::new(Mutex::new(Vec::new()));
    let log = logged.clone();
    let observer = Arc::new(move |event: Event<'_>| {
        if let Event::Log(line) = event {
            lock(&log).push(line.trim().trim_start_matches("warning: ").to_owned());
        }
    });
    let limits = Limits::default().with(Limit::Time, TIME_MS).with(Limit::Tokens, TOKENS);
    let gate =
        Gatekeeper::observed_operators_gate(vec![Entry::Model].into(), limits, Some(observer));
    let model = Model::new(services.connections.model());

    let talking = gate.budget().within(call_and_answer(&model, &gate));
    let ended = match executor.cancel.run_until_cancelled(talking).await {
        Some(Ok(ended)) => ended,
        Some(Err(halt)) => Err(halt.into()),
        None => Err(Halt::Cancelled.into()),
    };
    let works = ended.is_ok();
    let mut what_happened = ended.unwrap_or_else(Fault::explain);
    if let Some(endpoint) = &services.settings.model {
        what_happened = format!("over {}, {what_happened}", endpoint.api);
    }
    let spend = gate.budget().spend();
    let warnings = lock(&logged).clone();
    ModelCheck { works, what_happened, warnings, tokens: spend.tokens, time_ms: spend.time_ms }
}

async fn call_and_answer(model: &Model, gate: &Gate) -> Result<String, Fault> {
    let properties = json!({ "file": { "type": "string" } });
    let tool = Tool {
        name: TOOL.into(),
        description: "Count the rows of a file.".into(),
        parameters: json!({ "type": "object", "properties": properties, "required": ["file"] }),
    };
    let question = format!("How many rows has orders.csv? Call the tool {TOOL} to find out.");
    let mut chat =
        Chat { messages: vec![Message::User(question)], tools: vec![tool], ..Chat::default() };

    let reply = model.chat(gate, chat.clone()).await?;
    let is_text = reply.calls.is_empty();
    if !has_called(&reply) {
        let said = shorten(reply.text.trim(), 200);
        return Err(Fault::Failed(format!(
            "it did not call the tool, and said: {said}; choose a model that can use tools"
        )));
    }
    chat.messages.push(Message::Assistant(reply.clone()));
    for call in reply.calls {
        chat.messages.push(Message::Tool { id: call.id, text: "42".into() });
    }
    if is_text {
        chat.messages.push(Message::User("The tool gave: 42".into()));
    }
    model.chat(gate, chat).await.map_err(|fault| match fault {
        Fault::Failed(why) => Fault::Failed(format!("it called the tool, and then {why}")),
        fault => fault,
    })?;
    let how = if is_text { "wrote its call as text, which will do" } else { "called the tool" };
    Ok(format!("it {how}, and its server took the result"))
}

/// The generalist also takes a call that is written as JSON in the text.
fn has_called(reply: &Reply) -> bool {
    let is_spelled_out = reply.text.contains(&format!("\"{TOOL}\"")) && reply.text.contains('{');
    reply.calls.iter().any(|call| call.name == TOOL) || (reply.calls.is_empty() && is_spelled_out)
}
