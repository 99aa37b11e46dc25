//! What a script carries beside its own text: the files that it imports, and its packages.

use super::error::{Error, Result};
use super::lock::{Lock, Wanted};
use super::requirement::Requirement;
use super::script::Script;
use serde::{Deserialize, Serialize};
use std::collections::HashSet;

/// A section of the program's file, so that the digest covers it. A script with an empty one has
/// no such section.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Bundle {
    /// As the manifest's key, for a flag.
    pub main: bool,
    /// The same. It is left out when false, as it is from digests that have been approved.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub native: bool,
    pub siblings: Vec<Sibling>,
    /// The packages that are named outside the manifest.
    pub wanted: Wanted,
    pub lock: Option<Lock>,
}

/// A file that a script imports.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Sibling {
    /// The name that it is imported by.
    pub module: String,
    /// Its path from the script's folder.
    pub file: String,
    /// Its text.
    pub source: String,
}

/// The files around a script, by their paths from its folder.
pub trait SourceFolder {
    fn is_folder(&self, path: &str) -> bool;

    /// `None` unless a script can reach the file, and it has one of these extensions.
    fn read(&self, path: &str, extensions: &[&str]) -> Result<Option<String>>;
}

impl Sibling {
    pub(crate) const MOST: usize = 1000;
    pub(crate) const LARGEST_TOTAL: usize = 16 << 20;

    /// `script` is the file that imports them all.
    pub(crate) fn check_totals(script: &str, count: usize, size: usize) -> Result<()> {
        if count > Self::MOST || size > Self::LARGEST_TOTAL {
            let message =
                format!("{script} imports more than the limit of {} files, or 16MiB", Self::MOST);
            return Err(Error::invalid(message)
                .with_help("make a package of what it imports, and declare that"));
        }
        Ok(())
    }

    /// The package that its relative imports start from.
    pub(crate) fn package(&self) -> &str {
        if self.file.rsplit('/').next() == Some("__init__.py") {
            return &self.module;
        }
        self.module.rsplit_once('.').map_or("", |(package, _)| package)
    }
}

impl Bundle {
    /// Escapes can make JSON several times as long as the text in it.
    const LARGEST: usize = 2 * Sibling::LARGEST_TOTAL;

    /// `None` if it is damaged, or past a limit.
    pub fn decode(section: &[u8]) -> Option<Self> {
        if section.len() > Self::LARGEST {
            return None;
        }
        let bundle: Self = super::json::parse("", str::from_utf8(section).ok()?).ok()?;
        let sizes = || bundle.siblings.iter().map(|sibling| sibling.source.len());
        // A card and a diff must show all that runs.
        let modules = HashSet::<&str>::from_iter(bundle.siblings.iter().map(|one| &*one.module));
        let is_honest = modules.len() == bundle.siblings.len()
            && bundle.lock.as_ref().is_none_or(|lock| !lock.wanted.requirements.is_empty());
        let is_within_limits = bundle.siblings.len() <= Sibling::MOST
            && sizes().all(|size| size <= Script::LARGEST)
            && sizes().sum::<usize>() <= Sibling::LARGEST_TOTAL
            && bundle.wanted.requirements.len() <= Requirement::MOST
            && bundle.lock.as_ref().is_none_or(Lock::is_within_limits);
        if is_honest && is_within_limits { Some(bundle) } else { None }
    }

    pub fn encode(&self) -> String {
        serde_json::json!(self).to_string()
    }
}
