//! Putting back what a task, and the tasks that it started, found.

use super::changes::Changes;
use super::state::{restore, state_of};
use crate::rules::error::Result;
use crate::rules::path::WorkPath;
use crate::system::threads::lock;
use std::collections::{BTreeMap, BTreeSet};

/// The changes of related tasks, latest first. Several may have changed one path.
pub struct Undo<'a>(pub Vec<&'a Changes>);

impl Undo<'_> {
    pub fn changed_files(&self) -> BTreeSet<WorkPath> {
        self.0.iter().flat_map(|task| task.changed_files()).collect()
    }

    /// The paths whose content none of the tasks accounts for.
    pub fn conflicts(&self) -> BTreeSet<WorkPath> {
        let mut disputed = BTreeSet::new();
        let mut accounted_for = BTreeSet::new();
        for task in &self.0 {
            let conflicts = conflicts_of(task);
            let changed = task.changed_files().into_iter();
            accounted_for.extend(changed.filter(|path| !conflicts.contains(path)));
            disputed.extend(conflicts);
        }
        &disputed - &accounted_for
    }

    /// Puts every path back, whoever has changed it since.
    pub fn overwrite(&self) -> Result<()> {
        for task in &self.0 {
            put_back(task, &BTreeSet::new())?;
        }
        Ok(())
    }

    /// Puts back all but the conflicts, and gives a line for each path that stays changed.
    pub fn run(&self) -> Result<Vec<String>> {
        let mut left_last_time = usize::MAX;
        // Undoing one task uncovers what the one before it left, so it goes on while that helps.
        loop {
            let mut left = Vec::new();
            for task in &self.0 {
                left.extend(put_back(task, &conflicts_of(task))?);
            }
            if left.is_empty() || left.len() >= left_last_time {
                return Ok(left);
            }
            left_last_time = left.len();
        }
    }
}

/// The changed paths where undoing would overwrite someone's later work. One that was being written
/// at a crash counts, since nothing shows whose its content is.
fn conflicts_of(task: &Changes) -> BTreeSet<WorkPath> {
    let ledger = lock(&task.ledger);
    let target = task.target();
    let mut conflicts = BTreeSet::new();
    for (path, before) in ledger.differing() {
        let is_accounted_for = state_of(target.tree(path), path).is_ok_and(|now| {
            now.matches(before) || ledger.after.get(path).is_some_and(|after| now.matches(after))
        });
        if !is_accounted_for {
            conflicts.insert(path.clone());
        }
    }
    conflicts
}

/// Puts back every path but the conflicts. Gives a line for each that stays changed.
fn put_back(task: &Changes, conflicts: &BTreeSet<WorkPath>) -> Result<Vec<String>> {
    let mut left = Vec::new();
    for path in conflicts {
        left.push(format!("changed {path}, and something else has changed it since"));
    }
    let mut ledger = lock(&task.ledger);
    let mut wanted = BTreeMap::new();
    for (path, before) in ledger.differing() {
        if !conflicts.contains(path) {
            wanted.insert(path.clone(), before.clone());
        }
    }
    if wanted.is_empty() {
        return Ok(left);
    }

    // An undo is a change like any other, so the journal hears of it first.
    let target = task.target();
    for path in wanted.keys() {
        ledger.begin_change(target.journal(), path, None)?;
    }
    target.journal().sync()?;
    let failed = restore(&wanted, |path| target.tree(path), |path| task.real.open_original(path));
    drop(ledger);
    task.record_finished()?;
    for (path, error) in failed {
        left.push(format!("changed {path}, which could not be put back: {error}"));
    }
    Ok(left)
}
