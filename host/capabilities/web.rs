//! HTTP for guests: to addresses that were checked, with secrets attached and scrubbed here.

use crate::gate::budget::{Budget, Held};
use crate::gate::fault::Fault;
use crate::rules::ceiling::Whitelist;
use crate::rules::entry::Entry;
use crate::rules::error::with_causes;
use crate::rules::limits::Limit;
use crate::rules::outcome::Denial;
use crate::rules::site::Site;
use crate::store::settings::Settings;
use crate::system::threads::lock;
use crate::system::tls::provider;
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Method, header};
use regex::bytes::{NoExpand, Regex};
use rustls::pki_types::{CertificateDer, pem::PemObject};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::{Arc, LazyLock, Mutex, OnceLock};
use url::Url;

const MOST_CLIENTS: usize = 16;

/// How a guest names a secret in a header value.
static MARK: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{\{secret:([A-Za-z0-9_]{1,128})\}\}").expect("a valid pattern"));

pub struct Request {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Bytes,
    /// The guest's own time limit for this request.
    pub patience: Option<std::time::Duration>,
}

impl Request {
    /// The secrets that its headers name.
    pub fn secrets(&self) -> Vec<String> {
        let marked = self.headers.values().filter(|value| value.as_bytes().contains(&b'{'));
        let marks = marked.flat_map(|value| MARK.captures_iter(value.as_bytes()));
        let mut names: Vec<String> =
            marks.map(|mark| String::from_utf8_lossy(&mark[1]).into_owned()).collect();
        names.sort();
        names.dedup();
        names
    }
}

#[derive(Serialize, Deserialize)]
pub struct Response {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    #[serde(serialize_with = "to_base64", deserialize_with = "from_base64")]
    pub body: Bytes,
}

fn to_base64<S: Serializer>(bytes: &Bytes, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_str(&BASE64_STANDARD.encode(bytes))
}

fn from_base64<'de, D: Deserializer<'de>>(from: D) -> Result<Bytes, D::Error> {
    BASE64_STANDARD
        .decode(String::deserialize(from)?)
        .map(Bytes::from)
        .map_err(serde::de::Error::custom)
}

/// Bytes that count against the memory limit for as long as anything refers to them.
pub struct Buffer {
    bytes: Vec<u8>,
    held: Held,
    budget: Arc<Budget>,
}

impl Buffer {
    pub fn new(budget: &Arc<Budget>) -> Self {
        Self { bytes: Vec::new(), held: budget.hold(), budget: budget.clone() }
    }

    pub fn push(&mut self, piece: &[u8]) -> Result<(), Fault> {
        self.budget.fit(Limit::Response, self.bytes.len() + piece.len())?;
        if !self.held.grow(piece.len()) {
            return Err(Fault::Failed("the memory limit has no room for this body".into()));
        }
        self.bytes.extend_from_slice(piece);
        Ok(())
    }

    pub async fn read(
        budget: &Arc<Budget>,
        mut response: reqwest::Response,
    ) -> Result<Bytes, Fault> {
        let mut body = Self::new(budget);
        while let Some(piece) = response.chunk().await.map_err(failed)? {
            body.push(&piece)?;
        }
        Ok(Bytes::from_owner(body))
    }
}

impl AsRef<[u8]> for Buffer {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

fn failed(error: reqwest::Error) -> Fault {
    Fault::Failed(with_causes(&error.without_url()))
}

/// The host's HTTP clients. Loading the system's certificates is slow, so it waits for an https URL.
pub struct Web {
    settings: Arc<Settings>,
    trusting: OnceLock<Result<rustls::ClientConfig, String>>,
}

/// One run's connections, each to the addresses that were checked for that run.
#[derive(Default)]
pub struct Connections(Mutex<HashMap<(url::Origin, Vec<SocketAddr>), reqwest::Client>>);

impl Web {
    pub fn new(settings: Arc<Settings>) -> Self {
        Self { settings, trusting: OnceLock::new() }
    }

    fn tls(&self, secure: bool) -> Result<rustls::ClientConfig, String> {
        let provider = Arc::new(provider());
        let config = rustls::ClientConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions();
        let config = config.map_err(|why| why.to_string())?;
        if !secure {
            return Ok(config
                .with_root_certificates(rustls::RootCertStore::empty())
                .with_no_client_auth());
        }
        let trust = || {
            let mut extra = Vec::new();
            if let Some(file) = &self.settings.ca_file {
                let read = CertificateDer::pem_file_iter(file).and_then(Iterator::collect);
                extra = read
                    .map_err(|why| format!("cannot read the ca_file {}: {why}", file.display()))?;
            }
            let verifier =
                rustls_platform_verifier::Verifier::new_with_extra_roots(extra, provider)
                    .map_err(|why| why.to_string())?;
            Ok(config
                .dangerous()
                .with_custom_certificate_verifier(Arc::new(verifier))
                .with_no_client_auth())
        };
        self.trusting.get_or_init(trust).clone()
    }

    /// A client that follows no redirect: each hop is a request of the guest's own, and is judged.
    pub fn client_for(&self, url: &Url) -> Result<reqwest::ClientBuilder, Fault> {
        let tls = self.tls(url.scheme() == "https").map_err(Fault::Failed)?;
        Ok(reqwest::Client::builder()
            .tls_backend_preconfigured(tls)
            .redirect(reqwest::redirect::Policy::none()))
    }

    /// Sends a request whose host and secrets the gate has allowed.
    pub async fn send(
        &self,
        mut request: Request,
        whitelist: &Whitelist,
        connections: &Connections,
        budget: &Arc<Budget>,
    ) -> Result<Response, Fault> {
        let secrets = self.attach_secrets(&mut request, whitelist)?;
        let key = (request.url.origin(), addresses(&request, whitelist).await?);
        let known = lock(&connections.0).get(&key).cloned();
        let client = match known {
            Some(client) => client,
            None => {
                let mut builder =
                    self.client_for(&request.url)?.no_proxy().pool_max_idle_per_host(4);
                if let Some(name) = request.url.domain() {
                    builder = builder.resolve_to_addrs(name, &key.1);
                }
                let mut clients = lock(&connections.0);
                if clients.len() >= MOST_CLIENTS {
                    clients.clear();
                }
                clients.entry(key).or_insert(builder.build().map_err(failed)?).clone()
            }
        };
        let mut sending =
            client.request(request.method, request.url).headers(request.headers).body(request.body);
        if let Some(patience) = request.patience.filter(|patience| *patience < budget.time_left()) {
            sending = sending.timeout(patience);
        }
        let sent = sending.send().await.map_err(failed)?;
        if !secrets.is_empty()
            && sent
                .headers()
                .get(header::CONTENT_ENCODING)
                .is_some_and(|coding| coding != "identity")
        {
            return Err(Fault::Failed("the reply of a host that gets a secret is compressed, so it cannot be checked for the secret".into()));
        }
        let scrub = |bytes: &[u8]| {
            secrets.iter().fold(bytes.to_vec(), |bytes, secret| {
                secret.replace_all(&bytes, NoExpand(b"[secret]")).into()
            })
        };
        // Scrubbing changes the length, and the body reaches the guest whole in any case.
        let kept = sent
            .headers()
            .iter()
            .filter(|(name, _)| secrets.is_empty() || *name != header::CONTENT_LENGTH);
        let headers = kept
            .map(|(name, value)| {
                (name.to_string(), String::from_utf8_lossy(&scrub(value.as_bytes())).into())
            })
            .collect();
        let status = sent.status().as_u16();
        let mut body = Buffer::read(budget, sent).await?;
        if secrets.iter().any(|secret| secret.is_match(&body)) {
            let mut scrubbed = Buffer::new(budget);
            scrubbed.push(&scrub(&body))?;
            body = Bytes::from_owner(scrubbed);
        }
        Ok(Response { status, headers, body })
    }

    /// Fills in the marks, and gives a pattern for each value that must not come back.
    fn attach_secrets(
        &self,
        request: &mut Request,
        whitelist: &Whitelist,
    ) -> Result<Vec<Regex>, Fault> {
        let mut patterns = Vec::new();
        // A host can give back what an earlier request brought it.
        for entry in whitelist.entries() {
            if let Entry::Secret(name, site) = entry
                && Site::of(&request.url).is_some_and(|asked| site.covers(&asked))
                && let Some(secret) =
                    self.settings.variable(name).filter(|secret| !secret.is_empty())
            {
                let pattern = Regex::new(&regex::escape(secret));
                patterns.push(
                    pattern.map_err(|_| Fault::Failed(format!("the secret {name} is too long")))?,
                );
            }
        }
        for name in request.secrets() {
            let fail = |why: &str| Fault::Failed(format!("the secret {name} {why}"));
            if request.url.scheme() != "https"
                && !Site::of(&request.url).is_some_and(|site| site.is_private())
            {
                return Err(fail("is sent only over https"));
            }
            let secret = self
                .settings
                .variable(&name)
                .ok_or_else(|| fail("is not set in the host's environment"))?;
            let mark = Regex::new(&regex::escape(&format!("{{{{secret:{name}}}}}")))
                .map_err(|_| fail("has too long a name"))?;
            for value in
                request.headers.values_mut().filter(|value| mark.is_match(value.as_bytes()))
            {
                let filled = HeaderValue::from_bytes(
                    &mark.replace_all(value.as_bytes(), NoExpand(secret.as_bytes())),
                );
                *value = filled.map_err(|_| fail("cannot go in a header"))?;
                value.set_sensitive(true);
            }
        }
        if !patterns.is_empty() {
            // Either would let an echoed secret come back in a form that is not recognised.
            request.headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
            request.headers.remove(header::RANGE);
        }
        Ok(patterns)
    }
}

/// The addresses of a name, less the private ones that the whitelist does not name literally.
async fn addresses(request: &Request, whitelist: &Whitelist) -> Result<Vec<SocketAddr>, Fault> {
    let (Some(name), Some(port)) = (request.url.domain(), request.url.port_or_known_default())
    else {
        return Ok(Vec::new());
    };
    let found = tokio::net::lookup_host((name, port)).await;
    let found: Vec<SocketAddr> =
        found.map_err(|why| Fault::Failed(format!("cannot find {name}: {why}")))?.collect();
    let is_localhost = Site::of(&request.url).is_some_and(|site| site.is_private());
    let entry = |address: &SocketAddr| Entry::Web(Some(Site::at(*address)));
    let allowed = |address: &SocketAddr| match is_localhost {
        true => address.ip().is_loopback(),
        false => !Site::at(*address).is_private() || whitelist.covers(&entry(address)),
    };
    match found.iter().copied().filter(allowed).collect::<Vec<_>>() {
        usable if usable.is_empty() => Err(Fault::Denied(Denial {
            call: format!("{} {name}", request.method),
            entry: found.first().map(entry),
            reason: "the name leads to a private address, which must be named literally".into(),
        })),
        usable => Ok(usable),
    }
}
