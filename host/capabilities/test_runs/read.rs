//! Reading a workspace's files, within a bound and without following a link.

use crate::capabilities::files::drafts::Overlay;
use crate::capabilities::files::workspace::name_as_text;
use crate::rules::path::WorkPath;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// The most bytes of one file that are held in memory.
pub const LARGEST_READ: u64 = 16 << 20;

/// Says whether the run still wants the answer. Long work asks it as it goes.
pub type Wanted<'a> = &'a (dyn Fn() -> bool + Sync);

pub fn stop_unless(wanted: Wanted<'_>) -> io::Result<()> {
    if wanted() { Ok(()) } else { Err(io::Error::other("the run ended first")) }
}

/// A path from the workspace, whose names need not be text.
pub fn work_path(path: &Path) -> WorkPath {
    WorkPath::ROOT.child(&name_as_text(path.as_os_str().as_bytes()))
}

/// The start of a regular file.
pub fn read_bytes(files: &Overlay, path: &Path) -> Option<Vec<u8>> {
    let path = path.to_str()?.parse().ok()?;
    files.open(&path).ok()?.read_at(0, LARGEST_READ).ok()
}

/// The start of a regular file as text. A byte order mark stays in it.
pub fn read_text(files: &Overlay, path: &Path) -> Option<String> {
    let bytes = read_bytes(files, path)?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}
