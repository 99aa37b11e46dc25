//! What a guest last read or left at each path, and so what its next change there rests on.

use crate::capabilities::files::drafts::Overlay;
use crate::capabilities::files::workspace::{CLOCK_TICK, Tree, nanos, now_in_nanos};
use crate::rules::edit::is_wholly_digested;
use crate::rules::path::WorkPath;
use crate::rules::path_state::{PathKind, PathState};
use std::collections::BTreeMap;
use std::ops::Range;

/// Times are nanoseconds since 1970.
pub(super) struct Seen {
    real: Tree,
    /// By each path's key, with when it was seen.
    states: BTreeMap<WorkPath, (PathState, i64)>,
    /// When a command, a callee or a tool was at work on the real files for the run, oldest first.
    lent: Vec<Range<i64>>,
}

impl Seen {
    pub fn new(real: Tree) -> Self {
        Self { real, states: BTreeMap::new(), lent: Vec::new() }
    }

    pub fn forget_all(&mut self) {
        *self = Self::new(self.real.clone());
    }

    pub fn get(&self, path: &WorkPath) -> Option<&PathState> {
        self.states.get(&self.real.key(path)).map(|(state, _)| state)
    }

    pub fn remember(&mut self, path: &WorkPath, state: PathState) {
        self.states.insert(self.real.key(path).into_owned(), (state, now_in_nanos()));
    }

    /// Forgets a path and all that is in it.
    pub fn forget(&mut self, path: &WorkPath) {
        let path = &*self.real.key(path);
        self.states.remove(path);
        let beneath = self.states.range(path.child("\0")..).map(|(inner, _)| inner);
        let beneath: Vec<WorkPath> =
            beneath.take_while(|inner| inner.is_within(path)).cloned().collect();
        for inner in beneath {
            self.states.remove(&inner);
        }
    }

    pub fn forget_if_missing(&mut self, path: &WorkPath) {
        if self.get(path).is_some_and(PathState::is_absent) {
            self.states.remove(&self.real.key(path));
        }
    }

    /// A change through one of a file's names would look like someone else's at the others.
    pub fn forget_names_of(&mut self, inode: u64) {
        self.states.retain(|_, (state, _)| state.inode != inode);
    }

    /// A large file's time is part of how it is known, so a new time leaves only its size.
    pub fn forget_the_time(&mut self, path: &WorkPath) {
        if let Some((state, _)) = self.states.get_mut(&self.real.key(path))
            && state.is_file()
            && !is_wholly_digested(state.size)
        {
            state.kind = PathKind::File(None);
        }
    }

    /// Says that what has changed in the real files since a time is the run's own doing.
    pub fn was_lent_since(&mut self, start: i64) {
        self.lent.push(start - CLOCK_TICK..now_in_nanos());
    }

    /// What was seen at a path, if someone else has changed it since.
    pub fn outdated(&self, files: &Overlay, path: &WorkPath, now: &PathState) -> Option<PathState> {
        let (seen, seen_at) = self.states.get(&self.real.key(path))?;
        if now.matches(seen) {
            return None;
        }
        let lent_since = &self.lent[self.lent.partition_point(|lent| lent.end < *seen_at)..];
        let is_the_runs_own = match files.metadata(path) {
            _ if lent_since.is_empty() => false,
            Err(_) => true,
            Ok(metadata) => {
                let changed = nanos(metadata.changed);
                // An older file came here with a folder that was moved.
                changed < seen_at - CLOCK_TICK
                    || lent_since.iter().any(|lent| lent.contains(&changed))
            }
        };
        (!is_the_runs_own).then(|| seen.clone())
    }
}
