//! The file calls, for WASI, the script runtimes and the generalist alike.

use super::changes::{Changes, Reading, View};
use super::open_file::{Backing, OpenFile, null_metadata};
use super::packages::Packages;
use super::scratch::{Place, Scratch, place_of};
use super::workspace::{Content, Metadata, Tree, digest_of, umask};
use crate::gate::Gate;
use crate::gate::budget::MemoryClaim;
use crate::gate::fault::Fault;
use crate::gate::journaled::{Observed, short_digest};
use crate::gate::paths::{self, FileId, LastLink, Lookup, Peek, Visit};
use crate::rules::call::Call;
use crate::rules::entry::Entry;
use crate::rules::machine_path::{PACKAGES, TMP};
use crate::rules::path::WorkPath;
use rustix::fs::{FileType, OFlags};
use rustix::io::Errno;
use std::sync::Arc;

/// No guest sets a set-id or sticky bit.
pub(super) const PLAIN_BITS: u32 = 0o777;
/// What a listed name costs in memory, beside its own bytes.
const LISTING_OVERHEAD: usize = 64;

#[derive(Clone)]
pub struct Files {
    /// `None` if the whitelist reaches no workspace.
    view: Option<View>,
    /// Only a guest's own file calls have one. A guard or a model's tool means the workspace.
    scratch: Option<Arc<Scratch>>,
    packages: Option<Packages>,
    is_for_a_main_script: bool,
    /// What a new file or folder gets, where that is not what the host's umask gives.
    new_file_mode: Option<u32>,
    pub(super) new_folder_mode: Option<u32>,
}

/// A folder's visible entries, sorted so that a run does not depend on the disk's order.
pub struct Listing {
    pub entries: std::vec::IntoIter<(String, FileType, FileId)>,
    _memory: MemoryClaim,
}

impl Listing {
    fn of(
        gate: &Gate,
        list: impl FnOnce(&mut Visit<'_>) -> Result<(), Errno>,
        is_shown: impl Fn(&str) -> bool,
    ) -> Result<Self, Errno> {
        let mut entries = Vec::new();
        let mut memory = gate.budget().claim_memory();
        list(&mut |name, kind, id| {
            if is_shown(name) {
                entries.push((name.to_owned(), kind, id));
            }
            if memory.grow(name.len() + LISTING_OVERHEAD) { Ok(()) } else { Err(Errno::NOMEM) }
        })?;
        entries.sort_unstable_by(|(a, ..), (b, ..)| a.cmp(b));
        Ok(Self { entries: entries.into_iter(), _memory: memory })
    }
}

pub enum Opened {
    File(OpenFile),
    Folder,
}

impl Files {
    pub fn new(changes: Option<Arc<Changes>>) -> Self {
        let view = changes.map(View::new);
        Self {
            view,
            scratch: None,
            packages: None,
            is_for_a_main_script: false,
            new_file_mode: None,
            new_folder_mode: None,
        }
    }

    /// The same files, with a new scratch folder and a null device.
    pub fn for_a_guest(&self) -> Self {
        Self { scratch: Some(Arc::default()), ..self.clone() }
    }

    pub fn for_a_script(self, packages: Option<Packages>, is_main: bool) -> Self {
        Self { packages, is_for_a_main_script: is_main, ..self }
    }

    pub fn give_new(&mut self, file: u32, folder: u32) {
        self.new_file_mode = Some(file & PLAIN_BITS).filter(|mode| *mode != 0o666 & !umask());
        self.new_folder_mode = Some(folder & PLAIN_BITS).filter(|mode| *mode != 0o777 & !umask());
    }

    pub(in crate::capabilities) fn changes(&self) -> Option<&Arc<Changes>> {
        self.view.as_ref().map(View::changes)
    }

    /// Lets what has been written to open files be seen from outside the guest.
    pub fn settle(&self, gate: &Gate) -> Result<(), Fault> {
        self.settle_within(gate, &WorkPath::ROOT)
    }

    pub(super) fn settle_within(&self, gate: &Gate, path: &WorkPath) -> Result<(), Fault> {
        let Some(changes) = self.changes() else { return Ok(()) };
        Ok(changes.settle_within(path, gate.budget())?)
    }

    /// Lands the files that a guest left open when it ended of its own accord.
    pub fn finish(&self, gate: &Gate) {
        if let Some(changes) = self.changes() {
            changes.finish(gate.budget());
        }
    }

    /// Drops what has not landed of the open files, whose guest has been stopped.
    pub fn abandon(&self, gate: &Gate) {
        if let Some(changes) = self.changes() {
            changes.abandon(gate.budget());
        }
    }

    /// Makes a call in which something outside the guest works on its files, for the guest.
    pub async fn lend<T>(
        &self,
        gate: &Gate,
        call: impl Future<Output = Result<T, Fault>>,
    ) -> Result<T, Fault> {
        self.settle(gate)?;
        match self.changes() {
            Some(changes) => changes.lend(call).await,
            None => call.await,
        }
    }

    pub(super) fn place(&self, gate: &Gate, path: &WorkPath) -> Place {
        if self.packages.is_some()
            && let Some(inside) = path.below(&WorkPath::ROOT.child(PACKAGES))
        {
            return Place::Packages(WorkPath::ROOT.child(inside));
        }
        match self.scratch {
            Some(_) => place_of(gate, self.view.as_ref(), path, self.is_for_a_main_script),
            None => Place::Workspace,
        }
    }

    pub(super) fn scratch(&self) -> Result<&Scratch, Errno> {
        self.scratch.as_deref().ok_or(Errno::NOENT)
    }

    pub(super) fn packages(&self) -> Result<&Tree, Errno> {
        self.packages.as_ref().map(|packages| &packages.tree).ok_or(Errno::NOENT)
    }

    /// Whether the whitelist names any path, so that there is a root folder to give a guest.
    pub fn is_in_reach(&self, gate: &Gate) -> bool {
        gate.whitelist().scopes().next().is_some()
    }

    pub(super) fn view(&self) -> Result<&View, Errno> {
        self.view.as_ref().ok_or(Errno::NOENT)
    }

    pub(super) fn lookup(&self) -> Option<&dyn Lookup> {
        Some(self.view.as_ref()?)
    }

    /// Where a guest's path leads from a folder. The other calls take what this gives.
    pub fn resolve(
        &self,
        gate: &Gate,
        from: &WorkPath,
        path: &str,
        last_link: LastLink,
    ) -> Result<WorkPath, Fault> {
        // The guest's own places have no links, so their paths mean what they say.
        if let Some(plain) = paths::plain(from, path)
            && !matches!(self.place(gate, &plain), Place::Workspace)
        {
            return Ok(plain);
        }
        paths::resolve(gate, self.lookup(), from, path, last_link)
    }

    pub fn resolve_database(&self, gate: &Gate, path: &str) -> Result<WorkPath, Fault> {
        paths::resolve_database(gate, self.lookup(), path)
    }

    pub fn resolve_link_name(
        &self,
        gate: &Gate,
        from: &WorkPath,
        path: &str,
    ) -> Result<WorkPath, Fault> {
        paths::resolve_link_name(gate, self.lookup(), from, path)
    }

    /// Resolves a path and looks at it. Where it has no link on it, one look does for both.
    pub async fn resolve_and_look(
        &self,
        gate: &Gate,
        from: &WorkPath,
        path: &str,
        last_link: LastLink,
    ) -> Result<(WorkPath, Metadata), Fault> {
        let peek = |peek: &Peek, plain: &WorkPath| {
            // A run that is catching up may be shown other files once the gate has this call.
            if !gate.is_live() || !matches!(self.place(gate, plain), Place::Workspace) {
                return None;
            }
            let found = self.view.as_ref()?.peek(peek, plain)?;
            (last_link == LastLink::Keep || !found.is_link()).then_some(found)
        };
        let (path, peeked) = match paths::resolve_by_looking(gate, from, path, peek) {
            Some((path, found)) => (path, Some(found)),
            None => (self.resolve(gate, from, path, last_link)?, None),
        };
        let metadata = self.look_unless_peeked(gate, &path, peeked).await?;
        Ok((path, metadata))
    }

    pub fn look(
        &self,
        gate: &Gate,
        path: &WorkPath,
    ) -> impl Future<Output = Result<Metadata, Fault>> {
        self.look_unless_peeked(gate, path, None)
    }

    async fn look_unless_peeked(
        &self,
        gate: &Gate,
        path: &WorkPath,
        peeked: Option<Metadata>,
    ) -> Result<Metadata, Fault> {
        match self.place(gate, path) {
            Place::Workspace => {}
            Place::Scratch(inside) => return Ok(self.scratch()?.tree()?.metadata(&inside)?),
            Place::Packages(inside) => return Ok(self.packages()?.metadata(&inside)?),
            Place::Null => return Ok(null_metadata()),
        }
        let effect = |permit| async move {
            let metadata = self.view()?.metadata(&permit, gate, path, peeked)?;
            let digest = if metadata.is_folder() {
                "folder".to_owned()
            } else {
                format!("{} bytes", metadata.size)
            };
            Ok(Observed { value: metadata, digest: Some(digest) })
        };
        Ok(gate.pass(Call::Look { path: path.clone() }, effect).await?.value)
    }

    pub async fn list(&self, gate: &Gate, path: &WorkPath) -> Result<Listing, Fault> {
        match self.place(gate, path) {
            Place::Workspace => {}
            Place::Scratch(inside) => {
                let tree = self.scratch()?.tree()?;
                return Ok(Listing::of(gate, |visit| tree.list(&inside, visit), |_| true)?);
            }
            Place::Packages(inside) => {
                let tree = self.packages()?;
                return Ok(Listing::of(gate, |visit| tree.list(&inside, visit), |_| true)?);
            }
            Place::Null => return Err(Errno::NOTDIR.into()),
        }
        let effect = |permit| async move {
            let view = self.view()?;
            let is_shown = |name: &str| gate.shows(&path.child(name));
            let listing = Listing::of(gate, |visit| view.list(&permit, path, visit), is_shown)?;
            let mut names = blake3::Hasher::new();
            for (name, ..) in listing.entries.as_slice() {
                names.update(name.as_bytes()).update(b"/");
            }
            Ok(Observed { value: listing, digest: Some(short_digest(&names)) })
        };
        Ok(gate.pass(Call::List { path: path.clone() }, effect).await?.value)
    }

    pub async fn read_link(&self, gate: &Gate, path: &WorkPath) -> Result<String, Fault> {
        if !matches!(self.place(gate, path), Place::Workspace) {
            self.look(gate, path).await?;
            return Err(Errno::INVAL.into());
        }
        let effect = |permit| async move {
            let target = self.view()?.read_link(&permit, path)?;
            let digest = digest_of(target.as_bytes());
            Ok(Observed { value: target, digest: Some(digest) })
        };
        let target = gate.pass(Call::Read { path: path.clone() }, effect).await?.value;
        paths::check_link_is_relative(gate, path, &target)?;
        Ok(target)
    }

    /// `None` for a path of the workspace.
    fn open_own(
        &self,
        gate: &Gate,
        path: &WorkPath,
        how: OFlags,
    ) -> Result<Option<OpenFile>, Fault> {
        let backing = match self.place(gate, path) {
            Place::Workspace => return Ok(None),
            Place::Scratch(inside) => {
                let opened = self.scratch()?.open(&inside, how, self.new_file_mode, gate.budget());
                // The program may mean the machine's own `/tmp`, so a person is told why it is not.
                if matches!(opened, Err(Fault::Os(Errno::NOENT)))
                    && path.names().next() == Some(TMP)
                {
                    let path = path.clone();
                    let is_write = how.contains(OFlags::RDWR);
                    let call = if is_write { Call::Write { path } } else { Call::Read { path } };
                    let _ = gate.check_scope(&call);
                }
                Backing::Scratch(opened?)
            }
            Place::Packages(_) if how != OFlags::RDONLY => return Err(Errno::PERM.into()),
            Place::Packages(inside) => {
                let (file, metadata) = self.packages()?.open_to_read(&inside)?;
                Backing::Reading(Reading::Content(Content::whole(file), metadata))
            }
            Place::Null if how.contains(OFlags::EXCL) => return Err(Errno::EXIST.into()),
            Place::Null => Backing::Null,
        };
        OpenFile::new(backing, path, gate.budget()).map(Some)
    }

    pub async fn open_to_read(&self, gate: &Gate, path: &WorkPath) -> Result<OpenFile, Fault> {
        if let Some(file) = self.open_own(gate, path, OFlags::RDONLY)? {
            return Ok(file);
        }
        let effect = |permit| async move {
            let (reading, digest) = self.view()?.open_to_read(&permit, gate, path)?;
            let file = OpenFile::new(Backing::Reading(reading), path, gate.budget())?;
            Ok(Observed { value: file, digest })
        };
        Ok(gate.pass(Call::Read { path: path.clone() }, effect).await?.value)
    }

    /// Opens what is at a path for reading, without knowing what that is.
    pub async fn open_file_or_folder(&self, gate: &Gate, path: &WorkPath) -> Result<Opened, Fault> {
        // A folder on the way to a scope may be opened, though nothing there may be read.
        let whitelist = gate.whitelist();
        let is_on_the_way = whitelist.shows(path) && !whitelist.covers(&Entry::Read(path.clone()));
        if !is_on_the_way {
            match self.open_to_read(gate, path).await {
                Err(Fault::Os(Errno::ISDIR)) => {}
                opened => return opened.map(Opened::File),
            }
        }
        self.check_is_folder(gate, path).await?;
        Ok(Opened::Folder)
    }

    pub async fn check_is_folder(&self, gate: &Gate, path: &WorkPath) -> Result<(), Fault> {
        match self.look(gate, path).await?.kind {
            FileType::Directory => Ok(()),
            FileType::Symlink => Err(Errno::LOOP.into()),
            _ => Err(Errno::NOTDIR.into()),
        }
    }

    /// A whole file, if the memory limit has room for it.
    pub async fn read_whole(&self, gate: &Gate, path: &WorkPath) -> Result<Vec<u8>, Fault> {
        let file = self.open_to_read(gate, path).await?;
        let size = file.metadata()?.size;
        let mut memory = gate.budget().claim_memory();
        if !memory.grow(size.try_into().unwrap_or(usize::MAX)) {
            return Err(Errno::NOMEM.into());
        }
        file.read_at(0, size)
    }

    /// `how` holds any of `CREATE`, `EXCL` and `TRUNC`.
    pub async fn open_to_write(
        &self,
        gate: &Gate,
        path: &WorkPath,
        how: OFlags,
    ) -> Result<OpenFile, Fault> {
        if let Some(file) = self.open_own(gate, path, how | OFlags::RDWR)? {
            return Ok(file);
        }
        let effect = |permit| async move {
            let handle =
                self.view()?.open_to_write(&permit, gate, path, how, self.new_file_mode)?;
            let file = OpenFile::new(Backing::Writing(handle), path, gate.budget())?;
            Ok(Observed { value: file, digest: None })
        };
        Ok(gate.pass(Call::Write { path: path.clone() }, effect).await?.value)
    }
}
