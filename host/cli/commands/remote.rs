//! `worker`, `answer` and `--remote`.

use super::context::Context;
use crate::cli::arguments::{Destination, Worker};
use crate::cli::console::{eprint_labelled, eprint_line};
use crate::cli::exit::Exit;
use crate::cli::layout::{listed, quoted};
use crate::cli::signals::cancel_on_signal;
use crate::cli::terminal;
use serde_json::json;
use subharness::{Answer, Error, ErrorKind, Job, OpenQuestion, Result, WorkerTerms};

/// Applies `--remote`. That can fail only in a build without workers.
pub fn with_destination(job: Job, destination: &Destination) -> Result<Job> {
    match &destination.remote {
        Some(queue) => Ok(job.remote(queue)),
        None => Ok(job),
    }
}

pub async fn worker(context: &Context, flags: &Worker) -> Result<Exit> {
    let Worker { queue, slots, workspace, permissions } = flags;
    let job = permissions.job(workspace, None)?;
    let mut terms = WorkerTerms::new(queue, permissions.whitelist(), job);
    terms.slots = slots.get().into();
    let on_ready = || {
        let allowed = listed(&permissions.allow);
        eprint_labelled("ready", &format!("programs on the queue {queue} may use {allowed}"));
    };
    context.host.work(terms, cancel_on_signal(), on_ready).await?;
    Ok(Exit::Done)
}

pub async fn answer(context: &Context, id: &str, given: Option<String>) -> Result<Exit> {
    let question = context.host.open_question(id).await?;
    let answer = match given {
        // By the task's id alone, a yes could land on a question that nobody has read.
        Some(_) if id != question.id => None,
        Some(answer) => Some(answer),
        None => ask(&question).await,
    };
    let Some(answer) = answer else { return Ok(report_still_open(context, &question)) };
    context.host.answer(&question, &answer).await?;
    let report = json!({ "question": question, "answer": answer });
    Ok(context.console.report(&report, || format!("answered {answer}")))
}

async fn ask(question: &OpenQuestion) -> Option<String> {
    let text = describe(question);
    if !question.is_consent {
        return terminal::ask(format!("{text}\nanswer: ")).await;
    }
    let word = match terminal::choose(&text, Some("yes to all of this kind in this task")).await? {
        Answer::Yes => "yes",
        Answer::Always => "always",
        Answer::No => "no",
    };
    Some(word.to_owned())
}

fn report_still_open(context: &Context, question: &OpenQuestion) -> Exit {
    eprint_line(&describe(question));
    let help =
        format!("answer this one by its own id:\n  subharness answer {} ANSWER", question.id);
    let error = Error::new(ErrorKind::NobodyToAsk, "the question is still open").with_help(help);
    context.console.fail_with(&error, json!({ "question": question }));
    Exit::Question
}

fn describe(question: &OpenQuestion) -> String {
    format!("The remote task waits for an answer:\n{}", quoted(&question.text))
}
