//! Permission bits, which `std` does not have under WASI.

use crate::wit::{files, modes};
use std::io::{self, ErrorKind};

/// The bits of what a path leads to, such as `0o644`.
pub fn get(path: &str) -> io::Result<u32> {
    files::look(path, true).map_err(to_io)?;
    Ok(modes::last_seen())
}

/// Sets the nine plain bits of what a path leads to. It needs a `write` entry.
pub fn set(path: &str, mode: u32) -> io::Result<()> {
    modes::set(path, mode).map_err(to_io)
}

fn to_io(error: files::FileError) -> io::Error {
    let kind = match error.code.as_str() {
        "ENOENT" => ErrorKind::NotFound,
        "EACCES" => ErrorKind::PermissionDenied,
        _ => ErrorKind::Other,
    };
    io::Error::new(kind, error.message)
}
