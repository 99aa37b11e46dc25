//! Finding Python's suites, and which runner each is written for.

use super::suite::{Discovery, Runner, Suite};
use crate::capabilities::files::drafts::Overlay;
use crate::capabilities::test_runs::file_kinds::file_name;
use crate::capabilities::test_runs::read::read_text;
use regex::Regex;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::LazyLock;

pub const PYTHON_PROJECT_FILES: [&str; 7] = [
    "pytest.ini",
    "pytest.toml",
    "pyproject.toml",
    "tox.ini",
    "setup.cfg",
    "setup.py",
    "manage.py",
];
const PYTEST_TABLES: [&str; 3] = ["[tool.pytest", "[pytest]", "[tool:pytest]"];
/// In a project of another language, a `test_x.py` in one of these is a script to run by hand.
const SCRIPT_FOLDERS: [&str; 8] =
    ["scripts", "script", "tools", "hack", "contrib", "bin", "ci", "utils"];

static NEEDS_PYTEST: LazyLock<Regex> = LazyLock::new(|| {
    let pattern =
        r"(?m)^(async )?def test|^class Test\w*(\((object)?\))?:|^\s*(import|from) pytest\b";
    Regex::new(pattern).expect("a valid pattern")
});
static HAS_TEST_METHOD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^\s+(async )?def test\w*\(self\b").expect("a valid pattern"));

pub struct PythonFinder<'a> {
    pub files: &'a Overlay,
    /// The files that may mark a project or be a test.
    pub paths: &'a BTreeSet<&'a Path>,
    pub projects: BTreeSet<&'a Path>,
    pub has_other_suites: bool,
}

impl<'a> PythonFinder<'a> {
    pub fn suites(&self) -> Vec<Suite> {
        let tests = self.tests_by_project();
        let mut runners = BTreeMap::new();
        for (folder, tests) in &tests {
            if let Some(runner) = self.runner_of(folder, tests) {
                runners.insert(*folder, runner);
            }
        }
        let mut suites = Vec::new();
        for (folder, runner) in &runners {
            let mut runner = runner.clone();
            if let Runner::Pytest { leave_out } = &mut runner {
                for other in runners.keys() {
                    if other != folder
                        && let Ok(nested) = other.strip_prefix(folder)
                    {
                        leave_out.push(nested.to_owned());
                    }
                }
            }
            suites.push(Suite { folder: folder.into(), runner });
        }
        suites
    }

    /// Tests outside any project run from the workspace.
    fn tests_by_project(&self) -> BTreeMap<&'a Path, Vec<&'a Path>> {
        let mut tests = BTreeMap::new();
        for project in &self.projects {
            tests.insert(*project, Vec::new());
        }
        for path in self.paths {
            if is_test_file(file_name(path)) && !self.is_a_stray_script(path) {
                let nearest = self.projects.iter().rfind(|project| path.starts_with(project));
                tests.entry(nearest.copied().unwrap_or(Path::new(""))).or_default().push(*path);
            }
        }
        tests
    }

    fn is_a_stray_script(&self, path: &Path) -> bool {
        if !self.has_other_suites || file_name(path) == "conftest.py" {
            return false;
        }
        let is_in = |names: &[&str]| path.iter().any(|name| names.iter().any(|one| name == *one));
        if is_in(&["test", "tests"]) {
            return false;
        }
        let is_in_own_project =
            self.projects.iter().any(|project| *project != "" && path.starts_with(project));
        (is_in(&SCRIPT_FOLDERS) && !is_in_own_project)
            || !(self.matches(&NEEDS_PYTEST, path) || self.matches(&HAS_TEST_METHOD, path))
    }

    fn runner_of(&self, folder: &Path, tests: &[&Path]) -> Option<Runner> {
        let pytest = Some(Runner::Pytest { leave_out: Vec::new() });
        // A project that configures pytest may call its test files anything.
        if self.configures_pytest(folder) {
            return pytest;
        }
        let mut found_by_pytest = tests.to_vec();
        found_by_pytest.retain(|path| is_pytest_file(file_name(path)));
        let needs_pytest =
            |path: &&Path| file_name(path) == "conftest.py" || self.matches(&NEEDS_PYTEST, path);
        if found_by_pytest.iter().any(needs_pytest) {
            return pytest;
        }
        let mut unittests = tests.to_vec();
        unittests.retain(|path| self.matches(&HAS_TEST_METHOD, path));
        let is_django = self.text(&folder.join("manage.py")).to_lowercase().contains("django");
        if is_django && !unittests.is_empty() {
            return Some(Runner::Django);
        }
        if !found_by_pytest.is_empty() && (unittests.is_empty() || self.mentions_pytest(folder)) {
            return pytest;
        }
        if unittests.is_empty() {
            return None;
        }
        Some(Runner::Unittest(self.discoveries(folder, &unittests)))
    }

    fn configures_pytest(&self, folder: &Path) -> bool {
        PYTHON_PROJECT_FILES.iter().any(|name| {
            let file = folder.join(name);
            if !self.paths.contains(file.as_path()) {
                return false;
            }
            let text = self.text(&file);
            name.starts_with("pytest.") || PYTEST_TABLES.iter().any(|table| text.contains(table))
        })
    }

    /// Whether its manifests or its lists of requirements ask for pytest.
    fn mentions_pytest(&self, folder: &Path) -> bool {
        self.paths.iter().any(|path| {
            let name = file_name(path);
            let may_ask = PYTHON_PROJECT_FILES.contains(&name) || name.contains("requirements");
            may_ask && path.parent() == Some(folder) && self.text(path).contains("pytest")
        })
    }

    /// unittest looks only inside packages, so it starts above each outermost one that has tests.
    fn discoveries(&self, folder: &Path, tests: &[&Path]) -> Vec<Discovery> {
        let mut discoveries = BTreeSet::new();
        for path in tests {
            let mut above = path.ancestors().skip(1);
            let is_start = |start: &&Path| {
                *start == folder || !self.paths.contains(start.join("__init__.py").as_path())
            };
            let start = above.find(is_start).unwrap_or(folder);
            let pattern =
                if file_name(path).starts_with("test") { "test*.py" } else { "*_test.py" };
            let start = start.strip_prefix(folder).unwrap_or(start).to_owned();
            discoveries.insert(Discovery { start, pattern: pattern.into() });
        }
        discoveries.into_iter().collect()
    }

    fn matches(&self, pattern: &Regex, path: &Path) -> bool {
        pattern.is_match(self.text(path).trim_start_matches('\u{feff}'))
    }

    fn text(&self, path: &Path) -> String {
        read_text(self.files, path).unwrap_or_default()
    }
}

fn is_test_file(name: &str) -> bool {
    is_pytest_file(name) || (name.starts_with("test") && name.ends_with(".py"))
}

fn is_pytest_file(name: &str) -> bool {
    let has_test_prefix = name.starts_with("test_") && name.ends_with(".py");
    has_test_prefix || name.ends_with("_test.py") || name == "conftest.py"
}
