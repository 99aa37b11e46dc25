//! Changes that the host itself makes to a view, to show tests other files than the real ones.

use super::nodes::Node;
use super::overlay::{FileNode, Overlay};
use crate::capabilities::files::workspace::{Extent, Source};
use crate::rules::path::WorkPath;
use rustix::fs::FileType;
use rustix::io::Errno;
use std::path::PathBuf;

impl Overlay {
    pub fn leave_out(&mut self, path: &WorkPath) {
        if self.metadata(path).is_ok() {
            self.put(path, Node::Absent);
        }
    }

    /// `content` is a file of the host's, with this many bytes.
    pub fn show_file(
        &mut self,
        path: &WorkPath,
        content: PathBuf,
        size: u64,
        mode: u32,
    ) -> Result<(), Errno> {
        self.show_parents(path)?;
        let mut metadata = self.new_metadata(FileType::RegularFile, mode)?;
        metadata.size = size;
        let extents = vec![Extent { source: Source::Kept(content), offset: 0, length: size }];
        self.put_file(path, FileNode { metadata, extents, digest: None });
        Ok(())
    }

    pub fn show_link(&mut self, path: &WorkPath, target: &str) -> Result<(), Errno> {
        self.show_parents(path)?;
        self.put_link(path, target)
    }

    /// Whatever stands in the way of a folder gives way to an empty one.
    fn show_parents(&mut self, path: &WorkPath) -> Result<(), Errno> {
        let folders: Vec<WorkPath> = path.ancestors().collect();
        for folder in folders.iter().rev() {
            if !self.metadata(folder).is_ok_and(|metadata| metadata.is_folder()) {
                let metadata = self.new_metadata(FileType::Directory, 0o755)?;
                self.put(folder, Node::Folder { real: None, metadata });
            }
        }
        Ok(())
    }
}
