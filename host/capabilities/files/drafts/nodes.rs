//! An overlay's nodes by path. In a folder that ignores case, all spellings of a path are one.

use crate::capabilities::files::workspace::{Metadata, Tree};
use crate::gate::paths::FileId;
use crate::rules::path::WorkPath;
use std::collections::BTreeMap;

#[derive(Clone)]
pub(super) enum Node {
    Absent,
    /// It shows what is in the real folder at `real`, which is elsewhere if it was moved.
    Folder {
        real: Option<WorkPath>,
        metadata: Metadata,
    },
    Link {
        target: String,
        metadata: Metadata,
    },
    File(FileId),
}

#[derive(Clone)]
pub(super) struct Nodes {
    real: Tree,
    /// Each with its path as that was spelled.
    by_key: BTreeMap<WorkPath, (WorkPath, Node)>,
}

impl Nodes {
    pub fn new(real: Tree) -> Self {
        Self { real, by_key: BTreeMap::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.by_key.is_empty()
    }

    pub fn get(&self, path: &WorkPath) -> Option<&Node> {
        Some(&self.by_key.get(&self.real.key(path))?.1)
    }

    pub fn get_mut(&mut self, path: &WorkPath) -> Option<&mut Node> {
        let key = self.real.key(path);
        Some(&mut self.by_key.get_mut(&key)?.1)
    }

    /// What is there already keeps its spelling.
    pub fn insert(&mut self, path: &WorkPath, node: Node) {
        let key = self.real.key(path).into_owned();
        match self.by_key.get_mut(&key) {
            Some((_, Node::Absent)) | None => {
                self.by_key.insert(key, (path.clone(), node));
            }
            Some((_, there)) => *there = node,
        }
    }

    pub fn remove(&mut self, path: &WorkPath) -> Option<Node> {
        let key = self.real.key(path);
        Some(self.by_key.remove(&key)?.1)
    }

    /// Each folder comes before what is in it.
    pub fn all(&self) -> impl Iterator<Item = &(WorkPath, Node)> {
        self.by_key.values()
    }

    /// The nodes inside a folder at any depth, each with its path from there.
    pub fn beneath<'a>(
        &'a self,
        folder: &'a WorkPath,
    ) -> impl Iterator<Item = (&'a str, &'a Node)> {
        let key = self.real.key(folder).into_owned();
        // Paths sort as text, so those inside a folder are together, and none sorts before this.
        let from_there = self.by_key.range(key.child("\0")..);
        let inside = from_there.take_while(move |(inner, _)| inner.is_within(&key));
        inside.map(|(_, (path, node))| (path.past_names_of(folder), node))
    }
}
