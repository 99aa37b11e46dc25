//! Taking back the file changes of a task, and of the tasks that it started.

use super::attach::Attach;
use super::host::Host;
use crate::capabilities::files::changes::{Changes, Ledger};
use crate::capabilities::files::workspace::Workspace;
use crate::gate::Run;
use crate::gate::journal::Journal;
use crate::rules::error::{Error, ErrorKind, Result};
use crate::rules::path::WorkPath;
use crate::rules::text::some_of;
use crate::store::tasks::Task;
use crate::system::threads::lock;
use std::collections::BTreeSet;
use std::fs::File;
use std::sync::Arc;

fn conflict(message: String, help: &str) -> Error {
    Error::new(ErrorKind::Conflict, message).with_help(help)
}

/// The changes of related tasks, latest first. Several may have changed one path.
struct Family<'a>(Vec<&'a Changes>);

impl Family<'_> {
    fn changed(&self) -> BTreeSet<WorkPath> {
        self.0.iter().flat_map(|member| member.changed()).collect()
    }

    /// The paths whose content none of them accounts for.
    fn conflicts(&self) -> BTreeSet<WorkPath> {
        let each: Vec<_> =
            self.0.iter().map(|member| (member.changed(), member.conflicts())).collect();
        let is_known = |path: &WorkPath| {
            each.iter().any(|(changed, conflicts)| {
                changed.binary_search(path).is_ok() && conflicts.binary_search(path).is_err()
            })
        };
        each.iter()
            .flat_map(|(_, conflicts)| conflicts)
            .filter(|path| !is_known(path))
            .cloned()
            .collect()
    }

    /// Gives a line for each path that stays changed.
    fn undo(&self) -> Result<Vec<String>> {
        let mut before = usize::MAX;
        loop {
            // Undoing one member uncovers what the one before it left.
            let left = self
                .0
                .iter()
                .map(|member| member.undo(&member.conflicts()))
                .collect::<Result<Vec<_>>>()?
                .concat();
            if left.is_empty() || left.len() >= before {
                return Ok(left);
            }
            before = left.len();
        }
    }
}

impl Host {
    pub(super) fn changes_of(&self, task: &Task) -> Result<Option<Changes>> {
        let (records, whole) = Attach::journal_of(task)?;
        let Some(root) = task.meta()?.workspace.filter(|_| whole > 0) else { return Ok(None) };
        Ok(Some(Changes::new(
            Arc::new(Workspace::open(&root, &self.settings().home)?),
            Arc::new(Journal::open(&task.journal(), whole, Vec::new())?),
            Ledger::from_records(&records),
            Some(task.file("before")),
        )))
    }

    /// Locks a task and all that it started, and adds their changes, oldest first.
    fn gather(&self, task: &Task, into: &mut Vec<(Changes, File)>) -> Result<()> {
        let lock = task.try_lock()?.ok_or_else(|| {
            conflict(format!("task {} is still running", task.id), "wait for it, or cancel it")
        })?;
        into.extend(self.changes_of(task)?.map(|changes| (changes, lock)));
        task.children()?.iter().try_for_each(|child| self.gather(child, into))
    }

    /// Puts back the files that a task, its callees or its steps changed through the gate, and gives
    /// them. If something else has changed any of them since, nothing is touched, unless `overwrite`.
    pub fn undo(&self, task: &str, overwrite: bool) -> Result<Vec<WorkPath>> {
        let mut members = Vec::new();
        self.gather(&self.task_store().find(task)?, &mut members)?;
        let family = Family(members.iter().rev().map(|(changes, _lock)| changes).collect());
        let (changed, conflicts) = (family.changed(), family.conflicts());
        if !conflicts.is_empty() && !overwrite {
            let message = format!(
                "nothing was undone, since {} changed after the task left it",
                some_of(conflicts)
            );
            return Err(conflict(message, "move that work aside, or overwrite it with --force"));
        }
        if overwrite {
            family.0.iter().try_for_each(|member| member.undo(&[]).map(drop))?;
        }
        match family.undo()? {
            left if left.is_empty() => Ok(changed.into_iter().collect()),
            left => Err(conflict(
                format!("not all was undone: it {}", some_of(left)),
                "check what is in the way, and undo again with --force",
            )),
        }
    }
}

impl Attach<'_> {
    /// Leaves the workspace as the job found it, and lists as effects whatever stays changed.
    pub(super) fn put_back(&self, run: &Run) -> Result<()> {
        let (callees, mut members) = (std::mem::take(&mut lock(&run.tally).callees), Vec::new());
        for (task, files) in
            callees.into_iter().filter(|(_, files)| !files.is_empty() && !self.is_replay)
        {
            match task {
                Some(task) => {
                    self.host.gather(&self.host.task_store().find(&task)?, &mut members)?
                }
                None => run.add_effects(
                    files
                        .iter()
                        .map(|path| format!("a callee changed {path}, and no task was recorded")),
                ),
            }
        }
        let family = members.iter().rev().map(|(changes, _lock)| changes).chain(&run.changes);
        run.add_effects(Family(family.collect()).undo()?);
        Ok(())
    }
}
