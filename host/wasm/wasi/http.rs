//! `wasi:http`: each request is gathered whole, so that the gate can show and journal it.

use crate::capabilities::Capabilities;
use crate::capabilities::web::{Body, Request};
use crate::gate::Gate;
use crate::gate::fault::Fault;
use http_body_util::{BodyExt, Full};
use std::sync::Arc;
use wasmtime_wasi_http::{Error, RequestOptions, WasiBody, WasiHttpHooks};

type Pending<T> = Box<dyn Future<Output = Result<T, Error>> + Send>;

#[derive(Clone)]
pub struct HttpHooks {
    pub gate: Gate,
    pub capabilities: Arc<Capabilities>,
}

impl HttpHooks {
    async fn send(
        &self,
        request: http::Request<WasiBody>,
        options: Option<RequestOptions>,
    ) -> Result<http::Response<WasiBody>, Error> {
        let (head, mut frames) = request.into_parts();
        let url = head.uri.to_string().parse().map_err(|_| Error::HttpRequestUriInvalid)?;
        let mut body = Body::new(self.gate.budget());
        while let Some(frame) = frames.frame().await {
            if let Some(data) = frame?.data_ref() {
                body.push(data).map_err(to_wasi)?;
            }
        }
        let request = Request {
            method: head.method,
            url,
            headers: head.headers,
            body: body.finish(),
            // The run's deadline bounds whatever the guest asks for.
            timeout: options.and_then(|options| options.first_byte_timeout),
            parts: None,
            relay: None,
        };
        let answer = self.capabilities.web.send(&self.gate, request).await.map_err(to_wasi)?;

        let mut response = http::Response::builder().status(answer.status);
        for (name, value) in &answer.headers {
            response = response.header(name, value);
        }
        let body = Full::new(answer.body).map_err(|never| match never {}).boxed_unsync();
        response.body(body).map_err(|_| Error::HttpProtocolError)
    }
}

impl WasiHttpHooks for HttpHooks {
    fn send_request(
        &mut self,
        request: http::Request<WasiBody>,
        options: Option<RequestOptions>,
        _: Pending<()>,
    ) -> Pending<(http::Response<WasiBody>, Pending<()>)> {
        let hooks = self.clone();
        Box::new(async move {
            let response = hooks.send(request, options).await?;
            // The body is whole, so no connection is left to drive.
            let connection: Pending<()> = Box::new(async { Ok(()) });
            Ok((response, connection))
        })
    }

    /// The host header follows from the URL that was judged.
    fn set_host_header(&mut self) -> bool {
        false
    }

    fn p2_outgoing_body_chunk_size(&mut self) -> usize {
        64 << 10
    }
}

fn to_wasi(fault: Fault) -> Error {
    match fault {
        Fault::Denied(_) => Error::HttpRequestDenied,
        fault => Error::InternalError(Some(fault.to_string())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_from_text_may_set_no_header_that_wasi_forbids() {
        let with_header = |name: &str| {
            Request::from_text("GET", "http://example.com", &[(name.into(), "a".into())], vec![])
        };

        assert!(with_header("accept").is_ok());
        for name in wasmtime_wasi_http::DEFAULT_FORBIDDEN_HEADERS {
            assert!(with_header(name.as_str()).is_err(), "{name}");
        }
    }
}
