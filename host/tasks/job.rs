//! What to run a program with.

use crate::capabilities::files::workspace;
use crate::rules::approval::Consent;
use crate::rules::ceiling::Whitelist;
use crate::rules::error::{Error, Result};
use crate::rules::json::Input;
use crate::rules::landing::Landing;
use crate::rules::limits::Limits;
use crate::rules::mode::Mode;
use crate::rules::program::Program;
use crate::rules::requirement::Requirement;
use crate::rules::test_options::TestOptions;
use crate::store::home::holds_the_users_home;
use crate::store::tasks::meta::Relations;
use std::path::{Path, PathBuf};

/// The choices that are fixed when a task is spawned.
#[derive(Debug, Clone, Default)]
pub struct Job {
    pub(crate) input: Input,
    pub(crate) dir: Option<PathBuf>,
    pub(crate) consent: Consent,
    /// The names of the packages that may be downloaded.
    pub(crate) downloads: Vec<Requirement>,
    pub(crate) mode: Option<Mode>,
    pub(crate) limits: Limits,
    pub(crate) is_atomic: bool,
    pub(crate) is_preview: bool,
    pub(crate) no_long_way: bool,
    pub(crate) unconfined: bool,
    pub(crate) unrecorded: bool,
    pub(crate) arguments: Vec<String>,
    pub(crate) tests: TestOptions,
    pub(crate) relations: Relations,
    /// The task queue that it is sent to.
    pub(crate) queue: Option<String>,
}

impl Job {
    /// The input `{}`, in the current folder, with no consent given.
    pub fn new() -> Self {
        Self::default()
    }

    /// The input.
    pub fn input(self, input: impl Into<Input>) -> Self {
        Self { input: input.into(), ..self }
    }

    /// The workspace.
    pub fn dir(self, dir: impl Into<PathBuf>) -> Self {
        Self { dir: Some(dir.into()), ..self }
    }

    /// Consent to the card, for this run alone.
    pub fn consent(self, consent: Consent) -> Self {
        Self { consent, ..self }
    }

    /// Consent to download these packages, and what they need. [`Consent::Given`] covers any.
    pub fn downloads(self, packages: &[Requirement]) -> Self {
        Self { downloads: packages.to_vec(), ..self }
    }

    /// The approval mode. Without one it is the stored approval's; else `never` if nothing in the
    /// ceiling is consequential; else `prompt`.
    pub fn mode(self, mode: Mode) -> Self {
        Self { mode: Some(mode), ..self }
    }

    /// Caps on the program's limits. They only lower them.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Whether the run's file changes and notes land all together when it ends done, or not at all.
    /// A manifest can ask for that too.
    pub fn atomic(self, is_atomic: bool) -> Self {
        Self { is_atomic, ..self }
    }

    /// Whether the run works on a draft, which lands only on [`Host::apply`](crate::Host::apply).
    /// Nobody is asked about its calls, and those that could not be taken back are denied.
    pub fn preview(self, is_preview: bool) -> Self {
        Self { is_preview, ..self }
    }

    /// Whether a closer look may lead to the long way, if the manifest allows it too.
    pub fn long_way(self, allowed: bool) -> Self {
        Self { no_long_way: !allowed, ..self }
    }

    /// Whether native code may run on a machine that cannot confine it.
    pub fn unconfined(self, unconfined: bool) -> Self {
        Self { unconfined, ..self }
    }

    /// Whether the run is kept as a task. One that is not cannot be shown, recovered or undone.
    pub fn record(self, record: bool) -> Self {
        Self { unrecorded: !record, ..self }
    }

    /// The arguments of a script or a WASI command.
    pub fn arguments(self, arguments: Vec<String>) -> Self {
        Self { arguments, ..self }
    }

    /// The operator's choices about tests.
    pub fn tests(self, tests: TestOptions) -> Self {
        Self { tests, ..self }
    }

    /// Sends the work to the workers of a Temporal task queue. It gets a worker's own workspace,
    /// model and test options, and is bound by that worker's ceiling too.
    #[cfg(feature = "worker")]
    pub fn remote(self, queue: impl Into<String>) -> Self {
        Self { queue: Some(queue.into()), ..self }
    }

    pub(crate) fn landing(&self) -> Landing {
        if self.is_preview {
            Landing::Preview
        } else if self.is_atomic {
            Landing::Atomic
        } else {
            Landing::Direct
        }
    }

    /// All that a program reaches in this job.
    pub(crate) fn reach(&self, program: &Program) -> Whitelist {
        self.relations.reach(program)
    }

    /// The workspace, if the program can reach one.
    pub(crate) fn workspace_for(&self, program: &Program) -> Result<Option<PathBuf>> {
        if self.reach(program).reaches_files() {
            return self.workspace().map(Some);
        }
        // A mistyped folder is a mistake even where it goes unused.
        if self.dir.is_some() {
            self.workspace()?;
        }
        Ok(None)
    }

    /// The workspace, with its links resolved. One that holds all of a user's files must be named.
    pub(crate) fn workspace(&self) -> Result<PathBuf> {
        if let Some(queue) = &self.queue {
            return Ok(workspace_of_queue(queue));
        }
        let root = workspace::locate(self.dir.as_deref().unwrap_or(Path::new(".")))?;
        if self.dir.is_none() && holds_the_users_home(&root) {
            let shown = root.display();
            let message =
                format!("the workspace would be {shown}, which holds your whole home folder");
            let help =
                format!("change to a project's folder, or say that you mean it with --dir {shown}");
            return Err(Error::invalid(message).with_help(help));
        }
        Ok(root)
    }
}

/// What a card shows for remote work. Approvals store it, so the words never change. It is no
/// absolute path, so an approval for a folder never holds for a queue, nor the other way round.
fn workspace_of_queue(queue: &str) -> PathBuf {
    format!("that of any worker on the queue {queue}").into()
}
