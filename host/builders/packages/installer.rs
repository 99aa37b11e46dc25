//! The operator's pip or uv. They only resolve and download wheels, so no package's code runs.

use crate::builders::build_folder::BuildFolder;
use crate::builders::sdk::write_file;
use crate::builders::tool::Tool;
use crate::rules::error::{ErrorKind, Result};
use crate::rules::lock::WheelsFor;
use std::env;
use std::path::{Path, PathBuf};
use tokio::process::Command;

pub const PIP: Tool = Tool {
    name: "Python 3 with pip or uv",
    debian: "sudo apt install python3-pip",
    macos: "brew install python",
};
const RUN_PIP: &str = include_str!("run_pip.py");
const UV_INDEX_VARIABLES: [&str; 6] = [
    "UV_CONFIG_FILE",
    "UV_DEFAULT_INDEX",
    "UV_EXTRA_INDEX_URL",
    "UV_FIND_LINKS",
    "UV_INDEX",
    "UV_INDEX_URL",
];
/// One platform for every machine, so that a lock means the same everywhere.
const PLATFORM: &str = "x86_64-manylinux_2_34";
const NEWEST_GLIBC: usize = 34;

/// Who wrote the requirements.
#[derive(Clone, Copy, PartialEq)]
pub enum Author {
    /// Someone whose toolchain runs unconfined anyway, so their file may say all that pip's can.
    Project,
    Script,
}

/// What to download. The two files are in pip's format.
pub struct Order<'a> {
    pub author: Author,
    pub requirements: &'a Path,
    pub constraints: Option<&'a Path>,
    pub with_dependencies: bool,
}

pub struct Installer<'a> {
    folder: &'a BuildFolder<'a>,
    /// If so, uv chooses the versions and the index, and pip only fetches them.
    has_uv_resolve: bool,
    has_pip: bool,
}

/// Python outside any virtual environment, whose packages componentize-py would take in.
pub fn python(folder: &BuildFolder<'_>) -> Command {
    in_build_folder(folder, "python3")
}

/// There no project's settings are found, and whatever is left behind goes with the folder.
fn in_build_folder(folder: &BuildFolder<'_>, program: &str) -> Command {
    let mut command = Command::new(program);
    command.current_dir(folder.path()).env("TMPDIR", folder.path());
    command.env_remove("VIRTUAL_ENV").env_remove("PYTHONPATH");
    command
}

/// The ending of a native module for the machine's Python, such as `.cpython-311-x86_64-linux-gnu.so`.
pub async fn kind_of_python(folder: &BuildFolder<'_>) -> Result<String> {
    let asking = "import importlib.machinery as it; print(it.EXTENSION_SUFFIXES[0])";
    Ok(PIP.run("python3", python(folder).args(["-I", "-c", asking])).await?.trim().to_owned())
}

fn has_told_uv_of_an_index() -> bool {
    let config = env::var_os("XDG_CONFIG_HOME").map(PathBuf::from);
    let config = config.or_else(|| Some(env::home_dir()?.join(".config"))).unwrap_or_default();
    let names_one = |file: PathBuf| {
        let text = std::fs::read_to_string(file).unwrap_or_default();
        text.contains("index") || text.contains("find-links")
    };
    UV_INDEX_VARIABLES.iter().any(|name| env::var_os(name).is_some())
        || names_one(config.join("uv/uv.toml"))
        || names_one("/etc/uv/uv.toml".into())
}

impl<'a> Installer<'a> {
    pub async fn find(folder: &'a BuildFolder<'a>) -> Result<Self> {
        write_file(&folder.join("run_pip.py"), RUN_PIP)?;
        let has_pip = match PIP.run("pip", python(folder).args(["run_pip.py", "find"])).await {
            Ok(_) => true,
            Err(error) if error.kind() == ErrorKind::NotSetUp => return Err(error),
            Err(_) => false,
        };
        let mut has_uv_resolve = false;
        if !has_pip || has_told_uv_of_an_index() {
            let mut uv = in_build_folder(folder, "uv");
            has_uv_resolve = PIP.run("uv", uv.arg("--version")).await.is_ok();
        }
        if !has_pip && !has_uv_resolve {
            return Err(PIP.missing());
        }
        Ok(Self { folder, has_uv_resolve, has_pip })
    }

    fn pip(&self, purpose: &str, command: &str) -> Command {
        let mut pip = python(self.folder);
        if !self.has_pip {
            pip = in_build_folder(self.folder, "uv");
            pip.args(["run", "--quiet", "--no-project", "--with", "pip"]);
            pip.args(["--python", "python3", "python"]);
        }
        pip.args(["run_pip.py", purpose, command, "--quiet", "--disable-pip-version-check"]);
        pip.args(["--no-input", "--only-binary=:all:"]);
        pip
    }

    fn uv(&self, command: &str) -> Command {
        let mut uv = in_build_folder(self.folder, "uv");
        uv.args(["pip", command, "--quiet", "--python", "python3", "--only-binary=:all:"]);
        uv
    }

    /// Installs one of the host's own pinned tools, for the machine's Python.
    pub async fn install_tool(&self, pin: &str, into: &Path) -> Result<()> {
        let mut install = self.uv("install");
        if !self.has_uv_resolve {
            install = self.pip("host", "install");
            install.arg("--no-compile");
        }
        PIP.run("the download", install.arg("--target").arg(into).arg(pin)).await?;
        Ok(())
    }

    pub async fn download(&self, order: &Order<'_>, wheels: WheelsFor, into: &Path) -> Result<()> {
        let purpose = match order.author {
            Author::Project => "project",
            Author::Script if wheels == WheelsFor::Machine => "native",
            Author::Script => "script",
        };
        let mut pip = self.pip(purpose, "download");
        if let Some(version) = wheels.version() {
            pip.args(["--implementation=cp", "--python-version", version]);
            for glibc in (17..=NEWEST_GLIBC).rev() {
                pip.arg(format!("--platform=manylinux_2_{glibc}_x86_64"));
            }
            // pip takes this to mean the older ones too.
            pip.arg("--platform=manylinux2014_x86_64");
        }
        pip.arg("--dest").arg(into);
        if self.has_uv_resolve {
            pip.arg("--no-deps").arg("-r").arg(self.resolve_with_uv(order, wheels).await?);
        } else {
            order.add_to(pip.arg("-r"));
        }
        PIP.run("the download", &mut pip).await?;
        Ok(())
    }

    /// Gives a file that has uv's index, and a version and hashes for each package.
    async fn resolve_with_uv(&self, order: &Order<'_>, wheels: WheelsFor) -> Result<PathBuf> {
        let mut uv = self.uv("compile");
        if let Some(version) = wheels.version() {
            uv.args(["--python-version", version, "--python-platform", PLATFORM]);
        }
        uv.args(["--generate-hashes", "--emit-index-url", "--emit-find-links", "--no-header"]);
        order.add_to(&mut uv);
        let mut resolved = PIP.run("the download", &mut uv).await?;
        if !resolved.contains("--index-url") {
            resolved += "--no-index\n";
        }
        let file = self.folder.join("resolved.txt");
        write_file(&file, &resolved)?;
        Ok(file)
    }
}

impl Order<'_> {
    /// pip and uv spell these alike.
    fn add_to(&self, command: &mut Command) {
        command.arg(self.requirements);
        if let Some(constraints) = self.constraints {
            command.arg("-c").arg(constraints);
        }
        if !self.with_dependencies {
            command.arg("--no-deps");
        }
    }
}
