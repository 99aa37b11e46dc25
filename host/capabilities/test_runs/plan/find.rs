//! Finding the suites by the files that mark each kind of project.

use super::package_script;
use super::suite::{Invocation, Runner, Suite};
use crate::capabilities::files::workspace::Workspace;
use crate::capabilities::test_runs::file_kinds::is_javascript;
use crate::capabilities::test_runs::read::{read_bytes, read_text};
use crate::capabilities::test_runs::snapshot::Snapshot;
use crate::rules::json;
use serde_json::Value;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// A project in one of these is material for another project's tests or docs.
const NOT_PROJECTS: [&str; 11] = [
    "testdata",
    "fixtures",
    "__fixtures__",
    "vendor",
    "third_party",
    "examples",
    "templates",
    "fuzz",
    "benches",
    "benchmarks",
    "docs",
];
const PYTHON_PROJECT_FILES: [&str; 6] =
    ["pytest.ini", "pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg", "setup.py"];
const PYTEST_TABLES: [&str; 3] = ["[tool.pytest", "[pytest]", "[tool:pytest]"];
/// Part of the `test` script that `npm init` writes.
const NPM_PLACEHOLDER: &str = "no test specified";

pub fn find(workspace: &Workspace, snapshot: &Snapshot) -> Vec<Suite> {
    let paths = snapshot.files.iter().map(|item| item.path.as_path());
    let finder = Finder { workspace, files: paths.filter(|path| may_mark_project(path)).collect() };
    [finder.cargo(), finder.pytest(), finder.go(), finder.javascript()].concat()
}

fn may_mark_project(file: &Path) -> bool {
    let Some(path) = file.to_str() else { return false };
    let Some((folder, _)) = path.rsplit_once('/') else { return true };
    !folder.split('/').any(|name| NOT_PROJECTS.contains(&name) || name.starts_with('.'))
}

struct Finder<'a> {
    workspace: &'a Workspace,
    files: Vec<&'a Path>,
}

/// A Cargo workspace, whose one run covers its members.
struct CargoWorkspace<'a> {
    root: &'a Path,
    excluded: Vec<PathBuf>,
}

impl<'a> CargoWorkspace<'a> {
    /// `table` is the `workspace` table of the manifest in `root`.
    fn new(root: &'a Path, table: &toml::Value) -> Self {
        let mut excluded = Vec::new();
        if let Some(paths) = table.get("exclude").and_then(toml::Value::as_array) {
            excluded
                .extend(paths.iter().filter_map(toml::Value::as_str).map(|path| root.join(path)));
        }
        Self { root, excluded }
    }

    fn covers(&self, folder: &Path) -> bool {
        folder.starts_with(self.root) && !self.excluded.iter().any(|path| folder.starts_with(path))
    }
}

impl Finder<'_> {
    /// The folders that hold a file of one of these names, outermost first.
    fn projects_with(&self, markers: &[&str]) -> BTreeSet<&Path> {
        let mut projects = BTreeSet::new();
        for file in &self.files {
            if markers.contains(&file_name(file))
                && let Some(folder) = file.parent()
                && !is_fixture(folder)
            {
                projects.insert(folder);
            }
        }
        projects
    }

    fn cargo(&self) -> Vec<Suite> {
        let mut suites = Vec::new();
        let mut workspaces: Vec<CargoWorkspace<'_>> = Vec::new();
        for folder in self.projects_with(&["Cargo.toml"]) {
            let text = read_text(self.workspace, &folder.join("Cargo.toml")).unwrap_or_default();
            let manifest: toml::Table = text.parse().unwrap_or_default();
            if let Some(table) = manifest.get("workspace") {
                workspaces.push(CargoWorkspace::new(folder, table));
            } else if workspaces.iter().any(|workspace| workspace.covers(folder)) {
                continue;
            }
            suites.push(Suite { folder: folder.into(), runner: Runner::Cargo });
        }
        suites
    }

    fn pytest(&self) -> Vec<Suite> {
        let folders = self.pytest_folders();
        let mut suites = Vec::new();
        for folder in &folders {
            let mut leave_out = Vec::new();
            for other in &folders {
                if other != folder
                    && let Ok(nested) = other.strip_prefix(folder)
                {
                    leave_out.push(nested.to_owned());
                }
            }
            suites.push(Suite { folder: folder.into(), runner: Runner::Pytest { leave_out } });
        }
        suites
    }

    /// The Python projects that have tests. Tests outside any project run from the workspace.
    fn pytest_folders(&self) -> BTreeSet<&Path> {
        let projects = self.projects_with(&PYTHON_PROJECT_FILES);
        let mut folders = BTreeSet::new();
        for file in &self.files {
            let name = file_name(file);
            if is_pytest_file(name) {
                let nearest = projects.iter().rfind(|project| file.starts_with(project));
                folders.insert(nearest.copied().unwrap_or(Path::new("")));
            }
            // A project that configures pytest may call its test files anything.
            if PYTHON_PROJECT_FILES.contains(&name)
                && let Some(folder) = file.parent()
                && projects.contains(folder)
                && self.configures_pytest(file)
            {
                folders.insert(folder);
            }
        }
        folders
    }

    fn configures_pytest(&self, file: &Path) -> bool {
        if file_name(file).starts_with("pytest.") {
            return true;
        }
        let text = read_text(self.workspace, file).unwrap_or_default();
        PYTEST_TABLES.iter().any(|table| text.contains(table))
    }

    fn go(&self) -> Vec<Suite> {
        let modules = self.projects_with(&["go.mod"]).into_iter();
        modules.map(|folder| Suite { folder: folder.into(), runner: Runner::Go }).collect()
    }

    fn javascript(&self) -> Vec<Suite> {
        let packages = self.projects_with(&["package.json"]);
        let mut suites: Vec<Suite> = Vec::new();
        for folder in &packages {
            let package = self.read_package(folder);
            let script = package_script::test_script(&package);
            if let Some(runner) = package_script::runner_in(&script) {
                suites.push(Suite { folder: folder.into(), runner });
                continue;
            }
            // A script with no runner hands on to the members, which are found by themselves.
            let has_members =
                packages.iter().any(|inner| inner != folder && inner.starts_with(folder));
            let is_in_outer_suite = suites.iter().any(|outer| folder.starts_with(&outer.folder));
            if has_members || (is_in_outer_suite && script.is_empty()) {
                continue;
            }
            if let Some(runner) = self.infer_runner(folder, &package, script) {
                suites.push(Suite { folder: folder.into(), runner });
            }
        }
        if suites.is_empty() && self.has_node_tests(Path::new("")) {
            let runner = Runner::Node(Invocation::default());
            suites.push(Suite { folder: PathBuf::new(), runner });
        }
        suites
    }

    /// A `package.json` that cannot be read counts as empty.
    fn read_package(&self, folder: &Path) -> Value {
        let bytes = read_bytes(self.workspace, &folder.join("package.json")).unwrap_or_default();
        let (text, _) = encoding_rs::UTF_8.decode_with_bom_removal(&bytes);
        json::parse("package.json", &text).unwrap_or_default()
    }

    /// The runner of a package whose `test` script names none that the host knows.
    fn infer_runner(&self, folder: &Path, package: &Value, script: String) -> Option<Runner> {
        if depends_on(package, "vitest") {
            Some(Runner::Vitest(Invocation::default()))
        } else if depends_on(package, "jest") || package["jest"].is_object() {
            Some(Runner::Jest(Invocation::default()))
        } else if !script.is_empty() && !script.contains(NPM_PLACEHOLDER) {
            Some(Runner::Unknown(script))
        } else if self.has_node_tests(folder) {
            Some(Runner::Node(Invocation::default()))
        } else {
            None
        }
    }

    fn has_node_tests(&self, folder: &Path) -> bool {
        self.files.iter().any(|file| file.starts_with(folder) && self.is_node_test(file))
    }

    fn is_node_test(&self, file: &Path) -> bool {
        let path = file.to_string_lossy();
        path.contains("test")
            && is_javascript(&path)
            && read_text(self.workspace, file).is_some_and(|text| text.contains("node:test"))
    }
}

fn file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// A project inside a test folder is a fixture.
fn is_fixture(project: &Path) -> bool {
    let Some(above) = project.parent() else { return false };
    above.iter().any(|name| name == "tests" || name == "test")
}

fn is_pytest_file(name: &str) -> bool {
    let has_test_prefix = name.starts_with("test_") && name.ends_with(".py");
    has_test_prefix || name.ends_with("_test.py") || name == "conftest.py"
}

fn depends_on(package: &Value, name: &str) -> bool {
    !package["devDependencies"][name].is_null() || !package["dependencies"][name].is_null()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::capabilities::test_runs::fixture::Project;
    use crate::capabilities::test_runs::snapshot::Walk;

    fn plan_of(files: &[(&str, &str)]) -> Vec<Suite> {
        let project = Project::with(files);
        let workspace = &project.workspace;
        let walk = Walk { workspace, frozen: None, with_ignored: false, wanted: &|| true };
        find(workspace, &walk.take().unwrap())
    }

    fn names(plan: &[Suite]) -> Vec<String> {
        plan.iter().map(Suite::to_string).collect()
    }

    #[test]
    fn a_cargo_workspace_covers_its_members_and_not_what_it_excludes() {
        let plan = plan_of(&[
            ("Cargo.toml", "[workspace]\nexclude = ['apart']"),
            ("member/Cargo.toml", ""),
            ("apart/Cargo.toml", ""),
        ]);

        assert_eq!(names(&plan), ["cargo test", "cargo test in apart"]);
    }

    #[test]
    fn examples_fixtures_and_hidden_folders_are_not_projects() {
        let plan = plan_of(&[
            ("examples/a/go.mod", ""),
            ("tests/a/go.mod", ""),
            (".cache/go.mod", ""),
            ("server/go.mod", ""),
        ]);

        assert_eq!(names(&plan), ["go test in server"]);
    }

    #[test]
    fn a_nested_python_project_runs_by_itself_if_it_has_tests() {
        let plan = plan_of(&[
            ("test_a.py", ""),
            ("tested/pyproject.toml", "[tool.pytest.ini_options]"),
            ("untested/pyproject.toml", ""),
        ]);

        assert_eq!(names(&plan), ["pytest", "pytest in tested"]);
        assert_eq!(plan[0].runner, Runner::Pytest { leave_out: vec!["tested".into()] });
    }

    #[test]
    fn each_member_of_a_package_gets_the_runner_that_it_names_or_needs() {
        let plan = plan_of(&[
            ("package.json", r#"{"scripts": {"test": "turbo test"}}"#),
            ("a/package.json", "\u{feff}{\"scripts\": {\"test\": \"jest\"}}"),
            ("b/package.json", r#"{"devDependencies": {"vitest": "3"}}"#),
            ("c/package.json", r#"{"scripts": {"test": "mocha"}}"#),
            ("d/package.json", "{}"),
            ("d/a.test.js", "import 'node:test'"),
            ("e/package.json", r#"{"scripts": {"test": "echo no test specified && exit 1"}}"#),
        ]);

        assert_eq!(names(&plan), ["jest in a", "vitest in b", "mocha in c", "node --test in d"]);
        assert_eq!(plan[2].runner, Runner::Unknown("mocha".into()));
    }
}
