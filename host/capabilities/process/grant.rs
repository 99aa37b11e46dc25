//! One path that a command may use.

use crate::capabilities::files::drafts::Overlay;
use crate::capabilities::files::workspace::{Metadata, Workspace};
use crate::rules::path::WorkPath;
use std::path::{Path, PathBuf};

/// A file, or a folder with all that is in it.
#[derive(Clone)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub struct Grant {
    pub path: PathBuf,
    pub writable: bool,
    pub is_folder: bool,
    pub origin: Origin,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    /// The host's own choice.
    Host,
    /// The workspace, where this inode was judged. Anything else there later is refused.
    Workspace(u64),
    /// A draft, whose mount and inodes exist only once the child has made them.
    Draft,
}

impl Grant {
    /// A path of the host's own choosing, if it exists.
    pub fn of_host_path(path: &Path, writable: bool) -> Option<Self> {
        let is_folder = path.metadata().ok()?.is_dir();
        Some(Self { path: path.to_owned(), writable, is_folder, origin: Origin::Host })
    }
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
            if self.layers.is_some() { Origin::Draft } else { Origin::Workspace(metadata.inode) };
        Grant {
            path: self.workspace.absolute(path),
            writable,
            is_folder: metadata.is_folder(),
            origin,
        }
    }
}
