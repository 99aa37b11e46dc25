//! Python, through componentize-py.

use super::build_folder::{BuildFolder, Source};
use super::packages::{Installer, PIP, install_for_project, python};
use super::sdk;
use super::static_link::link_statically;
use crate::rules::error::{Error, Result};
use crate::rules::program::Program;
use crate::system::disk;
use crate::system::threads::off_thread;
use std::path::{Path, PathBuf};

const COMPILER: &str = "componentize-py==0.25.1";
const TIME_ZONES: &str = "tzdata==2026.6";
pub const PINS: &[&str] = &[COMPILER, TIME_ZONES];

/// Gives the path of the component.
pub async fn build(
    folder: &BuildFolder<'_>,
    source: Source<'_>,
    interfaces: &[&str],
) -> Result<PathBuf> {
    let install = async |into: &Path| install_tools(folder, into).await;
    let tools = folder.pinned_tools(PINS, source.keeps_tools(), install).await?;
    folder.write_world(source, interfaces)?;
    sdk::write_files(&folder.join("sdk"), sdk::PYTHON)?;

    let mut import_paths = vec![folder.join("sdk"), tools.join("zones")];
    if let Source::Project(project) = source {
        import_paths.push(project.to_owned());
        import_paths.push(install_requirements(folder, project).await?);
    }
    let entry_point = match source {
        Source::Runtime => sdk::PYTHON_RUNTIME_ENTRY,
        Source::Project(_) => sdk::PYTHON_PROJECT_ENTRY,
    };
    sdk::write_file(&folder.join("sdk/subharness_entry.py"), entry_point)?;

    folder.tell("building with componentize-py");
    let mut compiler = python(folder);
    compiler.env("PYTHONPATH", tools.join("compiler"));
    compiler.args(["-c", "import componentize_py; componentize_py.script()"]);
    compiler.args(["--quiet", "-d", "wit", "-w", "program"]);
    compiler.args(["componentize", "subharness_entry", "-o", "built.wasm"]);
    for path in import_paths {
        compiler.arg("-p").arg(path);
    }
    PIP.run("componentize-py", &mut compiler).await?;
    Ok(folder.join("built.wasm"))
}

pub async fn build_runtime(folder: &BuildFolder<'_>, interfaces: &[&str]) -> Result<PathBuf> {
    let built = build(folder, Source::Runtime, interfaces).await?;
    off_thread(move || {
        let linked =
            link_statically(&disk::read_up_to(&built, Program::LARGEST)?).map_err(|why| {
                Error::invalid(format!("what componentize-py built cannot be linked: {why}"))
                    .with_help(format!("check that your package index serves the real {COMPILER}"))
            })?;
        std::fs::write(&built, linked).map_err(Error::io("write", &built))?;
        Ok(built)
    })
    .await
}

async fn install_tools(folder: &BuildFolder<'_>, into: &Path) -> Result<()> {
    let installer = Installer::find(folder).await?;
    installer.install_tool(COMPILER, &into.join("compiler")).await?;
    installer.install_tool(TIME_ZONES, &into.join("zones")).await
}

/// Gives the folder that holds the project's packages, which is there even if it has none.
async fn install_requirements(folder: &BuildFolder<'_>, project: &Path) -> Result<PathBuf> {
    let mut packages = folder.join("packages");
    let requirements = project.join("requirements.txt");
    if has_requirements(&requirements) {
        folder.tell("installing requirements.txt");
        packages = install_for_project(folder, &requirements).await?;
    }
    sdk::write_file(&packages.join("subharness-dependencies"), "")?;
    Ok(packages)
}

/// Whether a `requirements.txt` has a line that is not blank or a comment.
fn has_requirements(file: &Path) -> bool {
    let Ok(bytes) = std::fs::read(file) else { return false };
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    text.lines().map(str::trim).any(|line| !line.is_empty() && !line.starts_with('#'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_and_blank_lines_are_no_requirements() {
        let project = tempfile::tempdir().unwrap();
        let file = project.path().join("requirements.txt");
        assert!(!has_requirements(&file));

        std::fs::write(&file, "\u{feff}# None yet.\r\n\r\n  # six\r\n").unwrap();
        assert!(!has_requirements(&file));

        std::fs::write(&file, b"# Latin-1: caf\xe9\n").unwrap();
        assert!(!has_requirements(&file));

        std::fs::write(&file, "# One.\nsix==1.16.0\n").unwrap();
        assert!(has_requirements(&file));
    }
}
