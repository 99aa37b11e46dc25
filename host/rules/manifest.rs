//! The manifest: what a program is for, and what it may reach.

use super::ceiling::{Ceiling, Whitelist};
use super::entry::Entry;
use super::error::{Error, Result};
use super::guard::{Check, Guard};
use super::limits::Limits;
use super::requirement::Requirement;
use super::schema::Schema;
use super::{json, keys, text};
use serde::{Deserialize, Deserializer, Serialize};

const MOST_ENTRIES: usize = 128;
const MOST_GUARDS: usize = 32;
pub(crate) const LONGEST_NAME: usize = 64;
const LONGEST_PURPOSE: usize = 1000;

/// A checked `subharness.toml`.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Manifest {
    /// What the program is called. A name confers nothing.
    pub name: String,
    /// What it is for, as told to a person and to the generalist.
    pub purpose: String,
    /// What it may reach.
    pub whitelist: Whitelist,
    /// Whether a closer look may lead to the long way.
    pub long_way: bool,
    /// Whether its changes land all together when it ends done, or not at all.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub atomic: bool,
    /// Whether a script runs as a main program, even if it has a function `run`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub main: bool,
    /// Whether a script runs on the machine's own interpreter, confined.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub native: bool,
    /// The exit statuses that mean done, beside 0.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub done_exits: Vec<u8>,
    /// The packages that a script needs.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub packages: Vec<Requirement>,
    /// The shape of its input.
    pub input: Option<Schema>,
    /// The shape of its output.
    pub output: Option<Schema>,
    /// The limits that it states.
    pub limits: Limits,
    /// What is checked before it starts.
    pub guards: Vec<Guard>,
    /// The exported function to call, for a component that was not written against this host's
    /// WIT.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub invoke: Option<String>,
}

impl Manifest {
    /// The largest manifest, in bytes.
    pub const LARGEST: usize = 256 << 10;

    /// Reads TOML, or the same keys as JSON. `name` is what an error calls the text.
    pub fn parse(name: &str, bytes: impl AsRef<[u8]>) -> Result<Self> {
        let bytes = bytes.as_ref();
        if bytes.len() > Self::LARGEST {
            let message = format!("{name} is larger than the limit of 256KiB for a manifest");
            return Err(Error::invalid(message)
                .with_help("check that this is the manifest, or shorten its schemas"));
        }
        let text = text::decode(name, bytes)?;
        text::refuse_fence(name, &text)?;
        if text.trim_start().starts_with('{') {
            json::parse(name, &text)
        } else {
            keys::from_toml(name, &text)
        }
    }

    /// The whitelist and limits, with defaults filled in.
    pub fn ceiling(&self) -> Ceiling {
        Ceiling::new(self.whitelist.clone(), self.limits)
    }

    /// Whether a program that exits with this status has done its job.
    pub(crate) fn is_done_at(&self, status: u8) -> bool {
        status == 0 || self.done_exits.contains(&status)
    }

    /// The manifest of a program that came without one.
    pub(crate) fn bare(name: &str) -> Self {
        Self {
            name: name.chars().take(LONGEST_NAME).collect(),
            purpose: String::new(),
            whitelist: Whitelist::default(),
            long_way: true,
            atomic: false,
            main: false,
            native: false,
            done_exits: Vec::new(),
            packages: Vec::new(),
            input: None,
            output: None,
            limits: Limits::default(),
            guards: Vec::new(),
            invoke: None,
        }
    }

    fn from_fields(fields: ManifestFields) -> Result<Self, String> {
        let manifest = Self {
            name: fields.name.trim().to_owned(),
            purpose: fields.purpose.unwrap_or_default().trim().replace("\r\n", "\n"),
            whitelist: fields.whitelist.unwrap_or_default(),
            long_way: fields.long_way,
            atomic: fields.atomic.unwrap_or(false),
            main: fields.main.unwrap_or(false),
            native: fields.native.unwrap_or(false),
            done_exits: fields.done_exits.unwrap_or_default(),
            packages: fields.packages.unwrap_or_default(),
            input: fields.input,
            output: fields.output,
            limits: fields.limits.unwrap_or_default(),
            guards: fields.guards.unwrap_or_default(),
            invoke: fields.invoke,
        };
        manifest.check_sizes()?;
        if manifest.name.is_empty() {
            return Err("a manifest needs a name, such as `name = \"changelog\"`".into());
        }
        manifest.check_secrets_stay_hidden()?;
        Ok(manifest)
    }

    fn check_sizes(&self) -> Result<(), String> {
        let is_judgement = |guard: &&Guard| matches!(guard.check, Check::Judgement { .. });
        at_most(LONGEST_NAME, self.name.chars().count(), "characters in its name")?;
        at_most(LONGEST_PURPOSE, self.purpose.chars().count(), "characters in its purpose")?;
        at_most(MOST_ENTRIES, self.whitelist.entries().len(), "whitelist entries")?;
        at_most(Requirement::MOST, self.packages.len(), "packages")?;
        at_most(MOST_GUARDS, self.guards.len(), "guards")?;
        at_most(1, self.guards.iter().filter(is_judgement).count(), "judgement guards")
    }

    fn check_secrets_stay_hidden(&self) -> Result<(), String> {
        for entry in self.whitelist.entries() {
            if let Entry::Secret(name, _) = entry
                && self.whitelist.covers(&Entry::Env(name.clone()))
            {
                return Err(format!(
                    "`env:{name}` would show the guest what `{entry}` keeps from it; remove one"
                ));
            }
        }
        Ok(())
    }
}

fn at_most(most: usize, count: usize, what: &str) -> Result<(), String> {
    if count > most {
        return Err(format!("the manifest has {count} {what}, over the limit of {most}"));
    }
    Ok(())
}

/// A manifest as it was written. Where a field is an `Option`, null is the same as leaving it out.
#[derive(Deserialize)]
struct ManifestFields {
    #[serde(default)]
    name: String,
    purpose: Option<String>,
    whitelist: Option<Whitelist>,
    #[serde(default = "switched_on")]
    long_way: bool,
    atomic: Option<bool>,
    main: Option<bool>,
    native: Option<bool>,
    done_exits: Option<Vec<u8>>,
    packages: Option<Vec<Requirement>>,
    input: Option<Schema>,
    output: Option<Schema>,
    limits: Option<Limits>,
    guards: Option<Vec<Guard>>,
    invoke: Option<String>,
}

fn switched_on() -> bool {
    true
}

impl<'de> Deserialize<'de> for Manifest {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        keys::table(from, "a manifest, as a table with a `name`", Self::from_fields)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{Value, json};

    fn read(manifest: Value) -> Result<Manifest> {
        Manifest::parse("m", manifest.to_string())
    }

    fn refusal(manifest: Value) -> String {
        read(manifest).unwrap_err().message().to_owned()
    }

    #[test]
    fn toml_and_json_say_the_same() {
        let toml = "Name = ' a '\nwhitelist = ['read:docs']\nlong-way = false\nlimits.time = 5";
        let json = json!({
            "name": "a",
            "whitelist": ["read:docs"],
            "long_way": false,
            "limits": { "time": "5s" },
        });

        let manifest = Manifest::parse("m", toml).unwrap();

        assert_eq!(manifest.name, "a");
        assert!(!manifest.long_way);
        assert_eq!(json!(manifest), json!(read(json).unwrap()));
    }

    #[test]
    fn null_stands_for_the_default_but_for_the_name_and_the_long_way() {
        let bare = json!(Manifest::bare("a"));
        for key in ["purpose", "whitelist", "input", "output", "limits", "guards", "invoke"] {
            assert_eq!(json!(read(json!({ "name": "a", key: null })).unwrap()), bare, "{key}");
        }
        assert_eq!(refusal(json!({ "name": null })), "invalid type: null, expected a string");
        assert_eq!(
            refusal(json!({ "name": "a", "long_way": null })),
            "invalid type: null, expected a boolean"
        );
    }

    #[test]
    fn a_name_is_needed_and_is_measured_in_characters() {
        assert!(read(json!({ "name": "é".repeat(64) })).is_ok());
        assert_eq!(
            refusal(json!({ "name": "é".repeat(65) })),
            "the manifest has 65 characters in its name, over the limit of 64"
        );
        assert_eq!(refusal(json!({})), "a manifest needs a name, such as `name = \"changelog\"`");
    }

    #[test]
    fn only_one_guard_may_ask_the_model() {
        let guard = json!({ "kind": "judgement", "question": "Is it?" });

        assert!(read(json!({ "name": "a", "guards": [guard] })).is_ok());
        assert_eq!(
            refusal(json!({ "name": "a", "guards": [guard, guard] })),
            "the manifest has 2 judgement guards, over the limit of 1"
        );
    }

    #[test]
    fn a_secret_cannot_also_be_a_variable_of_the_guest() {
        let beside_secret =
            |entry: &str| json!({ "name": "a", "whitelist": ["secret:KEY@example.com", entry] });

        assert!(read(beside_secret("env:OTHER")).is_ok());
        assert_eq!(
            refusal(beside_secret("env:KEY")),
            "`env:KEY` would show the guest what `secret:KEY@example.com` keeps from it; remove one"
        );
    }
}
