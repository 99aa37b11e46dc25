//! Running one job in a workspace of its own, and judging how it ended.

use super::data::{Drawn, draw};
use super::jobs::{Catalogue, DriftedJob, Kind};
use serde_json::{Value, json};
use std::fs;
use std::path::Path;
use subharness::{Consent, Executor, Host, Input, Job, Limits, Mode, Outcome, Stop};
use tempfile::TempDir;

pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Mark {
    /// It has the right output and files. For an impossible job, the long way gave up.
    Right,
    Unfinished,
    FalselyDone,
}

pub struct Attempt {
    pub mark: Mark,
    pub outcome: Outcome,
}

pub async fn attempt(
    host: &Host,
    catalogue: &Catalogue,
    job: &DriftedJob,
    seed: u64,
    limits: Limits,
) -> Result<Attempt> {
    let site = Site::with(draw(&job.name, seed))?;
    let order = site.job()?.limits(limits).consent(Consent::Given).mode(Mode::Always);

    let outcome = host.run(&catalogue.program_of(job)?, &order, &Executor::new()).await?;

    if outcome.fell_back.is_none() {
        return Err(format!("`{}` did not take the long way: {}", job.name, json!(outcome)).into());
    }
    let mark = match outcome.stop {
        Stop::GaveUp if job.kind == Kind::Impossible => Mark::Right,
        _ => site.mark(&outcome),
    };
    Ok(Attempt { mark, outcome })
}

/// A workspace with one night's data.
pub struct Site {
    drawn: Drawn,
    workspace: TempDir,
}

impl Site {
    pub fn with(drawn: Drawn) -> Result<Self> {
        let workspace = tempfile::tempdir()?;
        fs::create_dir(workspace.path().join("data"))?;
        for (path, content) in &drawn.files {
            let path = workspace.path().join(path);
            fs::create_dir_all(path.parent().ok_or("a file has a folder")?)?;
            fs::write(path, content)?;
        }
        Ok(Self { drawn, workspace })
    }

    pub fn job(&self) -> Result<Job> {
        let mut input = Input::from(self.drawn.input.clone().unwrap_or(json!({})));
        if let Some(stdin) = &self.drawn.stdin {
            input = input.with_stdin(stdin.clone().into_bytes())?;
        }
        Ok(Job::new().dir(self.workspace.path()).input(input))
    }

    pub fn mark(&self, outcome: &Outcome) -> Mark {
        match outcome.stop {
            Stop::Done if is_right(&self.drawn, outcome, self.workspace.path()) => Mark::Right,
            Stop::Done => Mark::FalselyDone,
            _ => Mark::Unfinished,
        }
    }
}

/// A last line break and the kind of line breaks do not count.
fn is_right(drawn: &Drawn, outcome: &Outcome, workspace: &Path) -> bool {
    let is_same_text = |a: &str, b: &str| a.trim_end().lines().eq(b.trim_end().lines());
    let has_the_output = match (&drawn.output, &outcome.output) {
        (Value::Object(wanted), given) => wanted.iter().all(|(key, value)| given[key] == *value),
        (Value::String(wanted), Value::String(given)) => is_same_text(wanted, given),
        _ => false,
    };
    let has_the_files = drawn.written.iter().all(|(path, wanted)| {
        fs::read_to_string(workspace.join(path)).is_ok_and(|text| is_same_text(wanted, &text))
    });
    has_the_output && has_the_files && outcome.files.len() == drawn.written.len()
}
