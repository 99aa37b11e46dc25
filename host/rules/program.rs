//! A program: one file that holds a component and its manifest.

use super::ceiling::{Ceiling, Whitelist};
use super::digest::Digest;
use super::error::{Error, Result};
use super::limits::Limits;
use super::manifest::Manifest;
use super::script::{Language, Script};
use super::text;
use super::wasm::{self, Outline};
use std::borrow::Cow;
use std::sync::Arc;

/// A component, its manifest, and the digest of both. Nothing in it has been compiled or trusted.
#[derive(Clone)]
pub struct Program(Arc<Parts>);

struct Parts {
    bytes: Cow<'static, [u8]>,
    outline: Outline,
    manifest: Manifest,
    ceiling: Ceiling,
    digest: Digest,
}

impl Program {
    /// The largest program, in bytes.
    pub const LARGEST: usize = 128 << 20;

    /// Reads a component and the manifest packed in it, or a script if `file` ends in `.py` or `.js`.
    /// One with no manifest can use nothing, and is named after `file`.
    pub fn from_bytes(file: &str, bytes: impl Into<Cow<'static, [u8]>>) -> Result<Self> {
        let bytes = bytes.into();
        if bytes.len() > Self::LARGEST {
            return Err(Error::invalid(format!(
                "{file} is larger than the limit of 128MiB for a program"
            ))
            .with_help("build it in release mode, and strip it"));
        }
        if let Some(language) = Language::of_script(file).filter(|_| !bytes.starts_with(b"\0asm")) {
            return Self::from_script(file, language, &bytes);
        }
        let outline = Outline::read(file, &bytes)?;
        let manifest = match &outline.manifest {
            Some((_, text)) => {
                Manifest::parse(&format!("the manifest in {file}"), &bytes[text.clone()])?
            }
            None => Manifest::bare(
                std::path::Path::new(file)
                    .file_stem()
                    .and_then(|stem| stem.to_str())
                    .unwrap_or("program"),
            ),
        };
        Ok(Self::of(bytes, outline, manifest))
    }

    fn from_script(file: &str, language: Language, bytes: &[u8]) -> Result<Self> {
        let too_large = || {
            Error::invalid(format!("{file} is larger than the limit of 4MiB for a script"))
                .with_help(
                    "keep data in a workspace file, or make it a project with `subharness new`",
                )
        };
        if bytes.len() > Script::LARGEST {
            return Err(too_large());
        }
        let source = text::decode(file, bytes)?.replace("\r\n", "\n").replace('\r', "\n");
        if source.len() > Script::LARGEST {
            return Err(too_large());
        } else if source.trim().is_empty() {
            return Err(Error::invalid(format!("{file} is empty"))
                .with_help("give it a function `run(input)`"));
        }
        let script =
            Script { language, file: file.rsplit('/').next().unwrap_or(file), source: &source };
        let bare = Self::from_bytes(file, wasm::wrap(&script))?;
        script
            .manifest(file)?
            .map_or(Ok(bare.clone()), |manifest| bare.with_manifest(file, manifest))
    }

    fn of(bytes: Cow<'static, [u8]>, outline: Outline, manifest: Manifest) -> Self {
        Self(Arc::new(Parts {
            digest: Digest::of(&bytes),
            ceiling: manifest.ceiling(),
            bytes,
            outline,
            manifest,
        }))
    }

    /// The same component with this manifest packed in it, in place of any that it had. `file` is
    /// what an error calls the manifest.
    pub fn with_manifest(&self, file: &str, text: impl AsRef<[u8]>) -> Result<Self> {
        let manifest = Manifest::parse(file, &text)?;
        let bytes = self.outline().pack(self.bytes(), text.as_ref());
        let outline = Outline::read(self.name(), &bytes)?;
        Ok(Self::of(bytes.into(), outline, manifest))
    }

    /// The same component with a manifest of only this whitelist and these limits.
    pub fn with_ceiling(&self, whitelist: &Whitelist, limits: &Limits) -> Result<Self> {
        let manifest =
            serde_json::json!({ "name": self.name(), "whitelist": whitelist, "limits": limits });
        self.with_manifest("the whitelist", manifest.to_string())
    }

    /// The same component, with these keys of its manifest filled in where it has none.
    pub(crate) fn with_defaults(&self, keys: serde_json::Value) -> Result<Self> {
        let (before, mut after) =
            (serde_json::json!(self.manifest()), serde_json::json!(self.manifest()));
        for (key, value) in keys
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(key, value)| before[key].is_null() && !value.is_null())
        {
            after[key] = value.clone();
        }
        if after == before {
            Ok(self.clone())
        } else {
            self.with_manifest("the derived manifest", after.to_string())
        }
    }

    /// Its source, if it is a script.
    pub fn script(&self) -> Option<Script<'_>> {
        Script::decode(&self.bytes()[self.outline().script.clone()?])
    }

    /// Whether it came with a manifest.
    pub fn has_manifest(&self) -> bool {
        self.0.outline.manifest.is_some()
    }

    /// The manifest.
    pub fn manifest(&self) -> &Manifest {
        &self.0.manifest
    }

    /// The manifest's name.
    pub fn name(&self) -> &str {
        &self.0.manifest.name
    }

    /// All that it may reach and use.
    pub fn ceiling(&self) -> &Ceiling {
        &self.0.ceiling
    }

    /// The SHA-256 of [`Program::bytes`]. An approval is bound to it.
    pub fn digest(&self) -> Digest {
        self.0.digest
    }

    /// The program as one file.
    pub fn bytes(&self) -> &[u8] {
        &self.0.bytes
    }

    /// The names that the component imports.
    pub fn imports(&self) -> &[String] {
        &self.0.outline.imports
    }

    pub(crate) fn outline(&self) -> &Outline {
        &self.0.outline
    }

    /// Stands for the component alone, whatever its manifest.
    pub(crate) fn code_key(&self) -> blake3::Hash {
        let [before, after] = self.outline().code(self.bytes());
        blake3::Hasher::new().update(before).update(after).finalize()
    }
}

impl std::fmt::Debug for Program {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Program")
            .field("name", &self.name())
            .field("digest", &self.digest())
            .finish()
    }
}
