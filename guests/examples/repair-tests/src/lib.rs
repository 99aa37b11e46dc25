//! Asks the model for edits until the host says that the tests pass.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::fs;
use std::path::{Path, PathBuf};
use subharness::tests::{self, Report};
use subharness::verdicts::Verdict;
use subharness::{Result, closer_look, incomplete, model};

const SOURCE: [&str; 7] = ["rs", "py", "go", "js", "mjs", "cjs", "ts"];
const SKIPPED: [&str; 3] = ["target", "node_modules", "venv"];
/// How much source one question may hold.
const MOST_SHOWN: usize = 40_000;

#[derive(Deserialize, JsonSchema)]
struct Input {
    /// How many times to ask the model. By default, 3.
    attempts: Option<u8>,
}

#[derive(Serialize, JsonSchema)]
struct Repair {
    /// The files that were changed.
    edited: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Edit {
    path: String,
    /// Text that occurs exactly once in the file.
    old: String,
    new: String,
}

subharness::program!(run);

fn run(input: Input) -> Result<Repair> {
    let (mut edited, mut attempts) = (Vec::new(), input.attempts.unwrap_or(3));
    loop {
        let report = tests::run()?;
        let verdict = report.verdict();
        verdict.submit();
        match verdict {
            Verdict::Pass(_) => return Ok(Repair { edited }),
            Verdict::Indeterminate(why) if edited.is_empty() => return incomplete(why.detail),
            Verdict::Indeterminate(why) => return closer_look(why.detail),
            Verdict::Fail(why) if attempts == 0 => return closer_look(why.detail),
            Verdict::Fail(_) => attempts -= 1,
        }
        let Edit { path, old, new } = model::ask_for(&question(&report)?)?;
        let text = fs::read_to_string(&path).unwrap_or_default();
        if text.matches(&old).count() == 1 {
            fs::write(&path, text.replacen(&old, &new, 1))?;
            edited.extend((!edited.contains(&path)).then_some(path));
        }
    }
}

fn question(report: &Report) -> Result<String> {
    let failures =
        report.failures.iter().take(5).map(|test| format!("{}\n{}\n", test.name, test.output));
    let failures = Some(failures.collect::<String>()).filter(|text| !text.is_empty());
    let failures = failures.as_ref().unwrap_or(&report.output);
    let mut files = Vec::new();
    gather(Path::new("."), &mut files)?;
    // The files that the failures name come first.
    files.sort_by_key(|path| {
        !failures.contains(&*path.file_stem().unwrap_or_default().to_string_lossy())
    });
    let mut source = String::new();
    for path in files {
        match fs::read_to_string(&path) {
            Ok(text) if source.len() + text.len() < MOST_SHOWN => {
                source += &format!("--- {}\n{text}\n", path.display());
            }
            _ => {}
        }
    }
    Ok(format!(
        "These tests fail:\n{failures}\nThe source:\n{source}\nFix the code, and not the tests. Reply \
         with one edit as JSON: `path`, `old` (text that occurs exactly once in it) and `new`."
    ))
}

fn gather(folder: &Path, files: &mut Vec<PathBuf>) -> Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let (name, path) = (entry.file_name().to_string_lossy().into_owned(), entry.path());
        if entry.file_type()?.is_dir() && !name.starts_with('.') && !SKIPPED.contains(&&*name) {
            gather(&path, files)?;
        } else if name.rsplit_once('.').is_some_and(|(_, ending)| SOURCE.contains(&ending)) {
            files.push(path.strip_prefix(".").unwrap_or(&path).to_owned());
        }
    }
    Ok(())
}
