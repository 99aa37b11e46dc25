//! A folder, as the generalist is shown it. Whatever is left out is said to be.

use crate::capabilities::files::calls::Files;
use crate::gate::Gate;
use crate::gate::fault::Fault;
use crate::rules::path::WorkPath;
use crate::rules::text::{harmless_line, some_of};
use rustix::fs::FileType;
use std::collections::VecDeque;

/// Of the folder that was asked for, of each one below it, and of them all.
const MOST_OF_THE_FOLDER: usize = 100;
const MOST_OF_A_SUBFOLDER: usize = 20;
const MOST_ENTRIES: usize = 250;

/// What tools have put there, and is seldom the job's. It is entered only when asked for by name.
pub fn is_passed_over(name: &str) -> bool {
    matches!(name, ".git" | "node_modules" | ".venv" | "__pycache__")
}

pub async fn names(files: &Files, gate: &Gate, folder: &WorkPath) -> Result<String, Fault> {
    let mut names = String::new();
    for (name, kind, _) in files.list(gate, folder).await?.entries {
        names += &name;
        names += if kind.is_dir() { "/\n" } else { "\n" };
    }
    Ok(names)
}

/// `offset` counts the entries of `top`. Those nearest to it get the room first.
pub async fn with_sizes(
    files: &Files,
    gate: &Gate,
    top: &WorkPath,
    offset: u64,
    depth: u64,
) -> Result<String, Fault> {
    let mut lines = Vec::new();
    let mut notices = Vec::new();
    let mut waiting = VecDeque::from([(top.clone(), 1)]);
    while lines.len() < MOST_ENTRIES
        && let Some((folder, level)) = waiting.pop_front()
    {
        let mut listing = match files.list(gate, &folder).await {
            Ok(listing) => listing,
            Err(fault) if level == 1 || matches!(fault, Fault::Halt(_)) => return Err(fault),
            Err(fault) => {
                notices.push(format!("[{folder} cannot be listed: {fault}]"));
                continue;
            }
        };
        let count = listing.entries.len();
        let skipped = if level == 1 { count.min(offset as usize) } else { 0 };
        let most = if level == 1 { MOST_OF_THE_FOLDER } else { MOST_OF_A_SUBFOLDER };
        for (name, kind, _) in listing.entries.by_ref().skip(skipped).take(most) {
            let path = folder.child(&name);
            lines.push(line_for(files, gate, &path, kind).await?);
            if kind.is_dir() && level < depth && !is_passed_over(&name) {
                waiting.push_back((path, level + 1));
            }
        }
        let end = skipped + most;
        if end < count {
            notices
                .push(format!("[{folder} has {count} entries; read on in it from offset {end}]"));
        }
    }
    if !waiting.is_empty() {
        let folders = some_of(waiting.iter().map(|(folder, _)| folder));
        notices.push(format!("[there is no room here for what is in {folders}]"));
    }
    if lines.is_empty() {
        notices.push(format!("[{top} has no entries from offset {offset}]"));
    }
    lines.sort();
    let mut answer = String::new();
    for line in lines.iter().chain(&notices) {
        answer += &format!("{}\n", harmless_line(line));
    }
    Ok(answer)
}

async fn line_for(
    files: &Files,
    gate: &Gate,
    path: &WorkPath,
    kind: FileType,
) -> Result<String, Fault> {
    match kind {
        FileType::Directory => Ok(format!("{path}/")),
        FileType::Symlink => Ok(format!("{path} (a link)")),
        _ => match files.look(gate, path).await {
            Ok(metadata) => Ok(format!("{path} ({} bytes)", metadata.size)),
            Err(halt @ Fault::Halt(_)) => Err(halt),
            Err(fault) => Ok(format!("{path} ({fault})")),
        },
    }
}
