//! Who is there while a task runs.

use crate::gate::timeline::InFlight;
use crate::rules::error::Result;
use crate::rules::event::{Event, Observer};
use crate::rules::limits::Limits;
use crate::rules::mode::{Approver, Nobody, PromptHost};
use std::fmt;
use std::sync::Arc;
use tokio_util::sync::CancellationToken;

type Detach = Arc<dyn Fn(&str) -> Result<()> + Send + Sync>;

/// The process that executes a task: whom it can ask, who watches, and how it is cancelled.
#[derive(Clone)]
pub struct Executor {
    pub(crate) prompts: Arc<dyn PromptHost>,
    pub(crate) observer: Option<Observer>,
    pub(crate) streams_output: bool,
    pub(crate) may_set_up: bool,
    pub(crate) cancel: CancellationToken,
    pub(crate) in_flight: InFlight,
    /// What lowers the limits of compiling, and of checking an input.
    pub(crate) caps: Limits,
    pub(crate) detach: Option<Detach>,
    /// For a flow, the step after which it is put down, to be attached again.
    pub(crate) last_step: Option<usize>,
}

impl Default for Executor {
    fn default() -> Self {
        Self {
            prompts: Arc::new(Nobody),
            observer: None,
            streams_output: false,
            may_set_up: false,
            cancel: CancellationToken::new(),
            in_flight: InFlight::Ask,
            caps: Limits::default(),
            detach: None,
            last_step: None,
        }
    }
}

impl fmt::Debug for Executor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Executor")
            .field("is_observed", &self.observer.is_some())
            .field("is_cancelled", &self.cancel.is_cancelled())
            .field("in_flight", &self.in_flight)
            .finish_non_exhaustive()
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

    /// Has this one person answer every question, in place of a [`PromptHost`] of your own.
    pub fn person(self, person: impl Approver + Clone + 'static) -> Self {
        self.prompts(OnePerson(person))
    }

    /// Is told of logs, denials and progress. It is called on the run's thread, so keep it quick.
    pub fn observe(self, observer: impl Fn(Event<'_>) + Send + Sync + 'static) -> Self {
        Self { observer: Some(Arc::new(observer)), ..self }
    }

    /// Whether the observer gets a main script's output as it is printed. That happens only where
    /// no long way could replace it, and no schema has to check it.
    pub fn stream_output(self, streams_output: bool) -> Self {
        Self { streams_output, ..self }
    }

    /// Whether a script runtime that is missing is built without asking. That downloads its tools.
    pub fn may_set_up(self, may_set_up: bool) -> Self {
        Self { may_set_up, ..self }
    }

    /// Ends the run, and all its child processes, when this token is cancelled.
    pub fn cancel_on(self, cancel: CancellationToken) -> Self {
        Self { cancel, ..self }
    }

    /// What to do about a call that a crash caught under way.
    pub fn in_flight(self, in_flight: InFlight) -> Self {
        Self { in_flight, ..self }
    }

    /// Lowers the time and memory that compiling may take. A job's own limits do so too.
    pub fn compile_within(mut self, caps: &Limits) -> Self {
        self.caps = self.caps.lower_of_stated(caps);
        self
    }

    /// Is given the id of each task that a flow sends and does not wait for, and has it attached
    /// somewhere. By default that happens in the background of the current tokio runtime.
    pub fn detach_with(self, detach: impl Fn(&str) -> Result<()> + Send + Sync + 'static) -> Self {
        Self { detach: Some(Arc::new(detach)), ..self }
    }

    pub(crate) fn approver(&self) -> Option<Box<dyn Approver>> {
        self.prompts.can_ask().then(|| self.prompts.approver())
    }

    pub(crate) fn tell(&self, event: Event<'_>) {
        if let Some(observer) = &self.observer {
            observer(event);
        }
    }
}

struct OnePerson<A>(A);

impl<A: Approver + Clone + 'static> PromptHost for OnePerson<A> {
    fn can_ask(&self) -> bool {
        true
    }

    fn approver(&self) -> Box<dyn Approver> {
        Box::new(self.0.clone())
    }
}
