//! Finding out what became of an edit that was being made at a crash.

use super::landed::{Landed, Standing};
use super::ledger::Ledger;
use super::perform::beside;
use crate::capabilities::files::workspace::{Content, state_of};
use crate::gate::record::Record;
use crate::rules::edit::{Action, KeptBytes};
use crate::rules::error::{Error, Result};
use crate::rules::path_state::PathState;
use std::io;

impl Ledger {
    /// Records each such edit as made or not. Where that cannot be told, what it left is unknown.
    pub fn settle_unfinished(&self) -> Result<()> {
        let state = &mut *self.state();
        let mut unfinished = state.edits.all.clone();
        unfinished.retain(|landed| landed.standing == Standing::Unfinished);
        for landed in unfinished {
            let path = &landed.edit.path;
            let _ = self.tree().remove_file(&beside(path, &self.store, &landed));
            let real = self.workspace.absolute(path);
            let record = match self.what_it_left(&landed).map_err(Error::io("look at", &real))? {
                Some(left) => Record::Edited { number: landed.number, left, folders: Vec::new() },
                None => {
                    if let Some(kept) = &landed.kept {
                        self.store.remove(kept);
                    }
                    Record::NotEdited(landed.number)
                }
            };
            self.record(state, &record)?;
        }
        self.journal.flush()
    }

    /// `None` if it was not made.
    fn what_it_left(&self, landed: &Landed) -> io::Result<Option<PathState>> {
        let edit = &landed.edit;
        let now = state_of(self.tree(), &edit.path)?;
        let is_untouched = now.matches(&edit.found) && now.inode == edit.found.inode;
        let is_what_it_found = |path| {
            let inode = self.tree().metadata(path).map(|there| there.inode);
            !edit.found.is_absent() && inode == Ok(edit.found.inode)
        };
        match &edit.action {
            Action::Append(_) if now.is_absent() => return Ok(None),
            Action::Append(bytes) => return self.what_was_appended(landed, bytes, now).map(Some),
            Action::SetMode(_) | Action::SetTimes { .. } => return Ok(Some(now)),
            _ if is_untouched => return Ok(None),
            // The two were swapped, and the one that was replaced is still to be removed.
            Action::Move { from, .. } if is_what_it_found(from) => self.tree().remove_file(from)?,
            _ => {}
        }
        if now.matches(&landed.left) {
            return Ok(Some(now));
        }
        // Nothing is displaced before it is kept, so this is someone else's doing.
        let was_kept = |kept: &String| self.store.path(kept).exists();
        if !landed.kept.as_ref().is_none_or(was_kept) {
            return Ok(None);
        }
        Ok(Some(PathState::unknown()))
    }

    /// The task keeps bytes before it appends them, so the last of them may not have landed.
    fn what_was_appended(
        &self,
        landed: &Landed,
        bytes: &KeptBytes,
        now: PathState,
    ) -> io::Result<PathState> {
        let kept = Content::whole(self.store.open(&bytes.content).map_err(io::Error::other)?);
        let at = landed.edit.found.size;
        let most = kept.metadata()?.size.saturating_sub(bytes.offset);
        Ok(PathState { size: at + most.min(now.size.saturating_sub(at)), ..now })
    }
}
