//! Starting one command: on the real files, or on a stage from which its changes are then read.

use super::scopes;
use crate::capabilities::files::changes::Changes;
use crate::capabilities::files::drafts::{Drafted, Harvest, Overlay, Stage};
use crate::capabilities::files::workspace::{Metadata, Shelf, TemporaryFolder, nanos};
use crate::capabilities::process::{self, Command, Finished, Purpose, Reach, Setting, Toolchains};
use crate::gate::fault::Fault;
use crate::gate::{Gate, Permit};
use crate::rules::confinement::Confinement;
use crate::rules::edit::{Action, Edit};
use crate::rules::path::WorkPath;
use crate::rules::path_state::PathState;
use crate::store::settings::Settings;
use crate::system::disk::Durability;
use crate::system::threads::off_thread;
use serde::{Deserialize, Serialize};
use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

/// What came of a command. Journals store this.
#[derive(Serialize, Deserialize)]
pub struct Ran {
    #[serde(flatten)]
    pub finished: Finished,
    /// If it ran on a stage, the name in the store of the edits that it made there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub edits: Option<String>,
    /// If it ran on the real files, those that it changed and that other tools run.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sensitive: Vec<WorkPath>,
}

pub struct Launcher {
    settings: Arc<Settings>,
    changes: Arc<Changes>,
    level: Confinement,
    /// It is made for the run's first command, and the later ones share it.
    home: OnceLock<(TemporaryFolder, Toolchains)>,
    /// Overlayfs cannot be mounted in every container, nor over every folder.
    can_layer: AtomicBool,
}

/// A command that is ready to start.
struct Prepared {
    reach: Reach,
    folder: PathBuf,
    stage: Option<Stage>,
    /// In nanoseconds since 1970, by the clock that file times follow.
    started: i64,
}

impl Launcher {
    pub fn new(settings: Arc<Settings>, changes: Arc<Changes>, level: Confinement) -> Arc<Self> {
        let can_layer = AtomicBool::new(level == Confinement::Full);
        Arc::new(Self { settings, changes, level, home: OnceLock::new(), can_layer })
    }

    /// The gate can judge a command's changes only if they are made somewhere else first.
    fn needs_a_stage(&self, gate: &Gate) -> bool {
        let can_write = gate.whitelist().with_shell_files().scopes().any(|(_, writable)| writable);
        match self.changes.draft() {
            Some(_) => can_write || !self.changes.files().is_empty(),
            None => can_write && gate.sensitive().is_protected,
        }
    }

    pub async fn run(
        self: &Arc<Self>,
        permit: Permit,
        gate: &Gate,
        command: Command,
    ) -> Result<Ran, Fault> {
        let permit = Arc::new(permit);
        let is_layered = self.needs_a_stage(gate) && self.can_layer.load(Relaxed);
        let mut attempt = self.attempt(&permit, gate, command.clone()).await;
        if attempt.is_err() && is_layered {
            self.can_layer.store(false, Relaxed);
            attempt = self.attempt(&permit, gate, command).await;
        }
        gate.budget().check()?;
        let (prepared, finished) =
            attempt.map_err(|why| Fault::Failed(format!("the command did not start: {why}")))?;
        let launcher = self.clone();
        let gate = gate.clone();
        off_thread(move || launcher.look_over(&gate, &prepared, finished)).await
    }

    async fn attempt(
        self: &Arc<Self>,
        permit: &Arc<Permit>,
        gate: &Gate,
        command: Command,
    ) -> io::Result<(Prepared, Finished)> {
        // Searching a large workspace for what to hide takes a while.
        let prepare = {
            let launcher = self.clone();
            let permit = permit.clone();
            let gate = gate.clone();
            let line = command.line.clone();
            move || launcher.prepare(&permit, &gate, &line)
        };
        let prepared = off_thread(prepare).await?;
        let command = Command { folder: prepared.folder.clone(), ..command };
        let finished =
            process::run(permit, &prepared.reach, command, gate.budget().limits()).await?;
        Ok((prepared, finished))
    }

    fn home(&self) -> io::Result<&(TemporaryFolder, Toolchains)> {
        if let Some(home) = self.home.get() {
            return Ok(home);
        }
        let folder = TemporaryFolder::new()?;
        let toolchains = Toolchains::find(&self.settings, &self.changes.workspace().root);
        toolchains.prepare_home(folder.path())?;
        Ok(self.home.get_or_init(|| (folder, toolchains)))
    }

    fn prepare(&self, permit: &Permit, gate: &Gate, line: &str) -> io::Result<Prepared> {
        let workspace = &**self.changes.workspace();
        let (home, toolchains) = self.home()?;
        let ready = |setting: Setting<'_>| {
            let whitelist = gate.whitelist();
            let reach = Reach::new(
                permit,
                self.level,
                Purpose::Shell,
                setting,
                whitelist,
                toolchains,
                home.path(),
            )?;
            let started = nanos(Metadata::of(tempfile::tempfile_in(home.path())?)?.changed);
            io::Result::Ok(Prepared {
                reach,
                folder: setting.workspace.root.clone(),
                stage: None,
                started,
            })
        };
        let files = self.changes.files();
        let missing = scopes::missing(gate, workspace, &files, line);
        if !self.needs_a_stage(gate) {
            for (scope, is_file) in &missing {
                workspace.make_scope(permit, scope, *is_file)?;
            }
            return ready(Setting { workspace, files: &files, layers: None });
        }

        let files = &self.with_scopes_made((*files).clone(), &missing)?;
        if self.can_layer.load(Relaxed) {
            let stage = Stage::layers(files, workspace, gate.budget())?;
            let prepared = ready(Setting { workspace, files, layers: Some(stage.folder()) })?;
            return Ok(Prepared { stage: Some(stage), ..prepared });
        }
        let whitelist = gate.whitelist().with_shell_files();
        let stage = Stage::copy(
            files,
            workspace,
            whitelist.scopes().map(|(scope, _)| scope),
            gate.budget(),
        )?;
        let copy = &stage.as_workspace(workspace)?;
        let prepared = ready(Setting {
            workspace: copy,
            files: &Overlay::new(copy.real.clone()),
            layers: None,
        })?;
        Ok(Prepared { stage: Some(stage), ..prepared })
    }

    fn with_scopes_made(
        &self,
        mut files: Overlay,
        missing: &[(WorkPath, bool)],
    ) -> io::Result<Overlay> {
        let store = self.changes.store();
        for (scope, is_file) in missing {
            for folder in files.missing_parents(scope) {
                files.play(&Edit::new(&folder, PathState::absent(), Action::MakeFolder), &store)?;
            }
            let mut action = Action::MakeFolder;
            if *is_file {
                action = Action::Write {
                    content: String::new(),
                    size: 0,
                    digest: String::new(),
                    mode: None,
                };
            }
            files.play(&Edit::new(scope, PathState::absent(), action), &store)?;
        }
        Ok(files)
    }

    /// Finds out what a command that has ended did to the files.
    fn look_over(
        &self,
        gate: &Gate,
        prepared: &Prepared,
        finished: Finished,
    ) -> Result<Ran, Fault> {
        let started = prepared.started;
        let Some(stage) = &prepared.stage else {
            let sensitive =
                scopes::sensitive_changed_since(gate, self.changes.workspace(), started);
            return Ok(Ran { finished, edits: None, sensitive });
        };
        let store = &*self.changes.store();
        let began = self.changes.draft().map_or(stage.made, |draft| draft.began);
        let files = &*self.changes.files();
        let harvest =
            Harvest { stage, files, store, budget: gate.budget(), trusted_until: began, started };
        let edits = harvest.edits()?;
        let mut name = None;
        if !edits.is_empty() {
            let name = name.insert(store.new_name(Shelf::After).map_err(Fault::broken)?);
            let made = Drafted { edits, notes: Vec::new() };
            made.save(store, name, Durability::Unsynced).map_err(Fault::broken)?;
        }
        Ok(Ran { finished, edits: name, sensitive: Vec::new() })
    }
}
