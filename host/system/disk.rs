//! The host's own files: read within a bound, and replaced whole or not at all.

use crate::rules::error::{Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use tempfile::NamedTempFile;

/// The version of every stored format. Each file states it, so that they can part ways later.
pub const FORMAT: u32 = 1;

/// Reads a file, or its first `most + 1` bytes, so that the caller can refuse it by its length.
pub fn read_up_to(path: &Path, most: usize) -> Result<Vec<u8>> {
    let file = File::open(path).map_err(Error::io("read", path))?;
    let size = file.metadata().map_err(Error::io("read", path))?.len();
    let mut bytes = Vec::with_capacity(size.min(most as u64) as usize + 1);
    file.take(most as u64 + 1).read_to_end(&mut bytes).map_err(Error::io("read", path))?;
    Ok(bytes)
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

/// Makes a file, or a folder's list of names, survive a power cut.
pub fn sync(path: &Path) -> Result<()> {
    File::open(path).and_then(|file| file.sync_all()).map_err(Error::io("sync", path))
}

/// Syncs many files, as far as they are still there. Past a few, one sync of each file system that
/// they are on costs less than one of each file.
pub fn sync_group(files: &[PathBuf]) {
    const FEW: usize = 16;
    let mut synced_devices = Vec::new();
    let mut drives_to_flush = BTreeMap::new();
    for path in files {
        let opened = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path);
        let Ok(file) = opened else { continue };
        let Ok(metadata) = file.metadata() else { continue };
        if synced_devices.contains(&metadata.dev()) {
            continue;
        }
        if files.len() > FEW && sync_file_system(&file) {
            synced_devices.push(metadata.dev());
        } else if cfg!(target_os = "macos") {
            // There this only hands the bytes to the drive, whose slow flush is then made once.
            let _ = rustix::fs::fsync(&file);
            drives_to_flush.insert(metadata.dev(), file);
        } else {
            let _ = file.sync_data();
        }
    }
    for file in drives_to_flush.into_values() {
        let _ = file.sync_all();
    }
}

#[cfg(target_os = "linux")]
fn sync_file_system(file: &File) -> bool {
    rustix::fs::syncfs(file).is_ok()
}

#[cfg(not(target_os = "linux"))]
fn sync_file_system(_: &File) -> bool {
    false
}

/// Syncs what is in a folder, the folder, and its entry in the one above.
pub fn sync_folder(folder: &Path) -> Result<()> {
    for name in names_in(folder)? {
        sync(&folder.join(name))?;
    }
    sync(folder)?;
    if let Some(parent) = folder.parent() {
        sync(parent)?;
    }
    Ok(())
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
    let mut file = match temporary_file_in(folder) {
        Ok(file) => file,
        // The folder is nearly always there, so it is made only when it is missed.
        Err(_) => {
            make_folder(folder)?;
            temporary_file_in(folder).map_err(Error::io("write", path))?
        }
    };
    file.as_file_mut().write_all(bytes).map_err(Error::io("write", path))?;
    if durability == Durability::Synced {
        file.as_file().sync_all().map_err(Error::io("write", path))?;
    }
    file.persist(path).map_err(Error::io("write", path))?;
    if durability == Durability::Synced {
        sync(folder)?;
    }
    Ok(())
}

/// Its name starts with a dot, so that [`names_in`] leaves it out.
fn temporary_file_in(folder: &Path) -> io::Result<NamedTempFile> {
    tempfile::Builder::new().prefix(".part-").tempfile_in(folder)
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

/// Puts a record in place, so that it survives a power cut.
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

/// Reads a record from the bytes of the file at `path`, unless it is in a later format.
pub fn decode<T: DeserializeOwned>(path: &Path, bytes: &[u8]) -> Result<T> {
    #[derive(serde::Deserialize)]
    struct Header {
        format: u32,
    }
    let unreadable = |why: serde_json::Error| damaged(path, &why).with_source(why);
    let Header { format } = serde_json::from_slice(bytes).map_err(unreadable)?;
    if format > FORMAT {
        let message = format!(
            "{} is in format {format}, and this version reads format {FORMAT}",
            path.display()
        );
        return Err(Error::invalid(message).with_help("upgrade subharness"));
    }
    serde_json::from_slice(bytes).map_err(unreadable)
}

/// The error for a file of the host's own that does not hold what the host wrote.
pub fn damaged(path: &Path, why: impl std::fmt::Display) -> Error {
    Error::invalid(format!("{} is damaged: {why}", path.display()))
        .with_help("restore it from a backup, or remove it")
}

/// The names in a folder, sorted, less any that start with a dot. A missing folder has none.
pub fn names_in(folder: &Path) -> Result<Vec<String>> {
    let entries = match fs::read_dir(folder) {
        Ok(entries) => entries,
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        Err(error) => return Err(Error::io("list", folder)(error)),
    };
    let mut names = Vec::new();
    for entry in entries.flatten() {
        if let Ok(name) = entry.file_name().into_string()
            && !name.starts_with('.')
        {
            names.push(name);
        }
    }
    names.sort_unstable();
    Ok(names)
}

/// A file or folder that has been locked, until this is dropped.
pub struct Lock(pub File);

impl Drop for Lock {
    /// Closing is not enough, since a child that is being started shares the descriptor.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

/// Holds a folder against other processes.
pub fn lock_folder(folder: &Path) -> Result<Lock> {
    make_folder(folder)?;
    let file = File::open(folder).map_err(Error::io("open", folder))?;
    file.lock().map_err(Error::io("lock", folder))?;
    Ok(Lock(file))
}

/// The time now, as RFC 3339.
pub fn now() -> String {
    humantime::format_rfc3339_seconds(SystemTime::now()).to_string()
}

/// How long ago a path was last changed.
pub fn age(path: &Path) -> Option<Duration> {
    let modified = fs::symlink_metadata(path).ok()?.modified().ok()?;
    modified.elapsed().ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{Value, json};
    use std::os::unix::fs::PermissionsExt;

    fn mode(path: &Path) -> u32 {
        path.metadata().unwrap().permissions().mode() & 0o777
    }

    #[test]
    fn a_long_file_is_read_to_one_byte_past_the_bound() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("a");
        fs::write(&file, "12345").unwrap();

        assert_eq!(read_up_to(&file, 5).unwrap(), b"12345");
        assert_eq!(read_up_to(&file, 2).unwrap(), b"123");
    }

    #[test]
    fn a_replaced_file_is_private_and_leaves_nothing_beside_it() {
        let home = tempfile::tempdir().unwrap();
        let folder = home.path().join("new/folder");
        let file = folder.join("a");

        replace(&file, b"a long first text", Durability::Unsynced).unwrap();
        replace(&file, b"second", Durability::Synced).unwrap();

        assert_eq!(fs::read(&file).unwrap(), b"second");
        assert_eq!(folder.read_dir().unwrap().count(), 1);
        assert_eq!(mode(&file), 0o600);
        assert_eq!(mode(&folder), 0o700);
    }

    #[test]
    fn a_record_states_its_format_first_and_reads_back() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("a.json");
        assert_eq!(load::<Value>(&file).unwrap(), None);

        store(&file, &json!({ "n": 2 })).unwrap();

        assert_eq!(fs::read_to_string(&file).unwrap(), "{\"format\":1,\"n\":2}\n");
        assert_eq!(load::<Value>(&file).unwrap().unwrap()["n"], 2);
    }

    #[test]
    fn a_later_format_is_told_apart_from_damage() {
        let refusal = |bytes: &[u8]| decode::<Value>(Path::new("a"), bytes).unwrap_err();

        assert_eq!(
            refusal(br#"{"format": 2}"#).message(),
            "a is in format 2, and this version reads format 1"
        );
        assert!(refusal(br#"{"format": 1"#).message().starts_with("a is damaged: "));
    }

    #[test]
    fn names_are_sorted_and_hidden_ones_are_left_out() {
        let folder = tempfile::tempdir().unwrap();
        for name in ["b", ".part-1", "a"] {
            fs::write(folder.path().join(name), "").unwrap();
        }

        assert_eq!(names_in(folder.path()).unwrap(), ["a", "b"]);
        assert!(names_in(&folder.path().join("missing")).unwrap().is_empty());
        assert!(names_in(&folder.path().join("a")).is_err());
    }

    #[test]
    fn a_locked_folder_cannot_be_locked_again_until_it_is_let_go() {
        let folder = tempfile::tempdir().unwrap();
        let other = File::open(folder.path()).unwrap();

        let lock = lock_folder(folder.path()).unwrap();
        assert!(other.try_lock().is_err());
        drop(lock);
        assert!(other.try_lock().is_ok());
    }
}
