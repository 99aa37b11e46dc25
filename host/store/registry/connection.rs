//! Requests to one repository: signing in, and reading no more of a reply than its limit.

use super::credentials::Login;
use crate::rules::error::{Error, ErrorKind, Result, with_causes};
use crate::rules::limits::Limit;
use crate::rules::text::shorten;
use crate::store::settings::Settings;
use crate::system::threads::lock;
use crate::system::{disk, tls};
use http::StatusCode;
use http::header::WWW_AUTHENTICATE;
use http_auth::ChallengeRef;
use reqwest::{Certificate, Client, RequestBuilder, Response};
use serde::Deserialize;
use std::sync::Mutex;
use std::time::Duration;
use url::{Host, Url};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// For each piece of a program, and for the whole of any other reply.
pub const REPLY_TIMEOUT: Duration = Duration::from_secs(60);
const LARGEST_CA_FILE: usize = 1 << 20;
const LARGEST_TOKEN_REPLY: usize = 1 << 20;
const LARGEST_COMPLAINT: usize = 64 << 10;

/// Why a request did not give what it asked for.
#[derive(Debug)]
pub enum Trouble {
    Unreachable(reqwest::Error),
    CutShort(reqwest::Error),
    /// With the start of what the server said.
    Status(StatusCode, String),
    /// It completes a sentence about the reference.
    Refused(String),
}

pub struct Connection {
    client: Client,
    /// The repository's, which ends in a slash.
    address: Url,
    login: Option<Login>,
    /// What a token is asked for.
    scope: String,
    proof: Mutex<Proof>,
}

/// What the registry has asked to be shown.
enum Proof {
    Nothing,
    Password,
    Token(String),
}

#[derive(Deserialize)]
struct TokenReply {
    token: Option<String>,
    access_token: Option<String>,
}

impl Connection {
    pub fn new(
        mut address: Url,
        login: Option<Login>,
        scope: String,
        settings: &Settings,
    ) -> Result<Self> {
        tls::choose_tls_provider();
        let cannot_start =
            |why: reqwest::Error| Error::new(ErrorKind::Io, with_causes(&why)).with_source(why);
        let mut client = Client::builder().user_agent(tls::USER_AGENT);
        client = client.connect_timeout(CONNECT_TIMEOUT).read_timeout(REPLY_TIMEOUT);
        if is_loopback(&address) {
            // The environment's proxy would see a password in the clear.
            client = client.no_proxy();
        } else {
            let _ = address.set_scheme("https");
        }
        if let Some(file) = &settings.ca_file {
            let bundle = disk::read_up_to(file, LARGEST_CA_FILE)?;
            client = client
                .tls_certs_merge(Certificate::from_pem_bundle(&bundle).map_err(cannot_start)?);
        }
        let client = client.build().map_err(cannot_start)?;
        Ok(Self { client, address, login, scope, proof: Mutex::new(Proof::Nothing) })
    }

    pub fn client(&self) -> &Client {
        &self.client
    }

    /// `path` is under the repository.
    pub fn url(&self, path: &str) -> Url {
        self.address.join(path).expect("a reference has only plain characters")
    }

    /// Sends a request, and once more if it must sign in first. Any status but success is trouble.
    pub async fn send(
        &self,
        url: &Url,
        request: impl Fn(Url) -> RequestBuilder,
    ) -> Result<Response, Trouble> {
        let send = || self.with_proof(url, request(url.clone())).send();
        let mut response = send().await.map_err(Trouble::Unreachable)?;
        // A host that the registry redirects to does not get to ask for the password.
        if response.status() == StatusCode::UNAUTHORIZED && self.is_own(response.url()) {
            let asked = response.headers().get(WWW_AUTHENTICATE);
            let asked = asked.and_then(|value| value.to_str().ok()).unwrap_or_default();
            let proof = self.answer_challenge(asked).await?;
            *lock(&self.proof) = proof;
            response = send().await.map_err(Trouble::Unreachable)?;
        }
        check_status(response).await
    }

    fn is_own(&self, url: &Url) -> bool {
        url.origin() == self.address.origin()
    }

    fn with_proof(&self, url: &Url, request: RequestBuilder) -> RequestBuilder {
        if !self.is_own(url) {
            return request;
        }
        match &*lock(&self.proof) {
            Proof::Nothing => request,
            Proof::Password => self.with_password(request),
            Proof::Token(token) => request.bearer_auth(token),
        }
    }

    fn with_password(&self, request: RequestBuilder) -> RequestBuilder {
        match &self.login {
            Some(login) => request.basic_auth(&login.user, Some(&login.password)),
            None => request,
        }
    }

    async fn answer_challenge(&self, header: &str) -> Result<Proof, Trouble> {
        let Some(url) = token_url(header, &self.scope) else { return Ok(Proof::Password) };
        if self.login.is_some() && url.scheme() != "https" && !is_loopback(&url) {
            return Err(Trouble::Refused("asks for the password without TLS".into()));
        }
        let request = self.with_password(self.client.get(url)).timeout(REPLY_TIMEOUT);
        let response = check_status(request.send().await.map_err(Trouble::Unreachable)?).await?;
        let body = read(response, LARGEST_TOKEN_REPLY).await?;
        let body = body.ok_or_else(|| too_large("a token reply", LARGEST_TOKEN_REPLY))?;
        let reply: Option<TokenReply> = serde_json::from_slice(&body).ok();
        match reply.and_then(|reply| reply.token.or(reply.access_token)) {
            Some(token) => Ok(Proof::Token(token)),
            None => Err(Trouble::Refused("is behind a sign-in that gave no token".into())),
        }
    }
}

/// Where a `WWW-Authenticate` header says that tokens are given, if it asks for one.
pub fn token_url(header: &str, scope: &str) -> Option<Url> {
    let challenges = http_auth::parse_challenges(header).ok()?;
    let bearer = challenges.iter().find(|one| one.scheme.eq_ignore_ascii_case("bearer"))?;
    let mut url = Url::parse(&parameter(bearer, "realm")?).ok()?;
    url.query_pairs_mut().append_pair("scope", scope);
    if let Some(service) = parameter(bearer, "service") {
        url.query_pairs_mut().append_pair("service", &service);
    }
    Some(url)
}

fn parameter(challenge: &ChallengeRef<'_>, wanted: &str) -> Option<String> {
    let (_, value) = challenge.params.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted))?;
    Some(value.to_unescaped())
}

async fn check_status(response: Response) -> Result<Response, Trouble> {
    let status = response.status();
    if status.is_success() {
        return Ok(response);
    }
    let reading = tokio::time::timeout(REPLY_TIMEOUT, read(response, LARGEST_COMPLAINT));
    let Ok(Ok(Some(said))) = reading.await else {
        return Err(Trouble::Status(status, String::new()));
    };
    Err(Trouble::Status(status, shorten(String::from_utf8_lossy(&said).trim(), 500).into()))
}

/// `None` as soon as the body is longer than `most`.
pub async fn read(mut response: Response, most: usize) -> Result<Option<Vec<u8>>, Trouble> {
    let mut body = Vec::new();
    while let Some(piece) = response.chunk().await.map_err(Trouble::CutShort)? {
        if body.len() + piece.len() > most {
            return Ok(None);
        }
        body.extend_from_slice(&piece);
    }
    Ok(Some(body))
}

pub fn too_large(what: &str, most: usize) -> Trouble {
    let most = Limit::Response.show(most as u64);
    Trouble::Refused(format!("has {what} that is larger than the limit of {most}"))
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_machine_counts_as_loopback() {
        let is_local = |registry| is_loopback(&format!("http://{registry}").parse().unwrap());
        for registry in ["localhost", "localhost:5000", "127.0.0.1:5000", "[::1]:5000"] {
            assert!(is_local(registry), "{registry}");
        }
        for registry in ["localhost.example", "127.0.0.1.example", "192.0.2.1:5000"] {
            assert!(!is_local(registry), "{registry}");
        }
    }

    #[test]
    fn a_token_is_asked_for_where_the_challenge_says() {
        let header = r#"Basic realm="x", bearer Realm="https://a.example/token",service="a b""#;

        assert_eq!(
            token_url(header, "repository:job:pull").unwrap().as_str(),
            "https://a.example/token?scope=repository%3Ajob%3Apull&service=a+b"
        );
        assert_eq!(token_url(r#"Basic realm="x""#, ""), None);
    }
}
