//! Work that cannot be interrupted, done in a process that can be killed.
//!
//! Nothing stops a thread that is inside the compiler, a schema check or one of SQLite's functions.
//! So the host starts its own program again, sends it the work over a pipe, and kills it when
//! nobody waits for the answer any more. Its memory is held to a limit.

mod child;
mod frames;
#[cfg(any(test, not(target_os = "linux")))]
mod memory_watch;
mod process;

pub use child::{FLAG, Request, serve};
pub use process::Failure;

use super::threads::{lock, off_thread};
use process::{Priority, Process};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use tokio_util::sync::CancellationToken;

/// Starting a process takes longer than most checks and queries, so this many are kept.
const MOST_IDLE: usize = 2;

pub trait Work: Serialize + DeserializeOwned + Send + 'static {
    const NAME: &str;
    /// False for work that leaves its process large.
    const KEEPS_PROCESS: bool = true;

    /// On a thread, `stop` is cancelled once nobody waits for the answer.
    fn perform(self, data: &[u8], stop: &CancellationToken) -> Result<Vec<u8>, String>;
}

/// Where a host compiles, and does the schema checks, patterns and queries that may take long.
///
/// By default that is on a thread. A run then still ends at its limit, but the thread goes on until
/// its work is done, and nothing bounds its memory. [`Subprocess::this_program`] and
/// [`Subprocess::at`] give a process, which is killed at the limit.
#[derive(Clone, Default)]
pub struct Subprocess(Option<Arc<Pool>>);

struct Pool {
    program: PathBuf,
    idle: Mutex<Vec<Process>>,
    /// Those that still have their priority, and since when each has been busy.
    busy: Mutex<Vec<(Priority, Instant)>>,
}

impl Subprocess {
    /// Processes of an installed `subharness` command, which must be of the library's version.
    pub fn at(command: impl AsRef<Path>) -> Self {
        let program = command.as_ref().to_owned();
        let pool = Pool { program, idle: Mutex::default(), busy: Mutex::default() };
        Self(Some(Arc::new(pool)))
    }

    /// Ends the processes that are kept for later work. Dropping its last clone does so too.
    pub fn end_idle(&self) {
        if let Some(pool) = &self.0 {
            lock(&pool.idle).clear();
        }
    }

    /// Has the processes that have been busy for this long give way to other work, as `nice` does.
    pub fn lower_priority(&self, busy_for: Duration, niceness: i32) {
        let Some(pool) = &self.0 else { return };
        let mut busy = lock(&pool.busy);
        for (priority, _) in busy.extract_if(.., |(_, since)| since.elapsed() > busy_for) {
            priority.lower(niceness);
        }
    }

    /// Dropping the future stops the work. `memory` is in bytes.
    pub(crate) async fn run<W: Work>(
        &self,
        work: W,
        data: Vec<u8>,
        memory: u64,
    ) -> Result<Vec<u8>, Failure> {
        let Some(pool) = &self.0 else {
            let stop = CancellationToken::new();
            let _stop_on_drop = stop.clone().drop_guard();
            return off_thread(move || work.perform(&data, &stop)).await.map_err(Failure::Said);
        };
        let request = Request::new(W::NAME, &work, data, memory);
        let mut process = pool.take()?;
        pool.note_busy(&process);
        let killer = process.kill_on_drop();
        let (answer, process) = off_thread(move || {
            let answer = process.exchange(&request);
            let is_sound = matches!(answer, Ok(_) | Err(Failure::Said(_)));
            (answer, (is_sound && W::KEEPS_PROCESS).then_some(process))
        })
        .await;
        killer.disarm();
        if let Some(process) = process {
            pool.keep(process);
        }
        answer
    }
}

impl Pool {
    fn take(&self) -> Result<Process, Failure> {
        while let Some(process) = lock(&self.idle).pop() {
            if process.is_alive() {
                return Ok(process);
            }
        }
        Process::start(&self.program)
    }

    fn note_busy(&self, process: &Process) {
        let mut busy = lock(&self.busy);
        busy.retain(|(other, _)| !other.has_ended());
        busy.push((process.priority(), Instant::now()));
    }

    fn keep(&self, process: Process) {
        let found = lock(&self.busy).extract_if(.., |(other, _)| other.is_of(&process)).count();
        let has_its_priority = found > 0;
        let mut idle = lock(&self.idle);
        if has_its_priority && idle.len() < MOST_IDLE {
            idle.push(process);
        }
    }
}

impl fmt::Debug for Subprocess {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Subprocess").field(&self.0.as_ref().map(|pool| &pool.program)).finish()
    }
}
