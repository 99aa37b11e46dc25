//! Undo: each edit reversed, from the latest back, and held to the same checks as an apply.

use super::landed::{Edits, Landed};
use super::ledger::{Ledger, Why, time_of};
use super::perform::{Landing, beside};
use crate::capabilities::files::drafts::{Fit, OnConflict, Overlay, fit};
use crate::capabilities::files::workspace::{Content, Shelf, Store, digest_as_of, timestamps};
use crate::gate::fault::Fault;
use crate::gate::record::Record;
use crate::rules::edit::{Action, Edit, is_wholly_digested};
use crate::rules::error::{Error, Result};
use crate::rules::outcome::Halt;
use crate::rules::path::WorkPath;
use crate::rules::path_state::{PathKind, PathState};
use rustix::io::Errno;
use std::cell::Cell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const CHANGED_SINCE: &str = "something else has changed it since";
/// How often an edit is tried, when others keep changing its file at that very moment.
const MOST_TRIES: usize = 5;

/// The edits that take one back, in order.
fn reversed(landed: &Landed) -> Vec<Edit> {
    let Edit { path, found, action } = &landed.edit;
    let left = landed.left.clone();
    let put_back = |there: PathState| match found.is_absent() {
        true => Edit::new(path, there, Action::Remove),
        false => {
            let content = landed.kept.clone();
            Edit::new(path, there, Action::Restore { state: found.clone(), content })
        }
    };
    match action {
        Action::Append(bytes) => {
            let cut =
                Action::Cut { at: found.size, bytes: bytes.clone(), modified: found.modified };
            let mut edits = vec![Edit::new(path, left, cut)];
            if found.is_absent() {
                edits.push(put_back(PathState::of_kind(PathKind::File(None))));
            }
            edits
        }
        Action::Move { from, .. } => {
            let back = Action::Move { from: path.clone(), moved: left, inside: Vec::new() };
            let mut edits = vec![Edit::new(from, PathState::absent(), back)];
            if !found.is_absent() {
                edits.push(put_back(PathState::absent()));
            }
            edits
        }
        Action::SetMode(_) => vec![Edit::new(path, left, Action::SetMode(found.mode))],
        Action::SetTimes { .. } => {
            let times = Action::SetTimes { accessed: None, modified: Some(found.modified) };
            vec![Edit::new(path, left, times)]
        }
        _ => vec![put_back(left)],
    }
}

/// For a move over a file: a link and a swap, so that nobody finds the name missing in between.
fn reversed_with_no_gap(landed: &Landed) -> Option<[Edit; 2]> {
    let Edit { path, found, action: Action::Move { from, .. } } = &landed.edit else { return None };
    if !found.is_file() || found.links != 1 || !landed.left.is_file() {
        return None;
    }
    let link = Action::Link { from: path.clone(), linked: landed.left.clone() };
    let restore = Action::Restore { state: found.clone(), content: landed.kept.clone() };
    Some([
        Edit::new(from, PathState::absent(), link),
        Edit::new(path, landed.left.clone(), restore),
    ])
}

/// Whether a reversal removes what the task made only to hold things, which others may use now.
fn removes_a_holder(landed: &Landed, reversal: &Edit) -> bool {
    let made_a_holder = landed.left.is_folder() || matches!(landed.edit.action, Action::Append(_));
    made_a_holder && matches!(reversal.action, Action::Remove)
}

/// The workspace as a task found it, as nearly as can be told, in an overlay.
pub fn rewind(mut files: Overlay, store: &Store, edits: &Edits) -> Overlay {
    for landed in edits.standing().rev() {
        // A shell command may have removed the folder that the task wrote in.
        for folder in files.missing_parents(&landed.edit.path) {
            let _ = files.play(&Edit::new(&folder, PathState::absent(), Action::MakeFolder), store);
        }
        for reversal in reversed(landed) {
            let Ok(Fit::By { edits, .. }) = fit(&files, store, &reversal, OnConflict::Force) else {
                continue;
            };
            for edit in edits {
                // What cannot be turned back shows as a read that no longer matches.
                let _ = files.play(&edit, store);
            }
        }
    }
    files
}

/// What came of an undo.
#[derive(Default)]
pub struct Undone {
    /// Why each path that stays changed does.
    pub left: BTreeMap<WorkPath, String>,
    /// Where what was replaced by force is kept.
    pub replaced: Vec<(WorkPath, PathBuf)>,
    /// The edits at each path that wait for a later one to be taken back.
    waiting: BTreeMap<WorkPath, Vec<usize>>,
}

impl Undone {
    pub fn has_only_conflicts(&self) -> bool {
        self.left.values().all(|why| why.starts_with(CHANGED_SINCE))
    }

    /// The path at, above or beneath this one that stays changed.
    fn waits_for(&self, path: &WorkPath) -> Option<&WorkPath> {
        self.waiting.keys().find(|stays| stays.is_within(path) || path.is_within(stays))
    }
}

/// The edits of related tasks that are to be taken back.
pub struct Undo<'a> {
    /// Latest first.
    edits: Vec<(&'a Ledger, Landed)>,
    conflict: OnConflict,
}

impl<'a> Undo<'a> {
    /// `ledgers` come oldest first.
    pub fn of(ledgers: &[&'a Ledger], wanted: impl Fn(&Landed) -> bool) -> Self {
        let mut edits = Vec::new();
        for ledger in ledgers {
            let state = ledger.state();
            let standing = state.edits.standing().filter(|landed| wanted(landed));
            edits.extend(standing.map(|landed| (*ledger, landed.clone())));
        }
        // One task's own order holds even if the clock was set back.
        if ledgers.len() > 1 {
            edits.sort_by_key(|(_, landed)| landed.time);
        }
        edits.reverse();
        Self { edits, conflict: OnConflict::Stop }
    }

    pub fn on_conflict(self, conflict: OnConflict) -> Self {
        Self { conflict, ..self }
    }

    pub fn edits(&self) -> impl Iterator<Item = &Edit> {
        self.edits.iter().rev().map(|(_, landed)| &landed.edit)
    }

    /// What would come of it. Nothing is changed.
    pub fn try_out(&self) -> Undone {
        let Some((ledger, _)) = self.edits.first() else { return Undone::default() };
        self.go_through(&mut Overlay::new(ledger.tree().clone()), None)
    }

    /// Takes back all that it can.
    pub fn run(&self, why: Why) -> Undone {
        let Some((ledger, _)) = self.edits.first() else { return Undone::default() };
        let undone = self.go_through(&mut Overlay::new(ledger.tree().clone()), Some(why));
        for (ledger, _) in &self.edits {
            if !undone.left.is_empty() || !undone.replaced.is_empty() {
                ledger.store.outlive_the_run();
            }
            // An edit that is not recorded as undone is found to be so the next time.
            let _ = ledger.journal.flush();
        }
        undone
    }

    /// With no `why` it is a trial, and only `files` changes. Else `files` stays the real ones.
    fn go_through(&self, files: &mut Overlay, why: Option<Why>) -> Undone {
        let mut undone = Undone::default();
        for (index, (ledger, landed)) in self.edits.iter().enumerate() {
            let path = &landed.edit.path;
            if let Some(stays) = undone.waits_for(path).cloned() {
                undone.waiting.entry(stays.clone()).or_default().push(index);
                if stays == *path && self.is_as_it_was(files, &undone.waiting[path]) {
                    undone.left.remove(path);
                    for index in undone.waiting.remove(path).unwrap_or_default() {
                        self.record(index, why);
                    }
                }
                continue;
            }
            let reversal =
                Reversal { ledger, landed, conflict: self.conflict, is_real: why.is_some() };
            match reversal.make(files, &mut undone) {
                Ok(()) => self.record(index, why),
                Err(reason) => {
                    undone.left.insert(path.clone(), reason + &where_kept(ledger, landed));
                    undone.waiting.insert(path.clone(), vec![index]);
                    if let Action::Move { from, .. } = &landed.edit.action {
                        undone.waiting.entry(from.clone()).or_default().push(index);
                    }
                }
            }
        }
        undone
    }

    /// Whether someone has already put a path back to what the earliest of these edits found.
    fn is_as_it_was(&self, files: &Overlay, waiting: &[usize]) -> bool {
        let edits: Vec<&Edit> = waiting.iter().map(|index| &self.edits[*index].1.edit).collect();
        let Some(earliest) = edits.last() else { return false };
        let is_plain = |edit: &&Edit| edit.source().is_none() && edit.path == earliest.path;
        let is_known = earliest.found.kind != PathKind::File(None);
        let is_back = files.state(&earliest.path).is_ok_and(|now| now.matches(&earliest.found));
        edits.iter().all(is_plain) && is_known && is_back
    }

    fn record(&self, index: usize, why: Option<Why>) {
        let (ledger, landed) = &self.edits[index];
        let record = match why {
            None => return,
            Some(Why::PutBack) => Record::PutBack(landed.number),
            Some(Why::Undo) => Record::Undone(landed.number),
        };
        let _ = ledger.record(&mut ledger.state(), &record);
    }
}

fn where_kept(ledger: &Ledger, landed: &Landed) -> String {
    match landed.kept.as_ref().map(|kept| ledger.store.path(kept)) {
        Some(copy) if copy.exists() => format!("; what it held before is in {}", copy.display()),
        _ => String::new(),
    }
}

/// Taking back one edit.
struct Reversal<'a> {
    ledger: &'a Ledger,
    landed: &'a Landed,
    conflict: OnConflict,
    is_real: bool,
}

impl Reversal<'_> {
    /// Gives why not, if it cannot.
    fn make(&self, files: &mut Overlay, undone: &mut Undone) -> Result<(), String> {
        let tree = self.ledger.tree();
        // A folder gets its time back unless something else has been done in it since.
        let mut folders = self.landed.folders.clone();
        folders.retain(|folder| self.is_real && time_of(tree, &folder.path) == Some(folder.after));
        let mut reversals = reversed(self.landed);
        let mut second_name = None;
        // Not every file system has links.
        if let Some([link, restore]) = reversed_with_no_gap(self.landed)
            && self.make_one(files, &link, undone).is_ok()
        {
            reversals = vec![restore];
            // A trial has made no real name to take away again.
            if self.is_real {
                second_name = Some(link.path);
            }
        }
        for reversal in reversals {
            let mut made = self.make_one(files, &reversal, undone);
            for _ in 1..MOST_TRIES {
                if matches!(made, Err(Fault::Halt(Halt::Conflict(_)))) {
                    made = self.make_one(files, &reversal, undone);
                }
            }
            let inode_at = |path| tree.metadata(path).map(|found| found.inode);
            if made.is_err()
                && let Some(name) = &second_name
                && inode_at(name) == inode_at(&reversal.path)
            {
                let _ = tree.remove_file(name);
            }
            match made {
                Ok(()) => {}
                Err(Fault::Os(Errno::NOTEMPTY)) if removes_a_holder(self.landed, &reversal) => {}
                Err(Fault::Halt(Halt::Conflict(_))) => return Err(CHANGED_SINCE.into()),
                Err(Fault::Halt(Halt::Broken(error))) => return Err(error.to_string()),
                Err(fault) => return Err(fault.to_string()),
            }
        }
        for folder in folders {
            let _ = tree.set_times(&folder.path, &timestamps(None, Some(folder.before)));
        }
        // A second name for the file would make later runs take it for a shared one.
        if self.is_real
            && let Some(kept) = &self.landed.kept
        {
            self.ledger.store.remove(kept);
        }
        Ok(())
    }

    fn make_one(
        &self,
        files: &mut Overlay,
        reversal: &Edit,
        undone: &mut Undone,
    ) -> Result<(), Fault> {
        let store = &self.ledger.store;
        // A later time is someone else's, and may be all that shows their change to a large file.
        if matches!(reversal.action, Action::SetTimes { .. })
            && files.state(&reversal.path)?.modified != reversal.found.modified
        {
            return Ok(());
        }
        let is_holder = removes_a_holder(self.landed, reversal);
        let conflict = if is_holder { OnConflict::Stop } else { self.conflict };
        let (edits, is_forced) = match fit(files, store, reversal, conflict)? {
            Fit::AlreadySo => return Ok(()),
            Fit::Conflict if is_holder => return Ok(()),
            Fit::Conflict => return Err(Fault::failed(CHANGED_SINCE)),
            Fit::By { edits, is_forced } => (edits, is_forced),
        };
        if let Action::Restore { state, content } = &reversal.action
            && state.is_file()
        {
            let copy = store.path(content.as_deref().unwrap_or_default());
            check_kept(&copy, state, self.conflict).map_err(Fault::broken)?;
        }
        for mut edit in edits {
            if !self.is_real {
                files.play(&edit, store)?;
                continue;
            }
            self.keep_a_later_mode(&mut edit, is_forced);
            self.perform(&edit, is_forced, undone)?;
        }
        Ok(())
    }

    /// Someone who has made the file private since does not want that undone.
    fn keep_a_later_mode(&self, edit: &mut Edit, is_forced: bool) {
        let left = &self.landed.left;
        if let Action::Restore { state, .. } = &mut edit.action
            && !is_forced
            && edit.found.is_file()
            && left.owner.is_some()
            && edit.found.mode != left.mode
        {
            state.mode = edit.found.mode;
        }
    }

    fn perform(&self, edit: &Edit, is_forced: bool, undone: &mut Undone) -> Result<(), Fault> {
        let Ledger { store, .. } = self.ledger;
        let tree = self.ledger.tree();
        // The task's own file is kept where that is free, for a writer who opened it just now.
        let is_cheap = edit.found.links == 1 && is_wholly_digested(edit.found.size);
        let mut kept = None;
        if matches!(edit.action, Action::Cut { .. }) || (edit.displaces_a_file() && is_forced) {
            kept = Some(store.new_name(Shelf::Before).map_err(Fault::broken)?);
        } else if edit.displaces_a_file() && is_cheap {
            kept = store.new_name(Shelf::After).ok();
        }
        let beside = beside(&edit.path, store, self.landed);
        // An undo that was killed may have left this.
        let _ = tree.remove_file(&beside);
        let landing = Landing {
            tree,
            store,
            edit,
            beside,
            kept: kept.as_deref(),
            must_keep: is_forced,
            budget: None,
            is_half_made: Cell::new(false),
        };
        let performed = landing.perform();
        // A log that two have written in turns would else get a copy of its end for each line.
        let is_a_plain_cut = matches!(edit.action, Action::Cut { .. }) && !is_forced;
        if is_a_plain_cut
            && !landing.is_half_made.get()
            && let Some(kept) = landing.kept
        {
            store.remove(kept);
        }
        performed?;
        if is_forced && let Some(kept) = landing.kept {
            undone.replaced.push((edit.path.clone(), store.path(kept)));
        }
        Ok(())
    }
}

/// Refuses a kept file that no longer holds what was put there.
fn check_kept(copy: &Path, state: &PathState, conflict: OnConflict) -> Result<()> {
    let file = std::fs::File::open(copy).map_err(Error::io("read its earlier content in", copy))?;
    let kept = Content::whole(file);
    let metadata = kept.metadata().map_err(Error::io("read", copy))?;
    // A file that had other names is still in use under those.
    if state.links > 1 && metadata.inode == state.inode {
        return Ok(());
    }
    let digest = digest_as_of(&kept, state.modified.into()).map_err(Error::io("read", copy))?;
    // Only the start of a large file is in its digest, so its time stands for the rest.
    let time_counts = !is_wholly_digested(state.size) && state.owner.is_some();
    let has_other_time = time_counts && metadata.modified != i128::from(state.modified);
    let is_whole = metadata.as_state(PathKind::File(Some(digest))).matches(state);
    if !is_whole || (has_other_time && conflict == OnConflict::Stop) {
        return Err(Error::invalid("the kept copy has itself been changed"));
    }
    Ok(())
}
