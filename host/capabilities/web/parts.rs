//! A response while it is being gathered, for a guest that follows a slow body.

use super::body::{Body, within};
use super::response::Response;
use crate::gate::budget::Budget;
use crate::gate::fault::Fault;
use crate::system::threads::lock;
use bytes::Bytes;
use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};

/// What has come is offered to the guest at most this often. So most bodies come whole.
const INTERVAL: Duration = Duration::from_millis(20);

/// Shared by the request that fills it and the guest that reads it.
pub struct Parts {
    gathered: Mutex<Option<Gathered>>,
    /// The guest's one signal for all of its requests.
    news: Arc<Notify>,
}

struct Gathered {
    head: Response,
    body: Body,
    /// How much of the body is on offer, once anything is.
    offered: Option<usize>,
}

impl Gathered {
    fn finish(self) -> Response {
        self.head.with_body(self.body.finish())
    }
}

impl Parts {
    pub(super) fn new(news: Arc<Notify>) -> Self {
        Self { gathered: Mutex::default(), news }
    }

    /// Reads the body to its end.
    pub(super) async fn gather(
        &self,
        head: Response,
        mut response: reqwest::Response,
        budget: &Arc<Budget>,
        timeout: Option<Duration>,
    ) -> Result<Response, Fault> {
        *lock(&self.gathered) = Some(Gathered { head, body: Body::new(budget), offered: None });
        let mut next_offer = Instant::now() + INTERVAL;
        loop {
            let mut reading = pin!(within(timeout, response.chunk()));
            let piece = match timeout_at(next_offer, &mut reading).await {
                Ok(piece) => piece?,
                Err(_) => {
                    self.offer();
                    next_offer = Instant::now() + INTERVAL;
                    reading.await?
                }
            };
            let mut gathered = lock(&self.gathered);
            match (piece, gathered.as_mut()) {
                (Some(piece), Some(gathered)) => gathered.body.push(&piece)?,
                _ => return Ok(gathered.take().map(Gathered::finish).unwrap_or_default()),
            }
        }
    }

    fn offer(&self) {
        if let Some(gathered) = lock(&self.gathered).as_mut() {
            gathered.offered = Some(gathered.body.as_ref().len());
        }
        self.news.notify_one();
    }

    /// What is on offer past the bytes that the guest has been given, if it has been given any part.
    pub(super) fn after(&self, given: Option<usize>) -> Option<Response> {
        let gathered = lock(&self.gathered);
        let Gathered { head, body, offered } = gathered.as_ref()?;
        if *offered <= given {
            return None;
        }
        let fresh = body.as_ref().get(given.unwrap_or(0)..(*offered)?)?;
        Some(head.with_body(Bytes::copy_from_slice(fresh)))
    }

    /// All that came of a request that was ended early, if any of it was on offer.
    pub(super) fn cut_short(&self) -> Option<Response> {
        lock(&self.gathered)
            .take()
            .filter(|gathered| gathered.offered.is_some())
            .map(Gathered::finish)
    }
}
