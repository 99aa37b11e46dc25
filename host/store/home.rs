//! Where the host keeps things. No guest or child process reaches these folders.

use crate::rules::error::{Error, Result};
use crate::rules::spelling::all_paths_to;
use std::collections::BTreeSet;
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
        if let Some(folder) = std::env::var_os("SUBHARNESS_HOME")
            && !folder.is_empty()
        {
            return Ok(Self::at(folder));
        }
        Self::xdg().ok_or_else(|| {
            Error::invalid("this user has no home folder").with_help("set SUBHARNESS_HOME")
        })
    }

    fn xdg() -> Option<Self> {
        Some(Self {
            config: xdg_folder("XDG_CONFIG_HOME", ".config")?.join("subharness"),
            data: xdg_folder("XDG_DATA_HOME", ".local/share")?.join("subharness"),
            cache: xdg_folder("XDG_CACHE_HOME", ".cache")?.join("subharness"),
        })
    }

    /// The settings file.
    pub fn config_file(&self) -> PathBuf {
        self.config.join("config.toml")
    }

    /// The folders to keep from guests, as named and as resolved. The XDG ones count even when
    /// this home is elsewhere, since another run would trust them.
    pub(crate) fn fenced(&self) -> Vec<PathBuf> {
        let mut named = BTreeSet::from(self.clone().into_folders());
        if let Some(xdg) = Self::xdg() {
            named.extend(xdg.into_folders());
        }
        let mut folders = BTreeSet::new();
        for folder in &named {
            folders.extend(all_paths_to(&resolved(folder)));
        }
        folders.extend(named);
        folders.into_iter().collect()
    }

    fn into_folders(self) -> [PathBuf; 3] {
        [self.config, self.data, self.cache]
    }
}

pub fn holds_the_users_home(root: &Path) -> bool {
    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
    let paths = home.map(|home| all_paths_to(&home)).unwrap_or_default();
    root == Path::new("/") || paths.iter().any(|home| home.starts_with(root))
}

/// The user's home folder is asked for only if the variable is of no use, because a user in a
/// container may have none.
fn xdg_folder(variable: &str, default: &str) -> Option<PathBuf> {
    match std::env::var_os(variable).map(PathBuf::from) {
        Some(folder) if folder.is_absolute() => Some(folder),
        _ => Some(std::env::home_dir()?.join(default)),
    }
}

/// A path with the links resolved in as much of it as exists.
fn resolved(path: &Path) -> PathBuf {
    if let Ok(resolved) = path.canonicalize() {
        return resolved;
    }
    if let Some(parent) = path.parent()
        && let Some(name) = path.file_name()
    {
        return resolved(parent).join(name);
    }
    path.to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_home_behind_a_link_is_fenced_under_both_names_before_it_exists() {
        let temporary = tempfile::tempdir().unwrap();
        let root = temporary.path().canonicalize().unwrap();
        std::fs::create_dir(root.join("real")).unwrap();
        std::os::unix::fs::symlink("real", root.join("link")).unwrap();

        let mut fenced = Home::at(root.join("link/home")).fenced();

        fenced.retain(|folder| folder.starts_with(&root));
        let expected = ["link/home", "link/home/cache", "real/home", "real/home/cache"];
        assert_eq!(fenced, expected.map(|folder| root.join(folder)));
    }
}
