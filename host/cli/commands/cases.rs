//! `test`.

use super::context::Context;
use crate::cli::arguments::Test;
use crate::cli::console::eprint_labelled;
use crate::cli::exit::Exit;
use crate::cli::layout::counted;
use crate::cli::{executor, input, load, output_file, progress};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};
use subharness::{Case, Error, ErrorKind, Job, Result, Stop, Trial, harmless_line};

pub async fn test(context: &Context, flags: &Test) -> Result<Exit> {
    let folder = case_folder(flags);
    match &flags.save {
        Some(task) => save_case(context, task, &folder, flags),
        None => run_cases(context, flags, &folder).await,
    }
}

fn case_folder(flags: &Test) -> PathBuf {
    let program = Path::new(&flags.program);
    if let Some(folder) = &flags.cases {
        folder.clone()
    } else if program.is_dir() {
        program.join("cases")
    } else {
        program.with_extension("cases")
    }
}

fn save_case(context: &Context, task: &str, folder: &Path, flags: &Test) -> Result<Exit> {
    let mut case = context.host.case_of(task)?;
    if let Some(output) = &flags.expect {
        case = case.expecting_output(input::from_flag(Some(output))?.value().clone());
    } else if flags.expect_done {
        case = case.expecting_done();
    }
    if case.checks_no_result() {
        let text =
            "the task has no output to expect, so any would pass; give one with --expect JSON";
        eprint_labelled("note", text);
    }
    let id = context.host.show(task)?.summary.task;
    let file = folder.join(format!("{id}.json"));
    std::fs::create_dir_all(folder).map_err(Error::io("make", folder))?;
    output_file::write_json(&file, &json!(case))?;
    Ok(context.console.report(&json!({ "case": file.to_string_lossy() }), || {
        format!(
            "saved {}\nit holds the task's input, files and replies: read it before you share it",
            file.display()
        )
    }))
}

async fn run_cases(context: &Context, flags: &Test, folder: &Path) -> Result<Exit> {
    let host = &context.host;
    let program = host.load(&flags.program, Path::new("."))?;
    let program = load::with_function(host, program, None, &Default::default()).await?;
    load::warn_if_stale(Path::new(&flags.program), &program);
    let files = case_files(folder);
    if files.is_empty() {
        let message = format!("there are no cases in {}", folder.display());
        return Err(Error::new(ErrorKind::NotFound, message)
            .with_help("write one, or run the program and keep that run with --save last"));
    }
    // All are read first, so that a broken file is reported before any case runs.
    let cases = files.iter().map(|file| Case::read(file)).collect::<Result<Vec<_>>>()?;
    let job = flags.tests.apply(Job::new().limits(flags.limits.to_limits()), None)?;
    let executor = executor::interactive();

    let mut results = Results::default();
    for (file, case) in files.iter().zip(&cases) {
        let trial = host.try_case(&program, case, &job, &executor).await?;
        progress::clear();
        if trial.outcome.stop == Stop::Cancelled {
            return Ok(Exit::Cancelled);
        }
        results.add(&file.file_stem().unwrap_or_default().to_string_lossy(), case, &trial);
    }

    let Results { cases, lines, failed } = results;
    let report = json!({ "passed": cases.len() - failed, "failed": failed, "cases": cases });
    let text = || format!("{lines}{}, {failed} failed", counted(cases.len(), "case"));
    context.console.report(&report, text);
    Ok(if failed == 0 { Exit::Done } else { Exit::NoPass })
}

/// The JSON and TOML files of a folder, by name. A folder that cannot be read has none.
fn case_files(folder: &Path) -> Vec<PathBuf> {
    let Ok(entries) = folder.read_dir() else { return Vec::new() };
    let mut files = Vec::new();
    for entry in entries.flatten() {
        let path = entry.path();
        let extension = path.extension().unwrap_or_default();
        if extension.eq_ignore_ascii_case("json") || extension.eq_ignore_ascii_case("toml") {
            files.push(path);
        }
    }
    files.sort();
    files
}

/// The cases that have run, as JSON and as text.
#[derive(Default)]
struct Results {
    cases: Vec<Value>,
    lines: String,
    failed: usize,
}

impl Results {
    fn add(&mut self, name: &str, case: &Case, trial: &Trial) {
        let passed = trial.misses.is_empty();
        if !passed {
            self.failed += 1;
        }
        let status = if passed { "ok" } else { "FAILED" };
        let caution = if case.checks_no_result() { "  (it checks no output)" } else { "" };
        self.lines += &format!("{status:6}  {}{caution}\n", harmless_line(name));
        for miss in &trial.misses {
            self.lines += &format!("        {}\n", harmless_line(miss));
        }
        self.cases.push(json!({
            "case": name,
            "passed": passed,
            "checks_no_result": case.checks_no_result(),
            "misses": trial.misses,
            "outcome": trial.outcome,
        }));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cases_are_the_json_and_toml_files_in_order() {
        let folder = tempfile::tempdir().unwrap();
        for name in ["b.TOML", "notes.txt", "json", "a.json"] {
            std::fs::write(folder.path().join(name), "").unwrap();
        }

        let expected = ["a.json", "b.TOML"].map(|name| folder.path().join(name));
        assert_eq!(case_files(folder.path()), expected);
        assert!(case_files(&folder.path().join("missing")).is_empty());
    }
}
