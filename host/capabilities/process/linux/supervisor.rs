//! The two processes that stay behind to see that nothing outlives a command.
//!
//! Each is a forked copy of the host that never calls `exec`, so nothing here may allocate or take
//! a lock.

use super::sys;
use rustix::event::{PollFd, PollFlags};
use rustix::fs::{self, Mode, OFlags};
use rustix::io::Errno;
use rustix::process::{self, Pid, Signal, WaitId, WaitIdOptions, WaitOptions, WaitStatus};
use std::ffi::CStr;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd};

/// Waits until the child exits or the lifeline closes, ends every descendant, and exits as the
/// child did.
pub fn supervise(child: Pid, lifeline: &io::PipeReader) -> ! {
    let lifeline = sys::close_all_except(lifeline.as_fd());
    let status = wait_for_exit(child, lifeline);
    if status.is_none() {
        let _ = process::kill_process(child, Signal::KILL);
        let _ = process::waitpid(Some(child), WaitOptions::empty());
    }
    // Each orphan becomes this process's child, however it detached itself.
    while has_children() && kill_children().is_ok() {}
    exit_with(status)
}

/// Exits when the command does. When the first process of a PID namespace exits, the kernel ends
/// all the others.
pub fn act_as_init(command: Pid) -> ! {
    sys::close_all();
    loop {
        match process::wait(WaitOptions::empty()) {
            Ok(Some((pid, status))) if pid == command => exit_with(Some(status)),
            Ok(_) | Err(Errno::INTR) => {}
            Err(_) => exit_with(None),
        }
    }
}

/// The child's status, or `None` if the lifeline closed first.
fn wait_for_exit(child: Pid, lifeline: BorrowedFd<'_>) -> Option<WaitStatus> {
    // Where exits cannot be watched, only the lifeline ends the wait.
    let exits = sys::watch_child_exits().unwrap_or(lifeline);
    let mut status = None;
    while status.is_none() {
        let mut watched =
            [PollFd::new(&lifeline, PollFlags::IN), PollFd::new(&exits, PollFlags::IN)];
        let polled = rustix::event::poll(&mut watched, None);
        let is_lifeline_closed = polled.is_ok() && !watched[0].revents().is_empty();
        if is_lifeline_closed {
            return None;
        }
        // Reading clears the pending signal, which may stand for several exits.
        let _ = rustix::io::read(exits, &mut [0u8; 1024]);
        while let Ok(Some((pid, exited))) = process::wait(WaitOptions::NOHANG) {
            if pid == child && status.is_none() {
                status = Some(exited);
            }
        }
    }
    status
}

fn has_children() -> bool {
    !matches!(process::wait(WaitOptions::NOHANG), Err(Errno::CHILD))
}

/// Kills each child of this process, with its process group, and waits for it.
fn kill_children() -> rustix::io::Result<()> {
    let proc = fs::open(c"/proc", OFlags::RDONLY | OFlags::DIRECTORY, Mode::empty())?;
    let mut buffer = [MaybeUninit::uninit(); 4096];
    let mut entries = fs::RawDir::new(proc, &mut buffer);
    while let Some(entry) = entries.next() {
        if let Some(pid) = parse_pid(entry?.file_name())
            && is_child(pid)
        {
            let _ = process::kill_process_group(pid, Signal::KILL);
            let _ = process::kill_process(pid, Signal::KILL);
            let _ = process::waitpid(Some(pid), WaitOptions::empty());
        }
    }
    Ok(())
}

fn parse_pid(name: &CStr) -> Option<Pid> {
    let number = name.to_str().ok()?.parse().ok()?;
    Pid::from_raw(number)
}

/// Only a child can be waited for, and its number cannot be reused until it has been.
fn is_child(pid: Pid) -> bool {
    let only_ask = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    process::waitid(WaitId::Pid(pid), only_ask).is_ok()
}

/// Exits with a child's status, as a shell would give it. With none, the child counts as killed.
fn exit_with(status: Option<WaitStatus>) -> ! {
    if let Some(code) = status.and_then(WaitStatus::exit_status) {
        sys::exit(code);
    }
    let signal = status.and_then(WaitStatus::terminating_signal).unwrap_or(libc::SIGKILL);
    sys::exit(128 + signal)
}
