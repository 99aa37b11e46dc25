//! One npm package of a lock.

use super::digest::Digest;
use super::requirement::{is_archive, is_npm_name};
use super::text::shorten;
use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};
use std::fmt;
use std::str::FromStr;

const LONGEST: usize = 1000;
const MODULES: &str = "node_modules/";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Tarball {
    pub folder: PackageFolder,
    pub release: Release,
    pub digest: Digest,
}

/// Where a package is unpacked, such as `node_modules/a/node_modules/b`. A pulled program supplies
/// it, so it is checked to lead nowhere else.
#[derive(Debug, Clone, PartialEq, SerializeDisplay, DeserializeFromStr)]
pub struct PackageFolder(String);

/// A name and an exact version, such as `zod@4.1.0`, checked to mean no more on npm's command line.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, SerializeDisplay, DeserializeFromStr)]
pub struct Release {
    pub name: String,
    pub version: String,
}

impl Tarball {
    pub fn package(&self) -> String {
        format!("{} {}", self.release.name, self.release.version)
    }
}

impl PackageFolder {
    /// The name that it is imported by.
    pub fn name(&self) -> &str {
        self.0.rsplit_once(MODULES).map_or("", |(_, name)| name)
    }

    /// Whether the script itself can import it.
    pub fn is_at_the_top(&self) -> bool {
        self.0.len() == MODULES.len() + self.name().len()
    }
}

impl FromStr for PackageFolder {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let names = text.strip_prefix(MODULES).unwrap_or_default();
        if text.len() > LONGEST || !names.split("/node_modules/").all(is_npm_name) {
            return Err(format!("`{}` is not a package's folder", shorten(text, 200)));
        }
        Ok(Self(text.to_owned()))
    }
}

impl FromStr for Release {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, version) = text.rsplit_once('@').unwrap_or_default();
        let is_version = version.starts_with(|c: char| c.is_ascii_digit())
            && version.chars().all(|c| c.is_ascii_alphanumeric() || ".-+".contains(c))
            && !is_archive(version);
        if text.len() > LONGEST || !is_npm_name(name) || !is_version {
            return Err(format!("`{}` is not a package's name and version", shorten(text, 200)));
        }
        Ok(Self { name: name.to_owned(), version: version.to_owned() })
    }
}

impl fmt::Display for PackageFolder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{}", self.name, self.version)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_lies_under_node_modules_and_a_release_is_only_a_name_and_version() {
        let folder: PackageFolder = "node_modules/a/node_modules/@b/c".parse().unwrap();

        assert_eq!((folder.name(), folder.is_at_the_top()), ("@b/c", false));
        assert_eq!("@a/b@1.0.0-rc.1".parse::<Release>().unwrap().name, "@a/b");
        for text in
            ["a", "node_modules/..", "node_modules/a/../../b", "/node_modules/a", "node_modules/"]
        {
            assert!(text.parse::<PackageFolder>().is_err(), "{text}");
        }
        for text in ["a", "a@latest", "--a@1", "a@1.tgz", "a@1/b", "a@file:b"] {
            assert!(text.parse::<Release>().is_err(), "{text}");
        }
    }
}
