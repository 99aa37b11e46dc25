//! Finding the suites by the files that mark each kind of project.

use super::package_script::{TestScript, read_package};
use super::python::{PYTHON_PROJECT_FILES, PythonFinder};
use super::suite::{Runner, Suite};
use crate::capabilities::files::drafts::Overlay;
use crate::capabilities::test_runs::file_kinds::{file_name, is_javascript};
use crate::capabilities::test_runs::read::read_text;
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

/// `paths` are those of the files that are not ignored.
pub fn find(files: &Overlay, paths: &BTreeSet<PathBuf>) -> Vec<Suite> {
    let paths = paths.iter().map(PathBuf::as_path).filter(|path| may_mark_project(path));
    let finder = Finder { files, paths: paths.collect() };
    let cargo = finder.cargo();
    let others = [finder.go(), finder.javascript()].concat();
    let python = PythonFinder {
        files,
        paths: &finder.paths,
        projects: finder.projects_with(&PYTHON_PROJECT_FILES),
        has_other_suites: !cargo.is_empty() || !others.is_empty(),
    };
    [cargo, python.suites(), others].concat()
}

pub fn may_mark_project(file: &Path) -> bool {
    let Some(path) = file.to_str() else { return false };
    let Some((folder, _)) = path.rsplit_once('/') else { return true };
    !folder.split('/').any(|name| NOT_PROJECTS.contains(&name) || name.starts_with('.'))
}

struct Finder<'a> {
    files: &'a Overlay,
    paths: BTreeSet<&'a Path>,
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
        for file in &self.paths {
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
            let text = read_text(self.files, &folder.join("Cargo.toml")).unwrap_or_default();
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

    fn go(&self) -> Vec<Suite> {
        let modules = self.projects_with(&["go.mod"]).into_iter();
        modules.map(|folder| Suite { folder: folder.into(), runner: Runner::Go }).collect()
    }

    fn javascript(&self) -> Vec<Suite> {
        let packages = self.projects_with(&["package.json"]);
        let mut suites: Vec<Suite> = Vec::new();
        for folder in &packages {
            let has_members =
                packages.iter().any(|inner| inner != folder && inner.starts_with(folder));
            let is_in_outer_suite = suites.iter().any(|outer| folder.starts_with(&outer.folder));
            let runner = match TestScript::of(self.files, folder) {
                // The members are found by themselves.
                Some(script) if has_members && script.only_hands_on() => None,
                Some(script) => Some(script.runner()),
                None if has_members || is_in_outer_suite => None,
                None => self.infer_runner(folder),
            };
            if let Some(runner) = runner {
                suites.push(Suite { folder: folder.into(), runner });
            }
        }
        if suites.is_empty() && self.has_node_tests(Path::new("")) {
            suites.push(Suite { folder: PathBuf::new(), runner: Runner::Node {} });
        }
        suites
    }

    /// The runner of a package with no `test` script.
    fn infer_runner(&self, folder: &Path) -> Option<Runner> {
        let package = read_package(self.files, folder);
        for runner in [Runner::Vitest {}, Runner::Jest {}, Runner::Mocha {}, Runner::Ava {}] {
            if depends_on(&package, runner.name()) || package[runner.name()].is_object() {
                return Some(runner);
            }
        }
        self.has_node_tests(folder).then_some(Runner::Node {})
    }

    fn has_node_tests(&self, folder: &Path) -> bool {
        self.paths.iter().any(|file| file.starts_with(folder) && self.is_node_test(file))
    }

    fn is_node_test(&self, file: &Path) -> bool {
        let path = file.to_string_lossy();
        path.contains("test")
            && is_javascript(&path)
            && read_text(self.files, file).is_some_and(|text| text.contains("node:test"))
    }
}

/// A project inside a test folder is a fixture.
fn is_fixture(project: &Path) -> bool {
    let Some(above) = project.parent() else { return false };
    above.iter().any(|name| name == "tests" || name == "test")
}

fn depends_on(package: &Value, name: &str) -> bool {
    !package["devDependencies"][name].is_null() || !package["dependencies"][name].is_null()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::capabilities::test_runs::fixture::Project;
    use crate::capabilities::test_runs::plan::Discovery;

    fn plan_of(files: &[(&str, &str)]) -> Vec<Suite> {
        find(&Project::with(files).files, &files.iter().map(|(path, _)| path.into()).collect())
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
    }

    #[test]
    fn a_script_that_is_named_like_a_test_makes_no_suite_beside_another_languages() {
        let script = ("scripts/test_connection.py", "def test_connection(): pass");
        let test = ("tests/test_api.py", "def test_api(): pass");

        assert_eq!(names(&plan_of(&[("go.mod", ""), script])), ["go test"]);
        assert_eq!(names(&plan_of(&[("go.mod", ""), test])), ["pytest", "go test"]);
        assert_eq!(names(&plan_of(&[script])), ["pytest"]);
    }

    #[test]
    fn python_tests_get_the_runner_that_they_are_written_for() {
        let case = ("tests/test_a.py", "class A(TestCase):\n    def test_a(self): pass");
        let runner_beside = |other| plan_of(&[case, other]).remove(0).runner;
        let unittest = |start: &str| {
            Runner::Unittest(vec![Discovery { start: start.into(), pattern: "test*.py".into() }])
        };

        assert_eq!(runner_beside(("README", "")), unittest("tests"));
        assert_eq!(runner_beside(("tests/__init__.py", "")), unittest(""));
        assert_eq!(runner_beside(("manage.py", "import django")), Runner::Django);
        assert_eq!(runner_beside(("requirements-dev.txt", "pytest")).name(), "pytest");
        assert_eq!(runner_beside(("tests/test_b.py", "def test_b(): pass")).name(), "pytest");
    }
}
