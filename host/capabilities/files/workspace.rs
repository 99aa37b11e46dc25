//! The workspace: the one folder that a program can see.

use super::shadow::Shadow;
use super::tree::{Metadata, Tree};
use crate::rules::error::{Error, Result};
use crate::rules::path;
use crate::rules::path::WorkPath;
use crate::store::home::Home;
use crate::system::threads::lock;
use rustix::fs::FileType;
use rustix::io::Errno;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

const MOST_LINKS: usize = 32;

pub struct Workspace {
    pub root: PathBuf,
    pub real: Tree,
    /// The host's own folders, wherever they are.
    pub host_folders: Vec<PathBuf>,
    /// Those that lie inside the workspace, with their letter case folded.
    fenced: Vec<WorkPath>,
    pub(super) shadow: Mutex<Option<Arc<Shadow>>>,
}

/// Where a guest's path leads.
pub enum Resolved {
    Inside(WorkPath),
    /// Out of the workspace, or through a link with an absolute target.
    Outside,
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

fn fold(path: &WorkPath) -> WorkPath {
    WorkPath::ROOT.child(&path.names().map(path::folded).collect::<Vec<_>>().join("/"))
}

impl Workspace {
    /// `root` comes from [`locate`].
    pub fn open(root: &Path, home: &Home) -> Result<Self> {
        let host_folders = home.fenced();
        if let Some(folder) = host_folders.iter().find(|folder| root.starts_with(folder)) {
            let message = format!(
                "the workspace {} is inside the host's own folder {}",
                root.display(),
                folder.display()
            );
            return Err(Error::invalid(message)
                .with_help("choose another with --dir, or move SUBHARNESS_HOME"));
        }
        let inside = host_folders
            .iter()
            .filter_map(|folder| folder.strip_prefix(root).ok()?.to_str()?.parse().ok());
        Ok(Self {
            real: Tree::open_root(root).map_err(Error::io("open the workspace", root))?,
            root: root.to_owned(),
            fenced: inside.map(|path| fold(&path)).collect(),
            host_folders,
            shadow: Mutex::default(),
        })
    }

    pub fn absolute(&self, path: &WorkPath) -> PathBuf {
        if path.is_root() { self.root.clone() } else { self.root.join(path.as_str()) }
    }

    /// Whether a path is one of the host's own.
    pub fn is_fenced(&self, path: &WorkPath) -> bool {
        self.fenced.iter().any(|folder| fold(path).below(folder).is_some())
    }

    /// Whether one of the host's own folders lies beneath a path.
    pub fn leads_to_fence(&self, path: &WorkPath) -> bool {
        self.fenced.iter().any(|folder| folder.below(&fold(path)).is_some())
    }

    pub(super) fn shadow(&self) -> Option<Arc<Shadow>> {
        lock(&self.shadow).clone()
    }

    pub fn is_shadowed(&self, path: &WorkPath) -> bool {
        self.shadow().is_some_and(|shadow| shadow.paths.contains(path))
    }

    /// The tree that holds a path: the real one, unless a shadow stands in for it.
    pub fn tree(&self, path: &WorkPath) -> Tree {
        let shadow = self.shadow().filter(|shadow| shadow.paths.contains(path));
        shadow.map_or_else(|| self.real.clone(), |shadow| shadow.tree.clone())
    }

    pub fn metadata(&self, path: &WorkPath) -> Result<Metadata, Errno> {
        self.tree(path).metadata(path)
    }

    pub fn list(
        &self,
        path: &WorkPath,
        mut visit: impl FnMut(&str, FileType) -> Result<(), Errno>,
    ) -> Result<(), Errno> {
        let Some(shadow) = self.shadow() else { return self.real.list(path, visit) };
        let shadowed = |name: &str| shadow.paths.contains(&path.child(name));
        let real = self
            .real
            .list(path, |name, kind| if shadowed(name) { Ok(()) } else { visit(name, kind) });
        let stand_in = shadow
            .tree
            .list(path, |name, kind| if shadowed(name) { visit(name, kind) } else { Ok(()) });
        if shadow.paths.contains(path) { stand_in } else { real }
    }

    /// Follows the links and `..` in a guest's path. It stops looking at the first step that
    /// `visible` refuses and gives the path through it, so nothing is learnt about hidden files.
    pub fn resolve(
        &self,
        from: &WorkPath,
        path: &str,
        follow: bool,
        visible: impl Fn(&WorkPath) -> bool,
    ) -> Result<Resolved, Errno> {
        if path.is_empty() {
            return Err(Errno::NOENT);
        } else if path.len() + from.as_str().len() > path::LONGEST {
            return Err(Errno::NAMETOOLONG);
        } else if path.contains('\0') {
            return Err(Errno::INVAL);
        }
        let plain = from.walk(path).filter(|_| !path.split('/').any(|name| name == ".."));
        if let Some(plain) =
            plain.filter(|plain| self.shadow().is_none() && self.real.is_plainly_linkless(plain))
        {
            return Ok(Resolved::Inside(plain));
        }
        let names = |path: &str| {
            path.split('/')
                .rev()
                .filter(|name| !matches!(*name, "" | "."))
                .map(str::to_owned)
                .collect::<Vec<_>>()
        };
        let (mut here, mut ahead, mut links) = (from.clone(), names(path), 0);
        if path.starts_with('/') {
            return Ok(Resolved::Outside);
        }
        while let Some(name) = ahead.pop() {
            let Some(step) = here.walk(&name) else { return Ok(Resolved::Outside) };
            let rest = |step: WorkPath| {
                ahead
                    .iter()
                    .rev()
                    .take_while(|name| *name != "..")
                    .fold(step, |path, name| path.child(name))
            };
            if !visible(&step) {
                return Ok(Resolved::Inside(rest(step)));
            }
            match self.metadata(&step) {
                Ok(facts) if facts.is_link() && (follow || !ahead.is_empty()) => {
                    let target = self.tree(&step).read_link(&step)?;
                    links += 1;
                    if target.starts_with('/') {
                        return Ok(Resolved::Outside);
                    } else if links > MOST_LINKS {
                        return Err(Errno::LOOP);
                    }
                    ahead.extend(names(&target));
                }
                Ok(facts) if facts.is_folder() => here = step,
                found if ahead.iter().any(|name| name == "..") => {
                    return Err(found.err().unwrap_or(Errno::NOTDIR));
                }
                // Nothing lies beyond, and the operation itself will say so.
                _ => return Ok(Resolved::Inside(rest(step))),
            }
        }
        Ok(Resolved::Inside(here))
    }
}
