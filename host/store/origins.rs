//! Where each pulled program came from, and who signed it.

use super::home::Home;
use crate::rules::digest::Digest;
use crate::rules::error::Result;
use crate::system::disk;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// A publisher's public key and its signature of a program's digest, both in Base64.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Signed {
    pub key: String,
    pub signature: String,
}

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
