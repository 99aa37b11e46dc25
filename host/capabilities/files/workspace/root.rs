//! A workspace: its folder, and where the host's own folders lie in it.

use super::names::os_path;
use super::tree::Tree;
use crate::gate::Permit;
use crate::rules::error::{Error, Result};
use crate::rules::fence::Fence;
use crate::rules::path::WorkPath;
use crate::rules::spelling::all_paths_to;
use crate::store::home::Home;
use rustix::fs::OFlags;
use rustix::io::Errno;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// The host's own hold on a workspace. No guest's interface is given one.
pub struct Workspace {
    pub root: PathBuf,
    /// The files as they really are, whatever a recovered or replayed guest is shown.
    pub real: Tree,
    /// The host's own folders, wherever they are.
    pub host_folders: Vec<PathBuf>,
    /// Those that lie inside the workspace.
    pub fence: Fence,
}

/// The absolute path of a workspace folder, with its links resolved.
pub fn locate(dir: &Path) -> Result<PathBuf> {
    let root = dir.canonicalize().map_err(Error::io("open the workspace", dir))?;
    if !root.is_dir() || root.to_str().is_none() {
        let message = format!("the workspace {} is not a folder with a UTF-8 name", dir.display());
        return Err(Error::invalid(message).with_help("name a folder with --dir"));
    }
    Ok(root)
}

/// The real path of the running program.
pub fn own_executable() -> Option<&'static Path> {
    static PATH: LazyLock<Option<PathBuf>> =
        LazyLock::new(|| std::env::current_exe().ok()?.canonicalize().ok());
    PATH.as_deref()
}

fn path_inside(root: &Path, path: &Path) -> Option<WorkPath> {
    path.strip_prefix(root).ok()?.to_str()?.parse().ok()
}

impl Workspace {
    /// `root` comes from [`locate`].
    pub fn open(root: &Path, home: &Home) -> Result<Self> {
        let host_folders = home.fenced();
        let mut inside = Vec::new();
        for folder in &host_folders {
            if root.starts_with(folder) {
                let message = format!(
                    "the workspace {} is inside the host's own folder {}",
                    root.display(),
                    folder.display()
                );
                let help = "choose another with --dir, or move SUBHARNESS_HOME";
                return Err(Error::invalid(message).with_help(help));
            }
            inside.extend(path_inside(root, folder));
        }
        let mut fence = Fence::around(&inside);
        for executable in own_executable().map(all_paths_to).unwrap_or_default() {
            if let Some(path) = path_inside(root, &executable) {
                fence = fence.with_executable(&path);
            }
        }
        Ok(Self {
            real: Tree::open_root(root).map_err(Error::io("open the workspace", root))?,
            root: root.to_owned(),
            fence,
            host_folders,
        })
    }

    pub fn absolute(&self, path: &WorkPath) -> PathBuf {
        if path.is_root() { self.root.clone() } else { self.root.join(os_path(path.as_str())) }
    }

    /// Makes a missing `write:` path for a shell command, since the kernel can grant only what
    /// exists.
    pub fn make_scope(&self, _: &Permit, scope: &WorkPath, is_file: bool) -> Result<(), Errno> {
        self.real.make_parents(scope)?;
        if !is_file {
            return self.real.make_folder(scope);
        }
        self.real.open(scope, OFlags::WRONLY | OFlags::CREATE)?;
        Ok(())
    }
}
