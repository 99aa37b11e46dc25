//! Listing a workspace, many folders at a time, without following a link.

use super::item::Item;
use super::listing::Snapshot;
use crate::capabilities::files::drafts::Overlay;
use crate::capabilities::files::workspace::Metadata;
use crate::capabilities::files::workspace::Workspace;
use crate::capabilities::test_runs::file_kinds::INSTALLED_FOLDERS;
use crate::capabilities::test_runs::read::{Wanted, read_text, stop_unless};
use crate::rules::evidence::IgnoreRules;
use crate::rules::path::WorkPath;
use crate::system::threads::lock;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use rayon::prelude::*;
use rustix::fs::{self, AtFlags, FileType, Mode, OFlags};
use rustix::io::Errno;
use std::ffi::{CStr, CString, OsStr};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

const DEEPEST: usize = 100;
const MOST_FILES: usize = 2_000_000;
/// No runner loads these: the workspace's bytecode is left out of a draft.
pub const NEVER_LISTED: [&str; 5] =
    [".git", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"];
/// The rules that apply to the whole workspace and are in no file of it.
pub const EXCLUDE_FILE: &str = ".git/info/exclude";

pub struct Walk<'a> {
    pub workspace: &'a Workspace,
    /// The rules to obey. With `None`, the ignore files are read as they are now.
    pub frozen: Option<&'a IgnoreRules>,
    pub with_ignored: bool,
    pub wanted: Wanted<'a>,
}

impl Walk<'_> {
    pub fn take(&self) -> io::Result<Snapshot> {
        let walker = Walker { walk: self, found: Mutex::default(), count: AtomicUsize::new(0) };
        let exclude = walker.load_rules(Path::new(""), Path::new(EXCLUDE_FILE));
        let handle = self.workspace.real.open_folder(&WorkPath::ROOT)?;
        let root = Folder { handle, path: PathBuf::new(), is_ignored: false };
        walker.visit(&root, &Vec::from_iter(&exclude))?;

        let mut snapshot = std::mem::take(&mut *lock(&walker.found));
        for items in [&mut snapshot.files, &mut snapshot.ignored] {
            items.par_sort_unstable_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
        }
        Ok(snapshot)
    }
}

/// What the threads of one walk share.
struct Walker<'a> {
    walk: &'a Walk<'a>,
    found: Mutex<Snapshot>,
    count: AtomicUsize,
}

struct Folder {
    handle: OwnedFd,
    path: PathBuf,
    is_ignored: bool,
}

/// A folder that has been seen and not yet opened.
struct Subfolder<'a> {
    name: &'a CStr,
    path: PathBuf,
    is_ignored: bool,
}

/// What is directly in one folder.
#[derive(Default)]
struct Contents<'a> {
    files: Vec<Item>,
    ignored: Vec<Item>,
    subfolders: Vec<Subfolder<'a>>,
}

impl Walker<'_> {
    /// `outer_rules` are those of the folders above, innermost first.
    fn visit(&self, folder: &Folder, outer_rules: &[&Gitignore]) -> io::Result<()> {
        let names = folder.names()?;
        stop_unless(self.walk.wanted)?;
        self.check_limits(folder, names.len())?;

        // A frozen rule holds even if its file has gone.
        let may_have_rules = self.walk.frozen.is_some() || has_name(&names, c".gitignore");
        let mut own_rules = None;
        if may_have_rules && !folder.is_ignored {
            own_rules = self.load_rules(&folder.path, &folder.path.join(".gitignore"));
        }
        let rules: Vec<&Gitignore> = own_rules.iter().chain(outer_rules.iter().copied()).collect();

        let mut contents = self.classify(folder, &names, &rules)?;
        {
            let mut found = lock(&self.found);
            found.files.append(&mut contents.files);
            found.ignored.append(&mut contents.ignored);
        }
        let subfolders = contents.subfolders.into_par_iter();
        subfolders.try_for_each(|subfolder| self.descend(folder, subfolder, &rules))
    }

    fn descend(
        &self,
        parent: &Folder,
        subfolder: Subfolder<'_>,
        rules: &[&Gitignore],
    ) -> io::Result<()> {
        let Subfolder { name, path, is_ignored } = subfolder;
        let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        match fs::openat(&parent.handle, name, flags, Mode::empty()) {
            Ok(handle) => self.visit(&Folder { handle, path, is_ignored }, rules),
            Err(_) if is_ignored => Ok(()),
            Err(why) => Err(io::Error::other(format!("{}: {why}", path.display()))),
        }
    }

    fn check_limits(&self, folder: &Folder, new_names: usize) -> io::Result<()> {
        let depth = folder.path.components().count();
        let names_so_far = self.count.fetch_add(new_names, Ordering::Relaxed);
        if depth > DEEPEST || names_so_far > MOST_FILES {
            return Err(io::Error::other(format!(
                "it is past the limit of {MOST_FILES} files or {DEEPEST} folders deep"
            )));
        }
        Ok(())
    }

    /// The rules of an ignore file that applies to `folder`. Its text goes into the snapshot.
    fn load_rules(&self, folder: &Path, file: &Path) -> Option<Gitignore> {
        let key = file.to_str()?;
        let text = match self.walk.frozen {
            Some(rules) => rules.get(key)?.clone(),
            None => read_text(&Overlay::new(self.walk.workspace.real.clone()), file)?,
        };
        let mut rules = GitignoreBuilder::new(folder);
        // Baselines and statements hold this text with its byte order mark, so the mark is skipped
        // here, and not where the file is decoded.
        for line in text.trim_start_matches('\u{feff}').lines() {
            // Git skips a pattern that it cannot read.
            let _ = rules.add_line(None, line);
        }
        lock(&self.found).rules.insert(key.to_owned(), text);
        rules.build().ok()
    }

    fn classify<'n>(
        &self,
        folder: &Folder,
        names: &'n [CString],
        rules: &[&Gitignore],
    ) -> io::Result<Contents<'n>> {
        let mut contents = Contents::default();
        for name in names {
            if matches!(name.as_bytes(), b"." | b"..") {
                continue;
            }
            let metadata = match fs::statat(&folder.handle, name, AtFlags::SYMLINK_NOFOLLOW) {
                Ok(stat) => Metadata::from(stat),
                Err(Errno::NOENT) => continue,
                Err(why) => return Err(why.into()),
            };
            let text = name.to_str().unwrap_or_default();
            let path = folder.path.join(OsStr::from_bytes(name.as_bytes()));
            if text == "__pycache__" {
                lock(&self.found).bytecode_folders.push(path.clone());
            }
            if NEVER_LISTED.contains(&text) || (metadata.is_folder() && self.is_hosts_own(&path)) {
                continue;
            }

            let is_ignored = folder.is_ignored
                || INSTALLED_FOLDERS.contains(&text)
                || (text == "target" && has_name(names, c"Cargo.toml"))
                || rules_ignore(rules, &path, &metadata);
            if is_ignored && !self.walk.with_ignored {
                continue;
            }
            let items = if is_ignored { &mut contents.ignored } else { &mut contents.files };
            match metadata.kind {
                FileType::RegularFile | FileType::Symlink => items.push(Item { path, metadata }),
                FileType::Directory => {
                    contents.subfolders.push(Subfolder { name, path, is_ignored });
                }
                _ => {}
            }
        }
        Ok(contents)
    }

    fn is_hosts_own(&self, path: &Path) -> bool {
        let Some(text) = path.to_str() else { return false };
        text.parse().is_ok_and(|path| self.walk.workspace.fence.contains(&path))
    }
}

impl Folder {
    fn names(&self) -> io::Result<Vec<CString>> {
        let mut names = Vec::new();
        for entry in fs::Dir::read_from(&self.handle)? {
            names.push(entry?.file_name().to_owned());
        }
        Ok(names)
    }
}

fn has_name(names: &[CString], wanted: &CStr) -> bool {
    names.iter().any(|name| name.as_c_str() == wanted)
}

/// The innermost ignore file that has a rule for the path decides.
fn rules_ignore(rules: &[&Gitignore], path: &Path, metadata: &Metadata) -> bool {
    for file in rules {
        let matched = file.matched(path, metadata.is_folder());
        if !matched.is_none() {
            return matched.is_ignore();
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::capabilities::test_runs::fixture::Project;

    fn snapshot(project: &Project, frozen: Option<&IgnoreRules>) -> Snapshot {
        let workspace = &project.workspace;
        Walk { workspace, frozen, with_ignored: true, wanted: &|| true }.take().unwrap()
    }

    fn paths(items: &[Item]) -> Vec<&str> {
        items.iter().map(|item| item.path.to_str().unwrap()).collect()
    }

    #[test]
    fn the_innermost_rule_decides_and_build_output_needs_none() {
        let project = Project::with(&[
            (".gitignore", "*.log\n"),
            ("a.log", ""),
            ("kept/.gitignore", "!*.log\n"),
            ("kept/a.log", ""),
            ("kept/target/a", ""),
            ("rust/Cargo.toml", ""),
            ("rust/target/a", ""),
            ("__pycache__/a.pyc", ""),
        ]);

        let found = snapshot(&project, None);

        assert_eq!(
            paths(&found.files),
            [".gitignore", "kept/.gitignore", "kept/a.log", "kept/target/a", "rust/Cargo.toml"]
        );
        assert_eq!(paths(&found.ignored), ["a.log", "rust/target/a"]);
    }

    #[test]
    fn frozen_rules_outlast_an_edit_and_keep_their_byte_order_mark() {
        let project = Project::with(&[(".gitignore", "\u{feff}a\n"), ("a", ""), ("b", "")]);
        let rules = snapshot(&project, None).rules;

        project.write(".gitignore", "b\n");

        assert_eq!(rules[".gitignore"], "\u{feff}a\n");
        assert_eq!(paths(&snapshot(&project, Some(&rules)).ignored), ["a"]);
        assert_eq!(paths(&snapshot(&project, None).ignored), ["b"]);
    }
}
