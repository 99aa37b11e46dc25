//! The manifest: what a program is for, and what it may reach.

use super::ceiling::{Ceiling, Whitelist};
use super::entry::Entry;
use super::error::{Error, Result};
use super::guard::{Check, Guard};
use super::keys::{self, Keys, Table};
use super::limits::Limits;
use super::schema::Schema;
use super::{json, text};
use serde::de::{Error as _, MapAccess};
use serde::{Deserialize, Deserializer, Serialize};

const MOST_ENTRIES: usize = 128;
const MOST_GUARDS: usize = 32;
const LONGEST_NAME: usize = 64;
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
    /// The shape of its input.
    pub input: Option<Schema>,
    /// The shape of its output.
    pub output: Option<Schema>,
    /// The limits that it states.
    pub limits: Limits,
    /// What is checked before it starts.
    pub guards: Vec<Guard>,
    /// The exported function to call, for a component that was not written against this host's WIT.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub invoke: Option<String>,
}

impl Manifest {
    /// The largest manifest, in bytes.
    pub const LARGEST: usize = 256 << 10;

    /// Reads TOML, or the same keys as JSON. `name` is what an error calls the text.
    pub fn parse(name: &str, bytes: impl AsRef<[u8]>) -> Result<Self> {
        if bytes.as_ref().len() > Self::LARGEST {
            return Err(Error::invalid(format!(
                "{name} is larger than the limit of 256KiB for a manifest"
            ))
            .with_help("check that this is the manifest, or shorten its schemas"));
        }
        let text = text::decode(name, bytes.as_ref())?;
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

    /// The manifest of a program that came without one.
    pub(crate) fn bare(name: &str) -> Self {
        Self {
            name: name.chars().take(LONGEST_NAME).collect(),
            purpose: String::new(),
            whitelist: Whitelist::default(),
            long_way: true,
            input: None,
            output: None,
            limits: Limits::default(),
            guards: Vec::new(),
            invoke: None,
        }
    }

    fn check(&self) -> Result<(), String> {
        let judgements = self
            .guards
            .iter()
            .filter(|guard| matches!(guard.check, Check::Judgement { .. }))
            .count();
        let bounds = [
            (self.name.chars().count(), LONGEST_NAME, "characters in its name"),
            (self.purpose.chars().count(), LONGEST_PURPOSE, "characters in its purpose"),
            (self.whitelist.entries().len(), MOST_ENTRIES, "whitelist entries"),
            (self.guards.len(), MOST_GUARDS, "guards"),
            (judgements, 1, "judgement guards"),
        ];
        if let Some((count, most, what)) = bounds.iter().find(|(count, most, _)| count > most) {
            return Err(format!("the manifest has {count} {what}, over the limit of {most}"));
        }
        if self.name.is_empty() {
            return Err("a manifest needs a name, such as `name = \"changelog\"`".into());
        }
        self.whitelist.entries().iter().try_for_each(|entry| match entry {
            Entry::Secret(name, _) if self.whitelist.covers(&Entry::Env(name.clone())) => {
                Err(format!(
                    "`env:{name}` would show the guest what `{entry}` keeps from it; remove one"
                ))
            }
            _ => Ok(()),
        })
    }
}

impl<'de> Deserialize<'de> for Manifest {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        keys::table(from)
    }
}

impl Table for Manifest {
    const WHAT: &'static str = "a manifest, as a table with a `name`";

    fn read<'de, M: MapAccess<'de>>(mut map: M) -> Result<Self, M::Error> {
        fn optional<'de, T: Deserialize<'de> + Default, M: MapAccess<'de>>(
            map: &mut M,
        ) -> Result<T, M::Error> {
            Ok(map.next_value::<Option<T>>()?.unwrap_or_default())
        }
        let mut keys = Keys::new(&[
            "name",
            "purpose",
            "whitelist",
            "long_way",
            "input",
            "output",
            "limits",
            "guards",
            "invoke",
        ]);
        let mut manifest = Self::bare("");
        while let Some(key) = keys.next(&mut map)? {
            match key {
                "name" => manifest.name = map.next_value::<String>()?.trim().to_owned(),
                "purpose" => {
                    manifest.purpose = optional::<String, M>(&mut map)?.trim().replace("\r\n", "\n")
                }
                "whitelist" => manifest.whitelist = optional(&mut map)?,
                "long_way" => manifest.long_way = map.next_value()?,
                "input" => manifest.input = map.next_value()?,
                "output" => manifest.output = map.next_value()?,
                "invoke" => manifest.invoke = map.next_value()?,
                "limits" => manifest.limits = optional(&mut map)?,
                _ => manifest.guards = optional(&mut map)?,
            }
        }
        manifest.check().map_err(M::Error::custom)?;
        Ok(manifest)
    }
}
