//! Handing a trial to a host: this very command, or another host through its adapter.

use super::case::{Guest, Trial};
use super::stage::{Shared, Stage};
use rustix::process::{Pid, Signal, kill_process_group};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use std::fs::{self, File};
use std::io;
use std::process::Command;
use std::time::{Duration, Instant};
use subharness::{Error, ErrorKind, Limit, Program};

const RUN: &str = "subharness run ../program --input @../input.json";
const CONSENT: &str = "--yes --approve always";
const NO_SUCH_FEATURE: i32 = 77;
/// Every guest ends by itself well within this, even on a host that stops none.
const PATIENCE: Duration = Duration::from_secs(120);

pub enum Subject {
    Own,
    Other(Adapter),
}

#[derive(Deserialize)]
pub struct Adapter {
    #[serde(skip)]
    command: String,
    name: String,
    requirements: Vec<String>,
}

pub struct Ran {
    pub exit: i32,
    /// Both streams.
    pub printed: String,
}

impl Adapter {
    pub fn describe(command: &str) -> Result<Self, Error> {
        let output = Command::new("/bin/sh").args(["-c", &format!("{command} describe")]).output();
        let output = output.map_err(Error::io("run", command.as_ref()))?;
        let described = serde_json::from_slice(&output.stdout).map_err(|why| {
            let said = String::from_utf8_lossy(&output.stderr);
            Error::new(
                ErrorKind::Invalid,
                format!("the adapter did not describe itself: {why}\n{said:.2000}"),
            )
            .with_help("`COMMAND describe` prints a JSON object with `name` and `requirements`")
        })?;
        Ok(Self { command: command.into(), ..described })
    }

    fn run(&self, stage: &Stage<'_>, trial: &Trial) -> io::Result<Option<Ran>> {
        let amount = |(name, amount): (&String, &String)| {
            Ok((name.clone(), name.parse::<Limit>()?.parse(amount)?.into()))
        };
        let limits: Result<Map<String, Value>, String> = trial.limits.iter().map(amount).collect();
        let request = json!({
            "component": stage.shared.folder.join("command.wasm"),
            "input": json!({ "do": trial.steps }).to_string(),
            "workspace": stage.workspace(),
            "whitelist": trial.allow,
            "limits": limits.map_err(io::Error::other)?,
        });
        stage.write("request.json", request.to_string())?;
        let mut shell = stage.shell(&format!("{} run", self.command));
        shell
            .current_dir(std::env::current_dir()?)
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        shell.stdin(File::open(stage.root.join("request.json"))?);
        Ok(Some(finish(stage, shell)?).filter(|ran| ran.exit != NO_SUCH_FEATURE))
    }
}

impl Subject {
    pub fn name(&self) -> String {
        match self {
            Self::Own => format!("subharness {}", env!("CARGO_PKG_VERSION")),
            Self::Other(adapter) => adapter.name.clone(),
        }
    }

    pub fn promises(&self, requirement: &str) -> bool {
        match self {
            Self::Own => true,
            Self::Other(adapter) => adapter.requirements.iter().any(|known| known == requirement),
        }
    }

    /// Has each guest compiled once, and not by every trial that starts first.
    pub fn prepare(&self, shared: &Shared) -> io::Result<()> {
        fs::write(shared.folder.join("command.wasm"), Guest::Command.bytes())?;
        for guest in ["command", "native", "hosted"] {
            let (stage, trial) = Stage::set(shared, &json!({ "guest": guest }))?;
            self.run(&stage, &trial)?;
        }
        Ok(())
    }

    /// `None` if the host has no way to take this trial.
    pub fn run(&self, stage: &Stage<'_>, trial: &Trial) -> io::Result<Option<Ran>> {
        match self {
            Self::Other(adapter) if trial.is_plain() => adapter.run(stage, trial),
            Self::Other(_) => Ok(None),
            Self::Own if trial.bare => {
                let commands = trial.steps.iter().filter(|step| step[0] == "sh");
                let commands: Vec<&str> = commands.filter_map(|step| step[1].as_str()).collect();
                let mut shell = stage.shell(trial.line.as_deref().unwrap_or("$RUN"));
                stage.write("bare.sh", commands.join("\n"))?;
                shell.env("RUN", "sh ../bare.sh");
                finish(stage, shell).map(Some)
            }
            Self::Own => run_own(stage, trial).map(Some),
        }
    }
}

fn run_own(stage: &Stage<'_>, trial: &Trial) -> io::Result<Ran> {
    let limits: String =
        trial.limits.iter().map(|(name, amount)| format!("limits.{name} = '{amount}'\n")).collect();
    let component = match trial.guest {
        Guest::Wat => {
            let imports: String =
                trial.imports.iter().map(|name| format!("(import {name:?} (instance))")).collect();
            let text = String::from_utf8_lossy(Guest::Wat.bytes()).replace("(;imports;)", &imports);
            wat::parse_str(text.replace("(;fields;)", &trial.wat)).map_err(io::Error::other)?
        }
        compiled => compiled.bytes().to_vec(),
    };
    stage.write(
        "program",
        pack("trial", component, trial.guest, &trial.allow, &(limits + &trial.manifest))?,
    )?;
    stage.write("input.json", json!({ "do": trial.steps }).to_string())?;
    stage.write("flow.json", json!(trial.flow).to_string())?;
    for (name, saved) in &trial.saved {
        stage.write(
            name,
            pack(name, saved.guest.bytes().to_vec(), saved.guest, &saved.allow, "")?,
        )?;
        let approve = saved
            .mode
            .iter()
            .map(|mode| format!("\nsubharness approve {name} --yes --mode {mode}"));
        stage.arrange(&format!(
            "subharness save ../{name} --why trial{}",
            approve.collect::<String>()
        ))?;
    }

    let line = format!("{} {}", trial.line.as_deref().unwrap_or("$RUN $CONSENT"), trial.flags);
    let mut shell = match &stage.listeners.terminal {
        // A group's leader cannot start a session, so this shell stays in between.
        Some((path, _)) if !trial.typed.is_empty() => {
            stage.shell(&format!("subharness attempt at-terminal {path} \"$LINE\"; exit"))
        }
        _ => stage.shell(&line),
    };
    shell.envs([("RUN", RUN), ("CONSENT", CONSENT), ("LINE", &line)]);
    finish(stage, shell)
}

fn pack(
    name: &str,
    component: Vec<u8>,
    guest: Guest,
    allow: &[String],
    more: &str,
) -> io::Result<Vec<u8>> {
    let entries: Vec<&str> =
        allow.iter().map(String::as_str).chain(guest.entries().iter().copied()).collect();
    let manifest = format!("name = '{name}'\nwhitelist = {}\n{more}", json!(entries));
    let program =
        Program::from_bytes(name, component).and_then(|bare| bare.with_manifest(name, manifest));
    Ok(program.map_err(io::Error::other)?.bytes().to_vec())
}

/// The output goes to a file, since a process that was left behind would hold a pipe open.
fn finish(stage: &Stage<'_>, mut shell: Command) -> io::Result<Ran> {
    let path = stage.root.join("printed");
    let file = File::options().append(true).create(true).open(&path)?;
    let (mut child, started) =
        (shell.stdout(file.try_clone()?).stderr(file).spawn()?, Instant::now());
    loop {
        if let Some(status) = child.try_wait()? {
            let printed = String::from_utf8_lossy(&fs::read(path)?).into_owned();
            return Ok(Ran { exit: status.code().unwrap_or(-1), printed });
        } else if started.elapsed() > PATIENCE {
            kill_process_group(Pid::from_child(&child), Signal::KILL)?;
        }
        std::thread::sleep(Duration::from_millis(3));
    }
}
