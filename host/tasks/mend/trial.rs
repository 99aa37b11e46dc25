//! Running a script on one case. Its workspace is a copy of the case's files, its changes go to a
//! draft, and all else that it is given comes from the case. No process starts, nothing outside is
//! connected, and nobody is asked.

use crate::capabilities::files::changes::Changes;
use crate::capabilities::files::drafts::{Draft, Overlay};
use crate::capabilities::files::landing::Ledger;
use crate::capabilities::files::workspace::{Store, TemporaryFolder, Workspace, timestamps};
use crate::capabilities::outside::Outside;
use crate::gate::journal::{History, Journal};
use crate::gate::record::Record;
use crate::gate::rehearsal::Rehearsal;
use crate::gate::timeline::Timeline;
use crate::rules::error::{Error, Result};
use crate::rules::found_files::Found;
use crate::rules::json::Input;
use crate::rules::landing::Landing;
use crate::rules::mode::{Mode, Nobody};
use crate::rules::net_change::{changed_files, new_folders};
use crate::rules::outcome::{Halt, Outcome};
use crate::rules::path::WorkPath;
use crate::rules::secrets::Secrets;
use crate::store::evidence::{Case, Evidence, EvidenceFolder};
use crate::store::home::Home;
use crate::system::threads::lock;
use crate::tasks::assignment::Assignment;
use crate::tasks::executor::Executor;
use crate::tasks::long_way::{self, Run};
use crate::tasks::open_run::{OpenRun, RunParts};
use crate::tasks::services::Services;
use crate::wasm::admission::Admitted;
use std::collections::BTreeSet;
use std::fs::Permissions;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::UNIX_EPOCH;

/// A case with its files laid out. No trial changes them, so they serve any number.
pub struct Stage {
    pub case: Case,
    pub input: Input,
    folder: TemporaryFolder,
}

/// What a script did in a trial.
pub struct Tried {
    pub outcome: Outcome,
    /// It has the files as they were left.
    pub draft: Option<Arc<Draft>>,
    /// The folders that it made.
    pub folders: BTreeSet<WorkPath>,
    /// What the case's run did to the outside, and this did not.
    pub left_out: Option<String>,
    pub log: String,
    pub secrets: Secrets,
}

impl Stage {
    pub fn set(home: &Home, evidence: &EvidenceFolder, mut case: Case) -> Result<Self> {
        let mut input = Input::parse("the case's input", &case.input)?;
        if let Some(stdin) = case.stdin {
            input = input.with_stdin(evidence.content(stdin)?)?;
        }
        let folder =
            TemporaryFolder::new().map_err(Error::io("write in", &std::env::temp_dir()))?;
        let workspace = case.meta.workspace.as_deref();
        for (path, found) in &mut case.files.0 {
            let mut bytes = None;
            if let Found::File { content: Some(content), .. } = found {
                bytes = Some(evidence.content(*content)?);
            } else if *found == Found::Secret {
                bytes = workspace.and_then(|root| as_it_is_now(home, root, path));
                if bytes.is_none() {
                    *found = Found::File { size: 0, mode: 0o600, modified: 0, content: None };
                }
            }
            let laid_out = lay_out(&folder, path, found, bytes);
            laid_out.map_err(Error::io("lay out", Path::new(path.as_str())))?;
        }
        Ok(Self { case, input, folder })
    }

    /// The case's files, as its run found them.
    pub fn files(&self, home: &Home) -> Result<Overlay> {
        Ok(Overlay::new(Workspace::open(self.folder.path(), home)?.real))
    }

    pub async fn run(
        &self,
        services: &Arc<Services>,
        script: &Admitted,
        executor: &Executor,
    ) -> Result<Tried> {
        let program = script.program();
        let mut meta = self.case.meta.clone();
        meta.workspace = meta.workspace.map(|_| self.folder.path().to_owned());
        meta.limits = program.ceiling().limits;
        meta.landing = Landing::Direct;
        meta.long_way = false;
        if meta.mode == Mode::Prompt {
            meta.mode = Mode::Always;
        }
        // Its log and its denials are the judge's to report.
        let executor = &Executor::new().prompts(Nobody).cancel_on(executor.cancel.clone());
        let assignment = Assignment {
            services,
            executor,
            task: None,
            meta: &meta,
            admitted: script,
            input: &self.input,
            parent: None,
        };
        let trial = Trial::open(&assignment, &self.case)?;
        let start = trial.draft.as_ref().map(|draft| (draft, draft.mark()));
        let mut outcome = trial.run.until_cancelled(None, long_way::run_to_the_end(&trial)).await;
        trial.run.keeper.fill(&mut outcome);
        // These leave out what a recalled callee changed, which is no change of the script's.
        let edits = start.map(|(draft, mark)| draft.since(mark).edits).unwrap_or_default();
        outcome.files = changed_files(&edits);
        let log = std::mem::take(&mut *lock(&trial.log));
        Ok(Tried {
            outcome,
            draft: trial.draft.clone(),
            folders: new_folders(&edits),
            left_out: trial.run.keeper.divergence_by_ending(),
            log,
            secrets: assignment.secrets(),
        })
    }
}

/// Credentials are never kept, so a trial gets today's, as it gets today's variables.
fn as_it_is_now(home: &Home, root: &Path, path: &WorkPath) -> Option<Vec<u8>> {
    let files = Overlay::new(Workspace::open(root, home).ok()?.real);
    files.open(path).ok()?.read_at(0, Evidence::LARGEST_CASE).ok()
}

fn lay_out(
    folder: &TemporaryFolder,
    path: &WorkPath,
    found: &Found,
    bytes: Option<Vec<u8>>,
) -> io::Result<()> {
    match found {
        Found::Absent => Ok(()),
        Found::Folder { .. } => folder.make_folders(path),
        Found::Link { target } => {
            folder.make_folders(&path.parent().unwrap_or_default())?;
            folder.link(path, target)
        }
        Found::Secret => folder.create(path)?.write_all(&bytes.unwrap_or_default()),
        Found::File { size, mode, modified, .. } => {
            let mut file = folder.create(path)?;
            match bytes {
                Some(bytes) => file.write_all(&bytes)?,
                // It is only ever looked at, so it is a hole of the right size.
                None => file.set_len(*size)?,
            }
            file.set_permissions(Permissions::from_mode(*mode))?;
            Ok(rustix::fs::futimens(&file, &timestamps(Some(*modified), Some(*modified)))?)
        }
    }
}

struct Trial<'a> {
    run: OpenRun<'a>,
    draft: Option<Arc<Draft>>,
    log: Mutex<String>,
}

impl<'a> Trial<'a> {
    fn open(assignment: &'a Assignment<'a>, case: &Case) -> Result<Self> {
        let journal = Arc::new(Journal::none());
        let mut draft = None;
        let mut changes = None;
        if let Some(workspace) = assignment.open_workspace()? {
            let store = Arc::new(Store::new(None));
            let own = Draft::new(Some(Overlay::new(workspace.real.clone())), store.clone());
            let unused = Ledger::new(workspace, store, journal.clone(), &[]);
            changes = Some(Changes::drafted(unused, own.clone()));
            draft = Some(own);
        }
        let mut history = History::default();
        history.records.clone_from(&case.clocks);
        let rehearsal = Rehearsal::new(case.files.clone(), &case.exchanges, time_of(case));
        let parts = RunParts {
            whitelist: assignment.whitelist(),
            journal,
            history: &history,
            timeline: Timeline::Rehearsing(rehearsal),
            changes,
            draft: None,
            outside: Outside::closed(),
            approver: None,
            confinement: None,
            tester: None,
            notes_folder: None,
        };
        Ok(Self { run: OpenRun::new(assignment, parts), draft, log: Mutex::default() })
    }
}

/// The last time that is known of a case's run, in nanoseconds since 1970.
fn time_of(case: &Case) -> u64 {
    for record in case.clocks.iter().rev() {
        if let Record::Clock { wall, .. } = record
            && let Some(last) = wall.last()
        {
            return *last;
        }
    }
    let created = humantime::parse_rfc3339(&case.meta.created).unwrap_or(UNIX_EPOCH);
    created.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos() as u64
}

impl Run for Trial<'_> {
    fn open_run(&self) -> &OpenRun<'_> {
        &self.run
    }

    fn has_generalist(&self) -> bool {
        false
    }

    /// Nothing follows a closer look here, and the draft is dropped.
    fn put_back(&self) -> Result<Vec<String>, Halt> {
        Ok(Vec::new())
    }

    fn keep_log(&self, log: &str) {
        log.clone_into(&mut lock(&self.log));
    }
}
