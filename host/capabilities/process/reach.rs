//! What one command may reach, worked out from the ceiling before it starts.

use super::toolchains::{SYSTEM, Toolchains};
use crate::capabilities::files::workspace::Workspace;
use crate::rules::card::Confinement;
use crate::rules::ceiling::Whitelist;
use crate::rules::entry::Entry;
use crate::rules::path;
use crate::rules::path::WorkPath;
use rustix::fs::{FileType, OFlags};
use rustix::io::Errno;
use std::io;
use std::path::{Path, PathBuf};

const DEVICES: [&str; 5] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];
/// Installed packages are not searched for secrets: they are huge, and their `.pem` files are public.
const PACKAGES: [&str; 3] = ["node_modules", "site-packages", "__pycache__"];
const FIXTURES: [&str; 5] = ["tests", "test", "testdata", "fixtures", "__tests__"];
const MOST_MASKS: usize = 2000;

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Shell,
    Tests,
}

/// A file or folder that a command may use.
#[derive(Clone)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub(super) struct Grant {
    pub path: PathBuf,
    pub writable: bool,
    /// For a workspace path, the inode that was judged. Anything else there later is refused.
    pub inode: Option<u64>,
}

#[derive(Clone)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub struct Reach {
    pub level: Confinement,
    /// At the basic level: whether IP sockets are open, which cannot be limited to loopback.
    pub network: bool,
    pub(super) purpose: Purpose,
    pub(super) variables: Vec<(String, String)>,
    pub(super) grants: Vec<Grant>,
    /// Paths inside grants that are covered up, at the full level.
    pub(super) hidden: Vec<PathBuf>,
}

impl Reach {
    /// The system's tools and nothing else.
    pub(super) fn system(level: Confinement) -> Self {
        let variables = [
            ("LANG", "C.UTF-8"),
            ("TERM", "dumb"),
            ("NO_COLOR", "1"),
            ("CARGO_NET_OFFLINE", "true"),
        ];
        let variables = variables.map(|(name, value)| (name.into(), value.into())).into();
        let mut reach = Self {
            level,
            network: false,
            purpose: Purpose::Shell,
            variables,
            grants: Vec::new(),
            hidden: Vec::new(),
        };
        SYSTEM.iter().for_each(|folder| reach.grant(folder, false));
        DEVICES.iter().for_each(|device| reach.grant(device, true));
        reach
    }

    /// The whitelist's scopes, the toolchains, and a private home that [`Toolchains::furnish`] filled.
    pub fn new(
        level: Confinement,
        purpose: Purpose,
        workspace: &Workspace,
        whitelist: &Whitelist,
        toolchains: &Toolchains,
        home: &Path,
    ) -> io::Result<Self> {
        let mut reach = Self { purpose, ..Self::system(level) };
        toolchains.folders.iter().for_each(|folder| reach.grant(folder, false));
        reach.variables.extend(toolchains.variables.iter().cloned());
        let temp = if level == Confinement::Full { "/tmp".into() } else { home.join("tmp") };
        for (name, path) in
            [("HOME", home.to_owned()), ("TMPDIR", temp), ("CARGO_HOME", home.join(".cargo"))]
        {
            reach.variables.push((name.into(), path.display().to_string()));
        }

        let whitelist = match purpose {
            Purpose::Shell => whitelist.with_shell_files(),
            Purpose::Tests => {
                whitelist.entries().iter().cloned().chain([Entry::Read(WorkPath::ROOT)]).collect()
            }
        };
        for (scope, writable) in whitelist.scopes().filter(|(scope, _)| !workspace.is_fenced(scope))
        {
            if writable
                && purpose == Purpose::Shell
                && workspace.real.metadata(scope) == Err(Errno::NOENT)
            {
                make_scope(workspace, scope)?;
            }
            // A link is left out: what it leads to is not what the card named.
            if let Some(facts) =
                workspace.real.metadata(scope).ok().filter(|facts| {
                    matches!(facts.kind, FileType::Directory | FileType::RegularFile)
                })
            {
                reach.grants.push(Grant {
                    path: workspace.absolute(scope),
                    writable,
                    inode: Some(facts.inode),
                });
            }
        }
        reach.keep_out_host_folders(workspace)?;
        if level == Confinement::Full {
            reach.mask(workspace, &whitelist)?;
        }
        reach.grant(home, true);
        Ok(reach)
    }

    /// Adds a path of the host's own choosing, if it exists.
    pub fn grant(&mut self, path: impl AsRef<Path>, writable: bool) {
        if path.as_ref().exists() {
            self.grants.push(Grant { path: path.as_ref().to_owned(), writable, inode: None });
        }
    }

    fn keep_out_host_folders(&mut self, workspace: &Workspace) -> io::Result<()> {
        for folder in &workspace.host_folders {
            let holder = self.grants.iter().find(|grant| folder.starts_with(&grant.path));
            match (holder, self.level) {
                (None, _) | (_, Confinement::None) => {}
                (Some(grant), Confinement::Basic) => {
                    return Err(io::Error::other(format!(
                        "the host's own folder {} is inside {}, and the basic level of confinement cannot hide it; use a narrower workspace or paths, or move SUBHARNESS_HOME",
                        folder.display(),
                        grant.path.display()
                    )));
                }
                (Some(_), Confinement::Full) => {
                    // One that is missing could be made by the command, and would then be trusted.
                    crate::system::disk::make_folder(folder).map_err(io::Error::other)?;
                    if folder.canonicalize()? != *folder {
                        return Err(io::Error::other(format!(
                            "the host's own folder {} is reached through a link that a command could replace; set SUBHARNESS_HOME to its real path",
                            folder.display()
                        )));
                    }
                    self.hidden.push(folder.clone());
                }
            }
        }
        Ok(())
    }

    /// Covers what the scopes leave out, and makes `.git` read-only.
    fn mask(&mut self, workspace: &Workspace, whitelist: &Whitelist) -> io::Result<()> {
        let reads = |path: &WorkPath| whitelist.scopes().any(|(scope, _)| scope.reads(path));
        let writes = |path: &WorkPath| {
            whitelist.scopes().any(|(scope, writable)| writable && scope.writes(path))
        };
        let mut folders: Vec<WorkPath> =
            whitelist.scopes().map(|(scope, _)| scope.clone()).collect();
        let mut seen = std::collections::HashSet::new();
        while let Some(folder) = folders.pop() {
            if !seen.insert(folder.clone()) {
                continue;
            }
            let has_fixtures = self.purpose == Purpose::Tests
                && folder.names().any(|name| FIXTURES.contains(&name));
            let listed = workspace.real.list(&folder, |name, kind| {
                let special = !matches!(
                    kind,
                    FileType::Directory | FileType::RegularFile | FileType::Symlink
                );
                let secret = path::is_secret(name) && !(has_fixtures && path::is_key_file(name));
                if kind == FileType::Symlink
                    || (kind == FileType::RegularFile && !secret && !path::is_protected(name))
                {
                    return Ok(());
                }
                let path = folder.child(name);
                // A virtual environment is often called `.env`.
                let is_environment =
                    secret && workspace.real.metadata(&path.child("pyvenv.cfg")).is_ok();
                if special || (secret && !reads(&path) && !is_environment) {
                    self.hidden.push(workspace.absolute(&path));
                } else if path::is_protected(name) && !writes(&path) {
                    self.grants.push(Grant {
                        path: workspace.absolute(&path),
                        writable: false,
                        inode: Some(workspace.real.metadata(&path)?.inode),
                    });
                } else if kind == FileType::Directory
                    && !PACKAGES.contains(&name)
                    && !workspace.is_fenced(&path)
                {
                    folders.push(path);
                }
                Ok(())
            });
            match listed {
                Ok(()) | Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => {}
                // What cannot be searched may hold anything, and a command could open it up again.
                Err(_) => self.hidden.push(workspace.absolute(&folder)),
            }
            if self.hidden.len() + self.grants.len() > MOST_MASKS {
                return Err(io::Error::other(format!(
                    "the workspace has more than the limit of {MOST_MASKS} secret files and repositories to hide; name narrower paths"
                )));
            }
        }
        Ok(())
    }
}

/// Makes a missing `write:` path, since only what exists can be granted: a file if its name has an ending.
fn make_scope(workspace: &Workspace, scope: &WorkPath) -> io::Result<()> {
    workspace.real.make_parents(scope)?;
    match Path::new(scope.name()).extension() {
        Some(_) => drop(workspace.real.open(scope, OFlags::WRONLY | OFlags::CREATE)?),
        None => workspace.real.make_folder(scope)?,
    }
    Ok(())
}
