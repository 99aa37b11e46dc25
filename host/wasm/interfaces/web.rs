use crate::capabilities::web::Request;
use crate::gate::fault::Fault;
use crate::rules::limits::Limit;
use crate::wasm::bindings::types::CallError;
use crate::wasm::bindings::web;
use crate::wasm::guest::Guest;
use http::{HeaderMap, HeaderName};
use std::time::Duration;
use wasmtime::Result;

const MOST_HEADERS: usize = 100;
pub const LARGEST_HEADERS: usize = 32 << 10;

/// A request from plain text, held to the same rules as one made through `wasi:http`.
pub fn request(
    method: &str,
    url: &str,
    headers: &[(String, String)],
    body: Vec<u8>,
) -> Result<Request, Fault> {
    let bad = |what: &str| Fault::Failed(format!("that is not a usable {what}"));
    let size: usize = headers.iter().map(|(name, value)| name.len() + value.len()).sum();
    if headers.len() > MOST_HEADERS || size > LARGEST_HEADERS {
        return Err(Fault::Failed(format!(
            "a request has at most {MOST_HEADERS} headers, of 32KiB in all"
        )));
    }
    let header = |(name, value): &(String, String)| {
        let name = name.parse::<HeaderName>().ok().filter(|name| {
            !wasmtime_wasi_http::DEFAULT_FORBIDDEN_HEADERS.contains(name)
                && *name != http::header::CONTENT_LENGTH
        });
        Ok((
            name.ok_or_else(|| bad("header name"))?,
            value.parse().map_err(|_| bad("header value"))?,
        ))
    };
    Ok(Request {
        method: method.to_uppercase().parse().map_err(|_| bad("method"))?,
        url: url.parse().map_err(|_| bad("URL"))?,
        headers: headers.iter().map(header).collect::<Result<HeaderMap, Fault>>()?,
        body: body.into(),
        patience: None,
    })
}

impl web::Host for Guest {
    async fn send(
        &mut self,
        method: String,
        url: String,
        headers: Vec<(String, String)>,
        body: Vec<u8>,
        timeout_ms: Option<u32>,
    ) -> Result<Result<web::Response, CallError>> {
        let gate = &self.gate;
        let sent = async {
            gate.run.budget.fit(Limit::Response, body.len())?;
            let patience = timeout_ms.map(|millis| Duration::from_millis(millis.into()));
            gate.web(Request { patience, ..request(&method, &url, &headers, body)? }).await
        };
        gate.answer(sent.await.map(|got| web::Response {
            status: got.status,
            headers: got.headers,
            body: got.body.into(),
        }))
    }
}
