//! Starting a project, setting its language up, and building it.

use crate::builders::{self, sdk};
use crate::rules::admission::{self, Interface, Role, open_interfaces};
use crate::rules::approval::Consent;
use crate::rules::ceiling::Whitelist;
use crate::rules::entry::is_plain_name;
use crate::rules::error::{Error, ErrorKind, Result};
use crate::rules::event::Event;
use crate::rules::json;
use crate::rules::language::Language;
use crate::rules::mode::Mode;
use crate::rules::outcome::Outcome;
use crate::rules::program::Program;
use crate::store::load::{describes_itself, manifest_in, read_manifest};
use crate::tasks::admissions::build_runtime;
use crate::tasks::executor::Executor;
use crate::tasks::job::Job;
use crate::tasks::run::run;
use crate::tasks::services::Services;
use crate::wasm::snapshot::make_component;
use serde_json::{Value, json};
use std::path::Path;
use std::sync::Arc;

const MAIN_FILES: [(&str, Language); 3] = [
    ("Cargo.toml", Language::Rust),
    ("main.py", Language::Python),
    ("main.js", Language::JavaScript),
];

fn check_project_name(name: &str) -> Result<()> {
    if !is_plain_name(name) {
        let message = format!("`{name}` cannot name a project");
        return Err(Error::invalid(message).with_help("use up to 64 letters, digits, `-` and `_`"));
    }
    Ok(())
}

pub fn new_project(folder: &Path, language: Language) -> Result<()> {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    check_project_name(&name)?;
    let is_empty = folder.read_dir().is_ok_and(|mut entries| entries.next().is_none());
    if folder.exists() && !is_empty {
        let message = format!("{} is already there", folder.display());
        let help = "choose another name, or move it aside";
        return Err(Error::new(ErrorKind::Conflict, message).with_help(help));
    }
    sdk::write_project(folder, &name, language)
}

pub async fn set_up(services: &Services, language: Language, executor: &Executor) -> Result<()> {
    let any_script = match language {
        Language::Python => "any.py",
        Language::JavaScript => "any.js",
        // A shell script runs on the machine's own shell.
        Language::Shell => return Ok(()),
        Language::Rust => {
            let tell = |doing: &str| executor.tell(Event::Building(doing));
            return builders::set_up_rust(services.home(), &tell).await;
        }
    };
    build_runtime(&services.settings, language, executor).await?;
    // Admitting a script compiles the runtime, so that the first real one starts at once.
    services.admit(&Program::from_bytes(any_script, &b"0"[..])?, Role::Program, executor).await?;
    Ok(())
}

fn language_of(project: &Path) -> Result<Language> {
    for (main_file, language) in MAIN_FILES {
        if project.join(main_file).is_file() {
            return Ok(language);
        }
    }
    let message = format!("{} has no Cargo.toml, main.py or main.js", project.display());
    let help =
        "start from `subharness new`, or build with your own tools and use `subharness pack`";
    Err(Error::new(ErrorKind::NotFound, message).with_help(help))
}

pub async fn build(
    services: &Arc<Services>,
    project: &Path,
    executor: &Executor,
) -> Result<Program> {
    let folder = project.canonicalize().map_err(Error::io("open", project))?;
    let manifest_file = manifest_in(project)?;
    let manifest = read_manifest(&manifest_file)?;
    check_project_name(&manifest.name)?;
    let language = language_of(&folder)?;

    let interfaces = open_interfaces(&manifest.whitelist, Role::Program);
    let names: Vec<&str> = interfaces.into_iter().map(Interface::name).collect();
    let tell = |doing: &str| executor.tell(Event::Building(doing));
    let built =
        builders::build_project(services.home(), language, &folder, &names, make_component, &tell)
            .await?;
    let mut program = built.with_manifest_file(manifest_file)?;
    admission::check(&program, Role::Program)?;
    if describes_itself(&program) {
        program = program.with_defaults(own_schemas(services, &program, executor).await?)?;
    }
    services.admit(&program, Role::Program, executor).await?;
    Ok(program)
}

/// The schemas that a component gives for itself, asked with nothing in reach.
async fn own_schemas(
    services: &Arc<Services>,
    program: &Program,
    executor: &Executor,
) -> Result<Value> {
    // It keeps its whitelist, so that its imports are admitted, and runs within an empty one.
    let manifest = json!({
        "name": program.name(),
        "whitelist": program.ceiling().whitelist,
        "invoke": "schemas#describe",
    });
    let describer = program.with_manifest("the manifest", manifest.to_string())?;
    let mut job = Job::new().consent(Consent::Given).mode(Mode::Never).record(false);
    job.relations.within = Some(Whitelist::default());
    let outcome = run(services, &describer, &job, executor).await?;
    schemas_in(&outcome).ok_or_else(|| {
        let why = outcome.why().unwrap_or("they are not JSON");
        Error::invalid(format!("{} did not give its schemas: {why}", program.name()))
            .with_help("use `program!(run, without_schemas)`, and write them in the manifest")
    })
}

/// `describe` gives two texts.
fn schemas_in(outcome: &Outcome) -> Option<Value> {
    let input: Value = json::parse("schema", outcome.output[0].as_str()?).ok()?;
    let output: Value = json::parse("schema", outcome.output[1].as_str()?).ok()?;
    Some(json!({ "input": input, "output": output }))
}
