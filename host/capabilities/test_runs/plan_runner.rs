//! Running each suite of a plan on one version of the workspace.

use super::builds::Build;
use super::cache::Cache;
use super::draft::{DraftKind, TestDraft};
use super::plan::Suite;
use super::plan_run::PlanRun;
use super::runners::{Context, SuiteRun, tools};
use super::state::WorkspaceState;
use super::subject::Subject;
use super::version::Version;
use crate::capabilities::files::drafts::Overlay;
use crate::capabilities::files::workspace::{TemporaryFolder, Tree, Workspace};
use crate::capabilities::process::{self, Command, Purpose, Reach, Setting, Toolchains};
use crate::gate::Permit;
use crate::gate::budget::Budget;
use crate::rules::ceiling::Whitelist;
use crate::rules::confinement::Confinement;
use crate::rules::test_options::TestOptions;
use crate::store::settings::Settings;
use crate::system::threads::{lock, off_thread};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// What the runs of one task share.
pub struct PlanRunner {
    /// The real one.
    pub workspace: Arc<Workspace>,
    pub settings: Arc<Settings>,
    pub options: TestOptions,
    pub level: Confinement,
    /// Overlayfs cannot be mounted in every container, nor over every folder.
    can_layer: AtomicBool,
    /// Runs of named tests share this home, and so their builds. No run that can pass uses it.
    shared_home: Mutex<Option<Arc<TemporaryFolder>>>,
}

/// What to test, and within what.
#[derive(Clone, Copy)]
pub struct PlanOrder<'a> {
    pub permit: &'a Permit,
    pub subject: &'a Arc<Subject>,
    pub state: &'a Arc<WorkspaceState>,
    pub version: &'a Version,
    pub plan: &'a [Suite],
    /// Empty for the whole plan.
    pub named: &'a [String],
    pub whitelist: &'a Whitelist,
    pub variables: &'a [(String, String)],
    /// Whether the bytecode of installed packages may be a guest's.
    pub doubts_bytecode: bool,
    /// For each suite.
    pub timeout: Option<Duration>,
    pub budget: &'a Arc<Budget>,
}

impl PlanRunner {
    pub fn new(
        workspace: Arc<Workspace>,
        settings: Arc<Settings>,
        options: TestOptions,
        level: Confinement,
    ) -> Self {
        let can_layer = AtomicBool::new(level == Confinement::Full);
        Self { workspace, settings, options, level, can_layer, shared_home: Mutex::default() }
    }

    /// The full level has a loopback of its own, so the option applies only to the basic one.
    pub fn opens_network(&self) -> bool {
        self.options.network && self.level == Confinement::Basic
    }

    /// Gives the draft too, as the tests left it.
    pub async fn run(&self, order: PlanOrder<'_>) -> io::Result<(PlanRun, TestDraft)> {
        if self.can_layer.load(Relaxed) {
            match Box::pin(self.run_in(DraftKind::Layers, order)).await {
                Err(_) if order.budget.check().is_ok() => self.can_layer.store(false, Relaxed),
                ran => return ran,
            }
        }
        let is_full = self.level == Confinement::Full;
        let kind = if is_full { DraftKind::Copy } else { DraftKind::CopyWithLinks };
        Box::pin(self.run_in(kind, order)).await
    }

    async fn run_in(
        &self,
        kind: DraftKind,
        order: PlanOrder<'_>,
    ) -> io::Result<(PlanRun, TestDraft)> {
        let draft = make_draft(kind, order).await?;
        let home = self.home_for(order)?;
        let tools = tools::lay_out()?;
        let mut reach = self.reach(order, draft.setting(), order.whitelist, &home, &tools)?;
        let variables = self.variables(order, home.path(), tools.path(), &mut reach)?;
        if kind == DraftKind::CopyWithLinks {
            reach.grant_to_read(&order.subject.workspace)?;
        }
        if order.subject.is_a_copy() || kind == DraftKind::Copy {
            reach.show_copy_at(&draft.workspace.root, &self.workspace.root)?;
        }

        let mut run = PlanRun::default();
        for suite in order.plan {
            // An outer package's script has run it.
            if suite.runner.is_for_a_package() && run.packages.contains(&suite.folder) {
                continue;
            }
            let suite_run = SuiteRun::new(Context {
                workspace: &draft.workspace,
                files: &order.version.files,
                paths: &order.version.paths,
                fingerprint: &order.state.fingerprint,
                is_own: order.version.is_own,
                suite,
                named: order.named,
            })?;
            let mut command = match suite_run.command(&variables) {
                Ok(command) => Command { timeout: order.timeout, ..command },
                Err(why) => {
                    run.unavailable.get_or_insert(format!("{suite}: {why}"));
                    continue;
                }
            };
            let mut reach = reach.clone();
            reach.grant(suite_run.reports(), true);
            if let Some(built) = self.built_dependencies(order, suite, &tools).await? {
                reach.grant(&built, false);
                command.variables.push(variable("SUBHARNESS_BUILT", &built));
            }
            let finished =
                process::run(order.permit, &reach, command, order.budget.limits()).await?;
            draft.stage().prepare_to_mount_again()?;
            let roots =
                [&draft.workspace.root, &order.subject.workspace.root, &self.workspace.root];
            run.add(suite, &finished, suite_run.read(&finished), roots);
        }
        Ok((run, draft))
    }

    fn home_for(&self, order: PlanOrder<'_>) -> io::Result<Arc<TemporaryFolder>> {
        if order.named.is_empty() {
            return Ok(Arc::new(TemporaryFolder::new()?));
        }
        let mut shared = lock(&self.shared_home);
        if let Some(home) = &*shared {
            return Ok(home.clone());
        }
        Ok(shared.insert(Arc::new(TemporaryFolder::new()?)).clone())
    }

    fn reach(
        &self,
        order: PlanOrder<'_>,
        setting: Setting<'_>,
        whitelist: &Whitelist,
        home: &TemporaryFolder,
        tools: &TemporaryFolder,
    ) -> io::Result<Reach> {
        let toolchains = self.toolchains();
        toolchains.prepare_home(home.path())?;
        let mut reach = Reach::new(
            order.permit,
            self.level,
            Purpose::Tests,
            setting,
            whitelist,
            &toolchains,
            home,
        )?;
        reach.network = self.opens_network();
        reach.grant(tools.path(), false);
        Ok(reach)
    }

    fn toolchains(&self) -> Toolchains {
        Toolchains::find(&self.settings, &self.workspace.root)
    }

    /// Those of the order, and where to build. The operator's folder for that is added to `reach`.
    fn variables(
        &self,
        order: PlanOrder<'_>,
        home: &Path,
        tools: &Path,
        reach: &mut Reach,
    ) -> io::Result<Vec<(String, String)>> {
        let mut builds = home.to_owned();
        if let Some(folder) = &self.options.build_dir {
            std::fs::create_dir_all(folder)?;
            builds = folder.canonicalize()?;
            reach.grant(&builds, true);
        }
        // Cargo judges a build by its sources' times, and so would mix up two versions.
        let cargo_builds = if order.version.is_own { &builds } else { home };

        let mut variables = order.variables.to_vec();
        variables.push(variable("SUBHARNESS_TOOLS", tools));
        variables.push(variable("CARGO_TARGET_DIR", &cargo_builds.join("cargo")));
        variables.push(variable("GOCACHE", &builds.join("go")));
        if order.doubts_bytecode {
            variables.push(variable("PYTHONPYCACHEPREFIX", &home.join("python")));
        }
        Ok(variables)
    }

    /// The folder with a suite's dependencies, which are built if they have not been. Where they
    /// cannot be, the suite's own run says why.
    async fn built_dependencies(
        &self,
        order: PlanOrder<'_>,
        suite: &Suite,
        tools: &TemporaryFolder,
    ) -> io::Result<Option<PathBuf>> {
        let cache = Cache::of(&self.settings.home);
        let root = &self.workspace.root;
        // The operator's folder keeps all builds; and tests never see a cache in their workspace.
        if self.options.build_dir.is_some() || cache.builds().starts_with(root) {
            return Ok(None);
        }
        let Some(build) = Build::for_suite(suite, order.version, root, order.variables, &cache)
        else {
            return Ok(None);
        };
        let output = build.output();
        if build.is_ready() {
            return Ok(Some(output));
        }

        let skeleton = build.prepare(suite, order.version)?;
        let workspace = Workspace {
            root: skeleton.path().to_owned(),
            real: Tree::open_root(skeleton.path())?,
            host_folders: self.workspace.host_folders.clone(),
            fence: Default::default(),
        };
        let files = Overlay::new(workspace.real.clone());
        let setting = Setting { workspace: &workspace, files: &files, layers: None };
        let home = TemporaryFolder::new()?;
        let mut reach = self.reach(order, setting, &Whitelist::default(), &home, tools)?;
        reach.network = false;
        reach.grant(&output, true);
        self.toolchains().prepare_home(&output.join("home"))?;

        let mut variables = order.variables.to_vec();
        variables.push(variable("SUBHARNESS_TOOLS", tools.path()));
        variables.push(variable("CARGO_HOME", &output.join("home/.cargo")));
        variables.push(variable("CARGO_TARGET_DIR", &output.join("target")));
        variables.push(variable("GOCACHE", &output.join("go")));
        let command = Command {
            line: format!("exec sh \"$SUBHARNESS_TOOLS/{}\"", build.script),
            folder: workspace.root.join(&suite.folder),
            variables,
            ..Command::default()
        };
        if process::run(order.permit, &reach, command, order.budget.limits()).await?.status != 0 {
            return Ok(None);
        }
        build.mark_ready()?;
        Ok(Some(output))
    }
}

fn variable(name: &str, path: &Path) -> (String, String) {
    (name.into(), path.display().to_string())
}

async fn make_draft(kind: DraftKind, order: PlanOrder<'_>) -> io::Result<TestDraft> {
    let subject = order.subject.clone();
    let files = order.version.files.clone();
    let state = order.state.clone();
    let budget = order.budget.clone();
    off_thread(move || TestDraft::new(kind, &subject.workspace, files, &state.snapshot, &budget))
        .await
}
