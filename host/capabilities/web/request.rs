//! A guest's request, and what carries it.

use super::parts::Parts;
use super::relay::Relay;
use super::response::Response;
use crate::gate::fault::Fault;
use crate::gate::{Gate, Permit};
use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine};
use bstr::ByteSlice;
use bytes::Bytes;
use http::header::AUTHORIZATION;
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use regex::bytes::Regex;
use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};
use std::time::Duration;
use url::Url;

pub(super) const MOST_HEADERS: usize = 100;
pub const LARGEST_HEADERS: usize = 32 << 10;

/// Headers that steer the connection, which is the host's. `wasi:http` refuses the same, and checks
/// a length against the body.
pub(super) const HOSTS_OWN_HEADERS: [&str; 10] = [
    "connection",
    "content-length",
    "host",
    "http2-settings",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "transfer-encoding",
    "upgrade",
];

/// How a guest names a secret in a header value.
static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{\{secret:([A-Za-z0-9_]{1,128})\}\}").expect("a valid pattern"));

pub fn placeholder_for(secret: &str) -> String {
    format!("{{{{secret:{secret}}}}}")
}

pub type OnHead<'a> = &'a (dyn for<'head> Fn(&'head Response) + Sync);

#[async_trait]
pub trait Transport: Send + Sync {
    /// `on_head` is called if the guest is given the head of the response before the call has ended.
    async fn send(
        &self,
        permit: Permit,
        gate: &Gate,
        request: Request,
        on_head: OnHead<'_>,
    ) -> Result<Response, Fault>;
}

pub struct Request {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Bytes,
    /// How long the guest will wait for the response's head, and for each piece of its body.
    pub timeout: Option<Duration>,
    /// Where the response is gathered, for a guest that may take it in parts.
    pub parts: Option<Arc<Parts>>,
    /// Where the response is passed on as it comes, for a command.
    pub relay: Option<Arc<Relay>>,
}

fn unusable(what: &str) -> Fault {
    Fault::Failed(format!("that is not a usable {what}"))
}

impl Request {
    /// A request from plain text, held to the same rules as one made through `wasi:http`.
    pub fn from_text(
        method: &str,
        url: &str,
        headers: &[(String, String)],
        body: Vec<u8>,
    ) -> Result<Self, Fault> {
        let size: usize = headers.iter().map(|(name, value)| name.len() + value.len()).sum();
        if headers.len() > MOST_HEADERS || size > LARGEST_HEADERS {
            let why = format!("a request has at most {MOST_HEADERS} headers, of 32KiB in all");
            return Err(Fault::Failed(why));
        }
        let mut request = Self {
            method: method.to_uppercase().parse().map_err(|_| unusable("method"))?,
            url: url.parse().map_err(|_| unusable("URL"))?,
            headers: HeaderMap::new(),
            body: body.into(),
            timeout: None,
            parts: None,
            relay: None,
        };
        for (name, value) in headers {
            let name: HeaderName = name.parse().map_err(|_| unusable("header name"))?;
            if HOSTS_OWN_HEADERS.contains(&name.as_str()) {
                return Err(unusable("header name"));
            }
            request.headers.append(name, value.parse().map_err(|_| unusable("header value"))?);
        }
        Ok(request)
    }

    /// The user and password of its Basic authentication. A client library encodes them, and with
    /// them any placeholder.
    pub(super) fn basic_credentials(&self) -> Option<Vec<u8>> {
        let header = self.headers.get(AUTHORIZATION)?.to_str().ok()?;
        let (scheme, encoded) = header.split_once(' ')?;
        if !scheme.eq_ignore_ascii_case("basic") {
            return None;
        }
        BASE64_STANDARD.decode(encoded.trim()).ok()
    }

    /// Takes out each header that names this secret.
    pub(super) fn remove_secret(&mut self, secret: &str) {
        let placeholder = placeholder_for(secret);
        if self.basic_credentials().is_some_and(|text| text.contains_str(&placeholder)) {
            self.headers.remove(AUTHORIZATION);
        }
        let mut naming = Vec::new();
        for (name, value) in &self.headers {
            if value.as_bytes().contains_str(&placeholder) {
                naming.push(name.clone());
            }
        }
        for name in naming {
            self.headers.remove(name);
        }
    }

    /// The secrets that its headers name, sorted and each once.
    pub fn secrets(&self) -> Vec<String> {
        let mut names = BTreeSet::new();
        let credentials = self.basic_credentials();
        for value in self.headers.values().map(HeaderValue::as_bytes).chain(credentials.as_deref())
        {
            // Most runs name no secret, and need not pay for compiling the pattern.
            if !value.contains(&b'{') {
                continue;
            }
            for found in PLACEHOLDER.captures_iter(value) {
                names.insert(String::from_utf8_lossy(&found[1]).into_owned());
            }
        }
        names.into_iter().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_headers(headers: &[(&str, &str)]) -> Result<Request, Fault> {
        let headers: Vec<_> = headers.iter().map(|(a, b)| (a.to_string(), b.to_string())).collect();
        Request::from_text("get", "https://example.com", &headers, Vec::new())
    }

    #[test]
    fn a_guest_sets_no_header_that_steers_the_connection_and_no_line_break() {
        assert!(with_headers(&[("Accept", "*/*")]).is_ok());
        assert!(with_headers(&[("Host", "other.example")]).is_err());
        assert!(with_headers(&[("Accept", "a\r\nHost: other.example")]).is_err());
    }

    #[test]
    fn each_secret_that_a_header_names_is_found_once() {
        let headers = [("a", "{{secret:B}} {{secret:A}}"), ("b", "{{secret:B}} {{secret:}}")];

        assert_eq!(with_headers(&headers).unwrap().secrets(), ["A", "B"]);
    }
}
