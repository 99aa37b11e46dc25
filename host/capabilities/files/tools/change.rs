//! The generalist's `write` and `edit`.

use super::tool_files::ToolFiles;
use crate::capabilities::belt_tool::{Argument, Arguments, BeltTool, ToolSpec};
use crate::capabilities::files::calls::Files;
use crate::gate::Gate;
use crate::gate::fault::Fault;
use crate::rules::entry::Entry;
use crate::rules::limits::Limit;
use crate::rules::path::WorkPath;
use async_trait::async_trait;
use rustix::fs::OFlags;
use rustix::io::Errno;

pub struct WriteTool(pub(super) ToolFiles);
pub struct EditTool(pub(super) ToolFiles);

const WRITE: ToolSpec = ToolSpec {
    name: "write",
    does: "Make or replace a file.",
    opened_by: |entry| matches!(entry, Entry::Write(_)),
    arguments: &[Argument::text("path"), Argument::text("content")],
};

const EDIT: ToolSpec = ToolSpec {
    name: "edit",
    does: "Replace text that occurs exactly once in a file.",
    opened_by: |entry| matches!(entry, Entry::Write(_)),
    arguments: &[Argument::text("path"), Argument::text("old"), Argument::text("new")],
};

#[async_trait]
impl BeltTool for WriteTool {
    fn spec(&self) -> &'static ToolSpec {
        &WRITE
    }

    async fn use_tool(&self, gate: &Gate, arguments: &Arguments) -> Result<String, Fault> {
        let path = self.0.resolve(gate, arguments)?;
        write(&self.0.files, gate, &path, arguments.text("content")).await
    }
}

#[async_trait]
impl BeltTool for EditTool {
    fn spec(&self) -> &'static ToolSpec {
        &EDIT
    }

    async fn use_tool(&self, gate: &Gate, arguments: &Arguments) -> Result<String, Fault> {
        let files = &self.0.files;
        let path = self.0.resolve(gate, arguments)?;
        let most = gate.budget().limits().get(Limit::Response);
        let bytes = files.open_to_read(gate, &path).await?.read_at(0, most + 1)?;
        let text = std::io::read_to_string(bytes.as_slice())?;
        if text.len() as u64 > most {
            return Err(Fault::Failed(format!("{path} is too large to edit")));
        }
        let old = arguments.text("old");
        let count = text.matches(old).count();
        if count != 1 {
            let why = format!("`old` occurs {count} times in {path}, and must occur exactly once");
            return Err(Fault::Failed(why));
        }
        write(files, gate, &path, &text.replacen(old, arguments.text("new"), 1)).await
    }
}

async fn write(
    files: &Files,
    gate: &Gate,
    path: &WorkPath,
    content: &str,
) -> Result<String, Fault> {
    // No folder is made for a file that is about to be denied.
    let is_writable = |path: &WorkPath| gate.whitelist().covers(&Entry::Write(path.clone()));
    if is_writable(path) {
        let folders: Vec<WorkPath> = path.ancestors().collect();
        for folder in folders.iter().rev() {
            if folder.is_root() || !is_writable(folder) {
                continue;
            }
            match files.make_folder(gate, folder).await {
                Ok(()) | Err(Fault::Os(Errno::EXIST)) => {}
                Err(fault) => return Err(fault),
            }
        }
    }
    let file = files.open_to_write(gate, path, OFlags::CREATE | OFlags::TRUNC).await?;
    file.write(content.as_bytes(), Some(0))?;
    drop(file);
    // Closing it is what lands it, and ends the run if that fails.
    gate.budget().check()?;
    Ok(format!("wrote {} bytes to {path}", content.len()))
}
