//! The file calls, for WASI, the script runtimes and the generalist alike.

use super::open_file::OpenFile;
use super::workspace::{Changes, Edit, Metadata, View, digest_file};
use crate::gate::Gate;
use crate::gate::budget::MemoryClaim;
use crate::gate::fault::Fault;
use crate::gate::journaled::{Observed, short_digest};
use crate::gate::paths::{self, LastLink, Lookup};
use crate::rules::call::Call;
use crate::rules::entry::Entry;
use crate::rules::path::WorkPath;
use rustix::fs::{FileType, OFlags, Timestamps};
use rustix::io::Errno;
use std::sync::Arc;

/// What a listed name costs in memory, beside its own bytes.
const LISTING_OVERHEAD: usize = 64;

#[derive(Clone)]
pub struct Files {
    /// `None` if the whitelist reaches no workspace.
    view: Option<View>,
}

/// A folder's visible entries, sorted so that a run does not depend on the disk's order.
pub struct Listing {
    pub entries: std::vec::IntoIter<(String, FileType)>,
    _memory: MemoryClaim,
}

pub enum Opened {
    File(OpenFile),
    Folder,
}

impl Files {
    pub fn new(changes: Option<Arc<Changes>>) -> Self {
        Self { view: changes.map(View::new) }
    }

    /// Whether the whitelist names any path, so that there is a root folder to give a guest.
    pub fn is_in_reach(&self, gate: &Gate) -> bool {
        gate.whitelist().scopes().next().is_some()
    }

    fn view(&self) -> Result<&View, Errno> {
        self.view.as_ref().ok_or(Errno::NOENT)
    }

    fn lookup(&self) -> Option<&dyn Lookup> {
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
        paths::resolve(gate, self.lookup(), from, path, last_link)
    }

    pub fn resolve_link_name(
        &self,
        gate: &Gate,
        from: &WorkPath,
        path: &str,
    ) -> Result<WorkPath, Fault> {
        paths::resolve_link_name(gate, self.lookup(), from, path)
    }

    pub async fn look(&self, gate: &Gate, path: &WorkPath) -> Result<Metadata, Fault> {
        let effect = |permit| async move {
            let metadata = self.view()?.metadata(&permit, path)?;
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
        let effect = |permit| async move {
            let mut entries = Vec::new();
            let mut memory = gate.budget().claim_memory();
            self.view()?.list(&permit, path, &mut |name, kind| {
                if gate.shows(&path.child(name)) {
                    entries.push((name.to_owned(), kind));
                }
                if memory.grow(name.len() + LISTING_OVERHEAD) { Ok(()) } else { Err(Errno::NOMEM) }
            })?;
            entries.sort_unstable_by(|(a, _), (b, _)| a.cmp(b));
            let mut names = blake3::Hasher::new();
            for (name, _) in &entries {
                names.update(name.as_bytes()).update(b"/");
            }
            let listing = Listing { entries: entries.into_iter(), _memory: memory };
            Ok(Observed { value: listing, digest: Some(short_digest(&names)) })
        };
        Ok(gate.pass(Call::List { path: path.clone() }, effect).await?.value)
    }

    pub async fn read_link(&self, gate: &Gate, path: &WorkPath) -> Result<String, Fault> {
        let effect = |permit| async move {
            let target = self.view()?.read_link(&permit, path)?;
            let digest = short_digest(blake3::Hasher::new().update(target.as_bytes()));
            Ok(Observed { value: target, digest: Some(digest) })
        };
        let target = gate.pass(Call::Read { path: path.clone() }, effect).await?.value;
        paths::check_link_is_relative(gate, path, &target)?;
        Ok(target)
    }

    pub async fn open_to_read(&self, gate: &Gate, path: &WorkPath) -> Result<OpenFile, Fault> {
        let effect = |permit| async move {
            let view = self.view()?;
            let (file, metadata) = view.open_to_read(&permit, path)?;
            let mut digest = None;
            if gate.needs_digests() {
                digest = Some(digest_file(&file, &metadata)?);
            }
            let file = OpenFile::for_reading(view.share_reader(file), path.clone());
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
        Ok(file.read_up_to(size)?)
    }

    /// `how` holds any of `CREATE`, `EXCL` and `TRUNC`.
    pub async fn open_to_write(
        &self,
        gate: &Gate,
        path: &WorkPath,
        how: OFlags,
    ) -> Result<OpenFile, Fault> {
        let effect = |permit| async move {
            let view = self.view()?;
            let (file, metadata) = view.open_to_write(&permit, gate, path, how)?;
            let budget = gate.budget().clone();
            let file =
                OpenFile::for_writing(file, path.clone(), metadata.size, view.clone(), budget);
            Ok(Observed { value: file, digest: None })
        };
        Ok(gate.pass(Call::Write { path: path.clone() }, effect).await?.value)
    }

    pub async fn make_folder(&self, gate: &Gate, path: &WorkPath) -> Result<(), Fault> {
        // Libraries make a folder to learn that it is there, which is nothing to ask a person
        // about.
        if gate.shows(path) && self.look(gate, path).await.is_ok() {
            return Err(Errno::EXIST.into());
        }
        self.edit(gate, Call::MakeFolder { path: path.clone() }, Edit::MakeFolder(path)).await
    }

    pub async fn remove_file(&self, gate: &Gate, path: &WorkPath) -> Result<(), Fault> {
        self.edit(gate, Call::Remove { path: path.clone() }, Edit::RemoveFile(path)).await
    }

    pub async fn remove_folder(&self, gate: &Gate, path: &WorkPath) -> Result<(), Fault> {
        self.edit(gate, Call::Remove { path: path.clone() }, Edit::RemoveFolder(path)).await
    }

    pub async fn set_times(
        &self,
        gate: &Gate,
        path: &WorkPath,
        times: &Timestamps,
    ) -> Result<(), Fault> {
        self.edit(gate, Call::Touch { path: path.clone() }, Edit::SetTimes(path, times)).await
    }

    pub async fn set_times_of(
        &self,
        gate: &Gate,
        file: &OpenFile,
        times: &Timestamps,
    ) -> Result<(), Fault> {
        // For a file that is open for writing, this is part of the call that opened it.
        if file.is_writable() {
            return Ok(file.set_times(times)?);
        }
        self.set_times(gate, file.path(), times).await
    }

    pub async fn symlink(&self, gate: &Gate, path: &WorkPath, target: &str) -> Result<(), Fault> {
        let call = paths::symlink_call(gate, path, target)?;
        self.edit(gate, call, Edit::Symlink { path, target }).await
    }

    pub async fn link(&self, gate: &Gate, from: &WorkPath, to: &WorkPath) -> Result<(), Fault> {
        let call = Call::Link { from: from.clone(), to: to.clone() };
        paths::check_new_name(gate, self.lookup(), &call, from, to)?;
        self.edit(gate, call, Edit::Link { from, to }).await
    }

    pub async fn rename(&self, gate: &Gate, from: &WorkPath, to: &WorkPath) -> Result<(), Fault> {
        let changed = paths::check_move(gate, self.lookup(), from, to)?;
        let call = Call::Rename { from: from.clone(), to: to.clone() };
        self.edit(gate, call, Edit::Rename { from, to, changed: &changed }).await
    }

    /// A change that is over when it returns.
    async fn edit(&self, gate: &Gate, call: Call, edit: Edit<'_>) -> Result<(), Fault> {
        let effect = |permit| async move {
            self.view()?.edit(&permit, gate, &edit)?;
            Ok(Observed { value: (), digest: None })
        };
        gate.pass(call, effect).await?;
        Ok(())
    }
}
