//! The plan and the tests, fixed once for a whole task.

use super::commit;
use super::fingerprint::Fingerprint;
use super::plan::{self, Runner, Suite};
use super::snapshot::{EXCLUDE_FILE, Walk};
use crate::capabilities::files::workspace::Workspace;
use crate::rules::error::{Error, Result};
use crate::rules::evidence::IgnoreRules;
use crate::rules::test_options::TestOptions;
use crate::store::settings::Settings;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

/// What every test run of a task is held to. A task stores it as `baseline.json`.
#[derive(Serialize, Deserialize)]
pub struct Baseline {
    pub rules: IgnoreRules,
    /// The commit that the tests are held to, if not to the workspace as it stood.
    pub commit: Option<String>,
    pub(super) plan: Vec<Suite>,
    #[serde(rename = "guarded")]
    pub(super) fingerprint: Fingerprint,
}

impl Baseline {
    pub fn take(
        workspace: &Workspace,
        settings: &Settings,
        options: &TestOptions,
        base: Option<&str>,
    ) -> Result<Self> {
        let unreadable = || Error::io("list the workspace", &workspace.root);
        let wanted = &|| true;
        let walk = Walk { workspace, frozen: None, with_ignored: true, wanted };
        let snapshot = walk.take().map_err(unreadable())?;

        let commit = match base {
            Some(reference) => Some(commit::resolve(&workspace.root, reference)?),
            None => None,
        };
        let fingerprint = match &commit {
            Some(commit) => commit.fingerprint()?,
            None => Fingerprint::of(workspace, &snapshot, wanted).map_err(unreadable())?,
        };
        let plan = match operators_command(workspace, settings, options) {
            Some(command) => vec![Suite { folder: PathBuf::new(), runner: Runner::Junit(command) }],
            None => plan::find(workspace, &snapshot),
        };

        let mut rules = snapshot.rules;
        // A statement cannot be part of the workspace whose digest it gives.
        if let Some(file) = &options.statement_file
            && let Ok(inside) = file.strip_prefix(&workspace.root)
        {
            let excluded = rules.entry(EXCLUDE_FILE.into()).or_default();
            *excluded += &format!("\n{}\n", pattern_for(inside));
        }
        Ok(Self { rules, commit: commit.map(|commit| commit.id), plan, fingerprint })
    }
}

/// The test command that the job names, or else the one that the settings give this workspace.
fn operators_command(
    workspace: &Workspace,
    settings: &Settings,
    options: &TestOptions,
) -> Option<String> {
    if let Some(command) = &options.command {
        return Some(command.clone());
    }
    for (folder, command) in &settings.test_commands {
        if folder.canonicalize().is_ok_and(|folder| folder == workspace.root) {
            return Some(command.clone());
        }
    }
    None
}

/// The ignore pattern that matches this path and no other.
fn pattern_for(path: &Path) -> String {
    let mut pattern = String::from("/");
    for character in path.to_string_lossy().chars() {
        if "*?[]\\ ".contains(character) {
            pattern.push('\\');
        }
        pattern.push(character);
    }
    pattern
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::capabilities::test_runs::fixture::Project;

    fn baseline(project: &Project, options: &TestOptions) -> Baseline {
        let settings = Settings::new(project.home.clone());
        Baseline::take(&project.workspace, &settings, options, None).unwrap()
    }

    #[test]
    fn a_baseline_is_stored_as_the_first_release_stored_it() {
        let project = Project::with(&[
            (".gitignore", "\u{feff}out\n"),
            ("Cargo.toml", "[package]\n"),
            ("src/lib.rs", "\u{feff}mod a;\r\n#[test] fn adds() { assert!(true) }\r\n"),
            ("web/package.json", r#"{"scripts": {"test": "TZ=UTC jest src"}}"#),
        ]);

        let stored = serde_json::to_value(baseline(&project, &TestOptions::default())).unwrap();

        let released = serde_json::json!({
            "rules": {".gitignore": "\u{feff}out\n"},
            "commit": null,
            "plan": [
                {"folder": "", "runner": "cargo"},
                {"folder": "web", "runner": {"jest": {"variables": "TZ=UTC", "arguments": "src"}}},
            ],
            "guarded": {
                "tests": {
                    "Cargo.toml": "d3500a9eed55c6b2c564f70f883a5448",
                    "src/lib.rs": "05c3d9f209b10d7f4416247df5a5c9dc",
                    "web/package.json": "4da0aee9a0c1b6c49a10d06bd85e7257",
                },
                "modules": {"src/lib.rs": "c31b4385616d1184a2417a64e3f5b365"},
                "rust_tests": ["adds"],
                "ignored": {},
            },
        });
        assert_eq!(stored, released);
    }

    #[test]
    fn a_statement_file_is_ignored_by_its_exact_name_and_only_inside_the_workspace() {
        let project = Project::with(&[]);
        let rules_with = |file: PathBuf| {
            let options = TestOptions { statement_file: Some(file), ..TestOptions::default() };
            baseline(&project, &options).rules
        };

        let inside = rules_with(project.workspace.root.join("out/pass [*].json"));
        let outside = rules_with("/elsewhere/pass.json".into());

        assert_eq!(inside[EXCLUDE_FILE], "\n/out/pass\\ \\[\\*\\].json\n");
        assert!(outside.is_empty());
    }
}
