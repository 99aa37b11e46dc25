//! Scripted replies that stand in for everything outside the workspace while a saved case runs.

use super::model::{Reply, ToolCall};
use super::web::{Request, Response};
use crate::gate::fault::Fault;
use crate::system::threads::lock;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;
use std::sync::Mutex;

/// Text, or bytes that are not text.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected text, or {\"base64\": \"…\"}")]
pub enum Content {
    Text(String),
    Bytes { base64: String },
}

impl Content {
    pub fn of(bytes: Vec<u8>) -> Self {
        String::from_utf8(bytes).map_or_else(
            |raw| Self::Bytes { base64: BASE64_STANDARD.encode(raw.as_bytes()) },
            Self::Text,
        )
    }

    pub fn bytes(&self) -> std::io::Result<Vec<u8>> {
        match self {
            Self::Text(text) => Ok(text.clone().into()),
            Self::Bytes { base64 } => BASE64_STANDARD.decode(base64).map_err(std::io::Error::other),
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected text, or an object with `calls`")]
pub enum ModelReply {
    Text(String),
    Calls {
        #[serde(default)]
        text: String,
        calls: Vec<ModelCall>,
    },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ModelCall {
    pub name: String,
    /// A string goes as it is, so that a malformed call can be scripted.
    pub arguments: Value,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WebReply {
    /// The method and the URL, or a URL alone for a GET.
    pub request: String,
    pub status: Option<u16>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub headers: BTreeMap<String, String>,
    pub body: Option<Content>,
}

/// Each list is used up in order.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Replies {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub model: Vec<ModelReply>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub web: Vec<WebReply>,
    /// The person's answers to `ask`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ask: Vec<String>,
    /// The results under each `call:PROGRAM` or `mcp:SERVER/TOOL` entry.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub results: BTreeMap<String, Vec<Value>>,
}

pub struct Rehearsal(pub Mutex<Replies>);

fn next<T>(list: &mut Vec<T>, what: &str) -> Result<T, Fault> {
    (!list.is_empty()).then(|| list.remove(0)).ok_or_else(|| unscripted(what))
}

fn unscripted(what: &str) -> Fault {
    Fault::Failed(format!("the case has no reply left for {what}"))
}

impl Rehearsal {
    pub fn chat(&self) -> Result<Reply, Fault> {
        let (text, calls) = match next(&mut lock(&self.0).model, "the model")? {
            ModelReply::Text(text) => (text, Vec::new()),
            ModelReply::Calls { text, calls } => (text, calls),
        };
        let call = |(id, ModelCall { name, arguments }): (usize, ModelCall)| ToolCall {
            id: id.to_string(),
            name,
            arguments: arguments.as_str().map_or(arguments.to_string(), str::to_owned),
        };
        Ok(Reply { text, calls: calls.into_iter().enumerate().map(call).collect(), tokens: 0 })
    }

    pub fn web(&self, request: &Request) -> Result<Response, Fault> {
        let answers = |reply: &WebReply| {
            let (method, url) =
                reply.request.trim().split_once(' ').unwrap_or(("GET", &reply.request));
            method.eq_ignore_ascii_case(request.method.as_str())
                && url.trim().parse().as_ref() == Ok(&request.url)
        };
        let replies = &mut lock(&self.0).web;
        let at = replies.iter().position(answers);
        let reply = replies
            .remove(at.ok_or_else(|| unscripted(&format!("{} {}", request.method, request.url)))?);
        Ok(Response {
            status: reply.status.unwrap_or(200),
            headers: reply
                .headers
                .into_iter()
                .map(|(name, value)| (name.to_lowercase(), value))
                .collect(),
            body: reply.body.map_or(Ok(Vec::new()), |body| body.bytes())?.into(),
        })
    }

    pub fn answer(&self) -> Option<String> {
        next(&mut lock(&self.0).ask, "a question").ok()
    }

    pub fn result(&self, entry: &str) -> Result<Value, Fault> {
        next(lock(&self.0).results.get_mut(entry).unwrap_or(&mut Vec::new()), entry)
    }
}
