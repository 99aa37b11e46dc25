//! One path that a command may use.

use crate::capabilities::files::drafts::Overlay;
use crate::capabilities::files::workspace::{Metadata, Workspace};
use crate::rules::path::WorkPath;
use std::io;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

/// A file, or a folder with all that is in it.
#[derive(Clone)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub struct Grant {
    pub path: PathBuf,
    /// Where it really is, if the full level shows it at another path.
    pub source: Option<PathBuf>,
    pub writable: bool,
    pub is_folder: bool,
    pub origin: Origin,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    /// The host's own choice.
    Host,
    /// The workspace or a temporary folder, where this inode was judged. Anything else there later
    /// is refused.
    Judged(u64),
    /// A draft, whose mount and inodes exist only once the child has made them.
    Draft,
}

impl Grant {
    /// A path of the host's own choosing, if it exists.
    pub fn of_host_path(path: &Path, writable: bool) -> Option<Self> {
        let is_folder = path.metadata().ok()?.is_dir();
        Some(Self {
            path: path.to_owned(),
            source: None,
            writable,
            is_folder,
            origin: Origin::Host,
        })
    }

    /// What the host made in the temporary folder. A workspace may hold that, and so a command
    /// could put a link in its place.
    pub fn of_opened(path: &Path, opened: impl AsFd, writable: bool) -> io::Result<Self> {
        let metadata = Metadata::of(opened)?;
        let origin = Origin::Judged(metadata.inode);
        let is_folder = metadata.is_folder();
        Ok(Self { path: path.to_owned(), source: None, writable, is_folder, origin })
    }

    #[cfg(target_os = "linux")]
    pub fn real_path(&self) -> &Path {
        self.source.as_ref().unwrap_or(&self.path)
    }
}

pub fn in_workspace(root: &Path, path: &Path) -> Option<WorkPath> {
    WorkPath::ROOT.walk(path.strip_prefix(root).ok()?.to_str()?)
}

/// A path inside a grant that is covered up.
#[derive(Clone)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub struct Hidden {
    pub path: PathBuf,
    pub is_folder: bool,
}

/// The workspace as a command is to see it.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub workspace: &'a Workspace,
    pub files: &'a Overlay,
    /// The folder of the layers that go over the real files, if the command works on those.
    pub layers: Option<&'a Path>,
}

impl Setting<'_> {
    pub(super) fn grant(&self, path: &WorkPath, metadata: &Metadata, writable: bool) -> Grant {
        let origin =
            if self.layers.is_some() { Origin::Draft } else { Origin::Judged(metadata.inode) };
        Grant {
            path: self.workspace.absolute(path),
            source: None,
            writable,
            is_folder: metadata.is_folder(),
            origin,
        }
    }
}
