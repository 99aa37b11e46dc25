//! What this machine can confine, and what is set up on it.

use crate::builders::runtime::Runtime;
use crate::capabilities::model::ollama;
use crate::rules::confinement::Confinement;
use crate::rules::language::Language;
use crate::store::web_proxies::WebProxies;
use crate::tasks::model_check::ModelCheck;
use crate::tasks::services::Services;
use serde::Serialize;
use std::path::{Path, PathBuf};
use tokio::process::Command;

/// What `subharness doctor` prints.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Diagnosis {
    /// What this machine enforces on native code.
    pub confinement: Confinement,
    /// Why the level is no higher.
    pub confinement_limit: Option<String>,
    /// Below the full level on Linux: the AppArmor profile that gives it on Ubuntu 24.04.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub apparmor_profile: Option<String>,
    /// The model and its server, if one is set up. It is not contacted.
    pub model: Option<String>,
    /// What may go wrong with that model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model_warning: Option<String>,
    /// What came of asking it for a tool call, if that was done.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model_check: Option<ModelCheck>,
    /// The languages in which the generalist can run scripts.
    pub long_way_scripts: Vec<Language>,
    /// Whether the setting `protect` is on.
    pub protect: bool,
    /// The proxy that guests' requests to public hosts go through.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proxy: Option<String>,
    /// The settings file, which need not exist.
    pub config: PathBuf,
    /// Where programs, approvals and tasks are stored.
    pub data: PathBuf,
    /// Tools for writing programs and running tests.
    pub toolchains: Vec<Toolchain>,
}

/// One tool that is or is not installed.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Toolchain {
    /// Its name.
    pub name: &'static str,
    /// Its version or place, if it is there.
    pub found: Option<String>,
    /// What it is for, and how to get it.
    pub hint: &'static str,
}

pub async fn doctor(services: &Services) -> Diagnosis {
    let tool = |name, found, hint| Toolchain { name, found, hint };
    let runtime = |language| {
        let runtime = Runtime::find(&services.settings, language).ok()?;
        Some(if runtime.is_packed() { "built in" } else { "set up" }.to_owned())
    };
    let toolchains = vec![
        tool(
            "cargo",
            ask("cargo", &["--version"]).await,
            "for Rust programs and tests: see https://rustup.rs",
        ),
        tool(
            "wasm32-wasip2",
            wasm_target().await,
            "for Rust programs: rustup target add wasm32-wasip2",
        ),
        tool(
            "python",
            ask("python3", &["--version"]).await,
            "for Python packages, projects and tests",
        ),
        tool("node", ask("node", &["--version"]).await, "for npm packages, projects and tests"),
        tool("go", ask("go", &["version"]).await, "for Go tests"),
        tool("git", ask("git", &["--version"]).await, "for verify --base"),
        tool("python runtime", runtime(Language::Python), "for scripts: subharness setup python"),
        tool("js runtime", runtime(Language::JavaScript), "for scripts: subharness setup js"),
    ];
    let probed = services.probe().await;
    Diagnosis {
        confinement: probed.level,
        confinement_limit: probed.why_no_higher.clone(),
        apparmor_profile: apparmor_profile(probed.level),
        model: services.settings.model.as_ref().map(ToString::to_string),
        model_warning: services.settings.model.as_ref().and_then(ollama::general_warning),
        model_check: None,
        long_way_scripts: services.script_languages(),
        protect: services.settings.protect.is_some(),
        proxy: WebProxies::of(&services.settings).any(),
        config: services.home().config_file(),
        data: services.home().data.clone(),
        toolchains,
    }
}

/// It lets this one executable make user namespaces, and confines it in nothing.
fn apparmor_profile(level: Confinement) -> Option<String> {
    if level == Confinement::Full || !cfg!(target_os = "linux") {
        return None;
    }
    let mut path = String::new();
    for character in std::env::current_exe().ok()?.to_str()?.chars() {
        if r#"\"*?[]{}^"#.contains(character) {
            path.push('\\');
        }
        path.push(character);
    }
    Some(format!(
        "abi <abi/4.0>,\ninclude <tunables/global>\n\
         profile subharness \"{path}\" flags=(unconfined) {{\n  userns,\n}}\n"
    ))
}

/// What a tool prints, if it is there and works.
async fn ask(tool: &str, arguments: &[&str]) -> Option<String> {
    // Away from the current folder, whose files could choose the toolchain that runs.
    let output = Command::new(tool).args(arguments).current_dir("/").output().await.ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

/// rustc names the target's folder whether or not it is installed.
async fn wasm_target() -> Option<String> {
    let folder = ask("rustc", &["--print", "target-libdir", "--target", "wasm32-wasip2"]).await?;
    Path::new(&folder).is_dir().then_some(folder)
}
