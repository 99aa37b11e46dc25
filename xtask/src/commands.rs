//! Running cargo and other tools.

use anyhow::{Context, Result, ensure};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

pub fn run(command: &mut Command) -> Result<()> {
    let name = command.get_program().to_string_lossy().into_owned();
    let status =
        command.status().with_context(|| format!("cannot run {name}; is it installed?"))?;
    let words: Vec<_> = command.get_args().map(|word| word.to_string_lossy()).collect();
    ensure!(status.success(), "`{name} {}` ended with {status}", words.join(" "));
    Ok(())
}

pub fn add_wasm_target() -> Result<()> {
    let libraries = Command::new("rustc")
        .args(["--print", "target-libdir", "--target", "wasm32-wasip2"])
        .output()?;
    if Path::new(String::from_utf8(libraries.stdout)?.trim()).is_dir() {
        return Ok(());
    }
    run(Command::new("rustup").args(["target", "add", "wasm32-wasip2"]))
}

/// Makes a virtual environment, and gives the folder of its commands.
pub fn install_with_pip(environment: &Path, wanted: &[&str]) -> Result<PathBuf> {
    run(Command::new("python3").args(["-m", "venv"]).arg(environment))?;
    let commands = environment.join("bin");
    let mut pip = Command::new(commands.join("pip"));
    run(pip.args(["install", "--quiet", "--disable-pip-version-check"]).args(wanted))?;
    Ok(commands)
}

/// Cargo, or a program that runs it.
pub fn cargo_tool(program: impl AsRef<OsStr>) -> Command {
    let mut tool = Command::new(program);
    // `cargo run` sets these for xtask. `ring` watches them, and would be rebuilt with all its
    // users.
    for (name, _) in std::env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            tool.env_remove(&name);
        }
    }
    tool
}

/// A cargo command that builds as `quick.toml` says.
pub fn quick_cargo(command: &str) -> Command {
    let mut cargo = cargo_tool("cargo");
    cargo.args([command, "--release", "--locked", "--config", "xtask/quick.toml"]);
    cargo
}
