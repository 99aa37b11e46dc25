//! A response that is passed on to a command as it comes, so that its size costs no memory.

use super::body::within;
use super::response::Response;
use crate::gate::budget::Budget;
use crate::gate::fault::Fault;
use crate::rules::limits::Limit;
use crate::rules::secrets::Secrets;
use crate::system::threads::lock;
use bytes::Bytes;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use tokio::sync::mpsc;

/// The journal keeps a body only so that the task can be saved as a case.
const LARGEST_KEPT: usize = 1 << 20;
const MOST_KEPT_FOR_A_RUN: usize = 16 << 20;

pub enum Piece {
    Head(Response),
    Body(Bytes),
    /// Without this, the body was cut short.
    End,
}

pub struct Relay {
    pieces: mpsc::Sender<Piece>,
    has_begun: AtomicBool,
    /// What the journal is to have, from when the head has come.
    record: Mutex<Option<(Response, Vec<u8>)>>,
    kept_by_the_run: Arc<AtomicUsize>,
}

impl Relay {
    pub(super) fn new(kept_by_the_run: Arc<AtomicUsize>) -> (Arc<Self>, mpsc::Receiver<Piece>) {
        // With room for one piece, a command that reads slowly holds the server back.
        let (pieces, receiver) = mpsc::channel(1);
        let relay =
            Self { pieces, has_begun: false.into(), record: Mutex::default(), kept_by_the_run };
        (Arc::new(relay), receiver)
    }

    /// Reads the body to its end, and gives what the journal is to have.
    pub(super) async fn pass_on(
        &self,
        head: Response,
        mut response: reqwest::Response,
        secrets: &Secrets,
        budget: &Budget,
    ) -> Result<Response, Fault> {
        let announced = response.content_length().unwrap_or(0);
        budget.fit(Limit::Response, announced.try_into().unwrap_or(usize::MAX))?;
        *lock(&self.record) = Some((head.clone(), Vec::new()));
        self.has_begun.store(true, Relaxed);
        self.send(Piece::Head(head)).await;

        let mut size = 0;
        let mut pending = Vec::new();
        while let Some(mut piece) = within(None, response.chunk()).await? {
            size += piece.len();
            budget.fit(Limit::Response, size)?;
            if !secrets.is_empty() {
                pending.extend_from_slice(&piece);
                piece = secrets.scrub_start(&mut pending).into();
            }
            self.keep(&piece);
            self.send(Piece::Body(piece)).await;
        }
        self.keep(&pending);
        self.send(Piece::Body(pending.into())).await;
        let (head, kept) = lock(&self.record).take().unwrap_or_default();
        Ok(head.with_body(kept.into()))
    }

    /// For a call that has its answer. An answer that no server gave in pieces goes whole.
    pub(super) async fn finish(&self, response: Response) {
        if !self.has_begun.load(Relaxed) {
            self.send(Piece::Head(response.with_body(Bytes::new()))).await;
            self.send(Piece::Body(response.body)).await;
        }
        self.send(Piece::End).await;
    }

    async fn send(&self, piece: Piece) {
        // A command need not read to the end. The proxy notices that by itself.
        let _ = self.pieces.send(piece).await;
    }

    /// Completes once the command has stopped listening.
    pub(super) async fn hung_up(&self) {
        self.pieces.closed().await;
    }

    fn keep(&self, piece: &[u8]) {
        let mut record = lock(&self.record);
        let Some((head, kept)) = record.as_mut() else { return };
        if head.lacks_body || piece.is_empty() {
            return;
        }
        let kept_by_the_run = self.kept_by_the_run.fetch_add(piece.len(), Relaxed) + piece.len();
        kept.extend_from_slice(piece);
        if kept.len() > LARGEST_KEPT || kept_by_the_run > MOST_KEPT_FOR_A_RUN {
            self.kept_by_the_run.fetch_sub(kept.len(), Relaxed);
            head.lacks_body = true;
            *kept = Vec::new();
        }
    }

    /// What the command was given of a response that it did not wait out.
    pub(super) fn cut_short(&self) -> Option<Response> {
        let (head, kept) = lock(&self.record).take()?;
        Some(head.with_body(kept.into()))
    }
}
