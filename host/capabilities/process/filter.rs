//! The Landlock rules and the seccomp filter of a confined command.

use super::reach::{Purpose, Reach};
use crate::rules::card::Confinement;
use landlock::{
    ABI, Access, AccessFs, BitFlags, PathBeneath, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope,
};
use rustix::fs::{Mode, OFlags};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule, sock_filter,
};
use std::collections::BTreeMap;
use std::ffi::CStr;
use std::io;
use std::os::fd::OwnedFd;

/// The first Landlock versions that cover truncation, signals, and sockets by path.
const WITH_TRUNCATE: i32 = 3;
const WITH_SIGNALS: i32 = 6;
const WITH_UNIX_SOCKETS: i32 = 9;

/// Calls that reach other processes, the kernel's own state, or around the other rules.
const NEVER: &[libc::c_long] = &[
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
const SHARED_WITHOUT_NAMESPACES: &[libc::c_long] = &[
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

fn rights(abi: ABI, writable: bool) -> BitFlags<AccessFs> {
    let never = AccessFs::MakeBlock | AccessFs::MakeChar | AccessFs::IoctlDev;
    if writable {
        AccessFs::from_all(abi) & !never
    } else {
        AccessFs::Execute | AccessFs::ReadFile | AccessFs::ReadDir
    }
}

pub fn landlock(reach: &Reach, version: i32) -> io::Result<OwnedFd> {
    if version < WITH_TRUNCATE {
        return Err(io::Error::other(
            "this kernel lacks Landlock ABI 3 (Linux 6.2), or has it switched off",
        ));
    }
    let abi = ABI::from(version);
    let mut ruleset =
        Ruleset::default().handle_access(AccessFs::from_all(abi)).map_err(io::Error::other)?;
    if version >= WITH_SIGNALS {
        ruleset = ruleset.scope(Scope::from_all(abi)).map_err(io::Error::other)?;
    }
    let mut ruleset = ruleset.create().map_err(io::Error::other)?;
    let mut reach = reach.clone();
    if reach.level == Confinement::Basic && reach.purpose == Purpose::Tests {
        // Python's multiprocessing keeps its semaphores there.
        reach.grant("/dev/shm", true);
    }
    for grant in &reach.grants {
        let opened = rustix::fs::open(&grant.path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
        let facts = crate::capabilities::files::tree::Metadata::of(&opened)?;
        if grant.inode.is_some_and(|inode| inode != facts.inode) {
            return Err(io::Error::other(format!(
                "{} was replaced while the command was starting",
                grant.path.display()
            )));
        }
        let possible =
            if facts.is_folder() { AccessFs::from_all(abi) } else { AccessFs::from_file(abi) };
        ruleset = ruleset
            .add_rule(PathBeneath::new(opened, rights(abi, grant.writable) & possible))
            .map_err(io::Error::other)?;
    }
    Option::from(ruleset).ok_or_else(|| io::Error::other("Landlock made no ruleset"))
}

/// The rights to mounts that exist only once the child has made them.
pub fn fresh_mounts(version: i32) -> [(&'static CStr, u64); 4] {
    let (read, write) =
        (rights(ABI::from(version), false).bits(), rights(ABI::from(version), true).bits());
    [
        (c"/", AccessFs::ReadDir as u64),
        (c"/proc", read | AccessFs::WriteFile as u64),
        (c"/tmp", write),
        (c"/dev/shm", write),
    ]
}

pub fn seccomp(reach: &Reach, version: i32) -> Result<BpfProgram, seccompiler::BackendError> {
    use SeccompCmpOp::{Eq, MaskedEq, Ne};
    let when = |conditions: &[(u8, SeccompCmpOp, i64)]| {
        let each = conditions.iter().map(|(argument, op, value)| {
            SeccompCondition::new(*argument, SeccompCmpArgLen::Dword, op.clone(), *value as u64)
        });
        SeccompRule::new(each.collect::<Result<_, _>>()?)
    };
    let always =
        |calls: &[libc::c_long]| calls.iter().map(|call| (*call, Vec::new())).collect::<Vec<_>>();
    let full = reach.level == Confinement::Full;
    let mut denied: BTreeMap<i64, Vec<SeccompRule>> = always(NEVER).into_iter().collect();
    let new_user = i64::from(libc::CLONE_NEWUSER);
    denied.insert(libc::SYS_clone, vec![when(&[(0, MaskedEq(new_user as u64), new_user)])?]);
    let mut ioctls =
        vec![when(&[(1, Eq, libc::TIOCSTI as i64)])?, when(&[(1, Eq, libc::TIOCLINUX as i64)])?];

    let unix = full || version >= WITH_UNIX_SOCKETS;
    let families = [
        (libc::AF_UNIX, unix),
        (libc::AF_INET, full || reach.network),
        (libc::AF_INET6, full || reach.network),
        (libc::AF_NETLINK, full),
    ];
    let other: Vec<_> = families
        .iter()
        .filter(|(_, open)| *open)
        .map(|(family, _)| (0, Ne, i64::from(*family)))
        .collect();
    denied
        .insert(libc::SYS_socket, if other.is_empty() { Vec::new() } else { vec![when(&other)?] });
    let mut pairs = vec![when(&[(0, Ne, libc::AF_UNIX.into())])?];
    if !unix {
        // Half of a datagram pair can be pointed at any socket by its path.
        pairs.extend([
            when(&[(1, MaskedEq(0xf), libc::SOCK_DGRAM.into())])?,
            when(&[(1, MaskedEq(0xf), libc::SOCK_RAW.into())])?,
        ]);
    }
    denied.insert(libc::SYS_socketpair, pairs);

    if !full {
        denied.extend(always(SHARED_WITHOUT_NAMESPACES));
        let on_others = [
            libc::SYS_prlimit64,
            libc::SYS_sched_setaffinity,
            libc::SYS_sched_setscheduler,
            libc::SYS_sched_setparam,
            libc::SYS_sched_setattr,
        ];
        for call in on_others {
            denied.insert(call, vec![when(&[(0, Ne, 0)])?]);
        }
        denied.insert(libc::SYS_setpriority, vec![when(&[(0, Ne, 0)])?, when(&[(1, Ne, 0)])?]);
    }
    if !full && version < WITH_SIGNALS {
        const F_SETOWN_EX: i64 = 15;
        const FIOSETOWN: i64 = 0x8901;
        const SIOCSPGRP: i64 = 0x8902;
        denied.extend(always(&[
            libc::SYS_tkill,
            libc::SYS_tgkill,
            libc::SYS_pidfd_send_signal,
            libc::SYS_rt_sigqueueinfo,
            libc::SYS_rt_tgsigqueueinfo,
        ]));
        denied.insert(libc::SYS_kill, vec![when(&[(0, Ne, 0), (1, Ne, 0)])?]);
        denied.insert(
            libc::SYS_fcntl,
            vec![when(&[(1, Eq, libc::F_SETOWN.into())])?, when(&[(1, Eq, F_SETOWN_EX)])?],
        );
        ioctls.extend([when(&[(1, Eq, FIOSETOWN)])?, when(&[(1, Eq, SIOCSPGRP)])?]);
    }
    denied.insert(libc::SYS_ioctl, ioctls);

    let filter = SeccompFilter::new(
        denied,
        SeccompAction::Allow,
        SeccompAction::Errno(libc::EPERM as u32),
        std::env::consts::ARCH.try_into()?,
    )?;
    Ok([&missing_calls()[..], &BpfProgram::try_from(filter)?].concat())
}

/// Answers "no such call" to the x32 numbers, which would pass a list of x86-64 ones, and to
/// `clone3`, whose flags a filter cannot read. The C library then uses `clone`.
fn missing_calls() -> [sock_filter; 4] {
    let step = |code: u32, jt: u8, jf: u8, k: u32| sock_filter { code: code as u16, jt, jf, k };
    [
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0, 0),
        step(libc::BPF_JMP | libc::BPF_JGE | libc::BPF_K, 1, 0, 0x4000_0000),
        step(libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K, 0, 1, libc::SYS_clone3 as u32),
        step(libc::BPF_RET | libc::BPF_K, 0, 0, libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32),
    ]
}
