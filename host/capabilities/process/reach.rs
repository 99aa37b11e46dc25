//! What one command may reach, worked out from the ceiling before it starts.

use super::git::{Indexes, View};
use super::grant::{Grant, Hidden, Setting, in_workspace};
use super::masks::MaskSearch;
use super::toolchains::{SYSTEM_PATHS, Toolchains};
use crate::capabilities::files::workspace::{TemporaryFolder, Workspace, own_executable};
use crate::gate::Permit;
use crate::rules::ceiling::Whitelist;
use crate::rules::confinement::Confinement;
use crate::rules::entry::Entry;
use crate::rules::path::WorkPath;
use crate::system::disk;
use rustix::fs::FileType;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

const DEVICES: [&str; 6] =
    ["/dev/tty", "/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];
const FIXED_VARIABLES: [(&str, &str); 4] =
    [("LANG", "C.UTF-8"), ("TERM", "dumb"), ("NO_COLOR", "1"), ("CARGO_NET_OFFLINE", "true")];

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Shell,
    /// Their setting is always a draft that is thrown away.
    Tests,
}

#[derive(Clone)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub struct Reach {
    pub level: Confinement,
    /// At the basic level: whether IP sockets are open, which cannot be limited to loopback.
    pub network: bool,
    /// At the full level: the port of its own loopback on which the host is to listen.
    pub proxy_port: Option<u16>,
    /// At the basic level: the folder that stands for `/dev/shm`.
    pub shared_memory: Option<Arc<TemporaryFolder>>,
    /// At the full level: folders that are there even if no grant has them.
    pub empty_folders: Vec<PathBuf>,
    pub indexes: Indexes,
    pub(super) purpose: Purpose,
    pub(super) variables: Vec<(String, String)>,
    pub(super) grants: Vec<Grant>,
    /// Paths inside grants that are covered up, at the full level.
    pub(super) hidden: Vec<Hidden>,
    /// The workspace's folder, and that of the layers which go over it.
    pub(super) layers: Option<(PathBuf, PathBuf)>,
    /// A copy of the workspace, and the workspace's own folder, where it is shown too.
    pub(super) stand_in: Option<(PathBuf, PathBuf)>,
}

impl Reach {
    /// The system's tools and nothing else.
    pub(super) fn system(level: Confinement) -> Self {
        let mut reach = Self {
            level,
            network: false,
            proxy_port: None,
            shared_memory: None,
            empty_folders: Vec::new(),
            indexes: Indexes::default(),
            purpose: Purpose::Shell,
            variables: Vec::new(),
            grants: Vec::new(),
            hidden: Vec::new(),
            layers: None,
            stand_in: None,
        };
        for (name, value) in FIXED_VARIABLES {
            reach.variables.push((name.into(), value.into()));
        }
        // As root, tar would fail for want of the capability to give files away.
        if level != Confinement::None && rustix::process::geteuid().is_root() {
            reach.variables.push(("TAR_OPTIONS".into(), "--no-same-owner".into()));
        }
        for path in SYSTEM_PATHS {
            reach.grant(path, false);
        }
        for device in DEVICES {
            reach.grant(device, true);
        }
        reach
    }

    /// The whitelist's scopes, the toolchains, and a private home that
    /// [`Toolchains::prepare_home`] filled.
    pub fn new(
        _: &Permit,
        level: Confinement,
        purpose: Purpose,
        setting: Setting<'_>,
        whitelist: &Whitelist,
        toolchains: &Toolchains,
        home: &TemporaryFolder,
    ) -> io::Result<Self> {
        let mut reach = Self { purpose, ..Self::system(level) };
        let workspace = setting.workspace;
        reach.layers = setting.layers.map(|layers| (workspace.root.clone(), layers.to_owned()));
        for folder in &toolchains.folders {
            reach.grant(folder, false);
        }
        reach.variables.extend(toolchains.variables.iter().cloned());
        reach.set_home_variables(home.path());

        let whitelist = with_implied_scopes(whitelist, purpose);
        reach.grant_scopes(setting, &whitelist);
        reach.keep_out_host_folders(workspace)?;
        if level == Confinement::Full {
            reach.mask(setting, &whitelist)?;
            reach.hide_own_executable();
        }
        reach.add(Grant::of_opened(home.path(), home, true)?);
        Ok(reach)
    }

    /// Adds a path of the host's own choosing, if it exists.
    pub fn grant(&mut self, path: impl AsRef<Path>, writable: bool) {
        if let Some(grant) = Grant::of_host_path(path.as_ref(), writable) {
            self.grants.push(grant);
        }
    }

    pub fn add(&mut self, grant: Grant) {
        self.grants.push(grant);
    }

    /// Below the full level, adds the workspace that a copy's links lead to.
    pub fn grant_to_read(&mut self, workspace: &Workspace) -> io::Result<()> {
        self.grant(&workspace.root, false);
        self.keep_out_host_folders(workspace)
    }

    /// Adds a folder outside the workspace, to be read.
    pub fn grant_repository(&mut self, folder: &Path, workspace: &Workspace) -> io::Result<()> {
        if workspace
            .host_folders
            .iter()
            .any(|own| own.starts_with(folder) || folder.starts_with(own))
        {
            let why =
                format!("the repository {} overlaps the host's own folders", folder.display());
            return Err(io::Error::other(why));
        }
        self.grant(folder, false);
        // At the full level, a repository above the workspace is on another mount.
        self.variables.push(("GIT_DISCOVERY_ACROSS_FILESYSTEM".into(), "1".into()));
        Ok(())
    }

    /// Has git take the tracked files that this command cannot see for unchanged. See [`Indexes`].
    pub fn mend_indexes(&mut self, view: &View<'_>) -> io::Result<()> {
        if self.level == Confinement::Full {
            let hidden = self.hidden_in(&view.setting.workspace.root);
            self.indexes = Indexes::mend(view, &self.grants, &hidden)?;
        }
        Ok(())
    }

    /// The paths that are covered up, from the workspace's folder.
    pub fn hidden_in(&self, root: &Path) -> Vec<WorkPath> {
        self.hidden.iter().filter_map(|hidden| in_workspace(root, &hidden.path)).collect()
    }

    /// An editable install names the workspace by its path, and must not find the real files there
    /// while a copy is being tested. Call this after the last grant.
    pub fn show_copy_at(&mut self, copy: &Path, real: &Path) -> io::Result<()> {
        let would_cover_a_grant = self.grants.iter().any(|grant| grant.path.starts_with(real));
        if self.level == Confinement::Full && !would_cover_a_grant {
            self.stand_in = Some((copy.to_owned(), real.to_owned()));
            return Ok(());
        }
        match self.grants.iter().find(|grant| real.starts_with(&grant.path)) {
            None => Ok(()),
            Some(holder) => Err(io::Error::other(format!(
                "the workspace is inside {}, where they would see the real files beside the \
                 draft's; move it, or run without a draft",
                holder.path.display()
            ))),
        }
    }

    fn set_home_variables(&mut self, home: &Path) {
        // Only the full level has a `/tmp` of its own.
        let temp = if self.level == Confinement::Full { "/tmp".into() } else { home.join("tmp") };
        let paths =
            [("HOME", home.to_owned()), ("TMPDIR", temp), ("CARGO_HOME", home.join(".cargo"))];
        for (name, path) in paths {
            self.variables.push((name.into(), path.display().to_string()));
        }
    }

    fn grant_scopes(&mut self, setting: Setting<'_>, whitelist: &Whitelist) {
        for (scope, writable) in whitelist.scopes() {
            if setting.workspace.fence.contains(scope) {
                continue;
            }
            let Ok(metadata) = setting.files.metadata(scope) else { continue };
            // A link is left out: what it leads to is not what the card named.
            if matches!(metadata.kind, FileType::Directory | FileType::RegularFile) {
                self.grants.push(setting.grant(scope, &metadata, writable));
            }
        }
    }

    /// Hides each of the host's own folders that lies inside a grant, or refuses to go on.
    fn keep_out_host_folders(&mut self, workspace: &Workspace) -> io::Result<()> {
        for folder in &workspace.host_folders {
            let holder = self.grants.iter().find(|grant| folder.starts_with(&grant.path));
            let Some(holder) = holder else { continue };
            match self.level {
                Confinement::None => {}
                Confinement::Basic => {
                    return Err(io::Error::other(format!(
                        "the host's own folder {} is inside {}, and the basic level of \
                         confinement cannot hide it; use a narrower workspace or paths, or move \
                         SUBHARNESS_HOME",
                        folder.display(),
                        holder.path.display()
                    )));
                }
                Confinement::Full => self.hide_host_folder(folder)?,
            }
        }
        Ok(())
    }

    fn hide_host_folder(&mut self, folder: &Path) -> io::Result<()> {
        // One that is missing could be made by the command, and would then be trusted.
        disk::make_folder(folder).map_err(io::Error::other)?;
        if folder.canonicalize()? != folder {
            return Err(io::Error::other(format!(
                "the host's own folder {} is reached through a link that a command could replace; \
                 set SUBHARNESS_HOME to its real path",
                folder.display()
            )));
        }
        self.hidden.push(Hidden { path: folder.to_owned(), is_folder: true });
        Ok(())
    }

    /// A command that could replace it would be the host of the next run.
    fn hide_own_executable(&mut self) {
        // It may have been removed since the host started.
        let Some(executable) = own_executable().filter(|path| path.is_file()) else { return };
        let can_change_it = |grant: &Grant| grant.writable && executable.starts_with(&grant.path);
        // Tests write only a draft, which never lands.
        if self.purpose == Purpose::Shell && self.grants.iter().any(can_change_it) {
            self.hidden.push(Hidden { path: executable.to_owned(), is_folder: false });
        }
    }

    /// Covers what the scopes leave out, and makes `.git` read-only.
    fn mask(&mut self, setting: Setting<'_>, whitelist: &Whitelist) -> io::Result<()> {
        let search = MaskSearch {
            setting,
            whitelist,
            shows_fixture_keys: self.purpose == Purpose::Tests,
            grants: &mut self.grants,
            hidden: &mut self.hidden,
        };
        search.run()
    }
}

/// A shell may have the whole workspace without naming it, and tests have all of their draft.
fn with_implied_scopes(whitelist: &Whitelist, purpose: Purpose) -> Whitelist {
    match purpose {
        Purpose::Shell => whitelist.for_commands(),
        Purpose::Tests => {
            whitelist.entries().iter().cloned().chain([Entry::Write(WorkPath::ROOT)]).collect()
        }
    }
}
