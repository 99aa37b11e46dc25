//! The operator's settings. They come from the home and the environment, never from a workspace.

use super::endpoint::{Endpoint, Protocol};
use super::home::Home;
use super::tool_servers::{McpServer, ToolServer};
use crate::rules::card::Confinement;
use crate::rules::entry::MODEL_KEYS;
use crate::rules::error::{Error, Result};
use crate::rules::keys;
use crate::rules::keys::{Keys, Table};
use crate::rules::text;
use crate::system::disk;
use serde::de::MapAccess;
use serde::{Deserialize, Deserializer};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

/// How a [`Host`](crate::Host) is set up.
#[derive(Clone)]
#[non_exhaustive]
pub struct Settings {
    /// Where things are stored.
    pub home: Home,
    /// The model for the `model` entry and the long way.
    pub model: Option<Endpoint>,
    /// A component to use in place of the built-in generalist.
    pub generalist: Option<PathBuf>,
    /// The values behind `env:` and `secret:` entries.
    pub variables: BTreeMap<String, String>,
    /// A PEM file of certificate authorities to trust beside the system's.
    pub ca_file: Option<PathBuf>,
    /// The highest level of confinement to try.
    pub confinement: Confinement,
    /// Further folders that shell commands and tests may read, such as a toolchain.
    pub toolchains: Vec<PathBuf>,
    /// For a workspace, a command that runs its tests and writes JUnit XML to `$JUNIT`.
    pub test_commands: BTreeMap<PathBuf, String>,
    /// How many days an ended task is kept.
    pub keep_days: u32,
    /// The most steps that a flow may have.
    pub flow_steps: usize,
    /// The servers behind `mcp:` entries, by name.
    pub mcp: BTreeMap<String, McpServer>,
    /// The publishers whose signatures the card calls trusted: a name for each public key's PEM file.
    pub publishers: BTreeMap<String, PathBuf>,
    /// The OCI repository through which programs reach workers.
    pub registry: Option<String>,
    /// An embedder's own tools, which `mcp:` entries reach by the same names.
    pub tools: BTreeMap<String, Arc<dyn ToolServer>>,
}

impl Settings {
    /// Defaults over this home. Nothing is read from the environment or a file.
    pub fn new(home: Home) -> Self {
        Self {
            home,
            model: None,
            generalist: None,
            variables: BTreeMap::new(),
            ca_file: None,
            confinement: Confinement::Full,
            toolchains: Vec::new(),
            test_commands: BTreeMap::new(),
            keep_days: 30,
            flow_steps: 32,
            mcp: BTreeMap::new(),
            publishers: BTreeMap::new(),
            registry: None,
            tools: BTreeMap::new(),
        }
    }

    /// The user's `config.toml`, with the environment over it.
    pub fn from_env() -> Result<Self> {
        let mut settings = Self::new(Home::from_env()?);
        let variables = std::env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        });
        settings.variables = variables.collect();
        let path = settings.home.config_file();
        let mut file = ConfigFile::default();
        if path.exists() {
            let name = path.display().to_string();
            file =
                keys::from_toml(&name, &text::decode(&name, &disk::read_up_to(&path, 1 << 20)?)?)?;
        }
        let place = |path: PathBuf| match (path.strip_prefix("~"), std::env::home_dir()) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => settings.home.config.join(path),
        };
        settings.generalist = file.generalist.take().map(place);
        settings.ca_file = file.ca_file.take().map(place);
        settings.toolchains = file.toolchains.drain(..).map(place).collect();
        settings.test_commands = file
            .test_commands
            .iter()
            .map(|(dir, command)| (place(dir.clone()), command.clone()))
            .collect();
        settings.publishers =
            file.publishers.iter().map(|(name, key)| (name.clone(), place(key.clone()))).collect();
        settings.mcp = std::mem::take(&mut file.mcp);
        settings.mcp.values_mut().for_each(|server| server.dir = server.dir.take().map(place));
        settings.flow_steps = file.flow_steps.unwrap_or(settings.flow_steps);
        settings.keep_days = file.keep_days.unwrap_or(settings.keep_days);
        settings.registry =
            settings.variable("SUBHARNESS_REGISTRY").map(str::to_owned).or(file.registry.take());
        settings.model = settings.find_model(&file)?;
        let level = settings.variable("SUBHARNESS_CONFINEMENT").or(file.confinement.as_deref());
        settings.confinement = match level.map(|level| level.trim().to_lowercase()).as_deref() {
            None | Some("full") => Confinement::Full,
            Some("basic") => Confinement::Basic,
            Some("none") => Confinement::None,
            Some(other) => {
                return Err(Error::invalid(format!("`{other}` is not a level of confinement"))
                    .with_help("use full, basic or none"));
            }
        };
        Ok(settings)
    }

    pub(crate) fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    /// A model needs a name, and an address or a key: no address is assumed from a name alone.
    fn find_model(&self, file: &ConfigFile) -> Result<Option<Endpoint>> {
        let Some(name) = self.variable("SUBHARNESS_MODEL").or(file.model.as_deref()) else {
            return Ok(None);
        };
        let openai = (
            Protocol::OpenAi,
            "OPENAI_BASE_URL",
            &file.openai_base_url,
            MODEL_KEYS[0],
            "https://api.openai.com/v1",
        );
        let anthropic = (
            Protocol::Anthropic,
            "ANTHROPIC_BASE_URL",
            &file.anthropic_base_url,
            MODEL_KEYS[1],
            "https://api.anthropic.com",
        );
        let (name, choices) = match name.split_once(':') {
            Some(("openai", name)) => (name, vec![openai]),
            Some(("anthropic", name)) => (name, vec![anthropic]),
            _ if name.starts_with("claude") => (name, vec![anthropic, openai]),
            _ => (name, vec![openai, anthropic]),
        };
        // An address that the operator gave wins over one that follows from a key left in the environment.
        let given = choices
            .iter()
            .find_map(|choice| Some((choice, self.variable(choice.1).or(choice.2.as_deref())?)));
        let usual = || {
            choices.iter().find_map(|choice| self.variable(choice.3).map(|_| (choice, choice.4)))
        };
        let Some((&(protocol, _, _, key, _), address)) = given.or_else(usual) else {
            return Ok(None);
        };
        Endpoint::new(protocol, address, name, self.variable(key)).map(Some)
    }
}

#[derive(Default)]
struct ConfigFile {
    model: Option<String>,
    openai_base_url: Option<String>,
    anthropic_base_url: Option<String>,
    generalist: Option<PathBuf>,
    ca_file: Option<PathBuf>,
    confinement: Option<String>,
    toolchains: Vec<PathBuf>,
    test_commands: BTreeMap<PathBuf, String>,
    keep_days: Option<u32>,
    flow_steps: Option<usize>,
    publishers: BTreeMap<String, PathBuf>,
    registry: Option<String>,
    mcp: BTreeMap<String, McpServer>,
}

impl<'de> Deserialize<'de> for ConfigFile {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        keys::table(from)
    }
}

impl Table for ConfigFile {
    const WHAT: &'static str = "a table of settings";

    fn read<'de, M: MapAccess<'de>>(mut map: M) -> Result<Self, M::Error> {
        let mut keys = Keys::new(&[
            "model",
            "openai_base_url",
            "anthropic_base_url",
            "generalist",
            "ca_file",
            "confinement",
            "toolchains",
            "test_commands",
            "keep_days",
            "flow_steps",
            "publishers",
            "registry",
            "mcp",
        ]);
        let mut file = Self::default();
        while let Some(key) = keys.next(&mut map)? {
            match key {
                "model" => file.model = map.next_value()?,
                "openai_base_url" => file.openai_base_url = map.next_value()?,
                "anthropic_base_url" => file.anthropic_base_url = map.next_value()?,
                "generalist" => file.generalist = map.next_value()?,
                "ca_file" => file.ca_file = map.next_value()?,
                "confinement" => file.confinement = map.next_value()?,
                "toolchains" => file.toolchains = map.next_value()?,
                "test_commands" => file.test_commands = map.next_value()?,
                "flow_steps" => file.flow_steps = map.next_value()?,
                "publishers" => file.publishers = map.next_value()?,
                "registry" => file.registry = map.next_value()?,
                "mcp" => file.mcp = map.next_value()?,
                _ => file.keep_days = map.next_value()?,
            }
        }
        Ok(file)
    }
}
