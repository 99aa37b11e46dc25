//! Running a saved case, in a workspace and a home of its own, and comparing what comes of it.

use super::case::{Case, Expected, content_of, verdict_kind};
use crate::capabilities::files::workspace::Workspace;
use crate::rules::approval::Consent;
use crate::rules::content::Content;
use crate::rules::entry::Entry;
use crate::rules::error::{Error, ErrorKind, Result};
use crate::rules::json::Input;
use crate::rules::likeness::is_like_output;
use crate::rules::mode::{Mode, Nobody};
use crate::rules::numbers::is_same;
use crate::rules::outcome::{Outcome, Stop};
use crate::rules::path::WorkPath;
use crate::rules::program::Program;
use crate::rules::text::shorten;
use crate::store::catalogue::Catalogue;
use crate::store::settings::Settings;
use crate::system::disk;
use crate::tasks::backends::ScriptedBackends;
use crate::tasks::executor::Executor;
use crate::tasks::job::Job;
use crate::tasks::packages;
use crate::tasks::run::run;
use crate::tasks::services::Services;
use serde::Serialize;
use serde_json::{Value, json};
use std::path::Path;
use std::{fs, io};

/// What came of running a case.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Trial {
    /// Each way in which the run was not as expected. Empty if the case passed.
    pub misses: Vec<String>,
    /// How the run ended.
    pub outcome: Outcome,
}

pub async fn try_case(
    settings: &Settings,
    program: &Program,
    case: &Case,
    job: &Job,
    executor: &Executor,
) -> Result<Trial> {
    let mut program = packages::provide(&settings.home, program, job, executor).await?;
    let folder = tempfile::tempdir().map_err(Error::io("write in", &std::env::temp_dir()))?;
    let resolved = folder.path().canonicalize().map_err(Error::io("open", folder.path()))?;
    let root = &resolved.join("work");
    lay_out(case, root)?;
    // A script lies in the case's workspace where it lies in the job's.
    if let Some(origin) = program.origin() {
        let workspace = job.workspace().unwrap_or_default();
        let moved = root.join(origin.strip_prefix(workspace).unwrap_or(origin));
        program = program.found_at(&moved);
    }
    let program = &program;
    let settings = settings_for(case, program, settings, &folder.path().join("home"));
    let services = Services::new(settings, ScriptedBackends(case.replies.clone()));
    if program.ceiling().whitelist.covers(&Entry::Memory) {
        Catalogue::of(services.home()).save(program, "so that it can keep notes")?;
    }

    let mut input = Input::from(case.input.clone().unwrap_or(json!({})));
    if let Some(stdin) = &case.stdin {
        input =
            input.with_stdin(stdin.bytes().map_err(Error::io("lay out", Path::new("stdin")))?)?;
    }
    let job = Job { queue: None, is_preview: false, ..job.clone() }
        .dir(root)
        .consent(Consent::Given)
        .mode(Mode::Always)
        .record(false)
        .input(input)
        .arguments(case.args.clone());
    let outcome = match run(&services, program, &job, &executor.clone().prompts(Nobody)).await {
        // A case may expect its input to be refused.
        Err(refusal) if refusal.kind() == ErrorKind::Invalid => Outcome::from(&refusal),
        ran => ran?,
    };
    let workspace = Workspace::open(root, services.home())?;
    Ok(Trial { misses: misses(&case.expect, &outcome, &workspace), outcome })
}

/// The operator's settings, with an empty store, and the case's variables in place of the real
/// ones.
fn settings_for(case: &Case, program: &Program, real: &Settings, data: &Path) -> Settings {
    let mut settings = real.clone();
    settings.home.data = data.to_owned();
    settings.notify = None;
    for entry in program.ceiling().whitelist.entries() {
        let Entry::Env(name) = entry else { continue };
        match case.env.get(name) {
            Some(value) => settings.variables.insert(name.clone(), value.clone()),
            None => settings.variables.remove(name),
        };
    }
    settings
}

fn lay_out(case: &Case, root: &Path) -> Result<()> {
    disk::make_folder(root)?;
    for (name, content) in &case.files {
        let path = root.join(WorkPath::try_from(name.as_str())?.as_str());
        let made = if name.ends_with('/') {
            fs::create_dir_all(&path)
        } else {
            write_file(&path, content)
        };
        made.map_err(Error::io("lay out", Path::new(name)))?;
    }
    Ok(())
}

fn write_file(path: &Path, content: &Content) -> io::Result<()> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    fs::write(path, content.bytes()?)
}

fn misses(expected: &Expected, outcome: &Outcome, workspace: &Workspace) -> Vec<String> {
    let mut misses = Vec::new();
    let mut compare = |what: &str, wanted: Value, found: Value| {
        if !is_same(&wanted, &found) {
            let wanted = shorten(&wanted.to_string(), 500).into_owned();
            let found = shorten(&found.to_string(), 500).into_owned();
            misses.push(format!("{what} is {found}, and the case expects {wanted}"));
        }
    };
    compare("stop", json!(expected.stop.unwrap_or(Stop::Done)), json!(outcome.stop));
    compare("long_way", json!(expected.long_way), json!(outcome.fell_back.is_some()));
    if let Some(output) = &expected.output
        && !(expected.model_labelled && is_like_output(output, &outcome.output))
    {
        compare("output", output.clone(), outcome.output.clone());
    }
    let sentence = outcome.why().or(outcome.fell_back.as_deref()).unwrap_or_default();
    if let Some(part) = &expected.reason
        && !sentence.contains(part)
    {
        compare("reason", json!(part), json!(sentence));
    }
    if let Some(verdict) = &expected.verdict {
        compare("verdict", json!(verdict), json!(verdict_kind(outcome)));
    }
    let denied: Vec<&Entry> = outcome.denied.iter().filter_map(|one| one.entry.as_ref()).collect();
    if let Some(wanted) = &expected.denied {
        compare("denied", json!(wanted), json!(denied));
    }
    for (path, content) in &expected.files {
        let found = content_at(workspace, path);
        compare(path.as_str(), content_or_absent(content), content_or_absent(&found));
    }
    if !misses.is_empty() && !sentence.is_empty() {
        misses.push(format!("it ended with: {sentence}"));
    }
    misses
}

fn content_at(workspace: &Workspace, path: &WorkPath) -> Option<Content> {
    let (file, _) = workspace.real.open_to_read(path).ok()?;
    content_of(file).ok()
}

fn content_or_absent(content: &Option<Content>) -> Value {
    match content {
        Some(content) => json!(content),
        None => json!({ "absent": true }),
    }
}
