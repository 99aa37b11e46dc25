//! Reading a workspace's files, within a bound and without following a link.

use crate::capabilities::files::workspace::Workspace;
use std::io::{self, Read};
use std::path::Path;

/// The most bytes of one file that are held in memory.
pub const LARGEST_READ: u64 = 16 << 20;

/// Says whether the run still wants the answer. Long work asks it as it goes.
pub type Wanted<'a> = &'a (dyn Fn() -> bool + Sync);

pub fn stop_unless(wanted: Wanted<'_>) -> io::Result<()> {
    if wanted() { Ok(()) } else { Err(io::Error::other("the run ended first")) }
}

/// The start of a regular file.
pub fn read_bytes(workspace: &Workspace, path: &Path) -> Option<Vec<u8>> {
    let path = path.to_str()?.parse().ok()?;
    let (file, _) = workspace.real.open_to_read(&path).ok()?;
    let mut bytes = Vec::new();
    file.take(LARGEST_READ).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

/// The start of a regular file as text. A byte order mark stays in it.
pub fn read_text(workspace: &Workspace, path: &Path) -> Option<String> {
    let bytes = read_bytes(workspace, path)?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}
