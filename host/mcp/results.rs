//! Endings as tool results. Only a result that is done has structured content.

use super::schemas;
use crate::cli::console::eprint_labelled;
use rmcp::model::{CallToolResult, ContentBlock};
use serde_json::{Value, json};
use subharness::{Error, Outcome, Result, Schema, Stop};

/// What a tool gives back, unless it fails with an error.
#[allow(clippy::large_enum_variant, reason = "each is made and moved once")]
pub enum ToolOutput {
    Run(Outcome),
    Structured(Value),
    Text(String),
}

/// The schema of a run's result, given that of the program's output.
pub fn run_schema(output: Option<&Schema>) -> Value {
    let mut properties = remark_schemas();
    properties["output"] = schemas::as_property("output", output);
    json!({ "type": "object", "properties": properties, "required": ["output"] })
}

pub fn flow_schema() -> Value {
    let mut properties = remark_schemas();
    properties["steps"] = json!({ "type": "array", "items": { "type": "object" } });
    properties["reply"] = schemas::as_property("reply", None);
    json!({ "type": "object", "properties": properties, "required": ["steps"] })
}

/// What stands beside the output or the steps, where there is anything to say.
fn remark_schemas() -> Value {
    json!({
        "fell_back": {
            "type": "string",
            "description": "A model took the job over, for this reason.",
        },
        "mend": { "type": "string", "description": "The command that repairs the program." },
        "verdict": {
            "type": "object",
            "description": "The host's own verdict on the workspace's tests.",
        },
        "denied": {
            "type": "array",
            "items": { "type": "object" },
            "description": "Calls that the sandbox refused.",
        },
        "files": {
            "type": "array",
            "items": { "type": "string" },
            "description": "Files that were changed, or that a preview would change.",
        },
        "applied": {
            "type": "boolean",
            "description": "False after a preview. Only a person can land it: subharness apply TASK",
        },
        "diff": { "type": "string", "description": "A preview's changes." },
        "sensitive": {
            "type": "array",
            "items": { "type": "string" },
            "description": "Changed files that other tools run or obey. Tell the person.",
        },
        "task": { "type": "string" },
    })
}

/// `log` is the end of what the guests printed, made harmless.
pub fn from_output(output: Result<ToolOutput>, log: &str) -> CallToolResult {
    match output {
        Err(error) => from_error(&error),
        Ok(ToolOutput::Text(text)) => CallToolResult::success(vec![ContentBlock::text(text)]),
        Ok(ToolOutput::Structured(value)) => CallToolResult::structured(value),
        Ok(ToolOutput::Run(outcome)) => from_outcome(outcome, log),
    }
}

pub fn from_error(error: &Error) -> CallToolResult {
    let mut why = error.to_string();
    if let Some(help) = error.help() {
        why += &format!("\nhelp: {help}");
    }
    unfinished(&why, &Outcome::from(error))
}

fn from_outcome(outcome: Outcome, log: &str) -> CallToolResult {
    let mut result = match outcome.why() {
        Some(why) => unfinished(why, &outcome),
        None => CallToolResult::structured(structured_content(outcome)),
    };
    if !log.trim().is_empty() {
        result.content.push(ContentBlock::text(format!("The program's log:\n{log}")));
    }
    result
}

fn unfinished(why: &str, outcome: &Outcome) -> CallToolResult {
    let details = json!(outcome).to_string();
    let mut why = why.to_owned();
    if let Some(task) = &outcome.task
        && !outcome.files.is_empty()
        && outcome.applied != Some(false)
    {
        let advice = format!("It left files changed, which `subharness undo {task}` puts back.");
        // A client that has cancelled or left reads no answer.
        if outcome.stop == Stop::Cancelled {
            eprint_labelled("cancelled", &advice);
        }
        why += &format!("\n{advice}");
    }
    CallToolResult::error(vec![ContentBlock::text(why), ContentBlock::text(details)])
}

fn structured_content(outcome: Outcome) -> Value {
    let mut content = match outcome.flow_answer() {
        Some(answer) => answer,
        // `json!` would copy the output, which may be large.
        None => Value::from_iter([("output", outcome.output)]),
    };
    if let Some(sentence) = outcome.fell_back {
        content["fell_back"] = json!(sentence);
    }
    if let Some(command) = outcome.mend {
        content["mend"] = json!(command);
    }
    if let Some(verdict) = outcome.verdict {
        content["verdict"] = json!(verdict);
    }
    if !outcome.denied.is_empty() {
        content["denied"] = json!(outcome.denied);
    }
    if !outcome.files.is_empty() {
        content["files"] = json!(outcome.files);
    }
    if let Some(applied) = outcome.applied {
        content["applied"] = json!(applied);
    }
    if let Some(diff) = outcome.diff {
        content["diff"] = json!(diff);
    }
    if !outcome.sensitive.is_empty() {
        content["sensitive"] = json!(outcome.sensitive);
    }
    if let Some(task) = outcome.task {
        content["task"] = json!(task);
    }
    content
}

#[cfg(test)]
mod tests {
    use super::*;

    fn result_of(outcome: Value, log: &str) -> Value {
        json!(from_outcome(serde_json::from_value(outcome).unwrap(), log))
    }

    #[test]
    fn a_finished_run_has_its_output_and_only_the_remarks_that_say_something() {
        let outcome = json!({ "state": "done", "stop": "done", "output": 7, "files": ["a"] });

        let result = result_of(outcome, " \n");

        assert_eq!(result["structuredContent"], json!({ "output": 7, "files": ["a"] }));
        assert_eq!(result["content"].as_array().unwrap().len(), 1);
    }

    #[test]
    fn an_unfinished_run_has_its_reason_and_log_but_no_structured_content() {
        let outcome = json!({ "state": "incomplete", "stop": "held", "incomplete": "no luck" });

        let result = result_of(outcome, "Traceback");

        assert_eq!(result["isError"], true);
        assert_eq!(result.get("structuredContent"), None);
        assert_eq!(result["content"][0]["text"], "no luck");
        assert_eq!(result["content"][2]["text"], "The program's log:\nTraceback");
    }
}
