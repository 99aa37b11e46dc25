//! The notes of one saved program.

use crate::gate::fault::Fault;
use crate::system::disk;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::PathBuf;

const LARGEST: usize = 1 << 20;

#[derive(Default, Serialize, Deserialize)]
struct File {
    notes: BTreeMap<String, String>,
}

/// The saved program's folder, if the program is a saved one.
pub struct Notes(pub Option<PathBuf>);

impl Notes {
    fn folder(&self) -> Result<&PathBuf, Fault> {
        let folder = self.0.as_ref().filter(|folder| folder.exists());
        folder.ok_or_else(|| {
            Fault::Failed("only a saved program keeps notes; save it with `subharness save`".into())
        })
    }

    pub fn all(&self) -> Result<BTreeMap<String, String>, Fault> {
        Ok(disk::load::<File>(&self.folder()?.join("notes.json"))?.unwrap_or_default().notes)
    }

    pub fn set(&self, key: &str, note: Option<&str>) -> Result<(), Fault> {
        let _held = disk::lock_folder(self.folder()?)?;
        let mut notes = self.all()?;
        match note {
            Some(note) => notes.insert(key.to_owned(), note.to_owned()),
            None => notes.remove(key),
        };
        if notes.iter().map(|(key, note)| key.len() + note.len() + 8).sum::<usize>() > LARGEST {
            return Err(Fault::Failed("notes are limited to 1MiB in all".into()));
        }
        Ok(disk::store(&self.folder()?.join("notes.json"), &File { notes })?)
    }
}
