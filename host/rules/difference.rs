//! What changed between two versions of a program.

use super::approval::{Approval, widening};
use super::digest::Digest;
use super::program::Program;
use serde::Serialize;
use serde_json::json;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

/// The keys of a manifest that are no part of its ceiling.
const OTHER_KEYS: [&str; 8] =
    ["name", "purpose", "input", "output", "guards", "invoke", "main", "done_exits"];
/// After this, the diff is still right, and no longer the shortest.
const LONGEST_DIFFING: Duration = Duration::from_secs(1);

/// How one program differs from an earlier one.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Difference {
    /// The earlier one's digest.
    pub from: Digest,
    /// The later one's.
    pub to: Digest,
    /// Each way in which the later one reaches further.
    pub widened: Vec<String>,
    /// Each way in which it reaches less far.
    pub narrowed: Vec<String>,
    /// What else differs: `code`, `packages`, or a key of the manifest.
    pub changed: Vec<String>,
    /// For two scripts that differ, their lines, siblings and wheels as a unified diff.
    pub lines: Option<String>,
}

impl Difference {
    /// Compares two programs.
    pub fn between(from: &Program, to: &Program) -> Self {
        let mut changed = Vec::new();
        if from.code_key() != to.code_key() {
            changed.push("code".to_owned());
        }
        if from.wanted() != to.wanted() || from.lock() != to.lock() {
            changed.push("packages".to_owned());
        }
        let before = json!(from.manifest());
        let after = json!(to.manifest());
        for key in OTHER_KEYS {
            if before[key] != after[key] {
                changed.push(key.to_owned());
            }
        }
        Self {
            from: from.digest(),
            to: to.digest(),
            widened: widening(to, from.ceiling(), from.manifest().long_way, from.is_native()),
            narrowed: widening(from, to.ceiling(), to.manifest().long_way, to.is_native()),
            changed,
            lines: changed_lines(from, to),
        }
    }

    /// Of a file that was approved and never saved, only the ceiling is known.
    pub(crate) fn since_approval(earlier: &Approval, program: &Program) -> Self {
        let mut changed = Vec::new();
        if earlier.digest != program.digest() {
            changed.push("code or manifest".to_owned());
        }
        Self {
            from: earlier.digest,
            to: program.digest(),
            widened: widening(program, &earlier.ceiling, earlier.long_way, earlier.native),
            narrowed: earlier.ceiling.beyond(program.ceiling()),
            changed,
            lines: None,
        }
    }
}

fn changed_lines(from: &Program, to: &Program) -> Option<String> {
    let deadline = Instant::now() + LONGEST_DIFFING;
    let mut lines = String::new();
    let mut add = |heading: Option<&str>, before: &str, after: &str| {
        if before == after {
            return;
        }
        let diff = similar::TextDiff::configure().deadline(deadline).diff_lines(before, after);
        let mut unified = diff.unified_diff();
        if let Some(heading) = heading {
            unified.header(heading, heading);
        }
        lines += &unified.to_string();
    };
    add(None, from.script()?.source, to.script()?.source);
    let all_siblings = from.siblings().iter().chain(to.siblings());
    let files = BTreeMap::from_iter(all_siblings.map(|sibling| (&sibling.module, &sibling.file)));
    for (module, file) in files {
        add(Some(file), source_of(from, module), source_of(to, module));
    }
    add(Some("packages"), &packages_of(from), &packages_of(to));
    if lines.is_empty() { None } else { Some(lines) }
}

fn source_of<'a>(program: &'a Program, module: &str) -> &'a str {
    let sibling = program.siblings().iter().find(|sibling| sibling.module == module);
    sibling.map_or("", |sibling| &sibling.source)
}

fn packages_of(program: &Program) -> String {
    let mut lines = String::new();
    for wheel in program.lock().into_iter().flat_map(|lock| &lock.wheels) {
        lines += &format!("{} {}\n", wheel.file.package(), wheel.digest);
    }
    for tarball in program.lock().into_iter().flat_map(|lock| &lock.tarballs) {
        lines += &format!("{} {} {}\n", tarball.folder, tarball.release, tarball.digest);
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    fn script(source: &'static str, keys: &str) -> Program {
        let script = Program::from_bytes("job.py", source.as_bytes()).unwrap();
        script.with_manifest("m", format!("name = 'job'\n{keys}")).unwrap()
    }

    #[test]
    fn a_change_of_ceiling_is_told_apart_from_one_of_code() {
        let first = script("a = 1\n", "whitelist = ['read:a']");

        let reach = Difference::between(&first, &script("a = 1\n", "whitelist = ['read:b']"));
        let code = Difference::between(&first, &script("a = 2\n", "whitelist = ['read:a']"));

        assert_eq!(json!([reach.widened, reach.narrowed]), json!([["read:b"], ["read:a"]]));
        assert!(reach.changed.is_empty() && reach.lines.is_none());
        assert!(code.widened.is_empty());
        assert_eq!(code.changed, ["code"]);
        assert_eq!(code.lines.unwrap(), "@@ -1 +1 @@\n-a = 1\n+a = 2\n");
    }
}
