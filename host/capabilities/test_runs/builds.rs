//! Builds of dependencies, kept between runs.
//!
//! A build that tests could write might be a planted one. So dependencies are built apart, in a
//! skeleton: a folder with the project's manifests and none of its code. What comes of that is kept
//! under the skeleton's digest, and each run starts from its own copy.

use super::cache::Cache;
use super::plan::{Runner, Suite};
use super::read::{read_bytes, work_path};
use super::version::Version;
use crate::capabilities::files::workspace::TemporaryFolder;
use crate::rules::digest::Digest;
use crate::system::disk::{self, Durability};
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// Of one workspace, so that a guest which changes manifests does not fill the disk.
const MOST_KEPT: usize = 4;
const DECIDE_A_BUILD: [&str; 6] = [
    "Cargo.toml",
    "Cargo.lock",
    ".cargo/config.toml",
    ".cargo/config",
    "rust-toolchain.toml",
    "rust-toolchain",
];

pub struct Build {
    /// The script among the host's tools that makes it.
    pub script: &'static str,
    /// The skeleton's files, less the empty stand-ins for its code.
    manifests: BTreeMap<PathBuf, Vec<u8>>,
    folder: PathBuf,
}

impl Build {
    /// `None` if the suite has nothing to build ahead.
    pub fn for_suite(
        suite: &Suite,
        version: &Version,
        workspace: &Path,
        variables: &[(String, String)],
        cache: &Cache,
    ) -> Option<Self> {
        let mut manifests = BTreeMap::new();
        let script = match suite.runner {
            Runner::Go => "go-dependencies.sh",
            Runner::Cargo => {
                manifests = cargo_manifests(suite, version);
                if !has_downloads(suite, &manifests) {
                    return None;
                }
                "cargo-dependencies.sh"
            }
            _ => return None,
        };
        let mut key = blake3::Hasher::new();
        for (path, bytes) in &manifests {
            key.update(blake3::hash(path.as_os_str().as_bytes()).as_bytes());
            key.update(blake3::hash(bytes).as_bytes());
        }
        key.update(format!("{script} {:?} {variables:?}", suite.folder).as_bytes());
        let owner = Digest::of(workspace.as_os_str().as_bytes()).hex();
        let folder =
            cache.builds().join(format!("{}-{}", &owner[..16], &key.finalize().to_hex()[..32]));
        Some(Self { script, manifests, folder })
    }

    /// The folder that its script writes.
    pub fn output(&self) -> PathBuf {
        self.folder.join("built")
    }

    pub fn is_ready(&self) -> bool {
        self.folder.join("ready").exists()
    }

    pub fn mark_ready(&self) -> io::Result<()> {
        disk::replace(&self.folder.join("ready"), b"", Durability::Unsynced)
            .map_err(io::Error::other)
    }

    /// Makes room for the output, and gives the skeleton.
    pub fn prepare(&self, suite: &Suite, version: &Version) -> io::Result<TemporaryFolder> {
        self.remove_oldest();
        disk::make_folder(&self.output()).map_err(io::Error::other)?;
        let skeleton = TemporaryFolder::new()?;
        skeleton.make_folders(&work_path(&suite.folder))?;
        for (path, bytes) in &self.manifests {
            skeleton.create(&work_path(path))?.write_all(bytes)?;
        }
        // Cargo finds a project's targets by their files.
        for path in &version.paths {
            if suite.runner == Runner::Cargo && path.extension().is_some_and(|end| end == "rs") {
                skeleton.create(&work_path(path))?;
            }
        }
        Ok(skeleton)
    }

    fn remove_oldest(&self) {
        let Some(builds) = self.folder.parent() else { return };
        let own_name = self.folder.file_name().unwrap_or_default().to_string_lossy();
        let mut others = disk::names_in(builds).unwrap_or_default();
        others.retain(|name| name.starts_with(&own_name[..16]) && *name != own_name);
        others.sort_by_key(|name| disk::age(&builds.join(name)));
        for name in others.iter().skip(MOST_KEPT - 1) {
            let _ = std::fs::remove_dir_all(builds.join(name));
        }
    }
}

fn cargo_manifests(suite: &Suite, version: &Version) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut paths: Vec<PathBuf> = Vec::new();
    paths.extend(version.paths.iter().filter(|path| path.ends_with("Cargo.toml")).cloned());
    // These count also where they are ignored.
    for folder in suite.folder.ancestors() {
        paths.extend(DECIDE_A_BUILD.map(|name| folder.join(name)));
    }
    let mut manifests = BTreeMap::new();
    for path in paths {
        if let Some(bytes) = read_bytes(&version.files, &path) {
            manifests.insert(path, bytes);
        }
    }
    manifests
}

fn has_downloads(suite: &Suite, manifests: &BTreeMap<PathBuf, Vec<u8>>) -> bool {
    let says = |bytes: &Vec<u8>, words| String::from_utf8_lossy(bytes).contains(words);
    match manifests.get(&suite.folder.join("Cargo.lock")) {
        Some(lock) => says(lock, "\nsource = "),
        None => manifests.values().any(|manifest| says(manifest, "dependencies")),
    }
}
