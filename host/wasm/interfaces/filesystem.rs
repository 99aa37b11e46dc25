//! `wasi:filesystem` over the one workspace root, with every path judged by the gate.
//!
//! The stock resource types name the handles, and the table holds the host's own behind them.

use super::file_streams::{Reader, Writer, read_at};
use crate::capabilities::files::tree::Metadata;
use crate::gate::fault::Fault;
use crate::gate::files::{Listing, OpenFile};
use crate::rules::call::Call;
use crate::rules::entry::Entry;
use crate::rules::path::WorkPath;
use crate::rules::text::shorten;
use crate::wasm::guest::Guest;
use rustix::fs::{FileType, OFlags, Timespec, Timestamps, UTIME_NOW, UTIME_OMIT};
use rustix::io::Errno;
use std::sync::Arc;
use wasmtime::Result;
use wasmtime::component::Resource;
use wasmtime_wasi::p2::bindings::clocks::wall_clock::Datetime;
use wasmtime_wasi::p2::bindings::filesystem::preopens;
use wasmtime_wasi::p2::bindings::filesystem::types::{
    self, Advice, Descriptor, DescriptorFlags, DescriptorStat, DescriptorType, DirectoryEntry,
    DirectoryEntryStream, ErrorCode, MetadataHashValue, NewTimestamp, OpenFlags, PathFlags,
};
use wasmtime_wasi::p2::{DynInputStream, DynOutputStream, FsError, FsResult};

type Fd = Resource<Descriptor>;

/// A folder is only a path, judged again at each use, so holding one grants nothing.
#[derive(Clone)]
enum Handle {
    Folder(WorkPath),
    File(Arc<OpenFile>, DescriptorFlags),
}

impl From<Fault> for FsError {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Denied(denial) if denial.entry.is_some() => ErrorCode::Access.into(),
            Fault::Denied(_) => ErrorCode::NotPermitted.into(),
            Fault::Os(errno) => std::io::Error::from(errno).into(),
            Fault::Failed(_) => ErrorCode::Io.into(),
            Fault::Halt(_) => Self::trap(wasmtime::format_err!("the run has ended")),
        }
    }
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

    fn resolve(&self, fd: &Fd, path: &str, flags: PathFlags) -> FsResult<WorkPath> {
        match self.handle(fd)? {
            // WASI lets no path climb above the folder that it is given with.
            Handle::Folder(from) if !from.is_root() && WorkPath::ROOT.walk(path).is_none() => {
                let call = Call::Outside { what: shorten(path, 200).into() };
                Err(self
                    .gate
                    .deny(&call, None, "it leads above the folder that it starts from")
                    .into())
            }
            Handle::Folder(from) => {
                Ok(self.gate.resolve(from, path, flags.contains(PathFlags::SYMLINK_FOLLOW))?)
            }
            Handle::File(..) => Err(ErrorCode::NotDirectory.into()),
        }
    }

    /// The place for something that cannot be a folder.
    fn resolve_new_name(&self, fd: &Fd, path: &str) -> FsResult<WorkPath> {
        let found = self.resolve(fd, path, PathFlags::empty())?;
        let exists = || {
            self.gate.run.changes.as_ref().is_some_and(|changes| {
                self.gate.whitelist.shows(&found) && changes.workspace.metadata(&found).is_ok()
            })
        };
        if path.ends_with('/') && !exists() { Err(ErrorCode::NoEntry.into()) } else { Ok(found) }
    }

    async fn metadata(&mut self, fd: &Fd) -> FsResult<Metadata> {
        match self.handle(fd)?.clone() {
            Handle::Folder(path) => Ok(self.gate.look(&path).await?),
            Handle::File(file, _) => Ok(Metadata::of(&*file.file()).map_err(Fault::Os)?),
        }
    }

    async fn open(
        &mut self,
        path: WorkPath,
        how: OpenFlags,
        flags: DescriptorFlags,
    ) -> Result<Handle, Fault> {
        let pairs = [
            (OpenFlags::CREATE, OFlags::CREATE),
            (OpenFlags::EXCLUSIVE, OFlags::EXCL),
            (OpenFlags::TRUNCATE, OFlags::TRUNC),
        ];
        let making: OFlags = pairs
            .into_iter()
            .filter(|(wasi, _)| how.contains(*wasi))
            .map(|(_, native)| native)
            .collect();
        let writes = flags.contains(DescriptorFlags::WRITE);
        if how.contains(OpenFlags::DIRECTORY) && (writes || !making.is_empty()) {
            return Err(if making.is_empty() { Errno::ISDIR } else { Errno::INVAL }.into());
        }
        let flags = if writes { flags } else { flags | DescriptorFlags::READ };
        if writes || !making.is_empty() {
            return Ok(Handle::File(
                Arc::new(self.gate.open_to_write(&path, making).await?),
                flags,
            ));
        }
        // A folder on the way to a scope may be opened, though nothing there may be read.
        let is_on_the_way = !self.gate.whitelist.covers(&Entry::Read(path.clone()))
            && self.gate.whitelist.shows(&path);
        if !how.contains(OpenFlags::DIRECTORY) && !is_on_the_way {
            match self.gate.open_to_read(&path).await {
                Err(Fault::Os(Errno::ISDIR)) => {}
                opened => return Ok(Handle::File(Arc::new(opened?), flags)),
            }
        }
        match self.gate.look(&path).await?.kind {
            FileType::Directory => Ok(Handle::Folder(path)),
            FileType::Symlink => Err(Errno::LOOP.into()),
            _ => Err(Errno::NOTDIR.into()),
        }
    }
}

fn kind(kind: FileType) -> DescriptorType {
    match kind {
        FileType::RegularFile => DescriptorType::RegularFile,
        FileType::Directory => DescriptorType::Directory,
        FileType::Symlink => DescriptorType::SymbolicLink,
        _ => DescriptorType::Unknown,
    }
}

fn stat(facts: Metadata) -> DescriptorStat {
    let time = |nanos: i128| {
        Some(Datetime {
            seconds: (nanos / 1_000_000_000).try_into().ok()?,
            nanoseconds: (nanos % 1_000_000_000).try_into().ok()?,
        })
    };
    DescriptorStat {
        type_: kind(facts.kind),
        link_count: facts.links,
        size: facts.size,
        data_access_timestamp: time(facts.accessed),
        data_modification_timestamp: time(facts.modified),
        status_change_timestamp: time(facts.changed),
    }
}

fn identity(facts: Metadata) -> MetadataHashValue {
    MetadataHashValue { lower: facts.inode ^ facts.device.rotate_left(40), upper: facts.device }
}

fn timestamps(accessed: NewTimestamp, modified: NewTimestamp) -> FsResult<Timestamps> {
    let time = |time: NewTimestamp| match time {
        NewTimestamp::NoChange => Ok(Timespec { tv_sec: 0, tv_nsec: UTIME_OMIT }),
        NewTimestamp::Now => Ok(Timespec { tv_sec: 0, tv_nsec: UTIME_NOW }),
        NewTimestamp::Timestamp(Datetime {
            seconds: seconds @ ..0x1_0000_0000_0000,
            nanoseconds: nanos @ ..1_000_000_000,
        }) => Ok(Timespec { tv_sec: seconds as _, tv_nsec: nanos as _ }),
        NewTimestamp::Timestamp(_) => Err(ErrorCode::Overflow),
    };
    Ok(Timestamps { last_access: time(accessed)?, last_modification: time(modified)? })
}

impl preopens::Host for Guest {
    fn get_directories(&mut self) -> Result<Vec<(Fd, String)>> {
        // A script always has the root, so that a missing entry shows as a denial and not as a missing file.
        if self.gate.whitelist.scopes().next().is_none() && !self.is_script {
            return Ok(Vec::new());
        }
        Ok(vec![(retyped(&self.table.push(Handle::Folder(WorkPath::ROOT))?), "/".into())])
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
        how: OpenFlags,
        flags: DescriptorFlags,
    ) -> FsResult<Fd> {
        let follow =
            if how.contains(OpenFlags::EXCLUSIVE) { PathFlags::empty() } else { path_flags };
        let found = self.resolve(&fd, &path, follow)?;
        let handle = self
            .open(found, if path.ends_with('/') { how | OpenFlags::DIRECTORY } else { how }, flags)
            .await?;
        Ok(retyped(&self.table.push(handle)?))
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
        let bytes = read_at(
            &*self.file(&fd, DescriptorFlags::READ)?,
            length.try_into().unwrap_or(usize::MAX),
            offset,
        )?;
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
        self.file(&fd, DescriptorFlags::empty()).map(drop)
    }

    async fn sync_data(&mut self, fd: Fd) -> FsResult<()> {
        self.sync(fd).await
    }

    async fn sync(&mut self, fd: Fd) -> FsResult<()> {
        match self.handle(&fd)?.clone() {
            Handle::File(file, _) if file.is_writable() => {
                let file = file.file().try_clone()?;
                Ok(crate::system::threads::off_thread(move || file.sync_all()).await?)
            }
            _ => Ok(()),
        }
    }

    async fn get_flags(&mut self, fd: Fd) -> FsResult<DescriptorFlags> {
        Ok(match self.handle(&fd)? {
            // A C library passes on only the rights that a folder says it has. The gate decides.
            Handle::Folder(_) => DescriptorFlags::READ | DescriptorFlags::MUTATE_DIRECTORY,
            Handle::File(_, flags) => *flags,
        })
    }

    async fn get_type(&mut self, fd: Fd) -> FsResult<DescriptorType> {
        Ok(if matches!(self.handle(&fd)?, Handle::Folder(_)) {
            DescriptorType::Directory
        } else {
            DescriptorType::RegularFile
        })
    }

    async fn read_directory(&mut self, fd: Fd) -> FsResult<Resource<DirectoryEntryStream>> {
        let Handle::Folder(path) = self.handle(&fd)?.clone() else {
            return Err(ErrorCode::NotDirectory.into());
        };
        let listing = self.gate.list(&path).await?;
        Ok(retyped(&self.table.push(listing)?))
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
        let path = self.resolve(&fd, &path, flags)?;
        Ok(stat(self.gate.look(&path).await?))
    }

    async fn metadata_hash(&mut self, fd: Fd) -> FsResult<MetadataHashValue> {
        self.metadata(&fd).await.map(identity)
    }

    async fn metadata_hash_at(
        &mut self,
        fd: Fd,
        flags: PathFlags,
        path: String,
    ) -> FsResult<MetadataHashValue> {
        let path = self.resolve(&fd, &path, flags)?;
        Ok(identity(self.gate.look(&path).await?))
    }

    async fn is_same_object(&mut self, a: Fd, b: Fd) -> Result<bool> {
        let (a, b) = (self.metadata(&a).await, self.metadata(&b).await);
        Ok(matches!((a, b), (Ok(a), Ok(b)) if (a.device, a.inode) == (b.device, b.inode)))
    }

    async fn set_times(
        &mut self,
        fd: Fd,
        accessed: NewTimestamp,
        modified: NewTimestamp,
    ) -> FsResult<()> {
        let times = timestamps(accessed, modified)?;
        match self.handle(&fd)?.clone() {
            Handle::File(file, _) if file.is_writable() => {
                Ok(rustix::fs::futimens(&*file.file(), &times).map_err(Fault::Os)?)
            }
            Handle::File(file, _) => Ok(self.gate.set_times(&file.path, times).await?),
            Handle::Folder(path) => Ok(self.gate.set_times(&path, times).await?),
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
        let (path, times) = (self.resolve(&fd, &path, flags)?, timestamps(accessed, modified)?);
        Ok(self.gate.set_times(&path, times).await?)
    }

    async fn create_directory_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        let path = self.resolve(&fd, &path, PathFlags::empty())?;
        Ok(self.gate.make_folder(&path).await?)
    }

    async fn remove_directory_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        let path = self.resolve(&fd, &path, PathFlags::empty())?;
        Ok(self.gate.remove(&path, true).await?)
    }

    async fn unlink_file_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        let path = self.resolve(&fd, &path, PathFlags::empty())?;
        Ok(self.gate.remove(&path, false).await?)
    }

    async fn rename_at(&mut self, fd: Fd, from: String, to_fd: Fd, to: String) -> FsResult<()> {
        let (from, to) = (
            self.resolve(&fd, &from, PathFlags::empty())?,
            self.resolve(&to_fd, &to, PathFlags::empty())?,
        );
        Ok(self.gate.rename(&from, &to).await?)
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
        let (from, to) = (self.resolve(&fd, &from, flags)?, self.resolve_new_name(&to_fd, &to)?);
        Ok(self.gate.link(&from, &to).await?)
    }

    async fn symlink_at(&mut self, fd: Fd, target: String, path: String) -> FsResult<()> {
        let path = self.resolve_new_name(&fd, &path)?;
        Ok(self.gate.symlink(&path, &target).await?)
    }

    async fn readlink_at(&mut self, fd: Fd, path: String) -> FsResult<String> {
        let path = self.resolve(&fd, &path, PathFlags::empty())?;
        Ok(self.gate.read_link(&path).await?)
    }

    fn drop(&mut self, fd: Fd) -> Result<()> {
        Ok(self.table.delete::<Handle>(retyped(&fd)).map(drop)?)
    }
}

impl types::HostDirectoryEntryStream for Guest {
    async fn read_directory_entry(
        &mut self,
        stream: Resource<DirectoryEntryStream>,
    ) -> FsResult<Option<DirectoryEntry>> {
        let next = self.table.get_mut::<Listing>(&retyped(&stream))?.entries.next();
        Ok(next.map(|(name, found)| DirectoryEntry { name, type_: kind(found) }))
    }

    fn drop(&mut self, stream: Resource<DirectoryEntryStream>) -> Result<()> {
        Ok(self.table.delete::<Listing>(retyped(&stream)).map(drop)?)
    }
}
