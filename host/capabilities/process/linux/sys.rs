//! The system calls that have no safe wrapper, and so all of the confinement's `unsafe` code.
//!
//! None of them allocates or takes a lock. Those whose comment makes a demand of the caller are
//! sound only as this folder uses them, so nothing outside it can call them.

#![allow(unsafe_code)]

use rustix::process::Pid;
use std::ffi::CStr;
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd};

/// Has `step` run between `fork` and `exec`. It must not allocate or take a lock.
pub(super) fn before_exec(
    command: &mut tokio::process::Command,
    step: impl FnMut() -> io::Result<()> + Send + Sync + 'static,
) {
    // SAFETY: the one step, `Launch::enter`, makes only system calls, on memory prepared before.
    unsafe { command.pre_exec(step) };
}

/// Gives the child's id in the parent, and `None` in the child. The caller must have one thread.
pub(super) fn fork() -> io::Result<Option<Pid>> {
    // SAFETY: this process has one thread, and both sides go on to make only system calls.
    let pid = unsafe { libc::fork() };
    check(pid.into())?;
    Ok(Pid::from_raw(pid))
}

pub(super) fn exit(status: i32) -> ! {
    // SAFETY: `_exit` runs none of the host's exit handlers.
    unsafe { libc::_exit(status) }
}

/// The caller must have one thread.
pub(super) fn unshare_namespaces() -> io::Result<()> {
    let kinds = libc::CLONE_NEWUSER
        | libc::CLONE_NEWNS
        | libc::CLONE_NEWPID
        | libc::CLONE_NEWNET
        | libc::CLONE_NEWIPC;
    // SAFETY: this process has one thread, and its descriptor table is not among the flags.
    check(unsafe { libc::unshare(kinds) }.into())
}

pub(super) fn block_all_signals() {
    let mut signals = no_signals();
    // SAFETY: the call writes only to that local.
    unsafe { libc::sigfillset(&mut signals) };
    set_signal_mask(&signals);
}

pub(super) fn unblock_all_signals() {
    set_signal_mask(&no_signals());
}

/// A descriptor that can be read once a child has exited.
pub(super) fn watch_child_exits() -> Option<BorrowedFd<'static>> {
    let mut signals = no_signals();
    // SAFETY: the calls touch only that local, and the new descriptor is never closed.
    unsafe {
        libc::sigaddset(&mut signals, libc::SIGCHLD);
        let descriptor = libc::signalfd(-1, &signals, libc::SFD_NONBLOCK);
        if descriptor < 0 { None } else { Some(BorrowedFd::borrow_raw(descriptor)) }
    }
}

fn no_signals() -> libc::sigset_t {
    // SAFETY: all zeroes is the empty signal set.
    unsafe { std::mem::zeroed() }
}

fn set_signal_mask(blocked: &libc::sigset_t) {
    // SAFETY: the call only reads the set.
    unsafe { libc::sigprocmask(libc::SIG_SETMASK, blocked, std::ptr::null_mut()) };
}

/// The caller must never return, so that no owner of a closed descriptor uses it again.
pub(super) fn close_all() {
    close_from(0);
}

/// As [`close_all`], but `kept` lives on as descriptor 0, which is returned.
pub(super) fn close_all_except(kept: BorrowedFd<'_>) -> BorrowedFd<'static> {
    // SAFETY: the caller never returns, so nothing uses what descriptor 0 was before.
    unsafe { libc::dup2(kept.as_raw_fd(), 0) };
    close_from(1);
    // SAFETY: descriptor 0 stays open until the process exits.
    unsafe { BorrowedFd::borrow_raw(0) }
}

fn close_from(first: i32) {
    // SAFETY: the callers never return, so nothing uses the closed descriptors again.
    unsafe {
        // Kernels before 5.9 need the loop.
        if libc::syscall(libc::SYS_close_range, first, u32::MAX, 0) != 0 {
            for descriptor in first..65536 {
                libc::close(descriptor);
            }
        }
    }
}

/// Keeps every descriptor but the three standard streams from the command.
pub(super) fn close_inherited_at_exec() -> io::Result<()> {
    // SAFETY: the call takes only integers, and the descriptors stay open until `exec`.
    check(unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) })
}

/// With `AT_RECURSIVE` for `flags`, the mounts beneath this one become read-only too.
pub(super) fn make_mount_read_only(path: &CStr, flags: i32) -> io::Result<()> {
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

/// Brings up the interface `lo` in the socket's network namespace.
pub(super) fn set_loopback_up(socket: BorrowedFd<'_>) -> io::Result<()> {
    // SAFETY: all zeroes is a valid `ifreq`.
    let mut request: libc::ifreq = unsafe { std::mem::zeroed() };
    request.ifr_name[0] = b'l' as _;
    request.ifr_name[1] = b'o' as _;
    request.ifr_ifru.ifru_flags = libc::IFF_UP as _;
    // SAFETY: the ioctl reads only that struct.
    check(unsafe { libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request) }.into())
}

/// The kernel's Landlock ABI version, which is negative if Landlock is missing or switched off.
pub(super) fn landlock_version() -> i32 {
    const ASK_FOR_VERSION: u32 = 1;
    let no_rules = std::ptr::null::<u8>();
    // SAFETY: with a null pointer and this flag the call only returns the version.
    unsafe {
        libc::syscall(libc::SYS_landlock_create_ruleset, no_rules, 0usize, ASK_FOR_VERSION) as i32
    }
}

/// Allows `rights` on everything beneath an open folder.
pub(super) fn landlock_add_rule(
    ruleset: BorrowedFd<'_>,
    folder: BorrowedFd<'_>,
    rights: u64,
) -> io::Result<()> {
    const PATH_BENEATH: i32 = 1;
    #[repr(C, packed)]
    struct PathBeneath {
        allowed_access: u64,
        parent_fd: i32,
    }
    let rule = PathBeneath { allowed_access: rights, parent_fd: folder.as_raw_fd() };
    let ruleset = ruleset.as_raw_fd();
    // SAFETY: `rule` has the layout of `landlock_path_beneath_attr`, and outlives the call.
    check(unsafe {
        libc::syscall(libc::SYS_landlock_add_rule, ruleset, PATH_BENEATH, &raw const rule, 0)
    })
}

pub(super) fn landlock_restrict_self(ruleset: BorrowedFd<'_>) -> io::Result<()> {
    // SAFETY: the call takes only integers.
    check(unsafe { libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0) })
}

/// Gives the descriptor on which the calls that this filter picks out are heard. It closes at `exec`.
pub(super) fn apply_filter_with_listener(
    filter: &[seccompiler::sock_filter],
) -> io::Result<OwnedFd> {
    let program =
        libc::sock_fprog { len: filter.len() as u16, filter: filter.as_ptr().cast_mut().cast() };
    // With the second flag, a signal does not interrupt a call that the broker has taken up.
    let flags =
        libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    // SAFETY: both `sock_filter` types have the kernel's layout, and the call only reads them.
    let listener = unsafe {
        libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &raw const program)
    };
    check(listener)?;
    // SAFETY: the descriptor is new, and nothing else owns it.
    Ok(unsafe { OwnedFd::from_raw_fd(listener as i32) })
}

pub(super) fn receive_call(listener: BorrowedFd<'_>) -> io::Result<libc::seccomp_notif> {
    // SAFETY: all zeroes is a valid `seccomp_notif`, and the kernel asks for that.
    let mut call: libc::seccomp_notif = unsafe { std::mem::zeroed() };
    let request = libc::SECCOMP_IOCTL_NOTIF_RECV;
    // SAFETY: the ioctl writes only that struct.
    check(unsafe { libc::ioctl(listener.as_raw_fd(), request, &mut call) }.into())?;
    Ok(call)
}

/// Whether the caller still waits, so that its number has not passed to another process.
pub(super) fn is_waiting(listener: BorrowedFd<'_>, id: u64) -> bool {
    // SAFETY: the ioctl only reads that integer.
    unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &id) == 0 }
}

pub(super) fn answer_call(
    listener: BorrowedFd<'_>,
    answer: libc::seccomp_notif_resp,
) -> io::Result<()> {
    // SAFETY: the ioctl only reads that struct.
    check(
        unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &answer) }
            .into(),
    )
}

pub(super) fn answer_with_descriptor(
    listener: BorrowedFd<'_>,
    answer: libc::seccomp_notif_addfd,
) -> io::Result<()> {
    // SAFETY: the ioctl only reads that struct, and adds a descriptor to the other process alone.
    check(
        unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ADDFD, &answer) }
            .into(),
    )
}

fn check(result: libc::c_long) -> io::Result<()> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
