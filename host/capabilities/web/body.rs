//! The body of a request or a response, gathered within the run's limits.

use crate::gate::budget::{Budget, MemoryClaim};
use crate::gate::fault::Fault;
use crate::rules::error::with_causes;
use crate::rules::limits::Limit;
use bytes::Bytes;
use std::sync::Arc;
use std::time::Duration;

pub struct Body {
    bytes: Vec<u8>,
    memory: MemoryClaim,
    budget: Arc<Budget>,
}

/// The URL is left out, since it can hold a credential.
pub(super) fn request_failed(error: reqwest::Error) -> Fault {
    Fault::Failed(with_causes(&error.without_url()))
}

/// Waits for one step of a request: its head, or a piece of its body.
pub(super) async fn within<T>(
    patience: Option<Duration>,
    step: impl Future<Output = reqwest::Result<T>>,
) -> Result<T, Fault> {
    match tokio::time::timeout(patience.unwrap_or(Duration::MAX), step).await {
        Ok(result) => result.map_err(request_failed),
        Err(_) => Err(Fault::failed("the request timed out")),
    }
}

impl Body {
    pub fn new(budget: &Arc<Budget>) -> Self {
        Self { bytes: Vec::new(), memory: budget.claim_memory(), budget: budget.clone() }
    }

    pub fn push(&mut self, piece: &[u8]) -> Result<(), Fault> {
        self.budget.fit(Limit::Response, self.bytes.len() + piece.len())?;
        if !self.memory.grow(piece.len()) {
            return Err(Fault::failed("the memory limit has no room for this body"));
        }
        self.bytes.extend_from_slice(piece);
        Ok(())
    }

    /// The bytes count against the memory limit for as long as anything refers to them.
    pub fn finish(self) -> Bytes {
        Bytes::from_owner(self)
    }

    pub async fn read(
        mut response: reqwest::Response,
        budget: &Arc<Budget>,
        patience: Option<Duration>,
    ) -> Result<Bytes, Fault> {
        let mut body = Self::new(budget);
        while let Some(piece) = within(patience, response.chunk()).await? {
            body.push(&piece)?;
        }
        Ok(body.finish())
    }
}

impl AsRef<[u8]> for Body {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}
