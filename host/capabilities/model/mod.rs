//! The operator's model, over the OpenAI or the Anthropic protocol.

mod anthropic;
mod openai;

use super::web::{Buffer, Web};
use crate::gate::budget::Budget;
use crate::gate::fault::Fault;
use crate::rules::error::Result;
use crate::rules::error::with_causes;
use crate::rules::json;
use crate::rules::limits::Limit;
use crate::rules::site::Site;
use crate::rules::text::shorten;
use crate::store::endpoint::{Endpoint, Protocol};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

const ATTEMPTS: u32 = 4;
const USUAL_REPLY_TOKENS: u64 = 4096;

#[derive(Debug, Clone, Serialize)]
pub struct Tool {
    pub name: String,
    pub description: String,
    pub parameters: Value,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    pub arguments: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Reply {
    pub text: String,
    pub calls: Vec<ToolCall>,
    pub tokens: u64,
}

#[derive(Debug, Clone, Serialize)]
pub enum Message {
    User(String),
    Assistant(Reply),
    Tool { id: String, text: String },
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct Chat {
    pub system: Option<String>,
    pub messages: Vec<Message>,
    pub tools: Vec<Tool>,
    pub reply_schema: Option<Value>,
    pub max_tokens: Option<u32>,
}

impl Chat {
    /// A fresh context with one question in it.
    pub fn question(system: &str, text: String, max_tokens: u32) -> Self {
        Self {
            system: Some(system.into()),
            messages: vec![Message::User(text)],
            max_tokens: Some(max_tokens),
            ..Self::default()
        }
    }
}

pub struct Model {
    endpoint: Endpoint,
    web: Arc<Web>,
    client: OnceLock<reqwest::Client>,
}

impl Model {
    pub fn new(endpoint: Endpoint, web: Arc<Web>) -> Self {
        Self { endpoint, web, client: OnceLock::new() }
    }

    /// Asks for one reply, no longer than the tokens that are left. The caller charges for it.
    pub async fn chat(&self, chat: &Chat, budget: &Arc<Budget>) -> Result<Reply, Fault> {
        // Nothing here counts tokens as the server does, so this only refuses what plainly cannot fit.
        let asked = serde_json::json!(chat).to_string().len();
        budget.fit(Limit::Response, asked)?;
        let room = budget.left(Limit::Tokens).saturating_sub(asked as u64 / 8);
        if room == 0 {
            return Err(budget.spent(Limit::Tokens).into());
        }
        let longest = room.min(chat.max_tokens.map_or(USUAL_REPLY_TOKENS, u64::from)).max(1);
        let (request, read): (_, fn(&Value) -> Option<Reply>) = match self.endpoint.protocol {
            Protocol::OpenAi => (openai::request(&self.endpoint, chat, longest), openai::reply),
            Protocol::Anthropic => {
                (anthropic::request(&self.endpoint, chat, longest), anthropic::reply)
            }
        };
        let text = self.post(request.to_string(), budget).await?;
        let reply = json::parse("the model's reply", &text).ok().and_then(|reply| read(&reply));
        let mut reply = reply.ok_or_else(|| {
            Fault::Failed(format!(
                "{} did not answer with a chat reply: {}",
                self.endpoint,
                shorten(&text, 300)
            ))
        })?;
        if reply.tokens == 0 {
            reply.tokens = (asked + text.len()).div_ceil(4) as u64;
        }
        Ok(reply)
    }

    fn request(&self) -> Result<reqwest::RequestBuilder, Fault> {
        let Endpoint { protocol, url, key, .. } = &self.endpoint;
        let client = match self.client.get() {
            Some(client) => client,
            None => {
                let mut builder =
                    self.web.client_for(url)?.connect_timeout(Duration::from_secs(10));
                if Site::of(url).is_some_and(|site| site.is_private()) {
                    builder = builder.no_proxy();
                }
                let client = builder.build().map_err(|why| Fault::Failed(with_causes(&why)))?;
                self.client.get_or_init(|| client)
            }
        };
        let request = client.post(url.clone()).header("content-type", "application/json");
        Ok(match (protocol, key) {
            (Protocol::OpenAi, None) => request,
            (Protocol::OpenAi, Some(key)) => request.bearer_auth(key),
            (Protocol::Anthropic, None) => request.header("anthropic-version", anthropic::VERSION),
            (Protocol::Anthropic, Some(key)) => {
                request.header("anthropic-version", anthropic::VERSION).header("x-api-key", key)
            }
        })
    }

    async fn post(&self, body: String, budget: &Arc<Budget>) -> Result<String, Fault> {
        let mut attempt = 0;
        loop {
            attempt += 1;
            let backoff = Duration::from_millis(125 << attempt);
            let (why, wait) = match self.request()?.body(body.clone()).send().await {
                Err(error) => (
                    format!("could not be reached: {}", with_causes(&error.without_url())),
                    Some(backoff),
                ),
                Ok(response) => {
                    let (status, asked) = (response.status(), retry_after(response.headers()));
                    let mut text = String::from_utf8_lossy(&Buffer::read(budget, response).await?)
                        .into_owned();
                    // Servers quote a key that they reject.
                    if let Some(key) = self
                        .endpoint
                        .key
                        .as_ref()
                        .filter(|key| key.len() >= 8 || !status.is_success())
                    {
                        text = text.replace(key, "[secret]");
                    }
                    if status.is_success() {
                        return Ok(text);
                    }
                    let passing = matches!(status.as_u16(), 408 | 409 | 429 | 500..);
                    (
                        format!("answered {status}: {}", shorten(text.trim(), 300)),
                        passing.then(|| asked.unwrap_or(backoff)),
                    )
                }
            };
            match wait.filter(|wait| attempt < ATTEMPTS && *wait < budget.time_left()) {
                Some(wait) => tokio::time::sleep(wait).await,
                None => return Err(Fault::Failed(format!("the model {} {why}", self.endpoint))),
            }
        }
    }
}

/// `Retry-After` is a number of seconds or a date.
fn retry_after(headers: &http::HeaderMap) -> Option<Duration> {
    let text = headers.get(http::header::RETRY_AFTER)?.to_str().ok()?.trim();
    match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => Some(
            httpdate::parse_http_date(text)
                .ok()?
                .duration_since(SystemTime::now())
                .unwrap_or_default(),
        ),
    }
}

fn sum_of(usage: &Value, keys: &[&str]) -> u64 {
    keys.iter().filter_map(|key| usage[key].as_u64()).fold(0, u64::saturating_add)
}

fn text_of(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}
