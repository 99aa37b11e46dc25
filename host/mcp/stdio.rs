//! The server's life on stdin and stdout, from the handshake to the shutdown.

use super::options::ServerOptions;
use super::server::Server;
use super::transport::Stdio;
use crate::cli::signals::cancel_on_signal;
use rmcp::ServiceExt;
use std::time::Duration;
use subharness::{Error, ErrorKind, Host, Result};
use tokio::time::timeout;

const FLUSH_TIMEOUT: Duration = Duration::from_secs(1);
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(5);

/// Serves one client until it closes its end, or a signal arrives.
pub async fn serve(host: Host, options: ServerOptions) -> Result<()> {
    let shutdown = cancel_on_signal();
    let server = Server::new(host, options, shutdown.clone());
    let transport = Stdio::start(shutdown.clone());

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
