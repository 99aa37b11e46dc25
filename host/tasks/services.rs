//! What every run of one host shares.

use super::admissions::Admissions;
use super::executor::Executor;
use super::next_task::NextTask;
use crate::builders::runtime::Runtime;
use crate::capabilities::files::drafts::Draft;
use crate::capabilities::outside::{Connections, Outside};
use crate::capabilities::process;
use crate::rules::admission::Role;
use crate::rules::ceiling::Whitelist;
use crate::rules::confinement::Confinement;
use crate::rules::entry::Entry;
use crate::rules::error::{Error, ErrorKind, Result};
use crate::rules::language::Language;
use crate::rules::program::Program;
use crate::store::home::Home;
use crate::store::settings::Settings;
use crate::store::tasks::meta::Meta;
use crate::store::tasks::{Task, Tasks};
use crate::wasm::admission::Admitted;
use std::sync::Arc;
use tokio::sync::OnceCell;

pub struct Services {
    pub settings: Arc<Settings>,
    pub connections: Connections,
    pub backends: Box<dyn Backends>,
    pub admissions: Admissions,
    pub(super) next_task: NextTask,
    probed: OnceCell<Probed>,
}

/// Gives each run what it reaches beyond its workspace: the real things, or a saved case's replies.
pub trait Backends: Send + Sync {
    fn has_model(&self, settings: &Settings) -> bool;

    fn connect(&self, run: RunInfo<'_>) -> Outside;
}

/// The run that is being connected.
pub struct RunInfo<'a> {
    pub services: &'a Arc<Services>,
    pub executor: &'a Executor,
    pub task: Option<&'a Task>,
    pub meta: &'a Meta,
    pub whitelist: &'a Whitelist,
    pub draft: Option<&'a Arc<Draft>>,
}

/// What this machine enforces on native code.
pub struct Probed {
    pub level: Confinement,
    pub why_no_higher: Option<String>,
}

impl Services {
    /// It touches nothing until it is used.
    pub fn new(settings: Settings, backends: impl Backends + 'static) -> Arc<Self> {
        let settings = Arc::new(settings);
        Arc::new(Self {
            connections: Connections::new(settings.clone()),
            settings,
            backends: Box::new(backends),
            admissions: Admissions::default(),
            next_task: NextTask::default(),
            probed: OnceCell::new(),
        })
    }

    pub fn home(&self) -> &Home {
        &self.settings.home
    }

    pub fn tasks(&self) -> Tasks {
        Tasks::of(self.home())
    }

    /// Removes some old tasks. What is not pruned now is pruned after a later run.
    pub fn prune_tasks(&self) {
        let _ = self.tasks().prune(self.settings.keep_days);
    }

    pub async fn admit(
        &self,
        program: &Program,
        role: Role,
        executor: &Executor,
    ) -> Result<Admitted> {
        self.admissions.admit(&self.settings, program, role, executor).await
    }

    pub fn has_generalist(&self) -> bool {
        let has_component = self.settings.generalist.as_ref().is_none_or(|file| file.is_file());
        has_component && self.backends.has_model(&self.settings)
    }

    /// The languages in which a generalist can run scripts here.
    pub fn script_languages(&self) -> Vec<Language> {
        let mut languages = vec![Language::Python, Language::JavaScript];
        languages.retain(|&language| self.settings.script_tool && self.has_runtime(language));
        languages
    }

    pub fn has_runtime(&self, language: Language) -> bool {
        Runtime::find(&self.settings, language).is_ok()
    }

    /// Starts a confined child to find out, the first time.
    pub async fn probe(&self) -> &Probed {
        let probe = || async {
            let (level, why_no_higher) = process::probe(self.settings.confinement).await;
            Probed { level, why_no_higher }
        };
        self.probed.get_or_init(probe).await
    }

    /// The level for a whitelist's native code. One with `bash:web` is refused below the full level.
    pub async fn confinement_under(
        &self,
        whitelist: &Whitelist,
        what: &str,
        unconfined: bool,
    ) -> Result<Confinement> {
        let probed = self.probe().await;
        if whitelist.covers(&Entry::ShellWeb) && probed.level != Confinement::Full {
            let message = format!(
                "{what} has `bash:web`, which needs the full level of confinement to keep commands \
                 to the proxy; the level here is {}, since {}",
                probed.level,
                probed.why_no_higher.as_deref().unwrap_or_default()
            );
            let help = "the full level needs Linux with user namespaces, and on Ubuntu 24.04 an \
                AppArmor profile, which `subharness doctor` prints";
            return Err(Error::new(ErrorKind::Unconfined, message).with_help(help));
        }
        self.confinement_for(what, unconfined).await
    }

    /// The level to run native code at. No confinement needs the operator's word.
    pub async fn confinement_for(&self, what: &str, unconfined: bool) -> Result<Confinement> {
        let probed = self.probe().await;
        if probed.level == Confinement::None && !unconfined {
            let why = probed.why_no_higher.as_deref().unwrap_or_default();
            let message = format!("{what} runs native code, which cannot be confined here: {why}");
            let help =
                "pass --unconfined to let that code do all that you can, or use Linux 6.2 or later";
            return Err(Error::new(ErrorKind::Unconfined, message).with_help(help));
        }
        Ok(probed.level)
    }
}
