//! One run's proxy, and taking a command's connections to it.

use super::authority::Authority;
use super::connection::{self, Shared};
use super::variables;
use crate::capabilities::files::workspace::TemporaryFolder;
use crate::capabilities::web::calls::Web;
use crate::gate::Gate;
use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::time::Duration;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

/// Further ones wait to be accepted.
const MOST_CONNECTIONS: usize = 100;
/// For when the host has no descriptor to spare.
const ACCEPT_AGAIN_AFTER: Duration = Duration::from_millis(50);

pub struct Proxy {
    web: Arc<Web>,
    authority: Arc<Authority>,
    folder: TemporaryFolder,
    variables: Vec<(String, String)>,
    /// How many bytes of bodies the run's journal has been given.
    kept: Arc<AtomicUsize>,
}

impl Proxy {
    /// On a command's own loopback. It is below the ports that the kernel hands out.
    pub const PORT: u16 = 31280;

    pub fn new(web: Arc<Web>) -> io::Result<Self> {
        let authority = Arc::new(Authority::new()?);
        let folder = TemporaryFolder::new()?;
        let variables = variables::prepare(&folder, &authority.certificate(), Self::PORT)?;
        Ok(Self { web, authority, folder, variables, kept: Arc::default() })
    }

    /// What a command must be able to read.
    pub fn folder(&self) -> &TemporaryFolder {
        &self.folder
    }

    pub fn variables(&self) -> &[(String, String)] {
        &self.variables
    }

    /// Serves a command until it has `ended`, and each of its requests has a result in the journal.
    pub async fn serve(&self, gate: &Gate, listener: TcpListener, ended: &CancellationToken) {
        let shared = Arc::new(Shared {
            web: self.web.clone(),
            gate: gate.for_the_proxy(),
            authority: self.authority.clone(),
            kept: self.kept.clone(),
            ended: ended.clone(),
        });
        let mut connections = JoinSet::new();
        loop {
            tokio::select! {
                () = ended.cancelled() => break,
                Some(_) = connections.join_next() => {}
                accepted = listener.accept(), if connections.len() < MOST_CONNECTIONS => {
                    match accepted {
                        Ok((stream, _)) => {
                            connections.spawn(connection::serve(shared.clone(), stream));
                        }
                        Err(_) => tokio::time::sleep(ACCEPT_AGAIN_AFTER).await,
                    }
                }
            }
        }
        while connections.join_next().await.is_some() {}
    }
}
