//! `subharness:host/web`.

use crate::capabilities::web::Request;
use crate::rules::limits::Limit;
use crate::wasm::bindings::types::CallError;
use crate::wasm::bindings::web;
use crate::wasm::guest::Guest;
use std::time::Duration;
use wasmtime::Result;

impl web::Host for Guest {
    async fn send(
        &mut self,
        method: String,
        url: String,
        headers: Vec<(String, String)>,
        body: Vec<u8>,
        timeout_ms: Option<u32>,
    ) -> Result<Result<web::Response, CallError>> {
        let Self { gate, capabilities, .. } = self;
        let sent = async {
            gate.budget().fit(Limit::Response, body.len())?;
            let mut request = Request::from_text(&method, &url, &headers, body)?;
            request.timeout = timeout_ms.map(|millis| Duration::from_millis(millis.into()));
            let got = capabilities.web.send(gate, request).await?;
            Ok(web::Response { status: got.status, headers: got.headers, body: got.body.into() })
        };
        let response = sent.await;
        self.answer(response)
    }
}
