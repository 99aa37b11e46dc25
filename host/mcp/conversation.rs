//! One running call, and what it has for the client: progress, questions and at last a result.

use super::elicitation::{Elicitation, Form};
use super::progress::{LogTail, observe};
use super::results::{self, ToolOutput};
use super::threads::Threads;
use rmcp::RoleServer;
use rmcp::model::{CallToolResult, ProgressNotificationParam};
use rmcp::service::RequestContext;
use std::sync::Arc;
use std::time::Duration;
use subharness::{CancellationToken, Executor, Result, harmless_line};
use tokio::sync::{OwnedSemaphorePermit, mpsc, oneshot};
use tokio_util::sync::DropGuard;

/// After this long with nothing to tell, a client that wants progress hears that the call lives.
const HEARTBEAT: Duration = Duration::from_secs(5);
const MOST_UNSENT_MESSAGES: usize = 16;

/// Dropping it cancels its run.
pub struct Conversation {
    result: oneshot::Receiver<CallToolResult>,
    forms: mpsc::Receiver<Form>,
    progress: mpsc::Receiver<String>,
    /// The protocol wants a number that grows with each notification.
    progress_count: f64,
    _cancel_on_drop: DropGuard,
}

pub enum Update {
    /// The client cancelled its request.
    Cancelled,
    Progress(String),
    /// `None` if its thread did not start, or panicked.
    Ended(Option<CallToolResult>),
    Asks(Form),
}

impl Conversation {
    /// Runs the work by itself, so that it can outlive the request. It holds `slot` until it ends.
    pub fn start<Work>(
        context: &RequestContext<RoleServer>,
        threads: &Threads,
        slot: OwnedSemaphorePermit,
        cancel: CancellationToken,
        work: impl FnOnce(Executor) -> Work,
    ) -> Self
    where
        Work: Future<Output = Result<ToolOutput>> + Send + 'static,
    {
        let (form_sender, forms) = mpsc::channel(1);
        let (progress_sender, progress) = mpsc::channel(MOST_UNSENT_MESSAGES);
        let log = Arc::new(LogTail::default());
        let observed_log = log.clone();
        let executor = Executor::new()
            .cancel_on(cancel.clone())
            .prompts(Elicitation::new(context, form_sender))
            .observe(move |event| observe(event, &progress_sender, &observed_log));
        let work = work(executor);
        let result = threads.run(async move {
            let _slot = slot;
            let output = work.await;
            results::from_output(output, &log.to_harmless_text())
        });
        Self { result, forms, progress, progress_count: 0.0, _cancel_on_drop: cancel.drop_guard() }
    }

    /// Waits for the next update. The order of the branches puts progress before the result.
    pub async fn next_update(&mut self, context: &RequestContext<RoleServer>) -> Update {
        let wants_progress = context.meta.get_progress_token().is_some();
        tokio::select! {
            biased;
            () = context.ct.cancelled() => Update::Cancelled,
            Some(message) = self.progress.recv(), if wants_progress => Update::Progress(message),
            result = &mut self.result => Update::Ended(result.ok()),
            Some(form) = self.forms.recv() => Update::Asks(form),
            () = tokio::time::sleep(HEARTBEAT), if wants_progress => {
                Update::Progress("still running".into())
            }
        }
    }

    pub async fn send_progress(&mut self, message: &str, context: &RequestContext<RoleServer>) {
        let Some(token) = context.meta.get_progress_token() else { return };
        self.progress_count += 1.0;
        let notification = ProgressNotificationParam::new(token, self.progress_count)
            .with_message(harmless_line(message));
        let _ = context.peer.notify_progress(notification).await;
    }
}
