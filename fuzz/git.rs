//! The files of a git repository that the host reads itself.

use crate::capabilities::process::Repository;
use crate::capabilities::process::git::index_file::IndexFile;
use crate::input::texts;
use crate::rules::path::{LONGEST, WorkPath};
use crate::{FOLDER, write_file};
use std::path::PathBuf;

const ASSUME_UNCHANGED: u8 = 0x80;
const LONGEST_CHECKSUM: usize = 32;

/// The copy of an index differs only by one flag in each chosen entry, and by its checksum.
pub fn index(data: &[u8]) {
    let Some(index) = IndexFile::parse(data.to_vec()) else { return };
    let mut chosen: usize = 0;
    let copy: Option<Vec<u8>> = index.assuming_unchanged(|tracked| {
        assert!(tracked.path.len() <= LONGEST);
        let is_chosen: bool = !tracked.has_content(b"");
        chosen += usize::from(is_chosen);
        is_chosen
    });
    let Some(copy) = copy else { return assert_eq!(chosen, 0) };
    assert_eq!(copy.len(), data.len());
    let mut flagged: usize = 0;
    for at in 0..data.len() {
        let is_checksum: bool = copy[at] == 0 && at + LONGEST_CHECKSUM >= data.len();
        if copy[at] != data[at] && !is_checksum {
            assert_eq!(copy[at], data[at] | ASSUME_UNCHANGED);
            flagged += 1;
        }
    }
    assert!(flagged <= chosen);
}

/// The input is a `.git` file, a linked worktree's `gitdir` and a submodule's `config`. Whatever
/// they say, no folder is opened to git but the two that may name the work tree in return.
pub fn pointers(data: &[u8]) {
    let [dot_git, gitdir, config] = texts(data);
    // The rest of the machine is not the target's to read.
    if WorkPath::ROOT.child("work").walk(dot_git.trim_start_matches("gitdir:").trim()).is_none() {
        return;
    }
    let top: PathBuf = FOLDER.canonicalize().expect("a folder").join("repositories");
    let shared: PathBuf = top.join("main/.git");
    let submodule: PathBuf = shared.join("modules/work");
    write_file(&top.join("work/.git"), dot_git).expect("room");
    write_file(&shared.join("objects/a"), "").expect("room");
    write_file(&shared.join("worktrees/work/gitdir"), gitdir).expect("room");
    write_file(&submodule.join("config"), config).expect("room");

    let Some(repository) = Repository::of(&top.join("work")) else { return };
    for folder in &repository.outside {
        assert!(*folder == shared || *folder == submodule, "{folder:?}");
    }
}
