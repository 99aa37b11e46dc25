//! The packages that a script declares in the way of PEP 723, and those that uv has locked for it.

use crate::rules::error::{Error, Result};
use crate::rules::keys;
use crate::rules::requirement::Requirement;
use crate::rules::script::Script;
use serde::de::{self, IgnoredAny};
use serde::{Deserialize, Deserializer};

#[derive(Deserialize)]
struct Metadata {
    #[serde(default, alias = "Dependencies", alias = "DEPENDENCIES")]
    dependencies: Vec<Requirement>,
    #[serde(rename = "tool")]
    _tool: Option<Tools>,
}

#[derive(Deserialize)]
struct Tools {
    #[serde(rename = "uv")]
    _uv: Option<Uv>,
}

/// To drop these would fetch another package of the same name, from the operator's index.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
#[allow(dead_code, reason = "they are only refused")]
struct Uv {
    sources: Option<Elsewhere>,
    index: Option<Elsewhere>,
    index_url: Option<Elsewhere>,
    extra_index_url: Option<Elsewhere>,
    find_links: Option<Elsewhere>,
}

struct Elsewhere;

impl<'de> Deserialize<'de> for Elsewhere {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        IgnoredAny::deserialize(from)?;
        Err(de::Error::custom("packages come only from your own index, and not from a script's"))
    }
}

/// Those of its `/// script` block. `name` is what an error calls the script.
pub fn dependencies(name: &str, script: &Script<'_>) -> Result<Vec<Requirement>> {
    let Some(block) = script.block(name, "script")? else { return Ok(Vec::new()) };
    let declared = keys::from_toml::<Metadata>(name, &block.aligned)?.dependencies;
    declared.iter().map(|package| for_pypi(&package.to_string())).collect()
}

fn for_pypi(text: &str) -> Result<Requirement> {
    Requirement::of_pypi(text).map_err(Error::invalid)
}

#[derive(Deserialize)]
struct UvLock {
    #[serde(default)]
    package: Vec<UvPackage>,
}

#[derive(Deserialize)]
struct UvPackage {
    name: String,
    version: Option<String>,
}

/// The versions in the file that `uv lock --script` writes. A package that it has in two versions,
/// for two kinds of machine, is left to the resolver.
pub fn locked_versions(name: &str, text: &str) -> Result<Vec<Requirement>> {
    let packages = keys::from_toml::<UvLock>(name, text)?.package;
    let mut pins = Vec::new();
    for same_name in packages.chunk_by(|a, b| a.name == b.name) {
        if let [UvPackage { name, version: Some(version) }] = same_name {
            pins.push(for_pypi(&format!("{name}=={version}"))?);
        }
    }
    Ok(pins)
}
