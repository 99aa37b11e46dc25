//! The shared runtimes for scripts, each pinned by the digest that it had when it was built here.

use super::{javascript, python, sdk};
use crate::rules::error::{Error, ErrorKind, Result};
use crate::rules::program::Program;
use crate::rules::script::Language;
use crate::store::home::Home;
use crate::system::disk;
use crate::system::disk::Durability;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

pub(super) fn folder(home: &Home) -> PathBuf {
    home.cache.join("runtimes")
}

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

/// Named by all that goes into it, so that a host never uses a runtime that was built for another.
fn pin_file(home: &Home, language: Language) -> PathBuf {
    let (pins, sources) = match language {
        Language::Python => (python::PINS, [sdk::PYTHON, sdk::PYTHON_RUNTIME]),
        _ => (javascript::PINS, [sdk::JAVASCRIPT, &[]]),
    };
    let mut recipe = blake3::Hasher::new();
    let texts = sources.into_iter().chain([sdk::WIT]).flatten().map(|(_, text)| *text);
    for part in pins.iter().copied().chain(texts) {
        recipe.update(part.as_bytes());
    }
    folder(home).join(format!("{language}-{}.json", &recipe.finalize().to_hex()[..16]))
}

fn not_set_up(language: Language, why: &str) -> Error {
    Error::new(ErrorKind::NotSetUp, format!("the {} runtime {why}", language.title())).with_help(
        format!(
            "build it, which takes about a minute and happens once:\n  subharness setup {language}"
        ),
    )
}

impl Runtime {
    pub fn find(home: &Home, language: Language) -> Result<Self> {
        let pin = disk::load::<Pin>(&pin_file(home, language)).ok().flatten();
        let runtime = pin
            .and_then(|pin| pin.blake3.parse().ok())
            .map(|digest| Self::at(home, language, digest));
        runtime
            .filter(|runtime| runtime.file.is_file())
            .ok_or_else(|| not_set_up(language, "is not set up"))
    }

    fn at(home: &Home, language: Language, digest: blake3::Hash) -> Self {
        Self { language, file: folder(home).join(format!("{digest}.wasm")), digest }
    }

    /// Keeps a component that has just been built, and pins it.
    pub fn keep(home: &Home, language: Language, built: &Path) -> Result<()> {
        let bytes = disk::read_up_to(built, Program::LARGEST)?;
        let runtime = Self::at(home, language, blake3::hash(&bytes));
        disk::replace(&runtime.file, &bytes, Durability::Synced)?;
        disk::store(&pin_file(home, language), &Pin { blake3: runtime.digest.to_string() })
    }

    /// The component, if it is still the one that was pinned.
    pub fn read(&self) -> Result<Vec<u8>> {
        let bytes = disk::read_up_to(&self.file, Program::LARGEST)?;
        if blake3::hash(&bytes) == self.digest {
            Ok(bytes)
        } else {
            Err(not_set_up(self.language, "has changed since it was built"))
        }
    }
}
