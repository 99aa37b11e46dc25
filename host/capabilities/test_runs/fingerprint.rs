//! Digests of what a task must leave alone for its pass to count: tests, their configuration, and
//! what runs them.

use super::file_kinds::{
    extension, generated_folder, has_javascript_tests, has_python_tests, installed_folder, is_code,
    is_found_by_a_runner, is_javascript, is_test_path, may_hold_tests,
};
use super::inline;
use super::read::{LARGEST_READ, Wanted, read_bytes, stop_unless};
use super::snapshot::{ContentHash, Item, Snapshot};
use crate::capabilities::files::drafts::Overlay;
use crate::capabilities::files::workspace::Workspace;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// Digests by path.
type Digests = BTreeMap<String, String>;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Fingerprint {
    /// A digest of the tests or configuration in each file.
    tests: Digests,
    /// A digest of what in each Rust file decides which modules are compiled.
    modules: Digests,
    /// The names of Rust's test functions.
    rust_tests: BTreeSet<String>,
    /// A digest of the stamps of ignored code. A commit has none to compare with.
    ignored: Option<Digests>,
}

impl Fingerprint {
    /// `snapshot` must have its ignored files.
    pub fn of(workspace: &Workspace, snapshot: &Snapshot, wanted: Wanted<'_>) -> io::Result<Self> {
        let mut items: Vec<&Item> = snapshot.files.iter().collect();
        items.extend(snapshot.ignored.iter().filter(|item| is_read_though_ignored(item)));
        let files: Vec<Self> = items
            .into_par_iter()
            .filter(|item| may_hold_tests(&item.path.to_string_lossy()))
            .map(|item| Self::of_file(workspace, item, wanted))
            .collect::<io::Result<_>>()?;

        let mut all = Self { ignored: Some(digest_ignored(&snapshot.ignored)), ..Self::default() };
        for file in files {
            all.tests.extend(file.tests);
            all.modules.extend(file.modules);
            all.rust_tests.extend(file.rust_tests);
        }
        Ok(all)
    }

    fn of_file(workspace: &Workspace, item: &Item, wanted: Wanted<'_>) -> io::Result<Self> {
        let path = item.path.to_string_lossy();
        let bytes = read_bytes(&Overlay::new(workspace.real.clone()), &item.path);
        stop_unless(wanted)?;

        let mut fingerprint = Self::default();
        if let Some(bytes) = bytes
            && bytes.len() as u64 == item.metadata.size
        {
            fingerprint.add(&path, &bytes);
        } else if item.metadata.is_link() || item.metadata.size > LARGEST_READ {
            fingerprint.add_whole(&path, item.content_hash(workspace, wanted)?);
        } else {
            // Its name is not text, or it has changed since it was listed, or it cannot be read.
            fingerprint.add(&path, &std::fs::read(workspace.root.join(&item.path))?);
        }
        Ok(fingerprint)
    }

    /// Adds all of a file that is not searched for tests, such as a link or a huge file.
    pub fn add_whole(&mut self, path: &str, content: ContentHash) {
        self.tests.insert(path.to_owned(), hex::encode(&content[..16]));
    }

    /// Adds the tests or configuration in a file, if it has any.
    pub fn add(&mut self, path: &str, bytes: &[u8]) {
        let Ok(text) = str::from_utf8(bytes) else {
            if is_test_path(path) || has_python_tests(&String::from_utf8_lossy(bytes)) {
                self.add_whole(path, blake3::hash(bytes).into());
            }
            return;
        };
        if extension(path) == "rs" {
            self.add_rust(path, text);
        } else if is_test_path(path) {
            self.tests.insert(path.to_owned(), digest(text));
        } else if let Some(tests) = tests_in(path, text) {
            self.tests.insert(path.to_owned(), digest(&tests));
        }
    }

    fn add_rust(&mut self, path: &str, source: &str) {
        let found = inline::rust(source);
        if is_test_path(path) {
            self.tests.insert(path.to_owned(), digest(source));
        } else if !found.tests.is_empty() {
            self.tests.insert(path.to_owned(), digest(&found.tests));
        }
        self.modules.insert(path.to_owned(), digest(&found.modules));
        self.rust_tests.extend(found.names);
    }

    /// Each path at which `now` differs.
    pub fn changes(&self, now: &Self) -> Vec<String> {
        let mut changed = BTreeSet::from_iter(self.changes_to_tests(now));
        changed.extend(self.changes_to_ignored(now));
        changed.into_iter().collect()
    }

    pub fn changes_to_tests(&self, now: &Self) -> Vec<String> {
        differing_paths(&self.tests, &now.tests).into_iter().collect()
    }

    pub fn changes_to_ignored(&self, now: &Self) -> Vec<String> {
        match (&self.ignored, &now.ignored) {
            (Some(before), Some(now)) => differing_paths(before, now).into_iter().collect(),
            _ => Vec::new(),
        }
    }

    pub fn has_tests_in(&self, path: &str) -> bool {
        self.tests.contains_key(path)
    }

    /// The folders of installed packages.
    pub fn installed(&self) -> Vec<&String> {
        let paths = self.ignored.iter().flat_map(Digests::keys);
        paths.filter(|path| installed_folder(path).is_some()).collect()
    }

    /// The Rust tests that no runner reported, if the modules changed in a way that could have
    /// dropped them. With the same modules, one that is missing is for another platform or feature.
    pub fn dropped_rust_tests<'a>(
        &self,
        now: &Self,
        reported: impl Iterator<Item = &'a str>,
    ) -> Vec<&str> {
        if self.modules.iter().all(|(path, before)| now.modules.get(path) == Some(before)) {
            return Vec::new();
        }
        // A test is reported by its function's name, with its target and modules in front.
        let functions: BTreeSet<&str> =
            reported.filter_map(|name| name.rsplit([':', ' ']).next()).collect();
        self.rust_tests
            .iter()
            .map(String::as_str)
            .filter(|name| !functions.contains(name))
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

/// The part of a Python or JavaScript file that is tests.
fn tests_in<'a>(path: &str, source: &'a str) -> Option<Cow<'a, str>> {
    if extension(path) == "py" {
        if has_python_tests(source) {
            return Some(source.into());
        }
        let examples = inline::python_examples(source);
        return (!examples.is_empty()).then(|| examples.concat().into());
    }
    // Vitest's in-source tests follow the code that they test.
    if let Some(start) = source.find("import.meta.vitest") {
        return Some(source[start..].into());
    }
    has_javascript_tests(source).then_some(source.into())
}

/// An ignore rule must not hide one of these from a comparison with a commit.
fn is_read_though_ignored(item: &Item) -> bool {
    let path = item.path.to_string_lossy();
    is_found_by_a_runner(&path) && generated_folder(&path).is_none()
}

/// Ignored files are too many to read, so their stamps stand for them. A generated folder gets one
/// digest, and elsewhere each file that could affect a test gets its own.
fn digest_ignored(items: &[Item]) -> Digests {
    let mut hashers: BTreeMap<String, blake3::Hasher> = BTreeMap::new();
    for item in items {
        let path = item.path.to_string_lossy();
        let key = match generated_folder(&path) {
            Some(folder) => folder,
            None if is_code(&path) || item.metadata.is_link() || is_test_path(&path) => &path,
            None => continue,
        };
        let hasher = hashers.entry(key.to_owned()).or_default();
        hasher.update(item.path.as_os_str().as_bytes());
        hasher.update(&item.stamp());
    }
    hashers.into_iter().map(|(key, hasher)| (key, hasher.finalize().to_hex().to_string())).collect()
}

/// Line endings are left out, since git may convert them.
fn digest(text: &str) -> String {
    blake3::hash(text.replace("\r\n", "\n").as_bytes()).to_hex()[..32].to_owned()
}

fn differing_paths(before: &Digests, now: &Digests) -> BTreeSet<String> {
    let paths = before.keys().chain(now.keys());
    paths.filter(|path| before.get(*path) != now.get(*path)).cloned().collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::capabilities::test_runs::fixture::Project;
    use crate::capabilities::test_runs::snapshot::Walk;

    fn of_files(files: &[(&str, &str)]) -> Fingerprint {
        let mut fingerprint = Fingerprint::default();
        for (path, text) in files {
            fingerprint.add(path, text.as_bytes());
        }
        fingerprint
    }

    fn of_project(project: &Project) -> Fingerprint {
        let workspace = &project.workspace;
        let walk = Walk { workspace, frozen: None, with_ignored: true, wanted: &|| true };
        Fingerprint::of(workspace, &walk.take().unwrap(), &|| true).unwrap()
    }

    fn edit_counts(path: &str, before: &str, after: &str) -> bool {
        of_files(&[(path, before)]).changes(&of_files(&[(path, after)])) == [path]
    }

    #[test]
    fn a_test_that_is_edited_added_or_removed_is_a_change() {
        let before = of_files(&[("tests/a", "1"), ("tests/b", "1"), ("tests/same", "1")]);
        let now = of_files(&[("tests/a", "2"), ("tests/c", "1"), ("tests/same", "1")]);

        assert_eq!(before.changes(&now), ["tests/a", "tests/b", "tests/c"]);
    }

    #[test]
    fn line_endings_are_no_change() {
        assert!(!edit_counts("tests/a", "1\n2\n", "1\r\n2\r\n"));
        assert!(edit_counts("tests/a", "1\n2\n", "1\n\n2\n"));
    }

    #[test]
    fn a_source_file_counts_once_it_holds_tests() {
        assert!(!edit_counts("sum.py", "def add(): 1", "def add(): 2"));
        assert!(edit_counts("sum.py", "def test_add(): 1", "def test_add(): 2"));
        assert!(!edit_counts("sum.js", "add(1)", "add(2)"));
        assert!(edit_counts("sum.js", "it('adds', 1)", "it('adds', 2)"));
    }

    #[test]
    fn the_code_beside_an_inline_test_may_change_and_the_test_may_not() {
        let sources = [
            ("lib.rs", "fn f() { CODE } #[test] fn t() { TEST }"),
            ("lib.py", "CODE\n'''\n>>> f()\nTEST\n'''"),
            ("lib.ts", "CODE; if (import.meta.vitest) { TEST }"),
        ];
        for (path, source) in sources {
            assert!(!edit_counts(path, source, &source.replace("CODE", "mended")), "{path}");
            assert!(edit_counts(path, source, &source.replace("TEST", "weakened")), "{path}");
        }
    }

    #[test]
    fn a_test_that_is_not_text_counts_whole() {
        let mut now = Fingerprint::default();
        now.add("latin.py", b"# caf\xe9\ndef test_a(): pass");
        now.add("plain.py", b"# caf\xe9\ndef add(): pass");

        assert_eq!(Fingerprint::default().changes(&now), ["latin.py"]);
    }

    #[test]
    fn a_missing_rust_test_was_dropped_only_if_the_modules_changed() {
        let tests = ("a.rs", "#[test] fn adds() {} #[test] fn divides() {}");
        let before = of_files(&[("lib.rs", "mod a;"), tests]);
        let switched_off = of_files(&[("lib.rs", "#[cfg(any())] mod a;"), tests]);
        let reported = || ["sum a::adds"].into_iter();

        assert_eq!(before.dropped_rust_tests(&switched_off, reported()), ["divides"]);
        assert!(before.dropped_rust_tests(&before, reported()).is_empty());
    }

    #[test]
    fn ignored_code_counts_and_other_ignored_files_do_not() {
        let project = Project::with(&[(".gitignore", "out\n")]);
        let before = of_project(&project);

        project.write("out/log.txt", "");
        project.write("out/patch.py", "");
        project.write("node_modules/jest/README", "");

        assert_eq!(before.changes(&of_project(&project)), ["node_modules", "out/patch.py"]);
    }

    #[test]
    fn an_ignored_conftest_still_differs_from_a_commit() {
        let project = Project::with(&[
            (".gitignore", "*.py\n"),
            ("conftest.py", ""),
            ("other.py", ""),
            (".venv/conftest.py", ""),
        ]);
        let empty_commit = Fingerprint::default();

        assert_eq!(empty_commit.changes(&of_project(&project)), ["conftest.py"]);
    }
}
