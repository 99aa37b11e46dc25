//! Every effect that a guest can have on the workspace. Each takes a token from the gate.

use super::open_files::OpenFiles;
use super::run::Changes;
use crate::capabilities::files::drafts::check;
use crate::capabilities::files::workspace::{Content, Metadata};
use crate::gate::budget::Budget;
use crate::gate::fault::Fault;
use crate::gate::paths::{Lookup, Peek, Visit};
use crate::gate::{Gate, Permit};
use crate::rules::edit::{Action, Edit};
use crate::rules::entry::Entry;
use crate::rules::path::WorkPath;
use crate::rules::path_state::{PathKind, PathState};
use rustix::fs::{FileType, OFlags};
use rustix::io::Errno;
use std::sync::Arc;

const SPARE_NAME: &str = ".subharness-renaming";

/// The workspace as one task's guests see it.
#[derive(Clone)]
pub struct View(Arc<Changes>);

/// A change that is over once it is made.
pub enum Request<'a> {
    /// With its mode, if that is not the usual one.
    MakeFolder(Option<u32>),
    RemoveFile,
    RemoveFolder,
    SetTimes(Option<i64>, Option<i64>),
    SetMode(u32),
    Symlink(&'a str),
    LinkFrom(&'a WorkPath),
    /// With all that is in a folder that moves, by its path before the move.
    MoveFrom(&'a WorkPath, &'a [WorkPath]),
    /// One that a command made in its own copy of the files.
    Made(&'a Edit),
}

pub enum Reading {
    /// With its metadata when it was opened.
    Content(Content, Metadata),
    /// The guest also has it open for writing.
    Shared(FileHandle),
}

/// One open of a file that is being written. Dropping the last writer's makes the edit.
pub struct FileHandle {
    changes: Arc<Changes>,
    budget: Arc<Budget>,
    id: u64,
    is_writer: bool,
}

impl Drop for FileHandle {
    fn drop(&mut self) {
        self.changes.open().close(self.id, self.is_writer, &self.budget);
    }
}

impl FileHandle {
    pub fn metadata(&self) -> Result<Metadata, Errno> {
        self.changes.open().metadata(self.id)
    }

    pub fn read_at(&self, offset: u64, most: u64) -> Result<Vec<u8>, Fault> {
        self.changes.open().read_at(self.id, offset, most)
    }

    /// Writes at an offset, or with `None` at the end.
    pub fn write(&self, bytes: &[u8], offset: Option<u64>) -> Result<(), Fault> {
        let mut open = self.changes.open();
        match offset {
            Some(offset) => open.write_at(self.id, bytes, offset, &self.budget),
            None => open.append(self.id, bytes, &self.budget),
        }
    }

    pub fn set_size(&self, size: u64) -> Result<(), Fault> {
        self.changes.open().set_size(self.id, size, &self.budget)
    }

    pub fn set_times(&self, accessed: Option<i64>, modified: Option<i64>) -> Result<(), Errno> {
        self.changes.open().get(self.id)?.times = Some((accessed, modified));
        Ok(())
    }

    pub fn set_mode(&self, mode: u32) -> Result<(), Errno> {
        self.changes.open().get(self.id)?.mode = Some(mode);
        Ok(())
    }
}

fn may_change(gate: &Gate, path: &WorkPath) -> bool {
    gate.whitelist().covers(&Entry::Write(path.clone()))
}

impl View {
    pub fn new(changes: Arc<Changes>) -> Self {
        Self(changes)
    }

    pub fn changes(&self) -> &Arc<Changes> {
        &self.0
    }

    fn handle(&self, gate: &Gate, id: u64, is_writer: bool) -> FileHandle {
        FileHandle { changes: self.0.clone(), budget: gate.budget().clone(), id, is_writer }
    }

    fn look(&self, path: &WorkPath) -> Result<Metadata, Errno> {
        let mut open = self.0.open();
        match open.id_at(path) {
            Some(id) => open.metadata(id),
            None => open.route.files().metadata(path),
        }
    }

    pub fn peek(&self, _: &Peek, path: &WorkPath) -> Option<Metadata> {
        self.look(path).ok()
    }

    /// `peeked` is what resolving the path has just found there.
    pub fn metadata(
        &self,
        _: &Permit,
        gate: &Gate,
        path: &WorkPath,
        peeked: Option<Metadata>,
    ) -> Result<Metadata, Errno> {
        let found = peeked.map_or_else(|| self.look(path), Ok);
        let mut open = self.0.open();
        if found == Err(Errno::NOENT) && may_change(gate, path) {
            open.seen.remember(path, PathState::absent());
        } else {
            open.seen.forget_if_missing(path);
        }
        found
    }

    fn names(&self, folder: &WorkPath, visit: &mut Visit<'_>) -> Result<(), Errno> {
        let open = self.0.open();
        let files = open.route.files();
        let mut new = open.all_in(folder);
        new.retain(|(path, _)| files.metadata(path).is_err());
        drop(open);
        files.list(folder, visit)?;
        for (path, id) in new {
            visit(path.name(), FileType::RegularFile, id)?;
        }
        Ok(())
    }

    pub fn list(&self, _: &Permit, path: &WorkPath, visit: &mut Visit<'_>) -> Result<(), Errno> {
        self.names(path, &mut |name, kind, id| {
            // The guest now knows that it is there.
            self.0.open().seen.forget_if_missing(&path.child(name));
            visit(name, kind, id)
        })
    }

    pub fn read_link(&self, _: &Permit, path: &WorkPath) -> Result<String, Errno> {
        self.0.files().read_link(path)
    }

    /// Gives the file, and its digest if the gate needs one.
    pub fn open_to_read(
        &self,
        _: &Permit,
        gate: &Gate,
        path: &WorkPath,
    ) -> Result<(Reading, Option<String>), Fault> {
        let mut open = self.0.open();
        if let Some(id) = open.id_at(path) {
            let digest = open.digest(id)?;
            open.get(id)?.handles += 1;
            return Ok((Reading::Shared(self.handle(gate, id, false)), Some(digest)));
        }
        let may_change = may_change(gate, path);
        let (content, metadata) = match open.route.files().open_with_metadata(path) {
            Err(Errno::NOENT) if may_change => {
                open.seen.remember(path, PathState::absent());
                return Err(Errno::NOENT.into());
            }
            opened => opened?,
        };
        let mut digest = None;
        if may_change {
            let state = content.state()?;
            if let PathKind::File(known) = &state.kind {
                digest = known.clone();
            }
            open.seen.remember(path, state);
        }
        if digest.is_none() && gate.needs_digests() {
            digest = Some(content.digest_given(&metadata)?);
        }
        Ok((Reading::Content(content, metadata), digest))
    }

    /// `how` holds any of `CREATE`, `EXCL` and `TRUNC`.
    pub fn open_to_write(
        &self,
        _: &Permit,
        gate: &Gate,
        path: &WorkPath,
        how: OFlags,
        new_mode: Option<u32>,
    ) -> Result<FileHandle, Fault> {
        self.0.count(path, gate.budget())?;
        let mut open = self.0.open();
        if how.contains(OFlags::CREATE) {
            self.make_scope_folders(&mut open, gate, path)?;
        }
        let id = open.open(path, how, new_mode, gate.budget())?;
        Ok(self.handle(gate, id, true))
    }

    pub fn edit(
        &self,
        _: &Permit,
        gate: &Gate,
        path: &WorkPath,
        request: &Request<'_>,
    ) -> Result<(), Fault> {
        let budget = gate.budget();
        // Scripts ask for their folder whether or not it is there, and that changes nothing.
        if matches!(request, Request::MakeFolder(_)) && self.0.files().metadata(path).is_ok() {
            return Err(Errno::EXIST.into());
        }
        self.0.count(path, budget)?;
        let open = &mut *self.0.open();
        let open_here = open.id_at(path);
        let action = match (request, open_here) {
            (Request::SetTimes(accessed, modified), Some(id)) => {
                open.get(id)?.times = Some((*accessed, *modified));
                return Ok(());
            }
            (Request::SetMode(mode), Some(id)) => {
                open.get(id)?.mode = Some(*mode);
                return Ok(());
            }
            (&Request::SetTimes(accessed, modified), None) => {
                return open.set(path, Action::SetTimes { accessed, modified }, budget);
            }
            (Request::SetMode(mode), None) => return set_mode(open, path, *mode, budget),
            (Request::RemoveFile, _) => return remove_file(open, path, budget),
            (Request::RemoveFolder, _) if !open.route.files().metadata(path)?.is_folder() => {
                return Err(Errno::NOTDIR.into());
            }
            (Request::RemoveFolder, _) => Action::Remove,
            (Request::MakeFolder(_), _) => Action::MakeFolder,
            (Request::Symlink(target), _) => Action::Symlink { target: (*target).to_owned() },
            (Request::LinkFrom(from), _) => {
                open.seen.forget(from);
                let linked = existing(open, from)?;
                Action::Link { from: (*from).clone(), linked }
            }
            (Request::MoveFrom(from, inside), _) => {
                return self.rename(open, gate, from, path, inside);
            }
            (Request::Made(edit), _) => {
                self.make_scope_folders(open, gate, path)?;
                open.seen.forget(path);
                open.route.take((*edit).clone(), budget)?;
                return Ok(());
            }
        };
        if !matches!(action, Action::Remove) {
            self.make_scope_folders(open, gate, path)?;
        }
        check(&open.route.files(), path, &action)?;
        let found = open.route.files().state(path)?;
        open.route.take(Edit::new(path, found, action), budget)?;
        open.seen.forget(path);
        if let Request::MakeFolder(Some(mode)) = request {
            set_mode(open, path, *mode, budget)?;
        }
        Ok(())
    }

    fn rename(
        &self,
        open: &mut OpenFiles,
        gate: &Gate,
        from: &WorkPath,
        to: &WorkPath,
        beneath: &[WorkPath],
    ) -> Result<(), Fault> {
        let budget = gate.budget();
        let moved = existing(open, from)?;
        let files = open.route.files();
        let identity = |path| files.metadata(path).map(|found| found.id());
        if from.name() != to.name() && files.is_same_path(from, to) {
            drop(files);
            return self.respell(open, gate, from, to, beneath);
        }
        // As in POSIX, a move between two names of one file does nothing.
        if identity(from) == identity(to) {
            return Ok(());
        }
        self.0.count(from, budget)?;
        let mut inside = Vec::new();
        for path in beneath {
            self.0.count(path, budget)?;
            if !files.metadata(path).is_ok_and(|found| found.is_folder()) {
                inside.extend(path.below(from).map(str::to_owned));
            }
        }
        let mut seen = None;
        if open.seen.get(from).is_some_and(PathState::is_file) {
            seen = Some(open.seen.outdated(&files, from, &moved).unwrap_or(moved.clone()));
        }
        drop(files);
        self.make_scope_folders(open, gate, to)?;
        let action = Action::Move { from: from.clone(), moved, inside };
        check(&open.route.files(), to, &action)?;
        if let Some(id) = open.id_at(to) {
            open.detach(id)?;
        }
        open.route.take(Edit::new(to, open.expected(to)?, action), budget)?;
        open.seen.forget(from);
        open.seen.forget(to);
        if let Some(seen) = seen {
            open.seen.remember(to, seen);
        }
        open.follow_move(from, to);
        Ok(())
    }

    /// Gives a name another spelling, in a folder that ignores case. It goes by way of a spare name,
    /// since every edit takes its two paths for two places.
    fn respell(
        &self,
        open: &mut OpenFiles,
        gate: &Gate,
        from: &WorkPath,
        to: &WorkPath,
        beneath: &[WorkPath],
    ) -> Result<(), Fault> {
        let spare = from.parent().unwrap_or_default().child(SPARE_NAME);
        if open.id_at(&spare).is_some() || open.route.files().metadata(&spare).is_ok() {
            return Err(Errno::BUSY.into());
        }
        // The limit on files must not end the run between the two moves.
        let mut beneath_spare = Vec::new();
        self.0.count(&spare, gate.budget())?;
        for path in beneath {
            let moved = spare.child(path.below(from).unwrap_or_default());
            self.0.count(&moved, gate.budget())?;
            beneath_spare.push(moved);
        }
        self.rename(open, gate, from, &spare, beneath)?;
        self.rename(open, gate, &spare, to, &beneath_spare)
    }

    /// Makes the missing `write:` folders above a new path, unless more than those are missing.
    fn make_scope_folders(
        &self,
        open: &mut OpenFiles,
        gate: &Gate,
        path: &WorkPath,
    ) -> Result<(), Fault> {
        let missing = open.route.files().missing_parents(path);
        if !missing.iter().all(|folder| gate.whitelist().leads_to_write_scope(folder)) {
            return Ok(());
        }
        for folder in missing {
            self.0.count(&folder, gate.budget())?;
            open.seen.forget(&folder);
            open.route
                .take(Edit::new(&folder, PathState::absent(), Action::MakeFolder), gate.budget())?;
        }
        Ok(())
    }
}

fn existing(open: &OpenFiles, path: &WorkPath) -> Result<PathState, Fault> {
    let files = open.route.files();
    files.metadata(path)?;
    Ok(files.state(path)?)
}

/// A guest sets only the nine plain bits. A folder keeps its others, and a file loses them.
fn set_mode(
    open: &mut OpenFiles,
    path: &WorkPath,
    mode: u32,
    budget: &Budget,
) -> Result<(), Fault> {
    let now = open.route.files().metadata(path)?;
    let mode = if now.is_folder() { mode | (now.mode & !0o777) } else { mode };
    if mode == now.mode {
        return Ok(());
    }
    open.set(path, Action::SetMode(mode), budget)
}

fn remove_file(open: &mut OpenFiles, path: &WorkPath, budget: &Budget) -> Result<(), Fault> {
    let there = open.route.files().metadata(path);
    if let Some(id) = open.id_at(path) {
        open.detach(id)?;
        if there.is_err() {
            return Ok(());
        }
    }
    if there?.is_folder() {
        return Err(Errno::ISDIR.into());
    }
    // That a file was once missing says nothing about the one that the guest now asks to remove.
    open.seen.forget_if_missing(path);
    open.route.take(Edit::new(path, open.expected(path)?, Action::Remove), budget)?;
    open.seen.forget(path);
    Ok(())
}

impl Lookup for View {
    fn kind(&self, _: &Peek, path: &WorkPath) -> Result<FileType, Errno> {
        Ok(self.look(path)?.kind)
    }

    fn link_target(&self, _: &Peek, path: &WorkPath) -> Result<String, Errno> {
        self.0.files().read_link(path)
    }

    fn names_in(&self, _: &Peek, path: &WorkPath, visit: &mut Visit<'_>) -> Result<(), Errno> {
        self.names(path, visit)
    }

    fn is_plainly_linkless(&self, _: &Peek, path: &WorkPath) -> bool {
        self.0.files().is_plainly_linkless(path)
    }
}
