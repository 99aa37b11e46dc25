//! What the guests of one attach share: the backends, the budget, and the tally of what happened.

use super::Callees;
use super::budget::Budget;
use super::journal::{Journal, Record};
use super::past::{Past, Tape};
use crate::capabilities::files::changes::Changes;
use crate::capabilities::model::Model;
use crate::capabilities::notes::Notes;
use crate::capabilities::process::{Scratch, Toolchains};
use crate::capabilities::rehearsal::Rehearsal;
use crate::capabilities::test_runs::Tester;
use crate::capabilities::tools::Servers;
use crate::capabilities::web::{Connections, Web};
use crate::rules::call::Call;
use crate::rules::card::Confinement;
use crate::rules::evidence::Execution;
use crate::rules::limits::Limit;
use crate::rules::mode::{Approver, Mode};
use crate::rules::outcome::{Denial, Halt};
use crate::rules::path::WorkPath;
use crate::rules::verdict::Verdict;
use crate::store::settings::Settings;
use crate::system::threads::lock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

/// The journal has the rest.
const MOST_LISTED: usize = 100;

/// Something that happens during a run. Any text in it may be a guest's.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Event<'a> {
    /// This program is being compiled, which happens once.
    Compiling(&'a str),
    /// Another process is executing the task, and this one is waiting for it.
    Waiting,
    /// This process is executing the task, which has this id if it is recorded.
    Started(Option<&'a str>),
    /// A guest printed this to its log.
    Log(&'a str),
    /// The gate refused a call that it had not refused before.
    Denied(&'a Denial),
    /// The generalist is taking over, for this reason.
    LongWay(&'a str),
    /// A flow has reached this step, from 0, of this many, which runs this program.
    Step(usize, usize, &'a str),
    /// The work has gone to a task queue, under this id.
    Sent(&'a str),
    /// A remote task has an open question with this id, and this text.
    Asked(&'a str, &'a str),
    /// A build or a set-up is doing this.
    Building(&'a str),
}

pub type Observer = Arc<dyn Fn(Event<'_>) + Send + Sync>;

/// What every run of one host shares.
pub struct Services {
    pub settings: Arc<Settings>,
    pub web: Arc<Web>,
    pub model: Option<Model>,
    /// Set while a saved case runs.
    pub rehearsal: Option<Rehearsal>,
}

#[derive(Default)]
pub struct Tally {
    pub denied: Vec<Denial>,
    pub effects: Vec<String>,
    pub unlisted_effects: usize,
    pub logged: usize,
    pub log_cut: bool,
    pub executions: Vec<Arc<Execution>>,
    pub verdict: Option<Verdict>,
    pub programs_called: usize,
    /// Each callee's task, and the files that it left changed.
    pub callees: Vec<(Option<String>, Vec<WorkPath>)>,
}

pub struct Run {
    /// Tells this run's receipts from any other's.
    pub id: u64,
    pub program: String,
    pub services: Arc<Services>,
    pub budget: Arc<Budget>,
    pub journal: Arc<Journal>,
    pub mode: Mode,
    pub approver: Option<Box<dyn Approver>>,
    pub observer: Option<Observer>,
    pub seed: String,
    pub changes: Option<Changes>,
    pub level: Confinement,
    pub tester: Option<Arc<Tester>>,
    pub notes: Notes,
    /// The kinds of call that the person allowed for the task. Holding it keeps questions apart.
    pub granted: tokio::sync::Mutex<Vec<String>>,
    /// The journal that is still to be caught up with.
    pub past: Mutex<Option<Past>>,
    pub tape: Mutex<Tape>,
    pub calls: AtomicU64,
    pub tally: Mutex<Tally>,
    pub connections: Connections,
    pub servers: Servers,
    pub callees: Option<Box<dyn Callees>>,
    /// The audience whose credential goes with its requests.
    pub pass_for: Option<String>,
    pub shell_home: Mutex<Option<(Scratch, Toolchains)>>,
}

impl Run {
    pub fn fresh_id() -> u64 {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        NEXT.fetch_add(1, Relaxed)
    }

    pub fn tell(&self, event: Event<'_>) {
        self.observer.iter().for_each(|observer| observer(event));
    }

    pub(super) fn next_call(&self) -> u64 {
        self.calls.fetch_add(1, Relaxed) + 1
    }

    /// Adds to the journal, after the clock readings that led up to it. Until a run has caught up,
    /// only the fate of a call that was in flight is news.
    pub fn record(&self, record: &Record) -> Result<(), Halt> {
        let is_news =
            matches!(record, Record::Call { .. } | Record::Result { .. } | Record::Void(_))
                || lock(&self.past).is_none();
        if !self.journal.is_kept() || !is_news {
            return Ok(());
        }
        let readings = lock(&self.tape).take_unrecorded();
        readings.iter().chain([record]).try_for_each(|record| {
            self.budget.charge(Limit::Journal, self.journal.add(record).map_err(Halt::Broken)?)
        })
    }

    pub(super) fn note_denial(&self, denial: &Denial) {
        if self.list_denial(denial) {
            self.tell(Event::Denied(denial));
        }
    }

    /// Says whether it is news.
    pub(super) fn list_denial(&self, denial: &Denial) -> bool {
        let denied = &mut lock(&self.tally).denied;
        let is_news = denied.len() < MOST_LISTED && !denied.contains(denial);
        denied.extend(is_news.then(|| denial.clone()));
        is_news
    }

    /// Lists a call that undo cannot take back.
    pub(super) fn note_effect(&self, call: &Call) {
        if call.consequence().is_some() && !call.changes_files() {
            self.add_effects([call.brief()]);
        }
    }

    pub fn add_effects(&self, effects: impl IntoIterator<Item = String>) {
        let mut tally = lock(&self.tally);
        for effect in effects {
            if tally.effects.len() < MOST_LISTED {
                tally.effects.push(effect)
            } else {
                tally.unlisted_effects += 1
            }
        }
    }

    pub fn effects(&self) -> Vec<String> {
        let tally = lock(&self.tally);
        let more =
            (tally.unlisted_effects > 0).then(|| format!("and {} more", tally.unlisted_effects));
        tally.effects.iter().cloned().chain(more).collect()
    }
}
