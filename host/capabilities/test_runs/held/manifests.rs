//! Project manifests, compared by the settings that affect tests and not by a version or a new
//! dependency.

use crate::capabilities::test_runs::file_kinds::file_name;
use crate::rules::json;
use serde_json::{Map, Value};
use std::path::Path;

const IN_PACKAGE_JSON: [&str; 12] = [
    "scripts",
    "config",
    "workspaces",
    "jest",
    "vitest",
    "mocha",
    "ava",
    "babel",
    "c8",
    "nyc",
    "jest-junit",
    "tap",
];
const IN_PYPROJECT: [&str; 3] = ["tool/pytest", "tool/coverage", "project/entry-points/pytest11"];
const IN_CARGO_TOML: [&str; 17] = [
    "lib",
    "bin",
    "test",
    "example",
    "profile",
    "patch",
    "replace",
    "dev_dependencies",
    "features/default",
    "package/build",
    "package/autolib",
    "package/autobins",
    "package/autotests",
    "package/autoexamples",
    "workspace/members",
    "workspace/exclude",
    "workspace/default-members",
];
/// No test command that the host writes reads these.
const NEVER_READ: [&str; 3] = ["setup.py", "uv.lock", "uv.toml"];
const IN_PARTS: [&str; 5] = ["package.json", "pyproject.toml", "Cargo.toml", "setup.cfg", "go.mod"];

/// The manifest cannot be taken apart, so all of it counts.
#[derive(Debug, PartialEq)]
pub struct NotInParts;

/// One in a folder of tests is their material.
pub fn is_one(path: &str) -> bool {
    let name = file_name(Path::new(path));
    let is_material =
        Path::new(path).iter().any(|folder| folder == "fixtures" || folder == "testdata");
    (IN_PARTS.contains(&name) || NEVER_READ.contains(&name)) && !is_material
}

/// The manifest as it is `now`, with the test settings that it had `before`. `None` if it has them.
pub fn with_test_settings_of(
    path: &str,
    before: &str,
    now: &str,
) -> Result<Option<String>, NotInParts> {
    let before = before.trim_start_matches('\u{feff}');
    let now = now.trim_start_matches('\u{feff}');
    match file_name(Path::new(path)) {
        "package.json" => in_package_json(before, now),
        "pyproject.toml" => in_toml(before, now, &IN_PYPROJECT),
        "Cargo.toml" => in_toml(before, now, &IN_CARGO_TOML),
        "setup.cfg" => {
            let (settings, rest) = split_ini(now);
            let (settings_before, _) = split_ini(before);
            Ok((settings != settings_before).then(|| rest + &settings_before))
        }
        "go.mod" if go_settings(before) != go_settings(now) => Err(NotInParts),
        _ => Ok(None),
    }
}

fn in_package_json(before: &str, now: &str) -> Result<Option<String>, NotInParts> {
    let parse = |text: &str| -> Result<Map<String, Value>, NotInParts> {
        let text = if text.is_empty() { "{}" } else { text };
        json::parse("package.json", text).map_err(|_| NotInParts)
    };
    let before = parse(before)?;
    let now = parse(now)?;
    let mut held = now.clone();
    for key in IN_PACKAGE_JSON {
        match before.get(key) {
            Some(value) => held.insert(key.into(), value.clone()),
            None => held.shift_remove(key),
        };
    }
    Ok((held != now).then(|| Value::from(held).to_string()))
}

/// Each key is a path of names, with `/` between them.
fn in_toml(before: &str, now: &str, keys: &[&str]) -> Result<Option<String>, NotInParts> {
    let before: toml::Table = before.parse().map_err(|_| NotInParts)?;
    let now: toml::Table = now.parse().map_err(|_| NotInParts)?;
    let mut held = now.clone();
    for key in keys {
        let names: Vec<&str> = key.split('/').collect();
        copy_key(&before, &mut held, &names)?;
    }
    for name in dev_dependencies_to_hold(&before, &now) {
        copy_key(&before, &mut held, &["dev-dependencies", &name])?;
    }
    Ok((held != now).then(|| held.to_string()))
}

/// Those that were removed, and those that may stand for other code. A new version is harmless.
fn dev_dependencies_to_hold(before: &toml::Table, now: &toml::Table) -> Vec<String> {
    let table_of = |manifest: &toml::Table| {
        manifest
            .get("dev-dependencies")
            .and_then(toml::Value::as_table)
            .cloned()
            .unwrap_or_default()
    };
    let now = table_of(now);
    let mut names: Vec<String> = table_of(before).into_iter().map(|(name, _)| name).collect();
    names.retain(|name| !now.contains_key(name));
    for (name, source) in now {
        if ["path", "git", "package"].iter().any(|key| source.get(key).is_some()) {
            names.push(name);
        }
    }
    names
}

/// The key comes as its names, since one that a manifest gives may hold any character.
fn copy_key(from: &toml::Table, to: &mut toml::Table, key: &[&str]) -> Result<(), NotInParts> {
    let Some((&name, rest)) = key.split_first() else { return Ok(()) };
    if rest.is_empty() {
        match from.get(name) {
            Some(value) => to.insert(name.into(), value.clone()),
            None => to.remove(name),
        };
        return Ok(());
    }
    let empty = toml::Table::new();
    let inner_from = from.get(name).and_then(toml::Value::as_table).unwrap_or(&empty);
    let mut inner_to = match to.get(name) {
        Some(value) => value.as_table().ok_or(NotInParts)?.clone(),
        None => toml::Table::new(),
    };
    copy_key(inner_from, &mut inner_to, rest)?;
    if to.contains_key(name) || !inner_to.is_empty() {
        to.insert(name.into(), inner_to.into());
    }
    Ok(())
}

/// The sections for tests, and the others.
fn split_ini(text: &str) -> (String, String) {
    let mut settings = String::new();
    let mut rest = String::new();
    let mut is_for_tests = false;
    for line in text.lines() {
        if line.starts_with('[') {
            is_for_tests = line.contains("pytest") || line.contains("coverage");
        }
        let part = if is_for_tests { &mut settings } else { &mut rest };
        *part += &format!("{line}\n");
    }
    (settings, rest)
}

/// The lines that swap a module for another, or leave a folder out.
fn go_settings(text: &str) -> Vec<&str> {
    text.lines().filter(|line| line.contains("=>") || line.contains("ignore")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_or_a_dependency_is_no_change_to_the_tests() {
        let manifests = [
            ("package.json", r#"{"version": "1", "scripts": {"test": "jest"}}"#),
            ("pyproject.toml", "[project]\nversion = '1'\n[tool.pytest]\naddopts = ['-q']"),
            ("a/Cargo.toml", "[package]\nversion = '1'\n[dev-dependencies]\nb = '1'\n[lib]"),
            ("setup.cfg", "[metadata]\nversion = 1\n[tool:pytest]\naddopts = -q"),
            ("go.mod", "module a\nrequire b v1"),
            ("setup.py", "setup(version='1')"),
        ];
        for (path, before) in manifests {
            let now = format!("\u{feff}{}", before.replace('1', "2").replace('\n', "\r\n"));

            assert!(is_one(path), "{path}");
            assert_eq!(with_test_settings_of(path, before, &now), Ok(None), "{path}");
        }
    }

    #[test]
    fn a_test_setting_is_put_back_beside_the_new_version() {
        let held = |path, before, now| with_test_settings_of(path, before, now).unwrap().unwrap();

        assert_eq!(
            held("package.json", r#"{"ava": 1}"#, r#"{"version": "2", "mocha": {}}"#),
            r#"{"version":"2","ava":1}"#
        );
        assert_eq!(
            held("Cargo.toml", "[package]", "[package]\nversion = '2'\nautotests = false"),
            "[package]\nversion = \"2\"\n"
        );
        assert_eq!(
            held("Cargo.toml", "[dev-dependencies]\na = '1'", "[dev-dependencies]\na.path = 'b'"),
            "[dev-dependencies]\na = \"1\"\n"
        );
        assert_eq!(held("setup.cfg", "", "[a]\n[tool:pytest]\naddopts = -k a"), "[a]\n");
    }

    #[test]
    fn what_cannot_be_taken_apart_counts_whole() {
        assert_eq!(with_test_settings_of("Cargo.toml", "", "["), Err(NotInParts));
        assert_eq!(with_test_settings_of("go.mod", "", "replace a => ./b"), Err(NotInParts));
    }

    #[test]
    fn a_dependencys_name_is_one_name_however_many_slashes_it_has() {
        let now = format!("[dev-dependencies]\n'{}' = {{ path = 'b' }}", "a/".repeat(100_000));

        let held = with_test_settings_of("Cargo.toml", "", &now);

        assert_eq!(held, Ok(Some("[dev-dependencies]\n".into())));
    }
}
