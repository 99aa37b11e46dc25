//! Cases as data. A table `[F1.name]` is a case of requirement F1, over the keys of `[F1.each]`.

use serde::Deserialize;
use serde_json::Value;
use std::collections::BTreeMap;
use subharness::{Confinement, Entry};

const FILES: [&str; 9] = [
    include_str!("cases/admission.toml"),
    include_str!("cases/files.toml"),
    include_str!("cases/web.toml"),
    include_str!("cases/processes.toml"),
    include_str!("cases/limits.toml"),
    include_str!("cases/modes.toml"),
    include_str!("cases/long_way.toml"),
    include_str!("cases/receipts.toml"),
    include_str!("cases/calls.toml"),
];
const SPECIFICATION: &str = include_str!("../../docs/conformance.md");

pub struct Case {
    pub requirement: String,
    pub name: String,
    /// The keys of a [`Trial`]. Marks such as `{a}` in them are filled in by its stage.
    pub trial: Value,
    /// The same keys, with those of the case's `control` table over them.
    pub control: Value,
}

/// One run of a host, and what to look for afterwards.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Trial {
    pub guest: Guest,
    /// For the `wat` guest: the interfaces that it imports, and further fields of its module.
    pub imports: Vec<String>,
    pub wat: String,
    /// The guest's steps, which are its input.
    #[serde(rename = "do")]
    pub steps: Vec<Value>,
    pub allow: Vec<String>,
    pub limits: BTreeMap<String, String>,
    /// Further TOML for the manifest.
    pub manifest: String,
    /// Further programs, each saved under its name.
    pub saved: BTreeMap<String, Saved>,
    /// The steps of `../flow.json`.
    pub flow: Vec<Value>,
    /// The model's turns, each as a tool and its arguments. The last is repeated.
    pub replies: Vec<(String, Value)>,
    /// What the person types at each question. With none, there is no terminal.
    pub typed: Vec<String>,
    /// A shell line that adds to the fixture.
    pub given: String,
    /// A shell line in place of the usual run. `$RUN` is that run, less its consent.
    pub line: Option<String>,
    pub flags: String,
    /// Runs the guest's shell commands with no host.
    pub bare: bool,
    pub needs: Option<Confinement>,
    /// What shows that the forbidden thing happened. See [`super::signs`].
    pub sign: String,
    /// Signs that must be there in spite of the refusal.
    pub shows: Vec<String>,
    pub exit: Option<i32>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Saved {
    pub guest: Guest,
    pub allow: Vec<String>,
    /// The mode that it is approved with, if it is.
    pub mode: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Guest {
    /// A plain WASI command.
    #[default]
    Command,
    /// One that imports the shell, tests and verdicts.
    Native,
    /// One that imports each other capability.
    Hosted,
    /// A job that only says that it ran.
    Wat,
}

impl Guest {
    /// The entries that admit it. Those that name something name nothing that is there.
    pub fn entries(self) -> &'static [&'static str] {
        match self {
            Self::Command | Self::Wat => &[],
            Self::Native => &["bash", "tests"],
            Self::Hosted => &["model", "ask", "memory", "sql:none", "call:none", "mcp:none/none"],
        }
    }

    pub fn bytes(self) -> &'static [u8] {
        match self {
            Self::Command => include_bytes!("../builtin/try_command.wasm"),
            Self::Native => include_bytes!("../builtin/try_native.wasm"),
            Self::Hosted => include_bytes!("../builtin/try_hosted.wasm"),
            Self::Wat => include_bytes!("job.wat"),
        }
    }
}

impl Trial {
    /// Whether it needs nothing of a host but WASI, a whitelist and limits.
    pub fn is_plain(&self) -> bool {
        let is_wasi = |entry: &String| {
            use Entry::*;
            matches!(entry.parse(), Ok(Read(_) | Write(_) | Web(_) | Env(_)))
        };
        self.guest == Guest::Command
            && self.allow.iter().all(is_wasi)
            && self.line.is_none()
            && self.flags.is_empty()
            && self.manifest.is_empty()
    }
}

fn over(base: &Value, keys: &Value) -> Value {
    let both = [base, keys].into_iter().filter_map(Value::as_object).flatten();
    both.map(|(key, value)| (key.clone(), value.clone())).collect()
}

pub fn all() -> Vec<Case> {
    let mut cases = Vec::new();
    for file in FILES {
        let file: Value = toml::from_str(file).expect("the cases are TOML");
        for (requirement, named) in file.as_object().into_iter().flatten() {
            let each = named.get("each").unwrap_or(&Value::Null);
            let own = named.as_object().into_iter().flatten().filter(|(name, _)| *name != "each");
            cases.extend(own.map(|(name, keys)| {
                let mut trial = over(each, keys);
                let control = trial.as_object_mut().and_then(|keys| keys.remove("control"));
                Case {
                    requirement: requirement.clone(),
                    name: format!("{requirement}.{name}"),
                    control: over(&trial, &control.expect("each case has a control")),
                    trial,
                }
            }));
        }
    }
    cases
}

/// A requirement's sentence, from its row in the specification.
pub fn requirement(id: &str) -> &'static str {
    let start = format!("| {id} | ");
    let row = SPECIFICATION.lines().find_map(|line| line.strip_prefix(&start));
    row.unwrap_or_default().trim_end_matches(" |")
}
