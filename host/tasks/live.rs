//! Executing a task for real, from its start or after a crash, and recording how it ended.

use super::assignment::Assignment;
use super::drafting::Drafting;
use super::long_way::{self, Run};
use super::open_run::{OpenRun, RunParts};
use super::services::RunInfo;
use super::{mend, notify, statements, test_baseline, undo};
use crate::capabilities::files::changes::Changes;
use crate::capabilities::files::landing::Ledger;
use crate::capabilities::files::workspace::{Store, Workspace};
use crate::capabilities::test_runs::Tester;
use crate::gate::journal::{History, Journal};
use crate::gate::record::Record;
use crate::gate::timeline::{Recovery, StandIn, Timeline};
use crate::rules::ceiling::{Ceiling, Whitelist};
use crate::rules::confinement::Confinement;
use crate::rules::digest::Digest;
use crate::rules::entry::Entry;
use crate::rules::error::Result;
use crate::rules::event::Event;
use crate::rules::grounds::Cause;
use crate::rules::mode::Mode;
use crate::rules::outcome::{Halt, Outcome, Stop};
use crate::rules::verdict::{Receipt, Verdict};
use crate::store::programs::Programs;
use crate::store::statement::Attribution;
use crate::store::tasks::Task;
use crate::store::track_record::count_run;
use crate::system::disk::{self, Durability};
use serde_json::Value;
use std::path::PathBuf;
use std::pin::Pin;
use std::sync::Arc;
use tracing::{Instrument, field};

/// Executes a task that has never run.
pub async fn start(assignment: &Assignment<'_>) -> Result<Outcome> {
    resume(assignment, &History::default()).await
}

/// Executes a task to its end, going over whatever its history already holds.
pub async fn resume(assignment: &Assignment<'_>, history: &History) -> Result<Outcome> {
    let span = tracing::info_span!(
        "run",
        program = assignment.meta.program,
        digest = %assignment.meta.digest,
        task = assignment.task_id(),
        stop = field::Empty,
    );
    let executing = async {
        let run = LiveRun::open(assignment, history).await?;
        let outcome = run.execute().await;
        Result::<_>::Ok(run.record(outcome).await)
    };
    let outcome = executing.instrument(span.clone()).await?;
    span.record("stop", field::debug(outcome.stop));
    let Assignment { services, meta, parent, executor, .. } = *assignment;
    if notify::needs_a_look(meta, &outcome, parent.is_some()) {
        let programs = std::slice::from_ref(assignment.program());
        notify::of_ending(&services.settings, &meta.program, programs, &outcome, executor).await;
    }
    Ok(outcome)
}

struct LiveRun<'a> {
    run: OpenRun<'a>,
    journal: Arc<Journal>,
    tester: Option<Arc<Tester>>,
    drafting: Option<Drafting<'a>>,
}

impl Run for LiveRun<'_> {
    fn open_run(&self) -> &OpenRun<'_> {
        &self.run
    }

    fn has_generalist(&self) -> bool {
        self.run.assignment.services.has_generalist()
    }

    fn put_back(&self) -> Result<Vec<String>, Halt> {
        let OpenRun { assignment, keeper, capabilities, changes, .. } = &self.run;
        let callees = capabilities.programs.take_changes();
        if let Some(drafting) = &self.drafting {
            drafting.put_back()?;
            return Ok(Vec::new());
        }
        // With no later call in the journal, the crash may have come before the putting back ended.
        if !keeper.is_live() && keeper.divergence_by_ending().is_none() {
            keeper.finish_recovery()?;
        }
        if !keeper.is_live() {
            if let Some(changes) = &changes {
                changes.put_back_while_catching_up()?;
            }
            return Ok(Vec::new());
        }
        let own = changes.as_ref().map(|changes| &*changes.ledger);
        undo::put_back(assignment.services.home(), own, callees).map_err(Halt::Broken)
    }

    fn keep_log(&self, log: &str) {
        let assignment = self.run.assignment;
        if !log.is_empty()
            && let Some(task) = assignment.task
        {
            let mut log = log.to_owned();
            assignment.secrets().scrub_text(&mut log);
            // A disk that cannot take this is found out when the ending is recorded.
            let _ = task.keep_log(&log);
        }
    }
}

impl<'a> LiveRun<'a> {
    async fn open(assignment: &'a Assignment<'a>, history: &History) -> Result<Self> {
        let Assignment { services, executor, task, meta, .. } = *assignment;
        let whitelist = assignment.whitelist();
        let mut confinement = None;
        if whitelist.runs_native_code() {
            let name = assignment.program().name();
            confinement =
                Some(services.confinement_under(&whitelist, name, meta.unconfined).await?);
        }
        let workspace = assignment.open_workspace()?;
        let mut tester = None;
        if whitelist.covers(&Entry::Tests)
            && let Some(workspace) = &workspace
            && let Some(level) = confinement
        {
            tester = Some(tester_for(assignment, workspace, level).await?);
        }

        let journal = Arc::new(open_journal(assignment, history)?);
        let drafting = Drafting::open(task, meta, workspace.as_deref(), assignment.parent)?;
        let draft = drafting.as_ref().map(|drafting| drafting.draft.clone());
        let is_recovery = history.last_call_number().is_some();
        let mut changes = None;
        // A draft is simply made again, so only a direct run has files to bring up to date.
        let mut stand_in: Option<Arc<dyn StandIn>> = None;
        if let Some(workspace) = workspace {
            let store = Arc::new(Store::new(task.map(Task::folder)));
            let ledger = Ledger::new(workspace, store, journal.clone(), &history.records);
            changes = Some(match &draft {
                Some(draft) => Changes::drafted(ledger, draft.clone()),
                None if is_recovery => {
                    let changes = Changes::recovering(ledger)?;
                    stand_in = Some(changes.clone());
                    changes
                }
                None => Changes::direct(ledger),
            });
        }
        let mut timeline = Timeline::Live;
        if is_recovery {
            timeline = Timeline::Recovering(Recovery::new(history, executor.in_flight, stand_in));
        }
        // A recovery may have to ask about a call that was in flight.
        let may_ask =
            meta.mode == Mode::Prompt || whitelist.covers(&Entry::Ask) || !timeline.is_live();
        let info = RunInfo {
            services,
            executor,
            task,
            meta,
            whitelist: &whitelist,
            draft: draft.as_ref(),
        };
        let parts = RunParts {
            journal: journal.clone(),
            history,
            timeline,
            changes,
            outside: services.backends.connect(info),
            draft,
            notes_folder: notes_folder(assignment, &whitelist)?,
            approver: if may_ask { executor.approver() } else { None },
            confinement,
            tester: tester.clone(),
            whitelist,
        };
        Ok(Self { run: OpenRun::new(assignment, parts), journal, tester, drafting })
    }

    async fn execute(&self) -> Outcome {
        let assignment = self.run.assignment;
        assignment.executor.tell(Event::Started(assignment.task_id()));
        let work = async {
            let mut outcome = long_way::run_to_the_end(self).await;
            let is_caught_up = self.catch_up(&mut outcome);
            // A journal that cannot take this is found out when the ending is recorded.
            let _ = self.run.keeper.record_finishing();
            self.run.fill(&mut outcome);
            self.end_draft(&mut outcome).await;
            if is_caught_up {
                self.conclude_verdict(&mut outcome).await;
            }
            outcome.spend = self.run.keeper.budget().spend();
            outcome
        };
        // Boxing keeps it from being copied at each level above. Hiding its type keeps an embedder's
        // compiler from its recursion limit.
        let work: Pin<Box<dyn Future<Output = Outcome> + Send>> = Box::pin(work);
        self.run.until_cancelled(assignment.task, work).await
    }

    async fn end_draft(&self, outcome: &mut Outcome) {
        let Some(drafting) = &self.drafting else { return };
        let assignment = self.run.assignment;
        // An apply adds to the same journal.
        if let Err(error) = self.journal.flush() {
            outcome.end_with(self.run.keeper.budget().halt(Halt::Broken(error)));
        }
        let _paused = self.run.keeper.budget().pause();
        let is_atomic = assignment.program().manifest().atomic;
        drafting.end(&assignment.services.settings, is_atomic, outcome).await;
    }

    /// A recovered guest may end before it makes any new call, so its files are brought up to date
    /// here. Says whether the real files are now where the guest thinks they are.
    fn catch_up(&self, outcome: &mut Outcome) -> bool {
        let keeper = &self.run.keeper;
        let halt = keeper.budget().halted();
        if keeper.is_live() {
            return !halt.is_some_and(|halt| halt.needs_look());
        }
        if halt.is_some() {
            return false;
        }
        if let Err(halt) = keeper.finish_recovery() {
            *outcome = halt.into();
            return false;
        }
        true
    }

    /// Checks a pass once more, and signs it.
    async fn conclude_verdict(&self, outcome: &mut Outcome) {
        let Some(tester) = &self.tester else { return };
        // The check can take a while, and `tasks` should say meanwhile that this one is finishing.
        let _ = self.journal.flush();
        let test_runs = &self.run.capabilities.test_runs;
        let Some(mut verdict) = test_runs.final_verdict(self.run.keeper.budget()).await else {
            return;
        };
        if let Verdict::Pass(receipt) = &verdict {
            match self.sign(receipt, tester, outcome) {
                Ok(statement) => outcome.statement = Some(statement),
                Err(why) => {
                    let why = format!("the statement cannot be signed: {why}");
                    verdict = Verdict::indeterminate(Cause::EvidenceUnavailable, &why);
                }
            }
        }
        outcome.verdict = Some(verdict.ruling());
    }

    fn sign(&self, receipt: &Receipt, tester: &Tester, outcome: &Outcome) -> Result<Value> {
        let assignment = self.run.assignment;
        let attribution = Attribution {
            name: assignment.program().name().to_owned(),
            digest: assignment.program().digest(),
            ceiling: Ceiling::new(assignment.whitelist(), assignment.meta.limits),
            input: Digest::of(assignment.input.text()),
            long_way: outcome.fell_back.is_some(),
        };
        statements::sign(assignment.services.home(), receipt, &tester.baseline, Some(attribution))
    }

    /// Stores the ending. A task whose records cannot be written is left unended, to be attached
    /// once they can.
    async fn record(&self, mut outcome: Outcome) -> Outcome {
        let assignment = self.run.assignment;
        let Some(task) = assignment.task else { return outcome };
        if let Some(Halt::Broken(_)) = self.run.keeper.budget().halted() {
            return outcome;
        }
        let program = assignment.program();
        let programs = Programs::of(assignment.services.home());
        let saved = programs.owner_of(program).ok().flatten();
        // A proposal's runs must not push the evidence of the version in use out.
        let is_evidence = saved.as_ref().is_some_and(|saved| saved.stands_by(program.digest()))
            && mend::keeps_evidence(assignment, &outcome);
        if is_evidence && outcome.cause.is_some() {
            outcome.mend = Some(format!("subharness mend {}", program.name().to_lowercase()));
        }
        if let Err(error) = self.store_ending(task, &outcome) {
            outcome.end_unrecorded(error);
            return outcome;
        }
        if saved.is_some() && outcome.stop != Stop::NeedsLook {
            count_run(&programs, program, &outcome);
        }
        if is_evidence {
            mend::keep_evidence(assignment, task, &outcome).await;
        }
        outcome
    }

    /// Only a run that changed something has synced its journal, and only its ending is worth a
    /// sync.
    fn store_ending(&self, task: &Task, outcome: &Outcome) -> Result<()> {
        if let Some(changes) = &self.run.changes {
            changes.ledger.sync()?;
        }
        if self.journal.was_synced() || outcome.applied == Some(true) && !outcome.files.is_empty() {
            self.journal.sync()?;
            task.record(outcome, Durability::Synced)
        } else {
            self.journal.flush()?;
            task.record(outcome, Durability::Unsynced)
        }
    }
}

/// A child's tests are held to how its parent found them.
async fn tester_for(
    assignment: &Assignment<'_>,
    workspace: &Arc<Workspace>,
    level: Confinement,
) -> Result<Arc<Tester>> {
    if let Some(tester) = assignment.parent.and_then(|parent| parent.tester.clone()) {
        return Ok(tester);
    }
    let Assignment { services, task, meta, .. } = *assignment;
    test_baseline::tester(services, task, meta, workspace.clone(), level).await
}

fn open_journal(assignment: &Assignment<'_>, history: &History) -> Result<Journal> {
    let Some(task) = assignment.task else { return Ok(Journal::none()) };
    let journal = Journal::open(&task.journal(), history, assignment.secrets())?;
    journal.add(&Record::Attached(disk::now()))?;
    Ok(journal)
}

/// Notes belong to a saved program's own bytes, and not to whatever has its name.
fn notes_folder(assignment: &Assignment<'_>, whitelist: &Whitelist) -> Result<Option<PathBuf>> {
    if !whitelist.covers(&Entry::Memory) {
        return Ok(None);
    }
    let programs = Programs::of(assignment.services.home());
    let saved = programs.owner_of(assignment.program())?;
    Ok(saved.map(|saved| programs.folder(&saved.name)))
}
