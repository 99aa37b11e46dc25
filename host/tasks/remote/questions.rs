//! A worker's questions, which a person answers with a signal from anywhere.

use super::messages::OpenQuestion;
use super::workflow::Remote;
use super::{Handle, connect, failed};
use crate::rules::error::{Error, ErrorKind, Result};
use crate::rules::mode::{Answer, Approver, PromptHost, Question};
use crate::rules::text::shorten_middle;
use crate::tasks::host::Host;
use std::time::Duration;
use temporalio_client::Client;

const POLL: Duration = Duration::from_millis(500);
const LONGEST_WAIT: Duration = Duration::from_secs(86_400);
const LONGEST_TEXT: usize = 200_000;

#[derive(Clone)]
pub struct Signals {
    pub client: Client,
    pub task: String,
}

impl Signals {
    async fn put(&self, text: &str, is_consent: bool) -> Option<String> {
        let workflow: Handle = self.client.get_workflow_handle(&self.task);
        let id =
            format!("{}.{}", self.task, hex::encode(crate::system::random::random_bytes::<3>()));
        let question = OpenQuestion {
            id: id.clone(),
            text: shorten_middle(text, LONGEST_TEXT).into(),
            is_consent,
        };
        let answered = async {
            // The server may be away for a while.
            while workflow.signal(Remote::ask, question.clone(), Default::default()).await.is_err()
            {
                tokio::time::sleep(POLL).await;
            }
            loop {
                tokio::time::sleep(POLL).await;
                if let Ok(Some(answer)) =
                    workflow.query(Remote::answer_to, id.clone(), Default::default()).await
                {
                    return answer;
                }
            }
        };
        tokio::time::timeout(LONGEST_WAIT, answered).await.ok()
    }
}

impl PromptHost for Signals {
    fn can_ask(&self) -> bool {
        true
    }

    fn approver(&self) -> Box<dyn Approver> {
        Box::new(self.clone())
    }
}

fn consent(answer: &str) -> Option<Answer> {
    match &*answer.trim().to_lowercase() {
        "y" | "yes" => Some(Answer::Yes),
        "a" | "always" => Some(Answer::Always),
        "n" | "no" => Some(Answer::No),
        _ => None,
    }
}

#[async_trait::async_trait]
impl Approver for Signals {
    /// Cards and set-ups are the worker's operator's to decide, and not a sender's.
    async fn approve(&self, question: Question<'_>) -> Option<Answer> {
        let text = match question {
            Question::Call(call) => call.to_string(),
            Question::Repeat(call) => {
                format!("do again what was under way at a crash, and may have happened: {call}")
            }
            _ => return None,
        };
        consent(&self.put(&text, true).await?)
    }

    async fn answer(&self, program: &str, question: &str, default: Option<&str>) -> Option<String> {
        let hint = default.map(|default| format!(" [{default}]")).unwrap_or_default();
        let answer = self.put(&format!("{program} asks: {question}{hint}"), false).await?;
        Some(default.filter(|_| answer.is_empty()).map_or(answer, str::to_owned))
    }
}

impl Host {
    /// The question that a remote task is waiting on, by the task's id or the question's own.
    pub async fn open_question(&self, id: &str) -> Result<OpenQuestion> {
        let task = id.split('.').next().unwrap_or(id);
        let workflow: Handle = connect().await?.get_workflow_handle(task);
        let open =
            workflow.query(Remote::question, (), Default::default()).await.map_err(failed)?;
        open.filter(|open| id == task || id == open.id).ok_or_else(|| {
            Error::new(ErrorKind::NotFound, format!("{id} is not waiting for an answer"))
                .with_help(format!("`subharness attach {task}` shows what it asks next"))
        })
    }

    /// Answers that one question. A later one stays open.
    pub async fn answer(&self, question: &OpenQuestion, answer: &str) -> Result<()> {
        if (question.is_consent && consent(answer).is_none()) || answer.len() > LONGEST_TEXT {
            return Err(Error::invalid("that is no answer to this question")
                .with_help("give yes, always or no"));
        }
        let workflow: Handle =
            connect().await?.get_workflow_handle(question.id.split('.').next().unwrap_or_default());
        workflow
            .signal(Remote::answer, (question.id.clone(), answer.to_owned()), Default::default())
            .await
            .map_err(failed)
    }
}
