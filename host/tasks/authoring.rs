//! Making programs: new projects, builds, the script runtimes, and functions of foreign components.

use super::host::Host;
use super::job::{Consent, Executor, Job};
use super::load::manifest_in;
use crate::builders::runtime::Runtime;
use crate::builders::{Source, Workshop, javascript, python, rust, sdk};
use crate::gate::Event;
use crate::rules::ceiling::Whitelist;
use crate::rules::entry::is_plain_name;
use crate::rules::error::{Error, ErrorKind, Result};
use crate::rules::manifest::Manifest;
use crate::rules::mode::Mode;
use crate::rules::program::Program;
use crate::rules::script::Language;
use crate::store::meta::Relations;
use crate::system::disk;
use crate::wasm::linker::{Role, open_interfaces};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

const MAIN_FILES: [(&str, Language); 3] = [
    ("Cargo.toml", Language::Rust),
    ("main.py", Language::Python),
    ("main.js", Language::JavaScript),
];

fn check_project_name(name: &str) -> Result<()> {
    if is_plain_name(name) {
        return Ok(());
    }
    Err(Error::invalid(format!("`{name}` cannot name a project"))
        .with_help("use up to 64 letters, digits, `-` and `_`"))
}

async fn componentize(
    workshop: &Workshop<'_>,
    language: Language,
    source: Source<'_>,
    interfaces: &[&str],
) -> Result<PathBuf> {
    match (language, source) {
        (Language::Python, _) => python::build(workshop, source, interfaces).await,
        (Language::Rust, Source::Project(project)) => rust::build(workshop, project).await,
        _ => javascript::build(workshop, source, interfaces).await,
    }
}

impl Host {
    /// The WIT package that guests are written against: each file's name and text.
    pub const WIT: &[(&str, &str)] = sdk::WIT;

    /// Makes a project, named after its folder, that builds as it is.
    pub fn new_project(&self, folder: &Path, language: Language) -> Result<()> {
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        check_project_name(&name)?;
        if folder.exists() && !folder.read_dir().is_ok_and(|mut entries| entries.next().is_none()) {
            let message = format!("{} is already there", folder.display());
            return Err(Error::new(ErrorKind::Conflict, message)
                .with_help("choose another name, or move it aside"));
        }
        sdk::write_project(folder, &name, language)
    }

    /// Builds and compiles the runtime that a language's scripts share, or adds Rust's Wasm target.
    /// It downloads pinned tools through pip, npm or rustup, and does only what is not yet done.
    pub async fn set_up(&self, language: Language, executor: &Executor) -> Result<()> {
        if language == Language::Rust {
            let tell = |doing: &str| executor.tell(Event::Building(doing));
            return rust::set_up(&Workshop::new(&self.settings().home, &tell)?).await;
        }
        self.build_runtime(language, executor).await?;
        let file = if language == Language::Python { "any.py" } else { "any.js" };
        self.admit_as(&Program::from_bytes(file, &b"0"[..])?, Role::Program, executor)
            .await
            .map(drop)
    }

    pub(super) async fn build_runtime(
        &self,
        language: Language,
        executor: &Executor,
    ) -> Result<()> {
        let (home, tell) =
            (&self.settings().home, |doing: &str| executor.tell(Event::Building(doing)));
        if Runtime::find(home, language).and_then(|runtime| runtime.read()).is_ok() {
            return Ok(());
        }
        let (workshop, interfaces) =
            (Workshop::new(home, &tell)?, open_interfaces(&Whitelist::default(), Role::Runtime));
        Runtime::keep(
            home,
            language,
            &componentize(&workshop, language, Source::Runtime, &interfaces).await?,
        )
    }

    /// Compiles a project against the world that its whitelist allows, and packs its manifest in. The
    /// language's toolchain runs unconfined, so build only what you would build with that toolchain.
    pub async fn build(&self, project: &Path, executor: &Executor) -> Result<Program> {
        let (project, file) =
            (&project.canonicalize().map_err(Error::io("open", project))?, manifest_in(project)?);
        let manifest = Manifest::parse(
            &file.display().to_string(),
            disk::read_up_to(&file, Manifest::LARGEST)?,
        )?;
        check_project_name(&manifest.name)?;
        let (_, language) = MAIN_FILES.into_iter().find(|(main, _)| project.join(main).is_file()).ok_or_else(|| {
            Error::new(ErrorKind::NotFound, format!("{} has no Cargo.toml, main.py or main.js", project.display()))
                .with_help("start from `subharness new`, or build with your own tools and use `subharness pack`")
        })?;
        let tell = |doing: &str| executor.tell(Event::Building(doing));
        let (workshop, interfaces) = (
            Workshop::new(&self.settings().home, &tell)?,
            open_interfaces(&manifest.whitelist, Role::Program),
        );
        let built =
            componentize(&workshop, language, Source::Project(project), &interfaces).await?;
        let mut program = Program::read(built)?.with_manifest_file(file)?;
        self.check(&program)?;
        if program.describes_itself() {
            program = program.with_defaults(self.described(&program, executor).await?)?;
        }
        self.admit_as(&program, Role::Program, executor).await.map(|_| program)
    }

    /// The schemas that a component gives for itself, asked with nothing in reach.
    async fn described(&self, program: &Program, executor: &Executor) -> Result<Value> {
        let manifest = json!({ "name": program.name(), "whitelist": program.ceiling().whitelist, "invoke": "schemas#describe" });
        let relations = Relations { within: Some(Whitelist::default()), ..Relations::default() };
        let job =
            Job { relations, ..Job::new() }.consent(Consent::Given).mode(Mode::Never).record(false);
        let outcome = self
            .run(&program.with_manifest("the manifest", manifest.to_string())?, &job, executor)
            .await?;
        let schema = |at: usize| {
            let schema = outcome.output[at]
                .as_str()
                .and_then(|text| crate::rules::json::parse::<Value>("schema", text).ok());
            schema.ok_or_else(|| {
                Error::invalid(format!(
                    "{} did not give its schemas: {}",
                    program.name(),
                    outcome.why().unwrap_or("they are not JSON")
                ))
                .with_help("use `program!(run, without_schemas)`, and write them in the manifest")
            })
        };
        Ok(json!({ "input": schema(0)?, "output": schema(1)? }))
    }

    /// The program that calls one ordinary WIT function of a component, with schemas from that
    /// function's types. The component is compiled, and none of it runs.
    pub async fn invoking(
        &self,
        program: &Program,
        function: &str,
        executor: &Executor,
    ) -> Result<Program> {
        let named = program.with_defaults(json!({ "invoke": function }))?;
        if let Some(own) = named.manifest().invoke.as_ref().filter(|own| *own != function) {
            return Err(Error::invalid(format!(
                "the manifest of {} invokes `{own}`",
                program.name()
            ))
            .with_help("give it another manifest to call another function"));
        }
        let admitted = self.admit_as(&named, Role::Program, executor).await?;
        let Some(Ok((input, output))) = admitted.function().map(|function| function.schemas())
        else {
            return Err(Error::invalid("a script has only its `run` function")
                .with_help("leave out --invoke"));
        };
        named.with_defaults(json!({ "input": input, "output": output }))
    }
}
