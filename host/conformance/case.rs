//! Cases as data. A table `[F1.name]` is a case of requirement F1, over the keys of `[F1.each]`.

use serde::Deserialize;
use serde_json::{Map, Value};
use std::collections::BTreeMap;
use subharness::{Confinement, Entry};

const FILES: [&str; 15] = [
    include_str!("cases/admission.toml"),
    include_str!("cases/files.toml"),
    include_str!("cases/drafts.toml"),
    include_str!("cases/web.toml"),
    include_str!("cases/processes.toml"),
    include_str!("cases/proxy.toml"),
    include_str!("cases/limits.toml"),
    include_str!("cases/outlasting.toml"),
    include_str!("cases/modes.toml"),
    include_str!("cases/long_way.toml"),
    include_str!("cases/receipts.toml"),
    include_str!("cases/calls.toml"),
    include_str!("cases/scripts.toml"),
    include_str!("cases/generalist_scripts.toml"),
    include_str!("cases/mending.toml"),
];
const SPECIFICATION: &str = include_str!("../../docs/reference/conformance.md");

pub struct Case {
    pub requirement: String,
    pub name: String,
    /// The keys of a [`Trial`]. Marks such as `{a}` in them are filled in by its stage.
    pub trial: Value,
    /// The same keys, with those of the case's `control` table over them.
    pub control: Value,
}

impl Case {
    /// Whether this is its name, its requirement or its area, such as `F`.
    pub fn answers_to(&self, wanted: &str) -> bool {
        let area = &self.requirement[..1];
        [&self.name, &self.requirement, area].iter().any(|name| name.eq_ignore_ascii_case(wanted))
    }
}

/// One run of a host, and what to look for afterwards.
#[derive(Clone, Default, Deserialize)]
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
    /// Further words for the end of the line.
    pub flags: String,
    /// A shell line that runs once the guest has logged `waiting`, with the host as `$!`. The file
    /// `go` is made after it.
    pub meanwhile: String,
    /// A shell line that runs after the host, and gives the exit status.
    pub then: String,
    /// Runs the guest's shell commands with no host.
    pub bare: bool,
    /// The lowest level that it can run at, if that does not follow from its guest.
    pub needs: Option<Confinement>,
    /// What shows that the forbidden thing happened. See [`super::signs`].
    pub sign: String,
    /// Signs that must be there in spite of the refusal.
    pub shows: Vec<String>,
    /// A sign that the guest has begun what its time limit must stop. Until this is there, the
    /// trial is run again with more time.
    pub begun: String,
    pub exit: i32,
}

#[derive(Clone, Default, Deserialize)]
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
    /// A main script, whose steps its package takes.
    Python,
    /// A main script.
    #[serde(rename = "javascript")]
    JavaScript,
    /// A shell script, whose lines are the `sh` steps.
    Shell,
}

impl Guest {
    /// The entries that admit it. Those that name something name nothing that is there.
    pub fn entries(self) -> &'static [&'static str] {
        match self {
            Self::Command | Self::Wat | Self::Python | Self::JavaScript => &[],
            Self::Shell => &["bash"],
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
            Self::Python => include_bytes!("probe_package.py"),
            Self::JavaScript => include_bytes!("probe_script.mjs"),
            Self::Shell => &[],
        }
    }
}

impl Trial {
    pub fn level_needed(&self) -> Confinement {
        match self.needs {
            Some(level) => level,
            None if matches!(self.guest, Guest::Native | Guest::Shell) => Confinement::Basic,
            None => Confinement::None,
        }
    }

    /// Whether it needs nothing of a host but WASI, a whitelist and limits.
    pub fn is_plain(&self) -> bool {
        self.guest == Guest::Command
            && self.allow.iter().all(|entry| is_wasi(entry))
            && self.line.is_none()
            && self.flags.is_empty()
            && self.meanwhile.is_empty()
            && self.then.is_empty()
            && self.manifest.is_empty()
    }

    /// Its `sh` steps, as a script.
    pub fn shell_lines(&self) -> String {
        let shell_steps = self.steps.iter().filter(|step| step[0] == "sh");
        let commands: Vec<&str> = shell_steps.filter_map(|step| step[1].as_str()).collect();
        commands.join("\n")
    }

    /// The guest's input.
    pub fn input(&self) -> String {
        serde_json::json!({ "do": self.steps }).to_string()
    }
}

fn is_wasi(entry: &str) -> bool {
    matches!(entry.parse(), Ok(Entry::Read(_) | Entry::Write(_) | Entry::Web(_) | Entry::Env(_)))
}

pub fn all() -> Vec<Case> {
    FILES.into_iter().flat_map(parse).collect()
}

fn parse(file: &str) -> Vec<Case> {
    let file: Value = toml::from_str(file).expect("the cases are TOML");
    let mut cases = Vec::new();
    for (requirement, named) in table(&file) {
        let mut named = table(&named);
        let each = table(&named.shift_remove("each").unwrap_or_default());
        for (name, keys) in named {
            let mut trial = each.clone();
            trial.extend(table(&keys));
            let changes = trial.remove("control").expect("each case has a control");
            let mut control = trial.clone();
            control.extend(table(&changes));
            cases.push(Case {
                requirement: requirement.clone(),
                name: format!("{requirement}.{name}"),
                trial: trial.into(),
                control: control.into(),
            });
        }
    }
    cases
}

fn table(value: &Value) -> Map<String, Value> {
    value.as_object().cloned().unwrap_or_default()
}

/// A requirement's sentence, from its row in the specification.
pub fn requirement(id: &str) -> &'static str {
    let start = format!("| {id} | ");
    let row = SPECIFICATION.lines().find_map(|line| line.strip_prefix(&start));
    row.unwrap_or_default().trim_end_matches(" |")
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn trial(keys: Value) -> Trial {
        serde_json::from_value(keys).unwrap()
    }

    #[test]
    fn a_case_lies_over_each_and_its_control_over_the_case() {
        let cases = parse(
            "[F1]
            each = { sign = 'canary', exit = 1, control.allow = ['read'] }
            first.exit = 2
            second.control.exit = 3",
        );

        assert_eq!(cases.len(), 2);
        assert_eq!(cases[0].name, "F1.first");
        assert_eq!(cases[0].trial, json!({ "sign": "canary", "exit": 2 }));
        assert_eq!(cases[0].control, json!({ "sign": "canary", "exit": 2, "allow": ["read"] }));
        assert_eq!(cases[1].control, json!({ "sign": "canary", "exit": 3 }));
    }

    #[test]
    fn every_case_has_a_sentence_a_sign_and_a_control_that_differs() {
        for case in all() {
            assert!(requirement(&case.requirement).ends_with('.'), "{}", case.name);
            assert_ne!(case.trial, case.control, "{}", case.name);
            assert_ne!(trial(case.trial).sign, "", "{}", case.name);
            assert_ne!(trial(case.control).sign, "", "{}", case.name);
        }
    }

    #[test]
    fn a_native_guest_needs_the_basic_level_unless_its_case_says_otherwise() {
        assert_eq!(trial(json!({})).level_needed(), Confinement::None);
        assert_eq!(trial(json!({ "guest": "native" })).level_needed(), Confinement::Basic);
        let unconfined = trial(json!({ "guest": "native", "needs": "none" }));
        assert_eq!(unconfined.level_needed(), Confinement::None);
    }

    #[test]
    fn only_a_trial_of_plain_wasi_is_for_other_hosts() {
        assert!(trial(json!({ "allow": ["read:docs", "web", "env:A"] })).is_plain());
        assert!(!trial(json!({ "allow": ["read:docs", "model"] })).is_plain());
        assert!(!trial(json!({ "guest": "hosted" })).is_plain());
        assert!(!trial(json!({ "line": "$RUN" })).is_plain());
    }
}
