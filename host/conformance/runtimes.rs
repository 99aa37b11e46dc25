//! The user's script runtimes, which the trials' homes borrow.

use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use subharness::{Host, Language};

/// The parts of a cache that hold runtimes and their compiled code.
const SHARED: [&str; 2] = ["runtimes", "compiled"];

#[derive(Clone)]
pub struct Runtimes {
    cache: PathBuf,
    languages: Vec<Language>,
}

impl Runtimes {
    pub fn of(host: &Host) -> Self {
        let mut languages = vec![Language::Python, Language::JavaScript];
        languages.retain(|&language| host.has_runtime(language));
        Self { cache: host.settings().home.cache.clone(), languages }
    }

    /// Compiles a runtime once, for all trials. The error says why its guest cannot run here.
    pub(super) fn prepare(&self, language: Language, command: &Path) -> io::Result<()> {
        if !self.languages.contains(&language) {
            return Err(io::Error::other(format!("it needs `subharness setup {language}`")));
        }
        run_for_status(Command::new(command).args(["setup", &language.to_string()]))
    }

    pub(super) fn lend_to(&self, home: &Path) -> io::Result<()> {
        std::fs::create_dir_all(home.join("cache"))?;
        for name in SHARED {
            symlink(self.cache.join(name), home.join("cache").join(name))?;
        }
        Ok(())
    }
}

/// The error is what the command said.
pub(super) fn run_for_status(command: &mut Command) -> io::Result<()> {
    let ran = command.output()?;
    if !ran.status.success() {
        return Err(io::Error::other(String::from_utf8_lossy(&ran.stderr).trim()));
    }
    Ok(())
}
