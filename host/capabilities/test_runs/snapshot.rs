//! A listing of the workspace, and its digest.

use crate::capabilities::files::tree::Metadata;
use crate::capabilities::files::workspace::Workspace;
use crate::rules::digest::Digest;
use crate::rules::evidence::IgnoreRules;
use crate::system::disk;
use crate::system::disk::Durability;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use rayon::prelude::*;
use rustix::fs::{self, AtFlags, FileType, Mode, OFlags};
use std::collections::HashMap;
use std::ffi::OsStr;
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const DEEPEST: usize = 100;
const MOST_FILES: usize = 2_000_000;
/// No runner loads these: Python is told to keep its bytecode elsewhere.
const DISREGARDED: [&str; 5] =
    [".git", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"];
/// Installed packages, which count as ignored with or without an ignore file.
pub const INSTALLED: [&str; 5] = ["node_modules", ".venv", "venv", ".tox", ".nox"];
/// The rules that apply to the whole workspace and are in no file of it.
pub const EXCLUDE: &str = ".git/info/exclude";

/// A file or link, by its path from the workspace. A name need not be text.
pub struct Item {
    pub path: PathBuf,
    pub facts: Metadata,
}

#[derive(Default)]
pub struct Snapshot {
    /// Sorted by path.
    pub files: Vec<Item>,
    /// Empty unless asked for.
    pub ignored: Vec<Item>,
    pub rules: IgnoreRules,
}

pub struct Walk<'a> {
    pub workspace: &'a Workspace,
    /// The rules to obey. With `None`, the ignore files are read as they are now.
    pub frozen: Option<&'a IgnoreRules>,
    pub with_ignored: bool,
    /// Says whether the run still wants the answer.
    pub wanted: &'a (dyn Fn() -> bool + Sync),
}

struct Walker<'a> {
    walk: &'a Walk<'a>,
    found: Mutex<Snapshot>,
    count: AtomicUsize,
}

fn abandoned() -> io::Error {
    io::Error::other("the run ended first")
}

impl Walk<'_> {
    pub fn take(&self) -> io::Result<Snapshot> {
        let walker = Walker { walk: self, found: Mutex::default(), count: AtomicUsize::new(0) };
        let exclude = walker.rules_in(Path::new(""), Path::new(EXCLUDE));
        walker.visit(
            self.workspace.real.open_folder(&crate::rules::path::WorkPath::ROOT)?,
            Path::new(""),
            &Vec::from_iter(&exclude),
            false,
        )?;
        let mut snapshot = std::mem::take(&mut *crate::system::threads::lock(&walker.found));
        for items in [&mut snapshot.files, &mut snapshot.ignored] {
            items.par_sort_unstable_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
        }
        Ok(snapshot)
    }
}

impl Walker<'_> {
    fn rules_in(&self, folder: &Path, file: &Path) -> Option<Gitignore> {
        let text = match self.walk.frozen {
            Some(rules) => rules.get(file.to_str()?)?.clone(),
            None => read_text(self.walk.workspace, file)?,
        };
        let mut rules = GitignoreBuilder::new(folder);
        for line in text.trim_start_matches('\u{feff}').lines() {
            // Git skips a pattern that it cannot read.
            let _ = rules.add_line(None, line);
        }
        crate::system::threads::lock(&self.found).rules.insert(file.to_str()?.to_owned(), text);
        rules.build().ok()
    }

    fn visit(
        &self,
        handle: OwnedFd,
        folder: &Path,
        above: &[&Gitignore],
        ignored: bool,
    ) -> io::Result<()> {
        let names: Vec<_> = fs::Dir::read_from(&handle)?
            .map(|entry| entry.map(|entry| entry.file_name().to_owned()))
            .collect::<Result<_, _>>()?;
        if !(self.walk.wanted)() {
            return Err(abandoned());
        } else if folder.components().count() > DEEPEST
            || self.count.fetch_add(names.len(), Relaxed) > MOST_FILES
        {
            return Err(io::Error::other(format!(
                "it is past the limit of {MOST_FILES} files or {DEEPEST} folders deep"
            )));
        }
        let has = |name: &str| names.iter().any(|found| found.as_bytes() == name.as_bytes());
        let may_have_rules = !ignored && (self.walk.frozen.is_some() || has(".gitignore"));
        let own =
            may_have_rules.then(|| self.rules_in(folder, &folder.join(".gitignore"))).flatten();
        let rules: Vec<&Gitignore> = own.iter().chain(above.iter().copied()).collect();

        let (mut files, mut ignored_files, mut folders) = (Vec::new(), Vec::new(), Vec::new());
        for name in names.iter().filter(|name| !matches!(name.as_bytes(), b"." | b"..")) {
            let (text, path) = (
                name.to_str().unwrap_or_default(),
                folder.join(OsStr::from_bytes(name.as_bytes())),
            );
            let facts = match fs::statat(&handle, name, AtFlags::SYMLINK_NOFOLLOW) {
                Err(rustix::io::Errno::NOENT) => continue,
                stat => Metadata::from(stat?),
            };
            let is_host_folder = || {
                path.to_str()
                    .and_then(|path| path.parse().ok())
                    .is_some_and(|path| self.walk.workspace.is_fenced(&path))
            };
            if DISREGARDED.contains(&text) || (facts.is_folder() && is_host_folder()) {
                continue;
            }
            let matched = || {
                rules
                    .iter()
                    .map(|rules| rules.matched(&path, facts.is_folder()))
                    .find(|matched| !matched.is_none())
            };
            let ignored = ignored
                || INSTALLED.contains(&text)
                || (text == "target" && has("Cargo.toml"))
                || matched().is_some_and(|matched| matched.is_ignore());
            match facts.kind {
                _ if ignored && !self.walk.with_ignored => {}
                FileType::Directory => folders.push((name, path, ignored)),
                FileType::RegularFile | FileType::Symlink if ignored => {
                    ignored_files.push(Item { path, facts })
                }
                FileType::RegularFile | FileType::Symlink => files.push(Item { path, facts }),
                _ => {}
            }
        }
        let mut found = crate::system::threads::lock(&self.found);
        found.files.append(&mut files);
        found.ignored.append(&mut ignored_files);
        drop(found);
        folders.into_par_iter().try_for_each(|(name, path, ignored)| {
            match fs::openat(
                &handle,
                name,
                OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC,
                Mode::empty(),
            ) {
                Err(_) if ignored => Ok(()),
                opened => self.visit(
                    opened.map_err(|why| io::Error::other(format!("{}: {why}", path.display())))?,
                    &path,
                    &rules,
                    ignored,
                ),
            }
        })
    }
}

/// The start of a file as text, without following a link.
pub fn read_text(workspace: &Workspace, path: &Path) -> Option<String> {
    let mut bytes = Vec::new();
    workspace
        .real
        .open(&path.to_str()?.parse().ok()?, OFlags::RDONLY)
        .ok()?
        .0
        .take(16 << 20)
        .read_to_end(&mut bytes)
        .ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

/// All that `stat` knows of a file's identity. Nobody but the kernel can set the change time, so an
/// edit that restores the size and modification time still alters this.
pub type Stamp = [u8; 40];

impl Item {
    pub fn stamp(&self) -> Stamp {
        let Metadata { device, inode, size, modified, changed, .. } = self.facts;
        let mut stamp = [0; 40];
        for (slot, number) in
            stamp.chunks_mut(8).zip([device, inode, size, modified as u64, changed as u64])
        {
            slot.copy_from_slice(&number.to_le_bytes());
        }
        stamp
    }

    /// A link's content is its target's name: it is not followed.
    pub fn content(
        &self,
        workspace: &Workspace,
        wanted: &(dyn Fn() -> bool + Sync),
    ) -> io::Result<[u8; 32]> {
        let (path, mut hasher) = (workspace.root.join(&self.path), blake3::Hasher::new());
        if self.facts.is_link() {
            return Ok(blake3::hash(std::fs::read_link(path)?.as_os_str().as_bytes()).into());
        }
        let file = std::fs::File::from(fs::open(
            &path,
            OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC,
            Mode::empty(),
        )?);
        if Metadata::of(&file)?.inode != self.facts.inode {
            return Err(io::Error::other("it was replaced while being read"));
        }
        while io::copy(&mut (&file).take(64 << 20), &mut hasher)? == 64 << 20 {
            if !wanted() {
                return Err(abandoned());
            }
        }
        Ok(hasher.finalize().into())
    }
}

impl Snapshot {
    /// Changes whenever any file is touched, even if it is then put back.
    pub fn stamp(&self) -> blake3::Hash {
        let mut hasher = blake3::Hasher::new();
        for item in &self.files {
            hasher.update(item.path.as_os_str().as_bytes()).update(&item.stamp());
        }
        hasher.finalize()
    }

    /// The digest of every file's path, kind and content. `cache` remembers contents by stamp.
    pub fn digest(
        &self,
        workspace: &Workspace,
        cache: &Path,
        wanted: &(dyn Fn() -> bool + Sync),
    ) -> io::Result<Digest> {
        let cache =
            cache.join("digests-1").join(Digest::of(workspace.root.as_os_str().as_bytes()).hex());
        let stored = std::fs::read(&cache).unwrap_or_default();
        let whole = stored
            .split_first_chunk::<32>()
            .filter(|(check, records)| blake3::hash(records) == **check);
        let records = whole.map_or(&[][..], |(_, records)| records).as_chunks::<72>().0;
        let known: HashMap<&[u8], &[u8]> =
            records.iter().map(|record| record.split_at(40)).collect();
        let started = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as i128;

        let contents = self.files.par_iter().map(|item| {
            match known.get(&item.stamp()[..]).and_then(|content| (*content).try_into().ok()) {
                Some(content) => Ok((content, false)),
                None if !wanted() => Err(abandoned()),
                None => Ok((
                    item.content(workspace, wanted).map_err(|why| {
                        io::Error::other(format!("{}: {why}", item.path.display()))
                    })?,
                    true,
                )),
            }
        });
        let contents: Vec<([u8; 32], bool)> = contents.collect::<io::Result<_>>()?;

        let (mut listing, mut records) = (Vec::new(), Vec::new());
        let any_read = contents.iter().any(|(_, read)| *read);
        for (item, (content, _)) in self.files.iter().zip(&contents) {
            listing.push(if item.facts.is_link() {
                b'l'
            } else if item.facts.mode & 0o100 != 0 {
                b'x'
            } else {
                b'f'
            });
            listing.extend_from_slice(content);
            listing.extend_from_slice(item.path.as_os_str().as_bytes());
            listing.push(0);
            // A file changed within one tick of the clock could change again and keep its stamp.
            let tick =
                if item.facts.changed % 1_000_000_000 == 0 { 3_000_000_000 } else { 50_000_000 };
            if any_read && item.facts.changed + tick < started {
                records.extend_from_slice(&item.stamp());
                records.extend_from_slice(content);
            }
        }
        if any_read {
            // The cache only saves time.
            let _ = disk::replace(
                &cache,
                &[&blake3::hash(&records).as_bytes()[..], &records].concat(),
                Durability::Unsynced,
            );
        }
        Ok(Digest::of(listing))
    }
}
