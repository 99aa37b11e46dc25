//! Sending a request for real. A secret goes into it here, and is taken out of the response here.

use super::body::{Body, request_failed, within};
use super::clients::Clients;
use super::parts::Parts;
use super::ranges::{WHY_WHOLE, Wanted};
use super::request::{OnHead, Request, Transport, placeholder_for};
use super::response::Response;
use crate::gate::budget::Budget;
use crate::gate::fault::Fault;
use crate::gate::network::Destination;
use crate::gate::{Gate, Permit};
use crate::rules::secrets::Secrets;
use crate::rules::site::Site;
use crate::store::settings::Settings;
use crate::store::web_proxies::{WebProxies, address_of};
use crate::system::threads::lock;
use crate::system::tls::USER_AGENT;
use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine};
use bstr::ByteSlice;
use http::{HeaderValue, Method, header};
use hyper_util::client::proxy::matcher::Intercept;
use std::borrow::Cow;
use std::collections::{HashMap, VecDeque};
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;
use url::{Origin, Url};

const MOST_CLIENTS: usize = 16;
const MOST_IDLE_CONNECTIONS: usize = 4;
/// Behind a proxy, a name server often gives no answer at all for an outside name.
const LOOK_UP_BEHIND_A_PROXY: Duration = Duration::from_secs(2);

pub struct LiveWeb {
    settings: Arc<Settings>,
    clients: Arc<Clients>,
    /// This run's own, each held to addresses that were judged for this run.
    connected: Mutex<HashMap<Destination, reqwest::Client>>,
    /// Read at the first request, since most runs make none.
    proxies: OnceLock<WebProxies>,
    /// The latest that only the proxy can look up.
    unknown: Mutex<VecDeque<Origin>>,
}

#[async_trait]
impl Transport for LiveWeb {
    async fn send(
        &self,
        permit: Permit,
        gate: &Gate,
        mut request: Request,
        on_head: OnHead<'_>,
    ) -> Result<Response, Fault> {
        let site = Site::of(&request.url).ok_or_else(|| Fault::failed("the URL has no host"))?;
        let mut secrets =
            Secrets::known_to(&site, gate.whitelist(), |name| self.settings.variable(name));
        self.fill_in_secrets(&mut request, &site, &mut secrets)?;
        let mut range = None;
        if !secrets.is_empty() {
            range = ask_for_plain_whole(&mut request, gate);
        }
        add_usual_headers(&mut request);

        let proxies = self.proxies.get_or_init(|| WebProxies::of(&self.settings));
        let mut proxy = proxies.for_url(&request.url);
        let destination = self.find(gate, &permit, &request, proxy.is_some()).await?;
        if !destination.is_left_to_the_proxy() {
            proxy = None;
        }
        let client = self.client_for(&permit, &request.url, destination, proxy.as_ref())?;
        let sending =
            client.request(request.method, request.url).headers(request.headers).body(request.body);
        let response = match (within(request.timeout, sending.send()).await, proxy) {
            (Err(Fault::Failed(why)), Some(proxy)) => {
                return Err(Fault::Failed(format!(
                    "{why}, by way of the proxy {}",
                    address_of(&proxy)
                )));
            }
            (response, _) => response?,
        };
        let head = scrubbed_head(&response, &secrets)?;
        on_head(&head);
        if let Some(relay) = request.relay {
            return relay.pass_on(head, response, &secrets, gate.budget()).await;
        }
        let budget = gate.budget();
        let whole =
            read_scrubbed(head, response, &secrets, budget, request.timeout, request.parts).await?;
        Ok(match range {
            Some(range) => range.cut_from(whole),
            None => whole,
        })
    }
}

impl LiveWeb {
    pub fn new(settings: Arc<Settings>, clients: Arc<Clients>) -> Self {
        Self {
            settings,
            clients,
            proxies: OnceLock::new(),
            connected: Mutex::default(),
            unknown: Mutex::default(),
        }
    }

    async fn find(
        &self,
        gate: &Gate,
        permit: &Permit,
        request: &Request,
        has_proxy: bool,
    ) -> Result<Destination, Fault> {
        let Request { method, url, .. } = request;
        if !has_proxy {
            return Destination::judge(gate, permit, method, url, &look_up(url).await?);
        }
        let mut found = Vec::new();
        if !lock(&self.unknown).contains(&url.origin()) {
            match tokio::time::timeout(LOOK_UP_BEHIND_A_PROXY, look_up(url)).await {
                Ok(Ok(addresses)) => found = addresses,
                _ => {
                    let mut unknown = lock(&self.unknown);
                    unknown.truncate(MOST_CLIENTS);
                    unknown.push_front(url.origin());
                }
            }
        }
        Destination::judge_behind_a_proxy(gate, permit, method, url, &found)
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
        proxy: Option<&Intercept>,
    ) -> Result<reqwest::Client, Fault> {
        if let Some(client) = lock(&self.connected).get(&destination) {
            return Ok(client.clone());
        }
        let mut builder = destination.pin(self.clients.builder_for(permit, url)?);
        if let Some(proxy) = proxy {
            builder = Clients::through(builder, proxy)?;
        }
        let built = builder.pool_max_idle_per_host(MOST_IDLE_CONNECTIONS).build();
        let client = built.map_err(request_failed)?;
        let mut connected = lock(&self.connected);
        if connected.len() >= MOST_CLIENTS {
            connected.clear();
        }
        Ok(connected.entry(destination).or_insert(client).clone())
    }
}

/// A compressed response, or a part of one, would let an echoed secret come back in a form that is
/// not recognised. Gives the part that is to be cut from the whole.
fn ask_for_plain_whole(request: &mut Request, gate: &Gate) -> Option<Wanted> {
    request.headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
    let range = request.headers.remove(header::RANGE)?;
    let can_be_cut = request.method == Method::GET
        && request.relay.is_none()
        && !request.headers.contains_key(header::IF_RANGE);
    let mut wanted = None;
    if can_be_cut && let Ok(range) = range.to_str() {
        wanted = Wanted::parse(range);
    }
    if wanted.is_none() {
        gate.tell_in_log(WHY_WHOLE);
    }
    wanted
}

/// Some servers refuse a request without these.
fn add_usual_headers(request: &mut Request) {
    request.headers.entry(header::USER_AGENT).or_insert(HeaderValue::from_static(USER_AGENT));
    if request.body.is_empty() && matches!(request.method.as_str(), "POST" | "PUT" | "PATCH") {
        request.headers.insert(header::CONTENT_LENGTH, HeaderValue::from_static("0"));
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
    // Scrubbing can change the length, unless no body comes, as for HEAD.
    let may_change = !secrets.is_empty() && response.content_length() != Some(0);
    let coding = response.headers().get(header::CONTENT_ENCODING);
    if may_change && coding.is_some_and(|coding| coding != "identity") {
        return Err(Fault::failed(
            "the reply of a host that gets a secret is compressed, \
             so it cannot be checked for the secret",
        ));
    }
    let mut head = Response { status: response.status().as_u16(), ..Response::default() };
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
