//! HTTP over `wasi:http`. Needs a `web:` entry for the host. Redirects are not followed.

use crate::CallError;
use std::io::Read;
use wasip2::http::outgoing_handler;
use wasip2::http::types::{ErrorCode, Fields, Method, OutgoingBody, OutgoingRequest, Scheme};

/// A request that has not been sent.
#[derive(Debug, Clone)]
pub struct Request {
    method: String,
    url: String,
    headers: Vec<(String, Vec<u8>)>,
    body: Vec<u8>,
}

/// A whole response, of any status.
#[derive(Debug, Clone)]
pub struct Response {
    /// The status code.
    pub status: u16,
    /// The headers, with their names in lower case.
    pub headers: Vec<(String, String)>,
    /// The body.
    pub body: Vec<u8>,
}

/// Fetches a URL.
pub fn get(url: &str) -> Result<Response, CallError> {
    Request::new("GET", url).send()
}

impl Request {
    /// A request with no headers or body.
    pub fn new(method: &str, url: &str) -> Self {
        Self {
            method: method.to_uppercase(),
            url: url.into(),
            headers: Vec::new(),
            body: Vec::new(),
        }
    }

    /// Adds a header. The host fills in `{{secret:NAME}}` where the whitelist has that secret.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Sets the body.
    pub fn body(self, body: impl Into<Vec<u8>>) -> Self {
        Self { body: body.into(), ..self }
    }

    /// Sets a JSON body.
    pub fn json(self, body: &crate::Value) -> Self {
        self.header("content-type", "application/json").body(body.to_string())
    }

    /// Sends it, and waits for the whole response.
    pub fn send(&self) -> Result<Response, CallError> {
        let unusable = |part: &str| CallError::Failed(format!("{} has no usable {part}", self.url));
        let failed = |code: ErrorCode| match code {
            ErrorCode::HttpRequestDenied => {
                CallError::Denied(format!("{} {}", self.method, self.url))
            }
            ErrorCode::InternalError(Some(why)) => CallError::Failed(why),
            other => CallError::Failed(other.to_string()),
        };
        let request = self.outgoing().map_err(unusable)?;
        let body = request.body().map_err(|()| unusable("body"))?;
        let pending = outgoing_handler::handle(request, None).map_err(failed)?;
        if let Ok(stream) = body.write() {
            // If the host stops reading, the response says why.
            let _ =
                self.body.chunks(4096).try_for_each(|piece| stream.blocking_write_and_flush(piece));
        }
        let _ = OutgoingBody::finish(body, None);

        pending.subscribe().block();
        let response = pending.get().and_then(Result::ok).ok_or_else(|| unusable("response"))?;
        let response = response.map_err(failed)?;
        let incoming = response.consume().map_err(|()| unusable("response"))?;
        let (mut stream, mut body) =
            (incoming.stream().map_err(|()| unusable("response"))?, Vec::new());
        stream.read_to_end(&mut body).map_err(|why| CallError::Failed(why.to_string()))?;
        let headers = response.headers().entries().into_iter();
        let headers = headers.map(|(name, value)| (name, String::from_utf8_lossy(&value).into()));
        Ok(Response { status: response.status(), headers: headers.collect(), body })
    }

    /// The error names the part that is not usable.
    fn outgoing(&self) -> Result<OutgoingRequest, &'static str> {
        let (scheme, rest) = match self.url.split('#').next().and_then(|url| url.split_once("://"))
        {
            Some(("http", rest)) => (Scheme::Http, rest),
            Some(("https", rest)) => (Scheme::Https, rest),
            _ => return Err("scheme"),
        };
        let (authority, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        let path = if path.starts_with('/') { path.to_owned() } else { format!("/{path}") };
        let request = OutgoingRequest::new(Fields::from_list(&self.headers).map_err(|_| "header")?);
        request.set_method(&Method::Other(self.method.clone())).map_err(|()| "method")?;
        request.set_scheme(Some(&scheme)).map_err(|()| "scheme")?;
        request.set_authority(Some(authority)).map_err(|()| "host")?;
        request.set_path_with_query(Some(&path)).map_err(|()| "path")?;
        Ok(request)
    }
}

impl Response {
    /// The body as text.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into()
    }

    /// The body as JSON.
    pub fn json<T: serde::de::DeserializeOwned>(&self) -> Result<T, CallError> {
        Ok(serde_json::from_slice(&self.body)?)
    }

    /// The first header of a name.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers
            .iter()
            .find(|(found, _)| found.eq_ignore_ascii_case(name))
            .map(|(_, value)| &**value)
    }
}
