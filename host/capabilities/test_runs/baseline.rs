//! The base: the plan, tests and files that a whole task is held to.

use super::cache::Cache;
use super::commit::{self, CommitReader};
use super::file_kinds::installed_folder;
use super::fingerprint::Fingerprint;
use super::plan::{self, ProjectSettings, Runner, Suite};
use super::read::{LARGEST_READ, read_bytes, work_path};
use super::snapshot::{EXCLUDE_FILE, Listing, Snapshot, Walk};
use super::state::WorkspaceState;
use super::version::Version;
use crate::capabilities::files::drafts::Overlay;
use crate::capabilities::files::workspace::{CLOCK_TICK, Workspace, now_in_nanos};
use crate::rules::error::{Error, Result};
use crate::rules::evidence::IgnoreRules;
use crate::rules::path::{WorkPath, is_secret};
use crate::rules::test_options::TestOptions;
use crate::store::settings::Settings;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// The most bytes that are copied to the cache as a task begins.
const MOST_KEPT: u64 = 1 << 30;

/// What the tests are held to.
#[derive(Clone, Copy, PartialEq)]
pub enum Base<'a> {
    /// Nothing: no guest runs, and the workspace is tested as it stands.
    None,
    /// A commit, branch or tag. No guest runs.
    Commit(&'a str),
    /// The workspace as it stands before a guest runs.
    TheStart,
}

/// What every test run of a task is held to. A task stores it as `baseline.json`.
#[derive(Serialize, Deserialize)]
pub struct Baseline {
    pub rules: IgnoreRules,
    /// The commit that the tests are held to, if not to the workspace as it stood.
    pub commit: Option<String>,
    pub(super) plan: Vec<Suite>,
    #[serde(rename = "guarded")]
    pub(super) fingerprint: Fingerprint,
    /// The cache has the contents that the workspace may come to lack. With `None`, as the first
    /// release stored it, any change to a test stands against a pass.
    #[serde(default)]
    pub(super) files: Option<Listing>,
    /// The files that its test commands run, which count as tests.
    #[serde(default)]
    pub(super) scripts: BTreeSet<String>,
    /// Those that the project commits for its tests.
    #[serde(default)]
    pub(super) variables: BTreeMap<String, String>,
    /// From when a guest could change files, in nanoseconds since 1970.
    #[serde(default)]
    guest_began: i64,
}

impl Baseline {
    pub fn take(
        workspace: &Workspace,
        settings: &Settings,
        options: &TestOptions,
        base: Base<'_>,
    ) -> Result<Self> {
        let unreadable = || Error::io("list the workspace", &workspace.root);
        let cache = Cache::of(&settings.home);
        cache.tidy();
        let wanted = &|| true;
        let walk = Walk { workspace, frozen: None, with_ignored: true, wanted };
        let snapshot = walk.take().map_err(unreadable())?;
        let state = WorkspaceState::of(workspace, snapshot, &settings.home.cache, wanted)
            .map_err(unreadable())?;
        let mut version = Version::own(workspace, &state.snapshot);

        let mut baseline = Self {
            rules: state.snapshot.rules.clone(),
            commit: None,
            plan: Vec::new(),
            fingerprint: state.fingerprint.clone(),
            files: None,
            scripts: BTreeSet::new(),
            variables: BTreeMap::new(),
            guest_began: i64::MAX,
        };
        match base {
            Base::None => {}
            Base::TheStart => {
                keep_contents(&state, &version, &cache)?;
                baseline.files = Some(state.listing);
                baseline.guest_began = now_in_nanos();
            }
            Base::Commit(reference) => {
                let commit = commit::resolve(&workspace.root, reference)?;
                let mut reader = CommitReader {
                    files: &version.files,
                    now: &state.listing,
                    cache: &cache,
                    listing: Listing::new(),
                    fingerprint: Fingerprint::default(),
                };
                reader.read(&commit)?;
                let CommitReader { listing, fingerprint, .. } = reader;
                version.restore_all(&state.listing, &listing, &cache);
                baseline.commit = Some(commit.id);
                baseline.fingerprint = fingerprint;
                baseline.files = Some(listing);
            }
        }

        let project = ProjectSettings::of(&version.files)?;
        baseline.variables = project.variables;
        baseline.plan = match operators_command(workspace, settings, options).or(project.command) {
            Some(command) => {
                vec![Suite { folder: PathBuf::new(), runner: Runner::Command(command) }]
            }
            None => plan::find(&version.files, &version.paths),
        };
        baseline.scripts = plan::scripts_of(&version.files, &baseline.plan);
        // A statement cannot be part of the workspace whose digest it gives.
        if let Some(file) = &options.statement_file
            && let Ok(inside) = file.strip_prefix(&workspace.root)
        {
            let excluded = baseline.rules.entry(EXCLUDE_FILE.into()).or_default();
            *excluded += &format!("\n{}\n", pattern_for(inside));
        }
        Ok(baseline)
    }

    /// Whether one command stands for the whole plan.
    pub(super) fn has_a_command(&self) -> bool {
        self.plan.iter().any(|suite| matches!(suite.runner, Runner::Command(_)))
    }

    /// Whether a guest may have written bytecode among the installed packages, where no digest
    /// would show it.
    pub(super) fn doubts_bytecode(&self, workspace: &Workspace, snapshot: &Snapshot) -> bool {
        if self.guest_began == i64::MAX {
            return false;
        }
        // A file's time is coarser than the clock.
        let began = i128::from(self.guest_began - CLOCK_TICK);
        let files = Overlay::new(workspace.real.clone());
        let is_old =
            |path: &WorkPath| files.metadata(path).is_ok_and(|found| found.changed < began);
        for folder in snapshot.bytecode_folders.iter().map(|folder| work_path(folder)) {
            if installed_folder(folder.as_str()).is_none() {
                continue;
            }
            let Ok(entries) = files.entries(&folder) else { return true };
            if !is_old(&folder) || !entries.iter().all(|(path, _)| is_old(path)) {
                return true;
            }
        }
        false
    }
}

/// Copies the workspace's files to the cache, but for secrets and what is too large.
fn keep_contents(state: &WorkspaceState, version: &Version, cache: &Cache) -> Result<()> {
    let mut room = MOST_KEPT;
    for item in &state.snapshot.files {
        let path = work_path(&item.path);
        let size = item.metadata.size;
        let is_known = state.listing.get(path.as_str()).is_some_and(|file| cache.renew(&file.hash));
        if is_known || size > LARGEST_READ.min(room) || path.names().any(is_secret) {
            continue;
        }
        room -= size;
        if let Ok(target) = version.files.read_link(&path) {
            cache.keep(target.as_bytes())?;
        } else if let Some(bytes) = read_bytes(&version.files, &item.path) {
            cache.keep(&bytes)?;
        }
    }
    Ok(())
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
        Baseline::take(&project.workspace, &settings, options, Base::None).unwrap()
    }

    #[test]
    fn a_baseline_of_the_first_release_opens_as_one_taken_today() {
        let project = Project::with(&[
            (".gitignore", "\u{feff}out\n"),
            ("Cargo.toml", "[package]\n"),
            ("src/lib.rs", "\u{feff}mod a;\r\n#[test] fn adds() { assert!(true) }\r\n"),
            ("web/package.json", r#"{"scripts": {"test": "TZ=UTC jest src"}}"#),
        ]);

        let taken = baseline(&project, &TestOptions::default());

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
        let mut opened: Baseline = serde_json::from_value(released).unwrap();
        opened.guest_began = taken.guest_began;
        assert_eq!(serde_json::json!(opened), serde_json::json!(taken));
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
