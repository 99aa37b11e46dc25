//! The file calls whose change is over when they return.

use super::calls::{Files, PLAIN_BITS};
use super::changes::Request;
use super::open_file::{Backing, OpenFile, ScratchFile};
use super::scratch::Place;
use super::workspace::timestamps;
use crate::gate::fault::Fault;
use crate::gate::journaled::Observed;
use crate::gate::{Gate, paths};
use crate::rules::call::Call;
use crate::rules::edit::{Action, Edit};
use crate::rules::path::WorkPath;
use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;

const PIECE: u64 = 1 << 20;

/// In nanoseconds since 1970. `None` leaves a time as it is.
#[derive(Clone, Copy)]
pub struct Times {
    pub accessed: Option<i64>,
    pub modified: Option<i64>,
}

impl Files {
    pub async fn make_folder(&self, gate: &Gate, path: &WorkPath) -> Result<(), Fault> {
        // Libraries make a folder to learn that it is there, which is nothing to ask a person
        // about.
        if gate.shows(path) && self.look(gate, path).await.is_ok() {
            return Err(Errno::EXIST.into());
        }
        let request = Request::MakeFolder(self.new_folder_mode);
        self.edit(gate, Call::MakeFolder { path: path.clone() }, path, request).await
    }

    pub async fn remove_file(&self, gate: &Gate, path: &WorkPath) -> Result<(), Fault> {
        self.edit(gate, Call::Remove { path: path.clone() }, path, Request::RemoveFile).await
    }

    pub async fn remove_folder(&self, gate: &Gate, path: &WorkPath) -> Result<(), Fault> {
        self.settle_within(gate, path)?;
        self.edit(gate, Call::Remove { path: path.clone() }, path, Request::RemoveFolder).await
    }

    pub async fn set_times(&self, gate: &Gate, path: &WorkPath, times: Times) -> Result<(), Fault> {
        let request = Request::SetTimes(times.accessed, times.modified);
        self.edit(gate, Call::Touch { path: path.clone() }, path, request).await
    }

    pub async fn set_times_of(
        &self,
        gate: &Gate,
        file: &OpenFile,
        times: Times,
    ) -> Result<(), Fault> {
        let Times { accessed, modified } = times;
        match file.backing() {
            // For a file that is open for writing, this is part of the call that opened it.
            Backing::Writing(handle) => Ok(handle.set_times(accessed, modified)?),
            Backing::Scratch(ScratchFile { file, .. }) => {
                Ok(rustix::fs::futimens(file, &timestamps(accessed, modified))?)
            }
            Backing::Reading(_) | Backing::Null => self.set_times(gate, &file.path, times).await,
        }
    }

    pub async fn set_mode(&self, gate: &Gate, path: &WorkPath, mode: u32) -> Result<(), Fault> {
        let mode = mode & PLAIN_BITS;
        self.edit(gate, Call::SetMode { path: path.clone(), mode }, path, Request::SetMode(mode))
            .await
    }

    pub async fn set_mode_of(&self, gate: &Gate, file: &OpenFile, mode: u32) -> Result<(), Fault> {
        let mode = mode & PLAIN_BITS;
        match file.backing() {
            Backing::Writing(handle) => Ok(handle.set_mode(mode)?),
            Backing::Scratch(ScratchFile { file, .. }) => {
                Ok(rustix::fs::fchmod(file, Mode::from_raw_mode(mode as _))?)
            }
            Backing::Reading(_) | Backing::Null => self.set_mode(gate, &file.path, mode).await,
        }
    }

    pub async fn symlink(&self, gate: &Gate, path: &WorkPath, target: &str) -> Result<(), Fault> {
        let call = paths::symlink_call(gate, path, target)?;
        self.settle_within(gate, path)?;
        self.edit(gate, call, path, Request::Symlink(target)).await
    }

    pub async fn link(&self, gate: &Gate, from: &WorkPath, to: &WorkPath) -> Result<(), Fault> {
        let (Place::Workspace, Place::Workspace) = (self.place(gate, from), self.place(gate, to))
        else {
            return Err(Errno::XDEV.into());
        };
        let call = Call::Link { from: from.clone(), to: to.clone() };
        paths::check_new_name(gate, self.lookup(), &call, from, to)?;
        self.settle_within(gate, from)?;
        self.settle_within(gate, to)?;
        self.edit(gate, call, to, Request::LinkFrom(from)).await
    }

    pub async fn rename(&self, gate: &Gate, from: &WorkPath, to: &WorkPath) -> Result<(), Fault> {
        match (self.place(gate, from), self.place(gate, to)) {
            (Place::Workspace, Place::Workspace) => {}
            (Place::Scratch(from), Place::Scratch(to)) => {
                return self.scratch()?.edit(&to, &Request::MoveFrom(&from, &[]), gate.budget());
            }
            (Place::Scratch(_), Place::Workspace) => {
                return self.move_out_of_scratch(gate, from, to).await;
            }
            _ => return Err(Errno::XDEV.into()),
        }
        let beneath = paths::check_move(gate, self.lookup(), from, to)?;
        self.settle_within(gate, from)?;
        self.settle_within(gate, to)?;
        let call = Call::Rename { from: from.clone(), to: to.clone() };
        self.edit(gate, call, to, Request::MoveFrom(from, &beneath)).await
    }

    /// Programs finish a temporary file and then move it into place. To the gate that is a write.
    async fn move_out_of_scratch(
        &self,
        gate: &Gate,
        from: &WorkPath,
        to: &WorkPath,
    ) -> Result<(), Fault> {
        let metadata = self.look(gate, from).await?;
        if metadata.is_folder() {
            return Err(Errno::XDEV.into());
        }
        let source = self.open_to_read(gate, from).await?;
        let file = self.open_to_write(gate, to, OFlags::CREATE | OFlags::TRUNC).await?;
        for offset in (0..metadata.size).step_by(PIECE as usize) {
            file.write(&source.read_at(offset, PIECE)?, Some(offset))?;
        }
        self.set_mode_of(gate, &file, metadata.mode).await?;
        if let Some(moved_to) = self.scratch()?.writers_of(metadata.inode) {
            moved_to.get_or_init(|| file);
        }
        self.remove_file(gate, from).await
    }

    /// Puts a change that a command made in its own copy of the files through the gate.
    pub async fn take_from_command(&self, gate: &Gate, edit: &Edit) -> Result<(), Fault> {
        let gate = &gate.for_a_command();
        let path = edit.path.clone();
        let call = match &edit.action {
            Action::MakeFolder => Call::MakeFolder { path },
            Action::Remove => Call::Remove { path },
            Action::Symlink { target } => paths::symlink_call(gate, &path, target)?,
            Action::Write { .. } => Call::Write { path },
            Action::SetMode(mode) => Call::SetMode { path, mode: *mode },
            Action::SetTimes { .. } => Call::Touch { path },
            Action::Append(_) | Action::Move { .. } | Action::Link { .. } => {
                return Err(Errno::INVAL.into());
            }
            Action::Restore { .. } | Action::Cut { .. } => return Err(Errno::INVAL.into()),
        };
        self.edit(gate, call, &edit.path, Request::Made(edit)).await
    }

    async fn edit(
        &self,
        gate: &Gate,
        call: Call,
        path: &WorkPath,
        request: Request<'_>,
    ) -> Result<(), Fault> {
        match self.place(gate, path) {
            Place::Workspace => {}
            Place::Scratch(inside) => {
                return self.scratch()?.edit(&inside, &request, gate.budget());
            }
            Place::Packages(_) => return Err(Errno::PERM.into()),
            Place::Null => return Err(Errno::PERM.into()),
        }
        let effect = |permit| async move {
            self.view()?.edit(&permit, gate, path, &request)?;
            Ok(Observed { value: (), digest: None })
        };
        gate.pass(call, effect).await?;
        Ok(())
    }
}
