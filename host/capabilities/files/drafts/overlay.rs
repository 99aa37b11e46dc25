//! The workspace with edits laid over it, in memory. One with no edits is the real files.

use super::nodes::{Node, Nodes};
use crate::capabilities::files::workspace::{Content, Extent, Metadata, Tree, state_of};
use crate::gate::paths::{FileId, Visit};
use crate::rules::path::WorkPath;
use crate::rules::path_state::{PathKind, PathState};
use rustix::fs::FileType;
use rustix::io::Errno;
use std::collections::HashMap;
use std::io;

const LONGEST_NAME: usize = 255;

/// A file is apart from its names, since it may have several.
#[derive(Clone)]
pub(super) struct FileNode {
    pub metadata: Metadata,
    pub extents: Vec<Extent>,
    /// Its digest, where that is known without reading it.
    pub digest: Option<String>,
}

#[derive(Clone)]
pub struct Overlay {
    pub(super) real: Tree,
    /// A path that is not here is decided by the nearest one above it that is.
    pub(super) nodes: Nodes,
    pub(super) files: HashMap<FileId, FileNode>,
    pub(super) inodes_made: u64,
}

pub(super) enum Place<'a> {
    Real(WorkPath),
    Own(&'a Node),
    /// A file of the overlay's, under any of its names.
    File(FileId, &'a FileNode),
}

impl Overlay {
    pub fn new(real: Tree) -> Self {
        Self { nodes: Nodes::new(real.clone()), real, files: HashMap::new(), inodes_made: 0 }
    }

    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    /// Never gives an absent node, or a file as a node.
    pub(super) fn place(&self, path: &WorkPath) -> Result<Place<'_>, Errno> {
        if self.is_empty() {
            return Ok(Place::Real(path.clone()));
        }
        if path.name().len() > LONGEST_NAME {
            return Err(Errno::NAMETOOLONG);
        }
        match self.nodes.get(path) {
            Some(Node::Absent) => return Err(Errno::NOENT),
            Some(Node::File(id)) => return Ok(Place::File(*id, &self.files[id])),
            Some(node) => return Ok(Place::Own(node)),
            None => {}
        }
        let real = self.real_path_beneath(path)?;
        if !self.files.is_empty()
            && let Ok(metadata) = self.real.metadata(&real)
            && metadata.links > 1
            && let Some(file) = self.files.get(&metadata.id())
        {
            return Ok(Place::File(metadata.id(), file));
        }
        Ok(Place::Real(real))
    }

    fn real_path_beneath(&self, path: &WorkPath) -> Result<WorkPath, Errno> {
        for folder in path.ancestors() {
            return match self.nodes.get(&folder) {
                None => continue,
                Some(Node::Folder { real: Some(real), .. }) => {
                    Ok(real.child(path.below(&folder).unwrap_or_default()))
                }
                Some(Node::Folder { real: None, .. } | Node::Absent) => Err(Errno::NOENT),
                Some(Node::Link { .. }) => Err(Errno::LOOP),
                Some(Node::File(_)) => Err(Errno::NOTDIR),
            };
        }
        Ok(path.clone())
    }

    /// Whether the two are one path, however each is spelled.
    pub fn is_same_path(&self, one: &WorkPath, other: &WorkPath) -> bool {
        self.real.key(one) == self.real.key(other)
    }

    /// Whether a path shows anything but the real thing at that path.
    pub fn holds(&self, path: &WorkPath) -> bool {
        !matches!(self.place(path), Ok(Place::Real(real)) if real == *path)
    }

    pub fn metadata(&self, path: &WorkPath) -> Result<Metadata, Errno> {
        match self.place(path)? {
            Place::Real(real) => self.real.metadata(&real),
            Place::Own(Node::Folder { metadata, .. } | Node::Link { metadata, .. }) => {
                Ok(*metadata)
            }
            Place::Own(Node::Absent | Node::File(_)) => Err(Errno::NOENT),
            Place::File(_, file) => Ok(file.metadata),
        }
    }

    pub fn list(&self, path: &WorkPath, visit: &mut Visit<'_>) -> Result<(), Errno> {
        let real = match self.place(path)? {
            Place::Real(real) => Some(real),
            Place::Own(Node::Folder { real, .. }) => real.clone(),
            Place::Own(_) => return Err(Errno::LOOP),
            Place::File(..) => return Err(Errno::NOTDIR),
        };
        if let Some(real) = real {
            self.real.list(&real, |name, kind, id| {
                let is_covered = !self.is_empty() && self.nodes.get(&path.child(name)).is_some();
                if is_covered { Ok(()) } else { visit(name, kind, id) }
            })?;
        }
        for (name, node) in self.nodes.beneath(path) {
            if name.contains('/') {
                continue;
            }
            match node {
                Node::Absent => {}
                Node::Folder { metadata, .. } => visit(name, FileType::Directory, metadata.id())?,
                Node::Link { metadata, .. } => visit(name, FileType::Symlink, metadata.id())?,
                Node::File(id) => visit(name, FileType::RegularFile, *id)?,
            }
        }
        Ok(())
    }

    pub fn entries(&self, folder: &WorkPath) -> Result<Vec<(WorkPath, FileType)>, Errno> {
        let mut entries = Vec::new();
        self.list(folder, &mut |name, kind, _| {
            entries.push((folder.child(name), kind));
            Ok(())
        })?;
        entries.sort_by(|(one, _), (other, _)| one.cmp(other));
        Ok(entries)
    }

    pub fn check_is_empty(&self, folder: &WorkPath) -> Result<(), Errno> {
        self.list(folder, &mut |_, _, _| Err(Errno::NOTEMPTY))
    }

    pub fn read_link(&self, path: &WorkPath) -> Result<String, Errno> {
        match self.place(path)? {
            Place::Real(real) => self.real.read_link(&real),
            Place::Own(Node::Link { target, .. }) => Ok(target.clone()),
            Place::Own(_) | Place::File(..) => Err(Errno::INVAL),
        }
    }

    pub fn open(&self, path: &WorkPath) -> Result<Content, Errno> {
        Ok(self.open_with_metadata(path)?.0)
    }

    pub fn open_with_metadata(&self, path: &WorkPath) -> Result<(Content, Metadata), Errno> {
        match self.place(path)? {
            Place::Real(real) => {
                let (file, metadata) = self.real.open_to_read(&real)?;
                Ok((Content::whole(file), metadata))
            }
            Place::Own(Node::Folder { .. }) => Err(Errno::ISDIR),
            Place::Own(_) => Err(Errno::LOOP),
            Place::File(_, file) => {
                let content =
                    Content::pieced(self.real.clone(), file.extents.clone(), file.metadata);
                Ok((content, file.metadata))
            }
        }
    }

    pub fn state(&self, path: &WorkPath) -> io::Result<PathState> {
        match self.place(path) {
            Ok(Place::Real(real)) => state_of(&self.real, &real),
            Ok(Place::Own(Node::Folder { metadata, .. })) => {
                Ok(metadata.as_state(PathKind::Folder))
            }
            Ok(Place::Own(Node::Link { target, metadata })) => {
                Ok(metadata.as_state(PathKind::Link(target.clone())))
            }
            Ok(Place::File(_, FileNode { digest: Some(digest), metadata, .. })) => {
                Ok(metadata.as_state(PathKind::File(Some(digest.clone()))))
            }
            Ok(Place::File(..)) => self.open(path)?.state(),
            Ok(Place::Own(_)) | Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => {
                Ok(PathState::absent())
            }
            Err(errno) => Err(errno.into()),
        }
    }

    /// Whether this user may change a file, or what is in a folder.
    pub fn check_writable(&self, path: &WorkPath) -> Result<(), Errno> {
        if let Place::Real(real) = self.place(path)? {
            return self.real.check_writable(&real);
        }
        if self.metadata(path)?.mode & 0o222 == 0 && !rustix::process::geteuid().is_root() {
            return Err(Errno::ACCESS);
        }
        Ok(())
    }

    pub fn is_plainly_linkless(&self, path: &WorkPath) -> bool {
        self.is_empty() && self.real.is_plainly_linkless(path)
    }

    /// The folders above a path that do not exist, outermost first.
    pub fn missing_parents(&self, path: &WorkPath) -> Vec<WorkPath> {
        let is_missing = |folder: &WorkPath| self.metadata(folder) == Err(Errno::NOENT);
        let mut missing: Vec<WorkPath> = path.ancestors().take_while(is_missing).collect();
        missing.reverse();
        missing
    }
}
