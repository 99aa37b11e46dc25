//! Searching the scopes for what they leave out: secrets and special files, which are hidden, and
//! repositories, which become read-only.

use super::grant::{Grant, Hidden, Setting};
use crate::rules::ceiling::Whitelist;
use crate::rules::path::{WorkPath, is_key_file, is_protected, is_secret};
use rustix::fs::FileType;
use rustix::io::Errno;
use std::collections::HashSet;
use std::io;

/// Installed packages are not searched: they are huge, and their `.pem` files are public.
pub const PACKAGE_FOLDERS: [&str; 3] = ["node_modules", "site-packages", "__pycache__"];
const FIXTURE_FOLDERS: [&str; 5] = ["tests", "test", "testdata", "fixtures", "__tests__"];
const MOST_MASKS: usize = 2000;

pub struct MaskSearch<'a> {
    pub setting: Setting<'a>,
    pub whitelist: &'a Whitelist,
    /// Whether key files in a folder of tests or fixtures stay visible.
    pub shows_fixture_keys: bool,
    /// Gains a read-only grant for each repository.
    pub grants: &'a mut Vec<Grant>,
    /// Gains each path to cover up.
    pub hidden: &'a mut Vec<Hidden>,
}

impl MaskSearch<'_> {
    pub fn run(mut self) -> io::Result<()> {
        let mut pending: Vec<WorkPath> =
            self.whitelist.scopes().map(|(scope, _)| scope.clone()).collect();
        let mut searched = HashSet::new();
        while let Some(folder) = pending.pop() {
            if !searched.insert(folder.clone()) {
                continue;
            }
            match self.search_folder(&folder, &mut pending) {
                Ok(()) | Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => {}
                // What cannot be searched may hold anything, and a command could open it up again.
                Err(_) => self.hide(&folder, true),
            }
            if self.hidden.len() + self.grants.len() > MOST_MASKS {
                return Err(io::Error::other(format!(
                    "the workspace has more than the limit of {MOST_MASKS} secret files and \
                     repositories to hide; name narrower paths"
                )));
            }
        }
        Ok(())
    }

    /// Masks what is directly in a folder, and adds the folders in it to `pending`.
    fn search_folder(
        &mut self,
        folder: &WorkPath,
        pending: &mut Vec<WorkPath>,
    ) -> Result<(), Errno> {
        let Setting { workspace, files, .. } = self.setting;
        let shows_keys =
            self.shows_fixture_keys && folder.names().any(|name| FIXTURE_FOLDERS.contains(&name));
        files.list(folder, &mut |name, kind, _| {
            let has_secret_name = is_secret(name) && !(shows_keys && is_key_file(name));
            let is_ordinary_file =
                kind == FileType::RegularFile && !has_secret_name && !is_protected(name);
            if kind == FileType::Symlink || is_ordinary_file {
                return Ok(());
            }

            let path = folder.child(name);
            let is_special = !matches!(kind, FileType::Directory | FileType::RegularFile);
            if is_special || (has_secret_name && !self.shows_secret(&path)) {
                self.hide(&path, kind.is_dir());
            } else if is_protected(name) && !self.may_write(&path) {
                self.grants.push(self.setting.grant(&path, &files.metadata(&path)?, false));
            } else if kind == FileType::Directory
                && !PACKAGE_FOLDERS.contains(&name)
                && !workspace.fence.contains(&path)
            {
                pending.push(path);
            }
            Ok(())
        })
    }

    fn hide(&mut self, path: &WorkPath, is_folder: bool) {
        self.hidden.push(Hidden { path: self.setting.workspace.absolute(path), is_folder });
    }

    /// Whether a path with a secret's name stays visible.
    fn shows_secret(&self, path: &WorkPath) -> bool {
        // A virtual environment is often called `.env`.
        let is_environment = self.setting.files.metadata(&path.child("pyvenv.cfg")).is_ok();
        is_environment || self.whitelist.scopes().any(|(scope, _)| scope.reads(path))
    }

    fn may_write(&self, path: &WorkPath) -> bool {
        self.whitelist.scopes().any(|(scope, writable)| writable && scope.writes(path))
    }
}
