//! The host: settings, one engine, and the programs that it has admitted.

use super::job::Executor;
use crate::capabilities::model::Model;
use crate::capabilities::process;
use crate::capabilities::rehearsal::Rehearsal;
use crate::capabilities::web::Web;
use crate::gate::{Event, Services};
use crate::rules::card::Confinement;
use crate::rules::digest::Digest;
use crate::rules::error::{Error, ErrorKind, Result};
use crate::rules::mode::{Answer, Question};
use crate::rules::program::Program;
use crate::rules::script::Language;
use crate::store::settings::Settings;
use crate::system::threads::lock;
use crate::wasm::admission;
use crate::wasm::admission::Admitted;
use crate::wasm::engine::Engine;
use crate::wasm::linker::Role;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

const MOST_ADMITTED: usize = 64;

/// Runs programs. It is cheap to clone, and one serves any number of runs at once.
#[derive(Clone)]
pub struct Host(Arc<Shared>);

struct Shared {
    services: Arc<Services>,
    engine: OnceLock<Result<Engine>>,
    admitted: Mutex<HashMap<(Digest, Role), Admitted>>,
    /// Every script of a language shares one linked runtime.
    runtimes: Mutex<HashMap<Language, Admitted>>,
    level: tokio::sync::OnceCell<(Confinement, Option<String>)>,
}

impl Host {
    /// A host with these settings. It touches nothing until it is used.
    pub fn new(settings: Settings) -> Self {
        Self::rehearsing(settings, None)
    }

    pub(super) fn rehearsing(settings: Settings, rehearsal: Option<Rehearsal>) -> Self {
        let settings = Arc::new(settings);
        let web = Arc::new(Web::new(settings.clone()));
        let model = settings.model.clone().map(|endpoint| Model::new(endpoint, web.clone()));
        let services = Arc::new(Services { settings, web, model, rehearsal });
        Self(Arc::new(Shared {
            services,
            engine: OnceLock::new(),
            admitted: Mutex::default(),
            runtimes: Mutex::default(),
            level: Default::default(),
        }))
    }

    /// A host with the user's own settings, as the command has.
    pub fn from_env() -> Result<Self> {
        Settings::from_env().map(Self::new)
    }

    /// Its settings.
    pub fn settings(&self) -> &Settings {
        &self.0.services.settings
    }

    pub(super) fn services(&self) -> &Arc<Services> {
        &self.0.services
    }

    pub(super) fn engine(&self) -> Result<&Engine> {
        self.0.engine.get_or_init(Engine::new).as_ref().map_err(Error::clone)
    }

    /// Holds a program's imports against its whitelist, without compiling or running any of it.
    pub fn check(&self, program: &Program) -> Result<()> {
        admission::check_imports(program, Role::Program)
    }

    /// Checks, compiles and links a program. A run does this itself; call it to pay for it earlier.
    pub async fn admit(&self, program: &Program) -> Result<Admitted> {
        self.admit_as(program, Role::Program, &Executor::new()).await
    }

    pub(super) async fn admit_as(
        &self,
        program: &Program,
        role: Role,
        executor: &Executor,
    ) -> Result<Admitted> {
        if let Some(admitted) = lock(&self.0.admitted).get(&(program.digest(), role)) {
            return Ok(admitted.clone());
        }
        let engine = self.engine()?;
        let language =
            program.script().filter(|_| role == Role::Program).map(|script| script.language);
        if let Some(runtime) =
            language.and_then(|language| lock(&self.0.runtimes).get(&language).cloned())
        {
            return Ok(runtime.for_script(program));
        }
        let name = language.map_or(program.name().to_owned(), |language| {
            format!("the {} runtime", language.title())
        });
        let compiling = || executor.tell(Event::Compiling(&name));
        let admit = || admission::admit(engine, &self.settings().home, program, role, compiling);
        let admitted = match (admit().await, language) {
            (Err(missing), Some(language)) if missing.kind() == ErrorKind::NotSetUp => {
                let approver = executor.approver().ok_or(missing.clone())?;
                if matches!(
                    approver.approve(Question::SetUp(language)).await,
                    None | Some(Answer::No)
                ) {
                    return Err(missing);
                }
                self.build_runtime(language, executor).await?;
                admit().await?
            }
            (admitted, _) => admitted?,
        };
        if let Some(language) = language {
            lock(&self.0.runtimes).insert(language, admitted.clone());
            return Ok(admitted);
        }
        let mut known = lock(&self.0.admitted);
        if known.len() >= MOST_ADMITTED {
            known.clear();
        }
        known.insert((program.digest(), role), admitted.clone());
        Ok(admitted)
    }

    /// What this machine enforces on shell commands and tests, found by starting a confined child.
    pub async fn confinement(&self) -> Confinement {
        self.probe().await.0
    }

    /// The level, and why it is no higher.
    pub(super) async fn probe(&self) -> &(Confinement, Option<String>) {
        self.0.level.get_or_init(|| process::probe(self.settings().confinement)).await
    }

    /// The level to run native code at. No confinement needs the operator's word.
    pub(super) async fn level_for(&self, what: &str, unconfined: bool) -> Result<Confinement> {
        match self.probe().await {
            (Confinement::None, why) if !unconfined => {
                let message = format!(
                    "{what} runs native code, which cannot be confined here: {}",
                    why.as_deref().unwrap_or_default()
                );
                Err(Error::new(ErrorKind::Unconfined, message).with_help("pass --unconfined to let that code do all that you can, or use Linux 6.2 or later"))
            }
            (level, _) => Ok(*level),
        }
    }
}
