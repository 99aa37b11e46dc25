//! How the process ends.

use subharness::Stop;

/// The documented exit statuses.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Exit {
    Done = 0,
    Error = 1,
    Incomplete = 2,
    Limit = 3,
    Question = 4,
    NoPass = 5,
    Cancelled = 130,
}

impl Exit {
    /// An agent is held back only by 2, and goes on past any other status.
    pub fn for_a_hook(self) -> Self {
        if self == Self::Done { self } else { Self::Incomplete }
    }

    pub fn end_process(self) -> ! {
        std::process::exit(self as i32)
    }
}

impl From<Stop> for Exit {
    fn from(stop: Stop) -> Self {
        match stop {
            Stop::Done => Self::Done,
            Stop::Error => Self::Error,
            Stop::Limit => Self::Limit,
            Stop::Question => Self::Question,
            Stop::Cancelled => Self::Cancelled,
            _ => Self::Incomplete,
        }
    }
}
