//! Rust, through cargo.

use super::{Tool, Workshop};
use crate::rules::error::{Error, Result};
use serde_json::Value;
use std::path::{Path, PathBuf};
use tokio::process::Command;

const RUSTUP: &str =
    "curl --proto '=https' -sSf https://sh.rustup.rs | sh -s -- --target wasm32-wasip2";
const CARGO: Tool = Tool { name: "Rust", debian: RUSTUP, macos: RUSTUP };
const ADD_TARGET: &str = "rustup target add wasm32-wasip2";
const TARGET: Tool =
    Tool { name: "Rust's wasm32-wasip2 target", debian: ADD_TARGET, macos: ADD_TARGET };

async fn has_target(folder: &Path) -> Result<bool> {
    let mut rustc = Command::new("rustc");
    rustc.args(["--print", "target-libdir", "--target", "wasm32-wasip2"]).current_dir(folder);
    Ok(Path::new(CARGO.run("rustc", &mut rustc).await?.trim()).is_dir())
}

pub async fn set_up(workshop: &Workshop<'_>) -> Result<()> {
    if !has_target(&workshop.path("")).await? {
        (workshop.tell)(ADD_TARGET);
        let mut rustup = Command::new("rustup");
        CARGO
            .run(
                ADD_TARGET,
                rustup.args(ADD_TARGET.split(' ').skip(1)).current_dir(workshop.path("")),
            )
            .await?;
    }
    Ok(())
}

pub async fn build(workshop: &Workshop<'_>, project: &Path) -> Result<PathBuf> {
    if !has_target(project).await? {
        return Err(TARGET.missing());
    }
    (workshop.tell)("building with cargo");
    let mut cargo = Command::new("cargo");
    cargo.args([
        "build",
        "--quiet",
        "--release",
        "--target",
        "wasm32-wasip2",
        "--message-format=json-render-diagnostics",
    ]);
    let messages = CARGO.run("cargo build", cargo.current_dir(project)).await?;
    let component = |line: &str| {
        let message: Value = serde_json::from_str(line).ok()?;
        let files = message["filenames"].as_array()?.iter().filter_map(Value::as_str);
        files
            .map(PathBuf::from)
            .find(|file| file.extension().is_some_and(|ending| ending == "wasm"))
    };
    messages.lines().rev().find_map(component).ok_or_else(|| {
        Error::invalid("cargo built no component")
            .with_help("put `crate-type = [\"cdylib\"]` under [lib] in Cargo.toml")
    })
}
