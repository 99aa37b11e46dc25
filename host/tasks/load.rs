//! Finding the program that a person named.

use super::host::Host;
use crate::rules::entry::is_plain_name;
use crate::rules::error::{Error, ErrorKind, Result};
use crate::rules::json::Input;
use crate::rules::manifest::Manifest;
use crate::rules::program::Program;
use crate::rules::text::{shorten, suggest};
use crate::store::programs::Programs;
use crate::system::disk;
use std::path::{Path, PathBuf};

pub(super) const BUILT_IN: [(&str, &[u8], &str); 1] =
    [("todo", include_bytes!("../builtin/todo.wasm"), include_str!("../builtin/todo.toml"))];
const GENERALIST: &[u8] = include_bytes!("../builtin/generalist.wasm");

impl Program {
    /// A program that comes with the host: `todo`.
    pub fn built_in(name: &str) -> Option<Self> {
        let (name, component, manifest) =
            BUILT_IN.iter().find(|(known, ..)| known.eq_ignore_ascii_case(name))?;
        Self::from_bytes(name, *component).and_then(|bare| bare.with_manifest(name, manifest)).ok()
    }

    /// Reads a program's file, or a project folder that has been built.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        if !path.is_dir() {
            return Self::from_bytes(
                &path.display().to_string(),
                disk::read_up_to(path, Self::LARGEST)?,
            );
        }
        let file = manifest_in(path)?;
        let manifest = Manifest::parse(
            &file.display().to_string(),
            disk::read_up_to(&file, Manifest::LARGEST)?,
        )?;
        let built = path.join(format!("{}.wasm", manifest.name));
        if !is_plain_name(&manifest.name) || !built.is_file() {
            return Err(Error::new(
                ErrorKind::NotFound,
                format!("the project {} has no {}.wasm yet", path.display(), manifest.name),
            )
            .with_help(format!("build it:\n  subharness build {}", path.display())));
        }
        let built = Self::read(built)?;
        let program = built.with_manifest_file(file)?;
        // Schemas that were derived from the code are in the built file alone.
        let derived = serde_json::json!({ "input": built.manifest().input, "output": built.manifest().output });
        if built.describes_itself() { program.with_defaults(derived) } else { Ok(program) }
    }

    pub(super) fn describes_itself(&self) -> bool {
        self.outline().exports.iter().any(|export| export.starts_with("subharness:host/schemas@1."))
    }

    /// The same component with the manifest in this file.
    pub fn with_manifest_file(&self, path: impl AsRef<Path>) -> Result<Self> {
        self.with_manifest(
            &path.as_ref().display().to_string(),
            disk::read_up_to(path.as_ref(), Manifest::LARGEST)?,
        )
    }
}

impl Input {
    /// Reads a JSON file.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        Self::parse(
            &path.as_ref().display().to_string(),
            disk::read_up_to(path.as_ref(), Self::LARGEST)?,
        )
    }
}

pub(super) fn manifest_in(project: &Path) -> Result<PathBuf> {
    ["subharness.toml", "subharness.json"]
        .iter()
        .map(|name| project.join(name))
        .find(|file| file.is_file())
        .ok_or_else(|| {
            Error::new(
                ErrorKind::NotFound,
                format!("{} is a folder with no subharness.toml", project.display()),
            )
            .with_help("name a program's file, or a project's folder")
        })
}

/// Splits `name@N`.
fn versioned(program: &str) -> (&str, Option<usize>) {
    program
        .rsplit_once('@')
        .and_then(|(name, number)| Some((name, Some(number.parse().ok()?))))
        .unwrap_or((program, None))
}

impl Host {
    /// Finds a program by path or by name. A name is one of the user's saved programs (`name` or
    /// `name@N`), else a built-in, and only then something in `dir/.subharness` or the current
    /// folder: a workspace never stands in for a program of the user's.
    pub fn load(&self, program: &str, dir: &Path) -> Result<Program> {
        if !is_plain_name(versioned(program).0) {
            return Program::read(program);
        }
        self.load_named(program, Self::local(program, dir))
    }

    /// Finds one of the user's saved programs, or a built-in. No file is ever taken for one.
    pub fn load_saved(&self, program: &str) -> Result<Program> {
        self.load_named(program, None)
    }

    fn load_named(&self, program: &str, local: Option<PathBuf>) -> Result<Program> {
        let (name, number) = versioned(program);
        let programs = Programs::of(&self.settings().home);
        if let Some(saved) = programs.find(name)? {
            let latest = saved.versions.len();
            let version = saved
                .versions
                .iter()
                .find(|version| version.version == number.unwrap_or(latest))
                .ok_or_else(|| {
                    Error::new(
                        ErrorKind::NotFound,
                        format!("{name} has no version {}", number.unwrap_or(1)),
                    )
                    .with_help(format!("its versions are 1 to {latest}"))
                })?;
            return programs.read(&saved, version);
        }
        Program::built_in(program).map(Ok).or_else(|| local.map(Program::read)).unwrap_or_else(
            || {
                let names = programs.names()?;
                let known: Vec<&str> = BUILT_IN
                    .iter()
                    .map(|(name, ..)| *name)
                    .chain(names.iter().map(String::as_str))
                    .take(20)
                    .collect();
                Err(Error::new(
                    ErrorKind::NotFound,
                    format!("no program is called `{}`", shorten(program, 200)),
                )
                .with_help(suggest(name, &known)))
            },
        )
    }

    /// The workspace's own program of this name, if it has one.
    pub fn local(name: &str, dir: &Path) -> Option<PathBuf> {
        let kept = ["", ".wasm", ".py", ".js"]
            .map(|ending| dir.join(".subharness").join(format!("{name}{ending}")));
        kept.into_iter()
            .chain([name.into()])
            .find(|path| is_plain_name(name) && (path.is_file() || manifest_in(path).is_ok()))
    }

    pub(super) fn generalist(&self) -> Result<Program> {
        self.settings()
            .generalist
            .as_ref()
            .map_or_else(|| Program::from_bytes("the generalist", GENERALIST), Program::read)
    }

    pub(super) fn has_worker(&self) -> bool {
        (self.settings().model.is_some() || self.services().rehearsal.is_some())
            && self.settings().generalist.as_ref().is_none_or(|file| file.is_file())
    }
}
