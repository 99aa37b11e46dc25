//! File calls, for WASI and for the generalist's belt alike.

use super::Gate;
use super::budget::Held;
use super::fault::Fault;
use super::past::Seen;
use crate::capabilities::files::changes::Changes;
use crate::capabilities::files::state::digest_file;
use crate::capabilities::files::tree::{Metadata, Tree};
use crate::capabilities::files::workspace::{Resolved, Workspace};
use crate::rules::call::Call;
use crate::rules::limits::Limit;
use crate::rules::outcome::Halt;
use crate::rules::path::WorkPath;
use crate::rules::text::shorten;
use crate::system::threads::lock;
use rustix::fs::{FileType, OFlags, Timestamps};
use rustix::io::Errno;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::{Arc, Mutex, MutexGuard};

/// A folder's visible entries, sorted so that a run does not depend on the disk's order.
pub struct Listing {
    pub entries: std::vec::IntoIter<(String, FileType)>,
    _held: Held,
}

/// A file that the gate let a guest open. Writing to it is part of that one call.
pub struct OpenFile {
    file: Arc<Mutex<File>>,
    pub path: WorkPath,
    size_at_open: u64,
    /// Declared last, so that it is dropped once the file is closed.
    writer: Option<Writer>,
}

struct Writer(Gate);

impl Drop for Writer {
    fn drop(&mut self) {
        if let Some(Err(error)) = self.0.run.changes.as_ref().map(Changes::settle) {
            self.0.run.budget.halt(Halt::Broken(error));
        }
    }
}

impl OpenFile {
    pub fn file(&self) -> MutexGuard<'_, File> {
        lock(&self.file)
    }

    pub fn is_writable(&self) -> bool {
        self.writer.is_some()
    }

    /// Charges for new bytes. A hole costs no disk, but may not make the file longer than they could.
    fn charge(&self, bytes: u64, end: u64) -> Result<(), Fault> {
        let budget = &self.writer.as_ref().ok_or(Errno::BADF)?.0.run.budget;
        budget.check()?;
        budget.fit(
            Limit::Written,
            end.saturating_sub(self.size_at_open).try_into().unwrap_or(usize::MAX),
        )?;
        Ok(budget.charge(Limit::Written, bytes)?)
    }

    /// Writes at an offset, or with `None` at the end.
    pub fn write(&self, bytes: &[u8], offset: Option<u64>) -> Result<(), Fault> {
        let file = self.file();
        let offset = offset.map_or_else(|| Metadata::of(&*file).map(|facts| facts.size), Ok)?;
        self.charge(bytes.len() as u64, offset.saturating_add(bytes.len() as u64))?;
        Ok(file.write_all_at(bytes, offset)?)
    }

    pub fn set_size(&self, size: u64) -> Result<(), Fault> {
        let file = self.file();
        self.charge(size.saturating_sub(Metadata::of(&*file)?.size), size)?;
        Ok(file.set_len(size)?)
    }
}

fn short_digest(hasher: &blake3::Hasher) -> Option<String> {
    Some(hasher.finalize().to_hex()[..32].to_owned())
}

impl Gate {
    fn changes(&self) -> Result<&Changes, Fault> {
        Ok(self.run.changes.as_ref().ok_or(Errno::NOENT)?)
    }

    pub(super) fn workspace(&self) -> Result<&Arc<Workspace>, Fault> {
        Ok(&self.changes()?.workspace)
    }

    fn outside(&self, path: &str) -> Fault {
        let call = Call::Outside { what: shorten(path, 200).into() };
        self.deny(
            &call,
            None,
            "it leads outside the workspace, or through a link with an absolute target",
        )
    }

    fn sees(&self, workspace: &Workspace, path: &WorkPath) -> bool {
        self.whitelist.shows(path) && !workspace.is_fenced(path)
    }

    /// Where a guest's path leads. A slash at its end asks for a folder.
    pub fn resolve(&self, from: &WorkPath, path: &str, follow: bool) -> Result<WorkPath, Fault> {
        let Some(Changes { workspace, .. }) = &self.run.changes else {
            return from.walk(path).ok_or_else(|| self.outside(path));
        };
        let wants_folder = path.ends_with('/') || path.ends_with("/.");
        let Resolved::Inside(found) =
            workspace
                .resolve(from, path, follow || wants_folder, |step| self.sees(workspace, step))?
        else {
            return Err(self.outside(path));
        };
        if wants_folder
            && self.sees(workspace, &found)
            && workspace.metadata(&found).is_ok_and(|facts| !facts.is_folder())
        {
            return Err(Errno::NOTDIR.into());
        }
        Ok(found)
    }

    pub async fn look(&self, path: &WorkPath) -> Result<Metadata, Fault> {
        let effect = async {
            let facts = self.workspace()?.metadata(path)?;
            Ok(Seen(
                facts,
                Some(if facts.is_folder() {
                    "folder".into()
                } else {
                    format!("{} bytes", facts.size)
                }),
            ))
        };
        Ok(self.pass(Call::Look { path: path.clone() }, effect).await?.0)
    }

    pub async fn list(&self, path: &WorkPath) -> Result<Listing, Fault> {
        let effect = async {
            let (workspace, mut entries, mut held) =
                (self.workspace()?, Vec::new(), self.run.budget.hold());
            workspace.list(path, |name, kind| {
                if self.sees(workspace, &path.child(name)) {
                    entries.push((name.to_owned(), kind));
                }
                if held.grow(name.len() + 64) { Ok(()) } else { Err(Errno::NOMEM) }
            })?;
            entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
            let mut names = blake3::Hasher::new();
            for (name, _) in &entries {
                names.update(name.as_bytes()).update(b"/");
            }
            Ok(Seen(Listing { entries: entries.into_iter(), _held: held }, short_digest(&names)))
        };
        Ok(self.pass(Call::List { path: path.clone() }, effect).await?.0)
    }

    pub async fn read_link(&self, path: &WorkPath) -> Result<String, Fault> {
        let effect = async {
            let target = self.workspace()?.tree(path).read_link(path)?;
            let digest = short_digest(blake3::Hasher::new().update(target.as_bytes()));
            Ok(Seen(target, digest))
        };
        let target = self.pass(Call::Read { path: path.clone() }, effect).await?.0;
        if target.starts_with('/') { Err(self.outside(path.as_str())) } else { Ok(target) }
    }

    pub async fn open_to_read(&self, path: &WorkPath) -> Result<OpenFile, Fault> {
        let effect = async {
            let (file, facts) = self.workspace()?.tree(path).open(path, OFlags::RDONLY)?;
            let digest = if self.run.journal.is_kept() || lock(&self.run.past).is_some() {
                Some(digest_file(&file, &facts)?)
            } else {
                None
            };
            let file = self.changes()?.opened(file, false);
            Ok(Seen(
                OpenFile { file, path: path.clone(), size_at_open: facts.size, writer: None },
                digest,
            ))
        };
        Ok(self.pass(Call::Read { path: path.clone() }, effect).await?.0)
    }

    /// `how` holds any of `CREATE`, `EXCL` and `TRUNC`.
    pub async fn open_to_write(&self, path: &WorkPath, how: OFlags) -> Result<OpenFile, Fault> {
        let made = how.contains(OFlags::CREATE).then_some(path);
        let open = |tree: &Tree| tree.open(path, how | OFlags::RDWR);
        let effect = async {
            let (file, facts) = self.change(vec![path.clone()], made, open)?;
            let (file, writer) = (self.changes()?.opened(file, true), Some(Writer(self.clone())));
            Ok(Seen(OpenFile { file, path: path.clone(), size_at_open: facts.size, writer }, None))
        };
        Ok(self.pass(Call::Write { path: path.clone() }, effect).await?.0)
    }

    /// Makes one change to these paths. If it makes `made`, a missing `write:` folder is made first.
    fn change<T>(
        &self,
        mut paths: Vec<WorkPath>,
        made: Option<&WorkPath>,
        act: impl FnOnce(&Tree) -> Result<T, Errno>,
    ) -> Result<T, Fault> {
        let (changes, named) = (self.changes()?, paths.len());
        let is_scope = |folder: &WorkPath| {
            self.whitelist
                .scopes()
                .any(|(scope, writable)| writable && scope.below(folder).is_some())
        };
        paths.extend(made.into_iter().flat_map(WorkPath::ancestors).filter(|folder| {
            is_scope(folder) && changes.workspace.metadata(folder) == Err(Errno::NOENT)
        }));
        let act = |tree: &Tree| {
            paths[named..]
                .iter()
                .rev()
                .try_for_each(|folder| tree.make_folder(folder))
                .and_then(|()| act(tree))
        };
        changes
            .change(&paths, &self.run.budget, act)
            .or_else(|fault| changes.settle().map_err(Fault::from).and(Err(fault)))
    }

    /// A change that is over when it returns.
    async fn change_now(
        &self,
        call: Call,
        paths: Vec<WorkPath>,
        made: Option<&WorkPath>,
        act: impl FnOnce(&Tree) -> Result<(), Errno>,
    ) -> Result<(), Fault> {
        let effect = async {
            self.change(paths, made, act)?;
            self.changes()?.settle()?;
            Ok(Seen((), None))
        };
        self.pass(call, effect).await.map(drop)
    }

    pub async fn make_folder(&self, path: &WorkPath) -> Result<(), Fault> {
        // Libraries make a folder to learn that it is there, which is no change to ask a person about.
        if self.workspace().is_ok_and(|workspace| self.sees(workspace, path))
            && self.look(path).await.is_ok()
        {
            return Err(Errno::EXIST.into());
        }
        self.change_now(
            Call::MakeFolder { path: path.clone() },
            vec![path.clone()],
            Some(path),
            |tree| tree.make_folder(path),
        )
        .await
    }

    pub async fn remove(&self, path: &WorkPath, folder: bool) -> Result<(), Fault> {
        self.change_now(Call::Remove { path: path.clone() }, vec![path.clone()], None, |tree| {
            tree.remove(path, folder)
        })
        .await
    }

    pub async fn set_times(&self, path: &WorkPath, times: Timestamps) -> Result<(), Fault> {
        self.change_now(Call::Touch { path: path.clone() }, vec![path.clone()], None, |tree| {
            tree.set_times(path, &times)
        })
        .await
    }

    pub async fn symlink(&self, path: &WorkPath, target: &str) -> Result<(), Fault> {
        let call = Call::Symlink { path: path.clone(), target: self.link_leads_to(path, target)? };
        self.change_now(call, vec![path.clone()], Some(path), |tree| tree.symlink(path, target))
            .await
    }

    /// Other tools follow links, so a guest may leave none that leads out. A `..` after a name could
    /// be made to, by putting a link at that name later.
    fn link_leads_to(&self, path: &WorkPath, target: &str) -> Result<WorkPath, Fault> {
        let climbs_late = target
            .split('/')
            .skip_while(|name| matches!(*name, "" | "." | ".."))
            .any(|name| name == "..");
        let leads_to = path
            .parent()
            .and_then(|folder| folder.walk(target))
            .filter(|_| !climbs_late && target.len() <= crate::rules::path::LONGEST);
        leads_to.ok_or_else(|| self.outside(target))
    }

    /// Judges moving one thing, and if it is a link, where it would lead from its new place.
    fn check_move(&self, call: &Call, from: &WorkPath, to: &WorkPath) -> Result<(), Fault> {
        self.check_scope(call)?;
        match self.workspace()?.tree(from).read_link(from) {
            Ok(target) => self.check_scope(&Call::Symlink {
                path: to.clone(),
                target: self.link_leads_to(to, &target)?,
            }),
            Err(_) => Ok(()),
        }
    }

    pub async fn link(&self, from: &WorkPath, to: &WorkPath) -> Result<(), Fault> {
        let call = Call::Link { from: from.clone(), to: to.clone() };
        self.check_move(&call, from, to)?;
        self.change_now(call, vec![from.clone(), to.clone()], Some(to), |tree| tree.link(from, to))
            .await
    }

    /// Moving a folder moves all that is in it, so each thing in it is judged and kept for undo.
    pub async fn rename(&self, from: &WorkPath, to: &WorkPath) -> Result<(), Fault> {
        let (mut paths, mut ahead) = (Vec::new(), vec![(from.clone(), to.clone())]);
        while let Some((from, to)) = ahead.pop() {
            self.check_move(&Call::Rename { from: from.clone(), to: to.clone() }, &from, &to)?;
            let listed = self.workspace()?.list(&from, |name, _| {
                ahead.push((from.child(name), to.child(name)));
                if paths.len() + ahead.len() > self.run.budget.limits.size(Limit::Files) {
                    Err(Errno::MFILE)
                } else {
                    Ok(())
                }
            });
            match listed {
                Ok(()) | Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => {
                    paths.extend([from, to])
                }
                Err(Errno::MFILE) => return Err(self.run.budget.spent(Limit::Files).into()),
                Err(errno) => return Err(errno.into()),
            }
        }
        self.change_now(
            Call::Rename { from: from.clone(), to: to.clone() },
            paths,
            Some(to),
            |tree| tree.rename(from, to),
        )
        .await
    }
}
