//! Python, through componentize-py.

use super::{Source, Tool, Workshop, sdk};
use crate::rules::error::Result;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use tokio::process::Command;

pub const PINS: &[&str] = &["componentize-py==0.25.1", "tzdata==2026.6"];
const PIP: Tool = Tool {
    name: "Python 3 with pip",
    debian: "sudo apt install python3-pip",
    macos: "brew install python",
};

/// With no virtual environment, whose packages componentize-py would take in.
fn python(workshop: &Workshop<'_>) -> Command {
    let mut command = Command::new("python3");
    command.current_dir(workshop.path("")).env_remove("VIRTUAL_ENV").env_remove("PYTHONPATH");
    command
}

/// Only wheels, so that no package's own code runs natively.
async fn install(workshop: &Workshop<'_>, into: &Path, what: &[&OsStr]) -> Result<()> {
    PIP.run("pip", python(workshop).args(["-m", "pip", "--version"]))
        .await
        .map_err(|_| PIP.missing())?;
    let mut pip = python(workshop);
    pip.args([
        "-m",
        "pip",
        "install",
        "--quiet",
        "--disable-pip-version-check",
        "--only-binary=:all:",
        "--no-compile",
        "--target",
    ]);
    PIP.run("pip install", pip.arg(into).args(what)).await.map(drop)
}

pub async fn build(
    workshop: &Workshop<'_>,
    source: Source<'_>,
    interfaces: &[&str],
) -> Result<PathBuf> {
    let tools = workshop
        .tools(PINS, async |folder| {
            install(workshop, &folder.join("compiler"), &[PINS[0].as_ref()]).await?;
            install(workshop, &folder.join("zones"), &[PINS[1].as_ref()]).await
        })
        .await?;
    workshop.write_world(source, interfaces)?;
    sdk::write(&workshop.path("sdk"), sdk::PYTHON)?;
    let mut paths = vec![workshop.path("sdk"), tools.join("zones")];
    let entry = match source {
        Source::Runtime => include_str!("../../sdk/python/runtime.py"),
        Source::Project(project) => {
            let (list, packages) = (project.join("requirements.txt"), workshop.path("packages"));
            sdk::write(&packages, &[("subharness-dependencies", "")])?;
            let names_one = |text: String| {
                text.lines().any(|line| !line.trim().is_empty() && !line.trim().starts_with('#'))
            };
            if std::fs::read(&list)
                .is_ok_and(|bytes| names_one(String::from_utf8_lossy(&bytes).into()))
            {
                (workshop.tell)("installing requirements.txt");
                let pure = ["--platform=any", "--python-version=3.14", "-r"].map(OsStr::new);
                install(workshop, &packages, &[&pure[..], &[list.as_os_str()]].concat()).await
                    .map_err(|fault| fault.with_help("a dependency must have a wheel of pure Python, since a program cannot load native code"))?;
            }
            paths.extend([project.to_owned(), packages]);
            include_str!("../../sdk/python/project.py")
        }
    };
    sdk::write(&workshop.path("sdk"), &[("subharness_entry.py", entry)])?;
    (workshop.tell)("building with componentize-py");
    let mut command = python(workshop);
    command
        .env("PYTHONPATH", tools.join("compiler"))
        .args(["-c", "import componentize_py; componentize_py.script()"]);
    command.args([
        "--quiet",
        "-d",
        "wit",
        "-w",
        "program",
        "componentize",
        "subharness_entry",
        "-o",
        "built.wasm",
    ]);
    command.args(paths.iter().flat_map(|path| [OsStr::new("-p"), path.as_os_str()]));
    PIP.run("componentize-py", &mut command).await.map(|_| workshop.path("built.wasm"))
}
