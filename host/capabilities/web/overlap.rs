//! Requests that one guest has under way together.

use super::request::Response;
use crate::gate::Gate;
use crate::gate::fault::Fault;
use std::collections::{HashSet, VecDeque};
use std::task::{Context, Poll, Waker};
use std::time::Duration;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

const MOST_AT_ONCE: usize = 100;
/// No request has this number, so in the journal it stands for a wait that timed out.
const NONE: u32 = 0;

/// A request's number, and what came of it.
pub type Arrival = (u32, Result<Response, Fault>);

#[derive(Default)]
pub struct Overlap {
    last_number: u32,
    /// Those that the guest has not been given yet.
    open: HashSet<u32>,
    running: JoinSet<Arrival>,
    arrived: VecDeque<Arrival>,
    abandoned: CancellationToken,
}

impl Overlap {
    /// It is cancelled when the guest ends.
    pub fn abandoned(&self) -> CancellationToken {
        self.abandoned.clone()
    }

    /// Gives the request's number.
    pub fn start(
        &mut self,
        sending: impl Future<Output = Result<Response, Fault>> + Send + 'static,
    ) -> Result<u32, Fault> {
        if self.open.len() >= MOST_AT_ONCE {
            return Err(Fault::Failed(format!(
                "at most {MOST_AT_ONCE} requests are under way at once"
            )));
        }
        let number = self.last_number.checked_add(1).ok_or(Fault::failed("too many requests"))?;
        self.last_number = number;
        self.open.insert(number);
        // Its first step is taken here, so that requests meet the gate in the guest's own order.
        let mut sending = Box::pin(sending);
        match sending.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(answer) => self.arrived.push_back((number, answer)),
            Poll::Pending => _ = self.running.spawn(async move { (number, sending.await) }),
        }
        Ok(number)
    }

    /// The next to arrive. A recovered or replayed guest gets them in the order that it did before.
    pub async fn wait(&mut self, gate: &Gate, timeout: Option<Duration>) -> Option<Arrival> {
        if self.open.is_empty() {
            return None;
        }
        let arrival = match gate.take_earlier_arrival() {
            Some(NONE) => {
                tokio::time::sleep(timeout.unwrap_or_default()).await;
                None
            }
            Some(number) if self.open.contains(&number) => self.next(Some(number)).await,
            _ => {
                let timeout = timeout.unwrap_or(Duration::MAX);
                let arrival = tokio::time::timeout(timeout, self.next(None)).await.ok().flatten();
                gate.keep_arrival(arrival.as_ref().map_or(NONE, |(number, _)| *number));
                arrival
            }
        };
        if let Some((number, _)) = &arrival {
            self.open.remove(number);
        }
        arrival
    }

    async fn next(&mut self, wanted: Option<u32>) -> Option<Arrival> {
        loop {
            let is_wanted = |(number, _): &Arrival| wanted.is_none_or(|wanted| wanted == *number);
            if let Some(position) = self.arrived.iter().position(is_wanted) {
                return self.arrived.remove(position);
            }
            self.arrived.push_back(self.running.join_next().await?.ok()?);
        }
    }

    /// Ends those that are left, so that each has its result in the journal.
    pub async fn abandon(&mut self) {
        self.abandoned.cancel();
        while self.running.join_next().await.is_some() {}
    }
}
