//! Where a program's evidence is: the list of its cases, and each record and file under its digest.

use super::case::Case;
use super::index::{Evidence, KeptCase, Label};
use crate::rules::digest::Digest;
use crate::rules::error::{Error, ErrorKind, Result};
use crate::rules::text::shorten;
use crate::store::home::Home;
use crate::store::programs::Programs;
use crate::system::disk::{self, Durability, Lock};
use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

const INDEX: &str = "cases.json";
/// The least that a file takes on most disks.
const BLOCK: u64 = 4096;
const LONGEST_SHOWN: usize = 100;

/// The contents of one case, on their way in.
#[derive(Default)]
pub struct Blobs {
    by_digest: BTreeMap<Digest, Vec<u8>>,
    size: u64,
}

impl Blobs {
    pub fn check_room_for(&self, size: u64) -> Result<()> {
        if self.size.saturating_add(size) > Evidence::LARGEST_CASE {
            return Err(Error::invalid("what it read and wrote is over the limit of 16MiB"));
        }
        Ok(())
    }

    pub fn get(&self, digest: Digest) -> &[u8] {
        self.by_digest.get(&digest).map_or(&[], Vec::as_slice)
    }

    pub fn add(&mut self, bytes: Vec<u8>) -> Result<Digest> {
        let digest = Digest::of(&bytes);
        if !self.by_digest.contains_key(&digest) {
            let size = (bytes.len() as u64).max(1).next_multiple_of(BLOCK);
            self.check_room_for(size)?;
            self.size += size;
            self.by_digest.insert(digest, bytes);
        }
        Ok(digest)
    }
}

pub struct EvidenceFolder {
    name: String,
    folder: PathBuf,
}

impl EvidenceFolder {
    /// `name` is that of a saved program.
    pub fn of(home: &Home, name: &str) -> Self {
        Self { name: name.to_lowercase(), folder: Programs::of(home).folder(name).join("evidence") }
    }

    /// Keeps the cases as they are while it is held.
    pub fn lock(&self) -> Result<Lock> {
        disk::lock_folder(&self.folder)
    }

    pub fn read(&self) -> Result<Evidence> {
        let help = format!("`subharness evidence {} --clear` starts it anew", self.name);
        match disk::load(&self.folder.join(INDEX)) {
            Err(error) if error.message().contains("is damaged") => Err(error.with_help(help)),
            loaded => Ok(loaded?.unwrap_or_default()),
        }
    }

    pub fn content(&self, digest: Digest) -> Result<Vec<u8>> {
        let path = self.folder.join(digest.hex());
        let bytes = disk::read_up_to(&path, Evidence::LARGEST_CASE as usize)?;
        if Digest::of(&bytes) != digest {
            return Err(disk::damaged(&path, "its bytes are not the ones that were stored"));
        }
        Ok(bytes)
    }

    pub fn case(&self, kept: &KeptCase) -> Result<Case> {
        disk::decode(&self.folder.join(kept.record.hex()), &self.content(kept.record)?)
    }

    /// `kept` gets its record and its size here. Nothing is synced, since a later run can be kept
    /// in its place.
    pub fn add(&self, mut kept: KeptCase, case: &Case, mut blobs: Blobs) -> Result<()> {
        kept.expects = case.output.as_ref().map(|output| shorten(output, LONGEST_SHOWN).into());
        kept.record = blobs.add(disk::encode(case))?;
        kept.size = blobs.size;
        let _lock = self.lock()?;
        let mut evidence = self.read()?;
        if evidence.is_off || evidence.knows(kept.given, kept.digest, case.output.is_some()) {
            return Ok(());
        }
        for (digest, bytes) in &blobs.by_digest {
            let path = self.folder.join(digest.hex());
            // A power cut can leave an unsynced file short.
            if !path.metadata().is_ok_and(|file| file.len() == bytes.len() as u64) {
                disk::replace(&path, bytes, Durability::Unsynced)?;
            }
        }
        let count = evidence.cases.len();
        evidence.add(kept);
        evidence.not_kept = None;
        disk::replace(&self.folder.join(INDEX), &disk::encode(&evidence), Durability::Unsynced)?;
        if evidence.cases.len() <= count {
            self.remove_unused(&evidence)?;
        }
        Ok(())
    }

    pub fn note_not_kept(&self, why: String) -> Result<()> {
        let _lock = self.lock()?;
        let evidence = Evidence { not_kept: Some(why), ..self.read()? };
        disk::replace(&self.folder.join(INDEX), &disk::encode(&evidence), Durability::Unsynced)
    }

    fn remove_unused(&self, evidence: &Evidence) -> Result<()> {
        let mut used = HashSet::from([INDEX.to_owned()]);
        for kept in &evidence.cases {
            used.insert(kept.record.hex());
            if let Ok(case) = self.case(kept) {
                used.extend(case.contents().iter().map(Digest::hex));
            }
        }
        for name in disk::names_in(&self.folder)? {
            if !used.contains(&name) {
                let path = self.folder.join(name);
                std::fs::remove_file(&path).map_err(Error::io("remove", &path))?;
            }
        }
        Ok(())
    }

    /// Stores a person's change.
    fn store(&self, evidence: Evidence) -> Result<Evidence> {
        disk::store(&self.folder.join(INDEX), &evidence)?;
        self.remove_unused(&evidence)?;
        Ok(evidence)
    }

    /// The place of the case with this id, with an id that only it begins or ends with, or `last`.
    pub fn position(&self, evidence: &Evidence, wanted: &str) -> Result<usize> {
        let wanted = wanted.trim().to_lowercase();
        let mut positions = Vec::new();
        for (position, KeptCase { case, .. }) in evidence.cases.iter().enumerate() {
            let is_named = case.starts_with(&wanted) || case.ends_with(&wanted);
            let is_last = wanted == "last" && position + 1 == evidence.cases.len();
            if is_last || (is_named && !wanted.is_empty()) {
                positions.push(position);
            }
        }
        let problem = match positions[..] {
            [position] => return Ok(position),
            [] => "no case",
            _ => "more than one case",
        };
        let name = &self.name;
        Err(Error::new(ErrorKind::NotFound, format!("{problem} of {name} matches `{wanted}`"))
            .with_help(format!("`subharness evidence {name}` lists them")))
    }

    pub fn drop_case(&self, wanted: &str) -> Result<Evidence> {
        let _lock = self.lock()?;
        let mut evidence = self.read()?;
        evidence.cases.remove(self.position(&evidence, wanted)?);
        self.store(evidence)
    }

    /// `output` is JSON text.
    pub fn correct(&self, wanted: &str, output: String) -> Result<Evidence> {
        let _lock = self.lock()?;
        let mut evidence = self.read()?;
        let position = self.position(&evidence, wanted)?;
        let kept = &mut evidence.cases[position];
        let mut case = self.case(kept)?;
        let size_before = disk::encode(&case).len() as u64;
        kept.expects = Some(shorten(&output, LONGEST_SHOWN).into());
        // It is now the person's case, and they say nothing of what the files should hold.
        case.has_all_changes = false;
        case.output = Some(output);
        let record = disk::encode(&case);
        let growth = (record.len() as u64).saturating_sub(size_before).next_multiple_of(BLOCK);
        kept.size = kept.size.saturating_add(growth);
        Blobs::default().check_room_for(kept.size)?;
        kept.labelled_by = Some(Label::Person);
        kept.record = Digest::of(&record);
        disk::replace(&self.folder.join(kept.record.hex()), &record, Durability::Synced)?;
        self.store(evidence)
    }

    /// Drops every case, also where the list of them is damaged.
    pub fn clear(&self) -> Result<Evidence> {
        let _lock = self.lock()?;
        let is_off = self.read().is_ok_and(|evidence| evidence.is_off);
        self.store(Evidence { is_off, ..Evidence::default() })
    }

    /// The cases that are there stay.
    pub fn switch(&self, is_on: bool) -> Result<Evidence> {
        let _lock = self.lock()?;
        self.store(Evidence { is_off: !is_on, ..self.read()? })
    }
}
