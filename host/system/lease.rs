//! Asking the kernel who else has a file open, through Linux's leases.
//!
//! They work only on one's own files, and not on every file system. Where they do not, the answer
//! is that nobody has.

#![allow(unsafe_code, reason = "rustix has no leases")]

use std::fs::File;

enum Lease {
    Read,
    Write,
    None,
}

/// Makes every open of this file for writing wait, until [`release`]. False if one is open or waiting
/// already. This one must be for reading only.
pub fn keep_from_writers(file: &File) -> bool {
    !is_refused(file, Lease::Read)
}

pub fn release(file: &File) {
    is_refused(file, Lease::None);
}

/// Makes every other open of this file wait until this one is closed. False if it is open already.
pub fn hold(file: &File) -> bool {
    !is_refused(file, Lease::Write)
}

#[cfg(target_os = "linux")]
fn is_refused(file: &File, lease: Lease) -> bool {
    use std::os::fd::AsRawFd;
    /// It has this number on every architecture, and `libc` names it only on some.
    const F_SETSIG: libc::c_int = 10;

    let lease = match lease {
        Lease::Read => libc::F_RDLCK,
        Lease::Write => libc::F_WRLCK,
        Lease::None => libc::F_UNLCK,
    };
    // An open that has to wait sends the holder a signal, and the usual one would end the process.
    let is_taken = lease != libc::F_UNLCK;
    // SAFETY: the descriptor is open, and this command takes an integer and touches no memory.
    if is_taken && unsafe { libc::fcntl(file.as_raw_fd(), F_SETSIG, libc::SIGURG) } != 0 {
        return false;
    }
    // SAFETY: as above.
    let status = unsafe { libc::fcntl(file.as_raw_fd(), libc::F_SETLEASE, lease) };
    status != 0 && std::io::Error::last_os_error().kind() == std::io::ErrorKind::WouldBlock
}

#[cfg(not(target_os = "linux"))]
fn is_refused(_: &File, _: Lease) -> bool {
    false
}
