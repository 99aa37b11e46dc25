//! One execution of a task: setting it up, watching for a cancel, and wrapping it up.

use super::family::{Caller, Parent};
use super::host::Host;
use super::job::Executor;
use super::tasks::cancelled_elsewhere;
use crate::capabilities::notes::Notes;
use crate::gate::budget::Budget;
use crate::gate::journal;
use crate::gate::journal::{Actor, Journal, Record};
use crate::store::meta::Meta;
use crate::store::programs::Programs;
use crate::store::statement::Attribution;
use crate::store::tasks::Task;
use crate::system::disk;
use crate::system::disk::Durability;
use tracing::Instrument;

use crate::capabilities::files::changes::{Changes, Ledger};
use crate::capabilities::files::workspace::Workspace;
use crate::gate::past::{Past, Tape};
use crate::gate::{Event, Gate, Run};
use crate::rules::card::Confinement;
use crate::rules::ceiling::Ceiling;
use crate::rules::digest::Digest;
use crate::rules::entry::{Entry, MODEL_KEYS};
use crate::rules::error::Result;
use crate::rules::json::Input;
use crate::rules::outcome::{Halt, Outcome, Stop};
use crate::rules::verdict::Verdict;
use crate::system::threads::lock;
use crate::wasm::admission::Admitted;
use std::sync::{Arc, Mutex};

pub(super) struct Attach<'a> {
    pub host: &'a Host,
    pub executor: &'a Executor,
    /// `None` if nothing is recorded.
    pub task: Option<&'a Task>,
    pub meta: &'a Meta,
    pub admitted: &'a Admitted,
    pub input: &'a Input,
    /// What earlier executions left in the journal, and how many bytes that is.
    pub journal: (Vec<Record>, u64),
    pub is_replay: bool,
    /// The flow or the caller that is waiting for it.
    pub parent: Option<&'a Parent>,
}

impl<'a> Attach<'a> {
    /// A task's first execution.
    pub fn new(
        host: &'a Host,
        executor: &'a Executor,
        task: Option<&'a Task>,
        meta: &'a Meta,
        admitted: &'a Admitted,
        input: &'a Input,
    ) -> Self {
        Self {
            host,
            executor,
            task,
            meta,
            admitted,
            input,
            journal: Default::default(),
            is_replay: false,
            parent: None,
        }
    }
    pub fn journal_of(task: &Task) -> Result<(Vec<Record>, u64)> {
        journal::read(&task.journal())
    }

    /// A replay asks no model, so it has a worker if the task had one.
    pub fn has_worker(&self) -> bool {
        self.host.has_worker()
            || (self.is_replay
                && self.journal.0.iter().any(|record| matches!(record, Record::LongWay)))
    }

    /// Executes the task to its end, and records that.
    pub async fn finish(&self) -> Result<Outcome> {
        let (task, digest) = (self.task.map(|task| task.id.as_str()), self.meta.digest);
        let span = tracing::info_span!("run", program = self.meta.program, %digest, task, stop = tracing::field::Empty);
        let outcome = self.execute().instrument(span.clone()).await?;
        span.record("stop", tracing::field::debug(outcome.stop));
        Ok(outcome)
    }

    async fn execute(&self) -> Result<Outcome> {
        let gate = self.open().await?;
        let run = &gate.run;
        self.executor.tell(Event::Started(self.task.map(|task| task.id.as_str())));
        let (mut outcome, is_caught_up) = self
            .watched(run, async {
                let outcome = self.bet(&gate).await.unwrap_or_else(Outcome::from);
                let (mut outcome, is_caught_up) = catch_up(run, outcome);
                let _ = run.record(&Record::Finishing);
                if run.tester.is_some() && is_caught_up {
                    let _ = run.journal.flush();
                    self.conclude(run, &mut outcome).await;
                }
                (outcome, is_caught_up)
            })
            .await;
        self.tally(run, &mut outcome);
        if let Some(changes) = run.changes.as_ref().filter(|_| !is_caught_up) {
            outcome.files = Changes::new(
                changes.workspace.clone(),
                run.journal.clone(),
                Ledger::from_records(&self.journal.0),
                None,
            )
            .changed();
        }

        // A task whose records cannot be written is left unended, to be attached once they can.
        let Some(task) =
            self.task.filter(|_| !matches!(run.budget.halted(), Some(Halt::Broken(_))))
        else {
            return Ok(outcome);
        };
        let durability =
            if run.journal.was_synced() { Durability::Synced } else { Durability::Unsynced };
        let journaled =
            if durability == Durability::Synced { run.journal.sync() } else { run.journal.flush() };
        if let Err(error) = journaled.and_then(|()| task.record(&outcome, durability)) {
            let Outcome { state, stop, error, .. } = Halt::Broken(error).into();
            return Ok(Outcome { state, stop, error, incomplete: None, ..outcome });
        }
        let programs = Programs::of(&self.host.settings().home);
        if outcome.stop != Stop::NeedsLook
            && programs.owner_of(self.admitted.program()).is_ok_and(|saved| saved.is_some())
        {
            // The ending is stored, and the track record is only a summary of endings.
            let _ = programs.count_run(&self.meta.program, &outcome);
        }
        Ok(outcome)
    }

    /// Drives work, and halts the run if it is cancelled here or from another process.
    pub async fn watched<T>(&self, run: &Run, work: impl Future<Output = T>) -> T {
        let watch = async {
            self.executor
                .cancel
                .run_until_cancelled(cancelled_elsewhere(self.task.filter(|_| !self.is_replay)))
                .await;
            run.budget.halt(Halt::Cancelled);
            std::future::pending().await
        };
        tokio::select! {
            biased;
            never = watch => never,
            done = work => done,
        }
    }

    pub async fn open(&self) -> Result<Gate> {
        let (host, meta, program, (records, whole)) =
            (self.host, self.meta, self.admitted.program(), &self.journal);
        let (whitelist, home) = (Arc::new(meta.relations.reach(program)), &host.settings().home);
        let is_native = whitelist.runs_native_code() && !self.is_replay;
        let level = if is_native {
            host.level_for(program.name(), meta.unconfined).await?
        } else {
            Confinement::None
        };
        let workspace = meta
            .workspace
            .as_ref()
            .map(|root| Workspace::open(root, home).map(Arc::new))
            .transpose()?;
        let tester = match &workspace {
            Some(workspace) if is_native && whitelist.covers(&Entry::Tests) => {
                match self.parent.and_then(|parent| parent.tester.clone()) {
                    None => Some(host.tester(self.task, meta, workspace, level).await?),
                    shared => shared,
                }
            }
            _ => None,
        };
        let journal = Arc::new(match self.task.filter(|_| !self.is_replay) {
            Some(task) => Journal::open(&task.journal(), *whole, self.secrets())?,
            None => Journal::NONE,
        });
        journal.add(&Record::Attached(disk::now()))?;

        let last_call = records
            .iter()
            .filter_map(|record| if let Record::Call { n, .. } = record { Some(*n) } else { None })
            .max();
        let past = (self.is_replay || last_call.is_some())
            .then(|| Past::new(records, (!self.is_replay).then_some(self.executor.in_flight)));
        let kept_in = self.task.map(|task| task.file("before"));
        let changes = workspace.map(|workspace| {
            Changes::new(workspace, journal.clone(), Ledger::from_records(records), kept_in)
        });
        changes.iter().filter(|_| past.is_some()).try_for_each(Changes::enter_shadow)?;
        let saved = if whitelist.covers(&Entry::Memory) {
            Programs::of(home).owner_of(program)?
        } else {
            None
        };
        let granted = records.iter().filter_map(|record| {
            if let Record::Granted(kind) = record { Some(kind.clone()) } else { None }
        });

        let calls_others = whitelist.has(|entry| matches!(entry, Entry::Call(_)));
        let caller = calls_others.then(|| Caller {
            host: host.clone(),
            executor: self.executor.clone(),
            task: self.task.cloned(),
            meta: meta.clone(),
        });
        let run = Run {
            id: Run::fresh_id(),
            program: program.name().to_owned(),
            services: host.services().clone(),
            journal,
            mode: meta.mode,
            approver: if self.is_replay
                || (meta.mode != crate::Mode::Prompt
                    && !whitelist.covers(&Entry::Ask)
                    && past.is_none())
            {
                None
            } else {
                self.executor.approver()
            },
            observer: self.executor.observer.clone(),
            seed: meta.seed.clone(),
            changes,
            level,
            tester,
            notes: Notes(saved.map(|saved| Programs::of(home).folder(&saved.name))),
            granted: granted.collect::<Vec<_>>().into(),
            past: Mutex::new(past),
            tape: Mutex::new(Tape::new(records)),
            calls: last_call.unwrap_or(0).into(),
            tally: Mutex::default(),
            connections: Default::default(),
            shell_home: Mutex::default(),
            servers: Default::default(),
            callees: caller.map(|caller| Box::new(caller) as _),
            pass_for: meta.relations.pass_for.clone(),
            budget: Budget::under(self.parent.map(|parent| parent.budget.clone()), meta.limits),
        };
        Ok(Gate { run: Arc::new(run), whitelist, actor: Actor::Program })
    }

    /// The values that must never reach the journal.
    fn secrets(&self) -> Vec<String> {
        let settings = self.host.settings();
        let entries = self.admitted.program().ceiling().whitelist.entries().iter();
        let names = entries
            .filter_map(
                |entry| if let Entry::Secret(name, _) = entry { Some(name.as_str()) } else { None },
            )
            .chain(MODEL_KEYS);
        names
            .filter_map(|name| settings.variable(name).map(str::to_owned))
            .chain(settings.model.iter().filter_map(|model| model.key.clone()))
            .collect()
    }

    /// Checks a pass once more, and signs it.
    async fn conclude(&self, run: &Run, outcome: &mut Outcome) {
        let (Some(mut verdict), Some(tester)) = (run.final_verdict().await, &run.tester) else {
            return;
        };
        if let Verdict::Pass(receipt) = &verdict {
            let program = self.admitted.program();
            let attribution = Attribution {
                name: program.name().to_owned(),
                digest: program.digest(),
                ceiling: Ceiling::new(self.meta.relations.reach(program), self.meta.limits),
                input: Digest::of(self.input.text()),
                long_way: outcome.fell_back.is_some(),
            };
            match self.host.sign(receipt, &tester.baseline, Some(attribution)) {
                Ok(statement) => outcome.statement = Some(statement),
                Err(why) => {
                    verdict = Verdict::unsure(
                        "evidence_unavailable",
                        &format!("the statement cannot be signed: {why}"),
                    )
                }
            }
        }
        outcome.verdict = Some(verdict.ruling());
    }

    pub fn tally(&self, run: &Run, outcome: &mut Outcome) {
        outcome.effects = run.effects();
        outcome.files = run.changes.as_ref().map(Changes::changed).unwrap_or_default();
        outcome.spend = run.budget.spend();
        outcome.task = self.task.map(|task| task.id.clone());
        let mut tally = lock(&run.tally);
        outcome.files.extend(tally.callees.iter().flat_map(|(_, files)| files.clone()));
        outcome.files.sort();
        outcome.files.dedup();
        (outcome.denied, outcome.log_cut) = (std::mem::take(&mut tally.denied), tally.log_cut);
    }
}

/// A recovered guest may end before it makes any new call. Its files are brought up to date here,
/// unless it stopped short of the journal's end.
fn catch_up(run: &Run, outcome: Outcome) -> (Outcome, bool) {
    let Some(parting) = lock(&run.past).as_ref().map(|past| past.parting("ends")) else {
        return (
            outcome,
            run.budget.halted().is_none_or(|halt| !matches!(halt, Halt::NeedsLook(_))),
        );
    };
    let caught_up = match (run.budget.halted(), parting) {
        (Some(_), _) => return (outcome, false),
        (None, Some(parting)) => Err(Halt::NeedsLook(parting)),
        (None, None) => run.go_live(),
    };
    caught_up.map_or_else(|halt| (run.budget.halt(halt).into(), false), |()| (outcome, true))
}
