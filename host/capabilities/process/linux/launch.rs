//! The steps from `fork` to `exec`, in order.

use super::file_rules::FileRules;
use super::handover::{self, Handover, Sender};
use super::namespaces::Namespaces;
use super::{seccomp, supervisor, sys};
use crate::capabilities::process::reach::Reach;
use crate::rules::confinement::Confinement;
use crate::rules::limits::{Limit, Limits};
use rustix::process::{self, DumpableBehavior, Resource, Rlimit, Signal};
use rustix::thread::{CapabilitySet, CapabilitySets};
use std::io;
use std::os::fd::AsFd;
use std::path::Path;

const MOST_PROCESSES: u64 = 2048;

/// Arranges for a command to start confined, and gives the host's ends of its lifeline and its
/// handover.
pub fn confine(
    command: &mut tokio::process::Command,
    reach: &Reach,
    folder: &Path,
    limits: &Limits,
) -> io::Result<(io::PipeWriter, Handover)> {
    let (supervisors_end, hosts_end) = io::pipe()?;
    let (to_host, handover) = handover::pair()?;
    let launch = Launch::prepare(supervisors_end, to_host, reach, folder, limits)?;
    sys::before_exec(command, move || launch.enter());
    Ok((hosts_end, handover))
}

/// Everything that the forked child needs.
struct Launch {
    lifeline: io::PipeReader,
    to_host: Sender,
    /// Only at the full level.
    namespaces: Option<Namespaces>,
    /// At the basic and full levels.
    restrictions: Option<Restrictions>,
    resource_limits: [(Resource, u64); 3],
}

struct Restrictions {
    files: FileRules,
    system_calls: seccompiler::BpfProgram,
    /// Only at the basic level.
    brokered: Option<seccomp::Brokered>,
}

impl Launch {
    fn prepare(
        lifeline: io::PipeReader,
        to_host: Sender,
        reach: &Reach,
        folder: &Path,
        limits: &Limits,
    ) -> io::Result<Self> {
        let namespaces = match reach.level {
            Confinement::Full => {
                Some(Namespaces::prepare(reach, folder, limits.get(Limit::Written))?)
            }
            Confinement::Basic | Confinement::None => None,
        };
        let restrictions = match reach.level {
            Confinement::Full | Confinement::Basic => Some(Restrictions::prepare(reach)?),
            Confinement::None => None,
        };
        let resource_limits = [
            (Resource::Core, 0),
            (Resource::Fsize, limits.get(Limit::Written)),
            (Resource::Data, limits.get(Limit::ProcessMemory)),
        ];
        Ok(Self { lifeline, to_host, namespaces, restrictions, resource_limits })
    }

    /// Runs after the fork. Returns only in the process that is to become the command.
    fn enter(&self) -> io::Result<()> {
        // The host's signal handlers must not run in these copies of it.
        sys::block_all_signals();
        process::setsid()?;
        process::set_child_subreaper(Some(process::getpid()))?;
        if let Some(namespaces) = &self.namespaces {
            namespaces.unshare()?;
        }
        if let Some(child) = sys::fork()? {
            supervisor::supervise(child, &self.lifeline);
        }

        // This is the supervisor's child. At the full level it stays behind as init.
        process::set_parent_process_death_signal(Some(Signal::KILL))?;
        if let Some(namespaces) = &self.namespaces {
            namespaces.set_up(&self.to_host)?;
            // This copy of the host holds the host's environment, which the command must not read.
            process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
            if let Some(child) = sys::fork()? {
                supervisor::act_as_init(child);
            }
            lower_limit(Resource::Nproc, MOST_PROCESSES)?;
        }

        // This is the command.
        process::setsid()?;
        for (resource, most) in self.resource_limits {
            lower_limit(resource, most)?;
        }
        if let Some(restrictions) = &self.restrictions {
            restrictions.enforce(&self.to_host)?;
        }
        sys::unblock_all_signals();
        Ok(())
    }
}

impl Restrictions {
    fn prepare(reach: &Reach) -> io::Result<Self> {
        let landlock_version = landlock_version();
        let files = FileRules::prepare(reach, landlock_version)?;
        let system_calls = seccomp::filter(reach, landlock_version).map_err(io::Error::other)?;
        let brokered = seccomp::brokered(reach, landlock_version).map_err(io::Error::other)?;
        Ok(Self { files, system_calls, brokered })
    }

    /// Runs after the fork, in the process that is to become the command.
    fn enforce(&self, to_host: &Sender) -> io::Result<()> {
        self.files.allow_new_mounts()?;
        drop_privileges()?;
        self.files.enforce()?;
        sys::close_inherited_at_exec()?;
        let mut filter = &self.system_calls;
        // A process has one broker at most. Where it has one already, these calls stay denied.
        if let Some(brokered) = &self.brokered
            && let Ok(listener) = sys::apply_filter_with_listener(&brokered.asked)
        {
            to_host.send(listener.as_fd())?;
            filter = &brokered.denied;
        }
        // The library's error is not kept, since wrapping it would allocate.
        seccompiler::apply_filter(filter).map_err(|_| io::Error::last_os_error())?;
        Ok(())
    }
}

/// The variable lowers it, to try on this machine what an older kernel does.
fn landlock_version() -> i32 {
    let most = std::env::var("SUBHARNESS_LANDLOCK").ok().and_then(|most| most.parse().ok());
    sys::landlock_version().min(most.unwrap_or(i32::MAX))
}

fn drop_privileges() -> io::Result<()> {
    // With no new privileges, not even root gets its capabilities back at `exec`.
    rustix::thread::set_no_new_privs(true)?;
    let none = CapabilitySet::empty();
    let sets = CapabilitySets { effective: none, permitted: none, inheritable: none };
    rustix::thread::set_capabilities(None, sets)?;
    Ok(())
}

/// Sets a limit that the command cannot raise. A hard limit that is already lower stays.
fn lower_limit(resource: Resource, most: u64) -> io::Result<()> {
    let hard_limit = process::getrlimit(resource).maximum.unwrap_or(most);
    let limit = Some(hard_limit.min(most));
    process::setrlimit(resource, Rlimit { current: limit, maximum: limit })?;
    Ok(())
}
