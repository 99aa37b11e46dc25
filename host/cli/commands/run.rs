//! `run`, `spawn` and `attach`, and how an ending is shown.

use super::jobs::read_input;
use super::{Context, write_file};
use crate::cli::arguments::{Leave, Proof, Repeat, Run};
use crate::cli::console::{Exit, counted, listed, note, print_json, print_output, say};
use crate::cli::progress::{self, executor};
use crate::cli::terminal::Terminal;
use serde_json::json;
use subharness::{
    Error, ErrorKind, Job, Mode, Outcome, Program, PromptHost, Result, Stop, harmless,
    harmless_line,
};

const MOST_SHOWN: usize = 10;

impl Context {
    async fn prepare(&self, run: &Run) -> Result<(Program, Job)> {
        let program = run.leave.bound(self.find(&run.named)?)?;
        let program = self.with_function(program, run.named.invoke.as_deref()).await?;
        let job = run
            .destination
            .apply(run.leave.job(&run.named.folder, run.proof.statement.as_deref())?)?;
        Ok((program, job.input(read_input(run.input.as_deref())?).arguments(run.arguments.clone())))
    }

    pub(super) async fn run(&self, run: &Run) -> Result<Exit> {
        let (program, job) = self.prepare(run).await?;
        match self.host.run(&program, &job, &executor()).await {
            Ok(outcome) => self.conclude(&outcome, &run.proof),
            Err(refusal) => Err(self.with_way_on(refusal, &program, &job, &run.leave).await),
        }
    }

    pub(super) async fn spawn(&self, run: &Run) -> Result<Exit> {
        if run.proof.require_pass {
            return Err(Error::new(
                ErrorKind::Invalid,
                "a task has no verdict until it is attached",
            )
            .with_help("give --require-pass to `subharness attach`"));
        }
        let (program, job) = self.prepare(run).await?;
        let spawned = self.host.spawn(&program, &job, &executor()).await;
        progress::clear();
        match spawned {
            Ok(task) => Ok(self.console.report(&json!({ "task": task }), || task.clone())),
            Err(refusal) => Err(self.with_way_on(refusal, &program, &job, &run.leave).await),
        }
    }

    pub(super) async fn attach(
        &self,
        task: &str,
        in_flight: Option<Repeat>,
        proof: &Proof,
        mode: Option<Mode>,
    ) -> Result<Exit> {
        if mode.is_some() {
            return Err(Error::new(
                ErrorKind::Invalid,
                "a task keeps the mode that it was spawned with",
            )
            .with_help("attach it without --approve, or spawn another task"));
        }
        let executor = executor().in_flight(in_flight.map(Into::into).unwrap_or_default());
        self.conclude(&self.host.attach(task, &executor).await?, proof)
    }

    /// A refusal for want of consent shows the card, and the whole command that would work.
    pub(super) async fn with_way_on(
        &self,
        refusal: Error,
        program: &Program,
        job: &Job,
        leave: &Leave,
    ) -> Error {
        progress::clear();
        if refusal.kind() == ErrorKind::NotApproved
            && !Terminal.can_ask()
            && let Ok(card) = self.host.card(program, job).await
        {
            note(card.to_string().trim_end());
        }
        leave.way_on(refusal, program.ceiling().whitelist.is_consequential())
    }

    pub(super) fn conclude(&self, outcome: &Outcome, proof: &Proof) -> Result<Exit> {
        progress::clear();
        let saved = match (&proof.statement, &outcome.statement) {
            (Some(file), Some(statement)) => {
                write_file(file, format!("{statement:#}\n").as_bytes())
            }
            _ => Ok(()),
        };
        match outcome.flow_answer() {
            _ if self.console.json => {}
            Some(answer) => print_output(&answer),
            None if outcome.is_done() => print_output(&outcome.output),
            None => {}
        }
        narrate(outcome);
        if let Err(error) = saved {
            return Ok(self
                .console
                .fail_with(&error, json!({ "output": outcome.output, "task": outcome.task })));
        }
        if self.console.json {
            print_json(outcome);
        }
        let has_pass = outcome.verdict.as_ref().is_some_and(|verdict| verdict.is_pass());
        if outcome.is_done() && proof.require_pass && !has_pass {
            say("no pass", "a pass was required, and this run has none");
            return Ok(Exit::NoPass);
        }
        Ok(outcome.stop.into())
    }
}

impl Leave {
    pub(super) fn way_on(&self, refusal: Error, is_consequential: bool) -> Error {
        let would_ask = is_consequential && self.approve.is_none_or(|mode| mode == Mode::Prompt);
        let needs_mode = would_ask && !Terminal.can_ask();
        let (lead, flags): (_, &[&str]) = match refusal.kind() {
            ErrorKind::NotApproved if needs_mode => {
                ("approve its card and its changes for one run", &["--yes", "--approve", "always"])
            }
            ErrorKind::NotApproved => ("approve its card for one run", &["--yes"]),
            ErrorKind::NobodyToAsk => {
                ("allow its changes, or with `never` refuse them", &["--approve", "always"])
            }
            _ => return refusal,
        };
        let for_good = if refusal.kind() == ErrorKind::NotApproved {
            "`subharness approve` stores a yes; or "
        } else {
            ""
        };
        refusal
            .with_help(format!("{for_good}{lead}:\n  {}", harmless_line(&this_command_with(flags))))
    }
}

fn this_command_with(flags: &[&str]) -> String {
    let mut words: Vec<String> =
        std::env::args_os().map(|word| word.to_string_lossy().into()).collect();
    let guests_own =
        words.split_off(words.iter().position(|word| word == "--").unwrap_or(words.len()));
    if flags.contains(&"--approve") {
        if let Some(at) = words.iter().position(|word| word == "--approve") {
            words.drain(at..words.len().min(at + 2));
        }
        words.retain(|word| !word.starts_with("--approve="));
    }
    let words = words.iter().map(String::as_str).chain(flags.iter().copied());
    shlex::try_join(words.chain(guests_own.iter().map(String::as_str))).unwrap_or_default()
}

/// All but the output, on stderr.
pub(super) fn narrate(outcome: &Outcome) {
    if outcome.log_cut {
        say("note", "the log was cut at its limit");
    }
    for sentence in outcome.fell_back.iter() {
        note(&harmless_line(sentence));
    }
    let entries = outcome.steps.iter().flatten().enumerate();
    for (number, line) in
        entries.filter_map(|(number, entry)| Some((number, entry["fell_back"].as_str()?)))
    {
        say(&format!("step {number}"), line);
    }
    match (&outcome.incomplete, outcome.stop) {
        // A flow's error has the step's own sentence in it.
        _ if outcome.failed_step.is_some() => {}
        (Some(sentence), Stop::Held | Stop::LongWayOff) => note(&harmless_line(sentence)),
        (Some(why), Stop::NeedsLook) => say("needs your look", why),
        (Some(why), _) => say("incomplete", why),
        (None, _) => {}
    }
    outcome.error.iter().for_each(|why| {
        let label = if outcome.stop == Stop::Error { "error: " } else { "" };
        note(&format!("{label}{}", harmless(why).replace('\n', "\n  ")))
    });
    outcome.verdict.iter().for_each(|verdict| say("verdict", &verdict.to_string()));
    match outcome.files.len() {
        0 => {}
        count @ ..=MOST_SHOWN => {
            say(&format!("changed {}", counted(count, "file")), &listed(&outcome.files))
        }
        count => {
            say(&format!("changed {count} files"), &(listed(&outcome.files[..MOST_SHOWN]) + ", …"))
        }
    }
    if outcome.is_done() && outcome.fell_back.is_none() {
        return;
    }
    outcome.effects.iter().take(MOST_SHOWN).for_each(|effect| say("cannot be undone", effect));
    match (&outcome.worker, &outcome.task) {
        (Some((machine, task)), _) => say("more", &format!("on {machine}, subharness show {task}")),
        (None, Some(task)) => say("more", &format!("subharness show {task}")),
        (None, None) => {}
    }
}
