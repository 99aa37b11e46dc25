//! Holding an edit against the files as they are now. Apply and undo both decide by this.

use super::overlay::Overlay;
use crate::capabilities::files::workspace::{Content, Store};
use crate::rules::edit::{Action, Edit, is_wholly_digested};
use crate::rules::path_state::{PathKind, PathState};
use std::io;

#[derive(Clone, Copy, PartialEq)]
pub enum OnConflict {
    Stop,
    /// Goes ahead, and keeps what that replaces.
    Force,
}

pub enum Fit {
    /// The files already are as the edit would leave them.
    AlreadySo,
    /// Someone else has changed what it would touch.
    Conflict,
    /// These edits make it, each with what is really there. The edit itself is the last.
    By { edits: Vec<Edit>, is_forced: bool },
}

pub fn fit(files: &Overlay, store: &Store, edit: &Edit, conflict: OnConflict) -> io::Result<Fit> {
    let now = state_for(files, edit)?;
    let mut source = PathState::absent();
    if let Some((from, _)) = edit.source() {
        source = files.state(from)?;
    }
    if is_already_so(edit, &now, &source) {
        return Ok(Fit::AlreadySo);
    }
    let missing = files.missing_parents(&edit.path);
    // What is put back is wanted, even if someone has since removed the empty folder for it.
    let has_a_place = missing.is_empty() || matches!(edit.action, Action::Restore { .. });
    let is_forced = !has_a_place || !is_as_found(files, store, edit, &now, &source)?;
    if is_forced && conflict == OnConflict::Stop {
        return Ok(Fit::Conflict);
    }

    let mut edits = Vec::new();
    for folder in missing {
        edits.push(Edit::new(&folder, PathState::absent(), Action::MakeFolder));
    }
    let mut fitted = Edit { found: now.clone(), ..edit.clone() };
    match &mut fitted.action {
        Action::Move { .. } | Action::Link { .. } if source.is_absent() => {
            return Ok(Fit::Conflict);
        }
        Action::Move { moved: state, .. } | Action::Link { linked: state, .. } => *state = source,
        Action::SetMode(_) | Action::SetTimes { .. } if is_forced => return Ok(Fit::AlreadySo),
        Action::Cut { at, .. } if is_forced && (!now.is_file() || now.size <= *at) => {
            return Ok(Fit::AlreadySo);
        }
        // The bytes cannot be told from the rest any more, so the file ends where it did.
        Action::Cut { at, bytes, .. } if is_forced => bytes.length = now.size - *at,
        _ => {}
    }
    if is_in_the_way(&fitted) {
        edits.push(Edit::new(&edit.path, now, Action::Remove));
        fitted.found = PathState::absent();
    }
    edits.push(fitted);
    Ok(Fit::By { edits, is_forced })
}

/// An append rests on no digest, and a log would else be read again for each of its lines.
fn state_for(files: &Overlay, edit: &Edit) -> io::Result<PathState> {
    if matches!(edit.action, Action::Append(_) | Action::Cut { .. })
        && let Ok(metadata) = files.metadata(&edit.path)
        && metadata.kind.is_file()
    {
        return Ok(metadata.as_state(PathKind::File(None)));
    }
    files.state(&edit.path)
}

fn is_already_so(edit: &Edit, now: &PathState, source: &PathState) -> bool {
    match &edit.action {
        Action::MakeFolder => now.is_folder(),
        Action::Remove => now.is_absent(),
        Action::Restore { state, .. } => now.matches(state) && !now.matches(&edit.found),
        Action::Move { moved, .. } => {
            now.matches(moved) && !now.matches(&edit.found) && !source.matches(moved)
        }
        Action::Link { linked, .. } => {
            now.matches(linked) && (now.inode == source.inode || !source.matches(linked))
        }
        Action::Cut { at, bytes, .. } => now.is_absent() || now.size == *at || bytes.length == 0,
        _ => false,
    }
}

fn is_as_found(
    files: &Overlay,
    store: &Store,
    edit: &Edit,
    now: &PathState,
    source: &PathState,
) -> io::Result<bool> {
    let found = &edit.found;
    Ok(match &edit.action {
        // Appending loses nothing that others have appended meanwhile.
        Action::Append(_) if now.is_file() => !found.is_unknown() && now.size >= found.size,
        Action::Cut { at, bytes, .. } if now.is_file() => {
            let appended = Content::whole(store.open(&bytes.content).map_err(io::Error::other)?);
            files.open(&edit.path)?.holds(*at, &appended, bytes.offset, bytes.length)?
        }
        Action::Cut { .. } => false,
        // A new time would hide a change to a large file that has kept its size.
        Action::SetTimes { .. } if now.size == found.size && !is_wholly_digested(now.size) => {
            now.matches(found)
        }
        Action::SetMode(_) | Action::SetTimes { .. } if now.is_file() => found.is_file(),
        Action::Move { moved: state, .. } | Action::Link { linked: state, .. } => {
            now.matches(found) && source.matches(state)
        }
        _ => now.matches(found),
    })
}

/// Whether what an edit found is of a kind that the edit cannot itself replace.
fn is_in_the_way(edit: &Edit) -> bool {
    let found = &edit.found;
    if found.is_absent() {
        return false;
    }
    match &edit.action {
        Action::MakeFolder | Action::Symlink { .. } | Action::Link { .. } => true,
        Action::Write { .. } | Action::Append(_) => !found.is_file(),
        Action::Restore { state, .. } => !(state.is_file() && found.is_file()),
        Action::Move { moved, .. } => moved.is_folder() != found.is_folder(),
        Action::Remove | Action::Cut { .. } | Action::SetMode(_) | Action::SetTimes { .. } => false,
    }
}
