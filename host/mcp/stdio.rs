//! The server's life on stdin and stdout, from the handshake to the shutdown.

use super::options::ServerOptions;
use super::server::Server;
use crate::cli::signals::cancel_on_signal;
use rmcp::ServiceExt;
use rmcp::transport::async_rw::AsyncRwTransport;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;
use subharness::{CancellationToken, Error, ErrorKind, Host, Input, Result};
use tokio::io::{AsyncRead, ReadBuf};
use tokio::time::timeout;

/// The largest input, and room for the request around it.
const LONGEST_MESSAGE: usize = Input::LARGEST + (1 << 20);
const FLUSH_TIMEOUT: Duration = Duration::from_secs(1);
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(5);

/// Serves one client until it closes its end, or a signal arrives.
pub async fn serve(host: Host, options: ServerOptions) -> Result<()> {
    let shutdown = cancel_on_signal();
    let server = Server::new(host, options, shutdown.clone());
    let stdin = WatchedStdin { stdin: tokio::io::stdin(), shutdown: shutdown.clone() };
    let transport =
        AsyncRwTransport::new(stdin, tokio::io::stdout()).with_max_line_length(LONGEST_MESSAGE);

    let session = match shutdown.run_until_cancelled(server.clone().serve(transport)).await {
        Some(Ok(session)) => session,
        Some(Err(why)) if !shutdown.is_cancelled() => {
            let message = format!("the MCP handshake did not work: {why}");
            return Err(Error::new(ErrorKind::Invalid, message)
                .with_help("start this from an MCP client, over stdio")
                .with_source(why));
        }
        Some(Err(_)) | None => return Ok(()),
    };
    let mut serving = std::pin::pin!(session.waiting());
    if shutdown.run_until_cancelled(&mut serving).await.is_none() {
        // Once the client has gone, answers that are ready are still written out.
        let _ = timeout(FLUSH_TIMEOUT, serving).await;
    }
    shutdown.cancel();
    let _ = timeout(SHUTDOWN_TIMEOUT, server.all_calls_ended()).await;
    Ok(())
}

/// Cancels every run as soon as the client closes its end.
struct WatchedStdin {
    stdin: tokio::io::Stdin,
    shutdown: CancellationToken,
}

impl AsyncRead for WatchedStdin {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<std::io::Result<()>> {
        let room = buffer.remaining();
        let read = std::task::ready!(Pin::new(&mut self.stdin).poll_read(context, buffer));
        let is_closed = room > 0 && buffer.remaining() == room;
        if is_closed {
            self.shutdown.cancel();
        }
        Poll::Ready(read)
    }
}
