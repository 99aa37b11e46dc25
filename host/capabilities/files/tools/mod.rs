//! The generalist's tools for files.

mod change;
mod listing;
mod matching;
mod read;
mod search;
pub mod text;
mod tool_files;

pub use matching::FindLines;

use super::calls::Files;
use crate::system::subprocess::Subprocess;
use change::{EditTool, WriteTool};
use read::ReadTool;
use search::SearchTool;
use tool_files::ToolFiles;

pub struct FileTools {
    pub read: ReadTool,
    pub search: SearchTool,
    pub write: WriteTool,
    pub edit: EditTool,
}

impl FileTools {
    pub fn new(files: &Files, subprocess: &Subprocess, is_first_edition: bool) -> Self {
        let files = ToolFiles { files: files.clone(), is_first_edition };
        Self {
            read: ReadTool(files.clone()),
            search: SearchTool { tool_files: files.clone(), subprocess: subprocess.clone() },
            write: WriteTool(files.clone()),
            edit: EditTool(files),
        }
    }
}
