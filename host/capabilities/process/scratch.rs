//! Private temporary folders.

use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

/// A private folder that outlives single commands: their `$HOME`, and where they build.
pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> io::Result<Self> {
        let temp = std::env::temp_dir().canonicalize()?;
        // The name is short, since a Unix socket's path has room for about a hundred bytes.
        let folder = tempfile::Builder::new()
            .prefix("subharness-")
            .permissions(PermissionsExt::from_mode(0o700))
            .tempdir_in(temp)?;
        Ok(Self(folder))
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }
}
