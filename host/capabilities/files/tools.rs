//! The generalist's `read`, `write` and `edit`.

use super::calls::Files;
use crate::capabilities::belt_tool::{Argument, Arguments, BeltTool, LONGEST_ANSWER, ToolSpec};
use crate::gate::Gate;
use crate::gate::fault::Fault;
use crate::gate::paths::LastLink;
use crate::rules::entry::Entry;
use crate::rules::limits::Limit;
use crate::rules::path::WorkPath;
use async_trait::async_trait;
use rustix::fs::OFlags;
use rustix::io::Errno;

pub struct FileTools {
    pub read: ReadTool,
    pub write: WriteTool,
    pub edit: EditTool,
}

pub struct ReadTool(Files);
pub struct WriteTool(Files);
pub struct EditTool(Files);

impl FileTools {
    pub fn new(files: &Files) -> Self {
        Self {
            read: ReadTool(files.clone()),
            write: WriteTool(files.clone()),
            edit: EditTool(files.clone()),
        }
    }
}

const READ: ToolSpec = ToolSpec {
    name: "read",
    does: "Read a file from a byte offset, or list a folder.",
    opened_by: |entry| matches!(entry, Entry::Read(_) | Entry::Write(_)),
    arguments: &[Argument::text("path"), Argument::integer("offset").optional()],
};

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
impl BeltTool for ReadTool {
    fn spec(&self) -> &'static ToolSpec {
        &READ
    }

    async fn use_tool(&self, gate: &Gate, arguments: &Arguments) -> Result<String, Fault> {
        let files = &self.0;
        let path = resolve(files, gate, arguments)?;
        let metadata = files.look(gate, &path).await?;
        if metadata.is_folder() {
            let mut names = String::new();
            for (name, kind) in files.list(gate, &path).await?.entries {
                names += &name;
                names += if kind.is_dir() { "/\n" } else { "\n" };
            }
            return Ok(names);
        }
        let offset = arguments.integer("offset").unwrap_or(0);
        let file = files.open_to_read(gate, &path).await?;
        let bytes = file.read_at(offset, LONGEST_ANSWER as u64)?;
        let mut text = String::from_utf8_lossy(&bytes).into_owned();
        let end = offset + bytes.len() as u64;
        if end < metadata.size {
            text += &format!("\n[the file has {} bytes; read on from offset {end}]", metadata.size);
        }
        Ok(text)
    }
}

#[async_trait]
impl BeltTool for WriteTool {
    fn spec(&self) -> &'static ToolSpec {
        &WRITE
    }

    async fn use_tool(&self, gate: &Gate, arguments: &Arguments) -> Result<String, Fault> {
        let path = resolve(&self.0, gate, arguments)?;
        write(&self.0, gate, &path, arguments.text("content")).await
    }
}

#[async_trait]
impl BeltTool for EditTool {
    fn spec(&self) -> &'static ToolSpec {
        &EDIT
    }

    async fn use_tool(&self, gate: &Gate, arguments: &Arguments) -> Result<String, Fault> {
        let files = &self.0;
        let path = resolve(files, gate, arguments)?;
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

/// A guest sees the workspace as `/`, and models write paths both ways.
fn resolve(files: &Files, gate: &Gate, arguments: &Arguments) -> Result<WorkPath, Fault> {
    let relative = format!("./{}", arguments.text("path"));
    files.resolve(gate, &WorkPath::ROOT, &relative, LastLink::Follow)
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
