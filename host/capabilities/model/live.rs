//! Asking a real model server, and trying again while it is busy or away.

use super::chat::{Chat, ChatModel, Reply};
use super::{anthropic, openai};
use crate::capabilities::web::{Body, Clients};
use crate::gate::Permit;
use crate::gate::budget::Budget;
use crate::gate::fault::Fault;
use crate::rules::error::with_causes;
use crate::rules::json;
use crate::rules::limits::Limit;
use crate::rules::secrets::Secrets;
use crate::rules::site::Site;
use crate::rules::text::shorten;
use crate::store::endpoint::{Endpoint, Protocol};
use async_trait::async_trait;
use serde_json::json;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

const MOST_ATTEMPTS: u32 = 4;
const FIRST_WAIT: Duration = Duration::from_millis(250);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const USUAL_REPLY_TOKENS: u64 = 4096;
/// Nothing here counts tokens as a server does. Text has about four bytes to a token, and hardly
/// ever more than eight.
const USUAL_BYTES_PER_TOKEN: usize = 4;
const MOST_BYTES_PER_TOKEN: usize = 8;

pub struct LiveModel {
    endpoint: Endpoint,
    clients: Arc<Clients>,
    client: OnceLock<reqwest::Client>,
}

/// What came of one request.
enum Attempt {
    Answered(String),
    /// Trying again may help, after the wait that the server asked for, if it did.
    Passing {
        why: String,
        wait: Option<Duration>,
    },
    Refused {
        why: String,
    },
}

#[async_trait]
impl ChatModel for LiveModel {
    async fn reply(
        &self,
        permit: Permit,
        chat: &Chat,
        budget: &Arc<Budget>,
    ) -> Result<Reply, Fault> {
        let asked = json!(chat).to_string().len();
        budget.fit(Limit::Response, asked)?;
        // This refuses only what plainly cannot fit.
        let room = budget.left(Limit::Tokens).saturating_sub((asked / MOST_BYTES_PER_TOKEN) as u64);
        if room == 0 {
            return Err(budget.halt_at(Limit::Tokens).into());
        }
        let wanted = chat.max_tokens.map_or(USUAL_REPLY_TOKENS, u64::from);
        let longest = room.min(wanted).max(1);
        let request = match self.endpoint.protocol {
            Protocol::OpenAi => openai::request(&self.endpoint, chat, longest),
            Protocol::Anthropic => anthropic::request(&self.endpoint, chat, longest),
        };

        let text = self.post(&permit, &request.to_string(), budget).await?;
        let Some(mut reply) = self.read_reply(&text) else {
            let start = shorten(&text, 300);
            let why = format!("{} did not answer with a chat reply: {start}", self.endpoint);
            return Err(Fault::Failed(why));
        };
        // A server that reports no usage must not be free.
        if reply.tokens == 0 {
            reply.tokens = (asked + text.len()).div_ceil(USUAL_BYTES_PER_TOKEN) as u64;
        }
        Ok(reply)
    }
}

impl LiveModel {
    pub fn new(endpoint: Endpoint, clients: Arc<Clients>) -> Self {
        Self { endpoint, clients, client: OnceLock::new() }
    }

    fn read_reply(&self, text: &str) -> Option<Reply> {
        let reply = json::parse("the model's reply", text).ok()?;
        match self.endpoint.protocol {
            Protocol::OpenAi => openai::reply(&reply),
            Protocol::Anthropic => anthropic::reply(&reply),
        }
    }

    async fn post(
        &self,
        permit: &Permit,
        body: &str,
        budget: &Arc<Budget>,
    ) -> Result<String, Fault> {
        let failed = |why: String| Fault::Failed(format!("the model {} {why}", self.endpoint));
        let mut attempts = 0;
        let mut backoff = FIRST_WAIT;
        loop {
            attempts += 1;
            let (why, wait) = match self.post_once(permit, body, budget).await? {
                Attempt::Answered(text) => return Ok(text),
                Attempt::Refused { why } => return Err(failed(why)),
                Attempt::Passing { why, wait } => (why, wait.unwrap_or(backoff)),
            };
            if attempts == MOST_ATTEMPTS || wait >= budget.time_left() {
                return Err(failed(why));
            }
            tokio::time::sleep(wait).await;
            backoff *= 2;
        }
    }

    async fn post_once(
        &self,
        permit: &Permit,
        body: &str,
        budget: &Arc<Budget>,
    ) -> Result<Attempt, Fault> {
        let response = match self.request(permit)?.body(body.to_owned()).send().await {
            Ok(response) => response,
            Err(error) => {
                let why = format!("could not be reached: {}", with_causes(&error.without_url()));
                return Ok(Attempt::Passing { why, wait: None });
            }
        };
        let status = response.status();
        let wait = retry_after(response.headers());
        let mut text =
            String::from_utf8_lossy(&Body::read(response, budget, None).await?).into_owned();
        let key = self.endpoint.key.as_deref();
        if status.is_success() {
            Secrets::new(key).scrub_text(&mut text);
            return Ok(Attempt::Answered(text));
        }
        // Servers quote a key that they reject.
        Secrets::of_any_length(key).scrub_text(&mut text);
        let why = format!("answered {status}: {}", shorten(text.trim(), 300));
        if matches!(status.as_u16(), 408 | 409 | 429 | 500..) {
            return Ok(Attempt::Passing { why, wait });
        }
        Ok(Attempt::Refused { why })
    }

    fn request(&self, permit: &Permit) -> Result<reqwest::RequestBuilder, Fault> {
        let mut request = self.client(permit)?.post(self.endpoint.url.clone());
        request = request.header("content-type", "application/json");
        if self.endpoint.protocol == Protocol::Anthropic {
            request = request.header("anthropic-version", anthropic::VERSION);
        }
        let Some(key) = &self.endpoint.key else { return Ok(request) };
        Ok(match self.endpoint.protocol {
            Protocol::OpenAi => request.bearer_auth(key),
            Protocol::Anthropic => request.header("x-api-key", key),
        })
    }

    fn client(&self, permit: &Permit) -> Result<&reqwest::Client, Fault> {
        if let Some(client) = self.client.get() {
            return Ok(client);
        }
        let url = &self.endpoint.url;
        let mut builder = self.clients.builder_for(permit, url)?.connect_timeout(CONNECT_TIMEOUT);
        // A redirect would take the key to another server.
        builder = builder.redirect(reqwest::redirect::Policy::none());
        if Site::of(url).is_some_and(|site| site.is_private()) {
            builder = builder.no_proxy();
        }
        let client = builder.build().map_err(|why| Fault::Failed(with_causes(&why)))?;
        Ok(self.client.get_or_init(|| client))
    }
}

/// `Retry-After` is a number of seconds or a date.
fn retry_after(headers: &http::HeaderMap) -> Option<Duration> {
    let text = headers.get(http::header::RETRY_AFTER)?.to_str().ok()?.trim();
    if let Ok(seconds) = text.parse() {
        return Duration::try_from_secs_f64(seconds).ok();
    }
    let date = httpdate::parse_http_date(text).ok()?;
    Some(date.duration_since(SystemTime::now()).unwrap_or_default())
}
