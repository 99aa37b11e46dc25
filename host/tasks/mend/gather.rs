//! The files of a case: the bytes that its run read or changed, and the names around those.

use crate::capabilities::files::drafts::{OnConflict, Overlay};
use crate::capabilities::files::landing::try_on;
use crate::capabilities::files::workspace::{Workspace, nanos};
use crate::gate::journal::PastCall;
use crate::gate::record::{Actor, Recorded};
use crate::rules::call::Call;
use crate::rules::ceiling::Whitelist;
use crate::rules::digest::Digest;
use crate::rules::error::{Error, Result};
use crate::rules::fence::Fence;
use crate::rules::found_files::{Found, FoundFiles};
use crate::rules::net_change::{changed_files, new_folders};
use crate::rules::path::{WorkPath, is_secret};
use crate::rules::path_state::PathKind;
use crate::rules::secrets::Secrets;
use crate::store::evidence::{Blobs, Changes, Left};
use crate::store::home::Home;
use crate::store::tasks::Task;
use crate::tasks::stored_changes::StoredChanges;
use rustix::fs::FileType;
use rustix::io::Errno;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::Path;

const DEEPEST: usize = 64;
/// How many names a case knows, in the folders that its run was in.
const MOST_NAMES: usize = 10_000;
/// While it knows fewer than this, it lists the other folders in reach too.
const FEW_NAMES: usize = 500;
/// How much is kept of the files that a program stopped short of.
const MOST_UNREAD: u64 = 4 << 20;

pub struct Gatherer<'a> {
    stored: StoredChanges,
    whitelist: Whitelist,
    fence: Fence,
    secrets: &'a Secrets,
    found: BTreeMap<WorkPath, Found>,
    /// Those that the run was in.
    folders: BTreeSet<WorkPath>,
    /// Those that the program listed, or missed a path in.
    searched: BTreeSet<WorkPath>,
}

fn holds_credentials(path: &WorkPath) -> bool {
    path.names().any(is_secret)
}

fn changed_since(path: &WorkPath) -> Error {
    Error::invalid(format!("{path} was changed by something else while it ran"))
}

impl<'a> Gatherer<'a> {
    /// `None` if the task reached no workspace.
    pub fn open(
        home: &Home,
        task: &Task,
        whitelist: Whitelist,
        secrets: &'a Secrets,
    ) -> Result<Option<Self>> {
        let Some(stored) = StoredChanges::of(home, task)? else { return Ok(None) };
        let root = task.meta()?.workspace.unwrap_or_default();
        let fence = Workspace::open(&root, home)?.fence;
        Ok(Some(Self {
            stored,
            whitelist,
            fence,
            secrets,
            found: BTreeMap::new(),
            folders: BTreeSet::new(),
            searched: BTreeSet::new(),
        }))
    }

    pub fn new_folders(&self) -> BTreeSet<WorkPath> {
        new_folders(&self.stored.edits)
    }

    /// For a program with no code, which stopped short of all that is in its reach.
    pub fn search_the_scopes(&mut self) {
        self.searched.extend(self.whitelist.scopes().map(|(scope, _)| scope.clone()));
    }

    /// `usually_read` is given for a closer look, and has the paths that the program reads when all
    /// goes well.
    pub fn gather(
        mut self,
        calls: &[PastCall],
        usually_read: Option<BTreeSet<WorkPath>>,
        blobs: &mut Blobs,
    ) -> Result<(FoundFiles, Changes)> {
        let changed = changed_files(&self.stored.edits);
        for (scope, _) in self.whitelist.clone().scopes() {
            self.add_path(scope)?;
            self.folders.insert(scope.clone());
        }
        let mut its_own = BTreeSet::new();
        for past in calls {
            let is_the_programs = matches!(past.by, Actor::Program | Actor::Guard);
            for (path, _) in past.call.paths() {
                let missing_in = self.add_path(path)?;
                if past.call.changes_files() {
                    its_own.insert(path.clone());
                } else if is_the_programs {
                    self.searched.extend(missing_in);
                }
            }
            if let Call::List { path } = &past.call {
                self.folders.insert(path.clone());
                self.searched.extend(is_the_programs.then(|| path.clone()));
            }
            self.add_what_it_opened(past, &its_own, blobs)?;
        }
        for path in &changed {
            self.add_path(path)?;
            self.add_content(path, blobs)?;
        }
        self.list_all();
        if let Some(usually_read) = usually_read {
            self.add_what_it_never_got_to(&usually_read, blobs);
        }
        let changes = self.left_at(changed, blobs)?;
        Ok((FoundFiles(self.found), changes))
    }

    /// Adds the folders on the way to a path, and then the path, as far as they are there. If one is
    /// not, gives the folder that lacks it.
    fn add_path(&mut self, path: &WorkPath) -> Result<Option<WorkPath>> {
        if path.names().count() > DEEPEST || self.found.len() > 2 * MOST_NAMES {
            let message =
                format!("its paths are over the limit of {DEEPEST} deep, or 20,000 in all");
            return Err(Error::invalid(message));
        }
        let mut reached = WorkPath::ROOT;
        self.add_name(&reached);
        for name in path.names() {
            if !matches!(self.found.get(&reached), Some(Found::Folder { .. })) {
                break;
            }
            let next = reached.child(name);
            self.add_name(&next);
            self.folders.insert(reached.clone());
            if self.found.get(&next) == Some(&Found::Absent) {
                return Ok(Some(reached));
            }
            reached = next;
        }
        Ok(None)
    }

    fn add_name(&mut self, path: &WorkPath) {
        if self.found.contains_key(path) || self.fence.contains(path) {
            return;
        }
        let files = &self.stored.as_found;
        let found = match files.metadata(path) {
            Err(Errno::NOENT | Errno::NOTDIR) => Found::Absent,
            Err(_) => return,
            Ok(metadata) if metadata.is_folder() => Found::Folder { is_listed: false },
            Ok(metadata) if metadata.is_link() => {
                Found::Link { target: files.read_link(path).unwrap_or_default() }
            }
            Ok(metadata) => Found::File {
                size: metadata.size,
                mode: metadata.mode & 0o777,
                modified: nanos(metadata.modified),
                content: None,
            },
        };
        self.found.insert(path.clone(), found);
    }

    /// `its_own` has the paths that the run had changed by then.
    fn add_what_it_opened(
        &mut self,
        past: &PastCall,
        its_own: &BTreeSet<WorkPath>,
        blobs: &mut Blobs,
    ) -> Result<()> {
        let Some(Recorded::Ok(answer)) = &past.result else { return Ok(()) };
        let (Call::Read { path } | Call::Write { path } | Call::Sql { path, .. }) = &past.call
        else {
            return Ok(());
        };
        self.add_content(path, blobs)?;
        if matches!(past.call, Call::Sql { .. }) {
            let log: WorkPath = format!("{path}-wal").parse().map_err(Error::invalid)?;
            self.add_name(&log);
            return self.add_content(&log, blobs);
        }
        if its_own.contains(path) || path.ancestors().any(|above| its_own.contains(&above)) {
            return Ok(());
        }
        // The digest comes after the bytes, so a change at any time before it shows.
        match self.stored.as_found.state(path).map(|state| state.kind) {
            Ok(PathKind::File(Some(now))) if answer.as_str().is_none_or(|then| then == now) => {
                Ok(())
            }
            Ok(PathKind::File(None) | PathKind::Link(_)) => Ok(()),
            _ => Err(changed_since(path)),
        }
    }

    fn add_content(&mut self, path: &WorkPath, blobs: &mut Blobs) -> Result<()> {
        let Some(found) = self.found.get_mut(path) else { return Ok(()) };
        let Found::File { content: content @ None, .. } = found else { return Ok(()) };
        if holds_credentials(path) {
            *found = Found::Secret;
        } else {
            *content = Some(keep_bytes(&self.stored.as_found, path, self.secrets, blobs)?);
        }
        Ok(())
    }

    /// A repair goes on from where the program stopped: to the files that it usually reads, and to
    /// those of a folder that it listed, or in which it missed one. The newest come first.
    fn add_what_it_never_got_to(&mut self, usually_read: &BTreeSet<WorkPath>, blobs: &mut Blobs) {
        for path in usually_read {
            // One that there is no room for stays unknown.
            let _ = self.add_path(path);
        }
        let mut unread = Vec::new();
        for (path, found) in &self.found {
            let Found::File { size, modified, content: None, .. } = found else { continue };
            let is_usual = usually_read.contains(path);
            let is_searched = self.searched.contains(path)
                || path.parent().is_some_and(|folder| self.searched.contains(&folder));
            if (is_usual || is_searched) && self.whitelist.shows(path) {
                unread.push((is_usual, *modified, *size, path.clone()));
            }
        }
        unread.sort();
        let mut room = MOST_UNREAD;
        for (.., size, path) in unread.into_iter().rev().take(FEW_NAMES) {
            if size <= room && self.add_content(&path, blobs).is_ok() {
                room -= size;
            }
        }
    }

    /// A candidate may look for a name that the run never did, and must not be told in error that it
    /// is not there.
    fn list_all(&mut self) {
        let mut others = VecDeque::new();
        for folder in std::mem::take(&mut self.folders) {
            others.extend(self.list(&folder, MOST_NAMES));
        }
        while let Some(folder) = others.pop_front() {
            others.extend(self.list(&folder, FEW_NAMES));
        }
    }

    /// Gives the folders inside it. One with more names than there is room for is left unlisted.
    fn list(&mut self, folder: &WorkPath, most_names: usize) -> Vec<WorkPath> {
        let room = most_names.saturating_sub(self.found.len());
        if self.found.get(folder) != Some(&Found::Folder { is_listed: false }) || room == 0 {
            return Vec::new();
        }
        let mut inside = Vec::new();
        let mut new_names = 0;
        let listed = self.stored.as_found.list(folder, &mut |name, kind, _| {
            let path = folder.child(name);
            if self.whitelist.shows(&path) {
                new_names += usize::from(!self.found.contains_key(&path));
                inside.push((path, kind));
            }
            if new_names > room { Err(Errno::NOMEM) } else { Ok(()) }
        });
        if listed.is_err() {
            return Vec::new();
        }
        self.found.insert(folder.clone(), Found::Folder { is_listed: true });
        let mut folders = Vec::new();
        for (path, kind) in inside {
            self.add_name(&path);
            if kind == FileType::Directory {
                folders.push(path);
            }
        }
        folders
    }

    fn left_at(&self, changed: Vec<WorkPath>, blobs: &mut Blobs) -> Result<Changes> {
        let StoredChanges { as_found, store, edits, .. } = &self.stored;
        let mut as_left = as_found.clone();
        try_on(&mut as_left, store, edits, OnConflict::Force);
        let mut changes = Changes::new();
        for path in changed {
            let left = what_is_at(&as_left, &path, self.secrets, blobs)?;
            changes.insert(path, left);
        }
        Ok(changes)
    }
}

/// A file's bytes go into `blobs`.
pub fn what_is_at(
    files: &Overlay,
    path: &WorkPath,
    secrets: &Secrets,
    blobs: &mut Blobs,
) -> Result<Left> {
    Ok(match files.metadata(path) {
        Ok(metadata) if metadata.is_link() => {
            Left::Link { target: files.read_link(path).unwrap_or_default() }
        }
        Ok(metadata) if metadata.is_folder() => Left::Nothing,
        Ok(_) if holds_credentials(path) => Left::Secret,
        Ok(metadata) => {
            let content = keep_bytes(files, path, secrets, blobs)?;
            Left::File { mode: metadata.mode & 0o777, content }
        }
        Err(_) => Left::Nothing,
    })
}

fn keep_bytes(
    files: &Overlay,
    path: &WorkPath,
    secrets: &Secrets,
    blobs: &mut Blobs,
) -> Result<Digest> {
    let name = Path::new(path.as_str());
    let file = files.open(path).map_err(Error::io("read", name))?;
    let size = file.metadata().map_err(Error::io("read", name))?.size;
    blobs.check_room_for(size)?;
    let bytes = file.read_at(0, size).map_err(Error::io("read", name))?;
    blobs.add(secrets.scrub_bytes(&bytes).into())
}
