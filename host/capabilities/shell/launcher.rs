//! Starting one command: on the real files, or on a stage.

use super::aftermath::{Prepared, Ran};
use super::native::{NativeScript, ScriptFiles};
use super::scopes;
use super::surroundings::Surroundings;
use crate::capabilities::files::changes::Changes;
use crate::capabilities::files::drafts::{Overlay, Stage};
use crate::capabilities::files::workspace::{Metadata, nanos, now_in_nanos};
use crate::capabilities::process::{self, Command, Finished, Setting};
use crate::capabilities::web::Web;
use crate::gate::fault::Fault;
use crate::gate::{Gate, Permit};
use crate::rules::confinement::Confinement;
use crate::rules::edit::{Action, Edit};
use crate::rules::path::WorkPath;
use crate::rules::path_state::PathState;
use crate::store::settings::Settings;
use crate::system::threads::off_thread;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

pub struct Launcher {
    settings: Arc<Settings>,
    changes: Arc<Changes>,
    /// Only under `bash:web`.
    web: Option<Arc<Web>>,
    pub level: Confinement,
    /// When the run began, in nanoseconds since 1970.
    began: i64,
    /// They are made for the run's first command, and the later ones share them.
    surroundings: OnceLock<Surroundings>,
    /// Overlayfs cannot be mounted in every container, nor over every folder.
    can_layer: AtomicBool,
}

impl Launcher {
    pub fn new(
        settings: Arc<Settings>,
        changes: Arc<Changes>,
        web: Option<Arc<Web>>,
        level: Confinement,
    ) -> Arc<Self> {
        let can_layer = AtomicBool::new(level == Confinement::Full);
        Arc::new(Self {
            settings,
            changes,
            web,
            level,
            began: now_in_nanos(),
            surroundings: OnceLock::new(),
            can_layer,
        })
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
        script: Option<&NativeScript>,
    ) -> Result<Ran, Fault> {
        let permit = Arc::new(permit);
        let is_layered = self.needs_a_stage(gate) && self.can_layer.load(Relaxed);
        let mut attempt = self.attempt(&permit, gate, command.clone(), script).await;
        if attempt.is_err() && is_layered {
            self.can_layer.store(false, Relaxed);
            attempt = self.attempt(&permit, gate, command.clone(), script).await;
        }
        gate.budget().check()?;
        let (prepared, finished) =
            attempt.map_err(|why| Fault::Failed(format!("the command did not start: {why}")))?;
        let launcher = self.clone();
        let gate = gate.clone();
        let text = script.map_or(command.line, |script| script.source().to_owned());
        off_thread(move || {
            let repository = launcher.surroundings()?.repository.as_ref();
            let blocked = prepared.blocked(&gate, repository, &text, &finished);
            Ok(Ran { blocked, ..prepared.look_over(&gate, &launcher.changes, finished)? })
        })
        .await
    }

    async fn attempt(
        self: &Arc<Self>,
        permit: &Arc<Permit>,
        gate: &Gate,
        mut command: Command,
        script: Option<&NativeScript>,
    ) -> io::Result<(Prepared, Finished)> {
        // Searching a large workspace for what to hide takes a while.
        let prepare = {
            let launcher = self.clone();
            let permit = permit.clone();
            let gate = gate.clone();
            let line = command.line.clone();
            let script = script.cloned();
            move || match script {
                Some(script) => launcher.prepare_script(&permit, &gate, &script),
                None => launcher.prepare(&permit, &gate, &line),
            }
        };
        let prepared = off_thread(prepare).await?;
        command.folder = prepared.folder.clone();
        if let Some(files) = &prepared.script {
            command.line = files.line.clone();
            command.arguments = files.arguments.clone();
        }
        let limits = gate.budget().limits();
        let finished = match &self.surroundings()?.proxy {
            Some(proxy) => {
                command.variables.extend_from_slice(proxy.variables());
                let serve = async |listener, ended| proxy.serve(gate, listener, &ended).await;
                process::run_with_proxy(permit, &prepared.reach, command, limits, serve).await?
            }
            None => process::run(permit, &prepared.reach, command, limits).await?,
        };
        Ok((prepared, finished))
    }

    fn surroundings(&self) -> io::Result<&Surroundings> {
        if let Some(surroundings) = self.surroundings.get() {
            return Ok(surroundings);
        }
        let workspace = self.changes.workspace().clone();
        let made =
            Surroundings::new(&self.settings, workspace, self.web.clone(), self.level, self.began)?;
        Ok(self.surroundings.get_or_init(|| made))
    }

    fn prepare_script(
        &self,
        permit: &Permit,
        gate: &Gate,
        script: &NativeScript,
    ) -> io::Result<Prepared> {
        let text = format!("{}\n{}", script.source(), script.arguments.join(" "));
        let mut prepared = self.prepare(permit, gate, &text)?;
        let toolchains = &self.surroundings()?.toolchains;
        let files =
            ScriptFiles::lay_out(script, toolchains, &prepared.folder, &mut prepared.reach)?;
        Ok(Prepared { script: Some(files), ..prepared })
    }

    fn prepare(&self, permit: &Permit, gate: &Gate, line: &str) -> io::Result<Prepared> {
        let workspace = &**self.changes.workspace();
        let surroundings = self.surroundings()?;
        let ready = |setting: Setting<'_>| {
            let reach = surroundings.reach(permit, gate.whitelist(), setting)?;
            let started = nanos(Metadata::of(tempfile::tempfile()?)?.changed);
            io::Result::Ok(Prepared {
                reach,
                folder: setting.workspace.root.clone(),
                stage: None,
                script: None,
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
        let whitelist = gate.whitelist().for_commands();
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
                    offset: None,
                    size: 0,
                    digest: String::new(),
                    mode: None,
                };
            }
            files.play(&Edit::new(scope, PathState::absent(), action), &store)?;
        }
        Ok(files)
    }
}
