//! The seccomp filters of a confined command: the system calls that fail with `EPERM`, and those
//! that are put to its broker.

use super::file_rules::{VERSION_WITH_SIGNALS, VERSION_WITH_UNIX_SOCKETS};
use crate::capabilities::process::reach::{Purpose, Reach};
use crate::rules::confinement::Confinement;
use libc::c_long;
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule, sock_filter,
};
use std::collections::BTreeMap;

type Result<T> = std::result::Result<T, BackendError>;

/// Calls that reach other processes, the kernel's own state, or around the other rules.
const NEVER: &[c_long] = &[
    libc::SYS_ptrace,
    libc::SYS_process_vm_readv,
    libc::SYS_process_vm_writev,
    libc::SYS_process_madvise,
    libc::SYS_pidfd_getfd,
    libc::SYS_kcmp,
    libc::SYS_io_uring_setup,
    libc::SYS_io_uring_enter,
    libc::SYS_io_uring_register,
    libc::SYS_bpf,
    libc::SYS_perf_event_open,
    libc::SYS_userfaultfd,
    libc::SYS_keyctl,
    libc::SYS_add_key,
    libc::SYS_request_key,
    libc::SYS_unshare,
    libc::SYS_setns,
    libc::SYS_mount,
    libc::SYS_umount2,
    libc::SYS_pivot_root,
    libc::SYS_chroot,
    libc::SYS_open_tree,
    libc::SYS_move_mount,
    libc::SYS_fsopen,
    libc::SYS_fspick,
    libc::SYS_mount_setattr,
    libc::SYS_open_by_handle_at,
    libc::SYS_syslog,
    libc::SYS_fanotify_init,
];

/// Without namespaces, these reach objects and processes that the whole machine shares.
const SHARED_WITHOUT_NAMESPACES: &[c_long] = &[
    libc::SYS_shmget,
    libc::SYS_shmat,
    libc::SYS_shmctl,
    libc::SYS_semget,
    libc::SYS_semop,
    libc::SYS_semtimedop,
    libc::SYS_semctl,
    libc::SYS_msgget,
    libc::SYS_msgsnd,
    libc::SYS_msgrcv,
    libc::SYS_msgctl,
    libc::SYS_mq_open,
    libc::SYS_mq_unlink,
    // Landlock does not see a watch, which would name the files that come and go in any folder.
    libc::SYS_inotify_add_watch,
    libc::SYS_ioprio_set,
    libc::SYS_migrate_pages,
    libc::SYS_move_pages,
];

/// These change the process that their first argument names, where 0 is the caller.
const ON_A_NAMED_PROCESS: &[c_long] = &[
    libc::SYS_prlimit64,
    libc::SYS_sched_setaffinity,
    libc::SYS_sched_setscheduler,
    libc::SYS_sched_setparam,
    libc::SYS_sched_setattr,
];

/// These send a signal to the process or thread that their first argument names.
pub const SIGNALLING: &[c_long] = &[
    libc::SYS_kill,
    libc::SYS_tkill,
    libc::SYS_tgkill,
    libc::SYS_rt_sigqueueinfo,
    libc::SYS_rt_tgsigqueueinfo,
];

/// Like `F_SETOWN`, these requests have a descriptor's events signal some process.
const F_SETOWN_EX: i64 = 15;
const FIOSETOWN: i64 = 0x8901;
const SIOCSPGRP: i64 = 0x8902;

/// The bits of a socket's type that are not flags.
const SOCKET_TYPE_MASK: u64 = 0xf;
const FIRST_X32_CALL: u32 = 0x4000_0000;

/// The two filters of a command that has a broker.
pub struct Brokered {
    /// The calls that wait for the broker's answer.
    pub asked: BpfProgram,
    /// In place of [`filter`].
    pub denied: BpfProgram,
}

pub fn filter(reach: &Reach, landlock_version: i32) -> Result<BpfProgram> {
    let mut denied = denied_in_any_case(reach, landlock_version)?;
    if reach.level != Confinement::Full && landlock_version < VERSION_WITH_SIGNALS {
        add_signals_to_others(&mut denied)?;
    }
    denied.compile_as_denied()
}

/// `None` at the full level, whose namespaces give a command all that a broker would.
pub fn brokered(reach: &Reach, landlock_version: i32) -> Result<Option<Brokered>> {
    if reach.level == Confinement::Full {
        return Ok(None);
    }
    let mut asked = Calls::default();
    if landlock_version < VERSION_WITH_SIGNALS {
        add_signals_to_others(&mut asked)?;
    }
    asked.when(libc::SYS_ioctl, vec![is(1, libc::TIOCGPTPEER as i64)?])?;
    if reach.purpose == Purpose::Shell {
        add_shared_memory(&mut asked)?;
    }

    let mut denied = denied_in_any_case(reach, landlock_version)?;
    // A later filter's broker would be asked in place of ours.
    let listener = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
    denied.when(libc::SYS_seccomp, vec![masked_is(1, listener, listener as i64)?])?;
    Ok(Some(Brokered { asked: asked.compile_as_asked()?, denied: denied.compile_as_denied()? }))
}

/// A filter cannot read a path, so these are all the calls that the C library could be making for
/// a semaphore or a piece of shared memory.
fn add_shared_memory(calls: &mut Calls) -> Result<()> {
    let from_here = || is(0, libc::AT_FDCWD.into());
    let of_one_that_is_there =
        (libc::O_NOFOLLOW | libc::O_DIRECTORY | libc::O_PATH, libc::O_NOFOLLOW);
    let of_a_new_one = (libc::O_EXCL | libc::O_RDWR, libc::O_EXCL | libc::O_RDWR);
    for (mask, flags) in [of_one_that_is_there, of_a_new_one] {
        let has_flags = |argument| masked_is(argument, mask as u64, flags.into());
        calls.when(libc::SYS_openat, vec![from_here()?, has_flags(2)?])?;
        #[cfg(target_arch = "x86_64")]
        calls.when(libc::SYS_open, vec![has_flags(1)?])?;
    }
    #[cfg(target_arch = "x86_64")]
    calls.always(&[libc::SYS_link, libc::SYS_unlink]);
    calls.when(libc::SYS_linkat, vec![from_here()?])?;
    calls.when(libc::SYS_unlinkat, vec![from_here()?, is(2, 0)?])
}

fn denied_in_any_case(reach: &Reach, landlock_version: i32) -> Result<Calls> {
    let mut denied = Calls::default();
    denied.always(NEVER);
    let new_user = libc::CLONE_NEWUSER;
    denied.when(libc::SYS_clone, vec![masked_is(0, new_user as u64, new_user.into())?])?;
    // These type into a terminal.
    denied.when(libc::SYS_ioctl, vec![is(1, libc::TIOCSTI as i64)?])?;
    denied.when(libc::SYS_ioctl, vec![is(1, libc::TIOCLINUX as i64)?])?;

    let families = open_socket_families(reach, landlock_version);
    deny_other_sockets(&mut denied, &families)?;
    if reach.level != Confinement::Full {
        deny_what_namespaces_would_hide(&mut denied)?;
        if landlock_version < VERSION_WITH_SIGNALS {
            deny_signals_by_descriptor(&mut denied)?;
        }
    }
    Ok(denied)
}

/// The full level has a network and a file system of its own, so its sockets lead nowhere else.
fn open_socket_families(reach: &Reach, landlock_version: i32) -> Vec<i32> {
    if reach.level == Confinement::Full {
        return vec![libc::AF_UNIX, libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK];
    }
    let mut families = Vec::new();
    if landlock_version >= VERSION_WITH_UNIX_SOCKETS {
        families.push(libc::AF_UNIX);
    }
    if reach.network {
        families.extend([libc::AF_INET, libc::AF_INET6]);
    }
    families
}

fn deny_other_sockets(denied: &mut Calls, open_families: &[i32]) -> Result<()> {
    if open_families.is_empty() {
        denied.always(&[libc::SYS_socket]);
    } else {
        let is_no_open_family = open_families.iter().map(|family| is_not(0, (*family).into()));
        denied.when(libc::SYS_socket, is_no_open_family.collect::<Result<_>>()?)?;
    }

    denied.when(libc::SYS_socketpair, vec![is_not(0, libc::AF_UNIX.into())?])?;
    if !open_families.contains(&libc::AF_UNIX) {
        // Half of a datagram pair can be pointed at any socket by its path.
        for kind in [libc::SOCK_DGRAM, libc::SOCK_RAW] {
            denied
                .when(libc::SYS_socketpair, vec![masked_is(1, SOCKET_TYPE_MASK, kind.into())?])?;
        }
    }
    Ok(())
}

fn deny_what_namespaces_would_hide(denied: &mut Calls) -> Result<()> {
    denied.always(SHARED_WITHOUT_NAMESPACES);
    for call in ON_A_NAMED_PROCESS {
        denied.when(*call, vec![is_not(0, 0)?])?;
    }
    // Only `setpriority(PRIO_PROCESS, 0, …)` names the caller alone.
    denied.when(libc::SYS_setpriority, vec![is_not(0, 0)?])?;
    denied.when(libc::SYS_setpriority, vec![is_not(1, 0)?])
}

fn add_signals_to_others(calls: &mut Calls) -> Result<()> {
    for &call in SIGNALLING {
        if call == libc::SYS_kill {
            // Process 0 is the caller's own group, and signal 0 only asks whether a process exists.
            calls.when(call, vec![is_not(0, 0)?, is_not(1, 0)?])?;
        } else {
            calls.always(&[call]);
        }
    }
    Ok(())
}

fn deny_signals_by_descriptor(denied: &mut Calls) -> Result<()> {
    denied.always(&[libc::SYS_pidfd_send_signal]);
    denied.when(libc::SYS_fcntl, vec![is(1, libc::F_SETOWN.into())?])?;
    denied.when(libc::SYS_fcntl, vec![is(1, F_SETOWN_EX)?])?;
    denied.when(libc::SYS_ioctl, vec![is(1, FIOSETOWN)?])?;
    denied.when(libc::SYS_ioctl, vec![is(1, SIOCSPGRP)?])
}

/// The rules of each call that a filter picks out: if any of them matches, and always if it has
/// none. So a call is given to `always` or to `when` and never to both.
#[derive(Default)]
struct Calls(BTreeMap<i64, Vec<SeccompRule>>);

impl Calls {
    fn always(&mut self, calls: &[c_long]) {
        for call in calls {
            self.0.insert(*call, Vec::new());
        }
    }

    /// Picks out a call whose arguments meet all of these conditions.
    fn when(&mut self, call: c_long, conditions: Vec<SeccompCondition>) -> Result<()> {
        self.0.entry(call).or_default().push(SeccompRule::new(conditions)?);
        Ok(())
    }

    fn compile_as_denied(self) -> Result<BpfProgram> {
        let mut program = missing_calls().to_vec();
        program.extend(self.compile(SeccompAction::Errno(libc::EPERM as u32))?);
        Ok(program)
    }

    /// The library has no action for asking, so one that nothing else uses is exchanged for it.
    fn compile_as_asked(self) -> Result<BpfProgram> {
        let mut program = self.compile(SeccompAction::Log)?;
        for step in &mut program {
            if u32::from(step.code) == libc::BPF_RET | libc::BPF_K
                && step.k == libc::SECCOMP_RET_LOG
            {
                step.k = libc::SECCOMP_RET_USER_NOTIF;
            }
        }
        Ok(program)
    }

    fn compile(self, on_match: SeccompAction) -> Result<BpfProgram> {
        let otherwise = SeccompAction::Allow;
        let architecture = std::env::consts::ARCH.try_into()?;
        SeccompFilter::new(self.0, otherwise, on_match, architecture)?.try_into()
    }
}

fn is(argument: u8, value: i64) -> Result<SeccompCondition> {
    condition(argument, SeccompCmpOp::Eq, value)
}

fn is_not(argument: u8, value: i64) -> Result<SeccompCondition> {
    condition(argument, SeccompCmpOp::Ne, value)
}

fn masked_is(argument: u8, mask: u64, value: i64) -> Result<SeccompCondition> {
    condition(argument, SeccompCmpOp::MaskedEq(mask), value)
}

/// Compares the low 32 bits of an argument, counted from 0.
fn condition(argument: u8, comparison: SeccompCmpOp, value: i64) -> Result<SeccompCondition> {
    SeccompCondition::new(argument, SeccompCmpArgLen::Dword, comparison, value as u64)
}

/// Answers "no such call" to the x32 numbers, which would pass a list of x86-64 ones, and to
/// `clone3`, whose flags a filter cannot read. The C library then uses `clone`.
fn missing_calls() -> [sock_filter; 4] {
    let load = (libc::BPF_LD | libc::BPF_W | libc::BPF_ABS) as u16;
    let jump_if_at_least = (libc::BPF_JMP | libc::BPF_JGE | libc::BPF_K) as u16;
    let jump_if_equal = (libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K) as u16;
    let answer = (libc::BPF_RET | libc::BPF_K) as u16;
    let no_such_call = libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32;
    // The call's number is at offset 0. A jump skips `jt` instructions if true, and `jf` if false.
    [
        sock_filter { code: load, jt: 0, jf: 0, k: 0 },
        sock_filter { code: jump_if_at_least, jt: 1, jf: 0, k: FIRST_X32_CALL },
        sock_filter { code: jump_if_equal, jt: 0, jf: 1, k: libc::SYS_clone3 as u32 },
        sock_filter { code: answer, jt: 0, jf: 0, k: no_such_call },
    ]
}
