//! JavaScript: esbuild makes one text of the library in `sdk/js`, and of any project, for the engine.

use super::build_folder::{BuildFolder, Keep, Source};
use super::sdk;
use super::tool::Tool;
use crate::rules::error::{Error, Result};
use crate::rules::program::Program;
use crate::system::disk;
use crate::system::threads::off_thread;
use flate2::read::GzDecoder;
use serde_json::Value;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use tokio::process::Command;

/// Built from `guests/javascript/engine`.
static ENGINE: &[u8] = include_bytes!("../builtin/js_engine.wasm.gz");
/// Stands for the engine, which would take long to hash at each start.
const ENGINE_FINGERPRINT: &str = include_str!("../builtin/js_fingerprint.txt");

pub(super) const NODE: Tool = Tool {
    name: "Node.js with npm",
    debian: "sudo apt install nodejs npm",
    macos: "brew install node",
};

pub struct ComponentParts {
    pub engine: Vec<u8>,
    pub library: Vec<u8>,
    /// What the library knows of locales.
    pub data: Vec<u8>,
    /// Those of the host that the component may import.
    pub interfaces: Vec<String>,
}

/// That takes wasmtime, which is for a layer above this one.
pub type MakeComponent = fn(&ComponentParts) -> Result<Vec<u8>>;

/// Hashes all that goes into the runtime.
pub fn recipe_hash() -> blake3::Hash {
    static HASH: LazyLock<blake3::Hash> = LazyLock::new(|| {
        let mut hasher = blake3::Hasher::new();
        hasher.update(ENGINE_FINGERPRINT.as_bytes());
        for (_, text) in [sdk::JAVASCRIPT_TOOLS, sdk::JAVASCRIPT].concat() {
            hasher.update(text.as_bytes());
        }
        hasher.finalize()
    });
    *HASH
}

/// The file, among a script's packages, that holds them as this runtime compiles them.
pub fn bundle_name() -> String {
    format!("bundle-{}", &recipe_hash().to_hex()[..16])
}

/// The folder that holds esbuild, and the packages that the library is made with.
async fn tools(folder: &BuildFolder<'_>, keep: Keep) -> Result<PathBuf> {
    install_locked(folder, "the JavaScript runtime's packages", sdk::JAVASCRIPT_TOOLS, keep).await
}

/// The script that starts the pinned npm.
pub(super) async fn pinned_npm(folder: &BuildFolder<'_>) -> Result<PathBuf> {
    let installed = install_locked(folder, "npm", sdk::NPM, Keep::InTheCache).await?;
    Ok(installed.join("node_modules/npm/bin/npm-cli.js"))
}

/// `files` are a `package.json` and its lock. Gives the folder of their `node_modules`.
async fn install_locked(
    folder: &BuildFolder<'_>,
    name: &str,
    files: sdk::Files,
    keep: Keep,
) -> Result<PathBuf> {
    let mut pins = vec![name];
    pins.extend(files.iter().map(|(_, text)| *text));
    let install = async |into: &Path| {
        sdk::write_files(into, files)?;
        run_npm(into, "ci").await
    };
    folder.pinned_tools(&pins, keep, install).await
}

/// Gives the path of the component.
pub async fn build(
    folder: &BuildFolder<'_>,
    source: Source<'_>,
    interfaces: &[&str],
    make_component: MakeComponent,
) -> Result<PathBuf> {
    let tools = tools(folder, source.keeps_tools()).await?;
    sdk::write_files(folder.path(), sdk::JAVASCRIPT_TOOLS)?;
    sdk::write_files(folder.path(), sdk::JAVASCRIPT)?;
    let modules = folder.join("node_modules");
    std::os::unix::fs::symlink(tools.join("node_modules"), &modules)
        .map_err(Error::io("make", &modules))?;

    let mut node = Command::new("node");
    node.current_dir(folder.path());
    node.args(["build/build.js", &bundle_name(), &interfaces.join(",")]);
    if let Source::Project(project) = source {
        if needs_npm(&project.join("package.json")) {
            folder.tell("installing the dependencies of package.json");
            run_npm(project, "install").await?;
        }
        node.arg(project.join("main.js"));
    }
    folder.tell("bundling with esbuild");
    NODE.run("the JavaScript build", &mut node).await?;

    folder.tell("starting the JavaScript engine");
    let mut parts = ComponentParts {
        engine: Vec::new(),
        library: disk::read_up_to(&folder.join("library.txt"), Program::LARGEST)?,
        data: disk::read_up_to(&folder.join("data.bin"), Program::LARGEST)?,
        interfaces: interfaces.iter().map(ToString::to_string).collect(),
    };
    let built = folder.join("built.wasm");
    off_thread(move || {
        GzDecoder::new(ENGINE)
            .read_to_end(&mut parts.engine)
            .map_err(Error::io("unpack", &built))?;
        std::fs::write(&built, make_component(&parts)?).map_err(Error::io("write", &built))?;
        Ok(built)
    })
    .await
}

/// Install scripts are switched off, so that no package's own code runs natively.
async fn run_npm(into: &Path, command: &str) -> Result<()> {
    let mut npm = Command::new("npm");
    npm.args([command, "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"]);
    npm.current_dir(into);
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
