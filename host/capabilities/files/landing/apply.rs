//! Landing all of a draft's edits, or none.

use super::landed::Standing;
use super::ledger::{Ledger, Why};
use super::undo::{Undo, Undone};
use crate::capabilities::files::drafts::{Fit, OnConflict, Overlay, fit};
use crate::capabilities::files::workspace::{Store, digest_whole};
use crate::gate::fault::Fault;
use crate::gate::record::Record;
use crate::rules::edit::{Action, Edit};
use crate::rules::error::{Error, Result};
use crate::rules::outcome::Halt;
use crate::rules::path::WorkPath;
use crate::system::disk;
use rustix::io::Errno;
use std::collections::BTreeSet;
use std::path::PathBuf;

/// Whether an edit that failed may be left out, since it would only remove a folder that others use.
fn may_be_left_out(fault: &Fault, edit: &Edit, conflict: OnConflict) -> bool {
    let is_in_use = matches!(fault, Fault::Os(Errno::NOTEMPTY));
    conflict == OnConflict::Force && is_in_use && matches!(edit.action, Action::Remove)
}

/// Makes edits in an overlay, and gives the paths of those that meet someone else's work.
pub fn try_on(
    files: &mut Overlay,
    store: &Store,
    edits: &[Edit],
    conflict: OnConflict,
) -> BTreeSet<WorkPath> {
    let mut conflicts = BTreeSet::new();
    for edit in edits {
        let try_one = |files: &mut Overlay| match fit(files, store, edit, conflict)? {
            Fit::AlreadySo => Ok(()),
            Fit::Conflict => Err(Fault::Os(Errno::EXIST)),
            Fit::By { edits, .. } => {
                for fitted in edits {
                    files.play(&fitted, store)?;
                }
                Ok(())
            }
        };
        if let Err(fault) = try_one(files)
            && !may_be_left_out(&fault, edit, conflict)
        {
            conflicts.insert(path_in_conflict(files, edit));
            // Later edits are then judged on their own.
            let _ = files.play(edit, store);
        }
    }
    conflicts
}

fn path_in_conflict(files: &Overlay, edit: &Edit) -> WorkPath {
    match edit.source() {
        Some((from, found)) if !files.state(from).is_ok_and(|now| now.matches(found)) => {
            from.clone()
        }
        _ => edit.path.clone(),
    }
}

/// The paths where applying would meet someone else's work. Nothing is changed.
pub fn conflicts_of(
    ledger: &Ledger,
    edits: &[Edit],
    conflict: OnConflict,
) -> Result<BTreeSet<WorkPath>> {
    check_contents(&ledger.store, edits)?;
    Ok(try_on(&mut Overlay::new(ledger.tree().clone()), &ledger.store, edits, conflict))
}

/// Refuses a draft whose contents are no longer those that were drafted.
fn check_contents(store: &Store, edits: &[Edit]) -> Result<()> {
    for edit in edits {
        let Action::Write { content, digest, .. } = &edit.action else { continue };
        let path = store.path(content);
        if digest_whole(&store.open(content)?).map_err(Error::io("read", &path))? != *digest {
            let why = format!("it is not what the task wrote for {}", edit.path);
            return Err(disk::damaged(&path, why).with_help("run the program again"));
        }
    }
    Ok(())
}

/// Why an apply was given up, and what could not be taken back of it.
pub struct NotLanded {
    pub halt: Halt,
    pub undone: Undone,
}

/// Lands the edits, and then does `last`. If any of that fails, takes them back. Gives where each
/// file that was replaced by force is kept. `is_resumed` goes on with an apply that a crash stopped.
pub fn land_all(
    ledger: &Ledger,
    edits: &[Edit],
    conflict: OnConflict,
    is_resumed: bool,
    last: impl FnOnce() -> Result<()>,
) -> Result<Vec<(WorkPath, PathBuf)>, Box<NotLanded>> {
    let so_far = ledger.edits();
    let unended = if is_resumed { so_far.applying_from } else { None };
    let first_number = unended.unwrap_or(so_far.all.len());
    let land = || {
        let mut next = 0;
        match unended {
            None => ledger.mark(&Record::Applying).map_err(Halt::Broken)?,
            Some(_) => next = position_after_a_crash(ledger, first_number)?,
        }
        let mut replaced = Vec::new();
        for (position, edit) in edits.iter().enumerate().skip(next) {
            match land_one(ledger, edit, position, conflict) {
                Ok(kept) => replaced.extend(kept),
                Err(fault) if may_be_left_out(&fault, edit, conflict) => {}
                Err(fault) => return Err(halt_for(ledger, edit, fault)),
            }
        }
        ledger.mark(&Record::Applied).and_then(|()| last()).map_err(Halt::Broken)?;
        Ok(replaced)
    };
    land().map_err(|halt| {
        let undone = Undo::of(&[ledger], |landed| landed.number >= first_number).run(Why::Undo);
        Box::new(NotLanded { halt, undone })
    })
}

/// Takes back what a crash left half-way, and gives the place in the draft to go on from.
fn position_after_a_crash(ledger: &Ledger, first_number: usize) -> Result<usize, Halt> {
    ledger.settle_unfinished().map_err(Halt::Broken)?;
    let edits = ledger.edits();
    let mut begun = edits.all[first_number..].iter().filter(|landed| landed.position.is_some());
    if edits.was_applied && begun.clone().all(|landed| landed.standing != Standing::Undone) {
        return Ok(usize::MAX);
    }
    let Some(last) = begun.next_back().and_then(|landed| landed.position) else { return Ok(0) };
    let is_of_last = |position| position == Some(last);
    let undo =
        Undo::of(&[ledger], |landed| landed.number >= first_number && is_of_last(landed.position));
    let is_half_way = edits.standing().any(|landed| landed.left.is_unknown());
    let conflict = if is_half_way { OnConflict::Force } else { OnConflict::Stop };
    undo.on_conflict(conflict).run(Why::Undo);

    // An apply that was being taken back at the crash goes on from where that had got to.
    let edits = ledger.edits();
    let standing = edits.standing().filter(|landed| landed.number >= first_number);
    Ok(standing.filter_map(|landed| landed.position).max().map_or(0, |position| position + 1))
}

fn land_one(
    ledger: &Ledger,
    edit: &Edit,
    position: usize,
    conflict: OnConflict,
) -> Result<Vec<(WorkPath, PathBuf)>, Fault> {
    let real = Overlay::new(ledger.tree().clone());
    let (edits, is_forced) = match fit(&real, &ledger.store, edit, conflict)? {
        Fit::AlreadySo => return Ok(Vec::new()),
        Fit::Conflict => return Err(super::contention::conflict(&path_in_conflict(&real, edit))),
        Fit::By { edits, is_forced } => (edits, is_forced),
    };
    let mut replaced = Vec::new();
    for fitted in edits {
        if let Action::Append(bytes) = &fitted.action {
            ledger.append_kept(&fitted.path, bytes, Some(position))?;
            continue;
        }
        let landed = ledger.land(fitted, Some(position), None)?;
        if is_forced && let Some(kept) = landed.kept {
            replaced.push((landed.edit.path, ledger.store.path(&kept)));
        }
    }
    Ok(replaced)
}

fn halt_for(ledger: &Ledger, edit: &Edit, fault: Fault) -> Halt {
    let path = ledger.workspace.absolute(&edit.path);
    match fault {
        Fault::Halt(halt) => halt,
        Fault::Os(errno) => Halt::Broken(Error::io("change", &path)(errno)),
        fault => Halt::Broken(Error::io("change", &path)(std::io::Error::other(fault.to_string()))),
    }
}
