//! What a client is told about each of the server's own tools.

use super::names::OwnTool;
use crate::cli::layout::listed;
use crate::mcp::options::ServerOptions;
use crate::mcp::{annotations, results, schemas};
use rmcp::model::{Tool, ToolAnnotations};
use serde_json::{Value, json};
use strum::VariantArray;
use subharness::Mode;

struct Description {
    purpose: String,
    input: Value,
    output: Option<Value>,
    hints: ToolAnnotations,
}

pub fn describe_all(options: &ServerOptions) -> Vec<Tool> {
    OwnTool::VARIANTS.iter().map(|&tool| describe(tool, options)).collect()
}

fn describe(own_tool: OwnTool, options: &ServerOptions) -> Tool {
    let Description { purpose, input, output, hints } = match own_tool {
        OwnTool::Flow => flow(options),
        OwnTool::Verify => verify(),
        OwnTool::Authoring => authoring(),
        OwnTool::RunScript => run_script(options),
        OwnTool::Propose => propose(),
        OwnTool::Mend => mend(),
    };
    let mut tool = Tool::new(own_tool.to_string(), purpose, schemas::into_map(input));
    tool.output_schema = output.map(schemas::into_map);
    tool.annotations = Some(hints);
    tool
}

fn flow(options: &ServerOptions) -> Description {
    let mut properties = json!({
        "steps": { "type": "array", "items": flow_step() },
        "last": property("boolean", "Answer with the last output alone."),
    });
    add_draft_properties(&mut properties);
    let may_change = options.mode != Some(Mode::Never);
    Description {
        purpose: "Run approved programs in order, passing parts of each output to the next \
                  without it passing through you."
            .into(),
        input: object(properties, &["steps"]),
        output: Some(results::flow_schema()),
        hints: ToolAnnotations::new()
            .read_only(!may_change)
            .destructive(may_change)
            .open_world(true),
    }
}

fn flow_step() -> Value {
    let input = "At any depth, {\"$prev\": \"/json/pointer\"} is replaced by that part of the \
                 previous step's output. \"\" is all of it.";
    let keep = "False leaves this output out of the answer. It still feeds the next step.";
    let pass_for = "The secret or host whose credential goes with this step's requests.";
    json!({
        "type": "object",
        "required": ["subject", "input"],
        "properties": {
            "subject": property("string", "The name of an approved program."),
            "input": property("object", input),
            "keep": property("boolean", keep),
            "reply": property("boolean", "False starts the step and does not wait for it."),
            "pass_for": property("string", pass_for),
        },
    })
}

fn verify() -> Description {
    let base = property("string", "A git commit whose tests must still run and pass.");
    Description {
        purpose: "Have the host find and run the workspace's tests, confined, and give its \
                  verdict. Only the kind `pass` is a pass."
            .into(),
        input: object(json!({ "base": base }), &[]),
        output: Some(object_with_string("kind")),
        hints: local_and_not_destructive().read_only(false),
    }
}

fn authoring() -> Description {
    Description {
        purpose:
            "Read how to write a script for this sandbox, and which outside tools it may call."
                .into(),
        input: object(json!({}), &[]),
        output: None,
        hints: local_and_not_destructive().read_only(true),
    }
}

fn run_script(options: &ServerOptions) -> Description {
    let whitelist = &options.script_ceiling.whitelist;
    let mut properties = script_properties();
    properties["input"] = property("object", "What `run(input)` gets.");
    add_draft_properties(&mut properties);
    Description {
        purpose: format!(
            "Run a Python, JavaScript, TypeScript or shell script in the sandbox. \
             Its whitelist may use: {}.",
            listed(whitelist.entries())
        ),
        input: object(properties, &["language", "source"]),
        output: Some(results::run_schema(None)),
        hints: annotations::for_whitelist(whitelist, options.mode),
    }
}

fn propose() -> Description {
    let mut properties = script_properties();
    properties["why"] = property("string", "What it is for, or what changed.");
    Description {
        purpose: "Save a script under its manifest's name for a person to approve. Until they do, \
                  any approved version stays the tool."
            .into(),
        input: object(properties, &["language", "source", "why"]),
        output: Some(object_with_string("name")),
        hints: local_and_not_destructive().read_only(false),
    }
}

fn mend() -> Description {
    let mut properties = script_properties();
    properties["program"] = property("string", "The saved script's name.");
    properties["source"] =
        property("string", "The whole fixed script. It keeps the saved manifest.");
    Description {
        purpose:
            "Have the host run your fix of a saved script on the runs that it has kept, with no \
                  effect. If nothing known breaks, it is proposed for a person to approve."
                .into(),
        input: object(properties, &["program", "source"]),
        output: Some(object(json!({ "accepted": { "type": "boolean" } }), &["accepted"])),
        hints: local_and_not_destructive().read_only(false),
    }
}

fn add_draft_properties(properties: &mut Value) {
    properties["atomic"] = property("boolean", "Land all file changes if it finishes, else none.");
    properties["preview"] =
        property("boolean", "Change nothing, and answer with a diff that a person can apply.");
}

fn script_properties() -> Value {
    json!({
        "language": { "type": "string", "enum": ["python", "js", "ts", "sh"] },
        "source": property("string", "The whole script, with its manifest block."),
    })
}

fn property(kind: &str, description: &str) -> Value {
    json!({ "type": kind, "description": description })
}

fn object(properties: Value, required: &[&str]) -> Value {
    json!({ "type": "object", "properties": properties, "required": required })
}

fn object_with_string(key: &str) -> Value {
    object(json!({ key: { "type": "string" } }), &[key])
}

fn local_and_not_destructive() -> ToolAnnotations {
    ToolAnnotations::new().destructive(false).open_world(false)
}
