//! A version of the workspace to test: its own files, or those with some of the base's over them.

use super::cache::Cache;
use super::file_kinds::installed_folder;
use super::read::work_path;
use super::snapshot::{FileKind, FileState, Listing, Snapshot};
use crate::capabilities::files::drafts::Overlay;
use crate::capabilities::files::workspace::Workspace;
use crate::rules::path::WorkPath;
use std::collections::BTreeSet;
use std::io;
use std::path::PathBuf;

#[derive(Clone)]
pub struct Version {
    pub files: Overlay,
    /// Its files, less those that are ignored.
    pub paths: BTreeSet<PathBuf>,
    /// Whether it holds the very bytes that a pass would name.
    pub is_own: bool,
}

impl Version {
    pub fn own(workspace: &Workspace, snapshot: &Snapshot) -> Self {
        let mut files = Overlay::new(workspace.real.clone());
        // Python would load these in place of the source that is digested.
        for folder in &snapshot.bytecode_folders {
            if installed_folder(&folder.to_string_lossy()).is_none() {
                files.leave_out(&work_path(folder));
            }
        }
        let paths = snapshot.files.iter().map(|item| item.path.clone()).collect();
        Self { files, paths, is_own: true }
    }

    /// Makes it the base, where `now` is its own listing. Gives the paths that had to stay as they
    /// are, since their contents were not kept.
    pub fn restore_all<'a>(
        &mut self,
        now: &Listing,
        base: &'a Listing,
        cache: &Cache,
    ) -> Vec<&'a str> {
        for path in now.keys() {
            if !base.contains_key(path) {
                self.remove(path);
            }
        }
        let mut not_kept = Vec::new();
        for (path, state) in base {
            if now.get(path) != Some(state) && self.restore(path, state, cache).is_err() {
                not_kept.push(path.as_str());
            }
        }
        not_kept
    }

    pub fn remove(&mut self, path: &str) {
        self.is_own = false;
        self.files.leave_out(&WorkPath::ROOT.child(path));
        self.paths.remove(&PathBuf::from(path));
    }

    pub fn restore(&mut self, path: &str, state: &FileState, cache: &Cache) -> io::Result<()> {
        let Some((bytes, file)) = cache.content(&state.hash) else {
            return Err(io::Error::other(format!("the base's {path} was not kept")));
        };
        self.is_own = false;
        self.paths.insert(path.into());
        let path = WorkPath::ROOT.child(path);
        let size = bytes.len() as u64;
        match state.kind {
            FileKind::Link => self.files.show_link(&path, &String::from_utf8_lossy(&bytes))?,
            FileKind::Executable => self.files.show_file(&path, file, size, 0o755)?,
            FileKind::Plain => self.files.show_file(&path, file, size, 0o644)?,
        }
        Ok(())
    }

    pub fn write(&mut self, path: &str, text: &str, cache: &Cache) -> io::Result<()> {
        let hash = cache.keep(text.as_bytes()).map_err(io::Error::other)?;
        self.restore(path, &FileState { kind: FileKind::Plain, hash }, cache)
    }
}
