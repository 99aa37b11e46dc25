//! `subharness:host/web`.

use crate::capabilities::web::{Body, Progress, Request, Response};
use crate::gate::Gate;
use crate::gate::fault::Fault;
use crate::rules::limits::Limit;
use crate::wasm::bindings::types::CallError;
use crate::wasm::bindings::web;
use crate::wasm::guest::Guest;
use std::time::Duration;
use wasmtime::Result;

type Answer = Result<web::Response, CallError>;

impl web::Host for Guest {
    async fn send(
        &mut self,
        method: String,
        url: String,
        headers: Vec<(String, String)>,
        body: Vec<u8>,
        timeout_ms: Option<u32>,
    ) -> Result<Answer> {
        let response = match to_request(&self.gate, &method, &url, &headers, body, timeout_ms) {
            Ok(request) => self.capabilities.web.send(&self.gate, request).await,
            Err(fault) => Err(fault),
        };
        self.answer(response.map(to_wit))
    }

    async fn start(
        &mut self,
        method: String,
        url: String,
        headers: Vec<(String, String)>,
        body: Vec<u8>,
        timeout_ms: Option<u32>,
    ) -> Result<Result<u32, CallError>> {
        let gate = self.gate.clone();
        let capabilities = self.capabilities.clone();
        let start = || {
            let mut request = to_request(&gate, &method, &url, &headers, body, timeout_ms)?;
            // The guest goes on while the host holds this, so it counts as the guest's memory.
            let mut held = Body::new(gate.budget());
            held.push(&request.body)?;
            request.body = held.finish();
            self.requests.start(|parts, cancelled| async move {
                request.parts = Some(parts);
                capabilities.web.send_until(&gate, request, &cancelled).await
            })
        };
        let number = start();
        self.answer(number)
    }

    async fn wait(&mut self, timeout_ms: Option<u32>) -> Result<Option<(u32, Answer)>> {
        let arrival = self.requests.wait(&self.gate, to_duration(timeout_ms), false).await;
        let Some((number, Progress::End(response))) = arrival else { return Ok(None) };
        Ok(Some((number, self.answer(response.map(to_wit))?)))
    }

    async fn follow(&mut self, timeout_ms: Option<u32>) -> Result<Option<(u32, web::Progress)>> {
        let arrival = self.requests.wait(&self.gate, to_duration(timeout_ms), true).await;
        let Some((number, progress)) = arrival else { return Ok(None) };
        let as_bytes = |response: Response| to_wit(response.with_headers_as_bytes());
        let progress = match progress {
            Progress::Part(part) => web::Progress::Part(as_bytes(part)),
            Progress::End(response) => web::Progress::End(self.answer(response.map(as_bytes))?),
        };
        Ok(Some((number, progress)))
    }

    async fn cancel(&mut self, request: u32) -> Result<()> {
        self.requests.cancel(request);
        Ok(())
    }
}

fn to_request(
    gate: &Gate,
    method: &str,
    url: &str,
    headers: &[(String, String)],
    body: Vec<u8>,
    timeout_ms: Option<u32>,
) -> Result<Request, Fault> {
    gate.budget().fit(Limit::Response, body.len())?;
    let mut request = Request::from_text(method, url, headers, body)?;
    request.timeout = to_duration(timeout_ms);
    Ok(request)
}

fn to_duration(millis: Option<u32>) -> Option<Duration> {
    Some(Duration::from_millis(millis?.into()))
}

fn to_wit(Response { status, headers, body, .. }: Response) -> web::Response {
    web::Response { status, headers, body: body.into() }
}
