//! The tools that a confined command may use, found without opening any folder that holds credentials.

use crate::store::settings::Settings;
use std::io;
use std::path::{Path, PathBuf};

pub(super) const SYSTEM: [&str; 24] = [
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
];
const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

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

/// Read-only folders, and the variables that lead tools to them.
pub struct Toolchains {
    pub(super) folders: Vec<PathBuf>,
    pub(super) variables: Vec<(String, String)>,
    search: Vec<PathBuf>,
    cargo_home: PathBuf,
}

impl Toolchains {
    /// Nothing in or above the workspace counts as a toolchain: that would widen its scopes.
    pub fn find(settings: &Settings, workspace: &Path) -> Self {
        let home = std::env::home_dir().unwrap_or_else(|| "/nonexistent".into());
        let named = |name: &str, usual: PathBuf| {
            std::env::var_os(name)
                .map(PathBuf::from)
                .filter(|path| path.is_absolute())
                .unwrap_or(usual)
        };
        let (rustup, cargo_home) =
            (named("RUSTUP_HOME", home.join(".rustup")), named("CARGO_HOME", home.join(".cargo")));
        let pyenv = named("PYENV_ROOT", home.join(".pyenv"));
        let modules = named("GOMODCACHE", named("GOPATH", home.join("go")).join("pkg/mod"));
        let path = std::env::var_os("PATH").unwrap_or_else(|| SYSTEM_PATH.into());
        let search: Vec<PathBuf> =
            std::env::split_paths(&path).filter(|folder| folder.is_absolute()).collect();

        let mut folders = vec![rustup.clone(), pyenv.clone(), modules.clone()];
        folders.extend(
            ["registry/cache", "registry/index", "git/db"].map(|part| cargo_home.join(part)),
        );
        folders.extend(IN_HOME.map(|folder| home.join(folder)));
        folders.extend(search.iter().flat_map(|folder| installation(folder, &home)));
        folders.retain(|folder| folder.canonicalize().is_ok_and(|real| !home.starts_with(real)));
        folders.extend(settings.toolchains.iter().cloned());
        folders.retain(|folder| {
            folder
                .canonicalize()
                .is_ok_and(|real| !real.starts_with(workspace) && !workspace.starts_with(real))
        });

        let paths = [
            ("RUSTUP_HOME", rustup),
            ("PYENV_ROOT", pyenv),
            ("GOMODCACHE", modules),
            ("PYTHONUSERBASE", home.join(".local")),
        ];
        let mut variables: Vec<(String, String)> = paths
            .iter()
            .map(|(name, path)| (name.to_string(), path.display().to_string()))
            .collect();
        variables.push(("PATH".into(), path.to_string_lossy().into()));
        for chosen in ["RUSTUP_TOOLCHAIN", "PYENV_VERSION", "GOROOT"] {
            variables.extend(std::env::var(chosen).ok().map(|value| (chosen.to_owned(), value)));
        }
        let mut toolchains = Self { folders, variables, search, cargo_home };
        // Without /proc, go cannot find its own installation.
        if let Some(root) = toolchains
            .which("go")
            .and_then(|go| Some(go.canonicalize().ok()?.parent()?.parent()?.to_owned()))
            && root.join("pkg/tool").is_dir()
        {
            toolchains.variables.insert(0, ("GOROOT".into(), root.display().to_string()));
        }
        toolchains
    }

    /// Where a command of this name is.
    pub fn which(&self, name: &str) -> Option<PathBuf> {
        self.search
            .iter()
            .filter(|_| !name.contains('/'))
            .map(|folder| folder.join(name))
            .find(|path| path.is_file())
    }

    /// Fills a private home. Cargo must unpack crates somewhere, and its own home holds credentials.
    pub fn furnish(&self, home: &Path) -> io::Result<()> {
        let cargo = home.join(".cargo");
        // Once a command has had this folder, anything in it may be a link.
        if cargo.symlink_metadata().is_ok() {
            return Ok(());
        }
        ["tmp", ".cargo/registry", ".cargo/git"]
            .iter()
            .try_for_each(|folder| std::fs::create_dir_all(home.join(folder)))?;
        for part in ["registry/cache", "registry/index", "git/db"]
            .into_iter()
            .filter(|part| self.cargo_home.join(part).exists())
        {
            std::os::unix::fs::symlink(self.cargo_home.join(part), cargo.join(part))?;
        }
        // A mirror's crates are cached under the mirror's name.
        let config = std::fs::read_to_string(self.cargo_home.join("config.toml"))
            .ok()
            .and_then(|text| text.parse::<toml::Table>().ok());
        let mut config = config.unwrap_or_default();
        config.retain(|key, sources| key == "source" && !sources.to_string().contains('@'));
        std::fs::write(cargo.join("config.toml"), config.to_string())
    }
}

/// The parts of an installation that a folder on `PATH` needs in order to run.
fn installation(folder: &Path, home: &Path) -> Vec<PathBuf> {
    let is_bin =
        folder.file_name().is_some_and(|name| name == "bin" || name == "sbin" || name == "shims");
    match folder.parent() {
        _ if SYSTEM.iter().any(|system| folder.starts_with(system)) || !is_bin => Vec::new(),
        Some(prefix) if prefix == home || prefix == Path::new("/") => vec![folder.to_owned()],
        Some(prefix)
            if ["pyvenv.cfg", "conda-meta", "pkg/tool"]
                .iter()
                .any(|mark| prefix.join(mark).exists()) =>
        {
            vec![prefix.to_owned()]
        }
        Some(prefix) => vec![
            folder.to_owned(),
            prefix.join("lib"),
            prefix.join("lib64"),
            prefix.join("libexec"),
            prefix.join("include"),
        ],
        None => Vec::new(),
    }
}
