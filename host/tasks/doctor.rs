//! What this machine can confine, and what is set up on it.

use super::host::Host;
use crate::builders::runtime::Runtime;
use crate::rules::card::Confinement;
use crate::rules::script::Language;
use serde::Serialize;
use std::path::{Path, PathBuf};

/// What `subharness doctor` prints.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Diagnosis {
    /// What this machine enforces on native code.
    pub confinement: Confinement,
    /// Why the level is no higher.
    pub confinement_limit: Option<String>,
    /// The model and its server, if one is set up. It is not contacted.
    pub model: Option<String>,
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

const TOOLS: [(&str, &[&str], &str); 6] = [
    ("cargo", &["cargo", "--version"], "for Rust programs and tests: see https://rustup.rs"),
    (
        "wasm32-wasip2",
        &["rustc", "--print", "target-libdir", "--target", "wasm32-wasip2"],
        "for Rust programs: rustup target add wasm32-wasip2",
    ),
    ("python", &["python3", "--version"], "for Python programs and tests"),
    ("node", &["node", "--version"], "for JavaScript programs and tests"),
    ("go", &["go", "version"], "for Go tests"),
    ("git", &["git", "--version"], "for verify --base"),
];

impl Host {
    /// Probes confinement with a real child, and looks for toolchains.
    pub async fn doctor(&self) -> Diagnosis {
        let mut toolchains = Vec::new();
        for (name, command, hint) in TOOLS {
            // Away from the current folder, whose files could choose the toolchain that runs.
            let output = tokio::process::Command::new(command[0])
                .args(&command[1..])
                .current_dir("/")
                .output()
                .await;
            let found = output
                .ok()
                .filter(|output| output.status.success())
                .map(|output| String::from_utf8_lossy(&output.stdout).trim().to_owned());
            toolchains.push(Toolchain {
                name,
                hint,
                found: found.filter(|found| !found.starts_with('/') || Path::new(found).is_dir()),
            });
        }
        for (name, language, hint) in [
            ("python runtime", Language::Python, "for scripts: subharness setup python"),
            ("js runtime", Language::JavaScript, "for scripts: subharness setup js"),
        ] {
            toolchains.push(Toolchain {
                name,
                hint,
                found: Runtime::find(&self.settings().home, language).ok().map(|_| "set up".into()),
            });
        }
        let ((confinement, confinement_limit), settings) =
            (self.probe().await.clone(), self.settings());
        let model = settings.model.as_ref().map(ToString::to_string);
        Diagnosis {
            confinement,
            confinement_limit,
            model,
            config: settings.home.config_file(),
            data: settings.home.data.clone(),
            toolchains,
        }
    }
}
