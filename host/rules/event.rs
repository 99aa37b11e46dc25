//! What an observer is told while work goes on.

use super::outcome::Denial;
use std::sync::Arc;

/// Something that happens during a run. Any text in it may be a guest's.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Event<'a> {
    /// This program is being compiled, which happens once.
    Compiling(&'a str),
    /// Another process is executing the task, and this one is waiting for it.
    Waiting,
    /// This process is executing the task, which has this id if it is recorded.
    Started(Option<&'a str>),
    /// A guest printed this to its log.
    Log(&'a str),
    /// A main script printed this. It is told only to an executor that
    /// [asks for it](crate::Executor::stream_output), and is in the outcome as well.
    Output(&'a [u8]),
    /// The gate refused a call that it had not refused before.
    Denied(&'a Denial),
    /// The generalist is taking over, for this reason.
    LongWay(&'a str),
    /// A flow has reached this step, from 0, of this many, which runs this program.
    Step(usize, usize, &'a str),
    /// The work has gone to a task queue, under this id.
    Sent(&'a str),
    /// A remote task has an open question with this id, and this text.
    Asked(&'a str, &'a str),
    /// A build or a set-up is doing this.
    Building(&'a str),
    /// Something beside the run went amiss, and changes nothing of its ending.
    Note(&'a str),
}

pub type Observer = Arc<dyn Fn(Event<'_>) + Send + Sync>;
