//! Holding what a script did in a trial to what its case expects.

use super::gather::what_is_at;
use super::trial::Tried;
use crate::rules::digest::Digest;
use crate::rules::entry::Entry;
use crate::rules::error::Result;
use crate::rules::found_files::Found;
use crate::rules::json;
use crate::rules::likeness::{is_like_output, is_like_text, without_numbers};
use crate::rules::numbers::is_same;
use crate::rules::outcome::Stop;
use crate::rules::path::WorkPath;
use crate::rules::text::shorten;
use crate::store::evidence::{Blobs, Case, Left};
use serde_json::Value;
use std::collections::{BTreeSet, HashMap};

const LONGEST_VALUE: usize = 500;
const EXECUTABLE: u32 = 0o100;

pub struct Expected {
    pub output: Option<Value>,
    /// Whether a program gave the result, which is then to come out byte for byte.
    pub is_exact: bool,
    /// Whether the case's changes are to be made again. A person who corrects it speaks of none.
    pub has_changes: bool,
    /// What the run left in the files that it changed.
    pub contents: HashMap<Digest, Vec<u8>>,
}

/// How a trial came out.
pub enum Likeness {
    /// It finished, and did nothing that the case speaks against.
    AsExpected,
    CloserLook(String),
    Differs(&'static str, String),
    Unknown(String),
}

/// `usual_paths` has those that any case's run changed, with their numbers left out. It is `None`
/// if no case's changes are known.
pub fn compare(
    case: &Case,
    expected: &Expected,
    usual_paths: Option<&BTreeSet<String>>,
    tried: &Tried,
) -> Likeness {
    let outcome = &tried.outcome;
    let why = outcome.why().unwrap_or_default().to_owned();
    if outcome.stop == Stop::NeedsLook {
        return Likeness::Unknown(why);
    }
    for denial in &outcome.denied {
        let only_looks = matches!(denial.entry, Some(Entry::Read(_) | Entry::Env(_)));
        if !only_looks && !case.denied.contains(&denial.call) {
            return Likeness::Differs(
                "it writes or reaches outside its ceiling",
                denial.to_string(),
            );
        }
    }
    if let Some(cause) = &outcome.cause {
        return Likeness::CloserLook(cause.clone());
    }
    if !outcome.is_done() {
        return Likeness::Differs("it does not finish", why);
    }

    let mut output = outcome.output.clone();
    tried.secrets.scrub_json(&mut output);
    if let Some(wanted) = &expected.output
        && !is_same(wanted, &output)
        && (expected.is_exact || !is_like_output(wanted, &output))
    {
        let detail = format!("it gives {}, and the case expects {}", shown(&output), shown(wanted));
        return Likeness::Differs("its output differs", detail);
    }
    if let Some(call) = &tried.left_out {
        return Likeness::Differs("it leaves out something that the run did", call.clone());
    }
    if let Some(detail) = change_elsewhere(case, expected, usual_paths, tried) {
        return Likeness::Differs("it writes elsewhere", detail);
    }
    if expected.has_changes {
        for (path, wanted) in &case.changes {
            match unlike(case, expected, tried, path, wanted) {
                Ok(None) => {}
                Ok(Some(detail)) => return Likeness::Differs("its file changes differ", detail),
                Err(why) => return Likeness::Differs("its file changes differ", why.to_string()),
            }
        }
    }
    Likeness::AsExpected
}

/// Only a program's own run shows all that the job changes. A model leaves out such things as a log.
fn change_elsewhere(
    case: &Case,
    expected: &Expected,
    usual_paths: Option<&BTreeSet<String>>,
    tried: &Tried,
) -> Option<String> {
    let is_usual = |path: &WorkPath| {
        usual_paths.is_none_or(|all| all.contains(&without_numbers(path.as_str())))
    };
    let changed = &tried.outcome.files;
    for path in changed {
        let may_change = !expected.is_exact && is_usual(path);
        if !case.changes.contains_key(path) && !may_change {
            return Some(format!("it changes {path}"));
        }
    }
    for folder in &tried.folders {
        if !is_usual(folder) && !changed.iter().any(|path| path.is_within(folder)) {
            return Some(format!("it makes the folder {folder}"));
        }
    }
    None
}

fn shown(value: &Value) -> String {
    shorten(&value.to_string(), LONGEST_VALUE).into()
}

/// How what the trial left at a path differs from what the run left, if it does.
fn unlike(
    case: &Case,
    expected: &Expected,
    tried: &Tried,
    path: &WorkPath,
    wanted: &Left,
) -> Result<Option<String>> {
    let files = tried.draft.as_ref().and_then(|draft| draft.files());
    let changed = if tried.outcome.files.contains(path) { files } else { None };
    let Some(files) = changed else {
        return Ok(Some(format!("it does not change {path}")));
    };
    let mut blobs = Blobs::default();
    let left = what_is_at(&files, path, &tried.secrets, &mut blobs)?;
    let (Left::File { mode, content }, Left::File { mode: wanted_mode, content: wanted_content }) =
        (&left, wanted)
    else {
        return Ok((left != *wanted).then(|| format!("it leaves something else at {path}")));
    };

    // A new file's other bits follow the umask, which differs between cron and a terminal.
    let was_there = matches!(case.files.0.get(path), Some(Found::File { .. }));
    let bits = if was_there { 0o777 } else { EXECUTABLE };
    if mode & bits != wanted_mode & bits {
        return Ok(Some(format!("it gives {path} the mode {mode:o}, and not {wanted_mode:o}")));
    }
    if content == wanted_content {
        return Ok(None);
    }
    let now = str::from_utf8(blobs.get(*content));
    let then = str::from_utf8(&expected.contents[wanted_content]);
    let (Ok(now), Ok(then)) = (now, then) else {
        return Ok(Some(format!("it leaves other bytes in {path}")));
    };
    if !expected.is_exact && is_like_text(then, now) {
        return Ok(None);
    }
    Ok(Some(format!("in {path}, {}", first_difference(then, now))))
}

fn first_difference(wanted: &str, found: &str) -> String {
    let mut wanted = wanted.split_inclusive('\n');
    let mut found = found.split_inclusive('\n');
    let mut number = 0;
    loop {
        number += 1;
        let [then, now] = [wanted.next(), found.next()].map(Option::unwrap_or_default);
        if then != now || then.is_empty() {
            let [then, now] = [then, now].map(|line| shown(&line.into()));
            return format!("line {number} is {now}, and the case expects {then}");
        }
    }
}

pub fn read_output(text: &str) -> Result<Value> {
    json::parse("the expected output", text)
}
