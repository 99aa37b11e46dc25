//! What each set of packages was resolved to, and where its files are unpacked.

use super::home::Home;
use super::programs::Programs;
use crate::rules::error::Result;
use crate::rules::language::Language;
use crate::rules::lock::{Lock, Wanted};
use crate::rules::program::Program;
use crate::system::disk;
use std::path::PathBuf;

/// In the data folder, since an approval of a script's file rests on its lock staying the same.
fn lock_file(home: &Home, wanted: &Wanted, language: Language) -> PathBuf {
    home.data.join("locks").join(format!("{}.json", wanted.key(language)))
}

pub fn find(home: &Home, program: &Program) -> Result<Option<Lock>> {
    disk::load(&lock_file(home, &program.wanted(), program.language()))
}

pub fn keep(home: &Home, lock: &Lock) -> Result<()> {
    disk::store(&lock_file(home, &lock.wanted, lock.language()), lock)
}

/// The program with the lock that its packages were last given. A saved version stays as it is.
pub fn as_locked_before(home: &Home, program: &Program) -> Result<Program> {
    if program.locked_packages().is_none()
        && Programs::of(home).owner_of(program)?.is_none()
        && let Some(lock) = find(home, program)?
    {
        return program.with_lock(lock);
    }
    Ok(program.clone())
}

/// It is there only once it is whole.
pub fn packages_folder(home: &Home, lock: &Lock) -> PathBuf {
    home.cache.join("packages").join(lock.key())
}
