//! Stopping work from outside the process.

use super::console::Exit;
use subharness::CancellationToken;
use tokio::signal::unix::{SignalKind, signal};

/// A token that Ctrl-C, a hang-up or SIGTERM cancels. A second signal does not wait.
pub fn cancel_on_signal() -> CancellationToken {
    let cancel = CancellationToken::new();
    let kinds = [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()];
    for mut signals in kinds.into_iter().filter_map(|kind| signal(kind).ok()) {
        let cancel = cancel.clone();
        tokio::spawn(async move {
            signals.recv().await;
            cancel.cancel();
            signals.recv().await;
            std::process::exit(Exit::Cancelled as i32)
        });
    }
    cancel
}
