//! Sharing state and work between threads.

use std::sync::{Mutex, MutexGuard, PoisonError};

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
