//! Where each pulled program came from, and who signed it.

use super::home::Home;
use super::keys::Signed;
use crate::rules::digest::Digest;
use crate::rules::error::Result;
use crate::system::disk;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

#[derive(Serialize, Deserialize)]
pub struct Origin {
    /// The reference, pinned by its manifest's digest.
    pub reference: String,
    pub signed: Option<Signed>,
}

impl Origin {
    fn path(home: &Home, program: Digest) -> PathBuf {
        home.data.join("origins").join(program.hex() + ".json")
    }

    pub fn of(home: &Home, program: Digest) -> Result<Option<Self>> {
        disk::load(&Self::path(home, program))
    }

    pub fn keep(&self, home: &Home, program: Digest) -> Result<()> {
        disk::store(&Self::path(home, program), self)
    }
}
