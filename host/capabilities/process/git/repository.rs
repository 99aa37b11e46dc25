//! Finding the repository that a workspace belongs to, for `bash:git`.

use crate::system::disk;
use std::path::{Path, PathBuf};

const LARGEST_POINTER: usize = 64 << 10;

pub struct Repository {
    /// The top of its work tree, if that lies above the workspace.
    pub top_above: Option<PathBuf>,
    /// The folder that has its index.
    pub git_folder: PathBuf,
    /// What git must read of it outside the workspace.
    pub outside: Vec<PathBuf>,
}

/// Where a `.git` file leads, as it is spelled.
pub(super) fn pointed_to(text: &str) -> Option<&str> {
    Some(text.strip_prefix("gitdir:")?.trim())
}

fn read_text(file: &Path) -> Option<String> {
    // To open a pipe would wait.
    if !file.symlink_metadata().ok()?.is_file() {
        return None;
    }
    String::from_utf8(disk::read_up_to(file, LARGEST_POINTER).ok()?).ok()
}

impl Repository {
    pub fn of(workspace: &Path) -> Option<Self> {
        let top = workspace.ancestors().find(|folder| folder.join(".git").exists())?;
        let dot_git = top.join(".git");
        let top_above = (top != workspace).then(|| top.to_owned());
        let mut outside = Vec::new();
        if top_above.is_some() {
            outside.push(dot_git.clone());
        }
        if dot_git.symlink_metadata().ok()?.is_dir() {
            return Some(Self { top_above, git_folder: dot_git, outside });
        }

        let git_folder = top.join(pointed_to(&read_text(&dot_git)?)?).canonicalize().ok()?;
        if !git_folder.starts_with(workspace) {
            outside.push(shared_folder(&git_folder, top).filter(|it| !workspace.starts_with(it))?);
        }
        Some(Self { top_above, git_folder, outside })
    }
}

/// The folder with the history. A workspace's `.git` file could name any folder at all, so that
/// folder must name the work tree in return, as a linked worktree's and a submodule's do.
fn shared_folder(git_folder: &Path, top: &Path) -> Option<PathBuf> {
    let leads_to = |path: &str, wanted: &Path| {
        git_folder.join(path.trim()).canonicalize().is_ok_and(|real| real == wanted)
    };
    if let Some(back) = read_text(&git_folder.join("gitdir")) {
        let worktrees = git_folder.parent().filter(|folder| folder.ends_with("worktrees"))?;
        let shared = worktrees.parent().filter(|folder| folder.join("objects").is_dir())?;
        return leads_to(&back, &top.join(".git")).then(|| shared.to_owned());
    }
    let settings = read_text(&git_folder.join("config"))?;
    let back = settings.lines().find_map(|line| line.trim().strip_prefix("worktree ="))?;
    leads_to(back, top).then(|| git_folder.to_owned())
}
