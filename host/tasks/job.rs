//! What to run with, and who is there while it runs.

use crate::capabilities::files::workspace;
use crate::gate::past::InFlight;
use crate::gate::{Event, Observer};
use crate::rules::ceiling::Whitelist;
use crate::rules::error::{Error, Result};
use crate::rules::json::Input;
use crate::rules::limits::Limits;
use crate::rules::mode::{Approver, Mode, Nobody, PromptHost};
use crate::rules::program::Program;
use crate::rules::test_options::TestOptions;
use crate::store::meta::Relations;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use tokio_util::sync::CancellationToken;

/// Consent to a program's card for one run. It never enlarges a manifest.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub enum Consent {
    /// None is given here: a stored approval or a person must give it.
    #[default]
    Ask,
    /// It is given, whatever the card says.
    Given,
    /// It is given if these entries cover the program's whitelist.
    Within(Whitelist),
}

/// The choices that are fixed when a task is spawned.
#[derive(Debug, Clone, Default)]
pub struct Job {
    pub(super) input: Input,
    pub(super) dir: Option<PathBuf>,
    pub(super) consent: Consent,
    pub(super) mode: Option<Mode>,
    pub(super) limits: Limits,
    pub(super) no_long_way: bool,
    pub(super) unconfined: bool,
    pub(super) unrecorded: bool,
    pub(super) arguments: Vec<String>,
    pub(super) tests: TestOptions,
    pub(super) relations: Relations,
    /// The task queue that it is sent to.
    pub(super) queue: Option<String>,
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

    /// The approval mode. Without one it is the stored approval's; else `never` if nothing in the
    /// ceiling is consequential; else `prompt`.
    pub fn mode(self, mode: Mode) -> Self {
        Self { mode: Some(mode), ..self }
    }

    /// Caps on the program's limits. They only lower them.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Whether a closer look may lead to the long way, if the manifest allows it too.
    pub fn long_way(self, allowed: bool) -> Self {
        Self { no_long_way: !allowed, ..self }
    }

    /// Whether native code may run on a machine that cannot confine it.
    pub fn unconfined(self, unconfined: bool) -> Self {
        Self { unconfined, ..self }
    }

    /// Whether the run is kept as a task. One that is not cannot be shown, recovered or undone later.
    pub fn record(self, record: bool) -> Self {
        Self { unrecorded: !record, ..self }
    }

    /// A WASI command's arguments.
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

    /// All that a program reaches in this job.
    pub(super) fn reach(&self, program: &Program) -> Whitelist {
        self.relations.reach(program)
    }

    /// The workspace, with its links resolved. One that holds all of a user's files must be named.
    pub(super) fn workspace(&self) -> Result<PathBuf> {
        if let Some(queue) = &self.queue {
            // No folder has this name, so no approval for one of them holds there.
            return Ok(format!("that of any worker on the queue {queue}").into());
        }
        let root = workspace::locate(self.dir.as_deref().unwrap_or(Path::new(".")))?;
        let is_everything = || {
            root == Path::new("/")
                || std::env::home_dir()
                    .and_then(|home| home.canonicalize().ok())
                    .is_some_and(|home| home.starts_with(&root))
        };
        if self.dir.is_none() && is_everything() {
            return Err(Error::invalid(format!(
                "the workspace would be {}, which holds your whole home folder",
                root.display()
            ))
            .with_help(format!(
                "change to a project's folder, or say that you mean it with --dir {}",
                root.display()
            )));
        }
        Ok(root)
    }
}

type Detach = Arc<dyn Fn(&str) -> Result<()> + Send + Sync>;

/// The process that executes a task: whom it can ask, who watches, and how it is cancelled.
#[derive(Clone)]
pub struct Executor {
    pub(super) prompts: Arc<dyn PromptHost>,
    pub(super) observer: Option<Observer>,
    pub(super) cancel: CancellationToken,
    pub(super) in_flight: InFlight,
    pub(super) detach: Option<Detach>,
    /// For a flow, the step after which it is put down, to be attached again.
    pub(super) last_step: Option<usize>,
}

impl Default for Executor {
    fn default() -> Self {
        Self {
            prompts: Arc::new(Nobody),
            observer: None,
            cancel: CancellationToken::new(),
            in_flight: InFlight::Ask,
            detach: None,
            last_step: None,
        }
    }
}

impl Executor {
    /// One with nobody to ask.
    pub fn new() -> Self {
        Self::default()
    }

    /// How a person is reached.
    pub fn prompts(self, prompts: impl PromptHost + 'static) -> Self {
        Self { prompts: Arc::new(prompts), ..self }
    }

    /// Is told of logs, denials and progress. It is called on the run's thread, and should be quick.
    pub fn observe(self, observer: impl Fn(Event<'_>) + Send + Sync + 'static) -> Self {
        Self { observer: Some(Arc::new(observer)), ..self }
    }

    /// Ends the run, and all its child processes, when this token is cancelled.
    pub fn cancel_on(self, cancel: CancellationToken) -> Self {
        Self { cancel, ..self }
    }

    /// What to do about a call that a crash caught under way.
    pub fn in_flight(self, in_flight: InFlight) -> Self {
        Self { in_flight, ..self }
    }

    /// Is given the id of each task that a flow sends and does not wait for, and has it attached
    /// somewhere. By default that happens in the background of the current tokio runtime.
    pub fn detach_with(self, detach: impl Fn(&str) -> Result<()> + Send + Sync + 'static) -> Self {
        Self { detach: Some(Arc::new(detach)), ..self }
    }

    pub(super) fn approver(&self) -> Option<Box<dyn Approver>> {
        self.prompts.can_ask().then(|| self.prompts.approver())
    }

    pub(super) fn tell(&self, event: Event<'_>) {
        self.observer.iter().for_each(|observer| observer(event));
    }
}
