//! What travels through Temporal. A worker trusts none of it.

use crate::rules::digest::Digest;
use crate::rules::error::{Error, ErrorKind, Result};
use crate::rules::limits::Limits;
use crate::rules::mode::Mode;
use crate::rules::outcome::{Outcome, Stop};
use crate::rules::program::Program;
use crate::system::disk;
use serde::{Deserialize, Serialize};
use serde_with::base64::Base64;

/// Temporal refuses a payload of 2MiB, and a message of 4MiB can hold two.
pub const LARGEST: usize = 1_900_000;
/// Only the end of a log travels.
const LONGEST_LOG: usize = 64 << 10;
/// What the id of a remote task begins with. A local one is all hex digits.
pub const ID_PREFIX: &str = "remote-";

pub fn is_remote(task: &str) -> bool {
    task.starts_with(ID_PREFIX)
}

/// Whether it is safe to run again: it can change nothing.
pub fn is_repeatable(program: &Program, mode: Mode) -> bool {
    mode == Mode::Never || !program.ceiling().whitelist.is_consequential()
}

#[serde_with::serde_as]
#[derive(Clone, Serialize, Deserialize)]
pub struct Request {
    pub format: u32,
    /// One for a run, and one for each step of a flow.
    pub programs: Vec<Wanted>,
    /// The input, or the flow.
    pub input: String,
    #[serde_as(as = "Option<Base64>")]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stdin: Option<Vec<u8>>,
    /// For a flow, whether it keeps only its last reply.
    pub flow: Option<bool>,
    pub arguments: Vec<String>,
    pub limits: Limits,
    pub long_way: bool,
    pub can_ask: bool,
    /// The sender's word that it can change nothing, which a worker checks.
    pub is_repeatable: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Wanted {
    pub name: String,
    pub digest: Digest,
    pub mode: Mode,
}

/// A task that one worker has stored, and the queue that only that worker polls.
#[derive(Clone, Serialize, Deserialize)]
pub struct Claim {
    pub machine: String,
    pub queue: String,
    pub task: String,
    pub can_ask: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Ended {
    pub outcome: Outcome,
    pub log: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Attached {
    Ended(Box<Ended>),
    StepsLeft { log: String },
}

pub fn add_to_log(log: &mut String, text: &str) {
    log.push_str(text);
    let start = log.ceil_char_boundary(log.len().saturating_sub(LONGEST_LOG));
    log.drain(..start);
}

/// An [`Error`], on its way back to the sender.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RemoteError {
    kind: ErrorKind,
    message: String,
    help: Option<String>,
    step: Option<usize>,
}

pub type Reply<T = Ended> = Result<T, RemoteError>;

/// A question that a remote task is waiting on. Its text is a guest's.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct OpenQuestion {
    /// Names this one question: the task's id, a dot, and more.
    pub id: String,
    /// What is asked, in full.
    pub text: String,
    /// Whether it wants consent, as `yes`, `always` or `no`, and not free text.
    pub is_consent: bool,
}

impl From<Error> for RemoteError {
    fn from(error: Error) -> Self {
        Self {
            kind: error.kind(),
            message: error.to_string(),
            help: error.help().map(str::to_owned),
            step: error.failed_step(),
        }
    }
}

impl From<RemoteError> for Error {
    fn from(RemoteError { mut kind, message, mut help, step }: RemoteError) -> Self {
        if kind == ErrorKind::NobodyToAsk {
            help = Some("the worker asks before each change; send it with --approve prompt".into());
        }
        // These kinds make the command offer a flag, and none of the sender's can give what a
        // worker withholds.
        if matches!(kind, ErrorKind::NotApproved | ErrorKind::NobodyToAsk) {
            kind = ErrorKind::NotAdmitted;
        }
        let error = Self::new(kind, message).with_failed_step(step);
        match help {
            Some(help) => error.with_help(help),
            None => error,
        }
    }
}

impl From<Outcome> for Ended {
    fn from(outcome: Outcome) -> Self {
        Self { outcome, log: String::new() }
    }
}

impl Ended {
    /// The same, or if it is too large to travel, an error that says where it is.
    pub fn bounded(self) -> Self {
        let size = disk::encode(&self).len();
        if size <= LARGEST {
            return self;
        }
        let why = format!(
            "it ended, and its result of {size} bytes is over the limit of {LARGEST} \
             for a remote one; the worker's task has it, and bulk data belongs in a file"
        );
        let Outcome { spend, worker, .. } = self.outcome;
        Outcome { spend, worker, ..Outcome::stopped(Stop::Error, why) }.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_keeps_its_end_in_whole_characters() {
        let filler = "b".repeat(LONGEST_LOG - 2);
        let mut log = String::from("aé");

        add_to_log(&mut log, &filler);
        assert_eq!(log, format!("é{filler}"));
        add_to_log(&mut log, "c");
        assert_eq!(log, format!("{filler}c"));
    }
}
