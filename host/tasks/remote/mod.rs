//! Runs on other machines. Temporal does the queueing, the retries and the history.
//!
//! A run that can change nothing is one activity, which any worker may repeat. Other work is first
//! claimed by one worker as a task of its own, and is then attached there and nowhere else, so that
//! its journal keeps any effect from happening twice.

mod activities;
mod messages;
mod questions;
mod sender;
mod worker;
mod workflow;

pub use messages::OpenQuestion;
pub(super) use sender::{attach, cancel};
pub use worker::WorkerTerms;

use crate::rules::error::with_causes;
use crate::rules::error::{Error, ErrorKind, Result};
use std::time::{Duration, Instant};
use temporalio_client::{Client, ClientOptions, Connection, WorkflowHandle};

const PREFIX: &str = "remote-";
/// How long a server may be away, as for a restart, before that is an error.
const PATIENCE: Duration = Duration::from_secs(20);

type Handle = WorkflowHandle<Client, workflow::Remote>;

pub(super) fn is_remote(task: &str) -> bool {
    task.starts_with(PREFIX)
}

fn failed(why: impl std::error::Error) -> Error {
    let said = with_causes(&why);
    Error::new(ErrorKind::Io, format!("Temporal: {}", crate::rules::text::shorten(&said, 600)))
        .with_help("check TEMPORAL_ADDRESS and TEMPORAL_NAMESPACE, and for a hosted server TEMPORAL_API_KEY")
}

/// The address, namespace, TLS and API key come from Temporal's own variables and config file.
async fn connect() -> Result<Client> {
    crate::system::tls::choose_tls_provider();
    let started = Instant::now();
    loop {
        let (server, options) =
            ClientOptions::load_from_config(Default::default()).map_err(failed)?;
        match Connection::connect(server).await {
            Ok(connection) => return Client::new(connection, options).map_err(failed),
            Err(why) if started.elapsed() > PATIENCE => return Err(failed(why)),
            Err(_) => tokio::time::sleep(Duration::from_millis(500)).await,
        }
    }
}
