//! What happens between `fork` and `exec`. Nothing after the fork may allocate or take a lock.
//!
//! ```text
//! host ── supervisor ── init (full level only) ── command
//! ```
//!
//! The supervisor stays outside the confinement. It ends the whole tree when the command ends or the
//! host's end of the lifeline closes, which a killed host cannot forget to do.

#![allow(unsafe_code)]

use super::mounts;
use super::mounts::{Step, c_path};
use super::{Reach, filter};
use crate::rules::card::Confinement;
use crate::rules::limits::{Limit, Limits};
use rustix::event::{PollFd, PollFlags};
use rustix::fs::{self, Mode, OFlags};
use rustix::io::Errno;
use rustix::mount::{self, MountFlags, MountPropagationFlags, UnmountFlags};
use rustix::process::{
    self, Pid, Resource, Rlimit, Signal, WaitId, WaitIdOptions, WaitOptions, WaitStatus,
};
use rustix::thread::{CapabilitySet, CapabilitySets};
use std::ffi::{CStr, CString};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::path::Path;

const MOST_PROCESSES: u64 = 2048;

struct Launch {
    lifeline: io::PipeReader,
    namespaces: Option<Namespaces>,
    rules: Option<(OwnedFd, seccompiler::BpfProgram)>,
    limits: [(Resource, u64); 3],
}

struct Namespaces {
    maps: [(&'static CStr, String); 3],
    steps: Vec<Step>,
    fresh_mounts: [(&'static CStr, u64); 4],
    folder: CString,
}

/// Arranges for a command to start confined, and gives the host's end of its lifeline.
pub fn confine(
    command: &mut tokio::process::Command,
    reach: &Reach,
    folder: &Path,
    limits: &Limits,
) -> io::Result<io::PipeWriter> {
    // SAFETY: with a null pointer and this flag the call only returns the ABI version.
    let version = unsafe {
        libc::syscall(libc::SYS_landlock_create_ruleset, std::ptr::null::<u8>(), 0usize, 1u32)
    } as i32;
    let (lifeline, held) = io::pipe()?;
    let (user, group) = (process::geteuid().as_raw(), process::getegid().as_raw());
    let launch = Launch {
        lifeline,
        namespaces: match reach.level {
            Confinement::Full => Some(Namespaces {
                maps: [
                    (c"/proc/self/setgroups", "deny".into()),
                    (c"/proc/self/uid_map", format!("{user} {user} 1")),
                    (c"/proc/self/gid_map", format!("{group} {group} 1")),
                ],
                steps: mounts::plan(reach, folder, limits.get(Limit::Written))?,
                fresh_mounts: filter::fresh_mounts(version),
                folder: c_path(folder)?,
            }),
            _ => None,
        },
        rules: match reach.level {
            Confinement::None => None,
            _ => Some((
                filter::landlock(reach, version)?,
                filter::seccomp(reach, version).map_err(io::Error::other)?,
            )),
        },
        limits: [
            (Resource::Core, 0),
            (Resource::Fsize, limits.get(Limit::Written)),
            (Resource::Data, limits.get(Limit::ProcessMemory)),
        ],
    };
    // SAFETY: `enter` makes only system calls, on memory that was prepared above.
    unsafe { command.pre_exec(move || launch.enter()) };
    Ok(held)
}

impl Launch {
    /// Returns only in the process that is to become the command.
    fn enter(&self) -> io::Result<()> {
        // The host's signal handlers must not run in these copies of it.
        mask_signals(true);
        process::setsid()?;
        process::set_child_subreaper(Some(process::getpid()))?;
        if let Some(namespaces) = &self.namespaces {
            namespaces.unshare()?;
        }
        if let Some(child) = fork()? {
            supervise(child, &self.lifeline);
        }
        process::set_parent_process_death_signal(Some(Signal::KILL))?;
        if let Some(namespaces) = &self.namespaces {
            namespaces.furnish()?;
            // This copy of the host holds its environment.
            process::set_dumpable_behavior(process::DumpableBehavior::NotDumpable)?;
            if let Some(child) = fork()? {
                be_init(child);
            }
            lower(Resource::Nproc, MOST_PROCESSES)?;
        }
        process::setsid()?;
        self.limits.iter().try_for_each(|(resource, most)| lower(*resource, *most))?;
        if let Some((ruleset, filter)) = &self.rules {
            self.restrict(ruleset)?;
            seccompiler::apply_filter(filter).map_err(|_| io::Error::last_os_error())?;
        }
        mask_signals(false);
        Ok(())
    }

    fn restrict(&self, ruleset: &OwnedFd) -> io::Result<()> {
        #[repr(C, packed)]
        struct PathBeneath(u64, i32);
        for (path, rights) in self.namespaces.iter().flat_map(|namespaces| namespaces.fresh_mounts)
        {
            let opened = fs::open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
            let rule = PathBeneath(rights, opened.as_raw_fd());
            // SAFETY: `rule` has the layout of `landlock_path_beneath_attr`, and outlives the call.
            check(unsafe {
                libc::syscall(
                    libc::SYS_landlock_add_rule,
                    ruleset.as_raw_fd(),
                    1,
                    &raw const rule,
                    0,
                )
            })?;
        }
        // With no new privileges, not even root gets its capabilities back at `exec`.
        rustix::thread::set_no_new_privs(true)?;
        let none = CapabilitySet::empty();
        rustix::thread::set_capabilities(
            None,
            CapabilitySets { effective: none, permitted: none, inheritable: none },
        )?;
        // SAFETY: both calls take only integers. Inherited descriptors stay open until `exec`.
        unsafe {
            check(libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0))?;
            check(libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC))
        }
    }
}

impl Namespaces {
    fn unshare(&self) -> io::Result<()> {
        let kinds = libc::CLONE_NEWUSER
            | libc::CLONE_NEWNS
            | libc::CLONE_NEWPID
            | libc::CLONE_NEWNET
            | libc::CLONE_NEWIPC;
        // SAFETY: this process has one thread, and its descriptor table is not among the flags.
        check(unsafe { libc::unshare(kinds) }.into())?;
        for (file, text) in &self.maps {
            rustix::io::write(
                fs::open(*file, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?,
                text.as_bytes(),
            )?;
        }
        Ok(())
    }

    fn furnish(&self) -> io::Result<()> {
        let quiet = MountFlags::NOSUID | MountFlags::NODEV;
        let create = |path: &CStr| {
            fs::open(path, OFlags::CREATE | OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty())
                .map(drop)
        };
        mount::mount_change(c"/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?;
        mount::mount(c"tmpfs", c"/tmp", c"tmpfs", quiet, None)?;
        process::chdir(c"/tmp")?;
        fs::mkdir(c"old", Mode::RWXU)?;
        fs::mkdir(c"new", Mode::RWXU)?;
        fs::mkdir(c"blank-folder", Mode::empty())?;
        create(c"blank-file")?;
        process::pivot_root(c".", c"old")?;
        mount::mount(c"tmpfs", c"/new", c"tmpfs", quiet, c"mode=755")?;
        for step in &self.steps {
            match step {
                Step::Folder(at) => fs::mkdir(&**at, Mode::from_raw_mode(0o755))
                    .or_else(|errno| if errno == Errno::EXIST { Ok(()) } else { Err(errno) })?,
                Step::File(at) => create(at)?,
                Step::Link { target, at } => fs::symlink(*target, &**at)?,
                Step::Memory { at, options } => {
                    mount::mount(c"tmpfs", &**at, c"tmpfs", quiet, &**options)?
                }
                // A container may refuse this, and most tools run without it.
                Step::Proc(at) => drop(mount::mount(
                    c"proc",
                    &**at,
                    c"proc",
                    quiet | MountFlags::NOEXEC,
                    c"hidepid=ptraceable,subset=pid",
                )),
                Step::Bind { from, at, writable, inode } => {
                    mount::mount_bind_recursive(&**from, &**at)?;
                    if inode.is_some() && *inode != Some(fs::lstat(&**at)?.st_ino) {
                        return Err(Errno::STALE.into());
                    }
                    if !writable {
                        make_read_only(at, libc::AT_RECURSIVE)?;
                    }
                }
            }
        }
        make_read_only(c"/new", 0)?;
        process::chdir(c"/new")?;
        process::pivot_root(c".", c".")?;
        mount::unmount(c".", UnmountFlags::DETACH)?;
        process::chdir(&*self.folder)?;
        raise_loopback()
    }
}

fn make_read_only(path: &CStr, flags: i32) -> io::Result<()> {
    let attributes = [libc::MOUNT_ATTR_RDONLY, 0, 0, 0];
    // SAFETY: `attributes` has the layout of `mount_attr`, and both pointers outlive the call.
    check(unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            libc::AT_FDCWD,
            path.as_ptr(),
            flags,
            &raw const attributes,
            size_of_val(&attributes),
        )
    })
}

/// The network namespace's own loopback, for suites that start a server.
fn raise_loopback() -> io::Result<()> {
    let socket = rustix::net::socket(
        rustix::net::AddressFamily::INET,
        rustix::net::SocketType::DGRAM,
        None,
    )?;
    // SAFETY: all zeroes is a valid `ifreq`, and the ioctl reads only that struct.
    unsafe {
        let mut request: libc::ifreq = std::mem::zeroed();
        (request.ifr_name[0], request.ifr_name[1]) = (b'l' as _, b'o' as _);
        request.ifr_ifru.ifru_flags = libc::IFF_UP as _;
        check(libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request).into())
    }
}

fn supervise(child: Pid, lifeline: &io::PipeReader) -> ! {
    // SAFETY: this function never returns, so nothing uses the closed descriptors again. The two
    // that are borrowed stay open until the process exits.
    let (lifeline, deaths) = unsafe {
        libc::dup2(lifeline.as_raw_fd(), 0);
        close_from(1);
        let mut signals: libc::sigset_t = std::mem::zeroed();
        libc::sigaddset(&mut signals, libc::SIGCHLD);
        (
            BorrowedFd::borrow_raw(0),
            BorrowedFd::borrow_raw(libc::signalfd(-1, &signals, libc::SFD_NONBLOCK).max(0)),
        )
    };
    let mut status = None;
    while status.is_none() {
        let mut watched =
            [PollFd::new(&lifeline, PollFlags::IN), PollFd::new(&deaths, PollFlags::IN)];
        if rustix::event::poll(&mut watched, None).is_ok() && !watched[0].revents().is_empty() {
            break;
        }
        let _ = rustix::io::read(deaths, &mut [0u8; 1024]);
        while let Ok(Some((pid, ended))) = process::wait(WaitOptions::NOHANG) {
            status = status.or((pid == child).then_some(ended));
        }
    }
    if status.is_none() {
        let _ = process::kill_process(child, Signal::KILL);
        let _ = process::waitpid(Some(child), WaitOptions::empty());
    }
    // Each orphan becomes this process's child, however it detached itself.
    while !matches!(process::wait(WaitOptions::NOHANG), Err(Errno::CHILD))
        && kill_children().is_ok()
    {}
    exit(status)
}

fn kill_children() -> rustix::io::Result<()> {
    let mut buffer = [MaybeUninit::uninit(); 4096];
    let mut processes = fs::RawDir::new(
        fs::open(c"/proc", OFlags::RDONLY | OFlags::DIRECTORY, Mode::empty())?,
        &mut buffer,
    );
    while let Some(entry) = processes.next() {
        let Some(pid) =
            entry?.file_name().to_str().ok().and_then(|name| Pid::from_raw(name.parse().ok()?))
        else {
            continue;
        };
        // Only a child can be waited for, and its number cannot be reused until it has been.
        if process::waitid(
            WaitId::Pid(pid),
            WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT,
        )
        .is_ok()
        {
            let _ = process::kill_process_group(pid, Signal::KILL);
            let _ = process::kill_process(pid, Signal::KILL);
            let _ = process::waitpid(Some(pid), WaitOptions::empty());
        }
    }
    Ok(())
}

/// When the first process of a PID namespace exits, the kernel ends all the others.
fn be_init(command: Pid) -> ! {
    // SAFETY: this function never returns, so nothing uses the closed descriptors again.
    unsafe { close_from(0) };
    loop {
        match process::wait(WaitOptions::empty()) {
            Ok(Some((pid, status))) if pid == command => exit(Some(status)),
            Ok(_) | Err(Errno::INTR) => {}
            Err(_) => exit(None),
        }
    }
}

/// # Safety
///
/// No descriptor from `first` up may be used afterwards.
unsafe fn close_from(first: i32) {
    // SAFETY: the caller's promise. Kernels before 5.9 need the loop.
    unsafe {
        if libc::syscall(libc::SYS_close_range, first, u32::MAX, 0) != 0 {
            for descriptor in first..65536 {
                libc::close(descriptor);
            }
        }
    }
}

fn exit(status: Option<WaitStatus>) -> ! {
    let signal = status.and_then(WaitStatus::terminating_signal).unwrap_or(libc::SIGKILL);
    // SAFETY: `_exit` runs none of the host's exit handlers.
    unsafe { libc::_exit(status.and_then(WaitStatus::exit_status).unwrap_or(128 + signal)) }
}

fn fork() -> io::Result<Option<Pid>> {
    // SAFETY: this process has one thread, and both sides go on to make only system calls.
    let pid = unsafe { libc::fork() };
    check(pid.into()).map(|()| Pid::from_raw(pid))
}

fn mask_signals(all: bool) {
    // SAFETY: all zeroes is the empty signal set, and the calls touch only that local.
    unsafe {
        let mut signals: libc::sigset_t = std::mem::zeroed();
        if all {
            libc::sigfillset(&mut signals);
        }
        libc::sigprocmask(libc::SIG_SETMASK, &signals, std::ptr::null_mut());
    }
}

fn lower(resource: Resource, most: u64) -> io::Result<()> {
    let most = Some(process::getrlimit(resource).maximum.unwrap_or(most).min(most));
    Ok(process::setrlimit(resource, Rlimit { current: most, maximum: most })?)
}

fn check(result: libc::c_long) -> io::Result<()> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
