//! A script's packages, which are a part of the program, and so need no entry.

use super::workspace::Tree;
use crate::rules::error::{Error, Result};
use std::path::Path;

/// The folder that they are unpacked in. Only the file calls can look inside it.
#[derive(Clone)]
pub struct Packages(pub(super) Tree);

impl Packages {
    pub fn open(folder: &Path) -> Result<Self> {
        Tree::open_root(folder).map(Self).map_err(Error::io("open", folder))
    }
}
