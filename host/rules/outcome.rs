//! How a run ended.

use super::content::Content;
use super::entry::Entry;
use super::error::Error;
use super::limits::Limit;
use super::path::WorkPath;
use super::sensitive::Sensitive;
use super::verdict::Ruling;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Whether the job got done.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// It did, by the program or the long way.
    Done,
    /// It ran and did not finish.
    Incomplete,
    /// The host could not run it.
    #[default]
    Error,
}

/// Why a run ended.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Stop {
    /// The job is done.
    Done,
    /// It needed a closer look, and the ceiling does not reach the long way.
    Held,
    /// It needed a closer look, and the long way is switched off.
    LongWayOff,
    /// The program said that it cannot finish.
    Incomplete,
    /// The generalist could not finish either.
    GaveUp,
    /// A limit was spent.
    Limit,
    /// Someone cancelled it.
    Cancelled,
    /// The person said no.
    Declined,
    /// It needed an answer and none came.
    Question,
    /// A crashed task cannot go on by itself. It can be attached again.
    NeedsLook,
    /// Its changes met someone else's, which stay.
    Conflict,
    /// The host could not run it.
    #[default]
    Error,
}

/// A call that the gate refused.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Denial {
    /// What the guest tried.
    pub call: String,
    /// The entry that would allow it, where one would.
    pub entry: Option<Entry>,
    /// Why it was refused.
    pub reason: String,
}

impl std::fmt::Display for Denial {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}: {}", self.call, self.reason)
    }
}

/// How many denials, and how many effects, an outcome lists. The journal has the rest.
pub(crate) const MOST_LISTED: usize = 100;

/// What a run used, over the program and the long way together.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Spend {
    /// Calls through the gate.
    pub calls: u64,
    /// Model tokens, in and out.
    pub tokens: u64,
    /// Wall time, less compiling and waiting for a person.
    pub time_ms: u64,
    /// Bytes written to files through the gate.
    #[serde(skip_serializing_if = "is_zero")]
    pub written: u64,
    /// Files and folders made through the gate.
    #[serde(skip_serializing_if = "is_zero")]
    pub files: u64,
}

fn is_zero(amount: &u64) -> bool {
    *amount == 0
}

impl std::ops::AddAssign for Spend {
    fn add_assign(&mut self, more: Self) {
        self.calls = self.calls.saturating_add(more.calls);
        self.tokens = self.tokens.saturating_add(more.tokens);
        self.time_ms = self.time_ms.saturating_add(more.time_ms);
        self.written = self.written.saturating_add(more.written);
        self.files = self.files.saturating_add(more.files);
    }
}

/// The end of a run. It serialises as the object that `--json` prints.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Outcome {
    /// Whether the job got done.
    pub state: State,
    /// Why it ended.
    pub stop: Stop,
    /// The output, or null.
    pub output: Value,
    /// Whether the output is `{"base64": …}`, for a script that printed bytes which are not text.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub binary: bool,
    /// What a main script printed, if it did not finish and no long way followed. It is text, or
    /// `{"base64": …}`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub printed: Option<Value>,
    /// The status that a command or a script exited with.
    pub exit_status: Option<u8>,
    /// Why a script needed a closer look.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// The long-way line, if the generalist took the job.
    pub fell_back: Option<String>,
    /// After a closer look of a saved script, the command that repairs it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mend: Option<String>,
    /// Why it is incomplete.
    pub incomplete: Option<String>,
    /// What kept the host from running it.
    pub error: Option<String>,
    /// The verdict on the workspace's tests, if the run gave one.
    pub verdict: Option<Ruling>,
    /// The first hundred distinct calls that the gate refused.
    pub denied: Vec<Denial>,
    /// The paths that the run left changed through the gate, or that its draft would change.
    pub files: Vec<WorkPath>,
    /// For an atomic run or a preview, whether its changes have landed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub applied: Option<bool>,
    /// For a preview, its changes as text. Make it harmless before showing it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    /// The changed paths that other tools run or obey, also those that a command changed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sensitive: Vec<WorkPath>,
    /// What the run used.
    pub spend: Spend,
    /// The task's id, unless nothing was recorded.
    pub task: Option<String>,
    /// The limit that stopped it.
    pub limit: Option<Limit>,
    /// What it did that cannot be undone.
    pub effects: Vec<String>,
    /// Whether its log was cut at the `log` limit.
    pub log_cut: bool,
    /// For a pass, the signed statement: a DSSE envelope.
    pub statement: Option<Value>,
    /// For a remote run, the worker's machine and its own id for the task.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worker: Option<(String, String)>,
    /// For a flow, an entry for each step that finished.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub steps: Option<Vec<Value>>,
    /// For a flow that keeps only its last reply, that reply.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "even_if_null")]
    pub reply: Option<Value>,
    /// For a flow that stopped, the step that did not finish, from 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failed_step: Option<usize>,
}

/// `null` is still a value, where serde would read it as none.
pub(crate) fn even_if_null<'de, D: serde::Deserializer<'de>>(
    from: D,
) -> Result<Option<Value>, D::Error> {
    Value::deserialize(from).map(Some)
}

impl Outcome {
    /// Whether the job got done.
    pub fn is_done(&self) -> bool {
        self.state == State::Done
    }

    /// What a flow answers: `steps`, and `reply` or `failed_step` where it has one.
    pub fn flow_answer(&self) -> Option<Value> {
        let mut answer = serde_json::json!({ "steps": self.steps.as_ref()? });
        if let Some(reply) = &self.reply {
            answer["reply"] = reply.clone();
        }
        if let Some(step) = self.failed_step {
            answer["failed_step"] = step.into();
        }
        Some(answer)
    }

    /// The bytes of [`Outcome::printed`], or of an output that is [`Outcome::binary`].
    pub fn printed_bytes(&self) -> Option<Vec<u8>> {
        let printed = if self.binary { &self.output } else { self.printed.as_ref()? };
        Content::deserialize(printed).ok()?.bytes().ok()
    }

    /// Why it did not finish, in one sentence.
    pub fn why(&self) -> Option<&str> {
        self.error.as_deref().or(self.incomplete.as_deref())
    }

    /// Lists as sensitive those of its files that are.
    pub(crate) fn call_out(&mut self, sensitive: &Sensitive) {
        self.sensitive.extend(self.files.iter().filter(|path| sensitive.contains(path)).cloned());
        self.sensitive.sort();
        self.sensitive.dedup();
    }

    /// Says that its ending could not be stored. A draft that has landed stays done, since the
    /// apply stores that ending, or leaves it for the next command to store.
    pub(crate) fn end_unrecorded(&mut self, error: Error) {
        if self.applied != Some(true) || self.files.is_empty() {
            self.end_with(Halt::Broken(error));
        }
    }

    /// Gives it another ending, and keeps what it says of the run.
    pub(crate) fn end_with(&mut self, halt: Halt) {
        let Self { state, stop, error, incomplete, .. } = halt.into();
        *self = Self { state, stop, error, incomplete, ..std::mem::take(self) };
    }

    pub(crate) fn done(output: Value) -> Self {
        Self { state: State::Done, stop: Stop::Done, output, ..Self::default() }
    }

    pub(crate) fn stopped(stop: Stop, why: impl Into<String>) -> Self {
        if stop == Stop::Error {
            return Self { error: Some(why.into()), ..Self::default() };
        }
        Self { state: State::Incomplete, stop, incomplete: Some(why.into()), ..Self::default() }
    }
}

impl From<&Error> for Outcome {
    fn from(error: &Error) -> Self {
        let mut outcome = Self::stopped(Stop::Error, error.to_string());
        if let Some(step) = error.failed_step() {
            outcome.failed_step = Some(step);
            outcome.steps = Some(Vec::new());
        }
        outcome
    }
}

/// Something that ends a run at once. It never leads to the long way.
#[derive(Debug, Clone)]
pub enum Halt {
    /// This limit, of this amount, is spent.
    Limit(Limit, u64),
    Cancelled,
    /// The person said no to this.
    Declined(String),
    /// Nobody answered this.
    Unanswered(String),
    /// A recovered or replayed guest made another call, or read something else, than its journal
    /// has.
    Diverged(String),
    /// A recovery or a replay cannot go on, for another reason.
    NeedsLook(String),
    /// Someone else changed a path that the run was changing.
    Conflict(String),
    /// The host's own files or engine failed.
    Broken(Error),
}

impl Halt {
    /// Whether the task stays open, to be attached again.
    pub fn needs_look(&self) -> bool {
        matches!(self, Self::Diverged(_) | Self::NeedsLook(_))
    }
}

impl From<Halt> for Outcome {
    fn from(halt: Halt) -> Self {
        match halt {
            Halt::Limit(limit, amount) => {
                let verb = if limit == Limit::Time { "timed out at" } else { "reached" };
                let why = format!("it {verb} its {limit} limit of {}", limit.show(amount));
                Self { limit: Some(limit), ..Self::stopped(Stop::Limit, why) }
            }
            Halt::Cancelled => Self::stopped(Stop::Cancelled, "it was cancelled"),
            Halt::Declined(what) => {
                Self::stopped(Stop::Declined, format!("you said no to: {what}"))
            }
            Halt::Unanswered(what) => Self::stopped(
                Stop::Question,
                format!("it needed an answer and nobody gave one: {what}"),
            ),
            Halt::Diverged(why) | Halt::NeedsLook(why) => Self::stopped(Stop::NeedsLook, why),
            Halt::Conflict(why) => Self::stopped(Stop::Conflict, why),
            Halt::Broken(error) => match error.help() {
                Some(help) => Self::stopped(Stop::Error, format!("{error}; {help}")),
                None => Self::from(&error),
            },
        }
    }
}
