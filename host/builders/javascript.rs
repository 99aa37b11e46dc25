//! JavaScript, through esbuild and ComponentizeJS.

use super::build_folder::{BuildFolder, Source};
use super::sdk;
use super::tool::Tool;
use crate::rules::error::Result;
use serde_json::Value;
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
/// A `package.json` that makes Node.js read the `.js` files beside it as modules.
const AS_MODULES: &str = r#"{"type": "module", "private": true}"#;

/// Gives the path of the component.
pub async fn build(
    folder: &BuildFolder<'_>,
    source: Source<'_>,
    interfaces: &[&str],
) -> Result<PathBuf> {
    let tools = folder.pinned_tools(PINS, async |into| install_tools(into).await).await?;
    folder.write_world(source, interfaces)?;
    sdk::write_files(folder.path(), sdk::JAVASCRIPT)?;
    sdk::write_file(&folder.join("package.json"), AS_MODULES)?;

    let mut node = Command::new("node");
    node.env("SUBHARNESS_TOOLS", tools).current_dir(folder.path());
    node.args(["build.js", "wit", "program", "built.wasm", &interfaces.join(",")]);
    if let Source::Project(project) = source {
        if needs_npm(&project.join("package.json")) {
            folder.tell("installing the dependencies of package.json");
            npm_install(project, &[]).await?;
        }
        node.arg(project.join("main.js"));
    }
    folder.tell("building with ComponentizeJS");
    NODE.run("the JavaScript build", &mut node).await?;
    Ok(folder.join("built.wasm"))
}

async fn install_tools(into: &Path) -> Result<()> {
    sdk::write_file(&into.join("package.json"), AS_MODULES)?;
    sdk::write_file(&into.join("componentize.mjs"), REEXPORTS)?;
    npm_install(into, PINS).await
}

/// Install scripts are switched off, so that no package's own code runs natively.
async fn npm_install(into: &Path, packages: &[&str]) -> Result<()> {
    let mut npm = Command::new("npm");
    npm.args(["install", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"]);
    npm.args(packages).current_dir(into);
    NODE.run("npm install", &mut npm).await?;
    Ok(())
}

/// Whether a project's `package.json` has dependencies, or is broken, which npm then explains.
fn needs_npm(package_file: &Path) -> bool {
    let Ok(bytes) = std::fs::read(package_file) else { return false };
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    match serde_json::from_str::<Value>(&text) {
        Ok(package) => package.get("dependencies").is_some(),
        Err(_) => !text.trim().is_empty(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn npm_runs_only_for_dependencies_or_a_broken_package() {
        let project = tempfile::tempdir().unwrap();
        let file = project.path().join("package.json");
        assert!(!needs_npm(&file));
        let runs_for = |package: &str| {
            std::fs::write(&file, package).unwrap();
            needs_npm(&file)
        };

        assert!(runs_for(r#"{"dependencies": {"a": "1"}}"#));
        assert!(runs_for(r#"{"dependencies": "#));
        assert!(!runs_for(r#"{"keywords": ["dependencies"], "devDependencies": {}}"#));
        assert!(!runs_for("\u{feff}{}"));
        assert!(!runs_for("\n"));
    }
}
