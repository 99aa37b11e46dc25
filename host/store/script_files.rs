//! Reading the files that lie around a script and belong to it.

use super::home::Home;
use super::home::holds_the_users_home;
use super::surveys;
use crate::rules::bundle::{Bundle, SourceFolder};
use crate::rules::error::{Error, Result};
use crate::rules::javascript::{self, Found, PackageFile};
use crate::rules::path::is_secret;
use crate::rules::program::{Program, script_source};
use crate::rules::python;
use crate::rules::requirement::Requirement;
use crate::rules::script::Script;
use crate::rules::shell_script;
use crate::rules::survey::Survey;
use crate::rules::text;
use crate::system::disk;
use std::path::{Path, PathBuf};

const LARGEST_NPM_LOCK: usize = 16 << 20;

/// The script in `file`, with its siblings, and the packages and versions that files near it name.
/// It may import from above its own folder only within the workspace.
pub fn complete(
    program: Program,
    file: &Path,
    workspace: Option<&Path>,
    home: Option<&Home>,
) -> Result<Program> {
    let program = surveys::surveyed(home, program);
    let Some((script, survey)) = program.script().zip(program.survey()) else { return Ok(program) };
    let origin = file.canonicalize().map_err(Error::io("read", file))?;
    let folder = origin.parent().unwrap_or(&origin).to_owned();
    let mut top = folder.clone();
    if let Some(Ok(workspace)) = workspace.map(Path::canonicalize)
        && folder.starts_with(&workspace)
        && !holds_the_users_home(&workspace)
    {
        top = workspace;
    }

    let mut bundle = program.outline().bundle.clone();
    let files = Around { folder, top };
    match survey {
        Survey::Python(survey) => {
            bundle.siblings = python::find_siblings(&script, survey, program.is_main(), &files)?;
            add_uv_versions(&mut bundle, file)?;
            for sibling in &mut bundle.siblings {
                sibling.file = files.shortest_path(&sibling.file);
            }
        }
        Survey::JavaScript(survey) => {
            let survey_of = |file: &str, source: &str| surveys::survey(home, file, source);
            let found = javascript::find_siblings(&script, survey, &files, survey_of)?;
            bundle.wanted.requirements.extend(npm_packages(&program, &found, &files)?);
            bundle.siblings = found.siblings;
        }
        Survey::Shell => {
            let shortest = |path: &str| files.shortest_path(path);
            bundle.siblings = shell_script::find_siblings(&script, &files, shortest)?;
        }
    }
    if bundle == program.outline().bundle {
        return Ok(program.found_at(&origin));
    }
    Ok(program.with_bundle(&bundle)?.found_at(&origin))
}

fn add_uv_versions(bundle: &mut Bundle, script_file: &Path) -> Result<()> {
    let uv_lock = script_file.with_added_extension("lock");
    if !bundle.wanted.requirements.is_empty() && uv_lock.is_file() {
        let (name, text) = read_text(&uv_lock, Script::LARGEST)?;
        bundle.wanted.constraints.extend(python::locked_versions(&name, &text)?);
    }
    Ok(())
}

/// Those that `npm:` specifiers name, and those that it imports of the nearest `package.json` that
/// declares them.
fn npm_packages(program: &Program, found: &Found, files: &Around) -> Result<Vec<Requirement>> {
    let mut packages = Vec::from_iter(found.requirements.iter().cloned());
    let mut missing = found.bare_names.clone();
    for package in program.packages().iter().chain(&packages) {
        missing.remove(&package.name());
    }
    for folder in files.folder.ancestors().take_while(|folder| folder.starts_with(&files.top)) {
        if missing.is_empty() || !folder.join("package.json").is_file() {
            continue;
        }
        let declared = read_package_file(folder)?;
        for name in missing.clone() {
            if let Some(package) = declared.requirement(&name)? {
                missing.remove(&name);
                packages.push(package);
            }
        }
    }
    if packages.len() > Requirement::MOST {
        let message =
            format!("{} imports more than {} packages", program.name(), Requirement::MOST);
        return Err(Error::invalid(message).with_help("make it a project with `subharness new`"));
    }
    Ok(packages)
}

fn read_package_file(folder: &Path) -> Result<PackageFile> {
    let (name, text) = read_text(&folder.join("package.json"), Script::LARGEST)?;
    let lock_file = folder.join("package-lock.json");
    if !lock_file.is_file() {
        return PackageFile::parse((&name, &text), None);
    }
    let (lock_name, lock_text) = read_text(&lock_file, LARGEST_NPM_LOCK)?;
    PackageFile::parse((&name, &text), Some((&lock_name, &lock_text)))
}

/// Gives the name that an error calls it, and its text.
fn read_text(file: &Path, largest: usize) -> Result<(String, String)> {
    let name = file.display().to_string();
    let text = text::decode(&name, &disk::read_up_to(file, largest)?)?;
    Ok((name, text))
}

struct Around {
    folder: PathBuf,
    /// Nothing outside this folder is read.
    top: PathBuf,
}

impl Around {
    /// `../tools/a.py` lies beside a script in `tools`.
    fn shortest_path(&self, path: &str) -> String {
        let own_folder = format!("../{}/", self.folder.file_name().unwrap_or_default().display());
        path.strip_prefix(&own_folder).unwrap_or(path).to_owned()
    }

    /// A sibling reaches the guest with no entry, so no link may bring in any other kind of file.
    fn locate(&self, path: &str) -> Option<PathBuf> {
        let named = self.folder.join(path);
        // Most imports are no siblings, and this costs less than resolving the path.
        if !named.exists() {
            return None;
        }
        let real = named.canonicalize().ok()?;
        // A link cannot pass a distant file off as a near one, which needs no consent.
        let top = if path.starts_with("../") { &self.top } else { &self.folder };
        let below = real.strip_prefix(top).ok()?.to_str()?;
        if below.split('/').any(is_secret) { None } else { Some(real) }
    }
}

impl SourceFolder for Around {
    fn is_folder(&self, path: &str) -> bool {
        self.locate(path).is_some_and(|real| real.is_dir())
    }

    fn read(&self, path: &str, extensions: &[&str]) -> Result<Option<String>> {
        let Some(real) = self.locate(path) else { return Ok(None) };
        // Consent to data goes by its name, so no link may lead to any, near the script.
        let is_data = real.extension().is_some_and(|extension| extension == "json");
        let is_as_named = !is_data || path.starts_with("../") || real == self.folder.join(path);
        let is_wanted =
            extensions.iter().any(|wanted| real.extension().is_some_and(|own| own == *wanted));
        if !real.is_file() || !is_as_named || !is_wanted {
            return Ok(None);
        }
        script_source(path, &disk::read_up_to(&real, Script::LARGEST)?).map(Some)
    }
}
