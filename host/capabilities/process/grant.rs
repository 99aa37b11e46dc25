//! One path that a command may use.

use std::path::{Path, PathBuf};

/// A file, or a folder with all that is in it.
#[derive(Clone)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub struct Grant {
    pub path: PathBuf,
    pub writable: bool,
    /// For a workspace path, the inode that was judged. Anything else there later is refused.
    pub inode: Option<u64>,
}

impl Grant {
    /// A path of the host's own choosing, if it exists.
    pub fn of_host_path(path: &Path, writable: bool) -> Option<Self> {
        path.exists().then(|| Self { path: path.to_owned(), writable, inode: None })
    }
}
