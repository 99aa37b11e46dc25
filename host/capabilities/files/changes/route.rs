//! Where a run's edits go.

use super::catch_up::AlreadyLanded;
use crate::capabilities::files::drafts::{Draft, Drafted, KEPT_DRAFT, Mark, Overlay, check};
use crate::capabilities::files::landing::Ledger;
use crate::capabilities::files::workspace::{Shelf, Store};
use crate::gate::budget::Budget;
use crate::gate::fault::Fault;
use crate::rules::edit::{Action, Edit, is_wholly_digested};
use crate::rules::error::Error;
use crate::rules::limits::Limit;
use crate::rules::outcome::Halt;
use crate::rules::path::WorkPath;
use crate::rules::path_state::PathState;
use crate::system::disk::Durability;
use rustix::io::Errno;
use std::sync::Arc;

/// What beginning an append counts for against the `journal` limit.
const APPEND_WEIGHT: u64 = 256;

pub(super) enum Way {
    Direct,
    /// `start` is where this run's own part of the draft begins.
    Drafted {
        draft: Arc<Draft>,
        start: Mark,
    },
    /// A direct run that is going over its journal, on the files as it first found them.
    CatchingUp {
        draft: Arc<Draft>,
        already: AlreadyLanded,
    },
}

pub(super) struct Route {
    pub ledger: Arc<Ledger>,
    pub way: Way,
    real: Arc<Overlay>,
}

impl Route {
    pub fn new(ledger: Arc<Ledger>, way: Way) -> Self {
        let real = Arc::new(Overlay::new(ledger.workspace.real.clone()));
        Self { ledger, way, real }
    }

    fn draft(&self) -> Option<&Arc<Draft>> {
        match &self.way {
            Way::Direct => None,
            Way::Drafted { draft, .. } | Way::CatchingUp { draft, .. } => Some(draft),
        }
    }

    /// The files as the run sees them, but for those that it has open.
    pub fn files(&self) -> Arc<Overlay> {
        self.draft().and_then(|draft| draft.files()).unwrap_or_else(|| self.real.clone())
    }

    pub fn store(&self) -> &Arc<Store> {
        self.draft().map_or(&self.ledger.store, |draft| &draft.store)
    }

    /// Makes an edit, and gives what it left.
    pub fn take(&self, edit: Edit, budget: &Budget) -> Result<PathState, Fault> {
        budget.charge(Limit::Journal, edit.weight())?;
        let Some(draft) = self.draft() else { return self.land(edit, Some(budget)) };
        let left = edit.leaves();
        draft.add(edit)?;
        Ok(left)
    }

    /// The same for a new file, where someone else's being there first is only an error.
    pub fn take_if_free(&self, edit: Edit, budget: &Budget) -> Result<PathState, Fault> {
        if self.draft().is_some() {
            return self.take(edit, budget);
        }
        match self.ledger.land(edit, None, Some(budget)) {
            Err(Fault::Halt(Halt::Conflict(_))) => Err(Errno::EXIST.into()),
            landed => Ok(landed?.left),
        }
    }

    pub fn land(&self, edit: Edit, budget: Option<&Budget>) -> Result<PathState, Fault> {
        let now = self.real.state(&edit.path)?;
        let mut landed = Err(Halt::Conflict(String::new()).into());
        let replaces =
            matches!(edit.action, Action::Write { .. } | Action::Move { .. } | Action::Remove);
        if !replaces || now.matches(&edit.found) {
            // Where a file or nothing is, a write that cannot be made fails by itself.
            let needs_check =
                !matches!(edit.action, Action::Write { .. }) || !(now.is_absent() || now.is_file());
            if needs_check {
                check(&self.real, &edit.path, &edit.action)?;
            }
            landed = self.ledger.land(Edit { found: now, ..edit.clone() }, None, budget);
        }
        match landed {
            Err(Fault::Halt(Halt::Conflict(_))) => Err(self.conflict(edit).into()),
            Err(fault) => Err(fault),
            Ok(landed) => {
                // A diff does not show a large file, so nothing needs a second copy of it.
                if let Action::Write { content, size, .. } = &edit.action
                    && !is_wholly_digested(*size)
                {
                    self.ledger.store.remove(content);
                }
                Ok(landed.left)
            }
        }
    }

    /// Keeps an edit that met someone else's work as a draft, for a person to look at or apply.
    fn conflict(&self, mut edit: Edit) -> Halt {
        let store = &self.ledger.store;
        if let Err(error) = give_a_file_of_its_own(store, &mut edit.action) {
            return Halt::Broken(error);
        }
        let mut why = format!("something else changed {} while it ran, and that stays", edit.path);
        if let Action::Write { content, .. } = &edit.action {
            store.outlive_the_run();
            why += &format!("; the run's own version is in {}", store.path(content).display());
        }
        if store.is_recorded() {
            let kept = Drafted { edits: vec![edit], notes: Vec::new() };
            if let Err(error) = kept.save(store, KEPT_DRAFT, Durability::Synced) {
                return Halt::Broken(error);
            }
        }
        Halt::Conflict(why)
    }

    pub fn append(&self, path: &WorkPath, bytes: &[u8], budget: &Budget) -> Result<(), Fault> {
        let began_an_edit = match self.draft() {
            Some(draft) => draft.append(path, bytes)?,
            None => self.ledger.append(path, bytes, None)?,
        };
        if began_an_edit {
            budget.charge(Limit::Journal, APPEND_WEIGHT + path.as_str().len() as u64)?;
        }
        Ok(())
    }

    pub fn end_append(&self, path: &WorkPath) -> Result<(), Fault> {
        match self.draft() {
            Some(draft) => draft.end_append(path),
            None => self.ledger.end_append(path).map_err(Fault::broken)?,
        }
        Ok(())
    }
}

/// For content that a person is sent to.
fn give_a_file_of_its_own(store: &Store, action: &mut Action) -> Result<(), Error> {
    let Action::Write { content, offset: offset @ Some(_), size, .. } = action else {
        return Ok(());
    };
    let bytes = store.written(content, *offset, *size)?;
    let (name, file) = store.new_file(Shelf::After)?;
    bytes.copy_to(0, &file, || true).map_err(Error::io("write", &store.path(&name)))?;
    *content = name;
    *offset = None;
    Ok(())
}
