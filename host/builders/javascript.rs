//! JavaScript, through esbuild and ComponentizeJS.

use super::{Source, Tool, Workshop, sdk};
use crate::rules::error::Result;
use std::path::{Path, PathBuf};
use tokio::process::Command;

/// The last two are ComponentizeJS's own dependencies, whose new versions have broken it before.
pub const PINS: &[&str] = &[
    "@bytecodealliance/componentize-js@0.23.0",
    "esbuild@0.28.2",
    "@bytecodealliance/jco@1.42.0",
    "@bytecodealliance/preview2-shim@0.31.1",
];
const REEXPORTS: &str = "\
export { componentize } from '@bytecodealliance/componentize-js';
export { _addPreopen as show } from '@bytecodealliance/preview2-shim/filesystem';
";
const NODE: Tool = Tool {
    name: "Node.js with npm",
    debian: "sudo apt install nodejs npm",
    macos: "brew install node",
};
const AS_MODULES: (&str, &str) = ("package.json", r#"{"type": "module", "private": true}"#);

/// With no install scripts, so that no package's own code runs natively.
async fn install(folder: &Path, packages: &[&str]) -> Result<()> {
    let mut npm = Command::new("npm");
    npm.args(["install", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"]);
    NODE.run("npm install", npm.args(packages).current_dir(folder)).await.map(drop)
}

pub async fn build(
    workshop: &Workshop<'_>,
    source: Source<'_>,
    interfaces: &[&str],
) -> Result<PathBuf> {
    let tools = workshop
        .tools(PINS, async |folder| {
            sdk::write(folder, &[AS_MODULES, ("componentize.mjs", REEXPORTS)])?;
            install(folder, PINS).await
        })
        .await?;
    workshop.write_world(source, interfaces)?;
    sdk::write(&workshop.path(""), &[sdk::JAVASCRIPT, &[AS_MODULES]].concat())?;
    let mut command = Command::new("node");
    command.env("SUBHARNESS_TOOLS", tools).current_dir(workshop.path(""));
    command.args(["build.js", "wit", "program", "built.wasm", &interfaces.join(",")]);
    if let Source::Project(project) = source {
        let package = std::fs::read(project.join("package.json")).unwrap_or_default();
        if String::from_utf8_lossy(&package).contains("\"dependencies\"") {
            (workshop.tell)("installing the dependencies of package.json");
            install(project, &[]).await?;
        }
        command.arg(project.join("main.js"));
    }
    (workshop.tell)("building with ComponentizeJS");
    NODE.run("the JavaScript build", &mut command).await.map(|_| workshop.path("built.wasm"))
}
