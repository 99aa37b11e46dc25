//! The generalist's `search`. Each file is read through the gate, and whatever is not searched is
//! named, so that finding nothing means something.

use super::listing::is_passed_over;
use super::matching::{LONGEST_LINE, MOST_LINES_SHOWN, Matches, Pattern};
use super::tool_files::ToolFiles;
use crate::capabilities::belt_tool::{Argument, Arguments, BeltTool, ToolSpec};
use crate::capabilities::bounds::at_most;
use crate::gate::Gate;
use crate::gate::fault::Fault;
use crate::rules::entry::Entry;
use crate::rules::path::WorkPath;
use crate::rules::text::{harmless_line, shorten};
use crate::system::subprocess::Subprocess;
use async_trait::async_trait;
use rustix::fs::FileType;

const LONGEST_PATTERN: usize = 2000;
const LARGEST_FILE: u64 = 16 << 20;
/// The search stops after this many files and folders.
const MOST_PATHS: usize = 20_000;
const MOST_UNSEARCHED_SHOWN: usize = 8;

const SEARCH: ToolSpec = ToolSpec {
    name: "search",
    does: "Find the lines that match a regular expression, in the text files under `path`.",
    opened_by: |entry| matches!(entry, Entry::Read(_) | Entry::Write(_)),
    arguments: &[Argument::text("pattern"), Argument::text("path").optional()],
};

pub struct SearchTool {
    pub(super) tool_files: ToolFiles,
    pub(super) subprocess: Subprocess,
}

#[derive(Default)]
struct Found {
    shown: Vec<String>,
    lines: usize,
    files_with_lines: usize,
    files: usize,
    /// Each with the reason.
    unsearched: Vec<String>,
}

#[async_trait]
impl BeltTool for SearchTool {
    fn spec(&self) -> &'static ToolSpec {
        &SEARCH
    }

    async fn use_tool(&self, gate: &Gate, arguments: &Arguments) -> Result<String, Fault> {
        let pattern = arguments.text("pattern");
        at_most("the pattern", pattern, LONGEST_PATTERN)?;
        let pattern = Pattern::new(pattern).map_err(Fault::Failed)?;
        let top = self.tool_files.resolve(gate, arguments)?;
        let kind = self.tool_files.files.look(gate, &top).await?.kind;

        let mut found = Found::default();
        let mut waiting = vec![(top.clone(), kind)];
        for _ in 0..MOST_PATHS {
            let Some((path, kind)) = waiting.pop() else { break };
            let is_left_alone = path != top && path.names().last().is_some_and(is_passed_over);
            let searched = match kind {
                FileType::Directory if is_left_alone => {
                    Err(Fault::failed("only when asked for by name"))
                }
                FileType::Directory => self.enter(gate, &path, &mut waiting).await,
                FileType::RegularFile => self.search(gate, &path, &pattern, &mut found).await,
                _ => Err(Fault::failed("a link, or no plain file")),
            };
            match searched {
                Ok(()) => {}
                Err(halt @ Fault::Halt(_)) => return Err(halt),
                Err(why) => found.unsearched.push(format!("{path} ({why})")),
            }
        }
        Ok(found.in_words(waiting.is_empty()))
    }
}

impl SearchTool {
    async fn enter(
        &self,
        gate: &Gate,
        folder: &WorkPath,
        waiting: &mut Vec<(WorkPath, FileType)>,
    ) -> Result<(), Fault> {
        let mut listing = self.tool_files.files.list(gate, folder).await?;
        for (name, kind, _) in listing.entries.by_ref().take(MOST_PATHS).rev() {
            waiting.push((folder.child(&name), kind));
        }
        // What lies deeper than this in the stack will never have its turn.
        waiting.drain(..waiting.len().saturating_sub(MOST_PATHS));
        Ok(())
    }

    async fn search(
        &self,
        gate: &Gate,
        path: &WorkPath,
        pattern: &Pattern,
        found: &mut Found,
    ) -> Result<(), Fault> {
        let file = self.tool_files.files.open_to_read(gate, path).await?;
        let size = file.metadata()?.size;
        if size > LARGEST_FILE {
            return Err(Fault::failed("over 16MiB"));
        }
        let matching = pattern.find_in(file.read_at(0, size)?, &self.subprocess);
        let Matches { count, first } = matching.await.map_err(Fault::Failed)?;
        found.files += 1;
        found.files_with_lines += usize::from(count > 0);
        found.lines += count;
        for line in first.iter().take(MOST_LINES_SHOWN - found.shown.len()) {
            found.shown.push(format!("{path}:{line}"));
        }
        Ok(())
    }
}

impl Found {
    fn in_words(&self, is_complete: bool) -> String {
        let Self { lines, files_with_lines, files, .. } = self;
        let mut text = format!("{lines} lines match, in {files_with_lines} of {files} files\n");
        for line in &self.shown {
            text += &format!("{line}\n");
        }
        if self.lines == 0 {
            text += "[names are not searched; `read` lists a folder, or shows a file]\n";
        }
        if self.shown.len() < self.lines {
            text += &format!("[only the first {MOST_LINES_SHOWN} lines are shown]\n");
        }
        for one in self.unsearched.iter().take(MOST_UNSEARCHED_SHOWN) {
            text += &format!("[not searched: {}]\n", harmless_line(&shorten(one, LONGEST_LINE)));
        }
        if self.unsearched.len() > MOST_UNSEARCHED_SHOWN {
            text += &format!("[{} paths in all were not searched]\n", self.unsearched.len());
        }
        if !is_complete {
            text += &format!("[it stopped after {MOST_PATHS} paths; search a smaller folder]\n");
        }
        text
    }
}
