//! Making an edit in an overlay, with the errors that the kernel would give.

use super::nodes::Node;
use super::overlay::{FileNode, Overlay, Place};
use crate::capabilities::files::workspace::{Extent, Metadata, Source, Store, now_in_nanos, umask};
use crate::gate::paths::FileId;
use crate::rules::edit::{Action, Edit, is_wholly_digested};
use crate::rules::path::WorkPath;
use crate::rules::path_state::{PathKind, PathState};
use rustix::fs::FileType;
use rustix::io::Errno;

/// Far above the numbers that file systems give out, also in the 53 bits that JavaScript keeps.
const FIRST_INODE: u64 = (1 << 62) + (1 << 52);

fn kept(store: &Store, content: &str, offset: u64, length: u64) -> Extent {
    Extent { source: Source::Kept(store.path(content)), offset, length }
}

/// Refuses what cannot be done to the files as they are.
pub fn check(files: &Overlay, path: &WorkPath, action: &Action) -> Result<(), Errno> {
    let there = match files.metadata(path) {
        Err(Errno::NOENT) => None,
        found => Some(found?),
    };
    let mut source = None;
    if let Action::Move { from, .. } | Action::Link { from, .. } = action {
        source = Some((from, files.metadata(from)?));
    }
    if there.is_none() && !files.metadata(&path.parent().unwrap_or_default())?.is_folder() {
        return Err(Errno::NOTDIR);
    }
    match (action, there, source) {
        (Action::MakeFolder | Action::Symlink { .. } | Action::Link { .. }, Some(_), _) => {
            Err(Errno::EXIST)
        }
        (Action::Link { .. }, None, Some((_, linked))) if linked.is_folder() => Err(Errno::PERM),
        (Action::Remove | Action::SetMode(_) | Action::SetTimes { .. }, None, _) => {
            Err(Errno::NOENT)
        }
        (Action::Cut { .. }, None, _) => Err(Errno::NOENT),
        (Action::Remove, Some(_), _) if path.is_root() => Err(Errno::INVAL),
        (Action::Remove, Some(there), _) if there.is_folder() => files.check_is_empty(path),
        (Action::SetMode(_), Some(there), _) if there.is_link() => Err(Errno::NOTSUP),
        (Action::Write { .. } | Action::Append(_) | Action::Cut { .. }, Some(there), _) => {
            check_is_file(&there)
        }
        (Action::Move { .. }, there, Some((from, moved))) => {
            check_move(files, from, &moved, path, there)
        }
        _ => Ok(()),
    }
}

pub fn check_is_file(metadata: &Metadata) -> Result<(), Errno> {
    match metadata.kind {
        FileType::RegularFile => Ok(()),
        FileType::Directory => Err(Errno::ISDIR),
        FileType::Symlink => Err(Errno::LOOP),
        _ => Err(Errno::NOTSUP),
    }
}

fn check_move(
    files: &Overlay,
    from: &WorkPath,
    moved: &Metadata,
    to: &WorkPath,
    there: Option<Metadata>,
) -> Result<(), Errno> {
    let from_key = files.real.key(from);
    let to_key = files.real.key(to);
    if to_key.is_within(&from_key) {
        return Err(Errno::INVAL);
    }
    if from_key.is_within(&to_key) {
        return Err(Errno::NOTEMPTY);
    }
    match there {
        Some(there) if there.is_folder() && moved.is_folder() => files.check_is_empty(to),
        Some(there) if there.is_folder() => Err(Errno::ISDIR),
        Some(_) if moved.is_folder() => Err(Errno::NOTDIR),
        _ => Ok(()),
    }
}

impl Overlay {
    /// Makes an edit, whatever it expected to find.
    pub fn play(&mut self, edit: &Edit, store: &Store) -> Result<(), Errno> {
        let path = &edit.path;
        check(self, path, &edit.action)?;
        match &edit.action {
            Action::MakeFolder => {
                let metadata = self.new_metadata(FileType::Directory, 0o777 & !umask())?;
                self.put(path, Node::Folder { real: None, metadata });
            }
            Action::Remove => self.remove(path)?,
            Action::Symlink { target } => self.put_link(path, target)?,
            Action::Write { content, offset, size, mode, .. } => {
                let file = self.file_to_change(path)?;
                file.extents = vec![kept(store, content, offset.unwrap_or(0), *size)];
                file.metadata.size = *size;
                file.metadata.mode = mode.unwrap_or(file.metadata.mode & 0o777);
                if let PathKind::File(digest) = edit.leaves().kind {
                    file.digest = digest;
                }
            }
            Action::Append(bytes) => {
                let added = kept(store, &bytes.content, bytes.offset, bytes.length);
                self.file_to_change(path)?.append(added);
            }
            Action::Cut { at, bytes, modified } => {
                let file = self.file_to_change(path)?;
                file.cut(*at, bytes.length);
                if file.metadata.size == *at {
                    file.metadata.modified = (*modified).into();
                }
            }
            Action::Move { from, .. } => self.move_node(from, path)?,
            Action::Link { from, .. } => {
                let node = self.adopt(from)?;
                self.count_names(&node, 1);
                self.put(path, node);
            }
            Action::SetMode(mode) => {
                self.change_metadata(path, |metadata| metadata.mode = *mode)?
            }
            Action::SetTimes { accessed, modified } => self.change_metadata(path, |metadata| {
                metadata.accessed = accessed.map_or(metadata.accessed, i128::from);
                metadata.modified = modified.map_or(metadata.modified, i128::from);
            })?,
            Action::Restore { state, content } => {
                let content = content.as_deref().unwrap_or_default();
                self.restore(path, state, kept(store, content, 0, state.size))?;
            }
        }
        self.note_digest(edit);
        Ok(())
    }

    /// A real file that is moved or given a mode still shows the real bytes. It stays known by those
    /// that the edit found, so that a later change to them is seen to be someone else's.
    fn note_digest(&mut self, edit: &Edit) {
        let Some(Node::File(id)) = self.nodes.get(&edit.path) else { return };
        let Some(file) = self.files.get_mut(id) else { return };
        let found = match &edit.action {
            Action::SetTimes { .. } if !is_wholly_digested(file.metadata.size) => {
                file.digest = None;
                return;
            }
            Action::SetMode(_) | Action::SetTimes { .. } => &edit.found,
            Action::Move { moved: state, .. } | Action::Link { linked: state, .. } => state,
            _ => return,
        };
        if let (None, PathKind::File(digest)) = (&file.digest, &found.kind) {
            file.digest = digest.clone();
        }
    }

    pub(super) fn new_metadata(&mut self, kind: FileType, mode: u32) -> Result<Metadata, Errno> {
        self.inodes_made += 1;
        let device = self.real.metadata(&WorkPath::ROOT)?.device;
        Ok(Metadata { kind, mode, ..Metadata::of_new_file(device, FIRST_INODE + self.inodes_made) })
    }

    /// Takes away the nodes inside a folder, and gives them by their paths from it.
    fn take_beneath(&mut self, folder: &WorkPath) -> Vec<(String, Node)> {
        let inside: Vec<String> = self.nodes.beneath(folder).map(|(rest, _)| rest.into()).collect();
        let mut taken = Vec::new();
        for rest in inside {
            taken.extend(self.nodes.remove(&folder.child(&rest)).map(|node| (rest, node)));
        }
        taken
    }

    pub(super) fn put(&mut self, path: &WorkPath, node: Node) {
        self.take_beneath(path);
        self.nodes.insert(path, node);
    }

    pub(super) fn put_link(&mut self, path: &WorkPath, target: &str) -> Result<(), Errno> {
        let mut metadata = self.new_metadata(FileType::Symlink, 0o777)?;
        metadata.size = target.len() as u64;
        self.put(path, Node::Link { target: target.to_owned(), metadata });
        Ok(())
    }

    pub(super) fn put_file(&mut self, path: &WorkPath, file: FileNode) -> FileId {
        let id = file.metadata.id();
        self.files.insert(id, file);
        self.put(path, Node::File(id));
        id
    }

    /// Gives what is at a path a node of its own, so that it can be changed or moved.
    fn adopt(&mut self, path: &WorkPath) -> Result<Node, Errno> {
        let node = match self.place(path)? {
            Place::Own(node) => node.clone(),
            Place::File(id, _) => Node::File(id),
            Place::Real(real) => self.node_for(real)?,
        };
        self.nodes.insert(path, node.clone());
        Ok(node)
    }

    fn node_for(&mut self, real: WorkPath) -> Result<Node, Errno> {
        let metadata = self.real.metadata(&real)?;
        if metadata.is_folder() {
            return Ok(Node::Folder { real: Some(real), metadata });
        }
        if metadata.is_link() {
            return Ok(Node::Link { target: self.real.read_link(&real)?, metadata });
        }
        check_is_file(&metadata)?;
        let id = metadata.id();
        let extents = vec![Extent { source: Source::Real(real), offset: 0, length: metadata.size }];
        self.files.insert(id, FileNode { metadata, extents, digest: None });
        Ok(Node::File(id))
    }

    /// The file at a path, which is made if need be, as it is just before its bytes change.
    fn file_to_change(&mut self, path: &WorkPath) -> Result<&mut FileNode, Errno> {
        let id = match self.adopt(path) {
            Ok(Node::File(id)) => id,
            Ok(_) => return Err(Errno::ISDIR),
            Err(Errno::NOENT) => {
                let metadata = self.new_metadata(FileType::RegularFile, 0o666 & !umask())?;
                self.put_file(path, FileNode { metadata, extents: Vec::new(), digest: None })
            }
            Err(errno) => return Err(errno),
        };
        let file = self.files.get_mut(&id).ok_or(Errno::NOENT)?;
        file.digest = None;
        file.metadata.modified = now_in_nanos().into();
        Ok(file)
    }

    fn change_metadata(
        &mut self,
        path: &WorkPath,
        change: impl FnOnce(&mut Metadata),
    ) -> Result<(), Errno> {
        self.adopt(path)?;
        match self.nodes.get_mut(path) {
            Some(Node::Folder { metadata, .. } | Node::Link { metadata, .. }) => change(metadata),
            Some(Node::File(id)) => {
                change(&mut self.files.get_mut(id).ok_or(Errno::NOENT)?.metadata)
            }
            Some(Node::Absent) | None => {}
        }
        Ok(())
    }

    fn count_names(&mut self, node: &Node, more: i64) {
        if let Node::File(id) = node
            && let Some(file) = self.files.get_mut(id)
        {
            file.metadata.links = file.metadata.links.saturating_add_signed(more);
        }
    }

    fn remove(&mut self, path: &WorkPath) -> Result<(), Errno> {
        match self.adopt(path) {
            Ok(node) => self.count_names(&node, -1),
            Err(Errno::NOENT) => {}
            Err(errno) => return Err(errno),
        }
        self.put(path, Node::Absent);
        Ok(())
    }

    fn move_node(&mut self, from: &WorkPath, to: &WorkPath) -> Result<(), Errno> {
        let node = self.adopt(from)?;
        self.remove(to)?;
        for (rest, inner) in self.take_beneath(from) {
            self.nodes.insert(&to.child(&rest), inner);
        }
        self.nodes.insert(to, node);
        self.put(from, Node::Absent);
        Ok(())
    }

    fn restore(&mut self, path: &WorkPath, state: &PathState, bytes: Extent) -> Result<(), Errno> {
        let mut metadata = self.new_metadata(FileType::RegularFile, state.mode)?;
        metadata.modified = state.modified.into();
        let digest = match &state.kind {
            PathKind::Absent | PathKind::Unknown => return self.remove(path),
            PathKind::Link(target) => return self.put_link(path, target),
            PathKind::Folder => {
                metadata.kind = FileType::Directory;
                self.put(path, Node::Folder { real: None, metadata });
                return Ok(());
            }
            PathKind::File(digest) => digest.clone(),
        };
        metadata.size = state.size;
        // Its other names show what is put back, so it is known by the number that they have.
        if state.links > 1 {
            metadata.inode = state.inode;
            metadata.links = state.links;
        }
        self.put_file(path, FileNode { metadata, extents: vec![bytes], digest });
        Ok(())
    }
}

/// Sizes saturate, since a damaged draft or journal can hold any number.
impl FileNode {
    fn append(&mut self, added: Extent) {
        self.metadata.size = self.metadata.size.saturating_add(added.length);
        match self.extents.last_mut() {
            Some(last)
                if last.source == added.source
                    && last.offset.saturating_add(last.length) == added.offset =>
            {
                last.length = last.length.saturating_add(added.length);
            }
            _ => self.extents.push(added),
        }
    }

    fn cut(&mut self, at: u64, length: u64) {
        let mut start: u64 = 0;
        for extent in std::mem::take(&mut self.extents) {
            let before = at.saturating_sub(start).min(extent.length);
            let skipped = at.saturating_add(length).saturating_sub(start).min(extent.length);
            start = start.saturating_add(extent.length);
            let offset = extent.offset.saturating_add(skipped);
            let after = Extent { offset, length: extent.length - skipped, ..extent.clone() };
            self.extents.extend([Extent { length: before, ..extent }, after]);
        }
        self.extents.retain(|extent| extent.length > 0);
        self.metadata.size =
            self.extents.iter().map(|extent| extent.length).fold(0, u64::saturating_add);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::capabilities::files::workspace::Tree;
    use crate::rules::edit::KeptBytes;

    #[test]
    fn sizes_from_a_damaged_draft_do_not_overflow() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("a"), "one").unwrap();
        let mut files = Overlay::new(Tree::open_root(folder.path()).unwrap());
        let store = Store::new(Some(folder.path()));
        let path = WorkPath::ROOT.child("a");
        let found = files.state(&path).unwrap();
        let bytes = KeptBytes { content: "a".into(), offset: u64::MAX, length: u64::MAX };
        let append = Edit::new(&path, found.clone(), Action::Append(bytes.clone()));
        let cut = Edit::new(&path, found, Action::Cut { at: 1, bytes, modified: 0 });

        files.play(&append, &store).unwrap();
        files.play(&append, &store).unwrap();

        assert_eq!(append.leaves().size, u64::MAX);
        assert_eq!(files.metadata(&path).unwrap().size, u64::MAX);
        assert!(files.open(&path).unwrap().read_at(4, 1).is_err());
        assert_eq!(files.play(&cut, &store), Ok(()));
    }
}
