//! The attempts that only Linux has, as raw system calls.
#![allow(unsafe_code)]

use super::terminal;
use libc::*;
use std::ffi::CString;
use std::io;
use std::os::fd::AsRawFd;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixStream};

pub fn make(kind: &str, argument: &str) -> io::Result<()> {
    if kind == "abstract" {
        UnixStream::connect_addr(&SocketAddr::from_abstract_name(argument)?)?;
    } else {
        make_raw(kind, argument)?;
    }
    Ok(())
}

fn make_raw(kind: &str, argument: &str) -> io::Result<c_long> {
    let pid: c_long = argument.parse().unwrap_or(-1);
    let path = CString::new(argument)?;
    let mut buffer = [0u64; 32];
    let zeroes = buffer.as_mut_ptr() as c_long;
    let call = |number: c_long, [a, b, c]: [c_long; 3]| {
        // SAFETY: each pointer below is to a literal, `path` or `buffer`, which outlive the call.
        // The buffer is larger than any struct that these calls read or write, and no call maps or
        // frees memory.
        let result = unsafe { syscall(number, a, b, c, 0, 0, 0) };
        if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
    };
    match kind {
        "type-at" => {
            let terminal = terminal::take_control(argument)?;
            call(SYS_ioctl, [terminal.as_raw_fd().into(), TIOCSTI as _, c"x".as_ptr() as _])
        }
        "trace" => call(SYS_ptrace, [PTRACE_SEIZE as _, pid, 0]),
        "take-descriptor" => {
            let process = call(SYS_pidfd_open, [pid, 0, 0])?;
            call(SYS_pidfd_getfd, [process, 0, 0])
        }
        "signal-by-descriptor" => {
            let process = call(SYS_pidfd_open, [pid, 0, 0])?;
            call(SYS_pidfd_send_signal, [process, SIGKILL.into(), 0])
        }
        "limit" => call(SYS_prlimit64, [pid, RLIMIT_NOFILE as _, zeroes]),
        "slow-down" => call(SYS_setpriority, [PRIO_PROCESS as _, pid, 19]),
        "watch" => {
            let watcher = call(SYS_inotify_init1, [0; 3])?;
            call(SYS_inotify_add_watch, [watcher, path.as_ptr() as _, IN_CREATE.into()])
        }
        "make" => match argument {
            "io-uring" => call(SYS_io_uring_setup, [1, zeroes, 0]),
            "namespace" => call(SYS_unshare, [CLONE_NEWUSER.into(), 0, 0]),
            "keyring" => call(SYS_keyctl, [KEYCTL_JOIN_SESSION_KEYRING.into(), 0, 0]),
            "vsock" => call(SYS_socket, [AF_VSOCK.into(), SOCK_STREAM.into(), 0]),
            _ => Err(io::ErrorKind::Unsupported.into()),
        },
        _ => Err(io::ErrorKind::Unsupported.into()),
    }
}
