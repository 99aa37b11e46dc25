//! The tools that a confined command may use, found without opening any folder that holds
//! credentials.

use crate::capabilities::files::workspace::TemporaryFolder;
use crate::rules::path::WorkPath;
use crate::store::settings::Settings;
use std::io;
use std::path::{Path, PathBuf};

/// What every command may read.
pub(super) const SYSTEM_PATHS: [&str; 26] = [
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/nix/store",
    "/etc/alternatives",
    "/etc/ld.so.cache",
    "/etc/ld.so.conf",
    "/etc/ld.so.conf.d",
    "/etc/passwd",
    "/etc/group",
    "/etc/nsswitch.conf",
    "/etc/hosts",
    "/etc/localtime",
    "/etc/gitconfig",
    "/etc/ssl/openssl.cnf",
    "/etc/ssl/certs",
    "/etc/mime.types",
    "/etc/os-release",
    "/etc/services",
    "/etc/protocols",
    "/etc/python3",
    "/etc/fonts",
    "/etc/timezone",
];
const DEFAULT_SEARCH_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// Version managers that keep only code in these folders of the user's home.
const IN_HOME: [&str; 10] = [
    ".nvm/versions",
    ".volta/tools",
    ".local/lib",
    ".local/share/uv/python",
    ".local/share/uv/tools",
    ".local/share/mise/installs",
    ".local/share/fnm",
    ".local/share/pipx/venvs",
    ".asdf/installs",
    "sdk",
];

/// The parts of Cargo's home that hold downloads, and no credentials.
const CARGO_CACHES: [&str; 3] = ["registry/cache", "registry/index", "git/db"];

/// These variables choose among installed versions, and are passed on as they are.
const VERSION_VARIABLES: [&str; 3] = ["RUSTUP_TOOLCHAIN", "PYENV_VERSION", "GOROOT"];

/// For Node to load first, where `/proc` does not tell it of memory or processors.
pub const NODE_MEMORY: &str = include_str!("node-memory.cjs");

/// Read-only folders, and the variables that lead tools to them.
pub struct Toolchains {
    pub(super) folders: Vec<PathBuf>,
    pub(super) variables: Vec<(String, String)>,
    /// The absolute folders on `PATH`.
    search_path: Vec<PathBuf>,
    cargo_home: PathBuf,
}

impl Toolchains {
    /// Nothing in or above the workspace counts as a toolchain: that would widen its scopes.
    pub fn find(settings: &Settings, workspace: &Path) -> Self {
        let locations = Locations::from_environment();
        let mut folders = locations.folders();
        folders.extend(settings.toolchains.iter().cloned());
        folders.retain(|folder| {
            let Ok(real) = folder.canonicalize() else { return false };
            !real.starts_with(workspace) && !workspace.starts_with(real)
        });
        Self {
            folders,
            variables: locations.variables(),
            search_path: locations.search_path,
            cargo_home: locations.cargo_home,
        }
    }

    /// Where a command of this name is.
    pub fn which(&self, name: &str) -> Option<PathBuf> {
        find_command(&self.search_path, name)
    }

    /// Where an interpreter of this name is. In place of a virtual environment's, which a command
    /// may not reach, it is the one that the environment was made from.
    pub fn interpreter(&self, name: &str) -> Option<PathBuf> {
        let found = self.which(name)?;
        if found.parent()?.with_file_name("pyvenv.cfg").exists() {
            return found.canonicalize().ok();
        }
        Some(found)
    }

    /// At the basic level, has Node load [`NODE_MEMORY`] from a private home.
    pub fn stand_in_for_proc(&mut self, home: &TemporaryFolder) -> io::Result<()> {
        let file = home.write(&WorkPath::ROOT.child(".node-memory.cjs"), NODE_MEMORY)?;
        let file = serde_json::json!(file.to_string_lossy());
        self.variables.push(("NODE_OPTIONS".into(), format!("--require {file}")));
        Ok(())
    }

    /// Fills a private home. Cargo must unpack crates somewhere, and its own home holds
    /// credentials.
    pub fn prepare_home(&self, home: &Path) -> io::Result<()> {
        let private_cargo = home.join(".cargo");
        // Once a command has had this folder, anything in it may be a link.
        if private_cargo.symlink_metadata().is_ok() {
            return Ok(());
        }
        for folder in ["tmp", ".cargo/registry", ".cargo/git"] {
            std::fs::create_dir_all(home.join(folder))?;
        }
        for cache in CARGO_CACHES {
            let real = self.cargo_home.join(cache);
            if real.exists() {
                std::os::unix::fs::symlink(real, private_cargo.join(cache))?;
            }
        }
        std::fs::write(private_cargo.join("config.toml"), self.cargo_mirrors().to_string())
    }

    /// The `source` table of the user's Cargo settings, since a mirror's crates are cached under
    /// the mirror's name. It is left out if an address in it may hold a password.
    fn cargo_mirrors(&self) -> toml::Table {
        let text = std::fs::read_to_string(self.cargo_home.join("config.toml")).unwrap_or_default();
        let mut config: toml::Table = text.parse().unwrap_or_default();
        config.retain(|key, sources| key == "source" && !sources.to_string().contains('@'));
        config
    }
}

/// Where the user's tools are, by the host's own environment.
struct Locations {
    home: PathBuf,
    rustup_home: PathBuf,
    cargo_home: PathBuf,
    pyenv_root: PathBuf,
    go_modules: PathBuf,
    path_variable: String,
    search_path: Vec<PathBuf>,
}

impl Locations {
    fn from_environment() -> Self {
        let home = std::env::home_dir().unwrap_or_else(|| "/nonexistent".into());
        let go_path = folder_from_variable("GOPATH", home.join("go"));
        let path = std::env::var_os("PATH").unwrap_or_else(|| DEFAULT_SEARCH_PATH.into());
        Self {
            rustup_home: folder_from_variable("RUSTUP_HOME", home.join(".rustup")),
            cargo_home: folder_from_variable("CARGO_HOME", home.join(".cargo")),
            pyenv_root: folder_from_variable("PYENV_ROOT", home.join(".pyenv")),
            go_modules: folder_from_variable("GOMODCACHE", go_path.join("pkg/mod")),
            path_variable: path.to_string_lossy().into(),
            search_path: std::env::split_paths(&path).filter(|path| path.is_absolute()).collect(),
            home,
        }
    }

    /// The tools' folders that exist, except any that holds the user's whole home.
    fn folders(&self) -> Vec<PathBuf> {
        let mut folders =
            vec![self.rustup_home.clone(), self.pyenv_root.clone(), self.go_modules.clone()];
        folders.extend(CARGO_CACHES.map(|cache| self.cargo_home.join(cache)));
        folders.extend(IN_HOME.map(|folder| self.home.join(folder)));
        for folder in &self.search_path {
            folders.extend(installation(folder, &self.home));
        }
        folders.retain(|folder| {
            let Ok(real) = folder.canonicalize() else { return false };
            !self.home.starts_with(real)
        });
        folders
    }

    /// Where a name comes twice, the later value wins.
    fn variables(&self) -> Vec<(String, String)> {
        let mut variables = Vec::new();
        // Without /proc, go cannot find its own installation.
        if let Some(root) = self.go_root() {
            variables.push(("GOROOT".into(), root.display().to_string()));
        }
        let folders = [
            ("RUSTUP_HOME", &self.rustup_home),
            ("PYENV_ROOT", &self.pyenv_root),
            ("GOMODCACHE", &self.go_modules),
            ("PYTHONUSERBASE", &self.home.join(".local")),
        ];
        for (name, folder) in folders {
            variables.push((name.into(), folder.display().to_string()));
        }
        variables.push(("PATH".into(), self.path_variable.clone()));
        for name in VERSION_VARIABLES {
            if let Ok(value) = std::env::var(name) {
                variables.push((name.into(), value));
            }
        }
        variables
    }

    fn go_root(&self) -> Option<PathBuf> {
        let go = find_command(&self.search_path, "go")?.canonicalize().ok()?;
        let root = go.parent()?.parent()?;
        root.join("pkg/tool").is_dir().then(|| root.to_owned())
    }
}

fn folder_from_variable(name: &str, default: PathBuf) -> PathBuf {
    match std::env::var_os(name).map(PathBuf::from) {
        Some(folder) if folder.is_absolute() => folder,
        _ => default,
    }
}

fn find_command(search_path: &[PathBuf], name: &str) -> Option<PathBuf> {
    if name.contains('/') {
        return None;
    }
    search_path.iter().map(|folder| folder.join(name)).find(|path| path.is_file())
}

/// The parts of an installation that a folder on `PATH` needs in order to run.
fn installation(folder: &Path, home: &Path) -> Vec<PathBuf> {
    let is_system = SYSTEM_PATHS.iter().any(|system| folder.starts_with(system));
    let is_bin =
        folder.file_name().is_some_and(|name| name == "bin" || name == "sbin" || name == "shims");
    if is_system || !is_bin {
        return Vec::new();
    }
    let Some(prefix) = folder.parent() else { return Vec::new() };
    if prefix == home || prefix == Path::new("/") {
        return vec![folder.to_owned()];
    }
    // A virtual environment, a conda environment and Go's root are each needed whole.
    if ["pyvenv.cfg", "conda-meta", "pkg/tool"].iter().any(|mark| prefix.join(mark).exists()) {
        return vec![prefix.to_owned()];
    }
    let mut parts = vec![folder.to_owned()];
    parts.extend(["lib", "lib64", "libexec", "include"].map(|part| prefix.join(part)));
    parts
}
