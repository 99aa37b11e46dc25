//! The host's own files: read within a bound, and replaced whole or not at all.

use crate::rules::error::{Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;

/// The version of every stored format. Each file states it, so that they can part ways later.
pub const FORMAT: u32 = 1;

/// Reads a file, or its first `most + 1` bytes, so that the caller can refuse it by its length.
pub fn read_up_to(path: &Path, most: usize) -> Result<Vec<u8>> {
    let read = || -> io::Result<Vec<u8>> {
        let file = File::open(path)?;
        let mut bytes = Vec::with_capacity(file.metadata()?.len().min(most as u64) as usize + 1);
        file.take(most as u64 + 1).read_to_end(&mut bytes)?;
        Ok(bytes)
    };
    read().map_err(Error::io("read", path))
}

/// Makes a folder and its parents, for this user alone.
pub fn make_folder(path: &Path) -> Result<()> {
    fs::DirBuilder::new().recursive(true).mode(0o700).create(path).map_err(Error::io("make", path))
}

/// Opens files for this user alone.
pub fn private() -> fs::OpenOptions {
    let mut options = File::options();
    options.mode(0o600);
    options
}

pub fn sync(path: &Path) -> Result<()> {
    File::open(path).and_then(|file| file.sync_all()).map_err(Error::io("sync", path))
}

/// Syncs what is in a folder, the folder, and its entry in the one above.
pub fn sync_folder(folder: &Path) -> Result<()> {
    names_in(folder)?.iter().try_for_each(|name| sync(&folder.join(name)))?;
    folder.ancestors().take(2).try_for_each(sync)
}

/// Whether a write must survive a power cut, or only a crash of this process.
#[derive(Clone, Copy, PartialEq)]
pub enum Durability {
    Synced,
    Unsynced,
}

/// Puts a file in place in one step, making its folder if need be.
pub fn replace(path: &Path, bytes: &[u8], durability: Durability) -> Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    let start = || tempfile::Builder::new().prefix(".part-").tempfile_in(folder);
    let mut file = match start() {
        Ok(file) => file,
        Err(_) => make_folder(folder).and_then(|()| start().map_err(Error::io("write", path)))?,
    };
    file.as_file_mut().write_all(bytes).map_err(Error::io("write", path))?;
    if durability == Durability::Synced {
        file.as_file().sync_all().map_err(Error::io("write", path))?;
    }
    file.persist(path).map_err(|failed| failed.error).map_err(Error::io("write", path))?;
    if durability == Durability::Synced { sync(folder) } else { Ok(()) }
}

/// A record as JSON, with its format's version in front.
pub fn encode(record: &impl Serialize) -> Vec<u8> {
    #[derive(Serialize)]
    struct Versioned<'a, T> {
        format: u32,
        #[serde(flatten)]
        record: &'a T,
    }
    let mut bytes = serde_json::to_vec(&Versioned { format: FORMAT, record })
        .expect("records are maps with string keys");
    bytes.push(b'\n');
    bytes
}

pub fn store(path: &Path, record: &impl Serialize) -> Result<()> {
    replace(path, &encode(record), Durability::Synced)
}

/// Reads a record that [`encode`] wrote. `None` if there is no such file.
pub fn load<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    match fs::read(path) {
        Ok(bytes) => decode(path, &bytes).map(Some),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(Error::io("read", path)(error)),
    }
}

pub fn decode<T: DeserializeOwned>(path: &Path, bytes: &[u8]) -> Result<T> {
    #[derive(serde::Deserialize)]
    struct Header {
        format: u32,
    }
    let Header { format } = serde_json::from_slice(bytes).map_err(|why| damaged(path, why))?;
    if format > FORMAT {
        let message = format!(
            "{} is in format {format}, and this version reads format {FORMAT}",
            path.display()
        );
        return Err(Error::invalid(message).with_help("upgrade subharness"));
    }
    serde_json::from_slice(bytes).map_err(|why| damaged(path, why))
}

pub fn damaged(path: &Path, why: impl std::fmt::Display) -> Error {
    Error::invalid(format!("{} is damaged: {why}", path.display()))
        .with_help("restore it from a backup, or remove it")
}

/// The names in a folder, sorted, less any that start with a dot. A missing folder has none.
pub fn names_in(folder: &Path) -> Result<Vec<String>> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        other => other.map_err(Error::io("list", folder))?,
    };
    let names = entries.flatten().filter_map(|entry| entry.file_name().into_string().ok());
    let mut names: Vec<String> = names.filter(|name| !name.starts_with('.')).collect();
    names.sort_unstable();
    Ok(names)
}

/// Holds a folder against other processes until the file is dropped.
pub fn lock_folder(folder: &Path) -> Result<File> {
    make_folder(folder)?;
    let file = File::open(folder).map_err(Error::io("open", folder))?;
    file.lock().map_err(Error::io("lock", folder))?;
    Ok(file)
}

/// The time now, as RFC 3339.
pub fn now() -> String {
    humantime::format_rfc3339_seconds(std::time::SystemTime::now()).to_string()
}

/// How long ago a path was last changed.
pub fn age(path: &Path) -> Option<std::time::Duration> {
    fs::symlink_metadata(path).ok()?.modified().ok()?.elapsed().ok()
}
