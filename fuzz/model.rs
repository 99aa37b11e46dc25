//! A model's replies and complaints, from a server of the target's own on loopback.

use crate::capabilities::model::{Chat, ChatKind, LiveModel, Message, Model, ModelServer, Tool};
use crate::capabilities::web::Clients;
use crate::gate::{Gate, Gatekeeper};
use crate::input::texts;
use crate::messages::RUNTIME;
use crate::rules::limits::{Limit, Limits};
use crate::store::endpoint::{Endpoint, Protocol};
use crate::whitelist;
use bytes::Bytes;
use http::{HeaderValue, Request, Response, StatusCode};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use serde_json::json;
use std::sync::{Arc, LazyLock, Mutex};
use tokio::net::TcpListener;

const KEY: &str = "key-0123456789";

/// Shorter than the first wait before another attempt, so that a busy server costs no sleep.
const MILLISECONDS: u64 = 50;

/// The status, `Retry-After`, the body, and Ollama's list of its loaded models.
static ANSWER: Mutex<[String; 4]> = Mutex::new([const { String::new() }; 4]);

/// They are kept between inputs, and with them their connections.
static SERVERS: LazyLock<Vec<(Protocol, Arc<ModelServer>)>> = LazyLock::new(|| {
    let listener = RUNTIME.block_on(TcpListener::bind("127.0.0.1:0")).expect("a port");
    let url: String = format!("http://{}", listener.local_addr().expect("an address"));
    RUNTIME.spawn(serve(listener));

    let mut servers: Vec<(Protocol, Arc<ModelServer>)> = Vec::new();
    for protocol in [Protocol::OpenAiChat, Protocol::OpenAiResponses, Protocol::Anthropic] {
        let endpoint = Endpoint::new(protocol, &url, "m", Some(KEY)).expect("an endpoint");
        servers.push((protocol, Arc::new(ModelServer::new(endpoint, Clients::new(None).into()))));
    }
    servers
});

async fn serve(listener: TcpListener) {
    while let Ok((stream, _)) = listener.accept().await {
        let _ = stream.set_nodelay(true);
        tokio::spawn(
            http1::Builder::new().serve_connection(TokioIo::new(stream), service_fn(answer)),
        );
    }
}

async fn answer(request: Request<Incoming>) -> hyper::Result<Response<Full<Bytes>>> {
    let is_for_the_list: bool = request.uri().path() == "/api/ps";
    request.into_body().collect().await?;
    let [status, retry_after, body, loaded] = ANSWER.lock().expect("an answer").clone();
    if is_for_the_list {
        return Ok(Response::new(loaded.into()));
    }
    let mut response: Response<Full<Bytes>> = Response::new(body.into());
    if let Ok(status) = status.parse::<StatusCode>()
        && !status.is_informational()
    {
        *response.status_mut() = status;
    }
    if let Ok(value) = HeaderValue::from_str(&retry_after) {
        response.headers_mut().insert(http::header::RETRY_AFTER, value);
    }
    Ok(response)
}

/// No reply is free, and no error quotes the key.
pub fn reply(protocol: Protocol, data: &[u8]) {
    *ANSWER.lock().expect("an answer") = texts(data);
    let (_, server) = SERVERS.iter().find(|(own, _)| *own == protocol).expect("a server");
    RUNTIME.block_on(converse(Model::new(Some(Arc::new(LiveModel::new(server.clone()))))));
}

async fn converse(model: Model) {
    let limits: Limits = Limits::default().with(Limit::Time, MILLISECONDS);
    let gate: Gate = Gatekeeper::operators_gate(whitelist("model"), limits);
    let tool = Tool { name: "read".into(), description: String::new(), parameters: json!({}) };
    let mut chat = Chat { tools: vec![tool], kind: ChatKind::LongWay, ..Chat::default() };
    chat.messages.push(Message::User("a job".into()));

    // A reply is taken apart once more when it goes back to the server, in the second turn.
    for _ in 0..2 {
        match model.chat(&gate, chat.clone()).await {
            Ok(reply) => {
                assert!(reply.tokens > 0);
                chat.messages.push(Message::Assistant(reply));
                chat.messages.push(Message::Tool { id: "1".into(), text: "a result ".repeat(70) });
            }
            Err(fault) => return assert!(!fault.to_string().contains(KEY), "{fault}"),
        }
    }
}
