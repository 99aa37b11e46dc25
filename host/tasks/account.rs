//! The model's side of a long way, from the journal, so that a person can judge its answer.

use crate::capabilities::model::{Reply, ToolCall};
use crate::gate::journal::History;
use crate::gate::record::{Actor, Record, Recorded};
use crate::rules::call::Call;
use crate::rules::json;
use serde::Serialize;
use serde_json::Value;
use std::collections::HashSet;

/// What the model said and asked for on the long way. All its text is the model's or a script's.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Account {
    /// Its replies, oldest first.
    pub turns: Vec<Turn>,
    /// Why it finished or gave up, in its own words, if it gave any.
    pub reason: Option<String>,
}

/// One reply of the model.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Turn {
    /// What it said beside its calls.
    pub said: String,
    /// The tools that it asked for.
    pub calls: Vec<ToolUse>,
    /// The ends of what each script of this turn printed.
    pub printed: Vec<String>,
    /// Why the reply could not be used, or none came.
    pub fault: Option<String>,
    /// The tokens of the request and the reply.
    pub tokens: u64,
}

/// A tool that the model asked for.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct ToolUse {
    /// Its name.
    pub tool: String,
    /// The arguments, or their text if that is not JSON.
    pub arguments: Value,
}

impl Account {
    /// `None` if no generalist asked the model anything.
    pub(crate) fn of(history: &History) -> Option<Self> {
        let mut asked = HashSet::new();
        let mut turns: Vec<Turn> = Vec::new();
        for record in &history.records {
            match record {
                Record::Call { n, by: Actor::Generalist, call: Call::Model { .. }, .. } => {
                    asked.insert(n);
                }
                Record::Result { n, result } if asked.contains(n) => turns.extend(turn_of(result)),
                Record::ScriptEnded(answer) => turns.last_mut()?.printed.push(answer.clone()),
                _ => {}
            }
        }
        let reason = reason_in(turns.last()?);
        Some(Self { turns, reason })
    }
}

fn turn_of(result: &Recorded) -> Option<Turn> {
    let reply: Reply = match result {
        Recorded::Ok(answer) => serde_json::from_value(answer.clone()).ok()?,
        Recorded::Failed(why) => return Some(Turn { fault: Some(why.clone()), ..Turn::default() }),
        Recorded::Errno(_) | Recorded::Denied(_) => return None,
    };
    let mut calls = Vec::new();
    for ToolCall { name, arguments, .. } in reply.calls {
        let parsed = json::parse("the arguments", &arguments);
        calls.push(ToolUse { tool: name, arguments: parsed.unwrap_or(Value::String(arguments)) });
    }
    let Reply { text, unusable, tokens, .. } = reply;
    Some(Turn { said: text, calls, printed: Vec::new(), fault: unusable, tokens })
}

fn reason_in(last: &Turn) -> Option<String> {
    let ending = last.calls.iter().find(|call| matches!(&*call.tool, "finish" | "give_up"))?;
    let reason = ending.arguments["reason"].as_str().unwrap_or(&last.said).trim();
    (!reason.is_empty()).then(|| reason.to_owned())
}
