//! To git, a tracked file that is hidden looks changed, and one outside the scopes looks removed. So
//! where a command only reads a repository, it is shown a copy of the index in which those files are
//! assumed unchanged. A hidden file that has really changed stays as it is.

use super::index_file::{IndexFile, Tracked};
use super::repository::{Repository, pointed_to};
use crate::capabilities::files::workspace::{
    Content, Metadata, TemporaryFolder, Tree, nanos, timestamps,
};
use crate::capabilities::process::grant::{Grant, Setting, in_workspace};
use crate::rules::ceiling::Whitelist;
use crate::rules::entry::Entry;
use crate::rules::path::WorkPath;
use std::collections::{HashMap, HashSet};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// For all of them together.
const LARGEST_INDEXES: u64 = 64 << 20;
const LARGEST_COMPARED: u64 = 1 << 20;
const MOST_REPOSITORIES: usize = 64;
const MOST_JUDGED: usize = 2000;
const DEEPEST: usize = 64;

/// What a command is given.
pub struct View<'a> {
    pub setting: Setting<'a>,
    pub whitelist: &'a Whitelist,
    /// The workspace's own, under `bash:git`.
    pub repository: Option<&'a Repository>,
    /// When the run began, in nanoseconds since 1970.
    pub began: i64,
}

#[derive(Clone, Default)]
pub struct Indexes {
    /// Each goes over a real index.
    pub(in crate::capabilities::process) copies: Vec<Grant>,
    /// The tracked files that are hidden, and that git will take for changed.
    pub seem_changed: Vec<WorkPath>,
    folder: Option<Arc<TemporaryFolder>>,
}

struct Index {
    /// The top of the work tree.
    top: PathBuf,
    path: PathBuf,
    content: Content,
    /// Git replaces an index to write it, which it could not do under a mount.
    may_be_written: bool,
}

struct Judge<'a> {
    view: &'a View<'a>,
    hidden: HashSet<&'a WorkPath>,
    /// Whether each hidden file is unchanged. Only its first entry is judged, or the indexes could
    /// try many guesses at a secret.
    judged: HashMap<WorkPath, bool>,
}

impl Judge<'_> {
    fn is_assumed(&mut self, index: &Index, of_index: &Metadata, tracked: &Tracked) -> bool {
        let from_top = String::from_utf8_lossy(tracked.path);
        let is_odd = from_top.split('/').any(|name| matches!(name, "" | ".."));
        if is_odd || from_top.split('/').count() > DEEPEST {
            return false;
        }
        let root = &self.view.setting.workspace.root;
        let Some(path) = in_workspace(root, &index.top.join(&*from_top)) else { return true };
        let is_hidden = self.hidden.contains(&path)
            || path.ancestors().any(|above| self.hidden.contains(&above));
        if !is_hidden {
            return !self.view.whitelist.scopes().any(|(scope, _)| path.is_within(scope));
        }
        if self.judged.len() >= MOST_JUDGED || self.judged.contains_key(&path) {
            return false;
        }
        let is_unchanged =
            !index.may_be_written && is_unchanged(self.view, &path, tracked, of_index);
        self.judged.insert(path, is_unchanged);
        is_unchanged
    }
}

impl Indexes {
    pub fn mend(view: &View<'_>, grants: &[Grant], hidden: &[WorkPath]) -> io::Result<Self> {
        let mut indexes = Self::default();
        let has_all_scopes = view.whitelist.scopes().any(|(scope, _)| scope.is_root());
        let is_a_part = view.repository.is_some_and(|it| it.top_above.is_some());
        if hidden.is_empty() && has_all_scopes && !is_a_part {
            return Ok(indexes);
        }
        let mut judge = Judge { view, hidden: HashSet::from_iter(hidden), judged: HashMap::new() };
        let mut room = LARGEST_INDEXES;
        for index in find(view, grants) {
            let metadata = index.content.metadata()?;
            let Some(left) = room.checked_sub(metadata.size) else { continue };
            room = left;
            let Some(file) = IndexFile::parse(index.content.read_at(0, metadata.size)?) else {
                continue;
            };
            let mended =
                file.assuming_unchanged(|tracked| judge.is_assumed(&index, &metadata, tracked));
            if !index.may_be_written
                && let Some(bytes) = mended
            {
                indexes.add_copy(&index.path, &bytes, &metadata)?;
            }
        }
        judge.judged.retain(|_, is_unchanged| !*is_unchanged);
        indexes.seem_changed = judge.judged.into_keys().collect();
        indexes.seem_changed.sort();
        Ok(indexes)
    }

    fn add_copy(&mut self, path: &Path, bytes: &[u8], real: &Metadata) -> io::Result<()> {
        let folder = match &self.folder {
            Some(folder) => folder,
            None => self.folder.insert(Arc::new(TemporaryFolder::new()?)),
        };
        let name = self.copies.len().to_string();
        let source = folder.path().join(&name);
        let mut copy = folder.create(&WorkPath::ROOT.child(&name))?;
        copy.write_all(bytes)?;
        // By the index's time, git knows which files may have changed unnoticed.
        rustix::fs::futimens(&copy, &timestamps(None, Some(nanos(real.modified))))?;
        self.copies.push(Grant { source: Some(source), ..Grant::of_opened(path, copy, false)? });
        Ok(())
    }
}

/// The index of each repository that the command can read.
fn find(view: &View<'_>, grants: &[Grant]) -> Vec<Index> {
    let Setting { workspace, files, .. } = view.setting;
    let mut dot_gits: Vec<WorkPath> = Vec::new();
    dot_gits.extend(grants.iter().filter_map(|grant| in_workspace(&workspace.root, &grant.path)));
    dot_gits.push(WorkPath::ROOT.child(".git"));
    dot_gits.retain(|path| path.name() == ".git");
    dot_gits.sort();
    dot_gits.dedup();

    let mut indexes = Vec::new();
    for dot_git in dot_gits.into_iter().take(MOST_REPOSITORIES) {
        let top = dot_git.parent().unwrap_or_default();
        let Some(path) = git_folder(view, dot_git).map(|folder| folder.child("index")) else {
            continue;
        };
        if view.whitelist.scopes().any(|(scope, _)| scope.reads(&path))
            && !workspace.fence.contains(&path)
            && let Ok(content) = files.open(&path)
        {
            let top = workspace.absolute(&top);
            let may_be_written = view.whitelist.covers(&Entry::Write(path.clone()));
            indexes.push(Index { top, path: workspace.absolute(&path), content, may_be_written });
        }
    }
    if let Some(repository) = view.repository.filter(|it| !it.outside.is_empty())
        && let Ok(folder) = Tree::open_root(&repository.git_folder)
        && let Ok((file, _)) = folder.open_to_read(&WorkPath::ROOT.child("index"))
    {
        indexes.push(Index {
            top: repository.top_above.clone().unwrap_or(workspace.root.clone()),
            path: repository.git_folder.join("index"),
            content: Content::whole(file),
            may_be_written: false,
        });
    }
    indexes
}

/// A submodule's `.git` is a file that names its folder.
fn git_folder(view: &View<'_>, dot_git: WorkPath) -> Option<WorkPath> {
    let Setting { workspace, files, .. } = view.setting;
    if files.metadata(&dot_git).ok()?.is_folder() {
        return Some(dot_git);
    }
    let text = files.open(&dot_git).ok()?.read_at(0, LARGEST_COMPARED).ok()?;
    let named = pointed_to(str::from_utf8(&text).ok()?)?;
    dot_git.parent()?.walk(named).or_else(|| in_workspace(&workspace.root, Path::new(named)))
}

fn is_unchanged(view: &View<'_>, path: &WorkPath, tracked: &Tracked, index: &Metadata) -> bool {
    let Setting { workspace, files, .. } = view.setting;
    // An index that the run itself made could hold a guess.
    if nanos(index.changed) > view.began || workspace.fence.contains(path) {
        return false;
    }
    let Ok(content) = files.open(path) else { return false };
    let Ok(now) = content.metadata() else { return false };
    let (seconds, nanoseconds) = tracked.modified;
    let then = i128::from(seconds) * 1_000_000_000 + i128::from(nanoseconds);
    // This is git's own first test, and the only one that a file under a filter passes.
    if now.size == u64::from(tracked.size) && now.modified == then && then < index.modified {
        return true;
    }
    let is_executable = |mode: u32| mode & 0o100 != 0;
    is_executable(now.mode) == is_executable(tracked.mode)
        && now.size <= LARGEST_COMPARED
        && content.read_at(0, now.size).is_ok_and(|bytes| tracked.has_content(&bytes))
}
