//! Sharing state and work between threads.

use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use tokio::runtime::{Builder, Handle, Runtime};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;
use tracing::instrument::{Instrument, WithSubscriber};

/// As much as a main thread has.
const STACK: usize = 8 << 20;
const MOST_RUNS_AT_ONCE: usize = 10_000;

/// Only a pool of threads. Runs in the embedder's own pool could fill it, and then wait for ever for
/// the work that they give to [`off_thread`].
static RUN_THREADS: LazyLock<Runtime> = LazyLock::new(|| {
    let mut pool = Builder::new_current_thread();
    pool.thread_name("subharness-run").thread_stack_size(STACK);
    pool.max_blocking_threads(MOST_RUNS_AT_ONCE).build().expect("it has no driver that could fail")
});

/// Locks a mutex. A panic on another thread must not take every other run down with it.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs slow synchronous work off the executor, so that deadlines still fire.
pub async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    join(tokio::task::spawn_blocking(work)).await
}

/// Drives work that may block, on a thread of its own, with the caller's timers and sockets. When
/// this future is dropped, so is the work, at its next await.
pub async fn on_own_thread<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> T {
    let runtime = Handle::current();
    let dropped = CancellationToken::new();
    let _cancel_on_drop = dropped.clone().drop_guard();
    let work = Box::pin(work.in_current_span().with_current_subscriber());
    let thread = RUN_THREADS.spawn_blocking(move || {
        runtime.block_on(async {
            tokio::select! {
                biased;
                () = dropped.cancelled() => None,
                done = work => Some(done),
            }
        })
    });
    join(thread).await.expect("only a drop stops it")
}

async fn join<T>(thread: JoinHandle<T>) -> T {
    match thread.await {
        Ok(done) => done,
        Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
        // The runtime is shutting down, and will drop this future.
        Err(_) => std::future::pending().await,
    }
}
