//! What a [`Program`] that is a script has beside its text: siblings, packages, and a way to start.

use super::bundle::{Bundle, Sibling};
use super::error::{Error, ErrorKind, Result};
use super::language::Language;
use super::lock::{Lock, Wanted};
use super::program::Program;
use super::requirement::Requirement;
use super::survey::Survey;

impl Program {
    /// Whether it is a script that runs as a main program, and not by a call to its `run`.
    pub fn is_main(&self) -> bool {
        let is_asked_for = self.manifest().main || self.outline().bundle.main;
        if is_asked_for {
            return self.outline().script.is_some();
        }
        self.survey().is_some_and(Survey::lacks_entry)
    }

    /// Whether it is a script that looks like a main program, and yet has its `run` called.
    pub fn may_be_meant_as_main(&self) -> bool {
        !self.is_main() && self.survey().is_some_and(Survey::starts_itself)
    }

    /// The same script, to be run as a main program.
    pub fn as_main(&self) -> Result<Self> {
        if self.is_main() {
            return Ok(self.clone());
        }
        self.changing_its_bundle("run as a main program", |bundle| bundle.main = true)
    }

    /// Whether it is a script that runs on the machine's own interpreter, and not in WebAssembly.
    pub fn is_native(&self) -> bool {
        let is_asked_for = self.manifest().native || self.outline().bundle.native;
        self.script().is_some_and(|script| is_asked_for || script.language == Language::Shell)
    }

    /// The same script, to be run on the machine's own interpreter. It needs `bash`.
    pub fn as_native(&self) -> Result<Self> {
        if self.is_native() {
            return Ok(self.clone());
        }
        self.changing_its_bundle("run as native code", |bundle| bundle.native = true)
    }

    /// The files that a script imports. Its digest covers them.
    pub fn siblings(&self) -> &[Sibling] {
        &self.outline().bundle.siblings
    }

    /// The siblings that are more than its own code: those outside its folder, and data. A script
    /// could read any such file by importing it, so each needs consent.
    pub(crate) fn siblings_needing_consent(&self) -> Vec<&str> {
        let is_data = |file: &str| {
            file.to_lowercase().ends_with(".json")
                && file.rsplit('/').next() != Some("package.json")
        };
        let files = self.siblings().iter().map(|sibling| sibling.file.as_str());
        files.filter(|file| file.starts_with("../") || is_data(file)).collect()
    }

    /// A component's counts as Rust.
    pub(crate) fn language(&self) -> Language {
        self.script().map_or(Language::Rust, |script| script.language)
    }

    /// Whether these name every package that it declares.
    pub fn has_only_packages_of(&self, named: &[Requirement]) -> bool {
        let named = named.iter().filter_map(|package| package.in_language(self.language()).ok());
        let names: Vec<String> = named.map(|package| package.name()).collect();
        self.packages().iter().all(|package| names.contains(&package.name()))
    }

    pub(crate) fn in_its_language(&self, packages: &[Requirement]) -> Result<Vec<Requirement>> {
        if self.language() == Language::Shell && !packages.is_empty() {
            let message = format!("{} is a shell script, so it takes no packages", self.name());
            return Err(
                Error::invalid(message).with_help("it runs the tools that are on your PATH")
            );
        }
        let mut spelled = Vec::new();
        for package in packages {
            spelled.push(package.in_language(self.language()).map_err(Error::invalid)?);
        }
        Ok(spelled)
    }

    /// The packages that a script declares, in its manifest or elsewhere.
    pub fn packages(&self) -> Vec<Requirement> {
        self.wanted().requirements.into_iter().collect()
    }

    /// The name and version of each package in its lock. `None` if it declares some and has no lock.
    pub fn locked_packages(&self) -> Option<Vec<String>> {
        if self.packages().is_empty() {
            return Some(Vec::new());
        }
        self.lock().map(Lock::packages)
    }

    /// The same script, which also declares these packages.
    pub fn with_packages(&self, packages: &[Requirement]) -> Result<Self> {
        let declared: Vec<String> = self.packages().iter().map(Requirement::name).collect();
        let mut added = self.in_its_language(packages)?;
        added.retain(|package| !package.is_bare() || !declared.contains(&package.name()));
        added.retain(|package| !self.packages().contains(package));
        if added.is_empty() {
            return Ok(self.clone());
        }
        if declared.len() + added.len() > Requirement::MOST {
            let message = format!("a script declares at most {} packages", Requirement::MOST);
            return Err(Error::invalid(message));
        }
        self.changing_its_bundle("be given packages", |bundle| {
            // pip joins two requirements for one package. npm takes one, and the flag's comes first.
            if self.language() == Language::JavaScript {
                let is_replaced =
                    |old: &Requirement| added.iter().any(|new| new.name() == old.name());
                bundle.wanted.requirements.retain(|old| !is_replaced(old));
            }
            bundle.wanted.requirements.extend(added);
        })
    }

    pub(crate) fn wanted(&self) -> Wanted {
        let mut wanted = self.outline().bundle.wanted.clone();
        // Admission refuses any that is not of its language.
        for package in &self.manifest().packages {
            wanted.requirements.extend(package.in_language(self.language()));
        }
        wanted.requirements.retain(|package| !package.is_the_sdk());
        wanted.native = self.is_native();
        wanted
    }

    /// `None` too if its packages have changed since they were locked.
    pub(crate) fn lock(&self) -> Option<&Lock> {
        self.outline()
            .bundle
            .lock
            .as_ref()
            .filter(|lock| lock.language() == self.language() && lock.wanted == self.wanted())
    }

    /// What is approved, shared or run must say exactly which code it is.
    pub(crate) fn check_locked(&self) -> Result<()> {
        if self.locked_packages().is_some() {
            return Ok(());
        }
        Err(Error::new(
            ErrorKind::NotSetUp,
            format!("the packages of {} are not locked", self.name()),
        )
        .with_help("`subharness lock PROGRAM` downloads and locks them"))
    }

    pub(crate) fn with_lock(&self, lock: Lock) -> Result<Self> {
        self.changing_its_bundle("be given packages", |bundle| bundle.lock = Some(lock))
    }

    fn changing_its_bundle(&self, to: &str, change: impl FnOnce(&mut Bundle)) -> Result<Self> {
        if self.script().is_none() {
            let message = format!("{} is not a script, so it cannot {to}", self.name());
            return Err(Error::invalid(message).with_help("leave that flag out"));
        }
        let mut bundle = self.outline().bundle.clone();
        change(&mut bundle);
        self.with_bundle(&bundle)
    }
}
