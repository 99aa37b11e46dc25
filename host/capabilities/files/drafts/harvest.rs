//! Reading what a command changed on its stage, as edits for the gate to judge.

use super::overlay::Overlay;
use super::stage::Stage;
use crate::capabilities::files::workspace::{
    CLOCK_TICK, Content, Metadata, Shelf, Store, Tree, digest_whole, nanos, umask,
};
use crate::gate::budget::Budget;
use crate::gate::fault::Fault;
use crate::rules::edit::{Action, Edit};
use crate::rules::error::Error;
use crate::rules::limits::Limit;
use crate::rules::path::{LONGEST, WorkPath};
use crate::rules::path_state::{PathKind, PathState};
use rustix::fs::FileType;
use rustix::io::Errno;
use std::collections::BTreeSet;

/// A path may be removed, made, and given a mode and a time.
const MOST_EDITS_FOR_A_PATH: usize = 4;

/// Times are nanoseconds since 1970.
pub struct Harvest<'a> {
    pub stage: &'a Stage,
    /// The files as the command was given them.
    pub files: &'a Overlay,
    pub store: &'a Store,
    pub budget: &'a Budget,
    /// A real file that has changed since then may not be the one that the run read.
    pub trusted_until: i64,
    pub started: i64,
}

struct Walk<'a> {
    of: &'a Harvest<'a>,
    changed: Tree,
    edits: Vec<Edit>,
    /// Folders to read, and whether each has all that it is to hold or only what is new.
    pending: Vec<(WorkPath, bool)>,
    /// These come last, since a folder may be made read-only once it is filled.
    folder_modes: Vec<Edit>,
}

impl Harvest<'_> {
    pub fn edits(&self) -> Result<Vec<Edit>, Fault> {
        let mut walk = Walk {
            of: self,
            changed: Tree::open_root(&self.stage.changed)?,
            edits: Vec::new(),
            pending: vec![(WorkPath::ROOT, self.stage.copied.is_some())],
            folder_modes: Vec::new(),
        };
        while let Some((folder, is_whole)) = walk.pending.pop() {
            walk.read_folder(&folder, is_whole)?;
        }
        walk.edits.extend(walk.folder_modes.into_iter().rev());
        Ok(walk.edits)
    }
}

impl Walk<'_> {
    fn add(&mut self, path: &WorkPath, found: PathState, action: Action) -> Result<(), Fault> {
        let budget = self.of.budget;
        if self.edits.len() / MOST_EDITS_FOR_A_PATH > budget.limits().size(Limit::Files) {
            return Err(budget.halt_at(Limit::Files).into());
        }
        self.edits.push(Edit::new(path, found, action));
        Ok(())
    }

    /// What the command's change to a path rests on.
    fn found(&self, path: &WorkPath) -> Result<PathState, Fault> {
        let files = self.of.files;
        let state = files.state(path)?;
        let has_changed = |now: Metadata| nanos(now.changed) > self.of.trusted_until;
        if state.is_file() && !files.holds(path) && files.metadata(path).is_ok_and(has_changed) {
            return Ok(PathState::unknown());
        }
        Ok(state)
    }

    fn read_folder(&mut self, folder: &WorkPath, is_whole: bool) -> Result<(), Fault> {
        let mut paths = BTreeSet::new();
        self.changed.list(folder, |name, _, _| {
            paths.insert(folder.child(name));
            Ok(())
        })?;
        if is_whole {
            for (path, _) in self.of.files.entries(folder).unwrap_or_default() {
                let was_shown =
                    self.of.stage.copied.as_ref().is_none_or(|all| all.contains_key(&path));
                if was_shown && !paths.contains(&path) {
                    self.remove_all(&path)?;
                }
            }
        }
        for path in paths {
            self.of.budget.check()?;
            if path.as_str().len() > LONGEST {
                return Err(Errno::NAMETOOLONG.into());
            }
            self.read_entry(&path, is_whole)?;
        }
        Ok(())
    }

    fn read_entry(&mut self, path: &WorkPath, is_in_whole: bool) -> Result<(), Fault> {
        let now = self.changed.metadata(path)?;
        let as_copied = self.of.stage.copied.as_ref().and_then(|all| all.get(path));
        if as_copied.is_some_and(|copied| copied.is_untouched(&now)) && !now.is_folder() {
            return Ok(());
        }
        let mut was = self.of.files.metadata(path).ok();
        if was.is_some_and(|was| was.kind != now.kind) {
            self.remove_all(path)?;
            was = None;
        }
        match now.kind {
            FileType::Directory => self.read_inner_folder(path, &now, was, is_in_whole),
            FileType::RegularFile => self.read_file(path, &now, was),
            FileType::Symlink => {
                let target = self.changed.read_link(path)?;
                if was.is_some() && self.of.files.read_link(path)? == target {
                    return Ok(());
                }
                if was.is_some() {
                    self.remove_all(path)?;
                }
                self.add(path, PathState::absent(), Action::Symlink { target })
            }
            // A device is how overlayfs says that a path is gone. A pipe or socket is no file.
            _ => Ok(()),
        }
    }

    fn read_inner_folder(
        &mut self,
        path: &WorkPath,
        now: &Metadata,
        was: Option<Metadata>,
        is_in_whole: bool,
    ) -> Result<(), Fault> {
        self.changed.set_mode(path, 0o700)?;
        self.pending.push((path.clone(), is_in_whole || self.changed.is_opaque(path)));
        if was.is_none() {
            self.add(path, PathState::absent(), Action::MakeFolder)?;
        }
        let usual = 0o777 & !umask();
        let mode_before = was.map_or(usual, |was| was.mode);
        if now.mode & 0o777 != mode_before & 0o777 {
            let found = PathState { mode: mode_before, ..PathState::of_kind(PathKind::Folder) };
            let mode = (now.mode & 0o777) | (mode_before & !0o777);
            self.folder_modes.push(Edit::new(path, found, Action::SetMode(mode)));
        }
        Ok(())
    }

    fn read_file(
        &mut self,
        path: &WorkPath,
        now: &Metadata,
        was: Option<Metadata>,
    ) -> Result<(), Fault> {
        let content = self.open_whatever_its_mode(path, now.mode)?;
        let mode = now.mode & 0o777;
        let mut found = if was.is_some() { self.found(path)? } else { PathState::absent() };
        let has_other_mode = was.is_none_or(|was| was.mode & 0o777 != mode);
        let mut has_other_time = was.is_none_or(|was| was.modified != now.modified);

        let has_same_size = was.is_some_and(|was| was.size == now.size);
        if has_same_size && self.of.files.open(path)?.holds(0, &content, 0, now.size)? {
            found = self.of.files.state(path)?;
            if has_other_mode {
                self.add(path, found.clone(), Action::SetMode(mode))?;
            }
        } else {
            let write = self.keep(&content, now.size, has_other_mode.then_some(mode))?;
            self.add(path, found, write)?;
            found = self.edits.last().map(Edit::leaves).unwrap_or_default();
            // A file gets the time at which it lands, unless the command gave it an earlier one.
            has_other_time = nanos(now.modified) < self.of.started - CLOCK_TICK;
        }
        if has_other_time {
            let times = Action::SetTimes { accessed: None, modified: Some(nanos(now.modified)) };
            self.add(path, found, times)?;
        }
        Ok(())
    }

    /// The mode is put back, since the file may have another name that is still to be read.
    fn open_whatever_its_mode(&self, path: &WorkPath, mode: u32) -> Result<Content, Errno> {
        let mut opened = self.changed.open_to_read(path);
        if matches!(opened, Err(Errno::ACCESS)) {
            self.changed.set_mode(path, 0o400)?;
            opened = self.changed.open_to_read(path);
            self.changed.set_mode(path, mode & 0o777)?;
        }
        Ok(Content::whole(opened?.0))
    }

    fn keep(&self, content: &Content, size: u64, mode: Option<u32>) -> Result<Action, Fault> {
        let Harvest { store, budget, .. } = self.of;
        budget.charge(Limit::Written, size)?;
        let (name, file) = store.new_file(Shelf::After).map_err(Fault::broken)?;
        let copied = content.copy_to(0, &file, || budget.check().is_ok());
        budget.check()?;
        copied.map_err(Error::io("write", &store.path(&name))).map_err(Fault::broken)?;
        Ok(Action::Write { content: name, offset: None, size, digest: digest_whole(&file)?, mode })
    }

    /// Removes a path, and first all that is in it.
    fn remove_all(&mut self, path: &WorkPath) -> Result<(), Fault> {
        let files = self.of.files;
        let mut outermost_first = vec![path.clone()];
        let mut next = 0;
        while let Some(path) = outermost_first.get(next) {
            self.of.budget.check()?;
            let inside = files.entries(path).unwrap_or_default();
            outermost_first.extend(inside.into_iter().map(|(inner, _)| inner));
            next += 1;
        }
        for path in outermost_first.iter().rev() {
            // A pipe or a socket stays, and so the folder around it does.
            if let Ok(found) = self.found(path) {
                self.add(path, found, Action::Remove)?;
            }
        }
        Ok(())
    }
}
