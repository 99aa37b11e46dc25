//! The built-in generalist: a model-driven loop over the tools that a program's ceiling reaches.

mod brief;
mod text_calls;

wit_bindgen::generate!({ path: "../../wit", world: "generalist" });

use exports::subharness::host::long_way::{Guest, Handover};
use serde_json::Value;
use serde_json::value::RawValue;
use std::collections::BTreeMap;
use subharness::host::belt;
use subharness::host::model::{self, Message, Request, ToolCall, ToolResult};
use subharness::host::types::{CallError, Ending};

const MOST_TURNS: usize = 60;
/// After this many turns in a row without one call that worked, the model is not going to manage.
const MOST_WASTED: usize = 6;

struct Generalist;
export!(Generalist);

impl Guest for Generalist {
    fn take(job: Handover) -> Ending {
        let mut request = brief::opening(&job, belt::list());
        let (mut wasted, mut last_fault) = (0, String::new());
        for turn in 0..MOST_TURNS {
            match take_turn(&mut request, turn, job.output_schema.is_some()) {
                Turn::Ended(ending) => return ending,
                Turn::Worked => wasted = 0,
                Turn::Wasted(fault) => (wasted, last_fault) = (wasted + 1, fault),
            }
            if wasted == MOST_WASTED {
                let why = format!("the model made no usable call in {MOST_WASTED} turns");
                return Ending::Incomplete(format!("{why} (the last: {last_fault})"));
            }
        }
        Ending::Incomplete(format!("the model had no answer after {MOST_TURNS} turns"))
    }
}

enum Turn {
    Worked,
    Wasted(String),
    Ended(Ending),
}

fn take_turn(request: &mut Request, turn: usize, has_schema: bool) -> Turn {
    let mut reply = match model::chat(request) {
        Ok(reply) => reply,
        Err(CallError::Denied(why) | CallError::Failed(why)) => {
            return Turn::Ended(Ending::Incomplete(why));
        }
    };
    if reply.calls.is_empty()
        && let Some((name, arguments)) = text_calls::find(&reply.text, &request.tools, has_schema)
    {
        reply.calls.push(ToolCall { id: format!("text_{turn}"), name, arguments });
        reply.text.clear();
    }
    let calls = reply.calls.clone();
    request.messages.push(Message::Assistant(reply));
    if calls.is_empty() {
        request.messages.push(Message::User(brief::nudge(&request.tools)));
    }
    let mut outcome = Turn::Wasted("it called no tool".into());
    for call in &calls {
        let answer = match call.name.as_str() {
            // An output beside other calls was written before their results were known.
            "finish" if calls.len() > 1 => {
                Err("call `finish` alone, once you have the results".into())
            }
            "finish" => match output_of(&call.arguments) {
                Ok(output) => return Turn::Ended(Ending::Done(output)),
                Err(misfit) => Err(misfit),
            },
            "give_up" => return Turn::Ended(Ending::Incomplete(reason_of(&call.arguments))),
            name => belt::call(name, &call.arguments).map_err(|error| match error {
                CallError::Denied(why) => format!("denied: {why}"),
                CallError::Failed(why) => why,
            }),
        };
        outcome = match (&answer, outcome) {
            (Err(fault), Turn::Wasted(_)) => Turn::Wasted(fault.clone()),
            _ => Turn::Worked,
        };
        let text = answer.unwrap_or_else(|fault| format!("error: {fault}"));
        request.messages.push(Message::Tool(ToolResult { id: call.id.clone(), text }));
    }
    outcome
}

fn output_of(arguments: &str) -> Result<String, String> {
    // The output stays as the model wrote it, since parsing would round a large integer.
    let arguments: BTreeMap<String, &RawValue> = serde_json::from_str(arguments)
        .map_err(|why| format!("the arguments are not JSON: {why}"))?;
    let output = arguments.get("output").ok_or("`finish` needs the result under `output`")?;
    let checked = |text: String| belt::check_output(&text).map(|()| text);
    // Models often put an object in a string.
    checked(output.get().to_owned()).or_else(|misfit| {
        let inner = serde_json::from_str(output.get()).ok();
        inner.and_then(|inner| checked(inner).ok()).ok_or(misfit)
    })
}

fn reason_of(arguments: &str) -> String {
    let arguments: Value = serde_json::from_str(arguments).unwrap_or_default();
    arguments["reason"].as_str().unwrap_or_default().to_owned()
}
