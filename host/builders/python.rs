//! Python, through componentize-py.

use super::build_folder::{BuildFolder, Source};
use super::sdk;
use super::tool::Tool;
use crate::rules::error::Result;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use tokio::process::Command;

const COMPILER: &str = "componentize-py==0.25.1";
const TIME_ZONES: &str = "tzdata==2026.6";
pub const PINS: &[&str] = &[COMPILER, TIME_ZONES];
const PIP: Tool = Tool {
    name: "Python 3 with pip",
    debian: "sudo apt install python3-pip",
    macos: "brew install python",
};

/// Gives the path of the component.
pub async fn build(
    folder: &BuildFolder<'_>,
    source: Source<'_>,
    interfaces: &[&str],
) -> Result<PathBuf> {
    let tools = folder.pinned_tools(PINS, async |into| install_tools(folder, into).await).await?;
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

/// Python outside any virtual environment, whose packages componentize-py would take in.
fn python(folder: &BuildFolder<'_>) -> Command {
    let mut command = Command::new("python3");
    command.current_dir(folder.path()).env_remove("VIRTUAL_ENV").env_remove("PYTHONPATH");
    command
}

async fn install_tools(folder: &BuildFolder<'_>, into: &Path) -> Result<()> {
    pip_install(folder, &into.join("compiler"), &[COMPILER.as_ref()]).await?;
    pip_install(folder, &into.join("zones"), &[TIME_ZONES.as_ref()]).await
}

/// Gives the folder that holds the project's packages, which is there even if it has none.
async fn install_requirements(folder: &BuildFolder<'_>, project: &Path) -> Result<PathBuf> {
    let packages = folder.join("packages");
    sdk::write_file(&packages.join("subharness-dependencies"), "")?;
    let requirements = project.join("requirements.txt");
    if !has_requirements(&requirements) {
        return Ok(packages);
    }
    folder.tell("installing requirements.txt");
    let arguments = [
        OsStr::new("--platform=any"),
        OsStr::new("--python-version=3.14"),
        OsStr::new("-r"),
        requirements.as_os_str(),
    ];
    if let Err(error) = pip_install(folder, &packages, &arguments).await {
        return Err(error.with_help(
            "a dependency must have a wheel of pure Python, since a program cannot load native \
             code",
        ));
    }
    Ok(packages)
}

/// Whether a `requirements.txt` has a line that is not blank or a comment.
fn has_requirements(file: &Path) -> bool {
    let Ok(bytes) = std::fs::read(file) else { return false };
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    text.lines().map(str::trim).any(|line| !line.is_empty() && !line.starts_with('#'))
}

/// Only wheels are installed, so that no package's own code runs natively.
async fn pip_install(folder: &BuildFolder<'_>, into: &Path, arguments: &[&OsStr]) -> Result<()> {
    // Python can be installed without pip, which is then missing and has not failed.
    if let Err(why) = PIP.run("pip", python(folder).args(["-m", "pip", "--version"])).await {
        return Err(PIP.missing().with_source(why));
    }
    let mut pip = python(folder);
    pip.args(["-m", "pip", "install", "--quiet", "--disable-pip-version-check"]);
    pip.args(["--only-binary=:all:", "--no-compile"]);
    pip.arg("--target").arg(into).args(arguments);
    PIP.run("pip install", &mut pip).await?;
    Ok(())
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
