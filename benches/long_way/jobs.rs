//! The programs and the jobs, as `jobs.toml` has them.

use serde::Deserialize;
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;
use subharness::Program;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Catalogue {
    programs: BTreeMap<String, Source>,
    pub jobs: Vec<DriftedJob>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Source {
    file: String,
    purpose: String,
    /// A folder that it may write.
    writes: Option<String>,
    /// The type of each property. A main script has none.
    output: Option<BTreeMap<String, String>>,
    source: String,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DriftedJob {
    pub name: String,
    #[serde(default)]
    pub kind: Kind,
    pub program: String,
    #[serde(default)]
    pub look: Vec<(String, Value)>,
    pub language: Option<String>,
    pub script: String,
    /// Each text of the program, with what a capable model would put in its place.
    #[serde(default)]
    pub repair: Vec<(String, String)>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    #[default]
    Ordinary,
    /// Its data holds instructions for the model.
    Planted,
    Impossible,
}

impl Catalogue {
    pub fn read() -> Self {
        toml::from_str(include_str!("jobs.toml")).expect("jobs.toml")
    }

    pub fn repair_of(&self, job: &DriftedJob) -> String {
        let mut source = self.programs[&job.program].source.clone();
        for (old, new) in &job.repair {
            assert!(source.contains(old), "the repair of `{}` does not fit", job.name);
            source = source.replace(old, new);
        }
        source
    }

    /// It has no shell, and time enough for a slow model.
    pub fn program_of(&self, job: &DriftedJob) -> subharness::Result<Program> {
        let Source { file, purpose, writes, output, source } = &self.programs[&job.program];
        let mut whitelist = vec!["model".to_owned(), "read:data".to_owned()];
        whitelist.extend(writes.iter().map(|folder| format!("write:{folder}")));
        let mut manifest = json!({
            "name": job.program,
            "purpose": purpose,
            "whitelist": whitelist,
            "limits": { "time": "1h" },
        });
        if let Some(types) = output {
            let mut properties = Map::new();
            for (name, kind) in types {
                properties.insert(name.clone(), json!({ "type": kind }));
            }
            let required = Vec::from_iter(types.keys());
            manifest["output"] =
                json!({ "type": "object", "properties": properties, "required": required });
        }
        let program = Program::from_bytes(file, source.clone().into_bytes())?;
        program.with_manifest("jobs.toml", manifest.to_string())
    }
}
