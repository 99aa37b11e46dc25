//! Which of a recovered run's edits the real files already have.
//!
//! The guest makes the same edits again, in the same order, so it is enough to count them. Appended
//! bytes are counted for each file, since others' lines may have split them into more edits.

use crate::capabilities::files::drafts::OnConflict;
use crate::capabilities::files::landing::{Landed, Ledger, Standing, Undo, Why};
use crate::rules::edit::{Action, Edit};
use crate::rules::outcome::Halt;
use crate::rules::path::WorkPath;
use crate::rules::text::some_of;
use std::collections::HashMap;

pub(super) struct AlreadyLanded {
    edits: usize,
    appended: HashMap<WorkPath, u64>,
    /// The edits from here on were part of a call that the crash cut short.
    in_flight_from: usize,
}

impl AlreadyLanded {
    pub fn of(ledger: &Ledger) -> Self {
        let edits = ledger.edits();
        let in_flight_from = edits.in_flight_from.unwrap_or(usize::MAX);
        let mut already = Self { edits: 0, appended: HashMap::new(), in_flight_from };
        for landed in &edits.all {
            let was_made = landed.stands() || landed.standing == Standing::PutBack;
            if !was_made || already.is_to_be_made_again(landed) {
                continue;
            }
            match &landed.edit.action {
                Action::Append(bytes) => {
                    *already.appended.entry(landed.edit.path.clone()).or_default() += bytes.length;
                }
                _ => already.edits += 1,
            }
        }
        already
    }

    fn is_to_be_made_again(&self, landed: &Landed) -> bool {
        landed.number >= self.in_flight_from
            || landed.left.is_unknown()
            || landed.is_from_changing_records()
    }

    /// Counts edits off, and gives what the real files lack of them.
    pub fn count_off(&mut self, edits: Vec<Edit>) -> Vec<Edit> {
        let mut lacking = Vec::new();
        for mut edit in edits {
            if let Action::Append(bytes) = &mut edit.action {
                let Some(landed) = self.appended.get_mut(&edit.path) else {
                    lacking.push(edit);
                    continue;
                };
                let counted = bytes.length.min(*landed);
                *landed -= counted;
                bytes.offset += counted;
                bytes.length -= counted;
                if bytes.length > 0 {
                    lacking.push(edit);
                }
            } else if self.edits > 0 {
                self.edits -= 1;
            } else {
                lacking.push(edit);
            }
        }
        lacking
    }

    /// Takes back the edits that are to be made again. Nothing shows whose bytes a half-written file
    /// holds, so they are kept, and this gives a line for each.
    pub fn take_back_the_rest(&self, ledger: &Ledger) -> Result<Vec<String>, Halt> {
        let half_way = Undo::of(&[ledger], |landed| landed.left.is_unknown());
        let half_way = half_way.on_conflict(OnConflict::Force).run(Why::Undo);
        let rest = Undo::of(&[ledger], |landed| self.is_to_be_made_again(landed));
        let mut left = rest.try_out().left;
        if left.is_empty() {
            left = rest.run(Why::Undo).left;
        }
        if !left.is_empty() {
            let paths = some_of(left.keys());
            return Err(Halt::NeedsLook(format!(
                "something else has changed {paths} since the task did"
            )));
        }
        let mut lines = Vec::new();
        for (path, copy) in half_way.replaced {
            lines.push(format!(
                "was changing {path} when its executor died, and took it up again from the journal; \
                 what was there is kept in {}",
                copy.display()
            ));
        }
        Ok(lines)
    }
}
