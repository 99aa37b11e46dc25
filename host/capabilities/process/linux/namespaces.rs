//! The full level's namespaces: its own users, mounts, processes, network and IPC.

use super::file_rules::open_with_no_link;
use super::handover::Sender;
use super::mounts::{self, Step};
use super::sys;
use crate::capabilities::process::grant::Origin;
use crate::capabilities::process::reach::Reach;
use rustix::fs::{self, Mode, OFlags};
use rustix::io::Errno;
use rustix::mount::{self, MountFlags, MountPropagationFlags, UnmountFlags};
use rustix::net::{AddressFamily, SocketType};
use rustix::process;
use std::ffi::{CStr, CString};
use std::io;
use std::net::{Ipv4Addr, SocketAddrV4};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

const NO_SUID_OR_DEVICES: MountFlags = MountFlags::NOSUID.union(MountFlags::NODEV);
const WAITING_CONNECTIONS: i32 = 1024;

pub struct Namespaces {
    /// These map the host's user and group to themselves, and map no other.
    user_map: String,
    group_map: String,
    steps: Vec<Step>,
    working_folder: CString,
    proxy_port: Option<u16>,
}

impl Namespaces {
    pub fn prepare(reach: &Reach, folder: &Path, temp_size: u64) -> io::Result<Self> {
        let user = process::geteuid().as_raw();
        let group = process::getegid().as_raw();
        Ok(Self {
            user_map: format!("{user} {user} 1"),
            group_map: format!("{group} {group} 1"),
            steps: mounts::plan(reach, folder, temp_size)?,
            working_folder: CString::new(folder.as_os_str().as_bytes())?,
            proxy_port: reach.proxy_port,
        })
    }

    /// Runs after the fork. The caller's next child is the first process of the PID namespace.
    pub fn unshare(&self) -> io::Result<()> {
        sys::unshare_namespaces()?;
        write_file(c"/proc/self/setgroups", "deny")?;
        write_file(c"/proc/self/uid_map", &self.user_map)?;
        write_file(c"/proc/self/gid_map", &self.group_map)
    }

    /// Runs after the fork, in that first process. Builds the command's root and moves into it.
    pub fn set_up(&self, to_host: &Sender) -> io::Result<()> {
        enter_staging_root()?;
        for step in &self.steps {
            take_step(step)?;
        }
        enter_new_root()?;
        process::chdir(self.working_folder.as_c_str())?;
        raise_loopback()?;
        match self.proxy_port {
            Some(port) => listen_for_the_host(port, to_host),
            None => Ok(()),
        }
    }
}

/// Moves to a root that holds what the steps expect: `/old`, an empty `/new` and the two blanks.
fn enter_staging_root() -> io::Result<()> {
    mount::mount_change(c"/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?;
    mount::mount(c"tmpfs", c"/tmp", c"tmpfs", NO_SUID_OR_DEVICES, None)?;
    process::chdir(c"/tmp")?;
    fs::mkdir(c"old", Mode::RWXU)?;
    fs::mkdir(c"new", Mode::RWXU)?;
    fs::mkdir(c"blank-folder", Mode::empty())?;
    create_file(c"blank-file")?;
    process::pivot_root(c".", c"old")?;
    mount_tmpfs(c"/new", c"mode=755")
}

/// Makes `/new` the root, and detaches the staging root with the real one in it.
fn enter_new_root() -> io::Result<()> {
    sys::make_mount_read_only(c"/new", 0)?;
    process::chdir(c"/new")?;
    process::pivot_root(c".", c".")?;
    mount::unmount(c".", UnmountFlags::DETACH)?;
    Ok(())
}

fn take_step(step: &Step) -> io::Result<()> {
    match step {
        Step::Folder(at) => match fs::mkdir(at.as_c_str(), Mode::from_raw_mode(0o755)) {
            Ok(()) | Err(Errno::EXIST) => {}
            Err(errno) => return Err(errno.into()),
        },
        Step::File(at) => create_file(at)?,
        Step::Link { target, at } => fs::symlink(*target, at.as_c_str())?,
        Step::Tmpfs { at, options } => mount_tmpfs(at, options)?,
        Step::Proc(at) => {
            let flags = NO_SUID_OR_DEVICES | MountFlags::NOEXEC;
            let options = c"hidepid=ptraceable,subset=pid";
            // A container may refuse this, and most tools run without it.
            let _ = mount::mount(c"proc", at.as_c_str(), c"proc", flags, options);
        }
        Step::Terminals(at) => {
            let flags = MountFlags::NOSUID | MountFlags::NOEXEC;
            let options = c"newinstance,ptmxmode=0666,mode=0620,max=64";
            // As with /proc.
            let _ = mount::mount(c"devpts", at.as_c_str(), c"devpts", flags, options);
        }
        Step::Layers { workspace, layers } => mount_layers(workspace, layers)?,
        Step::Bind { from, at, writable, origin } => {
            let judged = match origin {
                Origin::Host => None,
                Origin::Judged(inode) => Some(*inode),
                Origin::Draft => Some(fs::fstat(open_with_no_link(from)?)?.st_ino),
            };
            mount::mount_bind_recursive(from.as_c_str(), at.as_c_str())?;
            if let Some(judged) = judged
                && judged != fs::lstat(at.as_c_str())?.st_ino
            {
                return Err(Errno::STALE.into());
            }
            if !writable {
                sys::make_mount_read_only(at, libc::AT_RECURSIVE)?;
            }
        }
    }
    Ok(())
}

/// The folders get short names first, since a comma or colon in a path would split the options.
fn mount_layers(workspace: &CStr, layers: &CStr) -> io::Result<()> {
    for (from, at) in [(workspace, c"/real"), (layers, c"/layers")] {
        fs::mkdir(at, Mode::RWXU)?;
        mount::mount_bind(from, at)?;
    }
    let options = c"lowerdir=/layers/draft:/real,upperdir=/layers/top,workdir=/layers/work,userxattr,volatile";
    mount::mount(c"overlay", workspace, c"overlay", NO_SUID_OR_DEVICES, options)?;
    Ok(())
}

fn mount_tmpfs(at: &CStr, options: &CStr) -> io::Result<()> {
    mount::mount(c"tmpfs", at, c"tmpfs", NO_SUID_OR_DEVICES, options)?;
    Ok(())
}

fn create_file(path: &CStr) -> io::Result<()> {
    fs::open(path, OFlags::CREATE | OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty())?;
    Ok(())
}

fn write_file(path: &CStr, text: &str) -> io::Result<()> {
    let file = fs::open(path, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?;
    rustix::io::write(file, text.as_bytes())?;
    Ok(())
}

/// A socket stays in the network that it was made in, whoever holds it.
fn listen_for_the_host(port: u16, to_host: &Sender) -> io::Result<()> {
    let socket = rustix::net::socket(AddressFamily::INET, SocketType::STREAM, None)?;
    rustix::net::bind(&socket, &SocketAddrV4::new(Ipv4Addr::LOCALHOST, port))?;
    rustix::net::listen(&socket, WAITING_CONNECTIONS)?;
    to_host.send(socket.as_fd())
}

/// Brings up the network namespace's own loopback, for suites that start a server.
fn raise_loopback() -> io::Result<()> {
    let socket = rustix::net::socket(AddressFamily::INET, SocketType::DGRAM, None)?;
    sys::set_loopback_up(socket.as_fd())
}
