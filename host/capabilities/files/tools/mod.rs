//! The generalist's tools for files.

mod change;
mod listing;
mod read;
mod search;
mod text;
mod tool_files;

use super::calls::Files;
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
    pub fn new(files: &Files, is_first_edition: bool) -> Self {
        let files = ToolFiles { files: files.clone(), is_first_edition };
        Self {
            read: ReadTool(files.clone()),
            search: SearchTool(files.clone()),
            write: WriteTool(files.clone()),
            edit: EditTool(files),
        }
    }
}
