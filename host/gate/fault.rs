use crate::rules::error::Error;
use crate::rules::outcome::{Denial, Halt};
/// Why a call gave no answer. All but `Halt` are values that a guest may handle.
#[derive(Debug, Clone)]
pub enum Fault {
    Denied(Denial),
    Failed(String),
    Os(rustix::io::Errno),
    Halt(Halt),
}

impl From<Halt> for Fault {
    fn from(halt: Halt) -> Self {
        Self::Halt(halt)
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Halt(Halt::Broken(error))
    }
}

impl From<rustix::io::Errno> for Fault {
    fn from(errno: rustix::io::Errno) -> Self {
        Self::Os(errno)
    }
}

impl From<std::io::Error> for Fault {
    fn from(error: std::io::Error) -> Self {
        rustix::io::Errno::from_io_error(&error)
            .map_or_else(|| Self::Failed(error.to_string()), Self::Os)
    }
}

impl std::fmt::Display for Fault {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Denied(denial) => denial.fmt(f),
            Self::Failed(why) => f.write_str(why),
            Self::Os(errno) => errno.fmt(f),
            Self::Halt(_) => f.write_str("the run has ended"),
        }
    }
}
