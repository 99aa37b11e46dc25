//! The shell's calls, for the WIT, the generalist and test runs alike.

use super::aftermath::Ran;
use super::launcher::Launcher;
use super::native::{NativeScript, ScriptEnding};
use crate::capabilities::belt_tool::{Argument, Arguments, BeltTool, ToolSpec, describe};
use crate::capabilities::bounds::at_most;
use crate::capabilities::env::Env;
use crate::capabilities::files::Files;
use crate::capabilities::files::drafts::Drafted;
use crate::capabilities::process::{Command, Finished, Toolchains};
use crate::capabilities::web::Web;
use crate::gate::fault::Fault;
use crate::gate::{Gate, Permit, blocked, out_of_reach};
use crate::rules::call::Call;
use crate::rules::ceiling::Whitelist;
use crate::rules::confinement::Confinement;
use crate::rules::entry::Entry;
use crate::rules::limits::Limit;
use crate::rules::outcome::Halt;
use crate::rules::path::WorkPath;
use crate::store::settings::Settings;
use async_trait::async_trait;
use bytes::Bytes;
use std::sync::Arc;
use std::time::Duration;

/// How many of a command's changes that were not kept are named on its stderr.
const MOST_NAMED: usize = 20;
/// Linux takes no longer argument, and a person could not read one.
const LONGEST_COMMAND: usize = 100_000;

const TOOL: ToolSpec = ToolSpec {
    name: "sh",
    does: "Run a shell command in the workspace. It has no network.",
    opened_by: Entry::is_shell,
    arguments: &[Argument::text("command")],
};
const TOOL_WITH_WEB: ToolSpec = ToolSpec {
    does: "Run a shell command in the workspace. Its only network is HTTP to the allowed hosts. \
        A secret's variable holds a placeholder, which works in a header.",
    ..TOOL
};

#[derive(Clone)]
pub struct Shell {
    settings: Arc<Settings>,
    files: Files,
    /// `None` for a run that starts no process, such as a replay.
    launcher: Option<Arc<Launcher>>,
    has_web: bool,
}

impl Shell {
    /// `web` is `None` without `bash:web`.
    pub fn new(
        settings: Arc<Settings>,
        files: Files,
        web: Option<Arc<Web>>,
        level: Option<Confinement>,
    ) -> Self {
        let has_web = web.is_some();
        let mut launcher = None;
        if let Some((changes, level)) = files.changes().zip(level) {
            launcher = Some(Launcher::new(settings.clone(), changes.clone(), web, level));
        }
        Self { settings, files, launcher, has_web }
    }

    pub async fn run(
        &self,
        gate: &Gate,
        line: &str,
        stdin: Option<Vec<u8>>,
        timeout: Option<Duration>,
    ) -> Result<Finished, Fault> {
        at_most("the command", line, LONGEST_COMMAND)?;
        gate.budget().fit(Limit::Response, stdin.as_ref().map_or(0, Vec::len))?;
        let env = Env::new(self.settings.clone());
        let variables =
            if self.has_web { env.with_placeholders(gate).await? } else { env.all(gate).await? };
        let shown_stdin = stdin.as_ref().map(|bytes| match str::from_utf8(bytes) {
            Ok(text) => text.to_owned(),
            Err(_) => {
                format!("{} bytes that are not text ({})", bytes.len(), gate.digest(&[bytes]))
            }
        });
        let call = Call::Shell { command: line.to_owned(), stdin: shown_stdin };
        let stdin = stdin.map(Bytes::from);
        let command =
            Command { line: line.to_owned(), stdin, variables, timeout, ..Command::default() };
        let effect = |permit| self.start(permit, gate, command, None);
        let ran = self.files.lend(gate, gate.pass(call, effect)).await?;
        let denials = deny_blocked(gate, &ran)?;
        let not_kept = self.take_changes(gate, &ran).await?;
        Ok(Finished { stderr: ran.finished.stderr + &denials + &not_kept, ..ran.finished })
    }

    /// Gives the script's exit status, and any ending that it stated.
    pub async fn run_script(
        &self,
        gate: &Gate,
        script: NativeScript,
    ) -> Result<(u8, Option<ScriptEnding>), Fault> {
        let mut variables = Env::new(self.settings.clone()).with_placeholders(gate).await?;
        variables.extend(self.settings.variable("TZ").map(|zone| ("TZ".into(), zone.into())));
        let read_only = gate.read_only();
        let call = script.call(gate, read_only.is_some());
        let command = Command {
            variables,
            stdin: Some(script.stdin.clone()),
            printed: Some(script.printed.clone()),
            ..Command::default()
        };
        let mut was_started = false;
        let effect = |permit| async {
            let level = self.launcher.as_ref().map(|launcher| launcher.level);
            if read_only.is_some() && level != Some(Confinement::Full) {
                return Err(out_of_reach::cannot_only_read(&permit, &call));
            }
            was_started = true;
            self.start(permit, read_only.as_ref().unwrap_or(gate), command, Some(&script)).await
        };
        let ran = self.files.lend(gate, gate.pass(call.clone(), effect)).await?;
        if !was_started {
            script.printed.add_log(ran.finished.stderr.as_bytes());
            script.printed.add_output(ran.finished.stdout_bytes())?;
        }
        deny_blocked(gate, &ran)?;
        script.printed.add_log(self.take_changes(gate, &ran).await?.as_bytes());
        Ok((ran.finished.status.try_into().unwrap_or(u8::MAX), ran.ending))
    }

    /// Gives a line for each of a command's changes that was not kept.
    async fn take_changes(&self, gate: &Gate, ran: &Ran) -> Result<String, Fault> {
        for path in &ran.sensitive {
            gate.report_sensitive(path.clone());
        }
        match &ran.edits {
            Some(name) => self.take_edits(gate, name).await,
            None => Ok(String::new()),
        }
    }

    /// Puts each change that a command made on its stage through the gate, as a call of its own.
    /// Gives a line for those that were not kept.
    async fn take_edits(&self, gate: &Gate, name: &str) -> Result<String, Fault> {
        let store =
            self.files.changes().ok_or_else(|| Fault::failed("this run has no files"))?.store();
        let Some(made) = Drafted::load(&store, name).map_err(Fault::broken)? else {
            return Err(Halt::NeedsLook(
                "what one of its commands changed is no longer kept".into(),
            )
            .into());
        };
        let mut refused: Vec<WorkPath> = Vec::new();
        let mut lines = String::new();
        for edit in &made.edits {
            // A new `.git` is one denial, and not one for each file in it.
            if refused.iter().rev().take(MOST_NAMED).any(|folder| edit.path.is_within(folder)) {
                continue;
            }
            match self.files.take_from_command(gate, edit).await {
                Ok(()) => {}
                Err(Fault::Halt(halt)) => return Err(halt.into()),
                Err(fault) => {
                    if refused.len() < MOST_NAMED {
                        lines += &format!(
                            "subharness: the change to {} was not kept: {fault}\n",
                            edit.path
                        );
                    }
                    refused.push(edit.path.clone());
                }
            }
        }
        Ok(lines)
    }

    /// What a process gets beside its clean environment. Reading each one is a call.
    pub(in crate::capabilities) async fn variables(
        &self,
        gate: &Gate,
    ) -> Result<Vec<(String, String)>, Fault> {
        Env::new(self.settings.clone()).all(gate).await
    }

    /// Whether a command line in this run would find a program of this name.
    pub fn has_command(&self, gate: &Gate, name: &str) -> bool {
        let Some(changes) = self.files.changes() else { return false };
        gate.whitelist().covers(&Entry::Shell)
            && Toolchains::find(&self.settings, &changes.workspace().root).which(name).is_some()
    }

    /// Runs a guest's own test command. What it changes on a stage is dropped, as for any tests.
    pub(in crate::capabilities) async fn run_as_tests(
        &self,
        permit: Permit,
        gate: &Gate,
        line: &str,
        variables: Vec<(String, String)>,
    ) -> Result<Finished, Fault> {
        let command = Command { line: line.to_owned(), variables, ..Command::default() };
        let ran = self.start(permit, gate, command, None).await?;
        for path in ran.sensitive {
            gate.report_sensitive(path);
        }
        Ok(ran.finished)
    }

    async fn start(
        &self,
        permit: Permit,
        gate: &Gate,
        command: Command,
        script: Option<&NativeScript>,
    ) -> Result<Ran, Fault> {
        let launcher =
            self.launcher.as_ref().ok_or_else(|| Fault::failed("this run starts no process"))?;
        // Unboxed, this and an embedder's own futures nest deeper than the compiler follows.
        Box::pin(launcher.run(permit, gate, command, script)).await
    }
}

/// Gives a line for each denial.
fn deny_blocked(gate: &Gate, ran: &Ran) -> Result<String, Halt> {
    let mut lines = String::new();
    for attempt in &ran.blocked {
        match blocked::deny(gate, attempt) {
            Ok(()) => {}
            Err(Fault::Halt(halt)) => return Err(halt),
            Err(fault) => lines += &format!("subharness: denied: {fault}\n"),
        }
    }
    Ok(lines)
}

#[async_trait]
impl BeltTool for Shell {
    fn description(&self, whitelist: &Whitelist) -> String {
        let has_web = whitelist.covers(&Entry::ShellWeb);
        describe(self.spec().does, whitelist, |entry| match entry {
            Entry::Read(_) | Entry::Write(_) => true,
            Entry::Web(_) | Entry::Secret(..) => has_web,
            entry => entry.is_shell(),
        })
    }

    fn spec(&self) -> &'static ToolSpec {
        if self.has_web { &TOOL_WITH_WEB } else { &TOOL }
    }

    async fn use_tool(&self, gate: &Gate, arguments: &Arguments) -> Result<String, Fault> {
        let Finished { status, stdout, stderr, .. } =
            self.run(gate, arguments.text("command"), None, None).await?;
        Ok(format!("exit status {status}\n{stdout}{stderr}"))
    }
}
