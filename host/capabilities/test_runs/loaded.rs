//! Whether the code that the tests loaded is the code that a pass would name.

use super::draft::TestDraft;
use super::file_kinds::{extension, installed_folder, is_code, is_javascript, is_test_path};
use super::plan::read_package;
use super::read::work_path;
use super::snapshot::Item;
use super::state::WorkspaceState;
use super::version::Version;
use crate::rules::text::some_of;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

const NATIVE_SOURCES: [&str; 9] = ["c", "h", "cc", "cpp", "cxx", "hpp", "pyx", "pxd", "rs"];
const OUTPUT_FOLDERS: [&str; 7] = ["dist", "build", "lib", "out", "cjs", "esm", "es"];
const SOURCE_FOLDERS: [&str; 3] = ["src", "source", "lib"];
const MANIFESTS: [&str; 3] = ["package.json", "pyproject.toml", "setup.py"];

pub struct Loaded<'a> {
    pub files: &'a BTreeSet<PathBuf>,
    /// The files that differ from the base's.
    pub changed: &'a BTreeSet<PathBuf>,
    pub state: &'a WorkspaceState,
    pub version: &'a Version,
    pub draft: &'a TestDraft,
}

/// What a build is made from.
#[derive(Clone, Copy, PartialEq)]
enum Language {
    Native,
    JavaScript,
    Python,
}

impl Language {
    fn of_source(path: &str) -> Option<Self> {
        match extension(path) {
            "py" => Some(Self::Python),
            end if NATIVE_SOURCES.contains(&end) => Some(Self::Native),
            _ if is_javascript(path) && !path.contains(".d.") => Some(Self::JavaScript),
            _ => None,
        }
    }

    fn of_build(path: &str) -> Option<Self> {
        if matches!(extension(path), "so" | "node" | "dylib") {
            return Some(Self::Native);
        }
        let is_output = path.split('/').any(|name| OUTPUT_FOLDERS.contains(&name));
        if is_output { Self::of_source(path) } else { None }
    }
}

impl Loaded<'_> {
    /// The changed code that no test loaded.
    pub fn left_out(&self) -> Vec<&Path> {
        let mut paths = Vec::new();
        for path in self.changed {
            let text = path.to_string_lossy();
            let is_source = Language::of_source(&text).is_some() || extension(&text) == "go";
            if is_source && !text.ends_with("_test.go") && !self.files.contains(path) {
                paths.push(path.as_path());
            }
        }
        paths
    }

    /// Why the tests may have met other code in place of the workspace's.
    pub fn doubt(&self) -> Option<String> {
        for path in self.left_out() {
            if let Some(copy) = self.installed_copy_of(path) {
                return Some(format!(
                    "the tests loaded {}, and not {}; install the package as a link to its folder",
                    copy.display(),
                    path.display()
                ));
            }
        }
        let languages = [Language::Native, Language::JavaScript, Language::Python];
        languages.into_iter().find_map(|language| self.stale_build(language))
    }

    fn installed_copy_of(&self, path: &Path) -> Option<&PathBuf> {
        let project = self.project_of(path);
        let package = read_package(&self.version.files, project);
        let inside = path.strip_prefix(project).ok()?;
        let copy = Path::new("node_modules").join(package["name"].as_str()?).join(inside);
        self.files.iter().find(|loaded| loaded.ends_with(&copy))
    }

    fn project_of<'p>(&self, path: &'p Path) -> &'p Path {
        let is_project = |folder: &&Path| {
            MANIFESTS.iter().any(|name| self.version.paths.contains(&folder.join(name)))
        };
        path.ancestors().skip(1).find(is_project).unwrap_or(Path::new(""))
    }

    /// The tests loaded an ignored build, which their command did not make, of sources that have
    /// changed since.
    fn stale_build(&self, language: Language) -> Option<String> {
        let mut builds: Vec<&Item> = Vec::new();
        for item in &self.state.snapshot.ignored {
            if !self.files.contains(&item.path) {
                continue;
            }
            let path = item.path.to_string_lossy();
            if installed_folder(&path).is_none() && Language::of_build(&path) == Some(language) {
                builds.push(item);
            }
        }
        let projects: BTreeSet<&Path> =
            builds.iter().map(|item| self.project_of(&item.path)).collect();
        for project in projects {
            let mut own = builds.clone();
            own.retain(|item| self.project_of(&item.path) == project);
            if own.iter().any(|item| self.draft.was_written(&item.path)) {
                continue;
            }
            let newest = own.iter().max_by_key(|item| item.metadata.modified)?;
            let sources = self.newer_sources(language, project, newest);
            if !sources.is_empty() {
                return Some(format!(
                    "the tests loaded {}, which is older than {}; build the project again",
                    newest.path.display(),
                    some_of(sources)
                ));
            }
        }
        None
    }

    fn newer_sources(&self, language: Language, project: &Path, build: &Item) -> Vec<String> {
        let mut sources = Vec::new();
        for item in &self.state.snapshot.files {
            // The time of modification can be set back, and the time of change cannot.
            let is_newer = item.metadata.modified > build.metadata.modified
                || (self.changed.contains(&item.path)
                    && item.metadata.changed > build.metadata.changed);
            let Ok(inside) = item.path.strip_prefix(project) else { continue };
            let text = inside.to_string_lossy();
            let may_be_built = language == Language::Native
                || SOURCE_FOLDERS.iter().any(|folder| inside.starts_with(folder))
                || item.path.file_stem() == build.path.file_stem();
            if is_newer
                && may_be_built
                && Language::of_source(&text) == Some(language)
                && !is_test_path(&text)
                && (language == Language::Native || !self.files.contains(&item.path))
            {
                sources.push(item.path.display().to_string());
            }
        }
        sources
    }

    /// The code and snapshots to which the tests' own command gave other bytes.
    pub fn rewritten(&self) -> Vec<&str> {
        let mut paths = Vec::new();
        for (path, state) in &self.state.listing {
            if !is_code(path) && extension(path) != "snap" {
                continue;
            }
            let Some(file) = self.draft.stage().open_if_written(&work_path(Path::new(path))) else {
                continue;
            };
            let mut hasher = blake3::Hasher::new();
            let hash = hasher.update_reader(file).map(|hasher| hasher.finalize().to_hex());
            if !hash.is_ok_and(|hash| hash.as_str() == state.hash) {
                paths.push(path.as_str());
            }
        }
        paths
    }
}
