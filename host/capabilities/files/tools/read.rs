//! The generalist's `read`.

use super::tool_files::ToolFiles;
use super::{listing, text};
use crate::capabilities::belt_tool::{Argument, Arguments, BeltTool, LONGEST_ANSWER, ToolSpec};
use crate::capabilities::files::calls::Files;
use crate::gate::Gate;
use crate::gate::fault::Fault;
use crate::rules::entry::Entry;
use crate::rules::path::WorkPath;
use async_trait::async_trait;
use rustix::io::Errno;

const USUAL_DEPTH: u64 = 2;
/// Of a long file, its form is usually all that is wanted, and each later turn pays for it again.
const FIRST_LOOK: u64 = 1000;
/// Enough to tell one format from another.
const BYTES_OF_A_BINARY: u64 = 8;

const READ: ToolSpec = ToolSpec {
    name: "read",
    does: "Read a file from a byte `offset`, or list a folder with sizes, `depth` levels down. \
        The workspace is `.`.",
    opened_by: |entry| matches!(entry, Entry::Read(_) | Entry::Write(_)),
    arguments: &[
        Argument::text("path"),
        Argument::integer("offset").optional(),
        Argument::integer("depth").optional(),
    ],
};

pub struct ReadTool(pub(super) ToolFiles);

#[async_trait]
impl BeltTool for ReadTool {
    fn spec(&self) -> &'static ToolSpec {
        &READ
    }

    async fn use_tool(&self, gate: &Gate, arguments: &Arguments) -> Result<String, Fault> {
        let files = &self.0.files;
        let path = self.0.resolve(gate, arguments)?;
        let offset = arguments.integer("offset").unwrap_or(0);
        let metadata = match files.look(gate, &path).await {
            Err(Fault::Os(Errno::NOENT)) if !self.0.is_first_edition => {
                return Err(no_such_path(files, gate, &path).await);
            }
            looked => looked?,
        };
        if !metadata.is_folder() {
            return read_file(files, gate, &path, offset, metadata.size).await;
        }
        if self.0.is_first_edition {
            return listing::names(files, gate, &path).await;
        }
        let depth = arguments.integer("depth").unwrap_or(USUAL_DEPTH);
        listing::with_sizes(files, gate, &path, offset, depth).await
    }
}

/// What has drifted is often beside where it was.
async fn no_such_path(files: &Files, gate: &Gate, path: &WorkPath) -> Fault {
    let folder = path.parent().unwrap_or(WorkPath::ROOT);
    match listing::with_sizes(files, gate, &folder, 0, 1).await {
        Ok(listed) => Fault::Failed(format!("there is no {path}. Its folder has:\n{listed}")),
        Err(halt @ Fault::Halt(_)) => halt,
        Err(_) => Fault::Failed(format!("there is no {path}; read `.` to list what there is")),
    }
}

async fn read_file(
    files: &Files,
    gate: &Gate,
    path: &WorkPath,
    offset: u64,
    size: u64,
) -> Result<String, Fault> {
    let file = files.open_to_read(gate, path).await?;
    if offset >= size {
        return Ok(format!("[there is nothing at offset {offset}: the file has {size} bytes]"));
    }
    let start = file.read_at(0, BYTES_OF_A_BINARY)?;
    let encoding = text::encoding_of(&start);
    let is_utf8 = encoding == encoding_rs::UTF_8;
    // UTF-16 comes in pairs of bytes, each of which can become three.
    let offset = if is_utf8 { offset } else { offset & !1 };
    let mut most = if is_utf8 { LONGEST_ANSWER as u64 } else { LONGEST_ANSWER as u64 / 2 };
    if offset == 0 && size > most {
        most = FIRST_LOOK;
    }
    let mut bytes = file.read_at(offset, most)?;
    // A line that is cut can pass for a whole one, with a shorter number at its end.
    if is_utf8
        && offset + most < size
        && let Some(last_break) = bytes.iter().rposition(|&byte| byte == b'\n')
    {
        bytes.truncate(last_break + 1);
    }

    let Some(mut answer) = text::decode(encoding, &bytes) else {
        let start = hex::encode(start);
        return Ok(format!(
            "[{path} is binary, and not shown. It has {size} bytes, from hex {start}]"
        ));
    };
    if !is_utf8 {
        answer += &format!("\n[the file is in {}]", encoding.name());
    } else if answer.trim_matches('\u{fffd}').contains('\u{fffd}') {
        answer += "\n[each \u{fffd} may be a byte that is not UTF-8]";
    }
    let end = offset + bytes.len() as u64;
    if end < size {
        answer += &format!("\n[the file has {size} bytes; read on from offset {end}]");
    }
    Ok(answer)
}
