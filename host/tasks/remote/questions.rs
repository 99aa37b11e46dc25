//! A worker's questions, which a person answers with a signal from anywhere.

use super::connection::{POLL, connect, failed};
use super::messages::OpenQuestion;
use super::workflow::{Handle, Remote};
use crate::rules::error::{Error, ErrorKind, Result};
use crate::rules::mode::{Answer, Approver, Question};
use crate::rules::text::shorten_middle;
use crate::system::random::random_bytes;
use crate::tasks::executor::Executor;
use std::time::Duration;
use temporalio_client::Client;

const LONGEST_WAIT: Duration = Duration::from_secs(86_400);
const LONGEST_TEXT: usize = 200_000;

/// Has an executor put its questions to this workflow.
pub(super) fn asking_through(executor: Executor, client: Client, task: String) -> Executor {
    executor.person(Signals { client, task })
}

#[derive(Clone)]
struct Signals {
    client: Client,
    task: String,
}

impl Signals {
    async fn put(&self, text: &str, is_consent: bool) -> Option<String> {
        let question = OpenQuestion {
            id: format!("{}.{}", self.task, hex::encode(random_bytes::<3>())),
            text: shorten_middle(text, LONGEST_TEXT).into(),
            is_consent,
        };
        tokio::time::timeout(LONGEST_WAIT, self.wait_for_answer(question)).await.ok()
    }

    /// The server may be away for a while, so no error ends the wait.
    async fn wait_for_answer(&self, question: OpenQuestion) -> String {
        let workflow: Handle = self.client.get_workflow_handle(&self.task);
        while workflow.signal(Remote::ask, question.clone(), Default::default()).await.is_err() {
            tokio::time::sleep(POLL).await;
        }
        loop {
            tokio::time::sleep(POLL).await;
            let asked = workflow.query(Remote::answer_to, question.id.clone(), Default::default());
            if let Ok(Some(answer)) = asked.await {
                return answer;
            }
        }
    }
}

fn read_consent(answer: &str) -> Option<Answer> {
    match &*answer.trim().to_lowercase() {
        "y" | "yes" => Some(Answer::Yes),
        "a" | "always" => Some(Answer::Always),
        "n" | "no" => Some(Answer::No),
        _ => None,
    }
}

#[async_trait::async_trait]
impl Approver for Signals {
    async fn approve(&self, question: Question<'_>) -> Option<Answer> {
        let text = match question {
            Question::Call(call) => call.to_string(),
            Question::Repeat(call) => {
                format!("do again what was under way at a crash, and may have happened: {call}")
            }
            // These are the worker's operator's to decide, and not a sender's.
            Question::Card(_) | Question::SetUp(_) => return None,
            Question::Download(_) | Question::Reach(_) => return None,
        };
        read_consent(&self.put(&text, true).await?)
    }

    async fn answer(&self, program: &str, question: &str, default: Option<&str>) -> Option<String> {
        let hint = default.map(|default| format!(" [{default}]")).unwrap_or_default();
        let answer = self.put(&format!("{program} asks: {question}{hint}"), false).await?;
        match default {
            Some(default) if answer.is_empty() => Some(default.to_owned()),
            _ => Some(answer),
        }
    }
}

/// A question's id begins with its task's.
fn task_of(id: &str) -> &str {
    id.split('.').next().unwrap_or(id)
}

pub async fn open_question(id: &str) -> Result<OpenQuestion> {
    let task = task_of(id);
    let workflow: Handle = connect().await?.get_workflow_handle(task);
    let open = workflow.query(Remote::question, (), Default::default()).await.map_err(failed)?;
    if let Some(open) = open
        && (id == task || id == open.id)
    {
        return Ok(open);
    }
    Err(Error::new(ErrorKind::NotFound, format!("{id} is not waiting for an answer"))
        .with_help(format!("`subharness attach {task}` shows what it asks next")))
}

pub async fn answer(question: &OpenQuestion, answer: &str) -> Result<()> {
    if (question.is_consent && read_consent(answer).is_none()) || answer.len() > LONGEST_TEXT {
        let message = "that is no answer to this question";
        return Err(Error::invalid(message).with_help("give yes, always or no"));
    }
    let workflow: Handle = connect().await?.get_workflow_handle(task_of(&question.id));
    let signal = (question.id.clone(), answer.to_owned());
    workflow.signal(Remote::answer, signal, Default::default()).await.map_err(failed)
}
