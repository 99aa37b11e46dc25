//! Reading the files that lie around a script and belong to it.

use crate::rules::error::{Error, Result};
use crate::rules::path::is_secret;
use crate::rules::program::{Program, script_source};
use crate::rules::python::{self, SourceFolder};
use crate::rules::script::Script;
use crate::rules::text;
use crate::system::disk;
use std::path::{Path, PathBuf};

/// The script in `file`, with its siblings, and the versions in any lock file of uv's beside it.
/// It may import from above its own folder only within the workspace.
pub fn complete(program: Program, file: &Path, workspace: Option<&Path>) -> Result<Program> {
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
    bundle.siblings = python::find_siblings(&script, survey, program.is_main(), &files)?;
    for sibling in &mut bundle.siblings {
        // `../tools/a.py` lies beside a script in `tools`.
        let own_folder = format!("../{}/", files.folder.file_name().unwrap_or_default().display());
        if let Some(file) = sibling.file.strip_prefix(&own_folder) {
            sibling.file = file.to_owned();
        }
    }
    let uv_lock = file.with_added_extension("lock");
    if !bundle.wanted.requirements.is_empty() && uv_lock.is_file() {
        let name = &uv_lock.display().to_string();
        let text = text::decode(name, &disk::read_up_to(&uv_lock, Script::LARGEST)?)?;
        bundle.wanted.constraints.extend(python::locked_versions(name, &text)?);
    }
    if bundle == program.outline().bundle {
        return Ok(program.found_at(&origin));
    }
    Ok(program.with_bundle(&bundle)?.found_at(&origin))
}

pub fn holds_the_users_home(root: &Path) -> bool {
    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
    root == Path::new("/") || home.is_some_and(|home| home.starts_with(root))
}

struct Around {
    folder: PathBuf,
    /// Nothing outside this folder is read.
    top: PathBuf,
}

impl Around {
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

    fn read(&self, path: &str) -> Result<Option<String>> {
        let Some(real) = self.locate(path) else { return Ok(None) };
        if !real.is_file() || real.extension().is_none_or(|extension| extension != "py") {
            return Ok(None);
        }
        script_source(path, &disk::read_up_to(&real, Script::LARGEST)?).map(Some)
    }
}
