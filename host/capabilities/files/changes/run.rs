//! A run's changes, as its task sees them.

use super::catch_up::AlreadyLanded;
use super::open_files::OpenFiles;
use super::route::{Route, Way};
use crate::capabilities::files::drafts::{Draft, Mark, Overlay};
use crate::capabilities::files::landing::{Ledger, rewind};
use crate::capabilities::files::workspace::{Store, Workspace, now_in_nanos};
use crate::gate::budget::Budget;
use crate::gate::fault::Fault;
use crate::gate::timeline::StandIn;
use crate::rules::edit::Action;
use crate::rules::error::Result;
use crate::rules::limits::Limit;
use crate::rules::net_change::changed_files;
use crate::rules::outcome::Halt;
use crate::rules::path::WorkPath;
use crate::system::threads::lock;
use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard};

pub struct Changes {
    pub ledger: Arc<Ledger>,
    open: Mutex<OpenFiles>,
    /// The paths that have been charged to the `files` limit.
    counted: Mutex<HashSet<WorkPath>>,
}

impl Changes {
    fn new(ledger: Arc<Ledger>, way: Way) -> Arc<Self> {
        let open = Mutex::new(OpenFiles::new(Route::new(ledger.clone(), way)));
        Arc::new(Self { ledger, open, counted: Mutex::default() })
    }

    /// Each edit lands as it is made.
    pub fn direct(ledger: Arc<Ledger>) -> Arc<Self> {
        Self::new(ledger, Way::Direct)
    }

    pub fn drafted(ledger: Arc<Ledger>, draft: Arc<Draft>) -> Arc<Self> {
        let start = draft.mark();
        Self::new(ledger, Way::Drafted { draft, start })
    }

    /// For a direct run that goes over its journal first. It is its own [`StandIn`].
    pub fn recovering(ledger: Arc<Ledger>) -> Result<Arc<Self>> {
        ledger.settle_unfinished()?;
        let real = Overlay::new(ledger.workspace.real.clone());
        let as_found = rewind(real, &ledger.store, &ledger.edits());
        let draft = Draft::new(Some(as_found), ledger.store.clone());
        let already = AlreadyLanded::of(&ledger);
        Ok(Self::new(ledger, Way::CatchingUp { draft, already }))
    }

    pub fn workspace(&self) -> &Arc<Workspace> {
        &self.ledger.workspace
    }

    pub(super) fn open(&self) -> MutexGuard<'_, OpenFiles> {
        lock(&self.open)
    }

    /// The files as the run sees them, but for those that it has open.
    pub fn files(&self) -> Arc<Overlay> {
        self.open().route.files()
    }

    pub fn store(&self) -> Arc<Store> {
        self.open().route.store().clone()
    }

    /// The draft of an atomic run, a preview or a replay.
    pub fn draft(&self) -> Option<Arc<Draft>> {
        match &self.open().route.way {
            Way::Drafted { draft, .. } => Some(draft.clone()),
            Way::Direct | Way::CatchingUp { .. } => None,
        }
    }

    /// The files and links that the run has left changed, in its draft if it has one.
    pub fn changed_files(&self) -> Vec<WorkPath> {
        match &self.open().route.way {
            Way::Drafted { draft, start } => changed_files(&draft.since(*start).edits),
            Way::Direct | Way::CatchingUp { .. } => self.ledger.changed_files(),
        }
    }

    pub(super) fn count(&self, path: &WorkPath, budget: &Budget) -> Result<(), Halt> {
        if lock(&self.counted).insert(path.clone()) {
            budget.charge(Limit::Files, 1)?;
        }
        Ok(())
    }

    /// Turns what has been written to open files into edits, for something that is about to look at
    /// the files from outside the guest.
    pub fn settle_within(&self, path: &WorkPath, budget: &Budget) -> Result<(), Halt> {
        let mut open = self.open();
        for id in open.ids_within(path) {
            budget.check()?;
            open.settle_early(id, budget);
        }
        match budget.halted() {
            Some(halt) => Err(halt),
            None => Ok(()),
        }
    }

    /// Lands the files that a guest left open when it ended of its own accord.
    pub fn finish(&self, budget: &Budget) {
        let mut open = self.open();
        for id in open.ids_within(&WorkPath::ROOT) {
            if budget.check().is_ok() {
                open.finish(id, budget);
            }
        }
    }

    /// Drops what has not landed of the open files, whose guest has been stopped.
    pub fn abandon(&self, budget: &Budget) {
        let mut open = self.open();
        for id in open.ids_within(&WorkPath::ROOT) {
            open.abandon(id, budget);
        }
        open.seen.forget_all();
    }

    /// Waits for a command, a callee or a tool, whose changes to the files are the run's own.
    pub async fn lend<T>(&self, call: impl Future<Output = T>) -> T {
        let start = now_in_nanos();
        let marked = self.draft().map(|draft| (draft.mark(), draft));
        let answer = call.await;
        let open = &mut *self.open();
        if let Some((mark, draft)) = marked {
            for edit in draft.since(mark).edits {
                open.seen.forget(&edit.path);
                if let Some((from, _)) = edit.source() {
                    open.seen.forget(from);
                }
            }
        } else if matches!(open.route.way, Way::Direct) {
            open.seen.was_lent_since(start);
        } else {
            // It was not run again, so nothing shows when it did its work.
            open.seen.forget_all();
        }
        answer
    }

    /// For a closer look that a recovered run meets again. The real files were put back the first time.
    pub fn put_back_while_catching_up(&self) -> Result<(), Halt> {
        if let Way::CatchingUp { draft, already } = &mut self.open().route.way {
            already.count_off(draft.since(Mark::default()).edits);
            draft.go_back_to(Mark::default())?;
        }
        Ok(())
    }
}

impl StandIn for Changes {
    fn holds(&self, path: &WorkPath) -> bool {
        let open = self.open();
        open.id_at(path).is_some() || open.route.files().holds(path)
    }

    fn hand_back(&self) -> Result<Vec<String>, Fault> {
        let open = &mut *self.open();
        let Way::CatchingUp { draft, already } = &mut open.route.way else { return Ok(Vec::new()) };
        let lacking = already.count_off(draft.since(Mark::default()).edits);
        let lines = already.take_back_the_rest(&self.ledger)?;
        open.route.way = Way::Direct;
        open.reopen_all();
        for edit in lacking {
            match &edit.action {
                Action::Append(bytes) => self.ledger.append_kept(&edit.path, bytes, None)?,
                _ => {
                    open.route.land(edit, None)?;
                }
            }
        }
        Ok(lines)
    }
}
