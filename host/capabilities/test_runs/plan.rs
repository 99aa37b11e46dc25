//! Finding a workspace's test suites, before any guest has run.

use super::snapshot::{Snapshot, read_text};
use crate::capabilities::files::workspace::Workspace;
use serde::{Deserialize, Serialize};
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
const PYTHON_PROJECT: [&str; 6] =
    ["pytest.ini", "pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg", "setup.py"];

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Runner {
    Cargo,
    /// With the nested projects that have runs of their own.
    Pytest {
        leave_out: Vec<PathBuf>,
    },
    Go,
    Jest(Script),
    Vitest(Script),
    Node(Script),
    /// The operator's command, which writes JUnit XML.
    Junit(String),
    /// A `test` script that the host cannot read the results of. It stands in the way of a pass.
    Unknown(String),
}

/// What a package's `test` script gives its runner, as shell words.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Script {
    pub variables: String,
    pub arguments: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Suite {
    pub folder: PathBuf,
    pub runner: Runner,
}

impl std::fmt::Display for Suite {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match &self.runner {
            Runner::Cargo => "cargo test",
            Runner::Pytest { .. } => "pytest",
            Runner::Go => "go test",
            Runner::Jest(_) => "jest",
            Runner::Vitest(_) => "vitest",
            Runner::Node(_) => "node --test",
            Runner::Junit(command) | Runner::Unknown(command) => command,
        })?;
        if self.folder.as_os_str().is_empty() {
            Ok(())
        } else {
            write!(f, " in {}", self.folder.display())
        }
    }
}

struct Finder<'a> {
    workspace: &'a Workspace,
    files: Vec<&'a Path>,
}

pub fn find(workspace: &Workspace, snapshot: &Snapshot) -> Vec<Suite> {
    let is_material = |path: &Path| {
        path.iter()
            .filter_map(|name| name.to_str())
            .any(|name| NOT_PROJECTS.contains(&name) || name.starts_with('.'))
    };
    let files = snapshot
        .files
        .iter()
        .map(|item| &*item.path)
        .filter(|path| path.to_str().is_some() && !path.parent().is_some_and(is_material));
    let finder = Finder { workspace, files: files.collect() };
    let go = finder
        .folders_with(&["go.mod"])
        .into_iter()
        .map(|folder| Suite { folder: folder.into(), runner: Runner::Go });
    finder.cargo().into_iter().chain(finder.pytest()).chain(go).chain(finder.javascript()).collect()
}

fn name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

impl Finder<'_> {
    /// Outermost first. A project inside a test folder is a fixture.
    fn folders_with(&self, markers: &[&str]) -> BTreeSet<&Path> {
        let folders = self
            .files
            .iter()
            .filter(|path| markers.contains(&name(path)))
            .filter_map(|path| path.parent());
        folders
            .filter(|folder| {
                !folder
                    .parent()
                    .is_some_and(|above| above.iter().any(|name| name == "tests" || name == "test"))
            })
            .collect()
    }

    fn cargo(&self) -> Vec<Suite> {
        let (mut suites, mut workspaces) = (Vec::new(), Vec::<(&Path, Vec<PathBuf>)>::new());
        for folder in self.folders_with(&["Cargo.toml"]) {
            let manifest = read_text(self.workspace, &folder.join("Cargo.toml"))
                .and_then(|text| text.parse::<toml::Table>().ok())
                .unwrap_or_default();
            let is_member = workspaces.iter().any(|(root, excluded)| {
                folder.starts_with(root) && !excluded.iter().any(|path| folder.starts_with(path))
            });
            if let Some(workspace) = manifest.get("workspace") {
                let excluded =
                    workspace.get("exclude").and_then(|list| list.as_array()).into_iter().flatten();
                workspaces.push((
                    folder,
                    excluded.filter_map(|path| Some(folder.join(path.as_str()?))).collect(),
                ));
            } else if is_member {
                continue;
            }
            suites.push(Suite { folder: folder.into(), runner: Runner::Cargo });
        }
        suites
    }

    fn pytest(&self) -> Vec<Suite> {
        let projects = self.folders_with(&PYTHON_PROJECT);
        let is_test = |name: &str| {
            name.ends_with(".py")
                && (name.starts_with("test_")
                    || name.ends_with("_test.py")
                    || name == "conftest.py")
        };
        let nearest = |file: &Path| {
            projects
                .iter()
                .rfind(|folder| file.starts_with(folder))
                .copied()
                .unwrap_or(Path::new(""))
        };
        let mut folders: BTreeSet<&Path> = self
            .files
            .iter()
            .filter(|path| is_test(name(path)))
            .map(|file| nearest(file))
            .collect();
        // A project that configures pytest may call its test files anything.
        let configures = |file: &Path| {
            name(file).starts_with("pytest.")
                || read_text(self.workspace, file).is_some_and(|text| {
                    ["[tool.pytest", "[pytest]", "[tool:pytest]"]
                        .iter()
                        .any(|table| text.contains(table))
                })
        };
        let configured = self
            .files
            .iter()
            .filter(|file| PYTHON_PROJECT.contains(&name(file)) && configures(file));
        folders.extend(
            configured.filter_map(|file| file.parent()).filter(|folder| projects.contains(folder)),
        );
        let nested = |folder: &Path| {
            folders
                .iter()
                .filter_map(|inner| inner.strip_prefix(folder).ok())
                .filter(|rest| *rest != Path::new(""))
                .map(Path::to_owned)
                .collect()
        };
        folders
            .iter()
            .map(|folder| Suite {
                folder: folder.into(),
                runner: Runner::Pytest { leave_out: nested(folder) },
            })
            .collect()
    }

    fn javascript(&self) -> Vec<Suite> {
        let packages = self.folders_with(&["package.json"]);
        let mut suites: Vec<Suite> = Vec::new();
        for folder in &packages {
            let text = read_text(self.workspace, &folder.join("package.json")).unwrap_or_default();
            let package: Value =
                crate::rules::json::parse("package.json", text.trim_start_matches('\u{feff}'))
                    .unwrap_or_default();
            let script = expand(&package["scripts"], "test", 0);
            let depends = |on: &str| {
                !package["devDependencies"][on].is_null() || !package["dependencies"][on].is_null()
            };
            let has_members =
                packages.iter().any(|inner| inner != folder && inner.starts_with(folder));
            let is_covered = suites.iter().any(|outer| folder.starts_with(&outer.folder));
            let runner = match script.rsplit("&&").find_map(runner_in) {
                Some(runner) => runner,
                // Such a script hands on to the members, which are found by themselves.
                None if has_members || (is_covered && script.is_empty()) => continue,
                None if depends("vitest") => Runner::Vitest(Script::default()),
                None if depends("jest") || package["jest"].is_object() => {
                    Runner::Jest(Script::default())
                }
                None if !script.is_empty() && !script.contains("no test specified") => {
                    Runner::Unknown(script)
                }
                None if self.has_node_tests(folder) => Runner::Node(Script::default()),
                None => continue,
            };
            suites.push(Suite { folder: folder.into(), runner });
        }
        if suites.is_empty() && self.has_node_tests(Path::new("")) {
            suites.push(Suite { folder: PathBuf::new(), runner: Runner::Node(Script::default()) });
        }
        suites
    }

    fn has_node_tests(&self, folder: &Path) -> bool {
        let named = |path: &str| path.contains("test") && super::guarded::is_javascript(path);
        let mut candidates = self
            .files
            .iter()
            .filter(|path| path.starts_with(folder) && named(&path.to_string_lossy()));
        candidates.any(|path| {
            read_text(self.workspace, path).is_some_and(|text| text.contains("node:test"))
        })
    }
}

/// A package script with the scripts that it calls written out.
fn expand(scripts: &Value, name: &str, depth: usize) -> String {
    let steps =
        scripts[name].as_str().unwrap_or_default().split("&&").take(8).map(|step| {
            match step.split_whitespace().collect::<Vec<_>>()[..] {
                ["npm" | "pnpm" | "yarn", "run", other] | ["pnpm" | "yarn", other]
                    if depth < 2 && scripts[other].is_string() =>
                {
                    expand(scripts, other, depth + 1)
                }
                _ => step.trim().to_owned(),
            }
        });
    steps.collect::<Vec<_>>().join(" && ")
}

fn runner_in(step: &str) -> Option<Runner> {
    let words: Vec<&str> =
        step.split_whitespace().take_while(|word| !word.contains(['|', ';', '>', '&'])).collect();
    let is = |word: &str, tool: &str| Path::new(word).file_stem().is_some_and(|stem| stem == tool);
    let script = |at: usize| {
        let variables = words[..at]
            .iter()
            .filter(|word| word.contains('=') && !word.starts_with('-'))
            .map(|word| word.to_string());
        let flags = words[..at]
            .contains(&"--experimental-vm-modules")
            .then(|| "NODE_OPTIONS=--experimental-vm-modules".to_owned());
        // The host chooses the reporter, and wants one run with no coverage files.
        let is_ours = |word: &str| {
            ["--watch", "--coverage", "--reporter", "--test-reporter", "--outputFile"]
                .iter()
                .any(|flag| word.starts_with(flag))
        };
        let takes_value = |word: &str| {
            is_ours(word)
                && !word.contains('=')
                && (word.contains("reporter") || word.contains("File"))
        };
        let kept = (at + 1..words.len()).filter(|&i| {
            let is_subcommand = i == at + 1 && matches!(words[i], "run" | "watch");
            !(is_ours(words[i]) || takes_value(words[i - 1]) || is_subcommand)
        });
        Script {
            variables: variables.chain(flags).collect::<Vec<_>>().join(" "),
            arguments: kept.map(|i| words[i]).collect::<Vec<_>>().join(" "),
        }
    };
    let find =
        |tool: &str| words.iter().position(|word| is(word, tool)).filter(|_| words[0] != "echo");
    let node = find("node").filter(|_| words.contains(&"--test"));
    find("vitest")
        .map(|at| Runner::Vitest(script(at)))
        .or(find("jest").map(|at| Runner::Jest(script(at))))
        .or(node.map(|at| Runner::Node(script(at))))
}
