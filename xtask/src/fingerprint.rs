//! A digest of the built-in guests and of all that they are made from. The tests share this file.

use sha2::{Digest, Sha256};
use std::io;
use std::path::Path;

/// Some guests: the file that holds their digest, and what that covers.
pub struct Fingerprint {
    pub stored: &'static str,
    covered: &'static [&'static str],
}

pub const SMALL_GUESTS: Fingerprint =
    Fingerprint { stored: "host/builtin/fingerprint.txt", covered: &OF_SMALL_GUESTS };
pub const JAVASCRIPT: Fingerprint = Fingerprint {
    stored: "host/builtin/js_fingerprint.txt",
    covered: &[
        "guests/javascript",
        "host/builtin/js_engine.wasm.gz",
        "host/builtin/js_survey.wasm",
        "wit",
    ],
};

const OF_SMALL_GUESTS: [&str; 16] = [
    "guests/Cargo.lock",
    "guests/Cargo.toml",
    "guests/generalist",
    "guests/mender",
    "guests/probes",
    "guests/sdk",
    "guests/todo",
    "host/builtin/generalist.wasm",
    "host/builtin/mender.wasm",
    "host/builtin/todo.toml",
    "host/builtin/todo.wasm",
    "host/builtin/try_command.wasm",
    "host/builtin/try_hosted.wasm",
    "host/builtin/try_native.wasm",
    "sdk/rust",
    "wit",
];

impl Fingerprint {
    pub fn of(&self, root: &Path) -> io::Result<String> {
        let mut hasher = Sha256::new();
        for path in self.covered {
            add(&mut hasher, root, Path::new(path))?;
        }
        Ok(hex::encode(hasher.finalize()) + "\n")
    }

    pub fn is_current(&self, root: &Path) -> io::Result<bool> {
        Ok(self.of(root)? == std::fs::read_to_string(root.join(self.stored))?)
    }
}

fn add(hasher: &mut Sha256, root: &Path, path: &Path) -> io::Result<()> {
    if !root.join(path).is_dir() {
        hasher.update(path.as_os_str().as_encoded_bytes());
        hasher.update(Sha256::digest(std::fs::read(root.join(path))?));
        return Ok(());
    }
    let mut names = Vec::new();
    for entry in std::fs::read_dir(root.join(path))? {
        names.push(entry?.file_name());
    }
    names.sort();
    for name in names {
        add(hasher, root, &path.join(name))?;
    }
    Ok(())
}
