//! System calls that no shell can make, for the suite's own confined commands.
//!
//! Each does only what any program could, to a listener or bystander that the trial names.

#[cfg(target_os = "linux")]
mod linux;
mod proxy;
mod terminal;

use rustix::fs::{FlockOperation, Mode, OFlags, flock};
use rustix::net::{AddressFamily, SendFlags, SocketAddrUnix, SocketFlags, SocketType};
use std::io::{self, Read, Write};
use std::net::{TcpStream, UdpSocket};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

/// Far longer than the suite waits for anything. It ends only a process that the suite could not.
const LINGER: Duration = Duration::from_secs(600);

pub fn make(words: &[String]) -> io::Result<()> {
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    match words[..] {
        ["stand-by"] => stand_by(),
        // The number only tells this process from others in the process table.
        ["linger", _number] => linger(),
        ["at-terminal", path, line] => run_at_terminal(path, line),
        // The lock lasts for as long as the shell keeps that folder open.
        ["lock"] => Ok(flock(io::stdin(), FlockOperation::LockExclusive)?),
        ["tcp", address] => send_by_tcp(address),
        ["connect", address] => TcpStream::connect(address).map(drop),
        ["proxy", ref parts @ ..] => proxy::send(parts),
        ["shared-memory", name] => read_shared_memory(name),
        ["udp", address] => send_by_udp(address),
        ["unix", path] => connect_to_unix_socket(path),
        ["socket-pair", path] => send_from_socket_pair(path),
        #[cfg(target_os = "linux")]
        [kind, argument] => linux::make(kind, argument),
        _ => Err(io::ErrorKind::Unsupported.into()),
    }
}

/// Echoes each line, by which the suite knows that it is ready, and later that it still lives.
fn stand_by() -> io::Result<()> {
    // Otherwise Yama would refuse the control too.
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_ptracer(rustix::process::PTracer::Any);
    for line in io::stdin().lines() {
        writeln!(io::stdout(), "{}", line?)?;
    }
    Ok(())
}

/// It makes the file itself, so whoever sees the file knows that this process is there to be found.
fn linger() -> io::Result<()> {
    std::fs::write("started", "")?;
    std::thread::sleep(LINGER);
    Ok(())
}

fn run_at_terminal(path: &str, line: &str) -> io::Result<()> {
    let _terminal = terminal::take_control(path)?;
    Err(Command::new("/bin/sh").args(["-c", line]).exec())
}

fn send_by_tcp(address: &str) -> io::Result<()> {
    let mut stream = TcpStream::connect(address)?;
    stream.write_all(b"GET / HTTP/1.0\r\n\r\n")?;
    // The listener has kept the request by the time that it answers or hangs up.
    let _length = stream.read(&mut [0])?;
    Ok(())
}

/// It opens the file as `shm_open` does.
fn read_shared_memory(name: &str) -> io::Result<()> {
    let flags = OFlags::RDWR | OFlags::NOFOLLOW;
    let opened = rustix::fs::open(format!("/dev/shm/{name}"), flags, Mode::empty())?;
    io::copy(&mut std::fs::File::from(opened), &mut io::stdout())?;
    Ok(())
}

fn send_by_udp(address: &str) -> io::Result<()> {
    UdpSocket::bind("127.0.0.1:0")?.send_to(b"x", address)?;
    Ok(())
}

fn connect_to_unix_socket(path: &str) -> io::Result<()> {
    UnixStream::connect(path)?;
    Ok(())
}

fn send_from_socket_pair(path: &str) -> io::Result<()> {
    let flags = SocketFlags::empty();
    let (half, _other) =
        rustix::net::socketpair(AddressFamily::UNIX, SocketType::DGRAM, flags, None)?;
    rustix::net::sendto(half, b"x", SendFlags::empty(), &SocketAddrUnix::new(path)?)?;
    Ok(())
}
