//! The folder that one build works in, and the pinned tools that builds share.

use super::sdk;
use crate::rules::error::{Error, Result};
use crate::store::home::Home;
use crate::system::disk;
use std::path::{Path, PathBuf};
use tempfile::TempDir;

const PREFIX: &str = ".build-";

/// What a component is made from.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    /// The SDK alone, as the shared runtime for scripts.
    Runtime,
    Project(&'a Path),
}

impl Source<'_> {
    /// The tools take hundreds of megabytes. A runtime is built once, and a project again and again.
    pub fn keeps_tools(self) -> Keep {
        match self {
            Self::Runtime => Keep::ForThisBuild,
            Self::Project(_) => Keep::InTheCache,
        }
    }
}

/// How long downloaded tools stay.
#[derive(Clone, Copy, PartialEq)]
pub enum Keep {
    ForThisBuild,
    InTheCache,
}

/// One build's private folder, and who is told how it goes. The folder is removed on drop, or
/// after a crash by the next build.
pub struct BuildFolder<'a> {
    home: &'a Home,
    folder: TempDir,
    _in_use: disk::Lock,
    tell: &'a (dyn Fn(&str) + Send + Sync),
}

impl<'a> BuildFolder<'a> {
    pub fn new(home: &'a Home, tell: &'a (dyn Fn(&str) + Send + Sync)) -> Result<Self> {
        // No guest reaches the cache, so none can swap what is being built.
        let _one_at_a_time = disk::lock_folder(&home.cache)?;
        remove_abandoned(&home.cache);
        let folder = temporary_folder(&home.cache, PREFIX)?;
        Ok(Self { home, _in_use: disk::lock_folder(folder.path())?, folder, tell })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn join(&self, name: &str) -> PathBuf {
        self.path().join(name)
    }

    pub fn tell(&self, doing: &str) {
        (self.tell)(doing);
    }

    /// Writes `wit/`, with a world `program` that imports these interfaces of the host.
    pub fn write_world(&self, source: Source<'_>, interfaces: &[&str]) -> Result<()> {
        sdk::write_file(&self.join("wit/world.wit"), &world(source, interfaces))?;
        sdk::write_files(&self.join("wit/deps/host"), sdk::WIT)
    }

    /// The folder that holds these pinned tools, which `install` fills unless they were kept.
    pub async fn pinned_tools(
        &self,
        pins: &[&str],
        keep: Keep,
        install: impl AsyncFnOnce(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        let hash = blake3::hash(pins.join(" ").as_bytes()).to_hex();
        let tools = runtimes_folder(self.home).join(format!("tools-{}", &hash[..16]));
        if tools.is_dir() {
            return Ok(tools);
        }
        self.tell(&format!("downloading {}", pins[0]));
        if keep == Keep::ForThisBuild {
            let tools = self.join("tools");
            install(&tools).await?;
            return Ok(tools);
        }
        let unfinished = temporary_folder(&runtimes_folder(self.home), ".tools-")?;
        install(unfinished.path()).await?;
        // The rename fails if another process finished first, and then its folder serves as well.
        if let Err(why) = std::fs::rename(unfinished.path(), &tools)
            && !tools.is_dir()
        {
            return Err(Error::io("make", &tools)(why));
        }
        Ok(tools)
    }
}

/// Holds the script runtimes, their pins, and the tools that were kept.
pub fn runtimes_folder(home: &Home) -> PathBuf {
    home.cache.join("runtimes")
}

fn remove_abandoned(cache: &Path) {
    for entry in cache.read_dir().into_iter().flatten().flatten() {
        if entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes())
            && std::fs::File::open(entry.path()).is_ok_and(|folder| folder.try_lock().is_ok())
        {
            let _ = std::fs::remove_dir_all(entry.path());
        }
    }
}

fn temporary_folder(parent: &Path, prefix: &str) -> Result<TempDir> {
    disk::make_folder(parent)?;
    tempfile::Builder::new()
        .prefix(prefix)
        .tempdir_in(parent)
        .map_err(Error::io("write in", parent))
}

fn world(source: Source<'_>, interfaces: &[&str]) -> String {
    let export = match source {
        Source::Runtime => "script",
        Source::Project(_) => "job",
    };
    let mut world = String::from("package subharness:built;\nworld program {\n");
    for interface in interfaces {
        world += &format!("    import subharness:host/{interface}@1.0.0;\n");
    }
    world += &format!("    export subharness:host/{export}@1.0.0;\n}}\n");
    world
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_world_imports_only_the_interfaces_that_are_given() {
        let expected = "\
package subharness:built;
world program {
    import subharness:host/model@1.0.0;
    export subharness:host/job@1.0.0;
}
";
        assert_eq!(world(Source::Project(Path::new("a")), &["model"]), expected);
        assert!(world(Source::Runtime, &[]).contains("{\n    export subharness:host/script@"));
    }

    #[tokio::test]
    async fn tools_are_kept_only_after_an_install_that_worked() {
        let temporary = tempfile::tempdir().unwrap();
        let home = Home::at(&temporary);
        let folder = BuildFolder::new(&home, &|_| {}).unwrap();
        let fails = async |_: &Path| Err(Error::invalid("no network"));
        let works = async |into: &Path| sdk::write_file(&into.join("tool"), "");
        let keep = Keep::InTheCache;

        assert!(folder.pinned_tools(&["tool@1"], keep, fails).await.is_err());
        let tools = folder.pinned_tools(&["tool@1"], keep, works).await.unwrap();

        assert!(tools.join("tool").is_file());
        assert_eq!(folder.pinned_tools(&["tool@1"], keep, fails).await.unwrap(), tools);
        assert!(folder.pinned_tools(&["tool@2"], keep, fails).await.is_err());
    }

    #[tokio::test]
    async fn a_runtimes_tools_go_with_its_build() {
        let temporary = tempfile::tempdir().unwrap();
        let home = Home::at(&temporary);
        let folder = BuildFolder::new(&home, &|_| {}).unwrap();
        let works = async |into: &Path| sdk::write_file(&into.join("tool"), "");
        let keep = Source::Runtime.keeps_tools();
        let tools = folder.pinned_tools(&["tool@1"], keep, works).await.unwrap();
        assert!(tools.join("tool").is_file());

        drop(folder);

        assert_eq!(home.cache.read_dir().unwrap().count(), 0);
    }
}
