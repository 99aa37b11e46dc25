//! Saved programs: immutable versions by digest, a list of them by name, and a track record.

use super::home::Home;
use crate::rules::digest::Digest;
use crate::rules::entry::is_plain_name;
use crate::rules::error::{Error, ErrorKind, Result};
use crate::rules::outcome::{Outcome, Spend, Stop};
use crate::rules::program::Program;
use crate::system::disk;
use crate::system::disk::Durability;
use serde::{Deserialize, Serialize};
use std::io::Write;
use std::path::{Path, PathBuf};

/// One saved version of a program.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Version {
    /// Its number, from 1.
    pub version: usize,
    /// The digest of its bytes.
    pub digest: Digest,
    /// Why it was saved.
    pub why: String,
    /// When, as RFC 3339.
    pub saved: String,
}

/// How a saved program's runs have gone, over all its versions.
#[derive(Debug, Clone, Copy, Default, Serialize)]
#[non_exhaustive]
pub struct TrackRecord {
    /// Runs that ended.
    pub runs: u64,
    /// Those that got the job done.
    pub done: u64,
    /// Those that the generalist took.
    pub long_way: u64,
    /// Those that were held.
    pub held: u64,
    /// What they all used.
    pub spend: Spend,
}

#[derive(Serialize, Deserialize)]
struct RunLine {
    stop: Stop,
    long_way: bool,
    spend: Spend,
}

/// A name and its versions.
#[derive(Clone, Serialize, Deserialize)]
pub struct Saved {
    pub name: String,
    /// Drawn when the name is first saved, so that a name used again inherits nothing.
    pub lineage: String,
    pub versions: Vec<Version>,
}

impl Saved {
    pub fn holds(&self, digest: Digest) -> bool {
        self.versions.iter().any(|version| version.digest == digest)
    }
}

pub struct Programs(PathBuf);

/// Reads a stored program, and refuses it if it is not the one that was stored.
pub fn read_stored(path: &Path, name: &str, digest: Digest) -> Result<Program> {
    let bytes = disk::read_up_to(path, Program::LARGEST)?;
    if Digest::of(&bytes) != digest {
        return Err(disk::damaged(path, "its bytes are not the ones that were stored")
            .with_help("save the program again"));
    }
    Program::from_bytes(name, bytes)
}

impl Programs {
    pub fn of(home: &Home) -> Self {
        Self(home.data.join("programs"))
    }

    pub fn folder(&self, name: &str) -> PathBuf {
        self.0.join(name.to_lowercase())
    }

    /// The file that lists a name's versions.
    pub fn index(&self, name: &str) -> PathBuf {
        self.folder(name).join("versions.json")
    }

    pub fn find(&self, name: &str) -> Result<Option<Saved>> {
        if is_plain_name(name) { disk::load(&self.index(name)) } else { Ok(None) }
    }

    /// The saved program that these very bytes are a version of.
    pub fn owner_of(&self, program: &Program) -> Result<Option<Saved>> {
        Ok(self.find(program.name())?.filter(|saved| saved.holds(program.digest())))
    }

    pub fn names(&self) -> Result<Vec<String>> {
        disk::names_in(&self.0)
    }

    pub fn read(&self, saved: &Saved, version: &Version) -> Result<Program> {
        read_stored(
            &self.folder(&saved.name).join(version.digest.hex()),
            &saved.name,
            version.digest,
        )
    }

    /// Adds a version, unless it is the latest already. Says whether it added one.
    pub fn save(&self, program: &Program, why: &str) -> Result<(Version, bool)> {
        let name = program.name().to_lowercase();
        if !is_plain_name(&name) {
            return Err(Error::invalid(format!("`{name}` cannot name a saved program"))
                .with_help("give the manifest a name of letters, digits, `-` and `_`"));
        }
        let _held = disk::lock_folder(&self.0)?;
        let folder = self.folder(&name);
        let lineage = hex::encode(crate::system::random::random_bytes::<16>());
        let mut saved = self.find(&name)?.unwrap_or(Saved { name, lineage, versions: Vec::new() });
        let version = Version {
            version: saved.versions.len() + 1,
            digest: program.digest(),
            why: why.trim().to_owned(),
            saved: disk::now(),
        };
        if self.read(&saved, &version).is_err() {
            disk::replace(&folder.join(version.digest.hex()), program.bytes(), Durability::Synced)?;
        }
        if let Some(latest) = saved.versions.last().filter(|latest| latest.digest == version.digest)
        {
            return Ok((latest.clone(), false));
        }
        saved.versions.push(version.clone());
        disk::store(&self.index(&saved.name), &saved)?;
        Ok((version, true))
    }

    pub fn remove(&self, name: &str) -> Result<()> {
        let _held = disk::lock_folder(&self.0)?;
        let folder = self.folder(name);
        if !is_plain_name(name) || !folder.exists() {
            return Err(Error::new(
                ErrorKind::NotFound,
                format!("no saved program is called `{name}`"),
            )
            .with_help("`subharness list` shows them"));
        }
        // One rename, so that a crash leaves all of it or none.
        let aside = self
            .0
            .join(format!(".removed-{}", hex::encode(crate::system::random::random_bytes::<8>())));
        std::fs::rename(&folder, &aside)
            .and_then(|()| std::fs::remove_dir_all(&aside))
            .map_err(Error::io("remove", &folder))
    }

    /// Adds a run to the track record, which outlives pruned tasks.
    pub fn count_run(&self, name: &str, outcome: &Outcome) -> std::io::Result<()> {
        let line = disk::encode(&RunLine {
            stop: outcome.stop,
            long_way: outcome.fell_back.is_some(),
            spend: outcome.spend,
        });
        disk::private()
            .append(true)
            .create(true)
            .open(self.folder(name).join("runs.jsonl"))?
            .write_all(&line)
    }

    pub fn track_record(&self, name: &str) -> TrackRecord {
        let text = std::fs::read(self.folder(name).join("runs.jsonl")).unwrap_or_default();
        let mut record = TrackRecord::default();
        for run in text
            .split(|byte| *byte == b'\n')
            .filter_map(|line| serde_json::from_slice::<RunLine>(line).ok())
        {
            record.runs += 1;
            record.done += u64::from(run.stop == Stop::Done);
            record.long_way += u64::from(run.long_way);
            record.held += u64::from(run.stop == Stop::Held);
            record.spend += run.spend;
        }
        record
    }
}
