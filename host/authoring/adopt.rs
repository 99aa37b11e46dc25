//! Finding the whitelist of a script that has none.
//!
//! No gate ever widens. The script is previewed, a person is asked about each thing that it was
//! denied, and it is previewed again under what they allowed, until it is denied nothing new.

use crate::gate::journal::History;
use crate::gate::record::Recorded;
use crate::rules::approval::Consent;
use crate::rules::call::Call;
use crate::rules::ceiling::Whitelist;
use crate::rules::confinement::Confinement;
use crate::rules::entry::Entry;
use crate::rules::error::{Error, ErrorKind, Result};
use crate::rules::event::Event;
use crate::rules::mode::{Answer, Question, Reach};
use crate::rules::narrowest::narrowest;
use crate::rules::new_block::{self, NewBlock};
use crate::rules::outcome::{Outcome, Stop};
use crate::rules::path::WorkPath;
use crate::rules::program::Program;
use crate::rules::requirement::Requirement;
use crate::rules::text::some_of;
use crate::tasks::consent::reads_by_import;
use crate::tasks::executor::Executor;
use crate::tasks::job::Job;
use crate::tasks::packages;
use crate::tasks::run::run;
use crate::tasks::services::Services;
use serde::Serialize;
use std::sync::Arc;

const MOST_PREVIEWS: usize = 100;
/// After this many files of one folder, the question is about the folder.
const MOST_FILES_ASKED: usize = 3;

/// What came of adopting a script.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Adoption {
    /// The narrowest whitelist under which it does what it was allowed to.
    pub whitelist: Whitelist,
    /// The entries that the person said no to.
    pub refused: Vec<Entry>,
    /// The entries that nobody was there to answer for. With any, the whitelist is not whole.
    pub unanswered: Vec<Entry>,
    /// Its manifest block, as comment lines.
    pub block: String,
    /// How its last preview ended. That one is kept as a task.
    pub outcome: Outcome,
}

impl Adoption {
    /// The text of the script's file, with the block in it. `name` is what an error calls the file.
    pub fn added_to(&self, name: &str, file: &[u8]) -> Result<String> {
        new_block::insert(name, file, &self.block)
    }
}

struct Preview {
    outcome: Outcome,
    calls: Vec<Call>,
    reaches: Vec<Reach>,
}

#[derive(Default)]
struct Answers {
    allowed: Vec<Entry>,
    /// Those that stay even if the preview used less of them.
    kept: Vec<Entry>,
    refused: Vec<Entry>,
    unanswered: Vec<Entry>,
}

struct Adopter<'a> {
    services: &'a Arc<Services>,
    script: Program,
    job: &'a Job,
    executor: &'a Executor,
}

/// `packages` are those that the block must name, since the script's file does not.
pub async fn adopt(
    services: &Arc<Services>,
    script: &Program,
    packages: &[Requirement],
    job: &Job,
    executor: &Executor,
) -> Result<Adoption> {
    let Some(language) = script.script().map(|script| script.language) else {
        let message = format!("{} is not a script", script.name());
        return Err(Error::invalid(message).with_help("give a component a manifest with `pack`"));
    };
    if script.has_manifest() {
        return Err(Error::invalid(format!("{} has a manifest already", script.name()))
            .with_help("edit its block, or remove that and adopt it again"));
    }
    let locked =
        packages::provide(services.home(), &script.with_packages(packages)?, job, executor).await?;
    let adopter = Adopter { services, script: locked, job, executor };
    let mut answers = Answers::default();
    if let Consent::Within(allowed) = &job.consent {
        answers.allowed = allowed.entries().to_vec();
    }
    adopter.ask_about_siblings(&answers).await?;
    adopter.ask_about_native_code(&mut answers).await?;
    let last = adopter.preview_until_settled(&mut answers).await?;
    let (whitelist, outcome) = adopter.narrow(&answers, last).await?;
    let block = NewBlock {
        language,
        name: script.name(),
        whitelist: &whitelist,
        packages: &script.in_its_language(packages)?,
        is_main: script.outline().bundle.main,
        is_native: script.outline().bundle.native,
        limits: &job.limits,
    };
    let Answers { refused, unanswered, .. } = answers;
    Ok(Adoption { block: block.text(), whitelist, refused, unanswered, outcome })
}

impl Adopter<'_> {
    /// The gate never sees those, and no card is shown before a preview.
    async fn ask_about_siblings(&self, so_far: &Answers) -> Result<()> {
        let files = self.script.siblings_needing_consent();
        let is_allowed = |needed: &Entry| so_far.allowed.iter().any(|entry| entry.covers(needed));
        if reads_by_import(&self.script, self.job).iter().all(is_allowed) {
            return Ok(());
        }
        let what = format!("import {}, which is data or lies outside its folder", some_of(files));
        let mut answers = Answers { allowed: so_far.allowed.clone(), ..Answers::default() };
        let reach = Reach { what: what.clone(), entry: Entry::Read(WorkPath::ROOT), folder: None };
        self.ask(reach, &mut answers).await;
        if answers.refused.is_empty() && answers.unanswered.is_empty() {
            return Ok(());
        }
        Err(Error::new(ErrorKind::NobodyToAsk, format!("it wants to {what}"))
            .with_help("say yes at a terminal, or give --allow read"))
    }

    async fn ask_about_native_code(&self, answers: &mut Answers) -> Result<()> {
        if !self.script.is_native() {
            return Ok(());
        }
        let what = "run as native code, on the whole workspace unless --allow names paths".into();
        self.ask(Reach { what, entry: Entry::Shell, folder: None }, answers).await;
        if !answers.allowed.iter().any(Entry::is_shell) {
            return Err(Error::new(
                ErrorKind::NobodyToAsk,
                "it runs as native code, which needs \"bash\"",
            )
            .with_help("say yes at a terminal, or give --allow bash"));
        }
        // With no host allowed this reaches nothing more, and each that it wants shows as a denial.
        if self.services.probe().await.level == Confinement::Full {
            answers.allowed.push(Entry::ShellWeb);
        }
        Ok(())
    }

    async fn preview_until_settled(&self, answers: &mut Answers) -> Result<Preview> {
        for _ in 0..MOST_PREVIEWS {
            let preview = self.preview(&answers.allowed.clone().into()).await?;
            let allowed_before = answers.allowed.len();
            for reach in &preview.reaches {
                self.ask(reach.clone(), answers).await;
            }
            if answers.allowed.len() == allowed_before || !answers.unanswered.is_empty() {
                return Ok(preview);
            }
            self.discard(&preview);
        }
        let message = format!("it still reaches for more after {MOST_PREVIEWS} previews");
        Err(Error::new(ErrorKind::NotApproved, message).with_help("name its folders with --allow"))
    }

    async fn ask(&self, mut reach: Reach, answers: &mut Answers) {
        let settled = answers.allowed.iter().chain(&answers.unanswered);
        if settled.clone().any(|entry| entry.covers(&reach.entry)) {
            return;
        }
        let beside = settled.filter(|entry| entry.folder() == reach.folder).count();
        if beside >= MOST_FILES_ASKED
            && !reach.folder.as_ref().is_some_and(|folder| answers.refused.contains(folder))
            && let Some(folder) = reach.folder.take()
        {
            reach.entry = folder;
        }
        if answers.refused.contains(&reach.entry) {
            return;
        }
        let mut answer = None;
        if let Some(approver) = self.executor.approver() {
            let question = approver.approve(Question::Reach(&reach));
            answer = self.executor.cancel.run_until_cancelled(question).await.flatten();
        }
        // A native script has been given the whole workspace only while no path is named.
        if self.script.is_native()
            && matches!(answer, Some(Answer::Yes | Answer::Always))
            && matches!(reach.entry, Entry::Read(_) | Entry::Write(_))
            && Whitelist::from(answers.allowed.clone()).shell_has_whole_workspace()
        {
            answers.allowed.push(Entry::Write(WorkPath::ROOT));
        }
        match (answer, reach.folder) {
            (Some(Answer::Always), Some(folder)) => {
                answers.allowed.push(folder.clone());
                answers.kept.push(folder);
            }
            (Some(Answer::Yes | Answer::Always), _) => answers.allowed.push(reach.entry),
            (Some(Answer::No), _) => answers.refused.push(reach.entry),
            (None, _) => answers.unanswered.push(reach.entry),
        }
    }

    /// Tries what the last preview used, since a name that is drawn at random needs its folder.
    async fn narrow(&self, answers: &Answers, last: Preview) -> Result<(Whitelist, Outcome)> {
        let allowed = Whitelist::from(answers.allowed.clone());
        let mut kept = answers.kept.clone();
        // A request that a preview holds back is in no journal as a call.
        if last.outcome.denied.iter().any(|denial| denial.entry.is_none()) {
            kept.extend(answers.allowed.iter().filter(|entry| !entry.reaches_files()).cloned());
        }
        let used = narrowest(&allowed, &Vec::from_iter(&last.calls), kept);
        if allowed.beyond(&used).is_empty() || !answers.unanswered.is_empty() {
            return Ok((used, last.outcome));
        }
        let trial = self.preview(&used).await?;
        self.discard(&trial);
        let is_enough = !trial.reaches.iter().any(|reach| allowed.covers(&reach.entry));
        if is_enough && used.beyond(&allowed).is_empty() {
            return Ok((used, last.outcome));
        }
        Ok((narrowest(&allowed, &[], answers.allowed.clone()), last.outcome))
    }

    async fn preview(&self, whitelist: &Whitelist) -> Result<Preview> {
        let program = self.script.with_ceiling(whitelist, &self.job.limits)?;
        let job =
            self.job.clone().consent(Consent::Given).preview(true).long_way(false).record(true);
        // What it logs on the way to a denial is only noise beside the question.
        let mut quiet = self.executor.clone().stream_output(false);
        if let Some(observer) = quiet.observer.take() {
            quiet = quiet.observe(move |event| {
                if !matches!(event, Event::Log(_) | Event::Denied(_)) {
                    observer(event);
                }
            });
        }
        let outcome = run(self.services, &program, &job, &quiet).await?;
        let mut preview = Preview { calls: Vec::new(), reaches: Vec::new(), outcome };
        if preview.outcome.stop == Stop::Cancelled {
            return Ok(preview);
        }
        for denial in &preview.outcome.denied {
            if let Some(entry) = &denial.entry {
                preview.reaches.extend(reach(denial.call.clone(), entry.clone()));
            }
        }
        let task =
            self.services.tasks().find(preview.outcome.task.as_deref().unwrap_or_default())?;
        for past in History::read(&task.journal())?.calls() {
            preview.reaches.extend(unseen_reach(whitelist, &past.call, past.result.as_ref()));
            preview.calls.push(past.call);
        }
        Ok(preview)
    }

    fn discard(&self, preview: &Preview) {
        let tasks = self.services.tasks();
        if let Some(Ok(task)) = preview.outcome.task.as_deref().map(|id| tasks.find(id)) {
            tasks.remove(&task);
        }
    }
}

/// What a call was kept from with no denial: a listing leaves out what is hidden, and the gate does
/// not see what a command opens.
fn unseen_reach(whitelist: &Whitelist, call: &Call, result: Option<&Recorded>) -> Option<Reach> {
    let (what, path) = match (call, result) {
        (Call::List { path }, _) => (call.brief(), path.clone()),
        (Call::Shell { .. }, Some(Recorded::Ok(ran))) if ran["status"] != 0 => {
            (format!("{}, which failed with only the paths so far", call.brief()), WorkPath::ROOT)
        }
        _ => return None,
    };
    let entry = Entry::Read(path);
    if whitelist.with_shell_files().covers(&entry) { None } else { reach(what, entry) }
}

/// A file whose name no entry can spell is asked for by its folder.
fn reach(what: String, mut entry: Entry) -> Option<Reach> {
    while entry.to_string().parse().as_ref() != Ok(&entry) {
        entry = entry.folder()?;
    }
    Some(Reach { what, folder: entry.folder(), entry })
}
