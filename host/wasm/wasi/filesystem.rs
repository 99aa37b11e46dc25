//! `wasi:filesystem` over the one workspace root.
//!
//! The stock resource types name the handles, and the table holds the host's own behind them.

use super::file_streams::{PIECE, Reader, Writer};
use super::file_types::{descriptor_type, identity, last_link, making_flags, stat, times};
use crate::capabilities::files::workspace::Metadata;
use crate::capabilities::files::{Listing, OWN_FOLDERS, OpenFile, Opened, null_metadata};
use crate::gate::fault::Fault;
use crate::gate::out_of_reach::deny_machine_path;
use crate::gate::paths::LastLink;
use crate::rules::machine_path::{Known, Leads, MachineView};
use crate::rules::path::{LONGEST, WorkPath};
use crate::wasm::guest::{Guest, LastSeen};
use rustix::fs::FileType;
use std::borrow::Cow;
use std::sync::Arc;
use wasmtime::Result;
use wasmtime::component::Resource;
use wasmtime_wasi::p2::bindings::filesystem::preopens;
use wasmtime_wasi::p2::bindings::filesystem::types::{
    self, Advice, Descriptor, DescriptorFlags, DescriptorStat, DescriptorType, DirectoryEntry,
    DirectoryEntryStream, ErrorCode, MetadataHashValue, NewTimestamp, OpenFlags, PathFlags,
};
use wasmtime_wasi::p2::{DynInputStream, DynOutputStream, FsError, FsResult};

type Fd = Resource<Descriptor>;

static ROOT: WorkPath = WorkPath::ROOT;

/// A folder is only a path, judged again at each use, so holding one grants nothing.
#[derive(Clone)]
enum Handle {
    Folder(WorkPath),
    /// A main script's `/`, beneath which it finds the workspace where the machine has it.
    Top,
    File(Arc<OpenFile>, DescriptorFlags),
}

struct OpenListing {
    folder: WorkPath,
    listing: Listing,
}

fn retyped<From: 'static, To: 'static>(resource: &Resource<From>) -> Resource<To> {
    Resource::new_own(resource.rep())
}

impl Guest {
    fn handle(&self, fd: &Fd) -> FsResult<&Handle> {
        Ok(self.table.get(&retyped(fd))?)
    }

    fn file(&self, fd: &Fd, needs: DescriptorFlags) -> FsResult<Arc<OpenFile>> {
        match self.handle(fd)? {
            Handle::File(file, flags) if flags.contains(needs) => Ok(file.clone()),
            _ => Err(ErrorCode::BadDescriptor.into()),
        }
    }

    fn folder(&self, fd: &Fd) -> FsResult<&WorkPath> {
        match self.handle(fd)? {
            Handle::Folder(path) => Ok(path),
            Handle::Top => Err(deny_machine_path(&self.gate, "").into()),
            Handle::File(..) => Err(ErrorCode::NotDirectory.into()),
        }
    }

    /// `Some` if this is a main script's `/`.
    fn view_from(&self, fd: &Fd) -> Option<&MachineView> {
        let Ok(Handle::Top) = self.handle(fd) else { return None };
        self.script.as_ref()?.place.view.as_ref()
    }

    /// The folder of the workspace that a path starts from, and the path from there.
    fn start_of<'a>(&self, fd: &Fd, path: &'a str) -> FsResult<(&WorkPath, Cow<'a, str>)> {
        let Some(view) = self.view_from(fd) else { return Ok((self.folder(fd)?, path.into())) };
        if path.len() > LONGEST {
            return Err(ErrorCode::NameTooLong.into());
        }
        match view.follow(path) {
            Leads::Inside(inside) | Leads::Temporary(inside) => Ok((&ROOT, inside.into())),
            Leads::Outside => Err(deny_machine_path(&self.gate, path).into()),
        }
    }

    /// What a main script knows of a path that its whitelist does not show.
    fn known_unseen(&self, fd: &Fd, path: &str) -> Option<Known> {
        let view = self.view_from(fd)?;
        if let Leads::Inside(inside) = view.follow(path)
            && self.gate.shows(&ROOT.walk(&inside)?)
        {
            return None;
        }
        view.known(path)
    }

    fn resolve(&mut self, fd: &Fd, path: &str, last_link: LastLink) -> FsResult<WorkPath> {
        self.just_listed = None;
        let (from, path) = self.start_of(fd, path)?;
        Ok(self.own_files().resolve(&self.gate, from, &path, last_link)?)
    }

    fn resolve_link_name(&self, fd: &Fd, path: &str) -> FsResult<WorkPath> {
        let (from, path) = self.start_of(fd, path)?;
        Ok(self.own_files().resolve_link_name(&self.gate, from, &path)?)
    }

    async fn metadata(&mut self, fd: &Fd) -> FsResult<Metadata> {
        let file = match self.handle(fd)?.clone() {
            Handle::Folder(path) => return self.look(path).await,
            Handle::Top => return Ok(self.without_looking(Known::Folder)),
            Handle::File(file, _) => file,
        };
        let metadata = file.metadata().map_err(Fault::Os)?;
        let path = file.path().clone();
        self.last_seen =
            Some(LastSeen { mode: metadata.mode, path, file: Some(Arc::downgrade(&file)) });
        Ok(metadata)
    }

    async fn metadata_at(&mut self, fd: &Fd, flags: PathFlags, path: &str) -> FsResult<Metadata> {
        if let Some(known) = self.known_unseen(fd, path) {
            return Ok(self.without_looking(known));
        }
        let (from, path) = self.start_of(fd, path)?;
        let looking = self.own_files().resolve_and_look(&self.gate, from, &path, last_link(flags));
        let (path, metadata) = looking.await?;
        self.last_seen = Some(LastSeen { mode: metadata.mode, path, file: None });
        Ok(metadata)
    }

    fn without_looking(&mut self, known: Known) -> Metadata {
        self.last_seen = None;
        let (kind, size) = match known {
            Known::File { size } => (FileType::RegularFile, size as u64),
            Known::Folder => (FileType::Directory, 0),
        };
        Metadata { kind, size, ..null_metadata() }
    }

    async fn look(&mut self, path: WorkPath) -> FsResult<Metadata> {
        let metadata = self.own_files().look(&self.gate, &path).await?;
        self.last_seen = Some(LastSeen { mode: metadata.mode, path, file: None });
        Ok(metadata)
    }

    async fn open(
        &mut self,
        path: WorkPath,
        how: OpenFlags,
        mut flags: DescriptorFlags,
    ) -> FsResult<Handle> {
        let (files, gate) = self.files();
        let making = making_flags(how);
        let writes = flags.contains(DescriptorFlags::WRITE);
        if how.contains(OpenFlags::DIRECTORY) {
            if !making.is_empty() {
                return Err(ErrorCode::Invalid.into());
            }
            if writes {
                return Err(ErrorCode::IsDirectory.into());
            }
            files.check_is_folder(gate, &path).await?;
            return Ok(Handle::Folder(path));
        }
        // A file that is opened for neither is opened for reading.
        if !writes {
            flags |= DescriptorFlags::READ;
        }
        if writes || !making.is_empty() {
            let file = files.open_to_write(gate, &path, making).await?;
            return Ok(Handle::File(Arc::new(file), flags));
        }
        match files.open_file_or_folder(gate, &path).await? {
            Opened::File(file) => Ok(Handle::File(Arc::new(file), flags)),
            Opened::Folder => Ok(Handle::Folder(path)),
        }
    }
}

impl preopens::Host for Guest {
    fn get_directories(&mut self) -> Result<Vec<(Fd, String)>> {
        // A script always has the root, so that a missing entry is a denial and not a missing file.
        if self.script.is_none() && !self.own_files().is_in_reach(&self.gate) {
            let mut folders = Vec::new();
            for name in OWN_FOLDERS {
                let folder = self.table.push(Handle::Folder(WorkPath::ROOT.child(name)))?;
                folders.push((retyped(&folder), format!("/{name}")));
            }
            return Ok(folders);
        }
        let is_main = self.script.as_ref().is_some_and(|script| script.place.view.is_some());
        let root =
            self.table.push(if is_main { Handle::Top } else { Handle::Folder(WorkPath::ROOT) })?;
        Ok(vec![(retyped(&root), "/".into())])
    }
}

impl types::Host for Guest {
    fn convert_error_code(&mut self, error: FsError) -> Result<ErrorCode> {
        error.downcast()
    }

    fn filesystem_error_code(
        &mut self,
        error: Resource<wasmtime::Error>,
    ) -> Result<Option<ErrorCode>> {
        Ok(self.table.get(&error)?.downcast_ref::<std::io::Error>().map(ErrorCode::from))
    }
}

impl types::HostDescriptor for Guest {
    async fn open_at(
        &mut self,
        fd: Fd,
        path_flags: PathFlags,
        path: String,
        mut how: OpenFlags,
        flags: DescriptorFlags,
    ) -> FsResult<Fd> {
        // As in POSIX, a link counts as being there when a file must be new.
        let is_exclusive = how.contains(OpenFlags::EXCLUSIVE);
        let last_link = if is_exclusive { LastLink::Keep } else { last_link(path_flags) };
        if path.ends_with('/') {
            how |= OpenFlags::DIRECTORY;
        }
        let found = self.resolve(&fd, &path, last_link)?;
        let opened = self.open(found, how, flags).await;
        // The script may mean the machine's own `/tmp`, so a person is told why it is not there.
        if let Err(error) = &opened
            && matches!(error.downcast_ref(), Some(ErrorCode::NoEntry))
            && let Some(Leads::Temporary(_)) = self.view_from(&fd).map(|view| view.follow(&path))
        {
            deny_machine_path(&self.gate, &path);
        }
        Ok(retyped(&self.table.push(opened?)?))
    }

    fn read_via_stream(&mut self, fd: Fd, offset: u64) -> FsResult<Resource<DynInputStream>> {
        if matches!(self.handle(&fd)?, Handle::Folder(_)) {
            return Err(ErrorCode::IsDirectory.into());
        }
        let file = self.file(&fd, DescriptorFlags::READ)?;
        Ok(self.table.push::<DynInputStream>(Box::new(Reader { file, offset }))?)
    }

    fn write_via_stream(&mut self, fd: Fd, offset: u64) -> FsResult<Resource<DynOutputStream>> {
        let file = self.file(&fd, DescriptorFlags::WRITE)?;
        Ok(self.table.push::<DynOutputStream>(Box::new(Writer { file, offset: Some(offset) }))?)
    }

    fn append_via_stream(&mut self, fd: Fd) -> FsResult<Resource<DynOutputStream>> {
        let file = self.file(&fd, DescriptorFlags::WRITE)?;
        Ok(self.table.push::<DynOutputStream>(Box::new(Writer { file, offset: None }))?)
    }

    async fn read(&mut self, fd: Fd, length: u64, offset: u64) -> FsResult<(Vec<u8>, bool)> {
        let file = self.file(&fd, DescriptorFlags::READ)?;
        let bytes = file.read_piece(offset, length.min(PIECE as u64) as usize)?;
        let at_end = bytes.is_empty() && length > 0;
        Ok((bytes, at_end))
    }

    async fn write(&mut self, fd: Fd, bytes: Vec<u8>, offset: u64) -> FsResult<u64> {
        self.file(&fd, DescriptorFlags::WRITE)?.write(&bytes, Some(offset))?;
        Ok(bytes.len() as u64)
    }

    async fn set_size(&mut self, fd: Fd, size: u64) -> FsResult<()> {
        Ok(self.file(&fd, DescriptorFlags::WRITE)?.set_size(size)?)
    }

    async fn advise(&mut self, fd: Fd, _: u64, _: u64, _: Advice) -> FsResult<()> {
        self.file(&fd, DescriptorFlags::empty())?;
        Ok(())
    }

    async fn sync_data(&mut self, fd: Fd) -> FsResult<()> {
        self.sync(fd).await
    }

    /// A file lands when it is closed, and the host syncs what has landed.
    async fn sync(&mut self, fd: Fd) -> FsResult<()> {
        self.handle(&fd)?;
        Ok(())
    }

    async fn get_flags(&mut self, fd: Fd) -> FsResult<DescriptorFlags> {
        match self.handle(&fd)? {
            // A C library passes on only the rights that a folder says it has. The gate decides.
            Handle::Folder(_) | Handle::Top => {
                Ok(DescriptorFlags::READ | DescriptorFlags::MUTATE_DIRECTORY)
            }
            Handle::File(_, flags) => Ok(*flags),
        }
    }

    async fn get_type(&mut self, fd: Fd) -> FsResult<DescriptorType> {
        match self.handle(&fd)? {
            Handle::Folder(_) | Handle::Top => Ok(DescriptorType::Directory),
            Handle::File(file, _) if file.is_null_device() => Ok(DescriptorType::CharacterDevice),
            Handle::File(..) => Ok(DescriptorType::RegularFile),
        }
    }

    async fn read_directory(&mut self, fd: Fd) -> FsResult<Resource<DirectoryEntryStream>> {
        let path = self.folder(&fd)?.clone();
        let listing = self.own_files().list(&self.gate, &path).await?;
        Ok(retyped(&self.table.push(OpenListing { folder: path, listing })?))
    }

    async fn stat(&mut self, fd: Fd) -> FsResult<DescriptorStat> {
        self.metadata(&fd).await.map(stat)
    }

    async fn stat_at(
        &mut self,
        fd: Fd,
        flags: PathFlags,
        path: String,
    ) -> FsResult<DescriptorStat> {
        self.metadata_at(&fd, flags, &path).await.map(stat)
    }

    async fn metadata_hash(&mut self, fd: Fd) -> FsResult<MetadataHashValue> {
        // A C library asks this with each `fstat`, and an open file stays the file that it is.
        if let Handle::File(file, _) = self.handle(&fd)?
            && let Some(metadata) = file.metadata_at_open()
        {
            return Ok(identity(metadata.id()));
        }
        Ok(identity(self.metadata(&fd).await?.id()))
    }

    async fn metadata_hash_at(
        &mut self,
        fd: Fd,
        flags: PathFlags,
        path: String,
    ) -> FsResult<MetadataHashValue> {
        // A C library asks this of each name in a listing, for an inode that the listing has.
        if let Some((listed, id)) = self.just_listed.take()
            && last_link(flags) == LastLink::Keep
            && listed.name() == path
            && matches!(self.handle(&fd)?, Handle::Folder(folder) if folder.child(&path) == listed)
        {
            return Ok(identity(id));
        }
        Ok(identity(self.metadata_at(&fd, flags, &path).await?.id()))
    }

    async fn is_same_object(&mut self, a: Fd, b: Fd) -> Result<bool> {
        let a = self.metadata(&a).await;
        let b = self.metadata(&b).await;
        match (a, b) {
            (Ok(a), Ok(b)) => Ok(a.id() == b.id()),
            _ => Ok(false),
        }
    }

    async fn set_times(
        &mut self,
        fd: Fd,
        accessed: NewTimestamp,
        modified: NewTimestamp,
    ) -> FsResult<()> {
        let times = times(accessed, modified)?;
        let handle = self.handle(&fd)?.clone();
        let (files, gate) = self.files();
        match handle {
            Handle::File(file, _) => Ok(files.set_times_of(gate, &file, times).await?),
            Handle::Folder(path) => Ok(files.set_times(gate, &path, times).await?),
            Handle::Top => Err(deny_machine_path(gate, "").into()),
        }
    }

    async fn set_times_at(
        &mut self,
        fd: Fd,
        flags: PathFlags,
        path: String,
        accessed: NewTimestamp,
        modified: NewTimestamp,
    ) -> FsResult<()> {
        let path = self.resolve(&fd, &path, last_link(flags))?;
        let times = times(accessed, modified)?;
        Ok(self.own_files().set_times(&self.gate, &path, times).await?)
    }

    async fn create_directory_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        let path = self.resolve(&fd, &path, LastLink::Keep)?;
        Ok(self.own_files().make_folder(&self.gate, &path).await?)
    }

    async fn remove_directory_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        let path = self.resolve(&fd, &path, LastLink::Keep)?;
        Ok(self.own_files().remove_folder(&self.gate, &path).await?)
    }

    async fn unlink_file_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        let path = self.resolve(&fd, &path, LastLink::Keep)?;
        Ok(self.own_files().remove_file(&self.gate, &path).await?)
    }

    async fn rename_at(&mut self, fd: Fd, from: String, to_fd: Fd, to: String) -> FsResult<()> {
        let from = self.resolve(&fd, &from, LastLink::Keep)?;
        let to = self.resolve(&to_fd, &to, LastLink::Keep)?;
        Ok(self.own_files().rename(&self.gate, &from, &to).await?)
    }

    async fn link_at(
        &mut self,
        fd: Fd,
        flags: PathFlags,
        from: String,
        to_fd: Fd,
        to: String,
    ) -> FsResult<()> {
        if flags.contains(PathFlags::SYMLINK_FOLLOW) {
            return Err(ErrorCode::Invalid.into());
        }
        let from = self.resolve(&fd, &from, LastLink::Keep)?;
        let to = self.resolve_link_name(&to_fd, &to)?;
        Ok(self.own_files().link(&self.gate, &from, &to).await?)
    }

    async fn symlink_at(&mut self, fd: Fd, target: String, path: String) -> FsResult<()> {
        let path = self.resolve_link_name(&fd, &path)?;
        Ok(self.own_files().symlink(&self.gate, &path, &target).await?)
    }

    async fn readlink_at(&mut self, fd: Fd, path: String) -> FsResult<String> {
        let path = self.resolve(&fd, &path, LastLink::Keep)?;
        Ok(self.own_files().read_link(&self.gate, &path).await?)
    }

    fn drop(&mut self, fd: Fd) -> Result<()> {
        self.table.delete::<Handle>(retyped(&fd))?;
        Ok(())
    }
}

impl types::HostDirectoryEntryStream for Guest {
    async fn read_directory_entry(
        &mut self,
        stream: Resource<DirectoryEntryStream>,
    ) -> FsResult<Option<DirectoryEntry>> {
        self.just_listed = None;
        let open = self.table.get_mut::<OpenListing>(&retyped(&stream))?;
        let Some((name, kind, id)) = open.listing.entries.next() else { return Ok(None) };
        if self.listings_have_inodes {
            self.just_listed = Some((open.folder.child(&name), id));
        }
        Ok(Some(DirectoryEntry { name, type_: descriptor_type(kind) }))
    }

    fn drop(&mut self, stream: Resource<DirectoryEntryStream>) -> Result<()> {
        self.table.delete::<OpenListing>(retyped(&stream))?;
        Ok(())
    }
}
