//! At the basic level, a thread of the host answers the few system calls that neither Landlock nor a
//! filter can tell from harmful ones.
//!
//! | Call | Answer |
//! |---|---|
//! | a signal, before Linux 6.12 | goes ahead if its target is one of the command's own processes |
//! | the other end of a terminal | opened for it, if it holds the first end |
//! | a file in `/dev/shm` | a file in a folder of the command's own |
//!
//! A command can change its memory after the broker has read it. So a call is let go ahead only on
//! the strength of its registers, or where Landlock will still judge it.

use super::seccomp::SIGNALLING;
use super::sys;
use crate::capabilities::files::workspace::TemporaryFolder;
use crate::capabilities::process::reach::Reach;
use rustix::event::{PollFd, PollFlags};
use rustix::fs::{self, AtFlags, Mode, OFlags};
use rustix::io::Errno;
use rustix::process::{self, Pid, PidfdFlags, PidfdGetfdFlags};
use rustix::pty::{self, OpenptFlags};
use std::ffi::CStr;
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

const SHARED_MEMORY: &str = "/dev/shm/";
/// That folder, the longest name, and a zero.
const LONGEST_PATH: usize = SHARED_MEMORY.len() + 256;
const MOST_GENERATIONS: usize = 2048;

enum Answer {
    GoAhead,
    Done,
    Opened { descriptor: OwnedFd, flags: u64 },
}

struct Broker {
    listener: OwnedFd,
    /// Every process of the command stays below it, since it adopts their orphans.
    supervisor: i32,
    /// A workspace could hold this folder, so nothing in it is followed or waited for.
    shared_memory: Option<Arc<TemporaryFolder>>,
}

/// The thread ends with the command's last process.
pub fn start(listener: OwnedFd, supervisor: u32, reach: &Reach) -> io::Result<()> {
    let shared_memory = reach.shared_memory.clone();
    let broker = Broker { listener, supervisor: supervisor as i32, shared_memory };
    std::thread::Builder::new().name("broker".into()).spawn(move || broker.serve())?;
    Ok(())
}

impl Broker {
    fn serve(self) {
        loop {
            let mut watched = [PollFd::new(&self.listener, PollFlags::IN)];
            match rustix::event::poll(&mut watched, None) {
                Err(Errno::INTR) => continue,
                Ok(_) if watched[0].revents().contains(PollFlags::IN) => {}
                _ => return,
            }
            // Either fails if the caller has been killed meanwhile.
            if let Ok(call) = sys::receive_call(self.listener.as_fd()) {
                let _ = self.reply(call.id, self.decide(&call));
            }
        }
    }

    fn reply(&self, id: u64, answer: Result<Answer, Errno>) -> io::Result<()> {
        let mut reply = libc::seccomp_notif_resp { id, val: 0, error: 0, flags: 0 };
        match answer {
            Ok(Answer::GoAhead) => reply.flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32,
            Ok(Answer::Done) => {}
            Ok(Answer::Opened { descriptor, flags }) => {
                let added = libc::seccomp_notif_addfd {
                    id,
                    flags: libc::SECCOMP_ADDFD_FLAG_SEND as u32,
                    srcfd: descriptor.as_raw_fd() as u32,
                    newfd: 0,
                    newfd_flags: (flags as i32 & libc::O_CLOEXEC) as u32,
                };
                if sys::answer_with_descriptor(self.listener.as_fd(), added).is_ok() {
                    return Ok(());
                }
                reply.error = -libc::EMFILE;
            }
            Err(errno) => reply.error = -errno.raw_os_error(),
        }
        sys::answer_call(self.listener.as_fd(), reply)
    }

    fn decide(&self, call: &libc::seccomp_notif) -> Result<Answer, Errno> {
        let [first, second, third, fourth, ..] = call.data.args;
        match call.data.nr.into() {
            number if SIGNALLING.contains(&number) => self.judge_signal(first as i32),
            libc::SYS_ioctl => self.open_other_end(call, first as i32, third),
            libc::SYS_openat => self.open(call, second, third, fourth),
            libc::SYS_linkat => self.link(call, second, fourth),
            libc::SYS_unlinkat => self.unlink(call, second),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_open => self.open(call, first, second, third),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_link => self.link(call, first, second),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_unlink => self.unlink(call, first),
            _ => Err(Errno::PERM),
        }
    }

    /// A negative target is a group. The command has a session of its own, and a group lies within
    /// one session, so any member speaks for all.
    fn judge_signal(&self, target: i32) -> Result<Answer, Errno> {
        let process = match target {
            -1 | i32::MIN => return Err(Errno::PERM),
            ..0 => member_of(-target).ok_or(Errno::SRCH)?,
            _ => target,
        };
        if self.is_the_commands(process)? { Ok(Answer::GoAhead) } else { Err(Errno::PERM) }
    }

    fn is_the_commands(&self, process: i32) -> Result<bool, Errno> {
        let mut parent = status_of(process, "PPid").ok_or(Errno::SRCH)?;
        for _ in 0..MOST_GENERATIONS {
            if parent == self.supervisor {
                return Ok(true);
            }
            if parent <= 1 {
                return Ok(false);
            }
            // If an ancestor has just ended, the process has other ones now.
            let next = status_of(parent, "PPid").or_else(|| status_of(process, "PPid"));
            parent = next.ok_or(Errno::SRCH)?;
        }
        Ok(false)
    }

    /// To grant `/dev/pts` would open every terminal of the user's.
    fn open_other_end(
        &self,
        call: &libc::seccomp_notif,
        first_end: i32,
        flags: u64,
    ) -> Result<Answer, Errno> {
        let caller = status_of(call.pid as i32, "Tgid").and_then(Pid::from_raw);
        let caller = process::pidfd_open(caller.ok_or(Errno::SRCH)?, PidfdFlags::empty())?;
        if !sys::is_waiting(self.listener.as_fd(), call.id) {
            return Err(Errno::SRCH);
        }
        let first_end = process::pidfd_getfd(caller, first_end, PidfdGetfdFlags::empty())?;
        let how = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        Ok(Answer::Opened { descriptor: pty::ioctl_tiocgptpeer(first_end, how)?, flags })
    }

    fn open(
        &self,
        call: &libc::seccomp_notif,
        path: u64,
        flags: u64,
        mode: u64,
    ) -> Result<Answer, Errno> {
        let Some((folder, name)) = self.own_file(call, path) else { return Ok(Answer::GoAhead) };
        let usual = OFlags::ACCMODE | OFlags::CREATE | OFlags::EXCL | OFlags::TRUNC;
        let always = OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let how = (OFlags::from_bits_truncate(flags as u32) & usual) | always;
        let mode = Mode::from_raw_mode(mode as u32) & (Mode::RUSR | Mode::WUSR);
        Ok(Answer::Opened { descriptor: fs::openat(folder, name, how, mode)?, flags })
    }

    fn link(&self, call: &libc::seccomp_notif, from: u64, to: u64) -> Result<Answer, Errno> {
        match self.own_file(call, from).zip(self.own_file(call, to)) {
            Some(((folder, from), (_, to))) => {
                fs::linkat(folder, from, folder, to, AtFlags::empty()).map(|()| Answer::Done)
            }
            None => Ok(Answer::GoAhead),
        }
    }

    fn unlink(&self, call: &libc::seccomp_notif, path: u64) -> Result<Answer, Errno> {
        match self.own_file(call, path) {
            Some((folder, name)) => {
                fs::unlinkat(folder, name, AtFlags::empty()).map(|()| Answer::Done)
            }
            None => Ok(Answer::GoAhead),
        }
    }

    /// What stands for the path at this address of the caller's, if that is a name in `/dev/shm`.
    fn own_file(
        &self,
        call: &libc::seccomp_notif,
        address: u64,
    ) -> Option<(BorrowedFd<'_>, String)> {
        let memory = std::fs::File::open(format!("/proc/{}/mem", call.pid)).ok()?;
        let mut bytes = [0; LONGEST_PATH];
        let length = memory.read_at(&mut bytes, address).ok()?;
        let path = CStr::from_bytes_until_nul(&bytes[..length]).ok()?.to_str().ok()?;
        let name = path.strip_prefix(SHARED_MEMORY)?;
        let is_plain_name = !name.contains('/') && !matches!(name, "" | "." | "..");
        if !is_plain_name || !sys::is_waiting(self.listener.as_fd(), call.id) {
            return None;
        }
        Some((self.shared_memory.as_ref()?.as_fd(), name.to_owned()))
    }
}

/// The first number on one line of what the kernel says of a process.
fn status_of(process: i32, label: &str) -> Option<i32> {
    let status = std::fs::read(format!("/proc/{process}/status")).ok()?;
    // A process chooses its own name, but the kernel escapes any line break in that.
    let status = String::from_utf8_lossy(&status);
    let value = status.split('\n').find_map(|line| line.strip_prefix(label)?.strip_prefix(':'))?;
    value.split_whitespace().next()?.parse().ok()
}

fn member_of(group: i32) -> Option<i32> {
    let is_member = |process: i32| status_of(process, "NSpgid") == Some(group);
    if is_member(group) {
        return Some(group);
    }
    for entry in std::fs::read_dir("/proc").ok()?.flatten() {
        if let Ok(process) = entry.file_name().to_string_lossy().parse()
            && is_member(process)
        {
            return Some(process);
        }
    }
    None
}
