//! `test`.

use super::authoring::note_if_stale;
use super::{Context, write_file};
use crate::cli::arguments::Test;
use crate::cli::console::{Exit, counted};
use crate::cli::progress::{self, executor};
use serde_json::json;
use std::path::{Path, PathBuf};
use subharness::{Case, Error, ErrorKind, Job, Result, Stop, harmless_line};

impl Test {
    fn folder(&self) -> PathBuf {
        let program = Path::new(&self.program);
        self.cases.clone().unwrap_or_else(|| {
            if program.is_dir() { program.join("cases") } else { program.with_extension("cases") }
        })
    }
}

impl Context {
    pub(super) async fn test(&self, test: &Test) -> Result<Exit> {
        let folder = &test.folder();
        if let Some(task) = &test.save {
            return self.save_case(task, folder, test.expect_done);
        }
        let program =
            self.with_function(self.host.load(&test.program, Path::new("."))?, None).await?;
        note_if_stale(Path::new(&test.program), &program);
        let is_case = |path: &PathBuf| {
            path.extension().is_some_and(|ending| {
                ending.eq_ignore_ascii_case("json") || ending.eq_ignore_ascii_case("toml")
            })
        };
        let mut files: Vec<PathBuf> = folder
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path())
            .filter(is_case)
            .collect();
        files.sort();
        if files.is_empty() {
            return Err(Error::new(
                ErrorKind::NotFound,
                format!("there are no cases in {}", folder.display()),
            )
            .with_help("write one, or run the program and keep that run with --save last"));
        }
        let cases = files.iter().map(|file| Case::read(file)).collect::<Result<Vec<_>>>()?;
        let (job, executor) =
            (test.testing.apply(Job::new().limits(test.caps.limits()), None)?, executor());
        let (mut reports, mut text, mut failed) = (Vec::new(), String::new(), 0);
        for (file, case) in files.iter().zip(&cases) {
            let (name, trial) = (
                file.file_stem().unwrap_or_default().to_string_lossy(),
                self.host.try_case(&program, case, &job, &executor).await?,
            );
            progress::clear();
            if trial.outcome.stop == Stop::Cancelled {
                return Ok(Exit::Cancelled);
            }
            failed += usize::from(!trial.misses.is_empty());
            text += &format!(
                "{}  {}\n",
                if trial.misses.is_empty() { "ok    " } else { "FAILED" },
                harmless_line(&name)
            );
            text.extend(
                trial.misses.iter().map(|miss| format!("        {}\n", harmless_line(miss))),
            );
            reports.push(json!({ "case": name, "passed": trial.misses.is_empty(), "misses": trial.misses, "outcome": trial.outcome }));
        }
        let report = json!({ "passed": cases.len() - failed, "failed": failed, "cases": reports });
        self.console
            .report(&report, || format!("{text}{}, {failed} failed", counted(cases.len(), "case")));
        Ok(if failed == 0 { Exit::Done } else { Exit::NoPass })
    }

    fn save_case(&self, task: &str, folder: &Path, expect_done: bool) -> Result<Exit> {
        let (case, task) = (self.host.case_of(task)?, self.host.show(task)?.summary.task);
        let (case, file) = (
            if expect_done { case.expecting_done() } else { case },
            folder.join(format!("{task}.json")),
        );
        std::fs::create_dir_all(folder).map_err(Error::io("make", folder))?;
        write_file(&file, format!("{:#}\n", json!(case)).as_bytes())?;
        Ok(self.console.report(&json!({ "case": file.to_string_lossy() }), || {
            format!("saved {}\nit holds the task's input, files and replies: read it before you share it", file.display())
        }))
    }
}
