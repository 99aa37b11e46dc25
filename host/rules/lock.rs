//! A script's packages once they are resolved: each wheel or tarball by its name and its hash.

use super::digest::Digest;
use super::language::Language;
use super::requirement::{Requirement, normal_name};
use super::tarball::Tarball;
use super::text::shorten;
use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};
use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

/// What is asked of the installer.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Wanted {
    pub requirements: BTreeSet<Requirement>,
    /// Versions for whichever of these packages turn out to be needed.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub constraints: BTreeSet<Requirement>,
    /// Whether they are for the machine's own interpreter, and so keep their native parts.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub native: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Lock {
    pub wanted: Wanted,
    pub wheels_for: WheelsFor,
    pub wheels: Vec<Wheel>,
    /// A JavaScript script has these in place of wheels.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tarballs: Vec<Tarball>,
    /// The top names that the packages let a script import.
    pub modules: BTreeSet<String>,
    /// If any has native parts, the kind of interpreter and machine that those are for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub machine: Option<String>,
}

/// The Python whose wheels are taken. Native parts are left out, so one for an older Python serves
/// where a package's version has none for ours.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum WheelsFor {
    #[serde(rename = "3.14")]
    Ours,
    #[serde(rename = "3.11")]
    Older,
    /// For a native script.
    #[serde(rename = "machine")]
    Machine,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Wheel {
    pub file: WheelName,
    pub digest: Digest,
}

impl Wanted {
    /// One name can be a package's in both languages.
    pub fn key(&self, language: Language) -> String {
        Digest::of(serde_json::json!([language, self]).to_string()).hex()
    }
}

impl Lock {
    pub const MOST_WHEELS: usize = 200;
    pub const MOST_TARBALLS: usize = 1000;

    pub fn language(&self) -> Language {
        if self.tarballs.is_empty() { Language::Python } else { Language::JavaScript }
    }

    pub fn is_within_limits(&self) -> bool {
        self.wheels.len() <= Self::MOST_WHEELS && self.tarballs.len() <= Self::MOST_TARBALLS
    }

    /// Stands for the files that its packages unpack to.
    pub fn key(&self) -> String {
        let key = Digest::of(serde_json::json!([self.wheels, self.tarballs]).to_string()).hex();
        if self.wanted.native { format!("{key}-native") } else { key }
    }

    /// Each package's name and version.
    pub fn packages(&self) -> Vec<String> {
        let mut packages: Vec<String> =
            self.wheels.iter().map(|wheel| wheel.file.package()).collect();
        packages.extend(BTreeSet::from_iter(self.tarballs.iter().map(Tarball::package)));
        packages
    }
}

impl WheelsFor {
    /// `None` for whichever the machine has.
    pub fn version(self) -> Option<&'static str> {
        match self {
            Self::Ours => Some("3.14"),
            Self::Older => Some("3.11"),
            Self::Machine => None,
        }
    }
}

/// A wheel's file name. A pulled program supplies it, so it is checked to be safe as a file's name
/// and on an installer's command line.
#[derive(Debug, Clone, PartialEq, SerializeDisplay, DeserializeFromStr)]
pub struct WheelName(String);

impl WheelName {
    fn part(&self, number: usize) -> &str {
        self.0.split('-').nth(number).unwrap_or_default()
    }

    pub fn name(&self) -> String {
        normal_name(self.part(0))
    }

    pub fn version(&self) -> &str {
        self.part(1)
    }

    pub fn is_for_any_machine(&self) -> bool {
        self.0.ends_with("-none-any.whl")
    }

    pub fn package(&self) -> String {
        format!("{} {}", self.name(), self.version())
    }
}

impl FromStr for WheelName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_plain = text.starts_with(|c: char| c.is_ascii_alphanumeric())
            && text.chars().all(|c| c.is_ascii_alphanumeric() || "._-+!".contains(c));
        let has_its_parts = matches!(text.split('-').count(), 5 | 6) && text.ends_with(".whl");
        if !is_plain || !has_its_parts || text.len() > 255 {
            return Err(format!("`{}` is not the name of a wheel", shorten(text, 255)));
        }
        Ok(Self(text.to_owned()))
    }
}

impl fmt::Display for WheelName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wheels_name_gives_its_package_and_can_be_nothing_else() {
        let wheel: WheelName = "Py_YAML-6.0.2-cp311-cp311-manylinux_2_17.whl".parse().unwrap();

        assert_eq!(wheel.package(), "py-yaml 6.0.2");
        for text in ["a-1.whl", "../a-1-b-c-d.whl", "-r-1-b-c.whl", "a-1\n-b-c-d.whl", "a-1-b-c-d"]
        {
            assert!(text.parse::<WheelName>().is_err(), "{text}");
        }
    }
}
