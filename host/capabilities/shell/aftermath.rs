//! Finding out what a command that has ended did to the files, and what it was kept from.

use super::native::{ScriptEnding, ScriptFiles};
use super::scopes;
use crate::capabilities::files::changes::Changes;
use crate::capabilities::files::drafts::{Drafted, Harvest, Stage};
use crate::capabilities::files::workspace::Shelf;
use crate::capabilities::process::{Finished, Reach, Repository};
use crate::gate::Gate;
use crate::gate::fault::Fault;
use crate::rules::blocked::{Blocked, Witness};
use crate::rules::confinement::Confinement;
use crate::rules::entry::Entry;
use crate::rules::outcome::MOST_LISTED;
use crate::rules::path::WorkPath;
use crate::system::disk::Durability;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// What came of a command. Journals store this.
#[derive(Default, Serialize, Deserialize)]
pub struct Ran {
    #[serde(flatten)]
    pub finished: Finished,
    /// If it ran on a stage, the name in the store of the edits that it made there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub edits: Option<String>,
    /// If it ran on the real files, those that it changed and that other tools run.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sensitive: Vec<WorkPath>,
    /// What it says that it was kept from.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub blocked: Vec<Blocked>,
    /// What a native script said of how it ended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ending: Option<ScriptEnding>,
}

/// A command that is ready to start.
pub struct Prepared {
    pub reach: Reach,
    pub folder: PathBuf,
    pub stage: Option<Stage>,
    pub script: Option<ScriptFiles>,
    /// In nanoseconds since 1970, by the clock that file times follow.
    pub started: i64,
}

impl Prepared {
    pub fn look_over(
        &self,
        gate: &Gate,
        changes: &Changes,
        finished: Finished,
    ) -> Result<Ran, Fault> {
        let mut ran = Ran { finished, ..Ran::default() };
        if let Some(script) = &self.script {
            ran.ending = script.ending(gate.budget())?;
        }
        let started = self.started;
        let Some(stage) = &self.stage else {
            ran.sensitive = scopes::sensitive_changed_since(gate, changes.workspace(), started);
            return Ok(ran);
        };
        let store = &*changes.store();
        let began = changes.draft().map_or(stage.made, |draft| draft.began);
        let files = &*changes.files();
        let harvest =
            Harvest { stage, files, store, budget: gate.budget(), trusted_until: began, started };
        let edits = harvest.edits()?;
        if !edits.is_empty() {
            let name = ran.edits.insert(store.new_name(Shelf::After).map_err(Fault::broken)?);
            let made = Drafted { edits, notes: Vec::new() };
            made.save(store, name, Durability::Unsynced).map_err(Fault::broken)?;
        }
        Ok(ran)
    }

    /// `repository` is the workspace's, and `text` is the command's line or its script.
    pub fn blocked(
        &self,
        gate: &Gate,
        repository: Option<&Repository>,
        text: &str,
        finished: &Finished,
    ) -> Vec<Blocked> {
        if self.reach.level == Confinement::None {
            return Vec::new();
        }
        let witness = Witness {
            whitelist: gate.whitelist(),
            root: &self.folder.to_string_lossy(),
            hidden: &self.reach.hidden_in(&self.folder),
            is_a_script: self.script.is_some(),
        };
        let mut blocked = witness.read(&finished.stderr);
        let dot_git = Entry::Read(WorkPath::ROOT.child(".git"));
        let reads_dot_git = gate.whitelist().for_commands().covers(&dot_git);
        let lacks_its_repository =
            repository.is_some_and(|it| !it.outside.is_empty() || !reads_dot_git);
        blocked.retain(|attempt| *attempt != Blocked::Repository || lacks_its_repository);

        // Git says nothing of its own when it takes a hidden file for a changed one.
        if text.contains("git") {
            for path in self.reach.indexes.seem_changed.iter().take(MOST_LISTED) {
                let attempt = Blocked::Read(path.clone());
                if finished.stdout.contains(path.name()) && !blocked.contains(&attempt) {
                    blocked.push(attempt);
                }
            }
        }
        blocked
    }
}
