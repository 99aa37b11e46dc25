//! npm's packages. npm chooses the versions and downloads the tarballs, and installs nothing: they
//! are checked and unpacked here, so none of their scripts runs.

use super::unpack::{NativeParts, Unpacker};
use crate::builders::build_folder::BuildFolder;
use crate::builders::javascript::{NODE, pinned_npm};
use crate::builders::sdk::write_file;
use crate::rules::digest::Digest;
use crate::rules::error::{Error, Result};
use crate::rules::json;
use crate::rules::lock::{Lock, Wanted, WheelsFor};
use crate::rules::tarball::{PackageFolder, Release, Tarball};
use crate::system::disk;
use crate::system::threads::off_thread;
use serde::Deserialize;
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use tokio::process::Command;

const LARGEST_TARBALL: usize = 256 << 20;
const LARGEST_TREE: usize = 16 << 20;
/// A dependency may name a URL, a repository or a path in place of a version.
const NO_REPOSITORY_OR_PATH: [&str; 3] =
    ["--allow-git=none", "--allow-file=none", "--allow-directory=none"];
/// To npm, the registry's own tarballs are URLs too, so this holds only while it resolves.
const NO_URL: &str = "--allow-remote=none";
const LOCKED_HELP: &str = "your registry must have these very tarballs; \
    `subharness lock PROGRAM --upgrade` takes those that it has now, which need a new approval";

/// What is read of a `package-lock.json`.
#[derive(Deserialize)]
struct Tree {
    packages: BTreeMap<String, Placed>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Placed {
    /// Only where it is not its folder's.
    name: Option<String>,
    #[serde(default)]
    version: String,
    #[serde(default)]
    in_bundle: bool,
    #[serde(default)]
    optional: bool,
    os: Option<Value>,
    cpu: Option<Value>,
    libc: Option<Value>,
}

/// Node's names for this machine's system, processor and C library.
fn this_machine() -> [&'static str; 3] {
    let os = if cfg!(target_os = "macos") { "darwin" } else { std::env::consts::OS };
    let cpu = match std::env::consts::ARCH {
        "x86_64" => "x64",
        "aarch64" => "arm64",
        other => other,
    };
    [os, cpu, if cfg!(target_env = "musl") { "musl" } else { "glibc" }]
}

impl Placed {
    /// Such a package holds the native code for one kind of machine.
    fn is_native(&self) -> bool {
        self.optional && (self.os.is_some() || self.cpu.is_some())
    }

    /// Each of the three is a name or a list of names, where `!` means any other.
    fn fits_this_machine(&self) -> bool {
        for (stated, own) in [&self.os, &self.cpu, &self.libc].into_iter().zip(this_machine()) {
            let Some(stated) = stated else { continue };
            let list = stated.as_array().map_or(std::slice::from_ref(stated), Vec::as_slice);
            let names: Vec<&str> = list.iter().filter_map(Value::as_str).collect();
            let is_named = names.contains(&own) || names.iter().all(|name| name.starts_with('!'));
            if !is_named || names.contains(&format!("!{own}").as_str()) {
                return false;
            }
        }
        true
    }
}

/// Chooses a version of each package, and unpacks them into `packages/`.
pub async fn resolve(folder: &BuildFolder<'_>, wanted: &Wanted) -> Result<Lock> {
    write_file(&folder.join("package.json"), &package_file(wanted)?)?;
    let mut npm = npm(folder, "install").await?;
    // Nothing is installed, so it is no matter which machine a package is for.
    npm.args(["--package-lock-only", "--package-lock", "--lockfile-version=3", "--force", NO_URL]);
    npm.args(["--install-strategy=hoisted", "--no-engine-strict", "--no-dry-run", "--no-global"]);
    NODE.run("npm", &mut npm).await.map_err(|error| {
        error.with_help(
            "check the name, the version, and the registry that your npm uses. No package may \
             depend on a URL, a repository or a path",
        )
    })?;
    let Chosen { chosen, has_native_parts } = read_tree(&folder.join("package-lock.json"), wanted)?;
    let [os, cpu, _] = this_machine();

    let releases = BTreeSet::from_iter(chosen.iter().map(|(_, release)| release.clone()));
    let files = download(folder, &releases).await?;
    let mut lock = Lock {
        wanted: wanted.clone(),
        wheels_for: WheelsFor::Ours,
        wheels: Vec::new(),
        tarballs: Vec::new(),
        modules: BTreeSet::new(),
        machine: has_native_parts.then(|| format!("{os}-{cpu}")),
    };
    for (place, release) in chosen {
        if place.is_at_the_top() {
            lock.modules.insert(place.name().to_owned());
        }
        let digest = Digest::of(disk::read_up_to(&files[&release], LARGEST_TARBALL)?);
        lock.tarballs.push(Tarball { folder: place, release, digest });
    }
    unpack(folder, &lock, files).await?;
    Ok(lock)
}

/// Downloads the very tarballs of a lock, and unpacks them into `packages/`.
pub async fn fetch(folder: &BuildFolder<'_>, lock: &Lock) -> Result<()> {
    write_file(&folder.join("package.json"), "{}")?;
    let releases = BTreeSet::from_iter(lock.tarballs.iter().map(|one| one.release.clone()));
    let files = download(folder, &releases).await.map_err(|error| error.with_help(LOCKED_HELP))?;
    unpack(folder, lock, files).await
}

/// The pinned npm, since an older one cannot be kept to the registry. It reads the operator's own
/// settings, and none that lie beside a script.
async fn npm(folder: &BuildFolder<'_>, command: &str) -> Result<Command> {
    let mut asking = Command::new("npm");
    asking.args(["config", "get", "globalconfig"]).current_dir(folder.path());
    let settings = NODE.run("npm", &mut asking).await?;
    let mut npm = Command::new("node");
    npm.arg(pinned_npm(folder).await?);
    npm.args([command, "--globalconfig", settings.trim(), "--ignore-scripts", "--loglevel=error"]);
    npm.args(["--no-audit", "--no-fund", "--no-update-notifier"]).args(NO_REPOSITORY_OR_PATH);
    npm.current_dir(folder.path());
    Ok(npm)
}

fn package_file(wanted: &Wanted) -> Result<String> {
    let mut dependencies: BTreeMap<String, &str> = BTreeMap::new();
    // A bare name sorts first, and gives way to the same name with a version.
    for package in &wanted.requirements {
        let earlier = dependencies.insert(package.name(), package.npm_range());
        if let Some(earlier) = earlier.filter(|range| *range != "latest") {
            let message =
                format!("the script names both {}@{earlier} and {package}", package.name());
            return Err(Error::invalid(message).with_help("give a package one version everywhere"));
        }
    }
    Ok(serde_json::json!({ "private": true, "dependencies": dependencies }).to_string())
}

pub struct Chosen {
    pub chosen: Vec<(PackageFolder, Release)>,
    has_native_parts: bool,
}

pub fn read_tree(file: &Path, wanted: &Wanted) -> Result<Chosen> {
    let bytes = disk::read_up_to(file, LARGEST_TREE)?;
    let tree: Tree = json::parse("npm's lock", &String::from_utf8_lossy(&bytes))?;
    let mut chosen = Vec::new();
    let mut has_native_parts = false;
    for (path, placed) in tree.packages {
        let is_of_use = !placed.is_native() || (wanted.native && placed.fits_this_machine());
        if path.is_empty() || placed.in_bundle || !is_of_use {
            continue;
        }
        has_native_parts |= placed.is_native();
        let place: PackageFolder = path.parse().map_err(Error::invalid)?;
        let name = placed.name.as_deref().unwrap_or(place.name());
        let release = format!("{name}@{}", placed.version).parse().map_err(Error::invalid)?;
        chosen.push((place, release));
    }
    if chosen.len() > Lock::MOST_TARBALLS {
        let message = format!("that needs more than {} packages", Lock::MOST_TARBALLS);
        return Err(Error::invalid(message).with_help("declare fewer"));
    }
    Ok(Chosen { chosen, has_native_parts })
}

/// Gives each release's file.
async fn download(
    folder: &BuildFolder<'_>,
    releases: &BTreeSet<Release>,
) -> Result<BTreeMap<Release, PathBuf>> {
    let mut files = BTreeMap::new();
    let mut names = BTreeSet::new();
    for release in releases {
        let name = release.name.trim_start_matches('@').replace('/', "-");
        let name = format!("{name}-{}.tgz", release.version);
        if !names.insert(name.clone()) {
            let message = format!("npm would download two of the packages as {name}");
            return Err(Error::invalid(message).with_help(format!("do without {release}")));
        }
        files.insert(release.clone(), folder.join(&name));
    }
    let mut npm = npm(folder, "pack").await?;
    npm.args(["--no-dry-run", "--pack-destination=."])
        .args(releases.iter().map(Release::to_string));
    NODE.run("npm", &mut npm).await?;
    Ok(files)
}

async fn unpack(
    folder: &BuildFolder<'_>,
    lock: &Lock,
    files: BTreeMap<Release, PathBuf>,
) -> Result<()> {
    let into = folder.join("packages");
    let tarballs = lock.tarballs.clone();
    let native_parts = NativeParts::of(&lock.wanted);
    off_thread(move || {
        let mut unpacker = Unpacker::new(&into, native_parts)?;
        for Tarball { folder, release, digest } in tarballs {
            let bytes = disk::read_up_to(&files[&release], LARGEST_TARBALL)?;
            if Digest::of(&bytes) != digest {
                let message =
                    format!("{release} is refused: its hash is not the one that was locked");
                return Err(Error::invalid(message).with_help(LOCKED_HELP));
            }
            unpacker.add_tarball(&release.to_string(), &folder.to_string(), &bytes)?;
        }
        unpacker.finish();
        Ok(())
    })
    .await
}
