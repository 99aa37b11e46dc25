//! The shared runtimes for scripts. A released command carries them. Any other builds them in the
//! cache, and pins each by the digest that it had then.

use super::build_folder::runtimes_folder;
use super::{javascript, python, sdk};
use crate::rules::error::{Error, ErrorKind, Result};
use crate::rules::language::Language;
use crate::rules::program::Program;
use crate::store::home::Home;
use crate::store::settings::{PackedRuntime, Settings};
use crate::system::disk::{self, Durability};
use flate2::read::GzDecoder;
use serde::{Deserialize, Serialize};
use std::io::Read;
use std::path::{Path, PathBuf};

/// The file that says which component is a language's runtime.
#[derive(Serialize, Deserialize)]
struct Pin {
    blake3: String,
}

/// A runtime that is there to be used. Finding one does not read it.
#[derive(Clone)]
pub struct Runtime {
    language: Language,
    place: Place,
    pub digest: blake3::Hash,
}

#[derive(Clone)]
enum Place {
    Packed(&'static PackedRuntime),
    Cache(PathBuf),
}

impl Runtime {
    pub fn find(settings: &Settings, language: Language) -> Result<Self> {
        let packed = settings.packed_runtimes.iter().find(|packed| packed.language == language);
        if let Some(packed) = packed {
            let digest = blake3::Hash::from_bytes(*packed.blake3);
            return Ok(Self { language, place: Place::Packed(packed), digest });
        }
        if let Ok(Some(pin)) = disk::load::<Pin>(&pin_file(&settings.home, language))
            && let Ok(digest) = pin.blake3.parse()
        {
            let file = component_file(&settings.home, digest);
            if file.is_file() {
                return Ok(Self { language, place: Place::Cache(file), digest });
            }
        }
        Err(not_set_up(language, "is not set up"))
    }

    /// Keeps a component that has just been built, and pins it.
    pub(super) fn keep(home: &Home, language: Language, built: &Path) -> Result<()> {
        let bytes = disk::read_up_to(built, Program::LARGEST)?;
        let digest = blake3::hash(&bytes);
        disk::replace(&component_file(home, digest), &bytes, Durability::Synced)?;
        disk::store(&pin_file(home, language), &Pin { blake3: digest.to_string() })
    }

    pub fn is_packed(&self) -> bool {
        matches!(self.place, Place::Packed(_))
    }

    /// The component, if it is still the one that was pinned.
    pub fn read(&self) -> Result<Vec<u8>> {
        match &self.place {
            Place::Packed(packed) => self.unpack(packed),
            Place::Cache(file) => {
                let bytes = disk::read_up_to(file, Program::LARGEST)?;
                if blake3::hash(&bytes) != self.digest {
                    return Err(not_set_up(self.language, "has changed since it was built"));
                }
                Ok(bytes)
            }
        }
    }

    fn unpack(&self, packed: &PackedRuntime) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let unpacked = GzDecoder::new(packed.gzipped).read_to_end(&mut bytes);
        if unpacked.is_err() || blake3::hash(&bytes) != self.digest {
            let message = format!("this command's {} runtime is damaged", self.language.title());
            return Err(Error::invalid(message).with_help("install subharness again"));
        }
        Ok(bytes)
    }
}

fn component_file(home: &Home, digest: blake3::Hash) -> PathBuf {
    runtimes_folder(home).join(format!("{digest}.wasm"))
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
        "build it once, in about a minute, by giving `run` --yes, or with:\n  \
         subharness setup {language}"
    );
    Error::new(ErrorKind::NotSetUp, message).with_help(help)
}

#[cfg(test)]
mod tests {
    use super::*;
    use flate2::{Compression, read::GzEncoder};

    fn keep_python_runtime(settings: &Settings) -> Runtime {
        let built = settings.home.data.join("built.wasm");
        std::fs::write(&built, "component").unwrap();
        Runtime::keep(&settings.home, Language::Python, &built).unwrap();
        Runtime::find(settings, Language::Python).unwrap()
    }

    fn pack_python_runtime(settings: &mut Settings, component: &str, pinned: &str) {
        let mut gzipped = Vec::new();
        GzEncoder::new(component.as_bytes(), Compression::fast())
            .read_to_end(&mut gzipped)
            .unwrap();
        let blake3 = Box::leak(Box::new(blake3::hash(pinned.as_bytes()).into()));
        let packed = PackedRuntime { language: Language::Python, blake3, gzipped: gzipped.leak() };
        settings.packed_runtimes = vec![packed].leak();
    }

    #[test]
    fn a_runtime_is_found_only_for_its_language_and_while_its_file_is_there() {
        let folder = tempfile::tempdir().unwrap();
        let settings = Settings::new(Home::at(&folder));
        let runtime = keep_python_runtime(&settings);
        let refusal = |language| Runtime::find(&settings, language).err().unwrap().to_string();

        assert_eq!(refusal(Language::JavaScript), "the JavaScript runtime is not set up");
        std::fs::remove_file(component_file(&settings.home, runtime.digest)).unwrap();
        assert_eq!(refusal(Language::Python), "the Python runtime is not set up");
    }

    #[test]
    fn a_runtime_that_has_changed_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        let settings = Settings::new(Home::at(&folder));
        let runtime = keep_python_runtime(&settings);
        assert_eq!(runtime.read().unwrap(), b"component");

        std::fs::write(component_file(&settings.home, runtime.digest), "another").unwrap();

        assert_eq!(
            runtime.read().unwrap_err().message(),
            "the Python runtime has changed since it was built"
        );
    }

    #[test]
    fn a_packed_runtime_comes_before_the_caches_and_is_held_to_its_digest() {
        let folder = tempfile::tempdir().unwrap();
        let mut settings = Settings::new(Home::at(&folder));
        keep_python_runtime(&settings);
        let read = |settings: &Settings| Runtime::find(settings, Language::Python).unwrap().read();

        pack_python_runtime(&mut settings, "packed", "packed");
        assert_eq!(read(&settings).unwrap(), b"packed");
        assert!(Runtime::find(&settings, Language::JavaScript).is_err());

        pack_python_runtime(&mut settings, "another", "packed");
        assert_eq!(
            read(&settings).unwrap_err().message(),
            "this command's Python runtime is damaged"
        );
    }
}
