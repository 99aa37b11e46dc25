//! The folder of one lock. It holds the packages' files, and later what they compile to. Each part is
//! made under another name and then renamed, so it is whole or it is not there.

use super::unpack::{NativeParts, Unpacker};
use super::{npm, wheels};
use crate::builders::build_folder::BuildFolder;
use crate::builders::javascript;
use crate::rules::error::{Error, Result};
use crate::rules::language::Language;
use crate::rules::lock::{Lock, Wanted};
use crate::rules::text::some_of;
use crate::store::home::Home;
use crate::store::locks::packages_folder;
use crate::system::disk::{self, Durability};
use std::io::Cursor;
use std::path::{Path, PathBuf};

type Tell<'a> = &'a (dyn Fn(&str) + Send + Sync);

/// Chooses a version of each package, and unpacks them.
pub async fn resolve(
    home: &Home,
    language: Language,
    wanted: &Wanted,
    tell: Tell<'_>,
) -> Result<Lock> {
    let folder = BuildFolder::new(home, tell)?;
    folder.tell(&format!("downloading {}", some_of(&wanted.requirements)));
    let lock = if language == Language::Python {
        wheels::resolve(&folder, wanted).await?
    } else {
        npm::resolve(&folder, wanted).await?
    };
    put_in_place(&folder.join("packages"), &packages_folder(home, &lock))?;
    Ok(lock)
}

/// Downloads and unpacks the very packages of a lock.
pub async fn fetch(home: &Home, lock: &Lock, tell: Tell<'_>) -> Result<()> {
    let folder = BuildFolder::new(home, tell)?;
    folder.tell(&format!("downloading {}", some_of(lock.packages())));
    if lock.language() == Language::Python {
        wheels::fetch(&folder, lock).await?;
    } else {
        npm::fetch(&folder, lock).await?;
    }
    put_in_place(&folder.join("packages"), &packages_folder(home, lock))
}

/// Python's bytecode names its own version. JavaScript's fits only the runtime that made it.
fn compiled_place(home: &Home, lock: &Lock) -> PathBuf {
    let name = match lock.language() {
        Language::Python => "bytecode".to_owned(),
        _ => javascript::bundle_name(),
    };
    packages_folder(home, lock).join(name)
}

pub fn is_compiled(home: &Home, lock: &Lock) -> bool {
    let is_for_node = lock.wanted.native && lock.language() == Language::JavaScript;
    is_for_node || compiled_place(home, lock).exists()
}

/// `compiled` is what a guest made: a zip file of Python's bytecode, or JavaScript's bundle. It is
/// `None` if the guest could not.
pub fn keep_compiled(home: &Home, lock: &Lock, compiled: Option<Vec<u8>>) -> Result<()> {
    let place = compiled_place(home, lock);
    if lock.language() == Language::JavaScript {
        return disk::replace(&place, &compiled.unwrap_or_default(), Durability::Synced);
    }
    let folder = BuildFolder::new(home, &|_| {})?;
    let mut unpacker = Unpacker::new(&folder.join("bytecode"), NativeParts::LeftOut)?;
    if let Some(archive) = compiled {
        unpacker.add("the bytecode", "", Cursor::new(archive))?;
    }
    unpacker.finish();
    put_in_place(&folder.join("bytecode"), &place)
}

fn put_in_place(made: &Path, place: &Path) -> Result<()> {
    disk::make_folder(place.parent().unwrap_or(place))?;
    match std::fs::rename(made, place) {
        // Another process finished first, and its folder serves as well.
        Err(why) if !place.is_dir() => Err(Error::io("make", place)(why)),
        _ => Ok(()),
    }
}
