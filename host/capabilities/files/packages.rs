//! A script's packages, which are a part of the program, and so need no entry.

use super::workspace::Tree;
use crate::rules::error::{Error, Result};
use std::path::{Path, PathBuf};

/// The folder that they are unpacked in. A guest looks inside it only by the file calls.
#[derive(Clone)]
pub struct Packages {
    pub(super) tree: Tree,
    pub folder: PathBuf,
}

impl Packages {
    pub fn open(folder: &Path) -> Result<Self> {
        let tree = Tree::open_root(folder).map_err(Error::io("open", folder))?;
        Ok(Self { tree, folder: folder.to_owned() })
    }
}
