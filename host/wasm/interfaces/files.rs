use crate::capabilities::files::tree::Metadata;
use crate::gate::Gate;
use crate::gate::fault::Fault;
use crate::rules::path::WorkPath;
use crate::wasm::bindings::files;
use crate::wasm::bindings::files::{FileError, Kind};
use crate::wasm::guest::Guest;
use rustix::fs::{FileType, OFlags};
use rustix::io::Errno;
use std::io::Read;
use wasmtime::Result;

type Answer<T> = Result<Result<T, FileError>>;

async fn answer<T>(gate: &Gate, act: impl Future<Output = Result<T, Fault>>) -> Answer<T> {
    let fault = match act.await {
        Ok(value) => return Ok(Ok(value)),
        Err(fault) => fault,
    };
    let code = match fault {
        Fault::Halt(halt) => return Err(gate.trap(halt)),
        Fault::Denied(_) | Fault::Os(Errno::ACCESS | Errno::PERM) => "EACCES",
        Fault::Os(Errno::NOENT) => "ENOENT",
        Fault::Os(Errno::EXIST) => "EEXIST",
        Fault::Os(Errno::NOTDIR) => "ENOTDIR",
        Fault::Os(Errno::ISDIR) => "EISDIR",
        Fault::Os(Errno::NOTEMPTY) => "ENOTEMPTY",
        Fault::Os(Errno::LOOP) => "ELOOP",
        Fault::Os(Errno::NOSPC) => "ENOSPC",
        Fault::Os(Errno::NOMEM) => "ENOMEM",
        _ => "EIO",
    };
    Ok(Err(FileError { code: code.into(), message: fault.to_string() }))
}

fn kind(found: FileType) -> Kind {
    match found {
        FileType::RegularFile => Kind::File,
        FileType::Directory => Kind::Folder,
        FileType::Symlink => Kind::Link,
        _ => Kind::Other,
    }
}

/// A guest sees the workspace as `/`.
fn find(gate: &Gate, path: &str, follow: bool) -> Result<WorkPath, Fault> {
    let relative = if path.starts_with('/') { &format!(".{path}") } else { path };
    gate.resolve(&WorkPath::ROOT, relative, follow)
}

impl files::Host for Guest {
    async fn read(&mut self, path: String) -> Answer<Vec<u8>> {
        let gate = &self.gate;
        answer(gate, async {
            let opened = gate.open_to_read(&find(gate, &path, true)?).await?;
            let (file, mut held, mut bytes) = (opened.file(), gate.run.budget.hold(), Vec::new());
            let size = Metadata::of(&*file)?.size;
            if !held.grow(size.try_into().unwrap_or(usize::MAX)) {
                return Err(Errno::NOMEM.into());
            }
            (&*file).take(size).read_to_end(&mut bytes)?;
            Ok(bytes)
        })
        .await
    }

    async fn write(&mut self, path: String, content: Vec<u8>, append: bool) -> Answer<()> {
        let (gate, how) =
            (&self.gate, if append { OFlags::CREATE } else { OFlags::CREATE | OFlags::TRUNC });
        answer(gate, async {
            gate.open_to_write(&find(gate, &path, true)?, how).await?.write(&content, None)
        })
        .await
    }

    async fn look(&mut self, path: String, follow: bool) -> Answer<files::Facts> {
        let gate = &self.gate;
        answer(gate, async {
            let facts = gate.look(&find(gate, &path, follow)?).await?;
            Ok(files::Facts {
                kind: kind(facts.kind),
                size: facts.size,
                modified: facts.modified as f64 / 1e6,
            })
        })
        .await
    }

    async fn list(&mut self, path: String) -> Answer<Vec<(String, Kind)>> {
        let gate = &self.gate;
        answer(gate, async {
            let listing = gate.list(&find(gate, &path, true)?).await?;
            Ok(listing.entries.map(|(name, found)| (name, kind(found))).collect())
        })
        .await
    }

    async fn make_folder(&mut self, path: String) -> Answer<()> {
        let gate = &self.gate;
        answer(gate, async { gate.make_folder(&find(gate, &path, false)?).await }).await
    }

    async fn remove(&mut self, path: String, folder: bool) -> Answer<()> {
        let gate = &self.gate;
        answer(gate, async { gate.remove(&find(gate, &path, false)?, folder).await }).await
    }

    async fn rename(&mut self, old: String, new: String) -> Answer<()> {
        let gate = &self.gate;
        answer(gate, async {
            gate.rename(&find(gate, &old, false)?, &find(gate, &new, false)?).await
        })
        .await
    }
}
