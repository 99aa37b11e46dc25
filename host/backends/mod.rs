//! The operating system and the network, behind small interfaces. No wasmtime here.

pub mod authoring;
pub mod budget;
pub mod disk;
pub mod home;
pub mod journal;
pub mod model;
pub mod process;
pub mod registry;
pub mod rehearsal;
pub mod review;
pub mod settings;
pub mod sql;
pub mod statement;
pub mod store;
pub mod testing;
pub mod tools;
pub mod web;
pub mod workspace;

use crate::rules::error::Error;
use crate::rules::outcome::{Denial, Halt};
use std::sync::{Mutex, MutexGuard, PoisonError};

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

/// Locks a mutex. A panic on another thread must not take every other run down with it.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs slow synchronous work off the executor, so that deadlines still fire.
pub async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await {
        Ok(done) => done,
        Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
        // The runtime is shutting down, and will drop this future.
        Err(_) => std::future::pending().await,
    }
}

/// Bytes from the operating system's generator.
pub fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the operating system has a random number generator");
    bytes
}

/// An error with its causes, which is where HTTP clients keep the useful part.
pub fn with_causes(error: &dyn std::error::Error) -> String {
    let causes = std::iter::successors(Some(error), |error| error.source());
    causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
