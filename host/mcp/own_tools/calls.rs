//! What each of the server's own tools does.

use super::names::OwnTool;
use crate::cli::layout::listed;
use crate::cli::verification;
use crate::mcp::arguments::{parse, to_input};
use crate::mcp::options::ServerOptions;
use crate::mcp::results::ToolOutput;
use serde::Deserialize;
use serde_json::{Value, json};
use subharness::{
    Ceiling, Consent, Error, ErrorKind, Executor, Flow, Host, Job, Language, Mode, OutsideTool,
    Program, Result,
};

const AUTHORING_PAGE: &str = include_str!("../../../docs/guides/agents.md");

pub async fn call(
    tool: OwnTool,
    arguments: Value,
    host: &Host,
    options: &ServerOptions,
    executor: &Executor,
) -> Result<ToolOutput> {
    match tool {
        OwnTool::Flow => flow(arguments, host, options, executor).await,
        OwnTool::Verify => verify(arguments, host, options, executor).await,
        OwnTool::Authoring => Ok(ToolOutput::Text(authoring(host, options).await)),
        OwnTool::RunScript => run_script(parse(arguments)?, host, options, executor).await,
        OwnTool::Propose => propose(&parse(arguments)?, host),
        OwnTool::Mend => mend(parse(arguments)?, host, options, executor).await,
    }
}

async fn authoring(host: &Host, options: &ServerOptions) -> String {
    let mut page = AUTHORING_PAGE.to_owned();
    let tools = host.outside_tools(&options.script_ceiling.whitelist).await;
    if !tools.is_empty() {
        page += "\n## Outside tools\n\nA script here may call these with \
            `tools.call(server, tool, arguments)`. The descriptions are their servers' own.\n\n";
    }
    for OutsideTool { server, tool, described, .. } in tools {
        let mut listed =
            json!({ "entry": format!("mcp:{server}/{tool}"), "server": server, "tool": tool });
        match described {
            Ok(described) => {
                listed["description"] = described.description.into();
                listed["arguments"] = described.parameters;
            }
            Err(why) => listed["unavailable"] = why.into(),
        }
        page += &format!("- {listed}\n");
    }
    page
}

/// They can only add to what the operator asked of the server.
#[derive(Deserialize)]
struct DraftArguments {
    atomic: Option<bool>,
    preview: Option<bool>,
}

impl DraftArguments {
    fn apply_to(&self, mut job: Job) -> Job {
        if self.atomic == Some(true) {
            job = job.atomic(true);
        }
        if self.preview == Some(true) {
            job = job.preview(true);
        }
        job
    }
}

async fn flow(
    mut arguments: Value,
    host: &Host,
    options: &ServerOptions,
    executor: &Executor,
) -> Result<ToolOutput> {
    let only_last: Option<bool> = parse(arguments["last"].take())?;
    let steps = to_input(arguments["steps"].take())?;
    let flow = Flow::new(steps, host.settings().flow_steps)?.only_last(only_last.unwrap_or(false));
    // A step can name only a saved program, and never a file.
    let load = |subject: &str| host.load_saved_to_run(subject, &options.job);
    let job = parse::<DraftArguments>(arguments)?.apply_to(options.job.clone());
    let outcome = host.flow(&flow, load, &job, executor).await?;
    Ok(ToolOutput::Run(outcome))
}

async fn verify(
    mut arguments: Value,
    host: &Host,
    options: &ServerOptions,
    executor: &Executor,
) -> Result<ToolOutput> {
    if options.mode == Some(Mode::Never) {
        let message = "tests are not run under the approval mode `never`";
        return Err(Error::new(ErrorKind::NotApproved, message));
    }
    let base: Option<String> = parse(arguments["base"].take())?;
    let verified = host.verify(&options.job, base.as_deref(), executor).await?;
    Ok(ToolOutput::Structured(verification::report(&verified)))
}

/// The arguments of the two tools that take a script.
#[derive(Deserialize)]
struct ScriptArguments {
    language: String,
    source: String,
    input: Option<Value>,
    why: Option<String>,
    #[serde(flatten)]
    draft: DraftArguments,
}

impl ScriptArguments {
    fn program(&self) -> Result<Program> {
        script_in(&self.language, &self.source)
    }
}

fn script_in(language: &str, source: &str) -> Result<Program> {
    let is_typescript = matches!(language.trim().to_lowercase().as_str(), "ts" | "typescript");
    let file_name = match language.parse() {
        Ok(Language::Python) => "script.py",
        Ok(Language::JavaScript) if is_typescript => "script.ts",
        Ok(Language::JavaScript) => "script.js",
        Ok(Language::Shell) => "script.sh",
        _ => return Err(Error::new(ErrorKind::Invalid, "a script is in python, js, ts or sh")),
    };
    let program = Program::from_bytes(file_name, source.as_bytes().to_vec())?;
    if program.script().is_none() {
        return Err(Error::new(ErrorKind::Invalid, "the source is not a script"));
    }
    Ok(program)
}

async fn run_script(
    script: ScriptArguments,
    host: &Host,
    options: &ServerOptions,
    executor: &Executor,
) -> Result<ToolOutput> {
    let ceiling = &options.script_ceiling;
    let program = held_to(ceiling, script.program()?)?;
    let input = to_input(script.input.unwrap_or(json!({})))?;
    let consent = Consent::Within(ceiling.whitelist.clone());
    let job = script
        .draft
        .apply_to(options.job.clone())
        .consent(consent)
        .limits(ceiling.limits)
        .input(input);
    let outcome = host.run(&program, &job, executor).await?;
    Ok(ToolOutput::Run(outcome))
}

/// A script with no manifest gets the operator's ceiling. One that asks for more is refused.
fn held_to(ceiling: &Ceiling, mut program: Program) -> Result<Program> {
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
            .with_help(format!("narrow its whitelist, or use {}", OwnTool::Propose)));
    }
    Ok(program)
}

fn propose(script: &ScriptArguments, host: &Host) -> Result<ToolOutput> {
    let program = script.program()?;
    if !program.has_manifest() {
        return Err(Error::new(ErrorKind::Invalid, "a script needs a manifest block to be saved")
            .with_help(format!("{} shows one", OwnTool::Authoring)));
    }
    let (version, _is_new) = host.propose(&program, script.why.as_deref().unwrap_or_default())?;
    let name = program.name().to_lowercase();
    Ok(ToolOutput::Structured(json!({
        "name": name,
        "version": version.version,
        "digest": version.digest,
        "next": format!("ask the person to run `subharness approve {name}`"),
    })))
}

#[derive(Deserialize)]
struct MendArguments {
    program: String,
    language: Option<String>,
    source: String,
}

async fn mend(
    fix: MendArguments,
    host: &Host,
    options: &ServerOptions,
    executor: &Executor,
) -> Result<ToolOutput> {
    if fix.program.contains('@') {
        let message = "a fix is judged against the version in use";
        return Err(Error::new(ErrorKind::Invalid, message).with_help("give the name alone"));
    }
    let saved = host.load_saved_to_run(&fix.program, &options.job)?;
    let candidate = match (&fix.language, saved.script()) {
        (None, Some(script)) => Program::from_bytes(script.file, fix.source.into_bytes())?,
        (language, _) => script_in(language.as_deref().unwrap_or("python"), &fix.source)?,
    };
    let mut mending = host.mend(&fix.program, Some(&candidate), &options.job, executor).await?;

    // A candidate can put a case's data in its output, so the particulars go only to an agent
    // whose own scripts may reach as far, and a held-back case's to none.
    let whitelist = &saved.ceiling().whitelist;
    let may_see = whitelist.beyond(&options.script_ceiling.whitelist).is_empty();
    for case in &mut mending.cases {
        if !may_see || case.held_back {
            case.detail = None;
        }
    }
    if !mending.cases.is_empty() {
        mending.detail = None;
    }
    mending.diff = None;
    mending.statement = None;
    mending.help = mending.help.map(|help| format!("for the person: {help}"));
    Ok(ToolOutput::Structured(json!(mending)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use subharness::{Entry, Limits};

    fn python(source: &str) -> Program {
        let arguments = json!({ "language": "python", "source": source });
        parse::<ScriptArguments>(arguments).unwrap().program().unwrap()
    }

    fn asking_for(entry: &str) -> Program {
        python(&format!("# /// subharness\n# name = \"a\"\n# whitelist = [\"{entry}\"]\n# ///\n"))
    }

    fn only_ask() -> Ceiling {
        Ceiling::new(vec![Entry::Ask].into(), Limits::default())
    }

    #[test]
    fn a_script_may_ask_for_no_more_than_the_operator_allows() {
        assert!(held_to(&only_ask(), asking_for("ask")).is_ok());

        let refusal = held_to(&only_ask(), asking_for("model")).unwrap_err();

        assert_eq!(refusal.message(), "the script asks for model, and scripts here may use ask");
    }

    #[test]
    fn a_script_with_no_manifest_gets_the_operators_ceiling() {
        let program = held_to(&only_ask(), python("print(1)\n")).unwrap();

        assert_eq!(program.ceiling().whitelist.entries(), [Entry::Ask]);
    }
}
