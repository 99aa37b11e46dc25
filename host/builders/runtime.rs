//! The shared runtimes for scripts, each pinned by the digest that it had when it was built here.

use super::build_folder::runtimes_folder;
use super::{javascript, python, sdk};
use crate::rules::error::{Error, ErrorKind, Result};
use crate::rules::language::Language;
use crate::rules::program::Program;
use crate::store::home::Home;
use crate::system::disk::{self, Durability};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

/// The file that says which component is a language's runtime.
#[derive(Serialize, Deserialize)]
struct Pin {
    blake3: String,
}

/// A runtime that has been set up. Finding one reads only its pin.
#[derive(Clone)]
pub struct Runtime {
    language: Language,
    file: PathBuf,
    pub digest: blake3::Hash,
}

impl Runtime {
    pub fn find(home: &Home, language: Language) -> Result<Self> {
        if let Ok(Some(pin)) = disk::load::<Pin>(&pin_file(home, language))
            && let Ok(digest) = pin.blake3.parse()
        {
            let runtime = Self::with_digest(home, language, digest);
            if runtime.file.is_file() {
                return Ok(runtime);
            }
        }
        Err(not_set_up(language, "is not set up"))
    }

    fn with_digest(home: &Home, language: Language, digest: blake3::Hash) -> Self {
        Self { language, file: runtimes_folder(home).join(format!("{digest}.wasm")), digest }
    }

    /// Keeps a component that has just been built, and pins it.
    pub(super) fn keep(home: &Home, language: Language, built: &Path) -> Result<()> {
        let bytes = disk::read_up_to(built, Program::LARGEST)?;
        let runtime = Self::with_digest(home, language, blake3::hash(&bytes));
        disk::replace(&runtime.file, &bytes, Durability::Synced)?;
        disk::store(&pin_file(home, language), &Pin { blake3: runtime.digest.to_string() })
    }

    /// The component, if it is still the one that was pinned.
    pub fn read(&self) -> Result<Vec<u8>> {
        let bytes = disk::read_up_to(&self.file, Program::LARGEST)?;
        if blake3::hash(&bytes) != self.digest {
            return Err(not_set_up(self.language, "has changed since it was built"));
        }
        Ok(bytes)
    }
}

/// A pin is named by its recipe, so that a host never uses a runtime that was built for another.
fn pin_file(home: &Home, language: Language) -> PathBuf {
    let recipe = recipe_hash(language).to_hex();
    runtimes_folder(home).join(format!("{language}-{}.json", &recipe[..16]))
}

/// Hashes all that goes into a runtime. When this changes, every user must run `setup` again.
fn recipe_hash(language: Language) -> blake3::Hash {
    if language == Language::JavaScript {
        return javascript::recipe_hash();
    }
    let mut parts: Vec<&str> = Vec::new();
    parts.extend(python::PINS);
    parts.extend(texts(sdk::PYTHON));
    parts.push(sdk::PYTHON_RUNTIME_ENTRY);
    parts.extend(texts(sdk::WIT));
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher.update(part.as_bytes());
    }
    hasher.finalize()
}

fn texts(files: sdk::Files) -> impl Iterator<Item = &'static str> {
    files.iter().map(|(_, text)| *text)
}

fn not_set_up(language: Language, problem: &str) -> Error {
    let message = format!("the {} runtime {problem}", language.title());
    let help = format!(
        "build it, which takes about a minute and happens once:\n  subharness setup {language}"
    );
    Error::new(ErrorKind::NotSetUp, message).with_help(help)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keep_python_runtime(home: &Home) -> Runtime {
        let built = home.data.join("built.wasm");
        std::fs::write(&built, "component").unwrap();
        Runtime::keep(home, Language::Python, &built).unwrap();
        Runtime::find(home, Language::Python).unwrap()
    }

    #[test]
    fn a_runtime_is_found_only_for_its_language_and_while_its_file_is_there() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(&folder);
        let runtime = keep_python_runtime(&home);
        let refusal = |language| Runtime::find(&home, language).err().unwrap().to_string();

        assert_eq!(refusal(Language::JavaScript), "the JavaScript runtime is not set up");
        std::fs::remove_file(&runtime.file).unwrap();
        assert_eq!(refusal(Language::Python), "the Python runtime is not set up");
    }

    #[test]
    fn a_runtime_that_has_changed_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        let runtime = keep_python_runtime(&Home::at(&folder));
        assert_eq!(runtime.read().unwrap(), b"component");

        std::fs::write(&runtime.file, "another").unwrap();

        assert_eq!(
            runtime.read().unwrap_err().message(),
            "the Python runtime has changed since it was built"
        );
    }
}
