//! The server's own tools: flows, `verify`, the authoring page, scripts, and proposals.

use super::results::{self, Answer};
use super::{Server, Terms, catalogue, checked, schemas};
use crate::cli::console::listed;
use rmcp::model::{Tool, ToolAnnotations};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use subharness::{Consent, Error, ErrorKind, Executor, Flow, Language, Mode, Program, Result};

const FLOW: &str = "subharness_flow";
const VERIFY: &str = "subharness_verify";
const AUTHORING: &str = "subharness_authoring";
const RUN_SCRIPT: &str = "subharness_run_script";
const PROPOSE: &str = "subharness_propose";
pub const NAMES: [&str; 5] = [FLOW, VERIFY, AUTHORING, RUN_SCRIPT, PROPOSE];

fn tool(
    name: &'static str,
    does: &str,
    (properties, required): (Value, &[&str]),
    output: Option<Value>,
    hints: ToolAnnotations,
) -> Tool {
    let input = json!({ "type": "object", "properties": properties, "required": required });
    let mut tool = Tool::new(name, does.to_owned(), schemas::object(input));
    (tool.output_schema, tool.annotations) = (output.map(schemas::object), Some(hints));
    tool
}

pub fn all(terms: &Terms) -> [Tool; 5] {
    let described = |kind: &str, about: &str| json!({ "type": kind, "description": about });
    let step = json!({
        "type": "object",
        "required": ["subject", "input"],
        "properties": {
            "subject": described("string", "The name of an approved program."),
            "input": described("object", "At any depth, {\"$prev\": \"/json/pointer\"} is replaced by that part of the previous step's output. \"\" is all of it."),
            "keep": described("boolean", "False leaves this output out of the answer. It still feeds the next step."),
            "reply": described("boolean", "False starts the step and does not wait for it."),
            "pass_for": described("string", "The secret or host whose credential goes with this step's requests."),
        },
    });
    let (language, source) = (
        json!({ "type": "string", "enum": ["python", "js"] }),
        described("string", "The whole script, with its manifest block."),
    );
    let text_object = |key: &str| json!({ "type": "object", "properties": { key: { "type": "string" } }, "required": [key] });
    let closed = || ToolAnnotations::new().destructive(false).open_world(false);
    let may_change = terms.mode != Some(Mode::Never);
    [
        tool(
            FLOW,
            "Run approved programs in order, passing parts of each output to the next without it passing through you.",
            (
                json!({ "steps": { "type": "array", "items": step }, "last": described("boolean", "Answer with the last output alone.") }),
                &["steps"],
            ),
            Some(results::flow_schema()),
            ToolAnnotations::new().read_only(!may_change).destructive(may_change).open_world(true),
        ),
        tool(
            VERIFY,
            "Have the host find and run the workspace's tests, confined, and give its verdict. Only the kind `pass` is a pass.",
            (
                json!({ "base": described("string", "A git commit whose tests must be unchanged.") }),
                &[],
            ),
            Some(text_object("kind")),
            closed().read_only(false),
        ),
        tool(
            AUTHORING,
            "Read how to write a script for this sandbox, in one page.",
            (json!({}), &[]),
            None,
            closed().read_only(true),
        ),
        tool(
            RUN_SCRIPT,
            &format!(
                "Run a Python or JavaScript script in the sandbox. Its whitelist may use: {}.",
                listed(terms.scripts.whitelist.entries())
            ),
            (
                json!({ "language": language, "source": source, "input": described("object", "What `run(input)` gets.") }),
                &["language", "source"],
            ),
            Some(results::schema(None)),
            catalogue::annotations(&terms.scripts.whitelist, terms.mode),
        ),
        tool(
            PROPOSE,
            "Save a script under its manifest's name for a person to approve. Until they do, neither it nor an earlier version is a tool.",
            (
                json!({ "language": language, "source": source, "why": described("string", "What it is for, or what changed.") }),
                &["language", "source", "why"],
            ),
            Some(text_object("name")),
            closed().read_only(false),
        ),
    ]
}

#[derive(Deserialize)]
struct Written {
    language: Language,
    source: String,
    input: Option<Value>,
    why: Option<String>,
}

impl Written {
    fn program(&self) -> Result<Program> {
        let file = match self.language {
            Language::Python => "script.py",
            Language::JavaScript => "script.js",
            _ => return Err(Error::new(ErrorKind::Invalid, "a script is in python or js")),
        };
        let program = Program::from_bytes(file, self.source.clone().into_bytes())?;
        program
            .script()
            .map(drop)
            .ok_or_else(|| Error::new(ErrorKind::Invalid, "the source is not a script"))?;
        Ok(program)
    }
}

fn read<T: DeserializeOwned>(arguments: Value) -> Result<T> {
    serde_json::from_value(arguments).map_err(|why| {
        Error::new(
            ErrorKind::Invalid,
            format!("the arguments do not fit: {:.300}", why.to_string()),
        )
        .with_help("follow the tool's input schema")
    })
}

impl Server {
    pub(super) async fn call_own(
        &self,
        name: &str,
        mut arguments: Value,
        executor: &Executor,
    ) -> Result<Answer> {
        let (host, terms) = (&self.0.host, &self.0.terms);
        match name {
            FLOW => {
                let only_last = read::<Option<bool>>(arguments["last"].take())?.unwrap_or(false);
                let flow =
                    Flow::new(checked(arguments["steps"].take())?, host.settings().flow_steps)?
                        .only_last(only_last);
                host.flow(&flow, |subject| host.load_saved(subject), &terms.job, executor)
                    .await
                    .map(Answer::Ran)
            }
            VERIFY if terms.mode == Some(Mode::Never) => Err(Error::new(
                ErrorKind::NotApproved,
                "tests are not run under the approval mode `never`",
            )),
            VERIFY => {
                let base = read::<Option<String>>(arguments["base"].take())?;
                let found = host.verify(&terms.job, base.as_deref(), executor).await?;
                Ok(Answer::Structured(crate::cli::commands::verification_report(&found)))
            }
            RUN_SCRIPT => self.run_script(read(arguments)?, executor).await,
            PROPOSE => {
                let written: Written = read(arguments)?;
                let program = written.program()?;
                if !program.has_manifest() {
                    return Err(Error::new(
                        ErrorKind::Invalid,
                        "a script needs a manifest block to be saved",
                    )
                    .with_help(format!("{AUTHORING} shows one")));
                }
                let (version, _) =
                    host.propose(&program, written.why.as_deref().unwrap_or_default())?;
                let name = program.name().to_lowercase();
                let next = format!("ask the person to run `subharness approve {name}`");
                Ok(Answer::Structured(
                    json!({ "name": name, "version": version.version, "digest": version.digest, "next": next }),
                ))
            }
            _ => Ok(Answer::Text(include_str!("../../docs/agents.md"))),
        }
    }

    async fn run_script(&self, written: Written, executor: &Executor) -> Result<Answer> {
        let (ceiling, mut program) = (&self.0.terms.scripts, written.program()?);
        if !program.has_manifest() {
            program = program.with_ceiling(&ceiling.whitelist, &ceiling.limits)?;
        }
        let wider = program.ceiling().whitelist.beyond(&ceiling.whitelist);
        if !wider.is_empty() {
            let message = format!(
                "the script asks for {}, and scripts here may use {}",
                listed(&wider),
                listed(ceiling.whitelist.entries())
            );
            return Err(Error::new(ErrorKind::NotApproved, message)
                .with_help(format!("narrow its whitelist, or use {PROPOSE}")));
        }
        let job = self
            .0
            .terms
            .job
            .clone()
            .consent(Consent::Within(ceiling.whitelist.clone()))
            .limits(ceiling.limits);
        let job = job.input(checked(written.input.unwrap_or(json!({})))?);
        self.0.host.run(&program, &job, executor).await.map(Answer::Ran)
    }
}
