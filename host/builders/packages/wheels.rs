//! Python's packages: the operator's installer downloads wheels, and they are unpacked into `site/`.

use super::installer::{Author, Installer, Order, kind_of_python};
use super::unpack::{NativeParts, Unpacker};
use crate::builders::build_folder::BuildFolder;
use crate::builders::sdk::write_file;
use crate::rules::digest::Digest;
use crate::rules::error::{Error, ErrorKind, Result};
use crate::rules::lock::{Lock, Wanted, Wheel, WheelsFor};
use crate::system::disk;
use crate::system::threads::off_thread;
use std::collections::BTreeSet;
use std::fmt::Display;
use std::io::Cursor;
use std::path::{Path, PathBuf};

const LARGEST_WHEEL: usize = 256 << 20;

/// The wheels to take, and any to take where a package has none of those.
type Choices = (WheelsFor, Option<WheelsFor>);
const FOR_WEBASSEMBLY: Choices = (WheelsFor::Ours, Some(WheelsFor::Older));
const FOR_THE_MACHINE: Choices = (WheelsFor::Machine, None);

/// Chooses a version of each package, and unpacks them into `packages/`.
pub async fn resolve(folder: &BuildFolder<'_>, wanted: &Wanted) -> Result<Lock> {
    let order = Order {
        author: Author::Script,
        requirements: &write_lines(folder, "requirements.txt", &wanted.requirements)?,
        constraints: Some(&write_lines(folder, "constraints.txt", &wanted.constraints)?),
        with_dependencies: true,
    };
    let choices = if wanted.native { FOR_THE_MACHINE } else { FOR_WEBASSEMBLY };
    let wheels_for = download(folder, &order, choices).await?;
    let Unpacked { wheels, modules } = unpack(folder, None, NativeParts::of(wanted)).await?;
    let mut machine = None;
    if wanted.native && !wheels.iter().all(|wheel| wheel.file.is_for_any_machine()) {
        machine = Some(kind_of_python(folder).await?);
    }
    Ok(Lock { wanted: wanted.clone(), wheels_for, wheels, tarballs: Vec::new(), modules, machine })
}

/// Downloads the very wheels of a lock, and unpacks them into `packages/`.
pub async fn fetch(folder: &BuildFolder<'_>, lock: &Lock) -> Result<()> {
    let mut pins = Vec::new();
    for Wheel { file, digest } in &lock.wheels {
        // An index may since have gained a wheel that fits better. The hash picks the locked one.
        pins.push(format!("{}=={} --hash={digest}", file.name(), file.version()));
    }
    let order = Order {
        author: Author::Script,
        requirements: &write_lines(folder, "requirements.txt", pins)?,
        constraints: None,
        with_dependencies: false,
    };
    let installer = Installer::find(folder).await?;
    let downloaded = installer.download(&order, lock.wheels_for, &folder.join("wheels")).await;
    downloaded.map_err(|error| error.with_help(LOCKED_HELP))?;
    unpack(folder, Some(lock.wheels.clone()), NativeParts::of(&lock.wanted)).await?;
    Ok(())
}

const LOCKED_HELP: &str = "your index must have these very wheels; \
    `subharness lock PROGRAM --upgrade` takes those that it has now, which need a new approval";

/// Gives the folder that holds the modules.
pub async fn install_for_project(folder: &BuildFolder<'_>, requirements: &Path) -> Result<PathBuf> {
    let order =
        Order { author: Author::Project, requirements, constraints: None, with_dependencies: true };
    download(folder, &order, FOR_WEBASSEMBLY).await?;
    unpack(folder, None, NativeParts::LeftOut).await?;
    Ok(folder.join("packages/site"))
}

fn write_lines(
    folder: &BuildFolder<'_>,
    name: &str,
    lines: impl IntoIterator<Item = impl Display>,
) -> Result<PathBuf> {
    let text: String = lines.into_iter().map(|line| format!("{line}\n")).collect();
    write_file(&folder.join(name), &text)?;
    Ok(folder.join(name))
}

async fn download(
    folder: &BuildFolder<'_>,
    order: &Order<'_>,
    (first, second): Choices,
) -> Result<WheelsFor> {
    let installer = Installer::find(folder).await?;
    let into = folder.join("wheels");
    let Err(error) = installer.download(order, first, &into).await else {
        return Ok(first);
    };
    let _ = std::fs::remove_dir_all(&into);
    if error.kind() == ErrorKind::Invalid
        && let Some(second) = second
        && installer.download(order, second, &into).await.is_ok()
    {
        return Ok(second);
    }
    Err(error.with_help(
        "check the name, the version, and the index that your pip or uv uses. A package needs a \
         wheel of at most 256MiB, since to build one would run its code outside the sandbox",
    ))
}

struct Unpacked {
    wheels: Vec<Wheel>,
    modules: BTreeSet<String>,
}

/// Unpacks `wheels/` into `packages/site/`. With `locked`, they must be just those.
async fn unpack(
    folder: &BuildFolder<'_>,
    locked: Option<Vec<Wheel>>,
    native_parts: NativeParts,
) -> Result<Unpacked> {
    let downloads = folder.join("wheels");
    let site = folder.join("packages/site");
    off_thread(move || {
        let names = disk::names_in(&downloads)?;
        if names.len() > Lock::MOST_WHEELS {
            let message = format!("that needs more than {} packages", Lock::MOST_WHEELS);
            return Err(Error::invalid(message).with_help("declare fewer"));
        }
        let mut unpacker = Unpacker::new(&site, native_parts)?;
        let mut wheels = Vec::new();
        for name in names {
            let bytes = disk::read_up_to(&downloads.join(&name), LARGEST_WHEEL)?;
            let wheel =
                Wheel { file: name.parse().map_err(Error::invalid)?, digest: Digest::of(&bytes) };
            if locked.as_ref().is_some_and(|locked| !locked.contains(&wheel)) {
                let message = format!("{name} is refused: its hash is not the one that was locked");
                return Err(Error::invalid(message).with_help(LOCKED_HELP));
            }
            unpacker.add(&name, &wheel.file.name(), Cursor::new(bytes))?;
            wheels.push(wheel);
        }
        if locked.is_some_and(|locked| locked.len() != wheels.len()) {
            let message = "the download left out a wheel that was locked";
            return Err(Error::invalid(message).with_help(LOCKED_HELP));
        }
        Ok(Unpacked { wheels, modules: unpacker.finish() })
    })
    .await
}
