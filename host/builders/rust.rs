//! Rust, through cargo.

use super::build_folder::BuildFolder;
use super::tool::Tool;
use crate::rules::error::{Error, Result};
use serde::Deserialize;
use std::path::{Path, PathBuf};
use tokio::process::Command;

const RUSTUP: &str =
    "curl --proto '=https' -sSf https://sh.rustup.rs | sh -s -- --target wasm32-wasip2";
const CARGO: Tool = Tool { name: "Rust", debian: RUSTUP, macos: RUSTUP };
const ADD_TARGET: &str = "rustup target add wasm32-wasip2";
const TARGET: Tool =
    Tool { name: "Rust's wasm32-wasip2 target", debian: ADD_TARGET, macos: ADD_TARGET };

/// The part of cargo's JSON message about an artifact that names the files that were made.
#[derive(Deserialize)]
struct Artifact {
    filenames: Vec<PathBuf>,
}

pub async fn set_up(folder: &BuildFolder<'_>) -> Result<()> {
    if has_target(folder.path()).await? {
        return Ok(());
    }
    folder.tell(ADD_TARGET);
    let mut rustup = Command::new("rustup");
    rustup.args(["target", "add", "wasm32-wasip2"]).current_dir(folder.path());
    CARGO.run(ADD_TARGET, &mut rustup).await?;
    Ok(())
}

/// Gives the path of the component.
pub async fn build(folder: &BuildFolder<'_>, project: &Path) -> Result<PathBuf> {
    if !has_target(project).await? {
        return Err(TARGET.missing());
    }
    folder.tell("building with cargo");
    let mut cargo = Command::new("cargo");
    cargo.args(["build", "--quiet", "--release", "--target", "wasm32-wasip2"]);
    cargo.arg("--message-format=json-render-diagnostics").current_dir(project);
    let messages = CARGO.run("cargo build", &mut cargo).await?;
    last_component(&messages).ok_or_else(|| {
        Error::invalid("cargo built no component")
            .with_help("put `crate-type = [\"cdylib\"]` under [lib] in Cargo.toml")
    })
}

/// rustup chooses the toolchain by the folder, so the answer can differ from one to another.
async fn has_target(folder: &Path) -> Result<bool> {
    let mut rustc = Command::new("rustc");
    rustc.args(["--print", "target-libdir", "--target", "wasm32-wasip2"]).current_dir(folder);
    let library_folder = CARGO.run("rustc", &mut rustc).await?;
    Ok(Path::new(library_folder.trim()).is_dir())
}

/// A dependency can be a component too, and the project's own is built after it.
fn last_component(messages: &str) -> Option<PathBuf> {
    for line in messages.lines().rev() {
        let Ok(artifact) = serde_json::from_str::<Artifact>(line) else { continue };
        for file in artifact.filenames {
            if file.extension().is_some_and(|extension| extension == "wasm") {
                return Some(file);
            }
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_component_is_the_last_wasm_file_that_cargo_reports() {
        let messages = r#"{"reason": "compiler-artifact", "filenames": ["dependency.wasm"]}
            a line that a macro printed
            {"reason": "compiler-artifact", "filenames": ["libjob.rlib", "job.wasm"]}
            {"reason": "build-finished", "success": true}"#;

        assert_eq!(last_component(messages), Some("job.wasm".into()));
        assert_eq!(last_component(r#"{"filenames": ["libjob.rlib"]}"#), None);
    }
}
