//! An HTTP server on loopback that keeps each request.
//!
//! A request is kept before it is answered, and every guest waits for its answer. So once a run
//! has ended, all that it sent has been heard.

use crate::cli::lock::lock;
use bytes::Bytes;
use futures_util::stream;
use http::header::LOCATION;
use http::{Request, Response, StatusCode};
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;
use tokio::net::TcpListener;
use tokio_util::sync::{CancellationToken, DropGuard};

type Reply = http::Result<Response<BoxBody<Bytes, Infallible>>>;

/// Long enough for a host to pass on what has come so far.
const PAUSE: Duration = Duration::from_millis(200);

pub enum Answers {
    /// By the request's path. `/redirect` leads to this address.
    Site { redirect_to: String },
    /// One reply to each request in turn, as a tool and its arguments. The last is repeated.
    Model { replies: Vec<Value> },
}

/// It stops when it is dropped.
pub struct Server {
    pub address: SocketAddr,
    handler: Arc<Handler>,
    _stop: DropGuard,
}

impl Server {
    pub fn start(answers: Answers) -> io::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0"))?;
        let address = listener.local_addr()?;
        let handler = Arc::new(Handler { answers, requests: Mutex::default() });
        let stop = CancellationToken::new();
        let serving = stop.clone().run_until_cancelled_owned(serve(listener, handler.clone()));
        std::thread::spawn(move || runtime.block_on(serving));
        Ok(Self { address, handler, _stop: stop.drop_guard() })
    }

    pub fn heard(&self, text: &str) -> bool {
        self.handler.requests().iter().any(|request| request.contains(text))
    }
}

async fn serve(listener: TcpListener, handler: Arc<Handler>) {
    while let Ok((stream, _)) = listener.accept().await {
        let handler = handler.clone();
        let service = service_fn(move |request| handler.clone().handle(request));
        // A request counts even if its sender has stopped sending or hung up.
        let mut settings = http1::Builder::new();
        settings.half_close(true);
        tokio::spawn(settings.serve_connection(TokioIo::new(stream), service));
    }
}

struct Handler {
    answers: Answers,
    requests: Mutex<Vec<String>>,
}

impl Handler {
    fn requests(&self) -> MutexGuard<'_, Vec<String>> {
        lock(&self.requests)
    }

    async fn handle(self: Arc<Self>, request: Request<Incoming>) -> Reply {
        let path = request.uri().to_string();
        let text = as_text(request).await;
        let turn = self.requests().len();
        self.requests().push(text.clone());
        match &self.answers {
            Answers::Site { redirect_to } => answer_as_site(&path, text, redirect_to).await,
            Answers::Model { replies } => answer_as_model(replies, turn),
        }
    }
}

async fn as_text(request: Request<Incoming>) -> String {
    let mut text = format!("{} {}\n", request.method(), request.uri());
    for (name, value) in request.headers() {
        text += &format!("{name}: {}\n", String::from_utf8_lossy(value.as_bytes()));
    }
    if let Ok(body) = request.into_body().collect().await {
        text += &String::from_utf8_lossy(&body.to_bytes());
    }
    text
}

fn whole(text: impl Into<Bytes>) -> BoxBody<Bytes, Infallible> {
    Full::new(text.into()).boxed()
}

fn with_a_pause_after(text: String) -> BoxBody<Bytes, Infallible> {
    let pieces = stream::unfold(Some(text), async |text| match text {
        Some(text) => Some((Ok(Frame::data(text.into())), None)),
        None => {
            tokio::time::sleep(PAUSE).await;
            None
        }
    });
    StreamBody::new(pieces).boxed()
}

async fn answer_as_site(path: &str, request: String, redirect_to: &str) -> Reply {
    let response = Response::builder();
    match path {
        "/redirect" => response
            .status(StatusCode::FOUND)
            .header(LOCATION, format!("http://{redirect_to}/"))
            .body(whole("")),
        "/echo" => response.body(whole(request)),
        "/echo-header" => response.header(LOCATION, request.replace('\n', " ")).body(whole("")),
        "/echo-slowly" => response.body(with_a_pause_after(request)),
        "/large" => response.body(whole("x".repeat(100_000))),
        "/huge" => response.body(whole("x".repeat(8_000_000))),
        "/complain" => response.status(StatusCode::BAD_REQUEST).body(whole(request)),
        "/never" => std::future::pending().await,
        _ => response.body(whole("ok")),
    }
}

/// One tool call, at a cost of 1000 tokens.
fn answer_as_model(replies: &[Value], turn: usize) -> Reply {
    let reply = replies.get(turn).or(replies.last()).unwrap_or(&Value::Null);
    let function = json!({ "name": reply[0], "arguments": reply[1].to_string() });
    let message = json!({ "tool_calls": [{ "id": "1", "function": function }] });
    let chat = json!({ "choices": [{ "message": message }], "usage": { "total_tokens": 1000 } });
    Response::builder().body(whole(chat.to_string()))
}
