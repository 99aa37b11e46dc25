//! One run's requests to a real model: sized to fit, and changed where the server shows how.

use super::chat::{Chat, ChatModel, Message, Reply, RequestOptions, StopReason};
use super::complaint::Complaint;
use super::server::{ModelServer, Posted};
use super::terms::Terms;
use super::{anthropic, completions, context, ollama, responses};
use crate::gate::fault::Fault;
use crate::gate::{Gate, Permit};
use crate::rules::json;
use crate::rules::limits::Limit;
use crate::rules::schema::add_missing_items;
use crate::rules::text::shorten;
use crate::store::endpoint::{Api, Endpoint};
use async_trait::async_trait;
use serde_json::{Value, json};
use std::sync::Arc;
use tokio::sync::Mutex;

/// Nothing here counts tokens as a server does. Text has about four bytes to a token, and hardly
/// ever more than eight.
const USUAL_BYTES_PER_TOKEN: usize = 4;
const MOST_BYTES_PER_TOKEN: usize = 8;
/// Each change makes a request smaller, so this is only a backstop.
const MOST_CHANGES: usize = 12;

pub struct LiveModel {
    server: Arc<ModelServer>,
    terms: Mutex<Terms>,
}

#[async_trait]
impl ChatModel for LiveModel {
    async fn reply(&self, permit: Permit, gate: &Gate, mut chat: Chat) -> Result<Reply, Fault> {
        for tool in &mut chat.tools {
            add_missing_items(&mut tool.parameters);
        }
        if let Some(schema) = &mut chat.reply_schema {
            add_missing_items(schema);
        }
        let mut terms = self.terms.lock().await;
        terms.begin(&chat);
        let mut wasted_tokens = 0;
        for _ in 0..MOST_CHANGES {
            let sent = terms.apply_to(&chat);
            let options = self.options(gate, &terms, &sent)?;
            let request = self.request(&sent, &options).to_string();
            let text = match self.server.post(&permit, &request, gate.budget()).await? {
                Posted::Answered(text) => text,
                Posted::Refused { why, complaint } => {
                    if terms.meet(&complaint, self.endpoint(), &chat, &options) {
                        continue;
                    }
                    return Err(Fault::Failed(with_help(why, &complaint)));
                }
            };

            let answer = json::parse("the model's reply", &text).unwrap_or(Value::Null);
            let Some(mut reply) = self.read(&answer, &sent, &options) else {
                let start = shorten(&text, 300);
                let why = format!("{} did not answer with a chat reply: {start}", self.endpoint());
                return Err(Fault::Failed(why));
            };
            // A server that reports no usage must not be free.
            if reply.tokens == 0 {
                reply.tokens = (request.len() + text.len()).div_ceil(USUAL_BYTES_PER_TOKEN) as u64;
            }
            reply.tokens = reply.tokens.saturating_add(wasted_tokens);

            if !terms.has_asked_ollama && ollama::has_answered(self.endpoint(), &answer) {
                self.ask_ollama(&permit, gate, &mut terms).await;
                if context::estimate(&terms.apply_to(&chat)) < context::estimate(&sent) {
                    // It has answered a conversation that it cut.
                    wasted_tokens = reply.tokens;
                    continue;
                }
            }
            if let Some(context) = terms.ollamas_context {
                ollama::check_it_fitted(gate, &sent, context, &mut reply);
            }
            return Ok(reply);
        }
        Err(Fault::Failed(format!("the model {} took no form of the request", self.endpoint())))
    }
}

impl LiveModel {
    pub fn new(server: Arc<ModelServer>) -> Self {
        Self { terms: Mutex::new(Terms::new(&server.endpoint)), server }
    }

    fn endpoint(&self) -> &Endpoint {
        &self.server.endpoint
    }

    fn options(&self, gate: &Gate, terms: &Terms, chat: &Chat) -> Result<RequestOptions, Fault> {
        let budget = gate.budget();
        let (asked, with_reasoning) = sizes_of(chat);
        budget.fit(Limit::Response, with_reasoning)?;
        // This refuses only what plainly cannot fit.
        let left = budget.left(Limit::Tokens).saturating_sub((asked / MOST_BYTES_PER_TOKEN) as u64);
        if left == 0 {
            return Err(budget.halt_at(Limit::Tokens).into());
        }
        let mut wanted = chat.guests_cap().unwrap_or(terms.reply_tokens);
        if let Some(operators_cap) = self.endpoint().reply_tokens {
            wanted = wanted.min(operators_cap);
        }
        // Some servers refuse a cap that the context has no room for.
        if let Some(context) = self.endpoint().context_tokens {
            wanted = wanted.min(context.saturating_sub(context::estimate(chat)).max(context / 4));
        }
        // Writing to the cache costs more than it saves on a single question.
        let is_cached = terms.takes_caching && !chat.tools.is_empty();
        Ok(RequestOptions { reply_tokens: left.min(wanted).max(1), is_cached })
    }

    fn request(&self, chat: &Chat, options: &RequestOptions) -> Value {
        let endpoint = self.endpoint();
        match endpoint.api {
            Api::Chat => completions::request(endpoint, chat, options),
            Api::Responses => responses::request(endpoint, chat, options),
            Api::Messages => anthropic::request(endpoint, chat, options),
        }
    }

    fn read(&self, answer: &Value, chat: &Chat, options: &RequestOptions) -> Option<Reply> {
        let (mut reply, stop) = match self.endpoint().api {
            Api::Chat => completions::reply(answer)?,
            Api::Responses => responses::reply(answer)?,
            Api::Messages => anthropic::reply(answer)?,
        };
        reply.unusable = why_unusable(stop, &reply, chat, options.reply_tokens);
        // Only a conversation with tools needs it back, and it would double any other's journal.
        if chat.tools.is_empty() || reply.unusable.is_some() {
            reply.whole = None;
        }
        Some(reply)
    }

    async fn ask_ollama(&self, permit: &Permit, gate: &Gate, terms: &mut Terms) {
        terms.has_asked_ollama = true;
        let context = ollama::context_of(&self.server, permit, gate.budget()).await;
        if let Some(warning) = ollama::warning(self.endpoint(), context) {
            gate.tell_in_log(&format!("warning: {warning}\n"));
        }
        terms.ollamas_context = context;
        if let Some(context) = context {
            terms.keep_inside(context);
        }
    }
}

/// A chat's bytes without its replies' reasoning, which is not all read as tokens, and with it.
fn sizes_of(chat: &Chat) -> (usize, usize) {
    let all = json!(chat).to_string().len();
    let mut reasoning = 0;
    for message in &chat.messages {
        if let Message::Assistant(Reply { whole: Some(whole), .. }) = message {
            reasoning += json!(whole).to_string().len();
        }
    }
    (all - reasoning, all)
}

fn with_help(why: String, complaint: &Complaint) -> String {
    if complaint.is_of_spent_quota() {
        return format!("{why}; its quota is spent, so add credit or set up another model");
    }
    if complaint.is_of_the_context() {
        return format!("{why}; it needs less input, or a model with a larger context");
    }
    why
}

fn why_unusable(stop: StopReason, reply: &Reply, chat: &Chat, cap: u64) -> Option<String> {
    let has_text = !reply.text.trim().is_empty();
    // A guest that chose the cap has asked for no more than the start of a text.
    let is_as_asked = chat.guests_cap() == Some(cap) && reply.calls.is_empty() && has_text;
    match stop {
        // Beside tools, saying nothing is how some models end their turn.
        StopReason::Finished if chat.tools.is_empty() && reply.calls.is_empty() && !has_text => {
            Some("the model said nothing".into())
        }
        StopReason::Finished => None,
        StopReason::Length if is_as_asked => None,
        // The WIT promises how this begins.
        StopReason::Length => Some(format!(
            "the reply was cut short, by its cap of {cap} tokens or the end of the model's context; \
             raise reply_tokens in the settings, or lower reasoning_effort"
        )),
        StopReason::Refusal(words) if words.is_empty() => Some("the model refused".into()),
        StopReason::Refusal(words) => Some(format!("the model refused: {}", shorten(&words, 300))),
        StopReason::Other(why) => {
            Some(format!("the model did not finish its reply: {}", shorten(&why, 300)))
        }
    }
}
