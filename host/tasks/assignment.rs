//! One program's task, as it is handed to the process that will execute it.

use super::executor::Executor;
use super::services::Services;
use crate::capabilities::files::drafts::Draft;
use crate::capabilities::files::workspace::Workspace;
use crate::capabilities::test_runs::Tester;
use crate::gate::budget::Budget;
use crate::rules::ceiling::Whitelist;
use crate::rules::entry::MODEL_KEYS;
use crate::rules::error::Result;
use crate::rules::json::Input;
use crate::rules::program::Program;
use crate::rules::secrets::Secrets;
use crate::store::settings::Settings;
use crate::store::tasks::Task;
use crate::store::tasks::meta::Meta;
use crate::wasm::admission::Admitted;
use std::sync::Arc;

pub struct Assignment<'a> {
    pub services: &'a Arc<Services>,
    pub executor: &'a Executor,
    /// `None` if nothing is recorded.
    pub task: Option<&'a Task>,
    pub meta: &'a Meta,
    pub admitted: &'a Admitted,
    pub input: &'a Input,
    /// The flow or the caller that is waiting for it.
    pub parent: Option<&'a Parent>,
}

/// What a child shares with the task that started it.
pub struct Parent {
    pub task: Option<Task>,
    pub budget: Arc<Budget>,
    pub tester: Option<Arc<Tester>>,
    pub draft: Option<Arc<Draft>>,
}

impl Assignment<'_> {
    pub fn program(&self) -> &Program {
        self.admitted.program()
    }

    pub fn task_id(&self) -> Option<&str> {
        self.task.map(|task| task.id.as_str())
    }

    /// All that its guests may reach.
    pub fn whitelist(&self) -> Whitelist {
        self.meta.relations.reach(self.program())
    }

    /// The values that must never reach the journal or the model.
    pub fn secrets(&self) -> Secrets {
        secrets_of(&self.services.settings, self.program())
    }

    /// `None` if its whitelist reaches no workspace.
    pub fn open_workspace(&self) -> Result<Option<Arc<Workspace>>> {
        let Some(root) = &self.meta.workspace else { return Ok(None) };
        Ok(Some(Arc::new(Workspace::open(root, self.services.home())?)))
    }
}

pub fn secrets_of(settings: &Settings, program: &Program) -> Secrets {
    let mut values = Vec::new();
    for (name, _) in program.ceiling().whitelist.secrets() {
        values.extend(settings.variable(name));
    }
    for name in MODEL_KEYS {
        values.extend(settings.variable(name));
    }
    if let Some(model) = &settings.model {
        values.extend(model.credentials());
    }
    Secrets::new(values)
}
