//! `worker`, `answer` and `--remote`.

use super::Context;
use crate::cli::arguments::{Destination, Worker};
use crate::cli::console::{Exit, listed, note, say};
use crate::cli::terminal;
use serde_json::json;
use subharness::{Answer, Error, ErrorKind, Job, Result, WorkerTerms};

impl Destination {
    pub(super) fn apply(&self, job: Job) -> Result<Job> {
        Ok(self.remote.iter().fold(job, Job::remote))
    }
}

impl Context {
    pub(super) async fn work(
        &self,
        Worker { queue, slots, folder, leave }: &Worker,
    ) -> Result<Exit> {
        let mut terms =
            WorkerTerms::new(queue, leave.allow.clone().into(), leave.job(folder, None)?);
        terms.slots = slots.get().into();
        let ready = || {
            say("ready", &format!("programs on the queue {queue} may use {}", listed(&leave.allow)))
        };
        self.host
            .work(terms, crate::cli::signals::cancel_on_signal(), ready)
            .await
            .map(|()| Exit::Done)
    }

    pub(super) async fn answer(&self, id: &str, given: Option<String>) -> Result<Exit> {
        let question = self.host.open_question(id).await?;
        let shown =
            format!("The remote task waits for an answer:\n{}", terminal::quoted(&question.text));
        let answer = match given {
            // By the task's id alone, a yes could land on a question that nobody has read.
            Some(answer) if id == question.id => Some(answer),
            Some(_) => None,
            None if question.is_consent => {
                let chosen =
                    terminal::choose(&shown, Some("yes to all of this kind in this task")).await;
                chosen.map(|answer| match answer {
                    Answer::Yes => "yes".into(),
                    Answer::Always => "always".into(),
                    Answer::No => "no".into(),
                })
            }
            None => terminal::line(format!("{shown}\nanswer: ")).await,
        };
        let Some(answer) = answer else {
            note(&shown);
            let refusal = Error::new(ErrorKind::NobodyToAsk, "the question is still open")
                .with_help(format!(
                    "answer this one by its own id:\n  subharness answer {} ANSWER",
                    question.id
                ));
            self.console.fail_with(&refusal, json!({ "question": question }));
            return Ok(Exit::Question);
        };
        self.host.answer(&question, &answer).await?;
        Ok(self.console.report(&json!({ "question": question, "answer": answer }), || {
            format!("answered {answer}")
        }))
    }
}
