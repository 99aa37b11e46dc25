//! The calls that are under way, and how each is carried on with the client until it ends.
//!
//! Older protocol versions ask the person with a request of the server's own. From 2026-07-28 a
//! question ends the client's request, and the client repeats that with the answer. In between, the
//! conversation is suspended here, under a random key that the client hands back.

use super::conversation::{Conversation, Update};
use super::elicitation::Form;
use super::results::{self, ToolOutput};
use super::threads::Threads;
use crate::cli::lock::lock;
use rmcp::model::{
    CallToolResponse, ElicitRequest, ElicitResult, InputRequest, InputRequiredResult,
    InputResponses, ProtocolVersion,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, Peer, RoleServer};
use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use subharness::{CancellationToken, Error, ErrorKind, Executor};
use tokio::sync::{Semaphore, oneshot};

const MOST_AT_ONCE: u32 = 128;
const ANSWER_TIMEOUT: Duration = Duration::from_secs(3600);
/// The name of the one input that a suspended call asks for.
const QUESTION: &str = "question";

pub type Response = Result<CallToolResponse, ErrorData>;

pub struct Conversations {
    shutdown: CancellationToken,
    threads: Threads,
    /// Each run holds one permit until it ends.
    slots: Arc<Semaphore>,
    suspended: Arc<Mutex<HashMap<String, Suspended>>>,
}

struct Suspended {
    conversation: Conversation,
    reply: oneshot::Sender<ElicitResult>,
}

impl Conversations {
    pub fn new(shutdown: CancellationToken, threads: Threads) -> Self {
        let slots = Arc::new(Semaphore::new(MOST_AT_ONCE as usize));
        Self { shutdown, threads, slots, suspended: Arc::default() }
    }

    pub async fn all_ended(&self) {
        let _ = self.slots.acquire_many(MOST_AT_ONCE).await;
    }

    /// Does work that no request waits for, as soon as there is a slot for it.
    pub fn in_background<Work: Future<Output = ()> + Send + 'static>(
        &self,
        work: impl FnOnce(Executor) -> Work + Send + 'static,
    ) {
        let slots = self.slots.clone();
        let threads = self.threads.clone();
        let executor = Executor::new().cancel_on(self.shutdown.clone());
        tokio::spawn(async move {
            let _slot = slots.acquire().await;
            let _ = threads.run(work(executor)).await;
        });
    }

    /// Starts a call's work, or refuses it if there is no slot.
    pub async fn start<Work>(
        &self,
        context: &RequestContext<RoleServer>,
        work: impl FnOnce(Executor) -> Work,
    ) -> Response
    where
        Work: Future<Output = Result<ToolOutput, Error>> + Send + 'static,
    {
        let Ok(slot) = self.slots.clone().try_acquire_owned() else {
            let message = format!("the server is at its limit of {MOST_AT_ONCE} calls at once");
            let busy =
                Error::new(ErrorKind::Conflict, message).with_help("try again when one has ended");
            return Ok(results::from_error(&busy).into());
        };
        let conversation =
            Conversation::start(context, &self.threads, slot, self.shutdown.child_token(), work);
        self.follow(conversation, context).await
    }

    /// Goes on with a suspended call, given the client's answer to its question.
    pub async fn resume(
        &self,
        key: &str,
        responses: Option<InputResponses>,
        context: &RequestContext<RoleServer>,
    ) -> Response {
        let Some(Suspended { conversation, reply }) = lock(&self.suspended).remove(key) else {
            let message = "that question is no longer open; call the tool again";
            return Err(ErrorData::invalid_params(message, None));
        };
        if let Some(answer) = find_answer(responses) {
            let _ = reply.send(answer);
        }
        self.follow(conversation, context).await
    }

    /// Serves one request, until the run ends or is suspended or the client cancels.
    async fn follow(
        &self,
        mut conversation: Conversation,
        context: &RequestContext<RoleServer>,
    ) -> Response {
        loop {
            match conversation.next_update(context).await {
                Update::Cancelled => return Err(internal_error("the call was cancelled")),
                Update::Ended(Some(result)) => return Ok(result.into()),
                Update::Ended(None) => return Err(internal_error("the call's thread was lost")),
                Update::Progress(message) => conversation.send_progress(&message, context).await,
                Update::Asks(form) if answers_by_repeating(context) => {
                    return self.suspend(conversation, form);
                }
                Update::Asks(form) => {
                    // The run can end, or be cancelled, while the person thinks.
                    tokio::spawn(ask_by_request(context.peer.clone(), form));
                }
            }
        }
    }

    fn suspend(&self, conversation: Conversation, form: Form) -> Response {
        let mut random = [0; 16];
        getrandom::fill(&mut random).map_err(internal_error)?;
        let key = hex::encode(random);
        lock(&self.suspended).insert(key.clone(), Suspended { conversation, reply: form.reply });
        self.expire_later(key.clone());

        let question = InputRequest::Elicitation(ElicitRequest::new(form.request));
        let inputs = [(QUESTION.to_owned(), question)].into();
        Ok(CallToolResponse::InputRequired(InputRequiredResult::new(Some(inputs), Some(key))))
    }

    /// A conversation that the client never comes back to is dropped, which cancels its run.
    fn expire_later(&self, key: String) {
        let suspended = self.suspended.clone();
        tokio::spawn(async move {
            tokio::time::sleep(ANSWER_TIMEOUT).await;
            lock(&suspended).remove(&key);
        });
    }
}

fn answers_by_repeating(context: &RequestContext<RoleServer>) -> bool {
    let Some(version) = context.protocol_version() else { return false };
    // Versions are ISO dates, so their texts sort by age.
    version.as_str() >= ProtocolVersion::V_2026_07_28.as_str()
}

async fn ask_by_request(peer: Peer<RoleServer>, form: Form) {
    let answer = peer.create_elicitation_with_timeout(form.request, Some(ANSWER_TIMEOUT)).await;
    if let Ok(answer) = answer {
        let _ = form.reply.send(answer);
    }
}

fn find_answer(responses: Option<InputResponses>) -> Option<ElicitResult> {
    let answer = responses?.remove(QUESTION)?;
    serde_json::from_value(answer).ok()
}

fn internal_error(why: impl ToString) -> ErrorData {
    ErrorData::internal_error(why.to_string(), None)
}
