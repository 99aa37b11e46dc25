//! The web as a saved case has it.

use super::request::{OnHead, Request, Transport};
use super::response::Response;
use crate::capabilities::scripted::no_reply_left;
use crate::gate::fault::Fault;
use crate::gate::{Gate, Permit};
use crate::rules::content::Content;
use crate::system::threads::lock;
use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;
use std::sync::Mutex;
use url::Url;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WebReply {
    /// The method and the URL, or a URL alone for a GET.
    request: String,
    status: Option<u16>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    headers: BTreeMap<String, String>,
    body: Option<Content>,
}

impl WebReply {
    /// From the answer that a journal has for this request.
    pub fn from_recorded(method: &str, url: &Url, answer: Value) -> Option<Self> {
        let response: Response = serde_json::from_value(answer).ok()?;
        let mut headers: BTreeMap<String, String> = response.headers.into_iter().collect();
        // A case is committed, and a cookie is a credential.
        headers.remove("set-cookie");
        // People edit the body.
        headers.remove("content-length");
        Some(Self {
            request: format!("{method} {url}"),
            status: Some(response.status),
            headers,
            body: Some(Content::of(response.body.into())),
        })
    }

    fn answers(&self, request: &Request) -> bool {
        let (method, url) = self.request.trim().split_once(' ').unwrap_or(("GET", &self.request));
        method.eq_ignore_ascii_case(request.method.as_str())
            && Url::parse(url.trim()).is_ok_and(|url| url == request.url)
    }
}

pub struct ScriptedWeb(pub Mutex<Vec<WebReply>>);

#[async_trait]
impl Transport for ScriptedWeb {
    async fn send(
        &self,
        _: Permit,
        _: &Gate,
        request: Request,
        _: OnHead<'_>,
    ) -> Result<Response, Fault> {
        let mut replies = lock(&self.0);
        let Some(position) = replies.iter().position(|reply| reply.answers(&request)) else {
            return Err(no_reply_left(&format!("{} {}", request.method, request.url)));
        };
        let reply = replies.remove(position);
        let body = match reply.body {
            Some(body) => body.bytes()?,
            None => Vec::new(),
        };
        let headers = reply.headers.into_iter().map(|(name, value)| (name.to_lowercase(), value));
        Ok(Response {
            status: reply.status.unwrap_or(200),
            headers: headers.collect(),
            body: body.into(),
            ..Response::default()
        })
    }
}
