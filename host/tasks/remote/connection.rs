//! Reaching the Temporal server.

use crate::rules::error::{Error, ErrorKind, Result, with_causes};
use crate::rules::text::shorten;
use crate::system::tls::choose_tls_provider;
use backon::{ConstantBuilder, Retryable};
use std::time::{Duration, Instant};
use temporalio_client::{Client, ClientOptions, Connection};

pub const POLL: Duration = Duration::from_millis(500);
/// How long a server may be away, as for a restart, before that is an error.
pub const SHORT_OUTAGE: Duration = Duration::from_secs(20);

pub fn failed(why: impl std::error::Error + Send + Sync + 'static) -> Error {
    described(&why).with_source(why)
}

fn described(why: &dyn std::error::Error) -> Error {
    let message = format!("Temporal: {}", shorten(&with_causes(why), 600));
    let help =
        "check TEMPORAL_ADDRESS and TEMPORAL_NAMESPACE, and for a hosted server TEMPORAL_API_KEY";
    Error::new(ErrorKind::Io, message).with_help(help)
}

/// Makes a request again and again, until it works or a short outage has passed.
pub async fn through_an_outage<T, E, Request>(request: impl FnMut() -> Request) -> Result<T>
where
    Request: Future<Output = Result<T, E>>,
    E: std::error::Error + Send + Sync + 'static,
{
    let started = Instant::now();
    let steadily = ConstantBuilder::new().with_delay(POLL).without_max_times();
    request.retry(steadily).when(|_| started.elapsed() <= SHORT_OUTAGE).await.map_err(failed)
}

/// The address, namespace, TLS and API key come from Temporal's own variables and config file.
pub async fn connect() -> Result<Client> {
    choose_tls_provider();
    // This error cannot cross threads, so it cannot be kept as a source.
    let (server, options) =
        ClientOptions::load_from_config(Default::default()).map_err(|why| described(&why))?;
    let connection = through_an_outage(|| Connection::connect(server.clone())).await?;
    Client::new(connection, options).map_err(failed)
}
