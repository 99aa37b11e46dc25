//! Writing a file that the operator named.

use serde_json::Value;
use std::fs::Metadata;
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;
use subharness::{Error, Result};

/// Writes the file whole or not at all. A link there is replaced and not followed, since a guest
/// may have made it.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    // A device, such as /dev/stdout, must not be replaced.
    let written = if path.starts_with("/dev") {
        std::fs::write(path, bytes)
    } else {
        replace(path, bytes, None)
    };
    written.map_err(Error::io("write", path))
}

/// Gives a file that is there new content. It keeps its mode and owner, and any link that leads to it.
pub fn rewrite(path: &Path, bytes: &[u8]) -> Result<()> {
    let rewrite = || {
        let real = path.canonicalize()?;
        replace(&real, bytes, Some(real.metadata()?))
    };
    rewrite().map_err(Error::io("write", path))
}

pub fn write_json(path: &Path, value: &Value) -> Result<()> {
    write(path, format!("{value:#}\n").as_bytes())
}

fn replace(path: &Path, bytes: &[u8], old: Option<Metadata>) -> io::Result<()> {
    let folder = match path.parent() {
        Some(folder) if !folder.as_os_str().is_empty() => folder,
        _ => Path::new("."),
    };
    // A temporary file is private by default, and this one should follow the umask.
    let permissions = PermissionsExt::from_mode(0o666);
    let mut file = tempfile::Builder::new().permissions(permissions).tempfile_in(folder)?;
    file.as_file_mut().write_all(bytes)?;
    if let Some(old) = old {
        // Only root may give a file away.
        let _ = std::os::unix::fs::fchown(file.as_file(), Some(old.uid()), Some(old.gid()));
        file.as_file().set_permissions(old.permissions())?;
        // The person's only copy is being replaced.
        file.as_file().sync_all()?;
    }
    file.persist(path).map_err(|failed| failed.error)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::fs;

    #[test]
    fn a_link_is_replaced_and_its_target_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        let target = folder.path().join("target");
        let link = folder.path().join("link");
        fs::write(&target, "old").unwrap();
        std::os::unix::fs::symlink(&target, &link).unwrap();

        write(&link, b"new").unwrap();

        assert_eq!(fs::read_to_string(&link).unwrap(), "new");
        assert_eq!(fs::read_to_string(&target).unwrap(), "old");
    }
}
