//! What the held version has in place of each file whose tests or configuration changed.

use super::{manifests, rust};
use crate::capabilities::test_runs::baseline::Baseline;
use crate::capabilities::test_runs::cache::Cache;
use crate::capabilities::test_runs::file_kinds::{
    extension, has_javascript_tests, has_python_tests, is_code, is_test_path,
};
use crate::capabilities::test_runs::inline;
use crate::capabilities::test_runs::read::read_bytes;
use crate::capabilities::test_runs::state::WorkspaceState;
use crate::capabilities::test_runs::version::Version;
use regex::Regex;
use std::collections::HashSet;
use std::io;
use std::path::Path;
use std::sync::LazyLock;

const IN_SOURCE: &str = "import.meta.vitest";

static ASSERTION: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?mx)
        (^|[:;])\s*assert\s | \b(assert\w*(\.\w+)*!?|expect\w*|raises|should(\.\w+)+)\(
        | \b(t|require)\.(Error|Fatal|Fail|Equal|NoError|is|not|true|false|deepEqual|like|throws|regex|snapshot|equal|ok|same|strict)\w*\(";
    Regex::new(pattern).expect("a valid pattern")
});

pub struct Held {
    /// It is the workspace's own where no test changed in a way that could matter.
    pub version: Version,
    /// The files whose tests or configuration differ from the base's.
    pub edited: Vec<String>,
    /// Changes that no run can show to be harmless.
    pub objections: Vec<String>,
    /// Files that are restored whole, and are tests by their content alone.
    pub may_hold_source: Vec<String>,
}

/// What the held version has at one path.
pub enum Holding {
    /// The change is no change to the tests.
    Unaffected,
    /// Tests were added that cannot touch the others.
    AsItIs,
    Text(String),
    TheBases,
    Impossible(&'static str),
}

impl Held {
    pub fn of(baseline: &Baseline, state: &WorkspaceState, own: &Version, cache: &Cache) -> Self {
        let mut held = Self {
            version: own.clone(),
            edited: Vec::new(),
            objections: baseline.fingerprint.changes_to_ignored(&state.fingerprint),
            may_hold_source: Vec::new(),
        };
        let mut changed = baseline.fingerprint.changes_to_tests(&state.fingerprint);
        let Some(listing) = &baseline.files else {
            held.objections.extend(changed);
            return held;
        };

        for path in &baseline.scripts {
            let is_edited =
                listing.get(path).is_some_and(|file| state.listing.get(path) != Some(file));
            if is_edited && !changed.contains(path) {
                changed.push(path.clone());
            }
        }

        let mut assertions_lost = 0;
        let mut with_fewer = Vec::new();
        for path in changed {
            let base_file = listing.get(&path);
            // The base tracks it although it is ignored, and it is as it was.
            if base_file.is_none() && baseline.fingerprint.has_tests_in(&path) {
                continue;
            }
            let mut before = None;
            if let Some(file) = base_file {
                let Some((bytes, _)) = cache.content(&file.hash) else {
                    held.objections.push(path);
                    continue;
                };
                before = Some(String::from_utf8_lossy(&bytes).into_owned());
            }
            let now = read_bytes(&own.files, Path::new(&path));
            let now = now.map(|bytes| String::from_utf8_lossy(&bytes).into_owned());

            let mut holding = holding(&path, before.as_deref(), now.as_deref());
            if baseline.scripts.contains(&path) && base_file.is_some() {
                holding = Holding::TheBases;
            }
            let put = match (holding, base_file) {
                (Holding::Unaffected, _) => continue,
                (Holding::AsItIs, _) => Ok(()),
                (Holding::Text(text), _) => held.version.write(&path, &text, cache),
                (Holding::TheBases, Some(file)) => {
                    if !is_test_path(&path) && now.is_some() {
                        held.may_hold_source.push(path.clone());
                    }
                    held.version.restore(&path, file, cache)
                }
                (Holding::TheBases, None) => {
                    held.version.remove(&path);
                    Ok(())
                }
                (Holding::Impossible(why), _) => Err(io::Error::other(format!("{why} in {path}"))),
            };
            if let Err(why) = put {
                held.objections.push(why.to_string());
            }
            let lost = assertions(&path, before.as_deref()) - assertions(&path, now.as_deref());
            assertions_lost += lost;
            if lost > 0 {
                with_fewer.push(format!("{path} has fewer assertions"));
            }
            held.edited.push(path);
        }
        // A gutted test passes on any source, and so guards none that comes later.
        if assertions_lost > 0 {
            held.objections.extend(with_fewer);
        }
        held
    }
}

/// `None` is a file that is not there.
pub fn holding(path: &str, before: Option<&str>, now: Option<&str>) -> Holding {
    if manifests::is_one(path) {
        let Some(now) = now else { return Holding::TheBases };
        return match manifests::with_test_settings_of(path, before.unwrap_or_default(), now) {
            Ok(Some(text)) => Holding::Text(text),
            Ok(None) => Holding::Unaffected,
            Err(manifests::NotInParts) => Holding::TheBases,
        };
    }
    if is_test_path(path) {
        return Holding::TheBases;
    }
    let before = before.unwrap_or_default();
    let now = now.unwrap_or_default();
    match extension(path) {
        "rs" => holding_in_rust(before, now),
        "py" if has_python_tests(before) => Holding::TheBases,
        // Tests that are new in a source file come with the source.
        "py" => {
            if keeps_all(&inline::python_examples(before), &inline::python_examples(now)) {
                Holding::AsItIs
            } else {
                Holding::Impossible("a doctest was changed")
            }
        }
        _ => match before.find(IN_SOURCE) {
            Some(start) => match now.find(IN_SOURCE) {
                Some(end) => Holding::Text(format!("{}{}", &now[..end], &before[start..])),
                None => Holding::Impossible("the tests were removed"),
            },
            None if has_javascript_tests(before) => Holding::TheBases,
            None => Holding::AsItIs,
        },
    }
}

fn holding_in_rust(before: &str, now: &str) -> Holding {
    let tests_before = inline::rust(before);
    let tests_now = inline::rust(now);
    // Each doc test is a program of its own, so a new one cannot weaken another.
    if !keeps_all(&tests_before.examples, &tests_now.examples) {
        return Holding::Impossible("a doc test was changed");
    }
    if tests_before.is_in_parts && tests_now.is_in_parts && tests_before.items == tests_now.items {
        return Holding::AsItIs;
    }
    match rust::with_tests_of(before, now) {
        Some(text) => Holding::Text(text),
        None => Holding::Impossible("tests were changed or moved"),
    }
}

fn keeps_all(before: &[String], now: &[String]) -> bool {
    let now: HashSet<&String> = now.iter().collect();
    before.iter().all(|example| now.contains(example))
}

fn assertions(path: &str, source: Option<&str>) -> i64 {
    let source = source.unwrap_or_default();
    let count = |text: &str| ASSERTION.find_iter(text).count() as i64;
    if extension(path) == "rs" && !is_test_path(path) {
        // Tokens are printed with spaces between them.
        return count(&inline::rust(source).items.concat().replace(" ! (", "!("));
    }
    if is_code(path) { count(source) } else { 0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn assertions_are_counted_in_each_language_and_only_in_rusts_tests() {
        let rust = "fn f() { assert!(a) } #[test] fn t() { assert_eq!(1, 1); assert!(b) }";

        assert_eq!(assertions("a.py", Some("  assert a\n  self.assertEqual(a, b)\n# assert")), 2);
        assert_eq!(assertions("a.js", Some("expect(a).toBe(1); assert.ok(a); t.is(a, 1)")), 3);
        assert_eq!(assertions("a_test.go", Some("t.Fatalf(\"no\"); t.Log(1)")), 1);
        assert_eq!(assertions("src/lib.rs", Some(rust)), 2);
    }

    #[test]
    fn an_example_may_be_added_and_not_changed() {
        let sources = [
            ("a.py", "'''\n>>> f()\n1\n\nMORE'''", ">>> g()\n2\n"),
            ("a.rs", "/// ```\n/// f(1);\n/// ```\nMORE fn f() {}", "/// ```\n/// g();\n/// ```\n"),
        ];
        for (path, source, example) in sources {
            let before = source.replace("MORE", "");
            let held = |now: String| holding(path, Some(&before), Some(&now));

            assert!(matches!(held(source.replace("MORE", example)), Holding::AsItIs), "{path}");
            assert!(matches!(held(before.replace('1', "3")), Holding::Impossible(_)), "{path}");
        }
    }
}
