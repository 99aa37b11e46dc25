//! Reading, from a command's error messages, what its confinement kept it from. The messages are the
//! command's own, so all that ever comes of this is a denial in the result.

use super::ceiling::Whitelist;
use super::entry::Entry;
use super::path::{WorkPath, is_protected};
use serde::{Deserialize, Serialize};

const MOST_LINES: usize = 200;
const LONGEST_LINE: usize = 1000;
const MOST_FOUND: usize = 20;

const NO_NAMES: [&str; 5] = [
    "could not resolve host",
    "unable to resolve host",
    "failure in name resolution",
    "getaddrinfo e",
    "network is unreachable",
];
/// A command's own server can refuse it too.
const NO_ANSWER: [&str; 3] = ["failed to connect to", "connection refused", "econnrefused"];

/// Journals store this.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Blocked {
    Read(WorkPath),
    Change(WorkPath),
    Variable(String),
    Repository,
    Network,
}

/// What is known of a command that has ended.
pub struct Witness<'a> {
    pub whitelist: &'a Whitelist,
    /// The workspace's absolute path, as the command had it.
    pub root: &'a str,
    /// The paths that were covered up.
    pub hidden: &'a [WorkPath],
    /// If so, any path or variable that it missed counts, and not only one that was covered up.
    pub is_a_script: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Failure {
    Missing,
    Forbidden,
    Unchangeable,
}

const FAILURES: [(&str, Failure); 6] = [
    ("no such file or directory", Failure::Missing),
    ("directory nonexistent", Failure::Missing),
    ("permission denied", Failure::Forbidden),
    ("read-only file system", Failure::Unchangeable),
    ("device or resource busy", Failure::Unchangeable),
    ("resource busy or locked", Failure::Unchangeable),
];

impl Witness<'_> {
    pub fn read(&self, stderr: &str) -> Vec<Blocked> {
        let mut found = Vec::new();
        for line in stderr.lines().rev().take(MOST_LINES) {
            if line.len() <= LONGEST_LINE
                && let Some(blocked) = self.read_line(line)
                && !found.contains(&blocked)
                && found.len() < MOST_FOUND
            {
                found.insert(0, blocked);
            }
        }
        found
    }

    fn read_line(&self, line: &str) -> Option<Blocked> {
        let lower = line.to_ascii_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
        let names_hosts = self.whitelist.has(|entry| matches!(entry, Entry::Web(_)));
        if says(&["not a git repository"]) {
            return Some(Blocked::Repository);
        }
        if says(&NO_NAMES) || (names_hosts && says(&NO_ANSWER)) {
            return Some(Blocked::Network);
        }
        if self.is_a_script && says(&[": unbound variable", ": parameter not set"]) {
            let name = line.rsplit(": ").nth(1)?;
            let is_a_name = !name.starts_with(|c: char| c.is_ascii_digit() || c.is_lowercase());
            return match format!("env:{name}").parse() {
                Ok(Entry::Env(name)) if is_a_name => Some(Blocked::Variable(name)),
                _ => None,
            };
        }

        let (phrase, failure) = FAILURES.into_iter().find(|(phrase, _)| lower.contains(phrase))?;
        let named = path_in(line, lower.find(phrase)?)?;
        let path = self.resolve(named)?;
        if failure != Failure::Missing
            && let Some(covered) = self.covered(&path)
        {
            let is_a_change = failure == Failure::Unchangeable;
            return Some(if is_a_change {
                Blocked::Change(covered)
            } else {
                Blocked::Read(covered)
            });
        }
        // A folder keeps its name for as long as it holds one.
        if lower.contains("busy")
            && let Some(inside) = self.hidden.iter().find(|hidden| hidden.is_within(&path))
        {
            return Some(Blocked::Change(inside.clone()));
        }
        if failure == Failure::Unchangeable
            && let Some(repository) = path.ancestors().find(|above| is_protected(above.name()))
        {
            return Some(Blocked::Change(repository));
        }
        if !self.is_a_script {
            return None;
        }
        let is_readable = self.whitelist.for_commands().covers(&Entry::Read(path.clone()));
        match failure {
            Failure::Missing | Failure::Forbidden if !is_readable => Some(Blocked::Read(path)),
            Failure::Missing => None,
            Failure::Forbidden | Failure::Unchangeable => Some(Blocked::Change(path)),
        }
    }

    fn resolve(&self, named: &str) -> Option<WorkPath> {
        let inside = named.strip_prefix(self.root).and_then(|rest| rest.strip_prefix('/'));
        inside.unwrap_or(named).parse().ok().filter(|path: &WorkPath| !path.is_root())
    }

    /// The command may have named it from another folder than the workspace's.
    fn covered(&self, path: &WorkPath) -> Option<WorkPath> {
        let end = format!("/{path}");
        let holder = self.hidden.iter().find(|hidden| path.is_within(hidden));
        holder
            .or_else(|| self.hidden.iter().find(|hidden| hidden.as_str().ends_with(&end)))
            .cloned()
    }
}

/// The first thing that is quoted, or else the last word that stands alone before the failure.
fn path_in(line: &str, failure_at: usize) -> Option<&str> {
    let line_without_apostrophes = line.find("n't ").map_or(line, |at| &line[at + 4..]);
    if let Some(quoted) = line_without_apostrophes.split(['\'', '"', '‘', '’']).nth(1) {
        return Some(quoted);
    }
    // The first part is the tool's name.
    let parts: Vec<&str> = line[..failure_at].split(": ").skip(1).collect();
    let is_a_word = |part: &&str| !part.is_empty() && !part.contains(' ');
    parts
        .into_iter()
        .rev()
        .find(is_a_word)
        .filter(|part| part.parse::<u32>().is_err() && *part != "error")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::ceiling::tests::whitelist;
    use serde_json::{Value, json};

    fn read(line: &str, is_a_script: bool) -> Value {
        let witness = Witness {
            whitelist: &whitelist(&["bash", "read:docs", "write:build"]),
            root: "/work",
            hidden: &["build/a.pem".parse().unwrap()],
            is_a_script,
        };
        json!(witness.read(line).first())
    }

    #[test]
    fn a_covered_path_is_found_however_a_tool_names_it() {
        for line in [
            "rm: cannot remove 'build/a.pem': Device or resource busy",
            "mv: cannot move 'build' to 'old': Device or resource busy",
            "OSError: [Errno 16] Device or resource busy: 'a.pem'",
            "Error: EBUSY: resource busy or locked, unlink '/work/build/a.pem'",
            "mv: cannot move ‘./build/a.pem’ to ‘b’: Device or resource busy",
        ] {
            assert_eq!(read(line, false), json!({ "change": "build/a.pem" }), "{line}");
        }
        let line = "tar: build/a.pem: Cannot open: Permission denied";
        assert_eq!(read(line, false), json!({ "read": "build/a.pem" }));
    }

    #[test]
    fn any_other_path_counts_only_for_a_script() {
        let outside = "cat: data/a: No such file or directory";

        assert_eq!(read(outside, false), Value::Null);
        assert_eq!(read(outside, true), json!({ "read": "data/a" }));
        assert_eq!(read("cat: docs/a: No such file or directory", true), Value::Null);
        assert_eq!(read("cat: /etc/a: No such file or directory", true), Value::Null);
        assert_eq!(read("a.sh: line 2: b: Read-only file system", true), json!({ "change": "b" }));
    }
}
