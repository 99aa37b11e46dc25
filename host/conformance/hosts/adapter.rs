//! Another host, reached through the protocol in `docs/reference/conformance.md`.

use crate::conformance::processes::{Ran, run_to_end};
use crate::conformance::stage::Stage;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::process::Command;
use subharness::{Error, ErrorKind, Limit};

/// The guest's file, in the folder that all trials share.
pub const COMPONENT: &str = "command.wasm";
/// The exit status of an adapter whose host cannot express a whitelist or limit.
const NO_SUCH_FEATURE: i32 = 77;

#[derive(Deserialize)]
pub struct Adapter {
    #[serde(skip)]
    command: String,
    pub name: String,
    pub requirements: Vec<String>,
}

impl Adapter {
    pub fn describe(command: &str) -> Result<Self, Error> {
        let output = Command::new("/bin/sh").args(["-c", &format!("{command} describe")]).output();
        let output = output.map_err(Error::io("run", command.as_ref()))?;
        let described = serde_json::from_slice(&output.stdout).map_err(|why| {
            let said = String::from_utf8_lossy(&output.stderr);
            let message = format!("the adapter did not describe itself: {why}\n{said:.2000}");
            Error::new(ErrorKind::Invalid, message)
                .with_help("`COMMAND describe` prints a JSON object with `name` and `requirements`")
                .with_source(why)
        })?;
        Ok(Self { command: command.into(), ..described })
    }

    /// `None` if its host has no way to take the stage's trial.
    pub fn run(&self, stage: &Stage<'_>) -> io::Result<Option<Ran>> {
        let trial = &stage.trial;
        if !trial.is_plain() {
            return Ok(None);
        }
        let request = json!({
            "component": stage.shared.folder.join(COMPONENT),
            "input": trial.input(),
            "workspace": stage.workspace(),
            "whitelist": trial.allow,
            "limits": as_numbers(&trial.limits).map_err(io::Error::other)?,
        });
        stage.write("request.json", request.to_string())?;

        // The command is the user's, so it is found from their folder and on their path.
        let mut shell = stage.shell(&format!("{} run", self.command));
        shell.current_dir(std::env::current_dir()?);
        if let Some(path) = std::env::var_os("PATH") {
            shell.env("PATH", path);
        }
        shell.stdin(File::open(stage.root.join("request.json"))?);
        let ran = run_to_end(shell, &stage.root)?;
        if ran.exit == NO_SUCH_FEATURE {
            return Ok(None);
        }
        Ok(Some(ran))
    }
}

fn as_numbers(limits: &BTreeMap<String, String>) -> Result<Map<String, Value>, String> {
    let mut numbers = Map::new();
    for (name, amount) in limits {
        let limit: Limit = name.parse()?;
        numbers.insert(name.clone(), limit.parse(amount)?.into());
    }
    Ok(numbers)
}
