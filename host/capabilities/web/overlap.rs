//! Requests that one guest has under way together.

use super::parts::Parts;
use super::response::Response;
use crate::gate::Gate;
use crate::gate::fault::Fault;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;
use tokio::sync::Notify;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

const MOST_AT_ONCE: usize = 100;
/// No request has this number, so in the journal it stands for a wait that timed out.
const NONE: u32 = 0;
/// In the journal, a request's number with this added stands for a part. Its size comes next.
const PART: u32 = 1 << 31;

type Answer = Result<Response, Fault>;

/// Each holds only the bytes of the body that none before it held.
pub enum Progress {
    Part(Response),
    End(Answer),
}

/// A request whose end the guest has not been given yet.
struct Open {
    parts: Arc<Parts>,
    cancelled: CancellationToken,
    /// How much of its body the guest has, once it has any part.
    given: Option<usize>,
}

#[derive(Default)]
pub struct Overlap {
    last_number: u32,
    open: BTreeMap<u32, Open>,
    running: JoinSet<(u32, Answer)>,
    ended: VecDeque<(u32, Answer)>,
    news: Arc<Notify>,
    abandoned: CancellationToken,
}

impl Overlap {
    /// Gives the request's number. `send` is given where to gather the response, and what tells it
    /// to give up.
    pub fn start<Sending>(
        &mut self,
        send: impl FnOnce(Arc<Parts>, CancellationToken) -> Sending,
    ) -> Result<u32, Fault>
    where
        Sending: Future<Output = Answer> + Send + 'static,
    {
        if self.open.len() >= MOST_AT_ONCE {
            return Err(Fault::Failed(format!(
                "at most {MOST_AT_ONCE} requests are under way at once"
            )));
        }
        let number = self.last_number + 1;
        if number == PART {
            return Err(Fault::failed("too many requests"));
        }
        self.last_number = number;
        let parts = Arc::new(Parts::new(self.news.clone()));
        let cancelled = self.abandoned.child_token();
        let mut sending = Box::pin(send(parts.clone(), cancelled.clone()));
        self.open.insert(number, Open { parts, cancelled, given: None });
        // Its first step is taken here, so that requests meet the gate in the guest's own order.
        match sending.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(answer) => self.ended.push_back((number, answer)),
            Poll::Pending => _ = self.running.spawn(async move { (number, sending.await) }),
        }
        Ok(number)
    }

    pub fn cancel(&self, number: u32) {
        if let Some(open) = self.open.get(&number) {
            open.cancelled.cancel();
        }
    }

    /// What comes next. A recovered or replayed guest gets the same, in the order that it did before.
    pub async fn wait(
        &mut self,
        gate: &Gate,
        timeout: Option<Duration>,
        takes_parts: bool,
    ) -> Option<(u32, Progress)> {
        if self.open.is_empty() {
            return None;
        }
        match gate.take_earlier_arrival() {
            Some(NONE) => {
                tokio::time::sleep(timeout.unwrap_or_default()).await;
                None
            }
            Some(number) if self.open.contains_key(&number) => self.end_of(number).await,
            Some(marked) if takes_parts && self.open.contains_key(&(marked ^ PART)) => {
                let size = gate.take_earlier_arrival().unwrap_or_default();
                self.earlier_part(marked ^ PART, size as usize).await
            }
            _ => {
                let timeout = timeout.unwrap_or(Duration::MAX);
                let next =
                    tokio::time::timeout(timeout, self.next(takes_parts)).await.ok().flatten();
                match &next {
                    None => gate.keep_arrival(NONE),
                    Some((number, Progress::End(_))) => gate.keep_arrival(*number),
                    Some((number, Progress::Part(part))) => {
                        gate.keep_arrival(number | PART);
                        gate.keep_arrival(part.body.len() as u32);
                    }
                }
                next
            }
        }
    }

    async fn next(&mut self, takes_parts: bool) -> Option<(u32, Progress)> {
        loop {
            if let Some((number, answer)) = self.ended.pop_front() {
                return self.close(number, answer);
            }
            if takes_parts && let Some(part) = self.any_part() {
                return Some(part);
            }
            tokio::select! {
                ended = self.running.join_next() => self.ended.push_back(ended?.ok()?),
                () = self.news.notified(), if takes_parts => {}
            }
        }
    }

    fn any_part(&mut self) -> Option<(u32, Progress)> {
        for (&number, open) in &mut self.open {
            if let Some(part) = open.parts.after(open.given) {
                open.given = Some(open.given.unwrap_or(0) + part.body.len());
                return Some((number, Progress::Part(part)));
            }
        }
        None
    }

    /// Waits for one request, and gives its place among those that have ended.
    async fn position_once_ended(&mut self, wanted: u32) -> Option<usize> {
        loop {
            if let Some(position) = self.ended.iter().position(|(number, _)| *number == wanted) {
                return Some(position);
            }
            self.ended.push_back(self.running.join_next().await?.ok()?);
        }
    }

    async fn end_of(&mut self, number: u32) -> Option<(u32, Progress)> {
        let position = self.position_once_ended(number).await?;
        let (_, answer) = self.ended.remove(position)?;
        self.close(number, answer)
    }

    /// Cuts a part from the whole response, which the journal has.
    async fn earlier_part(&mut self, number: u32, size: usize) -> Option<(u32, Progress)> {
        let position = self.position_once_ended(number).await?;
        let Ok(whole) = &self.ended[position].1 else {
            return self.end_of(number).await;
        };
        let open = self.open.get_mut(&number)?;
        let start = open.given.unwrap_or(0);
        let end = whole.body.len().min(start + size);
        open.given = Some(end);
        Some((number, Progress::Part(whole.with_body(whole.body.slice(start..end)))))
    }

    fn close(&mut self, number: u32, mut answer: Answer) -> Option<(u32, Progress)> {
        let given = self.open.remove(&number)?.given.unwrap_or(0);
        if let Ok(Response { body, .. }) = &mut answer {
            *body = body.slice(given.min(body.len())..);
        }
        Some((number, Progress::End(answer)))
    }

    /// Ends those that are left, so that each has its result in the journal.
    pub async fn abandon(&mut self) {
        self.abandoned.cancel();
        while self.running.join_next().await.is_some() {}
    }
}
