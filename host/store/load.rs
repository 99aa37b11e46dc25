//! Finding and reading the program that a person named.

use super::home::Home;
use super::programs::Programs;
use super::script_files;
use super::settings::Settings;
use super::surveys::surveyed;
use super::versions::Versions;
use crate::rules::approval::Consent;
use crate::rules::entry::is_plain_name;
use crate::rules::error::{Error, ErrorKind, Result};
use crate::rules::json::Input;
use crate::rules::manifest::Manifest;
use crate::rules::program::Program;
use crate::rules::text::{shorten, suggest};
use crate::rules::wasm;
use crate::system::disk;
use serde_json::json;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

struct BuiltIn {
    name: &'static str,
    component: &'static [u8],
    manifest: &'static str,
}

const BUILT_IN: [BuiltIn; 1] = [BuiltIn {
    name: "todo",
    component: include_bytes!("../builtin/todo.wasm"),
    manifest: include_str!("../builtin/todo.toml"),
}];
const GENERALIST: &[u8] = include_bytes!("../builtin/generalist.wasm");
const MENDER: &[u8] = include_bytes!("../builtin/mender.wasm");
const MOST_SUGGESTED: usize = 20;

/// `rules` does no I/O, so its types get their constructors from files here.
impl Program {
    /// A program that comes with the host: `todo`.
    pub fn built_in(name: &str) -> Option<Self> {
        let found = BUILT_IN.iter().find(|known| known.name.eq_ignore_ascii_case(name))?;
        let bare = Self::from_bytes(found.name, found.component).ok()?;
        bare.with_manifest(found.name, found.manifest).ok()
    }

    /// Reads a program's file, or a project folder that has been built. A script comes with the
    /// files in or below its folder that it imports.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        read_in(path.as_ref(), None, None)
    }

    /// The same component with the manifest in this file.
    pub fn with_manifest_file(&self, path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        self.with_manifest(&path.display().to_string(), disk::read_up_to(path, Manifest::LARGEST)?)
    }
}

impl Input {
    /// Reads a JSON file.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::parse(&path.display().to_string(), disk::read_up_to(path, Self::LARGEST)?)
    }
}

fn read_in(path: &Path, workspace: Option<&Path>, home: Option<&Home>) -> Result<Program> {
    if path.is_dir() {
        return read_project(path);
    }
    let bytes = disk::read_up_to(path, Program::LARGEST)?;
    let is_packed = bytes.starts_with(wasm::MAGIC);
    let program = Program::from_bytes(&path.display().to_string(), bytes)?;
    if is_packed { Ok(program) } else { script_files::complete(program, path, workspace, home) }
}

pub fn read_manifest(file: &Path) -> Result<Manifest> {
    Manifest::parse(&file.display().to_string(), disk::read_up_to(file, Manifest::LARGEST)?)
}

/// Whether a component can give its own schemas, as one made with the Rust SDK does.
pub fn describes_itself(program: &Program) -> bool {
    let exports = &program.outline().exports;
    exports.iter().any(|export| export.starts_with("subharness:host/schemas@1."))
}

/// The component that was last built, with the manifest as it is now.
fn read_project(project: &Path) -> Result<Program> {
    let manifest_file = manifest_in(project)?;
    let name = read_manifest(&manifest_file)?.name;
    let built_file = project.join(format!("{name}.wasm"));
    if holds_only_a_manifest(project)? {
        return Program::read(manifest_file);
    }
    if !is_plain_name(&name) || !built_file.is_file() {
        let message = format!("the project {} has no {name}.wasm yet", project.display());
        let help = format!("build it:\n  subharness build {}", project.display());
        return Err(Error::new(ErrorKind::NotFound, message).with_help(help));
    }
    let built = Program::read(built_file)?;
    let program = built.with_manifest_file(manifest_file)?;
    if !describes_itself(&built) {
        return Ok(program);
    }
    // Schemas that were derived from the code are in the built file alone.
    let derived = built.manifest();
    program.with_defaults(json!({ "input": derived.input, "output": derived.output }))
}

fn holds_only_a_manifest(project: &Path) -> Result<bool> {
    Ok(disk::names_in(project)?.len() == 1)
}

pub fn manifest_in(project: &Path) -> Result<PathBuf> {
    for name in ["subharness.toml", "subharness.json"] {
        let file = project.join(name);
        if file.is_file() {
            return Ok(file);
        }
    }
    let message = format!("{} is a folder with no subharness.toml", project.display());
    let help = "name a program's file, or a project's folder";
    Err(Error::new(ErrorKind::NotFound, message).with_help(help))
}

/// Splits `name@N`.
pub fn split_version(program: &str) -> (&str, Option<usize>) {
    if let Some((name, number)) = program.rsplit_once('@')
        && let Ok(number) = number.parse()
    {
        return (name, Some(number));
    }
    (program, None)
}

/// By path, or by name: the user's own first, and only then the workspace's.
pub fn any(home: &Home, program: &str, dir: &Path) -> Result<Program> {
    let (name, _) = split_version(program);
    if !is_plain_name(name) {
        return read_in(Path::new(program), Some(dir), Some(home));
    }
    if let Some(found) = find_saved(home, program)? {
        return Ok(found);
    }
    match local(program, dir) {
        Some(path) => read_in(&path, Some(dir), Some(home)),
        None => Err(no_such_program(program, &Programs::of(home).names()?)),
    }
}

/// A saved program or a built-in. No file is ever taken for one.
pub fn saved(home: &Home, program: &str) -> Result<Program> {
    match find_saved(home, program)? {
        Some(found) => Ok(found),
        None => Err(no_such_program(program, &Programs::of(home).names()?)),
    }
}

/// As [`saved`], but a name alone stands for the version in use, which may not be the latest.
pub fn in_use(
    home: &Home,
    program: &str,
    workspace: Option<&Path>,
    consent: &Consent,
) -> Result<Program> {
    match Versions::find(home, program)? {
        Some(versions) => Ok(surveyed(Some(home), versions.in_use(workspace, consent)?.1)),
        None => saved(home, program),
    }
}

fn find_saved(home: &Home, program: &str) -> Result<Option<Program>> {
    let (name, number) = split_version(program);
    let programs = Programs::of(home);
    let Some(saved) = programs.find(name)? else { return Ok(Program::built_in(program)) };
    let version = match number {
        Some(number) => saved.numbered(number)?,
        None => saved.latest()?,
    };
    Ok(Some(surveyed(Some(home), programs.read(&saved, version)?)))
}

fn no_such_program(program: &str, saved: &[String]) -> Error {
    let mut known: Vec<&str> = BUILT_IN.iter().map(|built_in| built_in.name).collect();
    known.extend(saved.iter().map(String::as_str));
    known.truncate(MOST_SUGGESTED);
    let (name, _) = split_version(program);
    let message = format!("no program is called `{}`", shorten(program, 200));
    Error::new(ErrorKind::NotFound, message).with_help(suggest(name, &known))
}

/// The name of every saved and built-in program.
pub fn names(home: &Home) -> Result<BTreeSet<String>> {
    let mut names = BTreeSet::from_iter(Programs::of(home).names()?);
    names.extend(BUILT_IN.iter().map(|built_in| built_in.name.to_owned()));
    Ok(names)
}

/// The program of this name in `dir/.subharness`, or else in the current folder.
pub fn local(name: &str, dir: &Path) -> Option<PathBuf> {
    if !is_plain_name(name) {
        return None;
    }
    let mut places = Vec::new();
    for ending in ["", ".wasm", ".py", ".js", ".mjs", ".cjs", ".ts", ".mts", ".sh", ".toml"] {
        places.push(dir.join(".subharness").join(format!("{name}{ending}")));
    }
    places.push(name.into());
    places.into_iter().find(|path| path.is_file() || manifest_in(path).is_ok())
}

pub fn mender() -> Result<Program> {
    Program::from_bytes("the mender", MENDER)
}

pub fn generalist(settings: &Settings) -> Result<Program> {
    match &settings.generalist {
        Some(file) => Program::read(file),
        None => Program::from_bytes("the generalist", GENERALIST),
    }
}
