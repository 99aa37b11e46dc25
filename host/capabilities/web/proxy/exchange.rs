//! Between a command's HTTP and the web call: one request, and its reply.

use crate::capabilities::web::body::Body;
use crate::capabilities::web::calls::Web;
use crate::capabilities::web::relay::{Piece, Relay};
use crate::capabilities::web::request::{HOSTS_OWN_HEADERS, LARGEST_HEADERS, Request};
use crate::capabilities::web::response::Response;
use crate::gate::fault::{Fault, Refusal};
use crate::gate::{Gate, network, out_of_reach};
use crate::rules::limits::Limit;
use crate::rules::text::{harmless_line, shorten};
use bytes::Bytes;
use encoding_rs::mem::encode_latin1_lossy;
use http::header::{CONNECTION, CONTENT_LENGTH, EXPECT, HOST, UPGRADE};
use http::{HeaderValue, Uri};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Empty, Full, StreamBody};
use hyper::body::{Body as _, Frame, Incoming};
use hyper::ext::ReasonPhrase;
use std::io;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::mpsc::Receiver;
use tokio_util::sync::CancellationToken;
use url::Url;

/// How long a command may take over a request's head, or over each piece of its body.
pub const TIMEOUT: Duration = Duration::from_secs(10);

pub type Reply = http::Response<UnsyncBoxBody<Bytes, io::Error>>;

/// Reads a request whole, as a guest would have made it. `tunnel` is the one that it came in.
pub async fn read(
    gate: &Gate,
    tunnel: Option<&Url>,
    request: http::Request<Incoming>,
) -> Result<Request, Fault> {
    let (head, body) = request.into_parts();
    let Some(url) = url_of(&head.uri, tunnel) else {
        let reason = "a request to the proxy names a whole http or https URL";
        return Err(out_of_reach::deny_at_proxy(gate, &head.uri.to_string(), reason));
    };
    let deny = |reason: &str| out_of_reach::deny_at_proxy(gate, url.as_str(), reason);
    if let Some(named) = head.uri.authority() {
        network::check_one_host(gate, &url, named.as_str())?;
    }
    for named in head.headers.get_all(HOST) {
        network::check_one_host(gate, &url, &String::from_utf8_lossy(named.as_bytes()))?;
    }
    // A client that offers HTTP/2 in this way goes on without it.
    if head.headers.get(UPGRADE).is_some_and(|protocol| protocol != "h2c") {
        return Err(deny("only plain requests are sent: no WebSocket or other upgrade"));
    }

    let mut headers = head.headers;
    for name in HOSTS_OWN_HEADERS {
        headers.remove(name);
    }
    headers.remove(EXPECT);
    let size: usize = headers.iter().map(|(name, value)| name.as_str().len() + value.len()).sum();
    if size > LARGEST_HEADERS {
        return Err(deny("a request has at most 32KiB of headers"));
    }
    let body = read_body(gate, body).await.map_err(|reason| deny(&reason))?;
    Ok(Request { method: head.method, url, headers, body, timeout: None, parts: None, relay: None })
}

fn url_of(uri: &Uri, tunnel: Option<&Url>) -> Option<Url> {
    let Some(tunnel) = tunnel else {
        return Url::parse(&uri.to_string()).ok().filter(Url::has_host);
    };
    // Only the tunnel gives the host, whatever the path begins with.
    let mut url = tunnel.clone();
    url.set_path(uri.path());
    url.set_query(uri.query());
    Some(url)
}

async fn read_body(gate: &Gate, mut incoming: Incoming) -> Result<Bytes, String> {
    let most = gate.budget().limits().get(Limit::Response);
    let too_large =
        || format!("its body is past the `response` limit of {}", Limit::Response.show(most));
    if incoming.size_hint().lower() > most {
        return Err(too_large());
    }
    let mut body = Body::new(gate.budget());
    loop {
        let frame = match tokio::time::timeout(TIMEOUT, incoming.frame()).await {
            Ok(None) => return Ok(body.finish()),
            Ok(Some(Ok(frame))) => frame,
            Ok(Some(Err(_))) => return Err("its body is malformed, or was cut short".into()),
            Err(_) => return Err("nothing more of its body came for 10s".into()),
        };
        let Some(piece) = frame.data_ref() else { continue };
        if (body.as_ref().len() + piece.len()) as u64 > most {
            return Err(too_large());
        }
        body.push(piece).map_err(|fault| fault.to_string())?;
    }
}

/// Makes the web call, and gives up on it if the command stops listening.
pub async fn send(web: &Web, gate: &Gate, mut request: Request, relay: Arc<Relay>) {
    let host = request.url.origin().ascii_serialization();
    request.relay = Some(relay.clone());
    let abandoned = CancellationToken::new();
    let watch = async {
        relay.hung_up().await;
        abandoned.cancel();
        std::future::pending().await
    };
    let answer = tokio::select! {
        biased;
        answer = web.send_until(gate, request, &abandoned) => answer,
        never = watch => never,
    };
    match answer {
        Ok(response) => relay.finish(response).await,
        Err(Fault::Denied(refusal)) => relay.finish(forbidden(&refusal)).await,
        // Its connection is dropped. A status of the proxy's could be taken for the server's.
        Err(Fault::Failed(why)) if !abandoned.is_cancelled() => {
            gate.tell_in_log(&format!("subharness: a request to {host} failed: {why}\n"));
        }
        Err(_) => {}
    }
}

fn forbidden(refusal: &Refusal) -> Response {
    let text = format!("subharness: denied: {}\n", refusal.denial());
    let mut response = Response { status: 403, ..Response::default() };
    response.add_header("content-type", b"text/plain; charset=utf-8");
    response.add_header("content-length", text.len().to_string().as_bytes());
    response.with_body(text.into())
}

/// For a request that did not become a call. What else its connection holds cannot be trusted.
pub fn refuse(refusal: &Refusal) -> Reply {
    let response = forbidden(refusal);
    let body = Full::new(response.body.clone()).map_err(io::Error::other).boxed_unsync();
    let mut reply = with_head(response, body);
    reply.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
    // Of the answer to a tunnel, clients show only this.
    let phrase = harmless_line(&shorten(&refusal.denial().to_string(), 300)).into_owned();
    if let Ok(phrase) = ReasonPhrase::try_from(phrase) {
        reply.extensions_mut().insert(phrase);
    }
    reply
}

pub fn tunnel_is_open() -> Reply {
    Reply::new(Empty::new().map_err(io::Error::other).boxed_unsync())
}

/// A body that was cut short ends in an error, so that the command does not take it for whole.
pub async fn reply(mut pieces: Receiver<Piece>) -> Result<Reply, Fault> {
    let Some(Piece::Head(head)) = pieces.recv().await else {
        return Err(Fault::failed("the request got no answer"));
    };
    let frames = futures_util::stream::unfold(pieces, async |mut pieces| {
        let frame = match pieces.recv().await {
            Some(Piece::Body(bytes)) => Ok(Frame::data(bytes)),
            Some(Piece::End) => return None,
            Some(Piece::Head(_)) | None => Err(io::ErrorKind::UnexpectedEof.into()),
        };
        Some((frame, pieces))
    });
    Ok(with_head(head, StreamBody::new(frames).boxed_unsync()))
}

fn with_head(head: Response, body: UnsyncBoxBody<Bytes, io::Error>) -> Reply {
    let mut reply = Reply::new(body);
    *reply.status_mut() = head.status.try_into().unwrap_or(http::StatusCode::BAD_GATEWAY);
    let is_chunked = head.headers.iter().any(|(name, _)| name == "transfer-encoding");
    for (name, value) in head.with_headers_as_bytes().headers {
        let is_true_length = name == CONTENT_LENGTH.as_str() && !is_chunked;
        if (is_true_length || !HOSTS_OWN_HEADERS.contains(&name.as_str()))
            && let Ok(name) = http::HeaderName::try_from(name)
            && let Ok(value) = HeaderValue::from_bytes(&encode_latin1_lossy(&value))
        {
            reply.headers_mut().append(name, value);
        }
    }
    reply
}
