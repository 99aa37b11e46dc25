//! `subharness:host/files`: whole files by path, for runtimes that do not use `wasi:filesystem`.

use crate::capabilities::files::Files;
use crate::gate::Gate;
use crate::gate::fault::Fault;
use crate::gate::paths::LastLink;
use crate::rules::path::WorkPath;
use crate::wasm::bindings::files::{self, FileError, Kind};
use crate::wasm::guest::{Guest, LastSeen};
use rustix::fs::{FileType, OFlags};
use rustix::io::Errno;
use wasmtime::Result;

pub(super) type Answer<T> = Result<Result<T, FileError>>;

pub(super) fn to_guest<T>(guest: &Guest, answer: Result<T, Fault>) -> Answer<T> {
    let fault = match answer {
        Ok(value) => return Ok(Ok(value)),
        Err(fault) => fault,
    };
    let code = match fault {
        Fault::Halt(halt) => return Err(guest.trap(halt)),
        Fault::Denied(_) | Fault::Os(Errno::ACCESS | Errno::PERM) => "EACCES",
        Fault::Os(Errno::NOENT) => "ENOENT",
        Fault::Os(Errno::EXIST) => "EEXIST",
        Fault::Os(Errno::NOTDIR) => "ENOTDIR",
        Fault::Os(Errno::ISDIR) => "EISDIR",
        Fault::Os(Errno::NOTEMPTY) => "ENOTEMPTY",
        Fault::Os(Errno::LOOP) => "ELOOP",
        Fault::Os(Errno::XDEV) => "EXDEV",
        Fault::Os(Errno::NOSPC) => "ENOSPC",
        Fault::Os(Errno::NOMEM) => "ENOMEM",
        Fault::Os(_) | Fault::Failed(_) => "EIO",
    };
    Ok(Err(FileError { code: code.into(), message: fault.to_string() }))
}

fn kind_to_wit(kind: FileType) -> Kind {
    match kind {
        FileType::RegularFile => Kind::File,
        FileType::Directory => Kind::Folder,
        FileType::Symlink => Kind::Link,
        _ => Kind::Other,
    }
}

/// A guest sees the workspace as `/`.
pub(super) fn resolve(
    files: &Files,
    gate: &Gate,
    path: &str,
    last_link: LastLink,
) -> Result<WorkPath, Fault> {
    let relative = if path.starts_with('/') { &format!(".{path}") } else { path };
    files.resolve(gate, &WorkPath::ROOT, relative, last_link)
}

impl files::Host for Guest {
    async fn read(&mut self, path: String) -> Answer<Vec<u8>> {
        let (files, gate) = self.files();
        let read = async {
            let path = resolve(files, gate, &path, LastLink::Follow)?;
            files.read_whole(gate, &path).await
        };
        let answer = read.await;
        to_guest(self, answer)
    }

    async fn write(&mut self, path: String, content: Vec<u8>, append: bool) -> Answer<()> {
        let (files, gate) = self.files();
        let how = if append { OFlags::CREATE } else { OFlags::CREATE | OFlags::TRUNC };
        let write = async {
            let path = resolve(files, gate, &path, LastLink::Follow)?;
            files.open_to_write(gate, &path, how).await?.write(&content, None)?;
            // Closing it is what lands it, and ends the run if that fails.
            Ok(gate.budget().check()?)
        };
        let answer = write.await;
        to_guest(self, answer)
    }

    async fn look(&mut self, path: String, follow: bool) -> Answer<files::Facts> {
        let (files, gate) = self.files();
        let last_link = if follow { LastLink::Follow } else { LastLink::Keep };
        let look = async {
            let path = resolve(files, gate, &path, last_link)?;
            let found = files.look(gate, &path).await?;
            Ok((path, found))
        };
        let answer = look.await.map(|(path, found)| {
            self.last_seen = Some(LastSeen { mode: found.mode, path, file: None });
            let milliseconds = found.modified as f64 / 1e6;
            files::Facts { kind: kind_to_wit(found.kind), size: found.size, modified: milliseconds }
        });
        to_guest(self, answer)
    }

    async fn list(&mut self, path: String) -> Answer<Vec<(String, Kind)>> {
        let (files, gate) = self.files();
        let list = async {
            let path = resolve(files, gate, &path, LastLink::Follow)?;
            let listing = files.list(gate, &path).await?;
            Ok(listing.entries.map(|(name, kind, _)| (name, kind_to_wit(kind))).collect())
        };
        let answer = list.await;
        to_guest(self, answer)
    }

    async fn make_folder(&mut self, path: String) -> Answer<()> {
        let (files, gate) = self.files();
        let make = async {
            let path = resolve(files, gate, &path, LastLink::Keep)?;
            files.make_folder(gate, &path).await
        };
        let answer = make.await;
        to_guest(self, answer)
    }

    async fn remove(&mut self, path: String, folder: bool) -> Answer<()> {
        let (files, gate) = self.files();
        let remove = async {
            let path = resolve(files, gate, &path, LastLink::Keep)?;
            if folder {
                files.remove_folder(gate, &path).await
            } else {
                files.remove_file(gate, &path).await
            }
        };
        let answer = remove.await;
        to_guest(self, answer)
    }

    async fn rename(&mut self, old: String, new: String) -> Answer<()> {
        let (files, gate) = self.files();
        let rename = async {
            let old = resolve(files, gate, &old, LastLink::Keep)?;
            let new = resolve(files, gate, &new, LastLink::Keep)?;
            files.rename(gate, &old, &new).await
        };
        let answer = rename.await;
        to_guest(self, answer)
    }
}
