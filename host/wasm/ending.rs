//! How a guest ended, and what to say of one that stopped without an answer.

use super::engine::STACK;
use super::guest::Guest;
use crate::capabilities::printed::end_of_log;
use crate::rules::limits::{Limit, Limits};
use crate::rules::text::shorten;
use serde_json::Value;
use wasmtime::Trap;

/// What the runtimes of Rust, C++, Python and others print before they trap for want of memory.
const BEFORE_A_TRAP: [&str; 4] =
    ["memory allocation of", "bad_alloc", "MemoryError", "out of memory"];
/// Go's exits.
const BEFORE_AN_EXIT: &str = "fatal error: out of memory";

/// How a guest ended, short of the run being halted.
pub enum GuestEnd {
    Done(Value),
    /// `detail` is for the journal, and never for the sentence.
    CloserLook {
        reason: String,
        detail: Option<String>,
    },
    Incomplete(String),
}

impl GuestEnd {
    pub fn closer_look(reason: impl Into<String>) -> Self {
        Self::CloserLook { reason: reason.into(), detail: None }
    }
}

/// What a command or a script leaves, however it ends.
#[derive(Default)]
pub struct Leavings {
    pub exit_status: Option<u8>,
    /// What a main script printed.
    pub printed: Vec<u8>,
    /// Whether its output stands for bytes that are not text.
    pub is_binary: bool,
    /// Its end, if it was long.
    pub log: String,
}

impl Leavings {
    pub fn end_of_log(&self) -> &str {
        end_of_log(&self.log)
    }
}

/// What is kept of a guest once its store is gone.
pub(super) struct Remains {
    pub stdout: Vec<u8>,
    pub log: String,
    was_refused_memory: bool,
    was_just_refused_memory: bool,
}

impl Remains {
    pub fn of(guest: Guest) -> Self {
        Self {
            stdout: guest.printed.take_output(),
            log: guest.printed.take_log(),
            was_refused_memory: guest.memory.was_refused(),
            was_just_refused_memory: guest.memory.was_just_refused(),
        }
    }

    /// A guest can handle a refusal, and end later for a reason of its own. So the limit is named
    /// only if the guest says so, or trapped straight after.
    fn ran_out_of_memory(&self, status: Option<u8>) -> bool {
        if !self.was_refused_memory {
            return false;
        }
        if status.is_some() {
            return self.log.contains(BEFORE_AN_EXIT);
        }
        let says_so = BEFORE_A_TRAP.iter().any(|words| end_of_log(&self.log).contains(words));
        says_so || self.was_just_refused_memory
    }

    /// The closer look for a guest that trapped or exited.
    pub fn explain(
        &self,
        error: &wasmtime::Error,
        status: Option<u8>,
        limits: &Limits,
    ) -> GuestEnd {
        let reason = if let Some(Trap::StackOverflow) = error.downcast_ref() {
            format!("it reached its stack limit of {}", Limit::Memory.show(STACK as u64))
        } else if self.ran_out_of_memory(status) {
            let most = Limit::Memory.show(limits.get(Limit::Memory));
            format!("it reached its memory limit of {most}")
        } else if status == Some(0) {
            "it exited without giving a result".to_owned()
        } else if let Some(status) = status {
            format!("it exited with status {status}")
        } else {
            "it stopped before it had an answer".to_owned()
        };
        let detail = format!("{}{}", end_of_log(&self.log), shorten(&format!("{error:?}"), 4000));
        GuestEnd::CloserLook { reason, detail: Some(detail) }
    }
}
