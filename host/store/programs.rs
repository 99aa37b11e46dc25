//! Saved programs: immutable versions by digest, a list of them by name, and a track record.

use super::home::Home;
use crate::rules::digest::Digest;
use crate::rules::entry::is_plain_name;
use crate::rules::error::{Error, ErrorKind, Result};
use crate::rules::outcome::{Outcome, Spend, Stop};
use crate::rules::program::Program;
use crate::system::disk::{self, Durability};
use crate::system::random::random_bytes;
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
    /// The file that a main script was saved from, which stays its `__file__`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<String>,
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

/// One line of `runs.jsonl`.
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
    fn new(name: String) -> Self {
        Self { name, lineage: hex::encode(random_bytes::<16>()), versions: Vec::new() }
    }

    pub fn holds(&self, digest: Digest) -> bool {
        self.versions.iter().any(|version| version.digest == digest)
    }
}

/// Reads a stored program, and refuses it if it is not the one that was stored.
pub fn read_stored(path: &Path, name: &str, digest: Digest) -> Result<Program> {
    let bytes = disk::read_up_to(path, Program::LARGEST)?;
    if Digest::of(&bytes) != digest {
        return Err(disk::damaged(path, "its bytes are not the ones that were stored")
            .with_help("save the program again"));
    }
    Program::from_bytes(name, bytes)
}

/// The saved programs of one home, each in a folder of its name.
pub struct Programs {
    root: PathBuf,
}

impl Programs {
    pub fn of(home: &Home) -> Self {
        Self { root: home.data.join("programs") }
    }

    pub fn folder(&self, name: &str) -> PathBuf {
        self.root.join(name.to_lowercase())
    }

    /// The file that lists a name's versions.
    pub fn index(&self, name: &str) -> PathBuf {
        self.folder(name).join("versions.json")
    }

    fn program_file(&self, name: &str, digest: Digest) -> PathBuf {
        self.folder(name).join(digest.hex())
    }

    fn runs_file(&self, name: &str) -> PathBuf {
        self.folder(name).join("runs.jsonl")
    }

    pub fn find(&self, name: &str) -> Result<Option<Saved>> {
        // Any other name could be a path that leads out of the folder.
        if !is_plain_name(name) {
            return Ok(None);
        }
        disk::load(&self.index(name))
    }

    /// The saved program that these very bytes are a version of.
    pub fn owner_of(&self, program: &Program) -> Result<Option<Saved>> {
        Ok(self.find(program.name())?.filter(|saved| saved.holds(program.digest())))
    }

    pub fn names(&self) -> Result<Vec<String>> {
        disk::names_in(&self.root)
    }

    pub fn read(&self, saved: &Saved, version: &Version) -> Result<Program> {
        let file = self.program_file(&saved.name, version.digest);
        let program = read_stored(&file, &saved.name, version.digest)?;
        match &version.origin {
            Some(origin) => Ok(program.found_at(Path::new(origin))),
            None => Ok(program),
        }
    }

    /// Adds a version, unless it is the latest already. Says whether it added one.
    pub fn save(&self, program: &Program, why: &str) -> Result<(Version, bool)> {
        let name = program.name().to_lowercase();
        if !is_plain_name(&name) {
            return Err(Error::invalid(format!("`{name}` cannot name a saved program"))
                .with_help("give the manifest a name of letters, digits, `-` and `_`"));
        }
        let _lock = disk::lock_folder(&self.root)?;
        let file = self.program_file(&name, program.digest());
        let mut saved = self.find(&name)?.unwrap_or_else(|| Saved::new(name));
        let origin = if program.is_main() || program.is_native() { program.origin() } else { None };
        let version = Version {
            version: saved.versions.len() + 1,
            digest: program.digest(),
            why: why.trim().to_owned(),
            saved: disk::now(),
            origin: origin.and_then(Path::to_str).map(str::to_owned),
        };
        // This comes before the check for a repeat, so that saving again repairs a damaged file.
        if self.read(&saved, &version).is_err() {
            disk::replace(&file, program.bytes(), Durability::Synced)?;
        }
        if let Some(latest) = saved.versions.last()
            && latest.digest == version.digest
        {
            return Ok((latest.clone(), false));
        }
        saved.versions.push(version.clone());
        disk::store(&self.index(&saved.name), &saved)?;
        Ok((version, true))
    }

    pub fn remove(&self, name: &str) -> Result<()> {
        let _lock = disk::lock_folder(&self.root)?;
        let folder = self.folder(name);
        if !is_plain_name(name) || !folder.exists() {
            let message = format!("no saved program is called `{name}`");
            return Err(
                Error::new(ErrorKind::NotFound, message).with_help("`subharness list` shows them")
            );
        }
        // It is renamed first, so that a crash leaves all of it or none.
        let aside = self.root.join(format!(".removed-{}", hex::encode(random_bytes::<8>())));
        std::fs::rename(&folder, &aside).map_err(Error::io("remove", &folder))?;
        std::fs::remove_dir_all(&aside).map_err(Error::io("remove", &folder))
    }

    /// Adds a run to the track record, which outlives pruned tasks.
    pub fn count_run(&self, name: &str, outcome: &Outcome) -> std::io::Result<()> {
        let line = disk::encode(&RunLine {
            stop: outcome.stop,
            long_way: outcome.fell_back.is_some(),
            spend: outcome.spend,
        });
        let mut file = disk::private().append(true).create(true).open(self.runs_file(name))?;
        file.write_all(&line)
    }

    /// A line that cannot be read, such as one that a crash cut short, is not counted.
    pub fn track_record(&self, name: &str) -> TrackRecord {
        let lines = std::fs::read(self.runs_file(name)).unwrap_or_default();
        let mut record = TrackRecord::default();
        for line in lines.split(|byte| *byte == b'\n') {
            let Ok(run) = serde_json::from_slice::<RunLine>(line) else { continue };
            record.runs += 1;
            record.done += u64::from(run.stop == Stop::Done);
            record.long_way += u64::from(run.long_way);
            record.held += u64::from(run.stop == Stop::Held);
            record.spend += run.spend;
        }
        record
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn program(source: &'static str) -> Program {
        Program::from_bytes("job.py", source.as_bytes()).unwrap()
    }

    #[test]
    fn only_a_change_from_the_latest_version_adds_one() {
        let home = tempfile::tempdir().unwrap();
        let programs = Programs::of(&Home::at(&home));
        let save = |source: &'static str| {
            let (version, is_new) = programs.save(&program(source), "").unwrap();
            (version.version, is_new)
        };

        assert_eq!(save("one"), (1, true));
        assert_eq!(save("one"), (1, false));
        assert_eq!(save("two"), (2, true));
        assert_eq!(save("one"), (3, true));
        assert!(programs.owner_of(&program("two")).unwrap().is_some());
        assert!(programs.owner_of(&program("three")).unwrap().is_none());
    }

    #[test]
    fn changed_bytes_are_refused_until_the_program_is_saved_again() {
        let home = tempfile::tempdir().unwrap();
        let programs = Programs::of(&Home::at(&home));
        let (version, _) = programs.save(&program("one"), "").unwrap();
        let saved = programs.find("JOB").unwrap().unwrap();

        std::fs::write(programs.program_file("job", version.digest), program("two").bytes())
            .unwrap();
        let error = programs.read(&saved, &version).unwrap_err();
        assert!(error.message().ends_with("its bytes are not the ones that were stored"));

        programs.save(&program("one"), "").unwrap();
        assert_eq!(programs.read(&saved, &version).unwrap().digest(), version.digest);
    }

    #[test]
    fn a_name_that_is_a_path_finds_and_removes_nothing() {
        let home = tempfile::tempdir().unwrap();
        let programs = Programs::of(&Home::at(&home));
        programs.save(&program("one"), "").unwrap();

        assert!(programs.find("../programs/job").unwrap().is_none());
        assert_eq!(programs.remove("../programs/job").unwrap_err().kind(), ErrorKind::NotFound);
        assert!(programs.find("job").unwrap().is_some());
    }

    #[test]
    fn a_name_that_is_used_again_inherits_nothing() {
        let home = tempfile::tempdir().unwrap();
        let programs = Programs::of(&Home::at(&home));
        programs.save(&program("one"), "").unwrap();
        for stop in [Stop::Done, Stop::Held, Stop::Done] {
            programs.count_run("job", &Outcome { stop, ..Outcome::default() }).unwrap();
        }
        let lineage = programs.find("job").unwrap().unwrap().lineage;
        let record = programs.track_record("job");
        assert_eq!(record.runs, 3);
        assert_eq!(record.done, 2);
        assert_eq!(record.held, 1);

        programs.remove("job").unwrap();
        programs.save(&program("one"), "").unwrap();

        assert_ne!(programs.find("job").unwrap().unwrap().lineage, lineage);
        assert_eq!(programs.track_record("job").runs, 0);
    }
}
