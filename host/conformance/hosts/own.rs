//! This very command as the host.

use crate::conformance::case::{Guest, Saved, Trial};
use crate::conformance::processes::{Ran, run_to_end};
use crate::conformance::stage::Stage;
use crate::conformance::{javascript, python};
use serde_json::json;
use std::io;
use subharness::Program;

const CONSENT: &str = "--yes --approve always";

pub fn run(stage: &Stage<'_>) -> io::Result<Ran> {
    let trial = &stage.trial;
    if trial.bare {
        return run_with_no_host(stage);
    }
    let mut manifest = manifest("trial", trial.guest, &trial.allow);
    for (name, amount) in &trial.limits {
        manifest += &format!("limits.{name} = '{amount}'\n");
    }
    manifest += &trial.manifest;
    let mut program = "program";
    if trial.guest == Guest::Python {
        program = "script/job.py";
        stage.write(program, python::script(&manifest))?;
    } else if trial.guest == Guest::JavaScript {
        program = "script/job.mjs";
        stage.write(program, javascript::script(&manifest))?;
    } else if trial.guest == Guest::Shell {
        program = "script/job.sh";
        let block: String = manifest.lines().map(|line| format!("# {line}\n")).collect();
        stage
            .write(program, format!("# /// subharness\n{block}# ///\n{}\n", trial.shell_lines()))?;
    } else {
        stage.write(program, pack("trial", component(trial)?, manifest)?.bytes())?;
    }
    stage.write(&stage.input_name, trial.input())?;
    stage.write("flow.json", json!(trial.flow).to_string())?;
    for (name, saved) in &trial.saved {
        save(stage, name, saved)?;
    }

    let line = shell_line(trial);
    let mut shell = match &stage.listeners.terminal {
        Some(terminal) if !trial.typed.is_empty() => {
            // A group's leader cannot start a session, so this shell stays in between.
            let path = &terminal.path;
            stage.shell(&format!("subharness attempt at-terminal {path} \"$LINE\"; exit"))
        }
        _ => stage.shell(&line),
    };
    shell.env("RUN", format!("subharness run ../{program} --input @../{}", stage.input_name));
    shell.env("CONSENT", CONSENT);
    shell.env("LINE", &line);
    run_to_end(shell, &stage.root)
}

fn shell_line(trial: &Trial) -> String {
    let mut line = format!("{} {}", trial.line.as_deref().unwrap_or("$RUN $CONSENT"), trial.flags);
    if !trial.meanwhile.is_empty() {
        line = format!(
            "{line} 2> ../log &
            until grep -qs waiting ../log || ! kill -0 $!; do sleep 0.01; done
            {}
            touch go; wait $!; status=$?; cat ../log; (exit $status)",
            trial.meanwhile
        );
    }
    format!("{line}\n{}", trial.then)
}

/// Here `$RUN` is a script of the guest's shell commands.
fn run_with_no_host(stage: &Stage<'_>) -> io::Result<Ran> {
    stage.write("bare.sh", stage.trial.shell_lines())?;
    let mut shell = stage.shell(stage.trial.line.as_deref().unwrap_or("$RUN"));
    shell.env("RUN", "sh ../bare.sh");
    run_to_end(shell, &stage.root)
}

fn component(trial: &Trial) -> io::Result<Vec<u8>> {
    if trial.guest != Guest::Wat {
        return Ok(trial.guest.bytes().to_vec());
    }
    let mut imports = String::new();
    for name in &trial.imports {
        imports += &format!("(import {name:?} (instance))");
    }
    let template = String::from_utf8_lossy(Guest::Wat.bytes());
    let text = template.replace("(;imports;)", &imports).replace("(;fields;)", &trial.wat);
    wat::parse_str(text).map_err(io::Error::other)
}

fn save(stage: &Stage<'_>, name: &str, saved: &Saved) -> io::Result<()> {
    let manifest = manifest(name, saved.guest, &saved.allow);
    stage.write(name, pack(name, saved.guest.bytes().to_vec(), manifest)?.bytes())?;
    stage.arrange(&format!("subharness save ../{name} --why trial"))?;
    if let Some(mode) = &saved.mode {
        stage.arrange(&format!("subharness approve {name} --yes --mode {mode}"))?;
    }
    Ok(())
}

fn manifest(name: &str, guest: Guest, allow: &[String]) -> String {
    let mut entries: Vec<&str> = allow.iter().map(String::as_str).collect();
    entries.extend(guest.entries());
    format!("name = '{name}'\nwhitelist = {}\n", json!(entries))
}

fn pack(name: &str, component: Vec<u8>, manifest: String) -> io::Result<Program> {
    let program = Program::from_bytes(name, component).map_err(io::Error::other)?;
    program.with_manifest(name, manifest).map_err(io::Error::other)
}
