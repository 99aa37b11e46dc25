//! Why a call gave no answer.

use crate::rules::error::Error;
use crate::rules::outcome::{Denial, Halt, Outcome};
use rustix::io::Errno;
use std::{fmt, io};

/// All but `Halt` are values that a guest may handle.
#[derive(Debug, Clone)]
pub enum Fault {
    Denied(Refusal),
    Failed(String),
    Os(Errno),
    Halt(Halt),
}

/// A denial that the gate made. Code outside the gate can pass one on, and cannot make one.
#[derive(Debug, Clone)]
pub struct Refusal(pub(super) Denial);

impl Refusal {
    pub fn denial(&self) -> &Denial {
        &self.0
    }
}

impl Fault {
    /// A call that did not work, which the guest is told.
    pub fn failed(why: impl ToString) -> Self {
        Self::Failed(why.to_string())
    }

    /// A failure of the host's own, such as a full disk under its home, which ends the run.
    pub fn broken(error: Error) -> Self {
        Self::Halt(Halt::Broken(error))
    }

    /// In words for the operator, who unlike a guest is told why the run has ended.
    pub fn explain(self) -> String {
        match self {
            Self::Halt(halt) => Outcome::from(halt).why().unwrap_or_default().to_owned(),
            fault => fault.to_string(),
        }
    }
}

impl From<Halt> for Fault {
    fn from(halt: Halt) -> Self {
        Self::Halt(halt)
    }
}

impl From<Errno> for Fault {
    fn from(errno: Errno) -> Self {
        Self::Os(errno)
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        match Errno::from_io_error(&error) {
            Some(errno) => Self::Os(errno),
            None => Self::failed(error),
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Denied(refusal) => refusal.denial().fmt(f),
            Self::Failed(why) => f.write_str(why),
            Self::Os(errno) => errno.fmt(f),
            Self::Halt(_) => f.write_str("the run has ended"),
        }
    }
}
