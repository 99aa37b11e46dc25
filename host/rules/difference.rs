//! What changed between two versions of a program.

use super::approval::{Approval, widening};
use super::digest::Digest;
use super::program::Program;
use serde::Serialize;
use serde_json::json;
use std::time::Duration;

/// The keys of a manifest that are no part of its ceiling.
const OTHER_KEYS: [&str; 6] = ["name", "purpose", "input", "output", "guards", "invoke"];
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
    /// What else differs: `code`, or a key of the manifest.
    pub changed: Vec<String>,
    /// For two scripts that differ, their lines as a unified diff.
    pub lines: Option<String>,
}

impl Difference {
    /// Compares two programs.
    pub fn between(from: &Program, to: &Program) -> Self {
        let mut changed = Vec::new();
        if from.code_key() != to.code_key() {
            changed.push("code".to_owned());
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
            widened: widening(to, from.ceiling(), from.manifest().long_way),
            narrowed: widening(from, to.ceiling(), to.manifest().long_way),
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
            widened: widening(program, &earlier.ceiling, earlier.long_way),
            narrowed: earlier.ceiling.beyond(program.ceiling()),
            changed,
            lines: None,
        }
    }
}

fn changed_lines(from: &Program, to: &Program) -> Option<String> {
    let before = from.script()?.source;
    let after = to.script()?.source;
    if before == after {
        return None;
    }
    let diff = similar::TextDiff::configure().timeout(LONGEST_DIFFING).diff_lines(before, after);
    Some(diff.unified_diff().to_string())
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
