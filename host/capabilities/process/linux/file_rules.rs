//! The Landlock rules of a confined command: which files it may use, and how.

use super::sys;
use crate::capabilities::files::workspace::Metadata;
use crate::capabilities::process::grant::{Grant, Origin};
use crate::capabilities::process::reach::{Purpose, Reach};
use crate::rules::confinement::Confinement;
use landlock::{
    ABI, Access, AccessFs, BitFlags, PathBeneath, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, RulesetError, Scope,
};
use rustix::fs::{self, Mode, OFlags};
use std::ffi::{CStr, CString};
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// The first Landlock versions that cover truncation, signals, and sockets by path.
const VERSION_WITH_TRUNCATE: i32 = 3;
pub const VERSION_WITH_SIGNALS: i32 = 6;
pub const VERSION_WITH_UNIX_SOCKETS: i32 = 9;

/// The first makes a new terminal. The second is the caller's own, and a command starts with none.
const TERMINAL_DEVICES: [&str; 2] = ["/dev/ptmx", "/dev/tty"];

pub struct FileRules {
    ruleset: OwnedFd,
    /// The full level's own mounts. They exist only once the child has made them, so it adds their
    /// rules itself.
    new_mounts: Vec<MountRule>,
}

struct MountRule {
    path: CString,
    rights: u64,
}

impl FileRules {
    pub fn prepare(reach: &Reach, version: i32) -> io::Result<Self> {
        if version < VERSION_WITH_TRUNCATE {
            return Err(io::Error::other(
                "this kernel lacks Landlock ABI 3 (Linux 6.2), or has it switched off",
            ));
        }
        let abi = ABI::from(version);
        let mut ruleset = deny_everything(version).map_err(io::Error::other)?;
        let mut new_mounts =
            if reach.level == Confinement::Full { rules_for_new_mounts(abi) } else { Vec::new() };
        for grant in &reach.grants {
            if grant.origin == Origin::Draft {
                let path = CString::new(grant.path.as_os_str().as_bytes())?;
                new_mounts.push(MountRule {
                    path,
                    rights: rights_of(grant, grant.is_folder, abi).bits(),
                });
            } else {
                ruleset = allow(ruleset, grant, abi)?;
            }
        }
        // Python's multiprocessing keeps its semaphores there.
        if reach.level == Confinement::Basic
            && reach.purpose == Purpose::Tests
            && let Some(shared_memory) = Grant::of_host_path(Path::new("/dev/shm"), true)
        {
            ruleset = allow(ruleset, &shared_memory, abi)?;
        }
        for device in TERMINAL_DEVICES {
            if let Ok(opened) = fs::open(device, OFlags::PATH | OFlags::CLOEXEC, Mode::empty()) {
                let rights = terminal_rights(abi) & AccessFs::from_file(abi);
                let rule = PathBeneath::new(opened, rights);
                ruleset = ruleset.add_rule(rule).map_err(io::Error::other)?;
            }
        }
        let Some(ruleset) = Option::<OwnedFd>::from(ruleset) else {
            return Err(io::Error::other("Landlock made no ruleset"));
        };
        Ok(Self { ruleset, new_mounts })
    }

    /// Runs after the fork.
    pub fn allow_new_mounts(&self) -> io::Result<()> {
        for rule in &self.new_mounts {
            let opened = open_with_no_link(&rule.path)?;
            sys::landlock_add_rule(self.ruleset.as_fd(), opened.as_fd(), rule.rights)?;
        }
        Ok(())
    }

    /// Runs after the fork. It binds this process and all that it starts, for good.
    pub fn enforce(&self) -> io::Result<()> {
        sys::landlock_restrict_self(self.ruleset.as_fd())
    }
}

fn deny_everything(version: i32) -> Result<RulesetCreated, RulesetError> {
    let abi = ABI::from(version);
    let mut ruleset = Ruleset::default().handle_access(AccessFs::from_all(abi))?;
    if version >= VERSION_WITH_SIGNALS {
        ruleset = ruleset.scope(Scope::from_all(abi))?;
    }
    ruleset.create()
}

fn allow(ruleset: RulesetCreated, grant: &Grant, abi: ABI) -> io::Result<RulesetCreated> {
    let opened = fs::open(grant.real_path(), OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
    let metadata = Metadata::of(&opened)?;
    if matches!(grant.origin, Origin::Judged(inode) if inode != metadata.inode) {
        return Err(io::Error::other(format!(
            "{} was replaced while the command was starting",
            grant.path.display()
        )));
    }
    let rights = rights_of(grant, metadata.is_folder(), abi);
    ruleset.add_rule(PathBeneath::new(opened, rights)).map_err(io::Error::other)
}

fn rights_of(grant: &Grant, is_folder: bool, abi: ABI) -> BitFlags<AccessFs> {
    let granted = if grant.writable { write_rights(abi) } else { read_rights() };
    let possible = if is_folder { AccessFs::from_all(abi) } else { AccessFs::from_file(abi) };
    granted & possible
}

/// May run after the fork.
pub fn open_with_no_link(path: &CStr) -> io::Result<OwnedFd> {
    let flags = OFlags::PATH | OFlags::CLOEXEC;
    Ok(fs::openat2(fs::CWD, path, flags, Mode::empty(), fs::ResolveFlags::NO_SYMLINKS)?)
}

fn rules_for_new_mounts(abi: ABI) -> Vec<MountRule> {
    vec![
        MountRule { path: c"/".into(), rights: AccessFs::ReadDir as u64 },
        MountRule { path: c"/proc".into(), rights: (read_rights() | AccessFs::WriteFile).bits() },
        MountRule { path: c"/tmp".into(), rights: write_rights(abi).bits() },
        MountRule { path: c"/dev/pts".into(), rights: terminal_rights(abi).bits() },
        MountRule { path: c"/dev/shm".into(), rights: write_rights(abi).bits() },
    ]
}

fn terminal_rights(abi: ABI) -> BitFlags<AccessFs> {
    (read_rights() | AccessFs::WriteFile | AccessFs::IoctlDev) & AccessFs::from_all(abi)
}

fn read_rights() -> BitFlags<AccessFs> {
    AccessFs::Execute | AccessFs::ReadFile | AccessFs::ReadDir
}

/// Everything except making or controlling a device.
fn write_rights(abi: ABI) -> BitFlags<AccessFs> {
    let on_devices = AccessFs::MakeBlock | AccessFs::MakeChar | AccessFs::IoctlDev;
    AccessFs::from_all(abi) & !on_devices
}
