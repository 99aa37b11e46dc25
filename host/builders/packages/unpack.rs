//! Unpacking wheels and tarballs, which nobody has audited, into one folder.

use crate::rules::error::{Error, Result};
use crate::rules::lock::Wanted;
use crate::rules::text::shorten;
use crate::system::disk;
use flate2::read::MultiGzDecoder;
use std::collections::{BTreeSet, HashSet};
use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use zip::ZipArchive;

/// For all the packages of one script together.
const LARGEST: u64 = 256 << 20;
const LARGEST_WITH_NATIVE_PARTS: u64 = 2 << 30;
const MOST_FILES: usize = 100_000;
const DEEPEST: usize = 32;
/// The most that one tarball inflates to, with its headers and whatever is left out of it.
const LARGEST_TAR: u64 = 2 * LARGEST;
/// A tar file's reader holds a long name in memory.
const LARGEST_TAR_HEADER: u64 = 1 << 20;
/// A file of this ending stands where a native module was left out, and holds its package's name.
const NATIVE_MARK: &str = "native";

#[derive(Clone, Copy, PartialEq)]
pub enum NativeParts {
    LeftOut,
    Kept,
}

impl NativeParts {
    pub fn of(wanted: &Wanted) -> Self {
        if wanted.native { Self::Kept } else { Self::LeftOut }
    }
}

pub struct Unpacker {
    into: PathBuf,
    native_parts: NativeParts,
    size: u64,
    entries: usize,
    folders: HashSet<PathBuf>,
    written: Vec<PathBuf>,
    modules: BTreeSet<String>,
}

fn refuse(archive: &str, why: impl std::fmt::Display) -> Error {
    Error::invalid(format!("{archive} is refused: {why}"))
        .with_help("choose another version of the package, and tell whoever keeps your index")
}

/// Where an entry of a wheel goes among the modules. `None` for what no import could use.
fn destination<'a>(names: &'a [&'a str]) -> Option<&'a [&'a str]> {
    match names {
        _ if names.contains(&"__pycache__") => None,
        [data, "purelib" | "platlib", rest @ ..] if data.ends_with(".data") => Some(rest),
        [data, _, ..] if data.ends_with(".data") => None,
        _ => Some(names),
    }
}

/// The names in an entry's path. `archive` is what an error calls the archive.
fn checked_names<'a>(archive: &str, path: &'a str, is_link: bool) -> Result<Vec<&'a str>> {
    let names: Vec<&str> = path.trim_end_matches('/').split('/').collect();
    let is_odd = |part: &&str| matches!(*part, "" | "..") || part.contains(['\\', '\0']);
    if names.iter().any(is_odd) || is_link {
        let path = shorten(path, 200);
        return Err(refuse(archive, format!("`{path}` could lead out of its folder")));
    }
    if names.len() > DEEPEST {
        return Err(refuse(archive, format!("it has a path deeper than the limit of {DEEPEST}")));
    }
    Ok(names)
}

/// Looks at each header as it is, before any is acted on.
fn check_tar_headers(name: &str, tarball: &[u8]) -> Result<()> {
    let mut archive = tar::Archive::new(MultiGzDecoder::new(tarball));
    let mut size: u64 = 0;
    for entry in archive.entries().map_err(|why| refuse(name, why))?.raw(true) {
        let entry = entry.map_err(|why| refuse(name, why))?;
        size = size.saturating_add(entry.size()).saturating_add(512);
        let is_file = entry.header().entry_type().is_file();
        if size > LARGEST_TAR || (!is_file && entry.size() > LARGEST_TAR_HEADER) {
            return Err(too_large(name));
        }
    }
    Ok(())
}

fn is_native(name: &str) -> bool {
    name.contains(".so.") || [".so", ".pyd", ".dylib", ".dll"].iter().any(|end| name.ends_with(end))
}

impl Unpacker {
    pub fn new(into: &Path, native_parts: NativeParts) -> Result<Self> {
        disk::make_folder(into)?;
        let into = into.to_owned();
        Ok(Self {
            into,
            native_parts,
            size: 0,
            entries: 0,
            folders: HashSet::new(),
            written: Vec::new(),
            modules: BTreeSet::new(),
        })
    }

    /// `name` is what an error calls the archive, and `package` is what a script is told.
    pub fn add(&mut self, name: &str, package: &str, archive: impl Read + Seek) -> Result<()> {
        let mut archive = ZipArchive::new(archive).map_err(|why| refuse(name, why))?;
        self.entries += archive.len();
        self.check_count(name)?;
        for number in 0..archive.len() {
            let mut entry = archive.by_index(number).map_err(|why| refuse(name, why))?;
            let path = entry.name().map_err(|why| refuse(name, why))?.into_owned();
            let names = checked_names(name, &path, entry.is_symlink())?;
            if entry.is_dir() {
                continue;
            }
            let Some(names @ [.., file_name]) = destination(&names) else { continue };
            let mut target = self.into.join(names.join("/"));
            self.add_module(names);
            let mode = entry.unix_mode().unwrap_or(0);
            if is_native(file_name) && self.native_parts == NativeParts::LeftOut {
                let module = file_name.split('.').next().unwrap_or_default();
                target.set_file_name(format!("{module}.{NATIVE_MARK}"));
                self.write(name, target, 0, package.as_bytes())?;
            } else if entry.size() > self.room() {
                return Err(too_large(name));
            } else {
                self.write(name, target, mode, &mut entry)?;
            }
        }
        Ok(())
    }

    /// Unpacks an npm package into `folder`. An addon that is left out becomes an empty file.
    pub fn add_tarball(&mut self, name: &str, folder: &str, tarball: &[u8]) -> Result<()> {
        check_tar_headers(name, tarball)?;
        let mut archive = tar::Archive::new(MultiGzDecoder::new(tarball).take(LARGEST_TAR));
        for entry in archive.entries().map_err(|why| refuse(name, why))? {
            let mut entry = entry.map_err(|why| refuse(name, why))?;
            self.entries += 1;
            self.check_count(name)?;
            let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
            let kind = entry.header().entry_type();
            let is_link = kind.is_symlink() || kind.is_hard_link();
            let names = checked_names(name, &path, is_link)?;
            // The first name is `package`, or the like.
            if !kind.is_file() || names.len() == 1 {
                continue;
            }
            let target = self.into.join(folder).join(names[1..].join("/"));
            let mode = entry.header().mode().unwrap_or(0);
            if path.ends_with(".node") && self.native_parts == NativeParts::LeftOut {
                self.write(name, target, 0, io::empty())?;
            } else if entry.size() > self.room() {
                return Err(too_large(name));
            } else {
                self.write(name, target, mode, &mut entry)?;
            }
        }
        Ok(())
    }

    fn room(&self) -> u64 {
        let is_kept = self.native_parts == NativeParts::Kept;
        (if is_kept { LARGEST_WITH_NATIVE_PARTS } else { LARGEST }) - self.size
    }

    fn check_count(&self, name: &str) -> Result<()> {
        if self.entries + self.folders.len() > MOST_FILES {
            let why = format!("a script's packages hold at most {MOST_FILES} files and folders");
            return Err(refuse(name, why));
        }
        Ok(())
    }

    fn add_module(&mut self, names: &[&str]) {
        let is_code = names.last().is_some_and(|name| name.ends_with(".py") || is_native(name));
        if is_code && let Some(top) = names[0].split('.').next() {
            self.modules.insert(top.to_owned());
        }
    }

    /// An entry can hold more than it says, so what is read is bounded too.
    fn write(&mut self, name: &str, target: PathBuf, mode: u32, content: impl Read) -> Result<()> {
        for folder in target.ancestors().skip(1).take_while(|folder| *folder != self.into) {
            if !self.folders.insert(folder.to_owned()) {
                break;
            }
        }
        self.check_count(name)?;
        let is_a_tool = self.native_parts == NativeParts::Kept && mode & 0o111 != 0;
        let mut options = File::options();
        options.write(true).create(true).truncate(true).mode(if is_a_tool { 0o777 } else { 0o666 });
        let write = || {
            fs::create_dir_all(target.parent().unwrap_or(&self.into))?;
            io::copy(&mut content.take(self.room() + 1), &mut options.open(&target)?)
        };
        let size = write().map_err(Error::io("unpack", Path::new(name)))?;
        if size > self.room() {
            return Err(too_large(name));
        }
        self.size += size;
        self.written.push(target);
        Ok(())
    }

    /// Makes the files survive a power cut, and gives the top names that can be imported from them.
    pub fn finish(self) -> BTreeSet<String> {
        disk::sync_group(&self.written);
        self.modules
    }
}

fn too_large(archive: &str) -> Error {
    refuse(archive, "a script's packages unpack past the limit of 256MiB, or 2GiB for a native one")
}
