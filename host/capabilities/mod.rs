//! What a guest can do, one file or folder for each capability.
//!
//! A capability holds its own limits, its effect, its tool for the generalist, and, if it reaches
//! past the workspace, the scripted twin that stands in for it in a saved case. It names each call
//! to the gate and hands over the effect, which takes the gate's [`Permit`](crate::gate::Permit).

pub mod ask;
pub mod belt;
pub mod belt_tool;
mod bounds;
pub mod buckets;
pub mod env;
pub mod files;
pub mod model;
pub mod notes;
pub mod outside;
pub mod printed;
pub mod process;
pub mod programs;
pub mod script;
mod scripted;
pub mod shell;
pub mod sql;
pub mod test_runs;
pub mod tools;
pub mod web;

use crate::rules::confinement::Confinement;
use crate::store::settings::Settings;
use crate::system::subprocess::Subprocess;
use belt::{Belt, Edition};
use files::changes::Changes;
use files::drafts::Draft;
use outside::Outside;
use std::path::PathBuf;
use std::sync::Arc;
use test_runs::Tester;

/// The capabilities of one run, which its program and its generalist share. A run has them all: the
/// gate, and not their absence, keeps it to its whitelist.
pub struct Capabilities {
    pub ask: ask::Ask,
    pub env: env::Env,
    pub files: files::Files,
    file_tools: files::FileTools,
    first_file_tools: files::FileTools,
    pub model: model::Model,
    pub notes: notes::Notes,
    pub programs: programs::Programs,
    pub shell: shell::Shell,
    pub sql: sql::Sql,
    pub subprocess: Subprocess,
    pub test_runs: test_runs::TestRuns,
    pub tools: tools::Tools,
    pub web: Arc<web::Web>,
}

/// What a run's capabilities work with.
pub struct Resources {
    pub settings: Arc<Settings>,
    pub outside: Outside,
    /// The program's name.
    pub program: String,
    /// `None` if the whitelist reaches no workspace.
    pub changes: Option<Arc<Changes>>,
    /// `None` if its changes land as they are made.
    pub draft: Option<Arc<Draft>>,
    /// `None` if the run starts no process.
    pub confinement: Option<Confinement>,
    /// Whether its commands reach the web.
    pub has_proxy: bool,
    pub tester: Option<Arc<Tester>>,
    /// The program's folder in the home, if it is saved and may keep notes.
    pub notes_folder: Option<PathBuf>,
    /// The audience whose credential goes with the run's requests.
    pub pass_for: Option<String>,
}

impl Capabilities {
    pub fn new(with: Resources) -> Self {
        let files = files::Files::new(with.changes);
        let subprocess = with.settings.subprocess.clone();
        let web = Arc::new(web::Web::new(with.outside.web, with.pass_for));
        let for_commands = with.has_proxy.then(|| web.clone());
        let shell =
            shell::Shell::new(with.settings.clone(), files.clone(), for_commands, with.confinement);
        Self {
            ask: ask::Ask::new(with.outside.person, with.program),
            file_tools: files::FileTools::new(&files, &subprocess, false),
            first_file_tools: files::FileTools::new(&files, &subprocess, true),
            model: model::Model::new(with.outside.model),
            notes: notes::Notes::new(with.notes_folder, with.draft.clone()),
            programs: programs::Programs::new(
                with.outside.callees,
                with.tester.clone(),
                files.clone(),
                with.draft,
            ),
            sql: sql::Sql::new(files.clone(), subprocess.clone()),
            subprocess,
            test_runs: test_runs::TestRuns::new(with.tester, shell.clone(), files.clone()),
            tools: tools::Tools::new(with.outside.tools, files.clone()),
            web,
            env: env::Env::new(with.settings),
            files,
            shell,
        }
    }

    /// The generalist's tools.
    pub fn belt<'a>(&'a self, edition: &'a Edition) -> Belt<'a> {
        if let Edition::Mending(tools) = edition {
            let own = tools.iter().map(|tool| &**tool as &dyn belt_tool::BeltTool).collect();
            return Belt::new(own, &self.tools);
        }
        let is_first = matches!(edition, Edition::First);
        let files = if is_first { &self.first_file_tools } else { &self.file_tools };
        let mut own: Vec<&dyn belt_tool::BeltTool> = vec![
            &self.shell,
            &files.read,
            &files.write,
            &files.edit,
            &*self.web,
            &self.test_runs,
            &self.sql,
            &self.ask,
            &self.notes,
            &self.programs,
        ];
        if !is_first {
            own.push(&files.search);
        }
        if let Some(script) = edition.script() {
            own.push(script);
        }
        Belt::new(own, &self.tools)
    }
}
