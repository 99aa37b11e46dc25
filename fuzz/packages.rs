//! What names a script's packages, what locks them, and what they come in.

use crate::archives;
use crate::builders::packages::npm;
use crate::input::{pick, texts};
use crate::rules::bundle::Bundle;
use crate::rules::javascript::PackageFile;
use crate::rules::language::Language;
use crate::rules::lock::{Wanted, WheelName};
use crate::rules::python;
use crate::rules::requirement::Requirement;
use crate::rules::tarball::{PackageFolder, Release};
use crate::{FOLDER, write_file};
use std::path::PathBuf;

pub fn packages(data: &[u8]) {
    let (choice, data) = pick(data, 8);
    match choice {
        0 => names(data),
        1 => bundle(data),
        2 => package_file(data),
        3 => uv_lock(data),
        4 => npm_lock(data),
        5 => archives::wheel(data),
        6 => archives::tar(data),
        _ => archives::tarball(data),
    }
}

/// Each kind of name prints as it parses.
fn names(data: &[u8]) {
    let [text] = texts(data);
    if let Ok(requirement) = text.parse::<Requirement>() {
        check_requirement(&requirement);
        for language in [Language::Python, Language::JavaScript] {
            if let Ok(spelled) = requirement.in_language(language) {
                check_requirement(&spelled);
                assert_eq!(spelled.in_language(language), Ok(spelled));
            }
        }
    }
    if let Ok(wheel) = text.parse::<WheelName>() {
        check_wheel(&wheel);
    }
    if let Ok(folder) = text.parse::<PackageFolder>() {
        check_folder(&folder);
    }
    if let Ok(release) = text.parse::<Release>() {
        check_release(&release);
    }
}

/// An installer must not take it for an option, a URL, a path or a second line.
fn check_it_is_only_a_package(text: &str) {
    assert!(!text.starts_with(['-', '.', '/']), "{text}");
    assert!(!text.contains([':', '\\']) && !text.contains(char::is_control), "{text}");
    let slashes_in_scope: usize = usize::from(text.starts_with('@'));
    assert_eq!(text.matches('/').count(), slashes_in_scope, "{text}");
}

fn check_requirement(requirement: &Requirement) {
    let text: String = requirement.to_string();
    check_it_is_only_a_package(&text);
    assert!(text.starts_with(&requirement.name()));
    assert_eq!(text.parse().as_ref(), Ok(requirement));
}

fn check_wheel(wheel: &WheelName) {
    check_it_is_only_a_package(&wheel.to_string());
    check_it_is_only_a_package(&wheel.package());
}

fn check_release(release: &Release) {
    let text: String = release.to_string();
    check_it_is_only_a_package(&text);
    assert_eq!(text.parse().as_ref(), Ok(release));
}

fn check_folder(folder: &PackageFolder) {
    let path: String = folder.to_string();
    assert!(path.starts_with("node_modules/") && path.ends_with(folder.name()), "{path}");
    assert!(!path.split('/').any(|name| matches!(name, "" | "." | "..")), "{path}");
}

/// A pulled program supplies this.
fn bundle(data: &[u8]) {
    let Some(bundle) = Bundle::decode(data) else { return };
    assert_eq!(Bundle::decode(bundle.encode().as_bytes()).as_ref(), Some(&bundle));
    for requirement in &bundle.wanted.requirements {
        check_requirement(requirement);
    }
    let Some(lock) = &bundle.lock else { return };
    assert!(!lock.key().contains('/'));
    assert!(lock.packages().len() <= lock.wheels.len() + lock.tarballs.len());
    for wheel in &lock.wheels {
        check_wheel(&wheel.file);
    }
    for tarball in &lock.tarballs {
        check_folder(&tarball.folder);
        check_release(&tarball.release);
    }
}

/// The input is an imported name, a `package.json` and any `package-lock.json`.
fn package_file(data: &[u8]) {
    let [name, package, lock] = texts(data);
    let lock: Option<(&str, &str)> = if lock.is_empty() { None } else { Some(("lock", &lock)) };
    if let Ok(file) = PackageFile::parse(("package.json", &package), lock)
        && let Ok(Some(requirement)) = file.requirement(&name)
    {
        check_requirement(&requirement);
    }
}

fn uv_lock(data: &[u8]) {
    let [text] = texts(data);
    for pin in python::locked_versions("fuzz.py.lock", &text).unwrap_or_default() {
        check_requirement(&pin);
    }
}

/// What npm writes when it has chosen the versions.
fn npm_lock(data: &[u8]) {
    let path: PathBuf = FOLDER.join("package-lock.json");
    write_file(&path, data).expect("room for a lock");
    for native in [false, true] {
        let Ok(tree) = npm::read_tree(&path, &Wanted { native, ..Wanted::default() }) else {
            continue;
        };
        for (folder, release) in &tree.chosen {
            check_folder(folder);
            check_release(release);
        }
    }
}
