//! Sending a request for real. A secret goes into it here, and is taken out of the response here.

use super::body::{Body, request_failed, within};
use super::clients::Clients;
use super::parts::Parts;
use super::request::{Request, Transport, placeholder_for};
use super::response::Response;
use crate::gate::budget::Budget;
use crate::gate::fault::Fault;
use crate::gate::network::Destination;
use crate::gate::{Gate, Permit};
use crate::rules::secrets::Secrets;
use crate::rules::site::Site;
use crate::store::settings::Settings;
use crate::system::threads::lock;
use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine};
use bstr::ByteSlice;
use http::{HeaderValue, header};
use std::borrow::Cow;
use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use url::Url;

const MOST_CLIENTS: usize = 16;
const MOST_IDLE_CONNECTIONS: usize = 4;

pub struct LiveWeb {
    settings: Arc<Settings>,
    clients: Arc<Clients>,
    /// This run's own, each held to addresses that were judged for this run.
    connected: Mutex<HashMap<Destination, reqwest::Client>>,
}

#[async_trait]
impl Transport for LiveWeb {
    async fn send(
        &self,
        permit: Permit,
        gate: &Gate,
        mut request: Request,
    ) -> Result<Response, Fault> {
        let site = Site::of(&request.url).ok_or_else(|| Fault::failed("the URL has no host"))?;
        let mut secrets =
            Secrets::known_to(&site, gate.whitelist(), |name| self.settings.variable(name));
        self.fill_in_secrets(&mut request, &site, &mut secrets)?;
        if !secrets.is_empty() {
            // Either would let an echoed secret come back in a form that is not recognised.
            request.headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
            request.headers.remove(header::RANGE);
        }

        // Servers refuse these without a length, which the client leaves out for an empty body.
        if request.body.is_empty() && matches!(request.method.as_str(), "POST" | "PUT" | "PATCH") {
            request.headers.insert(header::CONTENT_LENGTH, HeaderValue::from_static("0"));
        }

        let found = look_up(&request.url).await?;
        let destination = Destination::judge(gate, &permit, &request.method, &request.url, &found)?;
        let client = self.client_for(&permit, &request.url, destination)?;
        let sending =
            client.request(request.method, request.url).headers(request.headers).body(request.body);
        let response = within(request.timeout, sending.send()).await?;
        let head = scrubbed_head(&response, &secrets)?;
        if let Some(relay) = request.relay {
            return relay.pass_on(head, response, &secrets, gate.budget()).await;
        }
        read_scrubbed(head, response, &secrets, gate.budget(), request.timeout, request.parts).await
    }
}

impl LiveWeb {
    pub fn new(settings: Arc<Settings>, clients: Arc<Clients>) -> Self {
        Self { settings, clients, connected: Mutex::default() }
    }

    /// The gate has allowed each secret that the request names, for this site.
    fn fill_in_secrets(
        &self,
        request: &mut Request,
        site: &Site,
        known: &mut Secrets,
    ) -> Result<(), Fault> {
        let given_credentials = request.basic_credentials();
        let mut credentials = given_credentials.clone();
        for name in request.secrets() {
            let fail = |why: &str| Fault::Failed(format!("the secret {name} {why}"));
            if request.url.scheme() != "https" && !site.is_private() {
                return Err(fail("is sent only over https"));
            }
            let Some(secret) = self.settings.variable(&name) else {
                return Err(fail("is not set in the host's environment"));
            };
            let placeholder = placeholder_for(&name);
            credentials = credentials.map(|text| text.replace(&placeholder, secret));
            for value in request.headers.values_mut() {
                if value.as_bytes().contains_str(&placeholder) {
                    let filled = value.as_bytes().replace(&placeholder, secret);
                    *value = filled.try_into().map_err(|_| fail("cannot go in a header"))?;
                    value.set_sensitive(true);
                }
            }
        }
        if credentials != given_credentials {
            let encoded = BASE64_STANDARD.encode(credentials.unwrap_or_default());
            let mut value =
                HeaderValue::try_from(format!("Basic {encoded}")).map_err(Fault::failed)?;
            value.set_sensitive(true);
            request.headers.insert(header::AUTHORIZATION, value);
            known.add(encoded);
        }
        Ok(())
    }

    fn client_for(
        &self,
        permit: &Permit,
        url: &Url,
        destination: Destination,
    ) -> Result<reqwest::Client, Fault> {
        if let Some(client) = lock(&self.connected).get(&destination) {
            return Ok(client.clone());
        }
        let builder = destination.pin(self.clients.builder_for(permit, url)?);
        let built = builder.pool_max_idle_per_host(MOST_IDLE_CONNECTIONS).build();
        let client = built.map_err(request_failed)?;
        let mut connected = lock(&self.connected);
        if connected.len() >= MOST_CLIENTS {
            connected.clear();
        }
        Ok(connected.entry(destination).or_insert(client).clone())
    }
}

/// The addresses of a URL's host name. A URL that has an address in place of a name gives none.
async fn look_up(url: &Url) -> Result<Vec<SocketAddr>, Fault> {
    let Some((name, port)) = url.domain().zip(url.port_or_known_default()) else {
        return Ok(Vec::new());
    };
    match tokio::net::lookup_host((name, port)).await {
        Ok(found) => Ok(found.collect()),
        Err(why) => Err(Fault::Failed(format!("cannot find {name}: {why}"))),
    }
}

fn scrubbed_head(response: &reqwest::Response, secrets: &Secrets) -> Result<Response, Fault> {
    let coding = response.headers().get(header::CONTENT_ENCODING);
    if !secrets.is_empty() && coding.is_some_and(|coding| coding != "identity") {
        return Err(Fault::failed(
            "the reply of a host that gets a secret is compressed, \
             so it cannot be checked for the secret",
        ));
    }
    let mut head = Response { status: response.status().as_u16(), ..Response::default() };
    // Scrubbing can change the length, unless no body comes, as for HEAD.
    let may_change = !secrets.is_empty() && response.content_length() != Some(0);
    for (name, value) in response.headers() {
        if may_change && name == header::CONTENT_LENGTH {
            continue;
        }
        head.add_header(name.as_str(), &secrets.scrub_bytes(value.as_bytes()));
    }
    Ok(head)
}

async fn read_scrubbed(
    head: Response,
    response: reqwest::Response,
    secrets: &Secrets,
    budget: &Arc<Budget>,
    patience: Option<Duration>,
    parts: Option<Arc<Parts>>,
) -> Result<Response, Fault> {
    // A secret could lie across two parts.
    if let Some(parts) = parts
        && secrets.is_empty()
    {
        return parts.gather(head, response, budget, patience).await;
    }
    let mut body = Body::read(response, budget, patience).await?;
    if let Cow::Owned(scrubbed) = secrets.scrub_bytes(&body) {
        let mut counted = Body::new(budget);
        counted.push(&scrubbed)?;
        body = counted.finish();
    }
    Ok(head.with_body(body))
}
