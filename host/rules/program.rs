//! A program: one file that holds a component and its manifest.

use super::bundle::Bundle;
use super::ceiling::{Ceiling, Whitelist};
use super::digest::Digest;
use super::error::{Error, Result};
use super::language::Language;
use super::limits::Limits;
use super::manifest::Manifest;
use super::requirement::Requirement;
use super::script::Script;
use super::survey::Survey;
use super::text;
use super::wasm::{self, Outline};
use super::{javascript, python};
use serde_json::{Value, json};
use std::borrow::Cow;
use std::ffi::OsStr;
use std::path::Path;
use std::sync::{Arc, OnceLock};

/// A component, its manifest, and the digest of both. Nothing in it has been compiled or trusted.
#[derive(Clone)]
pub struct Program {
    parts: Arc<Parts>,
    /// A script is read once, when that is first needed.
    survey: Arc<OnceLock<Option<Survey>>>,
    /// The file that a script came from, with its links resolved. No digest covers it.
    origin: Option<Arc<Path>>,
}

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

    /// Reads a component and the manifest packed in it, or a script if `file` ends as one does, in
    /// `.py`, `.js`, `.ts`, `.sh` or the like. One with no manifest can use nothing, and is named
    /// after `file`. A `.toml` or `.json` file is a manifest with no code yet. Only [`Program::read`] finds the files that a script imports.
    pub fn from_bytes(file: &str, bytes: impl Into<Cow<'static, [u8]>>) -> Result<Self> {
        let bytes = bytes.into();
        if bytes.len() > Self::LARGEST {
            let message = format!("{file} is larger than the limit of 128MiB for a program");
            return Err(Error::invalid(message).with_help("build it in release mode, and strip it"));
        }
        if bytes.starts_with(wasm::MAGIC) {
            return Self::from_component(file, bytes);
        }
        if is_a_manifest(file) {
            let (file, source) = Script::holding_only(file, &bytes)?;
            return Self::from_script(&file, Language::Python, source.as_bytes());
        }
        match Language::of_script(file) {
            Some(language) => Self::from_script(file, language, &bytes),
            None => Self::from_component(file, bytes),
        }
    }

    fn from_component(file: &str, bytes: Cow<'static, [u8]>) -> Result<Self> {
        let outline = Outline::read(file, &bytes)?;
        let manifest = match &outline.manifest {
            Some(section) => {
                Manifest::parse(&format!("the manifest in {file}"), &bytes[section.text.clone()])?
            }
            None => {
                let stem = Path::new(file).file_stem().and_then(OsStr::to_str);
                Manifest::bare(stem.unwrap_or("program"))
            }
        };
        Ok(Self::from_parts(bytes, outline, manifest))
    }

    fn from_script(file: &str, language: Language, bytes: &[u8]) -> Result<Self> {
        let source = script_source(file, bytes)?;
        text::refuse_fence(file, &source)?;
        if source.trim().is_empty() {
            return Err(
                Error::invalid(format!("{file} is empty")).with_help("write the script in it")
            );
        }
        let file_name = file.rsplit('/').next().unwrap_or(file);
        let script = Script { language, file: file_name, source: &source };
        let mut bundle = Bundle::default();
        if language == Language::Python {
            bundle.wanted.requirements.extend(python::dependencies(file, &script)?);
        } else if language == Language::JavaScript && source.contains("npm:") {
            let survey = javascript::Survey::of(file, &source);
            bundle.wanted.requirements.extend(javascript::named_packages(file, &source, &survey)?);
        }
        bundle.wanted.requirements.retain(|package| !package.is_the_sdk());
        if bundle.wanted.requirements.len() > Requirement::MOST {
            let message = format!("{file} declares more than {} packages", Requirement::MOST);
            return Err(Error::invalid(message).with_help("name only those that it imports"));
        }
        let bare = Self::from_component(file, wasm::wrap(&script, &bundle).into())?;
        match script.manifest(file)? {
            Some(manifest) => bare.with_manifest(file, manifest),
            None => Ok(bare),
        }
    }

    fn from_parts(bytes: Cow<'static, [u8]>, outline: Outline, manifest: Manifest) -> Self {
        let digest = Digest::of(&bytes);
        let ceiling = manifest.ceiling();
        let parts = Arc::new(Parts { bytes, outline, manifest, ceiling, digest });
        Self { parts, survey: Arc::default(), origin: None }
    }

    /// Another program of the same code or script.
    fn with_parts(&self, bytes: Vec<u8>, manifest: Manifest) -> Result<Self> {
        let outline = Outline::read(self.name(), &bytes)?;
        let parts = Self::from_parts(bytes.into(), outline, manifest).parts;
        Ok(Self { parts, ..self.clone() })
    }

    /// The same script and manifest, with this bundle.
    pub(crate) fn with_bundle(&self, bundle: &Bundle) -> Result<Self> {
        let Some(script) = self.script() else { return Ok(self.clone()) };
        Ok(Self { survey: self.survey.clone(), ..self.with_script(&script, bundle)? })
    }

    /// The same manifest, with another script.
    pub(crate) fn with_script(&self, script: &Script<'_>, bundle: &Bundle) -> Result<Self> {
        let mut bytes = wasm::wrap(script, bundle);
        if let Some(section) = &self.outline().manifest {
            bytes = Outline::default().pack(&bytes, &self.bytes()[section.text.clone()]);
        }
        Ok(Self { survey: Arc::default(), ..self.with_parts(bytes, self.manifest().clone())? })
    }

    /// A main script that has this program's siblings and packages, if it is in their language.
    /// Nothing in its text is read as a manifest or as the name of a package.
    pub(crate) fn other_script(&self, script: &Script<'_>) -> Result<Self> {
        let mut bundle = Bundle { main: true, ..Bundle::default() };
        if self.shares_imports_with(script.language) {
            bundle.siblings = self.siblings().to_vec();
            bundle.wanted = self.wanted();
            bundle.lock = self.lock().cloned();
        }
        Self::from_component(script.file, wasm::wrap(script, &bundle).into())
    }

    /// A native script's packages are built for the machine's own interpreter, and no other.
    pub(crate) fn shares_imports_with(&self, language: Language) -> bool {
        language == self.language() && !self.is_native()
    }

    pub(crate) fn found_at(self, origin: &Path) -> Self {
        Self { origin: Some(origin.into()), ..self }
    }

    pub(crate) fn origin(&self) -> Option<&Path> {
        self.origin.as_deref()
    }

    /// `None` unless it is a script.
    pub(crate) fn survey(&self) -> Option<&Survey> {
        self.survey.get_or_init(|| self.script().as_ref().map(Survey::of)).as_ref()
    }

    /// Has `survey_of` read a JavaScript script, unless it has been read already.
    pub(crate) fn survey_with(&self, survey_of: impl FnOnce(&str, &str) -> javascript::Survey) {
        if let Some(script) = self.script().filter(|script| script.language == Language::JavaScript)
        {
            self.survey
                .get_or_init(|| Some(Survey::JavaScript(survey_of(script.file, script.source))));
        }
    }

    /// The same component with this manifest packed in it, in place of any that it had. `file` is
    /// what an error calls the manifest.
    pub fn with_manifest(&self, file: &str, text: impl AsRef<[u8]>) -> Result<Self> {
        let manifest = Manifest::parse(file, &text)?;
        self.with_parts(self.outline().pack(self.bytes(), text.as_ref()), manifest)
    }

    /// The same component with a manifest of only this whitelist and these limits.
    pub fn with_ceiling(&self, whitelist: &Whitelist, limits: &Limits) -> Result<Self> {
        let manifest = json!({ "name": self.name(), "whitelist": whitelist, "limits": limits });
        self.with_manifest("the whitelist", manifest.to_string())
    }

    /// The same component, with these keys of its manifest filled in where it has none.
    pub(crate) fn with_defaults(&self, defaults: Value) -> Result<Self> {
        let mut manifest = json!(self.manifest());
        let mut is_changed = false;
        if let Value::Object(defaults) = defaults {
            for (key, value) in defaults {
                if manifest.get(&key).is_none_or(Value::is_null) && !value.is_null() {
                    manifest[key] = value;
                    is_changed = true;
                }
            }
        }
        if !is_changed {
            return Ok(self.clone());
        }
        self.with_manifest("the derived manifest", manifest.to_string())
    }

    /// Its source, if it is a script.
    pub fn script(&self) -> Option<Script<'_>> {
        let section = self.outline().script.clone()?;
        Script::decode(&self.bytes()[section])
    }

    /// Whether it is a purpose alone, so that every run of it needs a closer look.
    pub fn has_no_code(&self) -> bool {
        !self.manifest().purpose.is_empty() && self.script().is_some_and(|one| one.has_no_code())
    }

    /// Whether it came with a manifest.
    pub fn has_manifest(&self) -> bool {
        self.parts.outline.manifest.is_some()
    }

    /// The manifest.
    pub fn manifest(&self) -> &Manifest {
        &self.parts.manifest
    }

    /// The manifest's name.
    pub fn name(&self) -> &str {
        &self.parts.manifest.name
    }

    /// All that it may reach and use.
    pub fn ceiling(&self) -> &Ceiling {
        &self.parts.ceiling
    }

    /// The SHA-256 of [`Program::bytes`]. An approval is bound to it.
    pub fn digest(&self) -> Digest {
        self.parts.digest
    }

    /// The program as one file.
    pub fn bytes(&self) -> &[u8] {
        &self.parts.bytes
    }

    /// The names that the component imports.
    pub fn imports(&self) -> &[String] {
        &self.parts.outline.imports
    }

    pub(crate) fn outline(&self) -> &Outline {
        &self.parts.outline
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

fn is_a_manifest(file: &str) -> bool {
    let file = file.to_lowercase();
    file.ends_with(".toml") || file.ends_with(".json")
}

/// A script's text in one form, so that its digest does not depend on how an editor saved it.
pub(crate) fn script_source(file: &str, bytes: &[u8]) -> Result<String> {
    check_script_size(file, bytes.len())?;
    let source = text::decode(file, bytes)?;
    let source = text::normalise_line_endings(&source);
    // UTF-16 can grow when it becomes UTF-8.
    check_script_size(file, source.len())?;
    Ok(source)
}

fn check_script_size(file: &str, size: usize) -> Result<()> {
    if size > Script::LARGEST {
        let message = format!("{file} is larger than the limit of 4MiB for a script");
        let help = "keep data in a workspace file, or make it a project with `subharness new`";
        return Err(Error::invalid(message).with_help(help));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn empty_component(file: &str) -> Program {
        Program::from_bytes(file, wasm_encoder::Component::HEADER.to_vec()).unwrap()
    }

    fn script(source: &str) -> Result<Program> {
        Program::from_bytes("jobs/a.py", source.as_bytes().to_vec())
    }

    #[test]
    fn a_component_with_no_manifest_is_named_after_its_file_and_can_use_nothing() {
        let program = empty_component("jobs/count.wasm");

        assert_eq!(program.name(), "count");
        assert!(!program.has_manifest());
        assert!(program.ceiling().whitelist.is_empty());
    }

    #[test]
    fn a_component_is_not_taken_for_a_script_because_of_its_name() {
        assert!(empty_component("a.py").script().is_none());
        assert_eq!(script("pass").unwrap().script().unwrap().file, "a.py");
    }

    #[test]
    fn a_manifest_changes_the_digest_and_not_the_code_key() {
        let bare = empty_component("a.wasm");

        let packed = bare.with_manifest("m", "name = 'b'").unwrap();

        assert_ne!(packed.digest(), bare.digest());
        assert_eq!(packed.code_key(), bare.code_key());
        assert_eq!(Program::from_bytes("c.wasm", packed.bytes().to_vec()).unwrap().name(), "b");
    }

    #[test]
    fn a_script_has_one_digest_however_it_was_saved() {
        let digest = script("a\nb\n").unwrap().digest();

        for saved in ["a\r\nb\r\n", "a\rb\r", "\u{feff}a\nb\n"] {
            assert_eq!(script(saved).unwrap().digest(), digest, "{saved:?}");
        }
        assert_ne!(script("a\nc\n").unwrap().digest(), digest);
    }

    #[test]
    fn a_script_that_is_empty_or_too_large_is_refused() {
        let largest = "#".repeat(Script::LARGEST);

        assert!(script(&largest).is_ok());
        assert_eq!(
            script(&(largest + "#")).unwrap_err().message(),
            "jobs/a.py is larger than the limit of 4MiB for a script"
        );
        assert_eq!(script(" \n").unwrap_err().message(), "jobs/a.py is empty");
    }

    #[test]
    fn defaults_fill_only_what_the_manifest_leaves_out() {
        let program = empty_component("a").with_manifest("m", "name = 'a'\ninvoke = 'f'").unwrap();

        let filled = program.with_defaults(json!({ "invoke": "g", "input": true })).unwrap();
        let same = program.with_defaults(json!({ "invoke": "g", "input": null })).unwrap();

        assert_eq!(filled.manifest().invoke.as_deref(), Some("f"));
        assert_eq!(json!(filled.manifest().input), json!(true));
        assert_eq!(same.digest(), program.digest());
    }

    fn read(file: &str, text: &str) -> Result<Program> {
        Program::from_bytes(file, text.as_bytes().to_vec())
    }

    #[test]
    fn a_manifest_alone_is_the_same_program_however_it_was_saved() {
        let clean =
            read("job.toml", "name = 'job'\npurpose = '''Add up\n\nthe orders.'''").unwrap();
        let saved = "\u{feff}\r\nname = 'job'\r\npurpose = '''Add up\r\n\r\nthe orders.'''\r\n";

        assert!(clean.has_no_code());
        assert_eq!(clean.manifest().purpose, "Add up\n\nthe orders.");
        assert_eq!(read("JOB.TOML", saved).unwrap().digest(), clean.digest());
        assert!(read("job.json", r#"{"name": "job", "purpose": "Add."}"#).unwrap().has_no_code());
    }

    #[test]
    fn having_no_code_takes_a_purpose_and_nothing_but_comments() {
        let block = "// /// subharness\n// name = 'job'\n// purpose = 'Add.'\n// ///\n";

        assert!(read("job.js", &format!("{block}\n// To do.\n")).unwrap().has_no_code());
        assert!(!read("job.js", &format!("{block}1")).unwrap().has_no_code());
        assert!(!read("job.py", "# To do.").unwrap().has_no_code());
        assert!(read("job.toml", "name = 'job'").unwrap_err().message().contains("no `purpose`"));
    }
}
