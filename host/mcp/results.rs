//! Endings as tool results. Only a result that is done has structured content.

use super::schemas;
use rmcp::model::{CallToolResult, ContentBlock};
use serde_json::{Value, json};
use subharness::{Error, Outcome, Schema};

/// What a tool came to.
#[allow(clippy::large_enum_variant, reason = "each is made and moved once")]
pub enum Answer {
    Ran(Outcome),
    Structured(Value),
    Text(&'static str),
}

/// What stands beside the output or the steps, where there is anything to say.
fn remarks() -> Value {
    json!({
        "fell_back": { "type": "string", "description": "A model took the job over, for this reason." },
        "verdict": { "type": "object", "description": "The host's own verdict on the workspace's tests." },
        "denied": { "type": "array", "items": { "type": "object" }, "description": "Calls that the sandbox refused." },
        "files": { "type": "array", "items": { "type": "string" }, "description": "Files that were changed." },
        "task": { "type": "string" },
    })
}

pub fn schema(output: Option<&Schema>) -> Value {
    let mut properties = remarks();
    properties["output"] = schemas::as_property("output", output);
    json!({ "type": "object", "properties": properties, "required": ["output"] })
}

pub fn flow_schema() -> Value {
    let mut properties = remarks();
    properties["steps"] = json!({ "type": "array", "items": { "type": "object" } });
    properties["reply"] = schemas::as_property("reply", None);
    json!({ "type": "object", "properties": properties, "required": ["steps"] })
}

/// `log` is the end of what the guests printed, which holds any traceback.
pub fn of(answer: Result<Answer, Error>, log: &str) -> CallToolResult {
    let mut outcome = match answer {
        Err(fault) => return refusal(&fault),
        Ok(Answer::Text(text)) => return CallToolResult::success(vec![ContentBlock::text(text)]),
        Ok(Answer::Structured(value)) => return CallToolResult::structured(value),
        Ok(Answer::Ran(outcome)) => outcome,
    };
    let log =
        (!log.trim().is_empty()).then(|| ContentBlock::text(format!("The program's log:\n{log}")));
    if let Some(why) = outcome.why() {
        let told = [why.to_owned(), json!(outcome).to_string()].map(ContentBlock::text);
        return CallToolResult::error(told.into_iter().chain(log).collect());
    }
    let mut value = outcome
        .flow_answer()
        .unwrap_or_else(|| Value::from_iter([("output", outcome.output.take())]));
    let said = [
        ("fell_back", json!(outcome.fell_back)),
        ("verdict", json!(outcome.verdict)),
        ("denied", json!(outcome.denied)),
        ("files", json!(outcome.files)),
        ("task", json!(outcome.task)),
    ];
    for (key, remark) in
        said.into_iter().filter(|(_, remark)| !remark.is_null() && *remark != json!([]))
    {
        value[key] = remark;
    }
    let mut result = CallToolResult::structured(value);
    result.content.extend(log);
    result
}

pub fn refusal(fault: &Error) -> CallToolResult {
    let help = fault.help().map(|help| format!("\nhelp: {help}")).unwrap_or_default();
    CallToolResult::error(
        [format!("{fault}{help}"), json!(Outcome::from(fault)).to_string()]
            .map(ContentBlock::text)
            .into(),
    )
}
