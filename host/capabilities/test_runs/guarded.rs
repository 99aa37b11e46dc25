//! What a task must leave alone for its pass to count: tests, their configuration, and what runs them.

use super::inline;
use super::snapshot::{INSTALLED, Snapshot, read_text};
use crate::capabilities::files::workspace::Workspace;
use rayon::prelude::*;
use regex::Regex;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::LazyLock;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

/// Files that are tests or configuration by their path alone.
static BY_NAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?xi)
        (^|/)(tests?|specs?|testing|testdata|fixtures|snapshots|__tests__|__mocks__|__snapshots__|\.cargo|_?pytest|pluggy)/
        | (^|/)(
            test[_-][^/]* | tests?\.[^/]* | [^/]*[._-](test|spec)s?\.[^/.]* | [^/]*\.(snap|pth)
            | conftest\.py | \.?pytest\.(ini|toml|py) | pluggy\.py | (site|user)customize\.py | entry_points\.txt
            | pyproject\.toml | setup\.(cfg|py) | tox\.ini | uv\.(lock|toml) | \.python-version | pyvenv\.cfg
            | Cargo\.toml | build\.rs | rust-toolchain(\.toml)?
            | go\.(mod|work) | modules\.txt
            | package\.json | (jest|vitest|vite|babel)\.[^/]* | setupTests\.[^/]* | \.(babelrc|swcrc)[^/]* | tsconfig[^/]*\.json
        )$",
    )
});
static PYTHON_TEST: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?m)^(async )?def (test_|pytest_)|^class Test|^class .*\bTestCase\b|^\s*@pytest\.")
});
static JAVASCRIPT_TEST: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?m)^\s*(test|it|describe|beforeEach|beforeAll)(\.\w+)*\(|["'](node:test|vitest|@jest/globals)["']"#,
    )
});
const JAVASCRIPT: [&str; 8] = ["js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx"];
const OTHER_CODE: [&str; 8] = ["py", "pyc", "rs", "go", "so", "node", "wasm", "sh"];

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Guarded {
    /// A digest of the tests or configuration in each file.
    tests: BTreeMap<String, String>,
    /// A digest of what in each Rust file decides which modules are compiled.
    modules: BTreeMap<String, String>,
    /// The names of Rust's test functions.
    rust_tests: BTreeSet<String>,
    /// A digest of the stamps of ignored code. A commit has none to compare with.
    ignored: Option<BTreeMap<String, String>>,
}

fn ending(path: &str) -> &str {
    path.rsplit_once('.').map_or("", |(_, ending)| ending)
}

pub fn is_javascript(path: &str) -> bool {
    JAVASCRIPT.contains(&ending(path))
}

fn is_source(path: &str) -> bool {
    matches!(ending(path), "rs" | "py") || is_javascript(path)
}

/// Whether a file's content could matter to [`Guarded::add`].
pub fn may_be_guarded(path: &str) -> bool {
    installed_folder(path).is_none() && (is_source(path) || BY_NAME.is_match(path))
}

/// The folder of installed packages or build output that a path is in.
fn installed_folder(path: &str) -> Option<&str> {
    let mut end = 0;
    path.split('/').find_map(|name| {
        end += name.len() + 1;
        INSTALLED.contains(&name).then(|| &path[..end - 1])
    })
}

/// Line endings are left out, since git may convert them.
fn digest(text: &str) -> String {
    blake3::hash(text.replace("\r\n", "\n").as_bytes()).to_hex()[..32].to_owned()
}

impl Guarded {
    /// `snapshot` has its ignored files.
    pub fn of(
        workspace: &Workspace,
        snapshot: &Snapshot,
        wanted: &(dyn Fn() -> bool + Sync),
    ) -> io::Result<Self> {
        let mut ignored: BTreeMap<String, blake3::Hasher> = BTreeMap::new();
        let mut read: Vec<_> = snapshot.files.iter().collect();
        for item in &snapshot.ignored {
            let path = item.path.to_string_lossy();
            let built = path
                .find("target/")
                .filter(|at| *at == 0 || path[..*at].ends_with('/'))
                .map(|at| &path[..at + 6]);
            let is_code =
                is_javascript(&path) || OTHER_CODE.contains(&ending(&path)) || item.facts.is_link();
            let folder = installed_folder(&path).or(built);
            if let Some(key) = folder.or((is_code || BY_NAME.is_match(&path)).then_some(&path)) {
                ignored
                    .entry(key.to_owned())
                    .or_default()
                    .update(item.path.as_os_str().as_bytes())
                    .update(&item.stamp());
            }
            // An ignore rule must not hide one of these from a comparison with a commit.
            if folder.is_none() && (path.ends_with("conftest.py") || path.contains(".cargo/config"))
            {
                read.push(item);
            }
        }
        let each = read
            .into_par_iter()
            .filter(|item| may_be_guarded(&item.path.to_string_lossy()))
            .map(|item| {
                let (path, mut one) = (item.path.to_string_lossy(), Self::default());
                match read_text(workspace, &item.path).filter(|text| {
                    text.len() as u64 == item.facts.size && !text.contains('\u{fffd}')
                }) {
                    _ if !wanted() => return Err(io::Error::other("the run ended first")),
                    Some(text) => one.add(&path, text.as_bytes()),
                    None if !item.facts.is_link() && item.facts.size <= 16 << 20 => {
                        one.add(&path, &std::fs::read(workspace.root.join(&item.path))?)
                    }
                    None => one.add_whole(&path, item.content(workspace, wanted)?),
                }
                Ok(one)
            });
        let mut all = Self {
            ignored: Some(
                ignored
                    .into_iter()
                    .map(|(path, stamps)| (path, stamps.finalize().to_hex().to_string()))
                    .collect(),
            ),
            ..Self::default()
        };
        for mut one in each.collect::<io::Result<Vec<_>>>()? {
            all.tests.extend(one.tests);
            all.modules.extend(one.modules);
            all.rust_tests.extend(std::mem::take(&mut one.rust_tests));
        }
        Ok(all)
    }

    /// Guards all of a link or a huge file, by the BLAKE3 digest of its content.
    pub fn add_whole(&mut self, path: &str, content: [u8; 32]) {
        self.tests.insert(path.to_owned(), hex::encode(&content[..16]));
    }

    pub fn add(&mut self, path: &str, bytes: &[u8]) {
        let Ok(text) = str::from_utf8(bytes) else {
            if BY_NAME.is_match(path) || PYTHON_TEST.is_match(&String::from_utf8_lossy(bytes)) {
                self.add_whole(path, blake3::hash(bytes).into());
            }
            return;
        };
        let tests = match ending(path) {
            _ if BY_NAME.is_match(path) => Some(text.to_owned()),
            "py" if PYTHON_TEST.is_match(text) => Some(text.to_owned()),
            "py" => inline::python_doctests(text),
            "rs" => None,
            _ => match text.find("import.meta.vitest") {
                Some(at) => Some(text[at..].to_owned()),
                None => JAVASCRIPT_TEST.is_match(text).then(|| text.to_owned()),
            },
        };
        let rust = (ending(path) == "rs").then(|| inline::rust(text));
        let tests = tests.or_else(|| {
            rust.as_ref().map(|rust| rust.tests.clone()).filter(|tests| !tests.is_empty())
        });
        self.tests.extend(tests.map(|tests| (path.to_owned(), digest(&tests))));
        if let Some(rust) = rust {
            self.modules.insert(path.to_owned(), digest(&rust.modules));
            self.rust_tests.extend(rust.names);
        }
    }

    /// Each path at which `now` differs.
    pub fn changes(&self, now: &Self) -> Vec<String> {
        let mut changed = differing(&self.tests, &now.tests);
        if let (Some(before), Some(now)) = (&self.ignored, &now.ignored) {
            changed.extend(differing(before, now));
        }
        changed.into_iter().collect()
    }

    /// The Rust tests that did not run, if the modules changed in a way that could have dropped them.
    /// With the same modules, one that did not run is for another platform or feature.
    pub fn dropped<'a>(&self, now: &Self, ran: impl Iterator<Item = &'a str>) -> Vec<String> {
        if self.modules.iter().all(|(path, before)| now.modules.get(path) == Some(before)) {
            return Vec::new();
        }
        let ran: BTreeSet<&str> = ran.filter_map(|name| name.rsplit([':', ' ']).next()).collect();
        self.rust_tests
            .iter()
            .filter(|name| !ran.contains(name.as_str()))
            .map(|name| format!("the test {name} no longer runs"))
            .collect()
    }

    /// The JavaScript test files in a folder.
    pub fn javascript_in<'a>(&'a self, folder: &'a Path) -> impl Iterator<Item = &'a Path> {
        self.tests
            .keys()
            .filter(|path| is_javascript(path))
            .map(Path::new)
            .filter(move |path| path.starts_with(folder))
    }
}

fn differing(
    before: &BTreeMap<String, String>,
    now: &BTreeMap<String, String>,
) -> BTreeSet<String> {
    before
        .keys()
        .chain(now.keys())
        .filter(|path| before.get(*path) != now.get(*path))
        .cloned()
        .collect()
}
