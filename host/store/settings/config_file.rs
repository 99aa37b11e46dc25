//! The operator's `config.toml`.

use crate::rules::error::Result;
use crate::rules::path::WorkPath;
use crate::rules::{keys, text};
use crate::store::home::Home;
use crate::store::tool_servers::McpServer;
use crate::system::disk;
use serde::{Deserialize, Deserializer};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const LARGEST: usize = 1 << 20;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ConfigFile {
    pub model: Option<String>,
    pub openai_base_url: Option<String>,
    pub anthropic_base_url: Option<String>,
    pub openai_api: Option<String>,
    pub reply_tokens: Option<u32>,
    pub context_tokens: Option<u32>,
    pub reasoning_effort: Option<String>,
    pub generalist: Option<PathBuf>,
    pub script_tool: Option<bool>,
    pub ca_file: Option<PathBuf>,
    pub confinement: Option<String>,
    pub toolchains: Vec<PathBuf>,
    pub test_commands: BTreeMap<PathBuf, String>,
    pub protect: Option<Protect>,
    pub keep_days: Option<u32>,
    pub evidence: Option<bool>,
    pub notify: Option<String>,
    pub flow_steps: Option<usize>,
    pub publishers: BTreeMap<String, PathBuf>,
    pub registry: Option<String>,
    pub mcp: BTreeMap<String, McpServer>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "true, false, or a list of further paths in a workspace")]
pub enum Protect {
    Switch(bool),
    Further(Vec<WorkPath>),
}

/// A [`ConfigFile`] that was read with its keys folded.
struct Folded(ConfigFile);

impl<'de> Deserialize<'de> for Folded {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        keys::table(from, "a table of settings", |file| Ok(Self(file)))
    }
}

impl ConfigFile {
    /// Reads a home's file, and resolves each path in it. A missing file sets nothing.
    pub fn read(home: &Home) -> Result<Self> {
        let path = home.config_file();
        if !path.exists() {
            return Ok(Self::default());
        }
        let name = path.display().to_string();
        let text = text::decode(&name, &disk::read_up_to(&path, LARGEST)?)?;
        text::refuse_fence(&name, &text)?;
        let Folded(mut file) = keys::from_toml(&name, &text)?;
        file.resolve_paths(&home.config);
        Ok(file)
    }

    fn resolve_paths(&mut self, config_folder: &Path) {
        let mut paths: Vec<&mut PathBuf> = Vec::new();
        paths.extend(&mut self.generalist);
        paths.extend(&mut self.ca_file);
        paths.extend(&mut self.toolchains);
        paths.extend(self.publishers.values_mut());
        paths.extend(self.mcp.values_mut().filter_map(|server| server.dir.as_mut()));
        for path in paths {
            *path = resolve(path, config_folder);
        }
        for (workspace, command) in std::mem::take(&mut self.test_commands) {
            self.test_commands.insert(resolve(&workspace, config_folder), command);
        }
    }
}

/// `~` is the user's home. Any other relative path starts from the file's own folder, and never
/// from the current one, which may be a workspace.
fn resolve(path: &Path, config_folder: &Path) -> PathBuf {
    if let Ok(rest) = path.strip_prefix("~")
        && let Some(user_home) = std::env::home_dir()
    {
        return user_home.join(rest);
    }
    config_folder.join(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_relative_path_starts_from_the_files_folder() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(&folder);
        let config = "generalist = 'a'
            ca_file = 'a'
            toolchains = ['a', '/b']
            test_commands.a = 'make check'
            publishers.ada = 'a'
            mcp.tracker = { command = 'serve', dir = 'a' }";
        std::fs::write(home.config_file(), config).unwrap();

        let file = ConfigFile::read(&home).unwrap();

        let resolved = home.config.join("a");
        assert_eq!(file.generalist.as_ref(), Some(&resolved));
        assert_eq!(file.ca_file.as_ref(), Some(&resolved));
        assert_eq!(file.toolchains, [&resolved, Path::new("/b")]);
        assert_eq!(file.test_commands[&resolved], "make check");
        assert_eq!(file.publishers["ada"], resolved);
        assert_eq!(file.mcp["tracker"].dir.as_ref(), Some(&resolved));
    }

    #[test]
    fn a_missing_file_is_no_error_and_a_misspelled_key_is_one() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(&folder);
        assert!(ConfigFile::read(&home).is_ok());

        std::fs::write(home.config_file(), "modle = 'a'").unwrap();

        let error = ConfigFile::read(&home).err().unwrap();
        assert_eq!(error.message(), "unknown key `modle`; did you mean `model`?");
    }
}
