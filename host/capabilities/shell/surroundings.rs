//! What the commands of one run have beside their paths: a home, tools, and what a wider shell adds.

use crate::capabilities::files::workspace::{TemporaryFolder, Workspace};
use crate::capabilities::process::{Grant, Purpose, Reach, Repository, Setting, Toolchains, View};
use crate::capabilities::web::{Proxy, Web};
use crate::gate::Permit;
use crate::rules::ceiling::Whitelist;
use crate::rules::confinement::Confinement;
use crate::rules::entry::Entry;
use crate::store::settings::Settings;
use std::io;
use std::sync::Arc;

pub struct Surroundings {
    pub toolchains: Toolchains,
    pub proxy: Option<Proxy>,
    /// The real one, also where a command works on a copy.
    workspace: Arc<Workspace>,
    /// It is found before any command has run, since one could change where `.git` leads.
    pub repository: Option<Repository>,
    level: Confinement,
    began: i64,
    home: TemporaryFolder,
    shared_memory: Option<Arc<TemporaryFolder>>,
}

impl Surroundings {
    /// `began` is when the run did, in nanoseconds since 1970.
    pub fn new(
        settings: &Settings,
        workspace: Arc<Workspace>,
        web: Option<Arc<Web>>,
        level: Confinement,
        began: i64,
    ) -> io::Result<Self> {
        let home = TemporaryFolder::new()?;
        let mut toolchains = Toolchains::find(settings, &workspace.root);
        toolchains.prepare_home(home.path())?;
        let mut shared_memory = None;
        if level == Confinement::Basic {
            toolchains.stand_in_for_proc(&home)?;
            shared_memory = Some(Arc::new(TemporaryFolder::new()?));
        }
        let proxy = web.map(Proxy::new).transpose()?;
        let repository = Repository::of(&workspace.root);
        Ok(Self { toolchains, proxy, workspace, repository, level, began, home, shared_memory })
    }

    pub fn reach(
        &self,
        permit: &Permit,
        whitelist: &Whitelist,
        setting: Setting<'_>,
    ) -> io::Result<Reach> {
        let Self { toolchains, level, home, .. } = self;
        let mut reach =
            Reach::new(permit, *level, Purpose::Shell, setting, whitelist, toolchains, home)?;
        reach.shared_memory = self.shared_memory.clone();
        if let Some(proxy) = &self.proxy {
            reach.proxy_port = Some(Proxy::PORT);
            reach.add(Grant::of_opened(proxy.folder().path(), proxy.folder(), false)?);
        }

        let mut repository = None;
        if whitelist.covers(&Entry::ShellGit)
            && let Some(found) = &self.repository
        {
            for folder in &found.outside {
                reach.grant_repository(folder, &self.workspace)?;
            }
            repository = Some(found);
        }
        reach.mend_indexes(&View {
            setting,
            whitelist: &whitelist.for_commands(),
            repository,
            began: self.began,
        })?;
        Ok(reach)
    }
}
