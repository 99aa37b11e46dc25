//! The test command and variables that a project commits.

use crate::capabilities::files::drafts::Overlay;
use crate::capabilities::test_runs::read::read_bytes;
use crate::rules::error::{Error, Result};
use crate::rules::text;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::Path;

const FILE: &str = "subharness-tests.toml";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ProjectSettings {
    pub command: Option<String>,
    pub variables: BTreeMap<String, String>,
}

impl ProjectSettings {
    pub fn of(files: &Overlay) -> Result<Self> {
        let Some(bytes) = read_bytes(files, Path::new(FILE)) else { return Ok(Self::default()) };
        let help = "it holds `command = \"...\"`, and a table [variables] of strings";
        let invalid = |why: &str| Error::invalid(format!("{FILE}: {why}")).with_help(help);
        let settings: Self =
            toml::from_str(&text::decode(FILE, &bytes)?).map_err(|why| invalid(why.message()))?;
        for (name, value) in &settings.variables {
            if name.is_empty() || name.contains(['=', '\0']) || value.contains('\0') {
                return Err(invalid(&format!("`{}` cannot be set", text::shorten(name, 100))));
            }
        }
        Ok(settings)
    }
}
