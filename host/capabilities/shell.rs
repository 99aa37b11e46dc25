//! `bash`: command lines, which the kernel confines to the whitelist's paths.

use super::belt_tool::{Argument, Arguments, BeltTool, ToolSpec};
use super::bounds::at_most;
use super::env::Env;
use super::files::workspace::Workspace;
use super::process::{self, Command, Finished, Purpose, Reach, Scratch, Toolchains};
use crate::gate::fault::Fault;
use crate::gate::{Gate, Permit};
use crate::rules::call::Call;
use crate::rules::confinement::Confinement;
use crate::rules::entry::Entry;
use crate::rules::limits::Limit;
use crate::store::settings::Settings;
use crate::system::threads::{lock, off_thread};
use async_trait::async_trait;
use std::io;
use std::sync::{Arc, Mutex};

/// Linux takes no longer argument, and a person could not read one.
const LONGEST_COMMAND: usize = 100_000;

const TOOL: ToolSpec = ToolSpec {
    name: "sh",
    does: "Run a shell command in the workspace. It has no network.",
    opened_by: |entry| *entry == Entry::Shell,
    arguments: &[Argument::text("command")],
};

#[derive(Clone)]
pub struct Shell {
    settings: Arc<Settings>,
    workspace: Option<Arc<Workspace>>,
    /// `None` for a run that starts no process, such as a replay.
    level: Option<Confinement>,
    /// It is made for the run's first command, and the later ones share it.
    home: Arc<Mutex<Option<ShellHome>>>,
}

struct ShellHome {
    folder: Scratch,
    toolchains: Toolchains,
}

impl Shell {
    pub fn new(
        settings: Arc<Settings>,
        workspace: Option<Arc<Workspace>>,
        level: Option<Confinement>,
    ) -> Self {
        Self { settings, workspace, level, home: Arc::default() }
    }

    pub async fn run(
        &self,
        gate: &Gate,
        line: &str,
        stdin: Option<String>,
    ) -> Result<Finished, Fault> {
        at_most("the command", line, LONGEST_COMMAND)?;
        gate.budget().fit(Limit::Response, stdin.as_ref().map_or(0, String::len))?;
        let variables = self.variables(gate).await?;
        let call = Call::Shell { command: line.to_owned(), stdin: stdin.clone() };
        gate.pass(call, |permit| self.start(permit, gate, line, stdin, variables)).await
    }

    /// What a process gets beside its clean environment. Reading each one is a call.
    pub(super) async fn variables(&self, gate: &Gate) -> Result<Vec<(String, String)>, Fault> {
        Env::new(self.settings.clone()).all(gate).await
    }

    /// Whether a command line in this run would find a program of this name.
    pub fn has_command(&self, gate: &Gate, name: &str) -> bool {
        let Some(workspace) = &self.workspace else { return false };
        gate.whitelist().covers(&Entry::Shell)
            && Toolchains::find(&self.settings, &workspace.root).which(name).is_some()
    }

    pub(super) async fn start(
        &self,
        permit: Permit,
        gate: &Gate,
        line: &str,
        stdin: Option<String>,
        variables: Vec<(String, String)>,
    ) -> Result<Finished, Fault> {
        let did_not_start = |why| Fault::Failed(format!("the command did not start: {why}"));
        let Some((workspace, level)) = self.workspace.clone().zip(self.level) else {
            return Err(Fault::failed("this run starts no process"));
        };
        let command =
            Command { line: line.to_owned(), stdin, variables, folder: workspace.root.clone() };
        // Searching a large workspace for what to hide takes a while.
        let prepare = {
            let shell = self.clone();
            let gate = gate.clone();
            move || Ok((shell.reach(&permit, &gate, &workspace, level)?, permit))
        };
        let (reach, permit) = off_thread(prepare).await.map_err(did_not_start)?;
        process::run(&permit, &reach, command, gate.budget().limits()).await.map_err(did_not_start)
    }

    fn reach(
        &self,
        permit: &Permit,
        gate: &Gate,
        workspace: &Workspace,
        level: Confinement,
    ) -> io::Result<Reach> {
        let mut kept = lock(&self.home);
        let ShellHome { folder, toolchains } = match &*kept {
            Some(home) => home,
            None => {
                let folder = Scratch::new()?;
                let toolchains = Toolchains::find(&self.settings, &workspace.root);
                toolchains.prepare_home(folder.path())?;
                kept.insert(ShellHome { folder, toolchains })
            }
        };
        let whitelist = gate.whitelist();
        Reach::new(permit, level, Purpose::Shell, workspace, whitelist, toolchains, folder.path())
    }
}

#[async_trait]
impl BeltTool for Shell {
    fn spec(&self) -> &'static ToolSpec {
        &TOOL
    }

    async fn use_tool(&self, gate: &Gate, arguments: &Arguments) -> Result<String, Fault> {
        let Finished { status, stdout, stderr, .. } =
            self.run(gate, arguments.text("command"), None).await?;
        Ok(format!("exit status {status}\n{stdout}{stderr}"))
    }
}
