//! Where the host keeps things. No guest or child process reaches these folders.

use crate::rules::error::{Error, Result};
use std::path::{Path, PathBuf};

/// The host's three folders.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Home {
    /// Holds `config.toml`.
    pub config: PathBuf,
    /// Holds programs, approvals, tasks and the signing key.
    pub data: PathBuf,
    /// Holds what can be made again, such as compiled code.
    pub cache: PathBuf,
}

impl Home {
    /// Everything under one folder.
    pub fn at(folder: impl AsRef<Path>) -> Self {
        let folder = std::path::absolute(&folder).unwrap_or_else(|_| folder.as_ref().to_owned());
        Self { config: folder.clone(), cache: folder.join("cache"), data: folder }
    }

    /// `SUBHARNESS_HOME`, or else the XDG folders.
    pub fn from_env() -> Result<Self> {
        if let Some(folder) =
            std::env::var_os("SUBHARNESS_HOME").filter(|folder| !folder.is_empty())
        {
            return Ok(Self::at(folder));
        }
        Self::usual().ok_or_else(|| {
            Error::invalid("this user has no home folder").with_help("set SUBHARNESS_HOME")
        })
    }

    fn usual() -> Option<Self> {
        let xdg = |name: &str, default: &str| {
            let named =
                std::env::var_os(name).map(PathBuf::from).filter(|folder| folder.is_absolute());
            Some(named.or_else(|| Some(std::env::home_dir()?.join(default)))?.join("subharness"))
        };
        Some(Self {
            config: xdg("XDG_CONFIG_HOME", ".config")?,
            data: xdg("XDG_DATA_HOME", ".local/share")?,
            cache: xdg("XDG_CACHE_HOME", ".cache")?,
        })
    }

    /// The settings file.
    pub fn config_file(&self) -> PathBuf {
        self.config.join("config.toml")
    }

    /// The folders to keep from guests, as named and as resolved. The usual ones count even when
    /// this home is elsewhere, since another run would trust them.
    pub(crate) fn fenced(&self) -> Vec<PathBuf> {
        let homes = [Some(self.clone()), Self::usual()];
        let mut named: Vec<PathBuf> = homes
            .into_iter()
            .flatten()
            .flat_map(|home| [home.config, home.data, home.cache])
            .collect();
        named.dedup();
        let mut folders: Vec<PathBuf> =
            named.iter().map(|folder| resolved(folder)).chain(named.clone()).collect();
        folders.sort();
        folders.dedup();
        folders
    }
}

/// A path with the links resolved in as much of it as exists.
fn resolved(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => resolved(parent).join(name),
        _ => path.to_owned(),
    })
}
