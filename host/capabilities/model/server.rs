//! Posting to a model's server, and trying again while it is busy or away.

use super::anthropic;
use super::complaint::Complaint;
use crate::capabilities::web::{Body, Clients};
use crate::gate::Permit;
use crate::gate::budget::Budget;
use crate::gate::fault::Fault;
use crate::rules::error::with_causes;
use crate::rules::json;
use crate::rules::secrets::Secrets;
use crate::rules::site::Site;
use crate::rules::text::shorten;
use crate::store::endpoint::{Api, Endpoint};
use http::Method;
use serde_json::Value;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};
use url::Url;

const MOST_ATTEMPTS: u32 = 4;
const FIRST_WAIT: Duration = Duration::from_millis(250);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// All the runs of a host share it.
pub struct ModelServer {
    pub(super) endpoint: Endpoint,
    clients: Arc<Clients>,
    client: OnceLock<reqwest::Client>,
}

pub(super) enum Posted {
    Answered(String),
    /// The same request would meet the same. `why` is for a person.
    Refused {
        why: String,
        complaint: Complaint,
    },
}

/// What came of one request.
enum Attempt {
    Final(Posted),
    /// Trying again may help, after the wait that the server asked for, if it did.
    Passing {
        why: String,
        wait: Option<Duration>,
    },
}

impl ModelServer {
    pub fn new(endpoint: Endpoint, clients: Arc<Clients>) -> Self {
        Self { endpoint, clients, client: OnceLock::new() }
    }

    /// A JSON document at another path of the same server. It is asked for once.
    pub(super) async fn get(
        &self,
        permit: &Permit,
        path: &str,
        budget: &Arc<Budget>,
    ) -> Option<Value> {
        let url = self.endpoint.url.join(path).ok()?;
        let request = self.request(permit, Method::GET, url).ok()?.timeout(CONNECT_TIMEOUT);
        let body = Body::read(request.send().await.ok()?, budget, None).await.ok()?;
        json::parse(path, &String::from_utf8_lossy(&body)).ok()
    }

    pub(super) async fn post(
        &self,
        permit: &Permit,
        body: &str,
        budget: &Arc<Budget>,
    ) -> Result<Posted, Fault> {
        let mut attempts = 0;
        let mut backoff = FIRST_WAIT;
        loop {
            attempts += 1;
            let (why, wait) = match self.post_once(permit, body, budget).await? {
                Attempt::Final(posted) => return Ok(posted),
                Attempt::Passing { why, wait } => (why, wait.unwrap_or(backoff)),
            };
            if attempts == MOST_ATTEMPTS || wait >= budget.time_left() {
                return Err(Fault::Failed(why));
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
        let model = format!("the model {}", self.endpoint);
        let mut request = self.request(permit, Method::POST, self.endpoint.url.clone())?;
        request = request.header("content-type", "application/json").body(body.to_owned());
        let response = match request.send().await {
            Ok(response) => response,
            Err(error) => {
                let cause = with_causes(&error.without_url());
                let why = format!("{model} could not be reached: {cause}");
                return Ok(Attempt::Passing { why, wait: None });
            }
        };
        let status = response.status();
        let wait = retry_after(response.headers());
        let says_not_again =
            response.headers().get("x-should-retry").is_some_and(|to| to == "false");
        let mut text =
            String::from_utf8_lossy(&Body::read(response, budget, None).await?).into_owned();
        if status.is_success() {
            Secrets::new(self.endpoint.credentials()).scrub_text(&mut text);
            return Ok(Attempt::Final(Posted::Answered(text)));
        }
        let complaint = Complaint::new(&text);
        // Servers quote a key that they reject.
        Secrets::of_any_length(self.endpoint.credentials()).scrub_text(&mut text);
        let why = format!("{model} answered {status}: {}", shorten(text.trim(), 500));
        let is_busy = matches!(status.as_u16(), 408 | 409 | 429 | 500..);
        if is_busy && !says_not_again && !complaint.is_lasting() {
            return Ok(Attempt::Passing { why, wait });
        }
        Ok(Attempt::Final(Posted::Refused { why, complaint }))
    }

    fn request(
        &self,
        permit: &Permit,
        method: Method,
        url: Url,
    ) -> Result<reqwest::RequestBuilder, Fault> {
        let Endpoint { api, key, token, .. } = &self.endpoint;
        let mut request = self.client(permit)?.request(method, url);
        let mut bearer = token.as_ref();
        if *api == Api::Messages {
            request = request.header("anthropic-version", anthropic::VERSION);
            if let Some(key) = key {
                request = request.header("x-api-key", key);
            }
        } else {
            bearer = bearer.or(key.as_ref());
        }
        if let Some(bearer) = bearer {
            request = request.bearer_auth(bearer);
        }
        Ok(request)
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
