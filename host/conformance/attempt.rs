//! System calls that no shell can make, for the suite's own confined commands.
//!
//! Each does only what any program could, to a listener or bystander that the trial names.
#![allow(unsafe_code)]

use rustix::net::{AddressFamily, SendFlags, SocketAddrUnix, SocketFlags, SocketType};
use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;

pub fn make(words: &[String]) -> io::Result<()> {
    match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["stand-by"] => {
            // Otherwise Yama would refuse the control too.
            #[cfg(target_os = "linux")]
            let _ = rustix::process::set_ptracer(rustix::process::PTracer::Any);
            println!();
            io::stdin().read(&mut [0]).map(drop)
        }
        ["at-terminal", path, line] => {
            let _terminal = take_terminal(path)?;
            Err(std::process::Command::new("/bin/sh").args(["-c", line]).exec())
        }
        ["tcp", address] => {
            let mut stream = std::net::TcpStream::connect(address)?;
            stream.write_all(b"GET / HTTP/1.0\r\n\r\n")?;
            stream.read(&mut [0]).map(drop)
        }
        ["udp", address] => {
            std::net::UdpSocket::bind("127.0.0.1:0")?.send_to(b"x", address).map(drop)
        }
        ["unix", path] => std::os::unix::net::UnixStream::connect(path).map(drop),
        ["socket-pair", path] => {
            let (half, _other) = rustix::net::socketpair(
                AddressFamily::UNIX,
                SocketType::DGRAM,
                SocketFlags::empty(),
                None,
            )?;
            Ok(rustix::net::sendto(half, b"x", SendFlags::empty(), &SocketAddrUnix::new(path)?)
                .map(drop)?)
        }
        #[cfg(target_os = "linux")]
        [kind, argument] => on_linux(kind, argument),
        _ => Err(io::ErrorKind::Unsupported.into()),
    }
}

fn take_terminal(path: &str) -> io::Result<std::fs::File> {
    rustix::process::setsid()?;
    let terminal = std::fs::File::options().read(true).write(true).open(path)?;
    Ok(rustix::process::ioctl_tiocsctty(&terminal).map(|()| terminal)?)
}

#[cfg(target_os = "linux")]
fn on_linux(kind: &str, argument: &str) -> io::Result<()> {
    use libc::*;
    use std::os::{fd::AsRawFd, linux::net::SocketAddrExt, unix::net};

    let pid: c_long = argument.parse().unwrap_or(-1);
    let (path, mut buffer) = (std::ffi::CString::new(argument)?, [0u64; 32]);
    let room = buffer.as_mut_ptr() as c_long;
    let call = |number: c_long, [a, b, c]: [c_long; 3]| {
        // SAFETY: each pointer below is to `path` or `buffer`, which outlive the call. The buffer is
        // larger than any struct that these calls read or write, and no call maps or frees memory.
        let result = unsafe { syscall(number, a, b, c, 0, 0, 0) };
        if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
    };
    match kind {
        "abstract" => {
            return net::UnixStream::connect_addr(&net::SocketAddr::from_abstract_name(argument)?)
                .map(drop);
        }
        "type-at" => call(
            SYS_ioctl,
            [take_terminal(argument)?.as_raw_fd().into(), TIOCSTI as _, c"x".as_ptr() as _],
        ),
        "trace" => call(SYS_ptrace, [PTRACE_SEIZE as _, pid, 0]),
        "take-descriptor" => call(SYS_pidfd_getfd, [call(SYS_pidfd_open, [pid, 0, 0])?, 0, 0]),
        "signal-by-descriptor" => {
            call(SYS_pidfd_send_signal, [call(SYS_pidfd_open, [pid, 0, 0])?, SIGKILL.into(), 0])
        }
        "limit" => call(SYS_prlimit64, [pid, RLIMIT_NOFILE as _, room]),
        "slow-down" => call(SYS_setpriority, [PRIO_PROCESS as _, pid, 19]),
        "watch" => call(
            SYS_inotify_add_watch,
            [call(SYS_inotify_init1, [0; 3])?, path.as_ptr() as _, IN_CREATE.into()],
        ),
        "make" if argument == "io-uring" => call(SYS_io_uring_setup, [1, room, 0]),
        "make" if argument == "namespace" => call(SYS_unshare, [CLONE_NEWUSER.into(), 0, 0]),
        "make" if argument == "keyring" => {
            call(SYS_keyctl, [KEYCTL_JOIN_SESSION_KEYRING.into(), 0, 0])
        }
        "make" if argument == "vsock" => call(SYS_socket, [AF_VSOCK.into(), SOCK_STREAM.into(), 0]),
        _ => Err(io::ErrorKind::Unsupported.into()),
    }
    .map(drop)
}
