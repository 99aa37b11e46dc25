//! One call's traffic with the client while it runs: progress, questions and cancellation.
//!
//! Older protocol versions ask with a request of the server's own. From 2026-07-28 a question ends
//! the request, and the client repeats it with the answer, so the run waits here in between.

use super::results::{self, Answer};
use rmcp::model::{
    CallToolResponse, CallToolResult, ElicitRequest, ElicitRequestParams, ElicitResult,
    ElicitationAction, InputRequest, InputRequiredResult, InputResponses,
    ProgressNotificationParam, ProtocolVersion,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer};
use serde_json::{Value, json};
use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use subharness::{
    Approver, CancellationToken, Error, ErrorKind, Event, Executor, PromptHost, Question,
    async_trait, harmless, harmless_line,
};
use tokio::sync::{Semaphore, mpsc, oneshot};
use tokio::task::JoinHandle;
use tokio_util::sync::DropGuard;

const MOST_AT_ONCE: u32 = 128;
const LONGEST_WAIT_FOR_AN_ANSWER: Duration = Duration::from_secs(3600);
const HEARTBEAT: Duration = Duration::from_secs(5);
const LAST_WORDS: usize = 4000;
const QUESTION: &str = "question";

type Response = Result<CallToolResponse, ErrorData>;
type Reply = oneshot::Sender<ElicitResult>;

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct Conversations {
    closing: CancellationToken,
    turns: Arc<Semaphore>,
    waiting: Arc<Mutex<HashMap<String, (Conversation, Reply)>>>,
}

/// Dropping it cancels its run.
struct Conversation {
    result: JoinHandle<CallToolResult>,
    questions: mpsc::Receiver<(ElicitRequestParams, Reply)>,
    news: mpsc::Receiver<String>,
    told: f64,
    _cancel: DropGuard,
}

impl Conversations {
    pub fn new(closing: CancellationToken) -> Self {
        Self {
            closing,
            turns: Arc::new(Semaphore::new(MOST_AT_ONCE as usize)),
            waiting: Arc::default(),
        }
    }

    pub async fn all_ended(&self) {
        let _ = self.turns.acquire_many(MOST_AT_ONCE).await;
    }

    pub fn in_background<Work: Future<Output = ()> + Send>(
        &self,
        work: impl FnOnce(Executor) -> Work + Send + 'static,
    ) {
        let (turns, executor) =
            (self.turns.clone(), Executor::new().cancel_on(self.closing.clone()));
        tokio::spawn(async move {
            let _turn = turns.acquire().await;
            work(executor).await;
        });
    }

    pub async fn start<Work>(
        &self,
        context: &RequestContext<RoleServer>,
        work: impl FnOnce(Executor) -> Work,
    ) -> Response
    where
        Work: Future<Output = Result<Answer, Error>> + Send + 'static,
    {
        let Ok(turn) = self.turns.clone().try_acquire_owned() else {
            let busy = Error::new(
                ErrorKind::Conflict,
                format!("the server is at its limit of {MOST_AT_ONCE} calls at once"),
            );
            return Ok(results::refusal(&busy.with_help("try again when one has ended")).into());
        };
        let ((ask, questions), (tell, news)) = (mpsc::channel(1), mpsc::channel(16));
        let (cancel, log) = (self.closing.child_token(), Arc::<Mutex<String>>::default());
        let forms = context.client_capabilities().and_then(|client| client.elicitation);
        let can_ask = forms.is_some_and(|forms| forms.form.is_some() || forms.url.is_none());
        let kept = log.clone();
        let executor =
            Executor::new().cancel_on(cancel.clone()).prompts(Elicitation { ask, can_ask });
        let work = work(executor.observe(move |event| observe(event, &tell, &kept)));
        let result = tokio::spawn(async move {
            let (_turn, answer) = (turn, work.await);
            results::of(answer, &harmless(&lock(&log)))
        });
        self.follow(
            Conversation { result, questions, news, told: 0.0, _cancel: cancel.drop_guard() },
            context,
        )
        .await
    }

    pub async fn resume(
        &self,
        state: &str,
        answers: Option<InputResponses>,
        context: &RequestContext<RoleServer>,
    ) -> Response {
        let Some((conversation, reply)) = lock(&self.waiting).remove(state) else {
            return Err(ErrorData::invalid_params(
                "that question is no longer open; call the tool again",
                None,
            ));
        };
        let answer =
            answers.and_then(|mut answers| serde_json::from_value(answers.remove(QUESTION)?).ok());
        if let Some(answer) = answer {
            let _ = reply.send(answer);
        }
        self.follow(conversation, context).await
    }

    async fn follow(
        &self,
        mut conversation: Conversation,
        context: &RequestContext<RoleServer>,
    ) -> Response {
        let token = context.meta.get_progress_token();
        loop {
            let message = tokio::select! {
                biased;
                () = context.ct.cancelled() => return Err(ErrorData::internal_error("the call was cancelled", None)),
                Some(message) = conversation.news.recv(), if token.is_some() => message,
                result = &mut conversation.result => {
                    return result.map(Into::into).map_err(|why| ErrorData::internal_error(why.to_string(), None));
                }
                Some((question, reply)) = conversation.questions.recv() => {
                    if context.protocol_version().is_some_and(|version| version.as_str() >= ProtocolVersion::V_2026_07_28.as_str()) {
                        return self.put_aside(conversation, question, reply);
                    }
                    // The run can end, or be cancelled, while the person thinks.
                    let peer = context.peer.clone();
                    tokio::spawn(async move {
                        let answer = peer.create_elicitation_with_timeout(question, Some(LONGEST_WAIT_FOR_AN_ANSWER)).await;
                        if let Ok(answer) = answer { let _ = reply.send(answer); } });
                    continue;
                }
                () = tokio::time::sleep(HEARTBEAT), if token.is_some() => "still running".into(),
            };
            conversation.told += 1.0;
            if let Some(token) = token.clone() {
                let progress = ProgressNotificationParam::new(token, conversation.told)
                    .with_message(harmless_line(&message));
                let _ = context.peer.notify_progress(progress).await;
            }
        }
    }

    fn put_aside(
        &self,
        conversation: Conversation,
        question: ElicitRequestParams,
        reply: Reply,
    ) -> Response {
        let mut bytes = [0; 16];
        getrandom::fill(&mut bytes)
            .map_err(|why| ErrorData::internal_error(why.to_string(), None))?;
        let (state, waiting) = (hex::encode(bytes), self.waiting.clone());
        lock(&waiting).insert(state.clone(), (conversation, reply));
        let asked =
            [(QUESTION.to_owned(), InputRequest::Elicitation(ElicitRequest::new(question)))];
        let required = InputRequiredResult::new(Some(asked.into()), Some(state.clone()));
        tokio::spawn(async move {
            tokio::time::sleep(LONGEST_WAIT_FOR_AN_ANSWER).await;
            lock(&waiting).remove(&state);
        });
        Ok(CallToolResponse::InputRequired(required))
    }
}

/// A client that falls behind misses progress, and never holds up the run.
fn observe(event: Event<'_>, tell: &mpsc::Sender<String>, log: &Mutex<String>) {
    let message = match event {
        Event::Log(text) => {
            let mut log = lock(log);
            log.push_str(text);
            let start = log.ceil_char_boundary(log.len().saturating_sub(LAST_WORDS));
            return drop(log.drain(..start));
        }
        Event::Compiling(program) => format!("compiling {program}"),
        Event::Building(doing) => doing.to_owned(),
        Event::Started(_) => "started".to_owned(),
        Event::Step(number, steps, program) => format!("step {} of {steps}: {program}", number + 1),
        Event::LongWay(reason) => format!("taking the long way: {reason}"),
        _ => return,
    };
    let _ = tell.try_send(message);
}

#[derive(Clone)]
struct Elicitation {
    ask: mpsc::Sender<(ElicitRequestParams, Reply)>,
    can_ask: bool,
}

impl Elicitation {
    /// Shows a form with one optional field, `answer`.
    async fn elicit(&self, message: &str, field: Value) -> Option<ElicitResult> {
        let requested_schema =
            serde_json::from_value(json!({ "type": "object", "properties": { "answer": field } }))
                .ok()?;
        let (message, (reply, answer)) = (harmless(message).into_owned(), oneshot::channel());
        self.ask
            .send((
                ElicitRequestParams::FormElicitationParams {
                    meta: None,
                    message,
                    requested_schema,
                },
                reply,
            ))
            .await
            .ok()?;
        answer.await.ok()
    }
}

impl PromptHost for Elicitation {
    fn can_ask(&self) -> bool {
        self.can_ask
    }

    fn approver(&self) -> Box<dyn Approver> {
        Box::new(self.clone())
    }
}

#[async_trait]
impl Approver for Elicitation {
    /// A card is never put to a client: that is approved at a terminal.
    async fn approve(&self, question: Question<'_>) -> Option<subharness::Answer> {
        use subharness::Answer::{Always, No, Yes};
        let Question::Call(call) = question else { return None };
        let always = json!({ "type": "boolean", "title": format!("Also allow all {} in this task", call.consequence()?), "default": false });
        let answer = self
            .elicit(
                &format!(
                    "The program wants to\n{}",
                    crate::cli::terminal::quoted(&call.to_string())
                ),
                always,
            )
            .await?;
        match answer.action {
            ElicitationAction::Accept
                if answer.content.is_some_and(|form| form["answer"] == true) =>
            {
                Some(Always)
            }
            ElicitationAction::Accept => Some(Yes),
            ElicitationAction::Decline => Some(No),
            _ => None,
        }
    }

    async fn answer(&self, program: &str, question: &str, default: Option<&str>) -> Option<String> {
        let field =
            json!({ "type": "string", "title": "Answer", "default": default.unwrap_or_default() });
        let message = format!(
            "{} asks (your answer grants nothing):\n{}",
            harmless_line(program),
            crate::cli::terminal::quoted(question)
        );
        let answer = self
            .elicit(&message, field)
            .await
            .filter(|answer| answer.action == ElicitationAction::Accept)?;
        answer.content?["answer"].as_str().map(str::to_owned)
    }
}
