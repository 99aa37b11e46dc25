//! The toolchains that turn source into components, and the files that they are given.

pub mod javascript;
pub mod python;
pub mod runtime;
pub mod rust;
pub mod sdk;

use crate::rules::error::{Error, ErrorKind, Result};
use crate::rules::text::shorten_middle;
use crate::store::home::Home;
use crate::system::disk;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use tokio::process::Command;

/// One build's private folder, and who is told how it goes.
pub struct Workshop<'a> {
    home: &'a Home,
    folder: tempfile::TempDir,
    pub tell: &'a (dyn Fn(&str) + Send + Sync),
}

/// What a component is made from.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    /// The SDK alone, as the shared runtime for scripts.
    Runtime,
    Project(&'a Path),
}

impl<'a> Workshop<'a> {
    pub fn new(home: &'a Home, tell: &'a (dyn Fn(&str) + Send + Sync)) -> Result<Self> {
        // No guest reaches the cache, so none can swap what is being built.
        disk::make_folder(&home.cache)?;
        let folder = tempfile::Builder::new().prefix(".build-").tempdir_in(&home.cache);
        Ok(Self { home, tell, folder: folder.map_err(Error::io("write in", &home.cache))? })
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Writes `wit/`, with a world `program` that imports these interfaces of the host.
    fn write_world(&self, source: Source<'_>, interfaces: &[&str]) -> Result<()> {
        let export = if matches!(source, Source::Runtime) { "script" } else { "job" };
        let line = |verb: &str, name: &str| format!("    {verb} subharness:host/{name}@1.0.0;\n");
        let imports: String = interfaces.iter().map(|name| line("import", name)).collect();
        let world = format!(
            "package subharness:built;\nworld program {{\n{imports}{}}}\n",
            line("export", export)
        );
        sdk::write(&self.path("wit"), &[("world.wit", &world)])?;
        sdk::write(&self.path("wit/deps/host"), sdk::WIT)
    }

    /// The folder that holds these pinned tools, which `install` fills once.
    async fn tools(
        &self,
        pins: &[&str],
        install: impl AsyncFnOnce(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        let all = runtime::folder(self.home);
        let folder =
            all.join(format!("tools-{}", &blake3::hash(pins.join(" ").as_bytes()).to_hex()[..16]));
        if !folder.is_dir() {
            (self.tell)(&format!("downloading {}", pins[0]));
            disk::make_folder(&all)?;
            let draft = tempfile::Builder::new()
                .prefix(".tools-")
                .tempdir_in(&all)
                .map_err(Error::io("write in", &all))?;
            install(draft.path()).await?;
            // Another process may have finished first.
            std::fs::rename(draft.path(), &folder)
                .or_else(|why| if folder.is_dir() { Ok(()) } else { Err(why) })
                .map_err(Error::io("make", &folder))?;
        }
        Ok(folder)
    }
}

/// A tool that must be installed, and the command that installs it.
struct Tool {
    name: &'static str,
    debian: &'static str,
    macos: &'static str,
}

impl Tool {
    fn missing(&self) -> Error {
        let command = if cfg!(target_os = "macos") { self.macos } else { self.debian };
        Error::new(ErrorKind::NotSetUp, format!("{} is not installed", self.name))
            .with_help(format!("install it, and try again:\n  {command}"))
    }

    /// Runs a command that needs this tool, and gives what it printed.
    async fn run(&self, doing: &str, command: &mut Command) -> Result<String> {
        let output = command.stdin(Stdio::null()).kill_on_drop(true).output().await;
        let output = output.map_err(|why| match why.kind() {
            std::io::ErrorKind::NotFound => self.missing(),
            _ => Error::io("run", Path::new(self.name))(why),
        })?;
        if output.status.success() {
            return Ok(String::from_utf8_lossy(&output.stdout).into());
        }
        let said = String::from_utf8_lossy(if output.stderr.is_empty() {
            &output.stdout
        } else {
            &output.stderr
        });
        Err(Error::invalid(format!("{doing} did not work:\n{}", shorten_middle(said.trim(), 8000)))
            .with_help("put right what it reports, and try again"))
    }
}
