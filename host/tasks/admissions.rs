//! One engine, and the programs that it has admitted, so that a host compiles and links each once.

use super::executor::Executor;
use crate::builders;
use crate::rules::admission::{Interface, Role, open_interfaces};
use crate::rules::ceiling::Whitelist;
use crate::rules::digest::Digest;
use crate::rules::error::{Error, ErrorKind, Result};
use crate::rules::event::Event;
use crate::rules::language::Language;
use crate::rules::mode::{Answer, Question};
use crate::rules::program::Program;
use crate::store::locks::packages_folder;
use crate::store::settings::Settings;
use crate::system::threads::lock;
use crate::wasm::admission::{Admitted, admit};
use crate::wasm::engine::Engine;
use crate::wasm::snapshot::make_component;
use std::collections::HashMap;
use std::sync::{Mutex, OnceLock};

const MOST_KEPT: usize = 64;

#[derive(Default)]
pub struct Admissions {
    engine: OnceLock<Result<Engine>>,
    components: Mutex<HashMap<(Digest, Role), Admitted>>,
    /// Every script of a language shares one linked runtime.
    runtimes: Mutex<HashMap<Language, Admitted>>,
}

impl Admissions {
    pub fn engine(&self) -> Result<&Engine> {
        self.engine.get_or_init(Engine::new).as_ref().map_err(Error::clone)
    }

    /// Whether this program, which is no script, has been compiled and linked.
    pub fn has_component(&self, program: &Program) -> bool {
        lock(&self.components).contains_key(&(program.digest(), Role::Program))
    }

    pub async fn admit(
        &self,
        settings: &Settings,
        program: &Program,
        role: Role,
        executor: &Executor,
    ) -> Result<Admitted> {
        if role == Role::Program
            && let Some(script) = program.script()
        {
            program.check_locked()?;
            let admitted = self.admit_script(settings, program, script.language, executor).await?;
            return match program.lock() {
                Some(lock) => admitted.with_packages(&packages_folder(&settings.home, lock)),
                None => Ok(admitted),
            };
        }
        let key = (program.digest(), role);
        if let Some(admitted) = lock(&self.components).get(&key) {
            // A component with no manifest is named after its file, which no digest covers.
            return Ok(admitted.for_program(program));
        }
        let compiling = || executor.tell(Event::Compiling(program.name()));
        let admitted =
            admit(self.engine()?, settings, program, role, &executor.caps, compiling).await?;
        let mut components = lock(&self.components);
        if components.len() >= MOST_KEPT {
            components.clear();
        }
        components.insert(key, admitted.clone());
        Ok(admitted)
    }

    /// A runtime that is not set up is built here, if the executor or its person agrees.
    async fn admit_script(
        &self,
        settings: &Settings,
        script: &Program,
        language: Language,
        executor: &Executor,
    ) -> Result<Admitted> {
        if script.is_native() || script.has_no_code() {
            return Ok(Admitted::uncompiled(script));
        }
        if let Some(runtime) = lock(&self.runtimes).get(&language) {
            return Ok(runtime.for_program(script));
        }
        let engine = self.engine()?;
        let name = format!("the {} runtime", language.title());
        let compiling = || executor.tell(Event::Compiling(&name));
        let mut admitted =
            admit(engine, settings, script, Role::Program, &executor.caps, compiling).await;
        let is_missing = admitted.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotSetUp);
        if is_missing && agrees_to_set_up(executor, language).await {
            build_runtime(settings, language, executor).await?;
            admitted =
                admit(engine, settings, script, Role::Program, &executor.caps, compiling).await;
        }
        let admitted = admitted?;
        lock(&self.runtimes).insert(language, admitted.clone());
        Ok(admitted)
    }
}

async fn agrees_to_set_up(executor: &Executor, language: Language) -> bool {
    if executor.may_set_up {
        return true;
    }
    let Some(approver) = executor.approver() else { return false };
    let answer = approver.approve(Question::SetUp(language)).await;
    matches!(answer, Some(Answer::Yes | Answer::Always))
}

/// Builds the runtime that a language's scripts share, unless it is there.
pub async fn build_runtime(
    settings: &Settings,
    language: Language,
    executor: &Executor,
) -> Result<()> {
    let interfaces = open_interfaces(&Whitelist::default(), Role::Runtime);
    let names: Vec<&str> = interfaces.into_iter().map(Interface::name).collect();
    let tell = |doing: &str| executor.tell(Event::Building(doing));
    builders::build_runtime(settings, language, &names, make_component, &tell).await
}
