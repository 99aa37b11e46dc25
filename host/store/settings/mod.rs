//! The operator's settings. They come from the home and the environment, never from a workspace.

mod config_file;
mod model;
pub mod time_zone;

use super::endpoint::Endpoint;
use super::home::Home;
use super::tool_servers::{McpServer, ToolServer};
use crate::rules::confinement::Confinement;
use crate::rules::error::{Error, Result};
use crate::rules::language::Language;
use crate::rules::path::WorkPath;
use crate::rules::sensitive::Sensitive;
use crate::system::subprocess::Subprocess;
use config_file::{ConfigFile, Protect};
use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

/// How a [`Host`](crate::Host) is set up. `Debug` shows no key and no variable's value.
#[derive(Clone)]
#[non_exhaustive]
pub struct Settings {
    /// Where things are stored.
    pub home: Home,
    /// The model for the `model` entry and the long way.
    pub model: Option<Endpoint>,
    /// A component to use in place of the built-in generalist.
    pub generalist: Option<PathBuf>,
    /// Whether the generalist may run scripts of its own.
    pub script_tool: bool,
    /// The values behind `env:` and `secret:` entries.
    pub variables: BTreeMap<String, String>,
    /// The time zone that scripts get, as `TZ` would have it. `None` is UTC.
    pub time_zone: Option<String>,
    /// A PEM file of certificate authorities to trust beside the system's.
    pub ca_file: Option<PathBuf>,
    /// The highest level of confinement to try.
    pub confinement: Confinement,
    /// Further folders that shell commands and tests may read, such as a toolchain.
    pub toolchains: Vec<PathBuf>,
    /// For a workspace, a command that runs its tests and writes JUnit XML to `$JUNIT`.
    pub test_commands: BTreeMap<PathBuf, String>,
    /// If set, a program must name a file that other tools run to change it. It has any further
    /// paths to treat so.
    pub protect: Option<Vec<WorkPath>>,
    /// How many days an ended task is kept.
    pub keep_days: u32,
    /// Whether saved scripts keep some of their runs, for `mend`.
    pub evidence: bool,
    /// A shell line that is told of each ending that needs a look.
    pub notify: Option<String>,
    /// The most steps that a flow may have.
    pub flow_steps: usize,
    /// The servers behind `mcp:` entries, by name.
    pub mcp: BTreeMap<String, McpServer>,
    /// The publishers whose signatures the card calls trusted: a name for each public key's PEM
    /// file.
    pub publishers: BTreeMap<String, PathBuf>,
    /// The OCI repository through which programs reach workers.
    pub registry: Option<String>,
    /// An embedder's own tools, which `mcp:` entries reach by the same names.
    pub tools: BTreeMap<String, Arc<dyn ToolServer>>,
    /// Where work that cannot be interrupted is done. Set it before you run strangers' programs.
    pub subprocess: Subprocess,
    /// Whether a run may block the thread that awaits it, on files and guest code. Otherwise it gets
    /// a thread of its own.
    pub blocks_caller: bool,
    /// Whether each recorded run's folder is made during the run before it, which suits a server. The
    /// one that is not used goes when the host is dropped.
    pub makes_tasks_ahead: bool,
    /// Only for the `subharness` command, since a runtime fits just the source that it was built from.
    #[doc(hidden)]
    pub packed_runtimes: &'static [PackedRuntime],
}

/// A script runtime inside the command's own file.
#[doc(hidden)]
#[allow(missing_debug_implementations)]
pub struct PackedRuntime {
    pub language: Language,
    /// The digest of the component, before it was compressed.
    pub blake3: &'static [u8; 32],
    pub gzipped: &'static [u8],
}

impl Settings {
    /// Defaults over this home. Nothing is read from the environment or a file.
    pub fn new(home: Home) -> Self {
        Self {
            home,
            model: None,
            generalist: None,
            script_tool: true,
            variables: BTreeMap::new(),
            time_zone: None,
            ca_file: None,
            confinement: Confinement::Full,
            toolchains: Vec::new(),
            test_commands: BTreeMap::new(),
            protect: None,
            keep_days: 30,
            evidence: true,
            notify: None,
            flow_steps: 32,
            mcp: BTreeMap::new(),
            publishers: BTreeMap::new(),
            registry: None,
            tools: BTreeMap::new(),
            subprocess: Subprocess::default(),
            blocks_caller: false,
            makes_tasks_ahead: false,
            packed_runtimes: &[],
        }
    }

    /// The user's `config.toml`, with the environment over it.
    pub fn from_env() -> Result<Self> {
        let home = Home::from_env()?;
        let mut variables = BTreeMap::new();
        for (name, value) in std::env::vars_os() {
            if let Ok(name) = name.into_string()
                && let Ok(value) = value.into_string()
            {
                variables.insert(name, value);
            }
        }
        Self::load(home, variables)
    }

    fn load(home: Home, variables: BTreeMap<String, String>) -> Result<Self> {
        let file = ConfigFile::read(&home)?;
        let time_zone = time_zone::find(variables.get("TZ").map(String::as_str));
        let defaults = Self { variables, time_zone, ..Self::new(home) };
        let model = model::find(&file, |name| defaults.variable(name))?;
        let level = defaults.variable("SUBHARNESS_CONFINEMENT").or(file.confinement.as_deref());
        let confinement = match level {
            Some(level) => parse_confinement(level)?,
            None => defaults.confinement,
        };
        let registry = defaults.variable("SUBHARNESS_REGISTRY").map(str::to_owned);
        let protect = match file.protect {
            None | Some(Protect::Switch(false)) => None,
            Some(Protect::Switch(true)) => Some(Vec::new()),
            Some(Protect::Further(paths)) => Some(paths),
        };
        Ok(Self {
            protect,
            model,
            generalist: file.generalist,
            script_tool: file.script_tool.unwrap_or(defaults.script_tool),
            ca_file: file.ca_file,
            confinement,
            toolchains: file.toolchains,
            test_commands: file.test_commands,
            keep_days: file.keep_days.unwrap_or(defaults.keep_days),
            evidence: file.evidence.unwrap_or(defaults.evidence),
            notify: file.notify.filter(|line| !line.trim().is_empty()),
            flow_steps: file.flow_steps.unwrap_or(defaults.flow_steps),
            mcp: file.mcp,
            publishers: file.publishers,
            registry: registry.or(file.registry),
            ..defaults
        })
    }

    pub(crate) fn sensitive(&self) -> Sensitive {
        Sensitive {
            is_protected: self.protect.is_some(),
            more: self.protect.clone().unwrap_or_default(),
        }
    }

    /// A variable's value, trimmed. One that is blank counts as not set.
    pub(crate) fn variable(&self, name: &str) -> Option<&str> {
        let value = self.variables.get(name)?.trim();
        if value.is_empty() { None } else { Some(value) }
    }
}

impl fmt::Debug for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A variable, a command line or a server's environment can hold a credential, so those
        // maps show only their keys.
        f.debug_struct("Settings")
            .field("home", &self.home)
            .field("model", &self.model)
            .field("generalist", &self.generalist)
            .field("script_tool", &self.script_tool)
            .field("variables", &self.variables.keys())
            .field("ca_file", &self.ca_file)
            .field("confinement", &self.confinement)
            .field("toolchains", &self.toolchains)
            .field("test_commands", &self.test_commands.keys())
            .field("protect", &self.protect)
            .field("keep_days", &self.keep_days)
            .field("evidence", &self.evidence)
            .field("notify", &self.notify.is_some())
            .field("flow_steps", &self.flow_steps)
            .field("mcp", &self.mcp.keys())
            .field("publishers", &self.publishers)
            .field("registry", &self.registry)
            .field("tools", &self.tools.keys())
            .field("subprocess", &self.subprocess)
            .field("blocks_caller", &self.blocks_caller)
            .field("makes_tasks_ahead", &self.makes_tasks_ahead)
            .finish()
    }
}

fn parse_confinement(level: &str) -> Result<Confinement> {
    match level.trim().to_lowercase().as_str() {
        "full" => Ok(Confinement::Full),
        "basic" => Ok(Confinement::Basic),
        "none" => Ok(Confinement::None),
        other => Err(Error::invalid(format!("`{other}` is not a level of confinement"))
            .with_help("use full, basic or none")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(config: &str, variables: &[(&str, &str)]) -> Result<Settings> {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(&folder);
        std::fs::write(home.config_file(), config).unwrap();
        let variables = variables.iter().map(|&(name, value)| (name.into(), value.into()));
        Settings::load(home, variables.collect())
    }

    #[test]
    fn the_environment_wins_over_the_file_unless_it_is_blank() {
        let config = "confinement = 'basic'\nregistry = 'file'\nkeep-days = 2";
        let variables = [("SUBHARNESS_CONFINEMENT", " "), ("SUBHARNESS_REGISTRY", " variable ")];

        let settings = load(config, &variables).unwrap();

        assert_eq!(settings.confinement, Confinement::Basic);
        assert_eq!(settings.registry.as_deref(), Some("variable"));
        assert_eq!(settings.keep_days, 2);
        assert_eq!(settings.flow_steps, 32);
    }

    #[test]
    fn confinement_is_full_by_default_and_an_unknown_level_is_refused() {
        assert_eq!(load("", &[]).unwrap().confinement, Confinement::Full);
        assert_eq!(
            load("confinement = 'Off'", &[]).unwrap_err().message(),
            "`off` is not a level of confinement"
        );
    }

    #[test]
    fn debug_shows_names_and_no_credential() {
        let config = "model = 'small'
            test_commands = { '/project' = 'TOKEN=hidden make check' }
            mcp.tracker = { command = 'serve', args = ['hidden'], env = { TOKEN = 'hidden' } }";

        let shown = format!("{:?}", load(config, &[("OPENAI_API_KEY", "hidden")]).unwrap());

        for name in ["OPENAI_API_KEY", "small", "/project", "tracker"] {
            assert!(shown.contains(name), "{name} is not in {shown}");
        }
        assert!(!shown.contains("hidden"), "{shown}");
    }
}
