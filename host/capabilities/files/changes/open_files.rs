//! The files that a guest has open for writing.

use super::route::{Route, Way};
use super::seen::Seen;
use super::staged::Staged;
use crate::capabilities::files::drafts::check_is_file;
use crate::capabilities::files::landing::{Undo, Why};
use crate::capabilities::files::workspace::{Content, Metadata};
use crate::gate::budget::Budget;
use crate::gate::fault::Fault;
use crate::gate::paths::FileId;
use crate::rules::edit::{Action, Edit};
use crate::rules::error::Error;
use crate::rules::limits::Limit;
use crate::rules::outcome::Halt;
use crate::rules::path::WorkPath;
use crate::rules::path_state::PathState;
use rustix::fs::OFlags;
use rustix::io::Errno;
use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

/// Past this many open files, new content goes straight to the store.
const MOST_IN_MEMORY: usize = 64;
/// For files that have not landed. It is far from the numbers that file systems and drafts give
/// out, also in the 53 bits that JavaScript keeps.
const FIRST_INODE: u64 = (1 << 61) + (1 << 51);

/// All of a guest's handles to one path share this.
pub(super) struct Writing {
    /// `None` once the file has been removed or replaced, or its last writer has gone.
    path: Option<WorkPath>,
    pub handles: usize,
    pub writers: usize,
    /// The file as it is in the workspace or the draft. It is opened when it is needed.
    current: Option<Content>,
    /// Its size and time when it was last read.
    read_at: Option<(u64, i128)>,
    /// `None` until the guest changes it, so that opening a file is no change.
    staged: Option<Staged>,
    /// Who the file is while it is staged.
    pub identity: Metadata,
    pub mode: Option<u32>,
    pub times: Option<(Option<i64>, Option<i64>)>,
    /// It was put there empty, so that its name was taken, and nothing more has landed.
    holds_its_place: bool,
    /// The ledger's numbers for what landed of a rewrite before the guest had finished it.
    landed_early: Vec<usize>,
}

pub(super) struct OpenFiles {
    pub route: Route,
    pub writing: HashMap<u64, Writing>,
    /// By each path's key.
    by_path: BTreeMap<WorkPath, u64>,
    last_id: u64,
    pub seen: Seen,
}

impl OpenFiles {
    pub fn new(route: Route) -> Self {
        let seen = Seen::new(route.ledger.workspace.real.clone());
        Self { route, writing: HashMap::new(), by_path: BTreeMap::new(), last_id: 0, seen }
    }

    fn key<'a>(&self, path: &'a WorkPath) -> Cow<'a, WorkPath> {
        self.route.ledger.workspace.real.key(path)
    }

    pub fn id_at(&self, path: &WorkPath) -> Option<u64> {
        self.by_path.get(&self.key(path)).copied()
    }

    /// The open files that are directly in a folder.
    pub fn all_in(&self, folder: &WorkPath) -> Vec<(WorkPath, FileId)> {
        let folder = self.key(folder);
        let mut inside = Vec::new();
        for (key, id) in &self.by_path {
            let writing = &self.writing[id];
            if key.parent().as_ref() == Some(&*folder)
                && let Some(path) = &writing.path
            {
                inside.push((path.clone(), writing.identity.id()));
            }
        }
        inside
    }

    pub fn get(&mut self, id: u64) -> Result<&mut Writing, Errno> {
        self.writing.get_mut(&id).ok_or(Errno::BADF)
    }

    /// What a change to a path takes to be there.
    pub fn expected(&self, path: &WorkPath) -> Result<PathState, Fault> {
        let files = self.route.files();
        let now = files.state(path)?;
        Ok(self.seen.outdated(&files, path, &now).unwrap_or(now))
    }

    /// For just before an open file's bytes change.
    fn forget_other_names(&mut self, id: u64) -> Result<(), Errno> {
        let Metadata { links, inode, .. } = self.get(id)?.identity;
        if links > 1 {
            self.seen.forget_names_of(inode);
        }
        Ok(())
    }

    /// `how` holds any of `CREATE`, `EXCL` and `TRUNC`. Only a new file gets `new_mode`.
    pub fn open(
        &mut self,
        path: &WorkPath,
        how: OFlags,
        new_mode: Option<u32>,
        budget: &Budget,
    ) -> Result<u64, Fault> {
        let must_be_new = how.contains(OFlags::CREATE | OFlags::EXCL);
        let id = match self.id_at(path) {
            Some(_) if must_be_new => return Err(Errno::EXIST.into()),
            Some(id) => id,
            None => self.begin(path, how, new_mode, budget)?,
        };
        let writing = self.get(id)?;
        writing.handles += 1;
        writing.writers += 1;
        if how.contains(OFlags::TRUNC)
            && !must_be_new
            && let Err(fault) = self.set_size(id, 0, budget)
        {
            self.abandon(id, budget);
            self.writing.remove(&id);
            return Err(fault);
        }
        Ok(id)
    }

    fn begin(
        &mut self,
        path: &WorkPath,
        how: OFlags,
        new_mode: Option<u32>,
        budget: &Budget,
    ) -> Result<u64, Fault> {
        self.last_id += 1;
        let id = self.last_id;
        let files = self.route.files();
        let mut staged = None;
        let identity = match files.metadata(path) {
            Ok(_) if how.contains(OFlags::CREATE | OFlags::EXCL) => return Err(Errno::EXIST.into()),
            Ok(metadata) => {
                check_is_file(&metadata)?;
                files.check_writable(path)?;
                metadata
            }
            Err(Errno::NOENT) if how.contains(OFlags::CREATE) => {
                let folder = path.parent().unwrap_or_default();
                let device = files.metadata(&folder)?.device;
                files.check_writable(&folder)?;
                let new = staged.insert(self.new_staged(PathState::absent())?);
                new.is_only_made = true;
                Metadata::of_new_file(device, FIRST_INODE + id)
            }
            Err(errno) => return Err(errno.into()),
        };
        drop(files);
        let writing = Writing {
            path: Some(path.clone()),
            handles: 0,
            writers: 0,
            current: None,
            read_at: None,
            mode: if staged.is_some() { new_mode } else { None },
            staged,
            identity,
            times: None,
            holds_its_place: false,
            landed_early: Vec::new(),
        };
        self.writing.insert(id, writing);
        self.by_path.insert(self.key(path).into_owned(), id);
        if how.contains(OFlags::CREATE | OFlags::EXCL) {
            self.take_the_name(id, path, budget)?;
        }
        Ok(id)
    }

    /// A file that must be new may be a lock, which others have to see at once.
    fn take_the_name(&mut self, id: u64, path: &WorkPath, budget: &Budget) -> Result<(), Fault> {
        let staged = self.get(id)?.staged.take().ok_or(Errno::BADF)?;
        let mode = self.get(id)?.mode.take();
        let edit = self.write_edit(path, staged, mode)?;
        match self.route.take_if_free(edit, budget) {
            Ok(left) => self.seen.remember(path, left),
            Err(fault) => {
                self.by_path.remove(&self.key(path));
                self.writing.remove(&id);
                return Err(fault);
            }
        }
        self.get(id)?.holds_its_place = true;
        Ok(())
    }

    fn new_staged(&self, found: PathState) -> Result<Staged, Fault> {
        let mut staged = Staged::empty(found);
        if self.writing.len() > MOST_IN_MEMORY {
            staged.move_to(self.route.store())?;
        }
        Ok(staged)
    }

    fn current(&mut self, id: u64) -> Result<&Content, Errno> {
        let writing = self.writing.get_mut(&id).ok_or(Errno::BADF)?;
        if writing.current.is_none() {
            let path = writing.path.as_ref().ok_or(Errno::BADF)?;
            writing.current = Some(self.route.files().open(path)?);
        }
        writing.current.as_ref().ok_or(Errno::BADF)
    }

    pub fn digest(&mut self, id: u64) -> Result<String, Fault> {
        match &self.get(id)?.staged {
            Some(staged) => Ok(staged.digest()?),
            None => Ok(self.current(id)?.digest()?),
        }
    }

    pub fn metadata(&mut self, id: u64) -> Result<Metadata, Errno> {
        let writing = self.get(id)?;
        let mode = writing.mode;
        let modified = writing.times.and_then(|(_, modified)| modified);
        let mut metadata = match &writing.staged {
            Some(staged) => staged.metadata(writing.identity)?,
            None => self.current(id)?.metadata()?,
        };
        metadata.mode = mode.unwrap_or(metadata.mode);
        metadata.modified = modified.map_or(metadata.modified, i128::from);
        Ok(metadata)
    }

    pub fn read_at(&mut self, id: u64, offset: u64, most: u64) -> Result<Vec<u8>, Fault> {
        if let Some(staged) = &self.get(id)?.staged {
            return Ok(staged.read_at(offset, most)?);
        }
        let current = self.current(id)?;
        let metadata = current.metadata()?;
        let bytes = current.read_at(offset, most)?;
        self.get(id)?.read_at = Some((metadata.size, metadata.modified));
        Ok(bytes)
    }

    /// Gives the file a private copy, of its first `length` bytes at most.
    fn stage(&mut self, id: u64, length: u64, budget: &Budget) -> Result<&mut Staged, Fault> {
        if self.get(id)?.staged.is_none() {
            let path = self.get(id)?.path.clone();
            if let Some(path) = &path {
                self.route.end_append(path)?;
            }
            let staged = match path {
                Some(path) if length == 0 && self.get(id)?.read_at.is_none() => {
                    self.new_staged(self.expected(&path)?)?
                }
                _ => self.copy_of_current(id, length, budget)?,
            };
            let writing = self.get(id)?;
            writing.staged = Some(staged);
            writing.current = None;
            writing.read_at = None;
        }
        let writing = self.get(id)?;
        writing.times = None;
        let staged = writing.staged.as_mut().ok_or(Errno::BADF)?;
        staged.is_only_made = false;
        Ok(staged)
    }

    fn copy_of_current(&mut self, id: u64, length: u64, budget: &Budget) -> Result<Staged, Fault> {
        let mut staged = self.new_staged(PathState::unknown())?;
        let read_at = self.get(id)?.read_at;
        let store = self.route.store().clone();
        let current = self.current(id)?;
        let metadata = current.metadata()?;
        // If it has changed since the guest read it, what the guest writes rests on what is gone.
        if read_at.is_none_or(|then| then == (metadata.size, metadata.modified)) {
            staged.found = current.state()?;
        }
        if length > 0 {
            budget.charge(Limit::Written, metadata.size)?;
            let (name, copy) = staged.move_to(&store)?;
            let copied = current.copy_to(0, &copy, || budget.check().is_ok());
            budget.check()?;
            copied.map_err(Error::io("write", &store.path(&name))).map_err(Fault::broken)?;
        }
        self.get(id)?.identity = metadata;
        // It may have read the file by another handle.
        if let (None, Some(path)) = (read_at, self.get(id)?.path.clone())
            && let Some(seen) = self.seen.outdated(&self.route.files(), &path, &staged.found)
        {
            staged.found = seen;
        }
        Ok(staged)
    }

    pub fn write_at(
        &mut self,
        id: u64,
        bytes: &[u8],
        at: u64,
        budget: &Budget,
    ) -> Result<(), Fault> {
        let store = self.route.store().clone();
        self.stage(id, u64::MAX, budget)?.write_at(&store, bytes, at)
    }

    pub fn set_size(&mut self, id: u64, size: u64, budget: &Budget) -> Result<(), Fault> {
        let store = self.route.store().clone();
        self.stage(id, size, budget)?.set_size(&store, size)
    }

    pub fn append(&mut self, id: u64, bytes: &[u8], budget: &Budget) -> Result<(), Fault> {
        let writing = self.get(id)?;
        let is_rewritten = writing.staged.as_ref().is_some_and(|staged| !staged.is_only_made);
        let path = if is_rewritten { None } else { writing.path.clone() };
        let Some(path) = path else {
            let size = self.metadata(id)?.size;
            return self.write_at(id, bytes, size, budget);
        };
        // The file and its mode come before its bytes.
        if writing.staged.is_some() || writing.mode.is_some() {
            self.settle(id, budget)?;
        }
        let writing = self.get(id)?;
        writing.current = None;
        writing.read_at = None;
        writing.times = None;
        writing.holds_its_place = false;
        self.seen.forget(&path);
        self.forget_other_names(id)?;
        self.route.append(&path, bytes, budget)
    }

    fn write_edit(
        &self,
        path: &WorkPath,
        staged: Staged,
        mode: Option<u32>,
    ) -> Result<Edit, Fault> {
        let found = staged.found.clone();
        // A person may be sent to a draft's content, so that has a file of its own.
        let may_share = matches!(self.route.way, Way::Direct);
        Ok(Edit::new(path, found, staged.into_action(self.route.store(), mode, may_share)?))
    }

    /// Turns what has been done to an open file so far into edits. It can be written on afterwards.
    pub fn settle(&mut self, id: u64, budget: &Budget) -> Result<(), Fault> {
        let writing = self.get(id)?;
        let Some(path) = writing.path.clone() else { return Ok(()) };
        let mut mode = writing.mode.take();
        let times = writing.times.take();
        let staged = writing.staged.take();
        writing.current = None;
        writing.holds_its_place = false;
        self.route.end_append(&path)?;
        match staged {
            // Appending nothing makes a file, and does no harm to one that someone else just made.
            Some(staged) if staged.is_only_made => {
                staged.discard(self.route.store());
                self.route.append(&path, &[], budget)?;
                self.route.end_append(&path)?;
                self.seen.forget(&path);
            }
            Some(staged) => {
                let left = self.route.take(self.write_edit(&path, staged, mode.take())?, budget)?;
                self.forget_other_names(id)?;
                self.seen.remember(&path, left);
            }
            None => {}
        }
        if let Some(mode) = mode {
            self.set(&path, Action::SetMode(mode), budget)?;
        }
        if let Some((accessed, modified)) = times {
            self.set(&path, Action::SetTimes { accessed, modified }, budget)?;
        }
        Ok(())
    }

    /// Sets a mode or times, which rests on no earlier content.
    pub fn set(&mut self, path: &WorkPath, action: Action, budget: &Budget) -> Result<(), Fault> {
        let files = self.route.files();
        let found = files.state(path)?;
        // This hides when the file was last changed, so it is settled now whose change that was.
        if self.seen.get(path).is_some_and(PathState::is_file) {
            let expected = self.seen.outdated(&files, path, &found).unwrap_or(found.clone());
            let is_current = expected.matches(&found);
            self.seen.remember(path, expected);
            if is_current && matches!(action, Action::SetTimes { .. }) {
                self.seen.forget_the_time(path);
            }
        }
        drop(files);
        self.route.take(Edit::new(path, found, action), budget)?;
        Ok(())
    }

    /// The open files at or beneath a path.
    pub fn ids_within(&self, path: &WorkPath) -> Vec<u64> {
        let key = self.key(path);
        let within = self.by_path.iter().filter(|(open, _)| open.is_within(&key));
        within.map(|(_, id)| *id).collect()
    }

    /// Says that the file at `from`, or in it, is now at `to`.
    pub fn follow_move(&mut self, from: &WorkPath, to: &WorkPath) {
        for id in self.ids_within(from) {
            let Some(writing) = self.writing.get_mut(&id) else { continue };
            let Some(old) = writing.path.take() else { continue };
            let new = to.child(old.past_names_of(from));
            writing.path = Some(new.clone());
            self.by_path.remove(&self.key(&old));
            self.by_path.insert(self.key(&new).into_owned(), id);
        }
    }

    /// Parts an open file from its name. Its handles go on working, and nothing of it will land.
    pub fn detach(&mut self, id: u64) -> Result<(), Fault> {
        let writing = self.get(id)?;
        if writing.staged.is_none() && writing.handles > 0 {
            // If it cannot be opened, its handles say so when they are used.
            let _ = self.current(id);
        }
        let Some(path) = self.get(id)?.path.take() else { return Ok(()) };
        self.by_path.remove(&self.key(&path));
        self.route.end_append(&path)
    }

    /// Drops what has not landed of an open file, since its guest was stopped.
    pub fn abandon(&mut self, id: u64, budget: &Budget) {
        let Ok(writing) = self.get(id) else { return };
        let empty_file = if writing.holds_its_place { writing.path.clone() } else { None };
        let landed_early = std::mem::take(&mut writing.landed_early);
        if let Err(Fault::Halt(halt)) = self.detach(id) {
            budget.halt(halt);
        }
        if !landed_early.is_empty() {
            let ledger = &*self.route.ledger;
            Undo::of(&[ledger], |landed| landed_early.contains(&landed.number)).run(Why::PutBack);
        }
        if let Some(path) = empty_file
            && let Ok(found) = self.route.files().state(&path)
            && found.is_file()
            && found.size == 0
        {
            let _ = self.route.take(Edit::new(&path, found, Action::Remove), budget);
        }
    }

    pub fn close(&mut self, id: u64, is_writer: bool, budget: &Budget) {
        let Ok(writing) = self.get(id) else { return };
        writing.handles -= 1;
        if is_writer {
            writing.writers -= 1;
        }
        let is_last_handle = writing.handles == 0;
        if is_writer && writing.writers == 0 {
            if budget.check().is_ok() {
                self.finish(id, budget);
            }
            self.abandon(id, budget);
        }
        if is_last_handle
            && let Some(Writing { staged: Some(staged), .. }) = self.writing.remove(&id)
        {
            staged.discard(self.route.store());
        }
    }

    /// Settles a file that the guest is still writing. If it is then stopped, that is taken back.
    pub fn settle_early(&mut self, id: u64, budget: &Budget) {
        let is_staged = self.get(id).is_ok_and(|writing| writing.staged.is_some());
        let first = self.route.ledger.count();
        self.settle_or_halt(id, budget);
        let numbers = first..self.route.ledger.count();
        if is_staged && let Ok(writing) = self.get(id) {
            writing.landed_early.extend(numbers);
        }
    }

    /// Settles a file that the guest has done with.
    pub fn finish(&mut self, id: u64, budget: &Budget) {
        if self.settle_or_halt(id, budget)
            && let Ok(writing) = self.get(id)
        {
            writing.landed_early.clear();
        }
    }

    /// For where the guest cannot be told of a failure. Says whether there was none.
    fn settle_or_halt(&mut self, id: u64, budget: &Budget) -> bool {
        let Some(path) = self.writing.get(&id).and_then(|writing| writing.path.clone()) else {
            return true;
        };
        let Err(fault) = self.settle(id, budget) else { return true };
        let real = self.route.ledger.workspace.absolute(&path);
        let cannot_write = Error::io::<std::io::Error>("write", &real);
        let halt = match fault {
            Fault::Halt(halt) => halt,
            Fault::Os(errno) => Halt::Broken(cannot_write(errno.into())),
            fault => Halt::Broken(cannot_write(std::io::Error::other(fault.to_string()))),
        };
        budget.halt(halt);
        false
    }

    /// For when the route changes, and with it the files that they were opened in.
    pub fn reopen_all(&mut self) {
        for writing in self.writing.values_mut().filter(|writing| writing.path.is_some()) {
            writing.current = None;
            writing.read_at = None;
        }
    }
}
