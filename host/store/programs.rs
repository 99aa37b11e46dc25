//! Saved programs: immutable versions by digest, and a list of them by name.

use super::home::Home;
use crate::rules::digest::Digest;
use crate::rules::entry::is_plain_name;
use crate::rules::error::{Error, ErrorKind, Result};
use crate::rules::program::Program;
use crate::system::disk::{self, Durability};
use crate::system::random::random_bytes;
use serde::{Deserialize, Serialize};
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
    /// What has been decided about it.
    #[serde(default)]
    pub standing: Standing,
}

/// What has been decided about a version.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Standing {
    /// A person saved it, or has approved it.
    #[default]
    Saved,
    /// It was saved on someone else's word, and waits for a person.
    Proposed,
    /// A person set it aside while it waited.
    Rejected,
    /// A person went back from it to the version approved before.
    RolledBack,
}

impl Standing {
    pub(crate) fn is_set_aside(self) -> bool {
        matches!(self, Self::Rejected | Self::RolledBack)
    }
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

    /// Whether a person saved or approved these bytes, and has not set them aside.
    pub fn stands_by(&self, digest: Digest) -> bool {
        self.versions.iter().any(|one| one.digest == digest && one.standing == Standing::Saved)
    }

    /// The newest version that is not set aside.
    pub fn latest(&self) -> Result<&Version> {
        self.versions.iter().rfind(|version| !version.standing.is_set_aside()).ok_or_else(|| {
            let name = &self.name;
            let help = format!("save another, or name one, as in {name}@{}", self.versions.len());
            Error::new(ErrorKind::NotFound, format!("every version of {name} is set aside"))
                .with_help(help)
        })
    }

    pub fn numbered(&self, number: usize) -> Result<&Version> {
        self.versions.iter().find(|version| version.version == number).ok_or_else(|| {
            Error::new(ErrorKind::NotFound, format!("{} has no version {number}", self.name))
                .with_help(format!("its versions are 1 to {}", self.versions.len()))
        })
    }
}

pub fn not_saved(name: &str) -> Error {
    let message = format!("no saved program is called `{name}`");
    Error::new(ErrorKind::NotFound, message).with_help("`subharness list` shows them")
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

    /// The signed statement that came with a repair.
    pub fn repair_file(&self, name: &str, digest: Digest) -> PathBuf {
        self.folder(name).join(digest.hex() + ".repair.json")
    }

    pub fn find(&self, name: &str) -> Result<Option<Saved>> {
        // Any other name could be a path that leads out of the folder.
        if !is_plain_name(name) {
            return Ok(None);
        }
        let path = self.index(name);
        let Some(saved) = disk::load::<Saved>(&path)? else { return Ok(None) };
        // A version's number is used as its place in the list.
        for (place, version) in saved.versions.iter().enumerate() {
            if version.version != place + 1 {
                return Err(disk::damaged(&path, "its versions are not numbered in order from 1"));
            }
        }
        Ok(Some(saved))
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
    pub fn save(
        &self,
        program: &Program,
        why: &str,
        standing: Standing,
    ) -> Result<(Version, bool)> {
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
            standing,
        };
        // This comes before the check for a repeat, so that saving again repairs a damaged file.
        if self.read(&saved, &version).is_err() {
            disk::replace(&file, program.bytes(), Durability::Synced)?;
        }
        if let Ok(latest) = saved.latest()
            && latest.digest == version.digest
        {
            return Ok((latest.clone(), false));
        }
        saved.versions.push(version.clone());
        disk::store(&self.index(&saved.name), &saved)?;
        Ok((version, true))
    }

    /// Gives the versions as they then are.
    pub fn change_standing(
        &self,
        name: &str,
        standing: Standing,
        is_meant: impl Fn(&Version) -> bool,
    ) -> Result<Saved> {
        let _lock = disk::lock_folder(&self.root)?;
        let mut saved = self.find(name)?.ok_or_else(|| not_saved(name))?;
        let mut is_changed = false;
        for version in &mut saved.versions {
            if is_meant(version) && version.standing != standing {
                version.standing = standing;
                is_changed = true;
            }
        }
        if is_changed {
            disk::store(&self.index(name), &saved)?;
        }
        Ok(saved)
    }

    pub fn remove(&self, name: &str) -> Result<()> {
        let _lock = disk::lock_folder(&self.root)?;
        let folder = self.folder(name);
        if !is_plain_name(name) || !folder.exists() {
            return Err(not_saved(name));
        }
        // It is renamed first, so that a crash leaves all of it or none.
        let aside = self.root.join(format!(".removed-{}", hex::encode(random_bytes::<8>())));
        std::fs::rename(&folder, &aside).map_err(Error::io("remove", &folder))?;
        std::fs::remove_dir_all(&aside).map_err(Error::io("remove", &folder))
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
            let (version, is_new) = programs.save(&program(source), "", Standing::Saved).unwrap();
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
        let (version, _) = programs.save(&program("one"), "", Standing::Saved).unwrap();
        let saved = programs.find("JOB").unwrap().unwrap();

        std::fs::write(programs.program_file("job", version.digest), program("two").bytes())
            .unwrap();
        let error = programs.read(&saved, &version).unwrap_err();
        assert!(error.message().ends_with("its bytes are not the ones that were stored"));

        programs.save(&program("one"), "", Standing::Saved).unwrap();
        assert_eq!(programs.read(&saved, &version).unwrap().digest(), version.digest);
    }

    #[test]
    fn a_name_that_is_a_path_finds_and_removes_nothing() {
        let home = tempfile::tempdir().unwrap();
        let programs = Programs::of(&Home::at(&home));
        programs.save(&program("one"), "", Standing::Saved).unwrap();

        assert!(programs.find("../programs/job").unwrap().is_none());
        assert_eq!(programs.remove("../programs/job").unwrap_err().kind(), ErrorKind::NotFound);
        assert!(programs.find("job").unwrap().is_some());
    }

    #[test]
    fn a_name_that_is_used_again_inherits_nothing() {
        let home = tempfile::tempdir().unwrap();
        let programs = Programs::of(&Home::at(&home));
        programs.save(&program("one"), "", Standing::Saved).unwrap();
        let lineage = programs.find("job").unwrap().unwrap().lineage;
        let runs = programs.folder("job").join("runs.jsonl");
        std::fs::write(&runs, "").unwrap();

        programs.remove("job").unwrap();
        programs.save(&program("one"), "", Standing::Saved).unwrap();

        assert_ne!(programs.find("job").unwrap().unwrap().lineage, lineage);
        assert!(!runs.exists());
    }

    #[test]
    fn a_list_whose_versions_are_misnumbered_is_damaged() {
        let home = tempfile::tempdir().unwrap();
        let programs = Programs::of(&Home::at(&home));
        programs.save(&program("one"), "", Standing::Saved).unwrap();
        let mut saved = programs.find("job").unwrap().unwrap();

        for number in [0, 2] {
            saved.versions[0].version = number;
            disk::store(&programs.index("job"), &saved).unwrap();

            let error = programs.find("job").err().unwrap();
            assert!(error.message().contains("is damaged"), "{error}");
        }
    }
}
