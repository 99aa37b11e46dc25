//! `wasi:http`: each request is gathered whole, so that the gate can show and journal it.

use crate::capabilities::web::{Buffer, Request};
use crate::gate::Gate;
use crate::gate::fault::Fault;
use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use wasmtime_wasi_http::{Error, RequestOptions, WasiBody, WasiHttpHooks};

type Pending<T> = Box<dyn Future<Output = Result<T, Error>> + Send>;

impl WasiHttpHooks for Gate {
    fn send_request(
        &mut self,
        request: http::Request<WasiBody>,
        options: Option<RequestOptions>,
        _: Pending<()>,
    ) -> Pending<(http::Response<WasiBody>, Pending<()>)> {
        let gate = self.clone();
        // The run's deadline bounds whatever the guest asks for.
        let patience = options.and_then(|options| options.first_byte_timeout);
        Box::new(async move {
            let (parts, mut stream) = request.into_parts();
            let url = parts.uri.to_string().parse().map_err(|_| Error::HttpRequestUriInvalid)?;
            let mut body = Buffer::new(&gate.run.budget);
            while let Some(frame) = stream.frame().await {
                body.push(frame?.data_ref().map_or(&[], |data| data)).map_err(error)?;
            }
            let request = Request {
                method: parts.method,
                url,
                headers: parts.headers,
                body: Bytes::from_owner(body),
                patience,
            };
            let answer = gate.web(request).await.map_err(error)?;
            let response = answer.headers.iter().fold(
                http::Response::builder().status(answer.status),
                |response, (name, value)| response.header(name, value),
            );
            let response = response
                .body(Full::new(answer.body).map_err(|never| match never {}).boxed_unsync());
            Ok((
                response.map_err(|_| Error::HttpProtocolError)?,
                Box::new(async { Ok(()) }) as Pending<()>,
            ))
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

fn error(fault: Fault) -> Error {
    match fault {
        Fault::Denied(_) => Error::HttpRequestDenied,
        fault => Error::InternalError(Some(fault.to_string())),
    }
}
