//! One connection from a command: its requests, and the tunnel that it may turn into.

use super::authority::Authority;
use super::exchange::{self, Reply, TIMEOUT};
use crate::capabilities::web::calls::Web;
use crate::capabilities::web::relay::Relay;
use crate::capabilities::web::request::{LARGEST_HEADERS, MOST_HEADERS, Request};
use crate::gate::fault::Fault;
use crate::gate::{Gate, network, out_of_reach};
use crate::system::threads::lock;
use http::Method;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::{TokioIo, TokioTimer};
use std::io;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Mutex};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, BufReader};
use tokio::net::TcpStream;
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;
use url::Url;

/// The first byte that a TLS client sends.
const HANDSHAKE: u8 = 0x16;
const NOT_HTTP: &str = "only well-formed HTTP/1 requests are sent, with at most 100 headers of \
    32KiB in all";

pub struct Shared {
    pub web: Arc<Web>,
    pub gate: Gate,
    pub authority: Arc<Authority>,
    pub kept: Arc<AtomicUsize>,
    pub ended: CancellationToken,
}

/// A tunnel that has been agreed to.
struct Tunnel {
    /// Its host and port.
    url: Url,
    stream: OnUpgrade,
}

pub async fn serve(shared: Arc<Shared>, stream: TcpStream) {
    // A head and a short body are two writes, and the second must not wait for an acknowledgement.
    let _ = stream.set_nodelay(true);
    if let Some(tunnel) = serve_requests(&shared, stream, None).await {
        // An error here only means that the command has gone.
        let _ = serve_tunnel(&shared, tunnel).await;
    }
}

/// A tunnel carries HTTP, with or without TLS. Nothing has been connected for it.
async fn serve_tunnel(shared: &Arc<Shared>, Tunnel { mut url, stream }: Tunnel) -> io::Result<()> {
    let target = url.authority().to_owned();
    let deny = |reason: &str| out_of_reach::deny_at_proxy(&shared.gate, &target, reason);
    let mut stream = BufReader::new(TokioIo::new(stream.await.map_err(io::Error::other)?));
    let Some(&first_byte) = timeout(TIMEOUT, stream.fill_buf()).await??.first() else {
        return Ok(());
    };
    if first_byte != HANDSHAKE {
        let port = url.port_or_known_default();
        let _ = url.set_scheme("http");
        let _ = url.set_port(port);
        serve_requests(shared, stream, Some(url)).await;
        return Ok(());
    }

    let host = url.host().ok_or(io::ErrorKind::InvalidInput)?.to_owned();
    let acceptor = TlsAcceptor::from(shared.authority.server_for(&host)?);
    match timeout(TIMEOUT, acceptor.accept(stream)).await? {
        Ok(stream) => _ = serve_requests(shared, stream, Some(url)).await,
        Err(error) if error.kind() == io::ErrorKind::InvalidData => {
            deny(&format!(
                "TLS with the proxy failed ({error}); a command must speak HTTP/1, \
                 and trust the authority in SSL_CERT_FILE"
            ));
        }
        Err(_) => {}
    }
    Ok(())
}

/// Answers requests until the connection ends, or becomes a tunnel. `within` is the tunnel that it
/// is in already.
async fn serve_requests(
    shared: &Arc<Shared>,
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    within: Option<Url>,
) -> Option<Tunnel> {
    let target = within.as_ref().map_or("the proxy", Url::authority).to_owned();
    let tunnel = Arc::new(Mutex::new(None));
    let (outbox, mut to_send) = mpsc::channel(1);
    let handler =
        Arc::new(Handler { shared: shared.clone(), within, tunnel: tunnel.clone(), outbox });
    let service = service_fn(move |request| handler.clone().handle(request));

    let mut settings = http1::Builder::new();
    settings.timer(TokioTimer::new()).header_read_timeout(TIMEOUT);
    settings.max_headers(MOST_HEADERS).max_buf_size(2 * LARGEST_HEADERS);
    settings.title_case_headers(true).auto_date_header(false);
    let connection = settings.serve_connection(TokioIo::new(stream), service).with_upgrades();
    // A request is sent beside its connection, so that it gets a result when that is dropped.
    let send_each = async {
        while let Some((request, relay)) = to_send.recv().await {
            exchange::send(&shared.web, &shared.gate, request, relay).await;
        }
    };
    let (served, ()) = tokio::join!(shared.ended.run_until_cancelled(connection), send_each);
    if let Some(Err(error)) = served
        && error.is_parse()
    {
        out_of_reach::deny_at_proxy(&shared.gate, &target, NOT_HTTP);
    }
    lock(&tunnel).take()
}

struct Handler {
    shared: Arc<Shared>,
    within: Option<Url>,
    tunnel: Arc<Mutex<Option<Tunnel>>>,
    outbox: mpsc::Sender<(Request, Arc<Relay>)>,
}

impl Handler {
    /// An error drops the connection.
    async fn handle(self: Arc<Self>, request: http::Request<Incoming>) -> io::Result<Reply> {
        let answer = if request.method() == Method::CONNECT {
            self.open_tunnel(request)
        } else {
            self.forward(request).await
        };
        match answer {
            Ok(reply) => Ok(reply),
            Err(Fault::Denied(refusal)) => Ok(exchange::refuse(&refusal)),
            Err(fault) => Err(io::Error::other(fault.to_string())),
        }
    }

    fn open_tunnel(&self, request: http::Request<Incoming>) -> Result<Reply, Fault> {
        let gate = &self.shared.gate;
        let target = request.uri().to_string();
        let is_host_and_port = request.uri().scheme().is_none() && !target.contains('@');
        let url = match Url::parse(&format!("https://{target}")) {
            Ok(url) if is_host_and_port && request.uri().port().is_some() => url,
            _ => return Err(out_of_reach::deny_at_proxy(gate, &target, NOT_HTTP)),
        };
        if self.within.is_some() {
            return Err(out_of_reach::deny_at_proxy(gate, &target, "a tunnel holds no tunnel"));
        }
        network::check_tunnel(gate, &url)?;
        *lock(&self.tunnel) = Some(Tunnel { url, stream: hyper::upgrade::on(request) });
        Ok(exchange::tunnel_is_open())
    }

    async fn forward(&self, request: http::Request<Incoming>) -> Result<Reply, Fault> {
        let request = exchange::read(&self.shared.gate, self.within.as_ref(), request).await?;
        let (relay, pieces) = Relay::new(self.shared.kept.clone());
        self.outbox.send((request, relay)).await.map_err(Fault::failed)?;
        exchange::reply(pieces).await
    }
}
