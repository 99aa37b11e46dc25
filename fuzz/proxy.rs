//! What a command sends to the proxy. The proxy is the target's own, and sends nothing on.

use crate::capabilities::web::request::OnHead;
use crate::capabilities::web::{Proxy, Request, Response, Transport, Web};
use crate::gate::fault::Fault;
use crate::gate::{Gate, Gatekeeper, Permit};
use crate::messages::RUNTIME;
use crate::rules::limits::Limits;
use crate::whitelist;
use async_trait::async_trait;
use std::net::SocketAddr;
use std::sync::{Arc, LazyLock};
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio_util::sync::CancellationToken;

const HOST: &str = "example.com";

/// The proxy shares this thread, and has dealt with a piece after this many turns.
const TURNS: usize = 12;
const MOST_PIECES: usize = 4;

static PROXY: LazyLock<Proxy> = LazyLock::new(|| {
    Proxy::new(Arc::new(Web::new(Box::new(CheckingTransport), None))).expect("a proxy")
});

static LISTENER: LazyLock<std::net::TcpListener> = LazyLock::new(|| {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").expect("a port");
    listener.set_nonblocking(true).expect("a listener");
    listener
});

/// Stands where the network would be.
struct CheckingTransport;

#[async_trait]
impl Transport for CheckingTransport {
    async fn send(
        &self,
        _: Permit,
        _: &Gate,
        request: Request,
        _: OnHead<'_>,
    ) -> Result<Response, Fault> {
        let host: &str = request.url.host_str().unwrap_or_default();
        assert_eq!(host.trim_end_matches('.'), HOST, "{}", request.url);
        assert!(matches!(request.url.scheme(), "http" | "https"), "{}", request.url);
        assert!(!matches!(request.method.as_str(), "CONNECT" | "TRACE"));
        for name in ["host", "content-length", "transfer-encoding", "upgrade"] {
            assert!(!request.headers.contains_key(name), "{name}");
        }
        Ok(Response { status: 200, body: request.body, ..Response::default() })
    }
}

/// Only plain requests to the one allowed host come out. A form feed parts the pieces that the
/// command sends, since TLS needs NUL bytes.
pub fn connection(data: &[u8]) {
    RUNTIME.block_on(async {
        let whitelist = whitelist(&format!("bash\nweb:{HOST}"));
        let gate: Gate = Gatekeeper::operators_gate(whitelist, Limits::default());
        let listener = TcpListener::from_std(LISTENER.try_clone().expect("a descriptor"));
        let address: SocketAddr = LISTENER.local_addr().expect("an address");
        let ended = CancellationToken::new();
        let command = async {
            send(address, data).await;
            ended.cancel();
        };
        tokio::join!(PROXY.serve(&gate, listener.expect("a listener"), &ended), command);
    });
}

async fn send(address: SocketAddr, data: &[u8]) {
    let mut stream = TcpStream::connect(address).await.expect("a connection");
    let _ = stream.set_nodelay(true);
    // A connection that is reset leaves no port waiting, and a run makes millions.
    let _ = stream.set_zero_linger();
    for piece in data.splitn(MOST_PIECES, |byte| *byte == b'\x0c') {
        let _ = stream.write_all(piece).await;
        for _ in 0..TURNS {
            tokio::task::yield_now().await;
        }
    }
}
