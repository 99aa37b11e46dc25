//! Taking a lock, for the whole binary.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks even after a panic under the lock, so that one failed call does not fail all later ones.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
